"""Judge the numbers of topics that were tried, and state them as a table and as charts.

Likelihood alone fails both ways. On a few short texts it cannot tell two topics from four, and on
long ones it improves without end. Too few topics join themes, and too many split them, which shows
in their reliability, their health or their coherence.
"""

import math
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.methods import in_words
from latentia.core.storage.records import Amount, Count, Share, Size
from latentia.views.page import Basis, Chart, Series
from latentia.views.tables import Block, Right, Table


class Trial(TypedDict):
    """A number of topics that was tried, and the bits per token by which it is behind the best."""

    n_topics: Size
    perplexity: Amount | None
    kind: str
    method: str
    n_used: NotRequired[Count]
    bits: float | None
    low: float | None
    high: float | None
    within_noise: bool
    settled: NotRequired[bool]
    #: Means over the topics. One run has no reliability.
    reliability: NotRequired[Share | None]
    coherence: NotRequired[float | None]
    exclusivity: NotRequired[Share | None]
    #: The standard error of the mean coherence, over the topics.
    coherence_error: NotRequired[Amount | None]
    #: How many topics fail a health check.
    n_faulty: NotRequired[Count | None]
    #: Whether fewer topics predict better, beyond noise. Topics that have no fault and are more
    #: coherent are excused, as short texts can be best predicted by too few.
    overfits: NotRequired[bool]


#: Topics hold from this mean reliability, as some never come back, if no more than this
#: share of them fail a health check.
_RELIABLE = 0.8
_FAULTY = 0.25
_RELIABILITY_NOISE = 0.02  # of a mean, between two fits
#: The NPMI that topics must gain on one that predicts as well. Topics fitted to noise can come
#: back, but gain about half of this.
_THEMES = 0.05

#: The heading of each measure, and the caption of its chart.
_MEASURES = {
    "reliability": (
        "Reliability",
        "The mean correlation to expect of a topic's weights with a fit from another seed.",
    ),
    "coherence": (
        "Coherence (NPMI)",
        "How much more often than by chance a topic's ten likeliest words meet, from −1 to 1.",
    ),
    "exclusivity": (
        "Exclusivity",
        "How far a topic's ten likeliest words are its own. It tends to fall as topics are added.",
    ),
}


def _column(trials: Sequence[Trial], name: str) -> Floats:
    return np.array([trial.get(name) for trial in trials], float)


def _measured(trials: Sequence[Trial]) -> list[str]:
    return [name for name in _MEASURES if not np.isnan(_column(trials, name)).all()]


def _reliability(trial: Trial) -> float:
    return trial.get("reliability") or 0.0


def _coherence(trial: Trial) -> float:
    return trial.get("coherence") or 0.0


def _holds(trial: Trial) -> bool:
    n_faulty = trial.get("n_faulty") or 0
    is_sound = n_faulty <= _FAULTY * trial["n_topics"] and not trial.get("overfits")
    return is_sound and _reliability(trial) >= _RELIABLE


def _is_less_coherent(trial: Trial, trials: Sequence[Trial]) -> bool:
    """Tell whether fewer topics hold, and are more coherent by two standard errors."""
    reach = _coherence(trial) + 2 * (trial.get("coherence_error") or 0)
    fewer = (other for other in trials if other["n_topics"] < trial["n_topics"] and _holds(other))
    return any(_coherence(other) > reach for other in fewer)


def _has_themes(trial: Trial, trials: Sequence[Trial]) -> bool:
    """Tell whether a number is known to be better than one topic, or one was not tried.

    Topics that all have faults may predict better only because they are smoothed more.
    """
    one, has_sound_topic = trials[0], (trial.get("n_faulty") or 0) < trial["n_topics"]
    if one["n_topics"] > 1 or (has_sound_topic and not one["within_noise"]):
        return True
    return _coherence(trial) > _coherence(one) + _THEMES


def holding(trials: Sequence[Trial]) -> list[int]:
    """Return the numbers whose topics come back, with few faults and no loss of coherence."""
    held = (trial for trial in trials if _holds(trial) and _has_themes(trial, trials))
    return [trial["n_topics"] for trial in held if not _is_less_coherent(trial, trials)]


def candidates(trials: Sequence[Trial]) -> list[int]:
    """Return the numbers that the likelihood is to decide among."""
    if "reliability" not in _measured(trials):
        return [trial["n_topics"] for trial in trials]
    if found := holding(trials):
        return found
    left = (trial for trial in trials if not trial.get("overfits") and _has_themes(trial, trials))
    return [max(left, key=_reliability, default=trials[0])["n_topics"]]


def preferred(trials: Sequence[Trial]) -> int:
    """Choose among numbers that predict equally well, which are given from the smallest."""
    if "reliability" not in _measured(trials):
        return trials[0]["n_topics"]
    least = max(map(_reliability, trials)) - _RELIABILITY_NOISE
    steadiest = [trial for trial in trials if _reliability(trial) >= least]
    best = max(steadiest, key=_coherence)
    least = _coherence(best) - (best.get("coherence_error") or 0)
    return next(trial["n_topics"] for trial in steadiest if _coherence(trial) >= least)


def grounds(trials: Sequence[Trial], chosen: int) -> str:
    """Say what the choice rests on."""
    if "reliability" not in _measured(trials):
        return (
            f"The choice of {chosen} rests on likelihood alone, as one run has no reliability: it "
            "is the smallest number within noise of the best."
        )
    standard = (
        f"a mean reliability of at least {_RELIABLE} and at most {_FAULTY:.0%} faulty topics, "
        "without overfitting or a loss of coherence"
    )
    if chosen == 1:
        return (
            "The choice of 1 is weak. More topics predict no better or all have faults, and they "
            "read no better."
        )
    if not (held := holding(trials)):
        return (
            f"No number gave {standard}, so the choice of {chosen} is weak. It is the most "
            "reliable of those that do not overfit."
        )
    text = f"The choice of {chosen} rests first on topics that come back and read well: "
    if len(held) == 1:
        text += f"no other number gave {standard}."
    else:
        text += (
            f"{in_words(held)} gave {standard}. Of those it predicts best, within noise. Ties go "
            "to the more reliable, then the clearly more coherent, then the smaller."
        )
    best = min(trials, key=lambda trial: trial["perplexity"] or math.inf)["n_topics"]
    if not any(trial["within_noise"] for trial in trials if trial["n_topics"] in held):
        text += f" Likelihood alone would favour {best}."
    return text


def _verdict(trial: Trial, trials: Sequence[Trial], chosen: int) -> str:
    """Say that a number was chosen, or the first thing that speaks against it."""
    is_judged = trial.get("reliability") is not None
    verdicts = {
        "chosen": trial["n_topics"] == chosen,
        "overfits": trial.get("overfits"),
        "unreliable": is_judged and _reliability(trial) < _RELIABLE,
        "too many faults": is_judged and not _holds(trial),
        "less coherent": _is_less_coherent(trial, trials),
        "no better than one": is_judged and not _has_themes(trial, trials),
    }
    return next((verdict for verdict, is_so in verdicts.items() if is_so), "")


def blocks(trials: Sequence[Trial], chosen: int) -> list[Block]:
    """Return a row for each number that was tried, and the grounds of the choice."""
    columns = {
        "Topics": [str(trial["n_topics"]) for trial in trials],
        "Validation perplexity": [
            f"{'=' if trial['kind'] == 'exact' else '≤'} {trial['perplexity'] or math.inf:,.1f}"
            + (" *" if trial["within_noise"] else "  ")
            for trial in trials
        ],
    }
    for name in _measured(trials):
        values = _column(trials, name)
        columns[_MEASURES[name][0]] = ["" if np.isnan(x) else f"{x:.2f}" for x in values]
    if "coherence" in _measured(trials):
        faulty = (trial.get("n_faulty") for trial in trials)
        columns["Faulty"] = ["" if count is None else str(count) for count in faulty]
    marks = [_verdict(trial, trials, chosen) for trial in trials]
    rows = [list(row) for row in zip(*columns.values(), marks, strict=True)]
    key = "* marks a perplexity within noise of the best."
    return [Table([*map(Right, columns), ""], rows), "", f"{key} {grounds(trials, chosen)}"]


def charts(trials: Sequence[Trial], chosen: int) -> list[Chart]:
    """Return a chart of the perplexity, and one of each measure, by the number of topics."""
    if not trials:
        raise LatentiaError("This model's number of topics was given. Use choose_topics.")
    counts = _column(trials, "n_topics")
    figures = _column(trials, "perplexity")
    reach = figures * np.log(2) * (_column(trials, "high") - _column(trials, "bits"))
    close = _column(trials, "within_noise") == 1
    is_chosen = counts == chosen
    series = [
        Series("tried", counts, figures, error=reach),
        Series("within noise of the best", counts[close], figures[close], "point"),
        Series("chosen", counts[is_chosen], figures[is_chosen], "chosen"),
    ]
    label = "Validation perplexity"
    if any(trial["kind"] != "exact" for trial in trials):
        label += " (upper bound)"
    caption = (
        "Lower is better. A bar is the 95% interval of the difference from the best. "
        + grounds(trials, chosen)
    )
    made = [
        Chart("choice", "How many topics", caption, "Topics", label, series, "x", Basis.HELD_OUT)
    ]
    for name in _measured(trials):
        values = _column(trials, name)
        label, caption = _MEASURES[name]
        series = [
            Series("tried", counts, values),
            Series("chosen", counts[is_chosen], values[is_chosen], "chosen"),
        ]
        title = f"{label}, by the number of topics"
        made.append(Chart(f"choice-{name}", title, caption, "Topics", label, series, "x"))
    return made
