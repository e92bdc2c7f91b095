"""The words, patterns and phrases that a user lists, as seeds, stop words or kept words."""

import os
import re
import string
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import regex

from latentia.core import progress
from latentia.core.errors import LatentiaError, warn
from latentia.io.files import TextFile
from latentia.text.words.tokenizer import tokenizer_named

WordList: TypeAlias = str | os.PathLike[str] | Iterable[str] | None
#: The tokens of one entry, each of which may be a pattern.
Entry: TypeAlias = tuple[str, ...]

# Snowball's lists have comments after a bar, and Solr's after a hash. "a|b" and "#tag" are words.
_COMMENT = regex.compile(r"(?s)(?:(?:^|\s)\||\|(?=\s)|(?:^|\s)#+(?=\s)|^#(?=\w+ \w+ )).*\w.*")
_QUOTED = re.compile(r'(?<![^\s,;])["“„«]([^"“”«»]+)["”“»](?![^\s,;])')
_SEPARATOR = re.compile(r"[,;](?!\d)|(?<!\d)[,;]|[\t，、]")  # but 1,000 is a number
_SPACED = re.compile(r"[^ \t\n\r\f\v]+")
#: One star beside a letter. Several in a row are a censor's, as in "f***".
_STAR = re.compile(r"(?<=\w)\*(?!\*)|(?<=\w-)\*(?!\*)|(?<!\*)\*(?=-?\w)")
_INNER_HYPHEN = re.compile(r"(?<=\w)-(?=\w)")
#: What stands for a star while an entry goes through a tokenizer: letters that no rule touches.
_STAND_IN = "qxqxq"


def split_line(line: str, is_one_entry: bool = False) -> list[str]:
    """Return a line's entries: between its commas if it has any, or else its words.

    >>> split_line('tax "new york" school*'), split_line("tax, new york")
    (['tax', 'new york', 'school*'], ['tax', 'new york'])
    """
    pieces = _QUOTED.split(line.strip(string.whitespace))
    has_commas = any(map(_SEPARATOR.search, pieces[::2]))
    found = []
    for place, piece in enumerate(pieces):
        if place % 2 or has_commas or is_one_entry:
            found += [piece] if place % 2 else _SEPARATOR.split(piece)
        else:
            found += _SPACED.findall(piece)
    return [entry for each in found if (entry := each.strip(string.whitespace))]


def _read(path: Path) -> Iterator[str]:
    """Yield a file's entries. It has one on each line, unless most lines have several words."""
    lines = [_COMMENT.sub("", line) for line in TextFile(path).lines() if not line.startswith("# ")]
    plain = [line for line in lines if not (_SEPARATOR.search(line) or _QUOTED.search(line))]
    sizes = [size for line in plain if (size := len(_SPACED.findall(line)))]
    n_single = sizes.count(1)
    one_a_line = 2 * n_single >= len(sizes)
    if n_single < len(sizes):
        how = "a phrase" if one_a_line else "so many words"
        other = "Put commas between words" if one_a_line else "Put a phrase in quotes"
        progress.remark(f"{path}: took each line of several words for {how}. {other}.")
    for line in lines:
        yield from split_line(line, one_a_line and not _QUOTED.search(line))


def entries(listed: WordList, takes_lone_word: bool = False) -> tuple[str, ...]:
    """Return the entries of a list, of a file, or of a string that has commas between them.

    Unless it ``takes_lone_word``, a string with no comma or star is the name of a file.
    """
    if isinstance(listed, str) and not _is_path(listed):
        if takes_lone_word or re.search("[,*]", listed):
            return tuple(split_line(listed, is_one_entry=True))
        raise LatentiaError(
            f"{listed}: there is no such file. Name a file of words, or list them with commas, "
            f"as in {listed + ','!r}."
        )
    if isinstance(listed, str | os.PathLike):
        return tuple(_read(Path(listed)))
    return () if listed is None else tuple(listed)


def _is_path(given: str) -> bool:
    """Return whether a string names a file, or looks as if it should."""
    return os.path.exists(given) or bool(re.search(r"[/\\]|\.(?:txt|csv)$", given))  # noqa: PTH110


def is_pattern(token: str) -> bool:
    """Return whether a token has a star that stands for any letters."""
    return "*" in token and _STAR.search(token) is not None


def tokens_of(entry: str, tokenizer: str) -> Entry:
    """Spell and split an entry as text is, but keep its stars.

    >>> tokens_of("Co-operat* Society", "standard")
    ('cooperat*', 'society')
    """
    split = tokenizer_named(tokenizer)
    if not is_pattern(entry):
        return tuple(split(entry))
    tokens = split(_STAR.sub(_STAND_IN, entry))
    # A script without spaces leaves the star as a token of its own.
    starred = " ".join(tokens).replace(f" {_STAND_IN} ", "* ").replace(_STAND_IN, "*")
    starred = re.sub(r"^\* | \*$", "*", starred)
    if "-*" in entry and "-*" not in starred:  # or "pre-*" would take "president"
        warn(f"{entry!r} fits few words or none, since tokens lose that hyphen. Try {starred!r}.")
        return (split.fold(entry),)
    return tuple(starred.split(" "))


@lru_cache(64)
def matcher(patterns: frozenset[str]) -> Callable[[str], bool]:
    """Return the test of whether a word fits any of some patterns, in any letter case.

    A hyphen between two letters may be there or not, but one beside a star must be.

    >>> list(filter(matcher(frozenset(["email*", "anti-*"])), ["e-mails", "anti-war", "antique"]))
    ['e-mails', 'anti-war']
    """
    sources = []
    for pattern in sorted(patterns):
        *pieces, last = map(re.escape, _STAR.split(_INNER_HYPHEN.sub("", pattern)))
        # Each piece is taken at its first place, so no word takes exponential time.
        middle = "".join(f"(?>.*?{piece})" for piece in pieces[1:])
        sources.append(f"{pieces[0]}{middle}.*{last}" if pieces else last)
    fits = re.compile("|".join(sources) or "(?!)", re.IGNORECASE | re.DOTALL).fullmatch
    return lambda word: any(map(fits, _hyphenations(word)))


def _hyphenations(word: str) -> list[str]:
    """Return a word without its hyphens, and with each one of them alone."""
    parts = word.split("-")
    halves = (("".join(parts[:n]), "".join(parts[n:])) for n in range(1, len(parts)))
    return ["".join(parts), *map("-".join, halves)]


def matching(pattern: str, words: Iterable[str]) -> list[str]:
    """Return the words that fit a pattern."""
    return list(filter(matcher(frozenset([pattern])), words))
