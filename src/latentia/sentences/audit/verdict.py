"""Say in plain words what an audit's figures are worth, and no more than they show."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.estimate import Estimate, format_perplexity
from latentia.sentences.data import Sentences

_ERRORS = 4  # standard errors taken off each sentence's figure before it counts as evidence


def proven_excess(sentences: Sentences, values: Floats, variances: Floats) -> float | None:
    """Return the sum of exp(value) over the distinct sentences, if it is surely above one."""
    if sentences.event.length_given and np.ptp(sentences.lengths):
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


def verdict(figures: Mapping[str, Estimate], n_draws: int, excess: float | None) -> str:
    """Return a short paragraph."""
    if figures["elbo"].kind == "not_a_bound":
        return "The model has faults, so none of these figures is a bound. Fix them first."
    ordinary = (
        f"With one latent, the model's perplexity is at most {_figure(figures['importance'])}."
    )
    if n_draws == 1:
        return f"{ordinary} Nothing is averaged over one draw, so every figure is a valid bound."
    claimed, valid = figures["averaged_single_kl"], figures["averaged_importance"]
    if excess is not None:
        standing = f"It is refuted: the probabilities it gives these sentences sum to {excess:.3f}."
    elif claimed.total > valid.total:
        standing = (
            "Nothing here supports it. The valid figures do not refute it either, since they "
            "limit the perplexity only from above."
        )
    else:
        standing = "Here it is no better than the valid figure, which is the one to report."
    return (
        f"{ordinary} With the states of {n_draws} latents averaged it is another model, whose "
        f"perplexity is at most {_figure(valid)}. The single-KL figure, {_figure(claimed)}, is not "
        f"a bound: it pays for one of those {n_draws} latents. {standing}"
    )
