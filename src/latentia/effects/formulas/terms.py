"""The design matrix of a formula: its columns' names, its rows, and their means."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from latentia.core.arrays import Floats, offsets
from latentia.core.errors import LatentiaError
from latentia.effects.formulas.factors import Factor, constant
from latentia.effects.formulas.parsing import INTERCEPT, MAX_LEVELS, Formula
from latentia.effects.regression.basis import Grouping

_MAX_TERMS = MAX_LEVELS + 100  # the largest label, and room for covariates beside it
_LEAST_LOCAL = 24  # columns, below which it is as quick to keep them all dense


@dataclass(frozen=True)
class Coded:
    """A factor in one of its codings."""

    factor: Factor
    reduced: bool

    @cached_property
    def names(self) -> list[str]:
        """The names of its columns."""
        return self.factor.names(self.reduced)


@dataclass(frozen=True)
class Block:
    """The products of some factors' columns, with the first factor's changing fastest."""

    parts: tuple[Coded, ...]

    @property
    def factors(self) -> frozenset[Factor]:
        """Its factors, in whichever coding."""
        return frozenset(part.factor for part in self.parts)

    @property
    def width(self) -> int:
        """The number of its columns."""
        return math.prod(len(part.names) for part in self.parts)

    def names(self) -> list[str]:
        """Return the names of its columns."""
        every = product(*(part.names for part in reversed(self.parts)))
        return [":".join(reversed(names)) or INTERCEPT for names in every]

    def matrix(self, table: Mapping[str, Any], n_rows: int) -> csr_array:
        """Return its columns for a table's rows."""
        matrices = [part.factor.matrix(table, part.reduced) for part in self.parts]
        return reduce(_products, matrices) if matrices else csr_array(np.ones((n_rows, 1)))

    def without(self, factors: frozenset[Factor]) -> "Block":
        """Return the products of its other factors."""
        return Block(tuple(part for part in self.parts if part.factor not in factors))

    def joined(self, chosen: Mapping[Factor, Floats], rest: Floats) -> Floats:
        """Return its rows, given those of some factors and those of the block without them."""
        widths = [len(part.names) for part in self.parts]
        places = np.unravel_index(np.arange(self.width), widths, order="F") if widths else ()
        rows = np.ones((1, self.width))
        in_rest = np.zeros(self.width, np.int64)
        stride = 1
        for part, place, width in zip(self.parts, places, widths, strict=True):
            if part.factor in chosen:
                rows = rows * chosen[part.factor][:, place]
            else:
                in_rest += stride * place
                stride *= width
        return np.asarray(rows * rest[:, in_rest])


def _products(first: csr_array, second: csr_array) -> csr_array:
    """Return the product of every column of one matrix with every column of another."""
    n_first, n_second = np.diff(first.indptr), np.diff(second.indptr)
    starts = offsets(n_first.astype(np.int64) * n_second)
    rows = np.repeat(np.arange(len(n_first)), np.diff(starts))
    b, a = np.divmod(np.arange(starts[-1]) - starts[rows], n_first[rows])
    a += first.indptr[rows]
    b += second.indptr[rows]
    columns = first.indices[a] + first.shape[1] * second.indices[b]
    shape = first.shape[0], first.shape[1] * second.shape[1]
    return csr_array((first.data[a] * second.data[b], columns, starts), shape)


class Terms:
    """A formula, with the levels and knots that a table with no missing value gives it.

    Attributes
    ----------
    formula : Formula
    table : dict of columns
    names : list of str
        Of the design matrix's columns.
    factors : list of Factor
    blocks : list of Block
        The columns, in order.
    """

    def __init__(self, formula: Formula, table: Mapping[str, Any], n_rows: int) -> None:
        for name, cells in table.items():
            if len(pd.unique(cells)) == 1:
                raise constant(name)
        self.formula = formula
        self.table = table
        self._n_rows = n_rows
        self.factors = [Factor(formula, each, table, n_rows) for each in formula.expressions]
        self.blocks = _blocks(formula.terms, self.factors)
        self._check_size()
        self.names = [name for block in self.blocks for name in block.names()]

    def _check_size(self) -> None:
        for block in self.blocks:
            n_cells = math.prod(len(each.levels) for each in block.factors if each.levels)
            if n_cells > MAX_LEVELS:
                name = ":".join(part.factor.name for part in block.parts)
                raise LatentiaError(
                    f"The interaction {name} has {n_cells:,} combinations of labels, and the limit "
                    f"is {MAX_LEVELS:,}. Group some labels, or join the columns with + instead."
                )
        n_terms = sum(block.width for block in self.blocks)
        if n_terms > _MAX_TERMS:
            widest = max(self.blocks[::-1], key=lambda block: block.width)
            raise LatentiaError(
                f"The formula has {n_terms:,} terms, and the limit is {_MAX_TERMS:,}. "
                f"{':'.join(part.factor.name for part in widest.parts)} has {widest.width:,} of "
                "them. Group some labels, or leave an interaction out."
            )
        if n_terms >= self._n_rows:
            raise LatentiaError(
                f"{self._n_rows:,} documents are too few for {n_terms:,} terms. Use fewer terms."
            )

    def matrix(self) -> csr_array:
        """Return the design matrix."""
        blocks = [block.matrix(self.table, self._n_rows) for block in self.blocks]
        matrix = hstack(blocks, format="csr")
        if len(odd := matrix.indices[~np.isfinite(matrix.data)]):
            raise LatentiaError(
                f"The term {self.names[odd[0]]!r} is too large to compute. Rescale its columns."
            )
        return matrix

    def grouping(self) -> Grouping | None:
        """Find the labels whose cells account for the most columns, if those are many."""
        spanned: dict[frozenset[Factor], dict[Block, None]] = {}
        for block in self.blocks:
            for labels, numbers in self._pieces(block):
                spanned.setdefault(labels, {})[numbers] = None

        def n_columns(labels: frozenset[Factor]) -> int:
            n_cells = math.prod(len(each.levels or ()) for each in labels)
            return n_cells * sum(numbers.width for numbers in spanned[labels])

        best = max(filter(None, spanned), key=n_columns, default=None)
        if best is None or n_columns(best) < _LEAST_LOCAL:
            return None
        codes = [each.codes(self.table) for each in self.factors if each in best]
        cells = np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()
        values = hstack([numbers.matrix(self.table, self._n_rows) for numbers in spanned[best]])
        is_local = [
            all(labels <= best and numbers in spanned[best] for labels, numbers in self._pieces(b))
            for b in self.blocks
        ]
        others = np.flatnonzero(~np.repeat(is_local, [block.width for block in self.blocks]))
        return Grouping(cells, values.toarray(), others)

    def _pieces(self, block: Block) -> list[tuple[frozenset[Factor], Block]]:
        """Return the products of reduced factors that a block spans, each as labels and numbers."""
        choices = [
            (part.factor, None)
            if part.factor.spans_intercept and not part.reduced
            else [part.factor]
            for part in block.parts
        ]
        pieces = []
        for chosen in product(*choices):
            own = [each for each in self.factors if each in chosen]
            numbers = (
                Coded(each, each.spans_intercept) for each in own if not each.has_every_level
            )
            labels = frozenset(each for each in own if each.has_every_level)
            pieces.append((labels, Block(tuple(numbers))))
        return pieces


def _blocks(terms: Sequence[tuple[int, ...]], factors: Sequence[Factor]) -> list[Block]:
    """Ask formulaic which factors to reduce, on a stand-in table that takes no memory."""
    stand_in = {
        f"f{place}": pd.Categorical(["a", "b"]) if factor.spans_intercept else [0.0, 1.0]
        for place, factor in enumerate(factors)
    }
    spelled = [":".join(f"f{place}" for place in term) or "1" for term in terms]
    formula = formulaic.Formula(" + ".join(["0", *spelled]))
    structure = formula.get_model_matrix(pd.DataFrame(stand_in, range(2))).model_spec.structure
    return [
        Block(tuple(Coded(factors[int(f.factor.expr[1:])], f.reduced) for f in scoped.factors))
        for term in structure
        for scoped in term.scoped_terms
    ]
