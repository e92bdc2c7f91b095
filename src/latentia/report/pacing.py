"""Keep a report to its time. A bracket's first round cannot be cut short, so its input is."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.evaluation.likelihood import log_likelihood
from latentia.sentences.vae import SentenceVAE

_FEWEST = 16  # documents, which are always taken
_GROWTH = 4  # from one trial to the next, so that all the earlier ones add a third to the last
#: What the search for missed modes costs, in samples of one sentence. It is the same for any number
#: of sentences, and a bracket of a latent-variable model has no upper bound without it.
_SEARCH_SAMPLES = 16_000
_TRIED_SENTENCES, _TRIED_SAMPLES = 4, 128


def size_of(data: Any) -> int:
    """Return the number of documents in a corpus, a list or a matrix."""
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)


def evenly(data: Any, n_documents: int) -> Any:
    """Return up to so many documents, at even steps from the first to the last."""
    if n_documents >= (size := size_of(data)):
        return data
    rows = np.linspace(0, size - 1, n_documents).astype(int)
    return [data[row] for row in rows] if isinstance(data, list) else data[rows]


def affordable(work: Callable[[Any], object], data: Any, seconds: float) -> Any:
    """Return as many of the documents as some work should get through in so many seconds.

    The work is timed on ever more of them. Any fixed cost makes that err towards too few.
    """
    if (size := size_of(data)) <= _FEWEST:
        return data
    work(evenly(data, _FEWEST // _GROWTH))  # it may compile or import something
    n_tried = _FEWEST
    while True:
        started = time.monotonic()
        work(evenly(data, n_tried))
        spent = max(time.monotonic() - started, 1e-9)
        n_affordable = int(n_tried * seconds / spent)
        if n_affordable >= size or 2 * _GROWTH * spent > seconds:
            return evenly(data, max(_FEWEST, n_affordable))
        n_tried *= _GROWTH


def has_latents(model: object) -> bool:
    """Return whether a model has an encoder, so that its bracket starts with a search."""
    return isinstance(model, SentenceVAE) or hasattr(model, "posterior")


def search_seconds(model: object, data: Any) -> float:
    """Estimate how long that search takes."""
    method = "auto" if isinstance(model, SentenceVAE) else "importance"
    some = evenly(data, _TRIED_SENTENCES)
    started = time.monotonic()
    # A model that cannot be scored has faults, which its audit will name.
    with progress.silenced(), suppress(LatentiaError):
        log_likelihood(model, some, method, n_samples=2)  # it may import something
        started = time.monotonic()
        log_likelihood(model, some, method, n_samples=_TRIED_SAMPLES)
    spent = time.monotonic() - started
    return spent * _SEARCH_SAMPLES / (size_of(some) * _TRIED_SAMPLES)
