"""A column with one type, and how that type is told from its cells and its name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from latentia.core.arrays import Floats
from latentia.io.frames import Label, as_cell
from latentia.io.tables import words_of_name
from latentia.io.types.dates import are_dates
from latentia.io.types.durations import seconds_in
from latentia.io.types.labels import yes_or_no
from latentia.io.types.missing import is_gap
from latentia.io.types.numerals import is_number, numeral, plain_number
from latentia.io.types.rules import Type

_SAMPLE = 2000  # cells that a type is judged on
_EXACT_DIGITS = 15  # that a float holds
_ID_NAME = re.compile(r"(.* )?(id|uuid|guid)|id .*|(user|row|item|movie|case|resp|doc|hh)id")
#: What a row is about. Numbers under such a name are ids if none is repeated.
_UNIT_NAME = re.compile(
    r"(respondent|participant|subject|household|case|patient|student|customer|person|user|record"
    r"|serial|account|order|invoice)( (no|nr|num|number))?|key"
)
_CODE_NAME = re.compile(r"(?!.* of )(.* )?code")
_LONG_CODE_NAME = re.compile(
    r"(\w+ )?(zip|zipcode|postcode|postal|postalcode|postleitzahl|plz|cep|pincode|fips|naics|isco"
    r"|isbn|ean|sku|phone|telephone)( (code|no|nr|number))?"
)
_TOKEN = re.compile(r"(?=.*(\d|[a-z][A-Z]))[!-~]+")
_RANDOM_TOKEN = re.compile(r"(?=.*(\d[A-Za-z]|[a-z][A-Z]))[!-~]+")
_WORDS = re.compile(r"(?!.*[a-z][A-Z])[^\d_]{4,}")
_FEW_LABELS = 20
_WORDS_OF_A_TEXT, _CHARACTERS_OF_A_TEXT = 4, 30  # on average; the second for unspaced scripts

#: How a message calls the cells of each type.
PLURALS: dict[Type, str] = {
    "number": "numbers",
    "whole number": "whole numbers",
    "yes or no": "yes or no",
    "label": "labels",
    "date": "dates",
    "duration": "durations",
    "id": "ids",
    "text": "text",
}


@dataclass(frozen=True, eq=False)
class Column:
    """A column as it was read. A missing cell is an empty label, NaN and None."""

    name: str
    type: Type
    #: Each cell as it is written. Of labels that count as one, it has the commonest spelling.
    labels: list[str]
    #: The distinct labels in order, for a column that is used as labels.
    levels: list[str] = field(default_factory=list)
    #: Yes is 1 and no is 0, a date counts in years, and a duration in its ``unit``.
    numbers: Floats | None = None
    dates: list[datetime | None] | None = None
    unit: str = ""
    #: The decimal mark.
    mark: str = "."

    def __str__(self) -> str:
        kind = PLURALS[self.type]
        if self.type in ("label", "id"):
            kind = f"{len(self.levels):,} {self.type}" + "s" * (len(self.levels) != 1)
        details = f" in {self.unit}" if self.unit else ""
        details += " with a decimal comma" if self.mark == "," else ""
        n_missing = self.labels.count("")
        return f"{self.name!r} as {kind}{details}" + f", {n_missing:,} missing" * (n_missing > 0)


def texts_of(cells: Iterable[Any]) -> list[str]:
    """Return cells as text, with composed accents and no spaces around them."""
    texts = [cell if isinstance(cell, str) else as_cell(cell) for cell in cells]
    tidy = {text: unicodedata.normalize("NFC", text).strip() for text in set(texts)}
    changed = {
        text: Label(new, text.code) if isinstance(text, Label) else new
        for text, new in tidy.items()
        if new != text
    }
    return [changed.get(text, text) for text in texts] if changed else texts


def _is_whole(text: str) -> bool:
    value = plain_number(text)
    if value is None and (found := numeral(text)):
        value = found.value(".")
    return value is None or value.is_integer()


def _type_of_numbers(given: list[str], distinct: list[str], words: str) -> Type:
    """Tell quantities from the ids and codes that are written in digits."""
    digits = [text.removesuffix(".0") for text in distinct]
    if all(map(str.isdecimal, digits)):
        is_unique = len(distinct) == len(given) > 2
        if is_unique and (_ID_NAME.fullmatch(words) or _UNIT_NAME.fullmatch(words)):
            return "id"
        if min(map(len, digits)) > _EXACT_DIGITS:
            return "id"
        if any(text[0] == "0" and len(text) > 3 for text in digits):
            return "id" if is_unique else "label"
    if yes_or_no(distinct) and len(distinct) > 1:
        return "yes or no"
    is_whole = all(map(_is_whole, distinct))
    if is_whole and _CODE_NAME.fullmatch(words):
        return "label"
    return "whole number" if is_whole else "number"


def _type_of_words(given: list[str], distinct: list[str], words: str) -> Type:
    """Tell ids and texts from labels."""
    n_words = sum(len(text.split(maxsplit=50)) for text in distinct) / len(distinct)
    if _ID_NAME.fullmatch(words) and n_words < _WORDS_OF_A_TEXT:
        are_few = len(distinct) <= min(_FEW_LABELS, len(given) / 3)
        return "label" if are_few and all(map(_WORDS.fullmatch, distinct)) else "id"  # party_id
    if len(distinct) > _FEW_LABELS or len(distinct) == len(given) > 2:
        # District7 is a label if it recurs. Nobody makes up a label such as R_1a2B.
        form = _TOKEN if 2 * len(distinct) > len(given) else _RANDOM_TOKEN
        if sum(bool(form.fullmatch(text[:200])) for text in distinct) >= 0.8 * len(distinct):
            return "id"
    is_long = n_words >= _WORDS_OF_A_TEXT or (
        sum(map(len, distinct)) >= _CHARACTERS_OF_A_TEXT * len(distinct)
    )
    return "text" if is_long and 2 * len(distinct) > len(given) else "label"


def type_of(cells: Sequence[Any], name: str = "") -> Type:
    """Return a column's type. A few stray words among numbers do not make them labels.

    >>> type_of(["1.234,5", "NA", "87"]), type_of([10115, 50667, 10115], "postcode")
    ('number', 'label')
    >>> type_of(["R_1a", "R_2b", "R_3c"]), type_of(["14 March 2021", None]), type_of([True, False])
    ('id', 'date', 'yes or no')
    """
    given = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if not is_gap(cell)]
    if len(given) < _SAMPLE / 10 < len(cells):
        given = [cell for cell in cells if not is_gap(cell)]
    given = texts_of(given[:: len(given) // _SAMPLE + 1])
    if not (distinct := list(dict.fromkeys(given))):
        return "label"
    words = " ".join(words_of_name(name))
    n_numbers = sum(map(is_number, distinct))
    answers = yes_or_no(distinct) if n_numbers < len(distinct) else None
    if answers and (len({*answers.values()}) > 1 or min(map(len, distinct)) > 1):  # not F alone
        return "yes or no"
    if any(isinstance(text, Label) for text in distinct) or words.split()[-1:] == ["version"]:
        return "label"
    if _LONG_CODE_NAME.fullmatch(words) and all(len(t) > 2 and _is_whole(t) for t in distinct):
        return "label"
    if are_dates(distinct, name):
        return "date"
    if n_numbers == len(distinct) or (len(distinct) > 3 and 2 * n_numbers > len(distinct)):
        return _type_of_numbers(given, distinct, words)
    if sum(seconds_in(text[:60]) is not None for text in distinct) > 0.9 * len(distinct):
        return "duration"
    return _type_of_words(given, distinct, words)
