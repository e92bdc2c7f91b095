"""Files that are one document each: PDF, Word, OpenDocument, RTF, web pages and emails."""

import io
import re
import zipfile
import zlib
from email.message import EmailMessage
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import LatentiaError, LatentiaWarning, read_corpus
from latentia.io import packing


def package(parts):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def run_of(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def docx(body, **others):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="mc"'
    parts = {"document": f"<w:body>{body}</w:body>"} | others
    files = {
        f"word/{name}.xml": f"<w:{name} {space}>{xml}</w:{name}>" for name, xml in parts.items()
    }
    return package({"[Content_Types].xml": "<Types/>"} | files)


def open_document(kind, body):
    names = "office", "text", "table"
    space = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in names)
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return package(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {space}>{content}</office:document-content>",
        }
    )


def pdf(*pages, padding=0):
    """Return a PDF whose pages are lists of lines, or None for a picture."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for lines in pages:
        shown = "".join(f"({line}) '" for line in lines or ())
        drawn = f"BT /F 12 Tf 14 TL 50 700 Td {shown} ET" + " " * padding
        drawn = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI" if lines is None else drawn
        stream = zlib.compress(drawn.encode("cp1252"))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
            b"/Contents %d 0 R>>" % (len(objects) + 2)
        )
        objects.append(
            b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(stream), stream)
        )
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, start=1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


def letter(subject, body, subtype="plain"):
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.org", subject
    message.set_content(body, subtype, cte="base64")
    message.add_attachment("attached", filename="a.txt")
    message.set_boundary("part")
    return message.as_bytes()


TEXT = "Owls hunt\n\nnear the café"
SAMPLES = {
    "a.pdf": pdf(["Owls hunt"], ["near the café"]),
    "a.docx": docx(f"<w:p>{run_of('Owls hunt')}</w:p>\n <w:p>{run_of('near the café')}</w:p>"),
    "a.odt": open_document("text", "<text:h>Owls hunt</text:h><text:p>near the café</text:p>"),
    "a.rtf": rb"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}Owls hunt\par near the caf\'e9}",
    "a.html": b"<!DOCTYPE html>\n<title>Home</title><h1>Owls\nhunt</h1><p>near the caf&eacute;",
    "a.eml": letter("Owls hunt", "<p>near the café</p>", "html"),
}


def text_in(write, name, content):
    (text,) = read_corpus(write(name, content)).texts
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_is_one_document_whatever_its_name(write, name):
    for called in {name, name.upper(), "a.doc" if name != "a.eml" else name}:
        corpus = read_corpus(write(called, SAMPLES[name]))
        assert (corpus.texts[0].split(), corpus.ids) == (TEXT.split(), [called])
        assert corpus.origin["format"] == name[2:]


def test_folders_archives_and_wildcards_give_a_document_a_file(write):
    paths = [write(f"texts/{name}", content) for name, content in sorted(SAMPLES.items())]
    for source in paths[0].parent, write("texts.zip", package(SAMPLES)), paths:
        corpus = read_corpus(source)
        assert corpus.ids == sorted(SAMPLES)
        assert [text.split() for text in corpus.texts] == [TEXT.split()] * len(SAMPLES)
    with pytest.warns(LatentiaWarning, match="left out 5 files of another kind"):
        assert read_corpus(paths[0].parent, format="pdf").ids == ["a.pdf"]


def test_every_file_that_gives_no_text_is_counted_and_named(write):
    others = {f"scan{n}.pdf": pdf(None) for n in range(6)}
    others |= {"~$a.docx": b"\x06locked\0", "cut.docx": SAMPLES["a.docx"][:-30]}
    others |= {"cut.pdf": SAMPLES["a.pdf"][:60]}
    others |= {
        "old.doc": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0",
        "talk.pptx": package({"mimetype": ""}),
    }
    for name, content in others.items():
        write(f"texts/{name}", content)
    folder = write("texts/a.docx", SAMPLES["a.docx"]).parent
    with pytest.warns(LatentiaWarning, match="left out") as caught:
        assert read_corpus(folder).texts == [TEXT]
    said = " ".join(str(each.message) for each in caught)
    assert [name for name in others if name not in said] == []
    assert re.search(r"6 files \(scan0.*scan5.pdf\). Each is a PDF with no text", said)
    assert "old.doc, which is a Word file from before 2007" in said
    with pytest.raises(LatentiaError, match=r"scan0\.pdf: is a PDF with no text.*OCR"):
        read_corpus(folder / "scan0.pdf")
    with pytest.raises(LatentiaError, match=r"holds no text files.*scan1\.pdf.*OCR"):
        read_corpus([folder / "scan0.pdf", folder / "scan1.pdf"])


def test_a_pdf_names_its_scanned_pages_and_keeps_its_broken_words(write):
    content = pdf(["The whole of the govern-", "ment resigned"], None, [])
    with pytest.warns(LatentiaWarning, match=r"1 of its 3 pages are pictures with no text \(2\)"):
        corpus = read_corpus(write("a.pdf", content))
    assert "government" in corpus[0]


_BOX = f"<w:txbxContent><w:p>{run_of('boxed')}</w:p></w:txbxContent>"
_BODY = f"""
<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>{run_of("Ow")}{run_of("ls ")}
  <w:del><w:r><w:delText>never </w:delText></w:r></w:del><w:ins>{run_of("often")}</w:ins>
  <w:r><w:footnoteReference w:id="2"/><w:tab/><w:instrText>PAGEREF</w:instrText></w:r>
  <w:moveFrom>{run_of("moved")}</w:moveFrom><w:fldSimple>{run_of("hunt")}</w:fldSimple></w:p>
<w:tbl><w:tr><w:tc><w:p>{run_of("left")}</w:p></w:tc><w:tc><w:p>{run_of("right")}</w:p></w:tc>
</w:tr></w:tbl>
<mc:AlternateContent><mc:Choice>{_BOX}</mc:Choice><mc:Fallback>{_BOX}</mc:Fallback>
</mc:AlternateContent>
<w:p><w:del><w:r><w:footnoteReference w:id="3"/></w:r></w:del></w:p>"""
_NOTES = "".join(
    f'<w:footnote w:id="{n}"><w:p>{run_of(text)}</w:p></w:footnote>'
    for n, text in ((2, "noted"), (3, "withdrawn"))
)
WORD = docx(_BODY, footnotes=_NOTES, comments=run_of("remark"), header1=run_of("draft"))


def test_word_reads_as_with_all_changes_accepted(write):
    paragraphs = ["Owls often\thunt", "noted", "left", "right", "boxed"]
    assert text_in(write, "a.docx", WORD).split("\n\n") == paragraphs


OPEN_DOCUMENT = open_document(
    "text",
    """<text:tracked-changes><text:deletion><text:p>never</text:p></text:deletion>
</text:tracked-changes><text:p>Ow<text:span>ls</text:span><text:s/>often<text:note
text:id="n1"><text:note-citation>1</text:note-citation><text:note-body><text:p>noted</text:p>
</text:note-body></text:note><office:annotation><text:p>remark</text:p></office:annotation
><text:tab/>hunt</text:p><table:table><table:table-cell><text:p>left</text:p>
</table:table-cell></table:table>""",
)


def test_open_document_reads_likewise(write):
    text = text_in(write, "a.odt", OPEN_DOCUMENT)
    assert text.split("\n\n") == ["Owls often\thunt", "noted", "left"]


RTF = (
    rb"{\rtf1\ansi\ansicpg1251{\header draft}Owls {\deleted\revauthdel1 never }{\revised often}"
    rb"{\*\footnote noted\par}left\cell right\cell\row C:\\footnote \{\} "
    rb'{\field{\*\fldinst{HYPERLINK "http://example.org"}}{\fldrslt{\ul linked}}} '
    rb"{\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt boxed }}{\shprslt boxed}}"
    rb"\'f1\'ee" + "ва".encode("cp1251") + rb" \u-10178?\u-8823?}"
)


def test_rtf_reads_likewise_and_in_its_own_code_page(write):
    words = r"Owls often noted left right C:\footnote {} linked boxed сова 🦉"
    assert text_in(write, "a.rtf", RTF).split() == words.split()


def test_a_page_gives_what_it_says_without_what_was_saved_beside_it(write):
    page = """<html><head><style>p {}</style><script>if (a<b) go()</script></head><body>
    <nav><a>Home</a></nav><p><b>O</b>wls <del>never</del> hunt<sup>1</sup><!-- hidden --></p>
    <table><tr><td>left<td>right</table><pre>a\nb</pre></body></html>after"""
    write("site/owls_files/menu.js", "function menu() {}")
    with pytest.warns(LatentiaWarning, match=r"1 files saved with its pages \(owls_files/menu"):
        (text,) = read_corpus(write("site/owls.htm", page).parent).texts
    assert text.split("\n\n") == ["Owls hunt 1", "left right", "a\nb", "after"]
    assert len(read_corpus(write("pages.txt", "<html><p>Owls</p></html>\n" * 3))) == 3


@settings(max_examples=25)
@given(st.lists(st.text("aé猫🦉<&{}\\'", min_size=1, max_size=8), min_size=1, max_size=4))
def test_any_paragraphs_come_back_from_every_format(write, texts):
    def coded(text):
        units = memoryview(text.encode("utf-16-le")).cast("h")
        plain = {ord(each): f"\\{each}" for each in "\\{}"}
        return "".join(plain.get(unit, f"\\u{unit}?") for unit in units)

    for name, content in {
        "a.docx": docx("".join(f"<w:p>{run_of(escape(text))}</w:p>" for text in texts)),
        "a.odt": open_document("text", "".join(f"<text:p>{escape(t)}</text:p>" for t in texts)),
        "a.html": "\ufeff" + "".join(f"<p>{escape(text)}" for text in texts),
        "a.rtf": "{\\rtf1 " + "\\par ".join(map(coded, texts)) + "}",
    }.items():
        assert text_in(write, name, content).split() == texts


def test_a_pattern_or_a_split_cuts_a_documents_text(write):
    turns = "Q: Why owls?", "A: They hunt.", "By night."
    path = write("a.docx", docx("".join(f"<w:p>{run_of(turn)}</w:p>" for turn in turns)))
    for options in {"pattern": "^(?P<who>[QA]): (?P<text>.*)"}, {"split": "^(?P<who>[QA]):"}:
        corpus = read_corpus(path, **options)
        assert corpus.texts == ["Why owls?", "They hunt.\n\nBy night."]
        assert corpus.columns == {"who": ["Q", "A"]}


def test_documents_obey_the_limits_on_size_and_nesting(write, monkeypatch):
    monkeypatch.setattr(packing, "ALWAYS_ALLOWED", 1 << 16)
    swollen, deep = " " * (1 << 22), "<b>" * 10_001 + "</b>" * 10_001
    entities = '<!DOCTYPE d [<!ENTITY a "owls">]><d><t>&a;</t></d>'
    for name, content, message in (
        ("a.docx", docx(swollen), "over 200 times its size"),
        ("a.odt", open_document("text", swollen), "over 200 times its size"),
        ("a.pdf", pdf(["Owls"], padding=1 << 22), "over 200 times its size"),
        ("a.zip", package({f"{n}.docx": docx(" " * 200_000) for n in range(99)}), "over 200 times"),
        ("a.docx", docx(deep), "Excessive depth"),
        ("a.html", deep, "nested more than 10,000 deep"),
        ("a.docx", package({"mimetype": "", "word/document.xml": entities}), "document type"),
    ):
        with pytest.raises(LatentiaError, match=message):
            read_corpus(write(name, content))


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_names_in_a_zip_keep_their_letters_without_the_flag(write, encoding):
    name = "Müller café.txt".encode(encoding)
    content = package({"x" * len(name): "Owls", "b.txt": "Wrens"}).replace(b"x" * len(name), name)
    assert read_corpus(write("a.zip", content)).ids == ["Müller café.txt", "b.txt"]
