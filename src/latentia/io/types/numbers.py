"""A column of written numbers, which has one decimal mark and one unit."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from latentia.io.frames import StoredNumber
from latentia.io.types.numerals import Numeral, numeral, plain_number

_THOUSANDS_OR_NOT = re.compile(r"[-+]?\d{1,3}\.\d{3}")
_SHARES = {"%": "%", "％": "%", "٪": "%", "‰": "‰"}
_OF_POINT_LANDS = re.compile(r"(US)?\$|[£¥￥₹₩]|USD|GBP|INR|JPY|Rs\.?")
#: A program that drops trailing zeros writes so many numbers with three decimals one time in 24.
_MANY = 30
#: So many numbers like 2.133, beside so many like 950, are no accident and no codes.
_SURELY_GROUPED, _SURELY_BARE = 10, 3


class Surroundings(NamedTuple):
    """What a table says of its decimal mark, beyond one column."""

    #: The marks that its other columns prove.
    shown: Collection[str]
    delimiter: str | None
    #: That of the file that a model was fitted on.
    earlier: str | None


class WrittenNumbers:
    """A column's distinct cells: those that need no judgement, the numerals, and any others."""

    def __init__(self, distinct: Iterable[str]) -> None:
        self.plain: dict[str, float] = {}
        self.numerals: dict[str, Numeral] = {}
        self.others: list[str] = []
        for cell in distinct:
            value = plain_number(cell)
            if value is not None and (
                isinstance(cell, StoredNumber) or not _THOUSANDS_OR_NOT.fullmatch(cell)
            ):
                self.plain[cell] = value
            elif found := numeral(cell):
                self.numerals[cell] = found
            else:
                self.others.append(cell)
        #: The cells whose value depends on the decimal mark.
        self.ambiguous = [cell for cell, each in self.numerals.items() if each.is_ambiguous]

    @property
    def marks(self) -> set[str]:
        """The decimal marks of the cells that can be read in only one way."""
        sure = (each.readings for each in self.numerals.values() if len(each.readings) == 1)
        found = {mark for readings in sure for mark in readings}
        written = (cell for cell in self.plain if not isinstance(cell, StoredNumber))
        has_point = any("." in cell and cell[-1].isdecimal() for cell in written)
        return found | {"."} if has_point else found

    def in_two_units(self) -> list[str]:
        """Return a cell in each unit, if there are several."""
        units = {_SHARES.get(n.unit, n.unit.rstrip(".")): c for c, n in self.numerals.items()}
        if units.keys() & _SHARES:  # beside 20%, 0.2 may be the same or a hundredth of it
            if bare := next((cell for cell, value in self.plain.items() if abs(value) > 0), None):
                units[""] = bare
        else:
            units.pop("", None)
        return list(units.values()) if len(units) > 1 else []

    def values(self, mark: str) -> dict[str, float]:
        """Return each cell's number."""
        return self.plain | {cell: each.value(mark) for cell, each in self.numerals.items()}

    def _signs_of_thousands(self, sign: str) -> int:
        """Return 2 if the column's own shape proves that ``sign`` groups, 1 if it hints, or 0.

        A column with three decimals would write 950 as 950.000, and one with as many as it needs
        would have some with two.
        """
        doubtful = [self.numerals[cell] for cell in self.ambiguous]
        sure = (each.value(".") for each in self.numerals.values() if not each.is_ambiguous)
        bare = [abs(value) for value in (*self.plain.values(), *sure) if value]
        if not bare or max(bare) >= 1000:
            return 0
        hundreds = [value for value in bare if value >= 100]
        if len(doubtful) >= _SURELY_GROUPED and len(hundreds) >= _SURELY_BARE:
            return 2
        if len(doubtful) >= _MANY or not hundreds:
            return int(len(doubtful) >= _MANY)
        is_padded = any(each.parts(sign)["fraction"].endswith("0") for each in doubtful)
        return int(is_padded or max(hundreds) > max(abs(each.value(sign)) for each in doubtful))

    def likely_mark(self, around: Surroundings) -> str | None:
        """Return the decimal mark of a column that proves none, or None if it is in real doubt."""
        doubtful = [self.numerals[cell] for cell in self.ambiguous]
        signs = {"," if each.parts(".")["group"] else "." for each in doubtful}
        if len(signs) > 1:
            return None
        sign, other = (",", ".") if "," in signs else (".", ",")
        thousands = self._signs_of_thousands(sign)
        shown = set(around.shown)
        if around.delimiter == "," and not thousands:  # where 1,3 is rather a list of choices
            shown.discard(",")
        if thousands == 2 or shown == {other} or (thousands and other in shown):
            return other
        if around.earlier and shown <= {around.earlier}:
            return around.earlier
        if shown == {sign} and (not thousands or (sign == "." and around.delimiter == ",")):
            return sign
        units = {each.unit for each in doubtful} - {"", *_SHARES}
        of_point_lands = all(map(_OF_POINT_LANDS.fullmatch, units))
        if sign == ",":
            return "." if around.delimiter == "," or (units and of_point_lands) else None
        is_foreign = other in shown or around.delimiter == ";" or not of_point_lands
        return None if thousands or is_foreign else "."
