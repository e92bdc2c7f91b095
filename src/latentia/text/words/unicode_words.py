"""The ``unicode`` tokenizer, and those built on it for scripts without spaces. It is frozen."""

import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import regex

# Soft hyphens, word joiners, direction marks and variation selectors; not the joiners of Persian
# and Indic spelling, nor the zero-width space, which ends a word.
_INVISIBLE = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}--[\u200b-\u200d]]")
TOKEN = regex.compile(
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
COLOUR_CODE = regex.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # left in text copied from a terminal


def split_chunk(chunk: str) -> Sequence[str]:
    """Split a folded stretch between spaces."""
    bare = chunk.strip(string.punctuation)
    if bare.isascii() and bare.isalnum():  # most words need no pattern
        return (bare,)
    return [match[0] for match in TOKEN.finditer(bare)]


def folded(text: str) -> str:
    """Return text in the spelling that the Unicode tokenizer gives its tokens."""
    if "\x1b" in text:
        text = COLOUR_CODE.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = text.replace("’", "'").replace("İ", "i")  # lower() would add a second dot
    return text.lower()


def split_cased(text: str) -> list[str]:
    """Split as :func:`split` does, but keep the capitals."""
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("’", "'")
    return list(chain.from_iterable(map(split_chunk, plain.split())))


def split(text: str) -> list[str]:
    """Return the runs of letters, marks and digits, and the emoji."""
    return list(chain.from_iterable(map(split_chunk, folded(text).split())))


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


_SEGMENTERS = {"jieba": (_HAN, _jieba), "icu": (_UNSPACED, _icu)}


def segmented(segmenter: str, split_rest: Callable[[str], Iterable[str]], text: str) -> list[str]:
    """Split a folded text, and hand each run of an unspaced script to a dictionary."""
    runs, cut = _SEGMENTERS[segmenter]
    tokens = list[str]()
    for place, piece in enumerate(runs.split(text)):
        if place % 2:
            tokens += filter(_LETTER.search, cut(piece))
        else:
            tokens += chain.from_iterable(map(split_rest, piece.split()))
    return tokens
