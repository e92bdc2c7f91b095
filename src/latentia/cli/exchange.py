"""``latentia export`` and ``latentia import``: word vectors for and from other tools."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.cli import fitting, options, terminal
from latentia.core.errors import LatentiaError

_BY_SUFFIX = {".bin": "word2vec-binary", ".csv": "csv", ".model": "model"}


def export(
    file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")],
    format: Annotated[
        str | None,
        Option(
            help="word2vec, word2vec-binary, glove, csv or model.",
            show_default="by .bin, .csv or .model; else word2vec",
        ),
    ] = None,
    dim: Annotated[
        int | None, Option(min=1, help="Shrink the vectors to this size by PCA.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Write word vectors for other tools."""
    from latentia.cli.files import check_output
    from latentia.cli.tables import write_table
    from latentia.core.checks import one_of
    from latentia.loading import load
    from latentia.vectors.formats import FORMATS

    check_output(output, file)
    format = format or _BY_SUFFIX.get(output.suffix.lower(), "word2vec")
    format = one_of("The format", format, (*FORMATS, "csv", "model"))
    model, result = load(file), dict[str, Any](output=str(output), format=format)
    if model._family != "vectors":
        raise LatentiaError(f"{file}: holds no word vectors. Use infer, or show --json.")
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
        terminal.say_json(result | {"n_words": n_words, "dim": n_dimensions})
    elif dim is not None:
        terminal.say(f"{dim} dimensions keep {result['variance_kept']:.1%} of the variance.")


def import_(
    input: Annotated[Path, Argument(metavar="INPUT", help="A file of word vectors.")],
    output: options.Output,
    format: Annotated[
        str | None, Option(help="word2vec, word2vec-binary or glove.", show_default="found")
    ] = None,
    json: options.Json = False,
) -> None:
    """Make a model file from another tool's word vectors."""
    from latentia import GloVe
    from latentia.cli.files import check_output

    check_output(output, input)
    fitting.deliver(GloVe.from_file(input, format), output, json)
