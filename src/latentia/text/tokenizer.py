"""Split text into tokens.

A model file stores its tokenizer by name, so what a name does must never change. A different rule
needs a new name.
"""

import string
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain

import regex

from latentia.core.errors import LatentiaError

Tokenizer = Callable[[str], list[str]]

# Soft hyphens, word joiners, direction marks and variation selectors; not the joiners of Persian
# and Indic spelling, nor the zero-width space, which ends a word.
_INVISIBLE = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}--[\u200b-\u200d]]")
_TOKEN = regex.compile(
    r"""(?V1x)
      [\p{Han}\p{Hiragana}] \p{M}*
    | \p{Word_Break=Katakana} [\p{Word_Break=Katakana}\p{M}]*
    | (?: [cdjlmnst] | qu | un | [ds]?all | [dn]ell | sull ) (?= '[aeiouhyàâéèêîôœ] )  # l'eau
    | (?<run> [[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Word_Break=Katakana}]]
              [[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Word_Break=Katakana}]]* )
      (?: (?: _+ | [\u200c\u200d]
            | (?<=[\p{L}\p{M}]) ['·״] (?=\p{L})
            | (?<=\p{N}) [.,] (?=\p{N}) ) (?&run) )*
    | \p{Regional_Indicator}{2}
    | (?=\p{Emoji_Presentation}) \X
    """
)
_COLOUR_CODE = regex.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # left in text copied from a terminal


def _split_chunk(chunk: str) -> Sequence[str]:
    bare = chunk.strip(string.punctuation)
    if bare.isascii() and bare.isalnum():  # most words need no pattern
        return (bare,)
    return [match[0] for match in _TOKEN.finditer(bare)]


def folded(text: str) -> str:
    """Return text in the spelling that the Unicode tokenizer gives its tokens."""
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = text.replace("’", "'").replace("İ", "i")  # lower() would add a second dot
    return text.lower()


def _unicode_words(text: str) -> list[str]:
    return list(chain.from_iterable(map(_split_chunk, folded(text).split())))


_HAN = regex.compile(r"([\p{Han}]+)")
_UNSPACED = regex.compile(
    r"([\p{Han}\p{Hiragana}\p{Word_Break=Katakana}\p{Line_Break=Complex_Context}]+)"
)
_LETTER = regex.compile(r"[\p{L}\p{N}]")


def _jieba(run: str) -> Iterable[str]:
    import rjieba

    return list(rjieba.cut(run))


def _icu(run: str) -> Iterable[str]:
    from icu4py.breakers import WordBreaker

    return WordBreaker(run, "ja")


def _segmented(
    runs: regex.Pattern[str], cut: Callable[[str], Iterable[str]], text: str
) -> list[str]:
    """Split like the Unicode tokenizer, but hand each run of an unspaced script to ``cut``."""
    tokens: list[str] = []
    for place, piece in enumerate(runs.split(folded(text))):
        if place % 2:
            tokens += filter(_LETTER.search, cut(piece))
        else:
            tokens += chain.from_iterable(map(_split_chunk, piece.split()))
    return tokens


# Only ASCII white space separates: a no-break space inside a finished token is part of it.
_between_spaces: Tokenizer = regex.compile(r"[^ \t\n\r\f\v]+").findall

_TOKENIZERS: dict[str, Tokenizer] = {
    "unicode": _unicode_words,
    "whitespace": _between_spaces,
    "jieba": partial(_segmented, _HAN, _jieba),
    "icu": partial(_segmented, _UNSPACED, _icu),
}


def language_codes(language: str) -> list[str]:
    """Return the languages of a setting such as "de,en" or "zh-CN"."""
    return [regex.split("[-_]", code)[0] for code in language.lower().replace(",", " ").split()]


def tokenizer_of(language: str | None) -> str:
    """Name the tokenizer for texts in some languages."""
    codes = language_codes(language or "")
    return "icu" if {"ja", "th"} & set(codes) else "jieba" if "zh" in codes else "unicode"


def unsegmented(frequencies: Mapping[str, float]) -> str | None:
    """Give advice if the Unicode tokenizer's tokens are largely of a script without spaces."""
    total = sum(frequencies.values())
    foreign = [(word, count) for word, count in frequencies.items() if not word.isascii()]
    for script, share, option in (
        (r"\p{Hiragana}", 0.1, "--language ja"),
        (r"\p{Han}", 0.2, "--language zh"),
        (r"\p{Thai}", 0.2, "--language th"),
        (r"\p{Line_Break=Complex_Context}", 0.2, "--tokenizer icu"),
    ):
        found = regex.compile(script).match
        if sum(count for word, count in foreign if found(word)) > share * total:
            return f"Much of the text has no spaces between its words. Try {option}."
    return None


def tokenizer_named(name: str) -> Tokenizer:
    """Return the function that a tokenizer's name stands for.

    >>> tokenizer_named("unicode")("Don’t STOP: naïve, 3.5 東京!")
    ["don't", 'stop', 'naïve', '3.5', '東', '京']
    >>> tokenizer_named("jieba")("味道很好, OK")
    ['味道', '很', '好', 'ok']
    """
    if name not in _TOKENIZERS:
        raise LatentiaError(f"Unknown tokenizer {name!r}. Choose from {', '.join(_TOKENIZERS)}.")
    return _TOKENIZERS[name]


def tokenizer_for(vocabulary: Sequence[str]) -> str:
    """Name the tokenizer that suits a vocabulary made elsewhere."""
    sample = vocabulary[:: len(vocabulary) // 1000 + 1]
    intact = sum(_unicode_words(word) == [word] for word in sample)
    return "unicode" if intact >= 0.9 * len(sample) else "whitespace"
