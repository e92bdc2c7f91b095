"""What merging topics costs in likelihood."""

from dataclasses import replace
from typing import Any

from latentia.core.estimator import Estimator
from latentia.evaluation.comparing import compare
from latentia.evaluation.differences import Difference
from latentia.evaluation.ranking import Comparison


def merge_cost(
    before: Estimator, after: Estimator, data: Any, method: str = "auto", **options: Any
) -> tuple[Difference, Comparison]:
    """Return the bits per token that the merged model needs more, and the whole comparison."""
    table = compare({"before": before, "after": after}, data, method, **options)
    if cost := table.differences.get(("before", "after")):
        return cost, table
    gain = table.differences["after", "before"]
    return replace(gain, bits=-gain.bits, low=-gain.high, high=-gain.low), table


def cost_in_words(cost: Difference) -> str:
    """Say a cost, with its interval."""
    figures = f"{cost.bits:z.4f} bits per token (95%: {cost.low:z.4f} to {cost.high:z.4f})"
    return f"The merge costs {figures}{', which is within noise' * cost.within_noise}."
