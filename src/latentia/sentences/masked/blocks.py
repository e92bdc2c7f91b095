"""Cut texts into blocks. Each is given all before it, so their probabilities multiply."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.sentences.data import Sentences
from latentia.sentences.masked.network import Flags, Network


@dataclass(frozen=True)
class Blocks:
    """Blocks of one ``size``, in texts of one length. Without a block size, a text is one block."""

    network: Network
    #: The texts, and each one's place among the sentences.
    tokens: Integers
    rows: Integers
    #: Each block's text, and its first place there.
    texts: Integers
    starts: Integers
    size: int

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, some: slice | Integers | Flags) -> Blocks:
        return replace(self, texts=self.texts[some], starts=self.starts[some])

    @property
    def sentences(self) -> Integers:
        """The sentence that each block is in."""
        return self.rows[self.texts]

    def parts(self, most: int) -> Iterator[slice]:
        """Cut the blocks into runs of at most so many, or of one."""
        step = max(1, most)
        return (slice(start, start + step) for start in range(0, len(self), step))

    def conditionals(
        self, owners: Integers, revealed: Flags, wanted: Flags | None = None
    ) -> Floats:
        """Return log p(x_i | x_S) for rows of revealed places S, each in the block that owns it.

        The result is [rows, size], and 0 where a place is not wanted. By default the hidden are.
        """
        wanted = ~revealed if wanted is None else wanted
        length = self.tokens.shape[1]
        logs = np.zeros(revealed.shape)
        step = self.network.max_rows(length, self.network.has_shortcut)
        for first in range(0, len(owners), step):
            part = slice(first, first + step)
            offsets = np.arange(length) - self.starts[owners[part], None]
            inside = (offsets >= 0) & (offsets < self.size)
            hidden, asked = offsets >= 0, np.zeros_like(inside)
            hidden[inside], asked[inside] = ~revealed[part].ravel(), wanted[part].ravel()
            tokens = self.tokens[self.texts[owners[part]]]
            logs[part][wanted[part]] = self.network.log_probabilities(tokens, hidden, asked)
        return logs

    def in_orders(self, ranks: Integers) -> Floats:
        """Return log p(x | σ), given each place's turn in some orders, [blocks, orders, size]."""
        each, logs = ranks.reshape(-1, self.size), []
        step = max(1, self.network.max_rows(self.tokens.shape[1], True) // self.size)
        for first in range(0, len(each), step):
            orders, turns = np.divmod(np.arange(each[first : first + step].size), self.size)
            ahead = each[first + orders] - turns[:, None]
            found = self.conditionals((first + orders) // ranks.shape[1], ahead < 0, ahead == 0)
            logs.append(found.reshape(-1, self.size**2).sum(axis=1))
        return np.concatenate(logs).reshape(ranks.shape[:2])


def of_table(network: Network, tokens: Integers, rows: Integers, size: int | None) -> list[Blocks]:
    """Return the blocks of texts of one length: the whole ones, and any shorter last ones."""
    length = tokens.shape[1]
    starts = np.arange(0, length, size or length)
    sizes = np.diff(starts, append=length)
    groups = []
    for each in np.unique(sizes).tolist():
        own = starts[sizes == each]
        texts = np.repeat(np.arange(len(tokens)), len(own))
        groups.append(Blocks(network, tokens, rows, texts, np.tile(own, len(tokens)), each))
    return groups


def of_sentences(network: Network, sentences: Sentences, size: int | None) -> list[Blocks]:
    """Return every block of a size, in groups that can share a call."""
    return [
        blocks
        for rows in sentences.by_length(lambda _: len(sentences))
        for blocks in of_table(network, sentences.table(rows), rows, size)
    ]
