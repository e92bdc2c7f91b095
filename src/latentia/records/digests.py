"""SHA-256 digests of files, of values in memory, and of results."""

import hashlib
import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from latentia.core.errors import LatentiaError
from latentia.core.estimator import Estimator
from latentia.core.storage.inputs import Uses
from latentia.io import frames
from latentia.text.corpus import AbstractCorpus
from latentia.text.counts import canonical
from latentia.topics.model import TopicModel

#: Each column of some tables: its figures, or a digest of its cells if those are not figures.
Results: TypeAlias = dict[str, list[float | None] | str]


def of_file(path: Path) -> str:
    """Return what ``sha256sum`` gives."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def place_of(path: Path) -> Path:
    """Return where a file is named. A link keeps its own name, which is what the user gave."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def of_files(uses: Uses) -> dict[Path, str]:
    """Return the digest of each input. A folder has one, since its files' names may be ids."""
    files = sorted(place_of(file) for file in uses.inputs.values() if isinstance(file, Path))
    found = {file: of_file(file) for file in files if file not in uses.written}
    for folder in sorted(uses.folders):
        inside = [file for file in found if file.is_relative_to(folder)]
        if inside:
            found[folder] = of_value(
                [(file.relative_to(folder).as_posix(), found.pop(file)) for file in inside]
            )
    return found


def of_value(value: object) -> str:
    """Return the digest of what a value holds, which no format of a file has a part in."""
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Return what stands for a value that JSON has no form for."""
    if isinstance(value, TopicModel) and value.__sklearn_is_fitted__():
        topics = value.fitted_topics()
        rounded = topics.topic_word.astype(np.float32)  # loading may change the last bit
        return [value.kind, rounded, topics.words, topics.names, topics.set_aside]
    if isinstance(value, Estimator):
        arrays = value.to_stored().arrays if value.__sklearn_is_fitted__() else {}
        return [value.kind, value.settings(), sorted(arrays.items())]
    if isinstance(value, AbstractCorpus):
        corpus = value.in_memory()
        rules = {name: rule for name, rule in corpus.origin.items() if name != "path"}
        beside = [corpus.ids, corpus.columns, corpus.owners, corpus.embeddings, rules]
        return [corpus.texts, corpus.vocabulary, corpus.counts, *beside]
    if isinstance(value, os.PathLike):  # what it holds has a digest among the files that are read
        return Path(value).name
    if is_dataclass(value):
        return [getattr(value, each.name) for each in fields(value)]
    if scipy.sparse.issparse(value):
        counts = canonical(scipy.sparse.csr_array(value, dtype=float, copy=True))
        return [counts.shape, counts.indptr, counts.indices, counts.data]
    if frames.is_table(value):
        orders = [getattr(kind, "categories", None) for kind in getattr(value, "dtypes", ())]
        return [frames.columns_of(value), frames.index_of(value), orders]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return [value.shape, hashlib.sha256(np.ascontiguousarray(value, "<f8").data).hexdigest()]
    if isinstance(value, Mapping) or hasattr(value, "items"):  # a Series has its index
        return list(value.items())
    if isinstance(value, Iterable) and iter(value) is not value:
        return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    if callable(value) or isinstance(value, Iterable | np.random.Generator):
        raise LatentiaError(
            f"A record cannot tell what a {type(value).__name__} holds. Give the data themselves."
        )
    return str(value)


def of_results(results: Iterable[Any], uses: Uses) -> Results:
    """Return the columns of some results. A model's are those of its topics' likeliest words."""
    files = set(uses.inputs.values())
    found: Results = {}
    for number, result in enumerate(results, 1):
        table = (result.top_words() if isinstance(result, TopicModel) else result).to_table()
        for place, name in enumerate(table.names):
            cells = [row[place] for row in table.rows]
            found[name if number == 1 else f"{name} (table {number})"] = _of_column(cells, files)
    return found


def _of_column(cells: list[Any], files: set[Path | int]) -> list[float | None] | str:
    if any(isinstance(cell, float) for cell in cells) and all(
        isinstance(cell, Real | None) for cell in cells
    ):
        return [None if cell is None or not math.isfinite(cell) else float(cell) for cell in cells]
    paths = {cell for cell in cells if isinstance(cell, str) and Path(cell) in files}
    # An input's path depends on the folder that one works in.
    return of_value([Path(c).name if isinstance(c, str) and c in paths else c for c in cells])
