"""The ``standard`` tokenizer: the words of ``unicode``, in text as it comes from the web.

Addresses go, and the ways to type one word become one spelling. Models depend on every rule here.
"""

import re
import string
import unicodedata

import regex

from latentia.text.words import markup, unicode_words
from latentia.text.words.standard import hyphens, korean

#: The rule by which a hyphen separates words as a space does.
SPLIT_HYPHENS = "split-hyphens"

# An address ends at a bracket that it did not open, and where a script without spaces goes on.
_IN_URL = (
    r"""[^\s<>"()\[\]“”«»…—\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"""
    r"\u3000-\u303f\uff00-\uffef\p{Emoji_Presentation}]"
)
_REST = rf"(?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\](?=[=&\[])|(?<=[/=_])[\p{{L}}]++)*+"
_DOMAINS = (
    "com|org|net|edu|gov|mil|int|info|biz|io|ai|app|dev|co|ly|me|be|gl|gg|tv|fm|tt|to|us|uk|ca|au"
    "|nz|de|fr|es|it|nl|ch|at|eu|se|dk|fi|pl|cz|ru|ua|tr|ir|il|in|cn|jp|kr|tw|br|mx|ar|za|st|ms"
)
_ADDRESS = regex.compile(
    rf"""(?i: (?:https?|s?ftps?|(?<![a-z0-9])[a-z][a-z0-9]{{1,15}}):(?://|\\/\\/) | https?:/?…
            | (?<![a-z0-9])(?:www\d?\.(?=\w)|mailto:|doi:10\.) ) {_REST}
      | (?<![A-Za-z0-9_.%+-]) [A-Za-z0-9_.%+-]++ @ [A-Za-z0-9-]++ (?:\.[A-Za-z0-9-]++)++
        (?<=[A-Za-z]{{2}})
      | (?<![A-Za-z0-9-]|[A-Za-z0-9-]\.) (?:[A-Za-z0-9-]++\.)++ (?:{_DOMAINS}) (?::\d++)? / {_REST}
    """,
    regex.VERBOSE,
)

_PICTURE = r"[\p{Emoji_Presentation}[\p{Emoji}&&[\u2600-\U0010ffff]--[〰〽]]]"
_UNSEEN = regex.compile(
    rf"""(?V1x)
      (?: \U0001f3f4 [\U000e0020-\U000e007f]+ ) (*SKIP)(*FAIL)  # the flag of a region
    | \u200d (?!{_PICTURE})
    | [[\p{{Default_Ignorable_Code_Point}}\p{{Emoji_Modifier}}\u20e3]--[\u200b\u200d]]
    """
)
# Arabic vowel marks and the stretching stroke, Hebrew points, stress marks, and a dot on an i.
_MARKS = regex.compile(
    r"(?V1)[[\p{Mn}&&[\u0591-\u05c7\u0610-\u06ed\u08d3-\u08ff]]\u0640]"
    r"|(?<=\p{Cyrillic})\u0301|(?<=i)\u0307"
)
_GERSHAYIM = regex.compile(r'(?<=\p{Hebrew})(?:"|\'\')(?=\p{Hebrew})')
_TRADEMARK = regex.compile("[™℠]")
_APOSTROPHE = regex.compile("[’‘ʼ´׳]")
_ARABIC_LETTER = regex.compile(r"[\u0600-\u06ff]").search
_DIGITS = "٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹٫٬", "01234567890123456789.,"
_ARABIC = str.maketrans("أإآٱکیىةۀ" + _DIGITS[0], "ااااكييهه" + _DIGITS[1])
_PERSIAN = str.maketrans("أإٱكيىةۀ" + _DIGITS[0], "اااکییهه" + _DIGITS[1])

_TOKEN = regex.compile(
    rf"""(?V1x)
      (?: [cgj] | vc | clang | notepad | libc | libstdc ) \+\+ (?![a-z+])
    | [cf] \# (?![a-z])
    | (?<![a-z0-9-]|[a-z0-9]\.) (?: [a-z0-9-]++ \. )++
      (?: com | org | edu | gov | (?<=(?:co|ac|com|org|gov)\.) [a-z][a-z] ) (?![a-z0-9])
    | \p{{Regional_Indicator}}{{2}}
    | {_PICTURE} [\U000e0020-\U000e007f]* (?: \u200d {_PICTURE} )*
    | """
    + unicode_words.TOKEN.pattern.removeprefix("(?V1x)")
)
# What that pattern comes to in ASCII, where the standard library's engine is several times faster.
_ASCII_TOKEN = re.compile(
    r"""(?x)
      (?: [cgj] | vc | clang | notepad | libc | libstdc ) \+\+ (?![a-z+])
    | [cf] \# (?![a-z])
    | (?<![a-z0-9-]) (?<![a-z0-9]\.) (?: [a-z0-9-]++ \. )++
      (?: com | org | edu | gov | (?: (?<=co\.|ac\.) | (?<=com\.|org\.|gov\.) ) [a-z][a-z] )
      (?![a-z0-9])
    | (?: [cdjlmnst] | qu | un | [ds]?all | [dn]ell | sull ) (?= '[aeiouhy] )
    | [A-Za-z0-9]++
      (?: (?: _++ | (?<=[A-Za-z]) ' (?=[A-Za-z]) | (?<=[0-9]) [.,] (?=[0-9]) ) [A-Za-z0-9]++ )*+
    """
)
_is_one_run = re.compile(r"[a-z0-9'_-]++|[0-9.,]++").fullmatch
_EDGES = string.punctuation.replace("+", "").replace("#", "")


def _may_have_address(text: str) -> bool:
    return "/" in text or "@" in text or "ww" in text or "WW" in text or ":…" in text


def _without_addresses(text: str) -> str:
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if _may_have_address(line):
            chunks = (
                _ADDRESS.sub(" ", c) if ("." in c or ":" in c) and _may_have_address(c) else c
                for c in line.split()
            )
            lines[number] = " ".join(chunks)
    return "\n".join(lines)


class StandardWords:
    """The tokenizer, after tags are gone, with the ``rules`` of some languages."""

    def __init__(self, rules: frozenset[str]) -> None:
        self._turkish, self._korean = "tr" in rules, "ko" in rules
        self._letters = _PERSIAN if "fa" in rules else _ARABIC
        self._segmenter = min(rules & {"icu", "jieba"}, default=None)
        self._clitics = "clitics" in rules
        self.keeps_compounds = SPLIT_HYPHENS not in rules
        self.has_plain_ascii = not (self._turkish or self._korean or self._segmenter)

    def fold(self, text: str) -> str:
        """Return text in the spelling of its tokens."""
        if not text.isascii():
            text = _APOSTROPHE.sub("'", _TRADEMARK.sub(" ", _UNSEEN.sub("", text)))
            text = _GERSHAYIM.sub("״", _MARKS.sub("", unicodedata.normalize("NFKC", text)))
            text = text.replace("İ", "i")  # lower() would add a second dot
            if self.keeps_compounds:
                text = text.replace("\u2010", "-")
            if _ARABIC_LETTER(text):
                text = text.translate(self._letters)
        return (text.replace("I", "ı") if self._turkish else text).lower()

    def split(self, text: str) -> list[str]:
        """Return the tokens."""
        # Most stretches between spaces are one plain word.
        bare = text.strip(".,!?()[]'\"*->;|`_{}=")
        if bare.isalnum() and bare.isascii() and not self._turkish:
            return [bare.lower()]
        if self.has_plain_ascii and _is_one_run(text):  # which has no address or entity
            return self._split_folded(text)
        if "\x1b" in text:
            text = unicode_words.COLOUR_CODE.sub("", text)
        text = markup.decoded(text)
        text = self.fold(_without_addresses(text) if _may_have_address(text) else text)
        if self._segmenter:
            tokens = unicode_words.segmented(self._segmenter, self._split_folded, text)
        else:
            tokens = self._split_folded(text)
        if self._turkish:  # a name's endings follow an apostrophe
            tokens = [token.partition("'")[0] for token in tokens]
        return list(map(korean.without_particles, tokens)) if self._korean else tokens

    def _split_folded(self, text: str) -> list[str]:
        tokens: list[str] = []
        for chunk in text.split():
            bare = chunk if chunk.isalpha() else chunk.strip(_EDGES)
            if "-" in bare and self.keeps_compounds:
                tokens += self._compounds(bare)
            elif not bare.isascii():
                tokens += [match[0] for match in _TOKEN.finditer(bare)]
            elif bare.isalnum():  # most words need no pattern
                tokens.append(bare)
            elif bare:
                tokens += _ASCII_TOKEN.findall(bare)
        return tokens

    def _compounds(self, chunk: str) -> list[str]:
        if not chunk.isascii():
            return hyphens.compounds(_TOKEN.finditer(chunk), self._clitics)
        parts = chunk.split("-")
        if all(map(str.isalpha, parts)):  # most need no pattern
            return hyphens.words_of(parts, self._clitics)
        if all(map(str.isdecimal, parts)):
            return parts
        return hyphens.compounds(_ASCII_TOKEN.finditer(chunk), self._clitics)
