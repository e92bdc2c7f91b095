"""The documents that words are compared across, and the covariates that are allowed for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import pinvh
from scipy.sparse import csr_array, diags_array, hstack

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, listed, option, warn
from latentia.effects.fit import Fit
from latentia.effects.scenarios import MAX_DISTINCT
from latentia.effects.trends import periods_of

_MAX_GROUPS = 50  # a column with more values is hardly one of labels
_N_PERIODS = 10  # of a number: a word has far fewer tokens than a topic has
_ONE_CLUSTER = 0.8  # of a period's tokens, past which the other clusters hardly show its variance
_COLLINEAR = 1e-11  # an eigenvalue of a Gram matrix whose diagonal is 1


class Projection:
    """Weighted least squares on a sparse design, whose columns may be collinear."""

    def __init__(self, design: csr_array, weights: Floats) -> None:
        sizes = np.sqrt(weights @ design.power(2))
        self._design = design @ diags_array(1 / np.where(sizes > 0, sizes, 1))
        self._weighted = self._design.T @ diags_array(weights)
        self._inverse = pinvh((self._weighted @ self._design).toarray(), rtol=_COLLINEAR)

    def fitted(self, values: Floats) -> Floats:
        """Return the part of some columns that the design explains."""
        return np.asarray(self._design @ (self._inverse @ (self._weighted @ values)))


@dataclass(frozen=True, eq=False)
class Setting:
    """The rows of a sample that have a value of the column ``by``.

    ``groups`` numbers their ``labels``, or for a column of ``numbers`` its periods. ``others`` has
    a constant, and the terms that are allowed for, which ``allowed`` names.
    """

    by: str
    known: Integers
    groups: Integers
    labels: list[Any]
    numbers: Floats | None
    others: csr_array
    allowed: list[str]

    @classmethod
    def of(cls, fit: Fit, by: str, adjust: bool) -> "Setting":
        """Read a column. With ``adjust``, take the formula's terms that do not involve it."""
        numbers = _numbers(fit, by)
        if numbers is None:
            cells = fit.sample.covariates.read(by, as_labels=True)[fit.sample.rows]
            categories = pd.Categorical(cells).remove_unused_categories()
            labels = categories.categories.tolist()
            known = np.flatnonzero(categories.codes >= 0)
            groups = categories.codes[known].astype(np.int64)
        else:
            known = np.flatnonzero(np.isfinite(numbers))
            numbers = numbers[known]
            groups, labels = _periods(numbers, np.ones(len(known)), _N_PERIODS)
        if not 2 <= len(labels) <= _MAX_GROUPS:
            raise LatentiaError(
                f"Words are compared between 2 to {_MAX_GROUPS} groups, and {by!r} has "
                f"{len(labels):,}. Use a column of fewer labels, a date or a number."
            )
        terms = fit.scenarios.terms
        unused = {by}
        if adjust and (nested := _nested(fit, by, known, groups if numbers is None else numbers)):
            warn(f"Each {listed(nested)} has only one {by!r}, and so is not allowed for.")
            unused |= {*nested}
        columns = [csr_array(np.ones((len(known), 1)))]
        allowed: dict[str, None] = {}
        for block in terms.blocks if adjust else ():
            read = [name for part in block.parts for name in sorted(part.factor.columns)]
            if read and unused.isdisjoint(read):
                columns.append(_centred(block.matrix(terms.table, len(fit.sample.rows))[known]))
                allowed |= dict.fromkeys(read)
        return cls(by, known, groups, labels, numbers, hstack(columns, format="csr"), [*allowed])

    def evened(self, sizes: Floats, clusters: Integers) -> "Setting":
        """Cut a number anew, into periods with about as many of the rows' tokens each.

        They are fewer where some period would otherwise lie within one cluster.
        """
        if self.numbers is None:
            return self
        sizes = sizes + 1e-9
        for most in range(_N_PERIODS, 1, -1):
            groups, labels = _periods(self.numbers, sizes, most)
            shared = csr_array((sizes, (groups, clusters)))
            if (shared.max(axis=1).toarray() <= _ONE_CLUSTER * shared.sum(axis=1)).all():
                break
        return replace(self, groups=groups, labels=labels)

    @cached_property
    def members(self) -> csr_array:
        """Rows × groups, with a 1 for each row's."""
        n_rows = len(self.groups)
        return csr_array((np.ones(n_rows), self.groups, np.arange(n_rows + 1)))

    @property
    def method(self) -> str:
        """What was allowed for, in words."""
        allowed = ", ".join(self.allowed) or "no other covariate"
        return f"The topics were taken as given, and the rates allow for {allowed}."

    def inseparable(self) -> LatentiaError:
        """Return the error for a column that the other covariates leave nothing of."""
        return LatentiaError(
            f"{self.by!r} cannot be told apart from {', '.join(self.allowed) or 'a constant'} in "
            f"this topic. To allow for no other covariate, give {option('adjust', False)}."
        )


def _nested(fit: Fit, by: str, known: Integers, values: Floats | Integers) -> list[str]:
    """Return the labels that settle a column, as an author does the author's party."""
    return [
        name
        for name, cells in fit.sample.table.items()
        if name != by and fit.scenarios.is_listed(name)
        if pd.Series(values).groupby(np.asarray(cells)[known]).nunique().max() == 1
    ]


def _periods(numbers: Floats, weights: Floats, most: int) -> tuple[Integers, list[float]]:
    """Return each row's period, and each period's mean value."""
    groups = periods_of(numbers, most, weights)
    means = np.bincount(groups, weights * numbers) / np.bincount(groups, weights)
    return groups, [float(f"{mean:.12g}") for mean in means]


def _numbers(fit: Fit, by: str) -> Floats | None:
    """Return a column that is a number in the formula, or else is a date or has many values."""
    if by in fit.sample.table:
        return np.asarray(fit.sample.table[by], float) if by in fit.scenarios.numbers() else None
    table = fit.sample.covariates.table
    if (kind := table.type_of(by)) not in ("date", "duration", "number", "whole number"):
        return None
    numbers = np.asarray(table.column(by).numbers)[fit.sample.rows]
    n_distinct = len(np.unique(numbers[np.isfinite(numbers)]))
    return numbers if n_distinct > (2 if kind == "date" else MAX_DISTINCT) else None


def _centred(block: csr_array) -> csr_array:
    """Take their means from full columns: a year's square is else too near to a constant."""
    if block.nnz < block.shape[0] * block.shape[1]:
        return block
    return csr_array(block.toarray() - block.mean(axis=0))
