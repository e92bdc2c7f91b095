"""No file that is written by default holds a document's text or id, or a column not named."""

import csv
import json
import re

import numpy as np
import pytest

import latentia
from latentia import LDA, Corpus
from latentia.core.storage import checkpoint, model_file
from latentia.text import fingerprints
from latentia.views.page import Basis
from tests.checkpoints import FROZEN
from tests.conftest import THEMES
from tests.leaks import contents

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")

#: A model keeps single words. These are runs of words, a phone number, ids and other cells.
MARKERS = re.compile(r"ring\W+me\W+at|lives\W+on\W+elm|555\D?01|case-?id|secret", re.IGNORECASE)
FITS = {
    "lda": "--topics 4",
    "lda chosen": "--topics 2,4 --passages 8 --stem",
    "lda streamed": "--topics 4",
    "plsa": "--topics 4",
    "plsa streamed": "--topics 4",
    "mixture": "--topics 4",
    "mixture streamed": "--topics 4",
    "unigram": "",
    "glove": "--dim 3 --epochs 2",
    "lstm": "--hidden-size 4 --epochs 2",
    "vae": "--hidden-size 4 --epochs 2 --latent-dim 2",
}


@pytest.fixture
def survey(tmp_path, texts, monkeypatch):
    """Answers that each give someone away. The last has a topic to itself."""
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "survey.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "text", "arm", "secret_town", "secret_day"])
        for n, text in enumerate([*texts, "quartz basalt granite slate " * 15]):
            answer = f"Ring me at 555-01{n:02}, who lives on Elm. {text}"
            table.writerow(
                [f"case-id-{n}", answer, n % 2, f"secret{n % 5}", f"2024-0{n % 3 + 1}-01"]
            )
    return "survey.csv"


@pytest.mark.parametrize("name", FITS)
def test_no_marker_is_in_a_model_a_checkpoint_an_export_or_a_report(
    name, survey, run, tmp_path, monkeypatch
):
    kind, source, written = name.split()[0], survey, []
    if name.endswith("streamed"):
        run("shard", survey, "-o", source := "shards")
    write = model_file.write

    def write_and_read(path, stored):
        write(path, stored)
        written.append((stored.kind, MARKERS.findall(contents(path))))

    monkeypatch.setattr(model_file, "write", write_and_read)
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    limit = ["--max-iter", 12] if "--topics" in FITS[name] else []
    run("fit", kind, source, "-o", "model", *FITS[name].split(), *limit)
    assert {each for each, _ in written} == {kind} | ({"checkpoint"} if FITS[name] else set())
    assert not any(found for _, found in written)

    commands = ["report model -o alone.html"]
    if kind != "glove":
        commands.append(f"report model {source} -o corpus.html")
    if kind not in ("lstm", "vae"):
        commands.append("export model -o words.csv")
    if "--topics" in FITS[name]:
        commands += [
            f"report model {survey} -o full.html --by arm --formula arm --held-out {survey}",
            f"export model {survey} -o shares.csv --by arm",
            f"export model {survey} -o arrays.json",
        ]
    for command in map(str.split, commands):
        run(*command)
        assert MARKERS.findall(contents(tmp_path / command[command.index("-o") + 1])) == []


def test_a_report_of_a_fresh_fit_names_no_document_unless_asked(survey, tmp_path):
    corpus = latentia.read_corpus(survey)
    model, path = latentia.Mixture(4, random_state=0).fit(corpus), tmp_path / "report.html"
    assert "('case-id-60')" in str(model.health())
    for data in (None, corpus):
        latentia.write_report(model, path, data)
        assert "comes mostly from one document, so" in contents(path)
        assert MARKERS.findall(contents(path)) == []
        latentia.write_report(model, path, data, text="best")
        assert {*MARKERS.findall(contents(path))} >= {"Ring me at", "555-01", "case-id"}
        assert "secret" not in contents(path)
    model.save(tmp_path / "model")
    opened = latentia.load(tmp_path / "model")
    assert "case-id" not in str(opened.health())
    assert "('case-id-60')" in str(opened.health(corpus))


def test_an_earlier_file_shows_its_excerpts_and_hands_none_on(run, tmp_path):
    old = FROZEN / "lda.format1.model"
    topics = json.loads(run("show", old, "--json").out)["topics"]
    excerpts = {each["excerpt"] for topic in topics for each in topic["documents"]}
    excerpts = set(filter(str.isascii, excerpts))  # the file escapes other letters
    assert excerpts
    assert all(excerpt in contents(old) for excerpt in excerpts)
    run("edit", old, "-o", tmp_path / "edited")
    run("report", old, "-o", tmp_path / "report")
    latentia.load(old).save(tmp_path / "saved")
    for name in ("edited", "report", "saved"):
        assert not any(excerpt in contents(tmp_path / name) for excerpt in excerpts)
    edited = latentia.load(tmp_path / "edited")
    np.testing.assert_array_equal(edited.topic_word_, latentia.load(old).topic_word_)


def basis_of(model, data):
    return model.fitted().basis_of(model.lexicon.read(data, "LDA"))


def drawn(n_documents, seed):
    rng, themes = np.random.default_rng(seed), list(THEMES.values())
    return [" ".join(rng.choice(themes[n % 3], 14)) for n in range(n_documents)]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_saved_model_knows_its_documents_by_their_digests(streamed, tmp_path):
    train, new = drawn(300, seed=0), drawn(300, seed=1)
    data = latentia.shard_corpus(train, tmp_path / "shards") if streamed else train
    LDA(3, max_iter=12, random_state=0).fit(data).save(tmp_path / "model")
    lda = latentia.load(tmp_path / "model")
    assert basis_of(lda, train[::-1]) is Basis.TRAINING
    assert basis_of(lda, [f"The {text.upper()}, 1999." for text in train[:3]]) is Basis.TRAINING
    assert basis_of(lda, [*new, train[7]]) is Basis.UNKNOWN
    assert basis_of(lda, new) is None  # though it has as many documents and tokens
    assert basis_of(lda, Corpus(train).counts) is Basis.TRAINING


def test_a_later_batch_is_known_too():
    first, second = drawn(30, seed=0), drawn(30, seed=1)
    lda = LDA(3, random_state=0).fit(first).partial_fit(second)
    assert basis_of(lda, first[:5]) is basis_of(lda, second[:5]) is Basis.TRAINING


def test_a_sample_of_digests_estimates_the_overlap(monkeypatch):
    monkeypatch.setattr(fingerprints, "MAX_KEPT", 1000)
    words = np.random.default_rng(0).integers(1000, size=(20_000, 6))

    def of(rows):
        starts = np.arange(0, rows.size + 1, 6)
        return fingerprints.Fingerprints.of([fingerprints.digests_of(rows.ravel(), starts)])

    assert len(of(words[:10_000]).kept) == 1000
    share = of(words[:10_000]).share_of(of(words[7000:17_000]))
    assert share == pytest.approx(0.3, abs=4 * np.sqrt(0.3 * 0.7 / 1000))
    assert of(words[:10_000]).share_of(of(words[10_000:])) == 0


def test_a_digest_is_the_one_that_the_format_describes():
    def mixed(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    known = [3, 0, 70_000, 3, 1, 9]
    terms = (mixed(place * 2**32 + column) for place, column in enumerate(known, start=1))
    columns = np.array([5, 5, 5, 5, -1, 5, -1, *known[:2], -1, *known[2:]], np.int32)
    found = fingerprints.digests_of(columns, np.array([0, 6, 6, 14]))
    assert found.tolist() == [mixed(sum(terms) % 2**64) // 2]
