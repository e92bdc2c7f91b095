"""Schedulers' signals, closed streams, containers' quotas, and what differs on Windows."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

import latentia
from latentia import LDA, LatentiaError
from latentia.core.compute import memory, quotas
from latentia.core.compute.threads import thread_count
from latentia.core.storage import atomic, model_file, signals
from latentia.core.storage.spool import Spool
from latentia.sentences.nn import devices
from tests.core.test_faults import command, posix

LATENTIA = [sys.executable, "-m", "latentia"]
#: Makes a fit send itself a signal after its third step, long before a checkpoint is due.
SIGNALLING = """
import os, signal
from latentia.core.storage.checkpoint import Checkpoint
steps = []
Checkpoint.save_if_due = lambda _: steps.append(0) or len(steps) == 3 and os.kill(os.getpid(), {})
"""


@pytest.fixture
def posts(write, texts):
    return write("posts.txt", "\n".join(texts))


@posix
@pytest.mark.parametrize(
    ("name", "status"), [("SIGTERM", 143), pytest.param("SIGHUP", 129, marks=pytest.mark.slow)]
)
@pytest.mark.consensus
def test_a_schedulers_signal_saves_the_fit_as_ctrl_c_does(name, status, posts, run, tmp_path):
    fit = ("fit", "mixture", posts, "--topics", 3, "--tol", 0, "--max-iter", 20, "-o")
    run(*fit, tmp_path / "unbroken")
    heeded = f"import signal; signal.signal(signal.{name}, signal.SIG_DFL)\n"  # even under nohup
    before = heeded + SIGNALLING.format(f"signal.{name}")
    with command(*fit, tmp_path / "m", before=before) as process:
        said = process.stderr.read()
    assert (process.returncode, said.splitlines()[-1][:12]) == (status, "Interrupted.")
    assert "Resuming" in run(*fit, tmp_path / "m", "--resume").err
    assert (tmp_path / "m").read_bytes() == (tmp_path / "unbroken").read_bytes()


@posix
@pytest.mark.slow
def test_sigterm_ends_a_command_that_is_stuck_and_leaves_no_draft(posts, write):
    stuck = (
        "import os; from hashlib import pbkdf2_hmac\n"
        "os.fsync = lambda _: os.write(2, b'stuck\\n') + pbkdf2_hmac('md5', b'', b'', 2**30)"
    )
    model = write("out/model", "the old one")
    with command("fit", "unigram", posts, "-o", model, before=stuck) as process:
        assert "stuck\n" in iter(process.stderr.readline, "")
        time.sleep(0.2)
        process.terminate()
        assert process.wait(60) == 143
    assert (model.read_text(), list(model.parent.iterdir())) == ("the old one", [model])


@posix
def test_sigterm_saves_a_programs_fit_and_then_ends_the_program(tmp_path):
    fit = (
        "import latentia, sys; texts = ['cat dog', 'bond bank', 'dog bank'] * 9\n"
        "try: latentia.Mixture(2, tol=0).fit(texts, checkpoint=sys.argv[1])\n"
        "except BaseException: pass"
    )
    code = SIGNALLING.format("signal.SIGTERM") + fit
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "kept"])
    assert done.returncode == -signal.SIGTERM
    assert model_file.read(tmp_path / "kept").state["ended"] is False


def test_a_programs_own_handler_is_kept_and_waits_for_a_change_of_state():
    events = []
    before = signal.signal(signal.SIGTERM, handler := lambda *_: events.append("handled"))
    try:
        with signals.leaving_in_order(), signals.uninterrupted():
            signal.raise_signal(signal.SIGTERM)
            events.append("whole")
        assert (events, signal.getsignal(signal.SIGTERM)) == (["whole", "handled"], handler)
    finally:
        signal.signal(signal.SIGTERM, before)


@posix
@pytest.mark.parametrize(
    "stream", ["closed", "pipe", pytest.param("terminal", marks=pytest.mark.slow)]
)
def test_a_fit_outlives_its_standard_error(stream, posts, tmp_path):
    fit = [*LATENTIA, "fit", "mixture", posts, "--json", "-o", tmp_path / "m"]
    reader, writer = os.openpty() if stream == "terminal" else os.pipe()
    closing = ["sh", "-c", 'exec "$@" 2>&- <&-', "sh"] * (stream == "closed")
    with subprocess.Popen([*closing, *fit], stdout=subprocess.PIPE, stderr=writer) as process:
        os.close(writer)
        if stream == "terminal":
            os.read(reader, 1)  # it is showing progress
        os.close(reader)
        assert json.load(process.stdout)["model"] == "mixture"
    assert (process.returncode, latentia.load(tmp_path / "m").kind) == (0, "mixture")


def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path):
    LDA.from_parameters([[0.5, 0.5]], [1], ["кошка", "月"]).save(tmp_path / "m")
    as_on_windows = "import sys; sys.stdout.reconfigure(encoding='cp1252')"
    code = f"{as_on_windows}; from latentia.__main__ import main; main()"
    shown = subprocess.check_output([sys.executable, "-c", code, "show", tmp_path / "m"]).decode()
    assert "кошка" in shown
    assert "月" in shown


def test_the_checkpoint_of_a_time_limited_fit_is_not_overwritten(run, write, sentences, tmp_path):
    text, kept = write("a.txt", "\n".join(sentences)), tmp_path / "m.checkpoint"
    fit = "fit", "lstm", text, "--hidden-size", 2, "--epochs", 1, "-o", tmp_path / "m"
    run(*fit, "--max-minutes", 1e-6)
    before = kept.read_bytes()
    assert "unfinished fit. Resume it" in run(*fit, "--max-minutes", 1e-6, status=2).err
    assert kept.read_bytes() == before
    assert "Resuming" in run(*fit, "--resume").err
    assert not kept.exists()


@pytest.fixture
def groups(monkeypatch, tmp_path, write):
    """Return a way to put this process, on a host of 64 cores, into some control groups."""
    monkeypatch.setattr(quotas, "_GROUPS", tmp_path)
    monkeypatch.setattr(quotas, "_MEMBERSHIP", write("own", "4:cpu,cpuacct:/old\n0::/pod/job\n"))
    monkeypatch.setattr(quotas, "_visible_cores", lambda: 64)
    monkeypatch.setattr(quotas, "_cpu_limits", quotas._cpu_limits.__wrapped__)
    return lambda files: [write(name, f"{text}\n") for name, text in files.items()]


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "400000 100000"}, 4),
        ({"cpu.max": "5000 100000"}, 1),
        ({"cpu.max": "9900000 100000"}, 64),
        ({"pod/cpu.max": "250000 100000", "pod/job/cpu.max": "800000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        ({"cpu/old/cpu.cfs_quota_us": 100000, "cpu/old/cpu.cfs_period_us": 50000}, 2),
    ],
)
def test_default_threads_respect_a_cpu_quota(groups, files, cores):
    groups(files)
    assert [thread_count(n) for n in (None, -1, -2, 9)] == [cores, cores, max(1, cores - 1), 9]


def test_a_cpu_quota_also_holds_pytorch_and_blas(groups, monkeypatch):
    groups({"cpu.max": "200000 100000"})
    threads = [64]
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    with devices.using(torch.device("cpu"), None, 0):
        assert threads == [64, 2]
    assert threads == [64, 2, 64]
    for own, expected in (({}, "2"), ({"OMP_NUM_THREADS": "7"}, "7")):
        monkeypatch.setattr(os, "environ", own)
        quotas.inform_libraries()
        assert own["OMP_NUM_THREADS"] == expected


def test_a_groups_memory_limit_counts(groups):
    groups({"memory.max": "max", "pod/memory.max": 1000})
    assert (quotas.memory_limits(), memory.available()) == ([1000], 0)


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_memory_is_known_where_windows_has_its_performance_counters_off(monkeypatch):
    monkeypatch.setattr(psutil, "swap_memory", failing(RuntimeError("PdhAddEnglishCounterW")))
    assert 1e7 < memory.available() < 1e15


def test_a_folder_that_refuses_writing_is_found_before_the_fit(monkeypatch, run, posts, tmp_path):
    """On Windows ``os.access`` knows nothing of access lists."""
    monkeypatch.setattr(Path, "touch", failing(PermissionError(13, "Access is denied")))
    said = run("fit", "mixture", posts, "-o", tmp_path / "m", status=2).err
    assert said == f"Error: {tmp_path / 'm'}: no permission to write here. Choose another path.\n"


def test_a_file_that_another_program_holds_open_is_named(monkeypatch, write):
    monkeypatch.setattr(Path, "replace", failing(PermissionError(13, "Access is denied")))
    path = write("weights.csv", "old")
    with pytest.raises(LatentiaError, match="Close any program"), atomic.replacing(path) as stream:
        stream.write(b"new")
    assert path.read_text() == "old"


def test_a_temporary_folder_that_refuses_writing_is_not_tried_for_ever(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "touch", failing(PermissionError(13, "Access is denied")))
    with Spool(0, tmp_path) as spool, pytest.raises(LatentiaError, match="no permission"):
        spool.put(np.zeros(1))
