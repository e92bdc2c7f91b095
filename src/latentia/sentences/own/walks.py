"""A distribution over tables of integers, as the choices by which one is drawn.

A walk never sees the table. It gives the weights of some cells, and is told what they hold. So one
function serves the sender, who looks the cells up, and the receiver, who decodes them.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.estimate import Event

#: ``reveal(rows, columns, weights)`` returns what N cells hold, given their weights [N, K].
Reveal: TypeAlias = Callable[[Integers, Integers, Floats], Integers]
#: It reveals each cell at most once, and makes the same calls whenever it gets the same answers.
Walk: TypeAlias = Callable[[Reveal], None]
#: What a cell holds if the walk never comes to it, as after a sentence's end.
EMPTY = -1


class Latents(NamedTuple):
    """p(z) and q(z|x), for a table of latents with a row for each document."""

    prior: Walk
    posterior: Callable[[Integers], Walk]


class Batch(NamedTuple):
    """Documents that are coded side by side. The receiver never sees ``tokens``."""

    #: Documents × places, filled up with ``EMPTY``.
    tokens: Integers
    #: p(x|z), from the table of latents. That is empty where there are none.
    likelihood: Callable[[Integers], Walk]
    latents: Latents | None = None


@dataclass(frozen=True)
class Code:
    """All the batches of some documents, in the order in which they are sent.

    Latents are drawn from the bits of earlier batches, so the first batches should be small.
    """

    event: Event
    method: str
    batches: Sequence[Batch]
    #: Entered around all the walks, as to put a network in evaluation mode.
    context: Callable[[], AbstractContextManager[object]] = nullcontext
    #: Which model the code is of, if one network makes several.
    model: str | None = None


def filled(walk: Walk, n_rows: int, choose: Reveal) -> Integers:
    """Return the table that a walk makes, where ``choose`` says what its cells hold."""
    cells = []

    def reveal(rows: Integers, columns: Integers, weights: Floats) -> Integers:
        symbols = np.asarray(choose(rows, columns, weights), np.int64)
        cells.append((np.array(rows), np.array(columns), symbols.copy()))
        return symbols

    walk(reveal)
    width = max((int(columns.max(initial=-1)) + 1 for _, columns, _ in cells), default=0)
    table = np.full((n_rows, width), EMPTY, np.int64)
    for rows, columns, symbols in cells:
        table[rows, columns] = symbols
    return table


def draw(walk: Walk, n_rows: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Return a random table, and the log probability of each of its rows."""
    logs = np.zeros(n_rows)

    def choose(rows: Integers, _: Integers, weights: Floats) -> Integers:
        ends = weights.cumsum(axis=1, dtype=np.float64)
        symbols: Integers = (ends <= ends[:, -1:] * rng.random((len(ends), 1))).sum(axis=1)
        np.add.at(logs, rows, np.log(weights[np.arange(len(ends)), symbols] / ends[:, -1]))
        return symbols

    return filled(walk, n_rows, choose), logs


def left_to_right(
    predict: Callable[[Integers], Floats], n_rows: int, length: int | None, end: int | None = None
) -> Walk:
    """Return the walk of sentences that have one ``length``, or go on to an ``end`` mark.

    ``predict`` takes the tokens so far [B, t], and weighs the next ones [B, V]. A sentence that has
    ended is filled up with end marks.
    """

    def walk(reveal: Reveal) -> None:
        tokens, rows = np.zeros((n_rows, 0), np.int64), np.arange(n_rows)
        while len(rows) and (step := tokens.shape[1]) != length:
            column = np.full(n_rows, end or 0)
            column[rows] = reveal(rows, np.full(len(rows), step), predict(tokens)[rows])
            tokens, rows = np.column_stack([tokens, column]), rows[column[rows] != end]

    return walk
