"""Place things on a plane, for a report's map."""

import numpy as np

from latentia.core.arrays import Floats


def principal_axes(products: Floats) -> Floats:
    """Return the two main axes of points, from their inner products."""
    centred = products - products.mean(axis=0) - products.mean(axis=1)[:, None] + products.mean()
    values, vectors = np.linalg.eigh(centred)
    points = (vectors * np.sqrt(values.clip(min=0)))[:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
