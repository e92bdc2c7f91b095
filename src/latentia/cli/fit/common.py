"""The steps that every ``latentia fit`` command takes."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from latentia.cli import descriptions, terminal
from latentia.core.storage.atomic import is_stream

_FLAGS = {
    "n_components": "topics",
    "n_draws": "draws",
    "offsets": "no-offsets",
    "accelerate": "plain",
}


def set_known(model: Any, **settings: Any) -> list[str]:
    """Apply the settings that are not None. Return the names of those that the model lacks."""
    given, known = {n: v for n, v in settings.items() if v is not None}, model.get_params()
    model.set_params(**{name: value for name, value in given.items() if name in known})
    return [name for name in given if name not in known]


def configured(context: typer.Context, settings: dict[str, Any], **where_known: Any) -> Any:
    """Return the model that the subcommand names, and warn of ``settings`` that it lacks."""
    from latentia.loading import model_class

    kind = str(context.info_name)
    model = model_class(kind)()
    set_known(model, **where_known)
    for name in set_known(model, **settings):
        flag = _FLAGS.get(name, name.replace("_", "-"))
        terminal.note(f"Warning: {kind} has no use for --{flag}, so it is ignored.")
    return model


def checkpoint_for(output: Path, *inputs: Path | None) -> Path | None:
    """Check the output, and return where its fit keeps a checkpoint. A pipe has none."""
    from latentia.cli.files import check_output

    check_output(output, *inputs)
    descriptor = output.parent in (Path("/dev"), Path("/dev/fd")) or output.is_relative_to("/proc")
    if is_stream(output) or descriptor:
        return None
    check_output(checkpoint := Path(f"{output}.checkpoint"), *inputs)
    return checkpoint


@contextmanager
def timed() -> Iterator[None]:
    """Say how long a fit took."""
    start = time.perf_counter()
    yield
    terminal.note(f"Fitted in {time.perf_counter() - start:.1f} s.")


def deliver(model: Any, output: Path, json: bool, checkpoint: Path | None = None) -> None:
    """Save the model, then delete its checkpoint, and print what the fit found."""
    model.save(output)
    if checkpoint is not None:
        checkpoint.unlink(missing_ok=True)
    terminal.note(f"Saved {output}.")
    description = descriptions.of(model, n_words=10, n_documents=3 if json else 0)
    (terminal.print_json if json else descriptions.say_result)(description)
