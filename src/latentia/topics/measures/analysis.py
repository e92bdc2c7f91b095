"""What an analyst asks of fitted topics: their words, their quality, and where they occur."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.core import validation
from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import check_fitted, clone
from latentia.core.extras import draw
from latentia.core.tabular import TabularArray, TabularList, frame
from latentia.core.transformer import Transformer
from latentia.io.frames import index_of
from latentia.text.corpus import Corpus
from latentia.text.fingerprints import Fingerprints
from latentia.text.lexicon import BagOfWords, as_input
from latentia.text.model import TextModel, warn_if_unknown
from latentia.text.training_counts import TrainingCounts
from latentia.text.words.statistics import FrequencyLimits
from latentia.text.words.stop_words import StopList
from latentia.topics.codebook import Entry, Topic, number_of, numbers_of, unedited
from latentia.topics.measures import charts, evidence
from latentia.topics.measures.coherence import npmi
from latentia.topics.measures.documents import TopDocuments, WeighedDocuments
from latentia.topics.measures.examples import Examples
from latentia.topics.measures.groups import columns_in, crossed
from latentia.topics.measures.health import findings, unannounced
from latentia.topics.measures.shares import Shares, TopicShares
from latentia.topics.measures.words import Topics, TopicWords
from latentia.views.page import Basis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WHOLE_DOCUMENT = 2**62


class TopicAnalysis(TextModel, Transformer):
    """The part of a topic model that only looks at its topics."""

    #: Set once the model has been edited.
    _codebook: list[Entry] | None = None
    #: The topics' shares of the tokens that another tool fitted them to.
    _imported_shares: Floats | None = None
    _examples: Examples
    _fingerprints: Fingerprints
    _training_counts: TrainingCounts | None

    topic_word_: Floats

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each column of ``topic_word_``; its number, if it was given no word."""
        return self.lexicon.words

    @property
    def topic_choice_(self) -> list[dict[str, Any]]:
        """The numbers of topics that :func:`choose_topics` tried, with their validation figures."""
        check_fitted(self)
        return TabularList(self._summary.get("topic_choice", []))

    @topic_choice_.setter
    def topic_choice_(self, curve: list[dict[str, Any]]) -> None:
        self._summary["topic_choice"] = list(curve)

    @property
    def topic_names_(self) -> list[str | None]:
        """Each topic's name, from its seed words or from :meth:`edit`; None where it has none."""
        return [entry["name"] for entry in self._entries()]

    def _entries(self) -> list[Entry]:
        check_fitted(self)
        return self._codebook or unedited(self._topic_names())

    def _n_fitted(self) -> int:
        """Return the number of topics before any were merged."""
        return sum(len(entry["sources"]) for entry in self._entries())

    def _measured_shares(self) -> Floats | None:
        return np.array(self._summary["topic_shares"]) if self._summary else self._imported_shares

    def is_merged(self) -> bool:
        """Return whether an edit has merged some of the fitted topics."""
        return self._n_fitted() > len(self.topic_word_)

    def was_fitted(self) -> bool:
        """Return whether the topics were fitted, here or by another tool, and not simply given."""
        return self._measured_shares() is not None

    def fitted_topics(self) -> Topics:
        """Return the topics with their words, shares and names."""
        words, shares = self.lexicon.words, self._measured_shares()
        aside = frozenset(k for k, entry in enumerate(self._entries()) if entry["set_aside"])
        shares = self._prior_shares() if shares is None else shares
        return Topics(self._own_words(), words, shares, self.topic_names_, aside)

    def _own_words(self) -> Floats:
        """Return the topics' distributions, without any background that they all share."""
        return self.topic_word_

    def _topic_names(self) -> list[str | None]:
        return [None] * len(self.topic_word_)

    def _prior_shares(self) -> Floats:
        return normalised(np.ones(len(self.topic_word_)))

    def top_words(self, n_words: int = 10, relevance: float = 1.0) -> list[list[str]]:
        """Return each topic's words, ranked by λ log p(w|k) + (1 − λ) log(p(w|k) / p(w)).

        ``relevance`` is λ. At 1 the likeliest words lead, and at 0 the most peculiar.
        """
        topics = self.fitted_topics()
        return TopicWords.of(topics, *topics.ranked(n_words, relevance), "relevance")

    def frex_words(self, n_words: int = 10, exclusivity: float = 0.5) -> list[list[str]]:
        """Return each topic's words that are both frequent in it and exclusive to it.

        FREX is the harmonic mean of a word's two ranks. ``exclusivity`` weighs the second.
        """
        topics = self.fitted_topics()
        return TopicWords.of(topics, *topics.frex(n_words, exclusivity), "frex")

    def to_frame(self) -> Any:
        """Return the codebook: each topic's name and share, and its likeliest and FREX words."""
        topics = self.fitted_topics()
        lists = map(" ".join, self.top_words()), map(" ".join, self.frex_words())
        return frame(
            label | {"share": share, "words": words, "frex_words": frex}
            for label, share, words, frex in zip(
                topics.labels(), topics.shares, *lists, strict=True
            )
        )

    @abstractmethod
    def _passage_weights(self, bag: BagOfWords) -> Floats:
        """Return the topic weights of each passage."""

    def _weighed(self, X: Any) -> WeighedDocuments:
        """Weigh documents. Topics whose shares were never measured take them from these."""
        data, topics = as_input(X, self.lexicon), self.fitted_topics()
        bag = self._bag(data)
        warn_if_unknown(bag.n_unknown, bag.passages.nnz)
        weights = self._passage_weights(bag)
        if self._measured_shares() is None and bag.passages.nnz:
            topics = replace(topics, shares=normalised(bag.passages.sum(axis=1) @ weights))
        uncut = replace(self.lexicon, passages=None)
        count = (lambda texts: uncut.read(texts, "").counts) if uncut.named else None
        return WeighedDocuments(data, index_of(X), bag, weights, topics, self.topic_word_, count)

    def top_documents(self, corpus: Any, topic: Topic, n: int = 10) -> TopDocuments:
        """Return the ``n`` documents with the most weight on a topic, given by number or name.

        A document of under 20 known tokens that is shorter than most ranks lower, in proportion.

        Returns
        -------
        list of dict, with ``to_frame()``
            Each document's ``id``, ``row`` from 0, ``weight`` as :meth:`transform` gives it, whole
            ``text`` and other ``columns``. ``passage`` is the part of a long text that best shows
            the topic, and all of a short one.
        """
        number, n = number_of(topic, self.topic_names_), validation.check_int("n", n)
        return self._weighed(corpus).top(number, n)

    def document_topics(self, X: Any) -> TabularList:
        """Return a row for each document: its id, its other columns and its topic weights.

        A document with no known word has None for its weights.
        """
        return self._weighed(X).table()

    def health(self, X: Any = None) -> TabularList:
        """Return the faults of the topics that are not set aside; none for a sound fit.

        Each is a dict of the ``check``, its ``topics`` and a ``message``. ``X`` serves a model that
        has kept no evidence from its own documents, such as an imported or a merged one.
        """
        return TabularList(
            self._findings(None if X is None else self._weighed(X)), ("check", "topics", "message")
        )

    def _findings(
        self, documents: WeighedDocuments | None, with_ids: bool = True
    ) -> list[dict[str, Any]]:
        topics, seen, owners = self.fitted_topics(), self._summary, self._examples.owners
        if documents is not None and documents.counts.nnz:
            topics, kept = documents.topics, seen.get("evidence", [None] * len(self.topic_word_))
            assigned = documents.assignments()
            if None in kept:
                new = evidence.gather(assigned, topics.topic_word)
                seen = seen | {"evidence": [old or own for old, own in zip(kept, new, strict=True)]}
            if None in kept or self._basis(documents.data, documents.counts) is Basis.TRAINING:
                owners = assigned.owners(documents.describe)
        found = findings(topics, seen, owners if with_ids else [None] * len(owners))
        return [asdict(each) | {"topics": list(each.topics)} for each in found]

    def _basis(self, data: Any, counts: Counts) -> Basis | None:
        """Tell whether documents are those of the fit. None is no proof that they are held out."""
        if not self._summary:
            return None
        totals, seen = counts.sum(axis=0), self._training_counts
        if seen is not None and np.allclose(totals, seen.counts, rtol=1e-9):
            return Basis.TRAINING
        if len(self._fingerprints.kept):
            share = self._fingerprints.share_of(self.lexicon.fingerprints(data))
        else:
            share = self._examples.share_in(data.texts if isinstance(data, Corpus) else data)
        if not share:
            return None
        return Basis.TRAINING if share > 0.5 else Basis.UNKNOWN

    def _by_topic(self, name: str, values: Floats) -> Floats:
        labelled: Floats = TabularArray.of(values, name, self.fitted_topics().labels())
        return labelled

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
            return self._by_topic("coherence", np.zeros(len(columns)))
        size = validation.check_int("window", _WHOLE_DOCUMENT if window is None else window, 2)
        data, _ = self.lexicon.cut(as_input(X, self.lexicon))
        used, topics = np.unique(columns, return_inverse=True)
        if isinstance(data, list | Corpus) and (found := self._lexicon.find(used, data)):
            ids, starts = found
        else:
            counts, size = self._bag(data).counts, _WHOLE_DOCUMENT
            numbers = np.full(len(self._lexicon.words), -1, np.int32)
            numbers[used] = np.arange(len(used))
            ids, starts = numbers[counts.indices], counts.indptr.astype(np.int64)
        if n_absent := int((np.bincount(ids + 1, minlength=len(used) + 1)[1:] == 0).sum()):
            warn(f"{n_absent} of the topics' words are not in the text. Their pairs count as −1.")
        values = npmi(topics.reshape(columns.shape), ids, starts, size, getattr(self, "n_jobs", 1))
        return self._by_topic("coherence", values)

    def topic_shares(self, X: Any, by: Any, period: str | None = None) -> dict[str, Any]:
        """Return the mean topic weights of the documents in each group, weighted by their tokens.

        Parameters
        ----------
        X : Corpus, or documents in any other form
        by : str, list of str, or a value for each document
            One of the corpus's columns; several, which are crossed; or labels or dates.
        period : {"day", "week", "month", "quarter", "year", "decade"}, optional
            For dates. By default, the shortest up to a year that gives at most 40 groups.

        Returns
        -------
        dict, with ``to_frame()``
            ``groups``; for each, its ``n_documents``, ``n_tokens`` and a row of ``shares``, which
            is zero without a known word; ``lower`` and ``upper``, their 95% intervals given the
            topics, which are NaN for one document; ``dated``, whether the groups are periods;
            ``gaps``, the periods between them that have no document; and the topics' ``names``.
        """
        topics = self.fitted_topics()
        return TopicShares.of(self._shares(X, by, period), topics.labels(), topics.headings())

    def _shares(self, X: Any, by: Any, period: str | None) -> Shares:
        data = as_input(X, self.lexicon)
        grouping = crossed(columns_in(data, index_of(X), by, period))
        return self._weighed(data).shares(grouping)

    def stability(self, X: Any, n_runs: int = 3, random_state: validation.Seed = 0) -> Floats:
        """Fit again from other seeds, and return how much of each topic comes back, from 0 to 1.

        That is Σ_w min(p(w|k), p(w|k′)), with topics paired one to one, averaged over the runs.
        ``X`` should be the documents that the model was fitted to.
        """
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        if self.is_merged():
            raise LatentiaError(
                "A new fit would not repeat this model's merges. Measure stability before merging."
            )
        bag, rng, overlaps = self._bag(X), validation.check_random_state(random_state), []
        corpus = Corpus.of_counts(bag.passages, list(bag.words), StopList(), FrequencyLimits())
        for _ in range(validation.check_int("n_runs", n_runs)):
            seed = validation.draw_seed(rng)
            with unannounced():
                again = clone(self, random_state=seed).fit(corpus)
            distances = cdist(self._own_words(), again.fitted_topics().topic_word, "cityblock") / 2
            overlaps.append(1 - distances[linear_sum_assignment(distances)])
        return self._by_topic("stability", np.mean(overlaps, axis=0).clip(0, 1))

    def to_pyldavis(self, X: Any) -> dict[str, Any]:
        """Return the arguments of ``pyLDAvis.prepare``, for some documents.

        pyLDAvis shows no names. So for an edited model, they have it keep the topics' order.
        """
        documents = self._weighed(X)
        return {
            "topic_term_dists": self.topic_word_,
            "doc_topic_dists": documents.weights,
            "doc_lengths": documents.lengths,
            "vocab": self._lexicon.words,
            "term_frequency": documents.counts.sum(axis=0),
        } | ({"sort_topics": False} if self._codebook else {})

    def _plotted(self, topics: Any) -> list[int]:
        return (
            self.fitted_topics().kept if topics is None else numbers_of(topics, self.topic_names_)
        )

    def plot_words(
        self, n_words: int = 10, relevance: float = 1.0, *, frex: bool = False, topics: Any = None
    ) -> Figure:
        """Draw each topic's :meth:`top_words`, or its :meth:`frex_words`, as a matplotlib figure.

        ``topics`` lists numbers or names. By default it is all that are not set aside.
        """
        fitted = self.fitted_topics()
        columns, _ = fitted.frex(n_words) if frex else fitted.ranked(n_words, relevance)
        return draw(charts.words(fitted, self._plotted(topics), columns))

    def plot_shares(
        self, X: Any, by: Any, period: str | None = None, *, topics: Any = None
    ) -> Figure:
        """Draw :meth:`topic_shares`: lines over time, broken at gaps, or else bars by group.

        With dates and labels together, each label has a line. ``topics`` is as for ``plot_words``.
        """
        chosen = self._plotted(topics)
        return draw(charts.shares(self.fitted_topics(), chosen, self._shares(X, by, period)))

    def plot_topic_choice(self) -> Figure:
        """Draw ``topic_choice_``. A bar is the 95% interval of the difference from the best."""
        if not (curve := self.topic_choice_):
            raise LatentiaError("This model's number of topics was given. Use choose_topics.")
        return draw(charts.choice(curve, self._n_fitted()))
