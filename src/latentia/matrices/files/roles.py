"""Tell what a file's columns are: ids, values, the rows' numbers or times."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from latentia.core.errors import LatentiaError, option, warn
from latentia.io.tables import plain_name
from latentia.io.totals import is_label
from latentia.io.types.dates import is_stamp
from latentia.io.types.labels import yes_or_no
from latentia.io.types.numerals import numeral
from latentia.io.types.rules import Type
from latentia.io.types.table import Table
from latentia.matrices.files.cells import Cells, filled, numeric_share

ROLE_NAMES = (
    re.compile(r"(row|i|user|customer|person|reviewer) ?(id)?"),
    re.compile(r"(col|column|j|item|movie|film|product|book) ?(id)?"),
    re.compile(r"value|val|rating|score|stars"),
)
_VALUE_WORD = re.compile(r"\b(rating|score|stars|value|grade|note|bewertung)\b")
_INDEX_NAME = re.compile(
    r"unnamed: 0(\.\d+)?|index|idx|level 0|index level 0|\.\.\.1|row ?names|#|n[or]\.?"
)
_ID_NAME = re.compile(r"name|key|row|user|(.* )?id|(row|user)id")
_TIME_NAME = re.compile(
    r"\b(ts|when|at|day|month|year|epoch|created|updated|datum|zeit|fecha)\b|time|date|stamp"
)
_DIGITS = re.compile(r"-?\d([\d.,' ]*\d)?")
_VALUE_TYPES = ("number", "whole number", "yes or no")
_FEW = 50  # cells that show whether numbers are times
_COUNTED = 9  # rows, beyond which 1, 2, 3 and so on is no measurement
_GRADES = 21  # the most distinct values on a scale of ratings


@dataclass(frozen=True)
class Roles:
    """Judges the columns of some cells that have no empty row."""

    cells: Cells

    @cached_property
    def _table(self) -> Table:
        return self.cells.sample().table

    @cached_property
    def _sample(self) -> list[list[str]]:
        return list(map(self._table.texts, self.cells.keys))

    @cached_property
    def _given(self) -> list[list[str]]:
        return list(map(filled, self._sample))

    def type_of(self, place: int) -> Type:
        """Return a column's type."""
        return self._table.type_of(self.cells.keys[place])

    def _given_type(self, place: int) -> Type | None:
        return self.cells.rules.type_of(self.cells.keys[place])

    @cached_property
    def _names(self) -> list[str]:
        return list(map(plain_name, self.cells.names or [""] * self.cells.width))

    def _are_stamps(self, place: int) -> bool:
        given = self._given[place][:_FEW]
        return sum(map(is_stamp, given)) > 0.9 * len(given)

    def is_numeric(self, place: int) -> bool:
        """Return whether a column holds mostly numbers, or nothing, unless the user has said."""
        given = self._given_type(place)
        return given in _VALUE_TYPES if given else self._numeric_shares[place] >= 0.5

    @cached_property
    def _numeric_shares(self) -> list[float]:
        return list(map(numeric_share, self._given))

    def _is_graded(self, place: int) -> bool:
        """Return whether a column's few values recur, as ratings do."""
        given = self._given[place]
        return self.is_numeric(place) and 1 < len(set(given)) <= min(_GRADES, len(given) / 2)

    def _has_gaps(self, place: int, share: float = 0) -> bool:
        return len(self._given[place]) < (1 - share) * len(self._sample[place])

    def _may_be_ids(self, place: int) -> bool:
        found = filter(None, map(numeral, self.cells.sample().ids(place)))
        return not self._has_gaps(place, 0.001) and not any(
            each.unit or each.parts(".")["fraction"] for each in found
        )

    def _counts(self, place: int) -> bool:
        column = self.cells.ids(place)
        start = int(column[0] == "1")
        return len(column) > 3 and all(cell == str(n) for n, cell in enumerate(column, start))

    def _is_index(self, place: int) -> bool:
        """Return whether a column only numbers or names the lines, as pandas and R write it."""
        if not self.cells.names:
            return place == 0 and self._counts(0)
        name = self._names[place]
        if _INDEX_NAME.fullmatch(name) or (place == 0 and not name):
            return True
        return name in ("x", "x.1", "v1", "") and place < 2 and self._counts(place)

    def _is_time(self, place: int) -> bool:
        """Return whether a column holds times beyond doubt."""
        if self.type_of(place) in ("date", "duration"):
            return True
        if self._given_type(place) or not self.is_numeric(place):
            return False
        if _TIME_NAME.search(self._names[place]):
            is_dated = self._names[place].endswith(("date", "datum"))
            return self._are_stamps(place) or (is_dated and self._are_years(place))
        rising = all(a < b for a, b in pairwise(self._sample[place]))
        return rising and len(self._sample[place]) > 20 and self._are_stamps(place)

    def _are_years(self, place: int) -> bool:
        return self._table.is_time(self.cells.keys[place])

    def _may_be_time(self, place: int) -> bool:
        if self._is_time(place) or self._given_type(place):
            return self._is_time(place)
        is_named = bool(_TIME_NAME.search(self._names[place]))
        return self._are_stamps(place) or (
            is_named and (not self._is_graded(place) or self._are_years(place))
        )

    def _is_key(self, place: int) -> bool:
        """Return whether a leading column has an id for each line, such as a rating's own."""
        named = place == 0 and (not self.cells.names or self._names[0].endswith("id"))
        return named and len(set(self.cells.column(0))) == len(self.cells.rows) > 3

    def _candidates(self, taken: Sequence[int | None], needed: int) -> list[int]:
        """Return the free columns without indexes and times, as long as enough of them are left."""
        free = [at for at in range(self.cells.width) if at not in taken]
        free = [at for at in free if self._names[at] or any(self._sample[at])]
        for test in (self._is_index, self._is_key, self._may_be_time):
            fewest = min(needed, 2) if test == self._is_index and self.cells.names else needed
            for at in reversed(list(filter(test, free))):
                if len(free) > fewest:
                    free.remove(at)
        return free

    def named(self, given: Sequence[int | None]) -> list[int | None]:
        """Return the places of row, column and value, as given or else by their usual names."""
        places = list(given)
        for role, pattern in enumerate(ROLE_NAMES):
            fitting = (at for at, name in enumerate(self._names) if pattern.fullmatch(name))
            if places[role] is None:
                places[role] = next((at for at in fitting if at not in places), None)
        return places

    def triple(self, known: Sequence[int | None]) -> tuple[list[int | None], list[int]]:
        """Return the places of row, column and value, and any other that could be the value."""
        places = list(known)
        free = self._candidates(known, known.count(None))
        rivals: list[int] = []
        if places[2] is None and len(free) > (n_ids := places[:2].count(None)):
            numeric = [at for at in free if self.is_numeric(at) and self._given[at]]
            numeric = numeric if {*numeric} - {*free[:n_ids]} else numeric + self._answers(free)
            leading = [at for at in free[:n_ids] if at in numeric and not self._may_be_ids(at)]
            options = [at for at in numeric if at in free[n_ids:]] or leading or numeric[-1:]
            others = (n for n in free if n not in leading[:1])
            if leading and len(free) == 3 and all(map(self._may_be_ids, others)):
                options = leading  # the value comes before its ids
            named = [at for at in numeric if _VALUE_WORD.search(self._names[at])]
            options = named or [at for at in options if not self._is_time(at)]
            places[2] = next(iter(options), None)
            rivals = options[1:]
        ids = (at for at in free if at != places[2])
        places[:2] = (next(ids, None) if place is None else place for place in places[:2])
        return places, [at for at in rivals if at not in places]

    def _is_an_id(self, value: int, row: int, column: int) -> bool:
        """Return whether the supposed value makes better pairs than a supposed id of few grades."""
        if not (self._is_graded(row) and self._may_be_ids(value)):
            return False
        rows, columns, values = map(self.cells.ids, (row, column, value))
        n_pairs, n_others = (len(set(zip(each, columns, strict=True))) for each in (rows, values))
        return n_pairs < n_others == len(rows) >= 3 * len(set(values))

    def check_value(self, places: Sequence[int | None], rivals: Sequence[int]) -> None:
        """Refuse a doubtful choice of the column of values, or else say that there was one."""
        row, column, value = places
        if row is None or column is None or value is None:
            return
        if swapped := self._is_an_id(value, row, column):
            row, rivals = value, [row]
        if not rivals:
            if self._are_stamps(value):
                warn(
                    f"{self.cells.path}: took column {self.cells.name(value)} as the values, "
                    "but it looks like times. Name the row, column and value with "
                    f"{option('triple')}."
                )
            return
        name = self.cells.name
        graded = list(filter(self._is_graded, rivals))
        rival = (graded or rivals)[0]
        names = self.cells.names
        triple = ",".join(
            names[n] if names and names[n] else str(n + 1) for n in (row, column, rival)
        )
        if swapped or (graded and not self._is_graded(value)):
            raise LatentiaError(
                f"{self.cells.path}: the values could be in column {name(value)} or "
                f"{name(rival)}. Name the row, column and value, as in "
                f"{option('triple', triple)}, or give {option('format', 'wide')}."
            )
        if names:
            warn(
                f"{self.cells.path}: took column {name(value)} as the values, not "
                f"{name(rival)}. If that is wrong, give {option('triple', triple)}."
            )

    def without_margins(self) -> Roles:
        """Leave out a first and a last row that have no ids, as those of units and totals do."""
        rows = self.cells.rows
        margins = {n for n in (0, len(rows) - 1) if all(map(is_label, filled(rows[n][:2])))}
        if not margins or len(rows) < 10:
            return self
        return Roles(self.cells.take([n for n in range(len(rows)) if n not in margins]))

    def are_triples(self) -> bool:
        """Return whether two columns hold ids, which recur while their pairs mostly do not."""
        (row, column, value), rivals = self.triple([None] * 3)
        if row is None or column is None or not self._may_be_ids(row):
            return False
        ids = self.cells.ids(row), self.cells.ids(column)
        n_rows = len(self.cells.rows)
        recurs = [len(set(each)) < n_rows for each in ids]
        if not self._may_be_ids(column) or any(self._has_gaps(at, 0.02) for at in rivals):
            return False
        if self.cells.width <= 3 and row == 0:
            return not self.is_numeric(column) or not self._has_gaps(self.cells.width - 1)
        n_pairs = len(set(zip(*ids, strict=True)))
        if not all(recurs):
            return False
        if self.is_numeric(column) and n_pairs <= 0.8 * n_rows:
            return not rivals and value is not None and self._is_an_id(value, row, column)
        if not self.is_numeric(column):
            return n_pairs > 0.8 * n_rows or not rivals
        if len(rivals) > 1 and value is not None and not self._is_graded(value):
            return False
        if value is None or self._is_graded(value) or row == 0:
            return row == 0 or not (rivals and self._is_key(0))
        # Beside an index, two measurements would look the same, but some pair would recur.
        return _too_few_recur(*ids) and not rivals and not self._has_gaps(value, 0.02)

    def are_surely_triples(self) -> bool:
        """Return whether the names say so, or pairs of ids recur far less than chance has it."""
        known = self.named([None] * 3)
        (row, column, value), _ = self.triple(known)
        if row is None or column is None:
            return False
        if not (self._may_be_ids(row) and self._may_be_ids(column)):
            return False
        ids = self.cells.ids(row), self.cells.ids(column)
        if None not in known[:2]:
            return known[2] is not None or len(set(ids[0])) < len(ids[0])
        return value is not None and _too_few_recur(*ids) and self.are_triples()

    def lacks_a_column(self) -> bool:
        """Return whether there are only ids and values, with no gap to fill."""
        free = self._candidates([], 3)
        if len(free) >= 3:
            free = [at for at in free if not (self.is_numeric(at) and self._is_time(at))]
        return len(free) == 2 and self._may_be_ids(free[0]) and not self._has_gaps(free[1], 0.02)

    def may_be_triples(self) -> bool:
        """Return whether a narrow table has no gap to fill, and leads with what could be ids."""
        free = self._candidates([], 3)
        whole = 2 < len(free) < 6 and not any(map(self._has_gaps, free))
        if not whole or not all(map(self._may_be_ids, free[:2])):
            return False
        return self.is_numeric(free[0]) or not self.is_numeric(free[1])

    def has_unit_in_cells(self, place: int) -> bool:
        """Return whether a column of text has gaps among numbers with one unit, such as 12 kg."""
        units = {_DIGITS.sub("0", cell, count=1) for cell in self._given[place]}
        has_one_unit = len(units) == 1 and "0" in min(units) and len(min(units)) < 9
        is_text = not (self.is_numeric(place) or self.type_of(place) == "date")
        return has_one_unit and is_text and self._has_gaps(place)

    def _answers(self, places: Iterable[int]) -> list[int]:
        """Return the columns that spell out both yes and no. Ticks alone have no gaps to fill."""
        worded = (at for at in places if not (self.is_numeric(at) or self._given_type(at)))
        found = ((at, yes_or_no({*self._given[at]}) or {}) for at in worded)
        return [at for at, answers in found if len({*answers.values()}) == 2]

    def _names_rows(self, place: int) -> bool:
        """Return whether a column holds the rows' ids. A first one may just count them."""
        if given := self._given_type(place):
            return given == "id"
        if _ID_NAME.fullmatch(self._names[place]):
            return True
        if not self.cells.names or not self.is_numeric(place):
            return False
        is_counted = place == 0 and len(self.cells.rows) > _COUNTED and self._counts(0)
        return is_counted or self.type_of(place) == "id"

    def _is_value(self, place: int) -> bool:
        if not self.is_numeric(place) or self._given_type(place):
            return self.is_numeric(place)
        if self.cells.names and not (self._names[place] or any(self.cells.column(place))):
            return False  # a delimiter at the end of every line makes no column
        given = self._given[place]
        return not (given and self._numeric_shares[place] == 1 and self.type_of(place) == "label")

    def wide(self, fitted: Sequence[str] | None = None) -> tuple[int | None, list[int]]:
        """Return the places of a wide table's ids, and of its values.

        The columns that a model was ``fitted`` on stay values, whatever these few rows suggest.
        """
        every = range(self.cells.width)
        names = {*map(plain_name, fitted or ())}
        known = {
            at
            for at in every
            if self._names[at] in names
            and not self._given_type(at)
            and (self.is_numeric(at) or yes_or_no({*self._given[at]}))
        }
        others = [at for at in every if at not in known]
        ids = sorted(filter(self._names_rows, others), key=self._rank_as_id)
        indexes = [at for at in others if self.cells.names and self._is_index(at)]
        indexes = [at for at in indexes if not self._given_type(at)]
        places = [at for at in others if at not in ids + indexes and self._is_value(at)]
        untimed = [at for at in places if not self._is_time(at)]
        places = untimed if untimed or known else places
        places += [*known, *(self._answers(others) if fitted is None else ())]
        texts = [at for at in others if not self.is_numeric(at) and at not in places]
        return next(iter(ids + indexes + texts), None), sorted(places)

    def _rank_as_id(self, place: int) -> tuple[bool, bool]:
        return self._given_type(place) != "id", not _ID_NAME.fullmatch(self._names[place])


def _too_few_recur(rows: list[str], columns: list[str]) -> bool:
    """Return whether far fewer pairs are repeated than two measurements would repeat by chance."""
    n_repeats = len(rows) - len(set(zip(rows, columns, strict=True)))
    by_chance = len(rows) ** 2 / 2 / len(set(rows)) / len(set(columns))
    return n_repeats < by_chance / 4 - 1
