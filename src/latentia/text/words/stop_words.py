"""Which tokens a bag-of-words model ignores."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources

import numpy as np
import regex
import stopwordsiso
from numpy.typing import NDArray

from latentia.core.errors import LatentiaError
from latentia.text.words import defaults
from latentia.text.words.entries import Entry, is_pattern, matcher, tokens_of
from latentia.text.words.entries import WordList as WordList
from latentia.text.words.standard.hyphens import closed
from latentia.text.words.tokenizer import STANDARD, language_codes, tokenizer_named, tokenizer_of

#: After a language's code, as in "en-long", this asks for all of its Stopwords ISO list.
LONG = "long"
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
_MISSED_SHARE = 0.15  # of the tokens: a language's own stop words make up far more of its text


@dataclass(frozen=True)
class StopList:
    """Words to ignore, and whether numbers are ignored too."""

    words: frozenset[str] = frozenset()
    numbers: bool = False
    #: Words and numbers that count all the same.
    kept: frozenset[str] = frozenset()
    #: Patterns, such as "school*", and joined phrases: those to ignore, and those that count.
    patterns: frozenset[str] = frozenset()
    kept_patterns: frozenset[str] = frozenset()
    #: The phrases among them, which a corpus has to join.
    phrases: tuple[Entry, ...] = ()
    #: Words to ignore in a corpus where they are frequent and evenly spread.
    if_even: frozenset[str] = frozenset()

    def __contains__(self, word: str) -> bool:
        is_listed = (
            word in self.words
            or (self.numbers and _NUMBER.fullmatch(word) is not None)
            or (bool(self.patterns) and matcher(self.patterns)(word))
        )
        return is_listed and not self.keeps(word)

    def among(self, words: Sequence[str]) -> NDArray[np.bool_]:
        """Return for each of many words whether it is in the list."""
        if self.patterns:
            return np.fromiter(map(self.__contains__, words), bool, len(words))
        found = np.fromiter(map(self.words.__contains__, words), bool, len(words))
        if self.numbers:  # no number ends in a letter of ASCII
            found |= np.array([not "a" <= word[-1:] <= "z" for word in words], bool)
        places = np.flatnonzero(found)
        found[places] = [words[place] in self for place in places.tolist()]
        return found

    def keeps(self, word: str) -> bool:
        """Return whether the user asked for a word to count."""
        return word in self.kept or (bool(self.kept_patterns) and matcher(self.kept_patterns)(word))

    def with_hyphenations(self, terms: Iterable[str]) -> "StopList":
        """Ignore *health-care* wherever *healthcare* is ignored, and the other way round."""
        listed = {closed(word) for word in self.words if word in self}
        found = {term for term in terms if (closed(term) if "-" in term else term) in listed}
        return replace(self, words=self.words | found)


@cache
def _short_lists() -> dict[str, frozenset[str]]:
    text = (resources.files(__package__) / "function_words.toml").read_text(encoding="utf-8")
    return {code: frozenset(words.split()) for code, words in tomllib.loads(text).items()}


def _long_list(language: str) -> frozenset[str]:
    if not stopwordsiso.has_lang(language):
        raise LatentiaError(
            f"No stop words for the language {language!r}. Choose from "
            f"{', '.join(sorted(stopwordsiso.langs()))} or none, or give your own stop words."
        )
    words = frozenset(stopwordsiso.stopwords(language))
    return words - set(_ENGLISH_CONTENT.split()) if language == "en" else words


def _short_list(language: str) -> frozenset[str] | None:
    return _short_lists().get(language)


#: From the name of a set of lists to the function that gives a language's, if it has one.
STOP_LISTS = {"short": _short_list, LONG: _long_list}


def _listed(language: str) -> tuple[set[str], set[str]]:
    """Return the words that some languages always drop, and those that depend on the corpus."""
    if (default := defaults.current().stop_lists) not in STOP_LISTS:
        raise LatentiaError(f"Unknown stop lists {default!r}. Upgrade Latentia.")
    always = set[str]()
    if_even = set[str]()
    for name in language.lower().replace(",", " ").split():
        (code,) = language_codes(name)
        if code == "none":
            continue
        if (words := STOP_LISTS[LONG if name.endswith(LONG) else default](code)) is None:
            if_even |= _long_list(code)
        else:
            always |= words
    return always, if_even


def language_for(tokenizer: str, language: str | None) -> str:
    """Return the language that was named, or else the default for a tokenizer."""
    if language is None:
        return "none" if tokenizer == "whitespace" else "en"
    return language


def _single_words(listed: Iterable[str], tokenizer: str) -> frozenset[str]:
    """Spell a language's list as tokens are. What is split may be ordinary words, and stays."""
    split = tokenizer_named(tokenizer)
    return frozenset(tokens[0] for tokens in map(split, listed) if len(tokens) == 1)


def _words_and_patterns(entries: list[Entry]) -> tuple[frozenset[str], frozenset[str]]:
    words = frozenset(each[0] for each in entries if len(each) == 1 and not is_pattern(each[0]))
    return words, frozenset("_".join(each) for each in entries if each) - words


def stop_list(
    tokenizer: str,
    language: str | None,
    own: Iterable[str] | None,
    keep_numbers: bool,
    keep_words: Iterable[str] = (),
) -> StopList:
    """Gather the stop words of some languages and the user's own, spelled as tokens will be."""
    always, if_even = _listed(language_for(tokenizer, language))
    dropped = [tokens_of(entry, tokenizer) for entry in own or ()]
    wanted = [tokens_of(entry, tokenizer) for entry in keep_words]
    words, patterns = _words_and_patterns(dropped)
    kept, kept_patterns = _words_and_patterns(wanted)
    return StopList(
        (words | _single_words(always, tokenizer)) - kept,
        tokenizer != "whitespace" and not keep_numbers,
        kept,
        patterns,
        kept_patterns,
        tuple(sorted({each for each in dropped + wanted if len(each) > 1})),
        _single_words(if_even, tokenizer) - kept,
    )


def for_token_lists(
    stop: StopList, terms: Sequence[str], language: str | None, keep_numbers: bool
) -> StopList:
    """Have a list drop from tokens what it would from text: any case, and a language's numbers."""
    fold = tokenizer_named(tokenizer_of(language, STANDARD)).fold
    kept = set(map(fold, stop.kept))

    def in_any_case(words: frozenset[str]) -> frozenset[str]:
        listed = set(map(fold, words)) - kept
        return frozenset(word for word in (*words, *terms) if listed and fold(word) in listed)

    is_named = bool(set(language_codes(language or "")) - {"none"})
    return replace(
        stop,
        words=in_any_case(stop.words),
        numbers=is_named and not keep_numbers,
        if_even=in_any_case(stop.if_even),
    )


def missed_language(frequencies: Mapping[str, float], stop: StopList) -> str | None:
    """Name a language whose stop words make up much of a text but are not being ignored."""
    fold = tokenizer_named(STANDARD).fold
    ignored = stop.words | stop.kept | stop.if_even
    missed = {}
    for language in sorted(stopwordsiso.langs()):
        short = _short_list(language) or frozenset()
        if 2 * len(short & ignored) > len(short):
            continue  # it is in use, and the rest of its long list was kept on purpose
        listed = _long_list(language)
        spellings = listed | set(fold("\n".join(listed)).split("\n"))
        missed[language] = sum(frequencies.get(word, 0) for word in spellings - ignored)
    best = max(missed, key=missed.__getitem__)
    return best if missed[best] > _MISSED_SHARE * sum(frequencies.values()) else None
