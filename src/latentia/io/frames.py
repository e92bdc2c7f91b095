"""Columns that come with types: pandas, Arrow and Parquet."""

from __future__ import annotations

import datetime
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

from latentia.core.compute import memory
from latentia.core.errors import LatentiaError
from latentia.io import packing
from latentia.io.files import TextFile
from latentia.text.documents import Columns, batched, distinct_names

_MAX_ROWS = 4096  # in a batch of Parquet
_BATCH_BYTES = 1 << 32  # that a batch could take, were one value as large as its whole chunk
_REPEATS = 10  # Parquet stores a repeated value once, so it may swell this much more than text


def is_missing(value: object) -> bool:
    """Return whether a value is None, NaN, or pandas's NA or NaT."""
    return (
        value is None
        or (isinstance(value, float) and math.isnan(value))
        or type(value).__name__ in ("NAType", "NaTType")
    )


def from_arrow(column: Any) -> Any:
    """Return an Arrow array as a list, and anything else as it is."""
    is_array = hasattr(column, "to_pylist") and not hasattr(column, "columns")
    return column.to_pylist() if is_array else column


def plain(value: Any) -> Any:
    """Return a cell as a JSON value. Dates are written in ISO form."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return value if isinstance(value, int | float) else str(value)


def as_text(value: Any) -> str:
    """Return a cell as a CSV file would hold it."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    return "" if is_missing(value) else str(plain(value))


def is_table(data: object) -> bool:
    """Return whether this is a data frame or an Arrow table."""
    return hasattr(data, "columns") and hasattr(data, "shape") and not hasattr(data, "vocabulary")


def columns_of(table: Any) -> Columns:
    """Return the columns of a pandas or Polars frame, or of an Arrow table."""
    columns: Any
    if hasattr(table, "column_names"):
        names, columns = table.column_names, map(from_arrow, table.columns)
    elif hasattr(table, "iloc"):
        table = table.reset_index() if any(table.index.names) else table
        names, columns = table.columns, (column.tolist() for _, column in table.items())
    else:
        names, columns = table.columns, (table[name].to_list() for name in table.columns)
    pairs = zip(distinct_names(list(map(str, names))), columns, strict=True)
    return {name: list(map(plain, cells)) for name, cells in pairs}


def looks_like_parquet(file: TextFile) -> bool:
    """Return whether a file starts as Parquet does."""
    return file.start.startswith(b"PAR1") and not file.start[4:8].isalnum()


def _characters(value: Any) -> int:
    if isinstance(value, list | dict):
        return 1 + sum(map(_characters, value.values() if isinstance(value, dict) else value))
    return 1 + len(value) if isinstance(value, str) else 8


def _batches(file: TextFile, whole: bool) -> Iterator[tuple[Columns, int]]:
    import pyarrow
    import pyarrow.parquet

    with file.raw() as stream:
        try:
            n_packed, n_unpacked = _REPEATS * stream.seek(0, os.SEEK_END), 0
            table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
            about, remedy = table.metadata, "Save it as CSV."
            n_cells = about.num_rows * about.num_columns
            memory.require(50 * n_cells * whole, f"{file.path}: reading", "Use latentia shard.")
            sizes = [about.row_group(n).total_byte_size for n in range(about.num_row_groups)]
            packing.check_ratio(file.path, max(n_cells, sum(sizes)), n_packed, remedy)
            n_rows = max(1, min(_MAX_ROWS, _BATCH_BYTES // max([1, *sizes])))
            for batch in table.iter_batches(n_rows, use_threads=False):
                batch.validate(full=True)
                n_unpacked += (size := _characters(list((columns := columns_of(batch)).values())))
                packing.check_ratio(file.path, n_unpacked, n_packed, remedy)
                yield columns, size
        except LatentiaError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise LatentiaError(
                f"{file.path}: not a Parquet file, or a damaged one ({str(error).strip()}). "
                "Get a whole copy of it."
            ) from None


def read_parquet(file: TextFile, size: float) -> Iterator[Columns]:
    """Yield the columns of a Parquet file."""
    for parts in batched(file.path, _batches(file, whole=math.isinf(size)), size):
        yield {name: [cell for part in parts for cell in part[name]] for name in parts[0]}
