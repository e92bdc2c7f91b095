"""Revive a starved topic by giving it half of a large one.

A topic that falls behind predicts worse, and so falls further. No small step brings it back. So
the documents of a large topic are divided in two, along the first axis of a correspondence
analysis of its tokens, and one side goes to the starved topic. That is the split which goes with
the merge of :mod:`.merging`.

Long documents need it most: without it, pLSA and the mixture starve about a third of their topics
on whole speeches. A small topic is left alone if it is a theme of its own, and a large one if it is
a single theme.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Counts, Floats, Integers
from latentia.text.counts import with_data
from latentia.topics.fitting.loop import Loop
from latentia.topics.measures.evidence import Assignments, gather
from latentia.topics.measures.health import STARVED, is_starved

_AT_RISK = 1.25 * STARVED  # a topic near the limit would drift across it
_AT_RISK_AT_END = 1.05 * STARVED  # the drift is over, but one sample's count is a little off
_POWER_STEPS = 20  # a rough axis will do, as the fit goes on to refine the split
_MIN_SIGNIFICANCE = 3.0  # standard errors, which a single theme seldom reaches
_MIN_TOKENS_TO_TELL = 1000  # with fewer the test has no power, and a topic is split untested


class Schedule(NamedTuple):
    """When to revive and to steer topics, in passes since the warm-up.

    Starved topics are looked for ``at`` some early passes, and whenever the fit would stop,
    ``until`` a last one. Either move needs ``settling`` passes more, so seed words are checked
    that often, and whenever the fit would stop.
    """

    at: tuple[int, ...]
    until: int
    settling: int

    def make_move(
        self, loop: Loop, warm_up: int, revive: Callable[[], bool], steer: Callable[[], bool]
    ) -> None:
        """Try the moves that are due after this pass. Each returns whether it changed anything."""
        if loop.passes_left() < self.settling:
            return
        since = loop.history.n_iter - warm_up
        revival_is_due = since in self.at or (loop.history.converged and since <= self.until)
        steering_is_due = loop.history.converged or (since > 0 and since % self.settling == 0)
        if (revival_is_due and revive()) or (steering_is_due and steer()):
            loop.restart()


def at_risk(totals: Floats, n_seeded: int) -> bool:
    """Return whether any topic has so few tokens that :func:`splits` would examine it."""
    return bool((totals[n_seeded:] < _AT_RISK * totals.mean()).any())


def splits(
    counts: Counts,
    doc_topic: Floats | Integers,
    words_of: Callable[[Integers], Floats],
    tokens_of: Callable[[int], Counts],
    n_seeded: int,
    is_ending: bool = False,
) -> list[tuple[int, int, NDArray[np.bool_]]]:
    """Return each starved topic, its donor, and the documents in which it gets the donor's tokens.

    The first ``n_seeded`` topics take no part.

    Parameters
    ----------
    counts : documents × words
    doc_topic : each document's tokens by topic
    words_of : from some topics to their distributions over words
    tokens_of : from a topic to its part of ``counts``
    is_ending : whether the fit would otherwise stop now
    """
    totals = doc_topic.sum(axis=0, dtype=np.float64)
    by_size = n_seeded + np.argsort(totals[n_seeded:], kind="stable")
    limit = _AT_RISK_AT_END if is_ending else _AT_RISK
    small = by_size[totals[by_size] < limit * totals.mean()]
    if not len(small):
        return []
    assigned = Assignments(np.arange(len(doc_topic)), counts, doc_topic[:, small])
    evidence = gather(assigned, words_of(small))
    measured = zip(small.tolist(), totals[small] / totals.mean(), evidence, strict=True)
    starved = [topic for topic, size, seen in measured if is_starved(size, seen, limit)]

    def donors() -> Iterator[tuple[int, NDArray[np.bool_]]]:
        for donor in map(int, by_size[totals[by_size] >= totals.mean()][::-1]):
            if (moved := bisect(tokens_of(donor), np.random.default_rng(donor))).any():
                yield donor, moved

    return [(topic, *found) for topic, found in zip(starved, donors(), strict=False)]


def bisect(tokens: Counts, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return documents that have about half of a topic's tokens; none if it is a single theme."""
    tokens = with_data(tokens, np.floor(tokens.data + rng.random(tokens.nnz)))
    sizes = tokens.sum(axis=1)
    half = rng.binomial(tokens.data.astype(np.int64), 0.5)
    halves = with_data(tokens, half), with_data(tokens, tokens.data - half)
    if not sizes.any() or (sizes.sum() >= _MIN_TOKENS_TO_TELL and not _agree(*halves, rng)):
        return np.zeros(len(sizes), bool)
    order = np.argsort(_scores(tokens, _first_axis(tokens, rng)), kind="stable")
    middles = np.empty(len(sizes))
    middles[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    return np.asarray((middles > sizes.sum() / 2) & (sizes > 0))


def _scores(tokens: Counts, values: Floats) -> Floats:
    """Return each row's mean of the columns' centred values, shrunk where it has few tokens."""
    rows, columns = tokens.sum(axis=1), tokens.sum(axis=0)
    centred = values - columns @ values / max(1, columns.sum())
    return np.asarray(tokens @ centred / (rows + max(1, rows.sum()) / max(1, (rows > 0).sum())))


def _first_axis(tokens: Counts, rng: np.random.Generator) -> Floats:
    """Return the values of words that differ most between documents, by reciprocal averaging."""
    values: Floats = rng.standard_normal(tokens.shape[1])
    for _ in range(_POWER_STEPS):
        values = _scores(tokens.T, _scores(tokens, values))
        values /= np.abs(values).max() or 1
    return values


def _agree(first: Counts, second: Counts, rng: np.random.Generator) -> bool:
    """Return whether an axis found in half of the tokens orders the documents in the other half."""
    values = _first_axis(first, rng)
    rows, columns = second.sum(axis=1), second.sum(axis=0)
    scores = _scores(first, values)
    scores -= rows @ scores / rows.sum()
    values -= columns @ values / rows.sum()
    # In a single theme, the second half's words fall in its documents at random.
    variance = (rows @ scores**2) * (columns @ values**2) / rows.sum()
    return bool(scores @ (second @ values) > _MIN_SIGNIFICANCE * np.sqrt(variance))
