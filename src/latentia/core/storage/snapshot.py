"""Turn a fit's state into JSON values and arrays, and back, without changing a bit."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def flatten(tree: Any, arrays: Arrays) -> Any:
    """Return nested dicts, lists, numbers and arrays as JSON values. Arrays go into ``arrays``."""
    if isinstance(tree, dict):
        return {name: flatten(value, arrays) for name, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [flatten(value, arrays) for value in tree]
    if isinstance(tree, np.ndarray):
        turned = not tree.flags.c_contiguous and tree.flags.f_contiguous  # BLAS rounds by layout
        arrays[name := str(len(arrays))] = tree.T if turned else tree
        return {"$array": name, "turned": turned}
    value = tree.item() if isinstance(tree, np.generic) else tree
    return (
        {"$float": str(value)} if isinstance(value, float) and not math.isfinite(value) else value
    )


def rebuild(record: Any, arrays: Arrays) -> Any:
    """Undo :func:`flatten`. Tuples come back as lists."""
    if isinstance(record, list):
        return [rebuild(value, arrays) for value in record]
    if not isinstance(record, dict):
        return record
    if "$array" in record:
        array = np.require(arrays[record["$array"]], requirements="W")
        return array.T if record["turned"] else array
    if "$float" in record:
        return float(record["$float"])
    return {name: rebuild(value, arrays) for name, value in record.items()}


def attributes(owner: object, names: str) -> dict[str, Any]:
    """Return some of an object's attributes, named with spaces between."""
    return {name: getattr(owner, name) for name in names.split()}


def put_back(owner: object, names: str, state: dict[str, Any]) -> None:
    """Undo :func:`attributes`."""
    vars(owner).update({name: state[name] for name in names.split()})
