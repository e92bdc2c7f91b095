"""Both bounds on log Z, from independent unbiased estimates W_1…W_R of Z.

The log is concave, so it lies above its chords and below its tangents:

    E[log mean W]  ≤  log Z  ≤  log c + Z / c − 1,  for any c > 0.

The right side is linear in Z. So with c the mean of the other runs, log c + W_i / c − 1 is an
upper bound in expectation, and so is its mean over i. Each bound is off by about half the variance
of log mean W, and the upper is never below the lower.

Like all sampling, it cannot see a mode that no run visits. What it can see is a heavy tail among
the ratios W_i / c, which is measured as in Pareto smoothed importance sampling (Vehtari et al.
2024). With a Pareto index k below 1, ratios beyond the largest one seen, M, would add about
(M − 1) k / (1 − k) to their sum. The upper bound is raised by that.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, softmax, stdtrit

from latentia.core.arrays import Floats

#: The standard errors by which each side of a bracket is moved outwards.
MOVED_ERRORS = 2
#: Above this Pareto index the unseen tail is a rough guess, which has to be too small to matter.
MAX_TAIL_INDEX = 0.7
#: A document is unresolved with fewer effective samples, or a larger variance of its log.
MIN_EFFECTIVE, MAX_VARIANCE = 10, 0.25
MAX_UNRESOLVED = 0.05  # their share of the documents
_HARMLESS_RATIO = 2  # runs that agree this well have no tail to fear, whatever its shape


def margin(variances: Floats, n_samples: int, n_errors: float) -> float:
    """Return so many standard errors of a sum, widened by Student's t for estimated variances."""
    if not (total := float(variances.sum())) > 0:
        return total
    freedom = (n_samples - 1) / np.square(variances / total).sum()  # Welch and Satterthwaite's
    return float(stdtrit(freedom, ndtr(n_errors))) * math.sqrt(total)


def tail_index(values: Floats) -> float:
    """Fit a generalised Pareto distribution to the largest values, and return its shape.

    Moments of order 1 / shape and above are infinite. This is the mean of the profile posterior
    over a grid, drawn a little towards 0.5 where the values are few.
    """
    size = int(min(values.size / 5, 3 * math.sqrt(values.size)))
    if not size:  # too few to show a tail
        return math.inf
    largest = np.sort(values, axis=None)[-size - 1 :]
    excess = largest[1:] - largest[0]
    if not (quartile := excess[size // 4]) > 0:
        return 0.0
    n_points = 30 + int(math.sqrt(size))
    grid = 1 / excess[-1] + (1 - np.sqrt(n_points / (np.arange(n_points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, None] * excess).mean(axis=1)
    best = softmax(size * (np.log(-grid / shapes) - shapes - 1)) @ grid
    return float((np.log1p(-best * excess).sum() + 5) / (size + 10))


@dataclass(frozen=True)
class Bounds:
    """Each document's bounds, the variance of its lower one, and the diagnostics."""

    lower: Floats
    upper: Floats
    variances: Floats
    effective_sizes: Floats
    tail_index: float
    largest_ratio: float
    n_runs: int
    #: The most that a heavy tail may be allowed for, before it is a reason to doubt.
    harmless_nats: float = 0.0

    @classmethod
    def of(cls, logs: Floats, effective_sizes: Floats, harmless_nats: float = 0.0) -> Bounds:
        """Pool runs × documents log estimates.

        The variance is a jackknife's. N samples may all miss an outcome whose chance is 1 / N, and
        then agree too well, so the standard error is at least that.
        """
        n_runs = len(logs)
        none = np.full_like(logs[:1], -np.inf)
        with np.errstate(all="ignore"):  # a run may find no probability at all
            earlier = np.logaddexp.accumulate(np.concatenate([none, logs[:-1]]))
            later = np.logaddexp.accumulate(np.concatenate([none, logs[:0:-1]]))[::-1]
            others = np.logaddexp(earlier, later) - math.log(n_runs - 1)
            ratios = np.exp(logs - others)
            effective = 1 / np.nansum(softmax(logs, axis=0) ** 2 / effective_sizes, axis=0)
            return cls(
                logsumexp(logs, axis=0) - math.log(n_runs),
                (others + (ratios - 1)).mean(axis=0),
                np.maximum((n_runs - 1) * others.var(axis=0), effective**-2),
                effective,
                tail_index(ratios) if np.isfinite(ratios).all() else math.inf,
                float(ratios.max()),
                n_runs,
                harmless_nats,
            )

    @property
    def unseen(self) -> float:
        """The nats that ratios larger than any drawn would add to the upper bound."""
        is_harmless = self.largest_ratio <= _HARMLESS_RATIO
        index = float(np.clip(self.tail_index, 0, MAX_TAIL_INDEX if is_harmless else 1))
        if not index < 1:
            return math.inf
        return max(0, self.largest_ratio - 1) * index / (1 - index) / self.n_runs

    @property
    def n_unresolved(self) -> int:
        """The documents whose runs are too few or too far apart to show their own error."""
        resolved = (self.effective_sizes >= MIN_EFFECTIVE) & (self.variances <= MAX_VARIANCE)
        return int((~resolved).sum())

    @property
    def has_heavy_tail(self) -> bool:
        """Whether rare runs, perhaps rarer than any drawn, may carry the sum."""
        is_light = self.tail_index <= MAX_TAIL_INDEX or self.largest_ratio <= _HARMLESS_RATIO
        return not (is_light or self.unseen <= self.harmless_nats)

    @property
    def shortfall(self) -> float:
        """About how many times the samples it would take for the diagnostics to pass."""
        with np.errstate(divide="ignore", invalid="ignore"):
            each = np.maximum(MIN_EFFECTIVE / self.effective_sizes, self.variances / MAX_VARIANCE)
        most = np.quantile(np.nan_to_num(each, nan=1e9, posinf=1e9), 1 - MAX_UNRESOLVED / 2)
        return max(1.5, float(most)) if self.doubt else 0.0

    @property
    def doubt(self) -> str | None:
        """Why the upper bound cannot be trusted, if it cannot."""
        if self.n_unresolved > MAX_UNRESOLVED * len(self.lower):
            return (
                f"{self.n_unresolved:,} of {len(self.lower):,} sampled documents have under "
                f"{MIN_EFFECTIVE} effective samples, or runs that disagree"
            )
        if self.has_heavy_tail:
            return (
                f"the runs have a heavy tail (Pareto index {self.tail_index:.2f}, above "
                f"{MAX_TAIL_INDEX})"
            )
        return None
