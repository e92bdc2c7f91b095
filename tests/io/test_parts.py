"""Inputs of several files: named one by one, in a folder, or in an archive."""

import gzip
import io
import json
import os
import tarfile
import zipfile

import pandas as pd
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import latentia
from latentia import LatentiaError, LatentiaWarning, read_corpus
from latentia.io import packing
from latentia.io.files import TextFile
from tests.io.test_saved_files import FORMS, assert_clean
from tests.text.test_reading import CSV

TEXTS = ["Owls hunt voles", "Herons wade rivers", "Wrens build nests", "Swifts chase flies"]
FRAME = pd.DataFrame({"id": list("abcd"), "text": TEXTS})
WRITERS = {
    ".csv": lambda frame: frame.to_csv(index=False).encode(),
    ".csv.gz": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    ".csv.zip": lambda frame: zipped({"inner.csv": frame.to_csv(index=False)}),
    ".jsonl": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    ".parquet": lambda frame: frame.to_parquet(index=False),
    "": lambda frame: frame.to_parquet(index=False),
}


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in files.items():
            (entry := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def folder_of(write, files):
    paths = [write(f"in/{name}", content) for name, content in files.items()]
    return paths[0].parent


@pytest.mark.parametrize("suffix", WRITERS)
def test_parts_are_one_table_however_they_come(write, suffix):
    parts = {
        f"p-2{suffix}": WRITERS[suffix](FRAME[:2]),
        f"p-10{suffix}": WRITERS[suffix](FRAME[2:]),
    }
    files = parts | {"_SUCCESS": b"", ".p-2.crc": b"\0\1", "README.md": b"About the data"}
    folder = folder_of(write, files)
    for path in (
        folder,
        [folder / name for name in parts],
        write("all.zip", zipped(files)),
        write("all.tar.gz", gzip.compress(tarred(files))),
    ):
        corpus = read_corpus(path)
        assert (corpus.texts, corpus.ids) == (TEXTS, list("abcd"))
        assert corpus.columns == {"file": [name for name in parts for _ in range(2)]}


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json.gz", "unicode-text.txt"])
def test_an_archive_of_one_file_is_that_file(write, name):
    files = {f"data/{name}": FORMS[name], f"__MACOSX/._{name}": b"\0", "readme": b"Terms"}
    assert_clean(read_corpus(write("a.zip", zipped(files))))


def test_an_archive_of_texts_is_a_folder_and_a_path_may_go_on_inside_it(write):
    path = write("a.zip", zipped({"b/two.txt": "wrens\nswifts", "one.txt": "owls"}))
    corpus = read_corpus(path)
    assert (corpus.ids, corpus.columns) == (["b/two.txt", "one.txt"], {"folder": ["b", ""]})
    assert read_corpus(path / "b" / "two.txt").texts == ["wrens", "swifts"]
    with pytest.raises(LatentiaError, match=r"no file 'x' in it. Choose from b/two.txt, one.txt"):
        read_corpus(path / "x")
    with pytest.raises(LatentiaError, match=r"archive of 2 files.*Name one, as in .*a.zip.b.two"):
        read_corpus(path, stop_words=path)


def test_later_parts_may_lack_the_header_or_change_its_case(write):
    files = {"a.csv": "id,text\n1,Owls hunt voles\n", "b.csv": "2,Herons wade\n3,Wrens build\n"}
    files |= {"c.csv": "Text,ID,Mood\nSwifts chase,4,glad\n", "d.csv": "", "e.csv": "id,text\n"}
    corpus = read_corpus(folder_of(write, files))
    assert (corpus.ids, corpus.texts[2:]) == (list("1234"), ["Wrens build", "Swifts chase"])
    assert corpus.columns["Mood"] == [None, None, None, "glad"]


def test_a_part_without_the_text_is_named(write):
    folder = folder_of(write, {"a.csv": CSV, "b.csv": "id,story\n1,Owls hunt\n2,Wrens build\n"})
    with pytest.raises(LatentiaError, match=r"b\.csv: has no column 'text'"):
        read_corpus(folder)


def test_folders_named_for_a_value_make_a_column(write):
    files = {f"year={2020 + n}/p.parquet": FRAME[n : n + 1].to_parquet(index=False) for n in (0, 1)}
    assert read_corpus(folder_of(write, files).parent).columns["year"] == ["2020", "2021"]


def test_a_mixed_folder_says_what_it_took_or_asks(write):
    folder = folder_of(
        write, {f"{n}.txt": text * 9 for n, text in enumerate(TEXTS)} | {"t.csv": CSV}
    )
    with pytest.warns(LatentiaWarning, match=r"left out 1 tables \(t.csv\)"):
        assert len(read_corpus(folder)) == 4
    write("in/t.csv", CSV + "9,Owls hunt,a\n" * 99)
    with pytest.raises(LatentiaError, match=r"format='csv'.*format='files'"):
        read_corpus(folder)
    with pytest.warns(LatentiaWarning, match="left out 4 files of another kind"):
        assert len(read_corpus(folder, format="csv")) == 102
    assert len(read_corpus(folder, format="files")) == 5


def test_named_texts_are_lines_unless_each_is_to_be_a_document(write):
    paths = [write("glad/a.txt", "owls\nwrens\n"), write("sad/a.txt", "voles\n")]
    assert read_corpus(paths).columns == {"file": ["glad/a.txt", "glad/a.txt", "sad/a.txt"]}
    for corpus in read_corpus(paths, format="files"), read_corpus([p.parent for p in paths]):
        assert corpus.columns == {"folder": ["glad", "sad"]}
    for others, message in [
        (paths[0], "named twice"),
        (paths[1].parent, "a document in each file"),
        (write("t.csv", CSV), "looks like 'csv'"),
        (write("c.ldac", "1 0:1\n"), "holds counts"),
    ]:
        with pytest.raises(LatentiaError, match=message):
            read_corpus([paths[0], others])


def test_every_command_takes_several_inputs_and_columns(write, run, tmp_path):
    frame = FRAME.assign(title=["Night", "Water", "Hedge", "Sky"])
    paths = [write(f"{n}.csv", frame[n : n + 2].to_csv(index=False)) for n in (0, 2)]
    model, output = tmp_path / "m", tmp_path / "out.csv"
    said = run("fit", "unigram", *paths, "--column", "title", "--column", "text", "-o", model).err
    assert "4 documents" in said
    assert "2 files, column 'title + text'" in said
    assert json.loads(run("score", model, *paths, "--json").out)["n_tokens"] == 16
    assert "4 documents" in run("compare", model, "--on", paths[0], "--on", paths[1]).err
    run("shard", *paths, "-o", tmp_path / "shards")
    run("infer", model, *paths, "-o", output)
    assert pd.read_csv(output)["file"].tolist() == ["0.csv", "0.csv", "2.csv", "2.csv"]
    assert read_corpus(tmp_path / "shards").shape[0] == 4
    assert "is also an input" in run("infer", model, *paths, "-o", paths[1], status=2).err


def test_parts_make_the_same_shards_in_batches_of_any_size(write, tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.text.shards.writing.SHARD_CHARACTERS", 30)
    folder = folder_of(write, {f"{n}.csv": FRAME.to_csv(index=False) for n in range(3)})
    whole, shards = read_corpus(folder), latentia.shard_corpus(folder, tmp_path / "s").in_memory()
    assert (list(shards), shards.columns) == (list(whole), whole.columns)


@given(st.lists(st.binary(max_size=5000), min_size=1, max_size=4), st.integers(1, 8))
def test_zstd_frames_come_back_and_a_cut_is_refused(write, frames, cut):
    packed = b"".join(map(zstandard.compress, frames))
    with TextFile(write("a.zst", zstandard.compress(b"a") + packed)).raw() as stream:
        assert stream.read() == b"a" + b"".join(frames)
    cut_short = TextFile(write("a.zst", zstandard.compress(b"a") + packed[:-cut]))
    with pytest.raises(LatentiaError, match="cut short"), cut_short.raw() as stream:
        stream.read()


def test_zstd_may_have_the_long_window_of_public_dumps(write):
    settings = zstandard.ZstdCompressionParameters(
        window_log=28, hash_log=8, chain_log=8, strategy=1
    )
    packer = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    assert_clean(read_corpus(write("a.csv.zst", packer.compress(CSV.encode()) + packer.flush())))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_names_that_point_outside_an_archive_write_nothing(write, tmp_path, pack, monkeypatch):
    names = ["../out.txt", f"{tmp_path}/absolute.txt", "..\\back.txt"]
    path = write("deep/a.bin", pack(dict.fromkeys(names, b"owls")))
    monkeypatch.chdir(path.parent)
    assert read_corpus(path).texts == ["owls"] * 3
    assert set(tmp_path.rglob("*")) == {path, path.parent}


def test_archives_obey_the_limits_on_size_and_nesting(write, monkeypatch):
    monkeypatch.setattr(packing, "ALWAYS_ALLOWED", 1 << 18)
    small = gzip.compress(b"a\n" * (1 << 16))  # each is allowed, but not all of them together
    for content in (
        zipped({"a.txt": b"a" * (1 << 22)}),
        zipped({"b.zip": zipped({"a.txt": b"a" * (1 << 22)})}),
        zipped({f"{n}.txt.gz": small for n in range(20)}),
        zstandard.compress(tarred({"a.txt": b"a" * (1 << 22)})),
    ):
        with pytest.raises(LatentiaError, match="over 200 times its size"):
            read_corpus(write("a.zip", content))
    content = zipped({"a.csv": CSV})
    for _ in range(2):
        assert_clean(read_corpus(write("a.zip", content := zipped({"a.zip": content}))))
    with pytest.raises(LatentiaError, match="nested more than 3 deep"):
        read_corpus(write("a.zip", zipped({"a.zip": content})))


def locked(content):
    at = content.index(b"PK\x01\x02") + 8
    return content[:at] + b"\1" + content[at + 1 :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.csv": CSV})[:-30], "cut short"),
        (tarred({"a.txt": b"owls", "b.txt": b"wrens", "c.txt": b"voles"})[:2048], "cut short"),
        (tarred({"a.txt": os.urandom(900).hex().encode()})[:1024], "cut short"),
        (locked(zipped({"a.csv": CSV})), "needs a password"),
        (zipped({}), "holds no text files"),
        (zipped({"[Content_Types].xml": "<a/>", "word/document.xml": "<b/>"}), "has no text"),
    ],
)
def test_a_bad_archive_is_refused_with_its_cause(write, content, message):
    with pytest.raises(LatentiaError, match=message):
        read_corpus(write("a.zip", content))
