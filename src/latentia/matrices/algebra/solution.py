"""What the thresholding solvers share: their answer, their safe step and their momentum."""

from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.sparse import Factors

SAFE_STEP = 1.0  # thresholding converges for any step below 2, and with momentum up to 1


class Solution(Schema):
    """The answer, and how it was reached. ``residuals`` are ‖Π(X − A)‖ / ‖Π(A)‖, by iteration."""

    factors: Factors
    converged: bool
    residuals: list[float]
    step: float


def momentum(age: int) -> float:
    """Return Nesterov's weight on the last move, so many steps after a restart."""
    return age / (age + 3)
