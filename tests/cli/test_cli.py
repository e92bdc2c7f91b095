import csv
import json
import os
import subprocess
import sys

import pytest

import latentia
from latentia.cli.commands.docstrings import standard_library_docstrings
from tests.conftest import THEMES


@pytest.fixture
def posts(write, texts):
    rows = "".join(f"{n:03},{text},{list(THEMES)[n % 3]}\n" for n, text in enumerate(texts))
    return write("posts.csv", "id,story,theme\n" + rows)


@pytest.fixture
def model(run, posts):
    run("fit", "lda", posts, "-o", posts.with_suffix(".model"), "--topics", 3)
    return posts.with_suffix(".model")


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", ["mixture", "plsa", "lda"])
def test_fit_prints_topics_and_show_adds_documents_and_settings(run, posts, kind):
    path = posts.with_suffix(".model")
    printed = run("fit", kind, posts, "-o", path, "--topics", 3, "--seed", 5, "--threads", 2)
    assert "60 documents" in printed.err
    assert "column 'story'" in printed.err
    assert "Left out 60 stop words" in printed.err
    lines = [line.split() for line in printed.out.splitlines()[1:]]
    themes = set(map(frozenset, THEMES.values()))
    assert {frozenset(likeliest[2:8]) for likeliest in lines[::2]} == themes
    assert {frozenset(frex[1:7]) for frex in lines[1::2]} == themes

    shown = json.loads(run("show", path, posts, "--json", "--words", 6, "--documents", 2).out)
    assert shown["settings"]["random_state"] == 5
    for topic in shown["topics"]:
        themes = [list(THEMES.values())[int(best["id"]) % 3] for best in topic["documents"]]
        assert [set(theme) for theme in themes] == [set(topic["words"])] * 2
    plain = run("show", path, posts).out
    assert shown["topics"][0]["documents"][0]["excerpt"] in plain
    assert "max_iter" in plain


def test_an_option_that_does_not_apply_is_reported(run, posts):
    printed = run(
        "fit", "unigram", posts, "-o", posts.with_suffix(".model"), "--topics", 3, "--json"
    )
    assert "no use for --topics" in printed.err
    assert len(json.loads(printed.out)["topics"]) == 1


def test_fit_notices_another_language(run, write):
    path = write("a.txt", "Der Hund und die Katze sind nicht im Haus\n" * 3)
    assert "--language de" in run("fit", "unigram", path, "-o", path.with_name("m")).err
    assert (
        "--language"
        not in run("fit", "unigram", path, "-o", path.with_name("m"), "--language", "de").err
    )


def test_score_prints_the_estimate(run, model, write):
    new = write("new.txt", "cat dog zebra\n\nThe bond market\n")
    expected = latentia.log_likelihood(
        latentia.load(model), latentia.read_corpus(new), "particle", n_samples=16, random_state=2
    )
    printed = run(
        "score", model, new, "--json", "--method", "particle", "--samples", 16, "--seed", 2
    )
    assert json.loads(printed.out) == expected.to_dict()
    assert "1 unknown" in printed.err
    assert "perplexity ≥" in run("score", model, new, "--method", "fold-in").out


def test_infer_carries_ids_and_columns_and_keeps_empty_rows(run, model, write):
    new = write(
        "new.csv", "ID,story,topic_0,body\n007,cat dog,-1.5,a long and wordy note\n008,,=1+1,@x\n"
    )
    output = new.with_name("out.csv")
    summary = json.loads(run("infer", model, new, "-o", output, "--json").out)
    assert (summary["n_documents"], summary["n_empty"]) == (2, 1)
    rows = rows_of(output)
    assert [(row["id"], row["topic_0"], row["body"]) for row in rows] == [
        ("007", "-1.5", "a long and wordy note"),
        ("008", "'=1+1", "'@x"),
    ]
    full, empty = ([row[name] for name in ("topic_0_2", "topic_1", "topic_2")] for row in rows)
    assert list(map(float, full)) == latentia.load(model).transform(["cat dog"])[0].tolist()
    assert empty == ["", "", ""]

    run("infer", model, new, "-o", output.with_suffix(".jsonl"))
    assert json.loads(output.with_suffix(".jsonl").read_text().splitlines()[1])["body"] == "@x"


def test_sample_is_seeded(run, model):
    lines = run("sample", model, "-n", 3, "--length", 4).out.splitlines()
    assert [line.split() for line in lines] == latentia.load(model).sample(3, 4, random_state=0)
    assert len(json.loads(run("sample", model, "--json").out)["documents"]) == 5


def test_a_model_made_from_parameters_can_be_shown(run, tmp_path):
    latentia.LDA.from_parameters([[0.1, 0.9]], 1, ["cat", "dog"]).save(tmp_path / "m")
    assert "dog cat" in run("show", tmp_path / "m").out


def test_users_text_stays_text_in_the_terminal(run, write):
    path = write("a.jsonl", json.dumps({"text": "\x1b[2Jboo [bold]x[/] :smile: \ud800 \u202e"}))
    model = path.with_name("m")
    for arguments in (
        ("fit", "unigram", path, "-o", model, "--tokenizer", "whitespace"),
        ("show", model),
        ("sample", model, "--length", 99),
    ):
        out = run(*arguments).out
        assert not {"\x1b", "\u202e"} & set(out)
        assert all(word in out for word in ("\\x1b[2Jboo", "[bold]x[/]", ":smile:", "\\ud800"))


def test_mistakes_end_with_status_2_and_touch_no_file(run, model, posts, write):
    out, stops = model.with_name("out"), write("stops.txt", "the of\n")
    before = {path: path.read_bytes() for path in model.parent.iterdir()}
    for arguments, message in [
        (("fit", "lda", out.with_name("missing.txt"), "-o", model), "missing.txt: no such file"),
        (("fit", "lda", model, "-o", out), "binary"),
        (("fit", "soft-impute", model, "-o", out), "is a Latentia model"),
        (("fit", "lda", posts, "-o", out, "--stop-words", model), "is a Latentia model"),
        (("fit", "lda", stops, "-o", out), "stops.txt has no words left to fit"),
        (("fit", "lda", posts, "-o", posts), "also an input"),
        (("fit", "lda", posts, "-o", out / "m"), "does not exist"),
        (("fit", "lda", posts, "-o", out, "--topics", 0), "topics"),
        (("fit", "lda", posts, "-o", out, "--column", "x"), "no column 'x'"),
        (("show", posts), "not a Latentia model"),
        (("score", model, stops), "stops.txt has no words left to score"),
        (("score", model, posts, "--method", "guess"), "no method 'guess'"),
        (("infer", model, posts, "-o", model), "also an input"),
        (("demo", "-o", posts), "cannot be made a folder"),
    ]:
        printed = run(*arguments, status=2)
        assert message in printed.err
        assert printed.out == ""
    assert {path: path.read_bytes() for path in model.parent.iterdir()} == before


def test_demo_beats_the_baseline_and_keeps_its_files(run, tmp_path):
    result = json.loads(run("demo", "-o", tmp_path / "demo", "--json").out)
    assert result["lda"]["event"] == result["unigram"]["event"]
    assert result["lda"]["perplexity"] < 0.8 * result["unigram"]["perplexity"]
    assert (
        len(latentia.read_corpus(tmp_path / "demo/docstrings.jsonl"))
        == result["n_documents"]
        > 2000
    )
    assert len(latentia.load(tmp_path / "demo/docstrings.model").topic_word_) == 20


def test_docstrings_are_read_without_running_anything(write):
    source = "raise SystemExit\n" + "".join(
        f"def f{n}():\n '{n}{' word' * (n % 2 + 13)}'\n" for n in range(300)
    )
    found = standard_library_docstrings(write("library/danger.py", source).parent)
    assert list(found) == [f"danger.f{n}" for n in range(1, 300, 2)]


def test_a_misspelled_command_is_told_of_the_right_one(run):
    assert "'score'" in run("scor", "model", status=2).err
    assert "'mixture'" in run("fit", "mixtur", "posts", status=2).err


def test_help_loads_nothing_heavy():
    code = (
        "import sys, latentia.cli.app as a\ntry: a.main(['--help'])\nfinally: print(*sys.modules)"
    )
    out = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert "infer" in out
    assert not {"numpy", "scipy", "numba", "sklearn", "torch", "pyarrow"} & set(out.split())


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal and /dev/stdin")
def test_a_terminal_gets_progress_bars_and_input_may_be_piped(texts, tmp_path):
    screen, terminal = os.openpty()
    command = [
        sys.executable,
        "-m",
        "latentia",
        "fit",
        "mixture",
        "/dev/stdin",
        "-o",
        tmp_path / "m",
        "--json",
    ]
    environment = os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        os.close(terminal)
        process.stdin.write("\n".join(texts).encode())
        process.stdin.close()
        shown = b""
        while b"Saved" not in shown and (more := os.read(screen, 4096)):
            shown += more
        assert json.load(process.stdout)["training"]["n_documents"] == 60
    os.close(screen)
    assert b"Fitting" in shown
