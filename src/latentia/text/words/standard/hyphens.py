"""What a hyphen does to the words beside it.

A compound is one word, since its parts can mean something else: *non-aligned* is not *aligned*.
The lists are part of the tokenizer's name, and so must not change.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

import regex

#: Prefixes that are written with a hyphen or without, as the fashion goes. Theirs is closed up.
#: "un" is not among them, since "UN-backed" is not "unbacked".
_PREFIXES = frozenset(["co", "non", "pre", "re"])
#: The hyphen tells these from other words: to re-sign is not to resign.
_is_distinct = re.compile(
    r"(?:re-(?:sign|cover|creat|form|sent|sort|leas|serv|press|treat)(?:|e|e?s|ed|ing|ion)|co-ops?)"
).fullmatch
#: These end no compound, so a hyphen before one of them was typed for a dash.
_AFTER_DASH = frozenset(
    """
    the and but or that which who because if when we they he she you it's this these there is are
    was were has have
    """.split()  # noqa: SIM905
)
#: The pronouns that French, Portuguese, Galician and Catalan hang on a verb, as in "dit-il".
_CLITICS = frozenset(
    """
    je tu il elle on nous vous ils elles ce moi toi lui leur le la les en y t ci là même mêmes
    me te se nos vos lhe lhes lle lles o a os as lo los las no na nas li hi ho ne
    """.split()  # noqa: SIM905
)
_MAX_PARTS = 5  # a longer chain is a sentence, or the name of a page

# The hyphen, the soft hyphen, Unicode's two, and the signs that scans of old print have for one.
_HYPHENS = "-\xad\u2010\u2011¬⸗"
_LINE_END = r"(?<![-\s].)[ \t]*+(?:\r\n?|[\n\f\u2028])"
#: A search for each hyphen by itself is several times faster than one for them all.
_SEARCHES = {hyphen: re.compile(hyphen + _LINE_END).finditer for hyphen in _HYPHENS}
_BROKEN = regex.compile(
    rf"""(?x)
    [{_HYPHENS}] {_LINE_END} (?<= (?<before>\p{{LC}}) \p{{M}}* . \s+ ) [ \t]*+
    (?: (?:\r?\n|\f){{1,2}}+ [ \t]*+ (?=\p{{Ll}}) )?  # the page may end too
    # In "pre- and post-war", the hyphen waits for a later word. Some such words are syllables too.
    (?! (?:and|und|oder|bzw|sowie|och|og|eller|и|или) [ .] | (?:or|to|et|ou|en|of) [ ] \w+-\w )
    (?= (?<after>\p{{LC}}) )
    """
)


def mended(text: str) -> str:
    r"""Put together the words that are broken at a line's end.

    >>> mended("govern-\nment of Anglo-\n  Saxons")
    'government of Anglo-Saxons'
    """
    hyphens = "-" if text.isascii() else [hyphen for hyphen in _HYPHENS if hyphen in text]
    starts = [found.start() for hyphen in hyphens for found in _SEARCHES[hyphen](text)]
    pieces, done = list[str](), 0
    for start in sorted(starts):
        if found := _BROKEN.match(text, start):
            pieces += text[done:start], _joint(found)
            done = found.end()
    return "".join([*pieces, text[done:]])


def _joint(found: regex.Match[str]) -> str:
    return "-" if found["before"].islower() and found["after"].isupper() else ""


def closed(word: str) -> str:
    """Return the spelling that a word shares with its other hyphenations."""
    return word if "-" not in word or _is_distinct(word) else word.replace("-", "")


def compounds(found: Iterable[regex.Match[str] | re.Match[str]], clitics: bool) -> list[str]:
    """Return the tokens of a text in lower case, with those that a hyphen binds made one.

    It binds a letter of an alphabet to a letter or a digit: "covid-19", but not "1990-95".
    """
    runs: list[list[str]] = []
    end = 0
    for match in found:
        token = match[0]
        gap = match.string[end : match.start()]
        follows_letter = runs and gap == "-" and match.string[end - 1].islower()
        if follows_letter and (token[0].islower() or token[0].isdecimal()):
            runs[-1].append(token)
        else:
            runs.append([token])
        end = match.end()
    return [word for parts in runs for word in words_of(parts, clitics)]


def words_of(parts: list[str], clitics: bool) -> list[str]:
    """Return the compound that some parts make, and then any words that only hang on it."""
    if not 1 < len(parts) <= _MAX_PARTS:
        return parts
    last = parts[-1]
    if last in _AFTER_DASH or (clitics and last in _CLITICS and parts[-2] != "rendez"):
        return [*words_of(parts[:-1], clitics), last]
    pieces = [part if _closes_up(part, after) else f"{part}-" for part, after in pairwise(parts)]
    return ["".join(pieces) + last]


def _closes_up(part: str, following: str) -> bool:
    """Return whether a hyphen goes. That of "pre-1990" or "pre-k" stays, to keep it readable."""
    takes = part in _PREFIXES and len(following) > 1 and following[0].islower()
    return takes and not _is_distinct(f"{part}-{following}")
