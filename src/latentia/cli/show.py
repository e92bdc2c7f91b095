"""``latentia show``."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from latentia.cli import descriptions, options, terminal


def show(
    file: options.ModelFile,
    words: Annotated[int, Option(min=1, help="Words for each topic.")] = 10,
    documents: Annotated[int, Option(min=0, max=5, help="Best documents for each topic.")] = 3,
    json: options.Json = False,
) -> None:
    """Show a model's topics and best documents, or its summary, and every setting used."""
    from latentia.loading import load

    description = descriptions.of(load(file), words, documents)
    if json:
        terminal.say_json(description)
        return
    descriptions.say_result(description)
    terminal.say()
    fields = [("model", description["model"])]
    for group in ("settings", "reading", "training", "learned"):
        fields += [(name, _brief(value)) for name, value in description[group].items()]
    terminal.say_fields(fields)


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"{min(value):.3g} to {max(value):.3g}, in all {sum(value):.3g}"
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return "not set" if value is None else str(value)
