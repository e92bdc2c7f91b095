"""Tell a table's title and header from its data, by how they differ from the rows below."""

import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from latentia.io.tables import JOINER, TEXT_NAMES, plain_name
from latentia.io.types.missing import DASHES, is_gap
from latentia.io.types.numerals import is_number

_HEADINGS = {*TEXT_NAMES, "id", "title", "label", "date"}
#: Words that often head a column, but that settle the matter only where nothing speaks against it.
_LIKELY = re.compile(
    r"(text|bod(y|ies)|content|doc(ument)?|abstract|review|message|comment|id|title|label|date|time"
    r"|timestamp|year|tweet|post|sentence|answer|response|question|name|category|class|topic|tag"
    r"|sentiment|description|summary|headline|article|author|user|rating|score|feedback|url|source"
    r"|note|story|type|group)s?"
)
_IN_DIGITS = re.compile(r"\d[\d.,:/ T-]*")  # as dates, times and many codes are
#: SurveyMonkey's, below a question with one choice and below an open one.
_CLOSED, _OPEN = "response", "open-ended response"
#: What a row of units has below a column of words.
_NO_UNIT = re.compile(r"(?i)[(\[].{0,30}[)\]]|(free |open )?text|string|str|char|units?:?")
_RANGE = re.compile(r"\d+ ?[-–] ?\d+")
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")  # Qualtrics's
_LONGEST_NAME = 80  # characters; a longer cell is a text, unless it is a question


def has_heading(row: Sequence[str]) -> bool:
    """Return whether a cell is a usual name for a column."""
    return any(plain_name(cell) in _HEADINGS for cell in row)


def names_any(row: Sequence[str], names: Iterable[str]) -> bool:
    """Return whether a row has one of some names."""
    return not set(map(plain_name, row)).isdisjoint(map(plain_name, names))


def shape(cell: str) -> str:
    """Return a cell with 9 for each run of digits, and a for each run of letters."""
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "9", cell.strip()))


def _case(cell: str) -> str:
    first = next(filter(str.isalpha, cell), "")
    return "upper" if first.isupper() else "lower" if first.islower() else ""


def _columns(first: list[str], rest: list[list[str]]) -> Iterator[tuple[str, list[str]]]:
    """Pair each cell of a row with the values below it."""
    for place, name in enumerate(first):
        cells = (row[place].strip() for row in rest if place < len(row))
        yield name.strip(), [cell for cell in cells if not is_gap(cell)]


def _is_numeric(cell: str) -> bool:
    return bool(_IN_DIGITS.fullmatch(cell)) or (is_number(cell) and not cell.isalpha())  # not inf


def _fits(cell: str, cells: list[str]) -> bool | None:
    """Return whether a cell belongs among numbers, dates or codes. Other columns give None."""
    if cells and all(map(_is_numeric, cells)):
        return bool(_is_numeric(cell))
    shapes = set(map(shape, cells))
    if cells and all("9" in each and len(each) < 25 for each in shapes) and len(shapes) < 4:
        return "9" in shape(cell) and (shape(cell) in shapes or None)
    return None


def _evidence(name: str, cells: list[str]) -> int:
    """Return 1 if a cell must name its column, -1 if it must be one of its values, or else 0."""
    if name and is_gap(name):
        return 0
    if name in cells:
        return -1
    if (fits := _fits(name, cells)) is not None and name:
        return -1 if fits else 1
    return -1 if _is_numeric(name) else 0


def judge(rows: list[list[str]], column: str | None = None) -> tuple[bool, bool]:
    """Return whether the first row is a header, and whether that is more than a guess."""
    first = rows[0]
    columns = list(_columns(first, [row for row in rows[1:50] if row != first]))
    unrepeated = [name for name, cells in columns if name not in cells]
    if has_heading(unrepeated) or (
        column and not column.isdecimal() and names_any(first, column.split(JOINER))
    ):
        return True, True
    indexed = not first[0].strip() and _fits("0", columns[0][1])  # as pandas and R write it
    if votes := sum(_evidence(name, cells) for name, cells in columns) + bool(indexed):
        return votes > 0, True
    named = [(name, cells) for name, cells in columns if name and cells]
    if any(
        name.endswith("?") and sum(c.endswith("?") for c in cells) < len(cells) / 5
        for name, cells in named
    ):
        return True, False
    if any(len(name) > _LONGEST_NAME for name in first):
        return False, True
    words = [plain_name(name).split() for name, _ in named]
    short = any(
        3 * len(name) < median(map(len, cells)) and len(name.split()) <= 3 for name, cells in named
    )
    if not short and not (
        words and all(len(each) == 1 and _LIKELY.fullmatch(each[0]) for each in words)
    ):
        return False, False
    if any(len(each) <= 3 and _LIKELY.fullmatch(word) for each in words for word in each):
        return True, True
    # A header is written in one style throughout, and a row of data in the style of each column.
    unlike = any(_case(name) not in map(_case, cells) for name, cells in named)
    return len({_case(name) for name, _ in named}) == 1 or unlike, False


def _groups_columns(rows: list[list[str]]) -> bool:
    """Return whether a row of merged cells lies above one that surely names every column."""
    if len(rows) < 3 or all(map(str.strip, rows[0][1:])) or not all(map(str.strip, rows[1])):
        return False
    names = [cell.strip() for cell in rows[1]]
    are_names = len(set(names)) == len(names) >= len(rows[0]) and not any(map(_is_numeric, names))
    outranks = has_heading(names) or not has_heading(rows[0])
    return are_names and outranks and judge(rows[1:]) == (True, True)


def title_rows(rows: list[list[str]]) -> int:
    """Count the rows above a header: a few with one filled cell, and one that groups the names."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    n_titles = next((n for n, count in enumerate(filled[:8]) if count > 1), 0)
    if _groups_columns(rows[n_titles:]):
        return n_titles + 1
    if not n_titles or any(map(has_heading, rows[:n_titles])):
        return 0
    return n_titles if judge(rows[n_titles:])[0] or more_header_rows(rows[n_titles:]) else 0


def _is_subheading(first: list[str], row: list[str], below: list[list[str]]) -> bool:
    """Return whether a row names the choices of a survey's questions, and has no respondent."""
    said = {cell.strip().lower() for cell in row}
    if _OPEN in said:
        return True
    if row[0].strip() or not all(each[0].strip() for each in below):
        return False
    # A question that spans several columns is named above the first alone.
    spanned = [cell for name, cell in zip(first[1:], row[1:], strict=False) if not name.strip()]
    return _CLOSED in said or (bool(spanned) and all(map(str.strip, spanned)))


def _continues_header(first: list[str], row: list[str], below: list[list[str]]) -> bool:
    """Return whether a row holds choices, units or questions. An answer has a number or a text."""
    if _is_subheading(first, row, below):
        return True
    typed, others = list[str](), list[str]()
    for cell, cells in _columns(row, below):
        fits = _fits(cell, cells) if len(cells) > 1 else None
        if fits and not (_RANGE.fullmatch(cell) and not any(map(_RANGE.fullmatch, cells))):
            return False
        (others if fits is None else typed).append(cell)
    said = {cell.strip().lower() for cell in row}
    if {_CLOSED, ""} <= said or (typed and said <= {"", *DASHES}):
        return True
    worded = [cell for cell in typed if not is_gap(cell)]
    said_more = [cell for cell in others if not (is_gap(cell) or _NO_UNIT.fullmatch(cell))]
    if worded and others and not said_more:
        return True
    if len(worded) > 1 and all(cell.isascii() and len(cell.split()) == 1 for cell in said_more):
        return True
    return len(worded) == len(typed) > 0 and (len(typed) > 1 or any("?" in cell for cell in row))


def more_header_rows(rows: list[list[str]]) -> int:
    """Count the rows between the first and the data, such as units or a survey's questions."""
    for place, row in enumerate(rows[1:3], start=1):
        if all(_IMPORT_ID.match(cell) for cell in row if cell.strip()):
            return place
    data = [row for row in rows[3:] if row != rows[0]]
    count = 0
    while (
        count < 2
        and len(rows) > count + 2
        and _continues_header(
            rows[0], rows[count + 1], data if len(data) > 1 else rows[count + 2 :]
        )
    ):
        count += 1
    if any(cell.strip().lower() == _OPEN for row in rows[1:2] for cell in row):
        return max(1, count)
    return count if count and judge([rows[0], *rows[count + 1 :]])[0] else 0
