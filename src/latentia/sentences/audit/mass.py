"""Test whether a figure's "probabilities" can sum to one.

Let s(x) be the figure, and draw x from any model p. The ratio r = s(x) / p(x) has a mean of at most
Σ s. If that is at most m, a gambler who stakes a share λ of their wealth on each r / m cannot
expect to gain. So by Ville's inequality the chance that

    mean over λ of Π (1 − λ + λ r / m)

ever reaches 1 / α is at most α, however heavy the tail of r, however few the draws, and whenever
the betting stops. The largest m at which it does is a lower confidence bound on the mass. With too
few draws that bound is low, and so refutes nothing.

The figure has to be deterministic: the exponential of a noisy ELBO can average more than p(x).
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import logsumexp

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.sentences.audit.texts import TextSpace

#: The log figure of each of some rows of ids: −inf for one that it cannot score.
Score: TypeAlias = Callable[[Sequence[Integers]], Floats]

#: Small stakes survive a run of ratios near zero, and large ones win quickly on steady ratios.
_STAKES = np.array([0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.95])
#: The draws: at first, before giving up on a mean ratio under one, and at most.
_FIRST_DRAWS, _HOPELESS_DRAWS, _MAX_DRAWS = 32, 256, 2048
_LOG_ROUNDING = 1e-3  # that single precision may add to the log of a sum
_HALVINGS = 60  # of an interval of log masses, which leaves it narrower than rounding


@dataclass(frozen=True)
class Mass:
    """What a figure's probabilities sum to, over ``n_texts`` texts.

    ``how`` is "given" for the texts of the audit, "listed" for all that there are, and "drawn" for
    a lower confidence bound.
    """

    log_total: float
    n_texts: int
    how: Literal["given", "listed", "drawn"]

    @property
    def exceeds_one(self) -> bool:
        """Whether it refutes the figure."""
        return self.log_total > _LOG_ROUNDING

    def clause(self, is_by_length: bool) -> str:
        """Say what was found. Without an end mark, each length has a mass of its own."""
        amount = _amount(self.log_total)
        texts = "texts of a length" if is_by_length else "texts"
        if self.how == "given":
            return f"the probabilities it gives these sentences sum to {amount}"
        if self.how == "listed":
            return f"its probabilities sum to {amount} over all {self.n_texts:,} {texts}"
        bet = f"a bet on {self.n_texts:,} drawn texts"
        if not self.exceeds_one:
            return f"{bet} did not show its probabilities to sum above one"
        mean = ", on average" if is_by_length else ""
        return f"its probabilities sum to at least {amount} over all {texts}{mean}, by {bet}"


def _amount(log: float) -> str:
    if log > math.log(1e6):
        return f"10^{math.floor(log / math.log(10))}"
    return f"{math.exp(log):,.3f}" if log < math.log(100) else f"{math.exp(log):,.0f}"


def log_wealth(log_ratios: Floats) -> float:
    """Return what a wealth of one, split evenly among the stakes, has become."""
    stakes = _STAKES[:, None]
    gains = np.logaddexp(np.log1p(-stakes), np.log(stakes) + log_ratios)
    return float(logsumexp(gains.sum(axis=1)) - math.log(len(_STAKES)))


def least_log_mean(log_ratios: Floats, error_rate: float) -> float:
    """Return the log of a lower confidence bound on the mean ratio."""
    high, goal = float(log_ratios.max()), -math.log(error_rate)
    if not math.isfinite(high):
        return high
    # No bet wins at the largest ratio, and that ratio alone wins this far below it.
    low = (
        high
        - goal
        + math.log(_STAKES[0] / len(_STAKES))
        + len(log_ratios) * math.log1p(-_STAKES[0])
    )
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if log_wealth(log_ratios - middle) >= goal else (low, middle)
    return low


def of_given(space: TextSpace, least: Floats, logs: Floats) -> Mass | None:
    """Return the sum over the given texts, if their ``least`` values surely sum above one."""
    for places in space.rival_sets():
        if logsumexp(least[places]) > _LOG_ROUNDING:
            return Mass(float(logsumexp(logs[places])), len(places), "given")
    return None


def of_all(space: TextSpace, score: Score, error_rate: float, deadline: float) -> Mass:
    """Sum over every text if they are few, and otherwise bet on drawn ones."""
    if listed := space.listed(_MAX_DRAWS):
        sums = (Mass(float(logsumexp(score(rows))), len(rows), "listed") for rows in listed)
        return max(sums, key=lambda each: each.log_total)
    log_ratios = np.empty(0)
    with progress.task("Betting on the total mass") as advance:
        while True:
            with progress.silenced():
                rows, log_p = space.drawn(len(log_ratios) or _FIRST_DRAWS)
                log_ratios = np.r_[log_ratios, score(rows) - log_p]
            advance(len(rows))
            mass = Mass(least_log_mean(log_ratios, error_rate), len(log_ratios), "drawn")
            is_promising = logsumexp(log_ratios) - math.log(mass.n_texts) > _LOG_ROUNDING
            most = _MAX_DRAWS if is_promising else _HOPELESS_DRAWS
            if mass.exceeds_one or mass.n_texts >= most or time.monotonic() > deadline:
                return mass
