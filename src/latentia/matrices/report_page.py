"""The report on a completed matrix. Errors on the fit's own entries never pass for its quality."""

from typing import Any

from latentia.core.page import Basis, Chart, Fact, Page, Row, RowChart, Series, curve
from latentia.matrices.entries import Entries
from latentia.matrices.fitted import FittedMatrix


def apart(matrix: FittedMatrix, entries: Entries) -> dict[Basis, Entries]:
    """Divide located entries into those that the fit saw and the rest, leaving out empty parts."""
    is_seen = matrix.has_entries(entries.rows, entries.columns)
    parts = {Basis.HELD_OUT: ~is_seen, Basis.TRAINING: is_seen}
    return {basis: entries.take(chosen) for basis, chosen in parts.items() if chosen.any()}


def _errors(basis: Basis, errors: dict[str, Any]) -> RowChart:
    rows = [
        Row(
            f"{name.upper()}, {label}",
            f"{errors[prefix + name]:.4g}",
            errors[prefix + name],
            ink=ink,
        )
        for name in ("rmse", "mae")
        for label, prefix, ink in (("model", "", "main"), ("offsets only", "baseline_", "soft"))
    ]
    if basis is Basis.TRAINING:
        name, title = "training", "Error on entries of the fit"
        caption = (
            f"The model was fitted to these {errors['n_entries']:,} entries, so this is no measure "
            "of how well it predicts."
        )
    else:
        name, title = "held-out", "Error on new entries"
        caption = (
            f"On {errors['n_entries']:,} entries whose cells the fit never saw; lower is better. "
            f"{errors['n_unseen']:,} have a new row or column, and get the offsets' prediction."
        )
    return RowChart(name, title, caption, "Error", rows, basis, bars=True)


def _fitting(matrix: FittedMatrix, seen: dict[str, Any]) -> list[Chart]:
    values, residuals = matrix.low_rank.values, seen["residuals"]
    bars = Series("Singular value", range(1, len(values) + 1), values, "bar")
    left = "The singular values that are" if len(values) else "Nothing is"
    caption = f"{left} left after shrinking."
    charts = [Chart("spectrum", "Spectrum", caption, "Component", "Singular value", [bars])]
    caption = (
        "The misfit on the entries of the fit, as a share of their size. It shows whether the fit "
        "settled, and says nothing of how well the model predicts."
    )
    labels, log = ("Iteration", "Relative residual"), "y" * (min(residuals) > 0)
    charts += curve("residuals", "Convergence", caption, labels, enumerate(residuals, 1), log)
    caption = (
        "The error on entries that were held out to choose λ, so the best figure is a little "
        "flattering. That λ was then fitted to all the entries."
    )
    labels, points = ("Penalty λ", "RMSE"), seen.get("validation", [])
    return charts + curve("penalty", "Choice of λ", caption, labels, points, "x", Basis.HELD_OUT)


def page_of(
    matrix: FittedMatrix, seen: dict[str, Any], errors: dict[Basis, dict[str, Any]]
) -> Page:
    """Return the report, given the summary of the fit and the errors on each part of some data."""
    facts = [
        Fact("Matrix", f"{len(matrix.factors.left):,} × {len(matrix.factors.right):,}"),
        Fact("Entries in the fit", f"{len(matrix.seen[1]):,}"),
        Fact("Rank", f"{len(matrix.low_rank.values):,}"),
        Fact(
            "Converged" if seen["converged"] else "Not converged",
            f"{len(seen['residuals']):,} steps",
        ),
    ]
    page = Page("Matrix completion", facts, _fitting(matrix, seen))
    page.results += [_errors(basis, each) for basis, each in errors.items()]
    if new := errors.get(Basis.HELD_OUT):
        facts.append(Fact("RMSE", f"{new['rmse']:.4g}", Basis.HELD_OUT))
        facts.append(
            Fact("RMSE of the offsets only", f"{new['baseline_rmse']:.4g}", Basis.HELD_OUT)
        )
    elif errors:
        page.warnings.append(
            "Every entry given to this report was in the fit, so its errors say nothing of how "
            "well the model predicts. Give it entries that were held out."
        )
    else:
        page.notes.append(
            "Give the report some held-out entries to see how well the model predicts."
        )
    if ratio := seen.get("times_worse_than_means"):
        page.warnings.append(
            f"On held-out entries, the model's error was {ratio:,.1f} times that of filling each "
            "column with its mean. Do not use its predictions."
        )
    return page
