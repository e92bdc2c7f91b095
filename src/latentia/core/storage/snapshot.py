"""Turn a fit's state into JSON values and arrays, and back, without changing a bit."""

import math
from typing import Any

import msgspec
import numpy as np

from latentia.core.arrays import Arrays

_LARGEST = 1e30  # no sound fit comes near it, and float32 can still add such numbers up


class Schema(msgspec.Struct, eq=False):
    """The keys and types of a part of a checkpoint. They belong to its format.

    A key that is added or renamed needs a new format version, and a step in :mod:`.migrations`.
    """


def flatten(tree: Any, arrays: Arrays) -> Any:
    """Return nested schemas, dicts, lists and numbers as JSON values, with arrays in ``arrays``."""
    if isinstance(tree, Schema):
        omits = tree.__struct_config__.omit_defaults
        tree = {each.encode_name: getattr(tree, each.name) for each in msgspec.structs.fields(tree)}
        tree = {name: value for name, value in tree.items() if value is not None or not omits}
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


def check_arrays(arrays: Arrays) -> None:
    """Refuse the types and the values that no fit holds."""
    for name, array in arrays.items():
        if array.dtype not in (np.float32, np.float64, np.uint16, np.int32, np.int64):
            raise ValueError(f"array {name} is of the type {array.dtype}")
        if not -_LARGEST < float(array.min(initial=0)) <= float(array.max(initial=0)) < _LARGEST:
            raise ValueError(f"array {name} has values out of range")


def rebuild(record: Any, arrays: Arrays) -> Any:
    """Undo :func:`flatten`. Schemas come back as dicts, and tuples as lists."""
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
