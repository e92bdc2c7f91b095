"""What the bag-of-words models share: reading input, scoring, sampling and their stored state."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.checks import Seed, generator, whole_number
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate, Event, Kind
from latentia.core.estimator import Effort, Estimator
from latentia.core.fitting import Run
from latentia.core.shards import map_rows
from latentia.text.corpus import Corpus
from latentia.text.lexicon import Bag, Lexicon, as_input
from latentia.topics import documents
from latentia.topics.examples import best_documents
from latentia.topics.mixing import log_probability

_USUAL_LENGTH = 50.0  # of a sampled document, for a model that has seen none


@dataclass(frozen=True)
class Figure:
    """What a scoring method works out."""

    per_document: Floats
    kind: Kind
    standard_error: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)


def distributions(name: str, values: ArrayLike, ndim: int) -> Floats:
    """Return a float64 copy of rows of probabilities, summing to one to the last bit or so."""
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        raise LatentiaError(f"{name} must be an array of numbers.") from None
    if array.ndim != ndim or not array.size:
        raise LatentiaError(
            f"{name} must be a non-empty {ndim}D array, not of shape {array.shape}."
        )
    if not (np.isfinite(array).all() and (array >= 0).all()):
        raise LatentiaError(f"{name} must be finite and not negative.")
    sums = array.sum(axis=-1, keepdims=True)
    if np.abs(sums - 1).max() > 1e-3:
        raise LatentiaError(f"{name} must sum to 1 along its last axis. Divide it by its sums.")
    return array if np.abs(sums - 1).max() < 1e-12 else array / sums


def _name_of(data: object) -> str:
    return data._origin.get("path", "The corpus") if isinstance(data, Corpus) else "The input"


class TopicModel(Estimator):
    """A model in which each topic is a distribution over words."""

    _family = "topics"
    _algorithm: ClassVar[str] = "em"

    topic_word_: Floats
    n_features_in_: int
    _lexicon: Lexicon
    #: JSON values about the training data and the run; empty for a model made from parameters.
    _summary: dict[str, Any]

    @abstractmethod
    def _fit(self, counts: Counts) -> tuple[Floats | Integers, Run | None]:
        """Set the parameters. Return each document's tokens by topic, and how the fit went."""

    @abstractmethod
    def _weigher(self) -> Callable[[Counts], Floats]:
        """Return the function from some documents' counts to their topic weights."""

    @abstractmethod
    def _figure(self, counts: Counts, method: str, effort: Effort) -> Figure:
        """Score whole documents by one of ``_methods`` other than document completion."""

    @abstractmethod
    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        """Draw the topic weights of new documents."""

    def _default_method(self, counts: Counts) -> str:
        return "exact"

    def _usable(self, counts: Counts) -> Counts:
        """Return the counts in the form that this model can work on."""
        return counts

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each column of ``topic_word_``; its number, if it was given no word."""
        self._check_fitted()
        return self._lexicon.words

    def fit(self, X: Any, y: object = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : Corpus, list of str, list of token lists, or documents × words matrix
        y : ignored
        """
        data = as_input(X)
        data = Corpus(data) if isinstance(data, list) else data
        corpus = data if isinstance(data, Corpus) else None
        counts = self._usable(data if corpus is None else corpus.counts)
        if not counts.nnz:
            cause = (
                "Every count is zero."
                if corpus is None
                else "Check the text column, lower the minimum count, or set the language to none."
            )
            raise LatentiaError(f"{_name_of(data)} has no words left to fit. {cause}")
        weights, run = self._fit(counts)
        width, lengths = counts.shape[1], counts.sum(axis=1)
        self._adopt(Lexicon.of_words(None, width) if corpus is None else Lexicon.of_corpus(corpus))
        self._summary = {
            "algorithm": self._algorithm,
            "n_documents": counts.shape[0],
            "n_tokens": float(lengths.sum()),
            "topic_shares": (weights.sum(axis=0, dtype=float) / weights.sum(dtype=float)).tolist(),
            "best_documents": best_documents(weights, lengths, corpus),
            "word_options": {} if corpus is None else corpus._word_options(),
        }
        if run is not None:
            self._note(run)
        return self

    def _adopt(self, lexicon: Lexicon) -> None:
        self._lexicon, self.n_features_in_, self._summary = lexicon, len(lexicon.words), {}

    def _note(self, run: Run) -> None:
        self.n_iter_, self.converged_ = run.n_iter, run.converged
        self._summary |= {
            "n_iter": run.n_iter,
            "converged": run.converged,
            "objective": [list(pair) for pair in run.objective],
        }

    @classmethod
    def _with_topics(cls, topic_word: ArrayLike, vocabulary: Iterable[str] | None) -> Self:
        model = cls()
        model.topic_word_ = distributions("topic_word", topic_word, ndim=2)
        n_topics, width = model.topic_word_.shape
        model._adopt(Lexicon.of_words(vocabulary, width))
        return model.set_params(n_components=n_topics)

    def _read(self, X: Any) -> Bag:
        self._check_fitted()
        return self._lexicon.read(X, type(self).__name__)

    def _weights(self, counts: Counts, n_jobs: int | None) -> Floats:
        counts, _ = documents.without_impossible(self._usable(counts), self.topic_word_)
        weigh = self._weigher()
        parts = documents.row_shards(counts, max(500, 1e6 / len(self.topic_word_)))
        return map_rows(lambda rows: weigh(counts[rows]), parts, n_jobs, "Inferring topics")

    def transform(self, X: Any) -> Floats:
        """Return each document's topic weights, which sum to one. An empty one keeps its row."""
        bag = self._read(X)
        if bag.n_unknown and not bag.counts.nnz:
            warn(f"None of the {bag.n_unknown:,} tokens is in the model's vocabulary.")
        return self._weights(bag.counts, getattr(self, "n_jobs", 1))

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        """Fit the model, and return what :meth:`transform` gives for the same documents."""
        data = as_input(X)
        return self.fit(data).transform(data)

    def word_distribution(self, X: Any) -> Floats:
        """Return the smoothed p(w|d) of each document, as a dense documents × words array."""
        return self.transform(X) @ self.topic_word_

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives."""
        self._check_fitted()
        return np.array([f"topic_{k}" for k in range(len(self.topic_word_))], dtype=object)

    def sample(
        self, n_documents: int = 1, length: int | None = None, random_state: Seed = None
    ) -> list[list[str]]:
        """Draw new documents as lists of words, by default as long as the mean one in training."""
        self._check_fitted()
        rng = generator(random_state)
        if length is None:
            seen = self._summary
            length = round(seen["n_tokens"] / seen["n_documents"] if seen else _USUAL_LENGTH) or 1
        length = whole_number("length", length, least=0)
        weights = self._draw_weights(whole_number("n_documents", n_documents), rng)
        per_topic = rng.multinomial(length, weights)
        owners, words = [], []
        for phi, sizes in zip(self.topic_word_, per_topic.T, strict=True):
            owners.append(np.repeat(np.arange(len(weights)), sizes))
            words.append(rng.choice(len(phi), sizes.sum(), p=phi))
        in_order = np.concatenate(words)[np.argsort(np.concatenate(owners), kind="stable")]
        shuffled = rng.permuted(in_order.reshape(len(weights), length), axis=1)
        return [[self._lexicon.words[word] for word in row] for row in shuffled]

    def _log_likelihood(self, data: Any, method: str, effort: Effort) -> Estimate:
        bag = self._read(data)
        scored, given = documents.whole_tokens(bag.counts), None
        if not scored.nnz:
            raise LatentiaError(
                f"{_name_of(data)} has no words left to score: {bag.n_unknown:,} tokens are "
                f"outside the model's vocabulary and {bag.n_stop_words:,} are stop words. "
                "Check the text column."
            )
        if effort.n_jobs is None:
            effort = replace(effort, n_jobs=getattr(self, "n_jobs", 1))
        method = self._default_method(scored) if method == "auto" else method
        if method == "document_completion":
            given, scored = documents.halves(scored, bag.words, effort.rng)
        possible, penalty = documents.without_impossible(scored, self.topic_word_)
        if given is None:
            figure = self._figure(possible, method, effort)
        else:
            figure = Figure(self._predict(possible, self._weights(given, effort.n_jobs)), "exact")
        event = Event(
            digest=documents.digest(scored, bag.words),
            n_documents=scored.shape[0],
            n_tokens=int(scored.sum()),
            length_given=True,
            part_given=None if given is None else documents.digest(given, bag.words),
        )
        return Estimate(
            figure.per_document + penalty,
            figure.kind,
            method,
            event,
            bag.n_unknown,
            figure.standard_error,
            figure.details | {"n_stop_words": bag.n_stop_words},
        )

    def _predict(self, counts: Counts, weights: Floats) -> Floats:
        """Return the log probability of each document's words under its smoothed p(w|d)."""
        return log_probability(counts, weights, np.ascontiguousarray(self.topic_word_.T))

    def _export(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        state = {"lexicon": self._lexicon.to_record(), "summary": self._summary}
        return state, {"topic_word": self.topic_word_}

    def _restore(self, state: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        self.topic_word_ = distributions("topic_word", arrays["topic_word"], ndim=2)
        self._adopt(Lexicon.from_record(state["lexicon"]))
        if self.topic_word_.shape[1] != self.n_features_in_:
            raise LatentiaError("its topics and its vocabulary differ in size")
        self._summary = seen = dict(state["summary"])
        if "n_iter" in seen:
            self._note(Run(seen["n_iter"], seen["converged"], seen["objective"]))

    def __sklearn_tags__(self) -> Any:
        return self._tags(sparse=True, positive_only=True)
