"""Generate the reference: a page for each public name, and one for each command."""

import inspect
import re
import shutil
from pathlib import Path

import typer

import latentia
from latentia import _public
from latentia.cli import app

#: Each kind of name has a folder, because some disks cannot tell ``audit`` from ``Audit``.
GROUPS = {
    "Functions": ("functions", _public.FUNCTIONS),
    "Models": ("classes", _public.MODELS),
    "Inputs": ("classes", _public.INPUTS),
    "Results": ("classes", _public.RESULTS),
    "Errors and warnings": ("classes", _public.EXCEPTIONS),
}
PLACEHOLDERS = {int: "N", float: "X", Path: "PATH", list[Path]: "PATH"}


def _heading(text, underline="="):
    return f"{text}\n{underline * len(text)}\n\n"


def _plain(text):
    """Escape what reStructuredText would take for markup."""
    return re.sub(r"([\\*`|_])", r"\\\1", text)


def _name_page(name):
    if name in _public.FUNCTIONS:
        kind = "function"
    elif name in _public.EXCEPTIONS:
        kind = "exception"
    else:
        kind = "class"
    page = f"{_heading(name)}.. auto{kind}:: latentia.{name}\n"
    if members := _public.SURFACE[name]:
        page += f"   :members: {', '.join(members)}\n"
    return page


def commands(command=None, line="latentia"):
    """Return each of Typer's commands, by the words that call it."""
    command = command or typer.main.get_command(app._app())  # noqa: SLF001
    if not hasattr(command, "commands"):
        return {line: command}
    found = {}
    for name, each in command.commands.items():
        found |= commands(each, f"{line} {name}")
    return found


def _term(parameter):
    """Return how an argument or an option is typed."""
    if parameter.param_type_name == "argument":
        return (parameter.metavar or parameter.name.upper()).replace("[", "").replace("]", "")
    spellings = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return spellings
    placeholder = PLACEHOLDERS.get(parameter.type_descriptor.annotation, "TEXT")
    return f"{spellings} {parameter.metavar or placeholder}"


def _definition(parameter):
    """Return a parameter's help, with its range and its default."""
    sentences = [parameter.help or ""]
    if parameter.min is not None:
        sentences.append(f"At least {parameter.min}.")
    if parameter.max is not None:
        sentences.append(f"At most {parameter.max}.")
    if parameter.required:
        sentences.append("Required.")
    elif isinstance(parameter.show_default, str):
        sentences.append(f"Default: {parameter.show_default}.")
    elif parameter.show_default and isinstance(parameter.default, bool):
        if parameter.secondary_opts:
            spellings = parameter.opts if parameter.default else parameter.secondary_opts
            sentences.append(f"Default: {spellings[0]}.")
    elif parameter.show_default and parameter.default is not None:
        sentences.append(f"Default: {parameter.default}.")
    return " ".join(sentences).strip()


def _command_page(line, command):
    sections = {"Arguments": [], "Options": []}
    usage = [line]
    for parameter in command.params:
        is_argument = parameter.param_type_name == "argument"
        if parameter.required:
            usage.append(_term(parameter).replace("--output, ", ""))
        elif is_argument:
            usage.append(f"[{_term(parameter)}]")
        if not parameter.hidden:
            title = "Arguments" if is_argument else parameter.rich_help_panel or "Options"
            definition = _plain(_definition(parameter))
            sections.setdefault(title, []).append(f"``{_term(parameter)}``\n   {definition}\n\n")
    parts = [_heading(line), f"``{' '.join(usage)} [OPTIONS]``\n\n"]
    parts.append(f"{_plain(inspect.cleandoc(command.help))}\n\n")
    for title, entries in sections.items():
        if entries:
            parts += [_heading(title, "-"), *entries]
    return "".join(parts)


def _summary(docstring):
    """Return a docstring's first line as Markdown."""
    line = inspect.cleandoc(docstring).partition("\n")[0]
    return re.sub(r":\w+:`~?(latentia\.)?", "`", line.replace("``", "`"))


def _pages():
    """Yield the group, the path, the title, the summary and the text of each page."""
    for line, command in commands().items():
        path = f"commands/{'-'.join(line.split()[1:])}"
        yield "Commands", path, line, _summary(command.help), _command_page(line, command)
    for group, (folder, names) in GROUPS.items():
        for name in names:
            summary = _summary(inspect.getdoc(getattr(latentia, name)))
            yield group, f"{folder}/{name}", name, summary, _name_page(name)


def write(folder):
    """Write every page of the reference into a folder of its own."""
    shutil.rmtree(folder, ignore_errors=True)
    for _, path, _, _, text in _pages():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{path}.rst").write_text(text, "utf-8")


def contents():
    """Return the lists that lead to those pages."""
    groups, paths = {}, []
    for group, path, title, summary, _ in _pages():
        groups.setdefault(group, []).append(f"- [`{title}`](reference/{path}.rst): {summary}\n")
        paths.append(f"reference/{path}\n")
    lists = [f"\n## {group}\n\n{''.join(items)}" for group, items in groups.items()]
    return "".join([*lists, "\n```{toctree}\n:hidden:\n\n", *paths, "```\n"])
