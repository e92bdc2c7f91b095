"""Read seed words, and find them in documents. :mod:`.steering` guides a fit by them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import LatentiaError, warn
from latentia.io.files import TextFile
from latentia.text.corpus import AbstractCorpus
from latentia.text.lexicon import Lexicon
from latentia.text.words import defaults, phrases
from latentia.text.words.entries import is_pattern, matching, split_line, tokens_of

SeedWords: TypeAlias = Mapping[str, Iterable[str]] | Iterable[Iterable[str]] | None
Training: TypeAlias = AbstractCorpus | Counts

_N_SHOWN = 8  # of the words that fit a pattern: enough to see one that was not meant


def read_seed_words(path: Path) -> dict[str, list[str]]:
    """Read a topic from each line: "name: word start*", or with commas "name: new york, ohio"."""
    file = TextFile(path)
    topics = {}
    for number, line in enumerate(file.lines(), start=1):
        if not line.strip() or line.startswith("# "):
            continue
        name, rest = ["", *re.split("[:：]", line, maxsplit=1)][-2:]
        words = split_line(rest)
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


def _columns_of(seed: str, lexicon: Lexicon) -> Integers:
    """Return the column of a seed as it is given, or else of all that it stands for as text."""
    found = lexicon.columns_of([seed])
    if found[0] < 0:
        tokens = tokens_of(seed, lexicon.tokenizer)
        words = ["_".join(tokens)]
        if any(map(is_pattern, tokens)):
            words = matching(words[0], lexicon.spellings)
        found = lexicon.columns_of(words)
    return np.unique(found[found >= 0])


def columns(seed_words: Any, lexicon: Lexicon) -> list[Integers]:
    """Return the columns of those of each seeded topic's words that the vocabulary has."""
    none = np.zeros(0, np.int32)
    return [
        np.unique(np.concatenate([none, *(_columns_of(seed, lexicon) for seed in seeds)]))
        for _, seeds in named_lists(seed_words)
    ]


def with_their_phrases(data: Training, seed_words: Any) -> Training:
    """Have a corpus count the seeds that are phrases as words, and say what patterns stand for."""
    seeds = [seed for _, listed in named_lists(seed_words) for seed in listed]
    if not (seeds and isinstance(data, AbstractCorpus)):
        return data
    lexicon = Lexicon.of_corpus(data)
    lacking = (seed for seed in seeds if lexicon.columns_of([seed])[0] < 0)
    entries = [tokens_of(seed, data.tokenizer) for seed in lacking]
    runs = data.listed_phrases([entry for entry in entries if len(entry) > 1])
    known = set(data.terms)
    is_new = any("_".join(run) not in known for of_a_size in runs for run in of_a_size)
    if is_new and defaults.current().joins_seeds:
        data = data.with_phrases(phrases.merged(runs, data.phrases))
        lexicon = Lexicon.of_corpus(data)
    _note_patterns(seeds, lexicon, data.term_statistics().totals[data.kept])
    return data


def _note_patterns(seeds: list[str], lexicon: Lexicon, totals: Floats) -> None:
    for seed in filter(is_pattern, dict.fromkeys(seeds)):
        found = sorted(_columns_of(seed, lexicon), key=lambda column: -totals[column])
        shown = ", ".join(lexicon.words[column] for column in found[:_N_SHOWN])
        more = f" and {len(found) - _N_SHOWN:,} more" if len(found) > _N_SHOWN else ""
        if found:
            progress.remark(f"The seed {seed} stands for {shown}{more}.")


def check(seed_words: Any, lexicon: Lexicon, n_topics: int) -> None:
    """Refuse seed words that a fit cannot use, and warn of any that it must leave out."""
    lists = named_lists(seed_words)
    lacking = []
    if len(lists) > n_topics:
        raise LatentiaError(
            f"There are seed words for {len(lists)} topics, but only {n_topics} topics."
        )
    for number, (name, words) in enumerate(lists):
        absent = [word for word in words if not len(_columns_of(word, lexicon))]
        if absent == words:
            raise LatentiaError(
                f"No seed word of topic {name or number!r} is in the vocabulary. Check their "
                "spelling, the stop words and the frequency limits."
            )
        lacking += absent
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
