"""What Latentia writes into a folder of data is not read as data, and nothing else is left out."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

import latentia
from latentia import LDA, LatentiaError, LatentiaWarning
from tests.checkpoints import FROZEN

#: How a report of version 0.1.0 begins.
RELEASED_REPORT = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:">
<style>%s</style>
</head>
<body>
<header>
  <p class="kicker">Latentia · Topics</p>
""" % ("p { margin: 0 }\n" * 600)


@pytest.fixture(scope="module")
def lda(texts):
    return LDA(3, random_state=0).fit(texts)


@pytest.fixture
def folders(lda, texts, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lda.save("lda.model")
    for n, text in enumerate(texts[:12]):
        write(f"texts/{n:02}.txt", text)
    for n in (1, 2):
        rows = (f"{text},{n}\n" for text in texts[10 * n : 10 * n + 10])
        write(f"parts/{n}.csv", "text,wave\n" + "".join(rows))
        rows = (f"u{n}{k % 3},f{k % 5},{k % 4}\n" for k in range(14))
        write(f"ratings/{n}.csv", "user,film,stars\n" + "".join(rows))


@pytest.mark.parametrize("format", [None, "files", "lines"])
def test_every_kind_of_output_is_left_out_and_counted(folders, lda, texts, write, format):
    expected = latentia.read_corpus("texts", format=format).texts
    latentia.write_report(lda, "texts/notes.txt")
    write("texts/old/released.html", RELEASED_REPORT)
    write("texts/report.html.gz", gzip.compress(Path("texts/notes.txt").read_bytes()))
    lda.save("texts/model.csv")
    LDA(2, max_iter=2).fit(texts, checkpoint="texts/fit.checkpoint")
    shutil.copy(FROZEN / "lda.format1.ltz", "texts")
    latentia.shard_corpus(texts, "texts/shards")  # three files
    write("texts/.m.0123abcd.partial/draft", "half a file")
    lda.plot_words(2, topics=[0]).savefig("texts/words.svg")
    for path in ("texts", shutil.make_archive("texts", "zip", "texts")):
        with pytest.warns(LatentiaWarning, match="left out 11 of Latentia's own outputs"):
            assert latentia.read_corpus(path, format=format).texts == expected


def test_files_that_only_resemble_outputs_are_read(write):
    contents = {
        "report.html": '<!doctype html><p class="kicker">Latentia is what we used</p>',
        "lda.model": "the model of a ship",
        "drawing.svg": '<?xml version="1.0"?><svg><text>a drawing</text></svg>',
        "shards/000000.labels": "labels on jars",
        "shards/index.latentia": "an index of ours",
    }
    paths = [write(f"texts/{name}", text) for name, text in contents.items()]
    assert latentia.read_corpus(paths[0].parent).ids == sorted(contents)


def test_a_report_among_named_files_is_refused(folders, lda):
    latentia.write_report(lda, "texts/report.html")
    with pytest.raises(LatentiaError, match="is a Latentia report, where data is expected"):
        latentia.read_corpus(sorted(Path("texts").iterdir()))


@pytest.mark.parametrize(
    "command",
    [
        "fit unigram texts -o texts/m",
        "report lda.model texts -o texts/report.html",
        "infer lda.model texts -o texts/weights.txt",
        "infer lda.model parts -o parts/3.csv",
        "infer lda.model parts --column text --column wave -o parts/weights.csv.gz",
        "infer lda.model parts -o parts/weights.xlsx",
        "infer ratings.model ratings -o ratings/predicted.csv",
    ],
)
def test_a_second_run_reads_the_same_data(folders, run, command):
    if "ratings" in command:
        run("fit", "soft-impute", "ratings", "-o", "ratings.model")
    first = run(*command.split(), "--json")
    written = Path(command.split()[-1]).read_bytes()
    second = run(*command.split(), "--json")
    assert "left out 1 of Latentia's own outputs" in second.err
    assert "hidden" not in second.err
    assert json.loads(second.out) == json.loads(first.out)
    assert Path(command.split()[-1]).read_bytes() == written


def test_a_table_that_the_user_has_changed_is_neither_left_out_nor_replaced(folders, run, write):
    command = "infer", "lda.model", "parts", "-o", "parts/3.csv"
    run(*command)
    path = write("parts/3.csv", theirs := "text,wave\nthe cat and the dog,3\n")
    assert "has changed since" in run(*command, status=2).err
    with pytest.raises(LatentiaError, match=r"delete parts.\.3\.csv\.latentia"):
        latentia.read_corpus("parts")
    Path("parts/.3.csv.latentia").unlink()
    assert len(latentia.read_corpus("parts")) == 21
    assert "is also an input" in run(*command, status=2).err
    assert path.read_text() == theirs


def test_a_receipt_follows_its_table_and_is_written_only_where_it_is_needed(folders, run):
    run("infer", "lda.model", "parts", "-o", "weights.csv")
    run("report", "lda.model", "parts", "-o", "parts/report.html")
    run("infer", "lda.model", "parts", "-o", "parts/out.csv")
    run("export", "lda.model", "-o", "parts/out.csv")
    assert list(Path().rglob(".*")) == [Path("parts/.out.csv.latentia")]
    with pytest.warns(LatentiaWarning, match="left out 2 of"):
        assert len(latentia.read_corpus(shutil.copytree("parts", "copy"))) == 20


@pytest.mark.parametrize("name", ["parts/0.csv", "parts/3.csv"])
def test_a_result_without_a_receipt_is_refused_as_a_part(folders, run, name):
    joined = "--column", "text", "--column", "wave"  # so that the result has the text too
    run("infer", "lda.model", "parts/1.csv", *joined, "-o", name)
    printed = run("fit", "unigram", "parts", *joined, "-o", "m", status=2)
    assert f"{Path(name)}: has columns like those that infer adds" in printed.err
