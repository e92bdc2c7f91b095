"""Documents from files that are each one text, or that a regular expression cuts into several."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from latentia.core import progress
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io.archives import MOST_NAMED, File, listed
from latentia.io.files import BinaryFileError, TextFile, UnreadError
from latentia.io.formats import catalog, unread
from latentia.io.rows import kept_lines
from latentia.io.tables import batched, column_named, columns_of_records
from latentia.text.reading import cutting
from latentia.text.reading.texts import Documents
from latentia.views.text import printable

_HIDDEN_NAMED = 10


def _reports(clutter: list[File], by_cause: dict[str, list[File]]) -> list[str]:
    """Count and name the files that are left out, in a sentence or two for each cause."""
    reports = [
        f"left out {len(files):,} files ({listed(files, MOST_NAMED)}). Each {cause}"
        if len(files) > 1
        else f"left out {files[0].name}, which {cause}"
        for cause, files in by_cause.items()
    ]
    if clutter:
        remedy = f" If any is text, give {option('encoding')}."
        # A hidden folder such as .git may have thousands.
        clutter = sorted(clutter, key=lambda file: file.is_clutter and "/" in file.name)
        n_named = min(MOST_NAMED, _HIDDEN_NAMED + sum(not file.is_clutter for file in clutter))
        reports.append(
            f"left out {len(clutter):,} hidden, binary or special files "
            f"({listed(clutter, n_named)}).{remedy * (n_named > _HIDDEN_NAMED)}"
        )
    return reports


def _texts_in(folder: Path, files: list[File], layout: Layout) -> Iterator[tuple[File, str]]:
    """Yield the text of each file that has one, and then name the others."""
    clutter, by_cause = list[File](), defaultdict[str, list[File]](list)
    with progress.task("Reading", len(files)) as advance:
        for file in files:
            advance(1)
            if file.is_clutter and file.path != folder:
                clutter.append(file)
                continue
            try:
                text = catalog.text_of(opened := TextFile(file, layout.encoding), layout.format)
                if layout.split is None and layout.format != "files":
                    unread.check_document(opened, text)
            except UnreadError as error:
                if len(files) == 1:
                    raise
                cause = str(error).removeprefix(printable(f"{file.path}: "))
                (clutter if isinstance(error, BinaryFileError) else by_cause[cause]).append(file)
                continue
            yield file, text
    reports = _reports(clutter, by_cause)
    if len(clutter) + sum(map(len, by_cause.values())) == len(files):
        remedy = (
            " ".join(each[0].upper() + each[1:] for each in reports)
            or "Give one with a document a file."
        )
        raise LatentiaError(f"{folder}: holds no text files. {remedy}")
    for report in reports:
        warn(f"{folder}: {report}")


def read_files(folder: Path, files: list[File], layout: Layout, size: float) -> Iterator[Documents]:
    """Read a document from each of a folder's files. Its id is its relative path."""
    sized = (((file.name, text), len(text)) for file, text in _texts_in(folder, files, layout))
    for batch in batched(folder, sized, size):
        ids, texts = map(list, zip(*batch, strict=True))
        folders = [name.rpartition("/")[0] for name in ids]
        yield Documents(texts, ids, {"folder": folders} if any(folders) else {})


def _pieces_in(
    folder: Path, files: list[File], layout: Layout
) -> Iterator[tuple[tuple[str, dict[str, Any]], int]]:
    pattern, named = cutting.cutter(layout.split or ""), option("split", layout.split)
    uncut, headed, n_pieces = [], [], 0
    for file, whole in _texts_in(folder, files, layout):
        text = "\n".join(kept_lines(whole.split("\n"), layout.skip_rows))
        pieces = list(cutting.pieces(text, pattern))
        if not pattern.search(text):
            uncut.append(file)
        elif len(pieces) > 1 and pieces[0][1] is None:
            headed.append(file)
        n_pieces += len(pieces) * (uncut[-1:] != [file])
        for piece, groups in pieces:
            cells = dict.fromkeys(pattern.groupindex, "") | (groups or {})
            yield (piece, {"file": file.name} | cells if len(files) > 1 else cells), len(piece)
    if not n_pieces:
        raise LatentiaError(
            f"{folder}: {named} matches nothing there, or all of it. Try it on what parts two "
            "documents."
        )
    if uncut:
        warn(f"{folder}: {named} cuts nothing in {listed(uncut, MOST_NAMED)}, which stay whole.")
    if headed:
        progress.remark(
            f"{listed(headed)}: the text above the first match is a document. If it is a cover "
            f"page, leave out its lines with {option('skip_rows')}."
        )


def read_pieces(
    folder: Path, files: list[File], layout: Layout, size: float
) -> Iterator[Documents]:
    """Cut files into documents at ``layout.split``, whose named groups become columns."""
    for batch in batched(folder, _pieces_in(folder, files, layout), size):
        columns = columns_of_records(cells for _, cells in batch)
        ids = columns.pop(name) if (name := column_named(columns, "id")) else None
        yield Documents([text for text, _ in batch], ids, columns)
