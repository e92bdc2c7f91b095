"""What the questions need of a model."""

from typing import Any, Protocol, Self

from latentia.core.validation import Seed
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.topics.choice import Trial
from latentia.topics.codebook import Entry
from latentia.topics.fitted import Fitted
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.words import Topics
from latentia.views.results import Rows


class Analysed(Protocol):
    """A fitted topic model."""

    _codebook: list[Entry] | None

    @property
    def lexicon(self) -> Lexicon:
        """Its words, and its rules for finding them."""

    @property
    def topic_names_(self) -> list[str | None]:
        """Each topic's name, if it has one."""

    @property
    def topic_choice_(self) -> Rows[Trial]:
        """The numbers of topics that were tried."""

    @property
    def _n_jobs(self) -> int | None: ...

    def _bag(self, X: Any) -> Documents: ...

    def fitted_topics(self) -> Topics:
        """Return the topics with their words, shares and names."""

    def fitted(self) -> Fitted:
        """Return all that it knows."""

    def infer(self, X: Any) -> DocumentTopics:
        """Infer documents' topics."""

    def refitted(self, documents: Documents, random_state: Seed) -> Self:
        """Return a fresh fit of the same settings."""
