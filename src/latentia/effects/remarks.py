"""What a reader should know of a fit's terms."""

from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from latentia.core.errors import listed
from latentia.effects.averages import leading
from latentia.effects.fit import Fit
from latentia.effects.notes import caution
from latentia.effects.refits.topic_fit import TopicFit

#: A refit has changed an effect if by so many standard errors, and by this part of its size.
_CHANGED_ERRORS = 3.0
_CHANGED_PART = 0.35
_LITTLE_FREEDOM = 5.0  # degrees, below which an interval is a third wider than its error says
_POWER = 0.8  # the usual aim of a study


def on_terms(fit: Fit, notes: list[str]) -> None:
    """State the period of each cycle, and name the terms that have no interval."""
    terms = fit.scenarios.terms
    for factor in terms.factors:
        notes += [f"{factor.name} repeats with a period of {each:g}." for each in factor.cycles]
    own = slice(-len(terms.names), None)
    lacking = {name: np.isnan(fit.effects[name][own]).all(axis=1) for name in ("estimate", "lower")}
    if not len(blank := np.flatnonzero(lacking["lower"] & ~lacking["estimate"])):
        return
    alone = []
    for name, cells in terms.table.items():
        if fit.scenarios.is_labels(name):
            spread = pd.Series(fit.sample.clusters).groupby(np.asarray(cells)).nunique()
            alone += [f"{name}={label}" for label in spread.index[spread == 1]]
    unit = "cluster" if fit.sample.n_clusters < fit.sample.n_documents else "document"
    labels = f" Labels with one {unit}: {listed(alone)}." if alone else ""
    caution(
        notes,
        f"Terms that rest on one {unit}, and so have no interval: "
        f"{listed([terms.names[n] for n in blank])}.{labels} Merge rare labels.",
    )


def on_clusters(fit: Fit, notes: list[str]) -> None:
    """Name the effects that so few clusters speak for that only a large one could be found.

    That can be so among many clusters, if only two or three of them are treated.
    """
    if fit.sample.covariates.cluster is None:
        return
    places = leading(fit.estimands)
    coefficients, residuals = fit.solution
    found = fit.regression.estimate(fit.combinations[places], coefficients[:, :1], residuals[:, :1])
    is_weak = found.degrees_of_freedom[:, 0] < _LITTLE_FREEDOM
    weak = [n for n in compress(places, is_weak) if not np.isnan(fit.effects["lower"][n]).all()]
    if weak and (kept := list(fit.outcomes.kept)):
        own = {name: figures[weak[0], kept] for name, figures in fit.effects.items()}
        reach = (own["upper"] - own["lower"]) / 2
        least = np.nanmedian(reach + ndtri(_POWER) * own["standard_error"])
        terms = [fit.estimands[n].term for n in weak]
        notes.append(
            f"There are too few clusters to find any but a large effect of {listed(terms)}. For "
            f"the median {fit.outcomes.noun}, that of {terms[0]!r} would have to be about "
            f"{least:.2g} to be found four times in five. Finding none shows little."
        )


def on_changes(fit: TopicFit, notes: list[str]) -> None:
    """Say where the refit matters more than sampling does, which the interval does not show."""
    refitted = fit.coefficients
    given, _ = fit.regression.solve(fit.measurement.as_given[fit.sample.rows])
    larger = np.maximum(np.abs(refitted.estimate), np.abs(given))
    limit = np.maximum(_CHANGED_ERRORS * np.sqrt(refitted.variance), _CHANGED_PART * larger)
    _, changed = np.nonzero(np.abs(refitted.estimate - given) > limit)
    if topics := [k for k in fit.measurement.topics.kept if k in changed]:
        notes.append(
            f"Topics whose effects depend on just where their edges are drawn: {listed(topics)}. "
            "That is usual for a topic of common words. Compare the fixed design."
        )
