"""The files whose structure is known but not read, each with the way to read it.

Taken as lines they would give documents of dates, tags and page numbers. A kind is told by marks
that ordinary lines do not have, and where one mark could be chance, by two.
"""

import re
from contextlib import closing
from dataclasses import dataclass

from latentia.core.errors import LatentiaError, option
from latentia.io.files import BinaryFileError, TextFile, UnreadError

_SAMPLE = 1 << 18  # characters from the start of a text in which its marks are looked for

_AS_PDF = "Save it as PDF or docx."
_AS_TABLE = "Save it as CSV or Parquet."
_AS_TEXT = "Give its text in its place."
#: What a binary file is, the way to read it, and its extensions.
_BINARY = [
    ("a Word file from before 2007, or one with a password", "Save it as docx.", ".doc .dot"),
    ("a presentation", "Save it as PDF.", ".ppt .pptx .odp .key"),
    ("a word processor's own file", _AS_PDF, ".pages .wpd .wps .hwp .one .xps"),
    ("an e-book", "Convert it to docx, as pandoc or Calibre can.", ".epub .mobi .azw3 .djvu"),
    ("Outlook's mail", "Save the messages as .eml files.", ".msg .pst .ost"),
    ("a workbook of a kind that is not read", "Save it as xlsx.", ".xlsb .numbers"),
    ("a SAS file", "Save it as CSV, or for SPSS or Stata.", ".sas7bdat .xpt"),
    ("a database", "Export one table as CSV.", ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf"),
    ("a pickle, which could run any code", _AS_TABLE, ".pkl .pickle"),
    ("a table of a kind that is not read", _AS_TABLE, ".feather .arrow .orc .avro .h5 .hdf5 .fst"),
    ("an archive of a kind that is not read", "Unpack it first.", ".7z .rar"),
    ("a project of a coding program", "Export its documents.", ".nvp .nvpx .atlproj .mx22 .qdpx"),
    ("a picture", _AS_TEXT, ".png .jpg .jpeg .gif .webp .tif .tiff .bmp .heic .ico .tgs"),
    ("a recording", _AS_TEXT, ".mp3 .wav .m4a .aac .ogg .opus .flac .mp4 .mov .avi .mkv .webm"),
]
_BY_SUFFIX = {each: (what, way) for what, way, suffixes in _BINARY for each in suffixes.split()}
BINARY_SUFFIXES = frozenset(_BY_SUFFIX)
#: The start of the files of Microsoft Office before 2007, and of later ones with a password.
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_UTF16_MARKS = b"\xff\xfe", b"\xfe\xff"
_CONTROL_CODE = re.compile(rb"[\x00-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class _Kind:
    """A kind of text. It has all its ``marks``, and is cut at ``split`` or else needs ``way``."""

    what: str
    marks: tuple[str, ...]
    split: str | None = None
    way: str = ""
    #: Whether such a file is mostly prose, and so may be one document in a folder.
    is_prose: bool = False

    def fits(self, text: str) -> bool:
        return all(
            (re.match if mark.startswith(r"\A") else re.search)(mark, text, re.MULTILINE)
            for mark in self.marks
        )

    def error(self, file: TextFile, instead: str) -> LatentiaError:
        way = self.way or f"Cut it into its documents with {option('split', self.split)}."
        # Among other files it is left out, unless one option would read them all.
        return (LatentiaError if self.split else UnreadError)(
            f"{file.path}: is {self.what}, whose structure is not read. {way} To take it as it "
            f"is, give {option('format', instead)}."
        )


def _line(pattern: str) -> str:
    return rf"^[ \t\ufeff]*+(?:{pattern})[ \t]*+$"


def _download(source: str, split: str, field: str) -> _Kind:
    return _Kind(f"a download from {source}", (_line(split.strip("^$")), field), split)


_NEXIS_FIELD = r"^[ \t]*+(?i:LENGTH|LOAD-DATE|BYLINE|SECTION|LÄNGE|LONGUEUR|LENGTE) ?:\s"
_ARE_RECORDS = "Export the references as RIS or BibTeX."
#: Every download has one of these, which spares most texts the slower search.
_IN_DOWNLOADS = "ument", "UMENT", "____"
_DOWNLOADS = [
    _download("Nexis", r"\d+ of \d+ DOCUMENTS?", _NEXIS_FIELD),
    _download("Nexis", r"Do[ck]ument \d+ (?:von|de|van) \d+", _NEXIS_FIELD),
    _download(
        "Nexis or Westlaw", "^End of Document", rf"{_NEXIS_FIELD}|Thomson Reuters\. No claim"
    ),
    _download(
        "Factiva", r"^Do[ck]umento? \w{8}\d{8}\w{9}", r"(?:^|\s)\d[\d,.]* (?:words|Wörter|mots)"
    ),
    _download("Factiva", r"^AN\s+Document \w{25}", r"^[ \t]*+(?:HD|WC)\b"),
    _download("ProQuest", "^_{20,}", r"^(?:ProQuest document ID|Full text|Document URL): "),
]
_OTHERS = [
    _Kind(
        "a mailbox",
        (r"\AFrom \S+ +\w{3},? .{0,30}\d\d:\d\d.{0,30}\n[\w-]+:",),
        way="Save its messages as .eml files, and give their folder.",
    ),
    _xml := _Kind(
        "XML",
        (
            r"\A\s*+<(?:\?xml\s(?!.*\n<\?xml)|!DOCTYPE\s(?!.*\n<!DOCTYPE)"
            r"|[A-Za-z][\w:.-]*+(?:\s[^<>]*+)?>[ \t]*+\n\s*+<)",
            r"</[A-Za-z]|/>",
        ),
        way="Convert it to CSV, as pandas.read_xml can.",
        is_prose=True,
    ),
    _Kind(
        "a list of articles from Wikipedia", (r'\A<doc id="', '^</doc>\n<doc id="'), "</?doc[^>]*>"
    ),
    _Kind("a web archive", (r"\AWARC/1\.\d\n",), way="Extract its pages into a folder."),
    _Kind(
        "a saved page or message",
        (r"\A[\w-]+: ", r"^MIME-Version: 1\.0", r"^Content-Type: \w+/"),
        way="Name a message .eml, and save a page as HTML.",
        is_prose=True,
    ),
    _Kind("EndNote's tagged text", (r"\A\s*%0 \w", "^%T "), way=_ARE_RECORDS),
    _Kind("Scopus's plain text", (r"\AScopus\nEXPORT DATE",), way=_ARE_RECORDS),
    _Kind(
        "PubMed's abstracts as text",
        (r"\A\s*1[.:] ", r"^PMID: \d+", r"^(?:DOI|Author information):"),
        way="Save them again in the format that PubMed calls PubMed.",
    ),
    _Kind(
        "a treebank with a word on each line",
        (r"\A(?:#.*\n)*+1(?:-2)?(?:\t[^\t\n]+){9}\n[12](?:\t[^\t\n]+){9}\n", r"\t(?:root|ROOT)\t"),
        way="Save its sentences, one on each line.",
    ),
    _Kind(
        "subtitles of a kind that is not read",
        (r"\A\s*(?:\[Script Info\]\n|\d:\d\d:\d\d\.\d{3},\d:\d\d:\d\d\.\d{3}\n)",),
        way="Save them as SRT or WebVTT.",
    ),
    _Kind(
        "LaTeX",
        (r"\A(?:%.*\n|\s)*+\\documentclass\b", r"\\begin\{document\}"),
        way="Give the PDF, or convert it to docx with pandoc.",
        is_prose=True,
    ),
    _Kind(
        "a dump of a database",
        (r"\A\s*(?:--|/\*|PRAGMA |BEGIN|CREATE )", r"^CREATE TABLE ", r"^(?:INSERT INTO|COPY) "),
        way="Load it, and export one table as CSV.",
    ),
    _Kind("Weka's ARFF", (r"\A(?:%.*\n|\s)*+(?i:@relation)\s", "^(?i:@data)"), way=_AS_TABLE),
    _Kind("a calendar or an address book", (r"\ABEGIN:V(?:CALENDAR|CARD)\n",), way=_AS_TABLE),
    _Kind(
        "an annotated transcript",
        (r'\A(?:File type = "ooTextFile"|@UTF8\n|@Begin\n)',),
        way="Export its words as plain text.",
    ),
]
_TELEGRAM_PAGE = "<title>Exported Data</title>", '<div class="page_wrap">', 'class="history"'
_BY_NAME = {
    ".xml": _xml,
    ".yaml": (_yaml := _Kind("YAML", (), way="Convert it to JSON.")),
    ".yml": _yaml,
    ".por": _Kind("SPSS's portable format", (), way="Save it as .sav."),
}


def is_binary(file: TextFile) -> bool:
    """Return whether a file starts with control codes, as no text in UTF-8 or a code page does."""
    return bool(_CONTROL_CODE.search(file.start)) and not file.start.startswith(_UTF16_MARKS)


def check_bytes(file: TextFile) -> None:
    """Refuse a binary file of a known kind. No format that is read has claimed it."""
    if not is_binary(file):  # whatever its name says
        return
    if known := _BY_SUFFIX.get(file.suffix):
        error = BinaryFileError if known[1] is _AS_TEXT else UnreadError
        raise error(f"{file.path}: is {known[0]}. {known[1]}")
    if file.start.startswith(OLD_OFFICE):
        raise UnreadError(
            f"{file.path}: is an Office file with a password, or one from before 2007. Save it as "
            "docx or xlsx, without a password."
        )


def not_a_document(file: TextFile, format: str) -> UnreadError:
    """Return the error for a table where a text is expected."""
    return UnreadError(f"{file.path}: is a table ({format}), not a text. Read it on its own.")


def check_lines(file: TextFile) -> None:
    """Refuse a text that would otherwise be read as a document on each line."""
    with closing(file.pieces()) as pieces:
        text = next(pieces, "")[:_SAMPLE]
    kinds = (kind for kind in (*_DOWNLOADS, *_OTHERS) if kind.fits(text))
    if kind := next(kinds, _BY_NAME.get(file.suffix)):
        raise kind.error(file, "lines")


def check_document(file: TextFile, text: str) -> None:
    """Refuse a text that would otherwise be read as one document, if it holds many or is data."""
    sample = text[:_SAMPLE]
    for kind in _DOWNLOADS if any(each in sample for each in _IN_DOWNLOADS) else ():
        if kind.fits(sample) and len(re.findall(kind.marks[0], text, re.MULTILINE)) > 1:
            raise kind.error(file, "files")
    for kind in _OTHERS:
        if not kind.is_prose and kind.fits(sample):
            raise kind.error(file, "files")


def check_page(file: TextFile, html: str) -> None:
    """Refuse a web page that is a chat, in which dates and names would be half of the words."""
    if all(mark in html[:_SAMPLE] for mark in _TELEGRAM_PAGE):
        raise LatentiaError(
            f"{file.path}: is Telegram's export for a browser, whose structure is not read. Export "
            "the chat again, with JSON as the format."
        )
