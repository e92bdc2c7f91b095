"""Topic models that are fitted in passes, and so can be fitted to shards too."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from typing import Any, ClassVar, NamedTuple

import msgspec
import numpy as np
from scipy.sparse import csr_array

from latentia.core import progress
from latentia.core.arrays import Arrays, Counts, Floats, Integers, normalised
from latentia.core.compute import memory
from latentia.core.compute.executor import Executor, executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.estimator import clone
from latentia.core.storage.records import Stored, check_record
from latentia.core.validation import check_float, check_int, draw_seed
from latentia.text.counts import move_columns
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.text.shards.shard import Stream
from latentia.topics import seeded
from latentia.topics.consensus import runs
from latentia.topics.consensus.reliability import Consensus, Replication
from latentia.topics.consensus.sharpening import settled
from latentia.topics.fitted import Fitted
from latentia.topics.fitting import seeds, streaming
from latentia.topics.fitting.e_step import EStep
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.merging import n_initial_topics
from latentia.topics.fitting.pilot import Pilot, Sample
from latentia.topics.fitting.seed_checks import Fit, Placing
from latentia.topics.fitting.steering import Steering
from latentia.topics.meaning.view import Meaning
from latentia.topics.measures.evidence import Assignments
from latentia.topics.model import TopicModel
from latentia.topics.records import Outcome, Run
from latentia.views.vectors import Vector

_WHOLE = 1.0  # the share of the documents at which a pilot is the fit
#: The tokens that seeds are judged in: from the health checks' number up to a pilot's.
_JUDGED = 500_000, 4_000_000
_JUDGED_HITS = 300  # tokens of each list's words: enough for every check
_RUNS_BESIDE_ANCHORS = 12  # which steady a fit so much that more runs would add only time
_FEWER = "Ask for fewer topics, or for fewer words with a minimum count"


def _replicate_names(number: int) -> list[str]:
    return [f"replicate_{number}/{part}" for part in ("tokens", "words", "starts")]


def _judged_share(totals: Floats, columns: list[Integers]) -> float:
    """Return the share of the documents to find seed words in, which is larger for rarer words."""
    rarest = max(1, min(totals[words].sum() for words in columns))
    return float(np.clip(_JUDGED_HITS / rarest, *np.divide(_JUDGED, totals.sum())))


class Stage(NamedTuple):
    """What the last stage of a fit leaves, beside the model's parameters."""

    #: Each document's tokens by topic.
    doc_topic: Floats | Integers
    history: History
    #: The words × topics tokens of each chain, if the topics are a mean of several.
    chains: Sequence[Counts] = ()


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
    _replicates: Sequence[Counts] = ()
    _is_anchored = False

    @property
    def reliability_(self) -> Vector:
        """For each topic, the correlation of its documents' weights to expect with a fresh fit.

        It is NaN where it was not measured: for one run, given topics, or a merged topic.
        """
        fitted = self.fitted()
        values = np.asarray(fitted.reliability, np.float64)
        return Vector(values, "reliability", fitted.topics.labels())

    @abstractmethod
    def _fit_steered(
        self, documents: Documents, context: FitContext, steering: Steering, start: Consensus | None
    ) -> Stage:
        """Set ``topic_word_``. With no consensus to ``start`` from, the fit is a single run."""

    @abstractmethod
    def _short_runs(self, counts: Counts) -> tuple[runs.Prepare, runs.Plan]:
        """Return what takes the runs of a consensus, and the runs that suit these documents."""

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

    def _fit(self, documents: Documents, context: FitContext) -> Outcome:
        counts = documents.counts
        self._require_memory(counts)
        steering = Steering(counts, self._seed_columns(context.lexicon), context.workers)
        consensus = self._consensus(counts, steering.seeds, context)
        doc_topic, history, chains = self._fit_steered(documents, context, steering, consensus)
        placings = Fit(counts, doc_topic, self.topic_word_).placings(steering.seeds)
        self._seeded = seeded.judged(self.all_seed_words, placings)
        totals = doc_topic.sum(axis=0, dtype=float)
        words = np.arange(counts.shape[1])
        replication = self._replication(consensus, chains, totals, words, context.workers)
        return doc_topic, history, replication

    def _consensus(
        self, counts: Counts, columns: list[Integers], context: FitContext
    ) -> Consensus | None:
        """Take the runs and pool them, unless the fit is a single run."""
        n_topics = self._n_topics()
        with progress.silenced():  # the last stage remarks on the same settings
            prepare, usual = self._short_runs(counts)
        if self._is_anchored:
            usual = usual._replace(n_runs=min(usual.n_runs, _RUNS_BESIDE_ANCHORS))
        plan = usual.adapted(self.n_init, n_topics, counts.sum(), self._stopping(1).max_iter)
        if plan.n_runs == 1:
            return None
        taken = runs.take(prepare, counts, columns, self._n_initial_topics(), plan, context)
        return Consensus.of(counts, taken, n_topics, draw_seed(context.rng), context.workers)

    def _replication(
        self,
        consensus: Consensus | None,
        chains: Sequence[Counts],
        totals: Floats,
        words: Integers,
        workers: ThreadPool,
    ) -> Replication | None:
        """Measure the fitted topics, which have ``totals`` tokens, by runs that had these words."""
        self._replicates = []
        if consensus is None:
            return None
        with progress.silenced():
            beta, alpha = self._priors(consensus.counts.sum(axis=0))
        settle = partial(self._settled, beta, float(alpha.mean()))
        tokens = self._word_tokens(totals, beta)[words]
        found = consensus.replication(tokens, chains, len(self._seeded), settle, workers)
        width = self.topic_word_.shape[1]
        self._replicates = [move_columns(table, words, width) for table in found.replicates]
        return found

    def _word_tokens(self, totals: Floats, beta: float) -> Floats:
        """Undo the smoothing of the topics, given their tokens. Return words × topics."""
        n_words = self.topic_word_.shape[1]
        return np.asarray(self.topic_word_.T * (totals + n_words * beta) - beta).clip(min=0)

    def _settled(
        self, beta: float, alpha: float, counts: Counts, tokens: Floats, n_steps: int
    ) -> tuple[Floats, Floats]:
        """Do as :data:`.reliability.Settle` says, under these priors."""
        return settled(counts, tokens, n_steps, beta, alpha)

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
        columns = self._seed_columns(context.lexicon)
        sample = Sample.of(stream, totals.sum(), columns, n_topics)
        changes, scale = self._for_pilot(sample.share, totals)
        pilot: IterativeModel = clone(self, **changes)
        if is_new := context.checkpoint.stage != "passes":
            progress.remark(
                "The corpus is small enough to be fitted in memory."
                if sample.share >= _WHOLE
                else f"Fitting a pilot to {sample.counts.shape[0]:,} documents, then passing over "
                "all of them."
            )
            pilot._require_memory(sample.counts)
        consensus = pilot._consensus(sample.counts, sample.seeds, context)
        with executor_for(context.client, context.workers) as executor:
            priors = columns, self._background(totals)
            setting = streaming.Setting(self._e_step, stream.targets, stream.width, *priors)
            em = self._passes(setting, stream, float(totals.sum()), executor)

            def examined(share: float) -> Fit:
                """Return a share of the documents, divided among the topics as they now are."""
                counts = em.counts()
                self._take_counts(counts[:-1], counts[-1], em.smoothing, em.prior)
                assigned = self._assign_sample(stream, share, context)
                return Fit(assigned.counts, assigned.doc_topic, self.topic_word_)

            def placings() -> list[Placing]:
                return examined(_judged_share(totals, columns)).placings(columns) if columns else []

            history = None
            if is_new:
                start, history = pilot._fit_pilot(sample, scale, consensus, context)
                em.start(start, context.rng)
            algorithm = self._algorithm
            if history is None or sample.share < _WHOLE:  # else the passes have nothing to add
                algorithm, passes = "streamed", replace(context, stage="passes")
                history = em.run(stopping, passes, placings, partial(examined, sample.share))
        self._seeded = seeded.judged(self.all_seed_words, placings())
        counts = em.counts()
        self._take_counts(counts[:-1], counts[-1], em.smoothing, em.prior)
        sizes = counts[:-1].sum(axis=0, dtype=float)
        replication = self._replication(consensus, (), sizes, sample.words, context.workers)
        return Run(algorithm, counts[:-1], history, replication)

    def _passes(
        self, setting: streaming.Setting, stream: Stream, n_tokens: float, executor: Executor
    ) -> streaming.IncrementalEM:
        return streaming.IncrementalEM(setting, stream, n_tokens, executor)

    def _fit_pilot(
        self, sample: Sample, scale: float, consensus: Consensus | None, context: FitContext
    ) -> tuple[Pilot, History]:
        """Fit the sample, and return what the passes take over from it."""
        counts, used = sample.counts, sample.words
        lexicon = replace(context.lexicon, words=[context.lexicon.words[word] for word in used])
        doc_topic, history, _ = self._fit_steered(
            Documents(counts, lexicon.words),
            replace(context, lexicon=lexicon, stage="pilot"),
            steering := Steering(counts, sample.seeds, context.workers),
            consensus,
        )
        beta, alpha = self._priors(counts.sum(axis=0))
        word_topic = self._word_tokens(doc_topic.sum(axis=0, dtype=float), beta)
        table = np.vstack([word_topic, (1 / np.maximum(counts.sum(axis=1), 1)) @ doc_topic])
        return Pilot(used, table / scale, beta / scale, alpha, steering.confined), history

    def fitted(self) -> Fitted:
        """Return all that the model knows, as one value."""
        return replace(super().fitted(), replicates=self._replicates)

    def _settings_beside_anchors(self, length: float) -> dict[str, Any]:
        return {"_is_anchored": True}

    def _part_views(
        self, meaning: Meaning, run: Run, assigned: Assignments
    ) -> tuple[Meaning, Run, Assignments]:
        parted = super()._part_views(meaning, run, assigned)
        self._replicates = [table[:, : self.topic_word_.shape[1]] for table in self._replicates]
        return parted

    def _merge(self, members: Floats) -> None:
        super()._merge(members)
        self._replicates = [csr_array(members, dtype=np.float32) @ t for t in self._replicates]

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
        for number, table in enumerate(self._replicates):
            parts = table.data.astype(np.float32), table.indices, table.indptr
            arrays |= dict(zip(_replicate_names(number), parts, strict=True))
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
        stored = takewhile(lambda names: names[0] in arrays, map(_replicate_names, count()))
        shape = self.topic_word_.shape
        self._replicates = [
            runs.Table(arrays[tokens], arrays[words], arrays[starts]).checked(shape)
            for tokens, words, starts in stored
        ]

    def _adopt_stored(self, stored: Stored) -> None:
        super()._adopt_stored(stored)
        if stored.state.get("seeds_unchecked"):  # the check needs every parameter
            self._recheck_seeds()
