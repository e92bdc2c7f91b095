"""Fitted topics, and what an analyst asks of them. Each answer is a function in ``measures``."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.arrays import Floats, normalised
from latentia.core.errors import LatentiaError
from latentia.core.estimator import check_fitted
from latentia.core.extras import draw
from latentia.core.methods import Methods
from latentia.core.transformer import Transformer
from latentia.core.validation import Seed, check_int, check_random_state, draw_seed
from latentia.text.documents import Documents
from latentia.text.fingerprints import Fingerprints
from latentia.text.model import LanguageModel, warn_if_unknown
from latentia.topics import choice, codebook, seeded
from latentia.topics.choice import Trial
from latentia.topics.codebook import Entry, Topic
from latentia.topics.fitted import Fitted
from latentia.topics.measures import charts, health, tree, words
from latentia.topics.measures.coherence import coherence
from latentia.topics.measures.documents import (
    DocumentTopics,
    TopDocuments,
    document_table,
    pyldavis_arguments,
    top_documents,
)
from latentia.topics.measures.examples import Examples
from latentia.topics.measures.groups import columns_in, crossed
from latentia.topics.measures.shares import Shares, TopicShares, shares_by
from latentia.topics.measures.stability import stability
from latentia.topics.measures.words import Topics, TopicWords
from latentia.topics.methods import describe_fit
from latentia.topics.records import FitRecord
from latentia.views.frames import as_frame
from latentia.views.results import Figures, Rows
from latentia.views.tables import Block
from latentia.views.vectors import Vector

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class TopicAnalysis(LanguageModel, Transformer):
    """All of a topic model that does not depend on how it is fitted."""

    #: The fitted attributes that a description lists, beside the topics.
    _learned: ClassVar[tuple[str, ...]] = ()

    topic_word_: Floats

    #: None for topics that were given, not fitted here.
    _fit_record: FitRecord | None
    #: The topics' shares of the tokens that another tool fitted them to.
    _imported_shares: Floats | None
    #: None until the model is edited.
    _codebook: list[Entry] | None
    _seeded: tuple[seeded.Seeded, ...] = ()
    _examples: Examples
    _fingerprints: Fingerprints

    @abstractmethod
    def _passage_weights(self, documents: Documents) -> Floats:
        """Return the topic weights of each passage."""

    @abstractmethod
    def refitted(self, documents: Documents, random_state: Seed) -> Self:
        """Return a fresh fit of the same settings, to documents that this model has read."""

    def _own_words(self) -> Floats:
        """Return the topics' distributions, without any background that they all share."""
        return self.topic_word_

    def _prior_shares(self) -> Floats:
        return normalised(np.ones(len(self.topic_word_)))

    def _merge(self, members: Floats) -> None:
        """Merge the parameters. ``members`` is new topics × old, with a 1 for each part.

        A model with a prior for each topic extends this, to add those up.
        """
        parts = normalised(members * np.maximum(self.fitted_topics().shares, 1e-12))
        self.topic_word_ = parts @ self.topic_word_
        if self._imported_shares is not None:
            self._imported_shares = members @ self._imported_shares
        if "n_components" in self.get_params():
            self.set_params(n_components=len(members))

    # The values that the other layers work on.

    @property
    def fit_record(self) -> FitRecord | None:
        """How the fit went; None for topics that were given or imported."""
        check_fitted(self)
        return self._fit_record

    def _entries(self) -> list[Entry]:
        check_fitted(self)
        names = seeded.names(self._seeded, len(self.topic_word_))
        return self._codebook or codebook.unedited(names)

    def _measured_shares(self) -> Floats | None:
        return (
            np.array(self._fit_record.topic_shares) if self._fit_record else self._imported_shares
        )

    def set_topic_tokens(self, tokens: ArrayLike) -> None:
        """Record how many tokens another tool's fit gave each topic."""
        counts = np.asarray(tokens, np.float64)
        is_one_each = counts.shape == (len(self.topic_word_),)
        if not (is_one_each and 0 <= counts.min() <= counts.max() < 1e300):
            raise LatentiaError("The topics' tokens must be one finite count for each topic.")
        self._imported_shares = normalised(counts) if counts.any() else None

    def fitted_topics(self) -> Topics:
        """Return the topics with their words, shares and names."""
        entries = self._entries()
        shares = self._measured_shares()
        return Topics(
            self._own_words(),
            self.lexicon.words,
            self._prior_shares() if shares is None else shares,
            [entry["name"] for entry in entries],
            frozenset(k for k, entry in enumerate(entries) if entry["set_aside"]),
            [entry["sources"] for entry in entries],
        )

    def fitted(self) -> Fitted:
        """Return all that the model knows, as one value."""
        return Fitted(
            self.fitted_topics(),
            self._measured_shares() is not None,
            {name: getattr(self, name) for name in self._learned if hasattr(self, name)},
            self._lexicon,
            self._fit_record,
            self._seeded,
            self._training_counts,
            self._fingerprints,
            self._examples,
        )

    def _overview(self) -> Sequence[Block]:
        fitted = self.fitted()
        return [*fitted.overview().to_blocks(), *health.paragraphs(fitted.findings())]

    def infer(self, X: Any) -> DocumentTopics:
        """Infer documents' topics. Topics whose shares were never measured take them from these."""
        documents = self._bag(X)
        warn_if_unknown(documents.n_unknown, documents.passages.nnz)
        weights = self._passage_weights(documents)
        topics = self.fitted_topics()
        if self._measured_shares() is None and documents.passages.nnz:
            topics = replace(topics, shares=normalised(documents.passages.sum(axis=1) @ weights))
        return DocumentTopics(documents, weights, topics, self.topic_word_, self.lexicon)

    def _shares(self, X: Any, by: Any, period: str | None, missing: Any, types: Any) -> Shares:
        documents = self._bag(X)
        # A mistake in the columns shows before the work.
        grouping = crossed(columns_in(documents, by, period, missing, types))
        return shares_by(self.infer(documents), grouping)

    # What the manual shows.

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each column of ``topic_word_``; its number, if it was given no word."""
        return self.lexicon.words

    @property
    def topic_names_(self) -> list[str | None]:
        """Each topic's name, from its seed words or from :meth:`edit`; None where it has none."""
        return [entry["name"] for entry in self._entries()]

    @property
    def topic_choice_(self) -> Rows[Trial]:
        """The numbers of topics that :func:`choose_topics` tried, each with its figures."""
        return Rows(self.fit_record.topic_choice if self.fit_record else [])

    @topic_choice_.setter
    def topic_choice_(self, trials: Sequence[Trial]) -> None:
        if record := self._fit_record:
            self._fit_record = msgspec.structs.replace(record, topic_choice=list(trials))

    def methods(self) -> Methods:
        """Return a paragraph on how the model was made, with its references.

        Returns
        -------
        latentia.Methods

        Examples
        --------
        >>> from latentia import LDA
        >>> "(Blei et al. 2003)" in LDA(2).fit(["cat dog", "stock bond"] * 10).methods().text
        True
        """
        return Methods(describe_fit(self))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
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

    def top_words(self, n_words: int = 10, relevance: float = 1.0) -> TopicWords:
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

    def frex_words(self, n_words: int = 10, exclusivity: float = 0.5) -> TopicWords:
        """Return each topic's words that are both frequent in it and exclusive to it.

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

    def to_frame(self) -> Any:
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

    def diversity(self, n_words: int = 25) -> float:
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

    def top_documents(self, corpus: Any, topic: Topic, n: int = 10) -> TopDocuments:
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

        Examples
        --------
        >>> from latentia import PLSA
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> model.top_documents(["cat bond", "bond bond"], topic=1)[0]["text"]
        'bond bond'
        """
        number = codebook.number_of(topic, self.topic_names_)
        n = check_int("n", n)
        return top_documents(self.infer(corpus), number, n)

    def document_topics(self, X: Any) -> Rows[tuple[Any, ...]]:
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

    def health(self, X: Any = None) -> Rows[dict[str, Any]]:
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

    def coherence(self, X: Any, n_words: int = 10, window: int | None = 10) -> Vector:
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
        return coherence(topics, self._bag(X), self.lexicon, n_words, window, self._n_jobs)

    def topic_shares(
        self, X: Any, by: Any, period: str | None = None, *, missing: Any = None, types: Any = None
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
            ``gaps``, the periods between them that have no document; and the topics' ``names``.

        Examples
        --------
        >>> from latentia import PLSA
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> found = model.topic_shares(["cat cat cat", "bond", "bond"], by=["a", "a", "b"])
        >>> found["groups"], found["shares"].round(2).tolist()
        (['a', 'b'], [[0.75, 0.25], [0.0, 1.0]])
        """
        return TopicShares.of(self._shares(X, by, period, missing, types), self.fitted_topics())

    def topic_correlations(self, X: Any) -> Figures:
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

    def topic_tree(self, X: Any = None) -> tree.TopicTree:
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
        return tree.topic_tree(inferred.topics, tree.correlations(inferred))

    def stability(self, X: Any, n_runs: int = 3, random_state: Seed = 0) -> Vector:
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
        return stability(self.fitted_topics(), runs)

    def to_pyldavis(self, X: Any) -> dict[str, Any]:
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

    def plot_words(
        self, n_words: int = 10, relevance: float = 1.0, *, frex: bool = False, topics: Any = None
    ) -> Figure:
        """Draw each topic's words as bars.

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
        self,
        X: Any,
        by: Any,
        period: str | None = None,
        *,
        topics: Any = None,
        missing: Any = None,
        types: Any = None,
    ) -> Figure:
        """Draw the topics' shares: lines over time, broken at gaps, or else bars by group.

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
        shares = self._shares(X, by, period, missing, types)
        return draw(charts.shares(self.fitted_topics(), topics, shares))

    def plot_topic_choice(self) -> Figure:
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

    def edit(
        self, *, names: Any = None, merge: Any = (), set_aside: Any = (), restore: Any = ()
    ) -> Self:
        """Return a new model, with some topics named, merged or set aside.

        Every argument gives topics by their numbers or names in this model, which stays as it is.

        Parameters
        ----------
        names : mapping of topic to str, or list with a name for every topic, optional
            None takes a name away. To name a merged topic, name any of its parts.
        merge : list of lists of topics
            Each list becomes one topic, in the place of its lowest. Later topics move up.
        set_aside, restore : list of topics
            Topics to leave out of plots, lists and health checks, and topics to bring back. They
            stay in the model with their tokens, so no likelihood and no other share changes.

        Returns
        -------
        A model of the same class, which knows no training document's id or text.

        Examples
        --------
        >>> from latentia import PLSA
        >>> model = PLSA.from_parameters([[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["cat", "bond", "dog"])
        >>> edited = model.edit(merge=[[0, 2]], names={0: "Pets", 1: "Money"})
        >>> edited.topic_names_, edited.topic_word_[0].tolist()
        (['Pets', 'Money'], [0.5, 0.0, 0.5])
        """
        names = {} if names is None else names
        groups, entries = codebook.revised(self._entries(), names, merge, set_aside, restore)
        edited: Self = copy.deepcopy(self)
        if len(groups) < len(self.topic_word_):
            edited._merge(codebook.membership(groups))
            edited._fit_record = self._fit_record and self._fit_record.merged(groups)
        edited._codebook = entries
        edited._examples = Examples.none(len(groups))
        return edited

    @property
    def _n_jobs(self) -> int | None:
        return getattr(self, "n_jobs", 1)
