"""``latentia sample``."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from latentia.cli import options, terminal
from latentia.cli.fit import common


def sample(
    file: options.ModelFile,
    count: Annotated[int, Option("--count", "-n", min=1, help="Documents to draw.")] = 5,
    length: Annotated[
        int | None,
        Option(
            min=1, help="Words in each, or the most for a sentence model.", show_default="found"
        ),
    ] = None,
    between: Annotated[
        tuple[str, str] | None,
        Option(metavar="FIRST LAST", help="vae: decode the line between two sentences' latents."),
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Draw new documents from a model, one a line."""
    from latentia.core.errors import LatentiaError
    from latentia.loading import load

    model = load(file)
    if not hasattr(model, "sample"):
        raise LatentiaError(f"{file}: gives a text no probability, so it cannot draw one.")
    common.set_known(model, device=device)
    if between is None:
        documents = model.sample(count, length, random_state=seed)
    elif hasattr(model, "interpolate"):
        documents = model.interpolate(*between, count, length)
    else:
        raise LatentiaError(f"{file}: only a vae can interpolate. Leave --between out.")
    if json:
        terminal.print_json({"documents": documents})
        return
    for words in documents:
        terminal.print_line(" ".join(words))
