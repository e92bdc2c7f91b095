"""A table that has come back from coders, as text."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from latentia.core.errors import LatentiaError, listed
from latentia.core.interface import Layout
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.headings import role_of
from latentia.io import frames
from latentia.io.tables import height
from latentia.text.loading import read_table
from latentia.views.tables import Table


@dataclass(frozen=True)
class Sheet:
    """The ``columns`` of a file or a data frame, whose ``name`` starts a message about it."""

    name: str
    columns: dict[str, list[str]]
    #: Of each record, from 1.
    numbers: Sequence[int]

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def _roles(self) -> dict[str | None, list[str]]:
        roles = {role_of(heading): cells for heading, cells in reversed(self.columns.items())}
        return {None: [""] * len(self)} | {role: cells for role, cells in roles.items() if role}

    def has(self, role: str) -> bool:
        """Return whether there is a column for this purpose."""
        return role in self._roles

    def cells(self, role: str) -> list[str]:
        """Return the column for a purpose, which is blank if there is none."""
        return self._roles.get(role, self._roles[None])

    def coders(self) -> list[str]:
        """Return each record's coder. One that is not named goes by the sheet's name."""
        return [" ".join(cell.split()) or self.name for cell in self.cells("coder")]

    def take(self, places: list[int]) -> "Sheet":
        """Return some of the records."""
        columns = {name: [cells[n] for n in places] for name, cells in self.columns.items()}
        return Sheet(self.name, columns, [self.numbers[place] for place in places])

    def error(self, place: int, message: str) -> LatentiaError:
        """Return an error that names a record, by what a search of the sheet will find."""
        named = (f" ({role} {cell})" for role in ("row", "id") if (cell := self.cells(role)[place]))
        where = f"record {self.numbers[place]:,}{next(named, '')}"
        return LatentiaError(f"{self.name}, {where}: {message}")


def _text(cell: Any) -> str:
    """Return a cell without space around it. Several labels in a list are put a line each."""
    if isinstance(cell, list):
        return "\n".join(map(_text, cell)) or "none"
    return re.sub(r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$", "", frames.as_text(cell))


def _columns(given: Any) -> Mapping[str, Sequence[Any]]:
    if isinstance(given, str | os.PathLike):
        # A header names the column, so its line is never taken for a record.
        return read_table(given, Layout(column="row")).columns
    if isinstance(given, Codes | Table):
        table = given.to_table() if isinstance(given, Codes) else given
        return {name: [row[n] for row in table.rows] for n, name in enumerate(table.names)}
    if isinstance(given, Mapping):
        import pandas as pd

        try:
            given = pd.DataFrame(given)
        except ValueError as error:
            raise LatentiaError(f"The columns are no table: {error}.") from None
    if not frames.is_table(given):
        raise LatentiaError(
            f"Expected a filled sheet, as a file or a data frame, not {type(given).__name__}. "
            "A function codes documents through code_with."
        )
    return frames.columns_of(given)


def sheets_of(given: Any) -> list[Sheet]:
    """Read a file, a data frame, a dict of columns or ``Codes``, or a list of them."""
    several = list(given) if isinstance(given, list | tuple) else [given]
    if not several:
        raise LatentiaError("There are no sheets. Give at least one.")
    sheets = []
    seen = set()
    for number, each in enumerate(several, start=1):
        name = "The table" if len(several) == 1 else f"Table {number}"
        if isinstance(each, str | os.PathLike):
            name = str(each)
            if (path := Path(each).resolve()) in seen:
                raise LatentiaError(f"{name}: is named twice, and would count twice. Name it once.")
            seen.add(path)
        columns = {heading: list(map(_text, cells)) for heading, cells in _columns(each).items()}
        if not height(columns):
            raise LatentiaError(f"{name}: has no rows. Give a sheet that has been filled.")
        sheets.append(Sheet(name, columns, range(1, height(columns) + 1)))
    return sheets


def names_of(sheets: list[Sheet]) -> str:
    """Name some sheets at the start of a message."""
    return sheets[0].name if len(sheets) == 1 else listed([sheet.name for sheet in sheets])
