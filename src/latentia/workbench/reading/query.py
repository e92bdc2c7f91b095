"""Read a search as a report does.

This is the twin of the report's search.js, function for function. A test gives both the same
queries and documents.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import regex

from latentia.text.words.tokenizer import tokenizer_named

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = regex.compile(f"[{_SCRIPTS}]")
_SPACED = regex.compile(rf"(?![{_SCRIPTS}])[\p{{L}}\p{{N}}]")
_HANGUL = regex.compile(r"\p{Hangul}")
_APOSTROPHE = regex.compile("[’‘ʼ´׳]")
_ARABIC = dict(zip("أإٱکیىةۀ", "اااكييهه", strict=True))
_UNSEEN = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f"
    r"\u0670]|(?<=\p{Cyrillic})\u0301|(?<=i)\u0307"
)
_DISTINCT = regex.compile(
    r"re-(sign|cover|creat|form|sent|sort|leas|serv|press|treat)(|e|e?s|ed|ing|ion)|co-ops?"
)
_TERM = regex.compile(r'["“”„]([^"“”]+)["“”]|[^\s"“”]+')
_STEM = regex.compile(r"([^*]+)\*[.,;:!?)]*")
_SIGNED = regex.compile(r"[(\[{'«]*([\p{Sc}#@§]*)(.*?)([\p{Sc}%‰°]*)[)\]}'».,;:!?]*")
_BETWEEN_PARTS = regex.compile(
    r"(?:(?![_']|(?<=[0-9])[.,](?=[0-9])|(?<=[\p{L}\p{N}])[-\u2010](?=[\p{L}\p{N}]))"
    r"[\p{P}\p{Sm}\p{Sc}°])+"
)

# The rest is in the syntax of RE2, which looks neither ahead nor behind, and takes linear time.
_JOINT = r"(?:[-\x{2010}¬⸗]?[ \t]*[\r\n\f]\s*|[-\x{2010}])?"
_LETTER = rf"[^\pP\pS\pZ\pC{_SCRIPTS}]"
_EDGE = rf"[^\pL\pN\pM]|[{_SCRIPTS}]"
_PLAIN_EDGE = rf"[^\pL\pN\pM.,]|[{_SCRIPTS}]"


class Word(NamedTuple):
    """The index has the ``word``, or one that starts so. The text shows it as ``written``."""

    word: str
    written: str
    is_start: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return it as the report's scripts take it."""
        return {"word": self.word, "written": self.written, "isStart": self.is_start}


#: Words in a row.
Term: TypeAlias = list[Word]
#: Whether the documents have a word or, given True, one that starts so.
Has: TypeAlias = Callable[[str, bool], bool]


def needs_text(term: Term) -> bool:
    """Return whether the index alone cannot tell which documents have a term."""
    return len(term) > 1 or term[0].written != term[0].word


def _longest_first(pieces: list[str], joint: str, has: Has) -> list[str]:
    found = []
    while pieces:
        sizes = (n for n in range(len(pieces), 1, -1) if has(joint.join(pieces[:n]), False))
        found.append(joint.join(pieces[: (size := next(sizes, 1))]))
        pieces = pieces[size:]
    return found


def _words_of(typed: str, has: Has) -> list[str]:
    """Return something typed if it is known, or else its parts."""
    bare = regex.sub(r"^\p{P}+|\p{P}+$", "", typed)
    for whole in (typed, typed.rstrip(".,;:!?"), bare):
        if whole and has(whole, False):
            return [whole]
    words = []
    for part in filter(None, _BETWEEN_PARTS.split(bare)):
        for word in _longest_first(regex.split(r"[-\u2010]", part), "-", has):
            is_whole = has(word, False) or not _UNSPACED.search(word)
            words += [word] if is_whole else _longest_first(list(word), "", has)
    return words or [typed]


def _words_in(typed: str, has: Has) -> Term:
    """Read something without a space. A sign that the tokenizer drops stays in ``written``."""
    if has(typed, False):
        return [Word(typed, typed)]
    stem = (found := _STEM.fullmatch(typed)) and found[1]
    if stem and has(stem, True):
        return [Word(stem, stem, True)]
    rest = stem or typed
    before, core, after = found.groups() if (found := _SIGNED.fullmatch(rest)) else ("", "", "")
    if core and (before or after) and not has(before + core + after, False):
        rest = core
    else:
        before = after = ""
    parts = [rest] if stem and has(rest, True) else _words_of(rest, has)
    words = [Word(word, word) for word in parts]
    words[0] = words[0]._replace(written=before + words[0].written)
    words[-1] = words[-1]._replace(written=words[-1].written + after, is_start=bool(stem))
    return words


@dataclass(frozen=True)
class Spelling:
    """What searches take from the name of a ``tokenizer``."""

    tokenizer: str

    @property
    def _keeps_compounds(self) -> bool:
        return tokenizer_named(self.tokenizer).keeps_compounds

    def folded(self, text: str) -> str:
        """Return one spelling for the ways to type a text."""
        if "+tr" in self.tokenizer:
            text = text.replace("I\u0307", "i").replace("İ", "i").replace("I", "ı")
        if (text := text.lower()).isascii():
            return text
        text = unicodedata.normalize("NFKC", _APOSTROPHE.sub("'", text)).lower()
        text = _UNSEEN.sub("", text)
        for letter, usual in _ARABIC.items():
            text = text.replace(letter, usual)
        return text

    def key_of(self, word: str) -> str:
        """Return the spelling that a folded word shares with its other hyphenations."""
        if word.isalnum() or not self._keeps_compounds:
            return word
        word = word.replace("\u2010", "-")
        if _DISTINCT.fullmatch(word):
            return word
        return regex.sub(r"(?<=\p{Ll})-(?=[\p{Ll}0-9])", "", word)

    def key_of_start(self, start: str) -> str:
        """Do so for a word's start. A last hyphen stays, unless the tokenizer closes it up."""
        if not self._keeps_compounds:
            return start
        return regex.sub(r"(?<=^(?:co|non|pre|re))-|-(?=.)", "", start)

    def terms_of(self, query: str, has: Has) -> list[Term]:
        """Return a search's words, starts of words and phrases."""
        typed = ((found[1] or found[0]).split() for found in _TERM.finditer(self.folded(query)))
        terms = ([word for each in own for word in _words_in(each, has)] for own in typed)
        return list(filter(None, terms))

    def _source_of_word(self, word: str) -> str:
        source = regex.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", word)
        signs = r"(?<=^\\?[\p{Sc}§])(?=[0-9])|(?<=[0-9])(?=\\?[\p{Sc}%‰]$)"
        source = regex.sub(signs, " ?", source)  # $ 100, and 5 %
        if not self._keeps_compounds:
            return source
        joints = r"(?<=\p{Ll})(?:[-\u2010](?=[\p{Ll}0-9]|$)|(?=[\p{Ll}0-9]))"
        return regex.sub(joints, lambda _: _JOINT, source)

    def pattern_of(self, term: Term) -> str:
        """Return the pattern, for RE2, that finds a term in folded text."""
        parts: list[str] = []
        for _, written, is_start in term:
            parts += map(self._source_of_word, regex.split(r" +|(?<=[^_ ])_(?=[^_ ])", written))
            parts[-1] += f"{_LETTER}*" * is_start
        is_unspaced = any(_UNSPACED.search(word.written) for word in term)
        source = (r"[^\pL\pN]*" if is_unspaced else r"[^\pL\pN]+").join(parts)
        first, last = term[0].written[:1], term[-1].written[-1:]
        if regex.match("[0-9]", first):  # 100 is no part of 2.100
            source = rf"(?:^|{_PLAIN_EDGE}|(?:^|\D)[.,]){source}"
        elif _SPACED.match(first):
            source = f"(?:^|{_EDGE}){source}"
        if term[-1].is_start or not _SPACED.match(last) or _HANGUL.match(last):
            return source
        if regex.match("[0-9]", last):
            return rf"{source}(?:$|{_PLAIN_EDGE}|[.,](?:$|\D))"
        return f"{source}(?:$|{_EDGE})"
