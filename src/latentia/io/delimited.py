"""Read CSV and TSV as rows: find the delimiter and the quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from latentia.io.files import TextFile
from latentia.io.rows import has_heading, is_blank

_SAMPLE = 1000  # lines that the dialect is judged on
_DECLARATION = r'(?i)"?sep=([^"\w\n])"?\n?'


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quote: str | None

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the line it starts on. Bad quoting raises with that line."""
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.delimiter not in " \t",
            strict=True,
        )
        start = 1
        try:
            for row in reader:
                yield start, row
                start = reader.line_num + 1
        except csv.Error as error:
            raise csv.Error(start, str(error)) from None


@contextmanager
def _cells_of_any_size() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _modal_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _fitness(dialect: _Dialect, head: list[str], cut: bool = False) -> tuple[float, bool]:
    """Return the share of rows that have the usual width, and whether a header leads them."""
    rows = []
    unread = 0
    try:
        for _, row in dialect.rows(head):
            rows += [] if is_blank(row) else [row]
    except csv.Error as error:
        cut_by_sample = (cut or len(head) == _SAMPLE) and "end of data" in error.args[1]
        unread = 0 if cut_by_sample else len(head) - error.args[0] + 1
    if not rows or (width := _modal_width(rows)) == 1:
        return 0.0, False
    regular = [row for row in rows if len(row) == width]
    return len(regular) / (len(rows) + unread), has_heading(regular[0])


def _quotes(head: list[str], delimiter: str) -> list[str | None]:
    """Return the ways of quoting that are worth a try, the usual one first."""
    if delimiter == "\t":  # the only delimiter that is commonly used with no quoting at all
        return ['"', None]
    opening = Counter(re.findall(f"(?m)(?:^|{re.escape(delimiter)})(['\"])", "".join(head)))
    return ['"', "'"] if opening["'"] > opening['"'] else ['"']


def _find_dialect(head: list[str], format: str, delimiter: str | None) -> _Dialect:
    default = "\t" if format == "tsv" else ","
    delimiters = [delimiter] if delimiter else list(dict.fromkeys([default, *"\t;,|"]))
    candidates = [_Dialect(each, quote) for each in delimiters for quote in _quotes(head, each)]
    fitness = {dialect: _fitness(dialect, head) for dialect in candidates}
    best = max(candidates, key=fitness.__getitem__)
    share, headed = fitness[best]
    lone_heading = has_heading([head[0].strip('"\n')])
    if not lone_heading and (share > 0.9 or (share >= 0.5 and headed)):
        return best
    # A single column or a broken table: trust the first line, and let the reading find the faults.
    return _Dialect(max(delimiters, key=head[0].count), '"')


def looks_like_table(head: list[str]) -> bool:
    """Return whether a header of usual names, parted by a delimiter, leads rows of its width."""
    if re.fullmatch(_DECLARATION, head[0]):
        return True
    with _cells_of_any_size():
        for delimiter in "\t;,|":
            names = [name.strip('" \n') for name in head[0].split(delimiter)]
            like_prose = f"{delimiter} " in head[0] or max(len(name.split()) for name in names) > 3
            if len(names) > 1 and has_heading(names) and not like_prose:
                quotes = _quotes(head, delimiter)
                share, headed = max(_fitness(_Dialect(delimiter, q), head, True) for q in quotes)
                return headed and share > 0.9 and len(head) > 1
    return False


def numbered_rows(file: TextFile, format: str) -> Iterator[tuple[int, list[str]]]:
    """Yield every row, with the line that it starts on."""
    head = file.head(_SAMPLE + 1)
    declared = re.fullmatch(_DECLARATION, head[0])
    skip = 1 if declared else 0
    sample = head[skip:][:_SAMPLE] or [""]
    with _cells_of_any_size():
        dialect = _find_dialect(sample, format, declared[1] if declared else None)
        try:
            for line, row in dialect.rows(islice(file.lines(), skip, None)):
                yield line + skip, row
        except csv.Error as error:
            raise file.error(
                error.args[0] + skip,
                f"bad quoting in the row that starts here ({error.args[1]}). "
                "Close the quoted cell, and double any quote inside it.",
            ) from None
