"""``latentia infer``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import families, files, options, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.requests import Imputation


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
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Write topic weights, latent means, mean vectors or predictions beside the input's columns."""
    files.check_table_output(output)
    commands = families.load(file, n_jobs=threads, device=device)
    if level is None and imputations is None:
        summary = commands.infer(input, layout, output)
    else:
        summary = commands.impute(input, layout, output, Imputation(level, imputations or 0, seed))
    terminal.present(summary, json)
