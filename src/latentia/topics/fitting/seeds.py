"""Steer a model's first topics towards given words.

A seed word counts in its topic as if it had been seen there as often again as the corpus has it,
and the documents that hold it start in that topic. These counts guide the fit only: the
fitted topics are made of the corpus's own tokens.
"""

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
    file, topics = TextFile(path), {}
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
        pairs = (
            seed_words.items()
            if isinstance(seed_words, Mapping)
            else [(None, e) for e in seed_words]
        )
        if all(isinstance(words, Iterable) and not isinstance(words, str) for _, words in pairs):
            return [(name and str(name), list(map(str, words))) for name, words in pairs]
    raise LatentiaError(
        'seed_words must give a list of words for each topic, as in {"space": ["orbit", "moon"]}.'
    )


def columns(seed_words: Any, lexicon: Lexicon, n_topics: int) -> list[Integers]:
    """Return each seeded topic's words as columns."""
    lists = named_lists(seed_words)
    split = tokenizer_named(lexicon.tokenizer)
    found = []
    lacking = []
    if len(lists) > n_topics:
        raise LatentiaError(
            f"There are seed words for {len(lists)} topics, but only {n_topics} topics."
        )
    for number, (name, words) in enumerate(lists):
        as_given = lexicon.columns_of(words)
        own = np.where(
            as_given >= 0, as_given, lexicon.columns_of("_".join(split(w)) for w in words)
        )
        if not (own >= 0).any():
            raise LatentiaError(
                f"No seed word of topic {name or number!r} is in the vocabulary. Check their "
                "spelling, the stop words and the frequency limits."
            )
        lacking += [word for word, column in zip(words, own, strict=True) if column < 0]
        found.append(np.unique(own[own >= 0]))
    if lacking:
        warn(f"Left out the seed words that the vocabulary lacks: {', '.join(map(repr, lacking))}.")
    return found


def pseudo_counts(seeds: list[Integers], totals: Floats) -> Integers | None:
    """Return the seed words' extra counts, as words × seeded topics."""
    table = np.zeros((len(totals), len(seeds)), np.int64)
    for topic, words in enumerate(seeds):
        table[words, topic] = totals[words]
    return table if seeds else None


def leanings(counts: Counts, table: Integers, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Return the seeded topic that each document has most words of, and its share to put there."""
    hits = counts @ (table > 0)
    best, most = (hits + rng.random(hits.shape) / 2).argmax(axis=1), hits.max(axis=1)
    return best, most / (most + 1)


def lean(weights: Floats, counts: Counts, table: Integers, rng: np.random.Generator) -> None:
    """Move documents × topics weights, whose rows sum to one, towards the seeded topics."""
    best, share = leanings(counts, table, rng)
    weights *= 1 - share[:, None]
    weights[np.arange(len(weights)), best] += share


def heirs(word_topic: Floats, table: Floats | Integers) -> Integers:
    """Order the topics so that the first ones are those that hold most of each list's seed words.

    In a mixture the extra counts cannot keep a word's tokens from another topic, as those go with
    their documents.
    """
    every = np.arange(word_topic.shape[1])
    if not table.size:
        return every
    from scipy.optimize import linear_sum_assignment

    held = (table > 0).T @ word_topic
    _, first = linear_sum_assignment(held / np.maximum(1, held.sum(axis=1, keepdims=True)), True)
    return np.concatenate([first, np.setdiff1d(every, first)])
