"""Compile a command's later kernels on another core, while it reads its input.

Compiling holds Python's lock, so this takes another process. That one goes through the command's
later steps on made-up counts, and leaves their kernels in the cache. It starts only if a kernel for
reading is missing, as in a first run, and never sees the user's input.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import latentia
from latentia.core.compute import misses, quotas

_N_TOPICS = 8  # with which the documents are too long to be solved exactly


def _made_up() -> tuple[Any, Any]:
    """Return an LDA, and counts with the types of a real corpus's."""
    import numpy as np

    rng = np.random.default_rng(0)
    topic_word = rng.dirichlet(np.full(50, 0.1), _N_TOPICS)
    lengths = np.arange(60) % 30 + 1
    counts = rng.multinomial(lengths, topic_word[np.arange(60) % _N_TOPICS])
    return latentia.LDA.from_parameters(topic_word, 0.1), counts


def _infer() -> None:
    model, counts = _made_up()
    model.transform(counts)


def _score() -> None:
    latentia.log_likelihood(*_made_up())


def _refit() -> None:
    model, counts = _made_up()
    model.set_topic_tokens([1] * _N_TOPICS)
    latentia.estimate_effects(model, counts, "1", design="refit", between_runs=False)


def _fit() -> None:
    latentia.LDA(_N_TOPICS, n_init=2, random_state=0).fit(_made_up()[1])


#: Each command's steps. Its last come first, as it will be compiling its first ones itself.
STEPS: dict[str, tuple[Callable[[], None], ...]] = {
    "fit lda": (_infer, _fit),
    "robustness": (_infer, _refit),
    "effects": (_refit,),
    "score": (_score,),
    "compare": (_score,),
} | dict.fromkeys(("demo", "infer", "report", "show"), (_infer,))


def _started(command: str) -> "subprocess.Popen[bytes]":
    nowhere = subprocess.DEVNULL
    own = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    line = [sys.executable, "-P", "-m", __name__, command]
    return subprocess.Popen(
        line, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=os.environ | own
    )


@contextmanager
def rehearsed(line: Sequence[str]) -> Iterator[None]:
    """Stand by during a command, if it may use a second core. No process outlasts this."""
    command = next((name for name in STEPS if name.split() == line[: len(name.split())]), None)
    has_one_thread = any(
        each in f" {' '.join(line)} " for each in (" --threads 1 ", "--threads=1 ")
    )
    if command is None or has_one_thread or quotas.cores() < 2:
        yield
        return
    once, helpers = threading.Lock(), list["subprocess.Popen[bytes]"]()

    def listen(module: str) -> None:
        if module.startswith("latentia.text.") and once.acquire(blocking=False):
            with suppress(OSError):
                helpers.append(_started(command))

    misses.listeners.append(listen)
    try:
        yield
    finally:
        misses.listeners.remove(listen)
        for helper in helpers:
            helper.kill()
            helper.wait()


if __name__ == "__main__":
    for step in STEPS[sys.argv[1]]:
        step()
