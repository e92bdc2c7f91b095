"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from latentia.core.interface import Layout

Command = Callable[..., None]


def of_words(help: str, **more: Any) -> Any:
    """Return an option that shapes the vocabulary."""
    return Option(help=help, rich_help_panel="Words", **more)


def of_model(help: str, panel: str = "Model", flag: str = "", **more: Any) -> Any:
    """Return an option that is a setting of the model. By default its flag is that one's name."""
    return Option(*filter(None, [flag]), help=help, rich_help_panel=panel, **more)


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


def of_reading(help: str) -> Any:
    """Return an option about the input's form, which is found if it is not given."""
    return Option(help=help, show_default="found", rich_help_panel="Reading")


@dataclass(frozen=True)
class Reading(Layout):
    """The options on an input's form."""

    format: Annotated[
        str | None,
        of_reading(
            "lines, csv, tsv, xlsx, json, jsonl, parquet, uci or ldac; triples, wide or mtx."
        ),
    ] = None
    column: Annotated[str | None, of_reading("The text column, by name or position.")] = None
    sheet: Annotated[str | None, of_reading("A workbook's sheet, by name or position.")] = None
    encoding: Annotated[str | None, of_reading("Such as utf-8 or cp1252.")] = None
    vocabulary: Annotated[
        Path | None, of_reading("For counts: a file with a word on each line.")
    ] = None
    triple: Annotated[
        str | None, of_reading("For triples: the columns of ROW,COLUMN,VALUE, by name or position.")
    ] = None
    header: Annotated[bool | None, of_reading("Whether a table's first row names its columns.")] = (
        None
    )
    skip_rows: Annotated[
        str | None, of_reading("A table's rows to leave out: 2 for the first two, or 2-3.")
    ] = None
    pattern: Annotated[
        str | None, of_reading("A regular expression whose named groups cut a line into columns.")
    ] = None
    duplicates: Annotated[
        str | None, of_reading("For a pair that is rated twice: last or mean.")
    ] = None


_METHODS = (
    "auto is the tightest valid one. Topic models: exact, particle, elbo, fold_in, "
    "document_completion. VAEs: importance, elbo, averaged_importance, averaged_elbo."
)


@dataclass
class Scoring:
    """The options that ``score`` and ``compare`` share."""

    method: Annotated[str, Option(help=_METHODS)] = "auto"
    open_vocabulary: Annotated[
        bool,
        Option("--open-vocabulary", help="Score every token and the length, as any model can."),
    ] = False
    training: Annotated[
        Path | None, Option(help="The training text of a model that was fitted elsewhere.")
    ] = None
    seed: Seed = 0
    threads: Threads = None
    device: Device = None
    scheduler: Scheduler = None

    def arguments(self, read: Callable[[Path, Layout], object], layout: Layout) -> dict[str, Any]:
        """Return them as the library takes them."""
        return {
            "method": self.method.replace("-", "_"),
            "open_vocabulary": self.open_vocabulary,
            "training": self.training and read(self.training, replace(layout, sheet=None)),
            "random_state": self.seed,
            "n_jobs": self.threads,
            "device": self.device,
            "client": self.scheduler,
        }


def grouped(*without: str) -> Callable[[Command], Command]:
    """Offer each field of a command's dataclass arguments as an option, but for some."""
    hidden = {"parts", *without, *(["duplicates"] if "triple" in without else [])}

    def decorate(command: Command) -> Command:
        groups, arguments = {}, []
        for name, argument in inspect.signature(command, eval_str=True).parameters.items():
            members = [argument]
            if is_dataclass(group := argument.annotation) and isinstance(group, type):
                every = inspect.signature(group, eval_str=True).parameters.values()
                members = [each for each in every if each.name not in hidden]
                groups[name] = group, members
            arguments += [each.replace(kind=each.KEYWORD_ONLY) for each in members]

        @wraps(command)
        def gathered(**given: Any) -> None:
            for name, (group, members) in groups.items():
                given[name] = group(**{each.name: given.pop(each.name) for each in members})
            command(**given)

        gathered.__annotations__ = {each.name: each.annotation for each in arguments}
        vars(gathered)["__signature__"] = inspect.Signature(arguments)
        return gathered

    return decorate
