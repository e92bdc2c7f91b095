"""``latentia compare``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentia.cli import options, terminal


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
    format: options.Format = None,
    column: options.Column = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Rank models by held-out likelihood, and say which differences are within noise."""
    import latentia
    from latentia.cli.files import read_as
    from latentia.core.errors import LatentiaError
    from latentia.evaluation.ranking import HEADINGS
    from latentia.text.reading import Source

    models = {str(file): latentia.load(file) for file in files}
    for name, model in models.items():
        if model._family not in ("topics", "sentences"):
            raise LatentiaError(f"{name}: {model._kind} has no likelihood to compare. Use score.")
    lead = next((model for model in models.values() if model._lexicon.text_column), model)
    table = latentia.compare(
        models,
        read_as(lead, Source(on, format, column, encoding, vocabulary, sheet)),
        method.replace("-", "_"),
        open_vocabulary=open_vocabulary,
        training=training and read_as(lead, Source(training, format, column, encoding, vocabulary)),
        n_samples=samples,
        max_samples=max_samples,
        random_state=seed,
        n_jobs=threads,
        device=device,
        client=scheduler,
    )
    if json:
        terminal.print_json(table.to_dict())
        return
    terminal.print_table(HEADINGS, table._cells())
    terminal.print_line()
    for line in table._remarks():
        terminal.print_paragraph(line)
