"""Read a data frame of documents, or one of counts."""

from collections import Counter
from typing import Any

from latentia.core.arrays import Counts
from latentia.core.errors import LatentiaError
from latentia.io import frames
from latentia.io.tables import TEXT_NAMES, column_named
from latentia.io.types.missing import is_gap
from latentia.io.types.numerals import is_number
from latentia.text.corpus import Corpus
from latentia.text.counts import as_counts, canonical
from latentia.text.reading.texts import from_tables
from latentia.text.words.options import WordOptions
from latentia.text.words.statistics import FrequencyLimits
from latentia.text.words.stop_words import StopList

#: The ``origin["format"]`` of a corpus that was a frame of counts.
COUNT_FRAME = "frame of counts"
_SAMPLE = 2000  # rows
#: What pandas, Polars and scikit-learn put before the number of a column that has no name.
_PLACEHOLDERS = ("", "column_", "x")


def _is_wordy(cell: object) -> bool:
    if isinstance(cell, list):
        return any(isinstance(token, str) for token in cell)
    return isinstance(cell, str) and not (is_gap(cell) or is_number(cell))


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
    return Corpus.of_documents(documents, WordOptions(tokenizer))


def counts_of_frame(table: Any) -> Corpus | Counts:
    """Return a corpus whose words are the columns' names, or a matrix if those are only places."""
    names = list(map(str, getattr(table, "column_names", table.columns)))
    counts = as_counts(table)
    for prefix in _PLACEHOLDERS:
        if {*names} == {f"{prefix}{place}" for place in range(len(names))}:
            places = [int(name.removeprefix(prefix)) for name in names]
            return canonical(counts[:, sorted(range(len(names)), key=places.__getitem__)])
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise LatentiaError(
            f"The data frame has several columns named {repeated[0]!r}. Give each word one column."
        )
    corpus = Corpus.of_counts(counts, names, StopList(), FrequencyLimits())
    corpus.origin = {"format": COUNT_FRAME}
    return corpus
