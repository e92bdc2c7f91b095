"""``latentia sample``."""

from typing import Annotated

from typer import Option

from latentia.cli import families, options, terminal
from latentia.cli.summary import Summary
from latentia.core.interface import Sampler, require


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
    commands = families.load(file, device=device)
    sampler = require(commands.model, Sampler, file)
    if between is None:
        documents = sampler.sample(count, length, seed)
    else:
        documents = commands.interpolate(*between, count, length)
    if json:
        terminal.present(Summary({"documents": documents}), json)
    else:
        for words in documents:
            terminal.print_line(" ".join(words))
