import numpy as np
from scipy.spatial.distance import pdist, squareform

from latentia.report.maps import relaxed


def test_points_of_a_plane_find_their_distances_again():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(12, 2))
    found = relaxed(true + rng.normal(0, 0.3, true.shape), squareform(pdist(true)))
    np.testing.assert_allclose(pdist(found), pdist(true), atol=1e-6)
