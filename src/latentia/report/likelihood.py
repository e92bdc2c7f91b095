"""The part of a report that brackets the perplexity of held-out documents."""

import time
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

from latentia.core import progress
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import CAVEAT, Bracket
from latentia.core.errors import LatentiaError, LatentiaWarning, option
from latentia.core.interface import ScoringOptions
from latentia.core.validation import check_random_state
from latentia.evaluation.subjects import Subject
from latentia.report.pacing import affordable, has_latents, search_seconds, size_of
from latentia.text.lexicon import as_input
from latentia.text.model import LanguageModel
from latentia.topics.model import TopicModel
from latentia.views.page import Basis, Fact, Page, RowChart

_TOLERANCE = 0.005
#: Seconds in all; for a first round of samples, which later ones must outgrow; and for a search.
_MAX_SECONDS, _FIRST_SECONDS, MAX_SEARCH_SECONDS = 55, 20, 25
_ENCODING = 3  # times its samples, which a first round takes where it fits a proposal to each text
TOO_SLOW = "it would take longer than a report allows, and `latentia score` can give it"
PERPLEXITY = (
    "How many equally likely words the model is in effect choosing among, for each token. Lower is "
    "better, and only figures for the same tokens can be compared."
)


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


def _bracketed(model: LanguageModel, given: Any) -> tuple[Any, Bracket]:
    """Return as many of the documents as there is time for, and their bracket or one bound."""
    deadline = time.monotonic() + _MAX_SECONDS
    budget = Budget(_TOLERANCE, _MAX_SECONDS)
    search = search_seconds(model, given) if has_latents(model) else 0.0
    can_bracket = search <= MAX_SEARCH_SECONDS

    def first_round(some: Any) -> Bracket:
        subject = Subject(model, some, "auto", None)
        if not search:
            return subject.bracket(_options(model), budget.within(0))
        bound = subject.estimate(replace(_options(model), n_samples=model.scoring.first_samples))
        return Bracket(bound, None, bound, TOO_SLOW)

    def trial(some: Any) -> None:
        # What is wrong with the documents is said once, of those that are scored in the end.
        quietly = warnings.catch_warnings(action="ignore", category=LatentiaWarning)
        with quietly, progress.silenced(), suppress(LatentiaError):
            first_round(some)

    scored = affordable(trial, given, _FIRST_SECONDS / (_ENCODING if search and can_bracket else 1))
    if not can_bracket:
        return scored, first_round(scored)
    subject = Subject(model, scored, "auto", None)
    return scored, subject.bracket(_options(model), budget.within(deadline - search))


def _options(model: LanguageModel) -> ScoringOptions:
    """Return options with one seed, so that document completion has one split."""
    return ScoringOptions(check_random_state(0), n_jobs=getattr(model, "n_jobs", None))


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
    given = as_input(data, model.lexicon)
    scored, own = _bracketed(model, given)
    rows = [own.to_row("This model")]
    if not model.scoring.is_baseline:
        baseline = model.baseline(scored, own.estimate, model.training_counts(), _options(model))
        row = Bracket.of_exact(baseline).to_row("Unigram baseline", "soft")
        rows.append(replace(row, meaning="It knows only how common each word is."))
    name = title = "Perplexity"
    if size_of(scored) < size_of(given):
        part = f"{size_of(scored):,} of the {size_of(given):,}"
        name += f" of {part}"
        page.warnings.append(
            f"To keep to its time, this report scored an even sample of {part} held-out documents. "
            "For a figure to publish, score them all with `latentia score` or `latentia.bracket`."
        )
    caption = f"Lower is better. {own.lower.event} Unknown tokens: {own.lower.n_unknown:,}."
    page.facts.append(Fact(name, own.span(), basis, PERPLEXITY))
    page.results.insert(
        0, RowChart("bracket", title, caption, title, rows, basis, finding=_finding(own))
    )
