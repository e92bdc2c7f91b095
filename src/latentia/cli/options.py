"""Arguments and options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def of_reading(help: str) -> Any:
    """Return an option about the input's form, which is found if it is not given."""
    return Option(help=help, show_default="found", rich_help_panel="Reading")


def of_words(help: str, **more: Any) -> Any:
    """Return an option that shapes the vocabulary."""
    return Option(help=help, rich_help_panel="Words", **more)


def of_model(help: str, **more: Any) -> Any:
    """Return an option that is a setting of the model."""
    return Option(help=help, rich_help_panel="Model", **more)


ModelFile = Annotated[Path, Argument(metavar="FILE", help="A model file.")]
Input = Annotated[
    Path, Argument(metavar="INPUT", help="A file of documents, counts or values, or a folder.")
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Output = Annotated[Path, Option("--output", "-o", help="The model file to write.")]
Seed = Annotated[int, Option(min=0, help="One seed gives one result.")]
Device = Annotated[
    str | None,
    Option(help="For sentence models: cpu, cuda or cuda:N.", show_default="cuda if there is one"),
]
Tokenizer = Annotated[
    str | None,
    of_words("unicode, or whitespace to change and drop nothing.", show_default="unicode"),
]
MaxWords = Annotated[int | None, of_words("Keep only the most frequent words.", min=1)]
Threads = Annotated[int | None, Option(min=1, show_default="every core", help="Threads to use.")]
Resume = Annotated[bool, Option("--resume", help="Go on from OUTPUT.checkpoint.")]
Format = Annotated[
    str | None, of_reading("lines, csv, tsv, jsonl, uci or ldac; triples, wide or mtx.")
]
Column = Annotated[str | None, of_reading("The text column, by name or position.")]
Triple = Annotated[
    str | None, of_reading("For triples: the columns of ROW,COLUMN,VALUE, by name or position.")
]
Encoding = Annotated[str | None, of_reading("Such as utf-8 or cp1252.")]
Vocabulary = Annotated[Path | None, of_reading("For counts: a file with a word on each line.")]
