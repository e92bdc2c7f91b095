"""Read CSV and TSV as rows: find the delimiter and the quoting."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io.files import TextFile
from latentia.io.headers import has_heading, shape
from latentia.io.rows import Skipped, is_blank

_SAMPLE = 1000  # lines that the dialect is judged on
_DOUBLE_QUOTE = '"'
_FENCE = r"```\w*\n?"  # around a table that was copied from Markdown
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
            if not is_blank(row):
                rows.append(row)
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


def _find_dialect(
    head: list[str], format: str, delimiter: str | None, quotes: list[str | None]
) -> _Dialect:
    default = "\t" if format == "tsv" else ","
    delimiters = [delimiter] if delimiter else list(dict.fromkeys([default, *"\t;,|"]))
    candidates = [
        _Dialect(each, quote) for each in delimiters for quote in quotes or _quotes(head, each)
    ]
    fitness = {dialect: _fitness(dialect, head) for dialect in candidates}
    best = max(candidates, key=fitness.__getitem__)
    share, headed = fitness[best]
    lone_heading = has_heading([head[0].strip('"\n')])
    if not lone_heading and (share > 0.9 or (share >= 0.5 and headed)):
        return best
    # A single column or a broken table: trust the first line, and let the reading find the faults.
    return _Dialect(max(delimiters, key=head[0].count), quotes[0] if quotes else '"')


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


def is_tabbed(head: list[str]) -> bool:
    """Return whether most lines have a tab that does more than indent or trail them."""
    return len(head) > 1 and sum("\t" in line.strip() for line in head) > 0.6 * len(head)


def looks_like_tab_table(head: list[str]) -> bool:
    """Return whether tabs part nearly all lines alike."""
    alike = max(Counter(line.count("\t") for line in head).values())
    return is_tabbed(head) and alike > 0.9 * len(head)


def _given_quotes(quote: str | None) -> list[str | None]:
    if quote not in (None, '"', "'", "none"):
        raise LatentiaError(f"{option('quote')} takes \", ' or none, not {quote!r}.")
    return [] if quote is None else [None if quote == "none" else quote]


def _trait(cell: str) -> str:
    """Return what a cell may have in common with others: its shape if it has a digit, or itself."""
    return shape(cell) if len(cell) < 40 and re.search(r"\d", cell) else cell.strip()


def _swallowed(lines: list[list[str]], row: list[str], usual: list[set[str]]) -> bool:
    """Return whether each line of a row has, outside the quoted cell, a cell like its column's."""
    others = (place for place, cell in enumerate(row) if "\n" not in cell and place < len(usual))
    return any(all(_trait(line[place]) in usual[place] for line in lines) for place in others)


def _despite_stray_quotes(
    file: TextFile, dialect: _Dialect, lines: Iterable[str], sample: list[str], skip: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows, and look out for a quote that opens in one row and closes in another."""
    rows = []
    held = list[str]()
    mended = []
    doubted = []
    with suppress(csv.Error):
        for _, row in dialect.rows(sample):
            if row and not any("\n" in cell for cell in row):
                rows.append(row)
    usual = [set(map(_trait, column)) - {""} for column in zip(*rows, strict=False)]

    def holding() -> Iterator[str]:
        for line in lines:
            held.append(line)
            yield line

    tabs = dialect.delimiter == "\t"  # which, unlike commas, are rare within a text
    for start, row in dialect.rows(holding()):
        apart = [(start, row)]
        if len(held) > 1 and len(row) > 1:
            split = [each for each in replace(dialect, quote=None).rows(held) if each[1]]
            if len(split) > 1 and all(len(c) == len(row) and not is_blank(c) for _, c in split):
                alike = _swallowed([cells for _, cells in split], row, usual)
                if alike and (tabs or len(split) > 2):
                    apart = [(start + n - 1, cells) for n, cells in split]
                    mended.append(start + skip)
                elif alike or tabs:
                    doubted.append(start + skip)
        held.clear()
        yield from apart
    if mended:
        warn(
            f"{file.path}, {_first_of(mended)}: a quote would swallow rows, so it is read as text. "
            f"If it does quote them, give {option('quote', _DOUBLE_QUOTE)}."
        )
    if doubted:
        warn(
            f"{file.path}, {_first_of(doubted)}: a quote joins lines that look like rows. If they "
            f"are rows, give {option('quote', 'none')}."
        )


def _first_of(lines: list[int]) -> str:
    more = f" (and {len(lines) - 1:,} more)" if len(lines) > 1 else ""
    return f"line {lines[0]}{more}"


@contextmanager
def _opened(
    file: TextFile, format: str, layout: Layout
) -> Iterator[tuple[_Dialect, Iterator[str], list[str], int]]:
    """Find the dialect. With it come the table's lines, a sample, and how many lie above them."""
    quotes = _given_quotes(layout.quote)
    top = "".join(file.head(1))
    declared, fenced = re.fullmatch(_DECLARATION, top), re.fullmatch(_FENCE, top)
    # They are skipped as lines, for they may not be a table's.
    skip = Skipped.of(layout.skip_rows).n_leading + bool(declared or fenced)
    with _cells_of_any_size(), closing(file.lines()) as every:
        lines: Iterator[str] = islice(every, skip, None)
        if fenced:
            lines = (line for line in lines if not re.fullmatch(_FENCE, line))
        sample = list(islice(lines, _SAMPLE))
        dialect = _find_dialect(sample or [""], format, declared[1] if declared else None, quotes)
        yield dialect, chain(sample, lines), sample, skip


def delimiter_of(file: TextFile, format: str, layout: Layout) -> str:
    """Return what parts a table's cells."""
    with _opened(file, format, layout) as (dialect, *_):
        return dialect.delimiter


def numbered_rows(
    file: TextFile, format: str, layout: Layout | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield every row that is not to be skipped, with the line that it starts on."""
    layout = layout or Layout()
    skipped = Skipped.of(layout.skip_rows)
    with _opened(file, format, layout) as (dialect, lines, sample, skip):
        rows = dialect.rows(lines)
        if layout.quote is None:
            rows = _despite_stray_quotes(file, dialect, lines, sample, skip)
        last = max(span.stop for span in skipped.spans)
        try:
            for number, (line, row) in enumerate(rows, start=skipped.n_leading + 1):
                if number >= last or number not in skipped:
                    yield line + skip, row
        except csv.Error as error:
            raise file.error(
                error.args[0] + skip,
                f"bad quoting in the row that starts here ({error.args[1]}). Close the quoted cell "
                f"and double any quote inside it, or give {option('quote', 'none')} if no cell is "
                "quoted.",
            ) from None
