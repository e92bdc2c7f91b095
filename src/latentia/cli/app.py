"""The ``latentia`` command: its subcommands, and how it ends when something goes wrong."""

from __future__ import annotations

import io
import sys
import threading
import warnings
from typing import Annotated

import typer

import latentia
from latentia.cli import interrupts, terminal
from latentia.cli.commands import (
    audit,
    compare,
    compress,
    demo,
    exchange,
    infer,
    report,
    sample,
    score,
    shard,
    show,
)
from latentia.cli.fit import matrices as fit_matrices
from latentia.cli.fit import sentences as fit_sentences
from latentia.cli.fit import topics as fit_topics
from latentia.cli.fit import vectors as fit_vectors
from latentia.core import progress
from latentia.core.errors import LatentiaError, LatentiaWarning

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo.demo)
_fit = typer.Typer(no_args_is_help=True, help="Fit a model, and save it.")
for family in (fit_topics, fit_sentences, fit_vectors, fit_matrices):
    for kind, description in family.KINDS.items():
        _fit.command(kind, help=description)(family.fit)
app.add_typer(_fit, name="fit")
for command in (
    show.show,
    infer.infer,
    score.score,
    compare.compare,
    report.report,
    audit.audit,
    sample.sample,
    shard.shard,
):
    app.command()(command)
app.command()(exchange.export)
app.command("import")(exchange.import_)
app.command()(compress.compress)
app.command()(compress.decompress)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"latentia {latentia.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Latent-variable models of text, fast, with likelihoods you can check."""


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
            app(arguments, prog_name="latentia")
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
