"""``latentia compare``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import latentia
from latentia.cli import options, terminal
from latentia.core.interface import require


@options.grouped("triple")
def compare(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Model files.")],
    on: Annotated[Path, Option("--on", metavar="INPUT", help="Documents that no model has seen.")],
    scoring: options.Scoring,
    samples: Annotated[
        int | None, Option(min=2, show_default="128 or 16", help="The samples to start with.")
    ] = None,
    max_samples: Annotated[
        int | None, Option(min=2, show_default="64 times as many", help="The most to go up to.")
    ] = None,
    *,
    layout: options.Reading,
    json: options.Json = False,
) -> None:
    """Rank models by held-out likelihood, and say which differences are within noise."""
    from latentia.text.model import LanguageModel

    models = {str(file): require(latentia.load(file), LanguageModel, file) for file in files}
    lead = next((m for m in models.values() if m.lexicon.text_column), models[str(files[-1])])
    data = lead.read_documents(on, layout)
    arguments = scoring.arguments(lead.read_documents, layout)
    table = latentia.compare(models, data, n_samples=samples, max_samples=max_samples, **arguments)
    terminal.present(table.summary(), json)
