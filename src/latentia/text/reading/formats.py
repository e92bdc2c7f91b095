"""The formats of one file of documents: how each is recognised, and how it is read as a table."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io.files import TextFile
from latentia.io.formats import citations, delimited, json_tables, logs, parquet, workbooks
from latentia.io.rows import Skipped, kept_lines, read_rows
from latentia.io.tables import Columns, batched
from latentia.text.reading import count_files

COUNT_READERS = {
    "uci": count_files.read_uci,
    "ldac": count_files.read_ldac,
    "mtx": count_files.read_matrix_market,
}
SHEETS = ("csv", "tsv", "xlsx")
TABLES = (*SHEETS, "jsonl", "json", "parquet", *citations.FORMATS, "log")
#: "files" makes each file one document. A log is asked for by its pattern.
FORMATS = ("lines", "files", *TABLES[:-1], *COUNT_READERS)
BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".ldac": "ldac", ".lda-c": "ldac"}
BY_SUFFIX |= {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".ris": "ris"}
BY_SUFFIX |= {".nbib": "pubmed", ".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}

_LONGEST_SAMPLE = 1 << 20  # characters of a line that its format is judged on
_BY_CONTENT = (
    ("mtx", count_files.looks_like_matrix_market),
    ("uci", count_files.looks_like_uci),
    ("ldac", count_files.looks_like_ldac),
    ("jsonl", json_tables.looks_like_json_lines),
    ("json", json_tables.looks_like_json),
    ("csv", delimited.looks_like_table),
    ("tsv", delimited.looks_like_tab_table),
)


def format_of(file: TextFile, layout: Layout) -> str | None:
    """Return the format that was asked for, or else the file's own. An empty file gives None."""
    if layout.format in ("xlsx", "parquet"):
        return layout.format
    if not layout.format and workbooks.looks_like_workbook(file):
        return "xlsx"
    if not layout.format and parquet.looks_like_parquet(file):
        return "parquet"
    with closing(file.lines(_LONGEST_SAMPLE)) as lines:
        below = islice(lines, Skipped.of(layout.skip_rows).n_leading, None)
        head = list(islice(filter(str.strip, below), 20))
    if not head:
        return None
    if layout.pattern is not None and layout.format in (None, "lines"):
        return "log"
    named = BY_SUFFIX.get(file.suffix)
    if named in (None, "xlsx", "parquet", *citations.FORMATS):  # names that are often untrue
        named = citations.format_of(head) or (named if named in citations.FORMATS else None)
    found = (format for format, fits in _BY_CONTENT if fits(head))
    is_sheet = any(each is not None for each in (layout.column, layout.header, layout.quote))
    format = layout.format or named or next(found, "csv" if is_sheet else "lines")
    if format == "lines" and not layout.format and delimited.is_tabbed(head):
        warn(
            f"{file.path}: its lines have tabs, but not equally many, so each whole line is a "
            f"document. If it is a table, give {option('format', 'tsv')}; "
            f"{option('format', 'lines')} says that it is not."
        )
    if format in ("json", "jsonl"):
        return "json" if json_tables.is_one_value(file) else "jsonl"
    return format


def check_options(name: object, format: str, layout: Layout) -> None:
    """Refuse an option that a format has no use for."""
    for setting, value, formats in (
        ("column", layout.column, TABLES),
        ("vocabulary", layout.vocabulary, COUNT_READERS),
        ("sheet", layout.sheet, ("xlsx", "json")),
        ("header", layout.header, SHEETS),
        ("quote", layout.quote, ("csv", "tsv")),
        ("skip-rows", layout.skip_rows, (*SHEETS, "lines", "log")),
        ("pattern", layout.pattern, ("log",)),
    ):
        if value is not None and format not in formats:
            raise LatentiaError(
                f"{name}: is read as {format!r}, which takes no {setting}. Leave it out."
            )


def own_text(format: str, layout: Layout) -> str | None:
    """Return the text column, for a format that says which it is."""
    if format == "log":
        return logs.text_group(layout)
    return citations.TEXT if format in citations.FORMATS else "text" if format == "lines" else None


def tables_of(
    file: TextFile,
    format: str,
    layout: Layout,
    size: float,
    origin: dict[str, str],
    earlier: Sequence[str] = (),
) -> Iterator[Columns]:
    """Yield a file's rows, about ``size`` characters at a time. A sheet's name goes in ``origin``.

    ``earlier`` are the columns of the part before, if the file continues a table.
    """
    if format == "lines":
        lines = ((line, len(line) + 1) for line in kept_lines(file, layout.skip_rows))
        return ({"text": batch} for batch in batched(file.path, lines, size))
    if format == "log":
        return logs.read_log(file, layout, size)
    if format == "jsonl":
        return json_tables.read_json_lines(file, size)
    if format == "json":
        return json_tables.read_json(file, size, layout.sheet)
    if format == "parquet":
        return parquet.read_parquet(file, size)
    if format in citations.FORMATS:
        return citations.read_citations(file, format, size)
    if format == "xlsx":
        origin["sheet"], rows = workbooks.sheet_rows(file, layout.sheet, layout.skip_rows)
    else:
        rows = delimited.numbered_rows(file, format, layout)
    return read_rows(file, rows, layout, size, earlier)
