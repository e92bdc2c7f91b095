"""``latentia compress`` and ``latentia decompress``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import latentia
from latentia.cli import files, options, terminal
from latentia.cli.commands import own_model
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError, unreadable
from latentia.core.interface import Layout
from latentia.core.storage.atomic import check_writable, replacing

if TYPE_CHECKING:
    from latentia.coding.proof import CodeLength
    from latentia.core.estimator import Estimator

_Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]


def _open(file: Path, input: Path, output: Path) -> tuple[Estimator, bytes]:
    from latentia.io.archives import open_once

    check_writable(output)
    model = files.load(file)
    try:
        with open_once(input) as stream:
            return model, stream.read()
    except OSError as error:
        raise unreadable(input, error) from error


def _write(output: Path, data: bytes) -> None:
    with replacing(output) as stream:
        stream.write(data)
    terminal.note(f"Wrote {len(data):,} bytes to {output}.")


def _prove(name: str, input: Path, output: Path | None, **settings: Any) -> CodeLength:
    if output is not None:
        raise LatentiaError(
            f"{name}: a network that is not Latentia's may round differently elsewhere, so its "
            "code is decoded at once and never kept. Leave out --output."
        )
    from latentia.evaluation.subjects import scorable

    model = own_model.build(name)
    scorable(model)  # one of no known kind is refused before its input is read
    return latentia.code_length(model, own_model.read_sentences(model, input, Layout()), **settings)


def compress(
    file: own_model.AnyModel,
    input: Annotated[Path, Argument(metavar="INPUT", help="Text with a document on each line.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write, for a model file.")
    ] = None,
    brief: Annotated[
        bool, Option("--brief", help="Skip the comparisons, which take longer than compressing.")
    ] = False,
    method: Annotated[str, Option(help="A masked model's sampler, to code by that.")] = "auto",
    draws: own_model.Draws = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Compress a text without loss by bits-back coding, and account for every bit.

    With a model of your own, the code is decoded at once and only its length is given.
    """
    if own_model.is_factory(str(file)):
        how = {"method": method.replace("-", "_"), "n_draws": draws, "n_jobs": threads}
        code = _prove(str(file), input, output, **how)
        terminal.present(Summary(code.to_dict(), code.to_blocks()), json)
        return
    if method != "auto" or draws is not None:
        raise LatentiaError("--method and --draws are for a model of your own. Leave them out.")
    if output is None:
        raise LatentiaError("There is no file to write. Name one with --output.")
    model, data = _open(file, input, output)
    try:
        packed, ledger = latentia.compress(model, data, n_jobs=threads)
    except LatentiaError as error:
        raise LatentiaError(f"{file}: {error}") from error
    _write(output, packed)
    if len(data) > 1000 and ledger.side_bits > 0.9 * min(ledger.text_bits, ledger.file_bits):
        terminal.note(
            f"Warning: the model covers little of {input}. It is taken as it is, so unpack it "
            "first if it is compressed, and convert it if it is not UTF-8."
        )
    terminal.present(Summary(ledger.to_dict(not brief), ledger.to_blocks(not brief)), json)


def decompress(
    file: options.ModelFile,
    input: Annotated[Path, Argument(metavar="INPUT", help="A file that compress wrote.")],
    output: _Output,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Get a text back, with the model that compressed it."""
    if own_model.is_factory(str(file)):
        raise LatentiaError(f"{file}: a model of your own writes no file. Name a model file.")
    model, packed = _open(file, input, output)
    try:
        data = latentia.decompress(model, packed, n_jobs=threads)
    except LatentiaError as error:
        raise LatentiaError(f"{input}, with {file}: {error}") from error
    _write(output, data)
    terminal.present(Summary({"output": str(output), "n_bytes": len(data)}), json)
