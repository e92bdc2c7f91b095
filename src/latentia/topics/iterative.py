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
from latentia.core.estimator import clone
from latentia.core.validation import check_float, check_int
from latentia.text.counts import canonical
from latentia.text.lexicon import Lexicon
from latentia.text.shards.shard import Stream
from latentia.topics.fitting import seeds, streaming
from latentia.topics.fitting.e_step import EStep
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.merging import n_initial_topics
from latentia.topics.fitting.pilot import Pilot, pilot_documents
from latentia.topics.model import TopicModel
from latentia.topics.records import fit_summary

_WHOLE = 1.0  # the share of the documents at which a pilot is the fit
_SHORT = 16  # tokens, in a document that is likely to have one topic
_FEWER = "Ask for fewer topics, or for fewer words with a minimum count"


class IterativeModel(TopicModel):
    """A model with a number of topics, a stopping rule, and an E step over shards."""

    _e_step: ClassVar[type[EStep]]
    #: The bytes that a fit takes for each token, each non-zero count, and each cell of tables of
    #: documents × topics, words × topics and topics × topics.
    _bytes_for: ClassVar[tuple[int, ...]]

    n_components: int
    seed_words: seeds.SeedWords
    max_iter: int
    tol: float
    n_jobs: int | None

    @abstractmethod
    def _priors(self, totals: Floats) -> tuple[float, Floats]:
        """Return what a fit added to a word's count in a topic, and to a topic's in a document."""

    def _take_counts(
        self, word_topic: Floats, n_documents: Floats, beta: float, alpha: Floats
    ) -> None:
        """Set the parameters from expected counts, and from what :meth:`_priors` returned."""
        self.topic_word_ = normalised(word_topic.T, plus=max(beta, 1e-12))

    def _seed_counts(self, totals: Floats, lexicon: Lexicon) -> Integers | None:
        """Return counts that guide the first topics, as words × topics."""
        columns = seeds.columns(self.seed_words, lexicon, self._n_topics())
        return seeds.pseudo_counts(columns, totals)

    def _topic_names(self) -> list[str | None]:
        names = [name for name, _ in seeds.named_lists(self.seed_words)][: len(self.topic_word_)]
        return names + [None] * (len(self.topic_word_) - len(names))

    def _background(self, totals: Floats) -> Floats | None:
        """Return the part that all the topics' distributions share."""
        return None

    def _for_pilot(self, share: float, totals: Floats) -> tuple[dict[str, Any], float]:
        """Return the settings to change for a share of the documents, and the smoothing's scale."""
        return {}, 1.0

    def _mean_length(self) -> float:
        return float(self._summary["n_tokens"] / self._summary["n_documents"])

    def advice(self) -> str | None:
        """Return a sentence on another model, if one should suit the training documents better."""
        if (length := self._mean_length()) >= _SHORT:
            return None
        return (
            f"The documents average only {length:.1f} words. The mixture, which gives each one "
            "topic, often suits such short texts better: latentia fit mixture --background 0.5."
        )

    def _n_topics(self) -> int:
        return check_int("n_components", self.n_components)

    def _n_initial_topics(self) -> int:
        return n_initial_topics(self._n_topics())

    def _stopping(self, window: int) -> Stopping:
        return Stopping(check_int("max_iter", self.max_iter), check_float("tol", self.tol), window)

    def _require_memory(self, counts: Counts) -> None:
        (n_documents, n_words), n_topics, width = (
            counts.shape,
            self._n_topics(),
            self._n_initial_topics(),
        )
        cells = width * np.array([n_documents, n_words, width], float)
        memory.require(
            np.dot(self._bytes_for, [counts.data.sum(), counts.nnz, *cells]),
            f"Fitting {n_topics:,} topics to {n_documents:,} documents and {n_words:,} words",
            f"{_FEWER}, or stream the corpus from shards (latentia shard).",
        )

    def _fit_stream(self, stream: Stream, totals: Floats, context: FitContext) -> dict[str, Any]:
        n_topics, n_tokens = self._n_topics(), float(totals.sum())
        stopping = replace(self._stopping(streaming.WINDOW), noisy=True)
        what = f"Fitting {n_topics:,} topics to {stream.width:,} words"
        memory.require(stream.width * n_topics * (4.0 * streaming.N_FOLDS + 16), what, f"{_FEWER}.")
        with executor_for(context.client, context.workers) as executor:
            seed_counts = self._seed_counts(totals, context.lexicon)
            priors = seed_counts, self._background(totals)
            setting = streaming.Setting(self._e_step, stream.targets, stream.width, *priors)
            em = self._passes(setting, stream, n_tokens, executor)
            history = None
            if context.checkpoint.stage != "passes":
                pilot, history = self._fit_pilot(stream, totals, seed_counts, context)
                em.start(pilot, context.rng)
            algorithm = self._algorithm if history else "streamed"
            history = history or em.run(stopping, replace(context, stage="passes"))
        counts = em.counts()
        self._take_counts(counts[:-1], counts[-1], em.smoothing, em.prior)
        return fit_summary(algorithm, counts[:-1], history)

    def _passes(
        self, setting: streaming.Setting, stream: Stream, n_tokens: float, executor: Executor
    ) -> streaming.IncrementalEM:
        return streaming.IncrementalEM(setting, stream, n_tokens, executor)

    def _fit_pilot(
        self, stream: Stream, totals: Floats, seed_counts: Integers | None, context: FitContext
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
        seeded = (
            np.zeros(0, int) if seed_counts is None else np.flatnonzero(seed_counts.any(axis=1))
        )
        used, lengths = np.union1d(counts.indices, seeded), counts.sum(axis=1)
        lexicon = replace(context.lexicon, words=[context.lexicon.words[word] for word in used])
        changes, scale = self._for_pilot(share, totals)
        pilot: IterativeModel = clone(self, **changes)
        counts, own = canonical(counts[:, used]), replace(context, lexicon=lexicon, stage="pilot")
        doc_topic, history = pilot._fit(counts, own)
        tokens = doc_topic.sum(axis=0, dtype=float)
        beta, alpha = pilot._priors(counts.sum(axis=0))
        word_topic = (pilot.topic_word_.T * (tokens + len(used) * beta) - beta).clip(min=0)
        table = np.vstack([word_topic, (1 / np.maximum(lengths, 1)) @ doc_topic])
        start = Pilot(used, table / scale, beta / scale, alpha)
        return start, history if is_whole else None

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = super()._export()
        if isinstance(self.seed_words, Mapping):  # a file has its keys in sorted order
            state["seed_names"] = list(map(str, self.seed_words))
        return state, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        super()._restore(state, arrays)
        if "seed_names" in state:
            named = msgspec.convert(self.seed_words, dict[str, Any])
            self.seed_words = {name: named[name] for name in state["seed_names"]}
        seeds.named_lists(self.seed_words)
