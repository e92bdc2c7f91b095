"""Which frequent words are spread so evenly that they tell no documents apart.

Two things give away a word with a theme. In long documents it comes in bursts. In short ones, where
every word comes once, it keeps its own company: the words beside it differ from the corpus's.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from latentia.core.arrays import Counts, Floats, Integers

#: The tokens that the company is measured in. Their errors are then small beside the differences.
SAMPLE_TOKENS = 2_000_000
_FREQUENT = 0.0005  # of the tokens, which some 200 words of a language reach
_MIN_TOKENS = 5  # fewer show nothing of a word's spread
_FAIRLY_EVEN = 0.6  # of the evenness that chance gives, which most pronouns reach
_EVEN = 0.8  # which few nouns reach
_N_COMPANIONS = 1000  # the commonest words, which make up most of a text
_N_ORDINARY = 200  # the commonest of those, whose median is the yardstick
_N_PROMINENT = 100  # of those: a rarer word with no theme leads no topic, and does no harm
_MIN_GENERAL = 50  # tokens, below which the jackknife's errors are too small
_THEMED = 0.5  # of that median: halfway from a word that goes with everything to an ordinary one
#: In very short documents the median is high, and a word far below it may still have a theme. This
#: χ² is that of a word that is confined to three in four of a corpus's themes.
_MAX_GENERAL = 1 / 3
_N_FOLDS = 10


@dataclass(frozen=True)
class Spread:
    """The frequent terms that come in no bursts, the commonest first, and what company they keep.

    Where there is too little text to tell, a term is neither ``general`` nor ``themed``.
    """

    terms: Integers
    general: NDArray[np.bool_]
    themed: NDArray[np.bool_]

    @classmethod
    def of(cls, sample: Counts, is_ordinary: NDArray[np.bool_]) -> "Spread":
        """Measure a sample of a corpus's counts, given which terms count as company."""
        totals = sample.sum(axis=0)
        order = np.argsort(-totals, kind="stable")
        frequent = order[totals[order] >= max(_MIN_TOKENS, _FREQUENT * totals.sum())]
        evenness = _evenness(sample, frequent)
        terms = frequent[evenness >= _FAIRLY_EVEN]
        companions = order[is_ordinary[order]][:_N_COMPANIONS]
        judged = np.append(terms, companions[:_N_ORDINARY])
        divergences, errors = _company(sample, judged, companions)
        ordinary = divergences[len(terms) :][np.isfinite(errors[len(terms) :])]
        limit = _THEMED * np.median(ordinary) if len(ordinary) else np.nan
        divergences, margins = divergences[: len(terms)], 2 * errors[: len(terms)]
        general = divergences + margins < min(limit, _MAX_GENERAL)
        general &= evenness[evenness >= _FAIRLY_EVEN] >= _EVEN
        general &= np.isin(terms, companions[:_N_PROMINENT]) & (totals[terms] >= _MIN_GENERAL)
        return cls(terms, general, divergences - margins > max(limit, 0))


def _evenness(counts: Counts, terms: Integers) -> Floats:
    """Return how far each term's counts n follow the documents' lengths, where chance gives 1.

    An even spread would give a document e tokens. This is Σ min(n, e), over its mean for Poisson
    counts, which is Σ e (1 − P(n = ⌊e⌋)).
    """
    lengths = counts.sum(axis=1)
    own = counts[:, terms].tocoo()
    rates = own.sum(axis=0) / max(1, lengths.sum())
    overlaps = np.minimum(own.data, rates[own.col] * lengths[own.row])
    sizes, n_documents = np.unique(lengths, return_counts=True)
    even = np.outer(rates, sizes)
    at_mode = np.exp(xlogy(np.floor(even), even) - even - gammaln(np.floor(even) + 1))
    by_chance = (even * (1 - at_mode)) @ n_documents
    return np.asarray(np.bincount(own.col, overlaps, len(terms)) / np.maximum(by_chance, 1e-300))


def _company(counts: Counts, terms: Integers, companions: Integers) -> tuple[Floats, Floats]:
    """Return each term's χ² = Σ_v (p(v | beside it) − p(v))² / p(v), and its standard error.

    Only the residuals of different folds of documents are multiplied, so chance adds nothing. The
    error is the jackknife's, and is not a number for a term that too few folds have.
    """
    company = counts[:, companions].sqrt()  # or a document that repeats one word would rule
    own = counts[:, terms]
    frequencies = (company.sum(axis=0) + 1) / (company.sum() + len(companions))
    is_itself = terms[:, None] == companions
    # Each token has one vote, which it divides among the words of its document.
    votes = scipy.sparse.diags_array(1 / np.maximum(company.sum(axis=1), 1)) @ company
    folds = np.random.default_rng(0).permutation(counts.shape[0]) % _N_FOLDS
    beside = np.stack(
        [(own[folds == n].T @ votes[folds == n]).toarray() for n in range(_N_FOLDS)], axis=1
    )
    beside *= ~is_itself[:, None]
    chance = frequencies * ~is_itself
    weights = beside.sum(axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        beside -= weights[:, :, None] * (chance / chance.sum(axis=1, keepdims=True))[:, None]
        apart = 1 - np.eye(_N_FOLDS)
        products = (apart * ((beside / frequencies) @ beside.swapaxes(1, 2))).sum(axis=2)
        pairs = weights * (weights @ apart)
        whole = products.sum(axis=1, keepdims=True), pairs.sum(axis=1, keepdims=True)
        without_one = (whole[0] - 2 * products) / (whole[1] - 2 * pairs)
        errors = np.sqrt((_N_FOLDS - 1) * without_one.var(axis=1))
        errors[np.count_nonzero(weights, axis=1) < 3] = np.nan
        return (whole[0] / whole[1]).ravel(), errors
