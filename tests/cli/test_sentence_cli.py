import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import latentia
from tests.core.test_faults import kill_after_steps

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_vae.py"
SMALL = ["--hidden-size", 16, "--epochs", 40, "--learning-rate", 0.03, "--threads", 1]
LATENT = ["--latent-dim", 1, "--free-bits", 1]


@pytest.fixture
def text(write, sentences):
    return write("train.txt", "\n".join(sentences))


@pytest.fixture
def saved(tmp_path, request):
    def saved(name):
        request.getfixturevalue(name).save(tmp_path / name)
        return tmp_path / name

    return saved


def test_fit_reports_and_equals_the_library(run, text, tmp_path, vae):
    printed = run("fit", "vae", text, "-o", tmp_path / "m", *SMALL, *LATENT)
    assert "Training on 180 sentences, validating on 20" in printed.err
    assert "Epoch 40: validation perplexity ≤" in printed.err
    assert "Active units           1 of 1" in printed.out
    np.testing.assert_equal(latentia.load(tmp_path / "m")._weights, vae._weights)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "train.txt"]
    assert "free_bits" in run("show", tmp_path / "m").out
    assert json.loads(run("show", tmp_path / "m", "--json").out)["learned"] == vae.diagnostics_


def test_a_single_kl_warns_and_is_not_what_score_reports(run, text, tmp_path):
    options = "--draws", 3, "--kl", "single", "--valid", text, "--tokenizer", "whitespace"
    assert "not a bound" in run("fit", "vae", text, "-o", tmp_path / "m", *SMALL, *options).err
    scored = json.loads(run("score", tmp_path / "m", text, "--json").out)
    assert (scored["method"], scored["kind"]) == ("averaged_importance", "lower_bound")
    assert scored["n_tokens"] == len(text.read_text().split()) + 200
    assert "effective_sample_size" in run("score", tmp_path / "m", text, "--refine-steps", 2).out
    audited = json.loads(run("audit", tmp_path / "m", text, "--json", "--max-sentences", 9).out)
    assert audited["faults"] == []
    assert audited["figures"]["averaged_single_kl"]["kind"] == "not_a_bound"
    assert audited["figures"]["averaged_elbo"]["details"]["n_draws"] == 3
    assert "Jensen gap" in run("audit", tmp_path / "m", text, "--samples", 2).out


def test_infer_and_sample(run, saved, write, vae):
    table = write("new.csv", "id,text,label\n007,cat dog,x\n008,,y\n")
    run("infer", saved("vae"), table, "-o", table.with_name("out.csv"))
    header, *rows = csv.reader(table.with_name("out.csv").read_text().splitlines())
    assert (header, [row[:2] for row in rows]) == (
        ["id", "label", "z_0"],
        [["007", "x"], ["008", "y"]],
    )
    np.testing.assert_allclose(float(rows[0][2]), vae.transform(["cat dog", ""])[0])
    assert rows[1][2] == ""
    assert len(run("sample", saved("lstm"), "-n", 7).out.splitlines()) == 7
    line = json.loads(run("sample", saved("vae"), "--between", "cat", "moon", "--json").out)
    assert line["documents"] == vae.interpolate("cat", "moon")


def test_what_an_lstm_cannot_do_is_explained(run, saved, text):
    model = saved("lstm")
    assert "(exact)" in run("score", model, text).out
    assert "no latent" in run("infer", model, text, "-o", text.with_name("z.csv"), status=2).err
    assert "only a vae" in run("sample", model, "--between", "a", "b", status=2).err
    assert "is refuted" in run("audit", model, text, "--claimed", "1.01").out
    assert "no encoder" in run("score", model, text, "--refine-steps", 1, status=2).err


def test_a_killed_fit_resumes_to_the_same_model(run, text, tmp_path):
    command = ["fit", "lstm", text, *SMALL, "--epochs", 10, "--patience", 99, "-o"]
    kill_after_steps(20, *command, tmp_path / "a")
    assert "Resume it" in run(*command, tmp_path / "a", status=2).err
    assert "Resuming from epoch" in run(*command, tmp_path / "a", "--resume").err
    run(*command, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_fit_ended_by_its_time_limit_can_go_on(run, text, tmp_path):
    command = ["fit", "lstm", text, *SMALL, "-o", tmp_path / "m"]
    assert "--resume goes on" in run(*command, "--max-minutes", 1e-6).err
    assert json.loads(run(*command, "--resume", "--json").out)["training"]["epochs"] == 40


def test_a_vae_that_does_not_average_is_not_judged_unless_asked(run, saved, text):
    command = "audit", saved("vae"), text, "--max-sentences", 4, "--samples", 2, "--no-brackets"
    assert "single" not in run(*command).out
    assert "The single-KL figure" in run(*command, "--draws", 3).out
    audited = json.loads(run(*command, "--json").out)
    assert (audited["judged"], audited["refuted"], audited["skipped"]) == (False, False, {})


def test_the_report_judges_only_a_vae_that_averages(vae, sentences, tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.report.pacing._SEARCH_SAMPLES", 1)  # however busy the machine
    latentia.write_report(vae, tmp_path / "vae.html", sentences[:2])
    page = (tmp_path / "vae.html").read_text(encoding="utf-8")
    assert ("True value, one latent" in page, "single-KL" in page) == (True, False)


def test_demo_bounds(run):
    printed = run("demo", "bounds").out
    row = next(line for line in printed.splitlines() if line.startswith("averaged_single_kl"))
    assert "not a bound" in row
    assert row.split()[-3:-1] == ["-0.3668", "-0.6931"]
    sums = json.loads(run("demo", "bounds", "--json").out)["sum_over_sentences"]
    assert sums["averaged_single_kl"] == pytest.approx(1.386, abs=0.005)


@pytest.mark.slow
def test_a_users_own_model(run, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    text, ids = write("text", "cats eat dogs\n"), write("ids", "0\n1\n")
    assert "No faults found" in run("audit", f"{EXAMPLE}:trained", text).out
    assert "current token" in run("audit", f"{EXAMPLE}:Unshifted", text).out
    write("my_models.py", "from latentia.sentences.known_case import TwoWords as make")
    assert "refuted" in run("audit", "my_models:make", ids, "--samples", 1000, "--draws", 5).out
    for name, file, message in (
        ("my_models:make", text, "sentence 1: is not a list of token ids"),
        ("my_models:other", ids, "no function 'other'"),
        ("absent:make", ids, "no module 'absent'"),
        ("absent.py:make", ids, "no such file"),
    ):
        assert message in run("audit", name, file, status=2).err


@pytest.mark.slow
def test_the_example_runs():
    sound, buggy = subprocess.check_output([sys.executable, EXAMPLE], text=True).split("Unshifted")
    assert "Fault" not in sound
    assert "Fault: The decoder sees the current token" in buggy


def test_without_torch_the_rest_works_and_these_commands_say_how_to_get_it(saved, text, tmp_path):
    model, out = str(saved("vae")), str(tmp_path / "out")
    commands = [
        (0, ["fit", "lda", str(text), "-o", out, "--topics", "2"]),
        (0, ["score", out, str(text)]),
        (0, ["show", model]),
        (2, ["fit", "vae", str(text), "-o", out]),
        (2, ["fit", "lstm", str(text), "-o", out]),
        (2, ["score", model, str(text)]),
        (2, ["infer", model, str(text), "-o", out]),
        (2, ["sample", model]),
        (2, ["audit", model, str(text)]),
        (2, ["demo", "bounds"]),
    ]
    script = f"""
import sys
class NoTorch:
    def find_spec(name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch)
from latentia import *
from latentia.cli.app import main
for status, command in {commands!r}:
    try:
        main(command)
    except SystemExit as ended:
        assert ended.code == status, command
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count('pip install "latentia[neural]"') == 7
