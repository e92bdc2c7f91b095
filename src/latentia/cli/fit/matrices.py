"""``latentia fit``, for matrix completion."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from latentia.cli import options
from latentia.cli.fit import common
from latentia.cli.options import of_model
from latentia.core.interface import Layout


@options.reading("column", "vocabulary", format="triples, wide or mtx.")
def fit(
    context: typer.Context,
    input: Annotated[
        Path, Argument(metavar="INPUT", help="Triples, a wide table with blanks, or Matrix Market.")
    ],
    output: options.Output,
    penalty: Annotated[
        float | None, of_model("soft-impute: λ.", show_default="chosen on held-out entries")
    ] = None,
    no_offsets: Annotated[
        bool, Option("--no-offsets", help="soft-impute: fit no offsets.", rich_help_panel="Model")
    ] = False,
    tau: Annotated[float | None, of_model("svt: τ.", show_default="from the data")] = None,
    step: Annotated[
        float | None, of_model("svt: the first step.", show_default="from the data")
    ] = None,
    plain: Annotated[
        bool, Option("--plain", help="svt: iterate without momentum.", rich_help_panel="Model")
    ] = False,
    max_iter: Annotated[
        int | None, of_model("The most iterations.", min=1, show_default="1000")
    ] = None,
    tol: Annotated[float | None, of_model("The relative accuracy to stop at.", min=0)] = None,
    resume: options.Resume = False,
    *,
    layout: Layout,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Fit the completion model that the subcommand names."""
    from latentia.matrices import tables
    from latentia.matrices.completion import Completion

    checkpoint = common.checkpoint_for(output, input)
    settings = {
        "penalty": penalty,
        "offsets": False if no_offsets else None,
        "tau": tau,
        "step": step,
        "accelerate": False if plain else None,
        "max_iter": max_iter,
        "tol": tol,
    }
    model = common.configured(context, Completion, settings, random_state=seed, n_jobs=threads)
    sheet = tables.read(input, layout)
    with common.timed():
        model.fit(sheet, checkpoint=checkpoint, resume=resume)
    common.deliver(model, output, json, checkpoint)
