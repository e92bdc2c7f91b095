"""``estimate_effects``: from a model, documents and a formula to effects with intervals."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.errors import LatentiaError, listed
from latentia.core.interface import Storable, require
from latentia.core.validation import Seed, check_choice, check_float, check_random_state
from latentia.effects.averages import estimands
from latentia.effects.covariates import Covariates
from latentia.effects.formulas.parsing import Formula
from latentia.effects.formulas.terms import Terms
from latentia.effects.notes import caution
from latentia.effects.refits.designs import METHODS, design_for, measure
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import Regression
from latentia.effects.result import Effects
from latentia.effects.sample import select
from latentia.effects.scenarios import Scenarios
from latentia.io.frames import index_of
from latentia.text.counts import integer_counts
from latentia.text.lexicon import as_input
from latentia.topics.inference.scoring import without_impossible
from latentia.topics.model import TopicModel

#: A refit has changed an effect if by so many standard errors, and by this part of its size.
_CHANGED_ERRORS = 3.0
_CHANGED_PART = 0.35


def topic_model(model: object, name: object = None) -> TopicModel:
    """Return a model that has topics, or say that it has none. ``name`` is its file's."""
    if isinstance(model, TopicModel):
        return model
    if not isinstance(model, Storable):
        require(model, Storable)
    reason = (
        f"{type(model).__name__} has no topics to estimate effects on. Fit lda, plsa or mixture."
    )
    raise LatentiaError(reason if name is None else f"{name}: {reason}")


def estimate_effects(
    model: object,
    corpus: Any,
    formula: str,
    data: Any = None,
    cluster: Any = None,
    random_state: Seed = 0,
    *,
    weights: Any = None,
    design: str = "auto",
    level: float = 0.95,
) -> Effects:
    """Estimate how covariates change each topic's share of a document.

    Regressing a model's own weights would shrink the effects of short documents towards zero. This
    regresses weights that are unbiased at any length.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
        Fitted, imported or made from parameters.
    corpus : Corpus, data frame, or documents in any other form
    formula : str
        The covariates, as in ``"treatment + party + bs(year, df=5)"``.
    data : data frame or dict of columns, optional
        Covariates with a row for each document. By default, the corpus's columns. Rows are matched
        by the text, ids and columns that they share with the corpus, and by a pandas index. Plain
        lists and arrays are taken in order. The same holds for ``cluster`` and ``weights``.
    cluster : str, or a label for each document, optional
        What makes documents depend on each other, such as their author. Passages are clustered by
        their document unless this is given.
    random_state : int, Generator or None
        For the refits and the split.
    weights : str, or a number for each document, optional
        Survey weights.
    design : {"auto", "refit", "split", "fixed"}
        "refit" includes the topics' uncertainty. "split" finds topics anew in half of the
        documents, and estimates on the others. "fixed" takes the topics as given. "auto" is "fixed"
        for topics made from parameters or fitted to other documents, and else "refit".
    level : float
        Of the intervals.

    Returns
    -------
    Effects
        With ``to_frame()``, predicted shares, contrasts and plots.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
    >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
    >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
    >>> effects.to_frame().query("term == 'banker'")[["topic", "estimate", "lower"]].round(2)
       topic  estimate  lower
    1      0      -0.5  -0.58
    3      1       0.5   0.42
    """
    model = topic_model(model)
    parsed = Formula(formula)
    design = check_choice("design", design, ("auto", *METHODS))
    level = check_float("level", level, 0.5, 0.9999)
    rng = check_random_state(random_state)
    notes: list[str] = []

    passages, _ = model.lexicon.cut(as_input(corpus, model.lexicon))
    documents = model.lexicon.read(passages, type(model).__name__)
    if design == "auto":
        design = design_for(model, documents.counts, notes)
    counts, _ = without_impossible(documents.counts, model.topic_word_)
    if design != "fixed":
        counts = integer_counts(counts)

    covariates = Covariates.of(documents, index_of(corpus), data, cluster, weights)
    splitter = rng if design == "split" else None
    sample = select(covariates, parsed, counts.sum(axis=1), splitter, notes)
    terms = Terms(parsed, sample.table, len(sample.rows))
    regression = Regression(
        terms.matrix(),
        terms.names,
        sample.clusters,
        sample.survey_weights,
        sample.parts,
        terms.grouping(),
    )
    measurement = measure(model, replace(documents, passages=counts), sample, design, rng, notes)
    scenarios = Scenarios(terms, sample.weights)
    fit = TopicFit(sample, scenarios, regression, *estimands(scenarios), level, measurement)
    _remark_on_terms(fit, terms, notes)
    if design != "fixed":
        _remark_on_changes(fit, notes)
    return Effects(
        formula=formula,
        terms=terms.names,
        design=design,
        method=fit.method,
        level=level,
        n_documents=sample.n_documents,
        n_clusters=sample.n_clusters,
        left_out=sample.left_out,
        notes=notes,
        fit=fit,
        of_model=model.methods(),
    )


def _remark_on_terms(fit: TopicFit, terms: Terms, notes: list[str]) -> None:
    """State the period of each cycle, and name the terms that have no interval."""
    for factor in terms.factors:
        notes += [f"{factor.name} repeats with a period of {each:g}." for each in factor.cycles]
    blank = np.flatnonzero(np.isnan(fit.coefficients.variance).all(axis=1))
    if not len(blank):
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


def _remark_on_changes(fit: TopicFit, notes: list[str]) -> None:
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
