"""Arguments and options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_READING = "Reading"

ModelFile = Annotated[Path, Argument(metavar="FILE", help="A model file.")]
Input = Annotated[
    Path, Argument(metavar="INPUT", help="A file of documents or counts, or a folder of files.")
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Seed = Annotated[int, Option(min=0, help="One seed gives one result, on any number of threads.")]
Threads = Annotated[int | None, Option(min=1, show_default="every core", help="Threads to use.")]
Format = Annotated[
    str | None,
    Option(
        help="lines, csv, tsv, jsonl, uci or ldac.", show_default="found", rich_help_panel=_READING
    ),
]
Column = Annotated[
    str | None,
    Option(
        help="The text column, by name or position.", show_default="found", rich_help_panel=_READING
    ),
]
Encoding = Annotated[
    str | None,
    Option(help="Such as utf-8 or cp1252.", show_default="found", rich_help_panel=_READING),
]
Vocabulary = Annotated[
    Path | None,
    Option(
        help="For counts: a file with a word on each line.",
        show_default="vocab.txt beside them",
        rich_help_panel=_READING,
    ),
]
