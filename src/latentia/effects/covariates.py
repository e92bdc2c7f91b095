"""The documents' columns as a regression takes them: numbers or categories."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, option
from latentia.core.interface import Layout
from latentia.io.frames import as_text
from latentia.io.types.columns import Column
from latentia.io.types.numerals import plain_number
from latentia.io.types.rules import CellRules
from latentia.io.types.table import Table
from latentia.text.documents import Documents
from latentia.text.matching import rows as matching


@dataclass(frozen=True)
class Covariates:
    """A table with a row for each of a corpus's.

    ``documents`` numbers the document of each row from 0. ``cluster`` and ``weight`` name columns.
    """

    table: Table
    documents: Integers
    cluster: str | None
    weight: str | None

    @classmethod
    def of(
        cls,
        corpus: Documents,
        index: Any,
        data: Any,
        cluster: Any,
        weights: Any,
        *,
        missing: Any = None,
        types: Any = None,
    ) -> "Covariates":
        """Take the corpus's columns and rules, and over them those that are given.

        ``index`` is that of the frame or Series that the documents were given as, if they were.
        """
        documents = corpus.wholes
        everything = [] if data is None else matching.tables(data)
        names = {"cluster": cluster, "weights": weights}
        for name, values in names.items():
            if not isinstance(values, str | None):
                heading = getattr(values, "name", None)
                everything.append(matching.column(name, str(heading or f"the {name}"), values))
                names[name] = f"the {heading or name}"
        columns: dict[str, list[Any]] = {}
        found = matching.matched(everything, corpus.source, index, documents)
        for given, rows in zip(everything, found, strict=True):
            own = {name: [cells[row] for row in rows] for name, cells in given.columns.items()}
            columns |= own if given.name == "data" else {names[given.name]: own.popitem()[1]}
        rules = CellRules.of(Layout(missing=missing, types=types))
        table = corpus.table.with_columns(columns, rules)
        return cls(table, documents, names["cluster"], names["weights"])

    @property
    def columns(self) -> Mapping[str, Sequence[Any]]:
        """The cells as they came."""
        return self.table.columns

    def cells(self, name: str) -> list[str]:
        """Return a column as labels, with an empty string where a value is missing."""
        return self.table.labels(name).labels

    def read(self, name: str, as_labels: bool = False) -> Any:
        """Return a column as floats, or as pandas categories. Dates become years."""
        table = self.table
        kind = table.type_of(name)
        if as_labels:
            column = table.labels(name)
            numbers = None if kind in ("label", "id") else _as_plain_numbers(column)
            return _as_categories(column) if numbers is None else numbers
        if kind == "yes or no" and not {*table.texts(name)} & {"0", "1", "0.0", "1.0"}:
            table.quantities(name)  # which refuses any other answer
            return _as_categories(table.labels(name))  # whose term says which answer it is of
        column = table.column(name)
        return _as_categories(column) if column.numbers is None else column.numbers

    def clusters(self) -> Integers:
        """Return a number for each cluster. Missing is −1."""
        if self.cluster is None:
            return self.documents
        labels = self.cells(self.cluster)
        return np.asarray(pd.factorize(np.array([text or None for text in labels], object))[0])

    def weights(self) -> Floats:
        """Return the survey weights. Missing is NaN."""
        if self.weight is None:
            return np.ones(len(self.documents))
        column = self.table.numbers(self.weight)
        weights = np.asarray(column.numbers)
        if len(odd := np.flatnonzero((weights < 0) | np.isinf(weights))):
            text = column.labels[odd[0]]
            raise LatentiaError(
                f"A weight must be a number of 0 or more, not {text!r}. Correct it, or say that "
                f"it is missing with {option('missing', {self.weight: text})}."
            )
        return weights


def _as_categories(column: Column) -> Any:
    return pd.Categorical(
        [str(label) or None for label in column.labels], [*map(str, column.levels)]
    )


def _as_plain_numbers(column: Column) -> Any:
    """Return labels as numbers, which a formula can also compute with, unless 01 would become 1."""
    values = {label: plain_number(label) for label in column.levels}
    is_lossless = len({*values.values()}) == len(values) and all(
        value is not None and abs(value) < 2**53 and label.removesuffix(".0") == as_text(value)
        for label, value in values.items()
    )
    if not (values and is_lossless):
        return None
    numbers = np.array([values.get(label) for label in column.labels], float)
    return numbers if np.nan_to_num(numbers % 1).any() else pd.array(numbers, "Int64")
