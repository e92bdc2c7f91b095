"""Find the topics that many runs agree on.

Each topic of each run is a row of the square roots of its tokens, so that rows are near as the
topics are by Hellinger's distance. A theme that comes in many runs is a direction that many rows
share, and an accident is not. So the consensus spans the first K singular vectors, and varimax
turns those until each row lies along few of them. A row's tokens are then divided among the K
topics by its loadings, which lets a topic that joined two themes serve them both.

Clustering the rows would have many optima of its own, and bring back what the runs were to remove.

The rotation is that of Kaiser (1958), "The varimax criterion for analytic rotation in factor
analysis", and the singular vectors are found as in Halko, Martinsson and Tropp (2011), "Finding
structure with randomness".
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import vstack

from latentia.core.arrays import Counts, Floats, Integers

_SPARE = 10  # dimensions, and half as many again as topics, so that the K-th is found exactly
_POWER_STEPS = 4  # each of which shrinks what lies beyond the spare dimensions
_MAX_TURNS = 300
#: The relative gain of a turn at which to stop. Varimax crosses plateaus, which a rough part of
#: the runs may stay on.
_SETTLED, _ROUGHLY = 1e-8, 1e-5
_TINY = 1e-9


def varimax(vectors: Floats, tol: float = _SETTLED) -> Floats:
    """Rotate orthonormal columns so that their squares vary most, and their long tails are up."""
    loadings, before = vectors, 0.0
    for _ in range(_MAX_TURNS):
        squares = loadings * loadings
        left, values, right = np.linalg.svd(vectors.T @ (loadings * (squares - squares.mean(0))))
        loadings = vectors @ (left @ right)
        if values.sum() <= before * (1 + tol):
            break
        before = values.sum()
    return np.asarray(loadings * np.where((loadings * np.abs(loadings)).sum(axis=0) < 0, -1, 1))


class Pool:
    """The topics of all the runs, each given as topics × words tokens."""

    def __init__(self, runs: Sequence[Counts], n_topics: int, rng: np.random.Generator) -> None:
        self.runs, self._n_topics = runs, n_topics
        roots = vstack(runs, "csr").sqrt()
        width = min(roots.shape[0], n_topics + n_topics // 2 + _SPARE)
        basis = rng.standard_normal((roots.shape[0], width), np.float32)
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(roots @ (roots.T @ basis))[0]
        by_word = (roots.T @ basis).astype(np.float64)
        values, axes = np.linalg.eigh(by_word.T @ by_word)
        places = basis @ axes * np.sqrt(values.clip(min=0))
        self._places = np.split(places, np.cumsum([run.shape[0] for run in runs])[:-1])

    def consensus(self, members: Integers | None = None) -> Floats:
        """Return the consensus of some runs or of all, as words × topics, the largest first."""
        chosen = range(len(self.runs)) if members is None else members.tolist()
        places = np.vstack([self._places[run] for run in chosen])
        vectors = np.linalg.svd(places, full_matrices=False)[0][:, : self._n_topics]
        parts = (
            varimax(vectors, _SETTLED if members is None else _ROUGHLY)
            .clip(min=_TINY)
            .astype(np.float32)
        )
        parts /= len(chosen) * parts.sum(axis=1, keepdims=True)
        tokens = vstack([self.runs[run] for run in chosen], "csr").T @ parts
        return np.asarray(tokens[:, np.argsort(-tokens.sum(axis=0), kind="stable")])
