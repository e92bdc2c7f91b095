"""Find the topics that many runs agree on, and that the documents bear out.

Each topic of each run is a row of the square roots of its tokens, so that rows are near as the
topics are by Hellinger's distance. A theme that comes in many runs is a direction that many rows
share, and an accident is not. So the consensus spans the first K singular vectors, and varimax
turns those until each row lies along few of them. A row's tokens are then divided among the K
topics by its loadings, which lets a topic that joined two themes serve them both.

Text has no last theme: the K-th singular value is hardly above the next, and chance would decide
between them. So the documents are rows too, on the same scale, as in a correspondence analysis.
They are the same at every seed, and their loadings have long tails, which steady the rotation.

The rotation is that of Kaiser (1958), "The varimax criterion for analytic rotation in factor
analysis", and the singular vectors are found as in Halko, Martinsson and Tropp (2011), "Finding
structure with randomness".
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import diags_array, vstack

from latentia.core.arrays import Counts, Floats, Integers

#: What the documents weigh against the runs. With 1, only half of the topics of titles come back.
_DOCUMENTS_WEIGHT = 3.0
_SPARE = 10  # dimensions, and half as many again as topics, so that the K-th is found exactly
_RUN_STEPS, _JOINT_STEPS = 3, 12  # of the power method; the documents' spectrum is the flatter
_TURNS = 6000  # of varimax at most, over the number of topics, since more make each turn slow
#: The relative gain of a turn at which to stop. Varimax crosses plateaus, which a part of the runs
#: may stay on.
_SETTLED, _ROUGHLY = 1e-7, 2e-5
_TINY = 1e-12


def varimax(vectors: Floats, tol: float = _SETTLED) -> Floats:
    """Rotate orthonormal columns so that their squares vary most, and their long tails are up."""
    loadings, before = vectors, 0.0
    for _ in range(max(1, _TURNS // vectors.shape[1])):
        pull = loadings * loadings
        pull -= pull.mean(axis=0)
        pull *= loadings
        left, values, right = np.linalg.svd(vectors.T @ pull)
        loadings = vectors @ (left @ right)
        if values.sum() <= before * (1 + tol):
            break
        before = values.sum()
    return np.asarray(loadings * np.where((loadings * np.abs(loadings)).sum(axis=0) < 0, -1, 1))


def _profiles(counts: Counts) -> Counts:
    """Scale documents × words, so that no rare word and no one document stands out.

    A few long listings or tables would otherwise each take a topic.
    """
    roots = counts.sqrt()
    totals = roots.sum(axis=0)
    roots = roots @ diags_array((totals + totals.mean()) ** -0.5)
    squares = roots.power(2).sum(axis=1)
    return (diags_array((squares + squares.mean()) ** -0.5) @ roots).astype(np.float32).tocsr()


def _fall(places: Floats, n_topics: int) -> float:
    """Return how far the squared singular values fall, around the last that is kept."""
    values = np.linalg.eigvalsh(places.T @ places)[::-1]
    high, low = values.take([n_topics // 2, n_topics + n_topics // 2], mode="clip")
    return float(high - low + 1e-3 * values[0] + _TINY)


class Pool:
    """Documents × words, and the topics of all the runs, each given as topics × words tokens."""

    def __init__(
        self, documents: Counts, runs: Sequence[Counts], n_topics: int, rng: np.random.Generator
    ) -> None:
        self.runs, self._n_topics = runs, n_topics
        self._documents = documents.astype(np.float32)
        roots, profiles = vstack(runs, "csr").sqrt(), _profiles(documents)
        width = n_topics + n_topics // 2 + _SPARE
        axes = rng.standard_normal((roots.shape[1], width), np.float32)
        for _ in range(_RUN_STEPS):
            axes = np.linalg.qr(roots.T @ (roots @ axes))[0]
        places = roots @ axes
        scale = _fall(places, n_topics) / _fall(profiles @ axes, n_topics)
        profiles *= np.sqrt(_DOCUMENTS_WEIGHT * scale)
        # In the further steps, the runs are what they have above noise along their own axes.
        signal, own = places.T @ places, axes
        signal[np.diag_indices_from(signal)] -= np.linalg.eigvalsh(signal)[0]
        for _ in range(_JOINT_STEPS):
            axes = np.linalg.qr(own @ (signal @ (own.T @ axes)) + profiles.T @ (profiles @ axes))[0]
        axes = np.pad(axes, ((0, 0), (0, width - axes.shape[1])))  # if there are very few words
        self._of_runs, self._of_documents = np.split(roots @ axes, len(runs)), profiles @ axes

    def consensus(self, members: Integers | None = None, alone: bool = False) -> Floats:
        """Return the consensus of some runs or of all, as words × topics, the largest first.

        Runs that are ``alone`` have no help from the documents.
        """
        chosen = range(len(self.runs)) if members is None else members.tolist()
        of_runs = np.vstack([self._of_runs[run] for run in chosen])
        places = of_runs * np.sqrt(len(self.runs) / len(chosen))
        if not alone:
            places = np.vstack([places, self._of_documents])
        leading = np.linalg.eigh(places.T @ places)[1][:, -self._n_topics :]
        vectors = np.linalg.qr(places @ leading)[0]
        loadings = varimax(vectors, _SETTLED if members is None else _ROUGHLY)
        parts = (loadings.clip(min=0) ** 2 + _TINY).astype(np.float32)
        parts /= parts.sum(axis=1, keepdims=True)
        tokens = vstack([self.runs[run] for run in chosen], "csr").T @ parts[: len(of_runs)]
        tokens *= self._documents.sum() / max(tokens.sum(), _TINY)
        if not alone:
            tokens += _DOCUMENTS_WEIGHT * (self._documents.T @ parts[len(of_runs) :])
            tokens /= 1 + _DOCUMENTS_WEIGHT
        return np.asarray(tokens[:, np.argsort(-tokens.sum(axis=0), kind="stable")])
