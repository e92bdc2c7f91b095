"""The draws that a Bayesian fit keeps, and what they say of fitted cells and of new rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy.special import gammaincinv, gammaln, stdtr, stdtrit
from threadpoolctl import threadpool_limits

from latentia.core.arrays import Arrays, Floats, Integers
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.records import check_record
from latentia.core.validation import draw_seed
from latentia.matrices.algebra.conditional import Noise, Prior, Units, cells, conditioned, whole
from latentia.matrices.algebra.ridge import Drawing, Regressions
from latentia.matrices.bayesian.gibbs import FLOOR, Draw
from latentia.matrices.bayesian.hierarchy import gamma_parameters
from latentia.matrices.entries import Entries
from latentia.matrices.exposure import Covariates

_MAX_FOLDED, _BURN_IN = 100, 20  # sweeps over new rows, which mix fast with the columns fixed
_STRIDES = 7919, 104_729  # primes, which spread the stand-ins over the fitted lines
_AT_ONCE = 50_000  # entries, which bounds the memory
_SMALLEST = np.finfo(np.float64).tiny


class Predictive(NamedTuple):
    """A Student's t distribution for each of some entries. With a scale of zero, a single value."""

    centres: Floats
    scales: Floats
    freedoms: Floats

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Return the central interval that has this probability."""
        reach = self.scales * stdtrit(self.freedoms, (1 + level) / 2)
        return self.centres - reach, self.centres + reach

    def _standardised(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray((values - self.centres) / self.scales.clip(min=_SMALLEST))

    def log_density(self, values: Floats) -> Floats:
        """Return that of some values. A single value has a probability instead: one."""
        nu = self.freedoms
        scales = np.where(self.scales > 0, self.scales, 1)
        constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(np.pi * nu) / 2 - np.log(scales)
        tails = (nu + 1) * np.log(np.hypot(1, (values - self.centres) / scales / np.sqrt(nu)))
        certain = np.where(np.isclose(values, self.centres, 1e-12, 0), 0, -np.inf)
        return np.where(self.scales > 0, constant - tails, certain)

    def log_probability(self, lower: Floats, upper: Floats) -> Floats:
        """Return that of lying between two limits."""
        low, high = self._standardised(lower), self._standardised(upper)
        low, high = np.where(low > 0, [-high, -low], [low, high])  # the left tail keeps its digits
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(stdtr(self.freedoms, high) - stdtr(self.freedoms, low)))


@dataclass(frozen=True)
class Posterior:
    """Each array has a draw to a row, in standard values. The last three are of the rows' prior."""

    units: Units
    covariates: Covariates
    rows: Floats
    columns: Floats
    row_variances: Floats
    column_variances: Floats
    coefficients: Floats
    roots: Floats
    gammas: Floats

    @classmethod
    def of(cls, units: Units, covariates: Covariates, draws: list[Draw]) -> Posterior:
        """Stack a chain's draws."""

        def parts(draw: Draw) -> tuple[Any, ...]:
            own, other = draw.populations
            gammas = [gamma_parameters(each.logs) for each in (own.scales, own.noise)]
            variances = own.noise.values, other.noise.values
            return *draw.vectors, *variances, own.coefficients, own.root, gammas

        stacks = (np.array(each, np.float32) for each in zip(*map(parts, draws), strict=True))
        return cls(units, covariates, *stacks)

    def _drawn_at(
        self, draw: int, rows: Integers, columns: Integers, used: list[Integers]
    ) -> tuple[Floats, Floats]:
        """Return a draw's means and variances. A line never seen is like any of the ``used``."""
        rows, columns = (
            np.where(own < 0, lines[(draw * step + other * _STRIDES[0]) % len(lines)], own)
            for own, other, lines, step in zip(
                (rows, columns), (columns, rows), used, _STRIDES, strict=True
            )
        )
        variances = self.row_variances[draw, rows] * self.column_variances[draw, columns]
        return cells((self.rows[draw], self.columns[draw]), rows, columns), variances

    def predictive(
        self, rows: Integers, columns: Integers, centres: Floats, used: list[Integers]
    ) -> Predictive:
        """Return distributions about the ``centres``, as wide as the draws and their noise.

        The degrees of freedom allow for the uncertainty of the noise's variance, and for the number
        of draws, as in Satterthwaite (1946).
        """
        n_draws = len(self.rows)
        sums = np.zeros((3, len(rows)))
        standard = (centres - self.units.centre) / self.units.spread
        for at in (slice(first, first + _AT_ONCE) for first in range(0, len(rows), _AT_ONCE)):
            for draw in range(n_draws):
                means, variances = self._drawn_at(draw, rows[at], columns[at], used)
                inverses = 1 / variances.astype(np.float64)
                sums[:, at] += (means - standard[at]) ** 2, inverses, inverses**2
        signal, precision, square = sums / n_draws
        noise = 1 / precision
        uncertainty = noise**2 * (square * noise**2 - 1).clip(min=0) / 2 + signal**2 / n_draws
        freedoms = (signal + noise) ** 2 / (uncertainty + _SMALLEST**0.25)
        scales = self.units.spread * np.sqrt(signal + noise)
        return Predictive(centres, scales, freedoms.clip(1, 1e4))

    def _sweeps(
        self, entries: Entries, draws: list[int], rng: np.random.Generator, alike: bool
    ) -> Iterator[tuple[Regressions, Floats]]:
        """Sample new rows, given each of some draws of the columns in turn, after a burn-in.

        Each comes with the variances of its noise.
        Rows that are ``alike`` share their random numbers, so none depends on the others' order.
        """
        lines = self.units.lines(entries)
        counts = np.array([np.full_like(lines.counts, self.rows.shape[2]), lines.counts])
        distinct = [np.unique(each, return_inverse=True) for each in counts]
        shapes, rates = self.gammas[draws[0]].T
        variances = np.repeat((rates / shapes)[:, None], len(lines.counts), axis=1)
        with ThreadPool(1) as workers, threadpool_limits(1, "blas"):
            covariates = self.covariates(lines, workers)
            for n, draw in enumerate(draws[:1] * _BURN_IN + draws):
                prior = Prior(covariates, self.coefficients[draw], self.roots[draw])
                noise = Noise(variances[1], self.column_variances[draw], FLOOR)
                drawing = Drawing(draw_seed(rng), variances[0], alike)
                found = conditioned(lines, prior, self.columns[draw], noise, workers, drawing)
                for k, squares in enumerate((found.distances, found.squares)):
                    shape, rate = self.gammas[draw, k]
                    sizes, places = distinct[k]
                    if alike:
                        gammas = gammaincinv(shape + sizes / 2, rng.random())[places]
                    else:
                        gammas = rng.standard_gamma(shape + counts[k] / 2)
                    variances[k] = (rate + squares / 2) / gammas
                if n >= _BURN_IN:
                    yield found, variances[1]

    def __call__(self, entries: Entries) -> Floats:
        """Return the posterior means of whole new rows, given their entries."""
        draws = list(range(len(self.rows)))[:: -(len(self.rows) // -_MAX_FOLDED)]
        sweeps = self._sweeps(entries, draws, np.random.default_rng(0), alike=True)
        pairs = zip(sweeps, draws, strict=True)
        total = sum(whole(found.means, self.columns[draw]) for (found, _), draw in pairs)
        return np.asarray(self.units.centre + self.units.spread / len(draws) * total)

    def drawn_rows(self, entries: Entries, draw: int, rng: np.random.Generator) -> Floats:
        """Return whole rows with their noise, given their entries and one draw of the columns."""
        ((found, own),) = self._sweeps(entries, [draw], rng, alike=False)
        spreads = np.sqrt(np.outer(own, self.column_variances[draw]))
        values = whole(found.draws, self.columns[draw]) + rng.normal(0, spreads)
        return np.asarray(self.units.centre + self.units.spread * values)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return JSON values and arrays."""
        own = {f"draws.{name}": getattr(self, name) for name in _STACKS}
        return {"units": msgspec.structs.asdict(self.units)}, own | self.covariates.export()

    @classmethod
    def restored(cls, state: dict[str, Any], arrays: Arrays, shape: tuple[int, int]) -> Posterior:
        """Check and undo :meth:`export`."""
        covariates = Covariates.restored(arrays, shape[1])
        stacks = [arrays[f"draws.{name}"] for name in _STACKS]
        n_draws, _, size = stacks[0].shape
        sizes = [(shape[0], size), (shape[1], size), shape[:1], shape[1:]]
        sizes += [(covariates.turn.shape[1], size), (size, size), (2, 2)]
        if [each.shape for each in stacks] != [(n_draws, *each) for each in sizes]:
            raise ValueError("its draws do not fit one another")
        own = cls(check_record("units", state["units"], Units), covariates, *stacks)
        positive = own.row_variances, own.column_variances, own.gammas
        if not size or min(each.min() for each in positive) <= 0:
            raise ValueError("its draws have a variance that is not positive")
        return own


_STACKS = [name for name in Posterior.__annotations__ if name not in ("units", "covariates")]
