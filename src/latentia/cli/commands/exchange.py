"""``latentia export`` and ``latentia import``: models for and from other tools."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentia.cli import families, options, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.fit import common
from latentia.cli.requests import Export, View
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable
from latentia.io.writing.names import promised_format, unpacked_name

_TABLES = ("tsv", "jsonl", "json", "xlsx", "parquet")
#: The usual extension of each format that is not a table.
_SUFFIXES = {"pyldavis": ".json", "model": ".model", "word2vec-binary": ".bin"}
_SUFFIXES |= {"word2vec": ".txt", "glove": ".txt"}


def _format_for(output: Path, format: str | None, has_arrays: bool) -> str | None:
    """Settle the format between the option and the output's name. "csv" is any kind of table."""
    promised = promised_format(output)
    inner = unpacked_name(output)
    if inner != output and (format or inner.suffix.lower()) in ("model", ".model"):
        raise LatentiaError(f"{output}: a model file is never compressed. Name it {inner}.")
    if format == "csv" or (promised and format == promised):
        return "csv"
    if format in _TABLES:
        raise LatentiaError(f"{output}: a table's kind follows its name. End that in .{format}.")
    if promised is None:
        return format
    if promised == "json" and (format == "pyldavis" or (format is None and has_arrays)):
        return "pyldavis"
    if format is not None:
        advice = f"End the name in {_SUFFIXES[format]}, or" if format in _SUFFIXES else "Instead,"
        raise LatentiaError(
            f"{output}: its name says {promised}, which --format {format} does not write. "
            f"{advice} give --format csv for a table."
        )
    return "csv"


@options.grouped("format", "triple")
def export(
    file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")],
    input: options.OptionalInput = None,
    format: Annotated[
        str | None,
        Option(
            help="Vectors: word2vec, word2vec-binary, glove, csv or model. Topics: csv, pyldavis. "
            "csv is a table, of the kind that the extension names.",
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
    intervals: Annotated[
        bool, Option("--intervals", help="With --by: add columns for each share's 95% interval.")
    ] = False,
    *,
    layout: Inferring,
    json: options.Json = False,
) -> None:
    """Write word vectors, topics' words, or topics' shares by a column, for other tools."""
    format = _format_for(output, format, has_arrays=input is not None and not by)
    check_writable(output)
    if intervals and not by:
        raise LatentiaError("--intervals are of shares by group. Name a column with --by.")
    view = View(words, relevance=relevance, by=by, period=period)
    request = Export(file, output, format, dim, input, layout, view, intervals)
    terminal.present(families.load(file).export(request), json)


def import_(
    input: Annotated[
        Path, Argument(metavar="INPUT", help="A file of word vectors, or MALLET's state file.")
    ],
    output: options.Output,
    format: Annotated[
        str | None, Option(help="word2vec, word2vec-binary, glove or mallet.", show_default="found")
    ] = None,
    encoding: Annotated[str | None, options.of_reading("Such as utf-8 or cp1252.")] = None,
    json: options.Json = False,
) -> None:
    """Make a model file from another tool's word vectors, or from MALLET's topics."""
    from latentia import GloVe
    from latentia.io.files import TextFile
    from latentia.topics.interop import mallet
    from latentia.vectors import formats

    check_writable(output)
    file = TextFile(input, encoding)
    if format == "mallet" or (format is None and mallet.is_state(file)):
        common.deliver(mallet.read_state(file), output, json)
    else:
        common.deliver(GloVe.from_parameters(*formats.read(file, format)), output, json)
