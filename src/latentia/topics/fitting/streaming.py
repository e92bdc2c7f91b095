"""The large-corpus algorithm: incremental EM over shards, from a pilot fit to a sample.

The documents fall into four folds, and all that is kept of a fold is its expected words × topics
counts. A round replaces one fold's counts, and four rounds are a pass. Nothing is kept for a token
or a document, so memory does not grow with the corpus and a lost worker costs one round.

Under LDA and the mixture, a fold is weighed against the other folds' counts alone. As in collapsed
Gibbs sampling, no token then votes for its own earlier topic, which would freeze rare words where
they first fell.

The passes are those of Neal and Hinton (1998), "A view of the EM algorithm that justifies
incremental, sparse, and other variants": φ_kw ∝ smoothing + Σ_folds E[n_kw].
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import msgspec
import numpy as np

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.compute.executor import Executor
from latentia.core.convergence import History, Stopping
from latentia.core.errors import LatentiaError
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import draw_seed
from latentia.text.shards.shard import Stream
from latentia.topics.fitting.context import FitContext
from latentia.topics.fitting.e_step import EStep

N_FOLDS = 4
WINDOW = 2  # passes that the stopping rule looks back over
_PILOT_SHARE = 0.25
_MIN_PILOT, _DEFAULT_PILOT, _PILOT_PER_TOPIC = 200_000, 4_000_000, 20_000  # tokens
_FLOOR = 1e-12  # of a token, which keeps every word possible


def pilot_share(n_tokens: float, n_topics: int) -> float:
    """Return the share of the documents that the pilot is fitted to."""
    wanted = min(_PILOT_SHARE * n_tokens, max(_DEFAULT_PILOT, _PILOT_PER_TOPIC * n_topics))
    return min(1.0, max(_MIN_PILOT, wanted) / n_tokens)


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

    schema: ClassVar[type[Schema]] = _State

    e_step: type[EStep]
    stream: Stream
    n_tokens: float
    executor: Executor
    seed_counts: Integers | None = None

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
        for other, counts in enumerate(state.folds):
            if other != fold or not self.e_step.leaves_fold_out:
                phi += counts[:-1]
        if self.seed_counts is not None:
            phi[:, : self.seed_counts.shape[1]] += self.seed_counts
        phi /= phi.sum(axis=0, dtype=np.float64).astype(phi.dtype)
        hashes = fold / N_FOLDS, (fold + 1) / N_FOLDS
        step = self.e_step(table, state.prior, stream.targets, hashes, seed)
        step, log_prior = step.prepared(state.smoothing, state.folds[:, -1].sum(axis=0))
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
