"""Read documents' columns as numbers, dates or labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.io.nested import cells_of
from latentia.io.types.dates import read_dates
from latentia.text.documents import Documents
from latentia.text.matching import rows as matching
from latentia.text.matching.cells import NUMBER, texts_of

_NO_NUMBER = {".", "-", "?", "None", "none", "na"}  # missing among numbers, but possible labels
_NEARLY_NUMBER = re.compile(r"[-+−]?[$€£]?\d[\d.,' ]*[%€]?")


def year_of(day: date) -> float:
    """Return a date in years, so that 2 July 2023 is about 2023.5."""
    n_days = date(day.year, 12, 31).timetuple().tm_yday
    return day.year + (day.timetuple().tm_yday - 1) / n_days


@dataclass(frozen=True)
class Covariates:
    """Columns with a cell for each row of a corpus.

    ``levels`` has the order of a data frame's categories, and ``documents`` numbers the document of
    each row from 0. ``cluster`` and ``weight`` are each a column's name, its cells, or None.
    """

    columns: Mapping[str, Sequence[Any]]
    levels: Mapping[str, list[str]]
    date_order: str | None
    documents: Integers
    cluster: str | list[Any] | None
    weight: str | list[Any] | None

    @classmethod
    def of(
        cls, corpus: Documents, index: Any, data: Any, cluster: Any, weights: Any
    ) -> "Covariates":
        """Take the corpus's columns, and over them those of ``data``.

        ``index`` is that of the frame or Series that the documents were given as, if they were.
        """
        documents = np.arange(len(corpus))
        if corpus.owners is not None:
            documents = np.unique(corpus.owners, return_inverse=True)[1]
        columns = dict(corpus.columns)
        everything = [] if data is None else matching.tables(data)
        others = {"cluster": cluster, "weights": weights}
        for name, values in others.items():
            if not isinstance(values, str | None):
                heading = str(getattr(values, "name", None) or f"the {name}")
                everything.append(matching.column(name, heading, values))
        found = matching.matched(everything, corpus.source, index, documents)
        for given, rows in zip(everything, found, strict=True):
            own = {name: [cells[row] for row in rows] for name, cells in given.columns.items()}
            if given.name == "data":
                columns |= own
            else:
                others[given.name] = own.popitem()[1]
        levels = {
            str(name): texts_of(cells.dtype.categories.tolist())
            for name, cells in (data.items() if hasattr(data, "items") else ())
            if isinstance(getattr(cells, "dtype", None), pd.CategoricalDtype)
        }
        return cls(
            columns, levels, corpus.date_order, documents, others["cluster"], others["weights"]
        )

    def cells(self, name: str) -> list[str]:
        """Return a column as text, with an empty string where a value is missing."""
        if (cells := cells_of(self.columns, name)) is None:
            known = ", ".join(map(repr, self.columns))
            remedy = f"Choose from {known}." if known else "Give the covariates as data."
            raise LatentiaError(f"There is no column {name!r}. {remedy}")
        return texts_of(cells)

    def read(self, name: str, as_labels: bool = False) -> Any:
        """Return a column as floats, or as pandas categories. Dates become years."""
        texts = self.cells(name)
        distinct = list(dict.fromkeys(filter(None, texts)))
        if name in self.levels:
            return pd.Categorical([t or None for t in texts], [*filter(None, self.levels[name])])
        odd = [text for text in distinct if not (NUMBER.fullmatch(text) or text in _NO_NUMBER)]
        if not odd and any(map(NUMBER.fullmatch, distinct)):
            numbers = np.array([t if NUMBER.fullmatch(t) else "nan" for t in texts], float)
            return pd.array(numbers, "Int64") if as_labels and _are_whole(numbers) else numbers
        if not as_labels and distinct:
            if dates := read_dates(texts, name, order=self.date_order):
                return np.array([year_of(day) if day else np.nan for day in dates])
            if len(distinct) > 3 and 2 * sum(map(_is_nearly_number, distinct)) > len(distinct):
                raise LatentiaError(
                    f"The column {name!r} looks like numbers, but {odd[0]!r} is not one. Write "
                    f"numbers like 1234.5 and leave gaps empty, or use C({name}) for labels."
                )
        return pd.Categorical([text or None for text in texts], sorted(distinct))

    def _texts(self, given: str | list[Any]) -> list[str]:
        return self.cells(given) if isinstance(given, str) else texts_of(given)

    def clusters(self) -> Integers:
        """Return a number for each cluster of a column, or of those given. Missing is −1."""
        if self.cluster is None:
            return self.documents
        texts = self._texts(self.cluster)
        return np.asarray(pd.factorize(np.array([text or None for text in texts], object))[0])

    def weights(self) -> Floats:
        """Return the survey weights of a column, or those given. Missing is NaN."""
        if self.weight is None:
            return np.ones(len(self.documents))
        texts = self._texts(self.weight)
        for text in set(texts) - {""}:
            if not (NUMBER.fullmatch(text) and 0 <= float(text) < np.inf):
                raise LatentiaError(
                    f"A weight must be a number of 0 or more, not {text!r}. Correct it, or leave "
                    "it empty."
                )
        return np.array([text or "nan" for text in texts], float)


def _are_whole(numbers: Floats) -> bool:
    """Return whether all but the missing are whole numbers that a float holds exactly."""
    known = numbers[~np.isnan(numbers)]
    return bool((np.abs(known) < 2**53).all() and not (known % 1).any())


def _is_nearly_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text) or _NEARLY_NUMBER.fullmatch(text))
