"""The process that compiles kernels while a command reads."""

import warnings
from unittest.mock import Mock

import pytest
from numba.core.caching import FunctionCache

from latentia.cli import rehearsal
from latentia.core.compute import misses, quotas
from latentia.core.compute.kernel_cache import KernelCache


@pytest.fixture
def started(monkeypatch):
    monkeypatch.setattr(quotas, "cores", lambda: 2)
    monkeypatch.setattr(rehearsal, "_Helper", start := Mock())
    return start


@pytest.mark.parametrize(
    ("line", "n_started"),
    [("fit lda a.csv --threads 12", 1), ("fit lda a.csv --threads 1", 0), ("fit glove a.csv", 0)],
)
def test_one_starts_if_a_kernel_is_missing_and_ends_with_the_command(started, line, n_started):
    with rehearsal.rehearsed(line.split()):
        assert not started.called
        for _ in range(2):
            for listener in misses.listeners:
                listener("a.kernel")
    assert started.call_count == started.return_value.stop.call_count == n_started
    assert not misses.listeners


def test_a_kernel_that_arrives_during_the_wait_is_not_compiled(monkeypatch):
    def kernel():
        pass

    arrived = []
    monkeypatch.setattr(FunctionCache, "load_overload", lambda *_: next(iter(arrived), None))
    monkeypatch.setattr(misses, "listeners", [arrived.append])
    assert KernelCache(kernel).load_overload((), None) == f"{__name__}.kernel"


@pytest.mark.slow
def test_the_command_waits_for_the_kernel_that_the_other_process_has_begun(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    helper = rehearsal._Helper("infer")
    with helper._changed:
        assert helper._changed.wait_for(lambda: helper._compiling, 60)
    assert not list(tmp_path.rglob("*.nbc"))
    helper.wait_for("latentia.topics.lda.inference.propagation.expected_tokens")
    helper.stop()
    assert list(tmp_path.rglob("propagation.*.nbc"))


@pytest.mark.parametrize("step", dict.fromkeys(sum(rehearsal.STEPS.values(), ())))
def test_each_step_runs(step):
    """Its process has nowhere to report a fault."""
    with warnings.catch_warnings(action="ignore"):
        assert step() is None
