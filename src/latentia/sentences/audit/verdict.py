"""Say in plain words what an audit's figures are worth, and no more than they show."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.brackets.bounds import MOVED_ERRORS, margin
from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate, format_perplexity
from latentia.sentences.bounds.estimators import Measured
from latentia.sentences.data import Sentences

_ERRORS = 4  # standard errors taken off a figure before it counts as evidence


def proven_excess(sentences: Sentences, values: Floats, variances: Floats) -> float | None:
    """Return the sum of exp(value) over the distinct sentences, if it is surely above one."""
    if sentences.length_given and np.ptp(sentences.lengths):
        return None  # each length has a probability of one to share out
    rows = np.split(sentences.ids, sentences.starts[1:-1])
    places = {tuple(row.tolist()): place for place, row in enumerate(rows)}
    if any(later[: len(earlier)] == earlier for earlier, later in pairwise(sorted(places))):
        return None  # without end marks, one sentence can be the start of another
    distinct = list(places.values())
    with np.errstate(over="ignore", invalid="ignore"):
        least = np.exp(values - _ERRORS * np.sqrt(variances))[distinct].sum()
        return float(np.exp(values[distinct]).sum()) if least > 1 + 1e-4 else None


def _figure(estimate: Estimate) -> str:
    return format_perplexity(estimate).partition(" ")[2]


def _standing(name: str, figure: Estimate, both: Bracket | None) -> str:
    """Say where a model's perplexity lies."""
    if both and both.upper:
        return f"{name} perplexity is {both.span().removeprefix('= ')}."
    tightest = max(figure, both.lower if both else figure, key=lambda each: each.total)
    doubt = f" Its other bound is withheld: {both.withheld}." if both else ""
    return f"{name} perplexity is at most {_figure(tightest)}.{doubt}"


def overclaim(claim: Measured, brackets: Mapping[str, Bracket]) -> float | None:
    """Return the share by which the claimed perplexity is surely below what either model has."""
    own = margin(claim.variances, claim.estimate.details["n_samples"], _ERRORS)
    uppers = []
    for both in brackets.values():
        # An upper bound has been moved outwards already, and a gap that errs upwards does no harm.
        error = math.hypot(own, (_ERRORS - MOVED_ERRORS) * both.lower.standard_error)
        if both.upper is None or not claim.estimate.total > both.upper.total + error:
            return None
        uppers.append(both.upper.perplexity)
    return 1 - claim.estimate.perplexity / min(uppers) if uppers else None


def _unrefuted(claim: Measured, valid: Estimate, brackets: Mapping[str, Bracket]) -> str:
    lower = max([valid, *(both.lower for both in brackets.values())], key=lambda e: e.total)
    if claim.estimate.total <= lower.total:
        return "Here it is no better than a valid figure, which is the one to report."
    if brackets and all(both.upper for both in brackets.values()):
        return "Nothing here supports it, but it is too near the brackets to be refuted."
    return (
        "Nothing here supports it. The valid figures do not refute it either, since they "
        "limit the perplexity only from above."
    )


def verdict(
    figures: Mapping[str, Estimate],
    claim: Measured | None,
    brackets: Mapping[str, Bracket],
    sentences: Sentences,
) -> tuple[bool, str]:
    """Return whether the single-KL figure, if it is claimed, is refuted, and a short paragraph."""
    if figures["elbo"].kind == "not_a_bound":
        return False, "The model has faults, so none of these figures is a bound. Fix them first."
    name = "With one latent, the model's" if claim else "The model's"
    ordinary = _standing(name, figures["importance"], brackets.get("ordinary"))
    if claim is None:
        return False, ordinary
    claimed, valid = claim.estimate, figures["averaged_importance"]
    n_draws = claimed.details["n_draws"]
    grounds = []
    if excess := proven_excess(sentences, claimed.per_document, claim.variances):
        grounds.append(f"the probabilities it gives these sentences sum to {excess:.3f}")
    if share := overclaim(claim, brackets):
        nats = -math.log1p(-share) * claimed.n_tokens / len(sentences)
        grounds.append(
            f"it is {100 * share:.1f}% below the least "
            f"perplexity that either model can have, or {nats:.3f} nats a sentence"
        )
    standing = f"It is refuted: {', and '.join(grounds)}."
    averaged = f"With the states of {n_draws} latents averaged it is another model, whose"
    return bool(grounds), (
        f"{ordinary} {_standing(averaged, valid, brackets.get('averaged'))} The single-KL figure, "
        f"{_figure(claimed)}, is not a bound: it pays for one of those {n_draws} latents. "
        f"{standing if grounds else _unrefuted(claim, valid, brackets)}"
    )
