"""Tell Latentia's own outputs from the data in a folder.

Most say what they are in their first bytes. A table cannot, so one that is written into a folder
that was read gets a receipt: a hidden file beside it, with the digest of its contents. No file is
ever judged by its name alone, except for the hidden drafts.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from latentia.core.errors import LatentiaError, warn
from latentia.core.storage import atomic, inputs, model_file
from latentia.io.archives import File, listed
from latentia.views.panels import FIGURE_ID

#: The file that marks a folder of shards.
INDEX = "index.latentia"
#: The first bytes of what ``compress`` writes.
COMPRESSED_MAGIC = b"\x89LTZ"

_SHARD = re.compile(r"[0-9]{6,}\.(tokens|labels)")
_MARKUP = re.compile(rb"\s*<(!doctype html|\?xml)")
_HEAD = 1 << 16  # bytes that hold a report's heading, which comes after its style sheet
_REPORT = re.compile(rb"""content="default-src 'none'.*<p class="kicker">Latentia """, re.DOTALL)
#: The first column that ``infer`` adds, for topics, word vectors and latents.
_RESULT = re.compile(r"(topic|dim|z)_0")


def kind_of(file: File) -> str | None:
    """Return the kind of output that a file's contents show it to be, if any."""
    if model_file.looks_like_one(file.start):
        return "model or checkpoint (a binary file)"
    if file.start.startswith(COMPRESSED_MAGIC):
        return "compressed text"
    if _MARKUP.match(file.start):
        with file.raw() as stream:
            head = stream.read(_HEAD)
        if _REPORT.search(head):
            return "report"
        if f'<g id="{FIGURE_ID}">'.encode() in head:
            return "plot"
    return None


def receipt_of(path: Path) -> Path:
    """Return where an output's receipt is kept."""
    return path.with_name(f".{path.name}.latentia")


def _digest(file: File) -> bytes:
    digest = hashlib.sha256()
    with file.raw() as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return f"Latentia wrote the output with the SHA-256 digest {digest.hexdigest()}".encode()


def write_receipt(file: File) -> None:
    """Record that a file is an output, unless its contents say so."""
    if kind_of(file) is None:
        with atomic.replacing(receipt_of(file.path)) as stream:
            stream.write(_digest(file) + b"\n")


def _says_so(file: File) -> bool:
    try:
        return file.is_ordinary and kind_of(file) is not None
    except LatentiaError:  # a damaged file is for its reader to report, if it is read at all
        return False


def _is_own(file: File, files: dict[Path, File]) -> bool:
    *folders, name = file.name.split("/")
    if any(map(atomic.is_draft, (*folders, name))):
        return True
    if any(folder.startswith(".") for folder in folders):  # such as .git, which is never read
        return False
    if _says_so(file):
        return True
    if _SHARD.fullmatch(file.path.name) and (index := files.get(file.path.with_name(INDEX))):
        return _says_so(index)
    receipt = files.get(receipt_of(file.path))
    if receipt is None or not (receipt.is_ordinary and file.is_ordinary):
        return False
    if receipt.start.strip() != _digest(file):
        raise LatentiaError(
            f"{file.path}: was written by Latentia and has changed since, so it may be a result "
            f"or data. Move it out of the folder, or delete {receipt.path} to have it read."
        )
    return True


def check_not_mixed(*parts: tuple[Path, Iterable[str]]) -> None:
    """Refuse parts of a table, each with its columns, of which only some look like results.

    That finds a table which has no receipt, because it was written from another input.
    """
    results = [path for path, columns in parts if any(map(_RESULT.fullmatch, columns))]
    if 0 < len(results) < len(parts):
        raise LatentiaError(
            f"{results[0]}: has columns like those that infer adds, which other parts lack, so its "
            "rows may repeat theirs. Move it away, or rename its columns such as topic_0."
        )


def without_them(place: Path, files: Sequence[File]) -> list[File]:
    """Return the files of a folder or an archive without our outputs, and warn of those."""
    by_path = {file.path: file for file in files}
    own = [file for file in files if _is_own(file, by_path)]
    if own:
        warn(f"{place}: left out {len(own):,} of Latentia's own outputs ({listed(own)}).")
    gone = {path for file in own for path in (file.path, receipt_of(file.path))}
    return [file for file in files if file.path not in gone]


def data_in(folder: Path) -> list[File]:
    """List a folder's files without our outputs. All count as inputs, whichever are then read."""
    files = without_them(folder, list(File.below(folder)))
    inputs.note_folder(folder)
    for file in files:
        inputs.note_read(file.path)
    return files
