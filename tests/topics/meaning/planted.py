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


BILINGUAL = [
    ("cat dog puppy kitten leash fur", "katze hund welpe kaninchen leine fell"),
    ("bond stock loan market debt bank", "anleihe aktie kredit markt schulden sparkasse"),
    ("moon orbit rocket comet star galaxy", "mond umlaufbahn rakete komet stern galaxie"),
]
FUNCTION_WORDS = "the and of with", "der und mit eine"


def bilingual(n=240, seed=0, german=0.5):
    """Return texts of twelve words in English or German, their themes, and which are German."""
    rng = np.random.default_rng(seed)
    themes, languages = rng.integers(N_THEMES, size=n), (rng.random(n) < german).astype(int)
    texts = []
    for theme, language in zip(themes, languages, strict=True):
        content = rng.choice(BILINGUAL[theme][language].split(), 7)
        words = [*content, *rng.choice(FUNCTION_WORDS[language].split(), 5)]
        texts.append(" ".join(rng.permutation(words)))
    return texts, themes, languages
