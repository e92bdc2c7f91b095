"""Hold embeddings against their documents' words: which repeat, and whether the two agree."""

import hashlib

import numpy as np
from scipy.sparse import diags_array
from threadpoolctl import threadpool_limits

from latentia.core.arrays import Counts, Floats, Integers, unit_rows
from latentia.core.errors import warn
from latentia.text.counts import unit_counts
from latentia.text.documents import Documents

_MAX_DISTINCT = 20_000  # documents that anchors are found in, at a cost of their square
_FEW_PASSAGES = 20  # of a document: an anchor of some of them would be near its own embedding
#: Two documents are copies above these cosines: of their embeddings alone, or of both those and
#: their words.
_SAME_VECTOR = 0.99999
_LIKE_VECTOR, _LIKE_WORDS = 0.95, 0.9
_BLOCK = 1024

_SAMPLE = 2000  # documents, each of which is compared with all the others
_MIN_NEIGHBOURS = 3  # of a document; else they are as many as a topic has
_MIN_TOPICS = 3  # for that, so that most documents are no neighbours
_SURE = 5.0  # standard errors, from which a gain is no accident
#: The embeddings' gain over the words': from which they get all their weight, as a good encoder's
#: do; that rows in order surely have; and under which they are left out.
_FULL, _ALIGNED, _NONE = 0.7, 0.3, 0.1
_STEEPNESS = 3  # of the fall in weight, since anchors divide even noise into neat groups
_N_RUNS, _MIN_RUN = 8, 100  # stretches of the rows that are judged apart, and their least size


def distinct_rows(documents: Documents, vectors: Floats) -> Integers:
    """Return passages that have an embedding and repeat no other, in an order fixed by that.

    An anchor of copies would be one document's embedding, and a model file must hold none.
    """
    present = np.flatnonzero(vectors.any(axis=1))
    digests = [hashlib.blake2b(vectors[row].tobytes(), digest_size=8).digest() for row in present]
    rows = present[np.unique(np.frombuffer(b"".join(digests), "<u8"), return_index=True)[1]]
    owners = documents.passage_rows
    owners = owners if documents.owners is None else documents.owners[owners]
    is_kept = np.bincount(owners)[owners[rows]] > _FEW_PASSAGES
    is_kept[np.unique(owners[rows], return_index=True)[1]] = True
    rows = rows[is_kept][:_MAX_DISTINCT]
    if len(rows) < 2:
        return rows
    earlier, cosines = _nearest_earlier(vectors[rows])
    words = unit_counts(documents.passages[rows])
    shared = (words * words[earlier]).sum(axis=1)
    is_copy = (cosines > _SAME_VECTOR) | ((cosines > _LIKE_VECTOR) & (shared > _LIKE_WORDS))
    return np.asarray(rows[~is_copy])


def _nearest_earlier(vectors: Floats) -> tuple[Integers, Floats]:
    """Return the earlier row that each is most like, and their cosine."""
    places, cosines = [], []
    with threadpool_limits(1, "blas"):
        for start in range(0, len(vectors), _BLOCK):
            table = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
            table[:, start:][np.triu_indices(len(table))] = -1
            places.append(table.argmax(axis=1))
            cosines.append(table.max(axis=1))
    return np.concatenate(places), np.concatenate(cosines)


def trust(counts: Counts, vectors: Floats, n_topics: int) -> float:
    """Return how much weight embeddings deserve beside these words, from 0 to 1.

    Half of the vocabulary is the judge. A document's neighbours by embedding should share more of
    its words than other documents do, and the yardstick is its neighbours by the other half. Rows
    that are out of order gain nothing, even if only from some row on, and get a warning.
    Where the words cannot judge, as in a few short texts, the embeddings are trusted.
    """
    rows = np.flatnonzero(vectors.any(axis=1) & (np.diff(counts.indptr) > 0))
    if len(rows) > _SAMPLE:
        rows = np.sort(np.random.default_rng(0).choice(rows, _SAMPLE, replace=False))
    if len(rows) <= 2 * _MIN_NEIGHBOURS:
        return 1.0
    n_neighbours = max(_MIN_NEIGHBOURS, len(rows) // max(n_topics, _MIN_TOPICS))
    by_words, by_vectors = _gains(counts[rows], vectors[rows], n_neighbours)
    n_runs = int(np.clip(len(rows) // _MIN_RUN, 1, _N_RUNS))
    everything = np.arange(len(rows))
    for run in [everything, *np.array_split(everything, n_runs)]:
        if _is_sure(_ALIGNED * by_words[run] - by_vectors[run], _SURE / 2) and (
            _is_sure(by_words[run]) and by_vectors[run].sum() < _NONE * by_words[run].sum()
        ):
            first, last = rows[run[[0, -1]]] + 1
            where = f", at least in rows {first:,} to {last:,}" if len(run) < len(rows) else ""
            warn(
                f"The embeddings do not match their documents{where}: those that are close share "
                "hardly more words than others. They were left out, and the words used alone. "
                "Check that the rows are in the documents' order, with none dropped."
            )
            return 0.0
    if not _is_sure(by_words):
        return 1.0
    return float(np.clip(by_vectors.sum() / by_words.sum(), _NONE, _FULL) / _FULL) ** _STEEPNESS


def _is_sure(values: Floats, errors: float = _SURE) -> bool:
    return bool(values.mean() > errors * values.std() / np.sqrt(len(values)))


def _gains(counts: Counts, vectors: Floats, n: int) -> tuple[Floats, Floats]:
    """Return how much more each document is like ``n`` neighbours than like all, by each view."""
    present = (counts > 0).astype(np.float32)
    n_documents = present.sum(axis=0)
    weighted = present @ diags_array(np.log(len(vectors) / np.maximum(n_documents, 1)))
    ranked = np.argsort(-n_documents, kind="stable")[: np.count_nonzero(n_documents > 1)]
    halves = (unit_counts(weighted[:, ranked[half::2]]).astype(np.float32) for half in (0, 1))
    chooser, judge = ((half @ half.T).toarray() for half in halves)
    chooser += 1e-4 * np.random.default_rng(0).random(chooser.shape, np.float32)  # ties
    np.fill_diagonal(judge, 0)
    usual = judge.sum(axis=1) / (len(judge) - 1)
    judge -= usual - usual.mean()  # a neighbour that is like every document is no gain
    centred = unit_rows(vectors - vectors.mean(axis=0))
    with threadpool_limits(1, "blas"):
        closeness = centred @ centred.T

    def gain(likeness: Floats) -> Floats:
        np.fill_diagonal(likeness, -np.inf)
        neighbours = np.argpartition(likeness, -n, axis=1)[:, -n:]
        return np.asarray(np.take_along_axis(judge, neighbours, axis=1).mean(axis=1) - usual)

    return gain(chooser), gain(closeness)
