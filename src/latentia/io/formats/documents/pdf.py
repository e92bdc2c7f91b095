"""The text of a PDF, by PDFium."""

import re
import threading
import zlib
from contextlib import closing

from latentia.core.errors import listed, warn
from latentia.io.files import TextFile, UnreadError, refusing

_PDFIUM = threading.Lock()  # it serves one thread at a time
_STREAM = re.compile(rb"(?<!end)stream\r?\n")
_IMAGE = re.compile(rb"/Subtype\s*/Image")
_DICTIONARY = 2000  # bytes before a stream, among which its description is looked for
_STEP = 1 << 14  # packed bytes, which unpack to at most 17 MB
#: PDFium's marks for a hyphen at the end of a line, which it joins to the next.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe](?:\r\n)?")


def looks_like_pdf(file: TextFile) -> bool:
    """Return whether a file starts as a PDF does."""
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*%PDF-\d", file.start))


def _check_size(file: TextFile, content: bytes) -> None:
    """Hold the deflated streams to the limit. Pictures are not unpacked to read the text."""
    n_bytes = done = 0
    while found := _STREAM.search(content, done):
        about = content[max(done, found.start() - _DICTIONARY) : found.start()]
        done = at = found.end()
        if _IMAGE.search(about.rpartition(b" obj")[2]):
            continue
        unpacker = zlib.decompressobj()
        while at < len(content) and not unpacker.eof:
            try:
                n_bytes += len(unpacker.decompress(content[at : at + _STEP]))
            except zlib.error:  # it is stored in another way
                break
            file.charge(n_bytes, "Save it as plain text.")
            at += _STEP
            done = min(at, len(content)) - len(unpacker.unused_data)


def pdf_text(file: TextFile) -> str:
    """Return the text of all pages. Those that are only a picture are named."""
    import pypdfium2

    with file.raw() as stream:
        _check_size(file, content := stream.read())
    pages, scanned, n_characters = list[str](), [], 0
    with _PDFIUM, refusing(file, "a PDF"):
        try:
            document = pypdfium2.PdfDocument(content)
        except pypdfium2.PdfiumError as error:
            if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
                raise UnreadError(f"{file.path}: needs a password. Save it without one.") from None
            raise
        with closing(document):
            for number, page in enumerate(document, start=1):
                with closing(page):
                    pages.append(text := page.get_textpage().get_text_range())
                    pictures = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
                    if not text.strip() and next(pictures, None) is not None:
                        scanned.append(number)
                n_characters += len(text)  # pages may share one stream
                file.charge(n_characters, "Save it as plain text.")
    remedy = "Add the text with an OCR program, such as OCRmyPDF."
    if not any(map(str.strip, pages)):
        raise UnreadError(f"{file.path}: is a PDF with no text, as a scan is. {remedy}")
    if scanned:
        warn(
            f"{file.path}: {len(scanned):,} of its {len(pages):,} pages are pictures with no text "
            f"({listed(scanned)}). {remedy}"
        )
    text = _LINE_END_HYPHEN.sub("-\n", "\n".join(pages))
    return text.replace("\r\n", "\n").strip()
