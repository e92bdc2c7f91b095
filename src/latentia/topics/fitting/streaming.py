"""The large-corpus algorithm: incremental EM over shards, from a pilot fit to a sample.

The documents fall into four folds, and all that is kept of a fold is its expected words × topics
counts. A round replaces one fold's counts, and four rounds are a pass. Nothing is kept for a token
or a document, so memory does not grow with the corpus and a lost worker costs one round.

Under LDA and the mixture, a fold is weighed against the other folds' counts alone. As in collapsed
Gibbs sampling, no token then votes for its own earlier topic, which would freeze rare words where
they first fell.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers, normalised, padded_zeros
from latentia.core.compute.executor import Executor
from latentia.core.storage.snapshot import attributes, put_back
from latentia.core.validation import draw_seed
from latentia.text.shards.shard import Stream
from latentia.topics.expectations import Expectation

N_FOLDS = 4
WINDOW = 2  # passes that the stopping rule looks back over
_PILOT_SHARE = 0.25
_MIN_PILOT, _DEFAULT_PILOT, _PILOT_PER_TOPIC = 200_000, 4_000_000, 20_000  # tokens
_STATE = "_folds _key smoothing prior examples"
_FLOOR = 1e-12  # of a token, which keeps every word possible


def pilot_share(n_tokens: float, n_topics: int) -> float:
    """Return the share of the documents that the pilot is fitted to."""
    wanted = min(_PILOT_SHARE * n_tokens, max(_DEFAULT_PILOT, _PILOT_PER_TOPIC * n_topics))
    return min(1.0, max(_MIN_PILOT, wanted) / n_tokens)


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


class IncrementalEM:
    """The folds' counts. ``seed_counts`` is added to the first topics' counts in every E step."""

    def __init__(
        self, kind: str, stream: Stream, n_tokens: float, pool: Executor, seed_counts: Floats | None
    ) -> None:
        self._kind, self._stream, self._n_tokens, self._pool = kind, stream, n_tokens, pool
        self._seed_counts = seed_counts

    def start(self, pilot: Pilot, rng: np.random.Generator) -> None:
        """Let the pilot's counts stand in for each fold, until that has been visited."""
        self.smoothing, self.prior, self.examples = pilot.smoothing, pilot.prior, pilot.examples
        self._folds = np.zeros((N_FOLDS, self._stream.width + 1, len(pilot.prior)), np.float32)
        self._folds[:, np.append(pilot.words, -1)] = pilot.counts / N_FOLDS
        self._key = draw_seed(rng)

    def state(self) -> dict[str, Any]:
        """Return all that the pilot and the passes have found."""
        return attributes(self, _STATE)

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""
        put_back(self, _STATE, state)
        self._folds = self._folds.reshape(N_FOLDS, self._stream.width + 1, len(self.prior))

    def counts(self) -> Floats:
        """Return the sum of the folds' counts."""
        return np.asarray(self._folds.sum(axis=0))

    def _expectation(self, fold: int, key: int) -> tuple[Expectation, float]:
        """Return a fold's E step, and the log prior of its parameters."""
        shape, prior, log_prior = (self._stream.width, len(self.prior)), self.prior, 0.0
        table = np.zeros(shape) if self._kind == "mixture" else padded_zeros(*shape, np.float32)
        phi = table[:, : shape[1]]
        phi += self.smoothing + _FLOOR
        for other, counts in enumerate(self._folds):
            if other != fold or self._kind == "plsa":
                phi += counts[:-1]
        if self._seed_counts is not None:
            phi[:, : self._seed_counts.shape[1]] += self._seed_counts
        phi /= phi.sum(axis=0, dtype=np.float64).astype(phi.dtype)
        if self._kind != "lda":
            logs = np.log(phi, out=phi if self._kind == "mixture" else None)
            log_prior = self.smoothing * logs.sum(dtype=np.float64)
        if self._kind == "mixture":
            prior = np.log(normalised(self._folds[:, -1].sum(axis=0), plus=1))
            log_prior += prior.sum()
        lots = fold / N_FOLDS, (fold + 1) / N_FOLDS
        return Expectation(self._kind, table, prior, self._stream.targets, lots, key), log_prior

    def _visit(self, fold: int, key: int) -> float:
        step, log_prior = self._expectation(fold, key)
        total = self._pool.total(step, self._stream.loaders)
        self._folds[fold] = total[:-1]
        return float(total[-1, 0] + log_prior / N_FOLDS)

    def take(self, number: int) -> float:
        """Visit every fold. Return the objective per token, as it was met along the way."""
        key = draw_seed(np.random.default_rng([self._key, number]))
        return sum(self._visit(fold, key) for fold in range(N_FOLDS)) / self._n_tokens
