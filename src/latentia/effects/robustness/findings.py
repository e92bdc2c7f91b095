"""Judge each effect by all the analyses, and say the verdict in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Floats
from latentia.core.methods import in_words
from latentia.effects.outcomes import Outcomes
from latentia.effects.robustness.following import Fate, Followed
from latentia.effects.robustness.specifications import Specification
from latentia.topics.measures.documents import shortened


class Verdict(StrEnum):
    """How an effect fares, from the firmest."""

    HOLDS = "holds throughout"
    WHERE_FOUND = "holds where found"
    SAME_SIGN = "same sign, not always clear"
    FRAGILE = "depends on the analysis"
    UNCLEAR = "never clear"
    UNSTABLE = "topic not found again"


@dataclass(frozen=True)
class Analysis:
    """What one specification made of each of the first model's topics.

    Each of ``figures`` is terms × topics, with NaN for a topic that was merged or lost.
    """

    specification: Specification
    followed: Sequence[Followed]
    figures: dict[str, Floats]


@dataclass(frozen=True)
class Study:
    """Analyses of the same effects.

    ``outcomes`` are the topics of the first, or the coded categories, and ``shown`` are judged.
    ``titles`` have each one's name or words, without its number.
    """

    analyses: Sequence[Analysis]
    outcomes: Outcomes
    titles: Sequence[str]
    shown: list[int]
    terms: list[str]
    level: float

    @property
    def is_coded(self) -> bool:
        """Whether the effects are on coded categories."""
        return self.outcomes.noun == "category"

    def figure(self, name: str, term: int, topic: int) -> Floats:
        """Return one figure of an effect, from each analysis."""
        return np.array([each.figures[name][term, topic] for each in self.analyses])

    def is_clear(self, term: int, topic: int) -> NDArray[np.bool_]:
        """Return whether each analysis has the effect, at a false discovery rate of 1 − level."""
        return self.figure("q_value", term, topic) <= 1 - self.level

    def title(self, topic: int) -> str:
        """Return a topic's number, with its name or its words."""
        return f"{topic}: {shortened(self.titles[topic], 32)}"


def finding(study: Study, term: int, topic: int) -> dict[str, Any]:
    """Return the row of one effect. ``estimate`` is the first analysis's."""
    every = study.figure("estimate", term, topic)
    is_found = ~np.isnan(every)
    is_clear = study.is_clear(term, topic)
    fates = [each.followed[topic].fate for each in study.analyses]
    estimates = every[is_found]
    return {
        "topic": topic,
        "name": study.outcomes.names[topic],
        "term": study.terms[term],
        "verdict": _verdict(estimates, is_clear[is_found], len(every)).value,
        "estimate": float(every[0]),
        "median": float(np.median(estimates)),
        "least": float(estimates.min()),
        "most": float(estimates.max()),
        "n_found": int(is_found.sum()),
        "n_clear": int(is_clear.sum()),
        **{f"n_{fate}": fates.count(fate) for fate in (Fate.SPLIT, Fate.MERGED, Fate.LOST)},
        "remarks": "; ".join(_remarks(study, topic, every, is_clear)),
    }


def _verdict(estimates: Floats, is_clear: NDArray[np.bool_], n_analyses: int) -> Verdict:
    # The first analysis finds its own topics, so it is no evidence that they come back.
    if 2 * (len(estimates) - 1) < n_analyses - 1:
        return Verdict.UNSTABLE
    if not is_clear.any():
        return Verdict.UNCLEAR
    if estimates.min() < 0 < estimates.max():
        return Verdict.FRAGILE
    if not is_clear.all():
        return Verdict.SAME_SIGN
    return Verdict.HOLDS if len(estimates) == n_analyses else Verdict.WHERE_FOUND


def _remarks(
    study: Study, topic: int, estimates: Floats, is_clear: NDArray[np.bool_]
) -> Iterator[str]:
    followed = [each.followed[topic] for each in study.analyses]
    rises, falls = is_clear & (estimates > 0), is_clear & (estimates < 0)
    events: dict[str, Any] = {}
    if rises.any() and falls.any():
        events |= {"clearly higher": rises, "clearly lower": falls}
    elif is_clear.any():
        is_unclear = ~is_clear & ~np.isnan(estimates)
        mostly = is_clear.sum() >= is_unclear.sum()
        events |= {"not clear": is_unclear} if mostly else {"clear only": is_clear}
    partners = sorted({k for each in followed for k in each.partners})
    merged = f"merged with {in_words(partners, 'or')}" if partners else Fate.MERGED
    for fate, label in ((Fate.SPLIT, "split"), (Fate.MERGED, merged), (Fate.LOST, "lost")):
        events[label] = np.array([each.fate is fate for each in followed])
    for label, happened in events.items():
        if happened.any():
            yield f"{label} in {happened.sum()}{_in_common(study, happened)}"


def _in_common(study: Study, happened: NDArray[np.bool_]) -> str:
    """Name the choices, but for the seed, that some analyses share and others do not."""
    choices = np.array([each.specification.choices()[:-1] for each in study.analyses])
    shared = [
        column[happened][0]
        for column in choices.T
        if len(set(column[happened])) == 1 < len(set(column))
    ]
    return f" ({', '.join(shared)})" if shared else ""
