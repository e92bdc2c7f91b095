"""A completed matrix: its factors and offsets, the entries that it saw, and its stored form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeAlias, cast

import msgspec
import numpy as np

from latentia.core.arrays import Arrays, Floats, Integers, offsets
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.entries import LARGEST_VALUE, Entries, as_id, is_among
from latentia.matrices.labels import Axis, FrameLabels
from latentia.matrices.offsets import Offsets
from latentia.matrices.propensity import Propensity
from latentia.matrices.scaling import Scales

_FACTORS = ("row_vectors", "singular_values", "column_vectors")
_OFFSETS = ("row_offsets", "column_offsets")
_SEEN = ("seen_starts", "seen_columns")
_SCALES = ("column_centres", "column_spreads")
_OWN_OFFSETS = ("fitted_row_offsets", "fitted_column_offsets")
_LIMITS = ("column_minima", "column_maxima")


#: Gives whole new rows on the fit's scale, from their entries in known columns.
Completer: TypeAlias = Callable[[Entries], Floats]


class Folding(Protocol):
    """A model's way to complete new rows, with the columns' parameters fixed."""

    def __call__(self, entries: Entries) -> Floats:
        """Return whole rows from their entries."""

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return what a model file needs of it, as JSON values and arrays."""


class RidgeFolding(NamedTuple):
    """A new row is any ``baseline``, plus a ridge regression on the columns' ``features``."""

    features: Floats
    ridge: float
    baseline: Offsets | None = None

    def __call__(self, entries: Entries) -> Floats:
        """Return whole rows from their entries."""
        features = self.features
        result = np.zeros(entries.shape)
        if self.baseline:
            result += self.baseline.whole_new_rows(entries, np.arange(len(features)))
        rest = entries.values - result[entries.rows, entries.columns]
        counts = np.bincount(entries.rows, minlength=len(result))
        penalty = self.ridge * np.eye(features.shape[1])
        for row, (start, stop) in enumerate(pairwise(offsets(counts))):
            if start < stop:
                own = features[entries.columns[start:stop]]
                result[row] += features @ _solved(own.T @ own + penalty, own.T @ rest[start:stop])
        return result

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return nothing, as it follows from the factors and the record."""
        return {}, {}


class _State(msgspec.Struct):
    ids: tuple[list[str], list[str]] | None
    mean: float
    row_prior: Amount


@dataclass(frozen=True)
class FittedMatrix:
    """``seen`` holds the observed positions, as each row's start and the columns.

    With ``scales``, the factors and all offsets are of standard scores.
    """

    factors: Factors
    baseline: Offsets
    adds_baseline: bool
    seen: tuple[Integers, Integers]
    ids: tuple[list[str], list[str]] | None
    scales: Scales | None
    #: Offsets that were fitted along with the factors, and are added in place of the baseline.
    own_offsets: Offsets | None = None
    #: The least and the greatest prediction in each column, and last in one that was never seen.
    limits: tuple[Floats, Floats] | None = None
    #: None where entries have one value, and new rows are scored as fitted ones are.
    folding: Folding | None = None
    #: The labels of a data frame's rows and columns, which serve beside their positions.
    axes: tuple[Axis, Axis] = (Axis(), Axis())
    #: What a frame's or a file's column names are matched with.
    column_labels: list[str] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.factors.left), len(self.factors.right)

    @property
    def n_entries(self) -> int:
        """The entries that it was fitted to."""
        return len(self.seen[1])

    def labelled(self, labels: FrameLabels) -> FittedMatrix:
        """Return the matrix with the labels of its rows and columns."""
        axes = labels.axes()
        if any(len(axis.labels) not in (0, n) for axis, n in zip(axes, self.shape, strict=True)):
            raise ValueError("its labels do not fit its matrix")
        names = self.ids[1] if self.ids else labels.column_labels()
        return replace(self, axes=axes, column_labels=names)

    @cached_property
    def low_rank(self) -> Factors:
        """The factors, in the data's own units."""
        return self.scales.stretched(self.factors) if self.scales else self.factors

    @cached_property
    def propensity(self) -> Propensity:
        """How likely each row is to have an entry in each column."""
        return Propensity.of(*self.seen, self.shape[1])

    def in_units(self, values: Floats, columns: Integers) -> Floats:
        """Undo any scaling."""
        return self.scales.in_units(values, columns) if self.scales else values

    def clipped(self, values: Floats, columns: Integers) -> Floats:
        """Hold values within any limits."""
        return values.clip(*(each[columns] for each in self.limits)) if self.limits else values

    def has_entries(self, rows: Integers, columns: Integers) -> Any:
        """Return whether each of some positions was among the fitted entries."""
        n_rows, width = self.shape
        keys = np.repeat(np.arange(n_rows) * width, self.counts[0]) + self.seen[1]
        return is_among(rows.astype(np.int64) * width + columns, keys) & (columns >= 0)

    @cached_property
    def counts(self) -> tuple[Integers, Integers]:
        """The number of entries in each row, and in each column."""
        return np.diff(self.seen[0]), np.bincount(self.seen[1], minlength=self.shape[1])

    @cached_property
    def observed(self) -> tuple[Any, Any]:
        """Whether each row has an entry, and whether each column has."""
        return self.counts[0] > 0, self.counts[1] > 0

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        return [{name: n for n, name in enumerate(each)} for each in self.ids or ()]

    def positions(self, ids: Any, side: int) -> Integers:
        """Return the position of each row (side 0) or column (side 1), or -1 if never seen."""
        given = self.axes[side].positions(np.asarray(ids))
        if self._numbers:
            found = [self._numbers[side].get(as_id(each), -1) for each in given.ravel().tolist()]
            given = np.array(found, np.int64).reshape(given.shape)
        elif given.size and (given.dtype.kind not in "iu" or given.min() < 0):
            raise LatentiaError(
                "This model was fitted on a matrix, so rows and columns are whole numbers from 0."
            )
        return self.if_seen(given, side)

    def if_seen(self, positions: Any, side: int) -> Integers:
        """Return positions as they are, or -1 where the fit had no entry."""
        observed = np.append(self.observed[side], False)
        inside = np.minimum(np.asarray(positions, np.int64), len(observed) - 1)
        return np.where(observed[inside], inside, -1)

    def located(self, entries: Entries, by_position: bool = False) -> Entries:
        """Return other entries at this matrix's positions. Without ids, their own stand for ids."""
        names = entries.ids or [np.arange(size) for size in entries.shape]
        find = self.if_seen if by_position or not (self.ids or entries.ids) else self.positions
        rows, columns = find(names[0], 0)[entries.rows], find(names[1], 1)[entries.columns]
        return Entries(rows, columns, entries.values, self.shape, is_located=True)

    def scores_at(self, rows: Integers, columns: Integers) -> Floats:
        """Return the entries at some positions, before any scaling is undone."""
        seen = (rows >= 0) & (columns >= 0)
        result = self.baseline.at(rows, columns)
        at = rows[seen], columns[seen]
        added = self.own_offsets.at(*at) if self.own_offsets else result[seen]
        result[seen] = self.factors.at(*at) + added * self.adds_baseline
        return result

    def at(self, rows: Integers, columns: Integers) -> Floats:
        """Return the entries at some positions."""
        return self.clipped(self.in_units(self.scores_at(rows, columns), columns), columns)

    def baseline_at(self, rows: Integers, columns: Integers) -> Floats:
        """Return what the offsets alone predict."""
        return self.clipped(self.in_units(self.baseline.at(rows, columns), columns), columns)

    def whole_rows(self, rows: Integers) -> Floats:
        """Return fitted rows, without limits. Columns that were never seen mean nothing."""
        columns = np.arange(self.shape[1])
        added = (self.own_offsets or self.baseline).at(rows[:, None], columns) * self.adds_baseline
        return self.in_units(self.factors.whole_rows(rows) + added, columns)

    def known(self, entries: Entries) -> Entries:
        """Return those of new rows' entries that lie in known columns, in order and scaled."""
        entries = entries.take(np.append(self.observed[1], False)[entries.columns]).in_order()
        entries = replace(entries, shape=(entries.shape[0], self.shape[1]))
        return self.scales.standardised(entries) if self.scales else entries

    def fold_in(self, entries: Entries, draw: Completer | None = None) -> tuple[Floats, Any]:
        """Return whole new rows, without limits, and which cells only the offsets predict.

        One more column at the end stands for any that the model does not have. ``draw`` takes the
        place of the folding, and gives even the rows that have no entries.
        """
        columns = self.if_seen(np.arange(self.shape[1] + 1), 1)
        entries = self.known(entries)
        result = self.baseline.whole_new_rows(entries, columns)
        is_empty = (np.bincount(entries.rows, minlength=len(result)) == 0) & (draw is None)
        unseen = is_empty[:, None] | (columns < 0)
        complete = draw or cast(Folding, self.folding)
        np.copyto(result[:, :-1], complete(entries), where=~unseen[:, :-1])
        return self.in_units(result, columns), unseen

    def filled(self, entries: Entries, draw: Completer | None = None) -> tuple[Floats, Any]:
        """Return what :meth:`fold_in` does, within any limits."""
        rows, unseen = self.fold_in(entries, draw)
        return self.clipped(rows, np.arange(rows.shape[1])), unseen

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return the matrix as JSON values and arrays."""
        baseline = self.baseline
        state, arrays = self.folding.export() if self.folding else ({}, {})
        state |= {"ids": self.ids, "mean": baseline.mean, "row_prior": baseline.row_prior}
        groups = {
            _FACTORS: msgspec.structs.astuple(self.factors),
            _OFFSETS: (baseline.rows, baseline.columns),
            _SEEN: self.seen,
            _SCALES: astuple(self.scales) if self.scales else (),
            _LIMITS: self.limits or (),
        }
        if own := self.own_offsets:
            state["fitted_mean"] = own.mean
            groups[_OWN_OFFSETS] = own.rows, own.columns
        for names, group in groups.items():
            arrays.update(zip(names, group, strict=False))
        return state, arrays

    @classmethod
    def restored(cls, state: dict[str, Any], arrays: Arrays, adds_baseline: bool) -> FittedMatrix:
        """Check and undo :meth:`export`."""
        record = msgspec.convert(state, _State)
        factors = Factors(*(arrays[name] for name in _FACTORS))
        of_rows, of_columns, starts, columns = (arrays[name] for name in (*_OFFSETS, *_SEEN))
        sizes = len(of_rows), len(of_columns)
        rank = len(factors.values)
        scales, own, limits = (
            [arrays[name] for name in names] if arrays.keys() & names else []
            for names in (_SCALES, _OWN_OFFSETS, _LIMITS)
        )
        plain = {name: array for name, array in arrays.items() if "." not in name}
        if not (
            (factors.left.shape, factors.right.shape) == ((sizes[0], rank), (sizes[1], rank))
            and (record.ids is None or tuple(map(len, record.ids)) == sizes)
            and all(array.ndim == 1 + name.endswith("vectors") for name, array in plain.items())
            and all((a.dtype.kind == "i") == n.startswith("seen") for n, a in arrays.items())
            and starts.shape == (sizes[0] + 1,)
            and (starts[0], starts[-1]) == (0, len(columns))
            and (starts[1:] >= starts[:-1]).all()
            and tuple(map(len, own)) in ((), sizes)
            and all(each.shape == (sizes[1] + 1,) for each in (*scales, *limits))
            and all(np.abs(each).max() < 2 * LARGEST_VALUE for each in scales)
            and 0 <= columns.min() <= columns.max() < sizes[1]
            and all(np.isfinite(array).all() for array in arrays.values())
        ):
            raise LatentiaError("its arrays do not fit one another")
        own_mean = msgspec.convert(state["fitted_mean"], float) if own else 0.0
        return cls(
            factors,
            Offsets(record.mean, of_rows, of_columns, record.row_prior),
            adds_baseline,
            (starts, columns),
            record.ids,
            Scales(*scales) if scales else None,
            Offsets(own_mean, own[0], own[1], record.row_prior) if own else None,
            (limits[0], limits[1]) if limits else None,
        )


def _solved(gram: Floats, target: Floats) -> Floats:
    try:
        return np.linalg.solve(gram, target)
    except np.linalg.LinAlgError:  # the ridge is too small to tell
        return np.asarray(np.linalg.pinv(np.nan_to_num(gram), hermitian=True) @ target)
