"""The files that an input is made of, and whether each is one document or holds many."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io import archives, own_outputs
from latentia.io.archives import MOST_NAMED, File, listed
from latentia.io.files import TextFile
from latentia.io.formats import catalog, chats, parquet, unread

_FEW = 10  # a table among so many times as many texts describes them
#: What Spark and Hadoop leave beside the parts of a table.
_MARK = re.compile(r"(^|/)_(SUCCESS|(common_)?metadata|committed|started|delta_log|temporary)")
#: How browsers end the name of that folder, in their commonest languages.
_ATTACHMENTS = re.compile(r"(_(files|fichiers|archivos|arquivos|bestanden|pliki|file)|-Dateien)/")


@dataclass(frozen=True)
class Parts:
    """Files to read in order. If ``whole``, each is one document, and some may be clutter."""

    files: list[File]
    whole: bool


def _renamed(files: list[File], folder: str) -> list[File]:
    return [replace(file, name=f"{folder}/{file.name}") for file in files] if folder else files


def _with_archives_opened(files: list[File]) -> list[File]:
    """Look inside the archives, if there is nothing else. Beside data they are mostly copies."""
    data = [file for file in files if not (file.is_clutter or file.is_notice)]
    if not data or any(file.suffix not in archives.SUFFIXES for file in data):
        return files
    opened = []
    for file in files:
        inside = file if file.is_clutter or file.is_notice else file.opened_up()
        if isinstance(inside, File):
            opened.append(file)
        else:
            members = own_outputs.without_them(file.path, inside)
            opened += _renamed(_with_archives_opened(members), file.name)
    return opened


def _table_format(file: File) -> str | None:
    """Return the kind of table that a file's name promises, or its contents if it has no type."""
    if not file.suffix and parquet.looks_like_parquet(TextFile(file)):
        return "parquet"
    inner = file.opened_up() if file.suffix in archives.SUFFIXES else file
    format = catalog.BY_SUFFIX.get(inner.suffix) if isinstance(inner, File) else None
    return format if format in catalog.TABLES else None


def _in_number_order(file: File) -> list[str | int]:
    pieces = re.split(r"([0-9]{1,18})", file.name)
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _are_texts(path: Path, texts: list[File], tables: list[File]) -> bool:
    """Judge which of the two a folder is for."""
    if not (texts and tables):
        return not tables
    more = len(texts) > len(tables)
    larger = sum(file.size for file in texts) > sum(file.size for file in tables)
    if len(texts) < _FEW * len(tables) and more != larger:
        raise LatentiaError(
            f"{path}: holds both tables ({listed(tables)}) and other files ({listed(texts)}). Give "
            f"{option('format', _table_format(tables[0]))} to read the rows of the tables, or "
            f"{option('format', 'files')} to make each file one document."
        )
    return more


def _chosen(path: Path, files: list[File], layout: Layout) -> Parts:
    """Choose among the files of a folder or an archive, and say which are left out."""
    files = _with_archives_opened(files)
    if layout.format == "files":
        return Parts(files, whole=True)
    files = _without_attachments(path, files)
    if layout.format in catalog.DOCUMENTS:
        named = [file for file in files if catalog.BY_SUFFIX.get(file.suffix) == layout.format]
        return Parts(_taken(path, named or files, files), whole=True)
    if layout.split is not None:
        return Parts(sorted(files, key=_in_number_order), whole=True)
    visible = [file for file in files if not (file.is_clutter or _MARK.search(file.name))]
    data = [(file, _table_format(file)) for file in visible if not file.is_notice]
    if layout.format in (None, "json") and (exports := _chats_among(data)):
        return Parts(_taken(path, exports, visible), whole=False)
    others = [file for file, format in data if format is None]
    texts = [file for file in others if file.suffix not in unread.BINARY_SUFFIXES]
    any_tables = [file for file, format in data if format]
    # Beside other tables, JSON describes them.
    tables = [file for file, format in data if format not in (None, "json")] or any_tables
    if layout.format or layout.pattern is not None:
        wanted = None if layout.format == "lines" else layout.format
        named = [file for file, _ in data if catalog.BY_SUFFIX.get(file.suffix) == wanted]
        tables = [file for file, format in data if format == wanted] or named
        tables = tables or [file for file, _ in data]
    elif layout.column is not None:
        tables = tables or texts
    elif _are_texts(path, texts, tables) and not _are_citations(texts):
        if any_tables:
            warn(
                f"{path}: left out {len(any_tables):,} tables ({listed(any_tables, MOST_NAMED)}). "
                f"To read them instead, give {option('format')}."
            )
        left_out = {file.path for file in any_tables}
        return Parts([file for file in files if file.path not in left_out], whole=True)
    tables = tables or texts
    if not tables:
        raise LatentiaError(f"{path}: holds no files to read. Give a folder with data in it.")
    _check_no_copies(path, tables)
    tables = _taken(path, tables, [file for file, _ in data])
    return Parts(sorted(tables, key=_in_number_order), whole=False)


def _check_no_copies(path: Path, tables: list[File]) -> None:
    """Refuse one table in two formats, as data is often published. Its rows would count twice."""
    first: dict[str, File] = {}
    for file in (each for each in tables if each.suffix in catalog.BY_SUFFIX):
        other = first.setdefault(file.name.lower().rpartition(file.suffix)[0], file)
        if other.suffix != file.suffix:
            raise LatentiaError(
                f"{path}: {other.name} and {file.name} may be copies of one table, whose rows "
                f"would count twice. Name the files to read, or choose with {option('format')}."
            )


def _taken(path: Path, wanted: list[File], files: list[File]) -> list[File]:
    """Return the files that are wanted, and name the others."""
    taken = {file.path for file in wanted}
    if others := [file for file in files if file.path not in taken and not file.is_clutter]:
        warn(
            f"{path}: left out {len(others):,} files of another kind "
            f"({listed(others, MOST_NAMED)}). Choose with {option('format')}."
        )
    return wanted


def _without_attachments(path: Path, files: list[File]) -> list[File]:
    """Leave out the scripts, styles and frames that a browser saves in a folder beside a page."""
    pages = {f.name.rpartition(".")[0] for f in files if catalog.BY_SUFFIX.get(f.suffix) == "html"}
    kept, attached = list[File](), list[File]()
    for file in files:
        ends = _ATTACHMENTS.finditer(file.name) if pages else ()
        (attached if any(file.name[: end.start()] in pages for end in ends) else kept).append(file)
    if attached:
        warn(f"{path}: left out {len(attached):,} files saved with its pages ({listed(attached)}).")
    return kept


def _chats_among(data: list[tuple[File, str | None]]) -> list[File]:
    """Return the chats of a download, in which all else is a setting or an attachment."""
    found = [f for f, format in data if format == "json" and chats.looks_like_export(f.start)]
    for file, _ in data:
        if chats.WHATSAPP_NAME.fullmatch(file.path.name):
            found += [file] if catalog.by_lines(catalog.head_of(file.start), ["whatsapp"]) else []
    return sorted(found, key=_in_number_order)


def _are_citations(texts: list[File]) -> bool:
    """Return whether files are references, which databases hand out in batches named .txt."""
    return bool(texts and catalog.by_lines(catalog.head_of(texts[0].start), catalog.REFERENCES))


def _parts_at(path: Path, layout: Layout, is_alone: bool = False) -> tuple[Parts, bool]:
    """Return the files that one path stands for, and whether it is a folder or an archive."""
    if path.is_dir():
        return _chosen(path, own_outputs.data_in(path), layout), True
    file = File.at(path)
    if isinstance(inside := file.opened_up(), File):
        format = layout.format or catalog.BY_SUFFIX.get(inside.suffix)
        is_one_of_many = format in catalog.DOCUMENTS and layout.pattern is None and not is_alone
        if is_one_of_many and own_outputs.kind_of(inside):  # a report, which its reader refuses
            is_one_of_many = False
        return Parts([file], format == "files" or layout.split is not None or is_one_of_many), False
    return _chosen(path, own_outputs.without_them(path, inside), layout), True


def parts_of(paths: Sequence[Path], layout: Layout) -> Parts:
    """List the files of an input. Of several paths, they are named from their common folder."""
    if len(paths) == 1:
        return _parts_at(paths[0], layout, is_alone=True)[0]
    places = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    times = Counter(places)
    for path, place in zip(paths, places, strict=True):
        if times[place] > 1:
            raise LatentiaError(f"{path}: is named twice, and would count twice. Name it once.")
    levels = zip(*(place.parent.parts for place in places), strict=False)
    n_common = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    files, kinds = [], {}
    for path, place in zip(paths, places, strict=True):
        parts, is_folder = _parts_at(path, layout)
        name = "/".join(place.parts[n_common:])
        files += _renamed(parts.files, name) if is_folder else [replace(parts.files[0], name=name)]
        kinds[parts.whole] = path
    if len(kinds) > 1:
        raise LatentiaError(
            f"{kinds[True]} has a document in each file, but {kinds[False]} has one in each "
            f"line or row. Give {option('format', 'files')} or {option('format', 'lines')} to "
            "read them alike."
        )
    return Parts(files, True in kinds)
