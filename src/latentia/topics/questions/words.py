"""What the topics are about."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.topics.measures import words
from latentia.topics.measures.words import TopicWords
from latentia.topics.questions.analysed import Analysed
from latentia.views.frames import as_frame


def top_words(self: Analysed, n_words: int = 10, relevance: float = 1.0) -> TopicWords:
    """Return each topic's words, ranked by λ log p(w|k) + (1 − λ) log(p(w|k) / p(w)).

    Parameters
    ----------
    n_words : int
    relevance : float
        λ. At 1 the likeliest words lead, and at 0 the most peculiar.

    Returns
    -------
    Rows
        A list of words for each topic. ``to_frame()`` adds their figures.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[0.6, 0.4, 0], [0.6, 0, 0.4]], ["the", "cat", "bond"])
    >>> model.top_words(1), model.top_words(1, relevance=0)
    ([['the'], ['the']], [['cat'], ['bond']])
    """
    return words.top_words(self.fitted_topics(), n_words, relevance)


def frex_words(self: Analysed, n_words: int = 10, exclusivity: float = 0.5) -> TopicWords:
    """Return each topic's words that are both frequent in it and exclusive to it.

    The ranks are by p(w|k), and by p(w|k) / Σ_j p(w|j).

    Parameters
    ----------
    n_words : int
    exclusivity : float
        FREX is the harmonic mean of a word's two ranks. This is the weight of the second.

    Returns
    -------
    Rows
        A list of words for each topic. ``to_frame()`` adds their figures.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[0.6, 0.4, 0], [0.6, 0, 0.4]], ["the", "cat", "bond"])
    >>> model.frex_words(1, exclusivity=0.7)
    [['cat'], ['bond']]
    """
    return words.frex_words(self.fitted_topics(), n_words, exclusivity)


def to_frame(self: Analysed) -> Any:
    """Return the codebook: each topic's name and share, and its likeliest and FREX words.

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> from latentia import Unigram
    >>> Unigram().fit(["cat cat dog"]).to_frame()["words"].tolist()
    ['cat dog']
    """
    return as_frame(words.word_table(self.fitted_topics(), self.fitted().reliability))


def get_feature_names_out(self: Analysed, input_features: object = None) -> NDArray[np.object_]:
    """Return the names of the columns of :meth:`transform`.

    Parameters
    ----------
    input_features : ignored

    Returns
    -------
    ndarray of str
        Each topic's name, or topic_N for one that has none.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
    >>> model.edit(names={0: "Pets"}).get_feature_names_out().tolist()
    ['Pets', 'topic_1']
    """
    return np.array(self.fitted_topics().headings(), object)
