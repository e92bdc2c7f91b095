"""The public surface is the listed one, and is documented. As a program, print what is missing."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import latentia
from latentia import _public


def sections(value):
    """Return the text under each heading of a numpydoc docstring."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """Return the names that a section describes, as in ``a, b : int`` and ``**options``."""
    heads = re.findall(r"^(\S.*?)(?: :.*)?$", section, re.MULTILINE)
    return {name.strip("\\* ") for head in heads for name in head.split(",")}


def gaps_in_call(value):
    """Yield what the docstring of a function, a method or a constructor lacks."""
    found, signature = sections(value), inspect.signature(value)
    described = entries(found.get("Parameters", "")) | entries(found.get("Other Parameters", ""))
    if missing := [name for name in signature.parameters if name not in {"self", *described}]:
        yield f"Parameters ({', '.join(missing)})"
    returns = not inspect.isclass(value) and signature.return_annotation not in (None, "None")
    if returns and not found.get("Returns", "").strip():
        yield "Returns"
    if ">>>" not in found.get("Examples", ""):
        yield "Examples"


def gaps_in_member(owner, name):
    if name in entries(sections(owner).get("Attributes", "")):
        return
    member = getattr(owner, name, None)
    if member is None:
        yield "a definition"
    elif not callable(member):
        if not inspect.getdoc(member):
            yield "a docstring"
    elif member.__module__.startswith("latentia."):  # scikit-learn documents its own
        yield from gaps_in_call(member)


def gaps(name):
    """Return a line for each part of a public name whose documentation is not whole."""
    value = getattr(latentia, name)
    if name in _public.RESULTS or name in _public.EXCEPTIONS:
        found = {name: [] if value.__doc__ else ["a docstring"]}
    else:
        found = {name: list(gaps_in_call(value))}
    for member in _public.SURFACE[name]:
        found[f"{name}.{member}"] = list(gaps_in_member(value, member))
    return [f"{part} lacks {', '.join(lacks)}" for part, lacks in found.items() if lacks]


def test_the_package_exports_the_listed_names():
    assert sorted(latentia.__all__) == sorted(_public.SURFACE)


def test_the_list_imports_nothing():
    tree = ast.parse(Path(_public.__file__).read_text(encoding="utf-8"))
    assert not any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(tree))


def test_each_missing_section_is_found():
    def scale(values, by, **options) -> float:
        """Scale.

        Parameters
        ----------
        values : list
            Each is multiplied
            by
        **options
            The rest.
        """

    assert list(gaps_in_call(scale)) == ["Parameters (by)", "Returns", "Examples"]


@pytest.mark.parametrize("name", _public.SURFACE)
def test_parameters_results_and_an_example_are_documented(name):
    assert gaps(name) == []


if __name__ == "__main__":
    for name in _public.SURFACE:
        for line in gaps(name):
            print(line)
