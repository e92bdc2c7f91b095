"""Documents and columns as a caller hands them in: checks on them, and excerpts."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from latentia.core.errors import LatentiaError
from latentia.io.frames import from_arrow, index_of, is_missing

_EXCERPT = 160  # characters, which fill two lines of a terminal


def excerpt(text: str | Sequence[str]) -> str:
    """Return the start of a document, on one line."""
    start = text[: 20 * _EXCERPT]
    line = " ".join(start.split() if isinstance(start, str) else start)
    return line if len(line) <= _EXCERPT else line[: _EXCERPT - 1] + "…"


def is_blank(text: str | Sequence[str]) -> bool:
    """Return whether a document has nothing but white space."""
    return not (text.strip() if isinstance(text, str) else any(map(str.strip, text)))


def as_text(document: Any, row: int | None = None) -> str | list[str]:
    """Check that a document is a string or a list of tokens. A missing one is empty."""
    if isinstance(document, str) or type(document) is list:
        return document
    if is_missing(document):
        return ""
    if isinstance(document, Iterable) and not isinstance(document, bytes | Mapping):
        return list(document)
    raise LatentiaError(
        f"{'A document' if row is None else f'Document {row}'} is of type "
        f"{type(document).__name__}. A document must be a string or a list of tokens."
    )


def as_texts(documents: Iterable[Any]) -> list[str | list[str]]:
    """Check that there are documents, each a string or a list of tokens."""
    if isinstance(documents, str | bytes | os.PathLike | Mapping) or hasattr(documents, "columns"):
        raise LatentiaError(
            f"Expected a list of documents, not one {type(documents).__name__}. Put a text in a "
            "list, pick a table's text column, or read a file with latentia.read_corpus."
        )
    texts = [as_text(document, row) for row, document in enumerate(from_arrow(documents))]
    if not texts:
        raise LatentiaError("There are no documents. Give at least one.")
    return texts


def as_column(name: str, values: Any, n_documents: int, index: Any) -> list[Any]:
    """Return a value for each document. Where documents have an ``index``, a Series goes by it."""
    own = index_of(values)
    if own is not None and index is not None and not own.equals(index):
        if not (own.is_unique and index.isin(own).all()):
            raise LatentiaError(
                f"The index of {name} does not match the documents'. Take both from one data "
                "frame, or give a plain list in the documents' order."
            )
        values = values.loc[index]
    if len(column := list(from_arrow(values))) != n_documents:
        raise LatentiaError(f"{name} has {len(column)} values for {n_documents} documents.")
    return column
