"""``latentia fit glove``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from latentia.cli import options
from latentia.cli.fit import common
from latentia.cli.fit.words import Phrases
from latentia.cli.options import of_model, of_reading, of_words


@dataclass
class _Settings:
    """The model's settings, by their own names."""

    n_components: Annotated[int, of_model("The vectors' dimensions.", min=1, flag="--dim")] = 50
    n_epochs: Annotated[int, of_model("Passes over the counts.", min=1, flag="--epochs")] = 15
    x_max: Annotated[float, of_model("Larger counts weigh no more than this one.")] = 10
    power: Annotated[float, of_model("How a smaller count's weight falls.")] = 0.75
    learning_rate: Annotated[float, of_model("AdaGrad's rate.")] = 0.05
    refine: Annotated[bool, of_model("Then improve the vectors for similarity.")] = False
    window: Annotated[int, of_model("How many words away context may be.", "Counting", min=1)] = 15
    context: Annotated[str, of_model("symmetric, left or right.", "Counting")] = "symmetric"
    distance_weighting: Annotated[
        bool, of_model("Count a pair at distance d as 1/d.", "Counting")
    ] = True
    memory: Annotated[str, of_model("The budget for tokens and counts.", "Counting")] = "3GB"
    temp_dir: Annotated[Path | None, of_model("Where the rest goes.", "Counting")] = None
    tokenizer: options.Tokenizer = None
    phrases: Phrases = False
    min_count: Annotated[int, of_words("Take out words that occur fewer times.", min=1)] = 5
    max_words: options.MaxWords = None


@dataclass(frozen=True)
class _Reading(options.Reading):
    format: Annotated[str | None, of_reading("As for lda; for counts npz, mtx or stanford.")] = None


@options.grouped("triple")
def fit(
    command: typer.Context,
    input: Annotated[
        Path, Argument(metavar="INPUT", help="Text, or words × words counts: .npz, .mtx or .bin.")
    ],
    output: options.Output,
    resume: options.Resume = False,
    *,
    settings: _Settings,
    layout: _Reading,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Fit GloVe."""
    from latentia.text.reading.source import Source
    from latentia.vectors.glove import GloVe

    checkpoint = common.checkpoint_for(output)
    common.protect_earlier_work(output, checkpoint, resume)
    model = common.configured(command, GloVe, vars(settings), seed, threads)
    source = Source(input, replace(layout, vocabulary=None))
    vocabulary = layout.vocabulary
    with common.timed():
        model.fit(
            source, vocabulary=vocabulary, checkpoint=checkpoint, resume=resume, client=scheduler
        )
    common.deliver(model, output, json, checkpoint)
