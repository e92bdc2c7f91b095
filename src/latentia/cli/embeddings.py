"""The options that give documents their embeddings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli.options import Reading

Embeddings = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A vector for each of INPUT's documents, in order: .npy, or a table of numbers.",
        rich_help_panel="Meaning",
    ),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME|FOLDER",
        help="A sentence encoder that computes those vectors. A name is downloaded.",
        rich_help_panel="Meaning",
    ),
]


@dataclass(frozen=True)
class Inferring(Reading):
    """The options on an input's form, for a command that infers its documents' topics."""

    embeddings: Embeddings = None
    encoder: Encoder = None
