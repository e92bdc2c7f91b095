"""The report on a completed matrix. Errors on the fit's own entries never pass for its quality."""

from typing import Any

from latentia.core.interface import Layout
from latentia.matrices import matching
from latentia.matrices.estimator import Completion, fit_of
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.overview import hit_of, only_ranks
from latentia.matrices.ranking.metrics import TOP
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.record import ChainRecord, FitRecord, SoftImputeRecord
from latentia.report.request import Request
from latentia.views.page import Basis, Chart, Fact, Page, Row, RowChart, Series, curve
from latentia.views.results import Figures


def _evaluated(model: Completion, data: Any) -> dict[Basis, Figures]:
    """Evaluate the entries that the fit never saw, and apart from them those that it did."""
    matrix, record = fit_of(model)
    entries = matching.located(matrix, record, data, Layout())
    seen = matrix.has_entries(entries.rows, entries.columns)
    parts = {Basis.HELD_OUT: ~seen, Basis.TRAINING: seen}
    return {basis: model.evaluate(entries.take(at)) for basis, at in parts.items() if at.any()}


def _errors(basis: Basis, errors: Figures) -> RowChart:
    rows = [
        Row(f"{key.upper()}, {label}", f"{errors[prefix + key]:.4g}", errors[prefix + key], ink=ink)
        for key in ("rmse", "mae")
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


def _ranking(figures: Figures) -> RowChart:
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


def _quality(figures: Figures) -> list[Fact]:
    """Return the headline figures of entries that the fit never saw."""
    values = {
        "RMSE": f"{figures['rmse']:.4g}",
        "RMSE of the offsets only": f"{figures['baseline_rmse']:.4g}",
    }
    if "coverage" in figures:
        mean = figures["log_likelihood"] / figures["n_entries"]
        kind = figures["likelihood_kind"]
        values["90% intervals hold"] = f"{figures['coverage']:.1%}"
        values["Their mean width"] = f"{figures['interval_width']:.4g}"
        values[f"Log {figures['likelihood_method']} per entry"] = (
            f"{mean:.4f} ({kind.replace('_', ' ')})"
        )
    return [Fact(name, value, Basis.HELD_OUT) for name, value in values.items()]


def _ending(record: FitRecord) -> list[Fact]:
    """Say how a fit ended. One chain can show drift, but never that it has converged."""
    n_steps = f"{len(record.residuals):,}"
    if not isinstance(record, ChainRecord):
        return [Fact("Converged" if record.converged else "Not converged", f"{n_steps} steps")]
    r_hat = f"{record.r_hat:.3f}" if record.r_hat else "unknown"
    return [Fact("Sweeps of one chain", n_steps), Fact("Split R̂", r_hat, Basis.TRAINING)]


def _fitting(matrix: FittedMatrix, record: FitRecord) -> list[Chart]:
    values = matrix.low_rank.values
    bars = Series("Singular value", range(1, len(values) + 1), values, "bar")
    caption = (
        "The strength of each factor in the predictions." if len(values) else "No factor is left."
    )
    charts = [Chart("spectrum", "Spectrum", caption, "Component", "Singular value", [bars])]
    caption = (
        "The misfit on the entries of the fit, as a share of their size. It shows whether the fit "
        "settled, and says nothing of how well the model predicts."
    )
    labels = "Iteration", "Relative residual"
    log = "y" if min(record.residuals) > 0 else ""
    points = enumerate(record.residuals, 1)
    charts += curve("residuals", "Convergence", caption, labels, points, log)
    caption = (
        "The error on entries that were held out to choose λ, so the best figure is a little "
        "flattering. That λ was then fitted to all the entries."
    )
    tried = record.validation if isinstance(record, SoftImputeRecord) else []
    labels = "Penalty λ", "RMSE"
    return charts + curve("penalty", "Choice of λ", caption, labels, tried, "x", Basis.HELD_OUT)


def _page_of_ranks(facts: list[Fact], matrix: PresenceMatrix, held_out: Figures | None) -> Page:
    """Return the report on entries of one value, which have no errors."""
    page = Page("Matrix completion", facts, notes=[only_ranks(matrix)])
    if not held_out or "ndcg" not in held_out:
        advice = "Give the report held-out entries of these rows to see how well it ranks."
        page.notes.append(advice)
        return page
    for label, key in ((f"Recall@{TOP}", "recall"), ("That of popularity", "popularity_recall")):
        facts.append(Fact(label, f"{held_out[key]:.4f}", Basis.HELD_OUT))
    page.results.append(_ranking(held_out))
    return page


def page_of(model: Completion, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or entries whose errors it is to show."""
    matrix, record = fit_of(model)
    errors = {} if data is None else _evaluated(model, data)
    facts = [
        Fact("Matrix", "{:,} × {:,}".format(*matrix.shape)),
        Fact("Entries in the fit", f"{matrix.n_entries:,}"),
        Fact("Rank", f"{model.rank_:,}"),
    ]
    if isinstance(matrix, PresenceMatrix):
        return _page_of_ranks(facts, matrix, errors.get(Basis.HELD_OUT))
    facts += _ending(record)
    page = Page("Matrix completion", facts, _fitting(matrix, record))
    page.results += [_errors(basis, each) for basis, each in errors.items()]
    if new := errors.get(Basis.HELD_OUT):
        facts += _quality(new)
        if "ndcg" in new:
            page.results.append(_ranking(new))
    elif errors:
        page.warnings.append(
            "Every entry given to this report was in the fit, so its errors say nothing of how "
            "well the model predicts. Give it entries that were held out."
        )
    else:
        page.notes.append(
            "Give the report some held-out entries to see how well the model predicts."
        )
    if not record.converged:
        page.warnings.append("The fit did not converge. Fit it again with more iterations.")
    if ratio := record.times_worse_than_means:
        page.warnings.append(
            f"On held-out entries, the model's error was {ratio:,.1f} times that of filling each "
            "column with its mean. Do not use its predictions."
        )
    return page
