"""A corpus that every user has: the docstrings of Python's standard library."""

import ast
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

from latentia.core import progress
from latentia.core.errors import LatentiaError

_MIN_WORDS = 15
_MIN_DOCUMENTS = 100
_NOT_LIBRARY = {"site-packages", "dist-packages", "test", "tests", "idle_test"}
_Documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def _sources(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_dir() and path.name not in _NOT_LIBRARY:
            yield from _sources(path)
        elif path.suffix == ".py":
            yield path


def _docstrings(node: ast.AST, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, _Documented) and (text := ast.get_docstring(node)):
        yield name, text
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _docstrings(child, f"{name}.{child.name}")
        elif isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
            yield from _docstrings(child, name)


def standard_library_docstrings(root: Path | None = None) -> dict[str, str]:
    """Return the distinct docstrings of 15 words or more, by dotted name. Nothing is imported."""
    root = root or Path(sysconfig.get_path("stdlib"))
    paths = list(_sources(root)) if root.is_dir() else []
    names: dict[str, str] = {}
    with progress.task("Reading docstrings", len(paths)) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the style of the code being parsed
        for path in paths:
            advance(1)
            try:
                tree = ast.parse(path.read_bytes())
            except (SyntaxError, ValueError, OSError):
                continue  # templates and the like, which are no part of the library
            module = ".".join(path.relative_to(root).with_suffix("").parts)
            for name, text in _docstrings(tree, module.removesuffix(".__init__")):
                if len(text.split()) >= _MIN_WORDS:
                    names.setdefault(text, name)
    if len(names) < _MIN_DOCUMENTS:
        raise LatentiaError(
            f"{root}: this Python has too little of its library's source for the demo. "
            "Try `latentia fit lda` on a file of your own."
        )
    return {name: text for text, name in names.items()}
