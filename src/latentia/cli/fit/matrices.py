"""``latentia fit``, for matrix completion."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from latentia.cli import options
from latentia.cli.fit import common
from latentia.cli.options import of_model, of_reading


@dataclass
class _Settings:
    """The model's settings, by their own names."""

    penalty: Annotated[
        float | None, of_model("soft-impute: λ.", show_default="chosen on held-out entries")
    ] = None
    offsets: Annotated[
        bool | None, of_model("soft-impute: fit no offsets.", flag=" /--no-offsets")
    ] = None
    weighted: Annotated[
        bool | None,
        of_model(
            "soft-impute: weigh the penalty by counts.",
            flag="--weighted/--unweighted",
            show_default="for large data, unless λ is given",
        ),
    ] = None
    max_rank: Annotated[
        int | None, of_model("soft-impute: the highest rank. Implies --weighted.", min=1)
    ] = None
    n_components: Annotated[
        int | None,
        of_model("bayesian-low-rank: the rank.", flag="--rank", min=1, show_default="30 or more"),
    ] = None
    n_draws: Annotated[
        int | None,
        of_model(
            "bayesian-low-rank: the draws to keep.", flag="--draws", min=2, show_default="16 to 200"
        ),
    ] = None
    tau: Annotated[float | None, of_model("svt: τ.", show_default="from the data")] = None
    step: Annotated[
        float | None, of_model("svt: the first step.", show_default="from the data")
    ] = None
    accelerate: Annotated[
        bool | None, of_model("svt: iterate without momentum.", flag=" /--plain")
    ] = None
    scale: Annotated[
        bool | None,
        of_model(
            "Put the columns on one scale.",
            flag="--scale/--no-scale",
            show_default="for a wide table, unless λ or τ is given",
        ),
    ] = None
    clip: Annotated[
        bool | None, of_model("Hold predictions within the observed range.", flag="--clip")
    ] = None
    max_iter: Annotated[
        int | None, of_model("The most iterations.", min=1, show_default="1000, or found")
    ] = None
    tol: Annotated[float | None, of_model("The relative accuracy to stop at.", min=0)] = None


@dataclass(frozen=True)
class _Reading(options.Reading):
    format: Annotated[str | None, of_reading("triples, wide or mtx.")] = None


@options.grouped("column", "vocabulary")
def fit(
    context: typer.Context,
    input: Annotated[
        Path, Argument(metavar="INPUT", help="Triples, a wide table with blanks, or Matrix Market.")
    ],
    output: options.Output,
    resume: options.Resume = False,
    *,
    settings: _Settings,
    layout: _Reading,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Fit the completion model that the subcommand names."""
    from latentia.cli.families.matrices import read_values
    from latentia.matrices.estimator import Completion

    checkpoint = common.checkpoint_for(output)
    common.protect_earlier_work(output, checkpoint, resume)
    model = common.configured(context, Completion, vars(settings), seed, threads)
    sheet = read_values(input, layout)
    with common.timed():
        model.fit(sheet, checkpoint=checkpoint, resume=resume)
    common.deliver(model, output, json, checkpoint)
