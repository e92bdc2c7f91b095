"""The report on a completed matrix. Errors on the fit's own entries never pass for its quality."""

from typing import Any

from latentia.matrices.entries import Entries
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking.metrics import TOP
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.reporting import hit_of, only_ranks
from latentia.views.page import Basis, Chart, Fact, Page, Row, RowChart, Series, curve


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
            f"On {errors['n_entries']:,} entries whose cells the fit never saw; lower is better."
        )
        if n_unseen := errors["n_unseen"]:
            caption += f" {n_unseen:,} have a new row or column, and get the offsets' prediction."
    return RowChart(name, title, caption, "Error", rows, basis, bars=True)


def _ranking(figures: dict[str, Any]) -> RowChart:
    rows = [
        Row(f"{name}, {label}", f"{figures[prefix + key]:.4f}", figures[prefix + key], ink=ink)
        for name, key in (("NDCG", "ndcg"), ("Recall", "recall"))
        for label, prefix, ink in (("model", "", "main"), ("popularity", "popularity_", "soft"))
    ]
    caption = (
        f"Means over {figures['n_ranked_rows']:,} rows; higher is better. {hit_of(figures)} "
        "Popularity offers the columns with the most entries."
    )
    title = f"Each row's top {TOP}"
    return RowChart("ranking", title, caption, "Score", rows, Basis.HELD_OUT, bars=True)


def _quality(figures: dict[str, Any]) -> list[Fact]:
    """Return the headline figures of entries that the fit never saw."""
    values = {
        "RMSE": f"{figures['rmse']:.4g}",
        "RMSE of the offsets only": f"{figures['baseline_rmse']:.4g}",
    }
    if "coverage" in figures:
        mean, kind = figures["log_likelihood"] / figures["n_entries"], figures["likelihood_kind"]
        values["90% intervals hold"] = f"{figures['coverage']:.1%}"
        values["Their mean width"] = f"{figures['interval_width']:.4g}"
        values[f"Log {figures['likelihood_method']} per entry"] = (
            f"{mean:.4f} ({kind.replace('_', ' ')})"
        )
    return [Fact(name, value, Basis.HELD_OUT) for name, value in values.items()]


def _ending(seen: dict[str, Any]) -> list[Fact]:
    """Say how a fit ended. One chain can show drift, but never that it has converged."""
    n_steps = f"{len(seen['residuals']):,}"
    if "n_draws" not in seen:
        return [Fact("Converged" if seen["converged"] else "Not converged", f"{n_steps} steps")]
    r_hat = f"{seen['r_hat']:.3f}" if seen["r_hat"] else "unknown"
    return [Fact("Sweeps of one chain", n_steps), Fact("Split R̂", r_hat, Basis.TRAINING)]


def _fitting(matrix: FittedMatrix, seen: dict[str, Any]) -> list[Chart]:
    values, residuals = matrix.low_rank.values, seen["residuals"]
    bars = Series("Singular value", range(1, len(values) + 1), values, "bar")
    caption = (
        "The strength of each factor in the predictions." if len(values) else "No factor is left."
    )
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


def _page_of_ranks(facts: list[Fact], value: float, held_out: dict[str, Any]) -> Page:
    """Return the report on entries of one value, which have no errors."""
    page = Page("Matrix completion", facts, [])
    page.notes.append(only_ranks(value))
    if "ndcg" in held_out:
        for label, key in (
            (f"Recall@{TOP}", "recall"),
            ("That of popularity", "popularity_recall"),
        ):
            facts.append(Fact(label, f"{held_out[key]:.4f}", Basis.HELD_OUT))
        page.results.append(_ranking(held_out))
    else:
        page.notes.append(
            "Give the report held-out entries of these rows to see how well it ranks."
        )
    return page


def page_of(
    matrix: FittedMatrix, seen: dict[str, Any], errors: dict[Basis, dict[str, Any]]
) -> Page:
    """Return the report, given the summary of the fit and the errors on each part of some data."""
    facts = [
        Fact("Matrix", f"{len(matrix.factors.left):,} × {len(matrix.factors.right):,}"),
        Fact("Entries in the fit", f"{len(matrix.seen[1]):,}"),
        Fact("Rank", f"{len(matrix.low_rank.values):,}"),
    ]
    if isinstance(matrix, PresenceMatrix):
        return _page_of_ranks(facts, matrix.blend.value, errors.get(Basis.HELD_OUT, {}))
    facts += _ending(seen)
    page = Page("Matrix completion", facts, _fitting(matrix, seen))
    page.results += [_errors(basis, each) for basis, each in errors.items()]
    if new := errors.get(Basis.HELD_OUT):
        facts += _quality(new)
        page.results += [_ranking(new)] if "ndcg" in new else []
    elif errors:
        page.warnings.append(
            "Every entry given to this report was in the fit, so its errors say nothing of how "
            "well the model predicts. Give it entries that were held out."
        )
    else:
        page.notes.append(
            "Give the report some held-out entries to see how well the model predicts."
        )
    if not seen["converged"]:
        page.warnings.append("The fit did not converge. Fit it again with more iterations.")
    if ratio := seen.get("times_worse_than_means"):
        page.warnings.append(
            f"On held-out entries, the model's error was {ratio:,.1f} times that of filling each "
            "column with its mean. Do not use its predictions."
        )
    return page
