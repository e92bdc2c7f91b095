"""Short texts whose words hint at their themes, and whose embeddings show them."""

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

N_THEMES = 3


def planted(n=300, seed=0, hint=0.35, length=6, noise=0.6, n_dimensions=16):
    """Return texts, embeddings and themes. ``hint`` is the share of a text's words that tell."""
    rng = np.random.default_rng(seed)
    themes = rng.integers(N_THEMES, size=n)
    centres = np.random.default_rng(99).normal(size=(N_THEMES, n_dimensions))
    vectors = centres[themes] + noise * rng.normal(size=(n, n_dimensions))
    owners = np.where(rng.random((n, length)) < hint, themes[:, None], N_THEMES)
    words = np.char.add(np.array(["cat", "bond", "moon", "thing"])[owners], _endings(rng, owners))
    return list(map(" ".join, words)), vectors, themes


def _endings(rng, owners):
    return np.array([a + b for a in "bcdf" for b in "aeiou"])[rng.integers(20, size=owners.shape)]


def agreement(weights, themes):
    return adjusted_mutual_info_score(themes, np.asarray(weights).argmax(axis=1))
