"""The options that make words of a text, as one value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from latentia.core.validation import check_int
from latentia.text.words import stems, stop_words
from latentia.text.words.entries import entries
from latentia.text.words.statistics import FrequencyLimits
from latentia.text.words.stop_words import StopList


@dataclass(frozen=True)
class WordOptions:
    """The word options of :class:`latentia.Corpus`, as they were given or as they are resolved.

    Resolved options are *rules*: they leave nothing to a default, and a checkpoint stores them.
    """

    tokenizer: str | None = None
    language: str | None = None
    stop_words: tuple[str, ...] = ()
    keep_numbers: bool = False
    min_count: int = 1
    max_share: float = 1.0
    max_words: int | None = None
    phrases: bool = False
    keep_words: tuple[str, ...] = ()
    stem: bool | str = False
    passages: int | None = None
    drop_duplicates: bool = False
    #: In rules, the list that the language, ``stop_words`` and the words to keep came to.
    stop_list: StopList | None = None

    @classmethod
    def of(cls, **options: Any) -> WordOptions:
        """Take options as a user gives them. A file of words is read now, and once."""
        options["stop_words"] = entries(options.get("stop_words"))
        options["keep_words"] = entries(options.get("keep_words"), takes_lone_word=True)
        for name in ("keep_numbers", "phrases", "drop_duplicates"):
            options[name] = bool(options.get(name))
        return cls(**options)

    def resolved(self, tokenizer: str | None, terms: Sequence[str] | None = None) -> WordOptions:
        """Return the rules for the tokens of a tokenizer, or with None for counts.

        ``terms`` are given for documents that came as lists of tokens, which keep their capitals.
        """
        split_by = tokenizer or "whitespace"
        language = stop_words.language_for(split_by, self.language)
        stop = self.stop_list
        if stop is None:
            stop = stop_words.stop_list(
                split_by, language, self.stop_words, self.keep_numbers, self.keep_words
            )
            if terms is not None:
                stop = stop_words.for_token_lists(stop, terms, language, self.keep_numbers)
        stem = stems.algorithm_of(self.stem, language) or False
        return replace(self, tokenizer=tokenizer, language=language, stem=stem, stop_list=stop)

    def limits(self) -> FrequencyLimits:
        """Return the checked frequency limits of these rules."""
        min_count = self.min_count
        if self.tokenizer is None and min_count == 1:
            min_count = 0  # a listed word that never occurs stays, so one vocabulary has one width
        return FrequencyLimits(min_count, self.max_share, self.max_words)

    def extras(self) -> dict[str, Any]:
        """Return those of these rules that are on, among the ones that are off by default."""
        extras = {
            "phrases": self.phrases,
            "stem": self.stem,
            "passages": None if self.passages is None else check_int("passages", self.passages),
            "drop_duplicates": self.drop_duplicates,
        }
        return {name: value for name, value in extras.items() if value}
