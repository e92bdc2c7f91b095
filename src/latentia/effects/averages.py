"""Average effects, and what each of a formula's own terms is conditional on.

In ``treatment * party``, the coefficient of ``treatment`` is its effect where ``party`` is zero or
at its base. The *average* effect is the mean of each document's own, given its own party.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from latentia.core.arrays import Floats
from latentia.effects.formulas.factors import Factor
from latentia.effects.formulas.terms import Block, Coded, Terms
from latentia.effects.scenarios import Scenarios

_STEP = 1e-5  # of a column's deviation, for a slope by central differences
_ZERO = 1e-12  # of a curve's basis, whose values are about 1
_MANY = 12  # levels of a label, above which it would crowd the other terms out, and so goes last

#: The names of some average effects, and a combination of the coefficients for each.
_Averages: TypeAlias = Iterator[tuple[list[str], Floats]]


class Kind(IntEnum):
    """What an estimate is. People are shown them in this order."""

    AVERAGE = 0
    PLAIN = 1
    INTERACTION = 2
    CONDITIONAL = 3
    CURVE = 4
    INTERCEPT = 5


@dataclass(frozen=True)
class Estimand:
    """One of the things that are estimated for each topic.

    ``subject`` is the term without any mark, and ``n_siblings`` counts the terms of its label.
    """

    subject: str
    kind: Kind
    n_siblings: int
    condition: str | None = None

    @property
    def term(self) -> str:
        """Its name in a table."""
        return f"{self.subject} (average)" if self.kind is Kind.AVERAGE else self.subject

    @property
    def title(self) -> str:
        """What it is, in words."""
        if self.kind is Kind.AVERAGE:
            return f"Average effect of {self.subject}"
        if self.kind is Kind.CONDITIONAL:
            return f"Conditional effect of {self.subject}, where {self.condition}"
        where = f", where {self.condition}" if self.condition else ""
        if self.kind is Kind.INTERACTION:
            return f"Interaction {self.subject}{where}"
        return f"Effect of {self.subject}" if self.kind is Kind.PLAIN else self.subject + where

    @property
    def heading(self) -> str:
        """Its name, with what it is unless it is simply an effect."""
        return self.term if self.kind is Kind.PLAIN else self.title


def readable(estimands: Sequence[Estimand]) -> list[int]:
    """Return the places of those that mean something alone, in the order that people read them."""
    places = [n for n, e in enumerate(estimands) if e.kind not in (Kind.INTERCEPT, Kind.CURVE)]
    return sorted(places, key=lambda n: (estimands[n].n_siblings > _MANY, estimands[n].kind))


def leading(estimands: Sequence[Estimand]) -> list[int]:
    """Return the same, without the conditional effects that have an average."""
    averaged = {each.subject for each in estimands if each.kind is Kind.AVERAGE}
    return [
        n
        for n in readable(estimands)
        if estimands[n].kind is not Kind.CONDITIONAL or estimands[n].subject not in averaged
    ]


def estimands(scenarios: Scenarios) -> tuple[list[Estimand], Floats]:
    """Return the average effects and then the terms, each with its combination of coefficients."""
    terms = scenarios.terms
    found, rows = [], []
    for names, combinations in _averages(terms, scenarios):
        found += [Estimand(name, Kind.AVERAGE, len(names)) for name in names]
        rows.append(combinations)
    for block in terms.blocks:
        condition = _condition(block, terms)
        kind = _kind(block, condition)
        found += [Estimand(name, kind, block.width, condition) for name in block.names()]
    return found, np.vstack([*rows, np.eye(len(terms.names))])


def _kind(block: Block, condition: str | None) -> Kind:
    if not block.parts:
        return Kind.INTERCEPT
    if any(factor.is_curve for factor in block.factors):
        return Kind.CURVE
    if len(block.parts) > 1:
        return Kind.INTERACTION
    return Kind.CONDITIONAL if condition else Kind.PLAIN


def _condition(block: Block, terms: Terms) -> str | None:
    """Say where a block's coefficients hold, if that is not everywhere."""
    if not block.parts:
        return None
    conditions = [
        _where_zero(part, terms.table)
        for larger in terms.blocks
        if block.factors < larger.factors
        for part in larger.without(block.factors).parts
    ]
    conditions += [
        f"{other.name} is held fixed"
        for other in terms.factors
        if other not in block.factors and any(_moves(each, other) for each in block.factors)
    ]
    return " and ".join(dict.fromkeys(conditions)) or None


def _moves(factor: Factor, other: Factor) -> bool:
    """Return whether another factor is made from this one, as ``I(age**2)`` is from ``age``."""
    if factor.columns < other.columns:
        return True
    return factor.columns == other.columns and factor.name in other.name and not other.is_step


def _where_zero(part: Coded, table: Mapping[str, Any]) -> str:
    """Say where a factor's columns are zero, by a label or a column's value if there is one."""
    factor = part.factor
    if factor.levels is not None:
        zero = np.flatnonzero(abs(factor.coding(part.reduced)).sum(axis=1) == 0)
        if len(zero):
            return f"{factor.name} = {factor.levels[zero[0]]}"
        return f"every label of {factor.name} counts equally"
    if factor.is_curve and len(factor.columns) == 1:
        (name,) = factor.columns
        zero = abs(factor.matrix(table, part.reduced)).sum(axis=1) < _ZERO
        if len(values := pd.unique(table[name][zero])) == 1:
            return f"{name} = {values[0]:.6g}"
    return f"{factor.name} = 0"


def _averages(terms: Terms, scenarios: Scenarios) -> _Averages:
    """Yield the average effects of all that interacts, but for curves, which have no one slope."""
    crossed = {factor for block in terms.blocks if len(block.parts) > 1 for factor in block.factors}
    done: set[str] = set()
    for factor in terms.factors:
        sharing = [each for each in terms.factors if each.columns & factor.columns]
        if sharing == [factor]:
            if factor in crossed and not factor.is_curve:
                yield from _of_factor(factor, scenarios)
        elif len(factor.columns) == 1 and not factor.columns & done:
            (name,) = factor.columns
            done.add(name)
            if any(each in crossed or len(each.columns) > 1 for each in sharing):
                yield from _of_column(name, sharing, scenarios)


def _of_factor(factor: Factor, scenarios: Scenarios) -> _Averages:
    """Move each of a factor's reduced columns by one, and keep the other factors as they are."""
    names = factor.names(factor.spans_intercept)
    if len(names) > 1 and factor.levels is None:
        return
    rows: list[Floats] = []
    for block in scenarios.terms.blocks:
        part = next((part for part in block.parts if part.factor is factor), None)
        if part is None:
            rows.append(np.zeros((len(names), block.width)))
            continue
        moves = np.eye(len(names))
        if factor.has_every_level and not part.reduced:
            coding = factor.coding(True).toarray()
            moves = np.linalg.inv(np.column_stack([np.ones(len(coding)), coding]))[1:]
        rest = scenarios.mean(block.without(frozenset([factor])), {})
        rows.append(block.joined({factor: moves}, rest[None]))
    yield names, np.hstack(rows)


def _of_column(name: str, factors: list[Factor], scenarios: Scenarios) -> _Averages:
    """Move a column that several factors read, as in ``x + z + I(x * z)``."""
    values = scenarios.usual(name)
    if scenarios.is_labels(name):
        rows = scenarios.rows({name: values})
        yield [f"{name}[T.{value}]" for value in values[1:]], rows[1:] - rows[0]
    elif len(values) == 2:
        yield [name], np.diff(scenarios.rows({name: values}), axis=0) / (values[1] - values[0])
    elif sum(len(each.columns) == 1 for each in factors) == 1 and not any(
        each.is_curve or each.is_step for each in factors
    ):
        cells = scenarios.terms.table[name]
        step = _STEP * cells.std()
        above, below = (scenarios.mean_row({name: cells + each}) for each in (step, -step))
        yield [name], (above - below)[None] / (2 * step)
