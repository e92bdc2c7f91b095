"""``latentia report``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import latentia
from latentia.cli import files, options, terminal
from latentia.core.display import Summary


@options.grouped()
def report(
    file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
    input: options.OptionalInput = None,
    by: options.By = None,
    period: options.Period = None,
    title: Annotated[str | None, Option(help="The heading.", show_default="FILE's name")] = None,
    *,
    layout: options.Reading,
    threads: options.Threads = None,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Write one HTML file about a model, which works offline.

    With INPUT it adds coherence and shares by label for topics, the audit for a VAE, and the
    score for vectors and matrices.
    """
    files.check_output(output, file, input, layout.vocabulary)
    model = files.load(file, n_jobs=threads, device=device)
    data = None if input is None else model.read_input(input, layout)
    latentia.write_report(model, output, data, by=by, period=period, title=title or file.name)
    terminal.note(f"Wrote {output}.")
    terminal.present(Summary({"output": str(output)}), json)
