"""``latentia compress`` and ``latentia decompress``."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import latentia
from latentia.cli import files, options, terminal
from latentia.core.display import Block, Summary, TextTable
from latentia.core.errors import LatentiaError, unreadable
from latentia.core.storage.atomic import replacing

if TYPE_CHECKING:
    from latentia.coding.ledger import Ledger
    from latentia.core.estimator import Estimator

_Output = Annotated[Path, Option("--output", "-o", help="The file to write.")]


def _open(file: Path, input: Path, output: Path) -> tuple[Estimator, bytes]:
    from latentia.io.archives import open_once

    files.check_output(output)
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


def _entries(ledger: Ledger, brief: bool) -> Iterator[tuple[str, float | None]]:
    yield "Tokens given latents, L(x|q)", ledger.prediction_bits
    yield "Latents under the prior, L(q)", ledger.latent_bits
    yield "Bits back, −H(q)", 0 - ledger.bits_back
    yield "= Model bits", ledger.model_bits
    yield "Side stream", ledger.side_bits
    yield "Initial bits", ledger.initial_bits
    yield "Header", ledger.header_bits
    yield "= File", ledger.file_bits
    yield "", None
    yield "Model bits without bits back", ledger.without_bits_back
    if not brief:
        yield "Model bits predicted: negative ELBO", ledger.predicted_bits
        if ledger.score is not None:
            yield f"Model bits by score ({ledger.score.method})", ledger.score_bits
        if ledger.promised_bits is not None:
            yield "Model bits promised by the single KL", ledger.promised_bits
        yield "File under xz -9", ledger.xz_bits
        yield "Model file, not counted above", ledger.model_file_bits
    yield "Text", ledger.text_bits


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
    n_tokens = ledger.n_tokens

    def cells(bits: float) -> tuple[str, ...]:
        return f"{bits:,.0f}", f"{bits / 8:,.0f}", f"{bits / n_tokens:,.3f}" if n_tokens else ""

    entries = _entries(ledger, brief)
    rows = [[""] * 4 if bits is None else [name, *cells(bits)] for name, bits in entries]
    headings = [f"{n_tokens:,} tokens", ">Bits", ">Bytes", ">Bits per token"]
    blocks: list[Block] = [TextTable(headings, rows)]
    if not brief and ledger.promised_bits is not None:
        blocks += [
            "",
            "The file pays for every latent, and the single-KL figure for one. That figure is not "
            "this code's length; a larger file does not show that no shorter code exists.",
        ]
    terminal.present(Summary(ledger.to_dict(comparisons=not brief), blocks), json)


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
