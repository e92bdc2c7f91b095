"""What ``show`` and ``score`` print of a completed matrix."""

from typing import Any

from latentia.cli.summary import Summary
from latentia.matrices.estimator import Completion, fit_of
from latentia.matrices.overview import hit_of, overview
from latentia.matrices.ranking.metrics import TOP
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.record import ChainRecord, FitRecord, SoftImputeRecord, SVTRecord
from latentia.views.results import Figures
from latentia.views.tables import Block, Fields, Right, Table


def _of_solver(record: FitRecord) -> tuple[dict[str, Any], dict[str, float]]:
    """Return the figures that only one kind of fit has, and the settings that it ended with."""
    if isinstance(record, SVTRecord):
        return {"objective": record.objective}, {"tau_": record.tau, "step_": record.step}
    if isinstance(record, SoftImputeRecord):
        weighted = {"weighted": True} if record.weighted else {}
        return {"objective": record.objective} | weighted, {"penalty_": record.penalty}
    if isinstance(record, ChainRecord):
        sizes = {"n_components": record.n_components, "n_draws": record.n_draws}
        return sizes | {"r_hat": record.r_hat}, {}
    return {}, {}


def of_fit(model: Completion) -> Summary:
    """Return the rank, the spectrum and how the fit ended."""
    matrix, record = fit_of(model)
    figures, learned = _of_solver(record)
    about = {"model": model.kind, "settings": model.settings(), "rank": model.rank_}
    if isinstance(matrix, PresenceMatrix):
        about["only_value"] = matrix.blend.value
    else:
        about |= {
            "residual": model.residual_,
            **figures,
            "n_iter": model.n_iter_,
            "converged": record.converged,
            "standardised": model.scale_,
            "clipped": matrix.limits is not None,
            "times_worse_than_means": record.times_worse_than_means,
            "singular_values": model.singular_values_.tolist(),
            "residuals": record.residuals,
            "validation": record.validation if isinstance(record, SoftImputeRecord) else [],
        }
    sizes = {"n_rows": matrix.shape[0], "n_columns": matrix.shape[1], "n_entries": matrix.n_entries}
    about |= {"reading": {}, "training": sizes, "learned": learned}
    return Summary(about, overview(matrix, record))


def _of_ranking(name: str, figures: Figures) -> list[Block]:
    rows = [
        (label, f"{figures[prefix + 'ndcg']:.4f}", f"{figures[prefix + 'recall']:.4f}")
        for label, prefix in ((name, ""), ("Popularity", "popularity_"))
    ]
    method = (
        f"Means over {figures['n_ranked_rows']:,} rows, each ranking all the columns that it had "
        f"no entry in. {hit_of(figures)}"
    )
    headings = "Ranking", Right(f"NDCG@{TOP}"), Right(f"Recall@{TOP}")
    return ["", Table(headings, rows), "", method]


def _of_intervals(figures: Figures) -> list[Block]:
    total = figures["log_likelihood"]
    kind = figures["likelihood_kind"].replace("_", " ")
    held = f"{figures['coverage']:.1%} of the entries; mean width {figures['interval_width']:.4g}"
    likelihood = f"{total / figures['n_entries']:.4f} per entry, {total:,.2f} in all ({kind})"
    pairs = [("90% intervals hold", held), (f"Log {figures['likelihood_method']}", likelihood)]
    return ["", Fields(pairs)]


def _of_presence(name: str, figures: Figures) -> list[Block]:
    counts = (
        "{n_entries:,} entries, all of one value, so there is no error to measure. "
        "{n_in_training:,} are in cells of the fit, and are left out. {n_unseen:,} have a row or "
        "column that the model never saw: a new row's are left out, and a new column's are missed."
    ).format(**figures)
    if "ndcg" not in figures:
        remedy = "That leaves nothing to rank. Hold out some entries of the fitted rows."
        return [counts, "", remedy]
    return [counts, *_of_ranking(name, figures)]


def of_errors(name: str, errors: Figures) -> Summary:
    """Lay out the errors on held-out entries."""
    if "rmse" not in errors:
        return Summary(dict(errors), _of_presence(name, errors))
    rows = [
        (label, f"{errors[prefix + 'rmse']:.4g}", f"{errors[prefix + 'mae']:.4g}")
        for label, prefix in ((name, ""), ("Offsets only", "baseline_"))
    ]
    unseen = (
        f"{errors['n_entries']:,} entries. {errors['n_unseen']:,} have a row or column that the "
        "model never saw, and get the offsets' prediction."
    )
    if n_seen := errors["n_in_training"]:
        unseen += f" {n_seen:,} are in cells of the fit, which flatters the model."
    blocks: list[Block] = [Table(["Model", Right("RMSE"), Right("MAE")], rows), "", unseen]
    if "coverage" in errors:
        blocks += _of_intervals(errors)
    if "ndcg" in errors:
        blocks += _of_ranking(name, errors)
    return Summary(dict(errors), blocks)
