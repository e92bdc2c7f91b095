"""Held-out likelihood from both sides, for any model."""

from typing import Any

from latentia.core.brackets.interface import UNBIASED, Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import option, warn
from latentia.core.estimator import Estimator
from latentia.core.interface import ScoringOptions
from latentia.core.validation import Seed, check_random_state
from latentia.evaluation.likelihood import check_options
from latentia.evaluation.subjects import Subject, scorable


def bracket(
    model: Estimator | object,
    data: Any,
    tolerance: float = 0.001,
    max_seconds: float | None = None,
    random_state: Seed = 0,
    *,
    method: str = "auto",
    n_draws: int | None = None,
    max_samples: int | None = None,
    n_jobs: int | None = None,
    device: str | None = None,
    open_vocabulary: bool = False,
    training: Any = None,
    client: Any = None,
) -> Bracket:
    """Return a lower and an upper bound on the log probability of documents.

    Samples go to the documents that need them, until the two perplexities are within the
    tolerance. If a limit ends that first, or the upper bound is withheld, there is a warning.
    Like all sampling, it can be fooled by a mode of the posterior that no sample reaches.

    Parameters
    ----------
    model, data
        As for :func:`log_likelihood`.
    tolerance : float
        The width to reach: the larger perplexity over the smaller, minus 1.
    max_seconds : float, optional
        Sample no longer than this. The first, smallest round is always finished. With a limit,
        the result depends on the machine's speed as well as on the seed.
    random_state : int, Generator or None
    method : str
        "auto", an exact method, "particle", "importance" or "averaged_importance".
    max_samples : int, optional
        The most samples for a document, on average. By default 262,144 particles, or 4,096
        importance samples and more where the sentences are few.
    n_draws, n_jobs, device, open_vocabulary, training, client
        As for :func:`log_likelihood`.

    Returns
    -------
    Bracket

    Examples
    --------
    >>> from latentia import LDA
    >>> lda = LDA.from_parameters([[0.9, 0.1], [0.1, 0.9]], [1, 1], ["a", "b"])
    >>> both = bracket(lda, ["a b"], tolerance=0.01, method="particle")
    >>> both.upper.perplexity < 2.255 < both.lower.perplexity, both.width <= 0.01
    (True, True)
    >>> bracket(lda, ["a b"]).width
    0.0
    """
    budget = Budget.checked(tolerance, max_seconds, max_samples)
    scored = scorable(model, n_draws)
    rng = check_random_state(random_state)
    options = ScoringOptions(rng, n_jobs=n_jobs, device=device, client=client)
    check_options(scored, method, options)
    subject = Subject.of(scored, data, method, open_vocabulary, training, options)
    both = subject.bracket(options, budget)
    limits = ["max_samples"] if max_seconds is None else ["max_seconds", "max_samples"]
    remedy = f"Raise {' or '.join(map(option, limits))}."
    if both.withheld:
        remedy = remedy if both.estimate.method in UNBIASED else ""
        warn(f"The upper bound is withheld: {both.withheld}. {remedy}".rstrip())
    elif both.width > tolerance:
        warn(
            f"The bracket is {100 * both.width:.2g}% wide, above the tolerance of "
            f"{100 * tolerance:.2g}%. {remedy}"
        )
    return both
