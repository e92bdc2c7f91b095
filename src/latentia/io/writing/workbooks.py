"""Write a table as an Excel workbook, in which text is never a formula."""

import datetime
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

from latentia.core.errors import LatentiaError
from latentia.io.writing.typed_table import EXACT_DIGITS, Column, encodable, typed_table

#: Excel's limits. It counts characters in UTF-16.
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_CREATED = datetime.datetime(1980, 1, 1)  # as in the zip around it, so that runs agree
_LEAST_WRAPPED = 10  # characters of a column. A narrower one is not for reading


def _beyond_limit(path: Path, what: str, limit: int) -> LatentiaError:
    return LatentiaError(
        f"{path}: {what} than the {limit:,} that Excel allows. End the name in .csv or .parquet."
    )


def _within_limits(
    path: Path, names: Sequence[str] | None, rows: Iterable[Sequence[Any]]
) -> Iterator[Sequence[Any]]:
    """Yield the rows, and refuse the first that is too much for a sheet."""
    for number, row in enumerate(rows, start=2 if names else 1):
        if number > MAX_ROWS:
            raise _beyond_limit(path, "the table has more rows", MAX_ROWS)
        if len(row) > MAX_COLUMNS:
            raise _beyond_limit(path, "the table has more columns", MAX_COLUMNS)
        yield row


def _check_lengths(path: Path, rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    for number, row in enumerate(rows, start=1):
        for place, cell in enumerate(row, start=1):
            if isinstance(cell, str) and len(cell.encode("utf-16-le")) > 2 * MAX_CHARACTERS:
                where = f"row {number:,}, column {place:,} has more characters"
                raise _beyond_limit(path, where, MAX_CHARACTERS)
        yield row


def _write_cell(sheet: Any, row: int, place: int, cell: Any, style: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, place, cell)
    elif isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(row, place, cell, style)
    elif isinstance(cell, int) and abs(cell) < 10**EXACT_DIGITS:
        sheet.write_number(row, place, cell)
    elif isinstance(cell, str) and cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and leave it unescaped.
        sheet.write_rich_string(row, place, cell[0], cell[1], cell[2:])
    elif cell is not None:
        sheet.write_string(row, place, str(cell))


def _style(book: Any, column: Column) -> Any:
    """Show the zeros that a column of numbers such as 3.50 was written with."""
    if column.is_padded and len(column.places) == 1:
        return book.add_format({"num_format": "0." + "0" * max(column.places)})
    return None


def _lay_out(book: Any, sheet: Any, widths: Sequence[int]) -> None:
    """Wrap text in columns of these widths, under headings that stay in view."""
    wrapped = book.add_format({"text_wrap": True, "valign": "top"})
    for place, width in enumerate(widths):
        sheet.set_column(place, place, width, wrapped if width >= _LEAST_WRAPPED else None)
    sheet.freeze_panes(1, 0)


def write_workbook(
    stream: IO[bytes],
    path: Path,
    names: Sequence[str] | None,
    rows: Iterable[Sequence[Any]],
    widths: Sequence[int] = (),
) -> None:
    """Write one sheet, a row at a time. What Excel cannot hold is refused, never cut."""
    import xlsxwriter

    with (
        typed_table(names, _within_limits(path, names, rows)) as table,
        tempfile.TemporaryDirectory() as scratch,
    ):
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        header = [list(map(encodable, names))] if names else []
        try:
            with xlsxwriter.Workbook(stream, options) as book:
                book.set_properties({"created": _CREATED})
                sheet = book.add_worksheet()
                if widths:
                    _lay_out(book, sheet, widths)
                styles = [_style(book, column) for column in table.columns]
                for number, row in enumerate(_check_lengths(path, chain(header, table.rows()))):
                    for place, cell in enumerate(row):
                        _write_cell(sheet, number, place, cell, styles[place])
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError, such as a full disk
