"""Whether a chain's misfit was still moving during the sweeps that count."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

FEWEST_TO_JUDGE = 8  # sweeps, so that each half has a variance
#: In the log of the misfit. A chain that climbed by 3% still had predictions to gain.
_LEAST_DRIFT = 0.01


class Drift(NamedTuple):
    """The log misfit's ``change`` between two halves, and its ``spread`` in the second."""

    change: float
    spread: float

    @classmethod
    def of(cls, misfits: Sequence[float]) -> "Drift | None":
        """Measure some sweeps, if there are enough."""
        if len(misfits) < FEWEST_TO_JUDGE:
            return None
        first, second = np.array_split(np.log(np.add(misfits, 1e-30)), 2)
        return cls(float(second.mean() - first.mean()), float(second.std()))

    @property
    def is_clear(self) -> bool:
        """Whether the misfit changed by enough to matter, and by more than it varies."""
        return abs(self.change) > max(_LEAST_DRIFT, self.spread)

    def __str__(self) -> str:
        way = "rose" if self.change > 0 else "fell"
        return (
            f"{way} by {abs(np.expm1(self.change)):.1%} from their first half to their second, "
            f"and varies by {self.spread:.1%} from sweep to sweep"
        )
