"""Interruptions, kills, full disks, too little memory and a shared kernel cache."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import latentia
from latentia import (
    LDA,
    LSTM,
    PLSA,
    SVT,
    GloVe,
    LatentiaError,
    LatentiaWarning,
    Mixture,
    SoftImpute,
    choose_topics,
    registry,
)
from latentia.cli.fit.common import checkpoint_for
from latentia.core import progress
from latentia.core.compute import kernel_cache, memory
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage import checkpoint, model_file, snapshot
from latentia.core.storage.records import Stored
from tests.oracles import plant

COUNTS = plant(3, 40, 60, 30, 0.3, seed=0)[1]
_rng = np.random.default_rng(0)
TABLE = np.where(
    _rng.random((40, 30)) < 0.6, _rng.normal(size=(40, 2)) @ _rng.normal(size=(2, 30)), np.nan
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def stored(model):
    return model_file.serialise(model.to_stored())


def killed_after(n_steps):
    """End a fit between two steps, without giving it the chance to save."""
    left = [n_steps]

    def advance(_):
        left[0] -= 1
        if left[0] == 0:
            raise SystemExit

    def listener(label, total):
        return contextlib.nullcontext(advance if label == "Fitting" else lambda _: None)

    return progress.reported_to(listener, lambda line: None)


@pytest.fixture
def shards(tmp_path):
    return latentia.shard_corpus(
        [np.repeat(list("abcdefgh" * 5), row).tolist() for row in COUNTS], tmp_path / "shards"
    )


FITS = {
    "lda": lambda data, **how: LDA(3, max_iter=24, random_state=0).fit(data, **how),
    "seeded": lambda data, **how: LDA(3, seed_words=[["1", "a"]], max_iter=12, random_state=0).fit(
        data, **how
    ),
    "plsa": lambda data, **how: PLSA(3, max_iter=24, random_state=0).fit(data, **how),
    "mixture": lambda data, **how: Mixture(3, max_iter=16, random_state=0).fit(data, **how),
    "choice": lambda data, **how: choose_topics(
        LDA(max_iter=8, random_state=0), data, [1, 3], **how
    ),
    "svt": lambda _, **how: SVT().fit(TABLE, **how),
    "soft-impute": lambda _, **how: SoftImpute().fit(TABLE + 0.3 * np.sin(TABLE * 99), **how),
    "given penalty": lambda _, **how: SoftImpute(0.2).fit(TABLE, **how),
}


@pytest.mark.filterwarnings("ignore:.*(vocabulary lacks|more may be better|no checkpoint)")
@pytest.mark.parametrize(
    ("name", "sharded"),
    [*((name, False) for name in FITS), *((name, True) for name in list(FITS)[:4])],
)
def test_a_fit_that_is_killed_again_and_again_ends_where_an_unbroken_one_does(
    name, sharded, shards, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoint, "_MIN_INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "_INTERVAL_PER_SAVE_TIME", 0)
    data, path, model, n_kills = shards if sharded else COUNTS, tmp_path / "checkpoint", None, 0
    while model is None:
        try:
            with killed_after(4):
                model = FITS[name](data, checkpoint=path, resume=True)
        except SystemExit:
            n_kills += 1
    assert n_kills > 2
    assert (
        stored(model)
        == stored(FITS[name](data))
        == stored(FITS[name](data, checkpoint=path, resume=True))
    )


def test_ctrl_c_in_a_short_pass_waits_for_its_end_and_saves(ctrl_c, monkeypatch, tmp_path):
    path, calls, each = tmp_path / "checkpoint", [], ThreadPool.each

    def interrupting(*arguments):
        calls.append(each(*arguments))
        if len(calls) == 9:
            ctrl_c()

    LDA(3, max_iter=2).fit(COUNTS)  # compiling would make the passes long
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(ThreadPool, "each", interrupting)
        LDA(3).fit(COUNTS, checkpoint=path)
    kept = model_file.read(path).state
    assert kept["job"]["run"]["n_iter"] == 9
    resumed = LDA(3).fit(COUNTS, checkpoint=path, resume=True)
    np.testing.assert_array_equal(
        resumed.topic_word_, LDA(3, random_state=kept["seed"]).fit(COUNTS).topic_word_
    )


def test_a_checkpoint_is_neither_misused_nor_lost(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    path = tmp_path / "checkpoint"
    with killed_after(3), pytest.raises(SystemExit):
        LDA(3, random_state=0).fit(COUNTS, checkpoint=path)
    unfinished = path.read_bytes()
    for model, data, cause in (
        (LDA(4, random_state=0), COUNTS, "n_components"),
        (LDA(3, random_state=0), COUNTS[::-1], "data"),
    ):
        with pytest.raises(LatentiaError, match=f"whose {cause} was"):
            model.fit(data, checkpoint=path, resume=True)
    with pytest.warns(LatentiaWarning, match="now moved to"):
        LDA(3, max_iter=2).fit(COUNTS, checkpoint=path)
    assert (tmp_path / "checkpoint.old").read_bytes() == unfinished


def test_a_forged_checkpoint_cannot_make_a_kernel_read_past_its_table(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    path = tmp_path / "checkpoint"
    with killed_after(4), pytest.raises(SystemExit):
        FITS["given penalty"](None, checkpoint=path)
    sound = model_file.read(path)
    for size in TABLE.shape:
        cut = {name: a[:2] if a.shape[:1] == (size,) else a for name, a in sound.arrays.items()}
        model_file.write(path, Stored(sound.kind, sound.settings, sound.state, cut))
        with pytest.raises(LatentiaError, match="not of this matrix"):
            FITS["given penalty"](None, checkpoint=path, resume=True)


def test_a_state_comes_back_bit_for_bit():
    tree, arrays = (
        {"a": [np.arange(6.0).reshape(2, 3).T, np.float64(0.1), -np.inf, 2**100, None]},
        {},
    )
    record = snapshot.flatten(tree, arrays)
    array, *rest = snapshot.rebuild(record, arrays)["a"]
    assert (array.tolist(), array.strides, rest) == (
        tree["a"][0].tolist(),
        tree["a"][0].strides,
        tree["a"][1:],
    )


def command(*arguments, before="", **options):
    """Start a command in a process of its own, which hears Ctrl-C even in the background."""
    lines = ["import signal", "signal.signal(signal.SIGINT, signal.default_int_handler)", before]
    code = "\n".join([*lines, "from latentia.__main__ import main", "main()"])
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, arguments)],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        **options,
    )


def kill_after_steps(n_steps, *arguments):
    """Run a fit that saves after every step, and kill it from outside after some."""
    waiting = (
        "import os, time; from latentia.core.storage.checkpoint import Checkpoint\n"
        f"steps = iter(range({n_steps} - 1))\n"
        "def save_and_wait(self):\n"
        "    self.save()\n"
        "    if next(steps, None) is None: os.write(2, b'waiting\\n'); time.sleep(600)\n"
        "Checkpoint.save_if_due = save_and_wait"
    )
    with command(*arguments, before=waiting) as process:
        assert "waiting\n" in iter(process.stderr.readline, "")
        process.kill()


@posix
@pytest.mark.consensus
def test_a_killed_command_leaves_the_old_model_and_resumes(write, run, texts, tmp_path):
    posts, model = write("posts.txt", "\n".join(texts)), write("model", "the old one")
    fit = ("fit", "lda", posts, "--topics", 3, "--tol", 0, "--max-iter", 30, "-o")
    run(*fit, tmp_path / "unbroken")
    kill_after_steps(5, *fit, model)
    assert model.read_text() == "the old one"
    assert "Resuming" in run(*fit, model, "--resume").err
    assert model.read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert not (tmp_path / "model.checkpoint").exists()


@posix
def test_ctrl_c_ends_a_command_that_is_stuck_in_native_code(write, texts, tmp_path):
    stuck = (  # it never returns to the interpreter, and is half way through a file
        "import os; from hashlib import pbkdf2_hmac\n"
        "os.fsync = lambda _: os.write(2, b'stuck\\n') + pbkdf2_hmac('md5', b'', b'', 2**30)"
    )
    model = write("out/model", "the old one")
    with command(
        "fit", "unigram", write("posts.txt", "\n".join(texts)), "-o", model, before=stuck
    ) as process:
        assert "stuck\n" in iter(process.stderr.readline, "")
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert (model.read_text(), list(model.parent.iterdir())) == ("the old one", [model])


@posix
def test_ctrl_c_while_the_command_line_loads_is_quiet():
    press = "event == 'import' and details[0] == 'typer' and signal.raise_signal(signal.SIGINT)"
    before = f"import sys; sys.addaudithook(lambda event, details: {press})"
    with command("--version", before=before) as process:
        assert (process.stderr.read(), process.wait()) == ("", 130)


@posix
def test_a_full_disk_damages_nothing(write, texts, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))"
    posts, model = write("posts.txt", "\n".join(texts)), write("out/model", "the old one")
    for arguments in (
        ("fit", "mixture", posts, "-o", model),
        ("shard", posts, "-o", model.with_name("shards")),
    ):
        with command(*arguments, before=full) as process:
            said = process.stderr.read()
        assert (process.returncode, "cannot be written" in said, "Traceback" in said) == (
            2,
            True,
            False,
        )
    assert (model.read_text(), list(model.parent.iterdir())) == ("the old one", [model])


def test_ctrl_c_that_compiled_code_reports_as_an_error_is_still_ctrl_c(run, monkeypatch):
    def load(cause):
        raise SystemError("returned a result with an exception set") from causes[str(cause)]

    causes = {"interrupted": KeyboardInterrupt(), "broken": ValueError()}
    monkeypatch.setattr("latentia.registry.load", load)
    assert run("show", "interrupted", status=130).err == ""
    with pytest.raises(SystemError):
        run("show", "broken")


def test_a_fit_that_cannot_fit_says_so_before_it_starts(monkeypatch, sentences, shards):
    assert 1e8 < memory.available() < 1e15
    monkeypatch.setattr(memory, "available", lambda: 2e8)
    wide = scipy.sparse.eye_array(3, 200_000)
    for fit in (
        lambda: LDA(5000).fit(wide),
        lambda: PLSA(5000).fit(wide),
        lambda: Mixture(10**9).fit(shards),
        lambda: LSTM(8192).fit(sentences),
        lambda: GloVe(100_000).fit(np.ones((99, 99))),
        lambda: SVT().fit(scipy.sparse.coo_array(([1.0], ([0], [0])), shape=(10**12, 10**6))),
    ):
        with pytest.raises(
            LatentiaError, match=r"needs about [\d,.]+ GB of memory, and 0.2 GB is free"
        ):
            fit()


def test_the_kernel_cache_never_gives_one_entry_for_another(tmp_path):
    first, second = (kernel_cache._Files(str(tmp_path), "kernel", "stamp") for _ in range(2))
    first.save("one CPU", "its code")
    index = (tmp_path / "kernel.nbi").read_bytes()
    (tmp_path / "kernel.nbi").unlink()  # as the second process saw it, when both started
    second.save("another CPU", "other code")
    assert second.load("another CPU") == "other code"
    (tmp_path / "kernel.nbi").write_bytes(index)
    assert first.load("one CPU") is None
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert first.load("one CPU") is None
    first.save("one CPU", "its code")
    assert first.load("one CPU") == "its code"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
def test_an_output_named_by_its_descriptor_gets_no_checkpoint(folder, tmp_path):
    with (tmp_path / "model").open("wb") as stream:
        assert checkpoint_for(Path(folder, str(stream.fileno()))) is None


def test_a_kernel_is_compiled_once_and_then_read_from_the_cache(write, tmp_path):
    script = write(
        "script.py",
        "from latentia.core.compute.jit import kernel\n"
        "@kernel\ndef double(x): return 2 * x\n"
        "print(double(4), sum(double.stats.cache_hits.values()))",
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [subprocess.check_output([sys.executable, script], env=environment) for _ in range(2)]
    assert [out.split() for out in runs] == [[b"8", b"0"], [b"8", b"1"]]


@pytest.mark.parametrize("kind", list(registry.MODELS))
def test_resume_without_a_checkpoint_leaves_a_finished_model_alone(kind, run, write, texts):
    posts, model = write("posts.txt", "\n".join(texts)), write("model", "hours of work")
    said = run("fit", kind, posts, "-o", model, "--resume", status=2).err
    assert "leave out --resume" in " ".join(said.split())
    assert model.read_text() == "hours of work"


def test_a_job_that_always_resumes_fits_once(run, write, texts):
    posts, model = write("posts.txt", "\n".join(texts)), write("model", "")  # as mktemp leaves it
    fit = ("fit", "mixture", posts, "-o", model, "--topics", 3, "--resume")
    assert "starts afresh" in run(*fit).err
    first = model.read_bytes()
    run(*fit, "--seed", 1, status=2)
    assert model.read_bytes() == first


def test_a_new_fit_keeps_every_checkpoint_whose_model_was_never_saved(run, write, texts, tmp_path):
    posts, path, earlier = write("posts.txt", "\n".join(texts)), tmp_path / "m.checkpoint", []
    for seed in range(3):
        Mixture(3, random_state=seed).fit(texts, checkpoint=path)
        earlier.append(path.read_bytes())
        assert "never saved" in run("fit", "mixture", posts, "-o", tmp_path / "m").err
    kept = [Path(f"{path}.{suffix}").read_bytes() for suffix in ("old", "old2", "old3")]
    assert kept == earlier
