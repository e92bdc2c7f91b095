"""Rows of the design for chosen values of some covariates, averaged over the others as observed."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from latentia.analysis.covariates import year_of
from latentia.analysis.formulas import Design
from latentia.analysis.regression import listed
from latentia.analysis.sample import Sample
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.io.dates import read_dates
from latentia.io.frames import as_text

_N_POINTS, _MAX_DISTINCT = 50, 12  # along a number, and of one that is listed value by value
_MAX_SCENARIOS = 10_000
_MAX_PROFILES = 5000  # combinations of the other covariates; more are sampled evenly
_CELLS_AT_ONCE = 4_000_000


class Scenarios:
    """The values that a sample's covariates can be set to."""

    def __init__(self, design: Design, sample: Sample) -> None:
        self._design, self._table, self._weights = design, sample.table, sample.weights

    def _column(self, name: object) -> Any:
        if not isinstance(name, str) or name not in self._table:
            raise LatentiaError(
                f"{name!r} is not in the formula. Choose from {listed(list(self._table))}."
            )
        return self._table[name]

    def is_labels(self, name: str) -> bool:
        """Return whether a column can only have the values that it has."""
        return isinstance(self._column(name), pd.Categorical) or name in self._design.labelled

    def numbers(self) -> list[str]:
        """Return the columns that a trend can run along: numbers, with more than two values."""
        return [n for n in self._table if not self.is_labels(n) and len(self.usual(n)) > 2]

    def usual(self, name: str) -> list[Any]:
        """Return a column's labels, its few values, or else even steps over its range."""
        if isinstance(cells := self._column(name), pd.Categorical):
            return list(cells.categories)
        if len(distinct := np.unique(cells)) > _MAX_DISTINCT and not self.is_labels(name):
            distinct = np.linspace(distinct[0], distinct[-1], _N_POINTS)
        return list(distinct.tolist())

    def value(self, name: str, given: Any) -> Any:
        """Return the label or the number that a user's value stands for."""
        text = as_text(given).strip()
        if self.is_labels(name):
            labels = {as_text(label): label for label in self.usual(name)}
            if text not in labels:
                raise LatentiaError(
                    f"No document has {text!r} as its {name!r}. Choose from {listed(list(labels))}."
                )
            return labels[text]
        try:
            number = float(text)
        except ValueError:
            day = (read_dates([text]) or [None])[0]
            number = year_of(day) if day else math.nan
        if not math.isfinite(number):
            raise LatentiaError(f"{name!r} takes a number or a date, not {text!r}.")
        return number

    def axes(self, by: Any) -> dict[str, list[Any]]:
        """Return the values of a column, of each in a list, or those that a mapping gives."""
        if not isinstance(by, Mapping):
            by = dict.fromkeys([] if by is None else by if isinstance(by, list | tuple) else [by])
        axes = {}
        for name, values in by.items():
            several = isinstance(values, Iterable) and not isinstance(values, str)
            chosen = self.usual(name) if values is None else values if several else [values]
            axes[name] = [self.value(name, each) for each in chosen]
        if not 0 < math.prod(map(len, axes.values())) <= _MAX_SCENARIOS:
            raise LatentiaError(f"Ask for 1 to {_MAX_SCENARIOS:,} combinations of values.")
        return axes

    def rows(self, axes: Mapping[str, list[Any]]) -> Floats:
        """Return the mean row of the design, were all documents to have each combination."""
        profiles, shares = self._profiles([name for name in self._table if name not in axes])
        combinations, means = list(product(*axes.values())), []
        step = max(1, _CELLS_AT_ONCE // (len(shares) * len(self._design.terms)))
        for start in range(0, len(combinations), step):
            some = combinations[start : start + step]
            table = {
                name: cells[np.tile(profiles, len(some))] for name, cells in self._table.items()
            }
            for name, values in zip(axes, zip(*some, strict=True), strict=True):
                table[name] = np.repeat(values, len(shares))
                if isinstance(cells := self._table[name], pd.Categorical):
                    table[name] = pd.Categorical(table[name], cells.categories)
            matrix = self._design.rows(table, len(some) * len(shares))
            means.append(shares @ matrix.reshape(len(some), len(shares), -1))
        return np.vstack(means)

    def _profiles(self, names: list[str]) -> tuple[Any, Floats]:
        """Return a row for each combination of these columns that occurs, and its share."""
        codes = [pd.factorize(self._table[name])[0] for name in names]
        codes = codes or [np.zeros(len(self._weights), int)]
        _, first, members = np.unique(
            np.column_stack(codes), axis=0, return_index=True, return_inverse=True
        )
        shares = np.bincount(members.ravel(), self._weights) / self._weights.sum()
        if len(first) <= _MAX_PROFILES:
            return first, shares
        order = np.lexsort([np.asarray(pd.Series(self._table[n]).rank())[first] for n in names])
        steps = (np.arange(_MAX_PROFILES) + 0.5) / _MAX_PROFILES
        chosen = order[np.searchsorted(np.cumsum(shares[order]), steps)]
        return first[chosen], np.full(_MAX_PROFILES, 1 / _MAX_PROFILES)
