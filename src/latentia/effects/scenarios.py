"""Rows of the design for chosen values of some covariates, averaged over the others as observed."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed
from latentia.effects.covariates import year_of
from latentia.effects.sample import Sample
from latentia.effects.terms import Block, Terms
from latentia.io.frames import as_text
from latentia.io.types.dates import read_dates

_N_POINTS, _MAX_DISTINCT = 50, 12  # along a number, and of one that is listed value by value
_MAX_SCENARIOS = 10_000


class Scenarios:
    """The values that a sample's covariates can be set to."""

    def __init__(self, terms: Terms, sample: Sample) -> None:
        self._terms = terms
        self._table = sample.table
        self._shares = sample.weights / sample.weights.sum()

    def _column(self, name: object) -> Any:
        if not isinstance(name, str) or name not in self._table:
            raise LatentiaError(
                f"{name!r} is not in the formula. Choose from {listed(list(self._table))}."
            )
        return self._table[name]

    def is_labels(self, name: str) -> bool:
        """Return whether a column can only have the values that it has."""
        return (
            isinstance(self._column(name), pd.Categorical) or name in self._terms.formula.labelled
        )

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

    def values(self, name: str, given: Iterable[Any], extrapolate: bool) -> list[Any]:
        """Return the labels or the numbers that a user's values stand for."""
        texts = [as_text(each).strip() for each in given]
        if self.is_labels(name):
            labels = {as_text(label): label for label in self.usual(name)}
            if odd := [text for text in texts if text not in labels]:
                raise LatentiaError(
                    f"No document has {odd[0]!r} as its {name!r}. Choose from "
                    f"{listed(list(labels))}."
                )
            return [labels[text] for text in texts]
        numbers = [_number(name, text) for text in texts]
        least, most = self._table[name].min(), self._table[name].max()
        for text, number in zip(texts, numbers, strict=True):
            if not (extrapolate or least <= number <= most):
                raise LatentiaError(
                    f"The documents' {name!r} runs from {least:.10g} to {most:.10g}, so they say "
                    f"nothing of {text}. Choose a value in that range, or set the option "
                    "'extrapolate'."
                )
        return numbers

    def axes(self, by: Any, extrapolate: bool) -> dict[str, list[Any]]:
        """Return the values of a column, of each in a list, or those that a mapping gives."""
        if not isinstance(by, Mapping):
            by = dict.fromkeys([] if by is None else by if isinstance(by, list | tuple) else [by])
        axes = {}
        for name, values in by.items():
            several = isinstance(values, Iterable) and not isinstance(values, str)
            chosen = self.usual(name) if values is None else values if several else [values]
            axes[name] = self.values(name, chosen, extrapolate)
        if not 0 < math.prod(map(len, axes.values())) <= _MAX_SCENARIOS:
            raise LatentiaError(f"Ask for 1 to {_MAX_SCENARIOS:,} combinations of values.")
        return axes

    def mean(self, block: Block, changed: Mapping[str, Any]) -> Floats:
        """Return a block's mean over the documents, with some of their columns changed."""
        return np.asarray(
            self._shares @ block.matrix({**self._table, **changed}, len(self._shares))
        )

    def mean_row(self, changed: Mapping[str, Any]) -> Floats:
        """Return the design's mean row, with some of the documents' columns changed."""
        return np.concatenate([self.mean(block, changed) for block in self._terms.blocks])

    def rows(self, axes: Mapping[str, list[Any]]) -> Floats:
        """Return the mean row of the design, were all documents to have each combination."""
        combinations = list(product(*axes.values()))
        chosen = dict(zip(axes, map(list, zip(*combinations, strict=True)), strict=True))
        blocks = [self._block(block, chosen, len(combinations)) for block in self._terms.blocks]
        return np.hstack(blocks)

    def _block(self, block: Block, chosen: dict[str, list[Any]], n_scenarios: int) -> Floats:
        """Take the factors that the chosen columns settle out of the mean over documents."""
        table = {name: self._cells(name, values) for name, values in chosen.items()}
        settled = {
            part.factor: part.factor.matrix(table, part.reduced).toarray()
            for part in block.parts
            if part.factor.columns <= chosen.keys()
        }
        rest = block.without(frozenset(settled))
        read = [name for name in chosen if any(name in each.columns for each in rest.factors)]
        keys = [tuple(chosen[name][row] for name in read) for row in range(n_scenarios)]
        everyone, means = np.zeros(len(self._shares), np.int64), {}
        for key in dict.fromkeys(keys):
            pairs = zip(read, key, strict=True)
            means[key] = self.mean(rest, {n: self._cells(n, [v])[everyone] for n, v in pairs})
        return block.joined(settled, np.array([means[key] for key in keys]))

    def _cells(self, name: str, values: list[Any]) -> Any:
        if isinstance(cells := self._table[name], pd.Categorical):
            return pd.Categorical(values, cells.categories)
        return np.array(values)


def _number(name: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        day = (read_dates([text]) or [None])[0]
        number = year_of(day) if day else math.nan
    if not math.isfinite(number):
        raise LatentiaError(f"{name!r} takes a number or a date, not {text!r}.")
    return number
