"""Sentences as numbers, and the vocabulary that numbers them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from latentia.core.arrays import Integers, offsets
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Event
from latentia.core.storage.records import check_record
from latentia.core.validation import check_int
from latentia.io.frames import is_table
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.lexicon import Lexicon, WordsRecord, as_input
from latentia.text.training_counts import TrainingCounts
from latentia.text.words.stop_words import StopList
from latentia.text.words.tokenizer import tokenizer_named
from latentia.text.words.tokens import Tokens

#: The first two words of every vocabulary. The end mark also serves as the decoder's first input.
END, UNKNOWN = 0, 1
_MARKS = ["</s>", "<unk>"]


@dataclass(frozen=True)
class Sentences(Tokens):
    """Tokens to be scored, end marks included. ``n_unknown`` of them were mapped to <unk>.

    ``length_given`` is for a model that is told each sentence's length, as a topic model is.
    """

    n_unknown: int = 0
    length_given: bool = False

    @classmethod
    def of_numbers(cls, sentences: Any, vocabulary_size: int) -> Sentences:
        """Check sentences that a caller has numbered."""
        rows = []
        for number, sentence in enumerate(sentences):
            row = np.asarray(sentence.tolist() if hasattr(sentence, "tolist") else sentence)
            if row.ndim != 1 or not row.size or row.dtype.kind not in "iu":
                raise LatentiaError(
                    f"Sentence {number} must be a list of one or more token ids, with any end mark."
                )
            if row.min() < 0 or row.max() >= vocabulary_size:
                raise LatentiaError(
                    f"Sentence {number} has a token id outside 0 to {vocabulary_size - 1}. "
                    "Check the ids, and the model's vocabulary_size."
                )
            rows.append(row.astype(np.int64))
        if not rows:
            raise LatentiaError("There are no sentences. Give at least one.")
        words = [str(word) for word in range(vocabulary_size)]
        return cls(words, np.concatenate(rows), offsets(np.array([len(row) for row in rows])))

    @classmethod
    def of_model(cls, model: object, data: Any, length_given: bool = False) -> Sentences:
        """Read token ids for a user's model, or text if the model has ``encode_text``.

        The event is spelled by the model's ``vocabulary``, if it lists one, and otherwise by ids.
        """
        if isinstance(data, Sentences):
            return data
        if not hasattr(model, "vocabulary_size"):
            raise LatentiaError(f"To read token ids, {type(model).__name__} needs vocabulary_size.")
        size = check_int("vocabulary_size", model.vocabulary_size)
        rows = documents_of(data)
        if any(isinstance(row, str) for row in rows):
            if not (encode := getattr(model, "encode_text", None)):
                raise LatentiaError(
                    f"{type(model).__name__} reads token ids, and was given text. Give lists of "
                    "ids, or give the model a method encode_text(text)."
                )
            rows = [encode(row) if isinstance(row, str) else row for row in rows]
        sentences = cls.of_numbers(rows, size)
        words = getattr(model, "vocabulary", None)
        if isinstance(words, list | tuple) and len(words) == size == len(set(map(str, words))):
            sentences = replace(sentences, words=list(map(str, words)))
        is_told = length_given or bool(getattr(model, "length_given", False))
        return replace(sentences, length_given=is_told)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> Integers:
        """The tokens in each sentence."""
        return np.diff(self.starts)

    @cached_property
    def end_mark(self) -> int | None:
        """The id that ends every sentence and stands nowhere else, unless lengths are given."""
        last = self.ids[self.starts[1:] - 1]
        marks = (last == last[0]).all() and (self.ids == last[0]).sum() == len(last)
        return int(last[0]) if marks and not self.length_given else None

    def taken(self, rows: Integers) -> Sentences:
        """Return some of the sentences."""
        ids = [self.ids[self.starts[row] : self.starts[row + 1]] for row in rows]
        return replace(self, ids=np.concatenate(ids), starts=offsets(self.lengths[rows]))

    def table(self, rows: Integers) -> Integers:
        """Return some sentences as rows, the shorter ones filled up with end marks."""
        steps = np.arange(self.lengths[rows].max())
        places = np.minimum(self.starts[rows, None] + steps, len(self.ids) - 1)
        return np.where(steps < self.lengths[rows, None], self.ids[places], END).astype(np.int64)

    def by_length(self, max_rows: Callable[[int], int]) -> Iterator[Integers]:
        """Yield batches of sentences of one length, at most ``max_rows(length)`` in each."""
        order = np.argsort(self.lengths, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(self.lengths[order])) + 1):
            n_batches = -(-len(group) // max_rows(int(self.lengths[group[0]])))
            yield from np.array_split(group, n_batches)

    @cached_property
    def event(self) -> Event:
        """These sentences, as spelled."""
        return Event(self.digest("in order"), len(self), len(self.ids), self.length_given)


def documents_of(data: Any) -> list[Any]:
    """Return the texts of a corpus or a data frame, or else the rows of what was given."""
    if isinstance(data, AbstractCorpus) or is_table(data):
        return list(ordered_corpus(data).texts or ())
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise LatentiaError(
            f"Expected a list of documents, not {type(data).__name__}. Put a single one in a list."
        )
    return list(data)


def ordered_corpus(data: Any, tokenizer: str | None = None) -> Corpus:
    """Return text as a corpus that has its word order, split by ``tokenizer`` if one is named."""
    data = as_input(data)
    if isinstance(data, list):
        return Corpus(data, tokenizer=tokenizer, language="none")
    if not isinstance(data, Corpus) or data.texts is None:
        raise LatentiaError(
            "A sentence model needs words in order, and counts have none. Give it the text."
        )
    if tokenizer in (None, data.tokenizer):
        return data.without_phrases()
    return Corpus(data.texts, tokenizer=tokenizer, language="none")


@dataclass(frozen=True)
class Vocabulary:
    """The two marks, then a model's words from the most frequent down."""

    words: list[str]
    tokenizer: str
    text_column: str | None = None

    @classmethod
    def of(cls, corpus: Corpus) -> Vocabulary:
        """Take the words within the corpus's ``min_count`` and ``max_words``, stop words too."""
        totals = corpus.term_counts.sum(axis=0)
        order = np.argsort(-totals, kind="stable")
        frequent = (corpus.terms[n] for n in order if totals[n] >= max(1, corpus.limits.min_count))
        words = [word for word in frequent if word != _MARKS[UNKNOWN]][: corpus.limits.max_words]
        return cls([*_MARKS, *words], corpus.tokenizer, corpus.origin.get("column"))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Vocabulary:
        """Check and undo ``dataclasses.asdict``."""
        check_record("lexicon", record, WordsRecord)
        tokenizer_named(record["tokenizer"])
        words = [str(word) for word in record["words"]]
        if words[:2] != _MARKS or len(set(words[1:])) != len(words) - 1:
            raise LatentiaError("its vocabulary lacks the marks, or repeats a word")
        return cls(words, record["tokenizer"], record["text_column"])

    def ordered_by(self, corpus: Corpus) -> Vocabulary:
        """Return the same words, from the most frequent in a corpus down."""
        totals = dict(zip(corpus.terms, corpus.term_counts.sum(axis=0).tolist(), strict=True))
        known = sorted(self.known, key=lambda word: (-totals.get(word, 0), word))
        return replace(self, words=[*_MARKS, *known])

    @property
    def known(self) -> list[str]:
        """The words, without the marks."""
        return self.words[len(_MARKS) :]

    @property
    def lexicon(self) -> Lexicon:
        """The same words, as models of any family describe theirs."""
        return Lexicon(
            self.known, tokenizer=self.tokenizer, text_column=self.text_column, is_literal=True
        )

    def counts_in(self, corpus: Corpus) -> TrainingCounts:
        """Count the training text for these words."""
        statistics = corpus.term_statistics()
        return TrainingCounts.of(statistics, self.known, StopList(), corpus.limits.min_count)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each word's number. No spelling stands for the end mark, not even </s>."""
        return {word: number for number, word in enumerate(self.words) if number != END}

    def read(self, data: Any) -> Sentences:
        """Read new text as the model's own was, and end each sentence with the end mark."""
        tokens = ordered_corpus(data, self.tokenizer).tokens()
        ids = np.array([self.numbers.get(word, -1) for word in tokens.words], np.int32)[tokens.ids]
        unknown = ids < 0
        ids[unknown] = UNKNOWN
        starts = tokens.starts + np.arange(len(tokens.starts))
        ended = np.insert(ids, tokens.starts[1:], END)
        return Sentences(self.words, ended, starts, int(unknown.sum()))
