"""Soft-impute for large and uneven data, as alternating ridge regressions.

‖X‖_* is the least (‖U‖² + ‖V‖²) / 2 over X = U Vᵀ, so the rows and the columns can take turns
(Hastie, Mazumder, Lee and Zadeh 2015). Here the norm of U is

    ‖U‖² = min over B of  Σ_i w_i ‖u_i − Bᵀf_i‖² + β ‖B‖²

and likewise for V. A line's weight w grows as the root of its count, after Salakhutdinov and Srebro
(2010), and f are its covariates from :mod:`..exposure`. With singular values s under those norms,

    minimise  ½‖Π(offsets + X − A)‖² + Σ_k λ c log(1 + s_k / c) + a ridge on the offsets

where c is λ over the weighted share of cells observed. That is λ s for a faint component, and
shrinks a strong one less (Todeschini, Caron and Chavent 2013). It is not convex.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from latentia.core import progress
from latentia.core.arrays import Arrays, Floats, Integers, padded_width
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.records import Positive, check_record
from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.conditional import Noise, Prior, Units, cells, conditioned, whole
from latentia.matrices.algebra.ridge import Lines
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.entries import HELD_OUT, Entries
from latentia.matrices.exposure import Covariates
from latentia.matrices.offsets import Offsets

STAGE = "alternating"

# The model.
#: The prior variance that covariates give a direction, over that of the rest. With none, the error
#: on MovieLens is 1.3% higher.
_EXPLAINED = 2
#: Of the values' spread. Where offsets leave less, λ would fall below what single precision holds.
_LEAST_REST = 1e-4

# The path of λ, which starts at the noise's norm. _NONE_LEFT and _LAST are multiples of that.
_NONE_LEFT = 3  # the λ that stands for the offsets alone, so high that it leaves no component
_LAST = 2e-3  # data without noise would gain for ever
_RATIO = 0.85  # of a λ to the one before. Coarser steps miss the best by up to 2% in error
_LEAP = 0.6  # the ratio far from the best, which saves up to half the sweeps on clean data
_FAST_GAIN = 0.9  # a held-out error, over the least so far, that shows the best λ to be far
_CLEAR_LOSS = 1.001  # likewise, one that ends the path. A small table's error wavers by less
_MAX_HELD_OUT = 100_000  # entries, which measure an error well enough

# The sweeps for one λ.
_PATH_TOL = 3e-3  # enough to compare one λ with the next. At 1e-3 a fit takes a quarter longer
_PATH_SWEEPS = 12  # a small, full table would else take six times as many in all
_FROM_RANDOM = 5  # while no component is alive. With 2, faint structure is missed
#: Sweeps go on while Σ log(1 + s / c) grows by this factor. Faint components hardly move the
#: objective however fast they grow, and a small table would be left with up to twice the error.
_GROWING = 1.15
_ROUNDING = 3e-7  # of the values' sum of squares: a smaller fall is lost in single precision
_PUSH = 0.5  # momentum, which saves up to a tenth of the sweeps on ratings

# The rank. A component's strength is s / c.
_FIRST_WIDTH = 32  # lanes. With 16, the error on MovieLens is 0.3% higher
_SPARE = 2  # of the lanes: one for the offset, and one for the target
_SEED = 0.01  # the strength of a new or dormant component, from which it grows in few sweeps
_ALIVE = 0.03  # one that has grown from its seed, so that _FROM_RANDOM sweeps would be wasted
_STRONG = 0.4  # if even the weakest is as strong, the data has more components


def filling_rank(least: int) -> int:
    """Return a rank that wastes no lane of the processor's vectors."""
    return padded_width(max(_FIRST_WIDTH, least + _SPARE)) - _SPARE


class Iterate(Schema):
    """The vectors and B of the rows, then those of the columns, and the singular values."""

    vectors: list[Floats]
    coefficients: list[Floats]
    values: Floats

    def turned(self, turns: list[Floats], values: Floats) -> Iterate:
        """Return each side's factors times a matrix."""
        blocks = [np.pad(each, [(1, 0), (1, 0)]).astype(np.float32) for each in turns]
        blocks[0][0, 0] = blocks[1][0, 0] = 1
        vectors = list(map(np.matmul, self.vectors, blocks))
        return Iterate(vectors, list(map(np.matmul, self.coefficients, blocks)), values)


class _Side:
    """The norm of the rows' vectors, or of the columns'."""

    def __init__(self, lines: Lines, covariates: Floats, offset_ridge: float) -> None:
        counts, n_entries = lines.counts, len(lines.values)
        self.typical_count = math.exp(np.log(counts.clip(min=1)) @ counts / n_entries)
        self.weights = _weights(counts, self.typical_count)
        self.covariates, self.offset_ridge = covariates, offset_ridge
        self.used = np.where(counts > 0, self.weights, 0)
        self._beta = n_entries**2 / _EXPLAINED / float(counts @ (counts / self.weights))
        weighted = covariates.T * self.used
        gram = (weighted @ covariates).astype(float) + self._beta * np.eye(len(weighted))
        self.regression = np.linalg.inv(gram).astype(np.float32) @ weighted

    def gram(self, vectors: Floats, coefficients: Floats) -> Floats:
        """Return the inner products of the components."""
        rest = (vectors - self.covariates @ coefficients) * np.sqrt(self.used)[:, None]
        return np.asarray(rest.T @ rest + self._beta * coefficients.T @ coefficients, np.float64)


def _weights(counts: Integers, typical: float) -> Floats:
    return np.asarray(np.sqrt(counts.clip(min=1) / typical), np.float32)


class _Units(Units):
    typical_count: Positive


@dataclass(frozen=True)
class WeightedFolding:
    """What gives a new row its vector: the columns' own, and the rows' norm."""

    covariates: Covariates
    columns: Floats
    coefficients: Floats
    root: Floats
    units: _Units

    def __call__(self, entries: Entries) -> Floats:
        """Return whole rows from their entries."""
        lines = self.units.lines(entries)
        weights = _weights(lines.counts, self.units.typical_count)
        with ThreadPool(1) as workers:
            prior = Prior(self.covariates(lines, workers), self.coefficients, self.root)
            noise = Noise(weights, np.ones(lines.n_others))
            found = conditioned(lines, prior, self.columns, noise, workers)
        return self.units.centre + self.units.spread * whole(found.means, self.columns)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return JSON values and arrays."""
        own = {f"folding.{n}": getattr(self, n) for n in ("columns", "coefficients", "root")}
        return {"folding": msgspec.structs.asdict(self.units)}, own | self.covariates.export()

    @classmethod
    def restored(cls, state: dict[str, Any], arrays: Arrays, n_columns: int) -> WeightedFolding:
        """Check and undo :meth:`export`."""
        own = [arrays[f"folding.{name}"] for name in ("columns", "coefficients", "root")]
        covariates = Covariates.restored(arrays, n_columns)
        size = max(1, len(own[2]))
        lengths = n_columns, covariates.turn.shape[1], size
        if [each.shape for each in own] != [(length, size) for length in lengths]:
            raise ValueError("its arrays do not fit one another")
        units = check_record("folding", state["folding"], _Units)
        return cls(covariates, own[0], own[1], own[2], units)


class Problem:
    """A matrix on a scale of its own, and the objective. Its λ is on that scale too."""

    def __init__(
        self, entries: Entries, baseline: Offsets | None, informative: bool, workers: ThreadPool
    ) -> None:
        self.centre = float(entries.values.mean()) if baseline else 0.0
        largest = float(np.abs(values := entries.values - self.centre).max()) or 1.0
        self.spread = largest * math.sqrt(np.mean((values / largest) ** 2)) or 1.0
        self.entries = replace(entries, values=values / self.spread)
        self._workers = workers
        self.lines = Lines.both(self.entries)
        self._offsets: list[Floats] = [np.zeros(size) for size in entries.shape]
        rest = self.entries.values
        ridges = [1e12, 1e12]
        if baseline:
            rest = (entries.values - baseline.at(entries.rows, entries.columns)) / self.spread
            shifted = baseline.rows, baseline.columns + baseline.mean - self.centre
            self._offsets = [each / self.spread for each in shifted]
            variances = [
                np.mean(each[each != 0] ** 2 if each.any() else 0) for each in self._offsets
            ]
            ridges = [float(np.clip(rest.var() / (each + 1e-9), 1e-3, 1e3)) for each in variances]
        self.covariates = Covariates.of(self.lines, informative, workers)
        self.sides = [
            _Side(lines, covariates(lines, workers), ridge)
            for lines, covariates, ridge in zip(self.lines, self.covariates, ridges, strict=True)
        ]
        #: The norm of what the offsets leave.
        self.size = max(float(np.linalg.norm(rest)), _LEAST_REST * math.sqrt(len(rest)))
        self.share = len(rest) / math.prod(float(side.used.sum()) for side in self.sides)
        #: About the largest singular value that noise of that size would have.
        self.noise_norm = 0.0
        for lines, own, other in zip(self.lines, self.sides, self.sides[::-1], strict=True):
            sums = lines.ones().times(1 / other.weights[:, None], workers)[:, 0] / own.weights
            self.noise_norm += self.size * math.sqrt(sums @ lines.counts) / len(rest)

    def start(self) -> Iterate:
        """Return the offsets, with no factors."""
        vectors: list[Floats] = [each[:, None].astype(np.float32) for each in self._offsets]
        pairs = zip(self.sides, vectors, strict=True)
        return Iterate(vectors, [side.regression @ each for side, each in pairs], np.zeros(0))

    def widened(self, old: Iterate, rank: int, penalty: float, seed: int) -> Iterate:
        """Add faint components in random directions."""
        n_lines = sum(self.entries.shape)
        n_new = rank - len(old.values)
        memory.require(60 * n_lines * rank, f"A rank of {rank:,}", "Give a lower max_rank.")
        rng = np.random.default_rng([seed, rank])
        value = _SEED * penalty / self.share
        vectors = []
        for side, each in zip(self.sides, old.vectors, strict=True):
            fresh = rng.standard_normal((len(each), n_new), np.float32)
            vectors.append(np.hstack([each, fresh * math.sqrt(value / side.used.sum())]))
        coefficients = [np.pad(each, [(0, 0), (0, n_new)]) for each in old.coefficients]
        return Iterate(vectors, coefficients, np.append(old.values, np.full(n_new, value)))

    def strengths(self, iterate: Iterate, penalty: float) -> Floats:
        """Return s / c."""
        return iterate.values * self.share / penalty

    def prior(self, iterate: Iterate, side: int, penalty: float) -> Prior:
        """Return the ridge that touches the penalty at the iterate, and elsewhere lies above."""
        own = self.sides[side]
        roots = np.sqrt(
            np.append(own.offset_ridge, penalty / (1 + self.strengths(iterate, penalty)))
        )
        return Prior(own.covariates, iterate.coefficients[side] * roots, np.diag(1 / roots))

    def sweep(
        self, lines: tuple[Lines, Lines], start: Iterate, penalty: float, reviving: bool
    ) -> tuple[Iterate, list[Floats], float, float]:
        """Solve for the rows and for the columns, and make their factors singular vectors again.

        Returns the iterate, the matrices that turned it, its squared error and its objective.
        Components that die away are dropped or, when ``reviving``, kept faint for a lower λ.
        """
        coefficients: list[Floats] = []
        vectors = list(start.vectors)
        grams = []
        for side, own in enumerate(self.sides):
            prior = self.prior(start, side, penalty)
            noise = Noise(own.weights, np.ones(lines[side].n_others, np.float32))
            found = conditioned(lines[side], prior, vectors[1 - side], noise, self._workers)
            vectors[side] = found.means
            coefficients.append(own.regression @ found.means)
            grams.append(own.gram(found.means, coefficients[side]))
        cut = penalty / self.share
        inner = [each[1:, 1:] for each in grams]
        jitter = np.diag(1e-6 * np.diag(inner[0] + inner[1]) + 1e-9 * cut)
        roots = [np.linalg.cholesky(each + jitter).T for each in inner]
        left, values, right = np.linalg.svd(roots[0] @ roots[1].T)
        error = float(found.squares.sum(dtype=np.float64))
        of_offsets = sum(s.offset_ridge * g[0, 0] for s, g in zip(self.sides, grams, strict=True))
        objective = (error + of_offsets) / 2 + penalty * cut * np.log1p(values / cut).sum()
        values = values.clip(min=_SEED * cut) if reviving else values[values > _SEED * cut]
        turns: list[Floats] = [
            np.linalg.solve(root, directions[:, : len(values)]) * np.sqrt(values)
            for root, directions in zip(roots, (left, right.T), strict=True)
        ]
        following = Iterate(vectors, coefficients, values).turned(turns, values)
        return following, turns, error, float(objective)

    def answer(self, iterate: Iterate) -> tuple[Factors, Floats, Floats]:
        """Return the factors, the rows' offsets and the columns', in the data's units."""
        rows, columns = (
            each.astype(np.float64) * (lines.counts > 0)[:, None]
            for each, lines in zip(iterate.vectors, self.lines, strict=True)
        )
        factors = Factors.of(rows[:, 1:], columns[:, 1:]).times(self.spread)
        return factors, self.spread * rows[:, 0], self.spread * columns[:, 0]

    def folding(self, iterate: Iterate, penalty: float) -> WeightedFolding:
        """Return what completes new rows."""
        prior = self.prior(iterate, 0, penalty)
        units = _Units(self.centre, self.spread, self.sides[0].typical_count)
        return WeightedFolding(self.covariates[0], iterate.vectors[1], *prior[1:], units)


class SearchState(Schema):
    """All that sweeps change. ``best`` has the λ and the iterate with the least held-out error."""

    penalty: float
    iterate: Iterate
    earlier: Iterate | None
    best: tuple[float, Iterate]
    curve: list[tuple[float, float]]
    objectives: list[float]
    residuals: list[float]
    is_last: bool
    converged: bool | None


class Search:
    """Lowers λ while held-out entries gain, or down to a given one, and then solves for it."""

    def __init__(
        self,
        problem: Problem,
        penalty: float | None,
        max_rank: int,
        limits: tuple[int, float],
        rng: np.random.Generator,
    ) -> None:
        self._problem, self._given, self._limits = problem, penalty, limits
        entries = problem.entries
        self._seed = int(rng.integers(2**62))
        self._max_rank = min(max_rank, *entries.shape)
        self._lines = problem.lines
        start = problem.start()
        first = max(penalty or 0, _NONE_LEFT * problem.noise_norm)
        self.now = SearchState(first, start, None, (first, start), [], [], [], False, None)
        if penalty is None:
            share = min(HELD_OUT, _MAX_HELD_OUT / len(entries.values))
            held = rng.random(len(entries.values), np.float32) < share
            self._held_out = entries.take(held)
            self._lines = Lines.both(entries.take(~held))

    def run(self, checkpoint: Checkpoint) -> SearchState:
        """Return the state at the end."""
        with checkpoint.steps(self, lambda: self.now.converged is not None, STAGE) as steps:
            for _ in steps:
                self._step()
        return self.now

    def _step(self) -> None:
        now, problem = self.now, self._problem
        max_iter, tol = self._limits
        lines = problem.lines if now.is_last else self._lines
        old = now.iterate
        start = _ahead(old, now.earlier) if now.earlier else old
        now.iterate, turns, error, objective = problem.sweep(
            lines, start, now.penalty, reviving=not now.is_last
        )
        fall = now.objectives[-1] - objective if now.objectives else math.inf
        now.earlier = old.turned(turns, now.iterate.values) if 0 < fall < math.inf else None
        now.objectives.append(objective)
        allowed = (tol if now.is_last else _PATH_TOL) * objective + _ROUNDING * len(lines[0].values)
        before, after = (
            np.log1p(problem.strengths(each, now.penalty)).sum() for each in (old, now.iterate)
        )
        settled = bool(abs(fall) <= allowed and after <= _GROWING * before)
        if now.is_last:
            now.residuals.append(math.sqrt(error) / problem.size)
            if settled or len(now.residuals) >= max_iter:
                now.converged = settled
        elif not len(old.values):  # the offsets alone are the first rival
            self._lower()
        elif len(now.objectives) > 1 and self._is_crowded():
            self._widen()
        elif len(now.objectives) >= (self._fewest_sweeps() if settled else _PATH_SWEEPS):
            self._lower()

    def _fewest_sweeps(self) -> int:
        """From random directions, it takes a few sweeps to see whether anything grows."""
        strongest = self._problem.strengths(self.now.iterate, self.now.penalty)[0]
        return 2 if strongest > _ALIVE else _FROM_RANDOM

    def _is_crowded(self) -> bool:
        """Return whether even the weakest component is strong, and there is room for more."""
        strengths = self._problem.strengths(self.now.iterate, self.now.penalty)
        return len(strengths) < self._max_rank and strengths[-1] > _STRONG

    def _widen(self) -> None:
        now = self.now
        rank = min(self._max_rank, filling_rank(len(now.iterate.values) + 1))
        now.objectives, now.earlier = [], None
        now.iterate = self._problem.widened(now.iterate, rank, now.penalty, self._seed)

    def _lower(self) -> None:
        """Move on to the next λ."""
        now, given = self.now, self._given
        now.objectives, now.earlier = [], None
        ratio = 0.0
        if given is None:
            ratio = self._validate()
        elif now.penalty > given:
            ratio = _LEAP
        if is_first := not len(now.iterate.values):
            now.penalty = max(given or 0, self._problem.noise_norm)
            self._widen()
        elif ratio:
            now.penalty = max(given or 0, ratio * now.penalty)
        elif given is None:
            # The noise's singular values, which λ has to clear, grow as the root of the entries.
            growth = len(self._problem.entries.values) / max(1, len(self._lines[0].values))
            now.penalty, now.iterate = now.best[0] * math.sqrt(growth), now.best[1]
        now.is_last = not (ratio or is_first)

    def _validate(self) -> float:
        """Score the iterate, and return what to multiply λ by, or zero to stop."""
        now, problem = self.now, self._problem
        before = min((error for _, error in now.curve), default=math.inf)
        now.curve.append((now.penalty, error := self._error(now.iterate)))
        rank = int((problem.strengths(now.iterate, now.penalty) > 2 * _SEED).sum())
        progress.remark(
            f"λ {now.penalty * problem.spread:.4g}: rank {rank}, "
            f"held-out RMSE {error * problem.spread:.4g}"
        )
        if error < before:
            now.best = now.penalty, now.iterate
        if error > _CLEAR_LOSS * before or now.penalty <= _LAST * problem.noise_norm:
            return 0.0
        return _LEAP if len(now.curve) > 2 and error < _FAST_GAIN * before else _RATIO

    def _error(self, iterate: Iterate) -> float:
        test = self._held_out
        errors = cells(iterate.vectors, test.rows, test.columns) - test.values
        return float(np.linalg.norm(errors)) / math.sqrt(max(1, len(errors)))

    def state(self) -> SearchState:
        """Return all that steps change."""
        return self.now

    def restore(self, state: SearchState) -> None:
        """Undo :meth:`state`."""
        self.now = state


def _ahead(latest: Iterate, earlier: Iterate) -> Iterate:
    """Carry on with a share of the last move. The rows' vectors are about to be replaced."""

    def pushed(new: Floats, old: Floats) -> Floats:
        return new + _PUSH * (new - old)

    vectors = [latest.vectors[0], pushed(latest.vectors[1], earlier.vectors[1])]
    coefficients = list(map(pushed, latest.coefficients, earlier.coefficients))
    return Iterate(vectors, coefficients, latest.values)
