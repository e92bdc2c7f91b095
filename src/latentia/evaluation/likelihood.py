"""Held-out likelihood, for any model."""

from __future__ import annotations

from typing import Any

from latentia.core.checks import Seed
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator


def log_likelihood(
    model: Estimator,
    data: Any,
    method: str = "auto",
    *,
    n_samples: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Estimate:
    """Return the log probability of documents under a fitted model, with the kind of figure it is.

    Parameters
    ----------
    model : Unigram, Mixture, PLSA or LDA
    data : Corpus, list of str, list of token lists, or documents × words matrix
        Text is read as the model's training text was. Words are matched by their spelling.
    method : str
        "auto" is the tightest valid one. LDA has "exact", "particle" and "elbo" (lower bounds) and
        "fold_in" (an upper bound). Unigram and Mixture have "exact". PLSA has "fold_in", which is
        not a bound. All have "document_completion", which scores half of each document's tokens
        given the other half.
    n_samples : int, optional
        The number of particles, for "particle"; by default 512.
    random_state : int, Generator or None
        Seeds the particles, and the choice of halves for document completion.
    n_jobs : int, optional
        Threads; by default the model's own setting.

    Examples
    --------
    >>> from latentia import LDA
    >>> lda = LDA.from_parameters([[0.9, 0.1], [0.1, 0.9]], [1, 1], ["a", "b"])
    >>> print(log_likelihood(lda, ["a b"]))
    perplexity = 2.255 (exact)
    """
    if not isinstance(model, Estimator):
        raise LatentiaError(f"Expected a Latentia model first, not {type(model).__name__}.")
    return model._log_likelihood(data, method, n_samples, random_state, n_jobs)
