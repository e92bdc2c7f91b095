"""What the bag-of-words models share: reading input, scoring, sampling and their stored state.

A new one subclasses :class:`TopicModel`, sets ``kind`` and writes the three abstract methods.
Each is given :class:`.Documents`, with a row for each passage.
"""

import copy
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.arrays import Arrays, Counts, Floats, csr, normalised
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool, map_rows
from latentia.core.errors import LatentiaError, option
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, check_fitted, clone
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.core.resuming import open_checkpoint
from latentia.core.storage.records import Amount, check_record
from latentia.core.transformer import configurable_output
from latentia.core.validation import Seed, check_int, check_random_state
from latentia.text.corpus import AbstractCorpus
from latentia.text.counts import integer_counts, row_shards
from latentia.text.documents import Documents
from latentia.text.embeddings.attaching import attach, embedded
from latentia.text.embeddings.encoders import Name, Recorded
from latentia.text.fingerprints import Fingerprints
from latentia.text.lexicon import Lexicon, as_training_data
from latentia.text.model import warn_if_unknown
from latentia.text.resuming import keeping_word_rules
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.shards.shard import Stream
from latentia.text.training_counts import TrainingCounts
from latentia.topics import codebook
from latentia.topics.analysis import TopicAnalysis
from latentia.topics.fitting import seeds
from latentia.topics.fitting.loop import FitContext
from latentia.topics.fitting.pilot import pilot_sample
from latentia.topics.inference import scoring
from latentia.topics.inference.scoring import Scorer, Scores, without_impossible
from latentia.topics.meaning import languages, seed_texts
from latentia.topics.meaning.anchors import Anchors
from latentia.topics.meaning.seed_texts import SeedTexts
from latentia.topics.meaning.view import Meaning, vectors_of
from latentia.topics.measures import evidence, health
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.evidence import Assignments
from latentia.topics.measures.examples import Examples
from latentia.topics.records import FitRecord, Outcome, Run
from latentia.topics.training import TrainingData

#: From documents to their topic weights.
Inference: TypeAlias = Callable[[Documents], Floats]

_BYTES_PER_DRAW = 50  # of a sampled token, with its place in the lists
#: The tokens of a stream that the health checks examine: enough to judge even a small topic.
_EXAMINED = 500_000
_EXAMINED_PER_TOPIC = 5000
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


@contextmanager
def _set_meanwhile(model: Estimator, settings: dict[str, Any]) -> Iterator[None]:
    before = {name: getattr(model, name) for name in settings}
    vars(model).update(settings)
    try:
        yield
    finally:
        vars(model).update(before)


class TopicModel(TopicAnalysis):
    """A model in which each topic is a distribution over words."""

    family = "topics"
    scoring = ScoringSpec(("exact", "document_completion"), options=("client",))
    #: Whether a topic is drawn for each token or for each document, if it is either.
    topic_scope: ClassVar[Literal["token", "document"] | None] = None
    _input_tags: ClassVar = {"sparse": True, "positive_only": True}
    _algorithm: ClassVar[str] = "em"

    n_features_in_: int
    #: Settings that only some models have.
    seed_words: seeds.SeedWords = None
    seed_texts: SeedTexts = None
    encoder: Name | None = None
    _meaning: Meaning | None = None
    _words_of_texts: Mapping[str, list[str]] = {}

    @abstractmethod
    def _fit(self, documents: Documents, context: FitContext) -> Outcome:
        """Set ``topic_word_``. Return each document's tokens by topic, and how the fit went."""

    @abstractmethod
    def _inference(self) -> Inference:
        """Return the function that infers topic weights. Threads call it on shards of rows."""

    @abstractmethod
    def _score(self, documents: Documents, method: str, options: ScoringOptions) -> Scores:
        """Score whole documents by one of ``scoring.methods`` other than document completion."""

    def _input_columns(self) -> list[str]:
        """Return the names of the columns that those three take, beside the words."""
        return []

    def _fit_stream(self, stream: Stream, totals: Floats, context: FitContext) -> Run:
        """Set the parameters from shards. ``totals`` are the tokens of each word."""
        raise LatentiaError(
            f"{type(self).__name__} is fitted in memory. Give no shards or cluster."
        )

    def _approximate_inference(self) -> Inference:
        """Return a quicker :meth:`_inference`, for the health checks."""
        return self._inference()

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

    @property
    def all_seed_words(self) -> seeds.SeedWords:
        """The seed words that were given, and those that the fit found for the seed texts."""
        return seed_texts.joined(self.seed_words, self._words_of_texts if self.seed_texts else {})

    @property
    def n_seeded(self) -> int:
        """How many topics a fit will steer."""
        lists = seed_texts.joined(self.seed_words, seed_texts.named_texts(self.seed_texts))
        return len(seeds.named_lists(lists))

    def _settings_beside_anchors(self, length: float) -> dict[str, Any]:
        """Return settings for the time of a fit to words and anchors, ``length`` to a document."""
        return {}

    def _keep_words(self, n_words: int, doc_topic: Floats) -> None:
        """Cut the parameters of such a fit down to the words, which have these tokens by topic."""
        self.topic_word_ = normalised(self.topic_word_[:, :n_words], plus=1e-300)

    @keeping_word_rules
    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        embeddings: Any = None,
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
        embeddings : array of shape (n_documents, n_dimensions), data frame, or path, optional
            A vector for each document, as :func:`embedded` takes them. The topics then follow
            these as well as the words.
        checkpoint : path, optional
            A file to keep the fit in, every few seconds and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        client : dask.distributed.Client or address, optional
            Run the large-corpus algorithm on this cluster.

        Returns
        -------
        The model itself.

        Examples
        --------
        >>> from latentia import Mixture
        >>> model = Mixture(2, random_state=0).fit(["cat cat dog", "bond bond stock"] * 10)
        >>> sorted(model.top_words(1))
        [['bond'], ['cat']]
        """
        if embeddings is not None and self.topic_scope is None:
            raise LatentiaError(f"{type(self).__name__} has no use for embeddings. Fit LDA.")
        data = as_training_data(embedded(X, embeddings))
        data = seeds.with_their_phrases(data, self.seed_words)
        record = self._fit_to(TrainingData.of(data), checkpoint, resume, client)
        self._fingerprints = self._lexicon.fingerprints(data)
        health.announce_starved(self.fitted_topics(), record.evidence)
        return self

    def fit_transform(
        self, X: Any, y: object = None, *, embeddings: Any = None, **options: Any
    ) -> Floats:
        """Fit the model, and return the same documents' topic weights.

        Parameters
        ----------
        X, embeddings
            As for :meth:`fit`.
        y : ignored
        **options
            Any other arguments of :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_documents, n_topics)

        Examples
        --------
        >>> from latentia import Mixture
        >>> Mixture(2, random_state=0).fit_transform(["cat dog", "stock bond"] * 5).shape
        (10, 2)
        """
        data = list(X) if isinstance(X, Iterator) else X
        self.fit(data, embeddings=embeddings, **options)
        return self.transform(data, embeddings=embeddings)

    def refitted(self, documents: Documents, random_state: Seed, **settings: Any) -> Self:
        """Return a fresh fit of these settings or its own, to documents that it has read."""
        seeded = {"seed_words": self.all_seed_words, "seed_texts": None} if self.seed_texts else {}
        model: Self = clone(self, random_state=random_state, **seeded | settings)
        if self._meaning is None:
            documents, model.encoder = replace(documents, embeddings=None), None
        elif documents.embeddings is None and self.encoder is None:
            raise LatentiaError(
                "The model was fitted with embeddings, and a new fit without them would be of "
                f"another model. Give {option('embeddings')}."
            )
        model._fit_to(TrainingData.of_documents(documents, self.lexicon))
        return model

    def _fit_to(
        self,
        data: TrainingData,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        client: Any = None,
    ) -> FitRecord:
        seen = data.word_counts()
        if not seen.counts.any():
            raise LatentiaError(data.if_empty)
        meaning, joint = self._prepared(data)
        source, totals = self._source(joint, seen.counts, client)
        if not totals.any():
            raise LatentiaError(data.if_empty)
        shape: tuple[NDArray[Any], ...]
        if isinstance(source, Stream):
            shape = data.statistics.document_frequency, data.statistics.lengths
        else:
            shape = csr(source.counts)
        opened, rng = open_checkpoint(self, checkpoint, resume, totals, *shape)

        n_documents = int(data.statistics.lengths.sum())
        held = self._held_settings(data, joint)
        with ThreadPool(self._n_jobs) as workers, _set_meanwhile(self, held):
            context = FitContext(joint.lexicon, rng, workers, opened, client)
            if isinstance(source, Stream):
                run = self._fit_stream(source, totals, context)
                wanted = max(_EXAMINED, _EXAMINED_PER_TOPIC * len(self.topic_word_))
                assigned = self._assign_sample(source, min(1.0, wanted / totals.sum()), context)
                examined = Documents(assigned.counts, joint.lexicon.words)
            else:
                run = Run(self._algorithm, *self._fit(source, context))
                assigned = Assignments(np.arange(len(source)), source.counts, run.tokens)
                examined = source
        n_tokens = float(totals[: len(data.lexicon.words)].sum())
        if meaning is not None:
            meaning, run, assigned = self._part_views(meaning, run, assigned)

        found = evidence.gather(assigned, self._own_words())
        found = languages.with_languages(found, assigned.doc_topic, data.languages(assigned.counts))
        record = FitRecord.of(run, n_documents, n_tokens, data.word_options, found)
        self._adopt(data.lexicon, record, seen)
        self._meaning = meaning
        self._examples = Examples.of_fit(
            assigned, data.describe, lambda rows: self._joint_weights(examined.take(rows))
        )
        return record

    def _prepared(self, data: TrainingData) -> tuple[Meaning | None, TrainingData]:
        """Find the words of any seed texts, and add the anchors of any embeddings."""
        vectors = None if self.topic_scope is None else data.vectors(self.encoder)
        if vectors is None and self.seed_texts is None:
            return None, data
        n_topics = check_int("n_components", self.get_params().get("n_components", 1))
        if self.seed_texts is not None:
            self._words_of_texts = seed_texts.seed_words_of(
                self.seed_texts, data.in_memory(), data.lexicon, vectors, self.encoder, n_topics
            )
        if vectors is None:
            return None, data
        return data.with_anchors(vectors, self.encoder, n_topics)

    def _held_settings(self, data: TrainingData, joint: TrainingData) -> dict[str, Any]:
        """Return the settings that differ while any anchors are among the words."""
        if len(joint.lexicon.words) == (n_words := len(data.lexicon.words)):
            return {}
        counts = joint.in_memory().passages
        held = self._settings_beside_anchors(counts.sum() / counts.shape[0])
        if given := self.all_seed_words:
            lists = seed_texts.with_anchors(given, counts, joint.lexicon, n_words)
            held |= {"seed_words": lists, "seed_texts": None}
        return held

    def _part_views(
        self, meaning: Meaning, run: Run, assigned: Assignments
    ) -> tuple[Meaning, Run, Assignments]:
        """Give the anchors a table of their own, and count only the words' tokens."""
        n_words = self.topic_word_.shape[1] - len(meaning.anchors)
        in_words = self.topic_word_[:, :n_words].sum(axis=1)
        meaning = meaning.with_topics(self.topic_word_[:, n_words:])
        counts = assigned.counts[:, :n_words]
        tokens = (
            normalised(assigned.doc_topic * in_words, plus=1e-300) * counts.sum(axis=1)[:, None]
        )
        self._keep_words(n_words, tokens)
        lists = zip(self._seeded, seeds.named_lists(self.all_seed_words), strict=True)
        self._seeded = tuple(each._replace(words=words) for each, (_, words) in lists)
        assigned = replace(assigned, counts=counts, doc_topic=tokens)
        return meaning, run._replace(tokens=run.tokens * in_words), assigned

    def _source(
        self, data: TrainingData, totals: Floats, client: Any
    ) -> tuple[Documents | Stream, Floats]:
        """Return the documents or the stream that a fit works on, and the tokens of each word."""
        if isinstance(data.documents, ShardedCorpus):
            return data.documents.stream(), totals
        documents = self._inputs(data.documents)
        if client is not None:
            counts = integer_counts(documents.counts)
            return Stream.of_counts(counts), counts.sum(axis=0)
        counts = self._usable(documents.counts)
        return replace(documents, passages=counts), counts.sum(axis=0)

    def _assign_sample(self, stream: Stream, share: float, context: FitContext) -> Assignments:
        """Divide the tokens of a share of the documents among the fitted topics."""
        rows, counts, share = pilot_sample(stream, share)
        documents = Documents(counts, context.lexicon.words)
        doc_topic = self._by_shard(self._approximate_inference(), documents, context.workers.count)
        doc_topic *= counts.sum(axis=1)[:, None]
        return Assignments(rows, counts, doc_topic, share)

    def _adopt(
        self, lexicon: Lexicon, record: FitRecord | None, seen: TrainingCounts | None
    ) -> None:
        self._lexicon = lexicon
        self._fit_record = record
        self._training_counts = seen
        self._codebook = self._imported_shares = self._meaning = None
        self._examples = Examples.none(len(self.topic_word_))
        self._fingerprints = Fingerprints.of([])
        self.n_features_in_ = len(lexicon.words)
        if record and record.n_iter is not None:
            self.n_iter_ = record.n_iter
            self.converged_ = bool(record.converged)

    def _min_count(self) -> int:
        return int(self._fit_record.word_options.get("min_count", 1)) if self._fit_record else 1

    @classmethod
    def _with_topics(cls, topic_word: ArrayLike, vocabulary: Iterable[str] | None) -> Self:
        model = cls()
        model.topic_word_ = distributions("topic_word", topic_word, ndim=2)
        n_topics, width = model.topic_word_.shape
        model._adopt(Lexicon.of_words(vocabulary, width), None, None)
        return model.set_params(n_components=n_topics)

    def _inputs(self, documents: Documents) -> Documents:
        """Return what this model's algorithms see of documents."""
        return documents.with_columns(self._input_columns()).by_passage()

    def _bags(self, X: Any) -> Callable[[], Iterable[Documents]]:
        names = self._input_columns()
        bags = self.lexicon.bags(X, type(self).__name__, with_columns=bool(names))
        return lambda: (documents.with_columns(names) for documents in bags())

    def _weights(self, documents: Documents, n_jobs: int | None) -> Floats:
        counts, _ = without_impossible(self._usable(documents.counts), self.topic_word_)
        return self._by_shard(self._inference(), replace(documents, passages=counts), n_jobs)

    @property
    def anchors(self) -> Anchors | None:
        """Those of the fit's embeddings; None for a model of words alone."""
        check_fitted(self)
        return self._meaning.anchors if self._meaning and self._meaning.weight else None

    @property
    def takes_embeddings(self) -> bool:
        """Whether it was fitted with any, even if it had no use for them."""
        check_fitted(self)
        return self._meaning is not None

    def embedded(self, X: Any, embeddings: Any) -> Any:
        """Return documents that carry these embeddings, or ``X`` itself if there are none."""
        if embeddings is not None and not self.takes_embeddings:
            raise LatentiaError(
                "The model was fitted to words alone, so it cannot use embeddings. Leave them out, "
                "or fit it with them."
            )
        return attach(X, embeddings, self.lexicon)

    def read(self, X: Any, embeddings: Any = None) -> Documents:
        """Count documents in the model's columns, and attach the embeddings that it would use."""
        documents = self._bag(self.embedded(X, embeddings))
        if self._meaning is None:
            return (
                documents if documents.embeddings is None else replace(documents, embeddings=None)
            )
        is_cut = documents.pooling.starts is not None  # an encoder then reads each passage
        if documents.embeddings is None and self.encoder is not None and not is_cut:
            self._meaning.check_encoder(self.encoder)
            return replace(documents, embeddings=vectors_of(documents, self.lexicon, self.encoder))
        return documents

    def infer(self, X: Any) -> DocumentTopics:
        """Infer documents' topics, from their words and any embeddings."""
        return super().infer(self.read(X))

    def joint(self, documents: Documents) -> tuple[Counts, Floats]:
        """Return the passages' counts and the topics, over the words and then any anchors."""
        counts, meaning = self._usable(documents.passages), self._meaning
        if meaning is None:
            return counts, self.topic_word_
        if (vectors := meaning.trusted_vectors(documents, self.lexicon, self.encoder)) is None:
            return counts, self.topic_word_
        return meaning.beside(counts, vectors), meaning.joined(self.topic_word_)

    def _joint_weights(self, passages: Documents) -> Floats:
        """Infer from counts that have the words' columns, and perhaps the anchors' too."""
        model = self
        if self._meaning and passages.counts.shape[1] > self.n_features_in_:
            model = copy.copy(self)
            model.topic_word_ = self._meaning.joined(self.topic_word_)
        return model._weights(passages, self._n_jobs)  # noqa: SLF001

    def _passage_weights(self, documents: Documents) -> Floats:
        counts, _ = self.joint(documents)
        return self._joint_weights(replace(self._inputs(documents), passages=counts))

    def _merge(self, members: Floats) -> None:
        if meaning := self._meaning:
            parts = members * np.maximum(self.fitted_topics().shares, 1e-12)
            self._meaning = meaning.with_topics(parts @ meaning.topic_anchor)
        super()._merge(members)

    def _by_shard(self, infer: Inference, documents: Documents, n_jobs: int | None) -> Floats:
        parts = row_shards(documents.counts, max(500, 1e6 / len(self.topic_word_)))
        return map_rows(lambda rows: infer(documents.take(rows)), parts, n_jobs, "Inferring topics")

    def infer_shards(self, X: Any) -> Iterator[Floats]:
        """Yield the rows of :meth:`transform`, a shard at a time if the documents are in shards."""
        n_unknown = n_known = 0
        for documents in self._bags(X)():
            n_unknown += documents.n_unknown
            n_known += documents.passages.nnz
            weights = self._passage_weights(documents)
            yield documents.pooling.means(weights, documents.passages.sum(axis=1))
        if self.anchors is None:  # else the documents go by their embeddings, or have had a warning
            warn_if_unknown(n_unknown, n_known)

    @configurable_output
    def transform(self, X: Any, *, embeddings: Any = None) -> Floats:
        """Return each document's topic weights, which sum to one.

        A model of passages cuts each document as its own were, and pools the passages' weights by
        their tokens. A document with no known word and no embedding keeps its row, which says
        nothing about it.

        Parameters
        ----------
        X : Corpus, list of str, list of token lists, or documents × words matrix
        embeddings : array of shape (n_documents, n_dimensions), data frame, or path, optional
            For a model that was fitted with them. Its ``encoder``, if it has one, supplies them.

        Returns
        -------
        ndarray of shape (n_documents, n_topics)

        Examples
        --------
        >>> from latentia import PLSA
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> model.transform(["cat cat cat bond"]).round(2)
        array([[0.75, 0.25]])
        """
        parts = list(self.infer_shards(self.embedded(X, embeddings)))
        return parts[0] if len(parts) == 1 else np.vstack(parts)

    def word_distribution(self, X: Any) -> Floats:
        """Return the smoothed p(w|d) of each document.

        Parameters
        ----------
        X : Corpus, or documents in any other form

        Returns
        -------
        ndarray of shape (n_documents, n_words)

        Examples
        --------
        >>> from latentia import Unigram
        >>> Unigram(smoothing=0).fit(["cat cat cat dog"]).word_distribution(["dog"])
        array([[0.75, 0.25]])
        """
        return np.asarray(self.transform(X)) @ self.topic_word_

    def sample(
        self, n_documents: int = 1, length: int | None = None, random_state: Seed = None
    ) -> list[list[str]]:
        """Draw new documents.

        Parameters
        ----------
        n_documents : int
        length : int, optional
            The tokens of each. By default, those of the mean document in training.
        random_state : int, Generator or None

        Returns
        -------
        list of lists of str

        Examples
        --------
        >>> from latentia import Unigram
        >>> Unigram().fit(["cat cat"]).sample(2, random_state=0)
        [['cat', 'cat'], ['cat', 'cat']]
        """
        record = self.fit_record
        rng = check_random_state(random_state)
        if length is None:
            length = round(record.mean_length if record else _DEFAULT_LENGTH) or 1
        length = check_int("length", length, minimum=0)
        n_documents = check_int("n_documents", n_documents)
        n_bytes = n_documents * (_BYTES_PER_DRAW * length + 16 * len(self.topic_word_))
        memory.require(min(n_bytes, 1e30), "This sample", "Ask for fewer or shorter documents.")
        weights = self._draw_weights(n_documents, rng)
        per_topic = rng.multinomial(length, weights)
        owners = []
        words = []
        for phi, sizes in zip(self.topic_word_, per_topic.T, strict=True):
            owners.append(np.repeat(np.arange(len(weights)), sizes))
            words.append(rng.choice(len(phi), sizes.sum(), p=phi))
        in_order = np.concatenate(words)[np.argsort(np.concatenate(owners), kind="stable")]
        shuffled = rng.permuted(in_order.reshape(len(weights), length), axis=1)
        return [[self._lexicon.words[word] for word in row] for row in shuffled]

    def title(self) -> str:
        """Return its name in a comparison."""
        n_topics = len(self.topic_word_)
        return f"{super().title()}, {n_topics} topics" if n_topics > 1 else super().title()

    def _scorer(self) -> Scorer:
        return Scorer(self.topic_word_, self._weights, self._score)

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the log probability of each document's known words, given how many they are."""
        bags = self._bags(data)
        if options.n_jobs is None:
            options = replace(options, n_jobs=self._n_jobs)
        if method == "auto":
            methods = (self._default_method(bag.passages) for bag in bags())
            method = next((each for each in methods if each != "exact"), "exact")
        return scoring.estimate(self._scorer(), bags(), _name_of(data), method, options)

    def complete(self, scored: Counts, given: Counts, options: ScoringOptions) -> Floats:
        """Return the log probability of some of each document's tokens, given its others."""
        job = self._scorer(), "document_completion", options
        documents = self._inputs(Documents(scored, self.lexicon.words))
        return scoring.score_part(job, scoring.Part(documents, given)).per_document

    def scored_lengths(self, data: Any, method: str) -> Floats:
        """Return the tokens that :meth:`estimate` scores in each document."""
        lengths = np.concatenate([bag.lengths for bag in self._bags(data)()])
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

    def settings(self) -> dict[str, Any]:
        """Return the settings as its file has them."""
        settings = super().settings()
        if isinstance(self.encoder, os.PathLike):
            settings["encoder"] = os.fspath(self.encoder)
        if self.seed_texts is not None:  # an example is a document, so a file has only its words
            settings |= {"seed_words": self.all_seed_words, "seed_texts": None}
        return settings

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state: dict[str, Any] = {
            "lexicon": self._lexicon.to_record(),
            "summary": self._fit_record.to_dict() if self._fit_record else {},
            "usage": self._training_counts and self._training_counts.to_record(),
        }
        if self._codebook:
            state["codebook"] = self._codebook
        if self._imported_shares is not None:
            state["imported_shares"] = self._imported_shares.tolist()
        arrays: Arrays = {"topic_word": self.topic_word_}
        if self._meaning:
            state["anchors"], more = self._meaning.to_stored()
            arrays |= more
        if len(self._fingerprints.kept):
            arrays["document_digests"] = self._fingerprints.kept
        return state, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self.topic_word_ = distributions("topic_word", arrays["topic_word"], ndim=2)
        n_topics, n_words = self.topic_word_.shape
        lexicon = Lexicon.from_record(state["lexicon"])
        if n_words != len(lexicon.words):
            raise LatentiaError("its topics and its vocabulary differ in size")
        summary = check_record("summary", state["summary"], dict[str, Any])
        record = FitRecord.from_dict(summary, n_topics, n_words) if summary else None
        self._adopt(lexicon, record, TrainingCounts.from_record(state["usage"], n_words))
        if self.encoder is not None:
            self.encoder = Recorded(check_record("encoder", self.encoder, str))
        if "anchors" in state:
            self._meaning = Meaning.from_stored(state["anchors"], arrays, n_topics)
        if "imported_shares" in state:
            shares = check_record("imported_shares", state["imported_shares"], list[Amount])
            self.set_topic_tokens(shares)
        if "codebook" in state:
            self._codebook = check_record("codebook", state["codebook"], list[codebook.Entry])
            if len(self._codebook) != n_topics:
                raise LatentiaError("its topics and its codebook differ in number")
            codebook.check(self._codebook)
        if "document_digests" in arrays:
            self._fingerprints = Fingerprints.from_array(arrays["document_digests"])
        if "examples" in state:
            self._examples = check_record("examples", state["examples"], Examples)
            if {len(self._examples.best), len(self._examples.owners)} != {n_topics}:
                raise LatentiaError("its topics and its examples differ in number")
