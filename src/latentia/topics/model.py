"""What the bag-of-words models share: reading input, scoring, sampling and their stored state."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool, map_rows
from latentia.core.convergence import History
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import ScoringOptions
from latentia.core.validation import Seed, check_int, check_random_state
from latentia.text import bags
from latentia.text.corpus import Corpus
from latentia.text.lexicon import Lexicon, as_input
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.shards.shard import Stream
from latentia.text.statistics import TermStatistics
from latentia.text.training_counts import TrainingCounts
from latentia.topics.analysis import Analysis
from latentia.topics.fitting import context as fitting
from latentia.topics.inference import scoring
from latentia.topics.inference.mixing import log_probability
from latentia.topics.inference.scoring import Scores

_BYTES_PER_DRAW = 50
_DEFAULT_LENGTH = 50.0  # of a sampled document, for a model that has seen none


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
    return str(getattr(data, "_origin", {"path": "The input"}).get("path", "The corpus"))


class TopicModel(Analysis):
    """A model in which each topic is a distribution over words."""

    _family = "topics"
    _algorithm: ClassVar[str] = "em"
    #: The bytes that a fit takes for each token, each non-zero count, and each cell of tables of
    #: documents × topics, words × topics and topics × topics.
    _bytes_for: ClassVar[tuple[int, ...]] = (0, 0, 0, 0, 0)

    n_features_in_: int

    @abstractmethod
    def _fit(
        self, counts: Counts, context: fitting.FitContext
    ) -> tuple[Floats | Integers, History | None]:
        """Set the parameters. Return each document's tokens by topic, and how the fit went."""

    def _n_topics(self) -> int:
        return check_int("n_components", getattr(self, "n_components", 1))

    def _smoothing(self) -> tuple[float, Floats]:
        """Return what is added to a word's count in a topic, and to a topic's in a document."""
        amounts = (float(getattr(self, name, 0)) for name in ("smoothing", "doc_smoothing"))
        return next(amounts), np.full(len(self.topic_word_), next(amounts))

    def _seed_counts(self, totals: Floats, lexicon: Lexicon) -> Any:
        """Return counts that guide the first topics, as words × topics, or None."""
        return None

    def _conclude(
        self, word_topic: Floats, n_documents: Floats, smoothing: float, prior: Floats
    ) -> None:
        """Set the parameters from expected counts."""
        self.topic_word_ = normalised(word_topic.T, plus=max(smoothing, 1e-12))

    @abstractmethod
    def _weigher(self) -> Callable[[Counts], Floats]:
        """Return the function from some documents' counts to their topic weights."""

    @abstractmethod
    def _figure(self, counts: Counts, method: str, options: ScoringOptions) -> Scores:
        """Score whole documents by one of ``_methods`` other than document completion."""

    @abstractmethod
    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        """Draw the topic weights of new documents."""

    def _default_method(self, counts: Counts) -> str:
        return "exact"

    def _usable(self, counts: Counts) -> Counts:
        """Return the counts in the form that this model can work on."""
        return counts

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        client: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : Corpus, list of str, list of token lists, or documents × words matrix
            A corpus in shards is streamed, by the large-corpus algorithm.
        y : ignored
        checkpoint : path, optional
            A file to keep the fit in, every few seconds and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        client : dask.distributed.Client or address, optional
            Run the large-corpus algorithm on this cluster.
        """
        data = X if isinstance(X, ShardedCorpus) else as_input(X)
        data = Corpus(data) if isinstance(data, list) else data
        corpus = data if isinstance(data, Corpus | ShardedCorpus) else None
        lexicon = (
            Lexicon.of_words(None, data.shape[1]) if corpus is None else Lexicon.of_corpus(corpus)
        )
        statistics = (
            TermStatistics.of(data, lexicon.words) if corpus is None else corpus.term_statistics()
        )
        usage = TrainingCounts.of(
            statistics, lexicon.words, lexicon.stop, corpus._limits.min_count if corpus else 1
        )
        source, totals = self._source(data, usage.counts, client)
        if not totals.any():
            cause = "Check the text column, lower the minimum count, or set the language to none."
            cause = cause if corpus else "Every count is zero."
            raise LatentiaError(f"{_name_of(data)} has no words left to fit. {cause}")
        describe = corpus._describer() if corpus else lambda row: (str(row + 1), "")
        streams = isinstance(source, Stream)
        shape = (
            (statistics.document_frequency, statistics.lengths)
            if streams
            else (source.indptr, source.indices, source.data)
        )
        keeper, rng = self._keeper(checkpoint, resume, (totals, *shape))
        with ThreadPool(getattr(self, "n_jobs", 1)) as workers:
            context = fitting.FitContext(lexicon, rng, workers, keeper)
            if streams:
                outcome = self._fit_stream(source, totals, describe, context, client)
            else:
                outcome = fitting.in_memory(self, source, describe, context)
        self._adopt(lexicon)
        self._usage, self._summary = (
            usage,
            {
                "algorithm": outcome.algorithm,
                "n_documents": data.shape[0],
                "n_tokens": float(totals.sum()),
                "topic_shares": normalised(outcome.topic_tokens).tolist(),
                "best_documents": outcome.examples,
                "word_options": corpus._word_options() if corpus else {},
            },
        )
        if outcome.run is not None:
            self._note(outcome.run)
        return self

    def _source(self, data: Any, totals: Floats, client: Any) -> tuple[Any, Floats]:
        """Return the counts or the stream that a fit works on, and the tokens of each word."""
        if isinstance(data, ShardedCorpus):
            return data._stream(), totals
        usable = self._usable if client is None else bags.integer_counts
        counts = usable(data.counts if isinstance(data, Corpus) else data)
        return counts if client is None else Stream.of_counts(counts), counts.sum(axis=0)

    def _fit_stream(
        self,
        stream: Stream,
        totals: Floats,
        describe: fitting.Describe,
        context: fitting.FitContext,
        client: Any,
    ) -> fitting.FitResult:
        return fitting.streamed(self, stream, totals, describe, context, client)

    def _adopt(self, lexicon: Lexicon) -> None:
        self._lexicon, self.n_features_in_, self._summary = lexicon, len(lexicon.words), {}
        self._usage = None

    def _note(self, run: History) -> None:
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

    def _weights(self, counts: Counts, n_jobs: int | None) -> Floats:
        counts, _ = bags.without_impossible(self._usable(counts), self.topic_word_)
        weigh = self._weigher()
        parts = bags.row_shards(counts, max(500, 1e6 / len(self.topic_word_)))
        return map_rows(lambda rows: weigh(counts[rows]), parts, n_jobs, "Inferring topics")

    def transform(self, X: Any) -> Floats:
        """Return each document's topic weights, which sum to one. An empty one keeps its row."""
        parts = list(self._weights_by_shard(X))
        return parts[0] if len(parts) == 1 else np.vstack(parts)

    def _weights_by_shard(self, X: Any) -> Iterator[Floats]:
        self._check_fitted()
        n_unknown = n_known = 0
        for bag in self._lexicon.bags(X, type(self).__name__)():
            n_unknown, n_known = n_unknown + bag.n_unknown, n_known + bag.counts.nnz
            yield self._weights(bag.counts, getattr(self, "n_jobs", 1))
        if n_unknown and not n_known:
            warn(f"None of the {n_unknown:,} tokens is in the model's vocabulary.")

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
        rng = check_random_state(random_state)
        if length is None:
            seen = self._summary
            length = round(seen["n_tokens"] / seen["n_documents"] if seen else _DEFAULT_LENGTH) or 1
        length = check_int("length", length, minimum=0)
        n_documents = check_int("n_documents", n_documents)
        n_bytes = n_documents * (_BYTES_PER_DRAW * length + 16 * len(self.topic_word_))
        memory.require(min(n_bytes, 1e30), "This sample", "Ask for fewer or shorter documents.")
        weights = self._draw_weights(n_documents, rng)
        per_topic = rng.multinomial(length, weights)
        owners, words = [], []
        for phi, sizes in zip(self.topic_word_, per_topic.T, strict=True):
            owners.append(np.repeat(np.arange(len(weights)), sizes))
            words.append(rng.choice(len(phi), sizes.sum(), p=phi))
        in_order = np.concatenate(words)[np.argsort(np.concatenate(owners), kind="stable")]
        shuffled = rng.permuted(in_order.reshape(len(weights), length), axis=1)
        return [[self._lexicon.words[word] for word in row] for row in shuffled]

    def _log_likelihood(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        self._check_fitted()
        if options.n_jobs is None:
            options = replace(options, n_jobs=getattr(self, "n_jobs", 1))
        bags = self._lexicon.bags(data, type(self).__name__)
        return scoring.estimate(self, bags, _name_of(data), method, options)

    def _predict(self, counts: Counts, weights: Floats) -> Floats:
        """Return the log probability of each document's words under its smoothed p(w|d)."""
        return log_probability(counts, weights, np.ascontiguousarray(self.topic_word_.T))

    def _export(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        state: dict[str, Any] = {"lexicon": self._lexicon.to_record(), "summary": self._summary}
        state["usage"] = self._usage and self._usage.to_record()
        return state, {"topic_word": self.topic_word_}

    def _restore(self, state: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        self.topic_word_ = distributions("topic_word", arrays["topic_word"], ndim=2)
        self._adopt(Lexicon.from_record(state["lexicon"]))
        if self.topic_word_.shape[1] != self.n_features_in_:
            raise LatentiaError("its topics and its vocabulary differ in size")
        self._summary = seen = dict(state["summary"])
        for name in ("topic_shares", "best_documents"):
            if seen and len(seen[name]) != len(self.topic_word_):
                raise LatentiaError(f"its topics and its {name} differ in number")
        self._usage = TrainingCounts.from_record(state.get("usage"), self.n_features_in_)
        if "n_iter" in seen:
            self._note(History(seen["n_iter"], seen["converged"], seen["objective"]))

    def __sklearn_tags__(self) -> Any:
        return self._tags(sparse=True, positive_only=True)
