"""Models that read documents, and what comparing them asks beyond a likelihood."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Protocol, runtime_checkable

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.errors import warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.io.tables import names_beside
from latentia.text.corpus import Corpus
from latentia.text.counts import move_columns
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon, as_input
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.training_counts import TrainingCounts
from latentia.text.words.statistics import TermStatistics
from latentia.text.words.tokens import places_in

UNIGRAM_SMOOTHING = 0.1


def warn_if_unknown(n_unknown: int, n_known: int) -> None:
    """Say so if documents have words, and the model knows none of them."""
    if n_unknown and not n_known:
        warn(f"None of the {n_unknown:,} tokens is in the model's vocabulary.")


def headings_beside(columns: Sequence[str], own: Sequence[str]) -> list[str]:
    """Head a table of ids, the user's columns and our own. The user's keep their names."""
    ours = names_beside(columns, ["id", *own])
    return [ours[0], *columns, *ours[1:]]


class TextModel(Estimator):
    """A model that reads new documents as its own were read."""

    _lexicon: Lexicon

    @property
    def lexicon(self) -> Lexicon:
        """The words that it knows, with its tokenizer, stop list and phrases."""
        check_fitted(self)
        return self._lexicon

    @lexicon.setter
    def lexicon(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def _bag(self, X: Any) -> Documents:
        return self.lexicon.read(X, type(self).__name__)

    def _bags(self, X: Any) -> Callable[[], Iterable[Documents]]:
        return self.lexicon.bags(X, type(self).__name__)


class LanguageModel(TextModel):
    """A model that gives documents a probability."""

    scoring: ClassVar[ScoringSpec]
    _training_counts: TrainingCounts | None = None

    @abstractmethod
    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the log likelihood, by "auto" or by one of ``scoring.methods``."""

    @abstractmethod
    def scored_lengths(self, data: Any, method: str) -> Floats:
        """Return the tokens that ``estimate`` scores in each document."""

    @abstractmethod
    def baseline(
        self, data: Any, like: Estimate, seen: TrainingCounts | None, options: ScoringOptions
    ) -> Estimate:
        """Return the unigram model's figure, for the event of one of this model's estimates."""

    @abstractmethod
    def _guess_frequencies(self) -> Floats:
        """Return how often the lexicon's words occur, as far as the parameters tell."""

    def title(self) -> str:
        """Return its name in a comparison."""
        return type(self).__name__

    def symbols(self) -> tuple[list[str], str]:
        """Return the words that it numbers, and the name of its tokenizer."""
        return self.lexicon.words, self.lexicon.tokenizer

    def word_frequencies(self, seen: TrainingCounts | None) -> Floats:
        """Return the unigram model over the lexicon's words."""
        if seen is None:
            return self._guess_frequencies()
        return normalised(seen.counts, plus=UNIGRAM_SMOOTHING)

    def training_counts(self, training: Any = None) -> TrainingCounts | None:
        """Return what the model keeps of its training text, or the same counted in ``training``."""
        lexicon = self.lexicon
        if training is None:
            return self._training_counts
        is_plain = not (lexicon.phrases or lexicon.stems or lexicon.analysis)
        if (
            isinstance(training, ShardedCorpus)
            and training.tokenizer == lexicon.tokenizer
            and is_plain
        ):
            statistics = training.with_phrases(()).spelling_statistics()
        elif isinstance(data := as_input(training, lexicon), list | Corpus) and lexicon.named:
            counts, terms, _ = lexicon.spelled_out(lexicon.cut(data)[0])
            if lexicon.stems:
                columns = lexicon.columns_of(terms).tolist()
                shown = [
                    t if c < 0 else lexicon.words[c] for t, c in zip(terms, columns, strict=True)
                ]
                terms = sorted(set(shown))
                counts = move_columns(counts, places_in(terms, shown), len(terms))
            statistics = TermStatistics.of(counts, terms)
        else:
            statistics = TermStatistics.of(self._bag(data).passages, lexicon.words)
        return TrainingCounts.of(statistics, lexicon.words, lexicon.stop, self._min_count())

    @abstractmethod
    def _min_count(self) -> int:
        """Return how often a word had to occur in training, to be in the vocabulary."""


@runtime_checkable
class Exchangeable(Protocol):
    """A language model that is told each document's length, and ignores word order."""

    def complete(self, scored: Counts, given: Counts, options: ScoringOptions) -> Floats:
        """Return the log probability of some of each document's tokens, given its others."""


@runtime_checkable
class Embedding(Protocol):
    """A model that can be fitted to documents' embeddings as well as to their words."""

    @property
    def takes_embeddings(self) -> bool:
        """Whether it was."""

    def embedded(self, X: Any, embeddings: Any) -> Any:
        """Return documents that carry these embeddings."""

    def read(self, X: Any, embeddings: Any = None) -> Documents:
        """Count documents in the model's columns, and attach the embeddings that it would use."""
