"""What stands for no value, unless the user says otherwise."""

import re
from collections.abc import Collection

from latentia.io.frames import Label, is_missing

#: Some tables mean zero by these.
DASHES = frozenset({"-", "--", "–", "—", "−"})
#: Each mark of a gap, in lower case, and whether it is one among labels too. Those that are not
#: can be answers in their own right, as "none" is for a religion.
_MARKS = {
    **dict.fromkeys(("", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n"), True),
    **dict.fromkeys(("#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!"), True),
    **dict.fromkeys(("none", "nat", "?", ".", "..", "...", "…", ":", *DASHES), False),
    **dict.fromkeys(("0000-00-00", "0000-00-00 00:00:00"), False),  # MySQL's
}
_LONGEST = max(map(len, _MARKS))
_REGIONS = {"EU", "APAC", "APJ", "EMEA", "LATAM", "MENA", "ANZ", "DACH"}
_CODE = re.compile("[A-Z]{2,5}|[a-z]{2}")


def is_gap(cell: object) -> bool:
    """Return whether a cell is empty, or holds what programs and people write for no value.

    >>> [is_gap(cell) for cell in (None, " N/A", "?", 0, "Namibia")]
    [True, True, True, False, False]
    """
    if not isinstance(cell, str):
        return is_missing(cell)
    if isinstance(cell, Label):  # which its file has declared, even if it is N/A
        return not cell
    return len(text := cell.strip()) <= _LONGEST and text.lower() in _MARKS


def is_gap_among_labels(text: str) -> bool:
    """Return whether a text is a gap even where any word may stand. Na and Nan are names."""
    if isinstance(text, Label) or (text.isalpha() and text.istitle()):
        return False
    return len(text) <= _LONGEST and _MARKS.get(text.lower(), False)


def codes_like_na(labels: Collection[str]) -> list[str]:
    """Return the labels beside which NA could be North America or Namibia, if they are such."""
    if regions := [label for label in labels if label.upper() in _REGIONS]:
        return regions
    codes = list(filter(_CODE.fullmatch, labels))
    is_answer = any(label.lower() == "yes" for label in labels)
    are_alike = 2 * len(codes) > len(labels) and any(len(code) == 2 for code in codes)
    return codes if are_alike and not is_answer else []
