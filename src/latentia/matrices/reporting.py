"""What ``show``, ``score`` and the report say of a completed matrix."""

from typing import Any

from latentia.core.display import Fields, Summary, TextTable
from latentia.core.page import Chart, Page, Series, curve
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


def page_of(matrix: FittedMatrix, seen: dict[str, Any], errors: dict[str, Any]) -> Page:
    """Return the report, given the summary of the fit and any errors on other entries."""
    values, residuals = matrix.low_rank.values, seen["residuals"]
    facts = [
        ("Matrix", f"{len(matrix.factors.left):,} × {len(matrix.factors.right):,}"),
        ("Entries", f"{len(matrix.seen[1]):,}"),
        ("Rank", f"{len(values):,}"),
        ("Converged" if seen["converged"] else "Not converged", f"{len(residuals):,} steps"),
        *_failure(seen),
    ]
    if errors:
        facts.append(("RMSE of the input", f"{errors['rmse']:.4g}"))
        facts.append(("Offsets only", f"{errors['baseline_rmse']:.4g}"))
    bars = Series("Singular value", range(1, len(values) + 1), values, "bar")
    left = "The singular values that are" if len(values) else "Nothing is"
    caption = f"{left} left after shrinking."
    charts = [Chart("spectrum", "Spectrum", caption, "Component", "Singular value", [bars])]
    caption = "The misfit on the observed entries, as a share of their size."
    labels, log = ("Iteration", "Relative residual"), "y" * (min(residuals) > 0)
    charts += curve("residuals", "Convergence", caption, labels, enumerate(residuals, 1), log)
    caption = "The error on a tenth of the entries, held out. The best λ was fitted again, to all."
    labels, points = ("Penalty λ", "RMSE"), seen.get("validation", [])
    charts += curve("penalty", "Choice of λ", caption, labels, points, "x")
    return Page("Matrix completion", facts, charts)
