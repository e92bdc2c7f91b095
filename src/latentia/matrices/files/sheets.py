"""The two layouts of a file of values: triples, and a wide table with blanks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta, Struct

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError, listed, option, warn
from latentia.io.rows import is_blank
from latentia.io.tables import distinct_names
from latentia.io.totals import is_label
from latentia.io.types.columns import PLURALS
from latentia.io.types.missing import is_gap
from latentia.io.types.rules import CellRules, Type
from latentia.matrices.entries import Entries, as_id, of_triples
from latentia.matrices.files import totals
from latentia.matrices.files.cells import Cells
from latentia.matrices.files.values import Values

_ROLES = ("row", "column", "value")


class Source(Struct, frozen=True, omit_defaults=True):
    """What a model keeps of its file's layout, to read later files in the same way."""

    format: Literal["triples", "wide"]
    names: list[str] | None
    decimal: Annotated[str, Meta(pattern=r"^[.,]\Z")] | None
    #: Each column of totals, with the columns that it adds up.
    totals: dict[str, list[str]] | None = None


class Earlier(NamedTuple):
    """How a model read its data, and the ``columns`` that it found values in."""

    source: Source | None
    rules: CellRules
    columns: Sequence[str]


def needs_three() -> str:
    """Return the remedy for a file with too few columns."""
    return (
        f"Ratings need a row, a column and a value, which {option('triple')} names. For a table "
        f"with gaps, give {option('format', 'wide')}."
    )


def _by_type(cells: Cells, types: dict[int, Type]) -> str:
    names: dict[Type, list[str]] = {}
    for place, kind in sorted(types.items()):
        names.setdefault(kind, []).append(cells.keys[place])
    return "; ".join(f"{listed(each)} as {PLURALS[kind]}" for kind, each in names.items())


def _warn_of_totals(cells: Cells, rows: list[int]) -> None:
    if rows:
        more = f", as are {len(rows) - 1:,} more" if len(rows) > 1 else ""
        warn(f"{cells.where(rows[0])}: is a row of totals{more}, and is left out of the model.")


@dataclass(frozen=True)
class Triples:
    """A row of the file for each entry. ``places`` are the columns of its row, column and value."""

    cells: Cells
    places: tuple[int, int, int | None]
    values: Values
    duplicates: str | None

    def __str__(self) -> str:
        roles = zip(_ROLES, self.places, strict=True)
        return "triples: " + ", ".join(
            f"{role} {self.cells.name(at)}" for role, at in roles if at is not None
        )

    def types(self) -> str:
        """Say what each of the three columns is taken for."""
        types: dict[int, Type] = dict.fromkeys(self.places[:2], "id")
        if self.places[2] is not None:
            types[self.places[2]] = self.values.columns[0].type
        return _by_type(self.cells, types)

    def source(self) -> Source:
        """Return what a model keeps of its file's layout."""
        names = self.cells.names
        own = names and [names[at] for at in self.places if at is not None]
        return Source("triples", own, self.values.mark)

    def pairs(self, without: Iterable[int] = ()) -> tuple[list[str], list[str]]:
        """Return the ids of each line's row and column. Some lines may do ``without``."""
        rows, columns = (self.cells.ids(place) for place in self.places[:2])
        for role, ids in zip(_ROLES, (rows, columns), strict=False):
            if blank := {n for n, name in enumerate(ids) if not name}.difference(without):
                raise LatentiaError(f"{self.cells.where(min(blank))}: has no {role} id. Add it.")
        return rows, columns

    def _totals(self) -> list[int]:
        """Return the lines whose id says "total", beside a blank id or with the others' sum."""
        values = np.nan_to_num(self.values.table[:, 0])
        found = set[int]()
        sides = [self.cells.column(place) for place in self.places[:2]]
        for ids, others in (sides, sides[::-1]):
            for label in filter(is_label, set(ids)):
                own = np.array([name == label for name in ids])
                adds_up = np.isclose(values[own].sum(), values[~own].sum(), rtol=0.01)
                found |= {n for n in np.flatnonzero(own).tolist() if adds_up or not others[n]}
        if not (sides[0][-1] and sides[1][-1]) and np.isclose(2 * values[-1], values.sum()):
            found.add(len(values) - 1)
        return sorted(found)

    def entries(self) -> Entries:
        """Return the checked entries."""
        cells = self.cells
        if self.places[2] is None:
            raise LatentiaError(
                f"{cells.path}: has no column of values beside the ids in columns "
                f"{cells.name(self.places[0])} and {cells.name(self.places[1])}. {needs_three()}"
            )
        values = self.values.table[:, 0]
        _warn_of_totals(cells, sums := self._totals())
        self.values.check(sums)
        if (missing := np.isnan(values)).any():
            warn(
                f"{cells.path}: left out {missing.sum():,} lines with no value, "
                f"from {cells.where(int(missing.argmax())).removeprefix(f'{cells.path}, ')}."
            )
        lines = np.delete(np.arange(len(values)), sums)
        rows, columns = (np.array(ids, object)[lines].tolist() for ids in self.pairs(sums))
        entries = of_triples(rows, columns, values[lines]).take(~missing[lines])
        lines = lines[~missing[lines]]
        return entries.check(lambda n: cells.where(lines[n]), self.duplicates)


@dataclass(frozen=True)
class Wide:
    """A cell of the file for each entry. ``fitted`` is the layout of a model's own file."""

    cells: Cells
    id_place: int | None
    values: Values
    fitted: Source | None

    def __str__(self) -> str:
        others = ", ".join(map(self.cells.name, self._label_places))
        return f"a wide table; not values: {others}" if others else "a wide table"

    def types(self) -> str:
        """Say what each column is taken for."""
        sample, keys = self.cells.sample().table, self.cells.keys
        types: dict[int, Type] = {at: sample.type_of(keys[at]) for at in self._label_places}
        if self.id_place is not None:
            types[self.id_place] = "id"
        own = zip(self.values.places, self.values.columns, strict=True)
        return _by_type(self.cells, types | {at: column.type for at, column in own})

    def unfilled(self) -> list[str]:
        """Return the columns that have gaps, but hold no values."""
        rows = [self.cells.rows[n] for n in np.setdiff1d(self.lines, self.empty_rows).tolist()]
        places = (at for at in self._label_places if any(not row[at].strip() for row in rows))
        return [self.cells.keys[at] for at in places]

    @cached_property
    def empty_rows(self) -> list[int]:
        """The rows with nothing at all in them, or with neither an id nor a value."""
        rows, place = self.cells.rows, self.id_place
        bare = np.flatnonzero(np.isnan(self.values.table).all(axis=1)).tolist()
        return [n for n in bare if (is_blank(rows[n]) if place is None else is_gap(rows[n][place]))]

    @property
    def lines(self) -> Integers:
        """The rows of the matrix. Without ids they go by position, so the empty ones count."""
        empty = [] if self.id_place is None else self.empty_rows
        return np.delete(np.arange(len(self.cells.rows)), self.total_rows + empty)

    @property
    def _label_places(self) -> list[int]:
        return sorted({*range(self.cells.width)}.difference(self.values.places))

    def source(self) -> Source:
        """Return what a model keeps of its file's layout."""
        names = self._names
        sums = {names[at]: [names[n] for n in parts] for at, parts in self.total_columns.items()}
        return Source("wide", self.cells.names, self.values.mark, sums)

    @cached_property
    def _names(self) -> list[str]:
        """The name of each column of numbers, or else its position among them, from 1."""
        names = distinct_names(list(map(as_id, self.cells.names))) if self.cells.names else None
        return [names[at] if names else str(n) for n, at in enumerate(self.values.places, start=1)]

    @cached_property
    def total_rows(self) -> list[int]:
        """The rows that add up others."""
        labels = list(map(self.cells.column, self._label_places))
        with np.errstate(all="ignore"):
            rows = totals.total_rows(self.values.table, labels)
        _warn_of_totals(self.cells, rows)
        return rows

    @cached_property
    def total_columns(self) -> dict[int, list[int]]:
        """The columns of numbers that add up others, with those. A fitted model has its own."""
        names = self._names
        if self.fitted:
            known = (self.fitted.totals or {}).items()
            sums = ((name, parts) for name, parts in known if {name, *parts} <= {*names})
            return {names.index(name): list(map(names.index, parts)) for name, parts in sums}
        with np.errstate(all="ignore"):
            found = totals.total_columns(np.delete(self.values.table, self.total_rows, 0), names)
        for at, parts in found.items():
            warn(
                f"{self.cells.path}: column {names[at]!r} is the total of "
                f"{names[min(parts)]!r} to {names[max(parts)]!r}, and is left out of the model."
            )
        return found

    @property
    def columns(self) -> list[int]:
        """Those of the columns of numbers that hold entries."""
        return [n for n in range(len(self._names)) if n not in self.total_columns]

    @property
    def column_ids(self) -> list[str]:
        """Their names."""
        return [self._names[n] for n in self.columns]

    def entries(self) -> Entries:
        """Return the checked entries. A row without an id goes by its position from 1."""
        cells, lines = self.cells, self.lines
        self.values.check(self.total_rows)
        given = [""] * len(cells.rows) if self.id_place is None else cells.ids(self.id_place)
        row_ids = distinct_names([given[n] or str(n + 1) for n in lines.tolist()])
        ids = row_ids, self.column_ids
        table = self.values.table[lines][:, self.columns]
        rows, columns = np.nonzero(~np.isnan(table))
        entries = Entries(rows, columns, table[rows, columns], table.shape, ids, is_table=True)
        return entries.check(lambda n: cells.where(lines[rows[n]]))


Sheet: TypeAlias = Triples | Wide
