"""Write sheets that people will fill: never over an earlier one, and with no text cut."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable
from latentia.effects.coded.headings import NONE, heading_of
from latentia.io.writing.names import promised_format, unpacked_name
from latentia.io.writing.tables import write_table
from latentia.io.writing.workbooks import MAX_CHARACTERS
from latentia.text.documents import Documents
from latentia.views.tables import Table

#: The characters of a cell. Excel cuts a CSV file's too, and may count a character twice.
_CELL = MAX_CHARACTERS // 2 - 1
_NARROW, _WIDE = 12, 90  # characters of a column: for a mark, and for a text


def beside(path: Path, word: str) -> Path:
    """Return the name of another file of the same format, as sheet-codebook.csv for sheet.csv."""
    stem = Path(unpacked_name(path).name).stem
    return path.with_name(f"{stem}-{word}{path.name[len(stem) :]}")


def text_columns(texts: Sequence[str]) -> tuple[list[str], list[list[str]]]:
    """Return headings and rows of cells, in which a long text goes on in the next column."""
    starts = range(0, max(1, *map(len, texts)), _CELL)
    headings = ["text", *(f"text {n + 1}" for n in range(1, len(starts)))]
    return headings, [[text[start : start + _CELL] for start in starts] for text in texts]


class Line(NamedTuple):
    """A document of a sheet. Once it is done, it has the places of the categories ``found``."""

    key: str
    row: int
    coder: str | None = None
    found: Collection[int] | None = None
    note: str | None = None


def sheet_of(documents: Documents, categories: Sequence[str], lines: Sequence[Line]) -> Table:
    """Return a sheet, which is blank where a line is not done."""
    headings, texts = text_columns([documents.text(line.row) or "" for line in lines])
    answers = [*map(heading_of, categories), NONE]
    has_coders = any(line.coder for line in lines)
    rows = []
    for line, text in zip(lines, texts, strict=True):
        marks: Sequence[int | None] = [None] * len(answers)
        if line.found is not None:
            marks = [*(int(n in line.found) for n in range(len(categories))), int(not line.found)]
        about = [line.key, line.row, documents.id_of(line.row), *[line.coder] * has_coders]
        rows.append([*about, *text, *marks, line.note])
    return Table(["key", "row", "id", *["coder"] * has_coders, *headings, *answers, "notes"], rows)


def _widths(table: Table) -> list[int]:
    longest = [max(len(str(row[n] or "")) for row in table.rows) for n in range(len(table.names))]
    widths = [min(_WIDE, max(_NARROW, length + 2)) for length in longest]
    return [5 if name == "key" else width for name, width in zip(table.names, widths, strict=True)]


def check_new(path: Path) -> None:
    """Refuse a name that is taken, since the file may hold someone's work."""
    promised_format(path)
    check_writable(path)
    if path.is_file() and path.stat().st_size:
        raise LatentiaError(
            f"{path}: exists already, and may hold a coder's work. Choose another name, or delete "
            "it."
        )


def write_sheets(tables: Mapping[Path, Table]) -> list[Path]:
    """Write some tables, if all their names are free. Return the paths."""
    for path in tables:
        check_new(path)
    for path, table in tables.items():
        write_table(path, table.names, table.rows, _widths(table))
    return list(tables)
