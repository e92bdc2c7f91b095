"""Topic models that are fitted in passes, and so can be fitted to shards too."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import msgspec
import numpy as np

from latentia.core import progress
from latentia.core.arrays import Arrays, Counts, Floats, Integers, normalised
from latentia.core.compute import memory
from latentia.core.compute.executor import Executor, executor_for
from latentia.core.errors import LatentiaError
from latentia.core.estimator import clone
from latentia.core.storage.records import Stored, check_record
from latentia.core.validation import check_float, check_int
from latentia.text.counts import canonical
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.text.shards.shard import Stream
from latentia.topics import seeded
from latentia.topics.fitting import seeds, streaming
from latentia.topics.fitting.e_step import EStep
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.merging import n_initial_topics
from latentia.topics.fitting.pilot import Pilot, pilot_documents
from latentia.topics.fitting.seed_checks import Fit, Placing
from latentia.topics.fitting.steering import Steering
from latentia.topics.model import TopicModel
from latentia.topics.records import Run
from latentia.views.vectors import Vector

_WHOLE = 1.0  # the share of the documents at which a pilot is the fit
#: The tokens that seeds are judged in: from the health checks' number up to a pilot's.
_JUDGED = 500_000, 4_000_000
_JUDGED_HITS = 300  # tokens of each list's words: enough for every check
_FEWER = "Ask for fewer topics, or for fewer words with a minimum count"


class IterativeModel(TopicModel):
    """A model with a number of topics, seed words, a stopping rule, and an E step over shards."""

    _e_step: ClassVar[type[EStep]]
    #: The bytes that a fit takes for each token, each non-zero count, and each cell of tables of
    #: documents × topics, words × topics and topics × topics.
    _bytes_for: ClassVar[tuple[int, ...]]

    n_components: int
    n_init: int | str
    max_iter: int
    tol: float
    n_jobs: int | None

    @property
    def reliability_(self) -> Vector:
        """For each topic, the correlation of its documents' weights to expect with a fresh fit.

        It is NaN where it was not measured: for one run, given topics, or a merged topic.
        """
        fitted = self.fitted()
        return Vector(fitted.reliability, "reliability", fitted.topics.labels())

    @abstractmethod
    def _fit_steered(
        self, documents: Documents, context: FitContext, steering: Steering
    ) -> tuple[Floats | Integers, History]:
        """Set ``topic_word_``. Return each document's tokens by topic, and how the fit went."""

    @abstractmethod
    def _priors(self, totals: Floats) -> tuple[float, Floats]:
        """Return what a fit added to a word's count in a topic, and to a topic's in a document."""

    def _take_counts(
        self, word_topic: Floats, n_documents: Floats, beta: float, alpha: Floats
    ) -> None:
        """Set the parameters from expected counts, and from what :meth:`_priors` returned."""
        self.topic_word_ = normalised(word_topic.T, plus=max(beta, 1e-12))

    def _seed_columns(self, lexicon: Lexicon) -> list[Integers]:
        seeds.check(self.all_seed_words, lexicon, self._n_topics())
        return seeds.columns(self.all_seed_words, lexicon)

    def _fit(self, documents: Documents, context: FitContext) -> tuple[Floats | Integers, History]:
        counts = documents.counts
        self._require_memory(counts)
        steering = Steering(counts, self._seed_columns(context.lexicon), context.workers)
        doc_topic, history = self._fit_steered(documents, context, steering)
        placings = Fit(counts, doc_topic, self.topic_word_).placings(steering.seeds)
        self._seeded = seeded.judged(self.all_seed_words, placings)
        return doc_topic, history

    def _background(self, totals: Floats) -> Floats | None:
        """Return the part that all the topics' distributions share."""
        return None

    def _for_pilot(self, share: float, totals: Floats) -> tuple[dict[str, Any], float]:
        """Return the settings to change for a share of the documents, and the smoothing's scale."""
        return {}, 1.0

    def _n_topics(self) -> int:
        return check_int("n_components", self.n_components)

    def _n_initial_topics(self) -> int:
        return n_initial_topics(self._n_topics())

    def _stopping(self, window: int) -> Stopping:
        return Stopping(check_int("max_iter", self.max_iter), check_float("tol", self.tol), window)

    def _require_memory(self, counts: Counts) -> None:
        n_documents, n_words = counts.shape
        n_topics = self._n_topics()
        width = self._n_initial_topics()
        cells = width * np.array([n_documents, n_words, width], float)
        memory.require(
            np.dot(self._bytes_for, [counts.data.sum(), counts.nnz, *cells]),
            f"Fitting {n_topics:,} topics to {n_documents:,} documents and {n_words:,} words",
            f"{_FEWER}, or stream the corpus from shards (latentia shard).",
        )

    def _fit_stream(self, stream: Stream, totals: Floats, context: FitContext) -> Run:
        n_topics = self._n_topics()
        stopping = replace(self._stopping(streaming.WINDOW), noisy=True)
        what = f"Fitting {n_topics:,} topics to {stream.width:,} words"
        memory.require(stream.width * n_topics * (4.0 * streaming.N_FOLDS + 16), what, f"{_FEWER}.")
        with executor_for(context.client, context.workers) as executor:
            columns = self._seed_columns(context.lexicon)
            priors = columns, self._background(totals)
            setting = streaming.Setting(self._e_step, stream.targets, stream.width, *priors)
            em = self._passes(setting, stream, float(totals.sum()), executor)

            def placings() -> list[Placing]:
                if not columns:
                    return []
                counts = em.counts()
                self._take_counts(counts[:-1], counts[-1], em.smoothing, em.prior)
                return self._placings_in_sample(stream, totals, columns, context)

            history = None
            if context.checkpoint.stage != "passes":
                pilot, history = self._fit_pilot(stream, totals, columns, context)
                em.start(pilot, context.rng)
            algorithm = self._algorithm if history else "streamed"
            history = history or em.run(stopping, replace(context, stage="passes"), placings)
        self._seeded = seeded.judged(self.all_seed_words, placings())
        counts = em.counts()
        self._take_counts(counts[:-1], counts[-1], em.smoothing, em.prior)
        return Run(algorithm, counts[:-1], history)

    def _placings_in_sample(
        self, stream: Stream, totals: Floats, columns: list[Integers], context: FitContext
    ) -> list[Placing]:
        """Find the seed words in a sample of the documents, which is larger for rarer words."""
        rarest = max(1, min(totals[words].sum() for words in columns))
        least, most = np.divide(_JUDGED, totals.sum())
        sample = self._assign_sample(stream, np.clip(_JUDGED_HITS / rarest, least, most), context)
        return Fit(sample.counts, sample.doc_topic, self.topic_word_).placings(columns)

    def _passes(
        self, setting: streaming.Setting, stream: Stream, n_tokens: float, executor: Executor
    ) -> streaming.IncrementalEM:
        return streaming.IncrementalEM(setting, stream, n_tokens, executor)

    def _fit_pilot(
        self, stream: Stream, totals: Floats, columns: list[Integers], context: FitContext
    ) -> tuple[Pilot, History | None]:
        """Fit a sample of the documents, with only the words that it has and any seed words.

        A sample of them all leaves the passes nothing to add, so its history is returned too.
        """
        rows, counts, share = pilot_documents(stream, totals.sum(), self._n_topics())
        is_whole = share >= _WHOLE
        progress.remark(
            "The corpus is small enough to be fitted in memory, on this machine."
            if is_whole
            else f"Fitting a pilot to {len(rows):,} documents, then passing over all of them."
        )
        used = np.unique(np.concatenate([counts.indices, *columns]))
        lengths = counts.sum(axis=1)
        lexicon = replace(context.lexicon, words=[context.lexicon.words[word] for word in used])
        changes, scale = self._for_pilot(share, totals)
        pilot: IterativeModel = clone(self, **changes)
        counts = canonical(counts[:, used])
        own = replace(context, lexicon=lexicon, stage="pilot")
        pilot._require_memory(counts)
        steering = Steering(counts, [np.searchsorted(used, c) for c in columns], context.workers)
        doc_topic, history = pilot._fit_steered(Documents(counts, lexicon.words), own, steering)
        tokens = doc_topic.sum(axis=0, dtype=float)
        beta, alpha = pilot._priors(counts.sum(axis=0))
        word_topic = (pilot.topic_word_.T * (tokens + len(used) * beta) - beta).clip(min=0)
        table = np.vstack([word_topic, (1 / np.maximum(lengths, 1)) @ doc_topic])
        start = Pilot(used, table / scale, beta / scale, alpha, steering.confined)
        return start, history if is_whole else None

    def _recheck_seeds(self) -> None:
        """Judge the seeded topics by their words alone, unless an edit has fixed their names."""
        if self._seeded and not self._codebook:
            shares = self.fitted_topics().shares
            self._seeded = seeded.rechecked(self._seeded, self.topic_word_, shares, self.lexicon)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = super()._export()
        if isinstance(self.all_seed_words, Mapping):  # a file has its keys in sorted order
            state["seed_names"] = list(map(str, self.all_seed_words))
        if self._seeded or self.all_seed_words:
            state["seeded"] = [list(each) for each in self._seeded]
        return state, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        super()._restore(state, arrays)
        if "seed_names" in state:
            named = msgspec.convert(self.seed_words, dict[str, Any])
            self.seed_words = {name: named[name] for name in state["seed_names"]}
        seeds.named_lists(self.seed_words)  # which checks them
        self._seeded = check_record("seeded", state.get("seeded", []), tuple[seeded.Seeded, ...])
        if len(self._seeded) > sum(len(entry["sources"]) for entry in self._entries()):
            raise LatentiaError("it has more seeded topics than topics")

    def _adopt_stored(self, stored: Stored) -> None:
        super()._adopt_stored(stored)
        if stored.state.get("seeds_unchecked"):  # the check needs every parameter
            self._recheck_seeds()
