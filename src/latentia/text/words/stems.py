"""Count the forms of a word as one, by Snowball's stemmers, and show each by a real spelling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import numpy as np
import snowballstemmer
from msgspec import Meta

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Count
from latentia.text.words.tokenizer import language_codes

_LANGUAGES = """
    ar:arabic ca:catalan cs:czech da:danish de:german el:greek en:english eo:esperanto es:spanish
    et:estonian eu:basque fa:persian fi:finnish fr:french ga:irish hi:hindi hu:hungarian
    hy:armenian id:indonesian it:italian lt:lithuanian nb:norwegian ne:nepali nl:dutch no:norwegian
    pl:polish pt:portuguese ro:romanian ru:russian sr:serbian st:sesotho sv:swedish ta:tamil
    tr:turkish yi:yiddish none:english
"""
_ALGORITHMS = dict(pair.split(":") for pair in _LANGUAGES.split())


def algorithm_of(stem: bool | str, language: str | None) -> str | None:
    """Name the stemmer that a setting asks for: its own language, or the first of the text's."""
    if not stem:
        return None
    codes = language_codes(stem if isinstance(stem, str) else language or "en")
    code = next((each for each in codes if each in _ALGORITHMS), codes[0] if codes else "en")
    if (name := _ALGORITHMS.get(code, code)) not in snowballstemmer.algorithms():
        raise LatentiaError(
            f"There is no stemmer for the language {code!r}. Leave stemming out. There are "
            f"stemmers for {', '.join(snowballstemmer.algorithms())}."
        )
    return name


def stems_of(algorithm: str, words: Iterable[str]) -> list[str]:
    """Return each word's stem. A phrase is stemmed part by part."""
    stem = snowballstemmer.stemmer(algorithm).stemWord  # not for two threads at once, so not kept
    parts = (word.encode("utf-8", "replace").decode().split("_") for word in words)
    return ["_".join([stem(part) or part for part in each]) for each in parts]


class StemsRecord(TypedDict):
    """What a model file records of stems."""

    algorithm: str
    spellings: list[str]
    columns: list[Count]
    counts: list[Annotated[float, Meta(ge=1, le=1e18)]]


@dataclass(frozen=True)
class Stems:
    """The spellings that a training text had of a model's words, with their columns and counts."""

    algorithm: str
    spellings: list[str]
    columns: list[int]
    counts: list[float]

    @classmethod
    def of(cls, algorithm: str, words: list[str], totals: Floats, columns: Integers) -> Stems:
        """Take the words that occur and have a column."""
        used = np.flatnonzero((columns >= 0) & (totals > 0))
        counts = np.maximum(totals[used], 1).tolist()
        return cls(algorithm, [words[word] for word in used], columns[used].tolist(), counts)

    @classmethod
    def from_record(cls, record: Any, n_words: int) -> Stems:
        """Check a :class:`StemsRecord` against its vocabulary."""
        self = cls(*(record[name] for name in ("algorithm", "spellings", "columns", "counts")))
        if algorithm_of(self.algorithm, None) != self.algorithm:
            raise LatentiaError("its stemmer has no name")
        sizes = {len(self.spellings), len({*self.spellings}), len(self.columns), len(self.counts)}
        if len(sizes) > 1 or max(self.columns, default=0) >= n_words:
            raise LatentiaError("its stems do not fit its vocabulary")
        return self

    def shares(self, words: Sequence[str]) -> dict[str, tuple[int, float]]:
        """Return each spelling's column and p(spelling | column), for a model of these words."""
        totals = np.bincount(np.array(self.columns, int), self.counts, len(words))
        unseen = {words[column]: (column, 1.0) for column in np.flatnonzero(totals == 0).tolist()}
        entries = zip(self.spellings, self.columns, self.counts, strict=True)
        return unseen | {word: (column, count / totals[column]) for word, column, count in entries}
