"""What both completion models share: input, prediction, folding-in and their stored state."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from latentia.core.arrays import Floats, Integers, offsets
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, ScoringOptions, Transformer
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.validation import Seed, check_float, check_int
from latentia.io.frames import from_arrow
from latentia.matrices.entries import Entries, as_id, of_matrix, of_triples
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.reading import read_sheet
from latentia.matrices.solvers import Solution
from latentia.matrices.sparse import Factors

_BYTES_PER_ENTRY, _BYTES_PER_LINE = 130, 800  # a line is a row or a column
_NO_LIKELIHOOD = "Matrix completion has no likelihood. Use evaluate, for its RMSE and MAE."


def _entries_of(data: Any) -> Entries:
    if isinstance(data, Entries):
        return data
    return (
        read_sheet(Path(data)).entries() if isinstance(data, str | os.PathLike) else of_matrix(data)
    )


class Completion(Estimator, Transformer):
    """A matrix of low rank, fitted to some of its entries and kept as factors.

    A model fitted on a file or by :meth:`fit_entries` knows rows and columns by their ids. One
    fitted on a matrix knows them by position, from 0.
    """

    _family = "matrices"
    _methods = ()
    _advice: ClassVar[str]

    row_ids_: list[str] | None
    column_ids_: list[str] | None
    max_iter: int
    tol: float
    random_state: Seed
    n_jobs: int | None

    @abstractmethod
    def _solve(
        self,
        entries: Entries,
        baseline: Offsets,
        rng: np.random.Generator,
        workers: ThreadPool,
        keeper: Checkpoint,
    ) -> tuple[Solution, dict[str, Any]]:
        """Return the solution on the data's own scale, and JSON values about it.

        Those include "objective", and "offsets": whether the baseline is added to the factors.
        """

    @abstractmethod
    def _folding(self) -> tuple[Floats, float]:
        """Return the columns' features and the ridge whose regression gives a row."""

    def _limits(self) -> tuple[int, float]:
        return check_int("max_iter", self.max_iter), check_float("tol", self.tol)

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : sparse matrix, array with NaN for what is missing, or path
            Every stored entry of a sparse matrix is observed, also a zero. A file holds triples, a
            wide table with blanks, or Matrix Market.
        y : ignored
        checkpoint : path, optional
            A file to keep the fit in, every few seconds and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        """
        entries = _entries_of(X)
        memory.require(
            _BYTES_PER_ENTRY * len(entries.values) + _BYTES_PER_LINE * sum(entries.shape),
            "Completing a {:,} × {:,} matrix".format(*entries.shape),
            "Leave out the rows and columns that have few entries.",
        )
        entries = entries.in_order()
        if not len(entries.values):
            raise LatentiaError(
                "No entry is observed, so there is nothing to fit. Give some values."
            )
        baseline = fit_offsets(entries)
        keeper, rng = self._keeper(
            checkpoint, resume, (entries.rows, entries.columns, entries.values)
        )
        # The dense products are thin, and BLAS threads only slow them down.
        with ThreadPool(self.n_jobs) as workers, threadpool_limits(1, "blas"):
            solution, facts = self._solve(entries, baseline, rng, workers, keeper)
        summary = facts | {"converged": solution.converged, "residuals": solution.residuals}
        starts = offsets(np.bincount(entries.rows, minlength=entries.shape[0]))
        seen = starts, entries.columns.astype(np.int32)
        self._adopt(solution.factors, baseline, seen, entries.ids, summary)
        if not self.converged_:
            warn(
                f"{type(self).__name__} has not converged in {self.n_iter_} iterations. "
                + self._advice
            )
        return self

    def fit_entries(
        self, rows: Sequence[object], columns: Sequence[object], values: ArrayLike, **options: Any
    ) -> Self:
        """Fit the model to triples, whose rows and columns are any ids. They are kept as text."""
        triples = of_triples(*map(from_arrow, (rows, columns, values)))
        return self.fit(triples.check(lambda n: f"entry {n}"), **options)

    def _adopt(
        self,
        factors: Factors,
        baseline: Offsets,
        seen: tuple[Integers, Integers],
        ids: tuple[list[str], list[str]] | None,
        summary: dict[str, Any],
    ) -> None:
        self._factors, self._baseline, self._seen, self._summary = factors, baseline, seen, summary
        self.row_vectors_, self.column_vectors_ = factors.left, factors.right
        self.singular_values_, self.rank_ = factors.values, len(factors.values)
        self.row_ids_, self.column_ids_ = ids or (None, None)
        self.n_features_in_, self.n_iter_ = len(factors.right), len(summary["residuals"])
        self.residual_, self.objective_ = summary["residuals"][-1], summary["objective"]
        self.converged_ = summary["converged"]
        self._numbers = [{name: n for n, name in enumerate(each)} for each in ids or ()]
        self._observed = (
            np.diff(seen[0]) > 0,
            np.bincount(seen[1], minlength=len(factors.right)) > 0,
        )

    def _positions(self, ids: Any, side: int) -> Integers:
        """Return the position of each row (side 0) or column (side 1), or -1 if never seen."""
        self._check_fitted()
        given, observed = np.asarray(ids), np.append(self._observed[side], False)
        if self._numbers:
            found = [self._numbers[side].get(as_id(each), -1) for each in given.ravel().tolist()]
            given = np.array(found, np.int64).reshape(given.shape)
        elif given.size and (given.dtype.kind not in "iu" or given.min() < 0):
            raise LatentiaError(
                "This model was fitted on a matrix, so rows and columns are whole numbers from 0."
            )
        inside = np.minimum(given.astype(np.int64), len(observed) - 1)
        return np.where(observed[inside], inside, -1)

    def _at(self, rows: Integers, columns: Integers) -> Floats:
        seen, result = (rows >= 0) & (columns >= 0), self._baseline.at(rows, columns)
        low_rank = self._factors.at(rows[seen], columns[seen])
        result[seen] = low_rank + result[seen] * self._summary["offsets"]
        return result

    def predict(self, rows: ArrayLike, columns: ArrayLike, *, return_unseen: bool = False) -> Any:
        """Return the entries at some rows and columns, which are broadcast against each other.

        A row or column that was never seen gets the offsets' prediction. That gives a warning or,
        with ``return_unseen``, a second array that flags each such entry.
        """
        places = self._positions(rows, 0), self._positions(columns, 1)
        try:
            at_rows, at_columns = np.broadcast_arrays(*places)
        except ValueError:
            raise LatentiaError("Give as many rows as columns, or one of either.") from None
        values = self._at(at_rows.ravel(), at_columns.ravel()).reshape(at_rows.shape)[()]
        unseen = (at_rows < 0) | (at_columns < 0)
        if return_unseen:
            return values, unseen
        _warn_of_unseen(unseen)
        return values

    def evaluate(self, X: Any) -> dict[str, Any]:
        """Return RMSE and MAE on held-out entries, beside those of the offsets alone.

        ``X`` is as for :meth:`fit`, with the same rows and columns.
        """
        entries = _entries_of(X)
        if not len(entries.values):
            raise LatentiaError("No entry is observed, so there is nothing to score.")
        names = entries.ids or [np.arange(size) for size in entries.shape]
        rows, columns = (
            self._positions(names[0], 0)[entries.rows],
            self._positions(names[1], 1)[entries.columns],
        )
        result = {"n_entries": len(rows), "n_unseen": int(((rows < 0) | (columns < 0)).sum())}
        figures = {}
        for prefix, predict in (("", self._at), ("baseline_", self._baseline.at)):
            errors = predict(rows, columns) - entries.values
            figures[f"{prefix}rmse"] = float(np.sqrt(np.mean(errors**2)))
            figures[f"{prefix}mae"] = float(np.abs(errors).mean())
        return figures | result

    def _fold_in(self, entries: Entries) -> tuple[Floats, Any]:
        """Return whole new rows from their entries, and which cells only the offsets predict.

        One more column at the end stands for any that the model does not have.
        """
        columns = np.append(np.where(self._observed[1], np.arange(self.n_features_in_), -1), -1)
        entries = entries.take(columns[entries.columns] >= 0).in_order()
        (features, ridge), added = self._folding(), self._summary["offsets"]
        result = self._baseline.of_new_rows(entries)[:, None] + self._baseline.at(
            np.array(-1), columns
        )
        rest = entries.values - added * result[entries.rows, entries.columns]
        counts, known = (
            np.bincount(entries.rows, minlength=len(result)),
            np.flatnonzero(columns >= 0),
        )
        penalty, of_known = ridge * np.eye(self.rank_), features[known]
        for row, (start, stop) in enumerate(pairwise(offsets(counts))):
            if start < stop:
                own = features[entries.columns[start:stop]]
                weights = _solved(own.T @ own + penalty, own.T @ rest[start:stop])
                result[row, known] = of_known @ weights + added * result[row, known]
        return result, (counts == 0)[:, None] | (columns < 0)

    def transform(self, X: Any) -> Floats:
        """Return new rows as a dense array, with each gap filled in from the rest of its row.

        This is folding-in: the columns' factors stay fixed. Observed cells are kept as they are.
        """
        self._check_fitted()
        entries = of_matrix(X)
        if entries.shape[1] != self.n_features_in_:
            raise LatentiaError(
                f"X has {entries.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        filled, unseen = (each[:, :-1] for each in self._fold_in(entries))
        filled[entries.rows, entries.columns], unseen[entries.rows, entries.columns] = (
            entries.values,
            False,
        )
        _warn_of_unseen(unseen)
        return np.ascontiguousarray(filled)

    def top_columns(self, row: object, n_columns: int = 10) -> list[tuple[Any, float]]:
        """Return the columns with the highest predictions, of those that a row has no entry in.

        ``row`` is a fitted row, or a new one as a mapping from columns to values.
        """
        self._check_fitted()
        candidates = self._observed[1].copy()
        if isinstance(row, Mapping):
            taken = self._positions(list(row), 1)
            if n_unknown := int((taken < 0).sum()):
                warn(f"{n_unknown} of the row's columns were never seen, and are left out.")
            given = of_triples([0] * len(row), list(row), list(row.values())).check(
                "entry {}".format
            )
            scores = self._fold_in(replace(given, columns=taken, shape=(1, len(candidates))))[0][0]
        else:
            at, (starts, columns) = int(self._positions(row, 0)), self._seen
            if at < 0:
                warn(f"The row {row!r} was never seen, so columns are ranked by their offsets.")
            taken = columns[starts[at] : starts[at + 1]]
            scores = self._at(np.full(len(candidates), at), np.arange(len(candidates)))
        candidates[taken[taken >= 0]] = False
        free = np.flatnonzero(candidates)
        best = free[np.argsort(-scores[free], kind="stable")[: check_int("n_columns", n_columns)]]
        names = self.column_ids_ or range(len(candidates))
        return [(names[column], float(scores[column])) for column in best]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives: those of its input."""
        self._check_fitted()
        own = self.column_ids_ or [f"x{n}" for n in range(self.n_features_in_)]
        return np.array(own if input_features is None else input_features, dtype=object)

    def _check_method(self, method: str) -> None:
        raise LatentiaError(_NO_LIKELIHOOD)

    def _log_likelihood(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        raise LatentiaError(_NO_LIKELIHOOD)

    def _export(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        baseline = self._baseline
        ids = None if self.row_ids_ is None else [self.row_ids_, self.column_ids_]
        state = {"ids": ids, "mean": baseline.mean, "row_prior": baseline.row_prior}
        return state | {"summary": self._summary}, {
            "row_vectors": self.row_vectors_,
            "singular_values": self.singular_values_,
            "column_vectors": self.column_vectors_,
            "row_offsets": baseline.rows,
            "column_offsets": baseline.columns,
            "seen_starts": self._seen[0],
            "seen_columns": self._seen[1],
        }

    def _restore(self, state: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        factors = Factors(
            arrays["row_vectors"], arrays["singular_values"], arrays["column_vectors"]
        )
        mean, row_prior = float(state["mean"]), float(state["row_prior"])
        baseline = Offsets(mean, arrays["row_offsets"], arrays["column_offsets"], row_prior)
        sizes, rank, ids = (
            (len(baseline.rows), len(baseline.columns)),
            len(factors.values),
            state["ids"],
        )
        starts, columns = arrays["seen_starts"], arrays["seen_columns"]
        if not (
            (factors.left.shape, factors.right.shape) == ((sizes[0], rank), (sizes[1], rank))
            and (ids is None or tuple(map(len, ids)) == sizes)
            and all(array.ndim == 1 + name.endswith("vectors") for name, array in arrays.items())
            and all((a.dtype.kind == "i") == n.startswith("seen") for n, a in arrays.items())
            and starts.shape == (sizes[0] + 1,)
            and columns.max() < sizes[1]
            and all(np.isfinite(array).all() for array in arrays.values())
        ):
            raise LatentiaError("its arrays do not fit one another")
        self._adopt(factors, baseline, (starts, columns), ids, dict(state["summary"]))

    def __sklearn_tags__(self) -> Any:
        return self._tags(allow_nan=True, sparse=True)


def _solved(gram: Floats, target: Floats) -> Floats:
    try:
        return np.linalg.solve(gram, target)
    except np.linalg.LinAlgError:  # the ridge is too small to tell
        return np.asarray(np.linalg.pinv(np.nan_to_num(gram), hermitian=True) @ target)


def _warn_of_unseen(unseen: Any) -> None:
    if n_unseen := int(unseen.sum()):
        warn(f"{n_unseen:,} entries have a row or column with no values, so offsets predict them.")
