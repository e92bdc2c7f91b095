"""Pick the documents that best show each topic."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.page import Basis
from latentia.text.corpus import AbstractCorpus, Corpus, Describe, excerpt
from latentia.text.counts import canonical
from latentia.text.shards.shard import Stream

KEPT = 5  # documents a topic, in a model file
_SHORT = 20  # tokens; a document this short is weak evidence
_DISTINCTIVE = 30  # characters; a shorter text may well be written twice
_SPARE = 4  # candidates for each place, as some may be copies of each other


def _listed(
    rows: Iterable[int], weights: Iterable[float], describe: Describe, n_best: int
) -> dict[int, dict[str, Any]]:
    """Describe the first rows that are not copies of each other."""
    chosen: dict[object, tuple[int, dict[str, Any]]] = {}
    for row, weight in zip(rows, weights, strict=True):
        if len(chosen) == n_best:
            break
        name, start = describe(row)
        example = {"id": name, "weight": round(weight, 4), "excerpt": start}
        chosen.setdefault(start or row, (row, example))
    return dict(chosen.values())


def best_by_row(
    tokens_by_topic: Floats | Integers, lengths: Floats, describe: Describe
) -> list[dict[int, dict[str, Any]]]:
    """Return each topic's best documents in a fit: by row, an id, a weight and an excerpt.

    ``tokens_by_topic`` is documents × topics, and a row sums to the document's length.
    ``describe`` gives a row's id and excerpt.
    """
    topics = []
    for tokens in tokens_by_topic.T:
        merit = tokens / (lengths + _SHORT)
        n_candidates = min(_SPARE * KEPT, len(merit))
        threshold = np.partition(merit, -n_candidates)[-n_candidates]
        rows = np.flatnonzero((merit >= threshold) & (merit > 0))
        rows = rows[np.argsort(-merit[rows], kind="stable")][:n_candidates]
        weights = tokens[rows] / lengths[rows]
        topics.append(_listed(rows.tolist(), weights.tolist(), describe, KEPT))
    return topics


def best_documents(
    tokens_by_topic: Floats | Integers, lengths: Floats, describe: Describe
) -> list[list[dict[str, Any]]]:
    """Return what :func:`best_by_row` does, without the rows."""
    return [list(topic.values()) for topic in best_by_row(tokens_by_topic, lengths, describe)]


def located(
    examples: list[list[dict[str, Any]]], data: Any, describe: Describe
) -> list[dict[int, dict[str, Any]]]:
    """Find the rows of what :func:`best_documents` chose from a corpus or a matrix."""
    wanted = {example["id"] for topic in examples for example in topic}
    if isinstance(data, AbstractCorpus):
        candidates = [row for row, (id, *_) in enumerate(data.labels()[1]) if id in wanted]
    else:
        candidates = [int(id) - 1 for id in wanted]
    rows = {describe(row): row for row in reversed(candidates)}
    keyed = [{(each["id"], each["excerpt"]): each for each in topic} for topic in examples]
    return [{rows[key]: each for key, each in topic.items() if key in rows} for topic in keyed]


def _counts_of(source: Counts | Stream, rows: Integers) -> Counts:
    if not isinstance(source, Stream):
        return source[rows]
    parts = []
    for shard in (load() for load in source.loaders):
        own = rows - shard.first_row
        own = own[(own >= 0) & (own < len(shard.starts) - 1)]
        parts.append(shard.counts(own, source.targets, source.width))
    return canonical(scipy.sparse.vstack(parts, format="csr"))


def reweighed(
    best: list[dict[int, dict[str, Any]]],
    source: Counts | Stream,
    weigh: Callable[[Counts], Floats],
) -> list[list[dict[str, Any]]]:
    """Give a fit's best documents the weights that the finished model gives them, and sort them."""
    if not (rows := sorted({row for topic in best for row in topic})):
        return [[] for _ in best]
    weights = dict(zip(rows, weigh(_counts_of(source, np.array(rows))).tolist(), strict=True))
    return [
        sorted(
            (example | {"weight": round(weights[row][k], 4)} for row, example in topic.items()),
            key=lambda example: -example["weight"],
        )
        for k, topic in enumerate(best)
    ]


def kept_examples(seen: dict[str, Any], topic: int) -> list[dict[str, Any]]:
    """Return a topic's best documents in a fit's summary, without weights that no longer hold."""
    stale = {"weight": None} if seen.get("stale_weights") else {}
    return [example | stale for example in seen["best_documents"][topic]] if seen else []


def recognised(seen: dict[str, Any], data: Any, lengths: Floats) -> Basis | None:
    """Tell whether documents are those of a fit, by their sizes and the examples that it kept.

    None means that there is no sign of it, which is no proof that they are held out.
    """
    if not seen:
        return None
    if len(lengths) == seen["n_documents"] and np.isclose(lengths.sum(), seen["n_tokens"], 1e-9):
        return Basis.TRAINING
    starts = {each["excerpt"] for topic in seen["best_documents"] for each in topic}
    kept = {start for start in starts if len(start) >= _DISTINCTIVE}
    texts = data.texts if isinstance(data, Corpus) else data
    if not isinstance(texts, list) or not (n_found := len(kept.intersection(map(excerpt, texts)))):
        return None
    return Basis.TRAINING if 2 * n_found > len(kept) else Basis.UNKNOWN


def ranked_rows(weights: Floats, lengths: Floats, n_rows: int) -> list[int]:
    """Return the documents with the most weight on one topic, the longer first among equals.

    A word or two can give a weight of 1. So a document that is both short and shorter than most
    ranks at a weight cut in proportion, and one with no known word does not rank.
    """
    if not (n_rows and len(rows := np.flatnonzero((lengths > 0) & (weights > 0)))):
        return []
    enough = min(_SHORT, float(np.median(lengths[lengths > 0])))
    merit = weights[rows] * np.minimum(1, lengths[rows] / enough)
    near = merit >= np.partition(merit, place := -min(n_rows, len(rows)))[place]
    rows, merit = rows[near], merit[near]
    return list(rows[np.lexsort((-lengths[rows], -merit))[:n_rows]].tolist())


def ranked_examples(
    weights: Floats, lengths: Floats, describe: Describe, n_best: int
) -> dict[int, dict[str, Any]]:
    """Describe one topic's first :func:`ranked_rows` that are not copies of each other."""
    rows = ranked_rows(weights, lengths, _SPARE * n_best)
    return _listed(rows, weights[rows].tolist(), describe, n_best)
