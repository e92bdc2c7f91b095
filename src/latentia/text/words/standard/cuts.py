"""Do most of the ``standard`` tokenizer's work on bytes, without changing its tokens.

"Word", "word," and "(word)" are three stretches between spaces, which Python would each have to
split. So a kernel first lowers the case, and puts a space for each sign that only separates. It
leaves alone any stretch with a sign of something harder: an address, an entity, a tag, a name such
as C++, or a character beyond ASCII. A sign too many costs only time.
"""

import string

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.compute.jit import kernel

#: Two marks with only letters, digits and hyphens between them.
_HARD_PAIRS = ("@.", "./", ":/", ":\\", "&;", "#;", "<>", "/>", "++")
#: Up to four characters, in any case, of which one is a mark.
_HARD_RUNS = (
    *(".com", ".org", ".edu", ".gov", "com.", "org.", "gov.", "co.", "ac.", "lto:", "doi:"),
    *("www.", *(f"ww{digit}." for digit in string.digits)),
    *("&amp", "&nbs", "&quo", "&lt", "&gt", "c#", "f#", "\x1b"),
)
_SPACE, _LETTER, _DIGIT, _FOREIGN, _MARK = 1, 2, 4, 8, 16
#: The marks that can be inside a token, and what they then have on both sides.
_JOINS = {
    "'": _LETTER,
    ".": _DIGIT,
    ",": _DIGIT,
    "-": _LETTER | _DIGIT,
    "_": _LETTER | _DIGIT | _MARK,
}


def _tables() -> tuple[Integers, Integers, Integers, Integers]:
    kinds, joins = np.full(256, _MARK, np.uint8), np.zeros(256, np.uint8)
    kinds[list(string.whitespace.encode())] = _SPACE
    kinds[list(string.ascii_letters.encode())] = _LETTER
    kinds[list(string.digits.encode())] = _DIGIT
    kinds[128:] = _FOREIGN
    joins[list(map(ord, _JOINS))] = list(_JOINS.values())
    pairs = np.zeros((256, 256), np.uint8)
    for first, second in map(str.encode, _HARD_PAIRS):
        pairs[first, second] = 1
    runs = [(256 ** len(run) - 1, int.from_bytes(run.encode())) for run in _HARD_RUNS]
    return kinds, joins, pairs, np.array(runs, np.uint32).T.copy()


_TABLES = _tables()


def cut(text: bytes) -> Integers:
    """Return a text that ends in a space, with the same tokens in simpler stretches.

    >>> cut(b"(Don't) STOP--at 3.5: C++, A@b.org ").tobytes().split()
    [b"don't", b'stop', b'at', b'3.5', b'C++,', b'A@b.org']
    """
    result = np.empty(len(text), np.uint8)
    _cut(np.frombuffer(text, np.uint8), *_TABLES, result)
    return result


@kernel
def _cut(
    text: Integers,
    kinds: Integers,
    joins: Integers,
    pairs: Integers,
    runs: Integers,
    result: Integers,
) -> None:
    first = window = mark = n_hard = 0
    kind, last_mark = np.uint8(_SPACE), -4
    for place in range(len(text)):
        byte, before = text[place], kind
        kind = kinds[byte]
        result[place] = lowered = byte | (kind & _LETTER) << 4
        window = window << 8 | lowered
        if kind == _MARK:
            if not (before & joins[byte] and kinds[text[place + 1]] & joins[byte]):
                result[place] = ord(" ")
            if byte != ord("-"):
                n_hard += pairs[mark, byte]
                mark, last_mark = byte, place
        n_hard += kind == _FOREIGN
        if place < last_mark + 4:
            for run in range(runs.shape[1]):
                n_hard += np.uint32(window & runs[0, run]) == runs[1, run]
        if n_hard and kind == _SPACE:
            for earlier in range(first, place):
                result[earlier] = text[earlier]
            n_hard = 0
        if kind == _SPACE:
            first, mark = place + 1, 0
