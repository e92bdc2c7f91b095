"""Read Parquet as a table."""

import json
import math
import os
from collections.abc import Iterator
from typing import Any

from latentia.core.compute import memory
from latentia.core.errors import LatentiaError
from latentia.io import packing
from latentia.io.files import TextFile
from latentia.io.frames import columns_of
from latentia.io.tables import Columns, batched, characters, stacked

_MAX_ROWS = 4096  # in a batch of Parquet
_BATCH_BYTES = 1 << 32  # that a batch could take, were one value as large as its whole chunk
_CELL = 50  # bytes of a Python object
_REPEATS = 10  # Parquet stores a repeated value once, so it may swell this much more than text


def looks_like_parquet(file: TextFile) -> bool:
    """Return whether a file starts as Parquet does."""
    return file.start.startswith(b"PAR1") and not file.start[4:8].isalnum()


def _with_dates(batch: Any) -> Any:
    """Put its first day in place of each of pandas's periods, which are stored as counts."""
    import pyarrow

    for place, field in enumerate(batch.schema):
        counts, notes = batch.column(place), field.metadata or {}
        if (
            getattr(field.type, "extension_name", None) == "pandas.period"
        ):  # once pandas has met one
            counts, frequency = counts.storage, field.type.freq
        elif notes.get(b"ARROW:extension:name") == b"pandas.period":
            frequency = json.loads(notes[b"ARROW:extension:metadata"])["freq"]
        else:
            continue
        import pandas as pd

        ordinals = counts.fill_null(pd.NaT.value).to_numpy()
        starts = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).start_time
        dates = pyarrow.array(starts)
        dates = dates.cast(pyarrow.date32()) if starts.dropna().is_normalized else dates
        batch = batch.set_column(place, field.name, dates)
    return batch


def _batches(file: TextFile, whole: bool) -> Iterator[tuple[Columns, int]]:
    import pyarrow
    import pyarrow.parquet

    with file.seekable() as stream:
        try:
            n_packed, n_unpacked = _REPEATS * stream.seek(0, os.SEEK_END), 0
            table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
            about, remedy = table.metadata, "Save it as CSV."
            n_cells = about.num_rows * about.num_columns
            if whole:
                memory.require(_CELL * n_cells, f"{file.path}: reading", "Use latentia shard.")
            sizes = [about.row_group(n).total_byte_size for n in range(about.num_row_groups)]
            packing.check_ratio(file.path, max(n_cells, sum(sizes)), n_packed, remedy)
            n_rows = max(1, min(_MAX_ROWS, _BATCH_BYTES // max([1, *sizes])))
            for batch in table.iter_batches(n_rows, use_threads=False):
                batch.validate(full=True)
                n_unpacked += (size := characters(columns := columns_of(_with_dates(batch))))
                packing.check_ratio(file.path, n_unpacked, n_packed, remedy)
                yield columns, size
        except LatentiaError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
            raise LatentiaError(
                f"{file.path}: not a Parquet file, or a damaged one ({str(error).strip()}). "
                "Get a whole copy of it."
            ) from None


def read_parquet(file: TextFile, size: float) -> Iterator[Columns]:
    """Yield the columns of a Parquet file."""
    return map(stacked, batched(file.path, _batches(file, whole=math.isinf(size)), size))
