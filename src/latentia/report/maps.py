"""Lay topics or words out on a plane."""

from __future__ import annotations

import numpy as np

from latentia.core.arrays import Floats

_MAX_RELAXED = 500  # topics
_MIN_FOR_TSNE = 20  # words


def _principal(products: Floats) -> Floats:
    """Return the two main axes of points, from their inner products."""
    centred = products - products.mean(axis=0) - products.mean(axis=1)[:, None] + products.mean()
    values, vectors = np.linalg.eigh(centred)
    points = (vectors * np.sqrt(values.clip(min=0)))[:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def of_topics(topic_word: Floats) -> Floats:
    """Place topics so that their distances on the map are near their Hellinger distances."""
    roots = np.sqrt(topic_word)
    products = roots @ roots.T
    points, distances = _principal(products), np.sqrt((2 - 2 * products).clip(min=0))
    if not 3 <= len(points) <= _MAX_RELAXED or distances.max() < 1e-4:
        return points
    from sklearn.manifold import smacof

    np.fill_diagonal(distances, 0)
    start = points + np.random.default_rng(0).normal(0, 1e-3, points.shape)
    return np.asarray(smacof(distances, init=start, n_init=1, eps=1e-6)[0])


def of_words(directions: Floats) -> Floats:
    """Place words so that near neighbours stay together."""
    points = _principal(directions @ directions.T) if len(directions) < _MIN_FOR_TSNE else None
    if points is not None or not directions.std(axis=0).any():
        return np.zeros((len(directions), 2)) if points is None else points
    from sklearn.manifold import TSNE

    layout = TSNE(
        perplexity=min(20, len(directions) / 4), init="random", max_iter=600, random_state=0
    )
    return np.asarray(layout.fit_transform(directions))
