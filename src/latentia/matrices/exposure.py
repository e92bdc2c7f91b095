"""What the positions of the entries say, apart from their values: who tends to rate what.

That is in the leading singular vectors of D^-½ A D^-½, where A has a one for each entry, and D
holds each row's or column's count plus the mean count. They give :mod:`.propensity`, and covariates
of a row's vector, much as in SVD++ (Koren 2008).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import Arrays, Floats, Integers
from latentia.core.compute.threads import ThreadPool
from latentia.matrices.algebra.ridge import Lines

_WIDTH, _MAX_KEPT = 48, 32  # components found and kept: the rest show where the noise lies
_ROUNDS = 3  # of subspace iteration, since rough directions serve
_ABOVE_NOISE = 1.15  # times the least of the singular values, which stands for the noise
_FEWEST_LINES = 2 * _WIDTH  # with fewer, the last component is no measure of the noise


def _orthonormal(vectors: Floats) -> tuple[Floats, Floats]:
    """Return the left singular vectors of a tall table, and the values."""
    squares, turn = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    values = np.sqrt(squares[::-1].clip(min=1e-5 * squares[-1] + 1e-30))
    return vectors @ (turn[:, ::-1] / values).astype(np.float32), values


def damping(counts: Integers) -> Floats:
    """Return the diagonal of D^-½."""
    return np.asarray((counts + counts[counts > 0].mean()) ** -0.5)


def leading_vectors(
    sides: tuple[Lines, Lines], width: int, n_rounds: int, workers: ThreadPool
) -> tuple[Floats, Floats, Floats]:
    """Return D^-½ U, s and D^-½ V of D^-½ A D^-½, by subspace iteration from a fixed start."""
    rows, columns = sides
    of_rows, of_columns = (damping(each.counts).astype(np.float32)[:, None] for each in sides)
    right = start = np.random.default_rng(0).standard_normal((len(of_columns), width), np.float32)
    for _ in range(n_rounds):
        left = of_rows * _orthonormal(of_rows * rows.times(right, workers))[0]
        right, values = _orthonormal(of_columns * columns.times(left, workers))
        # Whichever signs LAPACK gives, a fit that is resumed elsewhere gets the same ones.
        right *= of_columns * np.sign(start[:, 0] @ right)
    return of_rows**2 * rows.times(right, workers) / values.astype(np.float32), values, right


@dataclass(frozen=True)
class Exposure:
    """The components of the pattern that stand out from its noise, and the trust in each."""

    left: Floats
    trust: Floats
    right: Floats

    @classmethod
    def of(cls, sides: tuple[Lines, Lines], workers: ThreadPool) -> Exposure | None:
        """Decompose the pattern of some entries, unless it has too few rows or columns."""
        if min(np.count_nonzero(each.counts) for each in sides) < _FEWEST_LINES:
            return None
        ones = sides[0].ones(), sides[1].ones()
        left, values, right = leading_vectors(ones, _WIDTH, _ROUNDS, workers)
        kept = slice(np.clip((values > _ABOVE_NOISE * values[-1]).sum(), 1, _MAX_KEPT))
        return cls(left[:, kept], 1 - (values[-1] / values[kept]) ** 2, right[:, kept])


@dataclass(frozen=True)
class Covariates:
    """Describes a line by a one, the log of its count, and the sum of its entries' ``loadings``.

    ``turn`` makes these orthonormal over the fitted entries. A count is held within ``counts``.
    """

    loadings: Floats
    counts: Floats
    turn: Floats

    @classmethod
    def of(
        cls, sides: tuple[Lines, Lines], informative: bool, workers: ThreadPool
    ) -> list[Covariates]:
        """Return those of the rows and of the columns. They may be no more than the one."""
        if not informative or (exposure := Exposure.of(sides, workers)) is None:
            nothing = [np.zeros((each.n_others, 0), np.float32) for each in sides]
            return [cls(each, np.ones(2), np.eye(2, 1)) for each in nothing]
        found = []
        for lines, loadings in zip(sides, (exposure.right, exposure.left), strict=True):
            span = np.array([1.0, lines.counts.max()])
            span[0] = lines.counts.min(where=lines.counts > 0, initial=span[1])
            raw = cls(loadings, span, np.eye(loadings.shape[1] + 2))(lines, workers).astype(float)
            gram = (raw.T * lines.counts) @ raw / len(lines.values)
            gram += np.diag(1e-4 * np.diag(gram) + 1e-20)  # what hardly varies stays small
            found.append(cls(loadings, span, np.linalg.inv(np.linalg.cholesky(gram)).T))
        return found

    def __call__(self, lines: Lines, workers: ThreadPool) -> Floats:
        """Return a row for each line."""
        counts = lines.counts[:, None].astype(np.float32)
        sums = lines.ones().times(self.loadings, workers) / np.sqrt(counts + 1)
        raw = [np.ones_like(counts), np.log(counts.clip(*self.counts.tolist())), sums]
        return np.asarray(np.hstack(raw) @ self.turn.astype(np.float32))

    def export(self) -> Arrays:
        """Return the arrays of a model file."""
        return {f"covariates.{name}": array for name, array in vars(self).items()}

    @classmethod
    def restored(cls, arrays: Arrays, n_others: int) -> Covariates:
        """Check and undo :meth:`export`."""
        own = cls(*(arrays[f"covariates.{name}"] for name in ("loadings", "counts", "turn")))
        width = len(own.turn) - 2
        if (own.loadings.shape, own.counts.shape, own.turn.ndim) != ((n_others, width), (2,), 2):
            raise ValueError("its covariates do not fit its columns")
        if own.counts.min() < 1:
            raise ValueError("its covariates have a count below one")
        return own
