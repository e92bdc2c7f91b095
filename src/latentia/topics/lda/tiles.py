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
from latentia.core.compute.allocation import empty
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import uniform

_SMALLEST_TILE = 12_000  # tokens; a smaller tile takes less time than waking a thread
_MAX_BLOCKS = 64  # and so threads; more blocks would mean more rounds to wait for
_SHUFFLED_RUN = 1024  # tokens shuffled together: enough to mix documents, few enough for the cache


@dataclass(frozen=True)
class Tiles:
    """The tokens, tile after tile. Tile ``t`` of round ``r`` begins at ``starts[r * B + t]``."""

    n_blocks: int
    starts: Integers
    documents: Integers  # [tokens]
    words: Integers  # [tokens], as rows of the word table
    word_rows: Integers  # [words]: each word's row, which keeps a block together in memory

    def reordered(self, values: Integers, other: "Tiles") -> Integers:
        """Put a value for each token of ``other``, which has the same tokens, in this order."""
        result = np.empty_like(values)
        theirs = np.lexsort((other.documents, other.words))
        result[np.lexsort((self.documents, self.words))] = values[theirs]
        return result


def tile(counts: Counts, key: int, word_by_word: bool = False) -> Tiles:
    """Spell out whole-number counts as tokens, in tiles of about equal size.

    Within a tile they are shuffled by ``key``, unless they go word by word.
    """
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

    sizes = np.zeros(n_blocks**2, np.int64)
    documents, words = tokens = np.empty((2, n_tokens), np.uint32)
    sides = [(document_block, np.arange(len(lengths))), (word_block, word_rows)]
    matrix, outer = (counts.T.tocsr(), 1) if word_by_word else (counts, 0)
    layout = csr(matrix), sides[outer], sides[1 - outer], outer, n_blocks
    _deal(*layout, sizes, np.empty((2, 0), np.uint32))
    starts = offsets(sizes)
    _deal(*layout, starts[:-1].copy(), tokens)
    if word_by_word:
        _interleave(starts, documents, words)
    else:
        _shuffle(starts, documents, words, key)
    return Tiles(n_blocks, starts, documents, words, word_rows)


@kernel
def _deal(
    matrix: Csr,
    rows: tuple[Integers, Integers],
    columns: tuple[Integers, Integers],
    rows_are_words: int,
    n_blocks: int,
    cursors: Integers,
    tokens: Integers,
) -> None:
    """Put each token at its tile's cursor. With an empty output, only move the cursors.

    ``rows`` and ``columns`` hold each one's block and its number.
    """
    indptr, indices, data = matrix
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            column = indices[entry]
            block = columns[0][column] if rows_are_words else rows[0][row]
            place = (rows[0][row] ^ columns[0][column]) * n_blocks + block
            start = cursors[place]
            cursors[place] += int(data[entry])
            for token in range(start, min(cursors[place], tokens.shape[1])):
                tokens[rows_are_words, token] = rows[1][row]
                tokens[1 - rows_are_words, token] = columns[1][column]


@kernel
def _shuffle(starts: Integers, documents: Integers, words: Integers, key: int) -> None:
    """Shuffle short runs of each tile, so that neighbours seldom share a document or a word."""
    for place in range(len(starts) - 1):
        for token in range(starts[place], starts[place + 1]):
            reach = (token - starts[place]) % _SHUFFLED_RUN + 1
            other = token - int(np.float64(uniform(key, token)) * reach)
            documents[token], documents[other] = documents[other], documents[token]
            words[token], words[other] = words[other], words[token]


@kernel
def _interleave(starts: Integers, documents: Integers, words: Integers) -> None:
    """Reorder a tile's run of one word: every document's first token, then every second one."""
    for place in range(len(starts) - 1):
        first, stop = starts[place], starts[place + 1]
        repeats = empty(stop - first, np.uint32)
        while first < stop:
            n_firsts = n_repeats = 0
            for token in range(first, stop):
                if words[token] != words[first]:
                    break
                if token > first and documents[token] == documents[first + n_firsts - 1]:
                    repeats[n_repeats], n_repeats = documents[token], n_repeats + 1
                else:
                    documents[first + n_firsts], n_firsts = documents[token], n_firsts + 1
            first += n_firsts
            for token in range(n_repeats):
                documents[first + token] = repeats[token]
            if n_repeats and repeats[0] == repeats[n_repeats - 1]:  # only one document is left
                first += n_repeats
