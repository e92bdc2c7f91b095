"""Which of a corpus's terms are its words, whether it is in memory or in shards."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from latentia.core.arrays import Integers
from latentia.text.words import stems
from latentia.text.words.options import WordOptions
from latentia.text.words.phrases import Phrases
from latentia.text.words.statistics import FrequencyLimits, TermStatistics
from latentia.text.words.stop_words import StopList


class WordChoice(ABC):
    """Terms, and the stems, stop list and limits that make a vocabulary of them."""

    #: Every distinct token.
    terms: list[str]
    #: False where a term is only a column number.
    named: bool
    tokenizer: str
    stop_list: StopList
    limits: FrequencyLimits
    phrases: Phrases = ()
    #: The Snowball algorithm whose stems the vocabulary stands for.
    stemmer: str | None = None
    #: The options that are off by default, as JSON values.
    extras: Mapping[str, Any] = {}
    #: The word options that it was read with, if any, and the rules that they came to.
    options: WordOptions | None = None
    rules: WordOptions | None = None

    def _take_rules(self, options: WordOptions, rules: WordOptions) -> None:
        self.options = options
        self.rules = rules
        self.stop_list = rules.stop_list or StopList()
        self.limits = rules.limits()
        self.stemmer = str(rules.stem) if rules.stem else None
        self.extras = rules.extras()

    @abstractmethod
    def spelling_statistics(self) -> TermStatistics:
        """Count every term as it is spelled, stop words included."""

    @abstractmethod
    def _merged_statistics(self, targets: Integers) -> TermStatistics:
        """Count every term as the one that ``targets`` names."""

    @cached_property
    def leaders(self) -> Integers:
        """For each term, the one that it counts as: itself, or its stem's commonest spelling."""
        if self.stemmer is None:
            return np.arange(len(self.terms), dtype=np.int32)
        totals = self.spelling_statistics().totals
        return stems.leaders(self.stemmer, self.terms, totals, self.stop_list)

    def term_statistics(self) -> TermStatistics:
        """Count every term, stop words included. A stem's tokens all go to its leader."""
        return self._merged_statistics(self.leaders) if self.stemmer else self.spelling_statistics()

    def _choose(self, limits: FrequencyLimits) -> Integers:
        chosen = limits.choose(self.term_statistics(), self.stop_list)
        return np.asarray(chosen[self.leaders[chosen] == chosen])

    def term_columns(self) -> Integers:
        """Return each term's place in ``vocabulary``, or -1."""
        columns = np.full(len(self.terms), -1, np.int32)
        columns[self.kept] = np.arange(len(self.kept))
        return columns[self.leaders]

    @cached_property
    def kept(self) -> Integers:
        """The places in ``terms`` of the words in ``vocabulary``."""
        return self._choose(self.limits)

    @cached_property
    def vocabulary(self) -> list[str]:
        """The words that pass the stop list and the frequency limits."""
        return [self.terms[term] for term in self.kept]

    def word_options(self) -> dict[str, Any]:
        """Return what shaped the vocabulary, as JSON values."""
        return self.limits.to_record() | dict(self.extras)
