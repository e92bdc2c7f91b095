"""Read the data files of SPSS and Stata, by pyreadstat, with what they declare about values."""

import re
from typing import Any

from latentia.core.compute import memory
from latentia.core.errors import LatentiaError
from latentia.io import apart, packing
from latentia.io.files import TextFile, refusing
from latentia.io.formats.statistical.values import whole_if_all, with_labels
from latentia.io.frames import plain
from latentia.io.tables import Columns

_READERS = {"spss": ("read_sav", "an SPSS file"), "stata": ("read_dta", "a Stata file")}
_CELL = 50  # bytes of a Python object
#: Stata's months, quarters and half years count from 1960. pyreadstat leaves them so.
_STATA_PERIODS = {"%tm": 12, "%tq": 4, "%th": 2}


def looks_like_spss(file: TextFile) -> bool:
    """Return whether a file starts as a .sav or .zsav file does."""
    return file.start.startswith((b"$FL2", b"$FL3")) and b"\0" in file.start


def looks_like_stata(file: TextFile) -> bool:
    """Return whether a file starts as a .dta file does, since Stata 13 or before."""
    return bool(re.match(rb"<stata_dta><header>|[\x68-\x73][\x01\x02]\x01\x00", file.start))


def _stata_period(count: Any, per_year: int) -> Any:
    if not isinstance(count, int):
        return count
    years, part = divmod(count, per_year)
    return f"{1960 + years:04}-{part * 12 // per_year + 1:02}-01"


def read_data(file: TextFile, format: str) -> Columns:
    """Return the columns of a file of "spss" or "stata". A declared missing value gives None."""
    reader, what = _READERS[format]
    free = memory.available()
    most = min(packing.MAX_CELLS, int(free) // _CELL)
    with file.raw() as stream, refusing(file, what):
        found = apart.call(
            apart.statistical_data, free, stream.read(), reader, file.given_encoding, most
        )
    if found is None:
        raise LatentiaError(
            f"{file.path}: has over {most:,} cells, which is the limit or what fits in memory. "
            "Save only the variables that you need."
        )
    data, labels, formats = found
    columns = {str(name): whole_if_all(list(map(plain, cells))) for name, cells in data.items()}
    for name, kind in formats.items():
        if name in columns and (per_year := _STATA_PERIODS.get(str(kind).replace("-", "")[:3])):
            columns[name] = [_stata_period(count, per_year) for count in columns[name]]
    return with_labels(file.path, columns, labels)
