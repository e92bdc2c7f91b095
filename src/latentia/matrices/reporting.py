"""What ``show``, ``score`` and the report say of a completed matrix."""

from typing import Any

from latentia.core.display import Block, Fields, Summary, TextTable
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking.metrics import TOP
from latentia.matrices.ranking.presence import PresenceMatrix

_OPTIONAL = "objective", "weighted", "n_components", "n_draws", "r_hat"


def learned(seen: dict[str, Any]) -> dict[str, float]:
    """Return the settings that a fit ended with, under the names of their attributes."""
    return {f"{name}_": float(seen[name]) for name in ("tau", "step", "penalty") if name in seen}


def only_ranks(value: float) -> str:
    """Say what a model of entries with one value gives."""
    return (
        f"Every value is {value:g}, so the model ranks by which cells are filled. Its predictions "
        "are scores that order a row's columns. They are neither values nor probabilities."
    )


def _failure(seen: dict[str, Any]) -> list[tuple[str, str]]:
    ratio = seen.get("times_worse_than_means")
    return [("Worse than column means", f"{ratio:,.1f} times their error")] if ratio else []


def _course(seen: dict[str, Any]) -> list[tuple[str, str]]:
    """Say how a fit ended."""
    n_iter = len(seen["residuals"])
    if "n_draws" not in seen:
        ending = f"{n_iter}, {'not ' * (not seen['converged'])}converged"
        return [("Objective", f"{seen['objective']:.7g}"), ("Iterations", ending)]
    verdict = "no sign of drift in its one chain" if seen["converged"] else "not converged"
    return [
        ("Draws", f"{seen['n_draws']} kept, of rank {seen['n_components']}"),
        ("Sweeps", f"{n_iter}, {verdict}"),
        ("Split R̂", f"{seen['r_hat']:.3f}" if seen["r_hat"] else "too few sweeps to tell"),
    ]


def summary_of(about: dict[str, Any], matrix: FittedMatrix, seen: dict[str, Any]) -> Summary:
    """Describe a matrix, given the summary of its fit."""
    factors, residuals = matrix.low_rank, seen["residuals"]
    values, n_entries = factors.values.tolist(), len(matrix.seen[1])
    sizes = {"n_rows": len(factors.left), "n_columns": len(factors.right), "n_entries": n_entries}
    size = ("Matrix", "{n_rows:,} × {n_columns:,}, with {n_entries:,} entries".format(**sizes))
    if isinstance(matrix, PresenceMatrix):
        own: dict[str, Any] = {"rank": len(values), "only_value": matrix.blend.value}
        own |= {"reading": {}, "training": sizes, "learned": {}}
        blocks: list[Block] = [Fields([size, ("Rank", len(values))]), ""]
        return Summary(about | own, [*blocks, only_ranks(matrix.blend.value)])
    record = about | {
        "rank": len(values),
        "residual": residuals[-1],
        **{name: seen[name] for name in _OPTIONAL if name in seen},
        "n_iter": len(residuals),
        "converged": seen["converged"],
        "standardised": matrix.scales is not None,
        "clipped": matrix.limits is not None,
        "times_worse_than_means": seen.get("times_worse_than_means"),
        "singular_values": values,
        "residuals": residuals,
        "validation": seen.get("validation", []),
        "reading": {},
        "training": sizes,
        "learned": learned(seen),
    }
    fields = [
        size,
        *[("Columns", "standardised")] * (matrix.scales is not None),
        *[("Penalty", "weighted by counts")] * bool(seen.get("weighted")),
        *[("Predictions", "clipped to the observed range")] * (matrix.limits is not None),
        ("Rank", len(values)),
        ("Singular values", " ".join(f"{x:.4g}" for x in values[:8]) + " …" * (len(values) > 8)),
        ("Relative residual", f"{residuals[-1]:.3g}"),
        *_course(seen),
        *_failure(seen),
    ]
    return Summary(record, [Fields(fields)])


def hit_of(figures: dict[str, Any]) -> str:
    """Say which held-out entries a ranking is to find."""
    if "rmse" not in figures:
        return "A hit is any held-out entry."
    return f"A hit is a held-out value of {figures['liked_from']:g} or more."


def _of_ranking(name: str, figures: dict[str, Any]) -> list[Block]:
    rows = [
        (label, f"{figures[prefix + 'ndcg']:.4f}", f"{figures[prefix + 'recall']:.4f}")
        for label, prefix in ((name, ""), ("Popularity", "popularity_"))
    ]
    method = (
        f"Means over {figures['n_ranked_rows']:,} rows, each ranking all the columns that it had "
        f"no entry in. {hit_of(figures)}"
    )
    return ["", TextTable(["Ranking", f">NDCG@{TOP}", f">Recall@{TOP}"], rows), "", method]


def _of_doubt(figures: dict[str, Any]) -> list[Block]:
    total, kind = figures["log_likelihood"], figures["likelihood_kind"].replace("_", " ")
    held = f"{figures['coverage']:.1%} of the entries; mean width {figures['interval_width']:.4g}"
    likelihood = f"{total / figures['n_entries']:.4f} per entry, {total:,.2f} in all ({kind})"
    pairs = [("90% intervals hold", held), (f"Log {figures['likelihood_method']}", likelihood)]
    return ["", Fields(pairs)]


def _of_presence(name: str, figures: dict[str, Any]) -> list[Block]:
    counts = (
        "{n_entries:,} entries, all of one value, so there is no error to measure. "
        "{n_in_training:,} are in cells of the fit, and are left out. {n_unseen:,} have a row or "
        "column that the model never saw: a new row's are left out, and a new column's are missed."
    ).format(**figures)
    if "ndcg" not in figures:
        return [
            counts,
            "",
            "That leaves nothing to rank. Hold out some entries of the fitted rows.",
        ]
    return [counts, *_of_ranking(name, figures)]


def of_errors(name: str, errors: dict[str, Any]) -> Summary:
    """Lay out the errors on held-out entries."""
    if "rmse" not in errors:
        return Summary(errors, _of_presence(name, errors))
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
    blocks: list[Block] = [TextTable(["Model", ">RMSE", ">MAE"], rows), "", unseen]
    blocks += _of_doubt(errors) if "coverage" in errors else []
    return Summary(errors, blocks + (_of_ranking(name, errors) if "ndcg" in errors else []))
