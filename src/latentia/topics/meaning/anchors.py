"""Turn embeddings into tokens, which a topic model takes as more words.

The documents are laid out by their neighbours (:mod:`.layout`), and an *anchor* is a group of a few
that lie together there. It keeps their mean embedding and their mean place. A document, old or new,
finds its nearest anchors by the embeddings, and gets tokens of the anchors around those in the
layout. So plain arrays hold what the layout adds, and none of them is of one document.

Distances are taken after the directions of most variance are damped. Those tell style and
boilerplate apart as much as themes, and would decide every document's neighbours. So would the
directions between languages, which are taken out.

Nothing here depends on a seed or on the documents' order, so their anchors are always the same.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from threadpoolctl import threadpool_limits

from latentia.core.arrays import Arrays, Counts, Floats, Integers, unit_rows
from latentia.core.errors import LatentiaError
from latentia.text.counts import canonical
from latentia.topics.meaning.layout import N_DIMENSIONS, closest, laid_out, links, nearest

MIN_MEMBERS = 3  # of an anchor: the mean of fewer documents would give their embeddings away
_USUAL_MEMBERS = 5
_MAX_ANCHORS = 3000
_MIN_ANCHORS = 2
_MAX_AXES = 256
_DAMPING = 0.3  # an axis is divided by its standard deviation to this power; 1 would whiten
_MIN_OF_A_LANGUAGE = 20  # documents, for their mean to show more than their themes
_ROUNDS = 6  # of k-means, which has only to find small groups of neighbours
_N_NEAREST = 3  # anchors of a document, weighted by one over the square of their rank
_BLOCK = 8192  # documents whose shares of the anchors are held at once


@dataclass(frozen=True, eq=False, repr=False)
class Anchors:
    """The anchors of a corpus, and the map from an embedding to the space that they are in."""

    mean: Floats
    #: Dimensions × axes.
    axes: Floats
    #: Anchors × axes, each of unit length.
    centres: Floats
    #: Anchors × the dimensions of the layout.
    places: Floats

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def n_dimensions(self) -> int:
        """The length of an embedding."""
        return len(self.mean)

    @classmethod
    def none(cls, n_dimensions: int) -> Self:
        """Return those of a fit that had embeddings, and no use for them."""
        shapes = n_dimensions, (n_dimensions, 0), (0, 0), (0, N_DIMENSIONS)
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    @classmethod
    def of(cls, vectors: Floats, languages: Integers) -> Self:
        """Find the anchors of distinct documents in a random order. Too few documents have none.

        ``languages`` numbers each one's, or is negative where that is not known.
        """
        n_anchors = min(_MAX_ANCHORS, len(vectors) // _USUAL_MEMBERS)
        if n_anchors < _MIN_ANCHORS:
            return cls.none(vectors.shape[1])
        with threadpool_limits(1, "blas"):  # so that no sum depends on the number of threads
            mean = vectors.mean(axis=0)
            axes = _axes(_without_languages(vectors - mean, languages))
            points = unit_rows((vectors - mean) @ axes)
            places = laid_out(points)
            members = _groups(places, n_anchors)
        if members.shape[0] < _MIN_ANCHORS:
            return cls.none(vectors.shape[1])
        return cls(mean, axes, unit_rows(members @ points), members @ places)

    def _projected(self, vectors: Floats) -> Floats:
        """Return embeddings on the axes. Zeros, which stand for none, stay zeros."""
        centred = np.where(vectors.any(axis=1, keepdims=True), vectors - self.mean, 0)
        return unit_rows(centred.astype(np.float64) @ self.axes)

    def nearness(self, vectors: Floats) -> Floats:
        """Return the cosines of each embedding with its two nearest anchors."""
        return nearest(self._projected(vectors), self.centres, _MIN_ANCHORS)[1]

    def tokens(self, vectors: Floats, lengths: Integers, reach: int) -> Counts:
        """Return documents × anchors counts, with these totals; none for a vector of zeros.

        An anchor passes its part on to the ``reach`` anchors around it, and most to the closest.
        """
        if not len(self):
            return csr_array((len(vectors), 0))
        places = self.places.astype(np.float64)
        around = links(closest(places, places, reach), np.arange(reach, 0.0, -1), len(self))
        weights = np.arange(1.0, 1 + min(_N_NEAREST, len(self))) ** -2
        totals = lengths * vectors.any(axis=1)
        blocks = []
        for start in range(0, len(vectors), _BLOCK):
            rows = slice(start, start + _BLOCK)
            own, _ = nearest(self._projected(vectors[rows]), self.centres, len(weights))
            blocks.append(_rounded(links(own, weights, len(self)) @ around, totals[rows]))
        return vstack(blocks, "csr")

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
            and self.places.shape == (n_anchors, N_DIMENSIONS)
        ):
            raise LatentiaError("its anchors do not fit together")
        return self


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


def _groups(places: Floats, n_groups: int) -> Any:
    """Run k-means, and return the matrix that takes each group's mean. Small ones are broken up."""
    centres = places[:n_groups]
    for left in reversed(range(_ROUNDS)):
        members = links(closest(places, centres, 1), np.ones(1, np.float32), len(centres)).T.tocsr()
        sizes = members.sum(axis=1)
        kept = np.flatnonzero(sizes >= (MIN_MEMBERS if left < 2 else 1))
        means = diags_array(1 / sizes[kept]) @ members[kept]
        centres = means @ places
    return means


def _rounded(shares: Counts, totals: Integers) -> Counts:
    """Divide each row's total among its cells, so that every running sum is right to a half."""
    shares = canonical(shares)
    rows = np.repeat(np.arange(len(totals)), np.diff(shares.indptr))
    wanted = shares.data / shares.sum(axis=1)[rows] * totals[rows]
    shares.data = np.diff(np.rint(np.cumsum(wanted) + 1e-4), prepend=0)  # clear of exact halves
    return canonical(shares)
