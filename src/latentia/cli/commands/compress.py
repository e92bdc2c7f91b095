"""``latentia compress`` and ``latentia decompress``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import latentia
from latentia.cli import files, options, terminal
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError, unreadable
from latentia.core.storage.atomic import check_writable, replacing

if TYPE_CHECKING:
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


def compress(
    file: options.ModelFile,
    input: Annotated[Path, Argument(metavar="INPUT", help="Text with a document on each line.")],
    output: _Output,
    brief: Annotated[
        bool, Option("--brief", help="Skip the comparisons, which take longer than compressing.")
    ] = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Compress a text without loss by bits-back coding, and account for every bit."""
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
    model, packed = _open(file, input, output)
    try:
        data = latentia.decompress(model, packed, n_jobs=threads)
    except LatentiaError as error:
        raise LatentiaError(f"{input}, with {file}: {error}") from error
    _write(output, data)
    terminal.present(Summary({"output": str(output), "n_bytes": len(data)}), json)
