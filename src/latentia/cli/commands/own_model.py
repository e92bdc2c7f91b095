"""A user's own model on the command line: ``module:factory``, and the sentences that it reads."""

import importlib
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import latentia
from latentia.cli import recording
from latentia.core.errors import LatentiaError, MissingFileError
from latentia.core.interface import Layout
from latentia.core.storage.inputs import note_read

_HUB = "hf:"

AnyModel = Annotated[
    Path, Argument(metavar="FILE", help="A model file, module:factory for your own, or hf:NAME.")
]
Draws = Annotated[
    int | None,
    Option(min=1, show_default="1", help="Your own model: the latents whose states it averages."),
]


def is_factory(name: str) -> bool:
    """Tell ``module:factory`` or ``hf:NAME`` from the name of a model file."""
    place, _, factory = name.rpartition(":")
    is_code = name.startswith(_HUB) or (bool(place) and factory.isidentifier())
    return is_code and not Path(name).exists()


def build(name: str) -> object:
    """Load a model from the hub, or call its factory with no arguments."""
    if not name.startswith(_HUB):
        return function(name)()
    recording.refuse_code(name)
    return latentia.from_hugging_face(name.removeprefix(_HUB))


def function(name: str) -> Callable[..., object]:
    """Import the module, or run the .py file, and return the function that is named."""
    recording.refuse_code(name)
    place, _, factory = name.rpartition(":")
    if place.endswith(".py"):
        if not Path(place).is_file():
            raise MissingFileError(f"{place}: no such file. Check the path.")
        sys.path.insert(0, str(Path(place).resolve().parent))
        names = runpy.run_path(place, run_name=Path(place).stem)
    elif all(map(str.isidentifier, place.split("."))):
        sys.path.insert(0, str(Path.cwd()))
        try:
            names = vars(importlib.import_module(place))
        except ModuleNotFoundError as error:
            raise LatentiaError(
                f"{name}: there is no module {error.name!r}. Run this where Python can import it."
            ) from error
    else:
        raise LatentiaError(f"{name}: is no file, nor of the form module:factory. Check it.")
    note_read(Path(names.get("__file__") or place))
    if not callable(names.get(factory)):
        raise LatentiaError(f"{place} has no function {factory!r}. Check its name.")
    found: Callable[..., object] = names[factory]
    return found


def reads_text(model: object) -> bool:
    """Return whether a model can turn text into its own ids."""
    return hasattr(model, "encode_text") or (hasattr(model, "encode") and hasattr(model, "logits"))


def read_sentences(model: object, path: Path, layout: Layout) -> list[Any]:
    """Read token ids, or else text if the model can turn that into ids."""
    from latentia.text.loading import read_source
    from latentia.text.reading.source import Source

    corpus = read_source(Source(path, layout), tokenizer="whitespace").in_memory()
    if reads_text(model) and corpus.texts is not None:
        return list(corpus.texts)
    sentences = []
    for name, tokens in zip(corpus.ids, corpus, strict=True):
        if not tokens or not all(token.isdecimal() and len(token) < 19 for token in tokens):
            raise LatentiaError(
                f"{path}, sentence {name}: is not a list of token ids. Write ids with "
                "spaces between them, or give the model a method encode_text(text)."
            )
        sentences.append(list(map(int, tokens)))
    return sentences
