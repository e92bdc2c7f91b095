"""How much better one estimate is than another, and whether the documents can tell."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from latentia.core.arrays import Floats

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Difference:
    """The bits per token that one model needs beyond another, with a 95% interval."""

    bits: float
    low: float
    high: float
    #: Whether the order on these documents is the same for every value within the two brackets.
    settled: bool = True

    @property
    def within_noise(self) -> bool:
        """Whether the interval holds zero."""
        return not (self.low > 0 or self.high < 0)

    @classmethod
    def of(cls, better: Floats, worse: Floats, lengths: Floats) -> Difference:
        """Pair two models' log probabilities, document by document.

        Tokens of one document are not independent, so the documents are the sample. The difference
        is a ratio of two sums over them, and its variance comes from the delta method.
        """
        scored = lengths > 0
        with np.errstate(invalid="ignore"):
            gaps, lengths = (better - worse)[scored] / math.log(2), lengths[scored]
            bits, n = float(gaps.sum() / lengths.sum()), len(gaps)
        if not math.isfinite(bits):  # a model calls some document impossible
            return cls(bits, bits, bits)
        if n < 2:
            return cls(bits, -math.inf, math.inf)
        error = math.sqrt(n / (n - 1) * np.square(gaps - bits * lengths).sum()) / lengths.sum()
        reach = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2) * error) + 1e-12  # beyond rounding
        return cls(bits, bits - reach, bits + reach)
