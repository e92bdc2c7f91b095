"""No command changes a file that it reads, however that file is reached."""

import contextlib
import gzip
import io
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia
from latentia.cli.app import main
from latentia.core.storage import inputs
from latentia.core.storage.atomic import replacing

#: Each way to give documents, and the files on disk that hold them.
DOCUMENTS = {
    "posts.csv": ["posts.csv"],
    "posts.csv.gz": ["posts.csv.gz"],
    "link.csv": ["posts.csv"],
    "-": ["posts.csv"],
    "parts": ["parts/1.csv", "parts/deep/2.csv"],
    "parts/1.csv parts/deep/2.csv": ["parts/1.csv", "parts/deep/2.csv"],
    "linked": ["posts.csv"],
    "texts": ["texts/0.txt", "texts/5.txt"],
    "export.zip": ["export.zip"],
    "export.zip/posts.csv": ["export.zip"],
    "packed/outer.tar/export.zip/posts.csv": ["packed/outer.tar"],
    "packed": ["packed/outer.tar"],
    "shards": ["shards/index.latentia", "shards/000000.tokens", "shards/000000.labels"],
}
#: Each command that reads documents and writes: its other inputs, and its output's extension.
COMMANDS = {
    "fit unigram {} -o OUT --stop-words stop.txt --keep-words keep.txt": ("stop.txt keep.txt", ""),
    "fit lda {} -o OUT --topics 2 --seed-words seeds.txt": ("seeds.txt", ""),
    "fit glove {} -o OUT": ("", ""),
    "infer lda.model {} -o OUT": ("lda.model", ".csv"),
    "export lda.model {} -o OUT --by folder": ("lda.model", ".csv"),
    "edit lda.model {} -o OUT --merge 0,1": ("lda.model", ""),
    "report lda.model {} -o OUT --held-out export.zip/posts.csv": ("lda.model export.zip", ".html"),
    "effects lda.model {} --formula label -o OUT": ("lda.model", ".csv"),
    "effects lda.model {} --formula label --plot OUT": ("lda.model", ".svg"),
    "compare lda.model --on posts.csv --training texts --write-texts OUT": (
        "lda.model posts.csv texts/1.txt",
        ".jsonl",
    ),
}
#: Commands with other kinds of input, and the file that the output aims at.
OTHERS = [
    ("fit soft-impute ratings -o OUT", "ratings/2.csv"),
    ("fit soft-impute ratings.zip/1.csv -o OUT", "ratings.zip"),
    ("fit glove counts.npz -o OUT", "counts.npz"),
    ("fit unigram counts/c.ldac -o OUT", "counts/vocab.txt"),
    ("fit lstm posts.csv --valid texts -o OUT", "texts/2.txt"),
    ("import vectors.zip/v.txt -o OUT", "vectors.zip"),
    ("compress lda.model - -o OUT", "posts.csv"),
    ("compress lda.model link.csv -o OUT", "posts.csv"),
    ("decompress lda.model posts.csv -o OUT", "lda.model"),
    ("compare own.py:build --on posts.csv --write-texts OUT", "own.py"),
    ("compare lda.model --declared exact=stop.txt --on posts.csv --write-texts OUT", "stop.txt"),
]


def zipped(path, name, content):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, content)


@pytest.fixture(scope="module")
def original(tmp_path_factory, texts):
    root = tmp_path_factory.mktemp("original")
    table = "text,label\n" + "".join(f"{text},{'ab'[n % 2]}\n" for n, text in enumerate(texts))
    ratings = "user,film,stars\n" + "".join(f"u{n % 7},f{n % 5},{n % 4}\n" for n in range(30))
    contents = dict.fromkeys(["posts.csv", "parts/1.csv", "parts/deep/2.csv"], table)
    contents |= {f"texts/{n}.txt": text for n, text in enumerate(texts[:6])}
    contents |= {"stop.txt": "-1\n", "keep.txt": "the\n", "seeds.txt": "pets: cat dog\n"}
    contents |= {"ratings/1.csv": ratings, "ratings/2.csv": ratings.replace("\nu", "\nv")}
    contents |= {"counts/c.ldac": "2 0:1 1:3\n", "counts/vocab.txt": "cat\ndog\n"}
    contents |= {"own.py": "build = object\n"}
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    (root / "posts.csv.gz").write_bytes(gzip.compress(table.encode()))
    zipped(root / "export.zip", "posts.csv", table)
    zipped(root / "ratings.zip", "1.csv", ratings)
    zipped(root / "vectors.zip", "v.txt", "cat 1 0\ndog 0 1\n")
    for name in ("packed", "linked"):
        (root / name).mkdir()
    with tarfile.open(root / "packed/outer.tar", "w") as archive:
        archive.add(root / "export.zip", "export.zip")
    (root / "link.csv").symlink_to("posts.csv")
    (root / "linked/1.csv").symlink_to("../posts.csv")
    scipy.sparse.save_npz(root / "counts.npz", scipy.sparse.csr_array(np.ones((3, 3))))
    latentia.shard_corpus(root / "posts.csv", root / "shards")
    latentia.LDA(3, random_state=0).fit(texts).save(root / "lda.model")
    return root


def files_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def aimed_at(victim, way, suffix):
    """Return another name for a file."""
    if way == "symbolic link":
        Path(f"out{suffix}").symlink_to(victim)
    elif way == "hard link":
        os.link(victim, f"out{suffix}")
    elif way == "checkpoint":
        os.link(victim, f"out{suffix}.checkpoint")
    elif way == "linked folder":
        Path("here").symlink_to(".")
        return f"here/texts/../{victim}"
    else:
        return victim if way == "name" else str(Path(victim).absolute())
    return f"out{suffix}"


def refusal(original, scratch, command, victim, way, suffix):
    """Run a command whose output is one of its inputs. Check the files, and return its message."""
    root = shutil.copytree(original, scratch / "work", symlinks=True)
    with contextlib.chdir(root), pytest.MonkeyPatch.context() as patch:
        output = aimed_at(victim, way, suffix)
        before = files_in(root)
        patch.setattr("sys.stderr", printed := io.StringIO())
        patch.syspath_prepend(root)  # restores the path, which a user's own model adds to
        with Path("posts.csv").open() as redirected:
            patch.setattr("sys.stdin", redirected)
            with pytest.raises(SystemExit) as ended:
                main([output if word == "OUT" else word for word in command.split()])
    assert files_in(root) == before
    assert ended.value.code == 2
    assert "Fitted in" not in printed.getvalue()
    return printed.getvalue()


@settings(max_examples=70)
@given(st.sampled_from(list(COMMANDS)), st.sampled_from(list(DOCUMENTS)), st.data())
def test_no_input_ever_changes(original, tmp_path_factory, command, documents, data):
    others, suffix = COMMANDS[command]
    victims = DOCUMENTS[documents] if "{}" in command else []
    victim = data.draw(st.sampled_from([*victims, *others.split()]))
    ways = ["name", "absolute name", "linked folder", "symbolic link", "hard link"]
    way = data.draw(st.sampled_from([*ways, "checkpoint"] if command.startswith("fit") else ways))
    scratch = tmp_path_factory.mktemp("try")
    message = refusal(original, scratch, command.format(documents), victim, way, suffix)
    if way == "checkpoint":  # which may first be refused for being none
        assert "Error: out.checkpoint: " in message
    elif way in ("symbolic link", "hard link") or not suffix:  # else its extension may not suit
        assert "is also an input" in message


@pytest.mark.parametrize(("command", "victim"), OTHERS)
def test_other_kinds_of_input(original, tmp_path, command, victim):
    message = refusal(original, tmp_path, command, victim, "symbolic link", ".jsonl")
    assert "out.jsonl: is also an input" in message


def test_an_output_that_is_no_input_is_replaced(original, write, run):
    output = write("weights.csv", "earlier")
    run("infer", original / "lda.model", original / "export.zip/posts.csv", "-o", output)
    assert output.read_text().startswith("id,label,topic_0")


def test_separate_calls_may_open_a_file_and_save_over_it(original, write):
    path = write("m", (original / "lda.model").read_bytes())
    latentia.load(path).edit(names={0: "Pets"}).save(path)
    assert b"Pets" in path.read_bytes()


def test_a_report_never_replaces_the_file_that_it_scores(write):
    path = write("pairs.txt", pairs := "cat dog 3\ncat cow 1\ndog cow 2\n")
    glove = latentia.GloVe.from_parameters([[1, 0], [2, 1], [0, 1]], ["cat", "dog", "cow"])
    with pytest.raises(latentia.LatentiaError, match="also an input"):
        latentia.write_report(glove, path, path)
    assert path.read_text() == pairs


def test_an_output_that_was_not_announced_is_refused_when_it_is_written(write):
    path = write("texts/a.txt", "cat")
    with inputs.protected():
        latentia.read_corpus(path.parent)
        with pytest.raises(latentia.LatentiaError, match="also an input"), replacing(path):
            pass
    assert path.read_text() == "cat"
