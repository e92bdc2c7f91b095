"""The ``latentia`` command: its subcommands, and how it ends when something goes wrong."""

import gc
import io
import sys
import threading
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import latentia
from latentia import registry
from latentia.cli import files, flags, interrupts, recording, rehearsal, streams, terminal
from latentia.core import progress
from latentia.core.compute import quotas
from latentia.core.errors import LatentiaError, LatentiaWarning, options_spelled

#: Importing, compiling and reading make many objects and few cycles. The default is 700.
_OBJECTS_PER_COLLECTION = 100_000
#: The modules of ``cli.commands`` and their functions, in the order that the help lists them.
_COMMANDS = {
    "demo": ["demo"],
    "show": ["show"],
    "study.explore": ["explore"],
    "study.tree": ["tree"],
    "edit": ["edit"],
    "infer": ["infer"],
    "study.code": ["code"],
    "study.validate": ["validate"],
    "study.intrusion": ["intrusion"],
    "effects": ["effects"],
    "study.robustness": ["robustness"],
    "study.repeat": ["repeat"],
    "score": ["score"],
    "compare": ["compare"],
    "report": ["report"],
    "audit": ["audit"],
    "sample": ["sample"],
    "shard": ["shard"],
    "exchange": ["export", "import_"],
    "compress": ["compress", "decompress"],
}
#: The commands, and the families' fits, that can write a methods paragraph and a record.
_RECORDED = ("score", "compare", "robustness", "validate", "effects", "topics")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"latentia {latentia.__version__}")
        raise typer.Exit


def _root(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Latent-variable models of text, fast, with likelihoods you can check."""


def _app(line: Sequence[str] = ()) -> typer.Typer:
    """Return the commands, or only the one that a line names: declaring options takes time."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    homes = {each.rstrip("_"): (name, each) for name, every in _COMMANDS.items() for each in every}
    line = () if "repeat" in line[:1] else line  # it looks up the command of its record
    for name in _wanted([*homes, "fit"], line):
        if name == "fit":
            app.add_typer(_fits(line[1:] if "fit" in line[:1] else ()), name=name)
            continue
        module, function = homes[name]
        command = getattr(import_module(f"latentia.cli.commands.{module}"), function)
        app.command(name)(recording.recorded(command, name) if name in _RECORDED else command)
    return app


def _fits(line: Sequence[str]) -> typer.Typer:
    fit = typer.Typer(no_args_is_help=True, help="Fit a model, and save it.")
    for kind in _wanted(list(registry.MODELS), line):
        entry = registry.MODELS[kind]
        command = import_module(f"latentia.cli.fit.{entry.family}").fit
        if entry.family in _RECORDED:
            command = recording.recorded(command, f"fit {kind}")
        fit.command(kind, help=entry.help)(command)
    return fit


def _wanted(names: list[str], line: Sequence[str]) -> list[str]:
    """Return the name that a line starts with, or else all of them, for the help or a hint."""
    return [name for name in names if name in line[:1]] or names


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends with a message and exit status 2."""
    if arguments is None and threading.current_thread() is threading.main_thread():
        streams.prepare()
        interrupts.watch()
        quotas.inform_libraries()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that are not UTF-8
    with warnings.catch_warnings(), progress.reported_to(terminal.progress_bar, terminal.note):
        warnings.simplefilter("default", LatentiaWarning)
        warnings.showwarning = lambda message, *_, **__: terminal.note(f"Warning: {message}")
        try:
            line = sys.argv[1:] if arguments is None else arguments
            ahead = rehearsal.rehearsed(line if arguments is None else [])
            with files.guarded(), options_spelled(flags.flag), ahead:
                _app(line)(arguments, prog_name="latentia")
        except LatentiaError as error:
            terminal.note(f"Error: {error}")
            sys.exit(2)
        except OSError as error:  # such as a full disk under standard output
            terminal.note(f"Error: {error}. Check the disk and the paths.")
            sys.exit(2)
        except MemoryError:
            terminal.note("Error: out of memory. Ask for fewer topics, words or documents.")
            sys.exit(2)
        except (Exception, KeyboardInterrupt) as error:
            if not interrupts.caused(error):
                raise
            sys.exit(interrupts.status())
        except SystemExit as ending:  # Typer's answer to Ctrl-C
            sys.exit(interrupts.status() if interrupts.caused(ending) else ending.code)
