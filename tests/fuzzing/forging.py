"""Change a file. A stored one is signed again, so that a fuzzer gets past its checksum."""

import copy
import hashlib
import io
import re
import zipfile

import numpy as np

from latentia.core.storage import model_file
from latentia.core.storage.records import Stored

GONE = object()
VALUES = [
    *(GONE, None, True, 0, 1, -1, 2, 0.5, 1e-320, 1e308, -1e308, 10**12, 10**30, 10**400),
    *("", "x", "\ud800", "\x1b[2J", "{0}", [], {}, [[]], [0], ["x"], [[0, 0]], [{}], {"x": 0}),
]
PIECES = [*(bytes([code]) for code in b"\0\xff\"'\n\r,\t:-{["), b"\xff\xfe", b"9" * 30]
PIECES += [b"sep=", b"null", "²".encode()]
XML_VALUES = [
    *PIECES,
    *b"A0 A1:XFD1048576 XFD1048576 ZZZZZZZZ1 B4294967296 1048577 4294967295 -1 0 14 1e999".split(),
    *b"nan s n b d e str inlineStr #REF! &#0; &x; < hidden ../x 9999-99-99".split(),
]
RESHAPINGS = [
    lambda array: GONE,
    lambda array: array[:0],
    lambda array: array[1:],
    lambda array: array[..., :0],
    lambda array: array[..., 1:],
    lambda array: array[::-1],
    lambda array: array[None],
    lambda array: array[..., None],
    lambda array: array.T,
    lambda array: array.ravel(),
    lambda array: -array.astype(float),
    *(lambda array, kind=kind: array.astype(kind) for kind in ("?", "u1", "i8", "f2", "f4", "f8")),
    *(
        lambda array, value=value: np.full(array.shape, value).astype(array.dtype)
        for value in (0, -1, 1e-320, 2**31 - 1, 1e38, 1e308, np.nan, np.inf)
    ),
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 1, 3, 20, 200])
        content = content[:start] + rng.choice([b"", rng.randbytes(1), *PIECES]) + content[stop:]
    return content


def places(tree, path=()):
    """Yield the path to every value, with only the first and the last item of a list."""
    yield path
    if isinstance(tree, dict | list) and tree:
        for key in tree if isinstance(tree, dict) else sorted({0, len(tree) - 1}):
            yield from places(tree[key], (*path, key))


def replace(tree, path, value):
    for key in path[:-1]:
        tree = tree[key]
    if value is GONE:
        del tree[path[-1]]
    else:
        tree[path[-1]] = copy.deepcopy(value)


def forged(stored, steps):
    """Return a model file in which each pair of bytes has picked a place and its new value."""
    tree = copy.deepcopy(vars(stored))
    for place, choice in zip(steps[:6:2], steps[1:6:2], strict=False):
        paths = [path for path in places(tree) if path and path != ("arrays",)]
        path = paths[place % len(paths)]
        if path[0] == "arrays":
            with np.errstate(all="ignore"):
                value = RESHAPINGS[choice % len(RESHAPINGS)](tree["arrays"][path[1]])
        else:
            value = VALUES[choice % len(VALUES)]
        replace(tree, path, None if value is GONE and len(path) == 1 else value)
    return model_file.serialise(Stored(**tree))


def reworded(xml, steps):
    """Return XML in which each pair of bytes has picked a value and its new text."""
    parts = re.split(rb'((?<==")[^"]*|(?<=>)[^<]+)', xml)
    for place, choice in zip(steps[:12:2], steps[1:12:2], strict=False):
        parts[1 + 2 * (place % (len(parts) // 2))] = XML_VALUES[choice % len(XML_VALUES)]
    return b"".join(parts)


def with_checksum(body):
    """Return a compressed file."""
    return body + hashlib.sha256(body).digest()[:8]


def with_part(workbook, name, content):
    """Return a workbook in which one part has other contents."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(stream, "w") as target:
        for each in source.namelist():
            target.writestr(each, content if each == name else source.read(each))
    return stream.getvalue()
