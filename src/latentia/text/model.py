"""Models that read documents, and what comparing them asks beyond a likelihood."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.display import Summary
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import Inferable, Layout, Scorable, ScoringOptions
from latentia.core.transformer import Transformer
from latentia.io.tables import names_beside
from latentia.io.writing.tables import write_table
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.counts import move_columns
from latentia.text.lexicon import BagOfWords, Lexicon, as_input
from latentia.text.loading import announced, read_source
from latentia.text.reading.source import Source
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

    def _bag(self, X: Any) -> BagOfWords:
        return self.lexicon.read(X, type(self).__name__)

    def _bags(self, X: Any) -> Callable[[], Iterable[BagOfWords]]:
        return self.lexicon.bags(X, type(self).__name__)

    def read_documents(self, path: Path, layout: Layout) -> AbstractCorpus:
        """Read a file with the model's tokenizer and, if the file has it, its text column."""
        source = Source(path, layout, self.lexicon.text_column)
        lexicon, is_split = self.lexicon, source.origin["format"] == "shards"
        corpus = read_source(
            source, tokenizer=None if is_split else lexicon.tokenizer, language="none"
        )
        if isinstance(corpus, ShardedCorpus):
            corpus.check_reader(lexicon.tokenizer, lexicon.analysis)
        return announced(corpus)

    def read_input(self, path: Path, layout: Layout) -> Any:
        """Read documents, and remark on how many of their tokens the model knows."""
        return self._read_with_coverage(path, layout)[0]

    def _read_with_coverage(
        self, path: Path, layout: Layout
    ) -> tuple[AbstractCorpus, dict[str, int]]:
        corpus = self.read_documents(path, layout)
        try:
            return self._coverage(corpus)
        except LatentiaError as error:
            raise LatentiaError(f"{path}: {error}") from error

    def _coverage(self, corpus: AbstractCorpus) -> tuple[AbstractCorpus, dict[str, int]]:
        """Return the corpus as the model works on it, and count its known and unknown tokens."""
        totals = Counter[str]()
        for bag in self._bags(corpus)():
            lengths = bag.counts.sum(axis=1)
            totals.update(n_empty=int((lengths == 0).sum()), n_tokens=round(lengths.sum()))
            totals.update(n_unknown=bag.n_unknown, n_stop_words=bag.n_stop_words)
        progress.remark(
            "The model knows {n_tokens:,} tokens. Left out {n_unknown:,} unknown words, and "
            "{n_stop_words:,} stop words and numbers.".format(**totals)
        )
        return corpus, dict(totals)


class TextTransformer(TextModel, Transformer, Inferable):
    """A model that gives each document a row of numbers."""

    def _rows(self, X: Any) -> Iterable[Floats]:
        """Return the rows of ``transform``, which a model may produce a few at a time."""
        return np.asarray(self.transform(X))

    def _row_names(self) -> list[str]:
        """Return the headings of those rows' columns."""
        return list(self.get_feature_names_out())

    def _known_tokens(self, corpus: AbstractCorpus) -> Floats:
        """Return how many of each document's words the model knows."""
        return np.concatenate([bag.counts.sum(axis=1) for bag in self._bags(corpus)()])

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write each document's row beside its id and its other columns.

        Nothing can be inferred for a document with no known word, so its cells are left blank.
        """
        corpus, coverage = self._read_with_coverage(path, layout)
        names, (others, labels) = self._row_names(), corpus.labels()
        has_words, blank = self._known_tokens(corpus) > 0, [None] * len(names)
        rows = (
            [*label, *(row.tolist() if is_known else blank)]
            for label, row, is_known in zip(labels, self._rows(corpus), has_words, strict=True)
        )
        write_table(output, headings_beside(others, names), rows)
        coverage["n_empty"] = int((~has_words).sum())
        if n_empty := coverage["n_empty"]:
            progress.remark(f"Documents with no known word: {n_empty:,}. Their cells are blank.")
        progress.remark(f"Wrote {len(corpus):,} rows to {output}.")
        return Summary({"output": str(output), "n_documents": len(corpus)} | coverage)


class LanguageModel(TextModel, Scorable):
    """A model that gives documents a probability."""

    _training_counts: TrainingCounts | None = None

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
        min_count = self._summary.get("word_options", {}).get("min_count", 1)
        return TrainingCounts.of(statistics, lexicon.words, lexicon.stop, min_count)


@runtime_checkable
class Exchangeable(Protocol):
    """A language model that is told each document's length, and ignores word order."""

    def complete(self, scored: Counts, given: Counts, options: ScoringOptions) -> Floats:
        """Return the log probability of some of each document's tokens, given its others."""
