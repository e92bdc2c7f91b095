"""``latentia sample``."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from latentia.cli import options, terminal


def sample(
    file: options.ModelFile,
    count: Annotated[int, Option("--count", "-n", min=1, help="Documents to draw.")] = 5,
    length: Annotated[
        int | None, Option(min=1, show_default="the training mean", help="Words in each.")
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Draw new documents from a model, one a line."""
    from latentia.loading import load

    documents = load(file).sample(count, length, random_state=seed)
    if json:
        terminal.say_json({"documents": documents})
        return
    for words in documents:
        terminal.say(" ".join(words))
