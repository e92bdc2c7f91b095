"""Read seed words, and find them in documents. :mod:`.steering` guides a fit by them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import LatentiaError, warn
from latentia.io.files import TextFile
from latentia.text.lexicon import Lexicon
from latentia.text.words.tokenizer import tokenizer_named

SeedWords: TypeAlias = Mapping[str, Iterable[str]] | Iterable[Iterable[str]] | None


def read_seed_words(path: Path) -> dict[str, list[str]]:
    """Read a topic from each line: "name: word word", or with commas "name: new york, boston"."""
    file = TextFile(path)
    topics = {}
    for number, line in enumerate(file.lines(), start=1):
        if not line.strip() or line.startswith("# "):
            continue
        name, _, rest = line.partition(":") if ":" in line else ("", "", line)
        words = [word.strip() for word in rest.split("," if "," in rest else None) if word.strip()]
        if not words or (name := name.strip() or words[0]) in topics:
            raise file.error(number, "expected a new topic's name, a colon, and its words.")
        topics[name] = words
    if not topics:
        raise LatentiaError(
            f"{path}: is empty. Write a line like 'space: orbit moon' for each topic."
        )
    return topics


def named_lists(seed_words: Any) -> list[tuple[str | None, list[str]]]:
    """Check the setting. Return each seeded topic's name, if it has one, and its words."""
    if seed_words is None:
        return []
    if isinstance(seed_words, Iterable) and not isinstance(seed_words, str):
        if isinstance(seed_words, Mapping):
            pairs = list(seed_words.items())
        else:
            pairs = [(None, words) for words in seed_words]
        if all(isinstance(words, Iterable) and not isinstance(words, str) for _, words in pairs):
            return [(name and str(name), list(map(str, words))) for name, words in pairs]
    raise LatentiaError(
        'seed_words must give a list of words for each topic, as in {"space": ["orbit", "moon"]}.'
    )


def _columns_of(words: list[str], lexicon: Lexicon) -> Integers:
    """Return each word's column, as given or else as the text was split; -1 if it has none."""
    split = tokenizer_named(lexicon.tokenizer)
    as_given = lexicon.columns_of(words)
    return np.where(as_given >= 0, as_given, lexicon.columns_of("_".join(split(w)) for w in words))


def columns(seed_words: Any, lexicon: Lexicon) -> list[Integers]:
    """Return the columns of those of each seeded topic's words that the vocabulary has."""
    found = (_columns_of(words, lexicon) for _, words in named_lists(seed_words))
    return [np.unique(own[own >= 0]) for own in found]


def check(seed_words: Any, lexicon: Lexicon, n_topics: int) -> None:
    """Refuse seed words that a fit cannot use, and warn of any that it must leave out."""
    lists = named_lists(seed_words)
    lacking = []
    if len(lists) > n_topics:
        raise LatentiaError(
            f"There are seed words for {len(lists)} topics, but only {n_topics} topics."
        )
    for number, (name, words) in enumerate(lists):
        own = _columns_of(words, lexicon)
        if not (own >= 0).any():
            raise LatentiaError(
                f"No seed word of topic {name or number!r} is in the vocabulary. Check their "
                "spelling, the stop words and the frequency limits."
            )
        lacking += [word for word, column in zip(words, own, strict=True) if column < 0]
    if lacking:
        warn(f"Left out the seed words that the vocabulary lacks: {', '.join(map(repr, lacking))}.")


def hits_of(counts: Counts, seeds: list[Integers]) -> Floats:
    """Return each document's tokens of each list's words."""
    table = np.zeros((counts.shape[1], len(seeds)))
    for topic, words in enumerate(seeds):
        table[words, topic] = 1
    return np.asarray(counts @ table)


def leanings(
    counts: Counts, seeds: list[Integers], rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Return the seeded topic that each document starts in, and the share of it that starts there.

    That is the topic that it has most seed tokens of, with ties broken at random. With n such
    tokens, the share is n / (n + 1).
    """
    hits = hits_of(counts, seeds)
    most = hits.max(axis=1)
    return (hits + rng.random(hits.shape) / 2).argmax(axis=1), most / (most + 1)


def lean(weights: Floats, counts: Counts, seeds: list[Integers], rng: np.random.Generator) -> None:
    """Move documents × topics weights, whose rows sum to one, towards the seeded topics."""
    best, share = leanings(counts, seeds, rng)
    weights *= 1 - share[:, None]
    weights[np.arange(len(weights)), best] += share
