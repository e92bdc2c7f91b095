"""The report on word vectors: a map of them, and all that the page needs to find neighbours."""

from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.report.maps import principal_axes
from latentia.report.request import Request
from latentia.vectors.glove import GloVe
from latentia.vectors.space import Space
from latentia.vectors.tasks import Score
from latentia.views import page as views
from latentia.views.page import Basis, Fact, Page, Row, RowChart

_MAX_MAPPED = 1500  # words: t-SNE takes seconds for these, and more would hide each other
_MIN_FOR_TSNE = 20  # words; fewer are placed on their principal axes
# These keep the file small enough to send.
_MAX_LISTED = 500_000  # words
_MAX_PRECISE, _MAX_CARRIED = 500_000, 12_000_000  # numbers of two bytes, and of one
_MEANINGS = {
    True: "The share of questions such as man : king, woman : ? whose nearest word is the answer.",
    False: "How well the cosines of pairs of words rank them as people did, from −1 to 1.",
}


def _places(directions: Floats) -> Floats:
    """Place words so that near neighbours stay together."""
    if len(directions) < _MIN_FOR_TSNE:
        return principal_axes(directions @ directions.T)
    if not directions.std(axis=0).any():
        return np.zeros((len(directions), 2))
    from sklearn.manifold import TSNE

    perplexity = min(20, len(directions) / 4)
    layout = TSNE(perplexity=perplexity, init="random", max_iter=600, random_state=0)
    return np.asarray(layout.fit_transform(directions))


def _add_vectors(page: Page, space: Space) -> None:
    """Add the directions as whole numbers. The page restores their unit length."""
    n_words, dim = space.directions.shape
    carried = space.directions[: max(1, _MAX_CARRIED // dim)]
    kind = np.dtype("<i2" if carried.size <= _MAX_PRECISE else "i1")
    largest = np.maximum(np.abs(carried).max(axis=1, keepdims=True), 1e-30)
    page.files["words"] = views.as_json(space.words[:_MAX_LISTED])
    page.files["vectors"] = np.rint(carried / largest * np.iinfo(kind).max).astype(kind).tobytes()
    page.data["places"] = views.rounded(_places(carried[:_MAX_MAPPED]), 4)
    page.data.update(dim=dim, bytes=kind.itemsize, n_words=n_words, n_carried=len(carried))
    page.data.update(tokenizer=space.spellings.tokenizer, splits=space.spellings.splits)


def _add_score(page: Page, score: Score) -> None:
    """Add the figure, and a chart of the accuracy on each section of a file of analogies."""
    is_analogy = score["task"] == "analogy"
    figure = score["accuracy" if is_analogy else "spearman"]
    value = "undefined" if np.isnan(figure) else f"{figure:.3f}"
    page.facts += [
        Fact(
            "Accuracy on analogies" if is_analogy else "Spearman's ρ",
            value,
            Basis.HELD_OUT,
            _MEANINGS[is_analogy],
        ),
        Fact("Items covered", f"{score['n_covered']:,} of {score['n_items']:,}"),
    ]
    rows = [
        Row(name, f"{each['n_correct']:,} of {each['n_covered']:,}", each["accuracy"])
        for name, each in score.sections.items()
    ]
    if rows:
        caption = "Only the questions whose four words the model has are counted."
        page.results.append(
            RowChart(
                "analogies",
                "Analogies",
                caption,
                "Accuracy",
                rows,
                Basis.HELD_OUT,
                bars=True,
                most=1,
                row_label="Section",
            )
        )


def page_of(model: GloVe, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or the path of analogies or similarities to score."""
    fit = model.fit_record
    n_words, dim = model.vectors_.shape
    facts = [Fact("Words", f"{n_words:,}"), Fact("Dimensions", f"{dim:,}")]
    if fit.n_nonzeros is not None:
        facts.append(Fact("Non-zero counts", f"{fit.n_nonzeros:,}"))
    caption = "The weighted squared error during each epoch. GloVe has no likelihood."
    charts = views.curve("cost", "Fitting", caption, ("Epoch", "Cost"), enumerate(fit.costs, 1))
    page = Page("Word vectors", facts, charts, view="vectors")
    if data is not None:
        _add_score(page, model.evaluate(data))
    _add_vectors(page, model.space)
    return page
