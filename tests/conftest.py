import gc
import os
import signal
import socket

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from latentia import LSTM, LatentiaWarning, SentenceVAE
from latentia.cli.app import main
from latentia.topics import iterative
from latentia.topics.consensus import runs

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val):
    """Keep files' contents out of names.

    A packed file holds the time, and all processes need one name. An `ids` function overrides this.
    """
    if isinstance(val, bytes):
        return "bytes"
    return "text" if isinstance(val, str) and len(val) > 60 else None


def pytest_addoption(parser):
    parser.addoption("--consensus", action="store_true", help="treat every test as so marked")


def pytest_configure(config):
    config.addinivalue_line("markers", "consensus: n_init='auto' takes as many runs as for users")
    gc.set_threshold(100_000)  # as commands do; at the default it takes an eighth of the time


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A test that only needs some topics gets one run by default, which is much quicker."""
    is_example = isinstance(item, pytest.DoctestItem)
    with pytest.MonkeyPatch.context() as patch:
        if not (is_example or item.get_closest_marker("consensus") or item.config.option.consensus):
            patch.setattr(runs, "_MOST_TOPICS", 0)
            patch.setattr("latentia.effects.refits.runs._FRESH_RUNS", 0)  # and its effects no more
        return (yield)


def pytest_collection_finish():
    gc.freeze()  # the collector need not walk every imported library again and again


@pytest.fixture(autouse=True, scope="session")
def _no_waiting_for_the_disk():
    """No test cuts the power. Commands in processes of their own still wait."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


@pytest.fixture(autouse=True)
def _small_corpora_stream(monkeypatch):
    """They stand in for large ones, so their fits do not end with the pilot."""
    monkeypatch.setattr(iterative, "_WHOLE", np.inf)


@pytest.fixture
def port():
    """A port that is free on loopback."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


THEMES = {
    "pets": ["cat", "dog", "hamster", "kitten", "puppy", "leash"],
    "money": ["stock", "bond", "yield", "bank", "market", "loan"],
    "space": ["orbit", "rocket", "planet", "comet", "launch", "moon"],
}


@pytest.fixture(scope="session")
def texts():
    """Sixty sentences that take turns at three themes."""
    rng = np.random.default_rng(0)
    themes = list(THEMES.values())
    return [f"The {' '.join(rng.choice(themes[n % 3], 12))}." for n in range(60)]


@pytest.fixture(scope="session")
def sentences():
    """Two hundred sentences of two to five words, each within one theme."""
    rng = np.random.default_rng(0)
    themes = list(THEMES.values())
    return [" ".join(rng.choice(themes[n % 3], rng.integers(2, 6))) for n in range(200)]


TINY = {"hidden_size": 16, "max_epochs": 40, "learning_rate": 0.03, "random_state": 0, "n_jobs": 1}


@pytest.fixture(scope="session")
def lstm(sentences):
    return LSTM(**TINY).fit(sentences)


@pytest.fixture(scope="session")
def vae(sentences):
    return SentenceVAE(1, free_bits=1.0, **TINY).fit(sentences)


@pytest.fixture(scope="session")
def averaged(sentences):
    with pytest.warns(LatentiaWarning, match="not a bound"):
        return SentenceVAE(1, n_draws=2, kl="single", free_bits=1.0, **TINY).fit(sentences)


@pytest.fixture
def ctrl_c():
    """Return a way to press Ctrl-C, which a background job would otherwise ignore."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def run(capsys):
    """Run a command, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run
