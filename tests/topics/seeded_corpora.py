"""Corpora with planted themes, for the tests of seed words."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

N_OWN = 100  # words of each theme


@dataclass(frozen=True)
class Shape:
    """A kind of corpus, and the seeds that it is given.

    Theme k is ``skew`` times as common as theme k − 1. Its own words fall by Zipf's law, and it
    draws the share ``overlap`` of its tokens from all the themes' words. Its seeds have these
    ``ranks``.
    """

    n_themes: int = 5
    n_documents: int = 400
    length: int = 50
    alpha: float = 0.2
    skew: float = 1.0
    overlap: float = 0.0
    ranks: tuple[int, ...] = (0, 1)
    n_seeded: int | None = None

    def seeds(self):
        themes = range(self.n_themes)[::-1][: self.n_seeded]  # the smallest first
        return {f"t{k}": [f"t{k}w{rank}" for rank in self.ranks] for k in themes}

    def draw(self, seed, one_theme=False):
        """Return the themes × words probabilities, their words, and the documents."""
        rng, n_themes = np.random.default_rng(seed), self.n_themes
        zipf = 1 / np.arange(1, N_OWN + 1)
        phi = np.kron(np.eye(n_themes), zipf / zipf.sum())
        phi += self.overlap * (rng.dirichlet(0.3 * N_OWN * phi.sum(axis=0), n_themes) - phi)
        sizes = self.skew ** np.arange(n_themes)
        if one_theme:
            theta = rng.multinomial(1, sizes / sizes.sum(), self.n_documents)
        else:
            theta = rng.dirichlet(self.alpha * sizes / sizes.mean(), self.n_documents)
        words = [f"t{k}w{rank}" for k in range(n_themes) for rank in range(N_OWN)]
        counts = rng.multinomial(self.length, theta @ phi)
        spelled = np.array(words, object)
        return phi, words, [rng.permutation(spelled.repeat(row)).tolist() for row in counts]


def with_rare_theme(documents, n_documents, share, seed):
    """Give some documents this share of a theme with the words rare0 to rare19."""
    rng, zipf = np.random.default_rng(seed), 1 / np.arange(1, 21)
    documents = [list(tokens) for tokens in documents]
    for row in rng.choice(len(documents), n_documents, replace=False):
        ranks = rng.choice(20, round(share * len(documents[row])), p=zipf / zipf.sum())
        documents[row][: len(ranks)] = [f"rare{rank}" for rank in ranks]
    return documents


def with_strays(documents, words, n_tokens, seed):
    """Add tokens of words that belong to no theme, each to any document."""
    rng, documents = np.random.default_rng(seed), [list(tokens) for tokens in documents]
    for number, row in enumerate(rng.integers(len(documents), size=n_tokens)):
        documents[row].append(words[number % len(words)])
    return documents


def distances(model, phi, words):
    """Return the total variation distance of each theme from each topic."""
    columns = {word: column for column, word in enumerate(model.vocabulary_)}
    padded = np.column_stack([model.topic_word_, np.zeros(len(model.topic_word_))])
    found = padded[:, [columns.get(word, -1) for word in words]]
    return 1 - np.minimum(phi[:, None], found).sum(axis=2)


def error(model, phi, words):
    """Return the themes' mean distance from their topics, paired one to one."""
    table = distances(model, phi, words)
    return table[linear_sum_assignment(table)].mean()


def mass(model, topic, prefix):
    """Return a topic's probability of the words that begin so."""
    return model.topic_word_[topic, [w.startswith(prefix) for w in model.vocabulary_]].sum()
