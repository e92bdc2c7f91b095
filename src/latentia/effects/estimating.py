"""``estimate_effects``: from a model, documents and a formula to effects with intervals."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.core.errors import LatentiaError, listed
from latentia.core.interface import Storable, require
from latentia.core.validation import Seed, check_choice, check_float, check_random_state
from latentia.effects.covariates import Covariates
from latentia.effects.formulas import Formula
from latentia.effects.measuring import DESIGNS, Measurement, design_for, measure
from latentia.effects.regression import Regression
from latentia.effects.result import Effects
from latentia.effects.sample import Notes, Sample, select
from latentia.effects.terms import Terms
from latentia.io.frames import index_of
from latentia.text.counts import integer_counts
from latentia.text.lexicon import as_input
from latentia.topics.inference.scoring import without_impossible
from latentia.topics.model import TopicModel

#: A refit has changed an effect if by so many standard errors, and by this part of its size.
_CHANGED_ERRORS, _CHANGED_PART = 3.0, 0.35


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
    fitted, parsed, notes = topic_model(model), Formula(formula), Notes()
    design = check_choice("design", design, ("auto", *DESIGNS))
    level, rng = check_float("level", level, 0.5, 0.9999), check_random_state(random_state)
    documents, _ = fitted.lexicon.cut(as_input(corpus, fitted.lexicon))
    counts = fitted.lexicon.read(documents, type(fitted).__name__).counts
    design = design_for(fitted, counts, notes) if design == "auto" else design
    counts, _ = without_impossible(counts, fitted.topic_word_)
    counts = counts if design == "fixed" else integer_counts(counts)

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
    measurement = measure(fitted, counts, sample, design, rng, notes)
    effects = Effects(
        terms, design, level, regression, sample, measurement, covariates, counts, notes
    )
    _remark_on_terms(effects, terms, sample, notes)
    if design != "fixed":
        _remark_on_changes(effects, regression, measurement, sample, notes)
    return effects


def _remark_on_terms(effects: Effects, terms: Terms, sample: Sample, notes: Notes) -> None:
    for factor in terms.factors:
        for period in factor.cycles:
            notes.add(f"{factor.name} repeats with a period of {period:g}.")
    blank = np.isnan(effects.coefficients.variance).all(axis=1)
    if not blank.any():
        return
    alone = []
    for name, cells in sample.table.items():
        if name in terms.formula.labelled or isinstance(cells, pd.Categorical):
            spread = pd.Series(sample.clusters).groupby(np.asarray(cells)).nunique()
            alone += [f"{name}={label}" for label in spread.index[spread == 1]]
    unit = "cluster" if sample.n_clusters < sample.n_documents else "document"
    labels = f" Labels with one {unit}: {listed(alone)}." * bool(alone)
    notes.warn(
        f"Terms that rest on one {unit}, and so have no interval: "
        f"{listed([terms.names[n] for n in np.flatnonzero(blank)])}.{labels} Merge rare labels."
    )


def _remark_on_changes(
    effects: Effects, regression: Regression, measured: Measurement, sample: Sample, notes: Notes
) -> None:
    """Say where the refit matters more than sampling does, which the interval does not show."""
    own, (given, _) = effects.coefficients, regression.solve(measured.as_given[sample.rows])
    larger = np.maximum(np.abs(own.estimate), np.abs(given))
    limit = np.maximum(_CHANGED_ERRORS * np.sqrt(own.variance), _CHANGED_PART * larger)
    _, changed = np.nonzero(np.abs(own.estimate - given) > limit)
    if topics := [k for k in measured.topics.kept if k in changed]:
        notes.add(
            f"Topics whose effects depend on just where their edges are drawn: {listed(topics)}. "
            "That is usual for a topic of common words. Compare the fixed design."
        )
