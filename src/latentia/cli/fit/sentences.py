"""``latentia fit``, for the sentence models."""

import io
import os
from contextlib import nullcontext, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from latentia.cli import options, terminal
from latentia.cli.fit import common
from latentia.cli.options import of_model, of_words
from latentia.sentences.extra import require_torch


def _training(help: str, default: str | bool = False, **more: Any) -> Any:
    return of_model(help, "Training", show_default=default, **more)


def _latent(help: str, default: str, **more: Any) -> Any:
    return of_model(help, "Latent (vae)", show_default=default, **more)


@dataclass
class _Settings:
    """The model's settings, by their own names."""

    hidden_size: Annotated[int | None, _training("Of states and vectors.", "256", min=1)] = None
    max_epochs: Annotated[
        int | None, _training("The most passes.", "12 or more", min=1, flag="--epochs")
    ] = None
    max_minutes: Annotated[float | None, _training("A time limit for this run.")] = None
    patience: Annotated[
        int | None, _training("Stop after so many validations with no gain.", "4", min=1)
    ] = None
    batch_size: Annotated[int | None, _training("Sentences in a step.", "64", min=1)] = None
    learning_rate: Annotated[float | None, _training("The highest rate.", "0.005")] = None
    dropout: Annotated[float | None, _training("On word vectors and states.", "0.3")] = None
    latent_dim: Annotated[int | None, _latent("Dimensions of z.", "16", min=1)] = None
    n_draws: Annotated[
        int | None, _latent("L, the draws of z for a sentence.", "1", min=1, flag="--draws")
    ] = None
    average: Annotated[str | None, _latent("hidden or log-probs.", "hidden")] = None
    kl: Annotated[str | None, _latent("per-draw, or single: not a bound.", "per-draw")] = None
    free_bits: Annotated[float | None, _latent("Uncharged nats in each dimension.", "0.2")] = None
    anneal: Annotated[float | None, _latent("Share of the fit that phases KL in.", "0.1")] = None
    word_dropout: Annotated[float | None, _latent("Share of words to hide.", "0.05")] = None


@options.grouped("triple", "vocabulary")
def fit(
    context: typer.Context,
    input: options.Input,
    output: options.Output,
    valid: Annotated[
        Path | None, _training("Sentences for early stopping.", "a part of INPUT")
    ] = None,
    resume: options.Resume = False,
    tokenizer: options.Tokenizer = None,
    min_count: Annotated[int, of_words("Words that occur fewer times become <unk>.", min=1)] = 1,
    max_words: options.MaxWords = None,
    *,
    settings: _Settings,
    layout: options.Reading,
    device: options.Device = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Fit the sentence model that the subcommand names."""
    require_torch()
    from latentia.sentences.model import SentenceModel
    from latentia.text.loading import announced, read_source
    from latentia.text.reading.source import Source

    checkpoint = common.checkpoint_for(output)
    model = common.configured(context, SentenceModel, vars(settings), seed, threads)
    model.set_params(device=device)

    def read(path: Path, **limits: Any) -> Any:
        source = Source(path, layout)
        return announced(read_source(source, tokenizer=tokenizer, language="none", **limits))

    under_torchrun = {"LOCAL_RANK", "RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
    leads = not under_torchrun or os.environ["RANK"] == "0"
    if leads:
        common.protect_earlier_work(output, checkpoint, resume)
    with nullcontext() if leads else redirect_stderr(io.StringIO()):
        corpus = read(input, min_count=min_count, max_words=max_words)
        held_out = valid and read(valid)
        with common.timed():
            how: dict[str, Any] = {"checkpoint": checkpoint, "resume": resume}
            model.fit(corpus, valid=held_out, distributed=under_torchrun, **how)
    cut_short = model.fit_record.stopped_by == "max_minutes"
    if leads:
        common.deliver(model, output, json, None if cut_short else checkpoint)
        if cut_short:
            terminal.note(f"The time limit ended the fit. --resume goes on from {checkpoint}.")
