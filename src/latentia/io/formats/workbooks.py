"""Read a sheet of an xlsx, xls or ods workbook as rows of text."""

import re
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from typing import IO, Any

from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, warn
from latentia.io import apart, packing
from latentia.io.files import TextFile, refusing
from latentia.io.formats import packages
from latentia.io.formats.unread import OLD_OFFICE
from latentia.io.frames import as_cell
from latentia.io.rows import Skipped
from latentia.io.tables import plain_name

_BYTES_PER_CELL = 64
_XLS_COLUMNS = 256
_AS_CSV = "Save the sheet as CSV."
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br\s*=\s*["']([A-Za-z]*)(\d*)[^<>]*(?<!/)>""")
_ROW = re.compile(rb"""<(?:\w+:)?row\s[^<>]*?\br\s*=\s*["'](\d+)""")
_NO_REFERENCE = re.compile(rb"<(?:\w+:)?c(?![^<>]*\br\s*=)[\s>]")


def looks_like_xlsx(file: TextFile) -> bool:
    """Return whether a file is a zip archive with a workbook in it, or is named like one."""
    is_named = file.suffix in (".xlsx", ".xlsm") and file.start.startswith(b"PK\x03\x04")
    return is_named or "xl/workbook.xml" in packages.names_in(file)


def looks_like_xls(file: TextFile) -> bool:
    """Return whether a file of the old Office is named like a workbook, or holds one."""
    if not file.start.startswith(OLD_OFFICE) or file.suffix in (".doc", ".ppt", ".msg"):
        return False
    with file.raw() as stream:
        return file.suffix == ".xls" or "Workbook\0".encode("utf-16-le") in stream.read()


def looks_like_ods(file: TextFile) -> bool:
    """Return whether a file is a zip archive that calls itself an OpenDocument spreadsheet."""
    return packages.open_document_kind(file).startswith("spreadsheet")


def looks_like_workbook(file: TextFile) -> bool:
    """Return whether a file is a workbook of any kind."""
    return looks_like_xlsx(file) or looks_like_xls(file) or looks_like_ods(file)


class _OdsExtent:
    """A target for lxml that measures an ods file, where an element may stand for many cells."""

    def __init__(self) -> None:
        self.n_cells = 0  # around the values of the sheets that have ended
        self.n_characters = 0
        self._rows = self._columns = self._height = self._width = 0
        self._row_times = self._times = 1

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name = tag.rpartition("}")[2]
        given = {key.rpartition("}")[2]: value for key, value in attributes.items()}
        if name == "table-row":
            self._row_times = abs(int(given.get("number-rows-repeated", 1)))
            self._rows, self._columns = self._rows + self._row_times, 0
        elif name in ("table-cell", "covered-table-cell"):
            repeats = abs(int(given.get("number-columns-repeated", 1)))
            self._columns, self._times = self._columns + repeats, repeats * self._row_times
            if any("value" in key or key == "formula" for key in given):
                self._height, self._width = self._rows, max(self._width, self._columns)
                self.data(given.get("string-value", ""))
        elif name == "s":  # so many spaces
            self.n_characters += self._times * abs(int(given.get("c", 1)))

    def data(self, text: str) -> None:
        self.n_characters += self._times * len(text)

    def end(self, tag: str) -> None:
        if tag.endswith("table-cell"):
            self._times = 1
        elif tag.endswith("}table"):
            self.n_cells += self._height * self._width
            self._rows = self._height = self._width = 0

    def close(self) -> None:
        pass


def _extent(part: IO[bytes]) -> int:
    """Return at least the cells from A1 to a sheet's furthest value, whatever it says of itself."""
    n_rows, n_columns, rest = 0, 0, b""
    for chunk in iter(partial(part.read, 1 << 20), b""):
        text = rest + chunk
        cells = _FILLED_CELL.findall(text)
        numbers = [number for _, number in cells]
        numbers += _ROW.findall(text) if _NO_REFERENCE.search(text) else []
        n_rows = max([n_rows, *(int(number.lstrip(b"0")[:18] or 0) for number in set(numbers))])
        for letters in {letters.upper()[:12] for letters, _ in cells}:
            n_columns = max(n_columns, reduce(lambda n, code: 26 * n + code - 64, letters, 0))
        rest = text[text.rfind(b"<") :]
    return n_rows * max(1, n_columns)


def _measured(file: TextFile, what: str) -> tuple[int, int]:
    """Return the cells that the reader would allocate, and the bytes that it would unpack."""
    if file.start.startswith(OLD_OFFICE):
        with file.raw() as stream, refusing(file, what):
            sizes = apart.call(apart.sheet_sizes, memory.available(), stream.read())
            if any(width > _XLS_COLUMNS for _, width in sizes):
                raise ValueError(f"a sheet has over {_XLS_COLUMNS} columns")
        return sum(height * width for height, width in sizes), 0
    with packages.opened(file, what, _AS_CSV) as package:
        n_cells, n_bytes = 0, sum(part.file_size for part in package.infolist())
        for part in package.infolist():
            with package.open(part) as contents:
                if part.filename.lower() == "content.xml":
                    packages.parse(contents, ods := _OdsExtent())
                    file.charge(n_bytes := n_bytes + ods.n_characters, _AS_CSV)
                    n_cells = max(n_cells, ods.n_cells)
                else:
                    n_cells = max(n_cells, _extent(contents))
    return n_cells, n_bytes


def _check_size(file: TextFile, what: str) -> None:
    n_cells, n_bytes = _measured(file, what)
    if n_cells > packing.MAX_CELLS:
        raise LatentiaError(
            f"{file.path}: a sheet spans {n_cells:,} cells, above the limit of "
            f"{packing.MAX_CELLS:,}. Delete any stray cell far from the table."
        )
    memory.require(n_cells * _BYTES_PER_CELL + n_bytes, f"{file.path}: reading", "Save it as CSV.")


def _sheet(file: TextFile, book: Any, asked: str | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if asked is not None:
        numbered = {str(number): each.name for number, each in enumerate(sheets, start=1)}
        known = numbered | {plain_name(each.name): each.name for each in sheets}
        if plain_name(asked) not in known:
            names = ", ".join(repr(each.name) for each in sheets)
            raise LatentiaError(f"{file.path}: has no sheet {asked!r}. Choose from {names}.")
        return book.get_sheet_by_name(known[plain_name(asked)])
    shown = (each.name for each in sheets if each.visible == SheetVisibleEnum.Visible)
    filled = [sheet for sheet in map(book.get_sheet_by_name, shown) if sheet.height]
    if not filled:
        raise LatentiaError(f"{file.path}: is empty. Give a workbook with a table in it.")
    largest = max(filled, key=lambda sheet: sheet.height * sheet.width)  # the first may be a cover
    if others := ", ".join(repr(sheet.name) for sheet in filled if sheet is not largest):
        warn(f"{file.path}: read the sheet {largest.name!r}, not {others}. Name a sheet to choose.")
    return largest


def sheet_rows(
    file: TextFile, asked: str | None, skip_rows: str | None = None
) -> tuple[str, Iterator[tuple[int, list[str]]]]:
    """Return a sheet's name and its numbered rows. By default it is the largest."""
    from python_calamine import CalamineWorkbook

    named = "ods" if file.suffix == ".ods" else "xlsx"
    what = f"an {'xls' if file.start.startswith(OLD_OFFICE) else named} workbook"
    _check_size(file, what)
    with (
        file.seekable() as stream,
        refusing(file, what),
        CalamineWorkbook.from_filelike(stream) as book,
    ):
        sheet = _sheet(file, book, asked)
        rows = sheet.to_python()
    numbered = enumerate(rows, start=(sheet.start or (0, 0))[0] + 1)
    skipped = Skipped.of(skip_rows)
    return sheet.name, ((n, list(map(as_cell, row))) for n, row in numbered if n not in skipped)
