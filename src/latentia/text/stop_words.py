"""Which tokens a bag-of-words model ignores."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import regex
import stopwordsiso

from latentia.core.errors import LatentiaError
from latentia.io.files import TextFile
from latentia.text.tokenizer import language_codes, tokenizer_named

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


@dataclass(frozen=True)
class StopList:
    """Words to ignore, and whether numbers are ignored too."""

    words: frozenset[str] = frozenset()
    numbers: bool = False

    def __contains__(self, word: str) -> bool:
        return word in self.words or (self.numbers and _NUMBER.fullmatch(word) is not None)


def _listed(language: str) -> set[str]:
    if not stopwordsiso.has_lang(language):
        raise LatentiaError(
            f"No stop words for the language {language!r}. Choose from "
            f"{', '.join(sorted(stopwordsiso.langs()))} or none, or give your own stop words."
        )
    words = stopwordsiso.stopwords(language)
    return words - set(_ENGLISH_CONTENT.split()) if language == "en" else words


def stop_list(
    tokenizer: str,
    language: str | None,
    own: str | os.PathLike[str] | Iterable[str] | None,
    keep_numbers: bool,
) -> StopList:
    """Gather the stop words of some languages and the user's own, spelled as tokens will be."""
    natural = tokenizer != "whitespace"
    if language is None:
        language = "en" if natural else "none"
    entries: set[str] = set()
    for code in language_codes(language):
        entries |= set() if code == "none" else _listed(code)
    split = tokenizer_named(tokenizer)
    # A listed phrase would take its parts with it, and they may be ordinary words.
    words = {tokens[0] for tokens in map(split, entries) if len(tokens) == 1}
    if isinstance(own, str | os.PathLike):
        own = [line for line in TextFile(Path(own)).lines() if not line.startswith("# ")]
    words.update(token for entry in (() if own is None else own) for token in split(entry))
    return StopList(frozenset(words), numbers=natural and not keep_numbers)


def missed_language(frequencies: Mapping[str, float], stop: StopList) -> str | None:
    """Name a language whose stop words make up much of a text but are not being ignored."""
    missed = {
        language: sum(frequencies.get(word, 0) for word in _listed(language) - stop.words)
        for language in sorted(stopwordsiso.langs())
    }
    best = max(missed, key=missed.__getitem__)
    return best if missed[best] > 0.15 * sum(frequencies.values()) else None
