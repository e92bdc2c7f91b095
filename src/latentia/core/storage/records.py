"""Types and ranges for the layouts of what a model file records.

A digest shows that a file is whole, not that Latentia wrote it. So each family holds a record to
its layout before any of it is used. Keys that a layout does not name are kept, and ignored.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from latentia.core.arrays import Arrays

Count = Annotated[int, Meta(ge=0, le=2**62)]
Size = Annotated[int, Meta(ge=1, le=2**62)]
Amount = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1.001)]  # sums of float32 may pass 1


@dataclass(frozen=True)
class Stored:
    """Everything that a model file, a checkpoint or an index of shards holds."""

    kind: str
    settings: dict[str, Any]
    state: dict[str, Any]
    arrays: Arrays


def check_record(name: str, record: Any, layout: Any) -> Any:
    """Hold a part of a file's state to its layout. An error names the place."""
    try:
        return msgspec.convert(record, layout)
    except msgspec.ValidationError as error:
        raise ValueError(f"in {name}: {error}".replace("`$", f"`{name}")) from None
