"""``latentia fit glove``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from latentia.cli import options
from latentia.cli.fit import common
from latentia.cli.options import of_model, of_words
from latentia.core.interface import Layout


def _counting(help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Counting", **more)


@options.reading("triple", format="As for lda; for counts npz, mtx or stanford.")
def fit(
    context: typer.Context,
    input: Annotated[
        Path, Argument(metavar="INPUT", help="Text, or words × words counts: .npz, .mtx or .bin.")
    ],
    output: options.Output,
    dim: Annotated[int, of_model("The vectors' dimensions.", min=1)] = 50,
    epochs: Annotated[int, of_model("Passes over the counts.", min=1)] = 15,
    x_max: Annotated[float, of_model("Larger counts weigh no more than this one.")] = 10,
    power: Annotated[float, of_model("How a smaller count's weight falls.")] = 0.75,
    learning_rate: Annotated[float, of_model("AdaGrad's rate.")] = 0.05,
    resume: options.Resume = False,
    window: Annotated[int, _counting("How many words away context may be.", min=1)] = 15,
    side: Annotated[str, _counting("symmetric, left or right.", "--context")] = "symmetric",
    distance_weighting: Annotated[bool, _counting("Count a pair at distance d as 1/d.")] = True,
    memory: Annotated[str, _counting("The budget for tokens and counts.")] = "3GB",
    temp_dir: Annotated[Path | None, _counting("Where the rest goes.")] = None,
    tokenizer: options.Tokenizer = None,
    min_count: Annotated[int, of_words("Take out words that occur fewer times.", min=1)] = 5,
    max_words: options.MaxWords = None,
    *,
    layout: Layout,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Fit GloVe."""
    from latentia.text.source import Source
    from latentia.vectors.glove import GloVe

    checkpoint = common.checkpoint_for(output, input, vocabulary := layout.vocabulary)
    settings = {
        "n_components": dim,
        "n_epochs": epochs,
        "x_max": x_max,
        "power": power,
        "learning_rate": learning_rate,
        "window": window,
        "context": side,
        "distance_weighting": distance_weighting,
        "memory": memory,
        "temp_dir": temp_dir,
        "tokenizer": tokenizer,
        "min_count": min_count,
        "max_words": max_words,
    }
    model = common.configured(context, GloVe, settings, random_state=seed, n_jobs=threads)
    source = Source(input, replace(layout, vocabulary=None))
    with common.timed():
        model.fit(
            source, vocabulary=vocabulary, checkpoint=checkpoint, resume=resume, client=scheduler
        )
    common.deliver(model, output, json, checkpoint)
