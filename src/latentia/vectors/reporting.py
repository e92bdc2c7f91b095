"""What ``show``, ``score`` and the report say of word vectors."""

from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.display import Block, Fields, Summary, TextTable
from latentia.core.page import Page, curve, principal_axes, rounded
from latentia.vectors.space import Space

_MAX_MAPPED, _NEIGHBOURS, _BATCH_SIZE = 1500, 12, 64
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


def _neighbours(space: Space, n_mapped: int) -> list[list[list[Any]]]:
    """Return each mapped word's nearest words in the whole vocabulary, with their cosines."""
    n_kept, found = min(_NEIGHBOURS, len(space.words) - 1), []
    for start in range(0, n_mapped, _BATCH_SIZE):
        cosines = space.directions[start : min(start + _BATCH_SIZE, n_mapped)] @ space.directions.T
        for word, row in enumerate(cosines, start):
            row[word] = -np.inf
            best = np.argpartition(-row, n_kept)[:n_kept]
            found.append(
                [[space.words[n], rounded(row[n], 3)] for n in best[np.argsort(-row[best])]]
            )
    return found


def page_of(space: Space, seen: dict[str, Any], result: dict[str, Any]) -> Page:
    """Return the report, given the summary of the fit and any result of an evaluation."""
    (n_words, dim), n_mapped = space.directions.shape, min(len(space.words), _MAX_MAPPED)
    facts = [("Words", f"{n_words:,}"), ("Dimensions", f"{dim:,}")]
    if "n_nonzeros" in seen:
        facts.append(("Non-zero counts", f"{seen['n_nonzeros']:,}"))
    scores = (name for name in ("accuracy", "spearman", "coverage") if name in result)
    facts += [(name.capitalize(), f"{result[name]:.3f}") for name in scores]
    caption = "The weighted squared error during each epoch. GloVe has no likelihood."
    charts = curve(
        "cost", "Fitting", caption, ("Epoch", "Cost"), enumerate(seen.get("costs", []), 1)
    )
    shown = {
        "words": space.words[:n_mapped],
        "places": rounded(_places(space.directions[:n_mapped]), 4),
        "neighbours": _neighbours(space, n_mapped),
    }
    notes = [f"The map has the first {n_mapped:,} words. For any other, run latentia show --word."]
    return Page("Word vectors", facts, charts, notes * (n_mapped < n_words), "vectors", shown)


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
