"""A file's cells as text, with the line of each row, and the numbers in them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, warn
from latentia.io import frames, json_tables, parquet, workbooks
from latentia.io.delimited import numbered_rows
from latentia.io.files import TextFile
from latentia.io.rows import Rows, is_blank, title_rows
from latentia.matrices.entries import as_id

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?"}
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?")
_THOUSANDS_OR_NOT = re.compile(r"[-+]?\d+,\d{3}")
_WHOLE_WITH_POINT = re.compile(r"\d+\.0+")
_BANNER = "%%matrixmarket"


def number(cell: str) -> float | None:
    """Return a cell's number, NaN if it is marked as missing, or None if it is text."""
    try:
        return None if "_" in cell else float(cell)
    except ValueError:
        cell = cell.strip().replace("−", "-")
    if cell.lower() in MISSING:
        return math.nan
    plain = cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell
    try:
        return float(plain)
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Return whether a cell holds a number, rather than text or nothing."""
    value = number(cell)
    return not math.isnan(value) if value is not None else bool(_THOUSANDS_OR_NOT.fullmatch(cell))


@dataclass(frozen=True)
class Cells:
    """Rows of one width. ``names`` is the header, once that has been told from the rest."""

    file: TextFile
    lines: Sequence[int]
    rows: list[list[str]]
    names: list[str] | None = None

    def column(self, place: int) -> list[str]:
        """Return a column's cells, without spaces around them."""
        return [row[place].strip() for row in self.rows]

    def ids(self, place: int) -> list[str]:
        """Return a column of ids. If a spreadsheet has made them all decimals, that is undone."""
        cells = self.column(place)
        if all(map(_WHOLE_WITH_POINT.fullmatch, cells)):
            return [cell.partition(".")[0] for cell in cells]
        return list(map(as_id, cells))

    def numbers(self, place: int) -> Floats:
        """Return a column's numbers, with NaN for the missing ones."""
        cells = self.column(place)
        values = list(map(number, cells))
        if any("," in cell and number(cell) is not None for cell in cells):
            # The column has decimal commas, which settles what 1,234 means.
            values = [number(cell.replace(",", ".")) for cell in cells]
        if None in values:
            at, name = values.index(None), repr(self.names[place]) if self.names else place + 1
            raise self.file.error(
                self.lines[at],
                f"column {name} has the text {cells[at][:40]!r} among its numbers. Write a plain "
                "number such as 1234.5, or leave the cell empty.",
            )
        return np.array(values, np.float64)


def _typed_rows(file: TextFile) -> Rows | None:
    """Return the rows of a format that has column names of its own, with those names first."""
    if parquet.looks_like_parquet(file):
        tables = parquet.read_parquet(file, math.inf)
    elif file.suffix in (".json", ".jsonl") or re.match(rb'\s*\[?\s*\{\s*"', file.start):
        read = (
            json_tables.read_json if json_tables.is_one_value(file) else json_tables.read_json_lines
        )
        tables = read(file, math.inf)
    else:
        return None
    table = next(tables, {})
    rows = ([*map(frames.as_text, row)] for row in zip(*table.values(), strict=True))
    return enumerate([list(table), *rows])


def _rows(file: TextFile, sheet: str | None) -> Rows:
    if workbooks.looks_like_workbook(file):
        return workbooks.sheet_rows(file, sheet)[1]
    if sheet is not None:
        raise LatentiaError(f"{file.path}: is no workbook, so it has no sheets. Leave that out.")
    if (rows := _typed_rows(file)) is not None:
        return rows
    head = [line for line in file.head(100) if line.strip()] or [""]
    if "::" in head[-1] or not re.search("[,;|\t]", head[-1] + head[len(head) // 2]):
        between = "::" if "::" in head[-1] else None
        return ((n, line.strip().split(between)) for n, line in enumerate(file.lines(), 1))
    return numbered_rows(file, "tsv" if file.suffix == ".tsv" else "csv")


def read_cells(file: TextFile, sheet: str | None) -> Cells:
    """Read a workbook, Parquet, JSON, or text parted by a usual delimiter, by "::" or by spaces."""
    # A row of empty cells is a row of a wide table, but a bare line is nothing.
    numbered = [(n, row) for n, row in _rows(file, sheet) if len(row) > 1 or not is_blank(row)]
    if not numbered:
        raise LatentiaError(f"{file.path}: is empty. Give a file with some values in it.")
    start = next((n for n, (_, row) in enumerate(numbered) if not is_blank(row)), 0)
    top = [row for _, row in numbered[start : start + 60]]
    if (n_titles := title_rows(top)) and not any(
        is_number(cell) for row in top[:n_titles] for cell in row
    ):
        numbered = numbered[start + n_titles :]
        warn(
            f"{file.path}: took line {numbered[0][0]} as the header, and what is above as a title."
        )
    return _rectangle(file, numbered)


def _rectangle(file: TextFile, numbered: list[tuple[int, list[str]]]) -> Cells:
    first_line, first = numbered[0]
    for line, row in numbered:
        if len(row) < len(first) or not is_blank(row[len(first) :]):
            raise file.error(
                line,
                f"has {len(row)} cells, but line {first_line} has {len(first)}. Make them equal.",
            )
        del row[len(first) :]
    return Cells(file, [line for line, _ in numbered], [row for _, row in numbered])


def is_matrix_market(file: TextFile) -> bool:
    """Return whether a file starts with Matrix Market's banner."""
    if file.start.startswith((b"PK\x03\x04", b"PAR1")):
        return False
    return "".join(file.head(1)).lstrip().lower().startswith(_BANNER)


def read_matrix_market(file: TextFile) -> Cells:
    """Read a real matrix as triples, whose ids count from 1."""
    kind = "".join(file.head(1)).lower().split()[1:]
    layout, field, symmetry = kind[1:] if len(kind) == 4 else ("", "", "")
    known = layout in ("coordinate", "array") and field in ("real", "double", "integer")
    if not known or symmetry not in ("general", "symmetric", "skew-symmetric"):
        raise file.error(
            1, "expected a banner like '%%MatrixMarket matrix coordinate real general'."
        )
    split = ((n, line.split()) for n, line in enumerate(file.lines(), start=1))
    numbered = [(n, fields) for n, fields in split if fields and not fields[0].startswith("%")]
    line, sizes = numbered.pop(0) if numbered else (1, [])
    if len(sizes) != (3 if layout == "coordinate" else 2) or not all(map(_is_count, sizes)):
        raise file.error(
            line, "expected the numbers of rows, columns and entries. Correct the line."
        )
    n_rows, n_columns, *stated = map(int, sizes)
    skipped = {"general": None, "symmetric": 0, "skew-symmetric": 1}[symmetry]
    whole = n_rows * n_columns if skipped is None else n_rows * (n_rows + 1 - 2 * skipped) // 2
    if len(numbered) != (expected := stated[0] if stated else whole) or not numbered:
        raise file.error(
            line, f"promises {expected:,} entries, but the file has {len(numbered):,}."
        )
    if layout == "array":
        tops = ((j, 0 if skipped is None else j + skipped) for j in range(n_columns))
        places = ([str(i + 1), str(j + 1)] for j, top in tops for i in range(top, n_rows))
        numbered = [(n, at + fields) for (n, fields), at in zip(numbered, places, strict=False)]
    for line, fields in numbered:
        inside = zip(fields[:2], (n_rows, n_columns), strict=False)
        if len(fields) != 3 or not all(_is_count(n) and 1 <= int(n) <= most for n, most in inside):
            raise file.error(
                line, f"expected a row up to {n_rows}, a column up to {n_columns} and a value."
            )
    if skipped is not None:
        numbered += [(n, [j, i, _signed(x, skipped)]) for n, (i, j, x) in numbered if i != j]
    return _rectangle(file, numbered)


def _is_count(field: str) -> bool:
    return field.isascii() and field.isdecimal() and len(field) < 19


def _signed(value: str, negated: int) -> str:
    return (value[1:] if value[0] == "-" else "-" + value.lstrip("+")) if negated else value
