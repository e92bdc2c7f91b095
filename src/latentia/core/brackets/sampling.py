"""Spend samples on the documents that need them, until the bracket is narrow enough.

Sampling goes in stages. A stage fixes each document's run size from the stage before, and then
draws afresh. To keep or drop a document's runs by how they came out would bias both bounds, so
only whole stages are ever extended or dropped.
"""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.brackets.bounds import MAX_VARIANCE, MIN_EFFECTIVE, MOVED_ERRORS, Bounds, margin
from latentia.core.brackets.interface import Budget, Runs, Sampled
from latentia.core.brackets.result import Bracket

_MIN_RUNS, _MAX_RUNS, _TAIL_SAMPLE = 4, 128, 512  # few documents take more runs, to show a tail
_AIM = 0.9  # of the tolerance, since a stage that just misses it costs another
_TAIL_SHARE = 0.5  # of the tolerance, which the allowance for a heavy tail may use up
_GROWTH = 8  # of a stage's cost over the last, while variances are known only roughly
_SHRINKAGE = 0.25  # of a document's variance towards that of any as long
_ROUNDING = 1e-7  # nats a token, on each side: runs that agree exactly still round


@dataclass(frozen=True)
class _Stage:
    """Runs of one size for each document."""

    sizes: Integers
    logs: Floats
    effective_sizes: Floats

    @property
    def samples(self) -> Floats:
        return self.sizes * float(len(self.logs))

    def extended(self, runs: Runs, n_runs: int) -> "_Stage":
        logs, effective = runs.draw(self.sizes, n_runs)
        both = np.vstack([self.logs, logs]), np.vstack([self.effective_sizes, effective])
        return _Stage(self.sizes, *both)


def _margin(bounds: Bounds) -> float:
    return margin(bounds.variances, bounds.n_runs, MOVED_ERRORS)


def _gap(bounds: Bounds) -> float:
    with np.errstate(invalid="ignore"):
        seen = float((bounds.upper - bounds.lower).sum())
    return seen if bounds.has_heavy_tail else seen + bounds.unseen


def _allowed_variance(nats: float) -> float:
    """Solve V + 2 · errors · √V = nats: the bounds lie V apart before they are moved outwards."""
    return (math.sqrt(MOVED_ERRORS**2 + _AIM * nats) - MOVED_ERRORS) ** 2


def _needed(stage: _Stage, bounds: Bounds, lengths: Floats, variance: float) -> Floats:
    """Return the cheapest samples for each document that bring the total variance down to this."""
    effective = np.nan_to_num(bounds.effective_sizes, nan=1, posinf=1)
    unit = stage.samples * np.nan_to_num(bounds.variances, nan=1).clip(max=4) + 1e-12
    unit = (1 - _SHRINKAGE) * unit + _SHRINKAGE * lengths * unit.sum() / lengths.sum()
    samples = np.sqrt(unit / lengths) * np.sqrt(unit * lengths).sum() / variance
    resolving = 2 * np.maximum(unit / MAX_VARIANCE, MIN_EFFECTIVE * stage.samples / effective)
    return np.asarray(np.maximum(samples, resolving))


class _Sampler:
    """The stages of one bracket. Costs are in samples for a document, on average."""

    def __init__(self, runs: Runs, budget: Budget, n_tokens: int) -> None:
        nats = n_tokens * math.log1p(budget.tolerance)
        self._runs = runs
        self._nats = max(nats - 2 * _ROUNDING * runs.lengths.sum(), nats / 2)
        self._first = budget.first_samples or runs.first_samples
        self._max_samples = budget.most_samples(runs)
        wanted = min(_TAIL_SAMPLE // len(runs.lengths), _MAX_RUNS)
        self._n_runs = max(_MIN_RUNS, min(wanted, self._max_samples // runs.least_size))
        self._deadline = time.monotonic() + (budget.max_seconds or math.inf)
        self._seconds_a_sample = 0.0

    def bounds(self, stage: _Stage) -> Bounds:
        return Bounds.of(stage.logs, stage.effective_sizes, _TAIL_SHARE * self._nats)

    def cost(self, samples: Floats) -> float:
        return float(np.average(samples, weights=self._runs.lengths))

    def _in_time(self) -> float:
        left = self._deadline - time.monotonic()
        return 0.9 * left / self._seconds_a_sample if self._seconds_a_sample else math.inf

    def _extend(self, stage: _Stage, n_runs: int) -> _Stage:
        started = time.monotonic()
        stage = stage.extended(self._runs, n_runs)
        cost = n_runs * self.cost(stage.samples) / len(stage.logs)
        self._seconds_a_sample = (time.monotonic() - started) / cost
        return stage

    def _restart(self, samples: Floats, spent: float) -> _Stage | None:
        """Start a larger stage, unless getting ready for it leaves no time for one."""
        # Runs that agree may all have missed the same mode, so no document drops below its start.
        cost = self.cost(samples)
        floor = min(self._first, cost / 2)
        above = (samples - floor).clip(min=0)
        samples = floor + above * (cost - floor) / self.cost(above)
        self._runs.adapt(samples * min(1, self._in_time() / 2 / self.cost(samples)))
        left = self._in_time()
        return self._start(samples * min(1, left / self.cost(samples))) if left > spent else None

    def _start(self, samples: Floats) -> _Stage:
        sizes = np.maximum(samples // self._n_runs, self._runs.least_size).astype(np.int64)
        none = np.empty((0, len(sizes)))
        return self._extend(_Stage(sizes, none, none), self._n_runs)

    def _next(self, stage: _Stage, bounds: Bounds) -> _Stage | None:
        """Extend the stage, or start a better one, whichever is cheaper. None if neither fits."""
        spent = self.cost(stage.samples)
        allowed = _allowed_variance(self._nats)
        variance = max(_gap(bounds), (_margin(bounds) / MOVED_ERRORS) ** 2)
        factor = variance / allowed if math.isfinite(variance) else math.inf
        more = spent * (max(factor, bounds.shortfall, 1) - 1)
        needed = _needed(stage, bounds, self._runs.lengths, allowed)
        fresh = max(self.cost(needed), 2 * spent)
        most = min(self._max_samples, self._in_time())
        if fresh > _GROWTH * spent and most > _GROWTH * spent:
            cost = min(_GROWTH * spent, max(2 * spent, min(fresh, most) / _GROWTH))
            return self._restart(needed * cost / self.cost(needed), spent)
        # More runs of one size have the same tail, and only larger ones lighten it.
        is_stuck = bounds.has_heavy_tail or bounds.n_runs >= _GROWTH * self._n_runs
        if (more > fresh or is_stuck) and most >= 2 * spent:
            return self._restart(needed * min(fresh, most) / self.cost(needed), spent)
        a_run = spent / bounds.n_runs
        room = min(self._max_samples - spent, self._in_time())
        n_runs = min(max(1, math.ceil(min(more, spent) / a_run)), room // a_run)
        return self._extend(stage, int(n_runs)) if n_runs >= 1 else None

    def run(self) -> _Stage:
        first = min(self._first, self._max_samples)
        self._runs.adapt(samples := np.full(len(self._runs.lengths), float(first)))
        stage = self._start(samples)
        while True:
            bounds = self.bounds(stage)
            if not bounds.doubt and _gap(bounds) + 2 * _margin(bounds) <= self._nats:
                return stage
            if (following := self._next(stage, bounds)) is None:
                return stage
            stage = following


def bracket(sampled: Sampled, budget: Budget) -> Bracket:
    """Sample until the width is within the tolerance and the diagnostics pass, or give up."""
    known = sampled.known
    sampler = _Sampler(sampled.runs, budget, known.n_tokens)
    stage = sampler.run()
    bounds = sampler.bounds(stage)
    variance = float(bounds.variances.sum())
    outwards = bounds.variances * _margin(bounds) / variance if 0 < variance < math.inf else 0
    outwards += _ROUNDING * sampled.runs.lengths
    details = known.details | {
        "n_samples": round(sampler.cost(stage.samples)),
        "effective_sample_size": float(np.median(bounds.effective_sizes)),
        "tail_index": bounds.tail_index,
        "n_unresolved": bounds.n_unresolved,
    }

    def with_known(logs: Floats) -> Floats:
        whole = known.per_document.copy()
        whole[sampled.rows] += logs
        return whole

    error = math.sqrt(variance)
    best = replace(known, per_document=with_known(bounds.lower), standard_error=error)
    best = replace(best, kind="lower_bound", details=details)
    lower = replace(best, per_document=with_known(bounds.lower - outwards))
    if bounds.doubt:
        return Bracket(lower, None, best, bounds.doubt)
    # A document's gap rests on its few largest ratios, so it is about as uncertain as it is large.
    error = math.sqrt(variance + np.square(bounds.upper - bounds.lower).sum())
    outwards += bounds.unseen * sampled.runs.lengths / sampled.runs.lengths.sum()
    upper = replace(best, per_document=with_known(bounds.upper + outwards), kind="upper_bound")
    return Bracket(lower, replace(upper, standard_error=error), best)
