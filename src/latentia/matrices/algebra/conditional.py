"""One side's vectors, given the other's.

A line's vector is its offset, and then its factors:

    A_ij ≈ u_i0 + v_j0 + Σ_k u_ik v_jk

Weighted soft-impute takes the conditional mean, and the Gibbs sampler a draw.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from latentia.core.arrays import Floats, Integers, padded, padded_zeros
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.records import Positive
from latentia.matrices.algebra.ridge import Design, Drawing, Lines, Regressions
from latentia.matrices.entries import Entries


class Units(msgspec.Struct):
    """The vectors are of standard values: a value less the centre, over the spread."""

    centre: float
    spread: Positive

    def lines(self, entries: Entries) -> Lines:
        """Lay out entries that are in order, as standard values."""
        return Lines.of(replace(entries, values=(entries.values - self.centre) / self.spread))


class Prior(NamedTuple):
    """A line's vector is ``root @ (covariates @ coefficients + ε)``, with ε standard normal."""

    covariates: Floats
    coefficients: Floats
    root: Floats


class Noise(NamedTuple):
    """An entry's variance is its own line's times the other's. ``floor`` adds to each square."""

    own: Floats
    others: Floats
    floor: float = 0.0


def conditioned(
    lines: Lines,
    prior: Prior,
    others: Floats,
    noise: Noise,
    workers: ThreadPool,
    drawing: Drawing | None = None,
) -> Regressions:
    """Return the lines' vectors given the ``others``. A ``drawing`` scales their ε."""
    size = len(prior.root)
    weights = noise.others.astype(np.float32) ** -0.5
    root, coefficients = (
        padded(np.column_stack([each, np.zeros(len(each))]))
        for each in (prior.root, prior.coefficients)
    )
    features = padded_zeros(len(others), root.shape[1], np.float32)
    np.matmul(others[:, 1:], root[1:], out=features)
    features += root[0]
    features *= weights[:, None]
    design = Design(features, others[:, 0], weights, noise.floor)
    ridges = noise.own / drawing.scales if drawing else noise.own
    found = lines.regress(design, size, prior.covariates @ coefficients, ridges, workers, drawing)
    means = found.means @ root.T
    return found._replace(means=means, draws=found.draws @ root.T if drawing else means)


def cells(vectors: Sequence[Floats], rows: Integers, columns: Integers) -> Floats:
    """Return some entries of the matrix that two sides' vectors make."""
    left, right = vectors[0].take(rows, axis=0), vectors[1].take(columns, axis=0)
    return np.asarray(left[:, 0] + right[:, 0] + np.einsum("nk,nk->n", left[:, 1:], right[:, 1:]))


def whole(row_vectors: Floats, column_vectors: Floats) -> Floats:
    """Return all of it."""
    products = row_vectors[:, 1:] @ column_vectors[:, 1:].T
    return np.asarray(products + row_vectors[:, :1] + column_vectors[:, 0], np.float64)
