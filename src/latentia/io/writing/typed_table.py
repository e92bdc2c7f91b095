"""Give each column of a table one type, for the formats that have types.

Cells that were read from text are text. A column of them becomes numbers only if their spelling is
then not lost, so 007 stays as it is, and so does version 1.10 beside 1.9.
"""

import json
import marshal
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import IO, Any, Literal

from latentia.io.tables import batched, characters
from latentia.io.types.missing import is_gap_among_labels

Kind = Literal["text", "boolean", "integer", "real"]

#: The most digits that every program keeps of a whole number. Excel and JavaScript round beyond.
EXACT_DIGITS = 15
_BATCH = 1 << 22  # characters, a few megabytes
#: The headings that Latentia gives to ids, words and names, which are text even if all are digits.
_LABELS = {"id", "word", "frex_word", "name"}
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?([eE][-+][0-9]{1,2})?")


def encodable(text: str) -> str:
    """Spell out halves of surrogate pairs, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _plain(cell: Any) -> Any:
    """Return a cell as None, text, a boolean or a number, of Python's own types."""
    if isinstance(cell, float):
        return None if math.isnan(cell) else float(cell)
    if cell is None or isinstance(cell, int):
        return cell
    if isinstance(cell, dict | list):
        return encodable(json.dumps(cell, ensure_ascii=False))
    if hasattr(cell, "tolist"):
        return _plain(cell.tolist())
    return encodable(str(cell)) or None


@dataclass
class Column:
    """What has been seen of a column's cells. Ask for its ``kind`` once all are added."""

    has_text: bool = False
    #: The types of the cells that are not text.
    types: set[type] = field(default_factory=set)
    #: The decimal places of the numbers that are written as text.
    places: set[int] = field(default_factory=set)
    #: Whether one of those ends in a zero that a number would not keep.
    is_padded: bool = False
    largest_integer: int = 0

    def add(self, cell: Any) -> None:
        """Take a plain cell into account."""
        if self.has_text or cell is None:
            return
        if isinstance(cell, str):
            self._add_text(cell)
            return
        self.types.add(type(cell))
        if isinstance(cell, int):
            self.largest_integer = max(self.largest_integer, abs(cell))

    def _add_text(self, cell: str) -> None:
        if not (found := _DECIMAL.fullmatch(cell)):
            self.has_text = not is_gap_among_labels(cell)
            return
        fraction, power = found.groups("")
        if power:
            self.types.add(float)
            return
        is_long = not fraction and len(cell.lstrip("-")) > EXACT_DIGITS
        self.has_text = is_long or f"{float(cell):.{len(fraction)}f}" != cell
        self.places.add(len(fraction))
        self.is_padded |= len(fraction) > 1 and fraction.endswith("0")

    @cached_property
    def kind(self) -> Kind:
        """The one type that holds every cell without loss."""
        if self.has_text or not (self.types or self.places):
            return "text"
        if bool in self.types:
            return "boolean" if self.types == {bool} and not self.places else "text"
        if self.is_padded and len(self.places) > 1 and float not in self.types:
            return "text"
        if float in self.types or any(self.places):
            return "real" if self.largest_integer < 10**EXACT_DIGITS else "text"
        return "integer" if self.largest_integer < 2**63 else "text"

    def typed(self, cell: Any) -> Any:
        """Return a plain cell as a value of the column's kind, or None."""
        if cell is None:
            return None
        if self.kind == "text":
            return json.dumps(cell) if isinstance(cell, bool) else str(cell)
        if isinstance(cell, str) and is_gap_among_labels(cell):
            return None
        if self.kind == "boolean":
            return cell
        return float(cell) if self.kind == "real" else int(cell)


@dataclass(frozen=True)
class TypedTable:
    """Columns, and their rows in batches, which can be gone through once."""

    columns: list[Column]
    batches: Iterator[list[list[Any]]]

    def rows(self) -> Iterator[list[Any]]:
        """Yield the rows of all batches."""
        return chain.from_iterable(self.batches)


def _typed(spool: IO[bytes], sizes: list[int], columns: list[Column]) -> Iterator[list[list[Any]]]:
    for size in sizes:
        yield [
            [column.typed(cell) for column, cell in zip(columns, row, strict=True)]
            for row in marshal.loads(spool.read(size))
        ]


@contextmanager
def typed_table(names: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> Iterator[TypedTable]:
    """Find the types. The last row may change one, so the rows wait in a temporary file."""
    columns = [Column(has_text=name in _LABELS) for name in names or ()]
    plain = (list(map(_plain, row)) for row in rows)
    sizes = []
    with tempfile.TemporaryFile() as spool:
        for batch in batched("The table", ((row, characters(row)) for row in plain), _BATCH):
            columns = columns or [Column() for _ in batch[0]]
            for row in batch:
                for column, cell in zip(columns, row, strict=True):
                    column.add(cell)
            sizes.append(spool.write(marshal.dumps(batch)))
        spool.seek(0)
        yield TypedTable(columns, _typed(spool, sizes, columns))
