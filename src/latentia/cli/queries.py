"""What ``show`` and ``score`` print for word vectors."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.cli import terminal

if TYPE_CHECKING:
    from latentia.vectors.word_vectors import WordVectors


def _ranked(pairs: list[tuple[str, float]]) -> list[dict[str, Any]]:
    return [{"word": word, "cosine": cosine} for word, cosine in pairs]


def answer(
    model: WordVectors,
    word: str | None,
    senses: bool,
    analogy: tuple[str, str, str] | None,
    similarity: tuple[str, str] | None,
    n_words: int,
) -> dict[str, Any]:
    """Return the answers to the questions that were asked, as JSON values."""
    answers: dict[str, Any] = {}
    if word is not None:
        answers |= {"word": word, "neighbours": _ranked(model.neighbours(word, n_words))}
        answers |= {"senses": model.senses(word, n_words=n_words)} if senses else {}
    if analogy is not None:
        answers["analogy"] = _ranked(model.analogy(*analogy, n_words))
    if similarity is not None:
        answers["similarity"] = model.similarity(*similarity)
    return answers


def say_answers(answers: dict[str, Any]) -> None:
    """Print what :func:`answer` returned."""
    if "senses" in answers:
        rows = ((f"{each['weight']:.2f}", " ".join(each["words"])) for each in answers["senses"])
        terminal.print_table([">Weight", "Sense"], rows)
        if not answers["senses"]:
            terminal.note("The word is far from every direction that frequent words share.")
    for key, heading in (("neighbours", "Neighbour"), ("analogy", "Answer")):
        if key in answers and not (key == "neighbours" and "senses" in answers):
            rows = ((f"{each['cosine']:.3f}", each["word"]) for each in answers[key])
            terminal.print_table([">Cosine", heading], rows)
    if "similarity" in answers:
        terminal.print_line(f"Cosine {answers['similarity']:.3f}")


def score(model: WordVectors, path: Path, json: bool) -> None:
    """Print the result on a file of analogies or similarities."""
    result = model.evaluate(path)
    if json:
        terminal.print_json(result)
        return
    figure, items = (
        (f"Analogy accuracy {result['accuracy']:.1%}", "questions")
        if result["task"] == "analogy"
        else (f"Spearman correlation {result['spearman']:.3f}", "pairs")
    )
    terminal.print_line(
        f"{figure}, on the {result['n_covered']:,} of {result['n_items']:,} {items} whose words "
        f"are all known (coverage {result['coverage']:.1%})."
    )
    if sections := result.get("sections"):
        terminal.print_line()
        rows = (
            (
                name,
                f"{own['accuracy']:.1%}" * (own["n_covered"] > 0),
                "{n_covered:,} of {n_items:,}".format(**own),
            )
            for name, own in sections.items()
        )
        terminal.print_table(["Section", ">Accuracy", ">Covered"], rows)
