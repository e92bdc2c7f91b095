"""The part of a report that brackets the perplexity of held-out documents."""

from typing import Any

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.reporting import CAVEAT, bracket_row
from latentia.core.errors import LatentiaError
from latentia.core.interface import Recogniser, Scorable, ScoringOptions
from latentia.core.page import Basis, Fact, Page, RowChart
from latentia.core.validation import check_random_state
from latentia.evaluation.subjects import Subject

_BUDGET = Budget(tolerance=0.005, max_seconds=60)


def scorable(model: object) -> Scorable:
    """Return a model that has a likelihood, or say where its held-out data goes instead."""
    if not isinstance(model, Scorable):
        raise LatentiaError(
            f"{type(model).__name__} has no perplexity. Give what it is to be scored on as the "
            "report's data (INPUT), and leave held_out (--held-out) out."
        )
    return model


def add(page: Page, model: Scorable, data: Any) -> None:
    """Add the bracket. The caller's word that the data is held out stands, unless it is untrue."""
    basis = (model.basis_of(data) if isinstance(model, Recogniser) else None) or Basis.HELD_OUT
    if basis is not Basis.HELD_OUT:
        page.warnings.append(
            "Documents that the model was fitted to are among those given as held out, so their "
            "perplexity flatters it. Split the corpus before the fit."
        )
    options = ScoringOptions(check_random_state(0), n_jobs=getattr(model, "n_jobs", None))
    both = Subject(model, data, "auto", None).bracket(options, _BUDGET)
    if both.estimate.kind == "exact":
        finding = "The figure is exact."
    elif both.upper is None:
        finding = (
            f"The true perplexity is at most this. The other bound is withheld: {both.withheld}."
        )
    else:
        finding = (
            f"The true perplexity lies between these two bounds, which are {both.width:.2%} apart. "
            f"{CAVEAT}"
        )
    caption = f"Lower is better. {both.lower.event} Unknown tokens: {both.lower.n_unknown:,}."
    rows = [bracket_row("This model", both)]
    page.facts.append(Fact("Perplexity", both.span(), basis))
    page.results.insert(
        0, RowChart("bracket", "Perplexity", caption, "Perplexity", rows, basis, finding=finding)
    )
