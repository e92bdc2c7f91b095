"""Ridge regressions of every row, or every column, on the other side's vectors.

A line is a row or a column. With the features Z of its entries, their targets t and a ridge ρ,

    mean = (ZᵀZ + ρI)⁻¹ (Zᵀt + ρ·prior),   draw ~ N(mean, wρ (ZᵀZ + ρI)⁻¹)

which is the posterior under the prior N(prior, wI) and noise of variance wρ. A line with few
entries is solved through ZZᵀ + ρI instead, and drawn as in Bhattacharya, Chakraborty and Mallick
(2016). So the cost follows the entries, however unevenly they lie. It is in single precision.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from latentia.core.arrays import WIDTH, Floats, Integers, offsets, padded, padded_zeros
from latentia.core.compute.jit import kernel, subroutine
from latentia.core.compute.simd import fill, load, prefetch, store, total
from latentia.core.compute.threads import ThreadPool, shards
from latentia.matrices.algebra.sparse import multiply_into
from latentia.matrices.entries import Entries

_SHARD_COST, _LINE_COST = 60_000, 20  # in entries; a shard outweighs handing it to a thread
_BLOCK = 128  # entries whose features stay in the nearest cache
_AHEAD = 12  # entries between prefetching features and using them
_STEP = np.repeat(np.array([0, 1], np.float32), WIDTH)  # a slice of it masks the first lanes


class Design(NamedTuple):
    """What the other side gives an entry: its target is (value − shift) × weight."""

    #: Padded with at least one zero, and already multiplied by the weights.
    features: Floats
    shifts: Floats
    weights: Floats
    #: What is added to each entry's squared error, before it is weighted.
    floor: float = 0.0


class Regressions(NamedTuple):
    """Each line's mean, and its draw: the mean again, if none was asked for."""

    means: Floats
    draws: Floats
    #: The draw's squared error, and its squared distance from the prior's mean.
    squares: Floats
    distances: Floats


class Drawing(NamedTuple):
    """The seed of the draws, and each line's w. Lines that are ``alike`` get the same normals."""

    seed: int
    scales: Floats
    alike: bool = False


@dataclass(frozen=True)
class Lines:
    """A matrix's entries, line by line."""

    starts: Integers
    indices: Integers
    values: Floats
    n_others: int

    @classmethod
    def of(cls, entries: Entries) -> Lines:
        """Lay out entries that are in order."""
        starts = offsets(np.bincount(entries.rows, minlength=entries.shape[0]))
        indices, values = entries.columns.astype(np.int32), entries.values.astype(np.float32)
        return cls(starts, indices, values, entries.shape[1])

    @classmethod
    def both(cls, entries: Entries) -> tuple[Lines, Lines]:
        """Lay them out row by row, and column by column."""
        rows = cls.of(entries)
        starts = rows.starts.astype(np.int32) if len(rows.values) < 2**31 else rows.starts
        turned = scipy.sparse.csr_array((rows.values, rows.indices, starts), entries.shape).tocsc()
        indices = turned.indices.astype(np.int32, copy=False)
        return rows, cls(turned.indptr.astype(np.int64), indices, turned.data, entries.shape[0])

    def ones(self) -> Lines:
        """Return the matrix that has a one for each entry."""
        return replace(self, values=np.ones_like(self.values))

    @cached_property
    def counts(self) -> Integers:
        """Each line's number of entries."""
        return np.diff(self.starts)

    @cached_property
    def _shards(self) -> list[slice]:
        return shards(self.counts + _LINE_COST, _SHARD_COST)

    def times(self, table: Floats, workers: ThreadPool) -> Floats:
        """Return ``matrix @ table``."""
        if len(table) != self.n_others:
            raise ValueError("its vectors do not fit the matrix")
        block = padded(table)
        result = padded_zeros(len(self.counts), table.shape[1], np.float32)
        layout = self.indices, self.values, block
        workers.each(
            lambda at: multiply_into(self.starts[at.start :], *layout, result[at]), self._shards
        )
        return result[:, : table.shape[1]]

    def regress(
        self,
        design: Design,
        size: int,
        priors: Floats,
        ridges: Floats,
        workers: ThreadPool,
        drawing: Drawing | None = None,
    ) -> Regressions:
        """Solve for the first ``size`` features, and make any ``drawing``."""
        n_lines = len(self.counts)
        width = design.features.shape[1]
        tables = *design[:3], priors, ridges, drawing.scales if drawing else ridges
        shapes = [each.shape for each in tables]
        others = [(self.n_others, width), (self.n_others,), (self.n_others,)]
        own = [(n_lines, width), (n_lines,), (n_lines,)]
        if shapes != others + own or width % WIDTH or size >= width:
            raise ValueError("its vectors do not fit the matrix")  # which the kernel trusts
        given = [np.ascontiguousarray(each, np.float32) for each in tables]
        means = np.empty((n_lines, width), np.float32)
        draws = np.empty_like(means) if drawing else means
        squares, distances = np.empty((2, n_lines), np.float32)
        few = 2 * size // 3
        settings = np.float32(design.floor), size, few, int(not (drawing and drawing.alike))

        def work(at: slice) -> None:
            normals: Floats = np.zeros(0, np.float32)
            counts = self.counts[at]
            if drawing and drawing.alike:
                normals = _normals([drawing.seed], 2 * size)
            elif drawing:
                n_normals = size * len(counts) + counts[counts <= few].sum()
                normals = _normals([drawing.seed, at.start], n_normals)
            layout = self.starts[at.start :], self.indices, self.values
            parts = (each[at] for each in (*given[3:], means, draws, squares, distances))
            room = padded_zeros(_BLOCK, width, np.float32)
            system = padded_zeros(width, width, np.float32), padded_zeros(3, width, np.float32)
            arguments: list[Any] = [*layout, *given[:3], *parts, normals, *settings, room, *system]
            _regress(*arguments)

        workers.each(work, self._shards)
        return Regressions(means, draws, squares, distances)


def _normals(seed: list[int], count: int) -> Floats:
    """Return at least so many by Box and Muller's method, which vector instructions make quick."""
    radii, angles = np.random.default_rng(seed).random((2, (count + 1) // 2), np.float32)
    radii, angles = np.sqrt(-2 * np.log(1 - radii)), 2 * np.pi * angles
    return np.concatenate([radii * np.cos(angles), radii * np.sin(angles)])


@subroutine
def _dot(first: Floats, row: int, second: Floats, other: int) -> float:
    width, sums = first.shape[1], fill(np.float32(0))
    for k in range(0, width, WIDTH):
        sums = sums + load(first, row * width + k) * load(second, other * width + k)
    result: float = total(sums)
    return result


@subroutine
def _add(target: Floats, row: int, factor: float, source: Floats, other: int) -> None:
    width = target.shape[1]
    for k in range(0, width, WIDTH):
        at = row * width + k
        store(target, at, load(target, at) + fill(factor) * load(source, other * width + k))


@subroutine
def _add_gram(block: Floats, n_entries: int, size: int, gram: Floats) -> None:
    """Add Zᵀ[Z t] to the upper triangle, eight of its rows at a time, which stay in registers."""
    width, flat = block.shape[1], block.reshape(-1)
    for top in range(0, size, 8):
        for k in range(top - top % WIDTH, size + 1, WIDTH):
            a = b = c = d = e = f = g = h = fill(np.float32(0))
            for n in range(n_entries):
                z, at = load(block, n * width + k), n * width + top
                a, b = a + fill(flat[np.uint64(at)]) * z, b + fill(flat[np.uint64(at + 1)]) * z
                c, d = c + fill(flat[np.uint64(at + 2)]) * z, d + fill(flat[np.uint64(at + 3)]) * z
                e, f = e + fill(flat[np.uint64(at + 4)]) * z, f + fill(flat[np.uint64(at + 5)]) * z
                g, h = g + fill(flat[np.uint64(at + 6)]) * z, h + fill(flat[np.uint64(at + 7)]) * z
            at = top * width + k
            for sums in (a, b, c, d, e, f, g, h):
                store(gram, at, load(gram, at) + sums)
                at += width


@subroutine
def _factor(gram: Floats, ridge: float, size: int, n_sides: int, sides: Floats) -> None:
    """Turn [G b] into [R R⁻ᵀb], where RᵀR = G + ρI, and b is one column or two.

    The first and the last of R⁻ᵀb go to ``sides``, and then the inverse of R's diagonal.
    """
    width, flat, zero = gram.shape[1], gram.reshape(-1), np.float32(0)
    for j in range(size):
        first, inverse = j - j % WIDTH, zero
        for k in range(first, size + n_sides, WIDTH):
            even, odd = load(gram, j * width + k), fill(zero)
            for i in range(0, (j - 1) * width, 2 * width):
                even = even + fill(-flat[np.uint64(i + j)]) * load(gram, i + k)
                odd = odd + fill(-flat[np.uint64(i + width + j)]) * load(gram, i + width + k)
            if j % 2:
                i = (j - 1) * width
                even = even + fill(-flat[np.uint64(i + j)]) * load(gram, i + k)
            row = even + odd
            if k == first:
                store(gram, j * width + k, row)
                # Only rounding could take a pivot below the ridge.
                inverse = np.float32(1) / np.sqrt(max(gram[j, j], zero) + ridge)
                row = row * load(_STEP, WIDTH - 1 - j + first)
            store(gram, j * width + k, row * fill(inverse))
        sides[0, j], sides[1, j], sides[2, j] = gram[j, size], gram[j, size + n_sides - 1], inverse


@subroutine
def _substitute(root: Floats, size: int, sides: Floats) -> None:
    """Multiply two vectors by R⁻¹, given what :func:`_factor` leaves."""
    for j in range(size - 1, -1, -1):
        sides[0, j] = mean = sides[0, j] * sides[2, j]
        sides[1, j] = draw = sides[1, j] * sides[2, j]
        for i in range(np.uint64(j)):
            above = root[i, np.uint64(j)]
            sides[0, i] -= above * mean
            sides[1, i] -= above * draw


@kernel
def _regress(  # noqa: C901
    starts: Integers,
    indices: Integers,
    values: Floats,
    features: Floats,
    shifts: Floats,
    weights: Floats,
    priors: Floats,
    ridges: Floats,
    scales: Floats,
    means: Floats,
    draws: Floats,
    squares: Floats,
    distances: Floats,
    normals: Floats,
    floor: float,
    size: int,
    few: int,
    stride: int,
    block: Floats,
    gram: Floats,
    sides: Floats,
) -> None:
    width, drawing, used, zero = features.shape[1], len(normals) > 0, 0, fill(np.float32(0))
    last, flat = len(indices) - 1, block.reshape(-1)
    for line in range(len(means)):
        start, stop, ridge, square = starts[line], starts[line + 1], ridges[line], 0.0
        count, is_short = stop - start, stop - start <= few
        reach, spread = np.sqrt(scales[line]), np.sqrt(scales[line] * ridge)
        for k in range(0, (count if is_short else width) * width, WIDTH):
            store(gram, k, zero)
        for k in range(line * width, (line + 1) * width, WIDTH):
            store(means, k, load(priors, k))
            store(draws, k, load(priors, k))
        if is_short:
            for j in range(size * drawing):
                draws[line, j] += reach * normals[used + j]
            for n in range(count):
                other = indices[start + n]
                target = (values[start + n] - shifts[other]) * weights[other]
                noise = spread * normals[used + size + n] if drawing else np.float32(0)
                gram[n, count] = target - _dot(features, other, means, line)
                gram[n, count + 1] = target + noise - _dot(features, other, draws, line)
                block[n, 0], square = noise, square + floor * weights[other] ** 2
                for m in range(n + 1):
                    gram[m, n] = _dot(features, other, features, indices[start + m])
        else:
            for first in range(start, stop, _BLOCK):
                n_entries, part = min(_BLOCK, stop - first), np.float32(0)
                for n in range(n_entries):
                    at = np.uint64(first + n)
                    other = np.uint32(indices[at])
                    ahead = indices[np.uint64(min(first + n + _AHEAD, last))]
                    for k in range(0, width, WIDTH):
                        prefetch(features, ahead * width + k)
                        store(block, n * width + k, load(features, np.int64(other) * width + k))
                    weight = weights[other]
                    flat[np.uint64(n * width + size)] = target = (
                        values[at] - shifts[other]
                    ) * weight
                    part += target * target + floor * weight * weight
                _add_gram(block, n_entries, size, gram)
                square += float(part)
            for j in range(size):
                gram[j, size] += ridge * priors[line, j]
        _factor(gram, ridge, count if is_short else size, 1 + is_short, sides)
        # The least penalised error is tᵀt + ρ‖prior‖² − ‖R⁻ᵀb‖². A draw's noise adds its square.
        for j in range(0 if is_short else size):
            noise = spread * normals[used + j] if drawing else np.float32(0)
            square += ridge * priors[line, j] ** 2 - np.float64(sides[0, j]) ** 2 + noise**2
            sides[1, j] += noise
        _substitute(gram, count if is_short else size, sides)
        for j in range(0 if is_short else size):
            means[line, j], draws[line, j] = sides[0, j], sides[1, j]
            square -= ridge * (sides[1, j] - priors[line, j]) ** 2
        for n in range(count * is_short):
            _add(means, line, sides[0, n], features, indices[start + n])
            if drawing:
                _add(draws, line, sides[1, n], features, indices[start + n])
            square += (ridge * sides[1, n] - block[n, 0]) ** 2
        sums = zero
        for k in range(line * width, (line + 1) * width, WIDTH):
            move = load(draws, k) + fill(np.float32(-1)) * load(priors, k)
            sums = sums + move * move
        squares[line], distances[line] = max(square, 0.0), total(sums)
        used += stride * (size + count * is_short)
