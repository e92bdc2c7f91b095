"""Model files: safetensors arrays and one JSON record, with a format version and a digest.

safetensors allows a header of 100 MB, which a large vocabulary passes. So the record's state, where
words and ids are, is a tensor of UTF-8 bytes. Version 1 kept it in the header.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from latentia.core.arrays import Arrays
from latentia.core.errors import LatentiaError, unreadable
from latentia.core.storage.atomic import is_stream, replacing, replacing_by_name
from latentia.core.storage.migrations import migrated
from latentia.core.storage.records import Stored

FORMAT_VERSION = 4
_FAULTS = (
    *(safetensors.SafetensorError, OSError, ValueError, LookupError),
    *(TypeError, AttributeError, RecursionError),
)
_LARGE = 1 << 25  # bytes, above which a second copy in memory would matter
_KEY = "latentia"  # the only metadata key: safetensors writes several in a random order
_STATE = "latentia.state"


def _canonical(value: object, escaped: bool = True) -> str:
    return json.dumps(
        value, ensure_ascii=escaped, sort_keys=True, separators=(",", ":"), allow_nan=False
    )


def _digest(record: dict[str, Any], arrays: Arrays) -> str:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    digest = hashlib.sha256(_canonical([record, layout]).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _contents(stored: Stored) -> tuple[Arrays, dict[str, str]]:
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: np.ascontiguousarray(array) for name, array in stored.arrays.items()}
    header = {"format_version": FORMAT_VERSION, "kind": stored.kind, "settings": stored.settings}
    header["digest"] = _digest(header | {"state": stored.state}, arrays)
    state = _canonical(stored.state, escaped=False).encode(errors="surrogatepass")
    return arrays | {_STATE: np.frombuffer(state, np.uint8)}, {_KEY: _canonical(header)}


def serialise(stored: Stored) -> bytes:
    """Return a model file's bytes. The same model always gives the same bytes."""
    return safetensors.numpy.save(*_contents(stored))


def write(path: Path, stored: Stored) -> None:
    """Write a model file. A large one goes to disk without a copy in memory."""
    arrays, metadata = _contents(stored)
    if is_stream(path) or sum(array.nbytes for array in arrays.values()) < _LARGE:
        with replacing(path) as stream:
            stream.write(safetensors.numpy.save(arrays, metadata))
        return
    with replacing_by_name(path) as draft:
        try:
            safetensors.numpy.save_file(arrays, draft, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error


def looks_like_one(start: bytes) -> bool:
    """Return whether a file begins as a model file does, after the length of its header."""
    return start[8:].startswith(b'{"__metadata__":{"%b":' % _KEY.encode())


def damaged(path: object, cause: object) -> LatentiaError:
    """Return the error for a file that does not hold a usable model."""
    return LatentiaError(
        f"{path}: not a Latentia model file, or a damaged one ({cause}). "
        "Restore it from a copy, or fit the model again."
    )


def _checked(name: object, open_parts: Callable[[], tuple[Any, Arrays]]) -> Stored:
    """Check the version and the digest of the metadata and arrays that ``open_parts`` gives."""
    try:
        metadata, arrays = open_parts()
        if not isinstance(record := json.loads((metadata or {}).get(_KEY, "null")), dict):
            raise ValueError("it has no Latentia record")
        version = record["format_version"]
        if not version > FORMAT_VERSION:
            if version > 1:
                record["state"] = json.loads(str(arrays.pop(_STATE).data, "utf-8", "surrogatepass"))
            if record.pop("digest") != _digest(record, arrays):
                raise ValueError("its contents do not match its digest")
            if not (isinstance(record["settings"], dict) and isinstance(record["state"], dict)):
                raise ValueError("its settings and its state must be JSON objects")
            stored = Stored(record["kind"], record["settings"], record["state"], arrays)
            return migrated(stored, version)
    except _FAULTS as error:
        raise damaged(name, error) from error
    raise LatentiaError(
        f"{name}: has format version {version}, and this Latentia reads up to {FORMAT_VERSION}. "
        "Upgrade Latentia."
    )


def read(path: Path) -> Stored:
    """Read a model file."""

    def open_parts() -> tuple[Any, Arrays]:
        with safetensors.safe_open(path, framework="numpy") as file:
            names = file.keys() if _KEY in (file.metadata() or {}) else []
            return file.metadata(), {name: file.get_tensor(name) for name in names}

    try:
        path.open("rb").close()
    except OSError as error:
        raise unreadable(path, error) from error
    return _checked(path, open_parts)


def deserialise(data: bytes) -> Stored:
    """Undo :func:`serialise`."""
    header = data[8 : 8 + int.from_bytes(data[:8], "little")]
    return _checked(
        "The pickle", lambda: (json.loads(header)["__metadata__"], safetensors.numpy.load(data))
    )
