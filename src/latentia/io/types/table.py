"""A table whose columns are given their types when they are used, so that no other can stop it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed, option, warn
from latentia.io.frames import Label
from latentia.io.nested import cells_of
from latentia.io.types import dates as dating
from latentia.io.types.codes import outlying_codes
from latentia.io.types.columns import Column, texts_of, type_of
from latentia.io.types.durations import read_durations
from latentia.io.types.labels import answers_like, folded, in_order, yes_or_no
from latentia.io.types.missing import codes_like_na, is_gap, is_gap_among_labels
from latentia.io.types.numbers import Surroundings, WrittenNumbers
from latentia.io.types.numerals import MARKS, numeral, plain_number
from latentia.io.types.rules import NONE, CellRules, Type

_SAMPLE = 2000  # cells of each other column, that show a table's decimal mark
_NUMERIC = ("number", "whole number")
_WORDED = ("label", "id", "text")


class Table:
    """Columns of cells, from a file or a data frame, with the user's rules for reading them.

    ``where`` names a row's place in its file. ``delimiter`` is that file's, and ``earlier_mark``
    the decimal mark of one like it.

    >>> table = Table({"pay": ["2.133,50", "950", "n/a"], "side": ["Left", "Right", "Left"]})
    >>> table.column("pay").numbers.tolist(), table.column("side").levels
    ([2133.5, 950.0, nan], ['Left', 'Right'])
    """

    def __init__(
        self,
        columns: Mapping[str, Sequence[Any]],
        rules: CellRules | None = None,
        *,
        where: Callable[[int], str] = lambda row: f"document {row + 1:,}",
        delimiter: str | None = None,
        earlier_mark: str | None = None,
    ) -> None:
        self.columns = columns
        self.rules = rules or CellRules()
        self.where = where
        self.delimiter = delimiter
        self._earlier_mark = earlier_mark
        self._texts: dict[str, list[str]] = {}
        self._types: dict[str, Type] = {}
        self._used: dict[tuple[str, str], Column] = {}

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[Any]], origin: Mapping[str, str]) -> "Table":
        """Take a corpus's columns, with what its ``origin`` says of them."""
        rules = CellRules.restored(origin).without({"id", origin.get("column", "id")} - {*columns})
        return cls(columns, rules, delimiter=origin.get("delimiter"))

    def with_columns(
        self, columns: Mapping[str, Sequence[Any]], rules: CellRules | None = None
    ) -> "Table":
        """Return the table with more columns and rules, which replace those of the same name."""
        rules = rules.over(self.rules) if rules else self.rules
        return Table({**self.columns, **columns}, rules, where=self.where, delimiter=self.delimiter)

    def texts(self, name: str) -> list[str]:
        """Return a column as text, with nothing where the user has declared a value missing."""
        if name not in self._texts:
            self._texts[name] = self._without_declared(name)
        return self._texts[name]

    def _without_declared(self, name: str) -> list[str]:
        if (cells := cells_of(self.columns, name)) is None:
            known = ", ".join(map(repr, self.columns))
            remedy = f"Choose from {known}." if known else "The documents have only text."
            raise LatentiaError(f"There is no column {name!r}. {remedy}")
        texts = texts_of(cells)
        if not (codes := self.rules.codes_in(name)):
            return texts
        keys = {*map(_key, codes)}
        gone = {
            text
            for text in set(texts)
            if _key(text) in keys or (isinstance(text, Label) and text.is_coded(keys))
        }
        return ["" if text in gone else text for text in texts]

    def type_of(self, name: str) -> Type:
        """Return the type that the user gave a column, or else the one that it shows."""
        if name not in self._types:
            self._types[name] = self.rules.type_of(name) or type_of(self.texts(name), name)
        return self._types[name]

    def is_time(self, name: str) -> bool:
        """Return whether a column holds dates, or numbers that are all years."""
        if self.type_of(name) == "whole number" and not self.rules.type_of(name):
            return all(is_gap(text) or dating.is_year(text) for text in set(self.texts(name)))
        return self.type_of(name) == "date"

    def column(self, name: str) -> Column:
        """Read a column by its own type."""
        if self.type_of(name) == "date":
            return self._use(name, "dates", lambda: self._dates(name, None))
        return self.labels(name) if self.type_of(name) in _WORDED else self.numbers(name)

    def labels(self, name: str) -> Column:
        """Read a column as labels, whatever it holds. Ids keep their letter case."""
        return self._use(name, "labels", lambda: self._labels(name, self.type_of(name) == "id"))

    def ids(self, name: str) -> Column:
        """Read a column as ids, each exactly as it is written."""
        return self._use(name, "ids", lambda: self._labels(name, True))

    def numbers(self, name: str) -> Column:
        """Read a column that must hold numbers, durations, or yes and no."""

        def read() -> Column:
            column = self.quantities(name)
            if codes := self.codes_in(column):
                raise self.doubt(column, codes)
            return column

        return self._use(name, "numbers", read)

    def dates(self, name: str, period: str | None = None) -> Column:
        """Read a column as dates. For a ``period`` it must be; else a stray word makes labels."""
        return self._use(name, f"dates {period}", lambda: self._dates(name, period))

    def _use(self, name: str, use: str, read: Callable[[], Column]) -> Column:
        if (name, use) not in self._used:
            self.rules.check_names(self.columns)
            self._used[name, use] = column = read()
            progress.remark(f"Took {column}.")
        return self._used[name, use]

    def _error(self, name: str, cell: str, message: str) -> LatentiaError:
        return LatentiaError(f"{self._place(name, self.texts(name).index(cell))} {message}")

    def _place(self, name: str, row: int) -> str:
        return f"{self.where(row)}: column {name!r}"

    def _keeping(self, name: str) -> str:
        """Return the option that settles a column's doubts, and keeps its declared codes."""
        codes = self.rules.codes_in(name)
        return option("missing", {name: [NONE, *codes] if codes else NONE})

    def _stray(self, name: str, cell: str, among: str) -> LatentiaError:
        return self._error(
            name,
            cell,
            f"has the text {cell[:40]!r} among its {among}. Correct it, say that it is missing "
            f"with {option('missing', {name: cell[:40]})}, leave its line out with "
            f"{option('skip_rows')}, or make the column labels with "
            f"{option('types', {name: 'label'})}.",
        )

    def _filled(self, name: str, is_empty: Callable[[str], bool] = is_gap) -> list[str]:
        texts = self.texts(name)
        gaps = set(filter(is_empty, set(texts)))
        return ["" if text in gaps else text for text in texts] if gaps - {""} else texts

    def _labels(self, name: str, are_ids: bool) -> Column:
        kind = self.type_of(name)
        if self.rules.keeps_all(name):
            texts = self.texts(name)
        else:
            texts = self._filled(name, is_gap_among_labels if kind in _WORDED else is_gap)
            if kind in _WORDED:
                self._check_na(name, set(texts) - {""})
        counts = Counter(filter(None, texts))
        if are_ids:
            return Column(name, "id", texts, in_order(counts))
        usual = folded(counts)
        if kind == "yes or no" and (answers := yes_or_no(counts)):
            spellings = answers_like(texts)
            usual = {text: spellings[answer] for text, answer in answers.items()}
            levels = [spellings[answer] for answer in sorted({*answers.values()})]
        else:
            kind, levels = "label", in_order({*usual.values()})
        if changed := [text for text in counts if usual[text] != text]:
            warn(
                f"In {name!r}, labels that differ only in letter case or spelling are one: "
                f"{changed[0]!r} counts as {usual[changed[0]]!r}"
                + f", and {len(changed) - 1:,} more likewise" * (len(changed) > 1)
                + f". To keep them apart, give {option('types', {name: 'id'})}."
            )
        if slip := next((text for text in levels if text[-1] in ".,;" and text[:-1] in counts), ""):
            warn(f"In {name!r}, {slip!r} and {slip[:-1]!r} are two labels. Correct any slip.")
        return Column(name, kind, [usual.get(text, "") for text in texts], levels)

    def _check_na(self, name: str, labels: set[str]) -> None:
        doubtful = {"NA", "na"}.intersection(self.texts(name)) - labels
        if doubtful and (codes := codes_like_na(in_order(labels))):
            cell = min(doubtful)
            raise self._error(
                name,
                cell,
                f"has {cell!r} beside {listed(codes[:3])}, so it may be a code too, as for North "
                f"America or Namibia. If it is, give {self._keeping(name)}. If it "
                f"stands for no value, give {option('missing', {name: cell})}.",
            )

    def quantities(self, name: str) -> Column:
        """Read what :meth:`numbers` does, without a remark and without looking for codes."""
        texts, asked = self._filled(name), self.rules.type_of(name)
        distinct = list(filter(None, dict.fromkeys(texts)))
        written = WrittenNumbers(distinct)
        answers = yes_or_no(distinct)
        if answers is not None and (written.others or asked == "yes or no"):
            return Column(name, "yes or no", texts, numbers=_spread(answers, texts))
        if asked == "yes or no":
            odd = next((text for text in distinct if not yes_or_no([text])), distinct[-1])
            raise self._stray(name, odd, "answers of yes or no")
        if written.others and self.type_of(name) == "duration":
            values, unit = read_durations(distinct)
            if stray := next((text for text in distinct if values[text] is None), None):
                raise self._stray(name, stray, "durations")
            return Column(name, "duration", texts, numbers=_spread(values, texts), unit=unit)
        column = self._numbers(name, texts, written)
        is_binary = not asked and answers and len({*answers.values()}) == 2
        return replace(column, type="yes or no") if is_binary else column

    def _numbers(self, name: str, texts: list[str], written: WrittenNumbers) -> Column:
        coded = {text: text.code for text in written.others if isinstance(text, Label)}
        if stray := next((text for text in written.others if text not in coded), None):
            raise self._stray(name, stray, "numbers")
        if cells := written.in_two_units():
            first, second, *_ = sorted(cells, key=texts.index)
            raise self._error(
                name, second, f"has {second!r} beside {first!r}. Write them in one unit."
            )
        mark = self._mark(name, written)
        values = written.values(mark) | coded
        declared = {*map(_key, self.rules.codes_in(name))}  # 9.999 is only now known to be 9999
        if gone := {text for text in written.ambiguous if values[text] in declared}:
            texts = ["" if text in gone else text for text in texts]
        numbers = _spread(values, texts)
        broken = np.flatnonzero(np.abs(np.modf(numbers)[0]) > 0)
        asked = self.rules.type_of(name)
        if asked == "whole number" and len(broken):
            cell = texts[broken[0]]
            remedy = f"Correct it, or give {option('types', {name: 'number'})}."
            raise self._error(name, cell, f"has {cell!r}, which is no whole number. {remedy}")
        kind: Type = "number" if len(broken) or asked == "number" else "whole number"
        unit = next(filter(None, (each.unit for each in written.numerals.values())), "")
        return Column(name, kind, texts, numbers=numbers, unit=unit, mark=mark)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the columns of numbers prove."""
        found = set[str]()
        for cells in self.columns.values():
            given = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not is_gap(cell)]
            written = WrittenNumbers(set(texts_of(given)))
            found |= set() if written.others else written.marks
        return found

    def _mark(self, name: str, written: WrittenNumbers) -> str:
        if self.rules.decimal:
            return MARKS[self.rules.decimal]
        own = written.marks
        if len(own) == 1 or (own and not written.ambiguous):
            return max(own)
        if not written.ambiguous:
            return "."
        cell = written.ambiguous[0]
        around = Surroundings(self.marks, self.delimiter, self._earlier_mark)
        if not own and (mark := written.likely_mark(around)):
            is_a_guess = mark not in (*self.marks, self._earlier_mark)
            if mark not in cell and is_a_guess and not written.numerals[cell].unit:
                value = written.numerals[cell].value(mark)
                other = option("decimal", "comma" if "," in cell else "point")
                warn(
                    f"In {name!r}, took the mark in {cell!r} for thousands, as in {value:.0f}. If "
                    f"it marks decimals, give {other}."
                )
            return mark
        raise self._error(
            name,
            cell,
            f"has {cell!r}, whose mark may be for thousands or for decimals. Name the decimal "
            f"mark, with {option('decimal', 'point')} or {option('decimal', 'comma')}.",
        )

    def codes_in(self, column: Column, n_columns: int = 1) -> list[float]:
        """Return the numbers that may be codes for no answer, in one of so many columns."""
        numbers = column.numbers
        if numbers is None or column.type not in _NUMERIC or self.rules.keeps_all(column.name):
            return []
        codes = outlying_codes(numbers, n_columns)
        if not column.unit:
            return codes
        # A price of $999 has its currency, and a code has none.
        firsts = ((code, column.labels[int(np.argmax(numbers == code))]) for code in codes)
        return [code for code, text in firsts if plain_number(text) is not None]

    def doubt(
        self, column: Column, codes: Sequence[float], for_all: Sequence[float] | None = None
    ) -> LatentiaError:
        """Return the error for such codes. Its remedy may be one ``for_all`` columns."""
        row = int(np.isin(np.asarray(column.numbers), codes).argmax())
        own, every = (
            [int(c) if c % 1 == 0 else c for c in each] for each in (codes, for_all or ())
        )
        return self._doubt(column.name, row, own, every or {column.name: own})

    def _doubt(self, name: str, row: int, codes: Sequence[object], missing: Any) -> LatentiaError:
        return LatentiaError(
            f"{self._place(name, row)} has {', '.join(map(str, codes))}, far outside its other "
            f"values. If that stands for no value, give {option('missing', missing)}. If it is "
            f"real, give {self._keeping(name)}."
        )

    def _dates(self, name: str, period: str | None) -> Column:
        texts, rules = self._filled(name), self.rules
        is_given = rules.type_of(name) == "date"
        dates = dating.read_dates(texts, name, period=period, order=rules.date_order, sure=is_given)
        if dates is None:
            self._types[name] = "label"
            return self._labels(name, False)
        if not rules.keeps_all(name) and (code := dating.outlying_date(dates)):
            row = dates.index(code)
            raise self._doubt(name, row, [texts[row]], {name: texts[row]})
        pairs = zip(texts, dates, strict=True)
        years = {text: dating.year_of(day) for text, day in dict(pairs).items() if day}
        column = Column(name, "date", texts, numbers=_spread(years, texts), dates=dates)
        return column if period else replace(column, unit="years")


def _key(text: str) -> str | float:
    """Return what a cell is compared with a declared code by, so that -99 is also -99.0."""
    found = numeral(text) if len(text) < 30 else None
    if found is None or found.unit:
        return text.casefold()
    value = found.value(".")
    return text if found.is_ambiguous or abs(value) > 1e15 else value


def _spread(values: Mapping[str, float | None], texts: list[str]) -> Floats:
    known = {**values, "": None}
    return np.array([known[text] for text in texts], np.float64)
