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
from functools import partial

import numpy as np
from scipy.sparse import diags_array, vstack

from latentia.core.arrays import WIDTH, Counts, Csr, Floats, Integers, csr, padded, padded_zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, store
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import row_shards

#: What the documents weigh against the runs, by the tokens of a topic. Runs on few err the most,
#: while on many they fit better than the documents' own axes do.
_DOCUMENTS_WEIGHT = (10_000, 15_000), (6.0, 3.0)
#: The power of its frequency that a word is divided by, by the documents' mean length. Long ones
#: differ in their common words too, and those are what the likelihood weighs.
_DAMPING = (50, 200), (0.5, 0.33)
_SPARE = 10  # dimensions, and half as many again as topics, so that the K-th is found exactly
_RUN_STEPS, _JOINT_STEPS = 3, 12  # of the power method; the documents' spectrum is the flatter
_TURNS = 6000  # of varimax at most, over the number of topics, since more make each turn slow
#: The relative gain of a turn at which to stop. Varimax crosses plateaus, which a part of the runs
#: may stay on.
_SETTLED, _ROUGHLY = 1e-7, 2e-5
_MOST_WORDS = 20_000  # that the axes are found in, since rarer ones hardly move them
_SHARD_ENTRIES = 30_000  # enough work to be worth handing to a thread
_RIDGE = 1e-10  # of the largest squared length, which lets columns be dependent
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
    power = np.interp(counts.data.sum() / counts.shape[0], *_DAMPING)
    roots = roots @ diags_array((totals + totals.mean()) ** -power)
    squares = roots.power(2).sum(axis=1)
    return (diags_array((squares + squares.mean()) ** -0.5) @ roots).astype(np.float32).tocsr()


def _common_words(counts: Counts) -> Integers:
    """Return the words in the most documents, with all or none of those that tie."""
    spread = np.bincount(counts.indices, minlength=counts.shape[1])
    least = np.sort(spread)[-_MOST_WORDS - 1] if len(spread) > _MOST_WORDS else -1
    return np.flatnonzero(spread >= min(least + 1, spread.max()))


def _times(matrix: Counts, table: Floats, workers: ThreadPool) -> Floats:
    """Multiply a sparse matrix of float32 by a table, on every thread."""
    rows, result = padded(table), padded_zeros(matrix.shape[0], table.shape[1], np.float32)
    parts = row_shards(matrix, _SHARD_ENTRIES)
    workers.each(lambda part: _add_rows(csr(matrix), part.start, part.stop, rows, result), parts)
    return result[:, : table.shape[1]]


@kernel
def _add_rows(matrix: Csr, start: int, stop: int, table: Floats, result: Floats) -> None:
    (indptr, indices, data), width = matrix, table.shape[1]
    for row in range(start, stop):
        for k in range(0, width, 2 * WIDTH):  # two sums, so that each waits less for itself
            beside = min(k + WIDTH, width - WIDTH)
            first = second = fill(0)
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                weight, source = fill(data[entry]), indices[entry] * width
                first = first + weight * load(table, source + k)
                second = second + weight * load(table, source + beside)
            store(result, row * width + k, first)
            store(result, row * width + beside, second)


def _orthonormal(columns: Floats) -> Floats:
    """Return a basis of a tall table's span, by Cholesky's factor, which is far quicker than QR."""
    exact = columns.astype(np.float64)
    products = exact.T @ exact
    products[np.diag_indices_from(products)] += _RIDGE * products.max() + _TINY
    return np.asarray(columns @ np.linalg.inv(np.linalg.cholesky(products)).T.astype(np.float32))


def _fall(places: Floats, n_topics: int) -> float:
    """Return how far the squared singular values fall, around the last that is kept."""
    values = np.linalg.eigvalsh(places.T @ places)[::-1]
    high, low = values.take([n_topics // 2, n_topics + n_topics // 2], mode="clip")
    return float(high - low + 1e-3 * values[0] + _TINY)


class Pool:
    """Documents × words, and the topics of all the runs, each given as topics × words tokens."""

    def __init__(
        self,
        documents: Counts,
        runs: Sequence[Counts],
        n_topics: int,
        rng: np.random.Generator,
        workers: ThreadPool,
    ) -> None:
        self.runs, self._n_topics = runs, n_topics
        self._by_word = documents.T.tocsr().astype(np.float32)
        self._weight = float(np.interp(documents.data.sum() / n_topics, *_DOCUMENTS_WEIGHT))
        common = _common_words(documents)
        roots = vstack([run[:, common] for run in runs], "csr").sqrt()
        profiles = _profiles(documents)[:, common]
        times = partial(_times, workers=workers)
        width = n_topics + n_topics // 2 + _SPARE
        axes, back = rng.standard_normal((roots.shape[1], width), np.float32), roots.T.tocsr()
        for _ in range(_RUN_STEPS):
            axes = _orthonormal(times(back, times(roots, axes)))
        places = times(roots, axes)
        scale = _fall(places, n_topics) / _fall(times(profiles, axes), n_topics)
        profiles *= (self._weight * scale) ** 0.5
        # In the further steps, the runs are what they have above noise along their own axes.
        signal, own, back = places.T @ places, axes, profiles.T.tocsr()
        signal[np.diag_indices_from(signal)] -= np.linalg.eigvalsh(signal)[0]
        for _ in range(_JOINT_STEPS):
            axes = _orthonormal(
                own @ (signal @ (own.T @ axes)) + times(back, times(profiles, axes))
            )
        self._of_runs = np.split(times(roots, axes), len(runs))
        self._of_documents = times(profiles, axes)

    def consensus(self, members: Integers | None = None) -> Floats:
        """Return the consensus of some runs or of all, as words × topics, the largest first."""
        chosen = range(len(self.runs)) if members is None else members.tolist()
        of_runs = np.vstack([self._of_runs[run] for run in chosen])
        places = np.vstack([of_runs * (len(self.runs) / len(chosen)) ** 0.5, self._of_documents])
        leading = np.linalg.eigh(places.T @ places)[1][:, -self._n_topics :]
        vectors = np.linalg.qr(places @ leading)[0]
        loadings = varimax(vectors, _SETTLED if members is None else _ROUGHLY)
        parts = (loadings.clip(min=0) ** 2 + _TINY).astype(np.float32)
        parts /= parts.sum(axis=1, keepdims=True)
        tokens = vstack([self.runs[run] for run in chosen], "csr").T @ parts[: len(of_runs)]
        tokens *= self._by_word.data.sum() / max(tokens.sum(), _TINY)
        tokens += self._weight * _times(self._by_word, parts[len(of_runs) :], ThreadPool(1))
        tokens /= 1 + self._weight
        return np.asarray(tokens[:, np.argsort(-tokens.sum(axis=0), kind="stable")])
