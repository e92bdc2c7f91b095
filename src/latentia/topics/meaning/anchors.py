"""Turn embeddings into tokens, which a topic model takes as more words.

An *anchor* is the mean of a few documents that are close in meaning. A document is linked to its
nearest anchors, and two anchors are linked by the documents that they share: the anchor graph of
Liu, He and Chang (2010). A document's tokens are where a short random walk from it ends. So they
follow the shape of the data, as a neighbour graph does, and a new document needs only plain arrays.

Distances are taken after the directions of most variance are damped. Those tell style and
boilerplate apart as much as themes, and would decide every document's neighbours. So would the
directions between languages, which are taken out.

Nothing here depends on a seed or on the documents' order, so their anchors are always the same.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, vstack
from threadpoolctl import threadpool_limits

from latentia.core.arrays import Arrays, Counts, Floats, Integers, offsets, unit_rows
from latentia.core.errors import LatentiaError
from latentia.text.counts import canonical

MIN_MEMBERS = 3  # of an anchor: the mean of fewer documents would give their embeddings away
_USUAL_MEMBERS = 5
MAX_ANCHORS = 1500
_MIN_ANCHORS = 2
_MAX_AXES = 256
_DAMPING = 0.4  # an axis is divided by its standard deviation to this power; 1 would whiten
_MIN_OF_A_LANGUAGE = 20  # documents, for their mean to show more than their themes
_ROUNDS = 8  # of k-means, which has only to find small groups of neighbours
_N_LINKS = 8  # from a document to anchors, weighted by one over their rank
_ANCHORS_PER_LINK = 8  # at least, or in a small corpus a document would be linked to every theme
_N_STEPS = 1
_MAX_ENDS = 48  # of a walk from one anchor: the likeliest, which keeps the table sparse
_BLOCK = 2048  # documents whose likeness to every anchor is held at once


@dataclass(frozen=True, eq=False, repr=False)
class Anchors:
    """The anchors of a corpus, and the map from an embedding to the space that they are in."""

    mean: Floats
    #: Dimensions × axes.
    axes: Floats
    #: Anchors × axes, each of unit length.
    centres: Floats
    #: For each anchor, where a walk from it may end, and with what probabilities.
    ends: Integers
    chances: Floats

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def n_dimensions(self) -> int:
        """The length of an embedding."""
        return len(self.mean)

    @classmethod
    def none(cls, n_dimensions: int) -> Self:
        """Return those of a fit that had embeddings, and no use for them."""
        empty = np.zeros((0, 0), np.float32)
        axes = np.zeros((n_dimensions, 0), np.float32)
        return cls(np.zeros(n_dimensions, np.float32), axes, empty, empty.astype(np.int32), empty)

    @classmethod
    def of(cls, vectors: Floats, languages: Integers) -> Self:
        """Find the anchors of distinct documents in a random order. Too few documents have none.

        ``languages`` numbers each one's, or is negative where that is not known.
        """
        n_anchors = min(MAX_ANCHORS, len(vectors) // _USUAL_MEMBERS)
        if n_anchors < _MIN_ANCHORS:
            return cls.none(vectors.shape[1])
        with threadpool_limits(1, "blas"):  # so that no sum depends on the number of threads
            mean = vectors.mean(axis=0)
            axes = _axes(_without_languages(vectors - mean, languages))
            points = unit_rows((vectors - mean) @ axes)
            centres = _centres(points, n_anchors)
            if len(centres) < _MIN_ANCHORS:
                return cls.none(vectors.shape[1])
            return cls(mean, axes, centres, *_walks(_links(points, centres)))

    def placed(self, vectors: Floats) -> Floats:
        """Return embeddings in the anchors' space. Zeros, which stand for none, stay zeros."""
        centred = np.where(vectors.any(axis=1, keepdims=True), vectors - self.mean, 0)
        return unit_rows(centred.astype(np.float64) @ self.axes)

    def nearness(self, vectors: Floats) -> Floats:
        """Return the cosine of each embedding with its nearest anchor."""
        return nearest(self.placed(vectors), self.centres, 1)[1][:, 0]

    def tokens(self, vectors: Floats, lengths: Integers) -> Counts:
        """Return documents × anchors counts, with these totals; none for a vector of zeros."""
        if not len(self):
            return csr_array((len(vectors), 0))
        walks = _table(self.ends, self.chances, len(self))
        blocks = (vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK))
        ends = vstack([_links(self.placed(each), self.centres) @ walks for each in blocks], "csr")
        return _rounded(canonical(ends), lengths * vectors.any(axis=1))

    def to_arrays(self) -> Arrays:
        """Return what a model file holds."""
        return {f"anchor_{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Check and undo :meth:`to_arrays`."""
        self = cls(*(arrays[f"anchor_{name}"] for name in cls.__annotations__))
        n_anchors, n_axes = self.centres.shape
        if not (
            all(np.isfinite(array).all() for array in vars(self).values())
            and self.mean.ndim == 1
            and self.axes.shape == (len(self.mean), n_axes)
            and self.ends.shape == self.chances.shape == (n_anchors, self.ends.shape[-1])
            and self.ends.dtype.kind == "i"
            and ((self.ends >= 0) & (self.ends < n_anchors) & (self.chances >= 0)).all()
            and np.allclose(self.chances.sum(axis=1), 1, atol=1e-3)
        ):
            raise LatentiaError("its anchors do not fit together")
        return self


def nearest(points: Floats, targets: Floats, n: int) -> tuple[Integers, Floats]:
    """Return each point's ``n`` targets of the highest dot product, in order, and the products."""
    found = []
    for start in range(0, len(points), _BLOCK):
        found.append(_largest(points[start : start + _BLOCK] @ targets.T, n))
    return np.vstack([places for places, _ in found]), np.vstack([values for _, values in found])


def _largest(table: Floats, n: int) -> tuple[Integers, Floats]:
    """Return the columns of each row's ``n`` largest values, in order, and those values."""
    if n == 1:
        places = table.argmax(axis=1)[:, None]
    else:
        places = np.argpartition(table, -n, axis=1)[:, -n:]
        order = np.argsort(-np.take_along_axis(table, places, axis=1), axis=1, kind="stable")
        places = np.take_along_axis(places, order, axis=1)
    return places, np.take_along_axis(table, places, axis=1)


def _without_languages(centred: Floats, languages: Integers) -> Floats:
    """Project out the directions between the languages' means, which even a good encoder has."""
    common = np.flatnonzero(np.bincount(languages[languages >= 0]) >= _MIN_OF_A_LANGUAGE)
    if not 2 <= len(common) <= centred.shape[1] // 4:
        return centred
    first, *others = (centred[languages == each].mean(axis=0) for each in common)
    directions = np.linalg.qr(np.transpose(others - first))[0]
    return np.asarray(centred - centred @ directions @ directions.T)


def _axes(centred: Floats) -> Floats:
    """Return the damped principal axes: far fewer than the documents, so they span none of them."""
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    n_axes = min(_MAX_AXES, len(centred) // MIN_MEMBERS, (variances > 1e-6 * variances[-1]).sum())
    kept = slice(-1, -1 - n_axes, -1)
    return np.asarray(axes[:, kept] * variances[kept] ** (-_DAMPING / 2), np.float32)


def _centres(points: Floats, n_anchors: int) -> Floats:
    """Run k-means on the sphere. In the last rounds, small groups give their points to others."""
    centres = points[:n_anchors]
    for left in reversed(range(_ROUNDS)):
        groups = nearest(points, centres, 1)[0]
        members = _table(groups, np.ones(groups.shape, points.dtype), len(centres))
        is_kept = members.sum(axis=0) >= (MIN_MEMBERS if left < 2 else 1)
        centres = unit_rows(members.T @ points)[is_kept]
        if not len(centres):
            break
    return centres


def _table(columns: Integers, values: Floats, width: int) -> Any:
    """Return the sparse matrix that has these values in these columns of each row."""
    starts = offsets(np.full(len(columns), columns.shape[1]))
    return csr_array((values.ravel(), columns.ravel(), starts), (len(columns), width))


def _links(points: Floats, centres: Floats) -> Any:
    """Return the probability of a step from each point to each anchor."""
    n_links = int(np.clip(len(centres) // _ANCHORS_PER_LINK, 2, _N_LINKS))
    places, _ = nearest(points, centres, n_links)
    weights = 1 / np.arange(1, n_links + 1)
    return _table(places, np.tile(weights / weights.sum(), (len(points), 1)), len(centres))


def _walks(links: Any) -> tuple[Integers, Floats]:
    """Return the likeliest ends of a walk from each anchor, which steps by way of documents."""
    step = (links.T @ links).toarray() + 1e-9 * np.eye(links.shape[1])
    step /= step.sum(axis=1, keepdims=True)
    ends, chances = _largest(np.linalg.matrix_power(step, _N_STEPS), min(_MAX_ENDS, len(step)))
    return ends.astype(np.int32), (chances / chances.sum(axis=1, keepdims=True)).astype(np.float32)


def _rounded(shares: Counts, totals: Integers) -> Counts:
    """Divide each row's total among its cells, so that every running sum is right to a half."""
    rows = np.repeat(np.arange(len(totals)), np.diff(shares.indptr))
    wanted = shares.data / shares.sum(axis=1)[rows] * totals[rows]
    shares.data = np.diff(np.rint(np.cumsum(wanted) + 1e-4), prepend=0)  # clear of exact halves
    return canonical(shares)
