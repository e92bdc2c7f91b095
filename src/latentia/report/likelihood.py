"""The part of a report that brackets the perplexity of held-out documents."""

from typing import Any

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import CAVEAT, Bracket
from latentia.core.errors import LatentiaError, option
from latentia.core.interface import ScoringOptions
from latentia.core.validation import check_random_state
from latentia.evaluation.comparing import compare
from latentia.evaluation.subjects import Subject
from latentia.text.model import LanguageModel
from latentia.topics.model import TopicModel
from latentia.views.page import Basis, Fact, Page, RowChart

_NAME, _TOLERANCE, _MAX_SECONDS = "This model", 0.005, 60


def with_perplexity(model: object) -> LanguageModel:
    """Return a model that has a perplexity, or say where its held-out data goes instead."""
    if not isinstance(model, LanguageModel):
        raise LatentiaError(
            f"{type(model).__name__} has no perplexity. Give what it is to be scored on as the "
            f"report's data, and leave {option('held_out')} out."
        )
    return model


def _finding(both: Bracket) -> str:
    if both.estimate.kind == "exact":
        return "The figure is exact."
    if both.upper is None:
        return f"The true perplexity is at most this. The other bound is withheld: {both.withheld}."
    return f"The true perplexity lies between two bounds, {100 * both.width:.2g}% apart. {CAVEAT}"


def add(page: Page, model: LanguageModel, data: Any) -> None:
    """Add the bracket. The caller's word that the data is held out stands, unless it is untrue."""
    basis = Basis.HELD_OUT
    if isinstance(model, TopicModel):
        basis = model.fitted().basis_of(model.lexicon.read(data, type(model).__name__)) or basis
    if basis is not Basis.HELD_OUT:
        page.warnings.append(
            "Documents that the model was fitted to are among those given as held out, so their "
            "perplexity flatters it. Split the corpus before the fit."
        )
    n_jobs = getattr(model, "n_jobs", None)
    ranking = compare(
        {_NAME: model}, data, n_jobs=n_jobs, tolerance=_TOLERANCE, max_seconds=_MAX_SECONDS
    )
    brackets = {row.name: row.bracket for row in ranking if row.bracket}
    own = brackets.pop(_NAME, None)
    if own is None or own.upper is None:  # a ranking stops sampling once one side settles it
        options = ScoringOptions(check_random_state(0), n_jobs=n_jobs)
        own = Subject(model, data, "auto", None).bracket(options, Budget(_TOLERANCE, _MAX_SECONDS))
    rows = [own.to_row(_NAME)]
    rows += [each.to_row(name.capitalize(), "soft") for name, each in brackets.items()]
    caption = "Lower is better."
    if brackets:
        caption += " The baseline knows only how common each word is."
    caption += f" {ranking.event} Unknown tokens: {own.lower.n_unknown:,}."
    title = "Perplexity"
    page.facts.append(Fact(title, own.span(), basis))
    page.results.insert(
        0, RowChart("bracket", title, caption, title, rows, basis, finding=_finding(own))
    )
