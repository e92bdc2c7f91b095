"""Read a data frame or a vector of texts from R's .RData and .rds files, as rdata parses them.

Only what is read is converted. A workspace may hold functions and models too, and rdata's own
conversion pads every text to the length of the longest.
"""

import datetime
import re
import warnings
import zoneinfo
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, listed, option, warn
from latentia.io.files import TextFile, refusing
from latentia.io.formats.statistical.values import whole_if_all, with_labels
from latentia.io.frames import plain
from latentia.io.tables import Columns, distinct_names, height

_WHAT = "an R data file"
_START = re.compile(
    rb"RD[XAB][23]\r?\n[XAB]\r?\n|X\n\0\0\0[\x02\x03]|A\r?\n[23](\r?\n\d{6}){2}\r?\n"
)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_UNITS = {"secs": "seconds", "mins": "minutes", "hours": "hours", "days": "days", "weeks": "weeks"}
_STRING = 400  # bytes that the parser takes for each
_VECTORS = ("LGL", "INT", "REAL", "STR")
_LATIN1, _UTF8 = 1 << 2, 1 << 3  # R's marks on a string


def looks_like_r_data(file: TextFile) -> bool:
    """Return whether a file starts as ``save`` or ``saveRDS`` writes it."""
    return bool(_START.match(file.start))


def _parsed(file: TextFile) -> Any:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    lengths = []

    def within_limit(expand: Callable[[Any], Any], state: Any) -> Any:
        lengths.append(abs(int(state.value[0])))  # R stores 1:n as three numbers
        file.charge(8 * sum(lengths), "Save it as CSV.")
        return expand(state)

    expanders = {
        name: partial(within_limit, expand) if name.startswith(b"compact") else expand
        for name, expand in DEFAULT_ALTREP_MAP.items()
    }
    with file.raw() as stream, warnings.catch_warnings(action="ignore"):  # of the file's name
        content = stream.read()
        n_strings = content.count(b"\x09\0\0") + content.count(b"\x09\xff")  # a type, then a length
        memory.require(_STRING * n_strings, f"{file.path}: reading", "Save it as CSV or Parquet.")
        return parse_data(content, altrep_constructor_dict=expanders)


def _kind(value: Any) -> str:
    return str(value.info.type.name)


class _Reader:
    """Turns R's objects into cells. Strings without a mark are in the given encoding."""

    def __init__(self, path: object, encoding: str) -> None:
        self._path, self._encoding = path, encoding

    def _string(self, value: Any) -> str | None:
        marks = value.info.gp
        encoding = "utf-8" if marks & _UTF8 else "cp1252" if marks & _LATIN1 else self._encoding
        try:
            return None if value.value is None else str(value.value.decode(encoding))
        except UnicodeError:
            raise LatentiaError(
                f"{self._path}: has text that is not valid {encoding}. Give {option('encoding')}."
            ) from None

    def pairs(self, node: Any) -> dict[str, Any]:
        """Return a list of pairs, such as a workspace or an object's attributes."""
        found = {}
        while node is not None and _kind(node) == "LIST":
            if (symbol := node.tag) is not None:
                name = self._string((symbol.referenced_object or symbol).value)
                found[name or ""] = node.value[0]
            node = node.value[1]
        return found

    def _values(self, vector: Any) -> list[Any]:
        if vector is None or _kind(vector) not in _VECTORS:
            return []
        if _kind(vector) == "STR":
            return list(map(self._string, vector.value))
        return list(map(plain, vector.value.tolist()))

    def _attribute(self, value: Any, name: str) -> list[Any]:
        return self._values(self.pairs(value.attributes).get(name))

    def is_table(self, value: Any) -> bool:
        """Return whether an object is a data frame, or a vector of texts."""
        return _kind(value) == "STR" or "data.frame" in self._attribute(value, "class")

    def _times(self, vector: Any, cells: list[Any]) -> list[Any]:
        classes = self._attribute(vector, "class")
        if "Date" in classes:
            return _each(cells, lambda days: _EPOCH.date() + datetime.timedelta(days))
        if "POSIXct" in classes:
            zone: datetime.tzinfo = datetime.UTC
            with suppress(LookupError, ValueError, OSError):  # it has none, or "" for R's own
                zone = zoneinfo.ZoneInfo(self._attribute(vector, "tzone")[0])
            return _each(cells, lambda n: (_EPOCH + datetime.timedelta(0, n)).astimezone(zone))
        if "difftime" in classes:
            unit = _UNITS[self._attribute(vector, "units")[0]]
            return _each(cells, lambda n: datetime.timedelta(**{unit: n}))
        return cells

    def _column(self, vector: Any) -> tuple[list[Any], dict[Any, str]]:
        """Return a column's cells, and its value labels: a factor's, or those that haven keeps."""
        if _kind(vector) == "VEC":
            return list(map(self._values, vector.value)), {}
        if "integer64" in self._attribute(vector, "class"):
            return [None if n == -(2**63) else n for n in vector.value.view("int64").tolist()], {}
        cells = self._values(vector)
        if missing := self._attribute(vector, "na_values"):
            cells = _each(cells, lambda cell: None if cell in missing else cell)
        if span := self._attribute(vector, "na_range"):
            cells = _each(cells, lambda cell: None if span[0] <= cell <= span[1] else cell)
        labels = dict(enumerate(self._attribute(vector, "levels"), start=1))
        if (codes := self.pairs(vector.attributes).get("labels")) is not None:
            labels = dict(zip(self._values(codes), self._attribute(codes, "names"), strict=False))
        labels = {code: text for code, text in labels.items() if None not in (code, text)}
        return whole_if_all(self._times(vector, cells)), labels

    def size(self, table: Any) -> int:
        """Return a table's number of cells."""
        parts = [table] if _kind(table) == "STR" else table.value
        return sum(len(part.value) for part in parts if _kind(part) in (*_VECTORS, "VEC"))

    def columns(self, table: Any) -> Columns:
        """Return the columns of a data frame, or texts with any of quanteda's variables."""
        attributes = self.pairs(table.attributes)
        if _kind(table) == "STR":
            known = self.columns(attributes["docvars"]) if "docvars" in attributes else {}
            known = {name: cells for name, cells in known.items() if not name.endswith("_")}
            ids, columns = self._attribute(table, "names"), known | {"text": self._values(table)}
        else:
            ids, columns = self._attribute(table, "row.names"), self._frame(table)
        if ids and all(isinstance(each, str) for each in ids) and "id" not in columns:
            columns = {"id": ids} | columns
        if any(len(cells) != height(columns) for cells in columns.values()):
            raise ValueError("its columns differ in length")
        return columns

    def _is_column(self, vector: Any) -> bool:
        """Return whether a part of a frame has one value a row, as a matrix or a frame has not."""
        is_wide = self._attribute(vector, "dim")[1:] not in ([], [1])
        is_record = {"data.frame", "POSIXlt"}.intersection(self._attribute(vector, "class"))
        return _kind(vector) in (*_VECTORS, "VEC") and not (is_wide or is_record)

    def _frame(self, frame: Any) -> Columns:
        names = distinct_names([name or "" for name in self._attribute(frame, "names")])
        columns, labels, others = {}, {}, []
        for name, vector in zip(names, frame.value, strict=True):
            if self._is_column(vector):
                columns[name], labels[name] = self._column(vector)
            else:
                others.append(name)
        if others:
            warn(f"{self._path}: left out {listed(others)}, which are no plain columns.")
        return with_labels(self._path, columns, labels)


def _each(cells: list[Any], convert: Callable[[Any], Any]) -> list[Any]:
    return [None if cell is None else plain(convert(cell)) for cell in cells]


def read_frame(file: TextFile, asked: str | None) -> tuple[str, Columns]:
    """Return a table's name and its columns. Of several, it is by default the largest."""
    with refusing(file, _WHAT):
        data = _parsed(file)
        reader = _Reader(file.path, file.given_encoding or data.extra.encoding or "utf-8")
        objects = reader.pairs(data.object) or {"": data.object}
        tables = {name: each for name, each in objects.items() if reader.is_table(each)}
        if not tables:
            raise LatentiaError(
                f"{file.path}: holds no data frame and no texts. In R, save one with "
                "saveRDS(as.data.frame(x), ...)."
            )
        if asked is not None and asked not in tables:
            choices = f"Choose from {listed(list(tables))}." if any(tables) else "Leave it out."
            raise LatentiaError(f"{file.path}: has no data frame named {asked!r}. {choices}")
        name = max(tables, key=lambda each: reader.size(tables[each])) if asked is None else asked
        if asked is None and (others := [each for each in tables if each != name]):
            warn(
                f"{file.path}: read {name!r}, not {listed(others)}. Choose one with "
                f"{option('sheet')}."
            )
        return name, reader.columns(tables[name])
