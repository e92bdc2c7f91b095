"""Read a sheet of an Excel workbook as rows of text."""

import re
import zlib
from collections.abc import Iterator
from functools import partial, reduce
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, warn
from latentia.io import packing
from latentia.io.files import TextFile
from latentia.io.frames import as_text
from latentia.io.rows import Skipped
from latentia.io.tables import plain_name

MAX_CELLS = 200_000_000  # in the rectangle around a sheet's values, which the reader allocates
_BYTES_PER_CELL = 64
_FAULTS = BadZipFile | zlib.error | ValueError | RuntimeError | ArithmeticError
_PANIC = "PanicException"  # Rust's, which is no Exception and cannot be imported
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br\s*=\s*["']([A-Za-z]*)(\d*)[^<>]*(?<!/)>""")
_ROW = re.compile(rb"""<(?:\w+:)?row\s[^<>]*?\br\s*=\s*["'](\d+)""")
_NO_REFERENCE = re.compile(rb"<(?:\w+:)?c(?![^<>]*\br\s*=)[\s>]")


def looks_like_workbook(file: TextFile) -> bool:
    """Return whether a file is a zip archive with a workbook in it, or is named like one."""
    if not file.start.startswith(b"PK\x03\x04"):
        return False
    try:
        with file.seekable() as stream, ZipFile(stream) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (BadZipFile, ValueError, NotImplementedError):
        return file.suffix in (".xlsx", ".xlsm")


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


def _check_size(file: TextFile, stream: IO[bytes]) -> None:
    with ZipFile(stream) as archive:
        parts = archive.infolist()
        n_bytes = sum(part.file_size for part in parts)
        n_packed = sum(part.compress_size for part in parts)
        packing.check_ratio(file.path, n_bytes, n_packed, "Save the sheet as CSV.")
        n_cells = 0
        for part in parts:
            with archive.open(part) as contents:
                n_cells = max(n_cells, _extent(contents))
    if n_cells > MAX_CELLS:
        raise LatentiaError(
            f"{file.path}: a sheet spans {n_cells:,} cells, above the limit of {MAX_CELLS:,}. "
            "Delete any stray cell far from the table."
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
    from python_calamine import CalamineError, CalamineWorkbook

    with file.seekable() as stream:
        try:
            _check_size(file, stream)
            stream.seek(0)
            with CalamineWorkbook.from_filelike(stream) as book:
                sheet = _sheet(file, book, asked)
                rows = sheet.to_python()
        except LatentiaError:
            raise
        except BaseException as error:
            if not isinstance(error, _FAULTS | CalamineError) and type(error).__name__ != _PANIC:
                raise
            raise LatentiaError(
                f"{file.path}: not an xlsx workbook, or a damaged one ({error}). Save it again."
            ) from None
    numbered = enumerate(rows, start=(sheet.start or (0, 0))[0] + 1)
    skipped = Skipped.of(skip_rows)
    return sheet.name, ((n, list(map(as_text, row))) for n, row in numbered if n not in skipped)
