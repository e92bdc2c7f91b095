"""What an analyst asks of fitted topics: their words, their quality, and where they occur."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers, normalised
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import Estimator, Transformer
from latentia.core.validation import Seed, check_float, check_int, check_random_state, draw_seed
from latentia.io.frames import from_arrow
from latentia.text.corpus import Corpus
from latentia.text.documents import column_named
from latentia.text.groups import grouped
from latentia.text.lexicon import BagOfWords, Lexicon, as_input
from latentia.text.statistics import FrequencyLimits
from latentia.text.stop_words import StopList
from latentia.text.training_counts import TrainingCounts
from latentia.topics.inspection.coherence import npmi

_WHOLE_DOCUMENT = 2**62


class Analysis(Estimator, Transformer):
    """The part of a topic model that only looks at its topics."""

    topic_word_: Floats
    _lexicon: Lexicon
    #: JSON values about the training data and the run; empty for a model made from parameters.
    _summary: dict[str, Any]
    _usage: TrainingCounts | None = None

    @abstractmethod
    def transform(self, X: Any) -> Floats:
        """Return each document's topic weights."""

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each column of ``topic_word_``; its number, if it was given no word."""
        self._check_fitted()
        return self._lexicon.words

    @property
    def topic_choice_(self) -> list[dict[str, Any]]:
        """The numbers of topics that :func:`choose_topics` tried, with their validation figures."""
        self._check_fitted()
        return list(self._summary.get("topic_choice", []))

    def _read(self, X: Any) -> BagOfWords:
        self._check_fitted()
        return self._lexicon.read(X, type(self).__name__)

    def _topic_names(self) -> list[str | None]:
        return [None] * len(self.topic_word_)

    def _prior_shares(self) -> Floats:
        return normalised(np.ones(len(self.topic_word_)))

    def _shares(self) -> Floats:
        """Return each topic's share of the training tokens, or else its share under the prior."""
        return np.array(self._summary["topic_shares"]) if self._summary else self._prior_shares()

    def _ranked(self, n_words: int, relevance: float = 1.0) -> tuple[Integers, Floats]:
        """Return each topic's most relevant columns, and their relevance."""
        self._check_fitted()
        n_words = min(check_int("n_words", n_words), self.topic_word_.shape[1])
        overall = np.log(np.maximum(self._shares() @ self.topic_word_, 1e-300))
        overall *= 1 - check_float("relevance", relevance, 0, 1)
        columns, scores = [], []
        for phi in self.topic_word_:
            score = np.log(np.maximum(phi, 1e-300)) - overall
            best = np.flatnonzero(score >= np.partition(score, -n_words)[-n_words])
            columns.append(best[np.argsort(-score[best], kind="stable")[:n_words]])
            scores.append(score[columns[-1]])
        return np.array(columns), np.array(scores)

    def top_words(self, n_words: int = 10, relevance: float = 1.0) -> list[list[str]]:
        """Return each topic's words, ranked by λ log p(w|k) + (1 − λ) log(p(w|k) / p(w)).

        ``relevance`` is λ. At 1 the likeliest words lead, and at 0 the most peculiar.
        """
        columns, _ = self._ranked(n_words, relevance)
        return [[self._lexicon.words[word] for word in row] for row in columns]

    def diversity(self, n_words: int = 25) -> float:
        """Return the share of distinct words among all the topics' likeliest ``n_words``."""
        columns, _ = self._ranked(n_words)
        return len(np.unique(columns)) / columns.size

    def coherence(self, X: Any, n_words: int = 10, window: int | None = 10) -> Floats:
        """Return each topic's NPMI in some documents: the mean over pairs of its likeliest words.

        It runs from −1, for words that never meet, to 1. A window of ``window`` tokens slides over
        the text, stop words included. With None, or with counts, a document is one window.
        """
        columns, _ = self._ranked(check_int("n_words", n_words, minimum=2))
        if columns.shape[1] < 2:
            return np.zeros(len(columns))
        size = _WHOLE_DOCUMENT if window is None else check_int("window", window, minimum=2)
        data, (used, topics) = as_input(X), np.unique(columns, return_inverse=True)
        if isinstance(data, list | Corpus) and (found := self._lexicon.find(used, data)):
            ids, starts = found
        else:
            counts, size = self._read(data).counts, _WHOLE_DOCUMENT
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
        return shares_by(groups, self.transform(data), self._read(data).counts.sum(axis=1))

    def stability(self, X: Any, n_runs: int = 3, random_state: Seed = 0) -> Floats:
        """Fit again from other seeds, and return how much of each topic comes back, from 0 to 1.

        That is Σ_w min(p(w|k), p(w|k′)), with topics paired one to one, averaged over the runs.
        ``X`` should be the documents that the model was fitted to.
        """
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        bag, rng, overlaps = self._read(X), check_random_state(random_state), []
        corpus = Corpus._of_counts(bag.counts, list(bag.words), StopList(), FrequencyLimits())
        for _ in range(check_int("n_runs", n_runs)):
            seed = {"random_state": draw_seed(rng)} if hasattr(self, "random_state") else {}
            again: Any = self._like(**seed)
            distances = cdist(self.topic_word_, again.fit(corpus).topic_word_, "cityblock") / 2
            overlaps.append(1 - distances[linear_sum_assignment(distances)])
        return np.asarray(np.mean(overlaps, axis=0).clip(0, 1))

    def to_pyldavis(self, X: Any) -> dict[str, Any]:
        """Return the arguments of ``pyLDAvis.prepare``, for some documents."""
        data = as_input(X)
        counts = self._read(data).counts
        return {
            "topic_term_dists": self.topic_word_,
            "doc_topic_dists": self.transform(data),
            "doc_lengths": counts.sum(axis=1),
            "vocab": self._lexicon.words,
            "term_frequency": counts.sum(axis=0),
        }


def labels_of(data: Any, by: Any) -> list[Any]:
    """Return a value for each document: a column of the corpus, or ``by`` itself."""
    if isinstance(by, str):
        columns = data.columns if isinstance(data, Corpus) else {}
        if (name := column_named(columns, by)) is None:
            known = (
                f"Choose from {', '.join(map(repr, columns))}." if columns else "It has only text."
            )
            raise LatentiaError(f"The corpus has no column {by!r} to group by. {known}")
        return list(columns[name])
    labels, n_documents = (
        list(from_arrow(by)),
        len(data) if isinstance(data, list) else data.shape[0],
    )
    if len(labels) != n_documents:
        raise LatentiaError(f"by has {len(labels)} values for {n_documents} documents.")
    return labels


def shares_by(
    groups: tuple[list[str], Integers, bool], weights: Floats, lengths: Floats
) -> dict[str, Any]:
    """Average documents' weights within their groups. See :meth:`Analysis.topic_shares`."""
    names, members, dated = groups
    tokens = np.zeros((len(names), weights.shape[1]))
    np.add.at(tokens, members, weights * lengths[:, None])
    n_tokens = np.bincount(members, lengths)
    return {
        "groups": names,
        "n_documents": np.bincount(members),
        "n_tokens": n_tokens,
        "shares": tokens / np.where(n_tokens > 0, n_tokens, 1)[:, None],
        "dated": dated,
    }
