"""The topics as figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from latentia.core.extras import draw
from latentia.topics import choice
from latentia.topics.measures import charts
from latentia.topics.questions.analysed import Analysed
from latentia.topics.questions.occurrence import grouped

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_words(
    self: Analysed,
    n_words: int = 10,
    relevance: float = 1.0,
    *,
    frex: bool = False,
    topics: Any = None,
) -> Figure:
    """Draw each topic's words as bars.

    Each panel has its own scale.

    Parameters
    ----------
    n_words, relevance
        As for :meth:`top_words`.
    frex : bool
        Draw the :meth:`frex_words` instead.
    topics : list of int or str, optional
        By default, all that are not set aside.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from latentia import PLSA
    >>> len(PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"]).plot_words().axes)
    2
    """
    return draw(charts.words(self.fitted_topics(), topics, n_words, relevance, frex))


def plot_shares(
    self: Analysed,
    X: Any,
    by: Any,
    period: str | None = None,
    *,
    topics: Any = None,
    missing: Any = None,
    types: Any = None,
) -> Figure:
    """Draw the topics' shares: lines over time, broken at gaps, or else bars by group.

    The panels share one scale, and have up to 12 lines.

    Parameters
    ----------
    X, by, period, missing, types
        As for :meth:`topic_shares`. With dates and labels together, each label has a line.
    topics : list of int or str, optional
        By default, all that are not set aside.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
    >>> len(model.plot_shares(["cat", "bond"], by=["a", "b"], topics=[0]).axes)
    1
    """
    shares = grouped(self, X, by, period, missing, types)
    return draw(charts.shares(self.fitted_topics(), topics, shares))


def plot_topic_choice(self: Analysed) -> Figure:
    """Draw likelihood, reliability, coherence and exclusivity, by the number of topics.

    A bar is the 95% interval of a perplexity's difference from the best.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from latentia import Mixture, choose_topics
    >>> texts = ["cat dog hamster", "stock bond yield"] * 10
    >>> model = choose_topics(Mixture(random_state=0), texts, [1, 2, 3])
    >>> model.plot_topic_choice().axes[0].get_xlabel()
    'Topics'
    """
    return draw(choice.charts(self.topic_choice_, self.fitted_topics().n_fitted))
