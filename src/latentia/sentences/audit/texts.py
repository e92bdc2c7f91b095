"""The texts that a model shares its probability among: those given, and any that it could draw.

A claimed function is called on documents in the form that the user gave. So a drawn text has to be
written in that form too, and counts only if it reads back as the same ids. Two rows of ids then
never stand for one document, whose probability would be counted twice.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers, offsets
from latentia.core.errors import LatentiaError
from latentia.core.interface import ScoringOptions
from latentia.sentences.data import Sentences
from latentia.sentences.own import walks
from latentia.sentences.own.interface import OwnModel

_LONGEST = 2  # times the longest given text. A drawn one is ended there, which only costs power


def _cut_short(walk: walks.Walk, end: int, length: int) -> walks.Walk:
    """Return the walk that is certain of the end mark once a text has a length."""

    def shorter(reveal: walks.Reveal) -> None:
        def limited(rows: Integers, columns: Integers, weights: Floats) -> Integers:
            is_end = np.arange(weights.shape[1]) == end
            return reveal(rows, columns, np.where(columns[:, None] >= length, is_end, weights))

        walk(limited)

    return shorter


def _log_probability(walk: walks.Walk, table: Integers) -> Floats:
    """Return the chance that a walk gives each row of a table."""
    logs = np.zeros(len(table))

    def look_up(rows: Integers, columns: Integers, weights: Floats) -> Integers:
        symbols: Integers = table[rows, columns]
        with np.errstate(divide="ignore"):
            np.add.at(logs, rows, np.log(weights[np.arange(len(rows)), symbols] / weights.sum(1)))
        return symbols

    walk(look_up)
    return logs


@dataclass(frozen=True)
class TextSpace:
    """``read`` turns documents into ids, and ``spell`` turns ids into a text or its words."""

    model: OwnModel[object]
    method: str
    options: ScoringOptions
    documents: Sequence[Any]
    sentences: Sentences
    read: Callable[[list[Any]], Sentences]
    spell: Callable[[list[int]], str] | None

    @cached_property
    def rows(self) -> list[Integers]:
        """The ids of each given text."""
        return np.split(self.sentences.ids, self.sentences.starts[1:-1])

    @cached_property
    def are_written(self) -> bool:
        """Whether the documents were given as text or as words, and not as ids."""
        first = next((each for each in self.documents if len(each)), "")
        return isinstance(first, str) or isinstance(first[0], str)

    @property
    def n_words(self) -> int | None:
        """What white space parts the texts into, or else the tokens but for the end marks."""
        if self.are_written:
            return sum(len(d.split() if isinstance(d, str) else d) for d in self.documents)
        has_ends = self.sentences.end_mark is not None
        return len(self.sentences.ids) - len(self.rows) if has_ends else None

    def like(self, rows: Sequence[Integers]) -> Sentences:
        """Return other rows of the same vocabulary."""
        starts = offsets(np.array([len(row) for row in rows]))
        return replace(self.sentences, ids=np.concatenate(rows), starts=starts, n_unknown=0)

    def unended(self) -> Sentences | None:
        """Return the texts without their end marks, if they have any."""
        rows = [row[:-1] for row in self.rows if len(row) > 1]
        return self.like(rows) if rows and self.sentences.end_mark is not None else None

    def document(self, row: Integers) -> Any | None:
        """Return some ids in the form of the given documents. None if no document has them."""
        first, ids = self.documents[0], row.tolist()
        if not self.are_written:
            if hasattr(first, "new_tensor"):
                return first.new_tensor(ids)
            return row if isinstance(first, np.ndarray) else type(first)(ids)
        if self.spell is None:
            raise LatentiaError(
                "the model cannot write a drawn text. Give it decode(ids), or give token ids"
            )
        text = self.spell(ids if self.sentences.end_mark is None else ids[:-1])
        document = text if isinstance(first, str) else text.split()
        try:
            return document if self.read([document]).ids.tolist() == ids else None
        except LatentiaError:  # as for a text that is empty, or spells a mark
            return None

    def rival_sets(self) -> Iterator[list[int]]:
        """Yield sets of the given texts that exclude each other, so share a probability of one."""
        places = {tuple(row.tolist()): place for place, row in enumerate(self.rows)}
        starts_another = any(b[: len(a)] == a for a, b in pairwise(sorted(places)))
        if not (self.sentences.length_given or starts_another):
            yield list(places.values())
            return
        for length in np.unique(self.sentences.lengths):
            yield [place for ids, place in places.items() if len(ids) == length]

    def listed(self, most: int) -> list[list[Integers]] | None:
        """Return every text of each given length, if there is no end mark and they are few."""
        size, lengths = len(self.sentences.words), np.unique(self.sentences.lengths).tolist()
        if self.sentences.end_mark is not None or sum(size**n for n in lengths) > most:
            return None
        return [list(np.array(list(product(range(size), repeat=n)))) for n in lengths]

    def drawn(self, count: int) -> tuple[list[Integers], Floats]:
        """Draw texts, each with a log p such that the mean of f(x) / p is at most the sum of f.

        Where the model is told the lengths, they are drawn from the given ones. With a latent, p is
        p(x, z) / q(z|x).
        """
        rng = self.options.rng
        template = self.like([self.rows[n] for n in rng.integers(len(self.rows), size=count)])
        method = self.method
        if method == "auto" and self.model.variants:
            method = self.model.variants[0]  # it has no latent to add to the noise
        code = self.model.code(template, method, self.options)
        end = None if code.event.length_given else template.end_mark
        rows, logs = [], []
        with code.context():
            for batch in code.batches:
                n_rows = len(batch.tokens)
                latents: Integers = np.empty((n_rows, 0), np.int64)
                if batch.latents:
                    latents, log_prior = walks.draw(batch.latents.prior, n_rows, rng)
                walk = batch.likelihood(latents)
                if end is not None:
                    walk = _cut_short(walk, end, _LONGEST * int(self.sentences.lengths.max()))
                table, log_p = walks.draw(walk, n_rows, rng)
                if batch.latents:
                    log_p += log_prior - _log_probability(batch.latents.posterior(table), latents)
                rows += [row[row != walks.EMPTY] for row in table]
                logs.append(log_p)
        return rows, np.concatenate(logs)
