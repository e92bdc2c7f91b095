"""The files that leave the workbench. The browser saves them, so the server replaces none."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from latentia.effects.coded.sheets.writing import write_sheets
from latentia.report.request import Request
from latentia.report.writing import html_of, page_for
from latentia.workbench.findings import effects_of
from latentia.workbench.study import Moment


class Choices(Struct):
    """What a report is to hold."""

    title: str
    text: Literal["none", "best", "all"] = "none"
    by: tuple[str, ...] = ()
    formula: str = ""
    with_codes: bool = False
    with_held_out: bool = False


@dataclass(frozen=True)
class Report:
    """A report's bytes, with what it says of itself."""

    content: bytes
    contents: str
    warnings: list[str]


def _written(name: str, write: Callable[[Path], object]) -> bytes:
    """Return a file's bytes. Meanwhile it lies in a folder that only its owner can open."""
    with tempfile.TemporaryDirectory(prefix="latentia-") as folder:
        write(path := Path(folder, name))
        return path.read_bytes()


def model_file(moment: Moment) -> bytes:
    """Return the model with its codebook."""
    return _written("codebook.model", moment.model().save)


def sheet_file(moment: Moment, extension: str) -> bytes:
    """Return the codes, as ``validate`` and ``effects`` read them."""
    return _written(f"codes.{extension}", lambda path: write_sheets({path: moment.sheet()}))


def report_of(moment: Moment, choices: Choices, data: Any, held_out: Any) -> Report:
    """Make what ``write_report`` would of the saved model."""
    effects = None
    if choices.formula.strip() or choices.with_codes:
        effects = effects_of(moment, data, choices.formula, choices.with_codes)
    unseen = held_out if choices.with_held_out else None
    page = page_for(
        model := moment.model(),
        moment.named(moment.edition.inferred()),
        Request(list(choices.by) or None, None, choices.text, held_out=unseen, effects=effects),
    )
    html = html_of(page, choices.title.strip() or type(model).__name__, model, choices.text)
    return Report(html.encode("utf-8", "backslashreplace"), page.contents, page.warnings)
