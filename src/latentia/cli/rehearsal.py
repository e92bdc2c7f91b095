"""Compile a command's later kernels on another core, while it reads its input.

Compiling holds Python's lock, so this takes another process. That one goes through the command's
later steps on made-up counts, and leaves their kernels in the cache. It starts only once a kernel
is missing, as in a first run, and never sees the user's input.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

import latentia
from latentia.core.compute import misses, quotas

_N_TOPICS = 8  # with which the documents are too long to be solved exactly
_LONGEST_WAIT = 30  # seconds, which is several times what the slowest kernel takes


def _arrays() -> tuple[Any, Any]:
    """Return topics, and counts with the types of a real corpus's."""
    import numpy as np
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    topic_word = rng.dirichlet(np.full(50, 0.1), _N_TOPICS)
    counts = rng.multinomial(np.arange(60) % 30 + 1, topic_word[np.arange(60) % _N_TOPICS])
    return topic_word, csr_array(counts.astype(float))


def _made_up() -> tuple[Any, Any]:
    topic_word, counts = _arrays()
    return latentia.LDA.from_parameters(topic_word, 0.1), counts


def _infer() -> None:
    """Compile the slowest kernel of all, without the wait for a model's imports."""
    import numpy as np

    from latentia.topics.lda.inference.posterior import Posterior

    topic_word, counts = _arrays()
    Posterior(topic_word, np.full(_N_TOPICS, 0.1)).mean(counts[np.diff(counts.indptr) > 9])


def _polish() -> None:
    import numpy as np
    from scipy.sparse import csr_array

    from latentia.core.compute.threads import ThreadPool
    from latentia.topics.lda.polishing import polished

    topic_word, counts = _arrays()
    doc_topic = csr_array(counts @ topic_word.T)
    polished(topic_word.T, counts, doc_topic, np.ones(_N_TOPICS), 0.1, ThreadPool(1))


def _score() -> None:
    latentia.log_likelihood(*_made_up())


def _refit() -> None:
    model, counts = _made_up()
    model.set_topic_tokens([1] * _N_TOPICS)
    latentia.estimate_effects(model, counts, "1", design="refit", between_runs=False)


def _fit() -> None:
    latentia.LDA(_N_TOPICS, n_init=2, random_state=0).fit(_arrays()[1])


#: Each command's steps. Its last come first, as it will be compiling its first ones itself.
STEPS: dict[str, tuple[Callable[[], None], ...]] = {
    "fit lda": (_infer, _polish, _fit),
    "demo": (_infer, _score),
    "robustness": (_infer, _refit),
    "effects": (_refit,),
    "score": (_score,),
    "compare": (_score,),
} | dict.fromkeys(("infer", "report", "show"), (_infer,))


class _Helper:
    """The other process. It names each kernel as it begins to compile it."""

    def __init__(self, command: str) -> None:
        own = {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | own,
        )
        self._compiling, self._changed = "", threading.Condition()
        self._reader = threading.Thread(target=self._follow, daemon=True)
        self._reader.start()

    def _follow(self) -> None:
        for line in chain(self._process.stdout or (), [b""]):
            with self._changed:
                self._compiling = line.decode(errors="replace").strip()
                self._changed.notify_all()

    def wait_for(self, kernel: str) -> None:
        """Let it finish this kernel, if it has begun."""
        with self._changed:
            self._changed.wait_for(lambda: self._compiling != kernel, _LONGEST_WAIT)

    def stop(self) -> None:
        """End it."""
        with self._process:
            self._process.kill()
            self._reader.join()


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
    once, helpers = threading.Lock(), list[_Helper]()

    def listen(kernel: str) -> None:
        if once.acquire(blocking=False):
            with suppress(OSError):
                helpers.append(_Helper(command))
        for helper in helpers:
            helper.wait_for(kernel)

    misses.listeners.append(listen)
    try:
        yield
    finally:
        misses.listeners.remove(listen)
        for helper in helpers:
            helper.stop()


if __name__ == "__main__":
    misses.listeners.append(partial(print, flush=True))
    for step in STEPS[sys.argv[1]]:
        step()
