"""Rows of the design for chosen values of some covariates, averaged over the others as observed."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed, option
from latentia.effects.formulas.factors import level_named
from latentia.effects.formulas.terms import Block, Terms
from latentia.io.frames import as_text
from latentia.io.types.dates import read_dates, year_of
from latentia.io.types.numerals import plain_number

_N_POINTS = 50  # along a number: enough for a smooth curve
MAX_DISTINCT = 12  # values of a number that is listed value by value, as months are
_MAX_SCENARIOS = 10_000  # each is estimated for every topic


class Scenarios:
    """The values that covariates can be set to. ``weights`` says how much each row counts."""

    def __init__(self, terms: Terms, weights: Floats) -> None:
        self.terms = terms
        self._table = terms.table
        self._shares = weights / weights.sum()

    def _column(self, name: object) -> Any:
        if not isinstance(name, str) or name not in self._table:
            raise LatentiaError(
                f"{name!r} is not in the formula. Choose from {listed(list(self._table))}."
            )
        return self._table[name]

    def is_labels(self, name: str) -> bool:
        """Return whether a column can only have the values that it has."""
        return isinstance(self._column(name), pd.Categorical) or name in self.terms.formula.labelled

    def is_listed(self, name: str) -> bool:
        """Return whether a column has labels, or so few values that each is a group."""
        return self.is_labels(name) or len(self.usual(name)) <= MAX_DISTINCT

    def numbers(self) -> list[str]:
        """Return the columns that a trend can run along: numbers, with more than two values."""
        return [n for n in self._table if not self.is_labels(n) and len(self.usual(n)) > 2]

    def usual(self, name: str) -> list[Any]:
        """Return a column's labels, its few values, or else even steps over its range."""
        if isinstance(cells := self._column(name), pd.Categorical):
            return list(cells.categories)
        if len(distinct := np.unique(cells)) > MAX_DISTINCT and not self.is_labels(name):
            distinct = np.linspace(distinct[0], distinct[-1], _N_POINTS)
        return list(distinct.tolist())

    def values(self, name: str, given: Iterable[Any], extrapolate: bool) -> list[Any]:
        """Return the labels or the numbers that a user's values stand for."""
        texts = [as_text(each).strip() for each in given]
        if self.is_labels(name):
            labels = self.usual(name)
            found = [level_named(text, labels) for text in texts]
            if odd := [each for each in found if each not in labels]:
                raise LatentiaError(
                    f"No document has {odd[0]!r} as its {name!r}. Choose from "
                    f"{listed(list(map(as_text, labels)))}."
                )
            return found
        numbers = [_number(name, text) for text in texts]
        least, most = self._table[name].min(), self._table[name].max()
        for text, number in zip(texts, numbers, strict=True):
            if not (extrapolate or least <= number <= most):
                raise LatentiaError(
                    f"The documents' {name!r} runs from {least:.10g} to {most:.10g}, so they say "
                    f"nothing of {text}. Choose a value in that range, or give "
                    f"{option('extrapolate', True)}."
                )
        return numbers

    def axes(self, by: Any, extrapolate: bool) -> dict[str, list[Any]]:
        """Return the values of a column, of each in a list, or those that a mapping gives."""
        if by is None:
            return {}
        if not isinstance(by, Mapping):
            by = dict.fromkeys(by if isinstance(by, list | tuple) else [by])
        axes = {}
        for name, values in by.items():
            if values is None:
                values = self.usual(name)
            elif isinstance(values, str) or not isinstance(values, Iterable):
                values = [values]
            axes[name] = self.values(name, values, extrapolate)
        if not 0 < math.prod(map(len, axes.values())) <= _MAX_SCENARIOS:
            raise LatentiaError(f"Ask for 1 to {_MAX_SCENARIOS:,} combinations of values.")
        return axes

    def mean(self, block: Block, changed: Mapping[str, Any]) -> Floats:
        """Return a block's mean over the documents, with some of their columns changed."""
        matrix = block.matrix({**self._table, **changed}, len(self._shares))
        return np.asarray(self._shares @ matrix)

    def mean_row(self, changed: Mapping[str, Any]) -> Floats:
        """Return the design's mean row, with some of the documents' columns changed."""
        return np.concatenate([self.mean(block, changed) for block in self.terms.blocks])

    def rows(self, axes: Mapping[str, list[Any]]) -> Floats:
        """Return the mean row of the design, were all documents to have each combination."""
        combinations = list(product(*axes.values()))
        chosen = dict(zip(axes, map(list, zip(*combinations, strict=True)), strict=True))
        blocks = [self._block(block, chosen, len(combinations)) for block in self.terms.blocks]
        return np.hstack(blocks)

    def _block(self, block: Block, chosen: dict[str, list[Any]], n_scenarios: int) -> Floats:
        """Return a block's mean rows. Only the factors that read other columns are averaged."""
        table = {name: self._cells(name, values) for name, values in chosen.items()}
        settled = {
            part.factor: part.factor.matrix(table, part.reduced).toarray()
            for part in block.parts
            if part.factor.columns <= chosen.keys()
        }
        rest = block.without(frozenset(settled))
        read = [name for name in chosen if any(name in each.columns for each in rest.factors)]
        keys = [tuple(chosen[name][row] for name in read) for row in range(n_scenarios)]
        everyone = np.zeros(len(self._shares), np.int64)
        means = {}
        for key in dict.fromkeys(keys):
            pairs = zip(read, key, strict=True)
            means[key] = self.mean(rest, {n: self._cells(n, [v])[everyone] for n, v in pairs})
        return block.joined(settled, np.array([means[key] for key in keys]))

    def _cells(self, name: str, values: list[Any]) -> Any:
        if isinstance(cells := self._table[name], pd.Categorical):
            return pd.Categorical(values, cells.categories)
        return np.array(values)


def _number(name: str, text: str) -> float:
    if (number := plain_number(text)) is None:
        day = (read_dates([text]) or [None])[0]
        number = year_of(day) if day else math.nan
    if not math.isfinite(number):
        raise LatentiaError(f"{name!r} takes a number or a date, not {text!r}.")
    return number
