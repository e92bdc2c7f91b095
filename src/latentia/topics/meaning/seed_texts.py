"""Seed a topic by a sentence that describes it, or by example documents.

The texts pick out the documents that are most like them, by their embeddings and their words. The
words that mark those documents become the topic's seed words. So the same steering and the same
checks apply as to words that were given, the user can read them, and no example's text is stored.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import diags_array

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers, unit_rows
from latentia.core.errors import LatentiaError, option
from latentia.io.files import TextFile
from latentia.text.counts import unit_counts
from latentia.text.documents import Documents
from latentia.text.embeddings.encoders import Name, encode
from latentia.text.lexicon import Lexicon
from latentia.topics.fitting.seeds import SeedWords, columns, hits_of, named_lists

SeedTexts: TypeAlias = Mapping[str, str | Iterable[str]] | None

_WORDS_BESIDE_VECTORS = 0.25  # the weight of shared words, where there are embeddings too
_NEAREST = 0.7  # of a mean topic's documents: most of a theme, and little else
_MIN_NEAREST = 10
_MIN_LIKENESS = 0.3  # of the likest documents', which ends a theme that is smaller
#: The share of an anchor's tokens in documents with seed words, over the best's and the corpus's.
_OF_BEST_ANCHOR, _MIN_LIFT = 0.4, 2.0
_N_WORDS = 12
_N_STANDARD = 5  # words that mark those documents best, and set the standard for the others
#: What a seed word needs of their share in those documents, and of the largest number there.
_MIN_PRECISION, _MIN_NUMBER = 0.8, 0.2


def read_seed_texts(path: Path) -> dict[str, list[str]]:
    """Read "name: text" from each line. Lines with one name are examples of one topic."""
    file = TextFile(path)
    topics: dict[str, list[str]] = {}
    for number, line in enumerate(file.lines(), start=1):
        if line.strip() and not line.startswith("# "):
            name, _, text = map(str.strip, line.partition(":"))
            if not (name and text):
                raise file.error(number, "expected a topic's name, a colon, and a text.")
            topics.setdefault(name, []).append(text)
    if not topics:
        raise LatentiaError(f"{path}: is empty. Write a line like 'space: Trips to the moon'.")
    return topics


def named_texts(seed_texts: Any) -> dict[str, list[str]]:
    """Check the setting. Return each topic's texts."""
    if seed_texts is None:
        return {}
    if isinstance(seed_texts, Mapping):
        lists = {str(name): _listed(each) for name, each in seed_texts.items()}
        if all(each and all(isinstance(text, str) for text in each) for each in lists.values()):
            return lists
    raise LatentiaError(
        "seed_texts must give each topic's name a sentence, or a list of example texts, as in "
        '{"space": "Trips to the moon"}.'
    )


def _listed(texts: Any) -> list[Any]:
    texts = getattr(texts, "texts", texts)  # of a corpus
    return list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]


def joined(seed_words: SeedWords, found: Mapping[str, list[str]]) -> SeedWords:
    """Return the seed words that were given, with those that seed texts have led to."""
    if not found:
        return seed_words
    given = {str(name): words for name, words in named_lists(seed_words) if name}
    if len(given) < len(named_lists(seed_words)):
        raise LatentiaError("Beside seed_texts, seed_words must give each list a name.")
    return {
        name: list(dict.fromkeys(given.get(name, []) + found.get(name, [])))
        for name in {**given, **found}
    }


def with_anchors(
    seed_words: SeedWords, counts: Counts, lexicon: Lexicon, n_words: int
) -> SeedWords:
    """Add to each list the anchors of its words' documents. Anchors follow ``n_words`` columns.

    So a theme has seeds even in documents that lack the words, as those in another language do.
    """
    anchors = counts[:, n_words:]
    has_seeds = hits_of(counts, columns(seed_words, lexicon)).T > 0
    shares = has_seeds @ anchors / np.maximum(anchors.sum(axis=0), 1)
    least = np.maximum(_OF_BEST_ANCHOR * shares.max(axis=1), _MIN_LIFT * has_seeds.mean(axis=1))
    lists = [
        (name, [*words, *(lexicon.words[n_words + each] for each in np.flatnonzero(own > limit))])
        for (name, words), own, limit in zip(named_lists(seed_words), shares, least, strict=True)
    ]
    if isinstance(seed_words, Mapping):
        return {str(name): words for name, words in lists}
    return [words for _, words in lists]


def seed_words_of(
    seed_texts: SeedTexts,
    documents: Documents,
    lexicon: Lexicon,
    vectors: Floats | None,
    encoder: Name | None,
    n_topics: int,
) -> dict[str, list[str]]:
    """Return the seed words that each topic's texts lead to. ``vectors`` are the passages'."""
    if not (named := named_texts(seed_texts)):
        return {}
    present = (documents.passages > 0).astype(np.float64)
    rarity = diags_array(np.log((1 + present.shape[0]) / (1 + present.sum(axis=0))))
    by_words = unit_counts(present @ rarity)
    likeness = []
    for seeds in named.values():
        rows, texts = _rows_and_texts(seeds, documents)
        words = present[rows].sum(axis=0)
        if texts:
            words = words + (lexicon.read(texts, "").counts > 0).sum(axis=0)
        score = by_words @ unit_rows(words @ rarity)
        if vectors is not None and vectors.any() and (len(rows) or encoder is not None):
            wanted = [vectors[rows], *([encode(texts, encoder)] if texts and encoder else [])]
            score = _WORDS_BESIDE_VECTORS * score + _closeness(vectors, np.vstack(wanted))
        likeness.append(score)
    table = np.array(likeness)
    n_nearest = max(_MIN_NEAREST, round(_NEAREST * present.shape[0] / n_topics))
    found = {}
    for name, own in zip(named, table, strict=True):
        typical = _typical(present, _nearest(np.where(own >= table.max(axis=0), own, 0), n_nearest))
        if not len(typical):
            raise LatentiaError(
                f"The seed texts of {name!r} lead to no documents that have words in common, and "
                f"are not another topic's. Give more examples, or an {option('encoder')}."
            )
        found[name] = [lexicon.words[column] for column in typical]
        progress.remark(f"The seed texts of {name!r} stand for {', '.join(found[name])}.")
    return found


def _rows_and_texts(seeds: list[str], documents: Documents) -> tuple[Integers, list[str]]:
    """Return the passages of the seeds that are among the documents, and the other texts."""
    rows = {(documents.text(row) or "").strip(): row for row in range(len(documents))}
    found = [rows[text.strip()] for text in seeds if text.strip() in rows]
    others = [text for text in seeds if text.strip() not in rows]
    return np.flatnonzero(np.isin(documents.passage_rows, found)), others


def _closeness(vectors: Floats, wanted: Floats) -> Floats:
    """Return each vector's cosine with the mean of some others, about the corpus's mean."""
    if wanted.shape[1] != vectors.shape[1]:
        raise LatentiaError("The encoder is not the one that made the embeddings. Give that one.")
    is_present = vectors.any(axis=1)
    mean = vectors[is_present].mean(axis=0)
    direction = unit_rows(unit_rows(wanted - mean).mean(axis=0))
    return np.asarray(is_present * (unit_rows(vectors - mean) @ direction))


def _nearest(likeness: Floats, n_rows: int) -> Integers:
    """Return the likest documents. The examples themselves, at the top, set no standard."""
    rows = np.argsort(-likeness, kind="stable")[:n_rows]
    standard = likeness[rows[:_MIN_NEAREST]].min()
    return rows[likeness[rows] > max(0, _MIN_LIKENESS * standard)]


def _typical(present: Counts, rows: Integers) -> Integers:
    """Return the commonest words of these documents, of those that are seldom in others."""
    inside = present[rows].sum(axis=0)
    precision = inside / np.maximum(present.sum(axis=0), 1)
    standard = precision[np.argsort(-inside * precision, kind="stable")[:_N_STANDARD]].mean()
    numbers = np.where(precision >= _MIN_PRECISION * standard, inside - 1, 0)  # one is no pattern
    best = np.argsort(-numbers, kind="stable")[:_N_WORDS]
    return np.asarray(best[numbers[best] > _MIN_NUMBER * numbers.max(initial=0)])
