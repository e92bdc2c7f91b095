"""``latentia compare``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import latentia
from latentia.cli import options, terminal
from latentia.core.interface import Layout, require


@options.reading("triple")
def compare(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Model files.")],
    on: Annotated[Path, Option("--on", metavar="INPUT", help="Documents that no model has seen.")],
    method: options.Method = "auto",
    open_vocabulary: options.OpenVocabulary = False,
    training: options.Training = None,
    samples: Annotated[
        int | None, Option(min=2, show_default="128 or 16", help="The samples to start with.")
    ] = None,
    max_samples: Annotated[
        int | None, Option(min=2, show_default="64 times as many", help="The most to go up to.")
    ] = None,
    *,
    layout: Layout,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Rank models by held-out likelihood, and say which differences are within noise."""
    from latentia.text.model import LanguageModel

    models = {str(file): require(latentia.load(file), LanguageModel, file) for file in files}
    lead = next((m for m in models.values() if m.lexicon.text_column), models[str(files[-1])])
    table = latentia.compare(
        models,
        lead.read_documents(on, layout),
        method.replace("-", "_"),
        open_vocabulary=open_vocabulary,
        training=training and lead.read_documents(training, replace(layout, sheet=None)),
        n_samples=samples,
        max_samples=max_samples,
        random_state=seed,
        n_jobs=threads,
        device=device,
        client=scheduler,
    )
    terminal.present(table.summary(), json)
