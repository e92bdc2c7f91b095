"""The tokenizers by name, and which one suits a language or a vocabulary.

A name lists a tokenizer's rules, as in "standard+tr", and a model file stores it. So a rule must
never change: a different one needs a new name, which the migration of older files gives them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import regex

from latentia.core.errors import LatentiaError, option, warn
from latentia.text.words import defaults, markup, unicode_words
from latentia.text.words.standard import hyphens
from latentia.text.words.standard.words import SPLIT_HYPHENS, StandardWords
from latentia.text.words.unicode_words import folded

STANDARD = "standard"
_SPLITTING = f"{STANDARD}+{SPLIT_HYPHENS}"
#: What "standard" adds for some languages, as in "standard+tr". Of the first two, one is taken.
_RULES = {
    "icu": {"ja", "th"},
    "jieba": {"zh"},
    "fa": {"fa", "ur", "ku"},
    "ko": {"ko"},
    "tr": {"tr"},
    "clitics": {"fr", "pt", "gl", "ca"},
}


@dataclass(frozen=True)
class Tokenizer:
    """A function from a text to its tokens."""

    #: The tokens of a prepared text. They never depend on what lies beyond a space.
    words: Callable[[str], list[str]]
    #: A text in the spelling of its tokens.
    fold: Callable[[str], str] = str
    skips_tags: bool = False
    #: Whether a word with a hyphen is one token, and the same word as without it.
    keeps_compounds: bool = False
    #: Whether it takes ASCII as "standard" does, so that :mod:`.standard.cuts` may go before it.
    allows_cuts: bool = False

    def prepared(self, text: str) -> str:
        """Do the steps that look beyond spaces: take out tags, and mend broken words."""
        text = markup.without_tags(text) if self.skips_tags else text
        return hyphens.mended(text) if self.keeps_compounds else text

    def keys(self, words: Iterable[str]) -> list[str]:
        """Return for each token the spelling that it shares with its other hyphenations."""
        return list(map(hyphens.closed, words) if self.keeps_compounds else words)

    def __call__(self, text: str) -> list[str]:
        """Return the tokens."""
        return self.words(self.prepared(text))


def _segmented(segmenter: str, text: str) -> list[str]:
    return unicode_words.segmented(segmenter, unicode_words.split_chunk, folded(text))


_PLAIN = {
    "unicode": Tokenizer(unicode_words.split, folded),
    # Only ASCII white space separates: a no-break space inside a finished token is part of it.
    "whitespace": Tokenizer(regex.compile(r"[^ \t\n\r\f\v]+").findall),
    "jieba": Tokenizer(partial(_segmented, "jieba"), folded),
    "icu": Tokenizer(partial(_segmented, "icu"), folded),
}


@cache
def tokenizer_named(name: str) -> Tokenizer:
    """Return the function that a tokenizer's name stands for.

    >>> tokenizer_named("standard")("<p>Don&#39;t STOP: C++ at https://example.org")
    ["don't", 'stop', 'c++', 'at']
    >>> tokenizer_named("unicode")("Don’t STOP: naïve, 3.5 東京!")
    ["don't", 'stop', 'naïve', '3.5', '東', '京']
    >>> tokenizer_named("jieba")("味道很好, OK")
    ['味道', '很', '好', 'ok']
    """
    if name in _PLAIN:
        return _PLAIN[name]
    base, *rules = str(name).split("+")
    if base != STANDARD or not set(rules) <= {*_RULES, SPLIT_HYPHENS}:
        raise LatentiaError(
            f"Unknown tokenizer {name!r}. Choose from {', '.join([STANDARD, *_PLAIN])}."
        )
    standard = StandardWords(frozenset(rules))
    return Tokenizer(
        standard.split, standard.fold, True, standard.keeps_compounds, standard.has_plain_ascii
    )


def language_codes(language: str) -> list[str]:
    """Return the languages of a setting such as "de,en" or "zh-CN"."""
    return [regex.split("[-_]", code)[0] for code in language.lower().replace(",", " ").split()]


def tokenizer_of(
    language: str | None, asked: str | None = None, documents: Iterable[object] = ()
) -> str:
    """Name the tokenizer for some documents, with the rules of their languages."""
    if asked is None and are_token_lists(documents):
        return "whitespace"
    codes = set(language_codes(language or ""))
    rules = [rule for rule, languages in _RULES.items() if languages & codes]
    standard = "+".join([STANDARD, *(r for r in rules if r != "jieba" or "icu" not in rules)])
    name = defaults.current().tokenizer if asked is None else str(asked)
    if asked is None and name == "unicode":  # as a default, it too follows the language
        return forerunner(standard)
    if name == STANDARD and SPLIT_HYPHENS in defaults.current().tokenizer:
        name = _SPLITTING
    if name == _SPLITTING:
        return f"{standard.removesuffix('+clitics')}+{SPLIT_HYPHENS}"
    return standard if name == STANDARD else name


def are_token_lists(documents: Iterable[object]) -> bool:
    """Tell token lists from texts. Empty documents have no say, and a mixture gets a warning."""
    kinds = [isinstance(document, str) for document in documents if document]
    n_texts = sum(kinds)
    n_lists = len(kinds) - n_texts
    if n_texts and n_lists:
        how = "at white space alone" if n_lists > n_texts else "as usual"
        warn(
            f"{n_texts:,} documents are texts and {n_lists:,} are lists of tokens. The lists are "
            f"taken as they are, and the texts are split {how}. Name a tokenizer to choose."
        )
    return n_lists > n_texts


def forerunner(name: str) -> str:
    """Name the plain tokenizer that a standard one adds its rules to. Others stay."""
    base, *rules = name.split("+")
    return next((r for r in rules if r in _PLAIN), "unicode") if base == STANDARD else name


def unsegmented(frequencies: Mapping[str, float]) -> str | None:
    """Give advice if the tokens are largely of a script without spaces."""
    total = sum(frequencies.values())
    foreign = [(word, count) for word, count in frequencies.items() if not word.isascii()]
    for script, share, remedy in (
        (r"\p{Hiragana}", 0.1, option("language", "ja")),
        (r"\p{Han}", 0.2, option("language", "zh")),
        (r"\p{Thai}", 0.2, option("language", "th")),
        (r"\p{Line_Break=Complex_Context}", 0.2, option("tokenizer", "standard+icu")),
    ):
        found = regex.compile(script).match
        if sum(count for word, count in foreign if found(word)) > share * total:
            return f"Much of the text has no spaces between its words. Try {remedy}."
    return None


def tokenizer_for(vocabulary: Sequence[str]) -> str:
    """Name the tokenizer that suits a vocabulary made elsewhere."""
    sample = vocabulary[:: len(vocabulary) // 1000 + 1]
    standard = tokenizer_named(STANDARD)
    intact = sum([word] in (unicode_words.split(word), standard(word)) for word in sample)
    if intact < 0.9 * len(sample):
        return "whitespace"
    odd = [word for word in vocabulary[:100_000] if not (word.isascii() and word.isalnum())]
    odd = odd[:: len(odd) // 5000 + 1]
    names = "unicode", _SPLITTING, STANDARD
    return max(names, key=lambda name: sum(tokenizer_named(name)(w) == [w] for w in odd))
