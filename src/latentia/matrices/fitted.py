"""A completed matrix: its factors and offsets, the entries that it saw, and its stored form."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypedDict

import msgspec
import numpy as np

from latentia.core.arrays import Arrays, Floats, Integers, offsets
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount
from latentia.matrices.entries import LARGEST_VALUE, Entries, as_id
from latentia.matrices.offsets import Offsets
from latentia.matrices.scaling import Scales
from latentia.matrices.sparse import Factors

_FACTORS = ("row_vectors", "singular_values", "column_vectors")
_SCALES = ("column_centres", "column_spreads")


class _Record(TypedDict):
    ids: tuple[list[str], list[str]] | None
    mean: float
    row_prior: Amount


@dataclass(frozen=True)
class FittedMatrix:
    """``seen`` holds the observed positions, as each row's start and the columns.

    With ``scales``, the factors and the baseline are of standard scores.
    """

    factors: Factors
    baseline: Offsets
    adds_baseline: bool
    seen: tuple[Integers, Integers]
    ids: tuple[list[str], list[str]] | None
    scales: Scales | None

    @cached_property
    def low_rank(self) -> Factors:
        """The factors, in the data's own units."""
        return self.scales.stretched(self.factors) if self.scales else self.factors

    def _in_units(self, values: Floats, columns: Integers) -> Floats:
        return self.scales.in_units(values, columns) if self.scales else values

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
        given, observed = np.asarray(ids), np.append(self.observed[side], False)
        if self._numbers:
            found = [self._numbers[side].get(as_id(each), -1) for each in given.ravel().tolist()]
            given = np.array(found, np.int64).reshape(given.shape)
        elif given.size and (given.dtype.kind not in "iu" or given.min() < 0):
            raise LatentiaError(
                "This model was fitted on a matrix, so rows and columns are whole numbers from 0."
            )
        inside = np.minimum(given.astype(np.int64), len(observed) - 1)
        return np.where(observed[inside], inside, -1)

    def at(self, rows: Integers, columns: Integers) -> Floats:
        """Return the entries at some positions."""
        seen, result = (rows >= 0) & (columns >= 0), self.baseline.at(rows, columns)
        low_rank = self.factors.at(rows[seen], columns[seen])
        result[seen] = low_rank + result[seen] * self.adds_baseline
        return self._in_units(result, columns)

    def baseline_at(self, rows: Integers, columns: Integers) -> Floats:
        """Return what the offsets alone predict."""
        return self._in_units(self.baseline.at(rows, columns), columns)

    def fold_in(self, entries: Entries, features: Floats, ridge: float) -> tuple[Floats, Any]:
        """Return whole new rows from their entries, and which cells only the offsets predict.

        Each row is a ridge regression on the columns' ``features``. One more column at the end
        stands for any that the model does not have.
        """
        columns = np.append(np.where(self.observed[1], np.arange(len(self.factors.right)), -1), -1)
        entries = entries.take(columns[entries.columns] >= 0).in_order()
        entries = self.scales.standardised(entries) if self.scales else entries
        added = self.adds_baseline
        of_columns = self.baseline.at(np.array(-1), columns)
        result = self.baseline.of_new_rows(entries)[:, None] + of_columns
        rest = entries.values - added * result[entries.rows, entries.columns]
        counts = np.bincount(entries.rows, minlength=len(result))
        known = np.flatnonzero(columns >= 0)
        penalty, of_known = ridge * np.eye(features.shape[1]), features[known]
        for row, (start, stop) in enumerate(pairwise(offsets(counts))):
            if start < stop:
                own = features[entries.columns[start:stop]]
                weights = _solved(own.T @ own + penalty, own.T @ rest[start:stop])
                result[row, known] = of_known @ weights + added * result[row, known]
        return self._in_units(result, columns), (counts == 0)[:, None] | (columns < 0)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return the matrix as JSON values and arrays."""
        factors, baseline = self.factors, self.baseline
        scales = dict(zip(_SCALES, astuple(self.scales), strict=True)) if self.scales else {}
        return {"ids": self.ids, "mean": baseline.mean, "row_prior": baseline.row_prior}, {
            "row_vectors": factors.left,
            "singular_values": factors.values,
            "column_vectors": factors.right,
            "row_offsets": baseline.rows,
            "column_offsets": baseline.columns,
            "seen_starts": self.seen[0],
            "seen_columns": self.seen[1],
            **scales,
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
        scales = [arrays[name] for name in _SCALES] if arrays.keys() & _SCALES else []
        if not (
            (factors.left.shape, factors.right.shape) == ((sizes[0], rank), (sizes[1], rank))
            and (ids is None or tuple(map(len, ids)) == sizes)
            and all(array.ndim == 1 + name.endswith("vectors") for name, array in arrays.items())
            and all((a.dtype.kind == "i") == n.startswith("seen") for n, a in arrays.items())
            and starts.shape == (sizes[0] + 1,)
            and all(each.shape == (sizes[1] + 1,) for each in scales)
            and all(np.abs(each).max() < 2 * LARGEST_VALUE for each in scales)
            and columns.max() < sizes[1]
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
        )


def _solved(gram: Floats, target: Floats) -> Floats:
    try:
        return np.linalg.solve(gram, target)
    except np.linalg.LinAlgError:  # the ridge is too small to tell
        return np.asarray(np.linalg.pinv(np.nan_to_num(gram), hermitian=True) @ target)
