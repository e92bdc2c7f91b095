"""The steps that every ``latentia fit`` command takes."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import typer

from latentia.cli import descriptions, terminal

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


def checkpoint_for(output: Path, *inputs: Path | None) -> Path:
    """Return where the fit of ``output`` keeps its checkpoint, if both can be written."""
    from latentia.cli.files import check_output

    checkpoint = Path(f"{output}.checkpoint")
    for path in (output, checkpoint):
        check_output(path, *inputs)
    return checkpoint


def fit(model: Any, data: Any, **options: Any) -> None:
    """Fit the model, and say how long that took."""
    start = time.perf_counter()
    model.fit(data, **options)
    terminal.note(f"Fitted in {time.perf_counter() - start:.1f} s.")


def deliver(model: Any, output: Path, json: bool) -> None:
    """Save the model, and print what the fit found."""
    model.save(output)
    terminal.note(f"Saved {output}.")
    description = descriptions.of(model, n_words=10, n_documents=3 if json else 0)
    (terminal.say_json if json else descriptions.say_result)(description)
