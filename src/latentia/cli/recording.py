"""Give a command the options that write its methods paragraph and its record."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latentia.cli import terminal
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable, is_stream, replacing
from latentia.core.storage.inputs import protected

if TYPE_CHECKING:
    from latentia.records.record import Analysis, Outcome
    from latentia.views.results import Result

#: The options of recorded commands that name a file to write.
OUTPUTS = ("output", "plot")
_ADDED = {
    "methods": "Write a methods paragraph, with its references, as text.",
    "record": "Write a record in JSON, for latentia repeat.",
}

_kept: ContextVar[list[Outcome] | None] = ContextVar("kept", default=None)


def keep(result: Analysis, *tables: Result) -> None:
    """Hand over what a command has found, and any other tables that it made of that."""
    if (kept := _kept.get()) is not None:
        kept.append((result, *tables))


@contextmanager
def keeping() -> Iterator[list[Outcome]]:
    """Collect what commands hand over."""
    kept = _kept.get()
    token = _kept.set(kept := [] if kept is None else kept)
    try:
        yield kept
    finally:
        _kept.reset(token)


def recorded(command: Callable[..., None], name: str) -> Callable[..., None]:
    """Add ``--methods`` and ``--record`` to a command that calls :func:`keep`."""

    @wraps(command)
    def with_record(methods: Path | None, record: Path | None, **given: Any) -> None:
        settings = {key: value for key, value in given.items() if key != "context"}
        _check(settings, methods, record)
        with protected() as uses, keeping() as kept:
            command(**given)
            if methods:
                with replacing(methods) as stream:
                    stream.write(f"{kept[-1][0].methods()}\n".encode(errors="backslashreplace"))
                terminal.note(f"Wrote the methods to {methods}.")
            if record:
                from latentia.records.record import record_of, write

                write(record, record_of("command", name, settings, kept[-1], uses, record.parent))
                terminal.note(f"Wrote the record to {record}.")

    own = inspect.signature(command, eval_str=True).parameters.values()
    arguments = [each.replace(kind=each.KEYWORD_ONLY) for each in own]
    for added, about in _ADDED.items():
        kind = Annotated[Path | None, Option(help=about, rich_help_panel="For a paper")]
        keyword = inspect.Parameter.KEYWORD_ONLY
        arguments.append(inspect.Parameter(added, keyword, default=None, annotation=kind))
    with_record.__annotations__ = {each.name: each.annotation for each in arguments}
    vars(with_record)["__signature__"] = inspect.Signature(arguments)
    return with_record


def _check(settings: Mapping[str, Any], methods: Path | None, record: Path | None) -> None:
    """Refuse, before the work, what could not be written or could not be repeated."""
    taken = [settings[name].resolve() for name in OUTPUTS if settings.get(name)]
    for path in filter(None, (methods, record)):
        check_writable(path)
        if path.resolve() in taken:
            raise LatentiaError(f"{path}: is named for two outputs. Give each its own file.")
        taken.append(path.resolve())
    if record or _kept.get() is not None:  # which a repeat has set
        _refuse_pipes(settings)


def _refuse_pipes(settings: Mapping[str, Any]) -> None:
    """Refuse an input that cannot be read a second time."""
    from latentia.records.record import as_list

    values = (each for name in settings.keys() - OUTPUTS for each in as_list(settings[name]))
    for path in (each for each in values if isinstance(each, Path)):
        if is_stream(path) or (str(path) == "-" and not path.exists()):
            raise LatentiaError(f"{path}: a record cannot name a pipe. Save the data in a file.")
