"""``latentia repeat``."""

from __future__ import annotations

import io
import tempfile
from contextlib import AbstractContextManager, ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from latentia.cli import options, recording, terminal
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError, listed
from latentia.core.storage.atomic import new_folder
from latentia.core.storage.inputs import confined


def _command(context: typer.Context, name: str, file: Path) -> Any:
    """Return the command that a record names, which must be one that writes records."""
    command: Any = context.find_root().command
    for word in name.split(" "):
        command = getattr(command, "commands", {}).get(word)
    if command is None or "record" not in (each.name for each in command.params):
        raise LatentiaError(f"{file}: {name!r} is not an analysis that a record may run.")
    return command


def _take_encoder(settings: dict[str, Any]) -> str | None:
    """Take any encoder out of the settings, whether an option or ``--set`` named it."""
    from latentia.records.record import as_list

    assigned = [str(each) for each in as_list(settings.get("assignments") or [])]
    named = [each.partition("=")[2] for each in assigned if each.startswith("encoder=")]
    if named:
        settings["assignments"] = [each for each in assigned if not each.startswith("encoder=")]
    wanted = settings.pop("encoder", None)
    return named[-1] if named else wanted and str(wanted)


def repeat(
    context: typer.Context,
    file: Annotated[Path, Argument(metavar="RECORD", help="What --record wrote.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="Keep its outputs, in this new folder."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME|FOLDER", help="The record's sentence encoder. A name is downloaded."),
    ] = None,
    changed_inputs: Annotated[
        bool, Option("--changed-inputs", help="Go on although the inputs are not the record's.")
    ] = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Run a recorded analysis again. Exit with 1 unless its inputs and results are the same."""
    from latentia.records.comparison import changed_files, compared, refuse_changed
    from latentia.records.record import read, record_of, settings_of

    old = read(file)
    if old.made_by == "function":
        data = "".join(f", {name}=..." for name in old.arguments)
        raise LatentiaError(
            f"{file}: was made in Python, and has only digests of the data that were in memory. "
            f"Repeat it there: latentia.repeat({str(file)!r}{data})."
        )
    command = _command(context, old.analysis, file)
    settings = settings_of(old, file)
    known = {each.name for each in command.params} - {"methods", "record"}
    if unknown := sorted(settings.keys() - known):
        raise LatentiaError(
            f"{file}: sets {listed(unknown)}, which {old.analysis} does not take from a record. "
            f"Install the release that wrote it: {old.software.get('latentia')}."
        )
    if not changed_inputs:
        refuse_changed(file, changed_files(old, file.parent))
    if wanted := _take_encoder(settings):
        if encoder is None:
            raise LatentiaError(
                f"{file}: used the encoder {wanted!r}, and a record alone cannot have one fetched "
                "or run. If you trust it, give it with --encoder."
            )
        settings["encoder"] = encoder
    with ExitStack() as stack:
        scratch: AbstractContextManager[Path | str]
        scratch = new_folder(output) if output else tempfile.TemporaryDirectory()
        folder = Path(str(stack.enter_context(scratch)))
        uses = stack.enter_context(confined(folder))
        keeper = stack.enter_context(recording.keeping(is_recorded=True))
        stack.enter_context(redirect_stdout(io.StringIO()))
        for name in filter(settings.get, recording.OUTPUTS):
            settings[name] = folder / Path(str(settings[name])).name
        given = {name: value for name, value in settings.items() if value is not None}
        try:
            # As defaults, the settings are converted and checked as typed options are.
            inner = command.make_context(
                old.analysis.split(" ")[-1], [], default_map=given | {"threads": threads}
            )
        except (typer.BadParameter, TypeError, ValueError, AttributeError) as error:
            raise LatentiaError(f"{file}: has a setting that cannot be used: {error}") from error
        with inner:
            command.invoke(inner)
        outcome = keeper.kept(old.analysis)
        new = record_of("command", old.analysis, {}, outcome, uses, file.parent)
        found = compared(old, new, outcome[0])
        if not changed_inputs:
            refuse_changed(file, found.changed)
    facts = ("same_inputs", "same_results", "largest_difference", "checks")
    record = {"analysis": old.analysis} | {name: getattr(found, name) for name in facts}
    terminal.present(Summary(record, found.to_blocks()), json)
    if not (found.same_inputs and found.same_results):
        raise typer.Exit(1)
