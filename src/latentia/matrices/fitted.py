"""A completed matrix: its factors and offsets, the entries that it saw, and its stored form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NotRequired, TypedDict

import msgspec
import numpy as np

from latentia.core.arrays import Arrays, Floats, Integers, offsets
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.chances import Chances
from latentia.matrices.entries import LARGEST_VALUE, Entries, as_id
from latentia.matrices.labels import Axis
from latentia.matrices.offsets import Offsets
from latentia.matrices.scaling import Scales

_FACTORS = ("row_vectors", "singular_values", "column_vectors")
_SCALES = ("column_centres", "column_spreads")
_OWN_OFFSETS = ("fitted_row_offsets", "fitted_column_offsets")
_LIMITS = ("column_minima", "column_maxima")


class _Record(TypedDict):
    ids: tuple[list[str], list[str]] | None
    mean: float
    row_prior: Amount
    fitted_mean: NotRequired[float]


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
    #: The labels of a data frame's rows and columns, which serve beside their positions.
    axes: tuple[Axis, Axis] = (Axis(), Axis())

    @cached_property
    def low_rank(self) -> Factors:
        """The factors, in the data's own units."""
        return self.scales.stretched(self.factors) if self.scales else self.factors

    @cached_property
    def chances(self) -> Chances:
        """How likely each row is to have an entry in each column."""
        return Chances.of(*self.seen, len(self.factors.right))

    def in_units(self, values: Floats, columns: Integers) -> Floats:
        """Undo any scaling."""
        return self.scales.in_units(values, columns) if self.scales else values

    def clipped(self, values: Floats, columns: Integers) -> Floats:
        """Hold values within any limits."""
        return values.clip(*(each[columns] for each in self.limits)) if self.limits else values

    def has_entries(self, rows: Integers, columns: Integers) -> Any:
        """Return whether each of some positions was among the fitted entries."""
        (starts, own), width = self.seen, len(self.factors.right)
        keys = np.repeat(np.arange(len(starts) - 1) * width, np.diff(starts)) + own
        wanted = rows.astype(np.int64) * width + columns
        return (keys.take(keys.searchsorted(wanted), mode="clip") == wanted) & (columns >= 0)

    @cached_property
    def observed(self) -> tuple[Any, Any]:
        """Whether each row has an entry, and whether each column has."""
        starts, columns = self.seen
        return np.diff(starts) > 0, np.bincount(columns, minlength=len(self.factors.right)) > 0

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
        return Entries(
            rows, columns, entries.values, (len(self.factors.left), len(self.factors.right))
        )

    def scores_at(self, rows: Integers, columns: Integers) -> Floats:
        """Return the entries at some positions, before any scaling is undone."""
        seen, result = (rows >= 0) & (columns >= 0), self.baseline.at(rows, columns)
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
        columns, factors = np.arange(len(self.factors.right)), self.factors
        added = (self.own_offsets or self.baseline).at(rows[:, None], columns) * self.adds_baseline
        return self.in_units(factors.left[rows] * factors.values @ factors.right.T + added, columns)

    def known(self, entries: Entries) -> Entries:
        """Return those of new rows' entries that lie in known columns, in order and scaled."""
        entries = entries.take(np.append(self.observed[1], False)[entries.columns]).in_order()
        entries = replace(entries, shape=(entries.shape[0], len(self.factors.right)))
        return self.scales.standardised(entries) if self.scales else entries

    def fold_in(
        self, entries: Entries, complete: Callable[[Entries], Floats], needs_entries: bool = True
    ) -> tuple[Floats, Any]:
        """Return whole new rows, without limits, and which cells only the offsets predict.

        ``complete`` gives them from :meth:`known` entries. One more column at the end stands for
        any that the model does not have. Unless it ``needs_entries``, it also gives empty rows.
        """
        columns = np.append(np.where(self.observed[1], np.arange(len(self.factors.right)), -1), -1)
        entries = self.known(entries)
        result = self.baseline.of_new_rows(entries)[:, None] + self.baseline.at(
            np.array(-1), columns
        )
        is_empty = (np.bincount(entries.rows, minlength=len(result)) == 0) & needs_entries
        unseen = is_empty[:, None] | (columns < 0)
        np.copyto(result[:, :-1], complete(entries), where=~unseen[:, :-1])
        return self.in_units(result, columns), unseen

    def regressed(self, entries: Entries, features: Floats, ridge: float) -> Floats:
        """Return each row as a ridge regression on the columns' ``features``."""
        of_columns = self.baseline.at(np.array(-1), np.arange(len(features)))
        result = (self.baseline.of_new_rows(entries)[:, None] + of_columns) * self.adds_baseline
        rest = entries.values - result[entries.rows, entries.columns]
        counts = np.bincount(entries.rows, minlength=len(result))
        penalty = ridge * np.eye(features.shape[1])
        for row, (start, stop) in enumerate(pairwise(offsets(counts))):
            if start < stop:
                own = features[entries.columns[start:stop]]
                result[row] += features @ _solved(own.T @ own + penalty, own.T @ rest[start:stop])
        return result

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return the matrix as JSON values and arrays."""
        factors, baseline = self.factors, self.baseline
        state = {"ids": self.ids, "mean": baseline.mean, "row_prior": baseline.row_prior}
        optional = dict(zip(_SCALES, astuple(self.scales), strict=True)) if self.scales else {}
        optional |= dict(zip(_LIMITS, self.limits or (), strict=False))
        if own := self.own_offsets:
            state["fitted_mean"] = own.mean
            optional |= dict(zip(_OWN_OFFSETS, (own.rows, own.columns), strict=True))
        return state, {
            "row_vectors": factors.left,
            "singular_values": factors.values,
            "column_vectors": factors.right,
            "row_offsets": baseline.rows,
            "column_offsets": baseline.columns,
            "seen_starts": self.seen[0],
            "seen_columns": self.seen[1],
            **optional,
        }

    @classmethod
    def restored(cls, state: dict[str, Any], arrays: Arrays, adds_baseline: bool) -> FittedMatrix:
        """Check and undo :meth:`export`."""
        record = msgspec.convert(state, _Record)
        factors = Factors(*map(arrays.__getitem__, _FACTORS))
        effects = arrays["row_offsets"], arrays["column_offsets"]
        baseline = Offsets(record["mean"], *effects, record["row_prior"])
        sizes, rank = (len(baseline.rows), len(baseline.columns)), len(factors.values)
        ids, starts, columns = record["ids"], arrays["seen_starts"], arrays["seen_columns"]
        scales, own, limits = (
            [arrays[name] for name in names] if arrays.keys() & names else []
            for names in (_SCALES, _OWN_OFFSETS, _LIMITS)
        )
        plain = {name: array for name, array in arrays.items() if "." not in name}
        if not (
            (factors.left.shape, factors.right.shape) == ((sizes[0], rank), (sizes[1], rank))
            and (ids is None or tuple(map(len, ids)) == sizes)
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
        return cls(
            factors,
            baseline,
            adds_baseline,
            (starts, columns),
            ids,
            Scales(*scales) if scales else None,
            Offsets(record["fitted_mean"], own[0], own[1], baseline.row_prior) if own else None,
            (limits[0], limits[1]) if limits else None,
        )


def _solved(gram: Floats, target: Floats) -> Floats:
    try:
        return np.linalg.solve(gram, target)
    except np.linalg.LinAlgError:  # the ridge is too small to tell
        return np.asarray(np.linalg.pinv(np.nan_to_num(gram), hermitian=True) @ target)
