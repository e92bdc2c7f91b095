"""Cells that come with types, from pandas, Polars and Arrow."""

import datetime
import decimal
import math
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from typing import Any

from latentia.io.tables import Columns, distinct_names


class Label(str):
    """A cell that its file or frame declares to be a label. Labels sort by their ``code``."""

    code: float

    def __new__(cls, text: str, code: float = 0) -> "Label":
        """Keep the code beside the text."""
        self = super().__new__(cls, text)
        self.code = code
        return self

    def is_coded(self, codes: Container[object]) -> bool:
        """Return whether its file stores it as one of some numbers."""
        return self.code in codes


class _Category(Label):
    """A label of pandas, whose code is only its place among the others."""

    def is_coded(self, codes: Container[object]) -> bool:
        return False


class StoredNumber(str):
    """A number that was stored as one, so that the point in 1.234 marks decimals."""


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
    if not is_array:
        return column
    import pyarrow

    # Python's times have microseconds and years to 9999. Any that do not fit become text.
    for retype in (_in_microseconds, lambda _: pyarrow.string()):
        with suppress(pyarrow.ArrowException, ValueError, OverflowError):
            wanted = _with_times(column.type, retype)
            return (column if wanted == column.type else column.cast(wanted)).to_pylist()
    return column.to_pylist()


def _in_microseconds(kind: Any) -> Any:
    import pyarrow

    if getattr(kind, "unit", None) != "ns":
        return kind
    if pyarrow.types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.time64("us") if pyarrow.types.is_time(kind) else pyarrow.duration("us")


def _with_times(kind: Any, retype: Callable[[Any], Any]) -> Any:
    """Return an Arrow type with its times retyped, at any depth."""
    import pyarrow

    if pyarrow.types.is_dictionary(kind):
        inner = _with_times(kind.value_type, retype)
        return kind if inner == kind.value_type else inner
    if pyarrow.types.is_temporal(kind):
        return retype(kind)
    before = [kind.field(place) for place in range(kind.num_fields)]
    fields = [each.with_type(_with_times(each.type, retype)) for each in before]
    if fields == before:
        return kind
    if pyarrow.types.is_map(kind):
        return pyarrow.map_(*fields[0].type)
    return (
        pyarrow.struct(fields) if pyarrow.types.is_struct(kind) else pyarrow.large_list(fields[0])
    )


def plain(value: Any) -> Any:
    """Return a cell as a JSON value. Dates are written in ISO form."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):  # as text, which keeps every digit
        return StoredNumber(value) if value.is_finite() else None
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if (kind := type(value).__name__) in ("datetime64", "timedelta64"):
        value = value.astype(f"{kind}[us]")  # NumPy would give nanoseconds as a bare number
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return value if isinstance(value, int | float) else str(value)


def as_text(value: Any) -> str:
    """Return a cell as a CSV file would hold it."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    return "" if is_missing(value) else str(plain(value))


def as_cell(value: Any) -> str:
    """Return a cell as text that still tells a label or a stored number from what was typed."""
    if isinstance(value := plain(value), str):
        return value
    return StoredNumber(as_text(value)) if isinstance(value, float) else as_text(value)


def cells_in(column: Any) -> list[Any]:
    """Return the cells of a list, an array or a Series. Categories keep their order."""
    if not hasattr(getattr(column, "dtype", None), "categories") or not hasattr(column, "isna"):
        return list(from_arrow(column))
    categories = getattr(column, "cat", column)
    labels = [_Category(as_text(each), n) for n, each in enumerate(categories.categories.tolist())]
    return [labels[code] if code >= 0 else None for code in categories.codes.tolist()]


def is_table(data: object) -> bool:
    """Return whether this is a data frame or an Arrow table."""
    return hasattr(data, "columns") and (hasattr(data, "iloc") or hasattr(data, "schema"))


def index_of(data: Any) -> Any:
    """Return the index of a pandas frame or Series, and None for anything else."""
    return data.index if hasattr(data, "iloc") else None


def columns_of(table: Any) -> Columns:
    """Return the columns of a pandas or Polars frame, or of an Arrow table."""
    columns: Any
    if hasattr(table, "column_names"):
        names, columns = table.column_names, map(from_arrow, table.columns)
    elif hasattr(table, "iloc"):
        if any(table.index.names):
            repeated = [name for name in table.index.names if name and name in table.columns]
            table = table.reset_index(repeated, drop=True) if repeated else table
        table = table.reset_index() if any(table.index.names) else table
        names, columns = table.columns, (cells_in(column) for _, column in table.items())
    else:
        names, columns = table.columns, (table[name].to_list() for name in table.columns)
    pairs = zip(distinct_names(list(map(str, names))), columns, strict=True)
    return {name: list(map(plain, cells)) for name, cells in pairs}
