"""Predict the codes from all that is known of the documents, and remark on the corrected fit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentia.core.errors import listed, option
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.correction.coded_fit import CodedFit, Predictions
from latentia.effects.coded.correction.features import Features
from latentia.effects.coded.correction.predicting import cross_fitted
from latentia.effects.coded.design import check_balance
from latentia.effects.notes import caution
from latentia.text.documents import Documents
from latentia.topics.measures.unmixing import word_shares
from latentia.topics.model import TopicModel

_FEW_CASES = 5  # with fewer, an interval says little more than that the category is rare


def features_of(model: TopicModel, documents: Documents, notes: list[str]) -> Features:
    """Gather the documents' topics, words and embeddings.

    A document's topics are its tokens' mean p(topic | word), which predicts as well as its inferred
    weights and takes no time. All words count, since a category may turn on one that a topic model
    leaves out, such as "not". Embeddings count even if the model was fitted without them.
    """
    vectors = documents.embeddings
    if vectors is None and model.takes_embeddings:
        vectors = model.read(documents).embeddings
        if vectors is None:
            caution(
                notes,
                "The model was fitted with embeddings, and these documents have none. The "
                f"intervals hold, but {option('embeddings')} would narrow them.",
            )
    topics = model.fitted_topics()
    tokens = documents.counts @ word_shares(topics.topic_word, topics.shares)
    return Features.of(model.lexicon.searchable(documents)[0], tokens, vectors)


def predicted(
    model: TopicModel,
    documents: Documents,
    codes: Codes,
    rng: np.random.Generator,
    notes: list[str],
) -> Predictions:
    """Predict each category in each document, and warn of a sample that does not look random."""
    features = features_of(model, documents, notes)
    check_balance(codes, features.topics, notes)
    sources = ["topics", "words"]
    sources += ["embeddings"] * (features.embeddings is not None)
    sources += ["model-labelled codes"] * (codes.predictions is not None)
    return Predictions(cross_fitted(features, codes, rng), tuple(sources), model.topic_word_)


def remark_on(fit: CodedFit, notes: list[str]) -> None:
    """Name what too few coded documents speak for, and say what the model was worth."""
    if unseen := np.flatnonzero(np.isnan(fit.effects["estimate"]).all(axis=1)).tolist():
        labels = f" Labels with under two: {listed(rare)}." if (rare := _hardly_coded(fit)) else ""
        caution(
            notes,
            "Terms with too few coded documents for an estimate: "
            f"{listed([fit.estimands[n].term for n in unseen])}.{labels} Merge rare labels, or "
            "code more documents.",
        )
    cases = zip(fit.codes.categories, fit.values.sum(axis=0), strict=True)
    if few := [name for name, n_cases in cases if n_cases < _FEW_CASES]:
        notes.append(
            f"Categories with under {_FEW_CASES} coded cases: {listed(few)}. Their intervals allow "
            "for that, and say more than their estimates."
        )
    if fit.scope == "corpus" and fit.sample.covariates.cluster is not None:
        notes.append("Clusters do not change an interval for this corpus alone.")
    if len(fit.used) < len(fit.sample.rows) and (worth := fit.typical("worth")) is not None:
        notes.append(
            f"With the model, the {len(fit.used):,} coded documents are as precise as about "
            f"{_rounded(worth)} alone, for the median estimate. {_halving(fit)}"
        )


def _halving(fit: CodedFit) -> str:
    if (more := fit.typical("more_to_halve")) is not None:
        return f"About {_rounded(more)} more would halve its interval."
    n_coded, n_rows = len(fit.used), len(fit.sample.rows)
    more = round(1 / (1 / n_rows + (1 / n_coded - 1 / n_rows) / 4)) - n_coded
    return (
        f"About {_rounded(more)} more would halve its interval for this corpus alone "
        f"({option('scope', 'corpus')}). To halve that for a wider population, the corpus itself "
        "would have to be larger."
    )


def _rounded(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"


def _hardly_coded(fit: CodedFit) -> Sequence[str]:
    found = []
    for name, cells in fit.sample.table.items():
        if fit.scenarios.is_labels(name):
            counts = pd.Series(cells[fit.weighting.rows]).value_counts()
            labels = fit.scenarios.usual(name)
            found += [f"{name}={label}" for label in labels if counts.get(label, 0) < 2]
    return found
