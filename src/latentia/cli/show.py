"""``latentia show``."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from latentia.cli import descriptions, matrices, options, queries, terminal
from latentia.core.errors import LatentiaError


def show(
    file: options.ModelFile,
    words: Annotated[int, Option(min=1, help="Words for each topic, or lines of an answer.")] = 10,
    documents: Annotated[int, Option(min=0, max=5, help="Best documents for each topic.")] = 3,
    word: Annotated[str | None, Option(help="glove: show this word's neighbours.")] = None,
    senses: Annotated[bool, Option("--senses", help="glove: split --word into senses.")] = False,
    analogy: Annotated[
        tuple[str, str, str] | None,
        Option(metavar="A B C", help="glove: A is to B as C is to what?"),
    ] = None,
    similarity: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="glove: the cosine between two words.")
    ] = None,
    row: Annotated[
        str | None, Option(help="svt, soft-impute: the best columns that this row has no entry in.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show a model's topics or summary and every setting used, or look words up in vectors."""
    from latentia.loading import load

    model = load(file)
    if senses and word is None:
        raise LatentiaError("--senses needs a word. Name one with --word.")
    if (word, analogy, similarity) != (None, None, None):
        if model._family != "vectors":
            raise LatentiaError(f"{file}: holds no word vectors to look a word up in. Fit glove.")
        answers = queries.answer(model, word, senses, analogy, similarity, words)
        (terminal.say_json if json else queries.say_answers)(answers)
        return
    if row is not None:
        if model._family != "matrices":
            raise LatentiaError(f"{file}: has no rows to look up. Fit svt or soft-impute.")
        matrices.say_top(model, row, words, json)
        return
    description = descriptions.of(model, words, documents)
    if json:
        terminal.say_json(description)
        return
    descriptions.say_result(description)
    terminal.say()
    fields = [("model", description["model"])]
    for group in ("settings", "reading", "training", "learned"):
        fields += [(name, _brief(value)) for name, value in description[group].items()]
    terminal.say_fields(fields)


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"{min(value):.3g} to {max(value):.3g}, in all {sum(value):.3g}"
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return "not set" if value is None else str(value)
