"""Cells as text, in the one form that covariates are read from and compared in."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from latentia.io.frames import as_text

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?(?i:inf|infinity)", re.ASCII)
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"}
_DIGITS = 15  # that a float holds exactly


def texts_of(cells: Iterable[Any]) -> list[str]:
    """Return cells as text, with an empty string where a value is missing."""
    texts = (unicodedata.normalize("NFC", as_text(cell)).strip() for cell in cells)
    return ["" if text in _MISSING else text for text in texts]


def comparable(cells: Iterable[Any]) -> list[str]:
    """Spell cells alike whether a file or a data frame held them, as with 1.50 and 1.5."""
    texts = texts_of(cells)
    spellings = {text: _spelling(text) for text in set(texts)}
    return [spellings[text] for text in texts]


def _spelling(text: str) -> str:
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if NUMBER.fullmatch(text):
        return f"{float(text):.{_DIGITS}g}"
    return text.removesuffix("T00:00:00")


def comparable_texts(documents: Iterable[Any]) -> list[str]:
    """Spell documents without case or spaces, so that one equals its passages joined."""
    texts = ("".join(map(str, each)) if isinstance(each, list) else each for each in documents)
    return ["".join(text.split()).casefold() for text in texts_of(texts)]
