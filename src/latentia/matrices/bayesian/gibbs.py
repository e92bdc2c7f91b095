"""Gibbs sampling of a low-rank matrix, after Salakhutdinov and Mnih (2008).

    A_ij ~ N(u_i0 + v_j0 + Σ_k u_ik v_jk,  r_i c_j)

A sweep draws every row's vector u, their priors from :mod:`.hierarchy` and their variances r, and
then the same for the columns. The chain starts from weighted soft-impute, which also finds a rank.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import draw_seed
from latentia.matrices.algebra.conditional import Noise, Prior, cells, conditioned
from latentia.matrices.algebra.ridge import Drawing
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.bayesian.hierarchy import Hierarchy, Population, Variances
from latentia.matrices.drift import FEWEST_TO_JUDGE, Drift
from latentia.matrices.soft_impute import alternating

#: Added to each squared error, so that no variance falls to the rounding of single precision.
FLOOR = 1e-5
MAX_R_HAT = 1.1  # the limit of Gelman et al. (2013)

_WORK, _LINE_COST = 1.5e7, 20  # in entries: a chain's default cost, and that of a row or column
_FEWEST_SWEEPS, _MOST_SWEEPS = 100, 1000  # whatever that cost allows
_BURN_IN = 0.15  # of the sweeps: few, since the chain starts near the mode
_DRAW_VALUES, _FEWEST_DRAWS, _MOST_DRAWS = 1_000_000, 16, 200  # for a file of a few megabytes
_MAX_DOUBLINGS = 2  # of a chain that is still moving, before it gets a warning instead
_WATCHED = 200  # cells that R̂ is pooled over


class Draw(Schema):
    """A state of the chain: for the rows, and then for the columns."""

    vectors: list[Floats]
    populations: list[Population]


class Sweeper:
    """The chain's transition."""

    def __init__(self, problem: alternating.Problem, workers: ThreadPool) -> None:
        self._lines, self._workers = problem.lines, workers
        self._covariates = [side.covariates for side in problem.sides]
        self._hierarchies = [
            Hierarchy(lines.counts, each)
            for lines, each in zip(self._lines, self._covariates, strict=True)
        ]

    def __call__(self, old: Draw, rng: np.random.Generator) -> tuple[Draw, list[Floats]]:
        """Return the next draw, and vectors whose matrix has the same mean and varies less.

        In those, the longer side has its conditional means.
        """
        new = Draw(list(old.vectors), list(old.populations))
        longer = int(len(old.vectors[1]) > len(old.vectors[0]))
        for side in (1 - longer, longer):
            own, others = old.populations[side], new.vectors[1 - side]
            prior = Prior(self._covariates[side], own.coefficients, own.root)
            noise = Noise(own.noise.values, new.populations[1 - side].noise.values, FLOOR)
            drawing = Drawing(draw_seed(rng), own.scales.values)
            found = conditioned(self._lines[side], prior, others, noise, self._workers, drawing)
            new.vectors[side] = found.draws
            new.populations[side] = self._hierarchies[side].drawn(own, found, rng)
        return new, [others, found.means] if longer else [found.means, others]


def start(problem: alternating.Problem, rank: int | None, rng: np.random.Generator) -> Draw:
    """Return soft-impute's answer, with its penalty as the prior and its error as the noise."""
    shape = problem.entries.shape
    with progress.silenced():
        search = alternating.Search(problem, None, rank or min(shape), (1, 0.0), rng)
        end = search.run(Checkpoint(None, False, {}, 0))
    penalty = min(end.penalty, problem.noise_norm)
    rank = rank or min(alternating.filling_rank(len(end.iterate.values)), *shape)
    iterate = problem.widened(end.iterate, rank, penalty, draw_seed(rng))
    fitted = end.residuals[-1] * problem.size / math.sqrt(len(problem.entries.values))
    error = max(min(each for _, each in end.curve), fitted, math.sqrt(FLOOR))
    populations = []
    for side, n_lines in enumerate(shape):
        _, coefficients, root = problem.prior(iterate, side, penalty)
        regression = coefficients / error, root * error, np.ones(len(coefficients))
        variances = Variances.equal(n_lines, 1.0), Variances.equal(n_lines, error)
        populations.append(Population(*regression, *variances))
    return Draw(iterate.vectors, populations)


def split_r_hat(trace: Floats) -> float:
    """Return R̂ between a chain's halves (Gelman et al. 2013), pooled over the trace's columns."""
    if len(trace) < FEWEST_TO_JUDGE:
        return math.inf
    halves = np.stack([trace[: len(trace) // 2], trace[-(len(trace) // 2) :]]).astype(np.float64)
    within, between = halves.var(axis=1, ddof=1).mean(axis=0), halves.mean(axis=1).var(0, ddof=1)
    return math.sqrt(1 - 1 / halves.shape[1] + np.mean(between / (within + 1e-30)))


class Total(Schema):
    """A sum of matrices: each side's offsets, and the leading part of the weighted products."""

    offsets: list[Floats]
    products: Factors
    count: int

    def plus(self, vectors: list[Floats], weights: list[Floats]) -> "Total":
        """Add one more, and keep half as many components again as it has."""
        own = self.products.left * self.products.values, self.products.right
        sides = zip(own, vectors, weights, strict=True)
        left, right = (np.hstack([old, new[:, 1:] * weight]) for old, new, weight in sides)
        products = Factors.of(left, right, 3 * vectors[0].shape[1] // 2)
        offsets: list[Floats] = [
            old + new[:, 0] for old, new in zip(self.offsets, vectors, strict=True)
        ]
        return Total(offsets, products, self.count + 1)


class ChainState(Schema):
    """All that sweeps change. The sweeps up to ``burn_in`` count for nothing."""

    latest: Draw | None
    burn_in: int
    length: int
    residuals: list[float]
    trace: list[Floats]
    total: Total
    kept: list[Draw]


class Result(NamedTuple):
    """The posterior mean as factors and offsets, some draws, and how the chain went."""

    factors: Factors
    offsets: list[Floats]
    draws: list[Draw]
    residuals: list[float]
    n_discarded: int
    r_hat: float
    converged: bool


@dataclass
class Chain:
    """Sweeps, and keeps what they find. With no length given, it goes on if it has drifted."""

    problem: alternating.Problem
    workers: ThreadPool
    rank: int | None
    length: int | None
    n_draws: int | None
    seed: int

    def __post_init__(self) -> None:
        entries = self.problem.entries
        rng = np.random.default_rng(self.seed)
        cost = len(entries.values) + _LINE_COST * sum(entries.shape)
        length = self.length or int(np.clip(_WORK / cost, _FEWEST_SWEEPS, _MOST_SWEEPS))
        self._sweeper = Sweeper(self.problem, self.workers)
        self._longest = self.length or length * 2**_MAX_DOUBLINGS
        # Rows and columns of different entries: mostly gaps, where predictions are wanted.
        first, second = rng.integers(len(entries.values), size=(2, _WATCHED))
        self._watched: tuple[Integers, Integers] = entries.rows[first], entries.columns[second]
        self._sample = entries.take(slice(None, None, len(entries.values) // 2000 + 1))
        self._weights = [np.sqrt(lines.counts)[:, None] for lines in self.problem.lines]
        self.now = ChainState(None, int(_BURN_IN * length), length, [], [], self._nothing(), [])

    def _nothing(self) -> Total:
        shape = self.problem.entries.shape
        return Total([np.zeros(size) for size in shape], Factors.zero(shape), 0)

    def run(self, checkpoint: Checkpoint) -> Result:
        """Return what the sweeps after the burn-in found."""
        with checkpoint.steps(self, lambda: len(self.now.residuals) >= self.now.length) as steps:
            for _ in steps:
                self._step()
        total = self.now.total
        products = self.now.total.products
        left, right = products.left * (products.values / total.count), products.right
        of_rows, of_columns = (each.clip(min=1) for each in self._weights)
        offsets: list[Floats] = [each / total.count for each in total.offsets]
        factors = Factors.of(left / of_rows, right / of_columns)
        now = self.now
        return Result(factors, offsets, now.kept, now.residuals, now.burn_in, *self._diagnosis())

    def _step(self) -> None:
        now, sample = self.now, self._sample
        rng = np.random.default_rng([self.seed, len(now.residuals)])
        draw, steadier = self._sweeper(now.latest or start(self.problem, self.rank, rng), rng)
        misses = cells(draw.vectors, sample.rows, sample.columns) - sample.values
        scale = math.sqrt(len(self.problem.entries.values) / len(misses)) / self.problem.size
        now.residuals.append(scale * float(np.linalg.norm(misses)))
        now.latest = draw
        left, span = now.length - len(now.residuals), now.length - now.burn_in
        n_draws = self._n_draws(draw, span)
        if left < span:
            now.trace.append(cells(draw.vectors, *self._watched))
            if left % 2 == 0:  # neighbours differ little
                now.total = now.total.plus(steadier, self._weights)
            if left * n_draws % span < n_draws:
                now.kept.append(draw)
        if not left and now.length < self._longest and not self._diagnosis()[1]:
            progress.remark(f"The chain was still moving after {now.length:,} sweeps. It goes on.")
            now.burn_in, now.length = now.length // 2 * 2, 2 * now.length
            now.trace = []
            now.total = self._nothing()
            now.kept = []

    def _n_draws(self, draw: Draw, span: int) -> int:
        size = sum(each.size for each in draw.vectors)
        usual = max(_FEWEST_DRAWS, min(_DRAW_VALUES // size, _MOST_DRAWS))
        count = min(span, self.n_draws or usual)
        if len(self.now.residuals) == 1:
            memory.require(12 * count * size, f"Keeping {count:,} draws", "Give a lower n_draws.")
        return count

    def _diagnosis(self) -> tuple[float, bool]:
        r_hat = split_r_hat(np.array(self.now.trace))
        drift = Drift.of(self.now.residuals[self.now.burn_in :])
        return r_hat, r_hat <= MAX_R_HAT and not (drift and drift.is_clear)

    def state(self) -> ChainState:
        """Return all that steps change."""
        return self.now

    def restore(self, state: ChainState) -> None:
        """Undo :meth:`state`."""
        self.now = state
