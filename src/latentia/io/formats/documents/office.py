"""The text of a Word or an OpenDocument file, as it reads with every tracked change accepted.

Tables, text boxes and notes are part of it. Comments and the pages' headers and footers are not.
"""

import re
from collections.abc import Mapping

from latentia.io.files import TextFile, UnreadError
from latentia.io.formats import packages
from latentia.io.formats.documents.markup import Gatherer, Role

_WORD: dict[str, Role | str] = {
    "p": Role.PARAGRAPH,
    "footnote": Role.NOTE,
    "endnote": Role.NOTE,
    "del": Role.SKIPPED,
    "moveFrom": Role.SKIPPED,
    "Fallback": Role.SKIPPED,  # a second copy of a text box, for older programs
    "pPr": Role.SKIPPED,  # whose tab stops are named like tabs
    "rt": Role.SKIPPED,  # a guide to pronunciation
    "oMath": Role.SPACED,
    "tab": "\t",
    "ptab": "\t",
    "br": "\n",
    "cr": "\n",
    "noBreakHyphen": "-",
}
_OPEN_DOCUMENT: dict[str, Role | str] = {
    "p": Role.PARAGRAPH,
    "h": Role.PARAGRAPH,
    "note-body": Role.NOTE,
    "s": " ",
    "tab": "\t",
    "line-break": "\n",
}
_OPEN_DOCUMENT |= dict.fromkeys(
    [
        *("tracked-changes", "annotation", "note-citation", "ruby-text", "binary-data", "forms"),
        *("title", "desc"),  # of a picture
        *("scripts", "automatic-styles", "table-of-content-source"),
    ],
    Role.SKIPPED,
)
_BODY = re.compile(r"word/document\d*\.xml")  # Word on the web numbers it


def looks_like_word(file: TextFile) -> bool:
    """Return whether a file is a zip archive with a Word document in it."""
    return any(map(_BODY.fullmatch, packages.names_in(file)))


def looks_like_odt(file: TextFile) -> bool:
    """Return whether a file is a zip archive that calls itself an OpenDocument text."""
    return packages.open_document_kind(file).startswith("text")


def word_text(file: TextFile) -> str:
    """Return the text of a .docx file."""
    notes: dict[tuple[str, str], str] = {}

    def role(name: str, attributes: Mapping[str, str]) -> Role | str:
        if name == "altChunk":
            raise UnreadError(
                f"{file.path}: holds text that Word has yet to convert. Open it in Word, and save "
                "it again."
            )
        if name in ("footnoteReference", "endnoteReference"):
            body.cite(notes.pop((name, attributes.get("id", "")), ""))
        return _WORD.get(name, Role.INLINE)

    body = Gatherer(file.path, role, holder="t")
    with packages.opened(file, "a Word file", "Save it as plain text.") as package:
        names = package.namelist()
        for kind in ("footnote", "endnote"):
            if (name := f"word/{kind}s.xml") in names:
                found = Gatherer(file.path, role, holder="t")
                with package.open(name) as part:
                    packages.parse(part, found)
                notes |= {(f"{kind}Reference", key): text for key, text in found.notes.items()}
        with package.open(next(filter(_BODY.fullmatch, names), "word/document.xml")) as part:
            return str(packages.parse(part, body))


def odt_text(file: TextFile) -> str:
    """Return the text of an .odt file."""
    body = Gatherer(file.path, lambda name, _: _OPEN_DOCUMENT.get(name, Role.INLINE))
    with (
        packages.opened(file, "an OpenDocument text", "Save it as plain text.") as package,
        package.open("content.xml") as part,
    ):
        return str(packages.parse(part, body))
