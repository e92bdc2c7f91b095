"""``latentia report``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from latentia.cli import options, terminal
from latentia.cli.fit import common
from latentia.matrices import tables


def report(
    file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
    input: options.OptionalInput = None,
    by: options.By = None,
    period: options.Period = None,
    title: Annotated[str | None, Option(help="The heading.", show_default="FILE's name")] = None,
    format: options.Format = None,
    column: options.Column = None,
    sheet: options.Sheet = None,
    triple: options.Triple = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    threads: options.Threads = None,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Write one HTML file about a model, which works offline.

    With INPUT it adds coherence and shares by label for topics, the audit for a VAE, and the
    score for vectors and matrices.
    """
    import latentia
    from latentia.cli.files import check_output, read_for
    from latentia.text.reading import Source

    check_output(output, file, input, vocabulary)
    model, data = latentia.load(file), None
    common.set_known(model, n_jobs=threads, device=device)
    if input is not None:
        readers: dict[str, Any] = {
            "vectors": lambda: input,
            "matrices": lambda: tables.held_out(
                model, tables.read(input, format, encoding, triple, sheet, model)
            ),
        }
        source = Source(input, format, column, encoding, vocabulary, sheet)
        data = readers.get(model._family, lambda: read_for(model, source)[0])()
    latentia.write_report(model, output, data, by=by, period=period, title=title or file.name)
    terminal.note(f"Wrote {output}.")
    if json:
        terminal.print_json({"output": str(output)})
