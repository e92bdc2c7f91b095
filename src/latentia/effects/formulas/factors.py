"""The factors of a formula, such as ``party`` or ``bs(year, df=5)``, and their columns.

formulaic supplies the functions and the codings of labels. The columns are sparse, so that a label
costs the same for each document however many levels it has.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic.materializers.types import FactorValues
from formulaic.transforms import TRANSFORMS, stateful_transform
from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts
from formulaic.transforms.cubic_spline import cubic_spline
from formulaic.utils.cast import as_columns
from formulaic.utils.stateful_transforms import stateful_eval
from scipy.sparse import csr_array

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, listed
from latentia.effects.formulas.parsing import MAX_LEVELS, Expression, Formula
from latentia.io.frames import as_text
from latentia.io.types.numerals import plain_number

#: The cycles of clocks and calendars, and how much of one a column must cover to be taken for it.
_CYCLES = (7, 12, 24, 52, 53, 365, 366)
_COVERED = 0.95


@dataclass(frozen=True)
class _Labels:
    """What ``C()`` is given."""

    cells: Any
    contrasts: Any = None
    levels: Sequence[Any] | None = None


def _spline(x: Any, df: int | None = None, *, _state: dict[str, Any], **options: Any) -> Any:
    """Return a cubic spline of ``df`` columns beside the constant, which its basis also spans."""
    if options.get("constraints") is not None:
        return cubic_spline(x, df, _state=_state, **options)
    basis = cubic_spline(x, df and df + 1, _state=_state, **options)
    columns = dict(enumerate(basis.values()))
    return FactorValues(columns, kind="numerical", spans_intercept=True, drop_field=0)


def _cyclic(
    x: Any,
    df: int | None = None,
    *,
    period: float | None = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    _state: dict[str, Any],
    **options: Any,
) -> Any:
    x = np.asarray(x, float)
    if "cycle" not in _state:
        _state["cycle"] = _cycle(x, period, lower_bound, upper_bound)
    start, length = _state["cycle"]
    # Rounded, or the same day of two years would count as two values when knots are placed.
    wrapped = start + length * (np.round((x - start) / length % 1, 10) % 1)
    bounds = {"lower_bound": start, "upper_bound": start + length}
    return _spline(wrapped, df, _state=_state, cyclic=True, **bounds, **options)


def _cycle(
    x: Floats, period: float | None, lower: float | None, upper: float | None
) -> tuple[float, float]:
    """Return where a cycle starts, and its length. Whole numbers from 1 to 12 have one of 12."""
    extent = np.ptp(x) if (x % 1).any() else np.ptp(x) + 1
    usual = next((each for each in _CYCLES if _COVERED * each <= extent <= each), None)
    if period is None and lower is not None and upper is not None:
        period = upper - lower
        if usual == period + 1 == extent:
            raise LatentiaError(
                f"Those bounds of cc() would make {upper:g} the same as {lower:g}. Give "
                f"period={usual} instead, or period={period:g} if they are the same."
            )
    if period is None and usual is None:
        raise LatentiaError(
            f"cc() cannot tell the length of a cycle from values of {x.min():g} to {x.max():g}. "
            "Give it, as in cc(month, df=4, period=12). For a date's seasons, it is period=1."
        )
    length = usual if period is None else period
    if length is None or not length > 0:
        raise LatentiaError(f"The period of cc() must be above 0, not {period!r}.")
    if lower is None:
        lower = float(x.min()) if upper is None else upper - length
    return lower, length


_FUNCTIONS = TRANSFORMS | {"sqrt": np.sqrt, "abs": np.abs, "log1p": np.log1p, "C": _Labels}
_FUNCTIONS |= {"cr": stateful_transform(_spline), "cc": stateful_transform(_cyclic)}


class Factor:
    """An expression whose levels or knots are fixed by the documents that it is first given.

    A factor that ``spans_intercept`` has two codings: a full one, and one *reduced* by a column.

    Attributes
    ----------
    name : str
    columns : frozenset of str
        Those of the table that it reads.
    levels : list or None
        Its labels, or None if it is numbers.
    is_step : bool
        Whether it is labels or a comparison, and so has no slope.
    """

    def __init__(
        self, formula: Formula, expression: Expression, table: Mapping[str, Any], n_rows: int
    ) -> None:
        self.name = expression.name
        self.columns = frozenset(expression.aliases.values())
        self.is_curve = expression.is_curve
        self.levels: list[Any] | None = None
        self._expression = expression
        self._explained = formula.explained
        self._state: dict[str, Any] = {}
        value = self._evaluated(table)
        if isinstance(value, _Labels):
            self.levels = self._levels_of(value, n_rows)
            with self._explained():
                self._contrasts = _contrasts(value.contrasts, self.levels)
            self.spans_intercept = self.is_step = True
        else:
            columns = as_columns(value)
            self._fields = list(columns) if isinstance(columns, dict) else None
            self.is_step = getattr(value, "dtype", None) == np.bool_
            metadata = getattr(value, "__formulaic_metadata__", None)
            self.spans_intercept = metadata is not None and metadata.spans_intercept

    def _evaluated(self, table: Mapping[str, Any]) -> Any:
        expression = self._expression
        columns = {alias: pd.Series(table[name]) for alias, name in expression.aliases.items()}
        with self._explained():
            value = stateful_eval(expression.code, _FUNCTIONS | columns, None, self._state, None)
        if isinstance(value, pd.Series) and not pd.api.types.is_numeric_dtype(value):
            return _Labels(value)
        return value

    def _levels_of(self, labels: _Labels, n_rows: int) -> list[Any]:
        with self._explained():
            cells = pd.Categorical(labels.cells).remove_unused_categories()
            asked = None if labels.levels is None else list(map(as_text, labels.levels))
        if n_undefined := int((cells.codes < 0).sum()):
            raise _undefined(self.name, n_undefined)
        found = {as_text(level): level for level in cells.categories.tolist()}
        if len(found) > min(MAX_LEVELS, max(2, n_rows / 2)):
            raise LatentiaError(
                f"{self.name!r} has {len(found):,} labels for {n_rows:,} documents, which is too "
                "many for an effect each. Group them, or make it the cluster."
            )
        if len(found) == 1:
            raise constant(self.name)
        if asked is None:
            return list(found.values())
        asked = [as_text(level_named(text, found.values())) for text in asked]
        if unlisted := [text for text in found if text not in asked]:
            raise LatentiaError(
                f"The levels of {self.name} leave out {listed(unlisted)}, which documents have. "
                "List every label, or give those documents a weight of 0."
            )
        if absent := [text for text in asked if text not in found]:
            raise LatentiaError(
                f"The levels of {self.name} include {listed(absent)}, which no document has. "
                f"List only {listed(list(found))}."
            )
        return [found[text] for text in dict.fromkeys(asked)]

    @property
    def has_every_level(self) -> bool:
        """Whether it is labels, coded so that each can have a mean of its own."""
        return self.levels is not None and not isinstance(self._contrasts, CustomContrasts)

    @property
    def cycles(self) -> list[float]:
        """The period of each ``cc()`` in it."""
        return [state["cycle"][1] for state in self._state.values() if "cycle" in state]

    def names(self, reduced: bool) -> list[str]:
        """Return the names of its columns."""
        if self.levels is not None:
            with self._explained():
                form = self._contrasts.get_factor_format(self.levels, reduced)
                fields = self._contrasts.get_coding_column_names(self.levels, reduced)
            return [form.format(name=self.name, field=field) for field in fields]
        if self._fields is None:
            return [self.name]
        return [f"{self.name}[{field}]" for field in self._fields[1 if reduced else 0 :]]

    def coding(self, reduced: bool) -> csr_array:
        """Return each label's row."""
        with self._explained():
            matrix = self._contrasts.get_coding_matrix(self.levels, reduced, sparse=True)
        return csr_array(matrix, dtype=np.float64)

    def codes(self, table: Mapping[str, Any]) -> Integers:
        """Return each row's place among the ``levels``."""
        cells = np.asarray(self._evaluated(table).cells)
        codes = pd.Index(self.levels).get_indexer(cells)
        if (codes < 0).any():
            raise LatentiaError(
                f"No document has {as_text(cells[codes.argmin()])!r} as its {self.name!r}. Choose "
                "values that give one of its labels."
            )
        return np.asarray(codes, np.int64)

    def matrix(self, table: Mapping[str, Any], reduced: bool) -> csr_array:
        """Return its columns for a table's rows."""
        if self.levels is not None:
            return self.coding(reduced)[self.codes(table)]
        columns = as_columns(self._evaluated(table))
        chosen = list(columns.values()) if isinstance(columns, dict) else [columns]
        with self._explained():
            values = np.column_stack([np.asarray(each, np.float64) for each in chosen])
        if n_undefined := int((~np.isfinite(values)).any(axis=1).sum()):
            raise _undefined(self.name, n_undefined)
        return csr_array(values[:, 1:] if reduced else values)


def level_named(name: Any, levels: Iterable[Any]) -> Any:
    """Return the level that a user means, in any letter case or as a number. Else the name."""
    known = {as_text(level): level for level in levels}
    alike = (level for text, level in known.items() if text.casefold() == as_text(name).casefold())
    equal = (level for text, level in known.items() if plain_number(text) == name)
    return known.get(as_text(name), next(alike, next(equal, name)))


def _contrasts(given: Any, levels: list[Any]) -> Any:
    if isinstance(given, TreatmentContrasts) and isinstance(given.base, str | int | float):
        return replace(given, base=level_named(given.base, levels))
    if given is None:
        return TreatmentContrasts()
    if isinstance(given, type):
        return given()
    return given if isinstance(given, Contrasts) else CustomContrasts(given)


def constant(name: str) -> LatentiaError:
    """Return the error for a column or a factor that has only one value."""
    return LatentiaError(
        f"Every document has the same {name!r}, so it has no effect to estimate. Leave it out of "
        "the formula."
    )


def _undefined(name: str, n_rows: int) -> LatentiaError:
    return LatentiaError(
        f"The term {name!r} is infinite or undefined for {n_rows:,} documents. Correct their "
        "values, or use another function."
    )
