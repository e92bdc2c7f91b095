"""Match the rows and the columns of a data frame to those of a fit, by their labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError, listed, warn
from latentia.io.frames import is_table
from latentia.matrices.entries import as_id


@dataclass(frozen=True)
class Axis:
    """The labels of the rows, or of the columns, of a frame that was fitted. Others have none.

    ``id_name`` is that of an index of whole numbers, such as user ids, which look like positions.
    """

    labels: tuple[str, ...] = ()
    id_name: str | None = None

    @cached_property
    def _places(self) -> dict[str, int]:
        places = {label: at for at, label in enumerate(self.labels)}
        if len(places) < len(self.labels):
            raise LatentiaError(
                "The fitted frame repeats a label, so nothing can be matched by one. Give "
                "positions from 0, or a frame in the order of the fit."
            )
        return places

    def positions(self, given: Any) -> Any:
        """Return whole numbers as they are, and the position of any label, or else one too far."""
        if not self.labels or not given.size:
            return given
        if given.dtype.kind not in "iu":
            found = [self._places.get(as_id(each), len(self.labels)) for each in given.ravel()]
            return np.array(found).reshape(given.shape)
        if self.id_name is not None:
            first = str(given.flat[0])
            raise LatentiaError(
                f"{first} could be a {self.id_name} of the fitted frame, or a position in it. Give "
                f"labels as text, such as {first!r}. For positions, fit on frame.to_numpy()."
            )
        return given


class FrameLabels(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a model keeps of the labels of a data frame that it was fitted on."""

    #: The columns' labels: in the first if they are all text, and else in the second.
    feature_names: list[str] | None = None
    labels: list[str] | None = None
    #: The index, which is empty if it counts from 0.
    row_labels: list[str] | None = None
    #: The ``id_name`` of the rows' axis, and of the columns'.
    id_names: tuple[str | None, str | None] | None = None

    def labelled(self, data: Any) -> Self:
        """Return a copy with the labels of some data, if it has any."""
        if not (names := _labels(data)):
            return self
        if all(isinstance(name, str) for name in names):
            found = msgspec.structs.replace(self, feature_names=list(map(str, names)))
        else:
            found = msgspec.structs.replace(self, labels=labels_of(data))
        if not hasattr(data, "iloc"):
            return found
        rows = _unless_positions(list(map(as_id, data.index)))
        id_names = _id_name(data.index), _id_name(data.columns)
        return msgspec.structs.replace(found, row_labels=rows, id_names=id_names)

    def column_labels(self) -> list[str]:
        """Return the columns' labels as text."""
        return list(map(as_id, self.feature_names or self.labels or ()))

    def axes(self) -> tuple[Axis, Axis]:
        """Return the axis of the rows, and that of the columns."""
        of_rows, of_columns = self.id_names or (None, None)
        columns = _unless_positions(self.column_labels())
        return Axis(tuple(self.row_labels or ()), of_rows), Axis(tuple(columns), of_columns)


def _id_name(index: Any) -> str | None:
    """Return the name of an index of numbers. One with no name is only left over from positions."""
    labels = list(map(as_id, index))
    are_numbers = all(label.lstrip("-").isdecimal() for label in labels)
    if index.name is None or not are_numbers or labels == _positions(len(labels)):
        return None
    return str(index.name)


def matched_rows(index: Any, fitted: list[str], n_rows: int) -> Integers:
    """Return the place in a fit of each row of a frame, or ``n_rows`` for a new one.

    ``fitted`` is empty where the fit's rows were only counted from 0.
    """
    given, counted = list(map(as_id, index)), _positions(len(index))
    labels = fitted or _positions(n_rows)
    only_one_has_labels = (not fitted or given == counted) and set(given).isdisjoint(labels)
    if given == labels[: len(given)] or (only_one_has_labels and len(given) == n_rows):
        return np.arange(len(given))
    if given == counted and fitted and index.name is None:
        raise LatentiaError(
            f"X's rows are only numbered from 0, and the fit's had labels: {listed(fitted)}. "
            "Give X those as a named index."
        )
    return np.asarray(Axis(tuple(labels)).positions(np.array(given)))


def check_aligned(*columns: Any) -> None:
    """Refuse pandas Series that would be paired by position, against what their labels say."""
    indexes = [each.index for each in columns if is_series(each)]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and set(index) == set(indexes[0]):
            raise LatentiaError(
                "These Series have the same index in different orders. Put them in one data frame "
                "to pair them by it, or give .to_numpy() to pair them by position."
            )


def is_series(data: object) -> bool:
    """Return whether this is a pandas Series."""
    return hasattr(data, "iloc") and not is_table(data)


def labels_of(data: Any) -> list[str]:
    """Return a data frame's column labels as text. Anything else has none."""
    return list(map(as_id, _labels(data)))


def _labels(data: Any) -> list[Any]:
    if not is_table(data):
        return []
    return list(data.column_names if hasattr(type(data), "column_names") else data.columns)


def matched(given: list[str], fitted: list[str]) -> list[int] | None:
    """Return the place in a fit of each given column, or None to go by position."""
    if not given or not fitted or given == fitted:
        return None
    places = {name: at for at, name in enumerate(fitted)}
    only_one_has_names = _positions(len(given)) in (given, fitted)
    if len(given) == len(fitted) and only_one_has_names and places.keys().isdisjoint(given):
        return None
    if len(places) < len(fitted) or len(set(given)) < len(given):
        raise LatentiaError(
            "The columns cannot be matched by name, as a name is repeated. Give them in the order "
            "of the fit."
        )
    if unknown := [name for name in given if name not in places]:
        raise LatentiaError(
            f"X has columns that the fit had not: {listed(unknown)}. Leave them out, or rename "
            f"them. The fit had {listed(fitted)}. An array is matched by position."
        )
    if absent := sorted(places.keys() - given, key=places.__getitem__):
        warn(f"X lacks the columns {listed(absent)}, so all their cells count as gaps.")
    return [places[name] for name in given]


def _positions(width: int) -> list[str]:
    return list(map(str, range(width)))


def _unless_positions(labels: list[str]) -> list[str]:
    return [] if labels == _positions(len(labels)) else labels
