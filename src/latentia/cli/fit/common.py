"""The steps that every ``latentia fit`` command takes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from latentia import registry
from latentia.cli import families, files, terminal
from latentia.cli.requests import View
from latentia.core.errors import LatentiaError
from latentia.core.interface import require
from latentia.core.storage.atomic import check_writable, is_stream

if TYPE_CHECKING:
    from latentia.core.estimator import Estimator

Model = TypeVar("Model")


def _is_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def configured(
    context: typer.Context,
    family: Callable[..., Model],
    settings: dict[str, Any],
    seed: int,
    threads: int | None,
) -> Model:
    """Return the model that the subcommand names, and warn of ``settings`` that it lacks.

    For the rest of the command, a resumed fit knows which options were typed.
    """
    from latentia.core.resuming import knowing_given

    given = {name: _is_typed(context, name) for name in context.params}
    context.with_resource(knowing_given(given | {"random_state": given["seed"]}))
    kind = str(context.info_name)
    model = registry.model_class(kind)()
    files.set_known(model, random_state=seed, n_jobs=threads)
    for name in files.set_known(model, **settings):
        option = next(each for each in context.command.params if each.name == name)
        flag = (option.secondary_opts or option.opts)[0]
        terminal.note(f"Warning: {kind} has no use for {flag}, so it is ignored.")
    return require(model, family)


def checkpoint_for(output: Path) -> Path | None:
    """Check the output, and return where its fit keeps a checkpoint. A pipe has none."""
    check_writable(output)
    descriptor = output.parent in (Path("/dev"), Path("/dev/fd")) or output.is_relative_to("/proc")
    if is_stream(output) or descriptor:
        return None
    check_writable(checkpoint := Path(f"{output}.checkpoint"))
    return checkpoint


def protect_earlier_work(output: Path, checkpoint: Path | None, resume: bool) -> None:
    """Keep a fit from replacing a model that was to be resumed, or a result that is unsaved."""
    from latentia.core.storage.checkpoint import keep_if_ended

    if checkpoint is None:
        return
    if not resume:
        keep_if_ended(checkpoint)  # deliver() would have removed it, had the model been saved
    elif not checkpoint.exists() and output.is_file() and output.stat().st_size:
        raise LatentiaError(
            f"{output}: exists, and there is no {checkpoint.name} to go on from, so it is left as "
            "it is. A finished fit keeps no checkpoint, and cannot be continued. To fit afresh, "
            "choose another output, or leave out --resume to replace this one."
        )


@contextmanager
def timed() -> Iterator[None]:
    """Say how long a fit took."""
    start = time.perf_counter()
    yield
    terminal.note(f"Fitted in {time.perf_counter() - start:.1f} s.")


def deliver(model: Estimator, output: Path, json: bool, checkpoint: Path | None = None) -> None:
    """Save the model, then delete its checkpoint, and print what the fit found."""
    model.save(output)
    if checkpoint is not None:
        checkpoint.unlink(missing_ok=True)
    terminal.note(f"Saved {output}.")
    terminal.present(families.of(model, output).describe(View(n_documents=3 if json else 0)), json)
