"""``estimate_effects``: from a model, documents and a formula to effects with intervals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError, option
from latentia.core.validation import Seed, check_choice, check_float, check_random_state
from latentia.effects import remarks
from latentia.effects.averages import estimands
from latentia.effects.coded.correction import fitting
from latentia.effects.coded.correction.coded_fit import SCOPES, CodedFit
from latentia.effects.coded.inputs import with_topics
from latentia.effects.coded.sheets.reading import codes_of
from latentia.effects.covariates import Covariates
from latentia.effects.formulas.parsing import Formula
from latentia.effects.formulas.terms import Terms
from latentia.effects.refits.designs import DESIGNS, design_for, measure
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import Regression
from latentia.effects.result import Effects
from latentia.effects.sample import Sample, select
from latentia.effects.scenarios import Scenarios
from latentia.io.frames import index_of
from latentia.text.counts import integer_counts
from latentia.text.documents import Documents
from latentia.text.embeddings.attaching import attach
from latentia.text.lexicon import as_input
from latentia.topics.inference.scoring import without_impossible
from latentia.topics.model import TopicModel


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
    between_runs: bool = True,
    level: float = 0.95,
    codes: Any = None,
    scope: str = "population",
    embeddings: Any = None,
    missing: Any = None,
    types: Any = None,
    client: Any = None,
) -> Effects:
    """Estimate how covariates change each topic's share of words, or each category's of documents.

    Regressing a model's own weights would shrink the effects of short documents towards zero. This
    regresses weights that are unbiased at any length. With ``codes``, it estimates what the coders
    would have found in the whole corpus, with intervals that hold however poor the model is.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
        Fitted, imported or made from parameters.
    corpus : Corpus, data frame, or documents in any other form
    formula : str
        The covariates, as in ``"treatment + party + bs(year, df=5)"``. ``"1"`` gives the
        prevalence.
    data : data frame or dict of columns, optional
        Covariates with a row for each document. By default, the corpus's columns. Rows are matched
        by the text, ids and columns that they share with the corpus, and by a pandas index. Plain
        lists and arrays are taken in order. The same holds for ``cluster`` and ``weights``.
    cluster : str, or a label for each document, optional
        What makes documents depend on each other, such as their author. Passages are clustered by
        their document unless this is given.
    random_state : int, Generator or None
        For the refits, the split, and the folds of a correction.
    weights : str, or a number for each document, optional
        Survey weights.
    design : {"auto", "refit", "split", "fixed"}
        "refit" includes the topics' uncertainty. "split" finds topics anew in half of the
        documents, and estimates on the others. "fixed" takes the topics as given. "auto" is "fixed"
        for topics made from parameters or fitted to other documents, and else "refit".
    between_runs : bool
        Whether a refit's intervals include the variation between runs. Without it they are for this
        model's own topics, and another seed's effects may lie far outside them.
    level : float
        Of the intervals.
    codes : path, data frame, Codes, or a list of them, optional
        What coders found in a random sample, as for :func:`read_codes`. Model-labelled codes of the
        whole corpus may come beside people's, and then serve as predictions.
    scope : {"population", "corpus"}
        Whether intervals are for a wider population of such documents, or with ``codes`` for this
        corpus alone.
    embeddings : array, data frame or path, optional
        A vector for each document. With ``codes`` they help even a model of words alone.
    missing, types : optional
        As for :func:`read_corpus`, for the columns of ``data``.
    client : dask.distributed.Client or address, optional
        Run the refits to halves, and any other runs, on this cluster. The result is the same.

    Returns
    -------
    Effects
        With ``to_frame()``, predicted shares, contrasts and plots.

    Notes
    -----
    The rows of ``data`` are matched by the first of these that applies:

    1. The documents' text or ids, with other shared columns to tell copies apart.
    2. The pandas index, if the documents came from a frame or a Series.
    3. Other shared columns, if they tell the rows apart.
    4. Their order.

    There is a warning for under 20 clusters, for near-duplicate topics, and for these:

    - A document with no known word, or a missing covariate, cluster or weight, is left out.
    - A label with one document, or within one cluster, gets no interval.
    - A topic with under five tokens gets no effects.
    - A seeded topic that the refit moves away from its seed words has no name in the results.
    - With a ``refit_similarity`` under 0.75, a topic's intervals may be too narrow. Under 0.9 there
      is a note.

    With too few clusters, a note says how large an effect could be found, and ``words`` warns if no
    word could stand out. A note also marks an effect that the refit changes by over a third and
    three standard errors. That is usual for a topic of common words, whose edges are vague.

    A label may have 2,000 levels, an interaction 2,000 combinations, a curve a ``df`` of 200, and a
    formula 2,100 terms. With two large labels, the time grows with the square of the documents.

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

    With the codes of every other document, the effect is on a category.

    >>> import pandas as pd
    >>> codes = pd.DataFrame({"row": range(0, 40, 2), "pets": [1, 0] * 10})
    >>> effects = estimate_effects(model, texts, "1", codes=codes)
    >>> effects.to_frame()[["name", "measure"]]
       name                        measure
    0  pets  category's share of documents
    """
    model = with_topics(model)
    parsed = Formula(formula)
    design = check_choice("design", design, ("auto", *DESIGNS))
    scope = check_choice("scope", scope, tuple(SCOPES))
    level = check_float("level", level, 0.5, 0.9999)
    _check_options(codes is not None, design, scope)
    name = type(model).__name__
    if codes is None:
        passages, _ = model.lexicon.cut(as_input(model.embedded(corpus, embeddings), model.lexicon))
        documents = model.lexicon.read(passages, name)
    else:
        documents = model.lexicon.read(attach(corpus, embeddings, model.lexicon), name)
    covariates = Covariates.of(
        documents, index_of(corpus), data, cluster, weights, missing=missing, types=types
    )
    rng = check_random_state(random_state)
    study = _Study(model, documents, covariates, parsed, level, rng, [])
    fit = (
        study.of_topics(design, between_runs, client)
        if codes is None
        else study.of_categories(codes, scope)
    )
    return Effects.of(fit, study.notes, model.methods())


def _check_options(has_codes: bool, design: str, scope: str) -> None:
    if has_codes and design not in ("auto", "fixed"):
        raise LatentiaError(
            f"With codes, the topics only help to predict them, and need no {design}. Leave out "
            f"{option('design', design)}."
        )
    if scope == "corpus" and not has_codes:
        raise LatentiaError(
            f"An interval for this corpus alone is for what coders would find in it. Give "
            f"{option('codes')}, or leave out {option('scope', scope)}."
        )


@dataclass(frozen=True)
class _Study:
    """What both kinds of fit are made from. Each adds its remarks to ``notes``."""

    model: TopicModel
    documents: Documents
    covariates: Covariates
    formula: Formula
    level: float
    rng: np.random.Generator
    notes: list[str]

    def of_topics(self, design: str, between_runs: bool, client: Any) -> TopicFit:
        model, documents, notes = self.model, self.documents, self.notes
        if design == "auto":
            design = design_for(model, documents.counts, notes)
        counts, _ = without_impossible(documents.counts, model.topic_word_)
        if design != "fixed":
            counts = integer_counts(counts)
        splitter = self.rng if design == "split" else None
        sample = select(self.covariates, self.formula, counts.sum(axis=1), splitter, notes)
        scenarios, regression = self._regression(sample)
        documents = replace(documents, passages=counts)
        measurement = measure(
            model, documents, sample, design, between_runs, self.rng, notes, client
        )
        fit = TopicFit(
            sample, scenarios, regression, *estimands(scenarios), self.level, measurement
        )
        remarks.on_terms(fit, notes)
        remarks.on_clusters(fit, notes)
        if design != "fixed":
            remarks.on_changes(fit, notes)
        return fit

    def of_categories(self, given: Any, scope: str) -> CodedFit:
        documents, notes = self.documents, self.notes
        codes = codes_of(given, documents)
        notes += codes.notes
        lengths = documents.lengths.clip(min=1)  # coders can read what has no word that is known
        sample = select(self.covariates, self.formula, lengths, None, notes)
        scenarios, regression = self._regression(sample)
        predictions = fitting.predicted(self.model, documents, codes, self.rng, notes)
        fit = CodedFit(
            sample,
            scenarios,
            regression,
            *estimands(scenarios),
            self.level,
            codes,
            predictions,
            scope,
        )
        remarks.on_terms(fit, notes)
        remarks.on_clusters(fit, notes)
        fitting.remark_on(fit, notes)
        return fit

    def _regression(self, sample: Sample) -> tuple[Scenarios, Regression]:
        terms = Terms(self.formula, sample.table, len(sample.rows))
        regression = Regression(
            terms.matrix(),
            terms.names,
            sample.clusters,
            sample.survey_weights,
            sample.parts,
            terms.grouping(),
        )
        return Scenarios(terms, sample.weights), regression
