"""Split text into tokens.

A model file stores its tokenizer by name, so what a name does must never change. A different rule
needs a new name.
"""

from __future__ import annotations

import string
import unicodedata
from collections.abc import Callable, Sequence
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


# Only ASCII white space separates: a no-break space inside a finished token is part of it.
_between_spaces: Tokenizer = regex.compile(r"[^ \t\n\r\f\v]+").findall

_TOKENIZERS: dict[str, Tokenizer] = {"unicode": _unicode_words, "whitespace": _between_spaces}


def tokenizer_named(name: str) -> Tokenizer:
    """Return the function that a tokenizer's name stands for.

    >>> tokenizer_named("unicode")("Don’t STOP: naïve, 3.5 東京!")
    ["don't", 'stop', 'naïve', '3.5', '東', '京']
    """
    if name not in _TOKENIZERS:
        raise LatentiaError(f"Unknown tokenizer {name!r}. Choose {' or '.join(_TOKENIZERS)}.")
    return _TOKENIZERS[name]


def tokenizer_for(vocabulary: Sequence[str]) -> str:
    """Name the tokenizer that suits a vocabulary made elsewhere."""
    sample = vocabulary[:: len(vocabulary) // 1000 + 1]
    intact = sum(_unicode_words(word) == [word] for word in sample)
    return "unicode" if intact >= 0.9 * len(sample) else "whitespace"
