"""Cut a text that holds many documents, wherever a regular expression matches."""

from collections.abc import Iterator
from typing import Any

import regex

from latentia.core.errors import LatentiaError, option
from latentia.io.formats.logs import compiled


def cutter(split: str) -> regex.Pattern[str]:
    """Compile an expression, in which ^ and $ are the ends of a line."""
    pattern = compiled("split", split, regex.MULTILINE)
    if (found := pattern.match("\ue000\ue000", 1)) and not found[0]:  # letters that no one names
        raise LatentiaError(
            f"{option('split', split)} matches between any two letters. Give one that matches "
            "only what parts the documents."
        )
    return pattern


def pieces(text: str, pattern: regex.Pattern[str]) -> Iterator[tuple[str, dict[str, Any] | None]]:
    """Yield what lies between the matches, each with the named groups of the match before it.

    The text above the first match has None. A piece of white space is no document.
    """
    start, groups = 0, None
    for found in pattern.finditer(text):
        if piece := text[start : found.start()].strip():
            yield piece, groups
        start, groups = found.end(), found.groupdict("")
    if piece := text[start:].strip():
        yield piece, groups
