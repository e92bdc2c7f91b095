"""Tell what a file's columns are: ids, values, the rows' numbers or times."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from latentia.core.errors import LatentiaError, option, warn
from latentia.io.tables import plain_name
from latentia.io.types.numerals import numeral
from latentia.matrices.files.cells import Cells, filled, numeric_share
from latentia.matrices.files.totals import is_label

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
#: Unix times from 1990 to 2039, in seconds down to nanoseconds, and dates in digits alone.
_STAMP = re.compile(
    r"([6-9]\d{8}|(1\d|2[01])\d{8})(\d{3}){0,3}(\.\d+)?|[6-9](\.\d+)?e\+?(08|11)|1(\.\d+)?e\+?(09|12)"
    r"|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?",
    re.IGNORECASE,
)
_SERIAL_OR_YEAR = re.compile(r"[2-5]\d{4}([.,]\d+)?|(19|20)\d\d")
_DATE = re.compile(
    r".{0,12}(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?:\d\d|\d\d?\W{1,2}[^\W\d]{3,9}\W{1,2}\d{2,4}"
    r"|[^\W\d]{3,9}\.? \d\d?,? \d{4}|\d{4}-(\d\d|Q\d)$).{0,30}"
)
_DIGITS = re.compile(r"-?\d([\d.,' ]*\d)?")
_GRADES = 21  # the most distinct values on a scale of ratings


@dataclass(frozen=True)
class Roles:
    """Judges the columns of some cells that have no empty row."""

    cells: Cells

    @cached_property
    def _sample(self) -> list[list[str]]:
        return list(map(self.cells.sample().column, range(self.cells.width)))

    @cached_property
    def _names(self) -> list[str]:
        return list(map(plain_name, self.cells.names or [""] * self.cells.width))

    def _all(self, place: int, pattern: re.Pattern[str]) -> bool:
        given = filled(self._sample[place])
        return sum(bool(pattern.fullmatch(cell)) for cell in given) > 0.9 * len(given)

    def is_numeric(self, place: int) -> bool:
        """Return whether a column holds mostly numbers, or nothing."""
        return numeric_share(self._sample[place]) >= 0.5

    def _is_graded(self, place: int) -> bool:
        """Return whether a column's few values recur, as ratings do."""
        given = filled(self._sample[place])
        return self.is_numeric(place) and 1 < len(set(given)) <= min(_GRADES, len(given) / 2)

    def _has_gaps(self, place: int, share: float = 0) -> bool:
        return len(filled(self._sample[place])) < (1 - share) * len(self._sample[place])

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
        if not self.is_numeric(place):
            return self._all(place, _DATE)
        if _TIME_NAME.search(self._names[place]):
            return self._all(place, _STAMP) or (
                self._names[place].endswith(("date", "datum")) and self._all(place, _SERIAL_OR_YEAR)
            )
        rising = all(a < b for a, b in pairwise(self._sample[place]))
        return rising and len(self._sample[place]) > 20 and self._all(place, _STAMP)

    def _may_be_time(self, place: int) -> bool:
        return (
            self._is_time(place)
            or self._all(place, _STAMP)
            or bool(_TIME_NAME.search(self._names[place]) and not self._is_graded(place))
            or bool(_TIME_NAME.search(self._names[place]) and self._all(place, _SERIAL_OR_YEAR))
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
            numeric = [at for at in free if self.is_numeric(at) and filled(self._sample[at])]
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
            if self._all(value, _STAMP):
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
        by_chance = n_rows**2 / 2 / len(set(ids[0])) / len(set(ids[1]))
        too_few_recur = n_rows - n_pairs < by_chance / 4 - 1
        return too_few_recur and not rivals and not self._has_gaps(value, 0.02)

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
        units = {_DIGITS.sub("0", cell, count=1) for cell in filled(self._sample[place])}
        has_one_unit = len(units) == 1 and "0" in min(units) and len(min(units)) < 9
        return has_one_unit and not self.is_numeric(place) and self._has_gaps(place)

    def wide(self) -> tuple[int | None, list[int]]:
        """Return the places of a wide table's ids, and of its values."""
        every = range(self.cells.width)
        headed = bool(self.cells.names)
        ids = [at for at in every if _ID_NAME.fullmatch(self._names[at])]
        indexes = [at for at in every if headed and self._is_index(at)]
        places = [at for at in every if self.is_numeric(at) and at not in ids + indexes]
        if headed:  # a delimiter at the end of every line makes no column
            places = [at for at in places if self._names[at] or any(self.cells.column(at))]
        places = [at for at in places if not self._is_time(at)] or places
        texts = [at for at in every if not self.is_numeric(at)]
        return next(iter(ids + indexes + texts), None), places
