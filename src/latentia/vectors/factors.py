"""Two linear models of the vectors, on scikit-learn's solvers: PCA and sparse codes.

A word's code minimises ½‖v − Σ_j a_j d_j‖² + λ Σ_j a_j over a ≥ 0. Reading the atoms d_j as senses
is from Arora, Li, Liang, Ma and Risteski (2018), "Linear algebraic structure of word senses".
"""

import warnings
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.vectors.space import Space, unit

_MAX_WORDS = 10_000  # the most frequent; rarer words have noisy vectors
_WORDS_PER_ATOM = 30  # enough to share a meaning, and so to describe it
_ROUNDS = 3  # few, since k-means gives a good start
_CHANCE = 1.4  # standard deviations of a random cosine that an atom must exceed to be used
_MIN_SHARE = 0.15  # of a word's strongest sense, for another to be worth showing


def principal_components(vectors: Floats, dim: int) -> tuple[Floats, float]:
    """Return the codes of the best linear autoencoder, and the share of the variance they keep."""
    from sklearn.decomposition import PCA

    if not np.ptp(vectors, axis=0).any():
        raise LatentiaError("All the vectors are equal, so there is no variance to keep.")
    pca = PCA(dim, svd_solver="covariance_eigh")
    codes = pca.fit_transform(vectors.astype(np.float64))
    return codes.astype(np.float32), float(pca.explained_variance_ratio_.sum())


def _codes(points: Floats, atoms: Floats, max_penalty: float = 0.5) -> Floats:
    """Return the non-negative lasso codes of unit vectors."""
    from sklearn.decomposition import sparse_encode
    from sklearn.exceptions import ConvergenceWarning

    alpha = min(max_penalty, _CHANCE / atoms.shape[1] ** 0.5)
    settings = {"alpha": alpha, "positive": True, "max_iter": 50}
    with warnings.catch_warnings():  # the codes settle on their atoms long before their last digits
        warnings.simplefilter("ignore", ConvergenceWarning)
        return np.asarray(sparse_encode(points, atoms, algorithm="lasso_cd", **settings))


class Dictionary:
    """Directions ("atoms") such that each frequent word is near a positive sum of a few.

    A word with several senses is about a weighted sum of them, and a sense is shared with other
    words, so its atoms are its senses. The atoms start as k-means centres. Then sparse coding
    alternates with least squares.
    """

    def __init__(self, space: Space, n_atoms: int | None, seed: int) -> None:
        from scipy.sparse import csr_array
        from sklearn.cluster import KMeans

        self._space = space
        frequent = space.directions[:_MAX_WORDS]
        self._centre = frequent.mean(axis=0)
        self._frequent = Space(space.spellings.first(_MAX_WORDS), frequent - self._centre)
        points = self._frequent.directions
        default = max(2, len(points) // _WORDS_PER_ATOM)
        n_atoms = min(n_atoms or default, len(np.unique(points, axis=0)))
        with progress.task("Learning senses", _ROUNDS + 1) as advance:
            start = KMeans(n_atoms, n_init=1, max_iter=10, random_state=seed)
            self.atoms = unit(start.fit(points).cluster_centers_)
            for _ in range(_ROUNDS):
                advance(1)
                codes = csr_array(_codes(points, self.atoms))
                # The small ridge pulls towards the last atoms, which holds an unused one in place.
                gram = (codes.T @ codes).toarray() + 1e-3 * np.eye(n_atoms)
                self.atoms = unit(np.linalg.solve(gram, codes.T @ points + 1e-3 * self.atoms))

    def senses(self, number: int, n_senses: int, n_words: int) -> list[dict[str, Any]]:
        """Return a word's atoms, the strongest first, each with its nearest frequent words."""
        point = unit(self._space.directions[number] - self._centre)
        closest = max(1e-3, float((self.atoms @ point).max()))  # which is always let in
        code = _codes(point[None], self.atoms, closest / 2)[0]
        senses = []
        for atom in np.argsort(-code)[:n_senses]:
            if code[atom] > _MIN_SHARE * code.max():
                near = self._frequent.nearest(self.atoms[atom], n_words, [number])
                senses.append({"weight": float(code[atom]), "words": [word for word, _ in near]})
        return senses
