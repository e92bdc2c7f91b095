"""Tell a data frame of documents from one of counts."""

from typing import Any

from latentia.core.errors import LatentiaError
from latentia.io import frames
from latentia.io.tables import TEXT_NAMES, column_named
from latentia.text.corpus import Corpus
from latentia.text.documents import from_tables

_SAMPLE = 2000  # rows


def _is_wordy(cell: object) -> bool:
    if isinstance(cell, list):
        return any(isinstance(token, str) for token in cell)
    try:
        float(cell if isinstance(cell, str) and cell.strip() else 0)
    except ValueError:
        return True
    return False


def _is_numeric(table: Any) -> bool:
    """Judge by the columns' types alone, since a frame of counts may be huge."""
    kinds = table.schema.types if hasattr(table, "column_names") else table.dtypes
    names = {str(kind).lower().removeprefix("sparse[") for kind in set(kinds)}
    return all(name.startswith(("int", "uint", "float", "double", "bool")) for name in names)


def corpus_of_frame(table: Any, column: str | None, tokenizer: str | None) -> Corpus | None:
    """Return the documents of a frame that holds text, from ``column`` if it has that one."""
    if _is_numeric(table):
        return None
    columns = frames.columns_of(table)
    samples = {name: cells[:: len(cells) // _SAMPLE + 1] for name, cells in columns.items()}
    if not (wordy := [name for name, cells in samples.items() if any(map(_is_wordy, cells))]):
        return None
    (documents,) = from_tables("The data frame", [columns], None, column)
    name = str(documents.text_column)
    is_named = any(column_named({name: []}, each) for each in (*TEXT_NAMES, column or "text"))
    are_labels = all(
        isinstance(c, str) and c.isascii() and len(c.split()) < 3 for c in documents.texts
    )
    if are_labels and not is_named and len(columns) - len(wordy) >= 2 * len(wordy):
        raise LatentiaError(
            f"The data frame looks like counts, with labels in {name!r}. Drop that column or make "
            f"it the index. If it is the text, use read_corpus(frame, column={name!r})."
        )
    labels: dict[str, Any] = {"ids": documents.ids, "columns": documents.columns}
    corpus = Corpus(documents.texts, tokenizer=tokenizer, **labels)
    corpus.origin = {"column": name}
    return corpus
