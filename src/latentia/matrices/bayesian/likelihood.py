"""The likelihood of held-out entries, each given the fitted ones.

Stars take a few values, and a density could be made as high as one liked on those. So each such
level gets the probability of the values that are nearer to it than to another.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate, Event
from latentia.matrices.bayesian.posterior import Predictive
from latentia.matrices.entries import Entries
from latentia.matrices.fitted import FittedMatrix
from latentia.views.tables import Block

METHODS: tuple[str, ...] = "probability", "density"
_MAX_LEVELS, _ENTRIES_PER_LEVEL = 25, 4  # half stars or marks out of 20, and no chance repeats


def levels_of(values: Floats) -> list[float]:
    """Return the distinct values, if they are few and much repeated."""
    if len(np.unique(values[:1000])) > _MAX_LEVELS:
        return []
    levels = np.unique(values)
    is_few = len(levels) <= min(_MAX_LEVELS, len(values) / _ENTRIES_PER_LEVEL)
    return levels.tolist() if is_few else []


class EntriesEvent(Event):
    """Entries take the place of tokens, and rows that of documents."""

    def __str__(self) -> str:
        return (
            f"The values of {self.n_tokens:,} entries in {self.n_documents:,} rows (digest "
            f"{self.digest[:12]}), each given the entries of the fit."
        )


class EntriesEstimate(Estimate):
    """It is shown as a log likelihood, since a density's perplexity would have units."""

    def to_blocks(self) -> Sequence[Block]:
        """Return the figure, and what it is of."""
        return [str(self), str(self.event)]

    def __str__(self) -> str:
        kind = self.kind.replace("_", " ")
        return f"log {self.method} {self.total / self.n_tokens:.4f} per entry ({kind})"

    def __repr__(self) -> str:
        return f"<Estimate: {self}; {self.n_tokens:,} entries, {self.n_unknown:,} unseen>"


def _event(matrix: FittedMatrix, entries: Entries, method: str) -> EntriesEvent:
    """Neither the order of these entries nor that of the fitted ones plays a part."""
    places = [entries.rows, entries.columns]
    for side, ids in enumerate(matrix.ids or ()):
        places[side] = np.append(np.argsort(np.argsort(ids)), -1)[places[side]]
    table = np.array([entries.values, *places], np.float64)
    digest = hashlib.sha256(method.encode() + table[:, np.lexsort(table)].tobytes()).hexdigest()
    return EntriesEvent(digest, len(np.unique(entries.rows)), len(entries.values), True)


def estimate(
    matrix: FittedMatrix, entries: Entries, predictive: Predictive, levels: list[float], method: str
) -> Estimate:
    """Return the log likelihood of located entries. Rows never seen count as one, the first."""
    on_levels = bool(np.isin(entries.values, levels).all())
    if method == "probability" and not on_levels:
        raise LatentiaError(
            "Only a few distinct values, all of them seen in the fit, can each have a "
            "probability. Use the method density."
        )
    if method == "density" or not on_levels:
        method, logs = "density", predictive.log_density(entries.values)
    else:
        limits = np.concatenate([[-np.inf], np.add(levels[:-1], levels[1:]) / 2, [np.inf]])
        at = np.searchsorted(levels, entries.values)
        method, logs = "probability", predictive.log_probability(limits[at], limits[at + 1])
    n_seen = int(matrix.has_entries(entries.rows, entries.columns).sum())
    return EntriesEstimate(
        np.bincount(np.unique(entries.rows, return_inverse=True)[1], logs).astype(np.float64),
        "not_a_bound" if n_seen else "exact",
        method,
        _event(matrix, entries, method),
        int(((entries.rows < 0) | (entries.columns < 0)).sum()),
        details={"n_in_training": n_seen},
    )
