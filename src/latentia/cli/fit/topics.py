"""``latentia fit``, for the topic models."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from latentia.cli import options, recording, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.fit import common
from latentia.cli.fit.words import Words, corpus_of, note_words
from latentia.cli.options import of_model
from latentia.core.errors import LatentiaError

if TYPE_CHECKING:
    from latentia.topics.model import TopicModel

#: The tokens of a document that is likely to have one topic, and of one likely to have several.
_SHORT = 16
_LONG = 60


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


def _runs(runs: str | None) -> int | str | None:
    """Read ``--runs``."""
    if runs is None or runs.lower() == "auto":
        return runs and "auto"
    if not runs.isdecimal() or int(runs) < 1:
        raise LatentiaError(f"--runs takes a number from 1, or auto, not {runs!r}.")
    return int(runs)


def _assigned(assignments: list[str], present: dict[str, Any]) -> dict[str, Any]:
    """Read ``--set NAME=VALUE``. A value is JSON, unless it is not or the setting is text."""
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise LatentiaError(f"--set takes a setting and its value, as in tol=0, not {name!r}.")
        name = name.replace("-", "_")
        try:
            settings[name] = text if isinstance(present.get(name), str) else loads(text)
        except (ValueError, RecursionError):
            settings[name] = text
    return settings


def _advise(model: TopicModel) -> None:
    """Name another model, if one should suit the training documents better."""
    if (record := model.fit_record) is None or model.anchors:
        return
    length = record.mean_length
    if model.topic_scope == "token" and length < _SHORT:
        terminal.note(
            f"The documents average only {length:.1f} words. The mixture, which gives each one "
            "topic, often suits such short texts better: latentia fit mixture --background 0.5."
        )
    elif model.topic_scope == "document" and length > _LONG:
        terminal.note(
            f"The documents average {length:,.0f} words, and the mixture gives each one topic. "
            "LDA, which gives each several, should suit them better: latentia fit lda."
        )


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
    seed_texts: Annotated[
        Path | None, of_model("The same with lines 'name: text': a description, or examples.")
    ] = None
    n_init: Annotated[
        str | None,
        of_model(
            "How many runs to take the consensus of; 1 is a single run.",
            flag="--runs",
            show_default="auto",
        ),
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
    assignments: Annotated[
        list[str] | None,
        of_model(
            "Any setting of the model's class. May be repeated.", flag="--set", metavar="NAME=VALUE"
        ),
    ] = None,
    words: Words,
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Fit the topic model that the subcommand names."""
    from latentia.evaluation.choosing import choose_topics
    from latentia.text.embeddings import embedded
    from latentia.text.reading.source import Source
    from latentia.topics.fitting.seeds import read_seed_words
    from latentia.topics.meaning.seed_texts import read_seed_texts
    from latentia.topics.model import TopicModel

    seeds = settings.seed_words
    checkpoint = common.checkpoint_for(output)
    common.protect_earlier_work(output, checkpoint, resume)
    n_topics, choices = _counts(settings.n_components)
    parsed: dict[str, Any] = {
        "n_components": n_topics,
        "seed_words": seeds and read_seed_words(seeds),
    }
    parsed["n_init"] = _runs(settings.n_init)
    parsed["seed_texts"] = settings.seed_texts and read_seed_texts(settings.seed_texts)
    parsed["encoder"] = layout.encoder
    model = common.configured(context, TopicModel, vars(settings) | parsed, seed, threads)
    model.set_params(**_assigned(assignments or [], model.get_params()))
    with ExitStack() as stack:
        source = Source(input, layout)
        resumed = checkpoint if resume else None
        corpus = corpus_of(source, output, threads, scheduler, stack, resumed, **vars(words))
        note_words(corpus)
        corpus = embedded(corpus, layout.embeddings)
        run = partial(choose_topics, model, topics=choices) if choices else model.fit
        with common.timed():
            model = run(corpus, checkpoint=checkpoint, resume=resume, client=scheduler)
    if not getattr(model, "converged_", True) and getattr(model, "tol", None) != 0:
        terminal.note(f"Warning: not converged after {model.n_iter_} iterations. Raise --max-iter.")
    recording.keep(model)
    common.deliver(model, output, json, checkpoint)
    _advise(model)
