"""A result that is one number for each of some things, such as topics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from latentia.views.results import Result
from latentia.views.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class Vector(Result, NDArrayOperatorsMixin):
    """Numbers that index, compute and print as a read-only array does. What comes of them is one.

    In the table they are the column ``name``, beside a row of ``labels`` for each.
    """

    array: NDArray[np.float64]
    name: str
    labels: Sequence[Mapping[str, Any]]

    def __post_init__(self) -> None:
        self.array.flags.writeable = False

    def to_table(self) -> Table:
        """Return a row for each number."""
        pairs = zip(self.labels, self.array.tolist(), strict=True)
        return Table.of({**row, self.name: value} for row, value in pairs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = _arrays(options["out"])
        return getattr(ufunc, method)(*_arrays(inputs), **options)

    def _not_in_place(self, other: object) -> Any:
        """Have ``x -= y`` mean ``x = x - y``, as it does for any frozen value."""
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __imatmul__ = __ipow__ = _not_in_place
    __itruediv__ = __ifloordiv__ = __imod__ = _not_in_place

    def __getattr__(self, name: str) -> Any:
        """Offer the array's methods, such as ``mean`` and ``tolist``."""
        if name.startswith("_") or name == "array":  # which unpickling asks for before it is set
            raise AttributeError(name)
        return getattr(self.array, name)

    def __getitem__(self, key: Any) -> Any:
        return self.array[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.array)

    def __len__(self) -> int:
        return len(self.array)

    def __repr__(self) -> str:
        return repr(self.array)

    def __str__(self) -> str:
        return str(self.array)


def _arrays(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(each.array if isinstance(each, Vector) else each for each in values)
