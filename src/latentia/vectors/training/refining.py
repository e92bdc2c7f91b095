"""Refine word vectors for similarity: a word becomes the sum of the contexts that mark it out.

    v_i ← Σ_j max(0, PMI_ij) v_j,   PMI_ij = log(n_ij n / (n_i n_j))

GloVe fits only the pairs that occur, so nothing keeps unrelated rare words apart, and much of a
vector says how frequent its word is. In this sum a pair that never occurs counts as zero. Each
round is a step of the power method towards the leading singular vectors of the positive PMI.
Between rounds the vectors are centred and partly whitened, or one direction would take over.
"""

import math
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import WIDTH, Floats, padded, padded_zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, store
from latentia.core.compute.threads import ThreadPool
from latentia.vectors.space import unit
from latentia.vectors.training.tiles import Tiles

_ROUNDS = 2  # more would leave only the leading singular vectors
_WEIGHT_POWER = 0.75  # of a word's count, in the mean and the covariance
_WHITENING = 0.3  # the power of the covariance that is divided out; 0.5 would be all of it
_KEPT = 0.5  # of the fitted vector, which knows more of syntax than the sums do
_LEAST_VARIANCE = 1e-6  # of the largest


def refined(vectors: Floats, tiles: Tiles, workers: ThreadPool) -> Floats:
    """Return vectors of length one, for the words of these counts."""
    row_sums, column_sums = _margins(tiles, len(vectors))
    weights = (row_sums + column_sums) ** _WEIGHT_POWER
    floor = np.finfo(float).tiny
    row_logs = np.log(np.maximum(row_sums / row_sums.sum(), floor))
    logs = row_logs, np.log(np.maximum(column_sums, floor))
    fitted = sums = _whitened(vectors, weights)
    with progress.task("Refining", _ROUNDS) as advance:
        for _ in range(_ROUNDS):
            sums = _whitened(_context_sums(tiles, sums, logs, workers), weights)
            advance(1)
    return unit(sums + _KEPT * fitted)


def _whitened(vectors: Floats, weights: Floats) -> Floats:
    """Centre and partly whiten the vectors' directions, without turning their axes."""
    shares = weights / weights.sum()
    directions = unit(vectors)
    centred = directions - shares @ directions
    variances, axes = np.linalg.eigh((centred.T * shares) @ centred)
    variances = np.maximum(variances / (variances[-1] or 1), _LEAST_VARIANCE)
    return unit(centred @ ((axes * variances**-_WHITENING) @ axes.T))


def _margins(tiles: Tiles, n_words: int) -> tuple[Floats, Floats]:
    n_blocks = tiles.n_blocks
    rows, columns = np.zeros((2, n_words))
    for row, column in np.ndindex(n_blocks, n_blocks):
        _add_counts(tiles.at(row, column), rows[row::n_blocks], columns[column::n_blocks])
    return rows, columns


def _context_sums(
    tiles: Tiles, vectors: Floats, logs: tuple[Floats, Floats], workers: ThreadPool
) -> Floats:
    """Multiply the vectors by the positive PMI. ``logs`` are those of n_i / n and of n_j."""
    n_blocks, dim = tiles.n_blocks, vectors.shape[1]
    result = np.empty_like(vectors)
    blocks = [slice(block, None, n_blocks) for block in range(n_blocks)]
    contexts = [(padded(vectors[words]), logs[1][words].copy()) for words in blocks]

    def add_up(block: int) -> None:
        own_logs = logs[0][blocks[block]].copy()
        sums = padded_zeros(len(own_logs), dim, np.float32)
        for other, (table, other_logs) in enumerate(contexts):
            _add_contexts(tiles.at(block, other), own_logs, other_logs, table, sums)
        result[blocks[block]] = sums[:, :dim]

    workers.each(add_up, range(n_blocks))
    return result


@kernel
def _add_counts(records: Any, rows: Floats, columns: Floats) -> None:
    for number in range(len(records)):
        record = records[number]
        count = math.exp(np.float64(record.log))
        rows[record.row] += count
        columns[record.column] += count


@kernel
def _add_contexts(
    records: Any, row_logs: Floats, column_logs: Floats, contexts: Floats, sums: Floats
) -> None:
    width = sums.shape[1]
    for number in range(len(records)):
        record = records[number]
        pmi = record.log - row_logs[record.row] - column_logs[record.column]
        weight, i, j = fill(np.float32(max(pmi, 0.0))), width * record.row, width * record.column
        for k in range(0, width, WIDTH):
            store(sums, i + k, load(sums, i + k) + weight * load(contexts, j + k))
