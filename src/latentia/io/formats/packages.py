"""The zip archives that office programs save their files as."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import ZipFile

from latentia.io.files import TextFile, UnreadError, refusing

_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."
_LONGEST_TYPE = 100  # bytes


def names_in(file: TextFile) -> list[str]:
    """Return the names of a package's parts. Any other file, or a damaged one, has none."""
    if not file.start.startswith(b"PK\x03\x04"):
        return []
    try:
        with file.seekable() as stream, refusing(file, "a zip file"), ZipFile(stream) as package:
            return package.namelist()
    except UnreadError:
        return []


def open_document_kind(file: TextFile) -> str:
    """Return what an OpenDocument file says it is, such as "text" or "spreadsheet", or else ""."""
    if "mimetype" not in names_in(file):
        return ""
    with opened(file, "an OpenDocument file") as package, package.open("mimetype") as part:
        kind = part.read(_LONGEST_TYPE).decode("latin-1")
    return kind.removeprefix(_OPEN_DOCUMENT) if kind.startswith(_OPEN_DOCUMENT) else ""


@contextmanager
def opened(file: TextFile, what: str, remedy: str = "Save it as text or CSV.") -> Iterator[ZipFile]:
    """Open a package within the limit on size. A fault in reading it is its damage."""
    with file.seekable() as stream, refusing(file, what), ZipFile(stream) as package:
        # zipfile reads no more of a part than its stated size.
        file.charge(sum(part.file_size for part in package.infolist()), remedy)
        yield package


def parse(part: IO[bytes], target: Any) -> Any:
    """Report a part's XML to a target, as lxml does, and return what its ``close`` gives."""
    from lxml import etree

    # A declaration's entities could swell without end, or name other files. No program writes one.
    target.doctype = _refuse_declaration
    return etree.parse(part, etree.XMLParser(target=target, resolve_entities=False, huge_tree=True))


def _refuse_declaration(*_: object) -> None:
    raise ValueError("it declares a document type")
