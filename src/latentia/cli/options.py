"""Arguments and options that several commands share."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.core.interface import Layout

Command = Callable[..., None]


def of_words(help: str, **more: Any) -> Any:
    """Return an option that shapes the vocabulary."""
    return Option(help=help, rich_help_panel="Words", **more)


def of_model(help: str, **more: Any) -> Any:
    """Return an option that is a setting of the model."""
    return Option(help=help, rich_help_panel="Model", **more)


ModelFile = Annotated[Path, Argument(metavar="FILE", help="A model file.")]
Input = Annotated[
    Path, Argument(metavar="INPUT", help="A file of documents, counts or values; a folder; or -.")
]
OptionalInput = Annotated[Path | None, Argument(metavar="[INPUT]", help="Data to apply it to.")]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Output = Annotated[Path, Option("--output", "-o", help="The model file to write.")]
Seed = Annotated[int, Option(min=0, help="One seed gives one result.")]
Device = Annotated[
    str | None,
    Option(help="For sentence models: cpu, cuda or cuda:N.", show_default="cuda if there is one"),
]
Tokenizer = Annotated[
    str | None,
    of_words(
        "unicode; jieba or icu for scripts without spaces; whitespace to change nothing.",
        show_default="unicode, or by the language",
    ),
]
Language = Annotated[
    str | None,
    of_words("For stop words and segmenting: de, zh, de,en, or none.", show_default="en"),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, on a trusted network.")
]
Method = Annotated[
    str,
    Option(
        help="auto is the tightest valid one. Topic models: exact, particle, elbo, fold_in, "
        "document_completion. VAEs: importance, elbo, averaged_importance, averaged_elbo."
    ),
]
OpenVocabulary = Annotated[
    bool, Option("--open-vocabulary", help="Score every token and the length, as any model can.")
]
Training = Annotated[
    Path | None, Option(help="The training text of a model that was fitted elsewhere.")
]
Relevance = Annotated[
    float, Option(min=0, max=1, help="1 ranks a topic's words by probability, 0 by peculiarity.")
]
By = Annotated[
    str | None, Option(metavar="COLUMN", help="Topic shares by INPUT's labels or dates.")
]
Period = Annotated[str | None, Option(help="For dates: day, week, month, quarter or year.")]
MaxWords = Annotated[int | None, of_words("Keep only the most frequent words.", min=1)]
Threads = Annotated[int | None, Option(min=1, show_default="every core", help="Threads to use.")]
Resume = Annotated[bool, Option("--resume", help="Go on from OUTPUT.checkpoint.")]

_READING = {
    "format": "lines, csv, tsv, xlsx, json, jsonl, parquet, uci or ldac; triples, wide or mtx.",
    "column": "The text column, by name or position.",
    "triple": "For triples: the columns of ROW,COLUMN,VALUE, by name or position.",
    "sheet": "A workbook's sheet, by name or position.",
    "encoding": "Such as utf-8 or cp1252.",
    "vocabulary": "For counts: a file with a word on each line.",
}


def reading(*without: str, **helps: str) -> Callable[[Command], Command]:
    """Give a command the options on its input's form, and pass them on as one ``layout``."""
    offered = {name: help for name, help in (_READING | helps).items() if name not in without}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            command(layout=Layout(**{name: given.pop(name) for name in offered}), **given)

        arguments = []
        for each in inspect.signature(command, eval_str=True).parameters.values():
            for name, help in offered.items() if each.name == "layout" else ():
                option = Option(help=help, show_default="found", rich_help_panel="Reading")
                kind: Any = Path | None if name == "vocabulary" else str | None
                arguments.append(
                    each.replace(name=name, annotation=Annotated[kind, option], default=None)
                )
            arguments += [each] * (each.name != "layout")
        gathered.__annotations__ = {each.name: each.annotation for each in arguments}
        vars(gathered)["__signature__"] = inspect.Signature(arguments)
        return gathered

    return decorate
