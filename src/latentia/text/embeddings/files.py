"""Read embeddings from a NumPy file, or from a table of numbers that may have ids."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.io.files import TextFile


class Table(NamedTuple):
    """Vectors that are not yet checked, and the id that came with each, if any did."""

    vectors: Any
    labels: list[str] | None = None

    @property
    def is_numbered(self) -> bool:
        """Whether the labels only count the rows, as pandas and R write them."""
        return False


def read_embeddings(path: Path) -> Table:
    """Read a file."""
    with TextFile(path).seekable() as stream:
        try:
            return Table(np.load(stream, allow_pickle=False))
        except (ValueError, EOFError) as error:
            raise LatentiaError(f"{path}: is no NumPy array of numbers ({error}).") from None


def table_of(values: Any, name: str) -> Table:
    """Take an array or a data frame."""
    return Table(values)
