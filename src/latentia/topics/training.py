"""What a topic model is fitted to."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.text.corpus import AbstractCorpus, Corpus, Describe
from latentia.text.documents import Documents
from latentia.text.embeddings.attaching import IN_MEMORY_ONLY
from latentia.text.embeddings.encoders import Name
from latentia.text.lexicon import Lexicon
from latentia.text.shards.corpus import SAMPLE_TOKENS, ShardedCorpus
from latentia.text.training_counts import TrainingCounts
from latentia.text.words.statistics import TermStatistics
from latentia.topics.meaning.languages import languages_of, of_passages
from latentia.topics.meaning.view import Meaning, vectors_of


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

    def in_memory(self) -> Documents:
        """Return the documents, or a sample of those that are in shards."""
        if isinstance(self.documents, Documents):
            return self.documents
        return self.lexicon.read(self.documents.in_memory(SAMPLE_TOKENS), "")

    def vectors(self, encoder: Name | None) -> Floats | None:
        """Return each passage's embedding, if there are any or an encoder to make them."""
        if isinstance(self.documents, Documents):
            return vectors_of(self.documents, self.lexicon, encoder)
        if encoder is not None:
            raise LatentiaError(IN_MEMORY_ONLY)
        return None

    def with_anchors(
        self, vectors: Floats, encoder: Name | None, n_topics: int
    ) -> tuple[Meaning, Self]:
        """Find the anchors of those embeddings, and add their tokens after the words."""
        documents = self.in_memory()
        maker = encoder if documents.embeddings is None else None
        meaning = Meaning.of(documents, vectors, maker, n_topics)
        words = meaning.columns(self.lexicon.words)
        counts = meaning.beside(documents.passages, vectors)
        joint = replace(documents, passages=counts, words=words, embeddings=None)
        return meaning, replace(self, documents=joint, lexicon=replace(self.lexicon, words=words))

    def languages(self, examined: Counts) -> Integers:
        """Return the language of each passage that a fit examined, by its stop words if it can."""
        documents = self.documents
        if isinstance(documents, Documents) and documents.passages.shape[0] == examined.shape[0]:
            return of_passages(documents)
        return languages_of(examined, self.lexicon.words)

    def word_counts(self) -> TrainingCounts:
        """Return how the tokens divide between the vocabulary and the words outside it."""
        min_count = self.word_options.get("min_count", 1)
        return TrainingCounts.of(self.statistics, self.lexicon.words, self.lexicon.stop, min_count)
