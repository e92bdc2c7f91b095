"""Which tokens a bag-of-words model ignores."""

import os
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import regex
import stopwordsiso

from latentia.core.errors import LatentiaError
from latentia.io.files import TextFile
from latentia.text.words import defaults
from latentia.text.words.tokenizer import STANDARD, language_codes, tokenizer_named, tokenizer_of

# Stopwords ISO merges many English lists, some made for search engines. These entries of it can
# be what a text is about, so they stay.
_ENGLISH_CONTENT = """
    act ai area areas auth bill billion caption case cases click computer copy cry date effect empty
    eu face faces fire fix free goods group groups hell home homepage index information int interest
    invention join keys length line man member members men microsoft mill million move mug name net
    netscape novel null number numbers open order orders page pages point points problem problems
    research results ring room rooms section self shell site state states system test text tv uk
    value web webpage website width words work world young zero
"""
_NUMBER = regex.compile(r"[\p{N}.,_]+")
# Snowball's lists have comments after a bar, and Solr's after a hash. "a|b" and "#tag" are words.
_COMMENT = regex.compile(r"(?s)(?:(?:^|\s)\||\|(?=\s)|(?:^|\s)#+(?=\s)|^#(?=\w+ \w+ )).*\w.*")
_MISSED_SHARE = 0.15  # of the tokens: a language's own stop words make up far more of its text

WordList: TypeAlias = str | os.PathLike[str] | Iterable[str] | None


@dataclass(frozen=True)
class StopList:
    """Words to ignore, and whether numbers are ignored too."""

    words: frozenset[str] = frozenset()
    numbers: bool = False
    #: Numbers that count all the same.
    kept: frozenset[str] = frozenset()

    def __contains__(self, word: str) -> bool:
        if word in self.words:
            return True
        return self.numbers and _NUMBER.fullmatch(word) is not None and word not in self.kept


def _long_list(language: str) -> set[str]:
    if not stopwordsiso.has_lang(language):
        raise LatentiaError(
            f"No stop words for the language {language!r}. Choose from "
            f"{', '.join(sorted(stopwordsiso.langs()))} or none, or give your own stop words."
        )
    words = stopwordsiso.stopwords(language)
    return words - set(_ENGLISH_CONTENT.split()) if language == "en" else words


#: From the name of a set of lists to the function that gives a language's.
STOP_LISTS = {"long": _long_list}


def _listed(language: str) -> set[str]:
    if (name := defaults.current().stop_lists) not in STOP_LISTS:
        raise LatentiaError(f"Unknown stop lists {name!r}. Upgrade Latentia.")
    return STOP_LISTS[name](language)


def entries(listed: WordList) -> tuple[str, ...]:
    """Return the entries of a list, or the lines of a file without their comments."""
    if not isinstance(listed, str | os.PathLike):
        return () if listed is None else tuple(listed)
    lines = (line for line in TextFile(Path(listed)).lines() if not line.startswith("# "))
    return tuple(_COMMENT.sub("", line).strip(string.whitespace) for line in lines)


def words_or_file(given: WordList) -> WordList:
    """Read a string as words between commas, unless it names a file or looks as if it should."""
    is_path = isinstance(given, str) and (
        os.path.exists(given) or regex.search(r"[/\\]|\.(?:txt|csv)$", given)  # noqa: PTH110
    )
    return given.split(",") if isinstance(given, str) and not is_path else given


def language_for(tokenizer: str, language: str | None) -> str:
    """Return the language that was named, or else the default for a tokenizer."""
    if language is None:
        return "none" if tokenizer == "whitespace" else "en"
    return language


def stop_list(
    tokenizer: str,
    language: str | None,
    own: Iterable[str] | None,
    keep_numbers: bool,
    keep_words: Iterable[str] = (),
) -> StopList:
    """Gather the stop words of some languages and the user's own, spelled as tokens will be."""
    codes = language_codes(language_for(tokenizer, language))
    listed = {entry for code in codes if code != "none" for entry in _listed(code)}
    split = tokenizer_named(tokenizer)
    # A listed phrase would take its parts with it, and they may be ordinary words.
    words = {tokens[0] for tokens in map(split, listed) if len(tokens) == 1}
    words.update(token for entry in own or () for token in split(entry))
    kept = frozenset(token for entry in keep_words for token in split(entry))
    return StopList(frozenset(words - kept), tokenizer != "whitespace" and not keep_numbers, kept)


def for_token_lists(
    stop: StopList, terms: Sequence[str], language: str | None, keep_numbers: bool
) -> StopList:
    """Have a list drop from tokens what it would from text: any case, and a language's numbers."""
    fold = tokenizer_named(tokenizer_of(language, STANDARD)).fold
    listed = set(map(fold, stop.words)) - set(map(fold, stop.kept))
    words = frozenset(word for word in (*stop.words, *terms) if listed and fold(word) in listed)
    is_named = bool(set(language_codes(language or "")) - {"none"})
    return StopList(words, is_named and not keep_numbers, stop.kept)


def missed_language(frequencies: Mapping[str, float], stop: StopList) -> str | None:
    """Name a language whose stop words make up much of a text but are not being ignored."""
    fold = tokenizer_named(STANDARD).fold
    ignored = stop.words | stop.kept
    missed = {}
    for language in sorted(stopwordsiso.langs()):
        listed = _listed(language)
        spellings = listed | set(fold("\n".join(listed)).split("\n"))
        missed[language] = sum(frequencies.get(word, 0) for word in spellings - ignored)
    best = max(missed, key=missed.__getitem__)
    return best if missed[best] > _MISSED_SHARE * sum(frequencies.values()) else None
