"""What people read of a completed matrix, in a notebook, a terminal or a report."""

from collections.abc import Iterator, Mapping
from typing import Any

from latentia.matrices.drift import Drift
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.record import ChainRecord, FitRecord, SoftImputeRecord, SVTRecord
from latentia.views.tables import Block, Fields

_SHOWN = 8  # singular values, which fit on a line


def only_ranks(matrix: PresenceMatrix) -> str:
    """Say what a model of entries with one value gives."""
    return (
        f"Every value is {matrix.blend.value:g}, so the model ranks by which cells are filled. "
        "Its predictions are scores that order a row's columns. They are neither values nor "
        "probabilities."
    )


def hit_of(figures: Mapping[str, Any]) -> str:
    """Say which held-out entries a ranking is to find."""
    if "rmse" not in figures:
        return "A hit is any held-out entry."
    return f"A hit is a held-out value of {figures['liked_from']:g} or more."


def ending(record: FitRecord) -> tuple[bool, str]:
    """Return whether a fit had settled, and the grounds. One chain can never prove that it has."""
    n_steps = len(record.residuals)
    if not isinstance(record, ChainRecord):
        verdict = "met" if record.converged else "did not meet"
        grounds = f"The fit {verdict} its tolerance in {n_steps:,} iterations."
        if n_steps > 1 and (before := record.residuals[-2]):
            grounds += f" The last changed the misfit by {record.residuals[-1] / before - 1:+.2%}."
        return record.converged, grounds
    judged = record.residuals[record.first_judged :]
    if not (drift := Drift.of(judged)) or record.r_hat is None:
        return False, "The chain did not converge: it has too few sweeps to tell."
    is_settled = record.converged and not drift.is_clear
    verdict = "shows no clear drift" if is_settled else "did not converge"
    return is_settled, (
        f"The chain {verdict}. Over its last {len(judged):,} sweeps the misfit {drift}. Their "
        f"split R̂ is {record.r_hat:.3f}, where over 1.1 would be a fault."
    )


def overview(matrix: FittedMatrix, record: FitRecord) -> list[Block]:
    """Return the size, the spectrum and how the fit ended."""
    size = "Matrix", "{:,} × {:,}, with {:,} entries".format(*matrix.shape, matrix.n_entries)
    if isinstance(matrix, PresenceMatrix):
        return [Fields([size, ("Rank", len(matrix.factors.values))]), "", only_ranks(matrix)]
    grounds = ["", ending(record)[1]] if isinstance(record, ChainRecord) else []
    return [Fields([size, *_fields(matrix, record)]), *grounds]


def _fields(matrix: FittedMatrix, record: FitRecord) -> Iterator[tuple[str, object]]:
    if matrix.scales:
        yield "Columns", "standardised"
    if isinstance(record, SoftImputeRecord) and record.weighted:
        yield "Penalty", "weighted by counts"
    if matrix.limits:
        yield "Predictions", "clipped to the observed range"
    values = [f"{value:.4g}" for value in matrix.low_rank.values]
    yield "Rank", len(values)
    yield "Singular values", " ".join(values if len(values) <= _SHOWN else [*values[:_SHOWN], "…"])
    yield "Relative residual", f"{record.residuals[-1]:.3g}"
    if isinstance(record, SVTRecord | SoftImputeRecord):
        verdict = "converged" if record.converged else "not converged"
        yield "Objective", f"{record.objective:.7g}"
        yield "Iterations", f"{len(record.residuals)}, {verdict}"
    elif isinstance(record, ChainRecord):
        verdict = "no clear drift in its one chain" if ending(record)[0] else "not converged"
        yield "Draws", f"{record.n_draws} kept, of rank {record.n_components}"
        yield "Sweeps", f"{len(record.residuals)}, {verdict}"
        yield "Split R̂", f"{record.r_hat:.3f}" if record.r_hat else "too few sweeps to tell"
    if ratio := record.times_worse_than_means:
        yield "Worse than column means", f"{ratio:,.1f} times their error"
