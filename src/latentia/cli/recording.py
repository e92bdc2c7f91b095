"""Give a command the options that write its methods paragraph and its record."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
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
OUTPUTS = ("output", "plot", "write_texts")
_ADDED = {
    "methods": "Write a methods paragraph, with its references, as text.",
    "record": "Write a record in JSON, for latentia repeat.",
}


@dataclass
class Keeper:
    """What a command has found. One that ``is_recorded`` must be safe to run from a record."""

    is_recorded: bool
    outcome: Outcome | None = None

    def kept(self, name: str) -> Outcome:
        """Return what the command handed over."""
        if self.outcome is None:
            raise LatentiaError(
                f"{name} has no methods paragraph or record for this kind of model. Leave out "
                "--methods and --record."
            )
        return self.outcome


_keeper: ContextVar[Keeper | None] = ContextVar("keeper", default=None)


def keep(result: Analysis, *tables: Result) -> None:
    """Hand over what a command has found, and any other tables that it made of that."""
    if keeper := _keeper.get():
        keeper.outcome = (result, *tables)


def refuse_code(name: str) -> None:
    """Refuse to run a user's own code for a record, or from one."""
    if (keeper := _keeper.get()) and keeper.is_recorded:
        raise LatentiaError(f"{name}: is code, which a record may not run. Name only model files.")


@contextmanager
def keeping(is_recorded: bool) -> Iterator[Keeper]:
    """Collect what a command hands over. Within a repeat, that goes to the repeat."""
    token = _keeper.set(keeper := _keeper.get() or Keeper(is_recorded))
    try:
        yield keeper
    finally:
        _keeper.reset(token)


def recorded(command: Callable[..., None], name: str) -> Callable[..., None]:
    """Add ``--methods`` and ``--record`` to a command that calls :func:`keep`."""

    @wraps(command)
    def with_record(methods: Path | None, record: Path | None, **given: Any) -> None:
        settings = {key: value for key, value in given.items() if key != "context"}
        with protected() as uses, keeping(record is not None) as keeper:
            _check_outputs(settings, methods, record)
            if keeper.is_recorded:
                _refuse_pipes(settings)
            command(**given)
            if methods:
                paragraph = f"{keeper.kept(name)[0].methods()}\n"
                with replacing(methods) as stream:
                    stream.write(paragraph.encode(errors="backslashreplace"))
                terminal.note(f"Wrote the methods to {methods}.")
            if record:
                from latentia.records.record import record_of, write

                made = record_of("command", name, settings, keeper.kept(name), uses, record.parent)
                write(record, made)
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


def _check_outputs(settings: Mapping[str, Any], methods: Path | None, record: Path | None) -> None:
    """Refuse, before the work, what could not be written."""
    taken = [settings[name].resolve() for name in OUTPUTS if settings.get(name)]
    for path in filter(None, (methods, record)):
        check_writable(path)
        if path.resolve() in taken:
            raise LatentiaError(f"{path}: is named for two outputs. Give each its own file.")
        taken.append(path.resolve())


def _refuse_pipes(settings: Mapping[str, Any]) -> None:
    """Refuse an input that cannot be read a second time."""
    from latentia.records.record import as_list

    values = (each for name in settings.keys() - OUTPUTS for each in as_list(settings[name]))
    for path in (each for each in values if isinstance(each, Path)):
        if is_stream(path) or (str(path) == "-" and not path.exists()):
            raise LatentiaError(f"{path}: a record cannot name a pipe. Save the data in a file.")
