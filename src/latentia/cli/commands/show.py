"""``latentia show``."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Option

from latentia.cli import descriptions, options, queries, terminal, topic_tables
from latentia.cli.fit import common
from latentia.core.errors import LatentiaError
from latentia.matrices import tables


def show(
    file: options.ModelFile,
    input: options.OptionalInput = None,
    words: Annotated[int, Option(min=1, help="Words for each topic, or lines of an answer.")] = 10,
    documents: Annotated[int, Option(min=0, max=5, help="Best documents for each topic.")] = 3,
    relevance: options.Relevance = 1.0,
    by: options.By = None,
    period: options.Period = None,
    stability: Annotated[
        int | None, Option(metavar="RUNS", min=1, help="Refit to INPUT from so many other seeds.")
    ] = None,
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
    format: options.Format = None,
    column: options.Column = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Show a model's topics or summary and every setting used, or look words up in vectors.

    With INPUT, topics also get their coherence in those documents.
    """
    from latentia.cli.files import read_for
    from latentia.loading import load
    from latentia.text.reading import Source

    model = load(file)
    if (input or by or stability) and model._family != "topics":
        raise LatentiaError(f"{file}: has no topics to measure in documents. Use score or report.")
    if senses and word is None:
        raise LatentiaError("--senses needs a word. Name one with --word.")
    if (word, analogy, similarity) != (None, None, None):
        if model._family != "vectors":
            raise LatentiaError(f"{file}: holds no word vectors to look a word up in. Fit glove.")
        answers = queries.answer(model, word, senses, analogy, similarity, words)
        (terminal.print_json if json else queries.say_answers)(answers)
        return
    if row is not None:
        if model._family != "matrices":
            raise LatentiaError(f"{file}: has no rows to look up. Fit svt or soft-impute.")
        tables.say_top(model, row, words, json)
        return
    description = descriptions.of(model, words, documents, relevance)
    if input or by or stability:
        topic_tables.need_input(input, "--by" if by else "--stability")
        common.set_known(model, n_jobs=threads)
        corpus, _ = read_for(
            model, Source(input or file, format, column, encoding, vocabulary, sheet)
        )
        topic_tables.assess(description, model, corpus, (by, period), stability, seed)
    (terminal.print_json if json else _say)(description)


def _say(description: dict[str, Any]) -> None:
    descriptions.say_result(description)
    terminal.print_line()
    if "groups" in description:
        topic_tables.say_shares(description["groups"])
        terminal.print_line()
    fields = [("model", description["model"])]
    for group in ("settings", "reading", "training", "learned", "quality"):
        fields += [(name, _brief(value)) for name, value in description.get(group, {}).items()]
    terminal.print_fields(fields)


def _brief(value: object) -> str:
    if isinstance(value, list) and value and all(type(each) is float for each in value):
        return f"{min(value):.3g} to {max(value):.3g}, in all {sum(value):.3g}"
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return "not set" if value is None else str(value)
