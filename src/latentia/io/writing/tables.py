"""Write strict JSON, and tables that a spreadsheet cannot mistake for a program."""

import codecs
import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from pathlib import Path
from typing import IO, Any

import msgspec

from latentia.io.tables import distinct_names
from latentia.io.writing.names import promised_format, replacing_packed
from latentia.io.writing.typed_table import TypedTable, encodable, typed_table
from latentia.io.writing.workbooks import write_workbook

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value


def _cells(row: Sequence[Any]) -> list[Any]:
    """Spell the finite numbers all at once, which is far quicker than ``repr``."""
    are_numbers = [type(cell) is float and cell - cell == 0 for cell in row]
    numbers = iter(msgspec.json.encode(list(compress(row, are_numbers)))[1:-1].decode().split(","))
    cells = zip(row, are_numbers, strict=True)
    return [next(numbers) if is_number else _cell(cell) for cell, is_number in cells]


def _keys(names: Sequence[str]) -> Sequence[str]:
    """Return names for a format that finds a column by its name, so that none may repeat."""
    return names if len(set(names)) == len(names) else distinct_names(names)


def _records(names: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    keys = _keys(names or ())
    return (as_json(dict(zip(keys, row, strict=True)) if keys else list(row)) for row in rows)


def _write_json(stream: IO[bytes], names: Sequence[str] | None, table: TypedTable) -> None:
    stream.write(b"[")
    for number, record in enumerate(_records(names, table.rows())):
        stream.write((b",\n" if number else b"\n") + record.encode())
    stream.write(b"\n]\n")


def _write_parquet(stream: IO[bytes], names: Sequence[str] | None, table: TypedTable) -> None:
    import pyarrow
    import pyarrow.parquet

    types = {"text": "string", "boolean": "bool", "integer": "int64", "real": "float64"}
    keys = _keys(names) if names else distinct_names([""] * len(table.columns))
    schema = pyarrow.schema(
        (encodable(key), types[column.kind])
        for key, column in zip(keys, table.columns, strict=True)
    )
    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        for batch in table.batches:
            writer.write_batch(pyarrow.record_batch(list(zip(*batch, strict=True)), schema=schema))


def write_table(
    path: Path,
    names: Sequence[str] | None,
    rows: Iterable[Sequence[Any]],
    widths: Sequence[int] = (),
) -> None:
    """Write the format that the path's name asks for, or else CSV. No names means no header.

    A table with ``widths``, in characters, is for people to fill in a spreadsheet.
    """
    format = promised_format(path) or "csv"
    with replacing_packed(path, ".csv") as stream:
        if format == "xlsx":
            write_workbook(stream, path, names, rows, widths)
        elif format in ("json", "parquet"):
            with typed_table(names, rows) as table:
                (_write_json if format == "json" else _write_parquet)(stream, names, table)
        elif format == "jsonl":
            for record in _records(names, rows):
                stream.write(f"{record}\n".encode())
        else:
            encoding = "utf-8-sig" if widths else "utf-8"  # Excel reads UTF-8 only by its mark
            text = codecs.getwriter(encoding)(stream, "backslashreplace")
            writer = csv.writer(text, delimiter="\t" if format == "tsv" else ",")
            writer.writerows(map(_cells, chain([names] if names else [], rows)))


def finite(value: Any) -> Any:
    """Return JSON values with None for each number that is not finite."""
    if isinstance(value, dict):
        return {key: finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any, indent: int | None = None) -> str:
    """Return strict JSON in ASCII. It has no infinity, so that becomes null."""
    return json.dumps(finite(value), indent=indent)
