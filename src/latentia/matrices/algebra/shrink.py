"""Lower every singular value of a large matrix by a threshold, stopping at zero.

    shrink_τ(U diag(s) Vᵀ) = U diag(max(s − τ, 0)) Vᵀ

Between iterations the matrix changes little, so its leading singular subspace is carried along and
takes a step or two of subspace iteration (Halko, Martinsson and Tropp 2011). A few oversampled
directions below the threshold show when the rank has to grow.
:meth:`SoftThreshold.verified` finishes the job, and checks it.
"""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from latentia.core.arrays import Floats, padded_width
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError
from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.sparse import Factors, Pattern

_OVERSAMPLING = 4  # the fewest directions below the threshold, which show the rank growing
_MAX_TRACKING_STEPS = 10  # the next iteration makes up for what these leave
_MAX_POLISHING_STEPS, _MAX_SEARCHES = 1000, 200  # so that a check that cannot succeed ends


class Operator:
    """A matrix that is sparse, plus a few that have low rank."""

    def __init__(self, pattern: Pattern, values: Floats, low_rank: Sequence[Factors] = ()) -> None:
        self.shape = pattern.shape
        self._pattern = pattern
        self._values = pattern.both_ways(values)
        self._low_rank = [term for term in low_rank if term.values.any()]

    def apply(self, block: Floats, side: int) -> Floats:
        """Return ``matrix @ block`` for side 0, and ``matrix.T @ block`` for side 1."""
        result = self._pattern.multiply(self._values, block, side)
        for term in self._low_rank:
            outer, inner = (term.right, term.left) if side else (term.left, term.right)
            result += outer @ (term.values[:, None] * (inner.T @ block))
        return result

    def norm(self, rng: np.random.Generator) -> float:
        """Return about the largest singular value."""
        return leading(self, np.zeros((min(self.shape), 0)), rng)[0]


def leading(
    matrix: Operator, known: Floats, rng: np.random.Generator, tol: float = 1e-2
) -> tuple[float, Floats]:
    """Return the largest singular value off some orthonormal vectors, and its own, by Lanczos.

    The vectors lie on the matrix's shorter side. The start is random, so it owes nothing to them.
    """
    size = min(matrix.shape)
    short = int(matrix.shape[1] < matrix.shape[0])

    def gram(vectors: Floats) -> Floats:
        block = vectors.reshape(size, -1)
        block = matrix.apply(matrix.apply(block - known @ (known.T @ block), 1 - short), short)
        return block - known @ (known.T @ block)

    if size <= 2:  # too small for ARPACK
        squares, vectors = np.linalg.eigh(gram(np.eye(size)))
    elif not gram(start := rng.standard_normal(size)).any():
        return 0.0, start[:, None]
    else:
        try:
            operator = LinearOperator((size, size), gram, dtype=np.float64)
            squares, vectors = eigsh(operator, 1, which="LA", v0=start, tol=tol)
        except ArpackError as error:
            raise LatentiaError(f"The singular values could not be checked ({error}).") from error
    return math.sqrt(max(0, squares[-1])), vectors[:, -1:]


class Subspace(Schema):
    """The state of a :class:`SoftThreshold`."""

    #: Spans the subspace, on the shorter side.
    basis: Floats
    long_vectors: Floats
    values: Floats
    rng: dict[str, Any]


class SoftThreshold:
    """The shrink operator, for a series of matrices that differ little."""

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self._short = int(shape[1] < shape[0])
        self._size = min(shape)
        self._rng = rng
        #: The most directions to carry. Below the shorter side's size, it can cut the answer short.
        self.max_rank = self._size
        self._basis: Floats = np.zeros((self._size, 0))
        self._long_vectors: Floats = np.zeros((max(shape), 0))
        self._values: Floats = np.zeros(0)

    def state(self) -> Subspace:
        """Return the subspace, and the random stream."""
        rng = dict(self._rng.bit_generator.state)
        return Subspace(self._basis, self._long_vectors, self._values, rng)

    def restore(self, state: Subspace) -> None:
        """Undo :meth:`state`."""
        self._basis, self._long_vectors, self._values, rng = msgspec.structs.astuple(state)
        self._rng.bit_generator.state = rng

    def _rank(self, threshold: float) -> int:
        return int(np.count_nonzero(self._values > threshold))

    def _images(self, matrix: Operator) -> Floats:
        return matrix.apply(self._long_vectors, self._short)

    def _step(self, matrix: Operator, threshold: float, images: Floats) -> None:
        """Finish a step of subspace iteration, with as many directions as the rank calls for."""
        rank = self._rank(threshold)
        width = images.shape[1]
        extra = max(_OVERSAMPLING, rank // (2 if rank == width else 8))
        wanted = min(self.max_rank, padded_width(rank + extra))
        if wanted > width:
            remedy = "Use soft-impute with a higher penalty."
            memory.require(48 * sum(matrix.shape) * wanted, f"A rank of {wanted:,}", remedy)
        fresh = self._rng.standard_normal((self._size, max(0, wanted - width)))
        basis = np.linalg.qr(np.hstack([images[:, : wanted + 1], fresh]))[0]
        images = matrix.apply(basis, 1 - self._short)
        squares, turn = np.linalg.eigh(images.T @ images)
        self._values = np.sqrt(squares[::-1].clip(min=0))
        turn = turn[:, ::-1]
        self._basis = basis @ turn
        self._long_vectors = images @ (turn / np.where(self._values > 0, self._values, 1))

    def _refine(self, matrix: Operator, threshold: float, tol: float, max_steps: int) -> bool:
        """Step until the shrunk matrix has a relative error below ``tol``, and say if it has."""
        images = self._images(matrix)
        n_steps = 0 if len(self._values) else -3  # a random start gets three more
        while True:
            self._step(matrix, threshold, images)
            n_steps += 1
            values = self._values
            crowded = n_steps < 1 or self._rank(threshold) == len(values) < self.max_rank
            if n_steps >= max_steps and not crowded:
                return False
            images = self._images(matrix)
            errors = np.linalg.norm(images - self._basis * values, axis=0)
            # An extra direction counts by how far above the threshold its value may yet turn out.
            excess = (values + errors * (values <= threshold) - threshold).clip(min=0)
            error = np.where(
                values > threshold, errors * excess / values.clip(min=threshold), excess
            )
            if not crowded and np.linalg.norm(error) <= tol * np.linalg.norm(excess):
                return True

    def _factors(self, threshold: float) -> Factors:
        rank = self._rank(threshold)
        sides = [np.ascontiguousarray(each[:, :rank]) for each in (self._basis, self._long_vectors)]
        return Factors(sides[self._short], self._values[:rank] - threshold, sides[1 - self._short])

    def __call__(self, matrix: Operator, threshold: float, tol: float | None = None) -> Factors:
        """Return the shrunk matrix after one step, or after a few that aim for ``tol``."""
        self._refine(matrix, threshold, tol or 0, 1 if tol is None else _MAX_TRACKING_STEPS)
        return self._factors(threshold)

    def verified(self, matrix: Operator, threshold: float, tol: float) -> tuple[Factors, bool]:
        """Return the shrunk matrix to a relative accuracy of ``tol``, and whether that was reached.

        That includes a search of all other directions for a singular value above the threshold.
        """
        for _ in range(_MAX_SEARCHES):
            if not self._refine(matrix, threshold, tol, _MAX_POLISHING_STEPS):
                break
            if len(self._values) == self._size:  # the subspace is the whole space
                return self._factors(threshold), True
            known = self._basis[:, : self._rank(threshold)]
            missed, direction = leading(matrix, known, self._rng)
            if 0.95 * threshold < missed <= threshold:  # too close for a rough figure to tell
                missed, direction = leading(matrix, known, self._rng, tol=1e-5)
            if missed <= threshold * (1 + 1e-12):
                return self._factors(threshold), True
            self._step(matrix, threshold, np.hstack([direction, self._images(matrix)]))
        return self._factors(threshold), False
