"""A recipe is all that goes into a fit but its seed. Its figure is the mean over its fits."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.methods import in_words
from latentia.evaluation.settling import Entry
from latentia.text.model import LanguageModel


def is_seeded(model: object) -> bool:
    """Return whether a model was fitted here, by a method that a seed changes."""
    return (
        isinstance(model, LanguageModel)
        and model.training_counts() is not None
        and "random_state" in model.settings()
        and not model.scoring.is_baseline
    )


def _recipe(model: LanguageModel) -> str:
    settings, seen = model.settings() | {"random_state": None}, model.training_counts()
    recipe = model.kind, settings, model.lexicon.words, seen and seen.to_record()
    return json.dumps(recipe, sort_keys=True)


def found_among(models: Mapping[str, object]) -> list[list[str]]:
    """Group the models that were fitted from a seed, by all else that went into their fits."""
    groups: dict[str, list[str]] = {}
    for name, model in models.items():
        if isinstance(model, LanguageModel) and is_seeded(model):
            groups.setdefault(_recipe(model), []).append(name)
    return list(groups.values())


def is_repeat(first: object, second: object) -> bool:
    """Return whether two models are one fit, which would pass for two that agree."""
    if not (isinstance(first, LanguageModel) and isinstance(second, LanguageModel)):
        return first is second
    seed, other = (each.settings().get("random_state") for each in (first, second))
    has_one_seed = seed is not None and seed == other and is_seeded(first)
    return first is second or (has_one_seed and _recipe(first) == _recipe(second))


def check_group(name: str, fits: Mapping[str, object]) -> None:
    """Refuse a group that is empty or repeats a fit, and warn of one that mixes recipes."""
    if not fits:
        raise LatentiaError(f"{name}: the group is empty. Give it a fit from each of a few seeds.")
    for first, second in combinations(fits, 2):
        if is_repeat(fits[first], fits[second]):
            raise LatentiaError(
                f"{name}: {first} and {second} are the same fit, which would hide how much seeds "
                "vary. Fit each from its own seed."
            )
    ours = [each for each in fits.values() if isinstance(each, LanguageModel)]
    settings = [{"model": each.kind} | each.settings() for each in ours]
    keys = sorted({key for each in settings for key in each} - {"random_state"})
    if mixed := [k for k in keys if any(each.get(k) != settings[0].get(k) for each in settings)]:
        what = "model" if "model" in mixed else in_words(mixed)
        warn(
            f"The fits of {name} differ in their {what}, so they are not seeds of one recipe. "
            "Their mean is ranked all the same."
        )


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean log probability. One bound among exact figures makes it a bound."""
    loosest = next((each for each in estimates if each.kind != "exact"), estimates[0])
    return replace(
        loosest,
        per_document=np.mean([each.per_document for each in estimates], axis=0),
        n_unknown=max(each.n_unknown for each in estimates),
        # The fits are scored with one seed, so their errors are not taken to cancel.
        standard_error=float(np.mean([each.standard_error for each in estimates])),
        details={"n_fits": len(estimates)},
    )


def _mean_bracket(fits: Sequence[Entry]) -> Bracket | None:
    lowers = [fit.lower for fit in fits if fit.lower]
    uppers = [fit.upper for fit in fits if fit.upper]
    if len(lowers) < len(fits) or not any(fit.bracket for fit in fits):
        return None
    lower, estimate = _mean(lowers), _mean([fit.estimate for fit in fits])
    if lacking := next((fit for fit in fits if fit.upper is None), None):
        reason = lacking.bracket.withheld if lacking.bracket else "it is a lower bound only"
        return Bracket(lower, None, estimate, f"for {lacking.name}, {reason}")
    return Bracket(lower, _mean(uppers), estimate)


class Group(Entry):
    """The fits of one recipe, ranked as one. To narrow its bracket is to narrow each of theirs."""

    def __init__(self, name: str, fits: Sequence[Entry]) -> None:
        if {"lower_bound", "upper_bound"} <= {fit.estimate.kind for fit in fits}:
            raise LatentiaError(
                f"{name}: the mean of lower and upper bounds is neither. Give a group one kind."
            )
        bracketing = next((fit.bracketing for fit in fits if fit.bracketing), None)
        super().__init__(name, _mean([fit.estimate for fit in fits]), bracketing, fits=fits)
        self.is_seeded = True
        self.bracket = _mean_bracket(fits)

    def narrow(self, budget: Budget) -> None:
        """Bracket each fit afresh, in an equal share of any time."""
        deadline = time.monotonic() + (budget.max_seconds or math.inf)
        for n_done, fit in enumerate(self.fits):
            fit.narrow(budget.within(deadline, len(self.fits) - n_done))
        self.estimate = _mean([fit.estimate for fit in self.fits])
        self.bracket = _mean_bracket(self.fits)
