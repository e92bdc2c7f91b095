"""What ``show``, ``score`` and the report say of word vectors."""

from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.display import Block, Fields, Summary, TextTable
from latentia.vectors.space import Space
from latentia.views.page import (
    Basis,
    Fact,
    Page,
    Row,
    RowChart,
    as_json,
    curve,
    principal_axes,
    rounded,
)

_MAX_MAPPED, _MAX_LISTED = 1500, 500_000  # words
_MAX_PRECISE, _MAX_CARRIED = 500_000, 12_000_000  # numbers of two bytes, and of one
_MIN_FOR_TSNE = 20  # words


def _places(directions: Floats) -> Floats:
    """Place words so that near neighbours stay together."""
    points = principal_axes(directions @ directions.T) if len(directions) < _MIN_FOR_TSNE else None
    if points is not None or not directions.std(axis=0).any():
        return np.zeros((len(directions), 2)) if points is None else points
    from sklearn.manifold import TSNE

    layout = TSNE(
        perplexity=min(20, len(directions) / 4), init="random", max_iter=600, random_state=0
    )
    return np.asarray(layout.fit_transform(directions))


def _packed(directions: Floats) -> tuple[bytes, int]:
    """Return directions as whole numbers, and the bytes of each. The page restores unit length."""
    kind = np.dtype("<i2" if directions.size <= _MAX_PRECISE else "i1")
    largest = np.maximum(np.abs(directions).max(axis=1, keepdims=True), 1e-30)
    return np.rint(directions / largest * np.iinfo(kind).max).astype(kind).tobytes(), kind.itemsize


def _scores(result: dict[str, Any]) -> list[RowChart]:
    """Chart the accuracy on each section of a file of analogies."""
    rows = [
        Row(name, f"{each['n_correct']:,} of {each['n_covered']:,}", each["accuracy"])
        for name, each in result.get("sections", {}).items()
    ]
    caption = "Only the questions whose four words the model has are counted."
    chart = RowChart("analogies", "Analogies", caption, "Accuracy", rows, Basis.HELD_OUT, bars=True)
    return [chart] * bool(rows)


def page_of(space: Space, seen: dict[str, Any], result: dict[str, Any]) -> Page:
    """Return the report, given the summary of the fit and any result of an evaluation."""
    n_words, dim = space.directions.shape
    facts = [Fact("Words", f"{n_words:,}"), Fact("Dimensions", f"{dim:,}")]
    if "n_nonzeros" in seen:
        facts.append(Fact("Non-zero counts", f"{seen['n_nonzeros']:,}"))
    for name, label in (("accuracy", "Accuracy on analogies"), ("spearman", "Spearman's ρ")):
        if name in result:
            value = "undefined" if np.isnan(result[name]) else f"{result[name]:.3f}"
            facts.append(Fact(label, value, Basis.HELD_OUT))
            facts.append(Fact("Items covered", "{n_covered:,} of {n_items:,}".format(**result)))
    caption = "The weighted squared error during each epoch. GloVe has no likelihood."
    costs = enumerate(seen.get("costs", []), 1)
    charts = curve("cost", "Fitting", caption, ("Epoch", "Cost"), costs)
    carried = space.directions[: max(1, _MAX_CARRIED // dim)]
    numbers, n_bytes = _packed(carried)
    shown = {"places": rounded(_places(carried[:_MAX_MAPPED]), 4), "dim": dim, "bytes": n_bytes}
    shown |= {"n_words": n_words, "n_carried": len(carried)}
    shown |= {"tokenizer": space.spellings.tokenizer, "splits": space.spellings.splits}
    files = {"words": as_json(space.words[:_MAX_LISTED]), "vectors": numbers}
    return Page("Word vectors", facts, charts, [], "vectors", shown, _scores(result), files=files)


def fields_of(training: dict[str, Any], costs: list[float]) -> Fields:
    """Return the vectors' sizes, and how any fit ended."""
    fields = [("Vectors", "{n_words:,} words × {dim} dimensions".format(**training))]
    if costs:
        fields += [
            ("Non-zero counts", f"{training['n_nonzeros']:,}"),
            ("Cost", f"{costs[-1]:.5f} during the last epoch"),
            ("Objective", f"{training['objective']:,.2f} at the final vectors"),
        ]
    return Fields(fields)


def of_answers(answers: dict[str, Any]) -> Summary:
    """Lay out a word's senses or else its neighbours, an analogy's answers and a similarity."""
    blocks: list[Block] = []
    if "senses" in answers:
        rows = [(f"{each['weight']:.2f}", " ".join(each["words"])) for each in answers["senses"]]
        blocks.append(TextTable([">Weight", "Sense"], rows))
        if not rows:
            progress.remark("The word is far from every direction that frequent words share.")
    for key, heading in (("neighbours", "Neighbour"), ("analogy", "Answer")):
        if key in answers and not (key == "neighbours" and "senses" in answers):
            rows = [(f"{each['cosine']:.3f}", each["word"]) for each in answers[key]]
            blocks.append(TextTable([">Cosine", heading], rows))
    if "similarity" in answers:
        blocks.append(f"Cosine {answers['similarity']:.3f}")
    return Summary(answers, blocks)


def of_evaluation(result: dict[str, Any]) -> Summary:
    """Lay out the result on a file of analogies or similarities."""
    figure, items = (
        (f"Analogy accuracy {result['accuracy']:.1%}", "questions")
        if result["task"] == "analogy"
        else (f"Spearman correlation {result['spearman']:.3f}", "pairs")
    )
    covered = "{n_covered:,} of {n_items:,}".format
    blocks: list[Block] = [
        f"{figure}, on the {covered(**result)} {items} whose words are all known "
        f"(coverage {result['coverage']:.1%})."
    ]
    if sections := result.get("sections"):
        rows = [
            (name, f"{own['accuracy']:.1%}" * (own["n_covered"] > 0), covered(**own))
            for name, own in sections.items()
        ]
        blocks += ["", TextTable(["Section", ">Accuracy", ">Covered"], rows)]
    return Summary(result, blocks)
