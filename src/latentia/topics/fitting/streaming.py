"""The large-corpus algorithm: incremental EM over shards, from a pilot fit to a sample.

The documents fall into four folds, and all that is kept of a fold is its expected words × topics
counts. A round replaces one fold's counts, and four rounds are a pass. Nothing is kept for a token
or a document, so memory does not grow with the corpus and a lost worker costs one round.

Under LDA and the mixture, a fold is weighed against the other folds' counts alone. As in collapsed
Gibbs sampling, no token then votes for its own earlier topic, which would freeze rare words where
they first fell.

An E step keeps nothing between calls. Every term is rounded to a multiple of 2⁻¹⁶, so that sums of
up to 10¹¹ are exact, and neither the cut into shards nor the order of adding changes a bit.

The passes are those of Neal and Hinton (1998), "A view of the EM algorithm that justifies
incremental, sparse, and other variants": φ_kw ∝ smoothing + Σ_folds E[n_kw].
"""

import math
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from latentia.core.arrays import FIXED_POINT, Counts, Csr, Floats, Integers, padded_zeros
from latentia.core.compute.allocation import zeros
from latentia.core.compute.executor import Executor
from latentia.core.compute.jit import kernel
from latentia.core.errors import LatentiaError
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import draw_seed
from latentia.text.shards.shard import Shard, Stream
from latentia.topics.fitting.background import maximise
from latentia.topics.fitting.loop import FitContext, History, Stopping

_ADDING = threading.Lock()
N_FOLDS = 4
WINDOW = 2  # passes that the stopping rule looks back over
_PILOT_SHARE = 0.25
_MIN_PILOT, _DEFAULT_PILOT, _PILOT_PER_TOPIC = 200_000, 4_000_000, 20_000  # tokens
_PILOT_DOCUMENTS = 20  # for each topic
_FLOOR = 1e-12  # of a token, which keeps every word possible


def to_fixed_point(values: Floats) -> Floats:
    """Round terms so that their sums are exact."""
    return np.asarray(np.rint(values * FIXED_POINT) / FIXED_POINT)


@dataclass(frozen=True)
class EStep(ABC):
    """One model's E step, over the documents whose hash is in a range.

    Its sum has a row for each word, then one of documents by topic, and one that starts with the
    log likelihood. ``table`` is φ as words × topics, and ``prior`` is on a document's topics.
    """

    table: Floats
    prior: Floats
    targets: Integers
    hash_range: tuple[float, float]
    key: int

    @staticmethod
    def keeps_own(n_documents: Floats) -> NDArray[np.bool_]:
        """Return the topics in which a fold meets its own counts, beside the other folds'."""
        return np.zeros(len(n_documents), bool)

    @staticmethod
    def new_table(n_words: int, n_topics: int) -> Floats:
        """Return zeros in the layout that the step wants φ in."""
        return padded_zeros(n_words, n_topics, np.float32)

    def prepared(self, smoothing: float, n_documents: Floats) -> tuple[Self, float]:
        """Return the step ready to run, and the log prior of its parameters."""
        return self, 0.0

    @abstractmethod
    def expect(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        """Add some documents' expected counts to a sum, and return each one's objective."""

    def zeros(self) -> Floats:
        """Return an empty sum."""
        return np.zeros((len(self.table) + 2, len(self.prior)))

    def add(self, shard: Shard, total: Floats) -> None:
        """Add a shard's documents to a sum."""
        rows = shard.rows(*self.hash_range)
        counts = shard.counts(rows, self.targets, len(self.table))
        # A shard has few of the words. With a table of those alone, a thread needs little memory.
        used = np.unique(counts.indices)
        places = np.empty(len(self.table), np.int32)
        places[used] = np.arange(len(used))
        counts = csr_array(
            (counts.data, places[counts.indices], counts.indptr), (len(rows), len(used))
        )
        own = replace(self, table=self.table.take(used, axis=0))
        part = own.zeros()
        if len(rows):
            part[-1, 0] = to_fixed_point(own.expect(counts, shard.first_row + rows, part)).sum()
        with _ADDING:
            _add_rows(part, np.r_[used, len(total) - 2, len(total) - 1], total)


def pilot_documents(
    stream: Stream, n_tokens: float, n_topics: int
) -> tuple[Integers, Counts, float]:
    """Return the sample that the pilot is fitted to. Long documents need more of the tokens."""
    most = min(1.0, max(_DEFAULT_PILOT, _PILOT_PER_TOPIC * n_topics) / n_tokens)
    rows, counts, share = pilot_sample(stream, min(most, max(_PILOT_SHARE, _MIN_PILOT / n_tokens)))
    wanted = min(most, share * _PILOT_DOCUMENTS * n_topics / len(rows))
    return pilot_sample(stream, wanted) if wanted > share else (rows, counts, share)


def pilot_sample(stream: Stream, share: float) -> tuple[Integers, Counts, float]:
    """Return the rows and counts of a sample that has some words, and the share that it took."""
    rows, counts = stream.sample(share)
    while not counts.nnz:  # the words are in very few documents
        if share >= 1:
            raise LatentiaError(
                "The shards lack the words that their index lists. Make them again."
            )
        rows, counts = stream.sample(share := 2 * share)
    return rows, counts, min(1.0, share)


@dataclass
class Pilot:
    """What the passes take over from a fit to a sample.

    ``counts`` has a row for each of its ``words``, then one of documents by topic. ``prior`` is α
    for LDA and the smoothing of θ for pLSA. ``examples`` are each topic's best documents.
    """

    words: Integers
    counts: Floats
    smoothing: float
    prior: Floats
    examples: Any = None


class _State(Schema):
    folds: Floats = msgspec.field(name="_folds")
    seed: int = msgspec.field(name="_key")
    smoothing: float
    prior: Floats
    examples: Any


@dataclass
class IncrementalEM:
    """The folds' counts. ``seed_counts`` are added to the first topics' in every E step."""

    e_step: type[EStep]
    stream: Stream
    n_tokens: float
    executor: Executor
    seed_counts: Integers | None = None
    background: Floats | None = None

    def start(self, pilot: Pilot, rng: np.random.Generator) -> None:
        """Let the pilot's counts stand in for each fold, until that has been visited."""
        folds = np.zeros((N_FOLDS, self.stream.width + 1, len(pilot.prior)), np.float32)
        folds[:, np.append(pilot.words, -1)] = pilot.counts / N_FOLDS
        self.restore(_State(folds, draw_seed(rng), pilot.smoothing, pilot.prior, pilot.examples))

    def run(self, stopping: Stopping, context: FitContext) -> History:
        """Take passes until the fit stops."""
        with context.iterations(self, stopping) as loop:
            for number in loop:
                loop.record(self.take_pass(number))
        return loop.history

    def take_pass(self, number: int) -> float:
        """Visit every fold. Return the objective per token, as it was met along the way."""
        seed = draw_seed(np.random.default_rng([self._state.seed, number]))
        return sum(self._visit(fold, seed) for fold in range(N_FOLDS)) / self.n_tokens

    def _visit(self, fold: int, seed: int) -> float:
        """Take the M step from the folds' counts, then replace one fold's by its E step."""
        state, stream = self._state, self.stream
        table = self.e_step.new_table(stream.width, len(state.prior))
        phi = table[:, : len(state.prior)]
        phi += state.smoothing + _FLOOR
        n_documents = state.folds[:, -1].sum(axis=0)
        keeps_own = self.e_step.keeps_own(n_documents)
        for other, counts in enumerate(state.folds):
            if other != fold or keeps_own.any():
                np.add(phi, counts[:-1], out=phi, where=other != fold or keeps_own)
        if self.seed_counts is not None:
            phi[:, : self.seed_counts.shape[1]] += self.seed_counts
        if self.background is not None and self.background.any():
            smoothing = state.smoothing + _FLOOR
            phi[:] = maximise(phi - smoothing, smoothing, self.background).T
        phi /= phi.sum(axis=0, dtype=np.float64).astype(phi.dtype)
        hashes = fold / N_FOLDS, (fold + 1) / N_FOLDS
        step = self.e_step(table, state.prior, stream.targets, hashes, seed)
        step, log_prior = step.prepared(state.smoothing, n_documents)
        total = self.executor.total(step, stream.loaders)
        state.folds[fold] = total[:-1]
        return float(total[-1, 0] + log_prior / N_FOLDS)

    def state(self) -> _State:
        """Return all that the pilot and the passes have found."""
        return self._state

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        state.folds = state.folds.reshape(N_FOLDS, self.stream.width + 1, len(state.prior))
        self._state = state


@kernel
def _add_rows(part: Floats, rows: Integers, total: Floats) -> None:
    for place, row in enumerate(rows):
        for k in range(part.shape[1]):
            total[row, k] += part[place, k]


@kernel
def add_responsibilities(matrix: Csr, weights: Floats, table: Floats, total: Floats) -> Floats:
    """Divide each count among the topics by θ_k φ_kw or, with an empty table, by θ_k.

    Return each document's log probability under those terms.
    """
    indptr, indices, data = matrix
    shares, logs = zeros(total.shape[1], np.float64), zeros(len(weights), np.float64)
    for row in range(len(weights)):
        for entry in range(indptr[row], indptr[row + 1]):
            word, mass = indices[entry], 0.0
            for k in range(len(shares)):
                shares[k] = np.float64(weights[row, k]) * (table[word, k] if len(table) else 1.0)
                mass += shares[k]
            scale = data[entry] * FIXED_POINT / mass
            logs[row] += data[entry] * math.log(mass)
            for k in range(len(shares)):
                total[word, k] += np.rint(shares[k] * scale) / FIXED_POINT
    return logs
