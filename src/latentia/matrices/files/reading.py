"""Tell what a file of values is: triples, a wide table with blanks, or Matrix Market."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from pathlib import Path

from latentia.core import progress
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.core.validation import check_choice
from latentia.io.files import TextFile
from latentia.io.own_outputs import data_in
from latentia.io.rows import is_blank
from latentia.io.tables import plain_name
from latentia.io.types.labels import yes_or_no
from latentia.io.types.numerals import is_number
from latentia.io.types.rules import CellRules
from latentia.matrices.files.cells import Cells, filled, numeric_share, read_cells
from latentia.matrices.files.matrix_market import is_matrix_market, read_matrix_market
from latentia.matrices.files.roles import ROLE_NAMES, Roles
from latentia.matrices.files.sheets import Earlier, Sheet, Source, Triples, Wide, needs_three
from latentia.matrices.files.values import Values


def _heads_values(name: str, cells: list[str]) -> bool:
    are_answers = len({*(yes_or_no({*filled(cells)}) or {}).values()}) == 2
    return numeric_share(cells) > 0.5 or (are_answers and not yes_or_no([name]))


def _is_header(cells: Cells, expected: Sequence[str]) -> bool:
    """Return whether the first row has text above numbers, or looks like names otherwise."""
    first = [cell.strip() for cell in cells.rows[0]]
    body = cells.take(range(1, len(cells.rows))).sample()
    texts = (at for at, cell in enumerate(first) if filled([cell]) and not is_number(cell))
    # Names that are numbers, such as years, rise from left to right beside a column of ids.
    counting = len(first) > 3 and all(cell.isdecimal() and len(cell) < 19 for cell in first[1:])
    rising = counting and all(int(a) < int(b) for a, b in pairwise(first[1:]))
    return (
        (bool(body.rows) and any(_heads_values(first[at], body.column(at)) for at in texts))
        or (rising and not is_number(first[0]))
        or first[:3] == ["", "0", "1"]  # pandas, for a frame without names
        or any(ROLE_NAMES[0].fullmatch(plain_name(cell)) and len(cell) > 1 for cell in first[:2])
        or any(name in first and not name.isdecimal() for name in expected)
    )


def _read_part(file: TextFile, layout: Layout, expected: Sequence[str]) -> Cells:
    cells = read_cells(file, layout)
    if not (_is_header(cells, expected) if layout.header is None else layout.header):
        return cells
    header = cells.rows[0]
    body = list(range(1, len(cells.rows)))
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
            f"{part.path}: has other columns than {first.path}. Give parts of one table."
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
        inside = [each for each in data_in(path) if not (each.is_clutter or each.is_notice)]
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
        f"{cells.path}: has no column {name!r}. Give a position from 1 to {cells.width}"
        + (f", or one of {', '.join(map(repr, cells.names))}." if cells.names else ".")
    )


def _format_of(roles: Roles, known: Sequence[int | None], fitted: Source | None) -> str:
    if None not in known[:2] or roles.are_triples():
        return "triples"
    if fitted is None and roles.lacks_a_column():
        raise LatentiaError(f"{roles.cells.path}: has only two columns to fit. {needs_three()}")
    if fitted is None and roles.may_be_triples():
        warn(
            f"{roles.cells.path}: read as a wide table, but it has no gaps. If it lists "
            f"ratings, name their row, column and value with {option('triple')}; else give "
            f"{option('format', 'wide')}."
        )
    return "wide"


def _triple_names(triple: str | None) -> list[str | None]:
    """Return the names that a user gave to the row, the column and the value."""
    names: list[str | None] = [name.strip() or None for name in (triple or "").split(",")]
    if len(names) > 3:
        raise LatentiaError(f"{option('triple')} takes up to three columns, as in user,film,stars.")
    return [*names, None, None][:3]


def _as_fitted(cells: Cells, fitted: Source) -> tuple[str | None, list[str | None]]:
    """Return a fitted file's format and the names of its triples, if these cells are like it."""
    own, earlier = cells.names or [], fitted.names or []
    names: list[str | None] = [None] * 3
    if not earlier:
        return "wide" if fitted.format == "wide" and not own and cells.width > 3 else None, names
    if not {*earlier[:2]} <= {*own}:
        return None, names
    if fitted.format == "triples":
        names = [name if name in own else None for name in [*earlier, None, None][:3]]
    return fitted.format, names


def read_sheet(path: Path, layout: Layout | None = None, earlier: Earlier | None = None) -> Sheet:
    """Read a file, like the ``earlier`` one that a model was fitted on."""
    layout = layout or Layout()
    for name in ("pattern", "split"):
        if getattr(layout, name) is not None:
            raise LatentiaError(
                f"{path}: {option(name)} is for documents, not for values. Leave it out."
            )
    files = _files([path, *layout.parts], layout.encoding)
    rules = CellRules.of(layout).over(earlier.rules if earlier else CellRules())
    if layout.format == "mtx" or is_matrix_market(files[0]):
        cells = reduce(Cells.followed_by, map(read_matrix_market, files))
        cells = replace(cells, rules=CellRules(decimal="point").over(rules))
        return Triples(cells, (0, 1, 2), Values(cells, [2]), layout.duplicates)
    fitted = earlier.source if earlier else None
    expected = [*_triple_names(layout.triple), *((fitted and fitted.names) or ())]
    cells = _read_all(files, layout, list(filter(None, expected)))
    mark = fitted.decimal if fitted else None
    return sheet_of(replace(cells, rules=rules, earlier_mark=mark), layout, earlier)


def sheet_of(cells: Cells, layout: Layout, earlier: Earlier | None) -> Sheet:
    """Tell whether the cells of a file or a data frame are triples or a wide table."""
    format = layout.format and check_choice("The format", layout.format, ("triples", "wide", "mtx"))
    CellRules.of(layout).check_names(cells.table.columns)
    names = _triple_names(layout.triple)
    fitted = earlier.source if earlier else None
    if any(names):
        format = format or "triples"
    elif fitted:
        usual, names = _as_fitted(cells, fitted)
        format = format or usual
    full = [n for n, row in enumerate(cells.rows) if "".join(row).strip()]
    lines = cells if len(full) == len(cells.rows) else cells.take(full)
    roles = (whole := Roles(lines)).without_margins()
    known = roles.named([None if name is None else _place(cells, name) for name in names])
    if (format or _format_of(roles, known, fitted)) == "wide":
        return _wide(cells, whole, earlier)
    (row, column, value), rivals = roles.triple(known)
    if row is None or column is None or len({row, column, value}) < 3:
        raise LatentiaError(f"{cells.path}: has too few separate columns. {needs_three()}")
    if known[2] is None:
        roles.check_value((row, column, value), rivals)
    values = Values(lines, [] if value is None else [value])
    return Triples(lines, (row, column, value), values, layout.duplicates)


def _wide(cells: Cells, roles: Roles, earlier: Earlier | None) -> Wide:
    id_place, places = roles.wide(earlier.columns if earlier else None)
    if not places:
        raise LatentiaError(
            f"{cells.path}: has no column of numbers. Give a table of values. To use the codes "
            f"behind a column's value labels, make it a number with {option('types')}."
        )
    others = sorted(set(range(cells.width)).difference(places, [id_place]))
    for at in filter(roles.has_unit_in_cells, others):
        warn(
            f"{cells.path}: column {cells.name(at)} has text such as "
            f"{filled(cells.column(at))[0]!r}, so its gaps stay. Move the unit to the header."
        )
    return Wide(cells, id_place, Values(cells, places), earlier.source if earlier else None)
