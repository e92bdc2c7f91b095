"""Where the topics occur: in which documents, in which groups, and with which others."""

from typing import Any

from latentia.core.validation import check_int
from latentia.topics import codebook
from latentia.topics.codebook import Topic
from latentia.topics.measures import tree
from latentia.topics.measures.documents import TopDocuments, document_table, pyldavis_arguments
from latentia.topics.measures.documents import top_documents as best_documents
from latentia.topics.measures.groups import columns_in, crossed
from latentia.topics.measures.shares import Shares, TopicShares, shares_by
from latentia.topics.questions.analysed import Analysed
from latentia.views.results import Figures, Rows


def top_documents(self: Analysed, corpus: Any, topic: Topic, n: int = 10) -> TopDocuments:
    """Return the documents with the most weight on a topic.

    A document of under 20 known tokens that is shorter than most ranks lower, in proportion.

    Parameters
    ----------
    corpus : Corpus, or documents in any other form
    topic : int or str
        Its number or its name.
    n : int

    Returns
    -------
    Rows
        A dict for each document: its ``id``, ``row`` from 0, ``weight`` as :meth:`transform`
        gives it, whole ``text`` and other ``columns``. ``passage`` is the part of a long text
        that best shows the topic, and all of a short one.

    Notes
    -----
    A long text has over 1,000 characters. Its passage is the sentences, about 60 words, with the
    highest mean p(topic | word). Counts have no text.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
    >>> model.top_documents(["cat bond", "bond bond"], topic=1)[0]["text"]
    'bond bond'
    """
    number = codebook.number_of(topic, self.topic_names_)
    n = check_int("n", n)
    return best_documents(self.infer(corpus), number, n)


def document_topics(self: Analysed, X: Any) -> Rows[tuple[Any, ...]]:
    """Return each document's topic weights, beside its id and its other columns.

    Parameters
    ----------
    X : Corpus, or documents in any other form

    Returns
    -------
    Rows
        A tuple for each document. One with no known word has None for its weights.

    Examples
    --------
    >>> from latentia import Unigram
    >>> Unigram().fit(["cat dog"]).document_topics(["cat", "zebra"])
    [('1', 1.0), ('2', None)]
    """
    return document_table(self.infer(X))


def topic_shares(
    self: Analysed,
    X: Any,
    by: Any,
    period: str | None = None,
    *,
    missing: Any = None,
    types: Any = None,
) -> TopicShares:
    """Return the mean topic weights of the documents in each group, weighted by their tokens.

    Parameters
    ----------
    X : Corpus, or documents in any other form
    by : str, list of str, or a value for each document
        One of the corpus's columns; several, which are crossed; or labels or dates.
    period : {"day", "week", "month", "quarter", "year", "decade"}, optional
        For dates. By default, the shortest up to a year that gives at most 40 groups.
    missing, types : optional
        As for :func:`read_corpus`.

    Returns
    -------
    Figures
        ``groups``; for each, its ``n_documents``, ``n_tokens`` and a row of ``shares``, which
        is zero without a known word; ``lower`` and ``upper``, their 95% intervals given the
        topics, which are NaN for one document; ``dated``, whether the groups are periods;
        ``gaps``, the periods between them that have no document, or of documents that come in
        waves the waves that are missing; and the topics' ``names``.

    Notes
    -----
    The default period is a day, month, quarter or year. A longer one is taken wherever there would
    be over 10,000 groups. Documents without a label form the group ``(none)``.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
    >>> found = model.topic_shares(["cat cat cat", "bond", "bond"], by=["a", "a", "b"])
    >>> found["groups"], found["shares"].round(2).tolist()
    (['a', 'b'], [[0.75, 0.25], [0.0, 1.0]])
    """
    return TopicShares.of(grouped(self, X, by, period, missing, types), self.fitted_topics())


def grouped(
    self: Analysed, X: Any, by: Any, period: str | None, missing: Any, types: Any
) -> Shares:
    """Return the shares behind :func:`topic_shares`, and behind its plot."""
    documents = self._bag(X)
    # A mistake in the columns shows before the work.
    grouping = crossed(columns_in(documents, by, period, missing, types))
    return shares_by(self.infer(documents), grouping)


def topic_correlations(self: Analysed, X: Any) -> Figures:
    """Return the correlations between the topics' weights, over documents with a known word.

    Weights sum to one, so those of K unrelated topics correlate at about −1 / (K − 1).

    Parameters
    ----------
    X : Corpus, or documents in any other form

    Returns
    -------
    Figures
        ``correlations``, topics × topics, and the topics' ``names``. ``to_frame()`` has a row
        for each pair.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["cat", "dog", "bond"])
    >>> model.topic_correlations(["cat dog", "bond", "cat dog"])["correlations"][0].round(2)
    array([ 1.,  1., -1.])
    """
    return tree.correlation_figures(self.infer(X))


def topic_tree(self: Analysed, X: Any = None) -> tree.TopicTree:
    """Join the topics into a tree, by their words and by the documents that they share.

    Parameters
    ----------
    X : Corpus, or documents in any other form, optional
        Without documents, the tree rests on the words alone.

    Returns
    -------
    TopicTree
        With ``suggested`` merges, ``to_frame()`` and ``plot()``.

    Examples
    --------
    >>> from latentia import PLSA
    >>> model = PLSA.from_parameters([[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["cat", "dog", "bond"])
    >>> model.topic_tree(["cat dog", "bond", "cat dog"]).suggested
    [[0, 1]]
    """
    if X is None:
        return tree.topic_tree(self.fitted_topics())
    inferred = self.infer(X)
    return tree.topic_tree(inferred.topics, tree.passage_covariances(inferred))


def to_pyldavis(self: Analysed, X: Any) -> dict[str, Any]:
    """Return the arguments of ``pyLDAvis.prepare``.

    pyLDAvis shows no names. So for an edited model, they have it keep the topics' order.

    Parameters
    ----------
    X : Corpus, or documents in any other form

    Returns
    -------
    dict

    Examples
    --------
    >>> from latentia import Unigram
    >>> Unigram().fit(["cat dog"]).to_pyldavis(["cat cat dog"])["term_frequency"]
    array([2., 1.])
    """
    return pyldavis_arguments(self.infer(X), keep_order=bool(self._codebook))
