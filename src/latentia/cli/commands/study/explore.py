"""``latentia explore``."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import latentia
from latentia.cli import families, files, options, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.summary import Summary


@options.grouped("triple")
def explore(
    file: options.ModelFile,
    input: options.Input,
    journal: Annotated[
        Path | None,
        Option(metavar="PATH", help="Where every change is kept.", show_default="FILE.journal"),
    ] = None,
    held_out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Documents that the fit never saw, for what merges cost."),
    ] = None,
    port: Annotated[
        int, Option(min=0, max=65535, help="The port on this machine.", show_default="a free one")
    ] = 0,
    browser: Annotated[bool, Option(help="Open it, or only print its address.")] = True,
    *,
    layout: Inferring,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Read documents, name and merge topics, and code a sample, in the browser.

    It serves this machine alone, until Ctrl-C. Run it again to go on where you stopped.
    """
    from latentia.core.storage.inputs import claim
    from latentia.effects.coded.inputs import with_topics

    claim(journal := journal or file.with_name(f"{file.name}.journal"))
    model = with_topics(files.load(file, n_jobs=threads), file)
    commands = families.of(model, file)
    corpus = commands.read(input, layout)
    words_alone = replace(layout, parts=(), embeddings=None, encoder=None)
    unseen = None if held_out is None else commands.read(held_out, words_alone)
    bench = latentia.explore(
        model, corpus, journal=journal, held_out=unseen, title=file.name, port=port, browser=browser
    )
    with bench, suppress(KeyboardInterrupt):
        terminal.note(
            f"Every change is kept in {journal}. Ctrl-C stops the workbench, which is at:"
        )
        record = {"address": bench.address, "journal": str(journal)}
        if json:
            terminal.present(Summary(record), json)
        else:
            terminal.print_line(bench.address)  # whole, however narrow the terminal is
        sys.stdout.flush()
        bench.wait()
