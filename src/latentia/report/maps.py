"""Place things on a plane, for a report's map."""

import numpy as np

from latentia.core.arrays import Floats

_ROUNDS = 300  # after which a map no longer changes visibly


def principal_axes(products: Floats) -> Floats:
    """Return the two main axes of points, from their inner products."""
    centred = products - products.mean(axis=0) - products.mean(axis=1)[:, None] + products.mean()
    values, vectors = np.linalg.eigh(centred)
    points = (vectors * np.sqrt(values.clip(min=0)))[:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def relaxed(points: Floats, distances: Floats) -> Floats:
    """Move points until they lie at about these distances, by SMACOF's Guttman transform."""
    points = points + np.random.default_rng(0).normal(0, 1e-3, points.shape)  # none may coincide
    for _ in range(_ROUNDS):
        apart = np.hypot(*(np.subtract.outer(axis, axis) for axis in points.T))
        pulls = distances / np.maximum(apart, 1e-12)
        points = (pulls.sum(axis=1, keepdims=True) * points - pulls @ points) / len(points)
    return points
