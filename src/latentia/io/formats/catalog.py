"""Every format that is read: how it is recognised, and the adapter that reads it.

A new format is one adapter and one row of ``_ROWS``. Adapters import their libraries late.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice

from latentia.core import progress
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io.files import TextFile, UnreadError
from latentia.io.formats import (
    bibtex,
    chats,
    citations,
    counts,
    delimited,
    json_tables,
    logs,
    parquet,
    subtitles,
    unread,
    workbooks,
)
from latentia.io.formats.documents import office, pdf, rtf, web_pages
from latentia.io.formats.statistical import r_data, spss_stata
from latentia.io.rows import Skipped, kept_lines, read_rows
from latentia.io.tables import Columns, batched, characters, height, stacked

_LONGEST_SAMPLE = 1 << 20  # characters of a line that its format is judged on
_HEAD = 20  # lines that it is judged on


@dataclass(frozen=True)
class _Request:
    """What an adapter is asked for: a file's rows, about ``size`` characters at a time."""

    file: TextFile
    format: str
    layout: Layout
    size: float
    #: Takes what the reading finds, such as the sheet's name.
    origin: dict[str, str] = field(default_factory=dict)
    #: The columns of the part before, if the file continues a table.
    earlier: Sequence[str] = ()

    def in_batches(self, table: Columns) -> Iterator[Columns]:
        """Cut a table that was read whole."""
        n_rows = height(table)
        step = math.ceil(n_rows * min(1, self.size / characters(table))) or 1
        for start in range(0, n_rows, step):
            yield {name: cells[start : start + step] for name, cells in table.items()}


@dataclass(frozen=True)
class Format:
    """One format. Counts have no ``rows``, for they are no table."""

    name: str
    suffixes: str = ""
    rows: Callable[[_Request], Iterator[Columns]] | None = None
    #: The text of a file that is one document, as any is in a folder of texts.
    text: Callable[[TextFile], str] | None = None
    #: Knows a file by its bytes, whatever its name. Such a file has no encoding to find.
    by_bytes: Callable[[TextFile], bool] | None = None
    #: Knows a file by its first lines that are not empty.
    by_lines: Callable[[list[str]], bool] | None = None
    #: The fields of :class:`Layout` that it has a use for.
    options: str = ""
    #: The text column, if the format says which it is.
    column: str | None = None


def _lines(request: _Request) -> Iterator[Columns]:
    kept = kept_lines(request.file.lines(), request.layout.skip_rows)
    lines = ((line, len(line) + 1) for line in kept)
    return ({"text": batch} for batch in batched(request.file.path, lines, request.size))


def _one_document(request: _Request) -> Iterator[Columns]:
    text = text_of(request.file, request.format)
    unread.check_document(request.file, text)
    progress.remark(
        f"{request.file.path}: is one document. To cut it, give {option('passages')} or "
        f"{option('split')}."
    )
    yield {"id": [request.file.path.name], "text": [text]}


def _log(request: _Request) -> Iterator[Columns]:
    file, format = request.file, _document_format(request.file)
    lines = iter(text_of(file, format).split("\n")) if format else file.lines()
    return logs.read_log(file, lines, request.layout, request.size)


def _delimited(request: _Request) -> Iterator[Columns]:
    file, format, layout = request.file, request.format, request.layout
    if "delimiter" not in request.origin:
        request.origin["delimiter"] = delimited.delimiter_of(file, format, layout)
    rows = delimited.numbered_rows(file, format, layout)
    return read_rows(file, rows, layout, request.size, request.earlier)


def _sheet(request: _Request) -> Iterator[Columns]:
    file, layout = request.file, request.layout
    request.origin["sheet"], rows = workbooks.sheet_rows(file, layout.sheet, layout.skip_rows)
    return read_rows(file, rows, layout, request.size, request.earlier)


def _json(request: _Request) -> Iterator[Columns]:
    return json_tables.read_json(request.file, request.size, request.layout.sheet, request.origin)


def _r_frame(request: _Request) -> Iterator[Columns]:
    name, table = r_data.read_frame(request.file, request.layout.sheet)
    request.origin.update({"sheet": name} if name else {})
    return request.in_batches(table)


def _workbook(name: str, suffixes: str, by_bytes: Callable[[TextFile], bool]) -> Format:
    return Format(name, suffixes, _sheet, by_bytes=by_bytes, options=f"{_SHEET} sheet")


def _document(name: str, suffixes: str, text: Callable[[TextFile], str]) -> Format:
    return Format(name, suffixes, _one_document, text, column="text")


def _references(name: str, suffixes: str, by_lines: Callable[[list[str]], bool]) -> Format:
    def rows(request: _Request) -> Iterator[Columns]:
        file = request.file
        found = bibtex.references(file) if name == "bibtex" else citations.references(file, name)
        return citations.as_table(file, found, request.size)

    return Format(name, suffixes, rows, by_lines=by_lines, options="column", column=citations.TEXT)


def _subtitles(name: str, by_lines: Callable[[list[str]], bool]) -> Format:
    def rows(request: _Request) -> Iterator[Columns]:
        return request.in_batches(subtitles.read_cues(request.file))

    return Format(name, f".{name}", rows, subtitles.spoken_text, by_lines=by_lines, column="text")


def _statistical(name: str, suffixes: str, by_bytes: Callable[[TextFile], bool]) -> Format:
    def rows(request: _Request) -> Iterator[Columns]:
        return request.in_batches(spss_stata.read_data(request.file, name))

    return Format(name, suffixes, rows, by_bytes=by_bytes, options="column")


_SHEET = "column header skip_rows"
#: In the order in which their contents are tried.
_ROWS = [
    Format("lines", rows=_lines, options="skip_rows", column="text"),
    Format("log", rows=_log, options="column skip_rows pattern"),
    _workbook("xlsx", ".xlsx .xlsm", workbooks.looks_like_xlsx),
    _workbook("xls", ".xls", workbooks.looks_like_xls),
    _workbook("ods", ".ods", workbooks.looks_like_ods),
    Format(
        "parquet",
        ".parquet .pq",
        lambda request: parquet.read_parquet(request.file, request.size),
        by_bytes=parquet.looks_like_parquet,
        options="column",
    ),
    _statistical("spss", ".sav .zsav", spss_stata.looks_like_spss),
    _statistical("stata", ".dta", spss_stata.looks_like_stata),
    Format(
        "r", ".rdata .rda .rds", _r_frame, by_bytes=r_data.looks_like_r_data, options="column sheet"
    ),
    replace(_document("pdf", ".pdf", pdf.pdf_text), by_bytes=pdf.looks_like_pdf),
    replace(_document("docx", ".docx .docm", office.word_text), by_bytes=office.looks_like_word),
    replace(_document("odt", ".odt", office.odt_text), by_bytes=office.looks_like_odt),
    replace(_document("rtf", ".rtf", rtf.rtf_text), by_bytes=rtf.looks_like_rtf),
    replace(
        _document("html", ".html .htm .xhtml", web_pages.html_text),
        by_lines=web_pages.looks_like_html,
    ),
    _document("eml", ".eml", web_pages.email_text),
    _subtitles("vtt", subtitles.looks_like_vtt),
    _subtitles("srt", subtitles.looks_like_srt),
    _references("ris", ".ris", lambda head: citations.opens(head, "ris")),
    _references("pubmed", ".nbib", lambda head: citations.opens(head, "pubmed")),
    _references("wos", "", lambda head: citations.opens(head, "wos")),
    _references("bibtex", ".bib .bibtex", bibtex.looks_like_bibtex),
    Format(
        "whatsapp",
        rows=lambda request: request.in_batches(chats.read_whatsapp(request.file)),
        by_lines=chats.looks_like_whatsapp,
        options="column",
        column="text",
    ),
    Format("mtx", by_lines=counts.looks_like_matrix_market, options="vocabulary"),
    Format("uci", by_lines=counts.looks_like_uci, options="vocabulary"),
    Format("ldac", ".ldac .lda-c", by_lines=counts.looks_like_ldac, options="vocabulary"),
    Format(
        "jsonl",
        ".jsonl .ndjson",
        lambda request: json_tables.read_json_lines(request.file, request.size),
        by_lines=json_tables.looks_like_json_lines,
        options="column",
    ),
    Format(
        "json",
        ".json",
        _json,
        by_lines=json_tables.looks_like_json,
        options="column sheet",
    ),
    Format(
        "csv", ".csv", _delimited, by_lines=delimited.looks_like_table, options=f"{_SHEET} quote"
    ),
    Format("tsv", ".tsv .tab", _delimited, options=f"{_SHEET} quote"),
]
FORMATS = {each.name: each for each in _ROWS}
BY_SUFFIX = {suffix: each.name for each in _ROWS for suffix in each.suffixes.split()}
#: What ``format`` may be. "files" makes each file one document. A log is asked for by its pattern.
CHOICES = ("lines", "files", *(name for name in FORMATS if name not in ("lines", "log")))
TABLES = tuple(each.name for each in _ROWS if "column" in each.options.split())
SHEETS = tuple(each.name for each in _ROWS if "header" in each.options.split())
REFERENCES = tuple(each.name for each in _ROWS if each.column == citations.TEXT)
#: The formats whose file is always one document.
DOCUMENTS = tuple(each.name for each in _ROWS if each.rows is _one_document)


def _by_bytes(file: TextFile) -> str | None:
    """Return the format of a file that is not text. One that is not read is refused."""
    found = next((each.name for each in _ROWS if each.by_bytes and each.by_bytes(file)), None)
    if found is None:
        unread.check_bytes(file)
        named = FORMATS[BY_SUFFIX.get(file.suffix, "lines")]
        # A download that failed is an empty file or a web page. Tables' names are often untrue.
        if named.name in ("pdf", "docx", "odt") or (named.by_bytes and unread.is_binary(file)):
            return named.name  # whose reader says what is wrong with it
    return found


def by_lines(head: list[str], among: Sequence[str] = tuple(FORMATS)) -> str | None:
    """Return the format that a file's first lines show."""
    fitting = (name for name in among if (fits := FORMATS[name].by_lines) and fits(head))
    return next(fitting, None) if head else None


def head_of(start: bytes) -> list[str]:
    """Return the lines of a file's first bytes, for marks that are the same in any code page."""
    text = start.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return list(filter(str.strip, text.splitlines(keepends=True)))


def _head(file: TextFile, n_skipped: int = 0) -> list[str]:
    with closing(file.lines(_LONGEST_SAMPLE)) as lines:
        return list(islice(filter(str.strip, islice(lines, n_skipped, None)), _HEAD))


def _of_text(file: TextFile, head: list[str], layout: Layout) -> str:
    """Judge a text by its name, its first lines, and the options that it was given."""
    named = BY_SUFFIX.get(file.suffix)
    if named in REFERENCES:  # databases give one name to all their formats
        return by_lines(head, REFERENCES) or named
    if named and not FORMATS[named].by_bytes:
        return named
    found = by_lines(head)
    if found == "html" and named in SHEETS:
        raise LatentiaError(
            f"{file.path}: is a web page that is named like a workbook. Open it in a spreadsheet "
            "program, and save it as xlsx."
        )
    if found:
        return found
    unread.check_lines(file)
    if delimited.looks_like_tab_table(head):
        return "tsv"
    if any(each is not None for each in (layout.column, layout.header, layout.quote)):
        return "csv"
    if delimited.is_tabbed(head):
        warn(
            f"{file.path}: its lines have tabs, but not equally many, so each whole line is a "
            f"document. If it is a table, give {option('format', 'tsv')}; "
            f"{option('format', 'lines')} says that it is not."
        )
    return "lines"


def format_of(file: TextFile, layout: Layout) -> str | None:
    """Return the format that was asked for, or else the file's own. An empty file gives None."""
    asked = layout.format
    if asked and FORMATS[asked].by_bytes:
        return asked
    is_log = layout.pattern is not None and asked in (None, "lines")
    if not asked and (found := _by_bytes(file)):
        return "log" if is_log and found in DOCUMENTS else found
    if not (head := _head(file, Skipped.of(layout.skip_rows).n_leading)):
        return None
    format = "log" if is_log else asked or _of_text(file, head, layout)
    if format in ("json", "jsonl"):
        return "json" if json_tables.is_one_value(file) else "jsonl"
    return format


def check_options(name: object, format: str, layout: Layout) -> None:
    """Refuse an option that a format has no use for. Folders and shards have a use for none."""
    usable = FORMATS[format].options.split() if format in FORMATS else []
    usable += ["split", "skip_rows"] if format == "split" else []
    for setting in dict.fromkeys(f"{' '.join(each.options for each in _ROWS)} split".split()):
        if getattr(layout, setting) is not None and setting not in usable:
            raise LatentiaError(
                f"{name}: is read as {format!r}, which takes no {setting.replace('_', '-')}. "
                "Leave it out."
            )


def own_text(format: str, layout: Layout) -> str | None:
    """Return the text column, for a format that says which it is."""
    return logs.text_group(layout) if format == "log" else FORMATS[format].column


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
    if (rows := FORMATS[format].rows) is None:
        raise LatentiaError(f"{file.path}: holds counts, not a table. Give another file.")
    return rows(_Request(file, format, layout, size, origin, earlier))


def typed_table(file: TextFile, layout: Layout) -> Columns | None:
    """Read a binary table that names its own columns, such as SPSS's. Other files give None."""
    if (format := _by_bytes(file)) not in TABLES or format in SHEETS:
        return None
    return stacked(list(tables_of(file, str(format), layout, math.inf, {})))


def _document_format(file: TextFile) -> str | None:
    """Return the format of a file that must be converted to give a text."""
    if found := _by_bytes(file):
        return found
    if (named := FORMATS[BY_SUFFIX.get(file.suffix, "lines")]).text and not named.by_bytes:
        return named.name
    return by_lines(head_of(file.start), ("html", "vtt", "srt"))


def text_of(file: TextFile, format: str | None = None) -> str:
    """Return a file as one text. If it has none to give, raise :class:`UnreadError`."""
    if format not in FORMATS:
        format = _document_format(file)
    found = FORMATS[format or "lines"]
    if found.by_bytes and not found.text:
        raise unread.not_a_document(file, found.name)
    text = found.text(file) if found.text else file.text()
    if found.by_bytes and not text:
        raise UnreadError(f"{file.path}: has no text in it. If it shows any, that is a picture.")
    return text
