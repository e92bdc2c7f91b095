"""Read the data files of SPSS and Stata, by pyreadstat, with what they declare about values."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from latentia.core import progress
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, listed
from latentia.io.files import TextFile, refusing
from latentia.io.frames import Label, as_text, plain
from latentia.io.tables import Columns

_AS_CSV = "Save it as CSV."
_CELL = 50  # bytes of a Python object
#: Stata's months, quarters and half years count from 1960. pyreadstat leaves them so.
_STATA_PERIODS = {"%tm": 12, "%tq": 4, "%th": 2}


def looks_like_spss(file: TextFile) -> bool:
    """Return whether a file starts as a .sav or .zsav file does."""
    return file.start.startswith((b"$FL2", b"$FL3")) and b"\0" in file.start


def looks_like_stata(file: TextFile) -> bool:
    """Return whether a file starts as a .dta file does, since Stata 13 or before."""
    return bool(re.match(rb"<stata_dta><header>|[\x68-\x73][\x01\x02]\x01\x00", file.start))


def whole_if_all(cells: list[Any]) -> list[Any]:
    """Return a column's numbers as whole ones, if all are. These programs store 7 as 7.0."""
    numbers = (cell for cell in cells if isinstance(cell, float))
    if all(number.is_integer() and abs(number) <= 2**53 for number in numbers):
        return [int(cell) if isinstance(cell, float) else cell for cell in cells]
    return cells


def _is_scale(cells: list[Any], labels: Mapping[Any, str]) -> bool:
    """Return whether numbers are a quantity of which only the ends, or a few values, have names."""
    values = [cell for cell in cells if cell is not None]
    if not all(isinstance(value, int | float) for value in values):
        return False
    if not (bare := [value for value in values if value not in labels]):
        return False
    codes = [code for code in labels if isinstance(code, int | float)]
    has_named_ends = len(codes) <= 3 and codes and min(codes) < min(bare) <= max(bare) < max(codes)
    return bool(has_named_ends) or 2 * len(bare) > len(values)


def with_labels(path: object, columns: Columns, labels: Mapping[str, Mapping[Any, str]]) -> Columns:
    """Put value labels in place of their codes. A code that has none stands for itself."""
    labelled, scales = {}, []
    for name, cells in columns.items():
        if not (names := labels.get(name)) or names.keys().isdisjoint(cells):
            continue
        if _is_scale(cells, names):
            scales.append(name)
            continue
        times = Counter(names.values())  # codes that share a label stay apart
        texts = {
            code: text if times[text] == 1 else f"{text} ({as_text(code)})"
            for code, text in names.items()
        }
        found: dict[Any, str | None] = {None: None}
        for code in set(cells) - {None}:
            text = texts.get(code) or as_text(code)
            found[code] = text if isinstance(code, str) else Label(text, code)
        labelled[name] = [found[cell] for cell in cells]
    if scales:
        progress.remark(
            f"{path}: only some values of {listed(scales)} have labels, so they stay numbers."
        )
    return columns | labelled


def _stata_period(count: Any, per_year: int) -> Any:
    if not isinstance(count, int):
        return count
    years, part = divmod(count, per_year)
    return f"{1960 + years:04}-{part * 12 // per_year + 1:02}-01"


def _check_size(file: TextFile, n_cells: int) -> None:
    file.charge(n_cells, _AS_CSV)
    memory.require(_CELL * n_cells, f"{file.path}: reading", _AS_CSV)


def read_data(file: TextFile, format: str) -> Columns:
    """Return the columns of a file of "spss" or "stata". A declared missing value gives None."""
    import pyreadstat

    read: Any = pyreadstat.read_sav if format == "spss" else pyreadstat.read_dta
    options = {"output_format": "dict", "encoding": file.given_encoding}
    what = "an SPSS file" if format == "spss" else "a Stata file"
    with file.seekable() as stream, refusing(file, what):
        about = read(stream, metadataonly=True, **options)[1]
        width = max(1, about.number_columns)
        _check_size(file, width * (about.number_rows or 0))
        # A file need not say how many rows it has, so no more are read than would be refused.
        most = 0 if about.number_rows else 1 + int(memory.available()) // (2 * _CELL * width)
        stream.seek(0)
        data, about = read(stream, row_limit=min(most, 2**31 - 1), **options)
        _check_size(file, width * about.number_rows)
        if about.number_rows == most > 0:
            raise LatentiaError(f"{file.path}: has more rows than fit in memory. {_AS_CSV}")
    columns = {str(name): whole_if_all(list(map(plain, cells))) for name, cells in data.items()}
    for name, kind in about.original_variable_types.items():
        if name in columns and (per_year := _STATA_PERIODS.get(str(kind).replace("-", "")[:3])):
            columns[name] = [_stata_period(count, per_year) for count in columns[name]]
    return with_labels(file.path, columns, about.variable_value_labels)
