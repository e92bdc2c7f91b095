"""``latentia export`` and ``latentia import``: models for and from other tools."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.cli import options, terminal, topic_tables
from latentia.cli.fit import common
from latentia.core.errors import LatentiaError

_BY_SUFFIX = {".bin": "word2vec-binary", ".csv": "csv", ".model": "model"}


def export(
    file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")],
    input: options.OptionalInput = None,
    format: Annotated[
        str | None,
        Option(
            help="Vectors: word2vec, word2vec-binary, glove, csv or model. Topics: csv, pyldavis.",
            show_default="by the extension; else word2vec or csv",
        ),
    ] = None,
    dim: Annotated[
        int | None, Option(min=1, help="Shrink the vectors to this size by PCA.")
    ] = None,
    words: Annotated[int, Option(min=1, help="Words for each topic.")] = 30,
    relevance: options.Relevance = 1.0,
    by: options.By = None,
    period: options.Period = None,
    column: options.Column = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    json: options.Json = False,
) -> None:
    """Write word vectors, topics' words, or topics' shares by a column, for other tools."""
    from latentia.cli.files import check_output, read_for
    from latentia.core.validation import check_choice
    from latentia.loading import load
    from latentia.text.reading import Source

    check_output(output, file, input, vocabulary)
    model, suffix = load(file), output.suffix.lower()
    if model._family == "vectors" and not (input or by):
        _export_vectors(model, output, format or _BY_SUFFIX.get(suffix, "word2vec"), dim, json)
        return
    if model._family != "topics" or dim or format in ("word2vec", "word2vec-binary", "glove"):
        lacking = "topics" if model._family == "vectors" else "word vectors"
        raise LatentiaError(f"{file}: holds no {lacking}. Use infer, or show --json.")
    format = check_choice(
        "The format", format or ("pyldavis" if suffix == ".json" else "csv"), ("csv", "pyldavis")
    )
    if input and format == "csv" and by is None:
        raise LatentiaError(
            "INPUT serves --by and pyldavis. For each document's topics, use infer."
        )
    corpus = input and read_for(model, Source(input, None, column, encoding, vocabulary, sheet))[0]
    if format == "pyldavis":
        topic_tables.write_pyldavis(model, corpus, output)
    else:
        from latentia.io.writing import write_table

        rows = (
            topic_tables.word_rows(model, words, relevance)
            if by is None
            else topic_tables.share_rows(model, corpus, by, period)
        )
        write_table(output, next(rows), rows)
    terminal.note(f"Wrote {len(model.topic_word_):,} topics to {output} ({format}).")
    if json:
        terminal.print_json(
            {"output": str(output), "format": format, "n_topics": len(model.topic_word_)}
        )


def _export_vectors(model: Any, output: Path, format: str, dim: int | None, json: bool) -> None:
    from latentia.core.validation import check_choice
    from latentia.io.writing import write_table
    from latentia.vectors.formats import FORMATS

    format = check_choice("The format", format, (*FORMATS, "csv", "model"))
    result = dict[str, Any](output=str(output), format=format)
    if dim is not None:
        model, result["variance_kept"] = model.shrink(dim)
    if format == "csv":
        rows = (
            [word, *row.tolist()]
            for word, row in zip(model.vocabulary_, model.vectors_, strict=True)
        )
        write_table(output, ["word", *model.get_feature_names_out()], rows)
    elif format == "model":
        model.save(output)
    else:
        model.export(output, format)
    n_words, n_dimensions = model.vectors_.shape
    terminal.note(f"Wrote {n_words:,} vectors of {n_dimensions} dimensions to {output} ({format}).")
    if json:
        terminal.print_json(result | {"n_words": n_words, "dim": n_dimensions})
    elif dim is not None:
        terminal.print_line(f"{dim} dimensions keep {result['variance_kept']:.1%} of the variance.")


def import_(
    input: Annotated[
        Path, Argument(metavar="INPUT", help="A file of word vectors, or MALLET's state file.")
    ],
    output: options.Output,
    format: Annotated[
        str | None, Option(help="word2vec, word2vec-binary, glove or mallet.", show_default="found")
    ] = None,
    json: options.Json = False,
) -> None:
    """Make a model file from another tool's word vectors, or from MALLET's topics."""
    from latentia import GloVe
    from latentia.cli.files import check_output
    from latentia.io.files import TextFile
    from latentia.topics.interop import mallet
    from latentia.vectors import formats

    check_output(output, input)
    file = TextFile(input)
    if format == "mallet" or (format is None and mallet.is_state(file)):
        common.deliver(mallet.read_state(file), output, json)
    else:
        words, vectors = formats.read(file, format)
        common.deliver(GloVe.from_parameters(vectors, words), output, json)
