"""Arrange a corpus's tokens so that threads can sample them without sharing a table row.

Documents are cut into B blocks and words into B blocks. A *tile* is the tokens of one document
block and one word block. A *round* is B tiles that share no block, so they can run at once, and
B rounds cover the corpus. B depends on the corpus alone, so the thread count changes no result.

Round r pairs document block t with word block t XOR r. A thread that keeps to a run of document
blocks then also keeps its word blocks for many rounds, and they need not move between caches.

The partition is that of Yan, Xu and Qi (2009), "Parallel inference for latent Dirichlet allocation
on graphics processing units".
"""

import math
from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import Counts, Csr, Integers, csr, offsets
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import uniform

_SMALLEST_TILE = 12_000  # tokens; a smaller tile takes less time than waking a thread
_MAX_BLOCKS = 64
_SHUFFLED_RUN = 1024  # tokens shuffled together: enough to mix documents, few enough for the cache


@dataclass(frozen=True)
class Tiles:
    """The tokens, tile after tile. Tile ``t`` of round ``r`` begins at ``starts[r * B + t]``."""

    n_blocks: int
    starts: Integers
    documents: Integers  # [tokens]
    words: Integers  # [tokens], as rows of the word table
    word_rows: Integers  # [words]: each word's row, which keeps a block together in memory


def tile(counts: Counts, key: int) -> Tiles:
    """Spell out whole-number counts as tokens, in tiles of about equal size."""
    lengths, frequencies = counts.sum(axis=1), counts.sum(axis=0)
    n_tokens = int(lengths.sum())
    n_blocks = min(_MAX_BLOCKS, 2 ** int(math.log(max(1, n_tokens / _SMALLEST_TILE), 4)))
    document_block = ((np.cumsum(lengths) - lengths / 2) * n_blocks / n_tokens).astype(np.int64)
    document_block = np.minimum(document_block, n_blocks - 1)

    # Deal the words out by falling frequency, forwards and then backwards, to level the blocks.
    rank = np.argsort(np.argsort(-frequencies, kind="stable"))
    seat = rank % (2 * n_blocks)
    word_block = np.minimum(seat, 2 * n_blocks - 1 - seat)
    word_rows = np.argsort(np.lexsort((rank, word_block)))

    layout = (csr(counts), document_block, word_block, n_blocks)
    sizes = np.zeros(n_blocks**2, np.int64)
    documents, words = np.empty((2, n_tokens), np.uint32)
    _deal(*layout, word_rows, sizes, documents[:0], words[:0])
    starts = offsets(sizes)
    _deal(*layout, word_rows, starts[:-1].copy(), documents, words)
    _shuffle(starts, documents, words, key)
    return Tiles(n_blocks, starts, documents, words, word_rows)


@kernel
def _deal(
    matrix: Csr,
    document_block: Integers,
    word_block: Integers,
    n_blocks: int,
    word_rows: Integers,
    cursors: Integers,
    documents: Integers,
    words: Integers,
) -> None:
    """Put each token at its tile's cursor. With empty outputs, only move the cursors."""
    indptr, indices, data = matrix
    for document in range(len(indptr) - 1):
        block = document_block[document]
        for entry in range(indptr[document], indptr[document + 1]):
            word = indices[entry]
            place = (word_block[word] ^ block) * n_blocks + block
            start = cursors[place]
            cursors[place] += int(data[entry])
            for token in range(start, min(cursors[place], len(words))):
                documents[token] = document
                words[token] = word_rows[word]


@kernel
def _shuffle(starts: Integers, documents: Integers, words: Integers, key: int) -> None:
    """Shuffle short runs of each tile, so that neighbours seldom share a document or a word."""
    for place in range(len(starts) - 1):
        for token in range(starts[place], starts[place + 1]):
            reach = (token - starts[place]) % _SHUFFLED_RUN + 1
            other = token - int(np.float64(uniform(key, token)) * reach)
            documents[token], documents[other] = documents[other], documents[token]
            words[token], words[other] = words[other], words[token]
