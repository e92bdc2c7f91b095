"""Latentia installs from wheels alone, and works without the packages that lack one somewhere."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.checkpoints import FROZEN

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
OLDEST, *_, NEWEST = re.findall(r"Python :: (3\.\d+)", " ".join(PROJECT["classifiers"]))
#: uv's name for a platform, and what Python calls its system and its machine.
PLATFORMS = {
    "x86_64-manylinux_2_28": ("linux", "x86_64"),
    "aarch64-manylinux_2_28": ("linux", "aarch64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-pc-windows-msvc": ("win32", "AMD64"),
}
every_target = pytest.mark.parametrize(
    ("platform", "python"), [(each, python) for each in PLATFORMS for python in (OLDEST, NEWEST)]
)


def left_out(platform, python):
    system, machine = PLATFORMS[platform]
    target = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    needs = map(Requirement, PROJECT["dependencies"])
    return {each.name for each in needs if each.marker and not each.marker.evaluate(target)}


@every_target
def test_compression_comes_by_default_wherever_it_has_a_wheel(platform, python):
    lacking = python == "3.15" or PLATFORMS[platform] == ("linux", "aarch64")
    assert ("constriction" in left_out(platform, python)) == lacking


@pytest.mark.slow
@every_target
def test_wheels_alone_resolve(platform, python):
    """uv resolves for another machine. pip would evaluate the markers for this one."""
    target = "--python-platform", platform, "--python-version", python, "--only-binary", ":all:"
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", *target]
    settings = {"UV_NATIVE_TLS": "true"} | dict(os.environ)  # trust what the system trusts
    done = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    wanted = {Requirement(each).name for each in PROJECT["dependencies"]}
    found = set(re.findall(r"^([\w-]+)==", done.stdout, re.MULTILINE))
    assert wanted - found == left_out(platform, python)


_WITHOUT = """
import sys
sys.modules.update(constriction=None, Stemmer=None)
import latentia
from latentia.cli.app import main

[getattr(latentia, name) for name in latentia.__all__ if name != "audit"]
model, packed, out = sys.argv[1:]
print(latentia.Unigram().fit(latentia.Corpus(["cats cat", "cats"], stem=True)).vocabulary_)
for command in (["compress", model, packed], ["decompress", model, packed]):
    try:
        main([*command, "-o", out])
    except SystemExit as ended:
        print(ended.code)
"""


def test_without_those_packages_only_compression_is_refused(tmp_path):
    files = FROZEN / "lda.format1.model", FROZEN / "lda.format1.ltz", tmp_path / "out"
    done = subprocess.run([sys.executable, "-c", _WITHOUT, *files], capture_output=True, text=True)
    assert done.stdout.split() == ["['cats']", "2", "2"], done.stderr
    refusals = [line for line in done.stderr.splitlines() if line.startswith("Error")]
    assert ['pip install "latentia[compression]"' in line for line in refusals] == [True, True]
