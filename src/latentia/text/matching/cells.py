"""Cells in the one form that they are compared in."""

from collections.abc import Iterable
from typing import Any

from latentia.io.types.columns import texts_of
from latentia.io.types.missing import is_gap_among_labels
from latentia.io.types.numerals import plain_number

_DIGITS = 15  # that a float holds exactly


def comparable(cells: Iterable[Any]) -> list[str]:
    """Spell cells alike whether a file or a data frame held them, as with 1.50 and 1.5."""
    texts = texts_of(cells)
    spellings = {text: _spelling(text) for text in set(texts)}
    return [spellings[text] for text in texts]


def _spelling(text: str) -> str:
    if is_gap_among_labels(text):  # which pandas reads as NaN
        return ""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if (number := plain_number(text)) is not None:
        return f"{number:.{_DIGITS}g}"
    return text.removesuffix("T00:00:00")


def comparable_texts(documents: Iterable[Any]) -> list[str]:
    """Spell documents without case or spaces, so that one equals its passages joined."""
    texts = ("".join(map(str, each)) if isinstance(each, list) else each for each in documents)
    given = ("" if is_gap_among_labels(text) else text for text in texts_of(texts))
    return ["".join(text.split()).casefold() for text in given]
