"""Recognise the files that hold counts of words in place of text."""

import re

_LDAC_LINE = re.compile(r"\s*\d+(\s+-?\d+:\S+)*\s*")


def looks_like_uci(head: list[str]) -> bool:
    """Return whether three lines of one number lead lines of three fields."""
    return (
        len(head) > 3
        and all(line.strip().isdecimal() for line in head[:3])
        and len(head[3].split()) == 3
    )


def looks_like_ldac(head: list[str]) -> bool:
    """Return whether the lines look like ``2 17:1 40:3``."""
    return all(map(_LDAC_LINE.fullmatch, head[:3])) and any(":" in line for line in head)


def looks_like_matrix_market(head: list[str]) -> bool:
    """Return whether the first line is Matrix Market's banner."""
    return head[0].lower().split()[:1] == ["%%matrixmarket"]
