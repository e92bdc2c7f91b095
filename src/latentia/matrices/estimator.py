"""What every completion model does: fit, predict, fill in, rank and score."""

import os
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from latentia.core import progress
from latentia.core.arrays import Arrays, Floats, offsets
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError, LatentiaWarning, option, warn
from latentia.core.estimator import check_fitted, clone
from latentia.core.interface import Layout
from latentia.core.resuming import open_checkpoint
from latentia.core.storage import model_file
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.records import check_record
from latentia.core.transformer import Transformer, configurable_output
from latentia.core.validation import Seed, check_int
from latentia.io.frames import from_arrow
from latentia.io.types.rules import CellRules
from latentia.matrices import checking, labels, matching
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.entries import Entries, of_triples
from latentia.matrices.files.sheets import Sheet
from latentia.matrices.fitted import Completer, FittedMatrix, Folding
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.overview import overview
from latentia.matrices.possible import possible_rows, seen_in
from latentia.matrices.ranking import metrics, presence, presence_fit, top_columns
from latentia.matrices.record import FitRecord
from latentia.matrices.scaling import Scales, limits_of, may_differ_in_units
from latentia.views.results import Figures
from latentia.views.tables import Block

Record = TypeVar("Record", bound=FitRecord)

_BYTES_PER_ENTRY = 130  # in the copies that a fit holds
_BYTES_PER_LINE = 800  # likewise, for a row or a column


class Task(NamedTuple):
    """What a solver is given. The entries are in order, and standard scores if ``scaled``."""

    entries: Entries
    scaled: bool
    given_values: Floats
    baseline: Offsets
    rng: np.random.Generator
    workers: ThreadPool
    checkpoint: Checkpoint


class Outcome(NamedTuple):
    """What a solver returns, on the scale of the entries that it was given."""

    factors: Factors
    record: FitRecord
    folding: Folding
    own_offsets: Offsets | None = None


class Completion(Transformer):
    """A matrix of low rank, fitted to some of its entries and kept as factors.

    A model fitted on a file or by ``fit_entries`` knows rows and columns by their ids. One fitted
    on a matrix knows them by position, from 0, and by the labels of a data frame.
    """

    family = "matrices"
    no_likelihood = (
        "This completion model has no likelihood. For RMSE and MAE, use evaluate or latentia "
        "score. For a likelihood, fit bayesian-low-rank."
    )
    _input_tags: ClassVar = {"allow_nan": True, "sparse": True}
    _record_type: ClassVar[type[FitRecord]]
    #: The setting that is in the data's units, if there is one.
    _threshold: ClassVar[str] = ""
    #: The setting that limits the rank, if there is one.
    _rank_setting: ClassVar[str] = ""

    scale: bool | None
    clip: bool
    random_state: Seed
    n_jobs: int | None
    _fit_record: FitRecord
    row_ids_: list[str] | None
    column_ids_: list[str] | None

    @abstractmethod
    def _solve(self, task: Task) -> Outcome:
        """Fit the entries."""

    @abstractmethod
    def _restored_folding(self, state: dict[str, Any], arrays: Arrays) -> Folding:
        """Return what completes new rows, once the rest of a file has been taken on."""

    @abstractmethod
    def _trial_settings(self) -> dict[str, Any]:
        """Return the changes that make a quick copy of this fit."""

    @abstractmethod
    def _advice(self) -> str:
        """Say what to do about a fit that has not converged."""

    def _centres_columns(self) -> bool:
        """Return whether standardising takes out the means, which adds one to an exact rank."""
        return False

    def _is_validated(self) -> bool:
        """Return whether the way of fitting already guards against doing worse than the offsets."""
        return False

    def _warn_of_faults(self) -> None:
        if not self.converged_:
            name = type(self).__name__
            warn(f"{name} has not converged in {self.n_iter_} iterations. {self._advice()}")

    def _flag(self, name: str) -> bool | None:
        if (value := getattr(self, name)) is not None and not isinstance(value, bool | np.bool_):
            raise LatentiaError(f"{name} must be True, False or None, not {value!r}.")
        return None if value is None else bool(value)

    def _count(self, name: str, minimum: int = 1) -> int | None:
        value = getattr(self, name, None)
        return None if value is None else check_int(name, value, minimum)

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        duplicates: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        **reading: Any,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : sparse matrix, array with NaN for what is missing, data frame, or path
            Every stored entry of a sparse matrix is observed, also a zero. A file or a frame holds
            triples or a wide table with blanks, and a file may be Matrix Market. If all values are
            the same, as with likes, the model ranks by which cells are filled, and its predictions
            are scores.
        y : ignored
        duplicates : {"last", "mean"}, optional
            What a pair that is given more than once is worth. By default it is an error.
        checkpoint : path, optional
            A file to keep the fit in, every few seconds and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        **reading
            The layout, where it is not found: ``format``, ``triple`` (such as "user,film,stars"),
            ``decimal``, and of a file ``header``, ``skip_rows``, ``sheet`` and ``encoding``. The
            model keeps ``missing`` and ``types``, which are as for :func:`read_corpus`.

        Returns
        -------
        self

        Examples
        --------
        >>> from latentia import SVT
        >>> SVT().fit([[1, 2, 3], [2, 4, np.nan], [3, 6, 9]]).converged_
        True
        """
        X = matching.opened(X, layout := _layout(duplicates, reading))
        rules = X.cells.rules if isinstance(X, Sheet) else CellRules.of(layout)
        entries = matching.entries_of(X, duplicates, rules)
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
        standardise = self._standardises(entries, checkpoint if resume else None)
        scales = Scales.of(entries, self._centres_columns()) if standardise else None
        self._flag("clip")
        # A checkpoint has the scale as True or None. Clipping changes no step.
        identity = clone(self, scale=standardise or None, clip=None)
        fingerprint = entries.rows, entries.columns, entries.values
        kept, rng = open_checkpoint(identity, checkpoint, resume, *fingerprint)
        only_ranks = presence.shows_presence(entries)
        if only_ranks:
            matrix, record = self._fit_presence(entries, rng)
        else:
            matrix, record = self._fit_values(entries, scales, rng, kept)
        record = msgspec.structs.replace(
            record.labelled(X),
            source=X.source() if isinstance(X, Sheet) else None,
            cells=CellRules(rules.missing, rules.types),
            seen=[] if only_ranks else seen_in(entries, labels.labels_of(X)),
        )
        self._adopt(matrix, record)
        if not only_ranks:
            self._check_against_means(entries)
            self._warn_of_faults()
        return self

    def fit_entries(
        self, rows: Sequence[object], columns: Sequence[object], values: ArrayLike, **options: Any
    ) -> Self:
        """Fit the model to triples.

        Parameters
        ----------
        rows, columns : sequence
            The ids of each value's row and column. They are kept as text.
        values : array-like
        **options
            Those of :meth:`fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> from latentia import SoftImpute
        >>> SoftImpute().fit_entries(["ann", "ann", "bo"], [7, 8, 7], [5, 3, 4]).column_ids_
        ['7', '8']
        """
        labels.check_aligned(rows, columns, values)
        triples = of_triples(*map(from_arrow, (rows, columns, values)))
        return self.fit(triples.check("entry {}".format, options.get("duplicates")), **options)

    def _standardises(self, entries: Entries, resumed: str | os.PathLike[str] | None) -> bool:
        if (given := self._flag("scale")) is not None:
            return given
        if resumed and Path(resumed).exists():  # a fit keeps the scale that it began with
            return bool(model_file.read(Path(resumed)).settings.get("scale"))
        return getattr(self, self._threshold, None) is None and may_differ_in_units(entries)

    def _fit_values(
        self, entries: Entries, scales: Scales | None, rng: np.random.Generator, kept: Checkpoint
    ) -> tuple[FittedMatrix, FitRecord]:
        scores = scales.standardised(entries) if scales else entries
        # The dense products are thin, and BLAS threads only slow them down.
        with ThreadPool(self.n_jobs) as workers, threadpool_limits(1, "blas"):
            baseline = fit_offsets(scores)
            task = Task(scores, bool(scales), entries.values, baseline, rng, workers, kept)
            factors, record, folding, own = self._solve(task)
        starts = offsets(np.bincount(scores.rows, minlength=scores.shape[0]))
        seen = starts, scores.columns.astype(np.int32)
        limits = limits_of(entries, by_column=bool(scales)) if self.clip else None
        parts = factors, baseline, record.offsets, seen, scores.ids, scales, own, limits, folding
        return FittedMatrix(*parts), record

    def _fit_presence(
        self, entries: Entries, rng: np.random.Generator
    ) -> tuple[FittedMatrix, FitRecord]:
        unused = [name for name in (self._threshold, "scale", "clip") if getattr(self, name, None)]
        if unused:
            warn(f"Entries of one value have no use for {' or '.join(unused)}, which is ignored.")
        with ThreadPool(self.n_jobs) as workers, threadpool_limits(1, "blas"):
            matrix = presence_fit.fit(entries, self._count(self._rank_setting), rng, workers)
        return matrix, FitRecord(converged=True, offsets=False, residuals=[])

    def _check_against_means(self, entries: Entries) -> None:
        """Warn, and keep a record, if column means predict held-out cells better."""

        def refit(train: Entries) -> FittedMatrix:
            trial = clone(self, **self._trial_settings())
            start = np.random.default_rng(0), Checkpoint(None, False, {}, 0)
            quiet = warnings.catch_warnings(action="ignore", category=LatentiaWarning)
            with progress.silenced(), quiet:
                return Completion._fit_values(trial, train, self._matrix.scales, *start)[0]

        validated = self._is_validated() and (self.scale_ or not entries.is_table)
        rank = 0 if validated else self.rank_ + 1
        with threadpool_limits(1, "blas"):
            ratio = checking.times_worse_than_means(entries, self._matrix, refit, rank)
        if not ratio:
            return
        self._fit_record = msgspec.structs.replace(self._fit_record, times_worse_than_means=ratio)
        remedy = "For noisy values, use soft-impute and let it choose the penalty."
        if not self.scale_:
            remedy = f"If the columns differ in units, give {option('scale', True)}. {remedy}"
        warn(
            f"Do not trust this fit: on held-out cells it is worse than column means, with "
            f"{ratio:,.1f} times their error. {remedy}"
        )

    def _adopt(self, matrix: FittedMatrix, record: FitRecord) -> None:
        self._matrix = matrix = matrix.labelled(record)
        self._fit_record = record
        self.row_vectors_ = matrix.low_rank.left
        self.singular_values_ = matrix.low_rank.values
        self.column_vectors_ = matrix.low_rank.right
        self.rank_: int = len(self.singular_values_)
        self.row_ids_, self.column_ids_ = matrix.ids or (None, None)
        self.n_features_in_ = matrix.shape[1]
        self.n_iter_ = len(record.residuals)
        self.converged_: bool = record.converged
        self.scale_: bool = matrix.scales is not None

    @property
    def residual_(self) -> float:
        """‖Π(X − A)‖ / ‖Π(A)‖ at the end of the fit."""
        return self._record_as(self._record_type).residuals[-1]

    def _record_as(self, kind: type[Record]) -> Record:
        if not isinstance(record := fit_of(self)[1], kind):
            raise AttributeError("A fit to entries of one value has no such figure.")
        return record

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = self._matrix.export()
        return state | {"summary": msgspec.to_builtins(self._fit_record, enc_hook=float)}, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        if "presence" in state:
            record = check_record("summary", state["summary"], FitRecord)
            self._adopt(presence.PresenceMatrix.restored(state, arrays, False), record)
            return
        record = check_record("summary", state["summary"], self._record_type)
        if not record.residuals:
            raise ValueError("in summary: it has no residuals")
        self._adopt(FittedMatrix.restored(state, arrays, record.offsets), record)
        self._matrix = replace(self._matrix, folding=self._restored_folding(state, arrays))

    def _overview(self) -> Sequence[Block]:
        return overview(*fit_of(self))

    def predict(self, rows: ArrayLike, columns: ArrayLike, *, return_unseen: bool = False) -> Any:
        """Return the entries at some rows and columns.

        Parameters
        ----------
        rows, columns : array-like
            Ids, labels or positions, which are broadcast against each other. A row or column that
            was never seen gets the offsets' prediction, with a warning.
        return_unseen : bool
            Flag each such entry in a second array, in place of the warning.

        Returns
        -------
        values : float or ndarray
        unseen : ndarray of bool
            Only with ``return_unseen``.

        Examples
        --------
        >>> from latentia import SVT
        >>> svt = SVT().fit([[1, 2, 3], [2, 4, np.nan], [3, 6, 9]])
        >>> svt.predict(1, [0, 2]).round().tolist()
        [2.0, 6.0]
        """
        at_rows, at_columns = matching.pairs(fit_of(self)[0], rows, columns)
        values = self._matrix.at(at_rows.ravel(), at_columns.ravel()).reshape(at_rows.shape)[()]
        unseen = (at_rows < 0) | (at_columns < 0)
        if return_unseen:
            return values, unseen
        matching.warn_of_unseen(unseen)
        return values

    def evaluate(self, X: Any, *, duplicates: str | None = None, **reading: Any) -> Figures:
        """Measure the predictions of held-out entries.

        Parameters
        ----------
        X, duplicates, **reading
            As for :meth:`fit`, with the same rows and columns.

        Returns
        -------
        mapping
            ``rmse`` and ``mae``, beside those of the offsets alone. Ratings also get the ``ndcg``
            and the ``recall`` of each row's top ten, beside those of popularity. Entries that all
            have one value get these alone. A Bayesian model adds the ``coverage`` of its 90%
            intervals, and its ``log_likelihood``.

        Examples
        --------
        >>> from latentia import SVT
        >>> svt = SVT().fit([[1, 2, 3], [2, 4, np.nan], [3, 6, 9]])
        >>> svt.evaluate([[np.nan] * 3, [np.nan, np.nan, 6]])["rmse"] < 0.1
        True
        """
        held_out = matching.located(*fit_of(self), X, _layout(duplicates, reading))
        return Figures(self._figures(held_out))

    def _figures(self, held_out: Entries) -> dict[str, Any]:
        return checking.errors(self._matrix, held_out) | metrics.top_ten(self._matrix, held_out)

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Fill in each gap of new rows from the rest of its row.

        This is folding-in: the columns' factors stay fixed.

        Parameters
        ----------
        X : sparse matrix, array with NaN, or data frame
            A data frame's columns are matched by name, and come back in the order of the fit.

        Returns
        -------
        ndarray
            Dense, with the observed cells as they were.

        Examples
        --------
        >>> from latentia import SVT
        >>> svt = SVT().fit([[1, 2, 3], [2, 4, np.nan], [3, 6, 9]])
        >>> svt.transform([[4, 8, np.nan]]).round().tolist()
        [[4.0, 8.0, 12.0]]
        """
        return self._filled(matching.new_rows(*fit_of(self), X, type(self).__name__))

    def _filled(self, entries: Entries, draw: Completer | None = None) -> Floats:
        filled, unseen = (each[:, :-1] for each in self._matrix.filled(entries, draw))
        if draw:
            record, names = self._fit_record, self._matrix.column_labels
            filled = possible_rows(filled, entries, record.seen, names, record.cells)
        filled[entries.rows, entries.columns] = entries.values
        unseen[entries.rows, entries.columns] = False
        matching.warn_of_unseen(unseen)
        return np.ascontiguousarray(filled)

    def _in_container(self, rows: Floats, X: Any) -> Any:
        result = super()._in_container(rows, X)
        given, fitted = labels.labels_of(X), self._matrix.column_labels
        if result is rows and given != fitted and sorted(given) == sorted(fitted):
            warn(
                "The columns were matched by name, and the array has them in the order of the fit, "
                "not in that of X. set_output(transform='pandas') keeps their names."
            )
        return result

    def top_columns(self, row: Any, n_columns: int = 10, *, by: str = "relevance") -> Any:
        """Return the best columns that a row has no entry in.

        Parameters
        ----------
        row : id, mapping, Series, list or data frame
            A fitted row, or a new one as a mapping or a Series from columns to values. A list of
            such rows, or a data frame of new ones, gives a list with a result for each.
        n_columns : int
        by : {"relevance", "prediction"}
            Where rows choose their columns, as with ratings, relevance is the chance that the row
            would both choose a column and rate it highly. Elsewhere it is the prediction.

        Returns
        -------
        sequence of (column, prediction)

        Examples
        --------
        >>> from latentia import SVT
        >>> svt = SVT().fit([[1, 2, 3], [2, 4, np.nan], [3, 6, 9]])
        >>> [(column, round(value)) for column, value in svt.top_columns(1)]
        [(2, 6)]
        """
        return top_columns.top_columns(*fit_of(self), row, n_columns, by)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives: those of its input.

        Parameters
        ----------
        input_features : sequence of str, optional
            Names to use in place of those of the fit.

        Returns
        -------
        ndarray of str

        Examples
        --------
        >>> from latentia import SVT
        >>> SVT().fit([[1, 2], [2, 4]]).get_feature_names_out().tolist()
        ['x0', 'x1']
        """
        check_fitted(self)
        own = self.column_ids_ or self._fit_record.feature_names
        own = own or [f"x{n}" for n in range(self.n_features_in_)]
        return np.array(own if input_features is None else input_features, dtype=object)


def fit_of(model: Completion) -> tuple[FittedMatrix, FitRecord]:
    """Return a fitted model's parameters, and the record of its fit."""
    check_fitted(model)
    return model._matrix, model._fit_record  # noqa: SLF001


def _layout(duplicates: str | None, reading: dict[str, Any]) -> Layout:
    layout = Layout(duplicates=duplicates, **reading)
    return layout if layout.skip_rows is None else replace(layout, skip_rows=str(layout.skip_rows))
