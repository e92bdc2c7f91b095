"""How good the topics are."""

from dataclasses import asdict
from typing import Any

from latentia.core.errors import LatentiaError
from latentia.core.validation import Seed, check_int, check_random_state, draw_seed
from latentia.topics.measures.coherence import coherence as npmi
from latentia.topics.measures.stability import stability as overlap
from latentia.topics.questions.analysed import Analysed
from latentia.views.results import Rows
from latentia.views.vectors import Vector


def health(self: Analysed, X: Any = None) -> Rows[dict[str, Any]]:
    """Return the faults of the topics that are not set aside; none for a sound fit.

    Parameters
    ----------
    X : documents, optional
        For a model that has kept no evidence from its own, such as an imported or a merged one.

    Returns
    -------
    Rows
        A dict for each fault: the ``check``, its ``topics`` and a ``message``.

    Examples
    --------
    >>> from latentia import PLSA
    >>> (fault,) = PLSA.from_parameters([[1, 0], [0, 1], [1, 0]]).health()
    >>> fault["check"], fault["topics"]
    ('duplicate', [0, 2])
    """
    found = self.fitted().findings(None if X is None else self.infer(X))
    return Rows(list(map(asdict, found)), ("check", "topics", "message"))


def coherence(self: Analysed, X: Any, n_words: int = 10, window: int | None = 10) -> Vector:
    """Return each topic's NPMI in some documents: the mean over pairs of its likeliest words.

    Parameters
    ----------
    X : Corpus, or documents in any other form
    n_words : int
    window : int or None
        The tokens of a window that slides over the text, stop words included. With None, or
        with counts, a document is one window.

    Returns
    -------
    Vector
        A figure for each topic, from −1 for words that never meet to 1.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[0.5, 0.5, 0], [0.5, 0, 0.5]], ["cat", "dog", "bond"])
    >>> model.coherence(["cat dog", "bond"], n_words=2)
    array([ 1., -1.])
    """
    topics = self.fitted_topics()
    return npmi(topics, self._bag(X), self.lexicon, n_words, window, self._n_jobs)


def diversity(self: Analysed, n_words: int = 25) -> float:
    """Return the share of distinct words among all the topics' likeliest words.

    Parameters
    ----------
    n_words : int
        How many of each topic.

    Returns
    -------
    float

    Examples
    --------
    >>> from latentia import PLSA
    >>> PLSA.from_parameters([[0.6, 0.4, 0], [0.6, 0, 0.4]]).diversity(2)
    0.75
    """
    return self.fitted_topics().diversity(n_words)


def stability(self: Analysed, X: Any, n_runs: int = 3, random_state: Seed = 0) -> Vector:
    """Fit again from other seeds, and return how much of each topic comes back.

    Parameters
    ----------
    X : Corpus, or documents in any other form
        Those that the model was fitted to.
    n_runs : int
    random_state : int, Generator or None

    Returns
    -------
    Vector
        For each topic, from 0 to 1: Σ_w min(p(w|k), p(w|k′)), with topics paired one to one,
        averaged over the runs.

    Examples
    --------
    >>> from latentia import Mixture
    >>> texts = ["cat dog hamster", "stock bond yield"] * 10
    >>> Mixture(2, random_state=0).fit(texts).stability(texts, n_runs=1).round(2)
    array([1., 1.])
    """
    if self.fitted_topics().is_merged:
        raise LatentiaError(
            "A new fit would not repeat this model's merges. Measure stability before merging."
        )
    documents = self._bag(X)
    rng = check_random_state(random_state)
    seeds = (draw_seed(rng) for _ in range(check_int("n_runs", n_runs)))
    runs = (self.refitted(documents, seed).fitted_topics() for seed in seeds)
    return overlap(self.fitted_topics(), runs)
