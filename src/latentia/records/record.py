"""The record of an analysis, as a JSON file. It holds no document's text or id."""

import os
import platform
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, TypeAlias

import msgspec

import latentia
from latentia.core.errors import LatentiaError, listed, unreadable
from latentia.core.methods import Methods
from latentia.core.storage.atomic import replacing
from latentia.core.storage.inputs import Uses
from latentia.records import digests
from latentia.views.results import Result

_FORMAT_VERSION = 1
_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "scikit-learn")
#: The settings that say where and how work runs, and change no result. A record neither keeps nor
#: obeys them: a cluster's address, above all, would let its owner run code here.
OF_A_MACHINE = frozenset(
    {"checkpoint", "client", "device", "n_jobs", "resume", "scheduler", "threads"}
)


class Analysis(Protocol):
    """A result or a fitted topic model."""

    def methods(self) -> Methods:
        """Return what was done."""


#: What an analysis found, and any other tables that were made of it.
Outcome: TypeAlias = tuple[Analysis, *tuple[Result, ...]]


class Record(msgspec.Struct, frozen=True):
    """What was done, to what, and with what result.

    Paths are relative to the record's folder, so that the two can move together. Among the
    ``settings``, a path is written as ``{"path": ...}``.
    """

    latentia_record: int
    made_by: Literal["command", "function"]
    analysis: str
    software: dict[str, str]
    settings: dict[str, Any]
    #: The SHA-256 of each file or folder that was read, and of each argument that was in memory.
    files: dict[str, str]
    arguments: dict[str, str]
    #: Of each file that was written, by which one record's model is found in another's.
    outputs: dict[str, str]
    methods: str
    results: Annotated[digests.Results, msgspec.Meta(min_length=1)]


def record_of(
    made_by: Literal["command", "function"],
    analysis: str,
    settings: Mapping[str, Any],
    outcome: Outcome,
    uses: Uses,
    folder: Path,
    arguments: dict[str, str] | None = None,
) -> Record:
    """Describe a finished analysis, for a file in ``folder``."""
    read = digests.of_files(uses)
    given = {name: value for name, value in settings.items() if name not in OF_A_MACHINE}
    # A setting such as keep_words is text that may be a file's name.
    typed = [each for value in given.values() for each in as_list(value) if isinstance(each, Path)]
    named = read.keys() - set(map(digests.place_of, typed))

    def stored(value: Any) -> Any:
        is_name = isinstance(value, str) and os.path.exists(value)  # noqa: PTH110 (never raises)
        if isinstance(value, os.PathLike) or (is_name and digests.place_of(Path(value)) in named):
            return {"path": _relative(Path(value), folder)}
        return value

    software = {"latentia": latentia.__version__, "python": platform.python_version()}
    software |= {name: version(name) for name in _LIBRARIES}
    software["platform"] = f"{platform.system()} {platform.machine()}"
    written = filter(Path.is_file, sorted(uses.written))
    return Record(
        _FORMAT_VERSION,
        made_by,
        analysis,
        software,
        {name: _each(stored, value) for name, value in given.items()},
        {_relative(path, folder): digest for path, digest in read.items()},
        arguments or {},
        {path.name: digests.of_file(path) for path in written},
        str(outcome[0].methods()),
        digests.of_results(outcome, uses),
    )


def as_list(value: Any) -> list[Any]:
    """Return the values of a setting that may have one or several."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _each(change: Callable[[Any], Any], value: Any) -> Any:
    return [change(each) for each in value] if isinstance(value, list | tuple) else change(value)


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # on another drive, it stays absolute
        path = Path(os.path.relpath(digests.place_of(path), folder.resolve()))
    return path.as_posix()


def settings_of(record: Record, path: Path) -> dict[str, Any]:
    """Return the settings of the record at a path, with their own paths as seen from here."""
    if refused := sorted(record.settings.keys() & OF_A_MACHINE):
        raise LatentiaError(
            f"{path}: sets {listed(refused)}, which no record may. Take that out of the file."
        )

    def restored(value: Any) -> Any:
        is_path = isinstance(value, dict) and list(value) == ["path"]
        return path.parent / str(value["path"]) if is_path else value

    return {name: _each(restored, value) for name, value in record.settings.items()}


def write(path: Path, record: Record) -> None:
    """Write a record as JSON for people to read."""
    with replacing(path) as stream:
        stream.write(msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def read(path: Path) -> Record:
    """Read a record, and check its layout."""
    try:
        fields = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        if fields.get("latentia_record", _FORMAT_VERSION) != _FORMAT_VERSION:
            raise ValueError("a later release of Latentia wrote it")
        return msgspec.convert(fields, Record)
    except OSError as error:
        raise unreadable(path, error) from error
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise LatentiaError(
            f"{path}: cannot be read as the record of an analysis ({error}). Give the JSON file as "
            "the analysis wrote it."
        ) from error
