"""Generate the reference: a page for each public name and for each command, from their own help."""

import contextlib
import inspect
import io
import os
import re
import shutil
from importlib import import_module
from pathlib import Path
from unittest import mock

import latentia
from latentia.cli.app import main

#: The classes that functions return, which have no name in ``latentia`` itself.
RESULTS = [
    "latentia.core.brackets.result.Bracket",
    "latentia.evaluation.ranking.Comparison",
    "latentia.sentences.audit.result.Audit",
    "latentia.coding.ledger.Ledger",
    "latentia.text.shards.corpus.ShardedCorpus",
]
_DOCS = Path(__file__).parent
_RELEASED = _DOCS.parent / "tests" / "frozen"


def public():
    """Return each function and class of the reference, by its full name."""
    names = [f"latentia.{name}" for name in latentia.__all__] + RESULTS
    parts = (name.rpartition(".") for name in names)
    return {module + dot + own: getattr(import_module(module), own) for module, dot, own in parts}


def _public_words():
    """Return the words in the manual's code and in the released interface.

    A method is public if one of them names it. The others serve the commands.
    """
    pages = (page for page in _DOCS.rglob("*.md") if page.name != "development.md")
    text = "\n".join(page.read_text("utf-8") for page in pages)
    released = "\n".join(path.read_text("utf-8") for path in _RELEASED.glob("interface*"))
    called = re.findall(r"\.(\w+)\(", text) + re.findall(r"`\.?(\w+)[`(]", text)
    return {*called, *re.findall(r"^\w+\.(\w+)", released, re.MULTILINE)}


def members(owner, words):
    """Return the methods and properties that a class's page lists."""
    from latentia.core import interface

    protocols = [each for each in vars(interface).values() if getattr(each, "_is_protocol", False)]
    internal = {name for each in protocols for name in vars(each)} - {
        "edit",
        "sample",
        "interpolate",
    }
    internal |= {"bracket", "tokens", "groups", "labels", "title", "baseline", "complete"}
    described = inspect.getdoc(owner) or ""
    return [
        name
        for name, value in inspect.getmembers_static(owner)
        if name in words - internal and not name.startswith("_") and hasattr(value, "__get__")
        if not re.search(rf"^(\w+, )*{name}(, \w+)*( : |$)", described, re.MULTILINE)
    ]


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
    words = _public_words()
    for name, value in public().items():
        title = name.rpartition(".")[2]
        body = f".. autofunction:: {name}\n"
        if inspect.isclass(value):
            listed = ", ".join(members(value, words))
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
        group = 2 if name in RESULTS else inspect.isclass(value)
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
