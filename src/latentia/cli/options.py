"""Arguments and options that several commands share."""

import csv
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from functools import wraps
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, get_args

from typer import Argument, Option

from latentia.core.errors import LatentiaError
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
    Path, Argument(metavar="INPUT", help="Files of documents, counts or values; folders; or -.")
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
        "standard; unicode, jieba or icu to keep addresses and tags; whitespace to change nothing.",
        show_default="standard, by the language",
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
    list[str] | None,
    Option(
        metavar="COLUMN", help="Topic shares by INPUT's labels or dates. Repeat it to cross them."
    ),
]
ClusterBy = Annotated[
    str | None,
    Option(metavar="COLUMN", help="What makes documents depend on each other, as an author."),
]
Codes = Annotated[
    list[Path] | None,
    Option(
        metavar="SHEET",
        help="A coded random sample: the effects are then on its categories. Repeat it for each "
        "coder's sheet.",
    ),
]
Scope = Annotated[
    str,
    Option(
        metavar="population|corpus",
        help="Whether intervals are for a wider population, or with --codes for INPUT alone.",
    ),
]
Weights = Annotated[str | None, Option(metavar="COLUMN", help="Survey weights.")]
Period = Annotated[str | None, Option(help="For dates: day, week, month, quarter, year or decade.")]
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
            "Such as lines, files, csv, xlsx, json, pdf, bibtex or spss. For values: triples, wide "
            "or mtx."
        ),
    ] = None
    column: Annotated[
        str | None,
        of_reading(
            "The text column: a name, a position, or a path like data.text. Repeat to join."
        ),
    ] = None
    sheet: Annotated[str | None, of_reading("A workbook's sheet, or an array in a JSON file.")] = (
        None
    )
    encoding: Annotated[str | None, of_reading("Such as utf-8 or cp1252.")] = None
    vocabulary: Annotated[
        Path | None, of_reading("For counts: a file with a word on each line, or gensim's.")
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
    quote: Annotated[str | None, of_reading("What quotes a table's cells: \", ' or none.")] = None
    date_order: Annotated[str | None, of_reading("For dates like 01/02/2024: dmy, mdy or ymd.")] = (
        None
    )
    pattern: Annotated[
        str | None, of_reading("A regular expression whose named groups cut a line into columns.")
    ] = None
    split: Annotated[
        str | None, of_reading("A regular expression that cuts one file into documents.")
    ] = None
    duplicates: Annotated[
        str | None, of_reading("For a pair that is rated twice: last or mean.")
    ] = None
    decimal: Annotated[str | None, of_reading("The decimal mark: point or comma.")] = None
    missing: Annotated[
        list[str] | None,
        Option(
            metavar="[COLUMN=]VALUES",
            help="What else is missing, such as -99 or age=98,99. none keeps NA and every code.",
            rich_help_panel="Reading",
        ),
    ] = None
    types: Annotated[
        list[str] | None,
        Option(
            "--type",
            metavar="COLUMN=TYPE",
            help="number, whole-number, yes-or-no, label, date, duration, id or text.",
            show_default="found",
            rich_help_panel="Reading",
        ),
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


def _repeatable(argument: inspect.Parameter) -> inspect.Parameter:
    """Let the user give an argument or an option any number of times."""
    kind, about = get_args(argument.annotation)
    one, *optional = get_args(kind) or [kind]
    many = GenericAlias(list, one)
    if argument.name == "input":
        about = Argument(metavar="[INPUT]..." if optional else "INPUT...", help=about.help)
    return argument.replace(annotation=Annotated[many | None if optional else many, about])


def _missing_by_column(given: list[str]) -> dict[str | None, list[str]]:
    """Read each [COLUMN=]VALUES. The values are a row of CSV, so quotes protect a comma."""
    found: dict[str | None, list[str]] = {}
    for each in given:
        column, equals, values = each.partition("=")
        if not equals or column.startswith('"'):
            column, values = "", each
        cells = next(csv.reader([" ".join(values.splitlines())], skipinitialspace=True))
        found.setdefault(column.strip() or None, []).extend(cells or [""])
    return found


def _types_by_column(given: list[str]) -> dict[str, str]:
    found = {}
    for each in given:
        column, _, kind = each.rpartition("=")
        if not column.strip():
            raise LatentiaError(
                f"--type takes a column and its type, as in zip=label, not {each!r}."
            )
        found[column.strip()] = kind
    return found


def _with_layout(given: dict[str, Any]) -> dict[str, Any]:
    """Hand a command its first input, and its layout the others and the columns to join."""
    from latentia.io.tables import JOINER

    name = "on" if "on" in given else "input"
    given[name], *parts = given[name] or [None]
    layout = given["layout"]
    layout = replace(
        layout,
        column=JOINER.join(layout.column or ()) or None,
        missing=_missing_by_column(layout.missing or []) or None,
        types=_types_by_column(layout.types or []) or None,
        parts=tuple(parts),
    )
    return given | {"layout": layout}


def grouped(*without: str) -> Callable[[Command], Command]:
    """Offer each field of a command's dataclass arguments as an option, but for some.

    A command with a ``layout`` takes several inputs, and several text columns.
    """
    hidden = {"parts", *without}
    hidden |= {"duplicates"} if "triple" in without else set()  # it reads no values
    hidden |= {"pattern", "split", "date_order"} if "column" in without else set()  # or no text

    def decorate(command: Command) -> Command:
        groups, arguments = {}, []
        for name, argument in inspect.signature(command, eval_str=True).parameters.items():
            members = [argument]
            if is_dataclass(group := argument.annotation) and isinstance(group, type):
                every = inspect.signature(group, eval_str=True).parameters.values()
                members = [each for each in every if each.name not in hidden]
                groups[name] = group, members
            arguments += [each.replace(kind=each.KEYWORD_ONLY) for each in members]
        if reads := "layout" in groups:
            arguments = [
                _repeatable(a) if a.name in ("input", "on", "column") else a for a in arguments
            ]

        @wraps(command)
        def gathered(**given: Any) -> None:
            for name, (group, members) in groups.items():
                given[name] = group(**{each.name: given.pop(each.name) for each in members})
            command(**(_with_layout(given) if reads else given))

        gathered.__annotations__ = {each.name: each.annotation for each in arguments}
        vars(gathered)["__signature__"] = inspect.Signature(arguments)
        return gathered

    return decorate
