"""``latentia show``."""

from typing import Annotated

from typer import Option

from latentia.cli import families, options, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.requests import View, WordQuery
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.views.tables import Fields


@options.grouped("triple")
def show(
    file: options.ModelFile,
    input: options.OptionalInput = None,
    words: Annotated[int, Option(min=1, help="Words for each topic, or lines of an answer.")] = 10,
    documents: Annotated[int, Option(min=0, help="INPUT's best documents for each topic.")] = 3,
    topic: Annotated[
        str | None,
        Option(help="Only this topic, by number or name, with INPUT's best documents."),
    ] = None,
    whole: Annotated[
        bool, Option("--whole", help="With --topic: all of a long document, not its best passage.")
    ] = False,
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
    *,
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Show a model's topics or summary and every setting used, or look words up in vectors.

    With INPUT, topics also get their coherence in those documents, and the best of them.
    """
    commands = families.load(file, n_jobs=threads)
    view = View(words, documents, relevance, by, period, topic, whole, n_runs=stability, seed=seed)
    if whole and (topic is None or input is None):
        raise LatentiaError("--whole needs a topic and its documents. Give --topic and INPUT.")
    if senses and word is None:
        raise LatentiaError("--senses needs a word. Name one with --word.")
    if (by or stability) and input is None:
        option = "--by" if by else "--stability"
        raise LatentiaError(f"{option} needs documents. Give INPUT after the model file.")
    query = WordQuery(word, senses, analogy, similarity)
    if (input or topic is not None) and (query != WordQuery() or row is not None):
        raise LatentiaError("INPUT and --topic are for topics. Leave them out to look things up.")
    if query != WordQuery():
        summary = commands.look_up_words(query, words)
    elif row is not None:
        summary = commands.look_up_row(row, words)
    elif topic is not None:
        summary = commands.assess(input, layout, view)
    elif input:
        summary = with_settings(commands.assess(input, layout, view))
    else:
        summary = with_settings(commands.describe(view))
    terminal.present(summary, json)


def with_settings(summary: Summary) -> Summary:
    """List every setting and fact of a model's description below it."""
    record = summary.record
    fields = [("model", record["model"])]
    for group in ("settings", "reading", "training", "learned", "quality"):
        fields += [(name, _brief(value)) for name, value in record.get(group, {}).items()]
    return Summary(record, [*summary.blocks, "", Fields(fields)])


def _brief(value: object) -> str:
    if isinstance(value, list) and value and all(type(each) is float for each in value):
        return f"{min(value):.3g} to {max(value):.3g}, in all {sum(value):.3g}"
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return "not set" if value is None else str(value)
