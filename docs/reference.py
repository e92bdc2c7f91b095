"""Generate the reference: a page for each public name and for each command, from their own help."""

import contextlib
import inspect
import io
import os
import re
import shutil
from unittest import mock

import latentia
from latentia import _public
from latentia.cli.app import main


def public():
    """Return each function and class of the reference, by its full name."""
    return {f"latentia.{name}": getattr(latentia, name) for name in _public.SURFACE}


def _help(command):
    with (
        contextlib.redirect_stdout(printed := io.StringIO()),
        contextlib.suppress(SystemExit),
        mock.patch.dict(os.environ, COLUMNS="96", NO_COLOR="1"),
    ):
        main([*command, "--help"])
    return printed.getvalue()


def commands(parent=()):
    """Return the help of each command, by its words."""
    listed = _help(parent).partition("─ Commands ─")[2]
    names = re.findall(r"^│ ([a-z][\w-]*)", listed, re.MULTILINE)
    if not names:
        return {" ".join(("latentia", *parent)): _help(parent)}
    return {line: text for name in names for line, text in commands((*parent, name)).items()}


def write(folder):
    """Write every page of the reference into a folder of its own."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, value in public().items():
        title = name.rpartition(".")[2]
        body = f".. autofunction:: {name}\n"
        if inspect.isclass(value):
            listed = ", ".join(_public.SURFACE[title])
            body = f".. auto{'exception' if issubclass(value, Exception) else 'class'}:: {name}\n"
            body += f"   :members: {listed}\n" * bool(listed)
        (folder / f"{title}.rst").write_text(f"{title}\n{'=' * len(title)}\n\n{body}", "utf-8")
    sections = (f"## {line}\n\n```text\n{text}```\n" for line, text in commands().items())
    (folder / "commands.md").write_text("# Commands and options\n\n" + "\n".join(sections), "utf-8")


def contents():
    """Return the tables that lead to those pages."""
    groups = {"Functions": [], "Models and other classes": [], "Results": []}
    for name, value in public().items():
        title, summary = name.rpartition(".")[2], inspect.getdoc(value).partition("\n")[0]
        group = 2 if title in _public.RESULTS else inspect.isclass(value)
        summary = re.sub(r":\w+:`(latentia\.)?", "`", summary.replace("``", "`"))
        list(groups.values())[group].append((title, summary))
    parts, pages = [], []
    for heading, rows in groups.items():
        table = "".join(
            f"| [`{title}`](reference/{title}.rst) | {text} |\n" for title, text in rows
        )
        parts.append(f"\n## {heading}\n\n| Name | What it is |\n|---|---|\n{table}")
        pages += [f"reference/{title}\n" for title, _ in rows]
    parts.append("\n## Commands\n\nSee [Commands and options](reference/commands.md).\n")
    return "".join([*parts, "\n```{toctree}\n:hidden:\n\n", *pages, "reference/commands\n```\n"])
