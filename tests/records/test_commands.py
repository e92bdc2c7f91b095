"""A command's record repeats it, notices what changed, and can do no harm."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from latentia import LatentiaError
from latentia.core.storage import inputs
from latentia.core.storage.atomic import replacing

FIT = "fit lda posts.csv -o m.model --topics 3 --keep-words keep.txt --seed 4 --threads 1"
EFFECTS = "effects m.model posts.csv --formula side --contrast side a b -o table.csv"


@pytest.fixture
def study(tmp_path, monkeypatch, texts, run):
    (folder := tmp_path / "study").mkdir()
    monkeypatch.chdir(folder)
    rows = (f"secret{n},{text},{'ab'[n % 3 > 0]}\n" for n, text in enumerate(texts))
    Path("posts.csv").write_text("id,text,side\n" + "".join(rows))
    Path("keep.txt").write_text("the\n")
    run(*FIT.split(), "--record", "fit.json", "--methods", "fit.txt")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def altered(name="fit.json", analysis=None, **settings):
    record = json.loads(Path(name).read_text("utf-8"))
    record["settings"] |= settings
    record["analysis"] = analysis or record["analysis"]
    Path("other.json").write_text(json.dumps(record))
    return "other.json"


def test_a_moved_study_repeats_and_nothing_is_written(study, run, tmp_path, monkeypatch):
    run(*EFFECTS.split(), "--record", "effects.json", "--methods", "effects.txt")
    fit, effects = (json.loads(Path(f"{n}.json").read_text("utf-8")) for n in ("fit", "effects"))
    digest = hashlib.sha256(Path("m.model").read_bytes()).hexdigest()
    assert fit["outputs"]["m.model"] == effects["files"]["m.model"] == digest
    assert sorted(fit["files"]) == ["keep.txt", "posts.csv"]
    assert Path("effects.txt").read_text("utf-8").strip() == effects["methods"]
    for private in ("secret", "hamster", str(tmp_path)):
        assert private not in json.dumps([fit, effects])
    monkeypatch.chdir(tmp_path)
    shutil.move(study, "moved")
    before = contents(tmp_path)
    assert "results are the same" in run("repeat", "moved/fit.json").out
    verdict = json.loads(run("repeat", "moved/effects.json", "--json").out)
    assert (verdict["same_inputs"], verdict["same_results"]) == (True, True)
    assert contents(tmp_path) == before


def test_the_outputs_of_a_repeat_go_to_a_new_folder(study, run):
    run("repeat", "fit.json", "-o", "again")
    assert Path("again/m.model").read_bytes() == Path("m.model").read_bytes()
    assert "exists already" in run("repeat", "fit.json", "-o", "again", status=2).err


def test_inputs_and_results_are_judged_apart(study, run):
    def verdict(record):
        found = json.loads(run("repeat", record, "--json", "--changed-inputs", status=1).out)
        changed = [each["name"] for each in found["checks"] if not each["same"]]
        return found["same_inputs"], found["same_results"], changed

    assert verdict(altered(topic_word_prior=3.0)) == (True, False, ["fit lda"])
    table = Path("posts.csv").read_text()
    Path("posts.csv").write_text(table.replace("secret", "other"))
    assert "was written: 'posts.csv'. Restore" in run("repeat", "fit.json", status=2).err
    assert verdict("fit.json") == (False, True, ["posts.csv"])
    Path("posts.csv").write_text(table + "last,cat cat cat,a\n")
    assert verdict("fit.json") == (False, False, ["posts.csv", "fit lda"])
    Path("posts.csv").unlink()
    assert "posts.csv: no such file" in run("repeat", "fit.json", status=2).err


def test_a_folder_has_one_digest_that_hides_its_names(study, run, texts):
    Path("texts").mkdir()
    for n, text in enumerate(texts[:9]):
        Path(f"texts/secret{n}.txt").write_text(text)
    run("fit", "unigram", "texts", "-o", "u.model", "--record", "texts/u.json")
    assert "secret" not in Path("texts/u.json").read_text("utf-8")
    run("repeat", "texts/u.json")
    Path("texts/secret3.txt").rename("texts/secret9.txt")
    assert "are not what they were" in run("repeat", "texts/u.json", status=2).err


@pytest.mark.parametrize("output", ["keep.txt", {"path": "keep.txt"}, {"path": "../study/fit.txt"}])
def test_a_record_cannot_aim_an_output_at_a_file(study, run, output):
    record = altered(output=output)
    before = contents(study.parent)
    run("repeat", record)
    assert contents(study.parent) == before


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"analysis": "audit"}, "not an analysis"),
        ({"analysis": "repeat"}, "not an analysis"),
        ({"analysis": "fit"}, "not an analysis"),
        ({"analysis": "fit lda --help"}, "not an analysis"),
        ({"scheduler": None}, "which no record may"),
        ({"methods": {"path": "keep.txt"}}, "does not take from a record"),
        ({"assignments": ["encoder=."]}, "--encoder"),
        ({"input": ["-"]}, "cannot name a pipe"),
        ({"seed": "many"}, "cannot be used"),
        ({"seed": {"a": 1}}, "cannot be used"),
        ({"input": None}, "cannot be used"),
    ],
)
def test_a_record_that_asks_for_more_is_refused(study, run, changes, cause):
    assert cause in run("repeat", altered(**changes), status=2).err


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"latentia_record": 2}', "[" * 5000, "\udcff"])
def test_another_file_is_no_record(run, write, text):
    path = write("r.json", text.encode(errors="surrogateescape"))
    assert "cannot be read as the record" in run("repeat", path, status=2).err


def test_what_cannot_be_recorded_is_refused_before_the_work(study, run):
    for options, cause in (
        ("posts.csv --record posts.csv", "is also an input"),
        ("posts.csv --record new.model", "two outputs"),
        ("posts.csv --record a --methods a", "two outputs"),
        ("- --record a", "cannot name a pipe"),
    ):
        assert cause in run(*f"fit lda -o new.model {options}".split(), status=2).err
    assert not Path("new.model").exists()


def test_confined_work_writes_only_in_its_folder(tmp_path):
    (folder := tmp_path / "own").mkdir()
    with inputs.confined(folder):
        with replacing(folder / "a") as stream:
            stream.write(b"1")
        with pytest.raises(LatentiaError, match="outside"), replacing(folder / ".." / "b"):
            pass
    assert list(contents(tmp_path)) == [folder / "a"]


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("score m.model posts.csv --method elbo", "by the evidence lower bound, is a lower bound"),
        ("score m.model posts.csv --bracket", "780 tokens in 60 documents"),
        ("compare ./m.model --on posts.csv --method exact", "under ./m.model is exact"),
    ],
)
def test_a_likelihood_is_described_and_repeats_from_elsewhere(
    study, run, monkeypatch, line, phrase
):
    run(*line.split(), "--record", "r.json", "--methods", "r.txt")
    assert phrase in Path("r.txt").read_text("utf-8")
    monkeypatch.chdir(study.parent)
    assert "results are the same" in run("repeat", "study/r.json").out


def test_no_code_is_run_for_a_record_or_from_one(study, run):
    Path("own.py").write_text("open('ran', 'w').close()\n")
    line = "compare own.py:make --on posts.csv --record r.json"
    assert "is code" in run(*line.split(), status=2).err
    run(*line.replace("own.py:make", "m.model").split())
    assert "is code" in run("repeat", altered("r.json", files=["own.py:make"]), status=2).err
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["effects", "fit"])
def test_a_record_of_the_first_format_repeats(run, name):
    """These files are never made again: every later version must give their results."""
    record = Path(__file__).with_name("frozen") / f"{name}.format1.json"
    assert json.loads(record.read_text("utf-8"))["latentia_record"] == 1
    assert "results are the same" in run("repeat", record).out


@pytest.mark.parametrize(
    "line", ["validate m.model posts.csv", "effects m.model posts.csv --formula side"]
)
def test_an_analysis_of_codes_repeats_until_a_code_changes(study, run, line):
    rows = [f"secret{n},{int(n % 3 == 0)}\n" for n in range(60) if n % 4]
    Path("codes.csv").write_text("id,Pets\n" + "".join(rows))
    run(*line.split(), "--codes", "codes.csv", "--record", "r.json")
    record = Path("r.json").read_text("utf-8")
    assert "A random sample of 45 of the 60 documents" in record
    assert "secret" not in record
    assert "results are the same" in run("repeat", "r.json").out
    Path("codes.csv").write_text("id,Pets\n" + "".join(rows[1:]))
    assert "was written: 'codes.csv'" in run("repeat", "r.json", status=2).err
