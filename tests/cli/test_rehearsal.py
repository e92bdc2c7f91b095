"""The process that compiles kernels while a command reads."""

import warnings
from unittest.mock import Mock

import pytest

from latentia.cli import rehearsal
from latentia.core.compute import misses, quotas
from latentia.core.compute.kernel_cache import KernelCache


@pytest.fixture
def started(monkeypatch):
    monkeypatch.setattr(quotas, "cores", lambda: 2)
    monkeypatch.setattr(rehearsal, "_started", start := Mock())
    return start


@pytest.mark.parametrize(
    ("line", "module", "n_started"),
    [
        ("fit lda a.csv --threads 12", "latentia.text.duplicates", 1),
        ("fit lda a.csv --threads 1", "latentia.text.duplicates", 0),
        ("fit glove a.csv", "latentia.text.duplicates", 0),
        ("infer m a.csv", "latentia.topics.lda.inference.propagation", 0),
    ],
)
def test_one_starts_if_reading_has_to_compile_and_ends_with_the_command(
    started, line, module, n_started
):
    def kernel():
        pass

    kernel.__module__ = module
    with rehearsal.rehearsed(line.split()):
        for _ in range(2):
            KernelCache(kernel).note_miss()
    assert started.call_count == started.return_value.kill.call_count == n_started
    assert not misses.listeners


@pytest.mark.parametrize("step", dict.fromkeys(sum(rehearsal.STEPS.values(), ())))
def test_each_step_runs(step):
    """Its process has nowhere to report a fault."""
    with warnings.catch_warnings(action="ignore"):
        assert step() is None
