"""What an analyst asks of fitted topics: their words, their quality, and where they occur."""

import json
from typing import Any, ClassVar

import numpy as np

from latentia.core import progress, validation
from latentia.core.arrays import Floats, normalised
from latentia.core.display import Summary
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import check_fitted, clone
from latentia.core.interface import Assessable, Export, Exportable, View
from latentia.core.page import Page
from latentia.core.storage.atomic import replacing
from latentia.io.writing import write_table
from latentia.text.corpus import Corpus
from latentia.text.lexicon import as_input
from latentia.text.model import TextTransformer
from latentia.text.shards.corpus import SAMPLE_TOKENS
from latentia.text.statistics import FrequencyLimits
from latentia.text.stop_words import StopList
from latentia.topics.inspection import description, reporting
from latentia.topics.inspection.coherence import npmi
from latentia.topics.inspection.shares import grouped, labels_of, share_records, shares_by
from latentia.topics.inspection.words import Topics

_WHOLE_DOCUMENT = 2**62


class TopicAnalysis(TextTransformer, Assessable, Exportable):
    """The part of a topic model that only looks at its topics."""

    #: The fitted attributes that ``show`` lists.
    _learned: ClassVar[tuple[str, ...]] = ()

    topic_word_: Floats

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each column of ``topic_word_``; its number, if it was given no word."""
        return self.lexicon.words

    @property
    def topic_choice_(self) -> list[dict[str, Any]]:
        """The numbers of topics that :func:`choose_topics` tried, with their validation figures."""
        check_fitted(self)
        return list(self._summary.get("topic_choice", []))

    @topic_choice_.setter
    def topic_choice_(self, curve: list[dict[str, Any]]) -> None:
        self._summary["topic_choice"] = curve

    def fitted_topics(self) -> Topics:
        """Return the topics with their words, shares and names."""
        words, seen = self.lexicon.words, self._summary
        shares = np.array(seen["topic_shares"]) if seen else self._prior_shares()
        return Topics(self.topic_word_, words, shares, self._topic_names())

    def _topic_names(self) -> list[str | None]:
        return [None] * len(self.topic_word_)

    def _prior_shares(self) -> Floats:
        return normalised(np.ones(len(self.topic_word_)))

    def top_words(self, n_words: int = 10, relevance: float = 1.0) -> list[list[str]]:
        """Return each topic's words, ranked by λ log p(w|k) + (1 − λ) log(p(w|k) / p(w)).

        ``relevance`` is λ. At 1 the likeliest words lead, and at 0 the most peculiar.
        """
        return self.fitted_topics().top_words(n_words, relevance)

    def diversity(self, n_words: int = 25) -> float:
        """Return the share of distinct words among all the topics' likeliest ``n_words``."""
        return self.fitted_topics().diversity(n_words)

    def coherence(self, X: Any, n_words: int = 10, window: int | None = 10) -> Floats:
        """Return each topic's NPMI in some documents: the mean over pairs of its likeliest words.

        It runs from −1, for words that never meet, to 1. A window of ``window`` tokens slides over
        the text, stop words included. With None, or with counts, a document is one window.
        """
        n_words = validation.check_int("n_words", n_words, minimum=2)
        columns, _ = self.fitted_topics().ranked(n_words)
        if columns.shape[1] < 2:
            return np.zeros(len(columns))
        size = validation.check_int("window", _WHOLE_DOCUMENT if window is None else window, 2)
        data, (used, topics) = as_input(X), np.unique(columns, return_inverse=True)
        if isinstance(data, list | Corpus) and (found := self._lexicon.find(used, data)):
            ids, starts = found
        else:
            counts, size = self._bag(data).counts, _WHOLE_DOCUMENT
            numbers = np.full(len(self._lexicon.words), -1, np.int32)
            numbers[used] = np.arange(len(used))
            ids, starts = numbers[counts.indices], counts.indptr.astype(np.int64)
        if n_absent := int((np.bincount(ids + 1, minlength=len(used) + 1)[1:] == 0).sum()):
            warn(f"{n_absent} of the topics' words are not in the text. Their pairs count as −1.")
        return npmi(topics.reshape(columns.shape), ids, starts, size, getattr(self, "n_jobs", 1))

    def topic_shares(self, X: Any, by: Any, period: str | None = None) -> dict[str, Any]:
        """Return the mean topic weights of the documents in each group, weighted by their tokens.

        Parameters
        ----------
        X : Corpus, or documents in any other form
        by : str, or a value for each document
            The name of one of the corpus's columns, or labels or dates.
        period : {"day", "week", "month", "quarter", "year"}, optional
            For dates. By default, the shortest that gives at most 40 groups.

        Returns
        -------
        dict
            ``groups``; for each, its ``n_documents``, ``n_tokens`` and a row of ``shares``, which
            is zero without a known word; and ``dated``, whether the groups are periods.
        """
        data = as_input(X)
        groups = grouped(labels_of(data, by), period)
        weights, lengths = np.asarray(self.transform(data)), self._bag(data).counts.sum(axis=1)
        return shares_by(groups, weights, lengths)

    def stability(self, X: Any, n_runs: int = 3, random_state: validation.Seed = 0) -> Floats:
        """Fit again from other seeds, and return how much of each topic comes back, from 0 to 1.

        That is Σ_w min(p(w|k), p(w|k′)), with topics paired one to one, averaged over the runs.
        ``X`` should be the documents that the model was fitted to.
        """
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        bag, rng, overlaps = self._bag(X), validation.check_random_state(random_state), []
        corpus = Corpus.of_counts(bag.counts, list(bag.words), StopList(), FrequencyLimits())
        for _ in range(validation.check_int("n_runs", n_runs)):
            seed = validation.draw_seed(rng)
            again = clone(self, random_state=seed).fit(corpus)
            distances = cdist(self.topic_word_, again.topic_word_, "cityblock") / 2
            overlaps.append(1 - distances[linear_sum_assignment(distances)])
        return np.asarray(np.mean(overlaps, axis=0).clip(0, 1))

    def to_pyldavis(self, X: Any) -> dict[str, Any]:
        """Return the arguments of ``pyLDAvis.prepare``, for some documents."""
        data = as_input(X)
        counts = self._bag(data).counts
        return {
            "topic_term_dists": self.topic_word_,
            "doc_topic_dists": np.asarray(self.transform(data)),
            "doc_lengths": counts.sum(axis=1),
            "vocab": self._lexicon.words,
            "term_frequency": counts.sum(axis=0),
        }

    def describe(self, view: View) -> Summary:
        """Return the topics with their best documents."""
        record = description.record_of(self.fitted_topics(), self.lexicon, self._summary, view)
        present = (name for name in self._learned if name in vars(self))
        learned = {name: np.asarray(getattr(self, name)).tolist() for name in present}
        about = {"model": self.kind, "settings": self.settings(), "learned": learned}
        return description.summary_of(about | record)

    def assess(self, data: Any, view: View, n_runs: int | None, seed: int) -> Summary:
        """Describe the topics with their coherence, any shares by group, and their stability."""
        record, corpus = self.describe(view).record, data.in_memory(SAMPLE_TOKENS)
        if view.by is not None:
            record["groups"] = share_records(self.topic_shares(corpus, view.by, view.period))
        measures = {"coherence": self.coherence(corpus)}
        if n_runs:
            measures["stability"] = self.stability(corpus, n_runs, seed)
        for name, values in measures.items():
            record["quality"][name] = float(values.mean())
            for topic, value in zip(record["topics"], values.tolist(), strict=True):
                topic[name] = value
        return description.summary_of(record)

    def report(self, data: Any, view: View) -> Page:
        """Return the report. Documents add coherence, search and shares by label."""
        page = reporting.page_of(self.fitted_topics(), self._summary)
        if data is None:
            page.notes.append(
                "Give the report some documents to add coherence and shares by label or date."
            )
            return page
        data = as_input(data)
        data = Corpus(data, tokenizer=self.lexicon.tokenizer) if isinstance(data, list) else data
        weights, lengths = np.asarray(self.transform(data)), self._bag(data).counts.sum(axis=1)
        reporting.add_documents(page, data, weights, lengths, self.coherence(data), view)
        return page

    def export_as(self, request: Export) -> Summary:
        """Write the topics' words, their shares by a column, or pyLDAvis's arrays."""
        output, view, format = request.output, request.view, request.format
        if request.dim or format in ("word2vec", "word2vec-binary", "glove"):
            raise LatentiaError(
                f"{request.file}: holds no word vectors. Use infer, or show --json."
            )
        default = "pyldavis" if output.suffix.lower() == ".json" else "csv"
        format = validation.check_choice("The format", format or default, ("csv", "pyldavis"))
        needs = "pyldavis" if format == "pyldavis" else view.by and "--by"
        if needs and not request.input:
            raise LatentiaError(f"{needs} needs documents. Give INPUT after the model file.")
        if request.input and not needs:
            raise LatentiaError(
                "INPUT serves --by and pyldavis. For each document's topics, use infer."
            )
        corpus = request.input and self.read_input(request.input, request.layout)
        if format == "pyldavis":
            arrays = json.dumps(self.to_pyldavis(corpus), default=np.ndarray.tolist)
            with replacing(output) as stream:
                stream.write(arrays.encode())
        elif view.by:
            groups = share_records(self.topic_shares(corpus, view.by, view.period))
            names = [view.by, "n_documents", "n_tokens", *self.get_feature_names_out()]
            write_table(output, names, ([*about, *row] for *about, row in map(dict.values, groups)))
        else:
            rows = self.fitted_topics().word_rows(view.n_words, view.relevance)
            write_table(output, next(rows), rows)
        progress.remark(f"Wrote {len(self.topic_word_):,} topics to {output} ({format}).")
        return Summary({"output": str(output), "format": format, "n_topics": len(self.topic_word_)})
