"""The rules of the design that no linter checks."""

import ast
import csv
import json
import math
import re
import tomllib
from collections import Counter
from importlib.metadata import version
from pathlib import Path, PurePosixPath

import pytest
from packaging.requirements import Requirement

import latentia
from latentia import registry

SOURCE = Path(latentia.__file__).parent
MODULES = {
    path.relative_to(SOURCE).as_posix(): ast.parse(path.read_bytes())
    for path in SOURCE.rglob("*.py")
}


def nodes(kind):
    return (
        (name, node)
        for name, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, kind)
    )


def test_a_new_topic_model_is_one_file_and_one_row(run, write, monkeypatch, tmp_path):
    row = registry.Entry("tests.toy_model:Alphabet", "topics", "Topics by spelling.")
    monkeypatch.setitem(registry.MODELS, "alphabet", row)
    monkeypatch.chdir(tmp_path)
    write("posts.csv", "text,label\n" + "ant ant ant bee,x\nyak zebra,y\n" * 10)
    write("new.csv", "id,text\nfirst,ant ant ant yak\n")

    def result(line):
        return json.loads(run(*line.split(), "--json").out)

    assert "Topics by spelling." in run("fit", "--help").out
    fitted = result("fit alphabet posts.csv -o toy --topics 2")
    assert [topic["words"][:2] for topic in fitted["topics"]] == [["ant", "bee"], ["yak", "zebra"]]
    assert "66.7%  ant bee" in run("show", "toy").out
    assert result("show toy posts.csv --by label")["groups"][1]["shares"] == pytest.approx(
        [0, 1], abs=1e-6
    )
    score = result("score toy new.csv")
    assert (score["kind"], score["total"]) == ("exact", pytest.approx(math.log((3 / 8) ** 3 / 4)))
    result("fit mixture posts.csv -o mixture --topics 2")
    for options in ("", "--open-vocabulary", "--method document_completion"):
        table = result(f"compare toy mixture --on posts.csv {options}")["models"]
        assert {row["name"] for row in table} == {"toy", "mixture", "unigram baseline"}
    assert result("compare toy --on new.csv")["models"][1]["total"] == score["total"]
    result("infer toy new.csv -o weights.csv")
    (weights,) = csv.DictReader(Path("weights.csv").read_text().splitlines())
    assert (weights["id"], float(weights["topic_0"])) == ("first", pytest.approx(0.75))
    result("report toy posts.csv -o toy.html")
    assert '"title":"ant bee' in Path("toy.html").read_text(encoding="utf-8")
    for line, cause in (
        ("compress toy new.csv -o packed", "no code"),
        ("sample toy", "cannot draw"),
        ("show toy --word ant", "no word vectors"),
    ):
        assert cause in run(*line.split(), status=2).err


def test_a_new_topic_model_can_take_a_column(run, write, monkeypatch, tmp_path):
    row = registry.Entry("tests.toy_column_model:Labelled", "topics", "A topic for each label.")
    monkeypatch.setitem(registry.MODELS, "labelled", row)
    monkeypatch.chdir(tmp_path)
    write("posts.csv", "text,party\n" + "ant ant ant bee,x\nbee yak,y\n" * 10)
    write("new.csv", "id,text,party\nfirst,bee bee,y\nsecond,bee bee,x\n")  # the same words
    write("bare.txt", "bee bee\n")

    def result(line):
        return json.loads(run(*line.split(), "--json").out)

    fitted = result("fit labelled posts.csv -o toy --set column=party")
    assert fitted["settings"] == {"column": "party"}
    assert [topic["words"][:2] for topic in fitted["topics"]] == [["ant", "bee"], ["bee", "yak"]]
    assert "66.7%  ant bee" in run("show", "toy").out
    groups = result("show toy new.csv --by party")["groups"]
    assert [group["shares"] for group in groups] == [[1, 0], [0, 1]]
    result("shard new.csv -o shards")
    for new in ("new.csv", "shards"):
        result(f"infer toy {new} -o weights.csv")
        rows = csv.DictReader(Path("weights.csv").read_text().splitlines())
        assert [(row["id"], float(row["topic_0"])) for row in rows] == [("first", 0), ("second", 1)]
        assert result(f"score toy {new}")["total"] == pytest.approx(2 * math.log(1 / 2 * 1 / 4))
        half = result(f"score toy {new} --method document_completion")
        assert half["total"] == pytest.approx(math.log(1 / 2 * 1 / 4))
    result("report toy posts.csv -o toy.html")
    assert '"title":"ant bee' in Path("toy.html").read_text(encoding="utf-8")
    toy = latentia.load("toy")
    assert toy.stability(latentia.read_corpus("posts.csv"), 1).tolist() == [1, 1]
    for line, cause in (
        ("infer toy bare.txt -o weights.csv", "takes the column 'party'"),
        ("fit labelled posts.csv -o other", "takes the column 'label'"),
        ("fit labelled posts.csv -o other --set colum=party", "Choose from column"),
        ("fit labelled posts.csv -o other --set party", "a setting and its value"),
    ):
        assert cause in run(*line.split(), status=2).err


@pytest.mark.parametrize("name", ["LDA", "Mixture", "PLSA", "Unigram"])
def test_a_topic_model_has_a_short_ancestry(name):
    assert len(getattr(latentia, name).__mro__) <= 10


def test_no_folder_has_more_than_15_modules():
    paths = map(PurePosixPath, MODULES)
    sizes = Counter(str(path.parent) for path in paths if path.name != "__init__.py")
    assert {folder: size for folder, size in sizes.items() if size > 15} == {}


def test_only_the_command_line_names_a_flag():
    flags = {
        (name, flag)
        for name, node in nodes(ast.Constant)
        if isinstance(node.value, str) and not name.startswith("cli/")
        for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", node.value)
    }
    assert flags - {("topics/interop/mallet.py", "--output-state")} == set()  # which is MALLET's


def test_no_model_keeps_an_untyped_summary():
    assert {name for name, node in nodes(ast.Attribute) if node.attr == "_summary"} == set()


def test_no_model_is_typed_as_any():
    names = [(name, node.arg, node.annotation) for name, node in nodes(ast.arg)]
    names += [
        (name, ast.unparse(node.target), node.annotation) for name, node in nodes(ast.AnnAssign)
    ]
    models = [
        (name, each) for name, word, each in names if re.search(r"(^|[._])models?$", word) and each
    ]
    assert len(models) > 30
    assert [name for name, each in models if re.search(r"\bAny\b", ast.unparse(each))] == []


def test_no_code_compares_a_models_kind():
    compared = [
        name
        for name, node in nodes(ast.Compare)
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in registry.MODELS.keys() - {"glove"}
        if not name.startswith("core/storage/migrations")  # an old file's kinds are history
    ]
    assert compared == []  # "glove" also names a format of vectors


def test_numbas_private_interfaces_stay_in_one_file_under_a_cap():
    used = {
        (name, node.module)
        for name, node in nodes(ast.ImportFrom)
        if re.match(r"numba\.(?!extending)", node.module)
    }
    assert used == {("core/compute/kernel_cache.py", "numba.core.caching")}
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
        "project"
    ]
    (numba,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "numba")
    assert version("numba") in numba.specifier
    assert "1.0" not in numba.specifier
