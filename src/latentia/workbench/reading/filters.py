"""Choose documents by their columns, which are read by the same rules as everywhere else."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, collected_warnings
from latentia.io.types.labels import in_order
from latentia.io.types.table import Table
from latentia.text.documents import Documents

_MAX_LISTED = 300  # labels that a menu offers; with more, one is typed
_READ_AT_ONCE = 5_000_000  # cells, a few seconds' work. Further columns wait until they are used.

Mask = NDArray[np.bool_]


class Condition(NamedTuple):
    """A test of one column. "from" and "to" include their ends, and "has" is any part of a cell."""

    column: str
    test: Literal["is", "is not", "has", "from", "to"]
    value: str


@dataclass(frozen=True, eq=False)
class Column:
    """Each document's place among the distinct ``labels``, of which "" is a missing one."""

    name: str
    labels: list[str]
    places: Integers
    kind: Literal["label", "number", "date"]
    #: Numbers, or the ordinals of days, with NaN for what is missing.
    values: Floats | None
    #: What was guessed in reading it, or why it is only labels.
    remarks: Sequence[str]

    @cached_property
    def _folded(self) -> list[str]:
        return [label.casefold() for label in self.labels]

    def _value_of(self, typed: str) -> float:
        with suppress(ValueError):
            return date.fromisoformat(typed).toordinal() if self.kind == "date" else float(typed)
        example = "a date such as 2024-03-31" if self.kind == "date" else "a number such as 2.5"
        raise LatentiaError(f"{typed!r} is no value of {self.name!r}. Give {example}.")

    def passing(self, test: str, typed: str) -> Mask:
        """Return whether each document passes a test."""
        if test in ("from", "to"):
            if self.values is None:
                raise LatentiaError(f"{self.name!r} holds labels, which have no order.")
            end = self._value_of(typed)
            return self.values >= end if test == "from" else self.values <= end
        if test == "has":
            part = typed.casefold()
            return np.array([part in label for label in self._folded])[self.places]
        if typed in self.labels:
            is_equal = self.places == self.labels.index(typed)
        elif self.values is not None and typed:
            is_equal = self.values == self._value_of(typed)
        else:
            whole = typed.strip().casefold()
            is_equal = np.array([label == whole for label in self._folded])[self.places]
        return np.asarray(is_equal if test == "is" else ~is_equal)

    def to_dict(self) -> dict[str, Any]:
        """Return what a form needs: its kind, and its labels with their counts if they are few."""
        listed = None
        if len(self.labels) <= _MAX_LISTED:
            sizes = dict(zip(self.labels, np.bincount(self.places).tolist(), strict=True))
            ordered = [*in_order(set(sizes) - {""}), *[""] * ("" in sizes)]
            listed = [[label, sizes[label]] for label in ordered]
        return {"kind": self.kind, "labels": listed, "remarks": self.remarks}


def _typed(table: Table, name: str) -> tuple[list[str], Any, Floats | None]:
    """Return a column's labels, its kind, and any values that have an order."""
    kind = table.type_of(name)
    if kind in ("id", "text"):
        return table.texts(name), "label", None
    column = table.column(name)
    if column.dates is not None:
        days = [day.toordinal() if day else np.nan for day in column.dates]
        return column.labels, "date", np.array(days, float)
    if column.numbers is None or column.type == "yes or no":
        return table.labels(name).labels, "label", None
    return column.labels, "number", column.numbers


def _read(table: Table, name: str) -> Column:
    """Read a column by its type. If that is in doubt, it is as written, and says why."""
    with collected_warnings() as remarks, progress.silenced():
        try:
            cells, kind, values = _typed(table, name)
        except LatentiaError as error:
            cells, kind, values = table.texts(name), "label", None
            remarks.append(f"It is filtered as it is written: {error}")
    places, labels = pd.factorize(np.array(cells, object))
    return Column(name, list(map(str, labels)), places.astype(np.int32), kind, values, remarks)


class Filters:
    """The documents' columns, and last their ids."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._id = "id" if "id" not in documents.columns else "id of the document"
        self.names = [*documents.columns, self._id]
        #: The columns that may sort the documents into groups.
        self.groupings = [
            name
            for name in documents.columns
            if documents.table.type_of(name) not in ("id", "text")
        ]
        self._columns: dict[str, Column] = {}
        for name in [self._id, *self.names[: _READ_AT_ONCE // len(documents)]]:
            self.column(name)

    def column(self, name: str) -> Column:
        """Return a column, which is read when it is first needed."""
        documents = self._documents
        if name == self._id and name not in self._columns:
            ids = np.array(list(map(documents.id_of, range(len(documents)))), object)
            places, labels = pd.factorize(ids)
            self._columns[name] = Column(name, labels.tolist(), places, "label", None, [])
        elif name not in self._columns:
            if name not in self.names:
                raise LatentiaError(f"The documents have no column {name!r}. Remove that filter.")
            self._columns[name] = _read(documents.table, name)
        return self._columns[name]

    def passing(self, conditions: Sequence[Condition]) -> Mask:
        """Return the documents that meet every condition. Of a column's "is", one is enough."""
        groups: dict[object, list[Mask]] = {}
        for place, (name, test, value) in enumerate(conditions):
            own = groups.setdefault(name if test == "is" else place, [])
            own.append(self.column(name).passing(test, value))
        passing = np.ones(len(self._documents), bool)
        for masks in groups.values():
            passing &= np.any(masks, axis=0)
        return passing
