"""Read embeddings from a NumPy file, or from a table of numbers that may have ids."""

import io
import json
import re
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np

from latentia.core.errors import LatentiaError, listed
from latentia.io import frames
from latentia.io.files import TextFile
from latentia.io.types.numerals import is_number
from latentia.text.loading import read_table

_NUMPY = b"\x93NUMPY"
_TYPED = (".parquet", ".pq", ".json", ".jsonl", ".ndjson", ".xlsx")
_UNNAMED = re.compile(r"|\d+|index|row|Unnamed: \d+")  # the heading of a column of row numbers


class Table(NamedTuple):
    """Vectors that are not yet checked, and the id that came with each, if any did."""

    vectors: Any
    labels: list[str] | None = None


def only_counts(labels: list[str]) -> bool:
    """Return whether labels are 0, 1, 2… or 1, 2, 3…, as pandas and R number rows and columns."""
    return any(labels == list(map(str, range(first, first + len(labels)))) for first in (0, 1))


def read_embeddings(path: Path) -> Table:
    """Read a .npy file, a text file of numbers, or a table of any other format."""
    import pandas as pd

    if path.suffix in (".npz", ".pkl", ".pickle", ".pt", ".safetensors"):
        raise LatentiaError(f"{path}: is not read as embeddings. Save them with numpy.save.")
    file = TextFile(path)
    if file.start.startswith(_NUMPY):
        with file.seekable() as stream:
            try:
                return Table(np.load(stream, allow_pickle=False))
            except (ValueError, EOFError, MemoryError, SyntaxError, TokenError) as error:
                raise LatentiaError(
                    f"{path}: is no whole array of numbers ({error}). Save it again."
                ) from None
    frame = pd.DataFrame(dict(read_table(path).columns)) if file.suffix in _TYPED else _parsed(file)
    frame = frame.dropna(axis=1, how="all")  # as a delimiter at the end of each line makes
    if frame.empty:
        raise LatentiaError(f"{path}: has no rows of numbers. Give one for each document.")
    return table_of(frame.apply(_as_numbers), str(path))


def _parsed(file: TextFile) -> Any:
    """Read delimited text. A table's usual reader would keep millions of cells as strings."""
    import pandas as pd

    text = file.text().lstrip("\n")
    first = text.partition("\n")[0]
    delimiter = next((each for each in "\t;," if each in first), None)
    cells = [cell.strip(' "') for cell in first.split(delimiter)[1:]]
    has_header = only_counts(cells) or not any(map(is_number, cells))
    try:
        frame = pd.read_csv(
            io.StringIO(text),
            sep=delimiter or r"\s+",
            header=0 if has_header else None,
            decimal="," if delimiter in ("\t", ";") and re.search(r"[\t;]-?\d+,\d", text) else ".",
            converters={0: str},
            low_memory=False,
        )
    except ValueError as error:
        raise LatentiaError(
            f"{file.path}: is no table of numbers ({str(error).strip()}). Give a line for each "
            "document, all of the same length."
        ) from None
    return frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index()


def _as_numbers(cells: Any) -> Any:
    """Read a column of text as numbers, unless it may be ids, such as 007."""
    import pandas as pd

    if cells.dtype.kind != "O" or _holds_vectors(cells):
        return cells
    numbers = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
    is_repeated = numbers.notna().all() and not numbers.is_unique
    return numbers if _is_fractional(numbers) or is_repeated else cells


def table_of(values: Any, name: str) -> Table:
    """Take an array as it is. Of a data frame, tell the vectors from any ids beside them."""
    import pandas as pd

    if isinstance(values, pd.Series):
        return Table(values.tolist())
    if not frames.is_table(values):
        return Table(values)
    frame = values if isinstance(values, pd.DataFrame) else pd.DataFrame(frames.columns_of(values))
    columns = {str(heading): cells for heading, cells in frame.items()}
    if packed := [heading for heading, cells in columns.items() if _holds_vectors(cells)]:
        vectors = [_unpacked(cell) for cell in columns.pop(packed[0])]
        others = [heading for heading in columns if heading.lower() == "id"]
    else:
        has_fractions = any(_is_fractional(cells) for cells in columns.values())
        others = [h for h, cells in columns.items() if not _is_dimension(cells, has_fractions)]
        vectors = frame.loc[:, [heading not in others for heading in map(str, frame.columns)]]
    if others[1:] or packed[1:]:
        raise LatentiaError(
            f"{name}: has columns that are no part of the vectors: {listed(others + packed[1:])}. "
            "Keep the dimensions, and at most one column of ids."
        )
    labels = list(map(frames.as_text, columns[others[0]])) if others else None
    is_numbering = labels and only_counts(labels) and _UNNAMED.fullmatch(others[0])
    return Table(vectors, None if is_numbering else labels)


def _holds_vectors(cells: Any) -> bool:
    first = next(iter(cells.dropna()), None)
    return isinstance(first, list | np.ndarray) or (isinstance(first, str) and first[:1] == "[")


def _unpacked(cell: Any) -> Any:
    try:
        return json.loads(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError):
        return cell  # which is then refused, as any other cell that is no number


def _is_fractional(cells: Any) -> bool:
    return bool(cells.dtype.kind == "f" and (cells % 1 > 0).any())


def _is_dimension(cells: Any, has_fractions: bool) -> bool:
    """Beside fractions, whole numbers that vary are an id or a covariate."""
    if cells.dtype.kind not in "fiub":
        return False
    if has_fractions:
        return _is_fractional(cells) or cells.nunique() < 2
    return not (len(cells) > 1 and only_counts(list(map(frames.as_text, cells))))
