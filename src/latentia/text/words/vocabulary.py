"""Which of a corpus's terms are its words, whether it is in memory or in shards."""

import operator
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Integers
from latentia.text.words import stems
from latentia.text.words.options import WordOptions
from latentia.text.words.phrases import Phrases
from latentia.text.words.spread import SAMPLE_TOKENS, Spread
from latentia.text.words.standard.hyphens import closed
from latentia.text.words.statistics import FrequencyLimits, TermStatistics
from latentia.text.words.stop_words import StopList
from latentia.text.words.tokenizer import tokenizer_named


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
    #: Whether spellings that differ only in hyphens count as one word.
    merges_hyphens: bool = False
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
        self.merges_hyphens = tokenizer_named(rules.tokenizer or "whitespace").keeps_compounds
        self.extras = rules.extras()

    def settled_stop_list(self) -> StopList:
        """Return the stop list of the rules, with the words that these documents add to it."""
        stop = (self.rules and self.rules.stop_list) or self.stop_list
        if stop.if_even:
            spread = self._spread(replace(stop, words=stop.words | stop.if_even))
            even = {self.terms[term] for term in spread.terms[~spread.themed]}
            stop = replace(stop, words=stop.words | (stop.if_even & even))
        return stop.with_hyphenations(self.terms) if self.merges_hyphens else stop

    def general_words(self) -> list[str]:
        """Return the frequent words that count but tell no documents apart, the commonest first."""
        spread = self._spread(self.stop_list)
        terms = spread.terms[spread.general & (self.term_columns()[spread.terms] >= 0)]
        return [self.terms[term] for term in terms if not self.stop_list.keeps(self.terms[term])]

    def _spread(self, stop: StopList) -> Spread:
        return Spread.of(self._sample(SAMPLE_TOKENS), ~stop.among(self.terms))

    @abstractmethod
    def _sample(self, n_tokens: int) -> Counts:
        """Count the terms in documents from all over the corpus, with about so many tokens."""

    @abstractmethod
    def spelling_statistics(self) -> TermStatistics:
        """Count every term as it is spelled, stop words included."""

    @abstractmethod
    def _merged_statistics(self, targets: Integers) -> TermStatistics:
        """Count every term as the one that ``targets`` names, unless that is -1."""

    def keys_of(self, words: Sequence[str]) -> Sequence[str]:
        """Return what each word shares with those that count as it: its letters, or their stem."""
        keys = [closed(w) if "-" in w else w for w in words] if self.merges_hyphens else words
        return stems.stems_of(self.stemmer, keys) if self.stemmer else keys

    @cached_property
    def leaders(self) -> Integers:
        """For each term, the commonest one with its stem, or with its letters but for hyphens.

        A stop word stands for itself alone.
        """
        found = np.arange(len(self.terms), dtype=np.int32)
        keys = self.keys_of(self.terms)
        # Of two terms with one key, at least one is not spelled as the key is.
        others = set(compress(keys, map(operator.ne, keys, self.terms)))
        rivals = list(compress(range(len(keys)), map(others.__contains__, keys)))
        sizes = Counter(keys[term] for term in rivals)
        if not (rivals := [term for term in rivals if sizes[keys[term]] > 1]):
            return found
        totals = self.spelling_statistics().totals.tolist()
        first = dict[str, int]()
        if self.merges_hyphens:  # of two that are as common, the one without them leads
            rivals.sort(key=lambda term: self.terms[term].count("-"))
        for term in sorted(rivals, key=lambda term: -totals[term]):
            if self.terms[term] not in self.stop_list:
                found[term] = first.setdefault(keys[term], term)
        return found

    def term_statistics(self) -> TermStatistics:
        """Count every term, stop words included. A term's tokens all go to its leader."""
        spelled = self.spelling_statistics()
        leaders = self.leaders
        is_shared = np.bincount(leaders)[leaders] > 1
        if not is_shared.any():
            return spelled
        merged = self._merged_statistics(np.where(is_shared, leaders, -1))
        return replace(
            spelled,
            totals=np.where(is_shared, merged.totals, spelled.totals),
            document_frequency=np.where(
                is_shared, merged.document_frequency, spelled.document_frequency
            ),
        )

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
