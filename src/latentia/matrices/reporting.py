"""What ``show``, ``score`` and the report say of a completed matrix."""

from typing import Any

from latentia.core.display import Fields, Summary, TextTable
from latentia.matrices.fitted import FittedMatrix


def learned(seen: dict[str, Any]) -> dict[str, float]:
    """Return the settings that a fit ended with, under the names of their attributes."""
    return {f"{name}_": float(seen[name]) for name in ("tau", "step", "penalty") if name in seen}


def _failure(seen: dict[str, Any]) -> list[tuple[str, str]]:
    ratio = seen.get("times_worse_than_means")
    return [("Worse than column means", f"{ratio:,.1f} times their error")] if ratio else []


def summary_of(about: dict[str, Any], matrix: FittedMatrix, seen: dict[str, Any]) -> Summary:
    """Describe a matrix, given the summary of its fit."""
    factors, residuals = matrix.low_rank, seen["residuals"]
    values, n_entries = factors.values.tolist(), len(matrix.seen[1])
    sizes = {"n_rows": len(factors.left), "n_columns": len(factors.right), "n_entries": n_entries}
    record = about | {
        "rank": len(values),
        "residual": residuals[-1],
        "objective": seen["objective"],
        "n_iter": len(residuals),
        "converged": seen["converged"],
        "standardised": matrix.scales is not None,
        "times_worse_than_means": seen.get("times_worse_than_means"),
        "singular_values": values,
        "residuals": residuals,
        "validation": seen.get("validation", []),
        "reading": {},
        "training": sizes,
        "learned": learned(seen),
    }
    fields = [
        ("Matrix", "{n_rows:,} × {n_columns:,}, with {n_entries:,} entries".format(**sizes)),
        *[("Columns", "standardised")] * (matrix.scales is not None),
        ("Rank", len(values)),
        ("Singular values", " ".join(f"{x:.4g}" for x in values[:8]) + " …" * (len(values) > 8)),
        ("Relative residual", f"{residuals[-1]:.3g}"),
        ("Objective", f"{seen['objective']:.7g}"),
        ("Iterations", f"{len(residuals)}, {'not ' * (not seen['converged'])}converged"),
        *_failure(seen),
    ]
    return Summary(record, [Fields(fields)])


def of_errors(name: str, errors: dict[str, Any]) -> Summary:
    """Lay out the errors on held-out entries."""
    rows = [
        (label, f"{errors[prefix + 'rmse']:.4g}", f"{errors[prefix + 'mae']:.4g}")
        for label, prefix in ((name, ""), ("Offsets only", "baseline_"))
    ]
    unseen = (
        f"{errors['n_entries']:,} entries. {errors['n_unseen']:,} have a row or column that the "
        "model never saw, and get the offsets' prediction."
    )
    return Summary(errors, [TextTable(["Model", ">RMSE", ">MAE"], rows), "", unseen])
