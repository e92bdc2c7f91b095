"""Read documents' columns as numbers, dates or labels."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.io.dates import read_dates
from latentia.io.frames import as_text, columns_of, from_arrow, is_table
from latentia.io.nested import cells_of
from latentia.text.corpus import Corpus

_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"}
_NO_NUMBER = {".", "-", "?", "None", "none", "na"}  # missing among numbers, but possible labels
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)", re.ASCII)
_NEARLY_NUMBER = re.compile(r"[-+−]?[$€£]?\d[\d.,' ]*[%€]?")


def _texts(cells: Sequence[Any]) -> list[str]:
    texts = (unicodedata.normalize("NFC", as_text(cell)).strip() for cell in cells)
    return ["" if text in _MISSING else text for text in texts]


def year_of(day: date) -> float:
    """Return a date in years, so that 2 July 2023 is about 2023.5."""
    n_days = date(day.year, 12, 31).timetuple().tm_yday
    return day.year + (day.timetuple().tm_yday - 1) / n_days


@dataclass(frozen=True)
class Covariates:
    """Columns with a cell for each row of a corpus.

    ``levels`` has the order of a data frame's categories, and ``owners`` the document of a passage.
    """

    columns: Mapping[str, Sequence[Any]]
    n_rows: int
    levels: Mapping[str, list[str]]
    date_order: str | None
    owners: Integers | None

    @classmethod
    def of(cls, corpus: Any, data: Any) -> "Covariates":
        """Take the corpus's columns, and over them those of ``data``."""
        n_rows = len(corpus) if isinstance(corpus, list) else corpus.shape[0]
        own = cls({}, n_rows, {}, None, None)
        if isinstance(corpus, Corpus):
            own = cls(corpus.columns, n_rows, {}, corpus.origin.get("date_order"), corpus.owners)
        if data is None:
            return own
        if not (is_table(data) or isinstance(data, Mapping)):
            raise LatentiaError(
                f"data must be a data frame or a dict of columns, not {type(data).__name__}."
            )
        given = columns_of(data) if is_table(data) else data
        columns = {str(name): own.by_row("data", cells) for name, cells in given.items()}
        levels = {
            str(name): _texts(cells.dtype.categories.tolist())
            for name, cells in (data.items() if hasattr(data, "items") else ())
            if isinstance(getattr(cells, "dtype", None), pd.CategoricalDtype)
        }
        return cls({**own.columns, **columns}, n_rows, levels, own.date_order, own.owners)

    @cached_property
    def documents(self) -> Integers:
        """The document of each row, numbered from 0."""
        if self.owners is None:
            return np.arange(self.n_rows)
        return np.unique(self.owners, return_inverse=True)[1]

    def by_row(self, name: str, values: Any) -> list[Any]:
        """Return a cell for each row, given one for each row or for each uncut document."""
        if isinstance(values, str) or not hasattr(values, "__len__"):
            raise LatentiaError(f"{name} needs a value for each document, not {values!r}.")
        cells, n_documents = list(from_arrow(values)), int(self.documents.max()) + 1
        if len(cells) not in (self.n_rows, n_documents):
            cut = f", in {self.n_rows:,} passages" * (n_documents < self.n_rows)
            raise LatentiaError(
                f"{name} has {len(cells):,} rows for {n_documents:,} documents{cut}. Give one for "
                "each, in the same order."
            )
        return cells if len(cells) == self.n_rows else [cells[row] for row in self.documents]

    def cells(self, name: str) -> list[str]:
        """Return a column as text, with an empty string where a value is missing."""
        if (cells := cells_of(self.columns, name)) is None:
            known = ", ".join(map(repr, self.columns))
            remedy = f"Choose from {known}." if known else "Give the covariates as data."
            raise LatentiaError(f"There is no column {name!r}. {remedy}")
        return _texts(cells)

    def read(self, name: str, as_labels: bool = False) -> Any:
        """Return a column as floats, or as pandas categories. Dates become years."""
        texts = self.cells(name)
        distinct = list(dict.fromkeys(filter(None, texts)))
        if name in self.levels:
            return pd.Categorical([t or None for t in texts], [*filter(None, self.levels[name])])
        odd = [text for text in distinct if not (_NUMBER.fullmatch(text) or text in _NO_NUMBER)]
        if not odd and any(map(_NUMBER.fullmatch, distinct)):
            numbers = np.array([t if _NUMBER.fullmatch(t) else "nan" for t in texts], float)
            whole = as_labels and (np.abs(known := numbers[~np.isnan(numbers)]) < 2**53).all()
            return pd.array(numbers, "Int64") if whole and not (known % 1).any() else numbers
        if not as_labels and distinct:
            if dates := read_dates(texts, name, order=self.date_order):
                return np.array([year_of(day) if day else np.nan for day in dates])
            if len(distinct) > 3 and 2 * sum(map(_is_nearly_number, distinct)) > len(distinct):
                raise LatentiaError(
                    f"The column {name!r} looks like numbers, but {odd[0]!r} is not one. Write "
                    f"numbers like 1234.5 and leave gaps empty, or use C({name}) for labels."
                )
        return pd.Categorical([text or None for text in texts], sorted(distinct))

    def clusters(self, cluster: Any) -> Integers:
        """Return a number for each cluster of a column, or of those given. Missing is −1."""
        if cluster is None:
            return self.documents
        named = isinstance(cluster, str)
        texts = self.cells(cluster) if named else _texts(self.by_row("cluster", cluster))
        return np.asarray(pd.factorize(np.array([text or None for text in texts], object))[0])

    def weights(self, weights: Any) -> Floats:
        """Return the survey weights of a column, or those given. Missing is NaN."""
        if weights is None:
            return np.ones(self.n_rows)
        named = isinstance(weights, str)
        texts = self.cells(weights) if named else _texts(self.by_row("weights", weights))
        for text in set(texts) - {""}:
            if not (_NUMBER.fullmatch(text) and 0 <= float(text) < np.inf):
                raise LatentiaError(
                    f"A weight must be a number of 0 or more, not {text!r}. Correct it, or leave "
                    "it empty."
                )
        return np.array([text or "nan" for text in texts], float)


def _is_nearly_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or _NEARLY_NUMBER.fullmatch(text))
