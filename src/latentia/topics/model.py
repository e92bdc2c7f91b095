"""What the bag-of-words models share: reading input, scoring, sampling and their stored state.

A new one subclasses :class:`TopicModel`, sets ``kind`` and writes the three abstract methods.
"""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.arrays import Arrays, Counts, Floats, Integers, csr, normalised
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool, map_rows
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.core.estimator import check_fitted
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.core.resuming import open_checkpoint
from latentia.core.storage.records import check_record
from latentia.core.transformer import configurable_output
from latentia.core.validation import Seed, check_int, check_random_state
from latentia.text.corpus import AbstractCorpus, Corpus, by_position
from latentia.text.counts import integer_counts, row_shards
from latentia.text.fingerprints import Fingerprints
from latentia.text.lexicon import BagOfWords, Lexicon, as_training_data
from latentia.text.model import Exchangeable, LanguageModel, warn_if_unknown
from latentia.text.resuming import keeping_word_rules
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.shards.shard import Stream
from latentia.text.training_counts import TrainingCounts
from latentia.text.words.statistics import TermStatistics
from latentia.topics.fitting.loop import FitContext, History
from latentia.topics.fitting.pilot import pilot_sample
from latentia.topics.inference import scoring
from latentia.topics.inference.scoring import Scorer, Scores, without_impossible
from latentia.topics.measures import evidence, health
from latentia.topics.measures.editing import TopicEditing
from latentia.topics.measures.evidence import Assignments
from latentia.topics.measures.examples import Examples
from latentia.topics.records import FitSummary, fit_summary

_NO_WORDS = "Check the text column, lower the minimum count, or set the language to none."
_BYTES_PER_DRAW = 50
_EXAMINED, _EXAMINED_PER_TOPIC = 500_000, 5000  # tokens of a stream, for the health checks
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
    return (
        data.origin.get("path", "The corpus") if isinstance(data, AbstractCorpus) else "The input"
    )


class TopicModel(TopicEditing, LanguageModel, Exchangeable):
    """A model in which each topic is a distribution over words."""

    family = "topics"
    scoring = ScoringSpec(("exact", "document_completion"), options=("client",))
    _input_tags: ClassVar = {"sparse": True, "positive_only": True}
    _algorithm: ClassVar[str] = "em"

    n_features_in_: int

    @abstractmethod
    def _fit(self, counts: Counts, context: FitContext) -> tuple[Floats | Integers, History | None]:
        """Set ``topic_word_``. Return each document's tokens by topic, and how the fit went."""

    @abstractmethod
    def _weigher(self) -> Callable[[Counts], Floats]:
        """Return the function from some documents' counts to their topic weights."""

    @abstractmethod
    def _score(self, counts: Counts, method: str, options: ScoringOptions) -> Scores:
        """Score whole documents by one of ``scoring.methods`` other than document completion."""

    def _fit_stream(self, stream: Stream, totals: Floats, context: FitContext) -> dict[str, Any]:
        """Set the parameters from shards. ``totals`` are the tokens of each word."""
        raise LatentiaError(
            f"{type(self).__name__} is fitted in memory. Give no shards or cluster."
        )

    def _rough_weigher(self) -> Callable[[Counts], Floats]:
        """Return a quicker :meth:`_weigher`, for the health checks."""
        return self._weigher()

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        """Draw the topic weights of new documents."""
        raise LatentiaError(
            f"{type(self).__name__} has no prior over topic weights, so it cannot draw a new "
            "document. Fit LDA."
        )

    def _default_method(self, counts: Counts) -> str:
        return self.scoring.default

    def _usable(self, counts: Counts) -> Counts:
        """Return the counts in the form that this model can work on."""
        return counts

    @keeping_word_rules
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
        data = as_training_data(X)
        if isinstance(data, AbstractCorpus):
            lexicon, statistics = Lexicon.of_corpus(data), data.term_statistics()
            describe, word_options, if_empty = data.describer(), data.word_options(), _NO_WORDS
        else:
            lexicon, describe, word_options = Lexicon.of_words(None, data.shape[1]), by_position, {}
            statistics, if_empty = TermStatistics.of(data, lexicon.words), "Every count is zero."
        min_count = word_options.get("min_count", 1)
        seen = TrainingCounts.of(statistics, lexicon.words, lexicon.stop, min_count)
        source, totals = self._source(data, seen.counts, client)
        if not totals.any():
            raise LatentiaError(f"{_name_of(data)} has no words left to fit. {if_empty}")
        streams = isinstance(source, Stream)
        shape = (statistics.document_frequency, statistics.lengths) if streams else csr(source)
        opened, rng = open_checkpoint(self, checkpoint, resume, totals, *shape)

        with ThreadPool(getattr(self, "n_jobs", 1)) as workers:
            context = FitContext(lexicon, rng, workers, opened, client)
            if streams:
                summary = self._fit_stream(source, totals, context)
                assigned = self._assign_sample(source, totals.sum(), workers.count)
            else:
                doc_topic, history = self._fit(source, context)
                summary = fit_summary(self._algorithm, doc_topic, history)
                assigned = Assignments(np.arange(source.shape[0]), source, doc_topic)
            summary["evidence"] = evidence.gather(assigned, self._own_words())

        summary |= {"n_documents": data.shape[0], "n_tokens": float(totals.sum())}
        self._adopt(lexicon, summary | {"word_options": word_options}, seen)
        self._fingerprints = lexicon.fingerprints(data)
        self._examples = Examples.of_fit(
            assigned, describe, lambda counts: self._weights(counts, getattr(self, "n_jobs", 1))
        )
        health.announce_starved(self.fitted_topics(), self._summary)
        return self

    def _assign_sample(self, stream: Stream, n_tokens: float, n_jobs: int) -> Assignments:
        """Divide the tokens of a sample of the documents among the fitted topics."""
        wanted = max(_EXAMINED, _EXAMINED_PER_TOPIC * len(self.topic_word_))
        rows, counts, share = pilot_sample(stream, min(1.0, wanted / n_tokens))
        doc_topic = self._by_shard(self._rough_weigher(), counts, n_jobs)
        doc_topic *= counts.sum(axis=1)[:, None]
        return Assignments(rows, counts, doc_topic, share)

    def _source(self, data: Any, totals: Floats, client: Any) -> tuple[Any, Floats]:
        """Return the counts or the stream that a fit works on, and the tokens of each word."""
        if isinstance(data, ShardedCorpus):
            return data.stream(), totals
        usable = self._usable if client is None else integer_counts
        counts = usable(data.counts if isinstance(data, Corpus) else data)
        return counts if client is None else Stream.of_counts(counts), counts.sum(axis=0)

    def _adopt(
        self, lexicon: Lexicon, summary: dict[str, Any], seen: TrainingCounts | None
    ) -> None:
        self._lexicon, self._summary, self._training_counts = lexicon, summary, seen
        self._codebook = self._imported_shares = None
        self._examples = Examples.none(len(self.topic_word_))
        self._fingerprints = Fingerprints.of([])
        self.n_features_in_ = len(lexicon.words)
        if "n_iter" in summary:
            self.n_iter_, self.converged_ = summary["n_iter"], summary["converged"]

    @classmethod
    def _with_topics(cls, topic_word: ArrayLike, vocabulary: Iterable[str] | None) -> Self:
        model = cls()
        model.topic_word_ = distributions("topic_word", topic_word, ndim=2)
        n_topics, width = model.topic_word_.shape
        model._adopt(Lexicon.of_words(vocabulary, width), {}, None)
        return model.set_params(n_components=n_topics)

    def _weights(self, counts: Counts, n_jobs: int | None) -> Floats:
        counts, _ = without_impossible(self._usable(counts), self.topic_word_)
        return self._by_shard(self._weigher(), counts, n_jobs)

    def _passage_weights(self, bag: BagOfWords) -> Floats:
        return self._weights(bag.passages, getattr(self, "n_jobs", 1))

    def _by_shard(
        self, weigh: Callable[[Counts], Floats], counts: Counts, n_jobs: int | None
    ) -> Floats:
        parts = row_shards(counts, max(500, 1e6 / len(self.topic_word_)))
        return map_rows(lambda rows: weigh(counts[rows]), parts, n_jobs, "Inferring topics")

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Return each document's topic weights, which sum to one.

        A model of passages cuts each document as its own were, and pools the passages' weights by
        their tokens. A document with no known word keeps its row, which says nothing about it.
        """
        parts = list(self._weights_by_shard(X))
        return parts[0] if len(parts) == 1 else np.vstack(parts)

    def _rows(self, X: Any) -> Iterable[Floats]:
        return chain.from_iterable(map(self._with_copies, self._weights_by_shard(X)))

    def _weights_by_shard(self, X: Any) -> Iterator[Floats]:
        n_unknown = n_known = 0
        for bag in self._bags(X)():
            n_unknown, n_known = n_unknown + bag.n_unknown, n_known + bag.counts.nnz
            yield bag.pooling.means(self._passage_weights(bag), bag.passages.sum(axis=1))
        warn_if_unknown(n_unknown, n_known)

    def word_distribution(self, X: Any) -> Floats:
        """Return the smoothed p(w|d) of each document, as a dense documents × words array."""
        return np.asarray(self.transform(X)) @ self.topic_word_

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the columns of :meth:`transform`: topic_N, or an edited model's names."""
        check_fitted(self)
        numbered = [f"topic_{k}" for k in range(len(self.topic_word_))]
        return np.array(self.fitted_topics().headings() if self._codebook else numbered, object)

    def sample(
        self, n_documents: int = 1, length: int | None = None, random_state: Seed = None
    ) -> list[list[str]]:
        """Draw new documents as lists of words, by default as long as the mean one in training."""
        check_fitted(self)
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

    def title(self) -> str:
        """Return its name in a comparison."""
        n_topics = len(self.topic_word_)
        return super().title() + f", {n_topics} topics" * (n_topics > 1)

    def _scorer(self) -> Scorer:
        return Scorer(self.topic_word_, self._weights, self._score)

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the log probability of each document's known words, given how many they are."""
        bags = self._bags(data)
        if options.n_jobs is None:
            options = replace(options, n_jobs=getattr(self, "n_jobs", 1))
        if method == "auto":
            methods = (self._default_method(bag.passages) for bag in bags())
            method = next((each for each in methods if each != "exact"), "exact")
        return scoring.estimate(self._scorer(), bags(), _name_of(data), method, options)

    def complete(self, scored: Counts, given: Counts, options: ScoringOptions) -> Floats:
        """Return the log probability of some of each document's tokens, given its others."""
        job = self._scorer(), "document_completion", options
        return scoring.score_part(job, scoring.Part(scored, given)).per_document

    def scored_lengths(self, data: Any, method: str) -> Floats:
        """Return the tokens that :meth:`estimate` scores in each document."""
        lengths = np.concatenate([bag.counts.sum(axis=1) for bag in self._bags(data)()])
        return np.asarray(np.ceil(lengths / 2) if method == "document_completion" else lengths)

    def baseline(
        self, data: Any, like: Estimate, seen: TrainingCounts | None, options: ScoringOptions
    ) -> Estimate:
        """Return the unigram model's figure, for the event of one of this model's estimates."""
        scorer = scoring.unigram_scorer(self.word_frequencies(seen))
        method = "document_completion" if like.event.part_given else "exact"
        return scoring.estimate(scorer, self._bags(data)(), _name_of(data), method, options)

    def _guess_frequencies(self) -> Floats:
        return normalised(self.fitted_topics().shares @ self.topic_word_)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state: dict[str, Any] = {"lexicon": self._lexicon.to_record(), "summary": self._summary}
        state["usage"] = self._training_counts and self._training_counts.to_record()
        arrays: Arrays = {"topic_word": self.topic_word_}
        if len(self._fingerprints.kept):
            arrays["document_digests"] = self._fingerprints.kept
        return state | self._export_edits(), arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self.topic_word_ = distributions("topic_word", arrays["topic_word"], ndim=2)
        lexicon = Lexicon.from_record(state["lexicon"])
        if self.topic_word_.shape[1] != len(lexicon.words):
            raise LatentiaError("its topics and its vocabulary differ in size")
        if summary := check_record("summary", state["summary"], dict[str, Any]):
            check_record("summary", summary, FitSummary)
            for name in {"topic_shares", "evidence"} & summary.keys():
                if len(summary[name]) != len(self.topic_word_):
                    raise LatentiaError(f"its topics and its {name} differ in number")
            repeated = (each["repeated"] for each in summary.get("evidence", []) if each)
            if not all(0 <= word < len(lexicon.words) for word in chain.from_iterable(repeated)):
                raise LatentiaError("its evidence names a word that it lacks")
        seen = TrainingCounts.from_record(state.get("usage"), len(lexicon.words))
        self._adopt(lexicon, summary, seen)
        self._restore_edits(state)
        if "document_digests" in arrays:
            self._fingerprints = Fingerprints.from_array(arrays["document_digests"])
        if "examples" in state:
            self._examples = check_record("examples", state["examples"], Examples)
            if {len(self._examples.best), len(self._examples.owners)} != {len(self.topic_word_)}:
                raise LatentiaError("its topics and its examples differ in number")
