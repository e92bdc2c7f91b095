"""The report on a completed matrix. Errors on the fit's own entries never pass for its quality."""

from dataclasses import replace
from typing import Any

from latentia.core.interface import Layout
from latentia.matrices import matching
from latentia.matrices.estimator import Completion, fit_of
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.overview import ending, hit_of, only_ranks
from latentia.matrices.ranking.metrics import TOP
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.record import ChainRecord, FitRecord, SoftImputeRecord
from latentia.report.request import Request
from latentia.views.page import Basis, Chart, Fact, Page, Row, RowChart, Series, curve
from latentia.views.results import Figures

_BASELINE = (
    "The baseline predicts the overall mean, plus an offset for the row and one for the column. "
    "It has no factors, so the model is of use only if it does better."
)
_POPULARITY = "The baseline offers every row the columns that have the most entries."
_MEASURES = {
    "rmse": "Root mean squared error, in the values' units. Large errors weigh most.",
    "mae": "Mean absolute error: how far a prediction is from the value, on average.",
    "ndcg": (
        f"Normalised discounted cumulative gain: the hits in a row's top {TOP}, the first places "
        "counting most. It is 1 for a perfect list."
    ),
    "recall": f"The share of a row's hits that are in its top {TOP}.",
}
_RANK = "The number of factors in the predictions."
_COVERAGE = "The share of new values that fell inside their 90% intervals. It should be near 90%."
_WIDTH = "In the values' units. Narrower is better, if the intervals hold."
_LIKELIHOOD = "The mean natural log of what the model gave each new value. Higher is better."
_R_HAT = "Whether the halves of the sampler's run predict alike. It should be under 1.1."


def _beside_baseline(
    figures: Figures, keys: tuple[str, ...], prefix: str, spelled: str
) -> list[Row]:
    """Return the model's row and then the baseline's, for each of some measures."""
    rows = []
    for key in keys:
        name = key.capitalize() if key == "recall" else key.upper()
        own, base = figures[key], figures[prefix + key]
        rows.append(Row(name, f"{own:{spelled}}", own, meaning=_MEASURES[key]))
        rows.append(Row(f"{name} of the baseline", f"{base:{spelled}}", base, ink="edge"))
    return rows


def _gain(errors: Figures) -> str:
    own, base = errors["rmse"], errors["baseline_rmse"]
    if own >= base:
        return "The model's RMSE is no lower than the baseline's."
    if own < base / 10:
        return "The model's RMSE is under a tenth of the baseline's."
    return f"The model's RMSE is {1 - own / base:.1%} lower than the baseline's."


def _evaluated(model: Completion, data: Any) -> dict[Basis, Figures]:
    """Evaluate the entries that the fit never saw, and apart from them those that it did."""
    matrix, record = fit_of(model)
    entries = matching.located(matrix, record, data, Layout())
    seen = matrix.has_entries(entries.rows, entries.columns)
    parts = {Basis.HELD_OUT: ~seen, Basis.TRAINING: seen}
    return {basis: model.evaluate(entries.take(at)) for basis, at in parts.items() if at.any()}


def _errors(basis: Basis, errors: Figures) -> RowChart:
    rows = _beside_baseline(errors, ("rmse", "mae"), "baseline_", ".4g")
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
            caption += f" {n_unseen:,} have a new row or column, and get offsets alone."
    key = {"main": "The model", "edge": "The baseline: row and column offsets alone"}
    finding = "" if basis is Basis.TRAINING else _gain(errors)
    caption += f" {_BASELINE}"
    return RowChart(name, title, caption, "Error", rows, basis, True, finding, key=key)


def _ranking(figures: Figures) -> RowChart:
    rows = _beside_baseline(figures, ("ndcg", "recall"), "popularity_", ".4f")
    caption = (
        f"Means over {figures['n_ranked_rows']:,} rows; higher is better. {hit_of(figures)} "
        f"{_POPULARITY}"
    )
    title = f"Each row's top {TOP}"
    key = {"main": "The model", "edge": "The baseline: popularity"}
    return RowChart("ranking", title, caption, "Score", rows, Basis.HELD_OUT, bars=True, key=key)


def _quality(figures: Figures) -> list[Fact]:
    """Return the headline figures of entries that the fit never saw."""
    values = [
        ("RMSE", f"{figures['rmse']:.4g}", _MEASURES["rmse"]),
        ("RMSE of the baseline", f"{figures['baseline_rmse']:.4g}", _BASELINE),
    ]
    if "coverage" in figures:
        mean = figures["log_likelihood"] / figures["n_entries"]
        kind = figures["likelihood_kind"].replace("_", " ")
        values += [
            ("90% intervals hold", f"{figures['coverage']:.1%}", _COVERAGE),
            ("Their mean width", f"{figures['interval_width']:.4g}", _WIDTH),
            (f"Log {figures['likelihood_method']} per entry", f"{mean:.4f} ({kind})", _LIKELIHOOD),
        ]
    return [Fact(name, value, Basis.HELD_OUT, meaning) for name, value, meaning in values]


def _steps(record: FitRecord) -> list[Fact]:
    """Say how long a fit ran. One chain can show drift, but never that it has converged."""
    n_steps = f"{len(record.residuals):,}"
    if not isinstance(record, ChainRecord):
        return [Fact("Converged" if record.converged else "Not converged", f"{n_steps} steps")]
    r_hat = f"{record.r_hat:.3f}" if record.r_hat else "unknown"
    return [Fact("Sweeps of one chain", n_steps), Fact("Split R̂", r_hat, Basis.TRAINING, _R_HAT)]


def _convergence(record: FitRecord) -> Chart:
    """Draw the misfit, with its verdict. The sweeps that a chain discarded stand apart."""
    caption = (
        "The misfit on the entries of the fit, as a share of their size. It shows whether the fit "
        "settled, and says nothing of how well the model predicts."
    )
    misfits = record.residuals
    steps = range(1, len(misfits) + 1)
    line = Series("Relative residual", steps, misfits)
    log = "y" if min(misfits) > 0 else ""
    labels = "Iteration", line.name
    chart = Chart(
        "residuals", "Convergence", caption, *labels, [line], log, finding=ending(record)[1]
    )
    if not isinstance(record, ChainRecord):
        return chart
    first = record.first_judged
    early = "Earlier sweeps" if record.n_discarded is None else "Discarded, to settle"
    series = [
        Series(early, steps[:first], misfits[:first], ink="edge"),
        Series("The sweeps that are judged", steps[first:], misfits[first:]),
    ]
    caption += (
        " A chain starts from a close fit, so its misfit may rise at first, and should then lie "
        "level. One chain cannot show a mode that it never reached."
    )
    return replace(chart, series=series[not first :], caption=caption, x_label="Sweep")


def _fitting(matrix: FittedMatrix, record: FitRecord) -> list[Chart]:
    values = matrix.low_rank.values
    bars = Series("Singular value", range(1, len(values) + 1), values, "bar")
    caption = (
        "The strength of each factor in the predictions." if len(values) else "No factor is left."
    )
    charts = [Chart("spectrum", "Spectrum", caption, "Component", "Singular value", [bars])]
    charts.append(_convergence(record))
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
    facts += [
        Fact(f"Recall@{TOP}", f"{held_out['recall']:.4f}", Basis.HELD_OUT, _MEASURES["recall"]),
        Fact(
            "That of the baseline",
            f"{held_out['popularity_recall']:.4f}",
            Basis.HELD_OUT,
            _POPULARITY,
        ),
    ]
    page.results.append(_ranking(held_out))
    return page


def page_of(model: Completion, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or entries whose errors it is to show."""
    matrix, record = fit_of(model)
    errors = {} if data is None else _evaluated(model, data)
    facts = [
        Fact("Matrix", "{:,} × {:,}".format(*matrix.shape)),
        Fact("Entries in the fit", f"{matrix.n_entries:,}"),
        Fact("Rank", f"{model.rank_:,}", meaning=_RANK),
    ]
    if isinstance(matrix, PresenceMatrix):
        return _page_of_ranks(facts, matrix, errors.get(Basis.HELD_OUT))
    facts += _steps(record)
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
    if not ending(record)[0]:
        page.warnings.append("The fit did not converge. Fit it again with more iterations.")
    if ratio := record.times_worse_than_means:
        page.warnings.append(
            f"On held-out entries, the model's error was {ratio:,.1f} times that of filling each "
            "column with its mean. Do not use its predictions."
        )
    return page
