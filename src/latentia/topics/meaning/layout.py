"""Lay points out in a few dimensions, so that neighbours in a graph lie together and others apart.

Distances between embeddings are reliable only among near neighbours. A layout follows those links
alone, and so draws each theme together whatever its shape. The forces are those of LargeVis and
UMAP (McInnes, Healy and Melville 2018): the ends of a link attract by log 1/(1 + d²), and each
repels a few random points.
"""

import numpy as np
from scipy.sparse import csr_array

from latentia.core import progress
from latentia.core.arrays import Floats, Integers, offsets
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import uniform

N_DIMENSIONS = 5
_N_NEIGHBOURS = 15
_POINTS_PER_NEIGHBOUR = 6  # at least, or in a small corpus a point would be linked to every theme
_DECAY = 0.7  # a link's weight is one over its rank to this power
_EPOCHS = 150
_LINKS_PER_POINT = 6  # that an epoch draws
_DISTINCT_EPOCHS = 20  # after which the drawn links are used again
_N_REPELLED = 5
_FIRST_SPREAD = 2.0
_MAX_PUSH = 4.0  # on a coordinate, since the repulsion of two close points has no bound
_BLOCK = 512  # points whose products with every target are held at once


def nearest(points: Floats, targets: Floats, n: int) -> tuple[Integers, Floats]:
    """Return each point's ``n`` targets of the highest dot product, in order, and the products."""
    places = np.zeros((len(points), n), np.int32)
    values = np.full((len(points), n), -np.inf)
    for start in range(0, len(points), _BLOCK):
        rows = slice(start, start + _BLOCK)
        _keep_largest(points[rows] @ targets.T, places[rows], values[rows])
    return places, values


def closest(points: Floats, targets: Floats, n: int) -> Integers:
    """Return each point's ``n`` targets at the least distance, in order."""
    lifted = np.column_stack([targets, -(targets**2).sum(axis=1) / 2])
    return nearest(np.column_stack([points, np.ones_like(points[:, 0])]), lifted, n)[0]


def links(columns: Integers, weights: Floats, width: int) -> csr_array:
    """Return the sparse matrix in which every row gives these weights to its columns."""
    starts = offsets(np.full(len(columns), len(weights)))
    entries = np.tile(weights, len(columns)), columns.ravel(), starts
    return csr_array(entries, (len(columns), width))


def laid_out(points: Floats) -> Floats:
    """Return the places of unit vectors whose first coordinates are those of the most variance."""
    n_points = len(points)
    n_neighbours = int(np.clip(n_points // _POINTS_PER_NEIGHBOUR, 2, _N_NEIGHBOURS))
    neighbours = nearest(points, points, 1 + n_neighbours)[0][:, 1:]
    graph = links(neighbours, np.arange(1, 1 + n_neighbours) ** -_DECAY, n_points)
    graph = (graph + graph.T - graph * graph.T).tocoo()  # linked from either end
    rng = np.random.default_rng(0)
    shape = _DISTINCT_EPOCHS, _LINKS_PER_POINT * n_points
    drawn = rng.choice(graph.nnz, shape, p=graph.data / graph.data.sum())
    heads, tails = (ends.astype(np.int32)[drawn] for ends in graph.coords)
    places = rng.normal(0, 1e-3, (n_points, N_DIMENSIONS)).astype(np.float32)
    first = points[:, :N_DIMENSIONS]
    places[:, : first.shape[1]] += _FIRST_SPREAD * first / max(first.std(), 1e-6)
    with progress.task("Placing embeddings", _EPOCHS) as advance:
        for epoch in range(_EPOCHS):
            turn = epoch % _DISTINCT_EPOCHS
            _move(places, heads[turn], tails[turn], np.float32(1 - epoch / _EPOCHS), epoch)
            advance(1)
    return places


@kernel
def _keep_largest(table: Floats, places: Integers, values: Floats) -> None:
    """Insert each row's values into its sorted list of the largest."""
    last = places.shape[1] - 1
    for row in range(len(table)):
        least = values[row, last]
        for column in range(table.shape[1]):
            if table[row, column] > least:
                rank = last
                while rank > 0 and values[row, rank - 1] < table[row, column]:
                    places[row, rank] = places[row, rank - 1]
                    values[row, rank] = values[row, rank - 1]
                    rank -= 1
                places[row, rank] = column
                values[row, rank] = table[row, column]
                least = values[row, last]


@kernel
def _move(places: Floats, heads: Integers, tails: Integers, rate: np.float32, key: int) -> None:
    """Take a step of stochastic gradient ascent for each link."""
    one, limit = np.float32(1), np.float32(_MAX_PUSH)
    for link in range(len(heads)):
        head, other = np.uint32(heads[link]), np.uint32(tails[link])
        for turn in range(1 + _N_REPELLED):
            if turn:
                share = uniform(key, link * _N_REPELLED + turn)
                other = np.uint32(min(int(share * len(places)), len(places) - 1))
            square = np.float32(0)
            for k in range(N_DIMENSIONS):
                square += (places[head, k] - places[other, k]) ** 2
            force = np.float32(2) / (one + square)
            force *= one / (np.float32(0.01) + square) if turn else -one
            for k in range(N_DIMENSIONS):
                step = rate * min(limit, max(-limit, force * (places[head, k] - places[other, k])))
                places[head, k] += step
                if not turn:
                    places[other, k] -= step
