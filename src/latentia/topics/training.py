"""What a topic model is fitted to."""

from dataclasses import dataclass, field
from typing import Any, Self

from latentia.core.arrays import Counts
from latentia.text.corpus import AbstractCorpus, Corpus, Describe
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.training_counts import TrainingCounts
from latentia.text.words.statistics import TermStatistics


@dataclass(frozen=True)
class TrainingData:
    """Documents in memory or in shards, with the words that they give a model."""

    documents: Documents | ShardedCorpus
    lexicon: Lexicon
    statistics: TermStatistics
    describe: Describe
    word_options: dict[str, Any] = field(default_factory=dict)
    #: What to tell the user if no word is left.
    if_empty: str = "The input has no words left to fit. Every count is zero."

    @classmethod
    def of(cls, data: AbstractCorpus | Counts) -> Self:
        """Take a corpus with its own vocabulary, or a bare matrix."""
        documents: Any = data
        if not isinstance(data, AbstractCorpus):
            lexicon = Lexicon.of_words(None, data.shape[1])
            return cls.of_documents(Documents(data, lexicon.words), lexicon)
        if isinstance(data, Corpus):
            documents = Documents(data.counts, data.vocabulary).with_source(data)
        return cls(
            documents,
            Lexicon.of_corpus(data),
            data.term_statistics(),
            data.describer(),
            data.word_options(),
            f"{data.origin.get('path', 'The corpus')} has no words left to fit. Check the text "
            "column, lower the minimum count, or set the language to none.",
        )

    @classmethod
    def of_documents(cls, documents: Documents, lexicon: Lexicon) -> Self:
        """Take documents that a lexicon has read. Each passage counts as one."""
        rows = documents.passage_rows
        statistics = TermStatistics.of(documents.passages, lexicon.words)
        return cls(documents, lexicon, statistics, lambda row: documents.describe(int(rows[row])))

    def word_counts(self) -> TrainingCounts:
        """Return how the tokens divide between the vocabulary and the words outside it."""
        min_count = self.word_options.get("min_count", 1)
        return TrainingCounts.of(self.statistics, self.lexicon.words, self.lexicon.stop, min_count)
