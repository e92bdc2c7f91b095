"""The report on a completed matrix."""

from __future__ import annotations

from typing import Any

from latentia.core.page import Chart, Page, Series, curve


def page_of(model: Any, data: Any) -> Page:
    """Return the report. Held-out entries add their errors."""
    seen, values = model._summary, model.singular_values_
    facts = [
        ("Matrix", f"{len(model.row_vectors_):,} × {len(model.column_vectors_):,}"),
        ("Entries", f"{len(model._seen[1]):,}"),
        ("Rank", f"{model.rank_:,}"),
        ("Converged" if model.converged_ else "Not converged", f"{model.n_iter_:,} steps"),
    ]
    if data is not None:
        errors = model.evaluate(data)
        facts += [
            ("RMSE of the input", f"{errors['rmse']:.4g}"),
            ("Offsets only", f"{errors['baseline_rmse']:.4g}"),
        ]
    bars = Series("Singular value", range(1, len(values) + 1), values, "bar")
    caption = (
        "The singular values that are left after shrinking."
        if len(values)
        else "Nothing is left after shrinking."
    )
    charts = [Chart("spectrum", "Spectrum", caption, "Component", "Singular value", [bars])]
    caption = "The misfit on the observed entries, as a share of their size."
    charts += curve(
        "residuals",
        "Convergence",
        caption,
        ("Iteration", "Relative residual"),
        enumerate(seen["residuals"], 1),
        "y" * (min(seen["residuals"]) > 0),
    )
    caption = "The error on a tenth of the entries, held out. The best λ was fitted again, to all."
    charts += curve(
        "penalty", "Choice of λ", caption, ("Penalty λ", "RMSE"), seen.get("validation", []), "x"
    )
    return Page("Matrix completion", facts, charts)
