"""``latentia fit``, for the topic models."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from latentia.cli import options, terminal
from latentia.cli.fit import common
from latentia.cli.fit.words import Words, corpus_of, note_words
from latentia.cli.options import of_model
from latentia.core.errors import LatentiaError


def _counts(topics: str | None) -> tuple[int | None, str | list[int] | None]:
    """Return the number of topics, or else what to choose it from."""
    if topics is None or topics.lower() == "auto":
        return None, topics and "auto"
    try:
        counts = [int(count) for count in topics.split(",")]
    except ValueError:
        counts = [0]
    if min(counts) < 1:
        raise LatentiaError(
            f"--topics takes a number from 1, a list like 10,20,50 or auto, not {topics!r}."
        )
    return counts[0], counts if len(counts) > 1 else None


@dataclass
class _Settings:
    """The model's settings, by their own names."""

    n_components: Annotated[
        str | None,
        of_model(
            "How many; 10,20,50 or auto chooses on held-out documents.",
            flag="--topics",
            show_default="20",
        ),
    ] = None
    seed_words: Annotated[
        Path | None, of_model("A file with a line 'name: words' for each topic to steer.")
    ] = None
    max_iter: Annotated[int | None, of_model("The most passes over the corpus.", min=1)] = None
    tol: Annotated[
        float | None, of_model("Stop when a pass gains less than this per token; 0 never.", min=0)
    ] = None
    doc_topic_prior: Annotated[float | None, of_model("lda: fix α instead of learning it.")] = None
    topic_word_prior: Annotated[float | None, of_model("lda: fix β instead of learning it.")] = None
    smoothing: Annotated[
        float | None, of_model("All but lda: added to each word's count in each topic.", min=0)
    ] = None
    background: Annotated[
        float | None,
        of_model("mixture: the share of words from a background topic; try 0.5.", min=0),
    ] = None
    doc_smoothing: Annotated[
        float | None, of_model("plsa: added to each topic's count in each document.", min=0)
    ] = None


@options.grouped("triple")
def fit(
    context: typer.Context,
    input: options.Input,
    output: options.Output,
    resume: options.Resume = False,
    *,
    settings: _Settings,
    words: Words,
    layout: options.Reading,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Fit the topic model that the subcommand names."""
    from latentia.evaluation.choosing import choose_topics
    from latentia.text.reading.source import Source
    from latentia.topics.fitting.seeds import read_seed_words
    from latentia.topics.iterative import IterativeModel
    from latentia.topics.model import TopicModel

    seeds = settings.seed_words
    checkpoint = common.checkpoint_for(output)
    common.protect_earlier_work(output, checkpoint, resume)
    n_topics, choices = _counts(settings.n_components)
    parsed = {"n_components": n_topics, "seed_words": seeds and read_seed_words(seeds)}
    model = common.configured(context, TopicModel, vars(settings) | parsed, seed, threads)
    with ExitStack() as stack:
        source = Source(input, layout)
        resumed = checkpoint if resume else None
        corpus = corpus_of(source, output, threads, scheduler, stack, resumed, **vars(words))
        note_words(corpus)
        run = partial(choose_topics, model, topics=choices) if choices else model.fit
        with common.timed():
            model = run(corpus, checkpoint=checkpoint, resume=resume, client=scheduler)
    if not getattr(model, "converged_", True) and settings.tol != 0:
        terminal.note(f"Warning: not converged after {model.n_iter_} iterations. Raise --max-iter.")
    common.deliver(model, output, json, checkpoint)
    if isinstance(model, IterativeModel) and (advice := model.advice()):
        terminal.note(advice)
