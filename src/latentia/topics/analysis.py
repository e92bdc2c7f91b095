"""Fitted topics: what a model keeps of them, and their editing. ``questions`` has its analyses."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Floats, normalised
from latentia.core.errors import LatentiaError
from latentia.core.estimator import check_fitted
from latentia.core.methods import Methods
from latentia.core.transformer import Transformer
from latentia.core.validation import Seed
from latentia.text.documents import Documents
from latentia.text.fingerprints import Fingerprints
from latentia.text.model import LanguageModel, warn_if_unknown
from latentia.topics import codebook, seeded
from latentia.topics.choice import Trial
from latentia.topics.codebook import Entry
from latentia.topics.fitted import Fitted
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.examples import Examples
from latentia.topics.measures.health import paragraphs
from latentia.topics.measures.words import Topics
from latentia.topics.methods import describe_fit
from latentia.topics.questions import checks, occurrence, plots, words
from latentia.topics.records import FitRecord
from latentia.views.results import Rows
from latentia.views.tables import Block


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
            [entry.get("description") for entry in entries],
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
        return [*fitted.overview().to_blocks(), *paragraphs(fitted.findings())]

    def infer(self, X: Any) -> DocumentTopics:
        """Infer documents' topics. Topics whose shares were never measured take them from these."""
        documents = self._bag(X)
        warn_if_unknown(documents.n_unknown, documents.passages.nnz)
        weights = self._passage_weights(documents)
        topics = self.fitted_topics()
        if self._measured_shares() is None and documents.passages.nnz:
            topics = replace(topics, shares=normalised(documents.passages.sum(axis=1) @ weights))
        return DocumentTopics(documents, weights, topics, self.topic_word_, self.lexicon)

    # What the manual shows. These are bound, not inherited, to keep a model's ancestry short.

    top_words = words.top_words
    frex_words = words.frex_words
    to_frame = words.to_frame
    get_feature_names_out = words.get_feature_names_out

    top_documents = occurrence.top_documents
    document_topics = occurrence.document_topics
    topic_shares = occurrence.topic_shares
    topic_correlations = occurrence.topic_correlations
    topic_tree = occurrence.topic_tree
    to_pyldavis = occurrence.to_pyldavis

    health = checks.health
    coherence = checks.coherence
    diversity = checks.diversity
    stability = checks.stability

    plot_words = plots.plot_words
    plot_shares = plots.plot_shares
    plot_topic_choice = plots.plot_topic_choice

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

    def edit(
        self,
        *,
        names: Any = None,
        descriptions: Any = None,
        merge: Any = (),
        set_aside: Any = (),
        restore: Any = (),
    ) -> Self:
        """Return a new model, with some topics named, described, merged or set aside.

        Every argument gives topics by their numbers or names in this model, which stays as it is.

        Parameters
        ----------
        names, descriptions : mapping of topic to str, or list with one for every topic, optional
            None takes one away. To name a merged topic, name any of its parts.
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
        changes = names, merge, set_aside, restore, descriptions
        groups, entries = codebook.revised(self._entries(), *changes)
        edited: Self = copy.deepcopy(self, {id(self._lexicon): self._lexicon})  # which is frozen
        if len(groups) < len(self.topic_word_):
            edited._merge(codebook.membership(groups))
            edited._fit_record = self._fit_record and self._fit_record.merged(groups)
        edited._codebook = entries
        edited._examples = Examples.none(len(groups))
        return edited

    @property
    def _n_jobs(self) -> int | None:
        return getattr(self, "n_jobs", 1)
