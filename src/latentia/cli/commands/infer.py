"""``latentia infer``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import files, options, terminal
from latentia.core.interface import Imputer, Inferable, require


@options.grouped()
def infer(
    file: options.ModelFile,
    input: options.Input,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="The table to write: .csv, .tsv, .jsonl, .json, .xlsx or .parquet.",
        ),
    ],
    level: Annotated[
        float | None,
        Option(show_default="0.9", help="bayesian-low-rank: the probability of each interval."),
    ] = None,
    imputations: Annotated[
        int | None, Option(min=1, help="bayesian-low-rank: draw so many completed wide tables.")
    ] = None,
    *,
    layout: options.Reading,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Write topic weights, latent means, mean vectors or predictions beside the input's columns."""
    files.check_table_output(output)
    model = files.load(file, n_jobs=threads, device=device)
    if level is None and imputations is None:
        summary = require(model, Inferable, file).infer(input, layout, output)
    else:
        infer_with_doubt = require(model, Imputer, file).infer_with_doubt
        summary = infer_with_doubt(input, layout, output, level, imputations or 0, seed)
    terminal.present(summary, json)
