"""Read and write vectors as GloVe text, word2vec text and word2vec binary."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, warn
from latentia.core.validation import check_choice
from latentia.io.files import TextFile
from latentia.io.writing.names import check_name, replacing_packed

FORMATS = ("glove", "word2vec", "word2vec-binary")
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)? *(\d{1,12})[ \t]+(\d{1,6})\s*")
_UNWRITABLE = re.compile("^$|[ \t\n\r\ud800-\udfff]")
_MAX_BYTES_PER_WORD = 1 << 20  # so that a file with no spaces is not held whole
_UNDECODED = re.compile("[\udc80-\udcff]")
#: A word such as "café" in a Western code page, whose last letter could start a UTF-8 character.
_WESTERN = re.compile(rb"[\x00-\x7f]*[\xdf-\xe1\xe3-\xef\xf1-\xf4]")


def write(path: Path, words: Sequence[str], vectors: Floats, format: str) -> None:
    """Write the vectors. Nine digits give every float32 back exactly."""
    format = check_choice("format", format, FORMATS)
    usual = ".bin" if format == "word2vec-binary" else ".txt"
    check_name(path, f"the {format} format", usual)
    if (word := next(filter(_UNWRITABLE.search, words), None)) is not None:
        raise LatentiaError(
            f"The word {word[:40]!r} cannot be written in a format whose fields end at white "
            "space. Export csv instead, or join such words with underscores before the fit."
        )
    numbers = b" %.9g" * vectors.shape[1]
    with replacing_packed(path, ".txt") as stream, progress.task("Writing", len(words)) as advance:
        if format != "glove":
            stream.write(b"%d %d\n" % vectors.shape)
        for word, vector in zip(words, vectors.astype("<f4"), strict=True):
            binary = format == "word2vec-binary"
            values = b" " + vector.tobytes() if binary else numbers % tuple(vector.tolist())
            stream.write(word.encode() + values + b"\n")
            advance(1)


def _as_vector(fields: Sequence[str | bytes]) -> Floats | None:
    try:
        with np.errstate(over="ignore"):
            return np.array(fields, np.float64).astype(np.float32)
    except ValueError:
        return None


def _format_of(file: TextFile) -> str:
    with file.raw() as stream:
        header, line = (stream.readline(_MAX_BYTES_PER_WORD) for _ in range(2))
    if not (sizes := _HEADER.fullmatch(header)):
        return "glove"
    fields = line.split()
    dim = int(sizes[2])
    if len(fields) > 1 and _as_vector(fields[-min(dim, len(fields) - 1) :]) is not None:
        return "glove" if len(fields) == 2 and dim > 1 else "word2vec"
    return "word2vec-binary"


def _lines(file: TextFile) -> Iterator[str]:
    """Yield the lines as UTF-8, and keep any other bytes for :func:`_spelled` to judge."""
    if file.given_encoding or file.start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from file.lines()
        return
    with file.raw() as stream, io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape") as text:
        yield from text


def _is_cut(word: bytes) -> bool:
    """Return whether a word is UTF-8 that stops within a character, as at a limit on its bytes."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(word)
    except UnicodeDecodeError:
        return False
    return not _WESTERN.fullmatch(word)


def _spelled(file: TextFile, words: list[str], is_text: bool) -> list[str]:
    """Decode the words that are not UTF-8: as damaged ones, or all in the file's own encoding."""
    stored = {w: w.encode(errors="surrogateescape") for w in words if not w.isascii()}
    if not (broken := [raw for word, raw in stored.items() if _UNDECODED.search(word)]):
        return words
    foreign = is_text and 2 * sum(not _is_cut(raw) for raw in broken) > len(stored)
    encoding = file.encoding if foreign or file.given_encoding else "utf-8"
    if encoding.startswith("utf-8"):
        warn(
            f"{file.path}: read as UTF-8, but {len(broken):,} of its words are damaged or cut in "
            f"mid-character, like '{broken[0].decode(errors='backslashreplace')[:100]}'. They keep "
            "their vectors, with each stray byte spelled out."
        )
    return [stored[w].decode(encoding, "backslashreplace") if w in stored else w for w in words]


def _text_entries(file: TextFile, dim: int) -> Iterator[tuple[str, Floats]]:
    """Yield the words with their vectors. ``dim`` is the header's, or 0 if there is none."""
    for number, line in islice(enumerate(_lines(file), 1), 1 if dim else 0, None):
        fields = [field for field in line.replace("\t", " ").rstrip("\n").split(" ") if field]
        if not fields:
            continue
        dim = dim or len(fields) - 1
        # Some published files have a word with spaces in it, but none that goes on with a number.
        word, vector = fields[:-dim], _as_vector(fields[-dim:])
        if not word or vector is None or (word[1:] and _as_vector(word[-1:]) is not None):
            size = dim or "its"
            raise file.error(number, f"expected a word and {size} numbers. Check the format.")
        yield " ".join(word), vector


def _binary_entries(path: Path, stream: IO[bytes], dim: int) -> Iterator[tuple[str, Floats]]:
    held, place = b"", 0
    while more := stream.read(_MAX_BYTES_PER_WORD):
        held, place = held[place:] + more, 0
        while 0 <= (space := held.find(b" ", place)) < len(held) - 4 * dim:
            word = held[place:space].lstrip(b"\r\n").decode(errors="surrogateescape")
            yield word, np.frombuffer(held, "<f4", dim, space + 1)
            place = space + 1 + 4 * dim
        if len(held) - place > _MAX_BYTES_PER_WORD + 4 * dim:
            break
    if held[place:].strip():
        raise LatentiaError(f"{path}: ends in the middle of a vector. Get a whole copy of it.")


def _entries(file: TextFile, format: str) -> list[tuple[str, Floats]]:
    """Return the words with their vectors, and check their number against any header."""
    with file.raw() as stream, progress.task("Reading"):
        header = _HEADER.fullmatch(stream.readline(100)) if format != "glove" else None
        n_words, dim = map(int, header.groups()) if header else (0, 0)
        if format != "glove" and not dim:
            raise file.error(1, "expected the numbers of words and dimensions. Check the format.")
        if format == "word2vec-binary":
            entries = list(_binary_entries(file.path, stream, dim))
        else:
            entries = list(_text_entries(file, dim))
    if not entries:
        raise LatentiaError(
            f"{file.path}: is empty. Give a file with a word and its vector on each line."
        )
    # The Stanford program ends with a vector for unknown words, which its header does not count.
    if header and len(entries) not in (n_words, n_words + (entries[-1][0] == "<unk>")):
        raise file.error(
            1, f"promises {n_words:,} words, but has {len(entries):,}. Get a whole copy."
        )
    return entries


def read(file: TextFile, format: str | None) -> tuple[Floats, list[str]]:
    """Return the vectors and words of a file, which may be compressed."""
    format = _format_of(file) if format is None else check_choice("format", format, FORMATS)
    entries = _entries(file, format)
    words = _spelled(file, [word for word, _ in entries], format != "word2vec-binary")
    first: dict[str, Floats] = {}
    pairs = zip(words, (vector for _, vector in entries), strict=True)
    if repeats := [word for word, vector in pairs if first.setdefault(word, vector) is not vector]:
        example = f"like {repeats[0]!r}"
        warn(f"{file.path}: kept the first vector of {len(repeats):,} repeated words, {example}.")
    vectors = np.stack(list(first.values()))
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        word = list(first)[finite.argmin()]
        raise LatentiaError(f"{file.path}: the vector of {word!r} is not finite. Remove it.")
    return vectors, list(first)
