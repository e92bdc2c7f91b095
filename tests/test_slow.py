"""Fuzzing and installs, run by `make test-all`."""

import contextlib
import json
import os
import random
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from latentia import LatentiaError, read_corpus

from .test_reading import COUNTS, FILES, PACKINGS

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
PIECES = [
    b"\0",
    b"\xff",
    b"\xff\xfe",
    b'"',
    b"'",
    b"\n",
    b"\r",
    b",",
    b"\t",
    b":",
    b"-",
    b"{",
    b"[",
    b"9" * 30,
    b"sep=",
    b"null",
    "²".encode(),
]


def mutated(content, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 1, 3, 20, 200])
        content = content[:start] + rng.choice([b"", rng.randbytes(1), *PIECES]) + content[stop:]
    return content


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@pytest.mark.parametrize(("name", "sound"), (FILES | COUNTS).items(), ids=list(FILES | COUNTS))
def test_a_mangled_file_is_read_or_refused_but_never_crashes(write, name, sound):
    rng, n_read = random.Random(0), 0
    write("vocab.txt", "a\nb\nc\nd\n")
    for _ in range(3000):
        pack = rng.choice([bytes] * 9 + list(PACKINGS.values()))
        path = write(name, mutated(pack(sound.encode()), rng))
        with contextlib.suppress(LatentiaError):
            corpus = read_corpus(path, language="none")
            assert corpus.counts.shape == (len(corpus.ids), len(corpus.vocabulary))
            n_read += 1
    assert 0 < n_read < 3000


def demo(command, folder, **environment):
    arguments = [*command, "demo", "--json"]
    done = subprocess.run(arguments, cwd=folder, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    return result["lda"]["perplexity"] / result["unigram"]["perplexity"]


def test_a_plain_install_runs_the_demo_outside_the_checkout(tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run(
        [scripts / "pip", "install", "-q", "-c", ROOT / "constraints.txt", ROOT], check=True
    )
    assert demo([scripts / "latentia"], tmp_path) < 0.8


def test_kernels_work_without_vector_extensions_or_a_cache(tmp_path):
    # That locator applies only inside IPython, so no cache is found, as in a read-only install.
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert demo([sys.executable, "-m", "latentia"], tmp_path, **settings) < 0.8
