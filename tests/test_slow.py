"""Fuzzing and installs, run by `make test-all`."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from latentia import LatentiaError, read_corpus
from latentia.core.storage import model_file
from tests.fuzzing import checkpoints, forging, readers, targets  # noqa: F401 (they register)
from tests.text.test_reading import COUNTS, FILES, PACKINGS

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
LATENTIA = [sys.executable, "-m", "latentia"]
FUZZING_SECONDS = 20


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@pytest.mark.parametrize(("name", "sound"), (FILES | COUNTS).items(), ids=list(FILES | COUNTS))
def test_a_mangled_file_is_read_or_refused_but_never_crashes(write, name, sound):
    rng, n_read = random.Random(0), 0
    write("vocab.txt", "a\nb\nc\nd\n")
    for _ in range(3000):
        pack = rng.choice([bytes] * 9 + list(PACKINGS.values()))
        path = write(name, forging.mutated(pack(sound.encode()), rng))
        with contextlib.suppress(LatentiaError):
            corpus = read_corpus(path, language="none")
            assert corpus.counts.shape == (len(corpus.ids), len(corpus.vocabulary))
            n_read += 1
    assert 0 < n_read < 3000


@pytest.mark.skipif(sys.platform != "linux", reason="atheris is installed on Linux")
@pytest.mark.parametrize("target", targets.TARGETS)
def test_fuzzing_finds_only_clear_refusals(target, tmp_path):
    options = "-seed=1", f"-max_total_time={FUZZING_SECONDS}"
    command = [sys.executable, "-m", "tests.fuzzing", target, tmp_path, *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-3000:]
    assert not [path.read_text() for path in tmp_path.glob("failures/*.txt")]
    assert len(list(tmp_path.glob("corpus/*"))) > len(targets.starts(target))  # it found new paths


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["seeded", "mixture", "glove", "svt", "soft-impute", "lstm"])
def test_any_one_forged_value_is_refused_or_harmless(kind, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    stored, n_used = model_file.read(targets.FROZEN / f"{kind}.format1.model"), 0
    for place in range(len(list(forging.places(vars(stored))))):
        for choice in range(max(len(forging.VALUES), len(forging.RESHAPINGS))):
            with contextlib.suppress(LatentiaError):
                targets.try_model(forging.forged(stored, bytes([place, choice])))
                n_used += 1
    assert n_used > 50


def test_every_process_gives_the_tests_the_same_names():
    """Else the processes of `make test` refuse to start, on the rare run where the names differ."""

    def names(hash_seed):
        command = [sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-m", ""]
        settings = os.environ | {"PYTHONHASHSEED": hash_seed}
        listing = subprocess.check_output(command, cwd=ROOT, env=settings, text=True)
        return [line for line in listing.splitlines() if "::" in line]

    first = names("1")
    assert first
    assert names("2") == first  # seconds later, too


def demo(command, folder, **environment):
    arguments = [*command, "demo", "--json"]
    done = subprocess.run(arguments, cwd=folder, env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert "<title>" in Path(folder, result["report"]).read_text(encoding="utf-8")
    return result["lda"]["perplexity"] / result["unigram"]["perplexity"]


def pip(python, *arguments):
    constraints = "--constraint", ROOT / "constraints.txt"
    subprocess.run([python, "-m", "pip", *arguments, "--quiet", *constraints], check=True)


def test_a_wheel_and_an_install_from_git_run_the_demo_outside_the_checkout(tmp_path):
    pip(sys.executable, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    for package in (wheel, f"git+{ROOT.as_uri()}"):
        pip(scripts / "python", "install", "--no-compile", package)
        assert demo([scripts / "latentia"], tmp_path) < 0.8
        uninstall = [scripts / "python", "-m", "pip", "uninstall", "--quiet", "--yes", "latentia"]
        subprocess.run(uninstall, check=True)


def test_kernels_work_without_vector_extensions(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert demo(LATENTIA, tmp_path, **settings) < 0.8


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_an_install_that_nothing_can_be_written_to_works(tmp_path):
    site = tmp_path / "site"
    shutil.copytree(ROOT / "src", site, ignore=shutil.ignore_patterns("__pycache__"))
    # Modes do not bind root, but a file where a folder would go stops anyone.
    for folder in [site, *filter(Path.is_dir, site.rglob("*"))]:
        (folder / "__pycache__").touch()
        folder.chmod(0o555)
    before, nowhere = sorted(site.rglob("*")), str(site / "__pycache__")
    settings = {"PYTHONPATH": str(site), "HOME": nowhere, "XDG_CACHE_HOME": nowhere}
    assert demo(LATENTIA, tmp_path, **settings) < 0.8
    assert sorted(site.rglob("*")) == before


def test_processes_that_start_at_once_on_a_cold_cache_agree(write, texts, tmp_path):
    corpus, cache = write("a.txt", "\n".join(texts)), {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def fit(number):
        command = [*LATENTIA, "fit", "lda", corpus, "--topics", "3", "-o", tmp_path / str(number)]
        subprocess.run(command, env=os.environ | cache, check=True, capture_output=True)
        return (tmp_path / str(number)).read_bytes()

    with ThreadPoolExecutor(4) as executor:
        models = set(executor.map(fit, range(4)))
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert models == {fit(4)}  # from the cache that they left
