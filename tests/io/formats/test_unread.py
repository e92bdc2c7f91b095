"""Structures that are refused by name, and the cutting of one file into documents."""

import ast
import re

import pytest

import latentia
from latentia import LatentiaError, LatentiaWarning, read_corpus
from tests.io.formats.test_documents import docx, package, run_of

STORIES = ["Owls hunt voles.", "Herons wade rivers.", "Wrens build nests."]


def joined(form):
    return "".join(form.format(n=n, story=story) for n, story in enumerate(STORIES, start=1))


DOWNLOADS = {
    "Nexis": joined("\n      {n} of 3 DOCUMENTS\n\nLENGTH: 3 words\n\n{story}\n"),
    "Nexis or Westlaw": joined("Length: 3 words\nBody\n{story}\nEnd of Document\n"),
    "Factiva": joined("3 words\n1 May 2020\n{story}\nDocument GAZETT0020200501eg510000{n}\n"),
    "ProQuest": joined("_" * 60 + "\nFull text: {story}\nProQuest document ID: {n}\n"),
}
UNREAD = {
    "a mailbox": joined("From a@example.org Mon Jan  6 10:00:00 2020\nSubject: {n}\n\n{story}\n\n"),
    "XML": f"<?xml version='1.0'?>\n<all>{joined('<a>{story}</a>')}</all>",
    "XML, ": joined("<DOC>\n<DOCNO>{n}</DOCNO>\n{story}\n</DOC>\n"),
    "EndNote": joined("%0 Journal Article\n%T {story}\n\n"),
    "PubMed's abstracts": joined("{n}. Birds. 2020.\n\n{story}\n\nDOI: 10.1/a\nPMID: {n}\n\n"),
    "a treebank": "# text = Go on\n" + "1\tGo\t_\t_\t_\t_\t0\troot\t_\t_\n2" + "\t_" * 9 + "\n",
    "subtitles": "[Script Info]\nTitle: Owls\n",
    "LaTeX": "% draft\n\\documentclass{article}\n\\begin{document}\nOwls\n",
    "a dump": "-- dump\nCREATE TABLE a (b text);\nINSERT INTO a VALUES ('Owls');\n",
}


@pytest.mark.parametrize("source", DOWNLOADS)
def test_a_download_is_refused_with_the_split_that_reads_it(write, source):
    text = DOWNLOADS[source]
    in_word = docx("".join(f"<w:p>{run_of(line)}</w:p>" for line in text.split("\n")))
    write("batches/2.txt", text)
    for path, n_copies in (
        (write("a.txt", "\ufeff" + text.replace("\n", "\r\n")), 1),
        (write("a.docx", in_word), 1),
        (write("batches/10.docx", in_word).parent, 2),
    ):
        with pytest.raises(LatentiaError, match=f"is a download from {source},") as refused:
            read_corpus(path)
        split = ast.literal_eval(re.search(r"split=('.*?')\. ", str(refused.value))[1])
        corpus = read_corpus(path, split=split)
        assert [[s for s in STORIES if s in each] for each in corpus.texts] == [
            [story] for story in STORIES * n_copies
        ]
    assert corpus.columns == {"file": ["2.txt"] * 3 + ["10.docx"] * 3}
    assert len(read_corpus(path, format="files")) == 2


def test_the_command_that_a_refusal_gives_can_be_pasted(write, run, tmp_path):
    fit = "fit", "unigram", write("a.txt", DOWNLOADS["Nexis"]), "-o", tmp_path / "m"
    assert r"--split '\d+ of \d+ DOCUMENTS?'" in " ".join(run(*fit, status=2).err.split())
    assert "Read 3 documents" in run(*fit, "--split", r"\d+ of \d+ DOCUMENTS?").err


@pytest.mark.parametrize("kind", UNREAD)
def test_another_structure_is_never_taken_as_lines_unasked(write, kind):
    path = write("a.txt", UNREAD[kind])
    with pytest.raises(LatentiaError, match=f"a.txt: is {kind}.*format='lines'"):
        read_corpus(path)
    assert read_corpus(path, format="lines").texts == UNREAD[kind].splitlines()


def test_in_a_folder_prose_in_any_markup_is_a_document_and_the_rest_is_named(write):
    for kind in "XML", "LaTeX", "a mailbox", "subtitles":
        folder = write(f"texts/{kind}", UNREAD[kind]).parent
    write("texts/failed.pdf", "<html><p>Access denied")
    with pytest.warns(LatentiaWarning, match="left out (a mailbox|subtitles|failed.pdf), which"):
        assert read_corpus(folder).ids == ["LaTeX", "XML"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", "Word file from before 2007.*docx"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", "with a password"),
        ("a.epub", package({"mimetype": "application/epub+zip"}), "is an e-book"),
        ("a.sas7bdat", bytes(40), "is a SAS file"),
        ("a.xls", "<html>\n<table><tr><td>Owls", "web page that is named like a workbook"),
        (
            "messages.html",
            '<html><title>Exported Data</title><div class="page_wrap"><div class="history">',
            "Telegram's export for a browser.*JSON",
        ),
    ],
)
def test_a_file_of_another_program_is_refused_with_the_way_to_read_it(
    write, name, content, message
):
    with pytest.raises(LatentiaError, match=message):
        read_corpus(write(name, content))


@pytest.mark.parametrize(
    "line",
    [
        "1 of 3 DOCUMENTS",
        "End of Document",
        "Length: far too long",
        "_" * 60,
        "From here on 10:30 is the time",
        "Subject: owls",
        "<s> owls hunt </s>",
        "<unk>",
        "<p>Owls hunt</p>",
        "@owl {hoot}, she said",
        "@article is my name",
        "WEBVTT is a format",
        "12",
        "2024-03-14 10:00:00 - INFO: started",
        "14/03/24, 10:00 - woke up",
        "%PDF is a format",
        "CREATE TABLE is a command",
    ],
)
def test_ordinary_lines_are_never_refused(write, line):
    for lines in [line, *STORIES], [*STORIES, line], [line, line, *STORIES, line]:
        for name in "a.txt", "a.doc", "a.key":
            assert read_corpus(write(name, "\n".join(lines))).texts == lines


def test_a_split_keeps_all_but_its_matches_and_makes_columns_of_its_groups(write, tmp_path):
    path = write("a.txt", "Cover\n" + joined("# {n} of 202{n}\n{story}\n\n"))
    split = r"^# (?P<id>\d) of (?P<year>\d+)$"
    assert read_corpus(path, split=split).texts == ["Cover", *STORIES]
    corpus = read_corpus(path, split=split, skip_rows=1)
    assert (corpus.texts, corpus.ids) == (STORIES, ["1", "2", "3"])
    assert corpus.columns == {"year": ["2021", "2022", "2023"]}
    assert read_corpus(path, split="^$").texts[1] == f"# 2 of 2022\n{STORIES[1]}"
    assert read_corpus(path, split="^(?=#)").texts[1] == f"# 1 of 2021\n{STORIES[0]}"
    assert len(latentia.shard_corpus(path, tmp_path / "shards", split=split)) == 4


def test_a_split_that_does_not_cut_is_refused_or_named(write):
    path = write("texts/a.txt", "Owls\n---\nWrens")
    for options, message in (
        ({"split": "("}, "no regular expression"),
        ({"split": "==="}, "matches nothing"),
        ({"split": "-*"}, "between any two letters"),
        ({"split": "---", "column": "a"}, "takes no column"),
    ):
        with pytest.raises(LatentiaError, match=message):
            read_corpus(path, **options)
    write("texts/b.txt", "Herons")
    with pytest.warns(LatentiaWarning, match=r"cuts nothing in b\.txt"):
        assert read_corpus(path.parent, split="---").texts == ["Owls", "Wrens", "Herons"]
