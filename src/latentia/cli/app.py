"""The ``latentia`` command: its subcommands, and how it ends when something goes wrong."""

import io
import sys
import threading
import warnings
from importlib import import_module
from typing import Annotated

import typer

import latentia
from latentia import registry
from latentia.cli import interrupts, terminal
from latentia.core import progress
from latentia.core.errors import LatentiaError, LatentiaWarning

#: Each is the function of its name in the module of its name, or else in the one before the colon.
_COMMANDS = (
    "demo show infer score compare report audit sample shard exchange:export exchange:import_ "
    "compress compress:decompress"
)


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


def _app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for module, _, function in (each.partition(":") for each in _COMMANDS.split()):
        command = getattr(import_module(f"latentia.cli.commands.{module}"), function or module)
        app.command(command.__name__.rstrip("_"))(command)
    fit = typer.Typer(no_args_is_help=True, help="Fit a model, and save it.")
    for kind, entry in registry.MODELS.items():
        fit.command(kind, help=entry.help)(import_module(f"latentia.cli.fit.{entry.command}").fit)
    app.add_typer(fit, name="fit")
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake ends with a message and exit status 2."""
    if arguments is None and threading.current_thread() is threading.main_thread():
        interrupts.watch()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that are not UTF-8
    with warnings.catch_warnings(), progress.reported_to(terminal.progress_bar, terminal.note):
        warnings.simplefilter("default", LatentiaWarning)
        warnings.showwarning = lambda message, *_, **__: terminal.note(f"Warning: {message}")
        try:
            _app()(arguments, prog_name="latentia")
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
            sys.exit(interrupts.STATUS)
