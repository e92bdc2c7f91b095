"""How much better one estimate is than another, and whether the documents can tell."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from latentia.core.arrays import Floats

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Difference:
    """The bits per token that one model needs beyond another, with a 95% interval.

    Attributes
    ----------
    bits, low, high : float
        The difference, and the ends of its interval. For a group, that allows for other seeds.
    settled : bool
        Whether the order on these documents is the same for every value within the two brackets.

    Examples
    --------
    >>> from latentia import DeclaredScores, compare
    >>> first, second = DeclaredScores([-4, -5], "exact"), DeclaredScores([-5, -4.5], "exact")
    >>> behind = compare([first, second], ["a", "b"])[1].behind
    >>> round(behind.bits, 2), behind.within_noise
    (0.18, True)
    """

    bits: float
    low: float
    high: float
    settled: bool = True

    @property
    def within_noise(self) -> bool:
        """Whether the interval holds zero."""
        return not (self.low > 0 or self.high < 0)

    @classmethod
    def of(cls, better: Floats, worse: Floats, lengths: Floats, seeds: float = 0) -> Difference:
        """Pair two models' log probabilities, document by document.

        Tokens of one document are not independent, so the documents are the sample. The difference
        is a ratio of two sums over them, and its variance comes from the delta method.
        ``seeds`` is the reach of an interval over the seeds alone, from :func:`reach_of_seeds`.
        """
        scored = lengths > 0
        lengths = lengths[scored]
        with np.errstate(invalid="ignore"):
            gaps = (better - worse)[scored] / math.log(2)
            bits = float(gaps.sum() / lengths.sum())
        if not math.isfinite(bits):  # a model calls some document impossible
            return cls(bits, bits, bits)
        if (n := len(gaps)) < 2:
            return cls(bits, -math.inf, math.inf)
        error = math.sqrt(n / (n - 1) * np.square(gaps - bits * lengths).sum()) / lengths.sum()
        reach = math.hypot(_student(n) * error, seeds) + 1e-12  # beyond rounding
        return cls(bits, bits - reach, bits + reach)


def _student(n: int) -> float:
    return float(stdtrit(n - 1, (1 + CONFIDENCE) / 2))


def reach_of_seeds(first: Sequence[float], second: Sequence[float]) -> float:
    """Return half the interval of the difference between two recipes' means over their fits.

    Each source of variation gets its own Student's t, and their reaches add as squares. That keeps
    the confidence with two or three seeds, where pooling the degrees of freedom does not. A lone
    fit is taken to vary as the other recipe's do. A model that no seed changes has no fits.
    """
    few, many = sorted((first, second), key=len)
    if len(many) < 2:
        return 0.0
    if not np.isfinite([*few, *many]).all():
        return math.inf

    def spread(fits: Sequence[float]) -> float:
        return _student(len(fits)) * float(np.std(fits, ddof=1))

    other = spread(few if len(few) > 1 else many) / math.sqrt(len(few)) if few else 0
    return math.hypot(spread(many) / math.sqrt(len(many)), other)
