"""The baseline A_ij ≈ μ + a_i + b_j: a mean, and an offset for each row and for each column.

They are the biases of Koren, Bell and Volinsky (2009), with their shrinkage learned.
"""

from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.matrices.entries import Entries

_ROUNDS, _TOL = 30, 1e-3  # a baseline needs few digits: the factors fit what it leaves


@dataclass(frozen=True)
class Offsets:
    """``row_prior`` is how many entries of zero each row's offset is averaged with."""

    mean: float
    rows: Floats
    columns: Floats
    row_prior: float

    def at(self, rows: Integers, columns: Integers) -> Floats:
        """Return the baseline at some entries. Position -1 is unknown, and has no offset."""
        return np.asarray(
            self.mean + np.append(self.rows, 0)[rows] + np.append(self.columns, 0)[columns]
        )

    def of_new_rows(self, entries: Entries) -> Floats:
        """Return the offsets of rows that were not fitted."""
        rest = entries.values - self.mean - self.columns[entries.columns]
        counts = np.bincount(entries.rows, minlength=entries.shape[0])
        return np.bincount(entries.rows, rest, len(counts)) / (counts + self.row_prior)

    def whole_new_rows(self, entries: Entries, columns: Integers) -> Floats:
        """Return the baseline of rows that were not fitted, in some columns."""
        return self.of_new_rows(entries)[:, None] + self.at(np.array(-1), columns)


def fit_offsets(entries: Entries) -> Offsets:
    """Fit offsets as random effects, by variational EM.

    An offset with few entries is drawn towards zero, by as much as the ratio of the noise's
    variance to the offsets' says. Both are learned, so there is no setting and no scale.
    """
    centre = float(entries.values.mean())
    rest = entries.values - centre
    scale = float(np.abs(rest).max()) or 1.0
    rest = rest / scale
    mean = 0.0
    sizes = list(zip((entries.columns, entries.rows), entries.shape[::-1], strict=True))
    counts = [np.bincount(at, minlength=size) for at, size in sizes]
    totals = [np.bincount(at, rest, size) for at, size in sizes]
    pattern = entries.ones().to_sparse()
    effects = [np.zeros(len(each)) for each in counts]
    priors = [1.0, 1.0]
    noise, square = float(rest.var()) + 1e-12, float(rest @ rest)
    for _ in range(_ROUNDS):
        unexplained = totals[0].sum() - counts[0] @ effects[0] - counts[1] @ effects[1]
        shift = unexplained / len(rest) - mean
        mean += shift
        square -= len(rest) * shift**2
        uncertainty = 0.0
        used = list(priors)
        before = np.concatenate(effects)
        for side, (summing, count) in enumerate(zip((pattern.T, pattern), counts, strict=True)):
            sums = totals[side] - count * mean - summing @ effects[1 - side]
            effect, variance = sums / (count + priors[side]), noise / (count + priors[side])
            square -= (effect - effects[side]) @ (2 * sums - count * (effect + effects[side]))
            effects[side] = effect
            uncertainty += float(count @ variance)
            priors[side] = noise / float((effect**2 + variance)[count > 0].mean())
        noise = (max(float(square), 0.0) + uncertainty) / len(rest) + 1e-12
        if np.abs(np.concatenate(effects) - before).max() < _TOL:
            break
    return Offsets(centre + scale * float(mean), scale * effects[1], scale * effects[0], used[1])
