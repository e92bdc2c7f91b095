"""``latentia infer``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import files, options, terminal
from latentia.core.interface import Inferable, require


@options.grouped()
def infer(
    file: options.ModelFile,
    input: options.Input,
    output: Annotated[
        Path, Option("--output", "-o", help="The table to write: CSV, or .tsv or .jsonl.")
    ],
    *,
    layout: options.Reading,
    threads: options.Threads = None,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Write topic weights, latent means, mean vectors or predictions beside the input's columns."""
    files.check_output(output, file, input, layout.vocabulary)
    model = files.load(file, n_jobs=threads, device=device)
    terminal.present(require(model, Inferable, file).infer(input, layout, output), json)
