"""Check embeddings, and pair each with its document.

From here on a vector has unit length, or is zero for a document that has none.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Floats, Integers, unit_rows
from latentia.core.errors import LatentiaError, listed, warn
from latentia.io.frames import index_of
from latentia.text.corpus import Corpus
from latentia.text.embeddings.files import Table, only_counts, read_embeddings, table_of
from latentia.text.inputs import is_blank
from latentia.text.lexicon import Lexicon, as_input
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.words.statistics import FrequencyLimits
from latentia.text.words.stop_words import StopList

IN_MEMORY_ONLY = (
    "Embeddings need documents that are in memory, and these are in shards. Give the files that "
    "the shards were made from, or a sample of them."
)


def embedded(corpus: Any, embeddings: Any) -> Any:
    """Return documents that carry their embeddings, for any method or function that takes a corpus.

    The vectors stay with their documents when the corpus is split, sliced or cut into passages.

    Parameters
    ----------
    corpus : Corpus, or documents in any other form
        It is left as it is.
    embeddings : array of shape (n_documents, n_dimensions), data frame, or path
        A row for each document, in order. Where the corpus has dropped duplicates or cut passages,
        a row for each document that it was made from will do too. A table with the documents' ids,
        or with their pandas index, is matched by those. With None, ``corpus`` is returned.

    Returns
    -------
    Corpus

    Notes
    -----
    It is an error if the embeddings have the wrong number of rows or dimensions, NaN, or other ids.
    Where a new document has none, or a row is zeros, it goes by its words, with a warning. There is
    also a warning for embeddings that are far from all that a model has seen.

    Examples
    --------
    >>> corpus = embedded(["cat", "dog", "bond"], [[1, 0], [3, 4], [0, 2]])
    >>> corpus[[2, 0]].embeddings.tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    return attach(corpus, embeddings, None)


def attach(data: Any, embeddings: Any, reader: Lexicon | None) -> Any:
    """Do as :func:`embedded`. Plain texts are split as the ``reader`` would, if there is one."""
    if embeddings is None:
        return data
    corpus = _own_corpus(data, reader)
    is_file = isinstance(embeddings, str | os.PathLike)
    name = os.fspath(embeddings) if is_file else "embeddings"
    table = read_embeddings(Path(embeddings)) if is_file else table_of(embeddings, name)
    vectors = _checked(table.vectors, name)
    rows = _by_label(corpus, table, index_of(embeddings), name)
    vectors = vectors[_by_position(corpus, len(vectors), name) if rows is None else rows]
    if corpus.texts is not None:
        blank = np.array(list(map(is_blank, corpus.texts)))
    else:
        blank = np.zeros(len(corpus), bool)
    if n_lacking := np.count_nonzero(~blank & ~vectors.any(axis=1)):
        warn(f"{name}: rows of zeros, whose documents go by their words alone: {n_lacking:,}.")
    vectors[blank] = 0  # an encoder gives even an empty text a vector, which says nothing
    corpus.embeddings = vectors
    return corpus


def _own_corpus(data: Any, reader: Lexicon | None) -> Corpus:
    if isinstance(data, ShardedCorpus):
        raise LatentiaError(IN_MEMORY_ONLY)
    source = as_input(data, reader)
    if isinstance(source, Corpus):
        return source[:]
    if not isinstance(source, list):
        return Corpus.of_counts(source, None, StopList(), FrequencyLimits())
    if reader is None:
        corpus = Corpus(source)
    else:
        corpus = Corpus(source, tokenizer=reader.tokenizer, language="none")
    corpus.source_index = index_of(data)
    return corpus


def _checked(values: Any, name: str) -> Floats:
    """Return a matrix of finite numbers, with each row scaled to unit length."""
    try:
        matrix = np.asarray(values.toarray() if scipy.sparse.issparse(values) else values)
        matrix = matrix.astype(np.float64, casting="same_kind" if matrix.dtype != "O" else "unsafe")
    except (TypeError, ValueError, RuntimeError):
        raise LatentiaError(
            f"{name}: is not a table of numbers. Give every document a vector of the same length."
        ) from None
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        raise LatentiaError(
            f"{name}: has the shape {matrix.shape}. Give a row for each document, with a column "
            "for each of two or more dimensions."
        )
    if len(wrong := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise LatentiaError(
            f"{name}: has a cell that is no finite number in {len(wrong):,} of its rows, first in "
            f"row {wrong[0] + 1:,}, counting from 1. Encode those documents again, or give them "
            "rows of zeros to go by their words alone."
        )
    return unit_rows(matrix).astype(np.float32)


def _by_label(corpus: Corpus, table: Table, index: Any, name: str) -> Integers | None:
    """Return each document's row by its id or its pandas index, if both sides have one."""
    if table.labels not in (None, corpus.ids):
        labels = table.labels or []
        if not only_counts(labels) or set(corpus.ids) <= set(labels):
            return _matched(labels, corpus.ids, name)
    if index is not None and corpus.source_index is not None:
        own = corpus.source_index[corpus.places]
        if not (index.equals(own) or index.equals(corpus.source_index)):
            return _matched(list(index), list(own), name)
    elif index is not None and corpus.has_ids:
        labels = list(map(str, index))
        if labels != corpus.ids and not only_counts(labels) and set(corpus.ids) <= set(labels):
            return _matched(labels, corpus.ids, name)
    return None


def _matched(labels: list[Any], wanted: list[Any], name: str) -> Integers:
    rows = {label: row for row, label in enumerate(labels)}
    remedy = "Label each row as its document is, or give numbers alone, in the documents' order."
    if len(rows) < len(labels):
        repeated = [label for row, label in enumerate(labels) if rows[label] != row]
        raise LatentiaError(f"{name}: has more than one row for {listed(repeated)}. {remedy}")
    if lacking := [label for label in dict.fromkeys(wanted) if label not in rows]:
        raise LatentiaError(f"{name}: has no row for the documents {listed(lacking)}. {remedy}")
    return np.array([rows[label] for label in wanted])


def _by_position(corpus: Corpus, n_rows: int, name: str) -> Integers:
    """Return each document's row: its own, or its place among those that the corpus was made of."""
    if n_rows == len(corpus):
        return np.arange(n_rows)
    if n_rows == corpus.n_places:
        progress.remark(f"Took {name} by the rows of all {n_rows:,} documents that were read.")
        return corpus.places
    units = "passages" if corpus.owners is not None else "documents"
    whole = f", made from {corpus.n_places:,} documents" if corpus.n_places != len(corpus) else ""
    raise LatentiaError(
        f"{name}: has {n_rows:,} rows for {len(corpus):,} {units}{whole}. Give one row for each, "
        "in the same order, and keep the rows of empty documents."
    )
