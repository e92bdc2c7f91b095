"""Tell what a file of values is: triples, a wide table with blanks, or Matrix Market."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from latentia.core import progress
from latentia.core.errors import LatentiaError, warn
from latentia.core.interface import Layout
from latentia.core.validation import check_choice
from latentia.io.archives import File
from latentia.io.files import TextFile
from latentia.io.rows import is_blank
from latentia.io.tables import plain_name
from latentia.io.types.numerals import MARKS, is_number
from latentia.matrices.files.cells import Cells, filled, numeric_share, read_cells
from latentia.matrices.files.matrix_market import is_matrix_market, read_matrix_market
from latentia.matrices.files.numbers import Figures
from latentia.matrices.files.roles import ROLE_NAMES, Roles
from latentia.matrices.files.sheets import NEEDS_THREE, Sheet, Source, Triples, Wide


def _is_header(cells: Cells, expected: Sequence[str]) -> bool:
    """Return whether the first row has text above numbers, or looks like names otherwise."""
    first = [cell.strip() for cell in cells.rows[0]]
    body = cells.take(range(1, len(cells.rows))).sample()
    texts = (at for at, cell in enumerate(first) if filled([cell]) and not is_number(cell))
    # Names that are numbers, such as years, rise from left to right beside a column of ids.
    counting = len(first) > 3 and all(cell.isdecimal() and len(cell) < 19 for cell in first[1:])
    return (
        (bool(body.rows) and any(numeric_share(body.column(at)) > 0.5 for at in texts))
        or (
            counting
            and not is_number(first[0])
            and all(int(a) < int(b) for a, b in pairwise(first[1:]))
        )
        or first[:3] == ["", "0", "1"]  # pandas, for a frame without names
        or any(ROLE_NAMES[0].fullmatch(plain_name(cell)) and len(cell) > 1 for cell in first[:2])
        or any(name in first and not name.isdecimal() for name in expected)
    )


def _read_part(file: TextFile, layout: Layout, expected: Sequence[str]) -> Cells:
    cells = read_cells(file, layout)
    if not (_is_header(cells, expected) if layout.header is None else layout.header):
        return cells
    header, body = cells.rows[0], list(range(1, len(cells.rows)))
    if not all(map(is_number, filled(header))):
        body = [n for n in body if cells.rows[n] != header]
    if n_repeats := len(cells.rows) - 1 - len(body):  # where files were joined end to end
        progress.remark(f"{file.path}: left out {n_repeats:,} rows that repeat the header.")
    return replace(cells.take(body), names=[cell.strip() for cell in header])


def _continuing(first: Cells, part: Cells) -> Cells:
    """Return a later part with its columns in the order of the first."""
    if part.width == first.width and part.names in (None, first.names):
        return part
    wanted, own = ([*map(plain_name, each.names or ())] for each in (first, part))
    if not wanted or sorted(wanted) != sorted(own) or len(set(own)) < len(own):
        raise LatentiaError(
            f"{part.file.path}: has other columns than {first.file.path}. Give parts of one table."
        )
    order = list(map(own.index, wanted))
    return replace(part, rows=[[row[at] for at in order] for row in part.rows])


def _files(paths: Sequence[Path], encoding: str | None) -> list[TextFile]:
    """Return the files that are named, and those in any folder."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(TextFile(path, encoding))
            continue
        inside = [each for each in File.all_in(path) if not (each.is_clutter or each.is_notice)]
        if not (parts := [each for each in inside if not each.path.name.startswith("_")]):
            raise LatentiaError(f"{path}: has no files in it. Give a file of values.")
        files += [TextFile(each, encoding) for each in parts]
    return files


def _read_all(files: Sequence[TextFile], layout: Layout, expected: Sequence[str]) -> Cells:
    cells = _read_part(files[0], layout, expected)
    for file in files[1:]:
        part = _read_part(file, layout, [*expected, *filter(None, cells.names or ())])
        cells = cells.followed_by(_continuing(cells, part))
    if all(map(is_blank, cells.rows)):
        raise LatentiaError(f"{files[0].path}: has no rows of values. Give a file with some in it.")
    return cells


def _place(cells: Cells, name: str) -> int:
    names = [plain_name(each) for each in cells.names or ()]
    if plain_name(name) in names:
        return names.index(plain_name(name))
    if name in map(str, range(1, cells.width + 1)):
        return int(name) - 1
    raise LatentiaError(
        f"{cells.file.path}: has no column {name!r}. Give a position from 1 to {cells.width}"
        + (f", or one of {', '.join(map(repr, cells.names))}." if cells.names else ".")
    )


def _format_of(roles: Roles, known: Sequence[int | None], fitted: Source | None) -> str:
    if None not in known[:2] or roles.are_triples():
        return "triples"
    if fitted is None and roles.lacks_a_column():
        raise LatentiaError(f"{roles.cells.file.path}: has only two columns to fit. {NEEDS_THREE}")
    if fitted is None and roles.may_be_triples():
        warn(
            f"{roles.cells.file.path}: read as a wide table, but it has no gaps. If it lists "
            "ratings, name their row, column and value with --triple; else give --format wide."
        )
    return "wide"


def read_sheet(
    path: Path,
    layout: Layout | None = None,
    fitted: Source | None = None,
    names: Sequence[str | None] = (None, None, None),
) -> Sheet:
    """Read a file. ``names`` are those of the triples' columns, where the user has given them.

    ``fitted`` is the layout of the file that a model was fitted on.
    """
    layout = layout or Layout()
    files = _files([path, *layout.parts], layout.encoding)
    format = layout.format and check_choice("The format", layout.format, ("triples", "wide", "mtx"))
    given = layout.decimal and MARKS[check_choice("--decimal", layout.decimal, tuple(MARKS))]
    marks = given, fitted.get("decimal") if fitted else None
    if format == "mtx" or is_matrix_market(files[0]):
        cells = read_matrix_market(files[0])
        for file in files[1:]:
            cells = cells.followed_by(read_matrix_market(file))
        return Triples(cells, (0, 1, 2), Figures(cells, [2], "."), layout.duplicates)
    earlier = (fitted["names"] if fitted else None) or []
    cells = _read_all(files, layout, [name for name in (*names, *earlier) if name])
    if any(names):
        format = format or "triples"
    elif fitted and earlier and {*earlier[:2]} <= {*(cells.names or ())}:
        format = format or fitted["format"]
        if fitted["format"] == "triples":
            names = [
                name if name in (cells.names or ()) else None for name in [*earlier, None, None][:3]
            ]
    elif (
        fitted
        and fitted["format"] == "wide"
        and not earlier
        and not cells.names
        and cells.width > 3
    ):
        format = format or "wide"
    lines = cells.take([n for n, row in enumerate(cells.rows) if "".join(row).strip()])
    roles = Roles(lines).without_margins()
    known = roles.named([None if name is None else _place(cells, name) for name in names])
    if (format or _format_of(roles, known, fitted)) == "wide":
        id_place, places = Roles(lines).wide()
        if not places:
            raise LatentiaError(f"{path}: has no column of numbers. Give a table of values.")
        for at in filter(
            roles.unread, sorted(set(range(cells.width)).difference(places, [id_place]))
        ):
            warn(
                f"{path}: column {cells.name(at)} has text such as "
                f"{filled(cells.column(at))[0]!r}, so its gaps stay. Move the unit to the header."
            )
        return Wide(cells, id_place, Figures(cells, places, *marks), fitted)
    (row, column, value), rivals = roles.triple(known)
    if row is None or column is None or len({row, column, value}) < 3:
        raise LatentiaError(f"{path}: has too few separate columns. {NEEDS_THREE}")
    if known[2] is None:
        roles.check_value((row, column, value), rivals)
    figures = Figures(lines, [] if value is None else [value], *marks)
    return Triples(lines, (row, column, value), figures, layout.duplicates)
