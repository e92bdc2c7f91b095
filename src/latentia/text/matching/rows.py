"""Find each document's row in the covariates, clusters and weights that a user gives.

What has labels is matched by them: by the text, the ids and other columns that it shares with the
corpus, and by a pandas index. Only what has none is taken in order. Where two readings are open and
differ, neither is chosen.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError, listed
from latentia.io.frames import cells_in, columns_of, index_of, is_table
from latentia.text.matching import keys
from latentia.text.matching.cells import comparable
from latentia.text.matching.keys import Key, Known

_REMEDY = (
    "Give one table that has the documents' text or id beside the other columns. Or put the rows "
    "in the documents' order, and give plain lists or arrays."
)


@dataclass(frozen=True)
class Given:
    """Columns whose rows belong together. ``name`` is the argument that they came in.

    Plain lists are not ``is_labelled``: only a text or an id among them can move their rows.
    """

    name: str
    columns: Mapping[str, Sequence[Any]]
    index: Any
    is_labelled: bool

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def has_index(self) -> bool:
        """Whether it has an index that says more than 0, 1, 2 and so on."""
        return self.index is not None and not _is_default(self.index)


@dataclass(frozen=True)
class Match:
    """Each document's row, and whether anything but their order speaks for it."""

    rows: Integers
    has_evidence: bool


def _is_default(index: Any) -> bool:
    return not any(index.names) and bool(index.equals(pd.RangeIndex(len(index))))


def column(name: str, heading: str, values: Any) -> Given:
    """Take a list, an array, a Series, or a dict from the documents' labels."""
    if isinstance(values, Mapping):
        values = pd.Series(values)
    if isinstance(values, str) or is_table(values) or not hasattr(values, "__len__"):
        shown = repr(values) if np.isscalar(values) else f"a {type(values).__name__}"
        raise LatentiaError(f"{name} needs a value for each document, not {shown}.")
    index = index_of(values)
    named = {} if index is None else columns_of(pd.DataFrame(index=index))
    return Given(name, named | {heading: cells_in(values)}, index, index is not None)


def tables(data: Any) -> list[Given]:
    """Take a data frame, or a dict of columns, of which those with one index belong together."""
    if is_table(data):
        columns = columns_of(data)
        return [Given("data", columns, index_of(data), True)] if columns else []
    if not isinstance(data, Mapping):
        raise LatentiaError(
            f"data must be a data frame or a dict of columns, not {type(data).__name__}."
        )
    found: list[Given] = []
    for heading, values in data.items():
        new = column("data", str(heading), values)
        for place, each in enumerate(found):
            if len(each) == len(new) and _same_index(each, new):
                found[place] = replace(each, columns={**each.columns, **new.columns})
                break
        else:
            found.append(new)
    return found


def _same_index(first: Given, second: Given) -> bool:
    if first.index is None or second.index is None:
        return first.index is second.index
    return bool(first.index.equals(second.index))


def _is_part_of(given: Given, table: Given) -> bool:
    """Return whether a column was taken from a table, or made from it, and so has its rows."""
    if len(given) != len(table) or not _same_index(given, table):
        return False
    return given.has_index or all(
        name in table.columns and comparable(cells) == comparable(table.columns[name])
        for name, cells in given.columns.items()
    )


def matched(
    everything: Sequence[Given], documents: Any, source: Any, owners: Integers
) -> list[Integers]:
    """Return, for each thing given, its row for each row of the corpus.

    ``owners`` numbers the document of each row from 0. What has a row for each passage is matched
    to the passages. ``source`` is the index that the documents came with, if any.
    """
    if not everything:
        return []
    whole = Known.of(documents, source, owners)
    found: list[Match] = []
    moved: list[Given] = []
    for given in everything:
        earlier = [
            m for m, each in zip(found, everything, strict=False) if _is_part_of(given, each)
        ]
        if earlier:
            found.append(earlier[0])
            continue
        is_by_passage = len(given) == len(owners) > len(whole)
        units = np.arange(len(owners)) if is_by_passage else owners
        known = Known.of_passages(documents) if is_by_passage else whole
        match = _match(given, known)
        if len(given) == len(known) and (match.rows != np.arange(len(known))).any():
            moved.append(given)
        found.append(Match(match.rows[units], match.has_evidence))
    for given, match in zip(everything, found, strict=True):
        for other in moved:
            if not match.has_evidence and (given.index is None or not other.has_index):
                raise LatentiaError(
                    f"The rows of {other.name} are in another order than the documents, and "
                    f"nothing says which of the two orders {_called(given)} is in. {_REMEDY}"
                )
    return [match.rows for match in found]


def _called(given: Given) -> str:
    return listed(list(given.columns)) if given.name == "data" else given.name


def _match(given: Given, known: Known) -> Match:
    if not len(given):
        raise _unmatched(given, known)
    texts = list(keys.text_keys(known, given.columns))
    ids = keys.id_key(known, given.columns, given.index if given.has_index else None)
    strong = texts if ids is None else [*texts, ids]
    shared = keys.shared_keys(known, given.columns if given.is_labelled else {})
    key = keys.combined(chain(strong, shared))
    if key is not None and key.is_strong:
        return Match(_by_key(given, known, key), True)
    if ids is not None:
        raise _lacking(given, known, ids)
    rows = _by_index(given, known) if key is None else _by_key(given, known, key)
    if rows is None:
        raise _lacking(given, known, texts[0]) if texts else _unmatched(given, known)
    for text in texts:  # some were edited, but those that were not must be in their places
        alone = np.equal(text.counts(), 1).all(axis=0)
        if (text.theirs[rows] != text.ours)[alone].any():
            raise _lacking(given, known, text)
    return Match(rows, key is not None or given.has_index)


def _in_order(given: Given, known: Known) -> Integers | None:
    return np.arange(len(known)) if len(given) == len(known) else None


def _looked_up(given: Given, known: Known) -> Integers | None:
    """Return the rows whose labels in the index are the documents', if each has just one."""
    if given.index is None or not given.index.is_unique:
        return None
    rows = given.index.to_flat_index().get_indexer(known.index.to_flat_index())
    return np.asarray(rows, np.int64) if (rows >= 0).all() else None


def _by_index(given: Given, known: Known) -> Integers | None:
    """Return the rows by the index or else in order, or None if that is in doubt."""
    index = given.index
    in_order = _in_order(given, known)
    if index is None or index.equals(known.index):
        return in_order
    has_labels = known.source is not None and not _is_default(known.source)
    if (rows := _looked_up(given, known)) is not None:
        if known.source is None:
            return None  # these are only places, and the documents may have been sorted too
        if in_order is not None and not given.has_index:
            return None  # this index may be the old one, or one that was reset
        return rows if has_labels or len(given) == len(known.source) else None
    if not given.has_index:
        return in_order
    was_sorted = index.dtype.kind in "iu" and not index.name and not index.is_monotonic_increasing
    return None if has_labels or was_sorted else in_order


def _by_key(given: Given, known: Known, key: Key) -> Integers:
    """Return the rows that a key gives, with the index or the order to settle its ties."""
    rows = _by_index(given, known)
    if rows is not None and key.agrees(rows):
        return rows
    # If all of a table is a column of the corpus in another order, it may be shuffled on purpose.
    tells_more = key.is_strong or len(key.names) < len(given.columns)
    if tells_more and _ties_are_harmless(given, known, key):
        return key.rows()
    readings = (_in_order(given, known), _looked_up(given, known))
    agreeing = [each for each in readings if each is not None and key.agrees(each)]
    if len(agreeing) == 1 and (key.is_strong or _is_mixed(key.ours) or key.is_unique()):
        return agreeing[0]
    raise LatentiaError(
        f"The rows of {given.name} may be in another order than the documents, and "
        f"{listed(key.names)} cannot tell which row is whose. {_REMEDY}"
    )


def _is_mixed(values: Integers) -> bool:
    """Return whether equal values lie apart. If not, any sort by them would agree with their order.

    They do if each value has two runs on average, or if half of the repeats start a run.
    """
    n_distinct = len(np.unique(values))
    n_changes = np.count_nonzero(np.diff(values))
    return bool(n_changes >= min(2 * n_distinct, (n_distinct + len(values)) / 2))


def _ties_are_harmless(given: Given, known: Known, key: Key) -> bool:
    """Return whether rows that share a number are alike, or else the documents that share it."""
    if key.is_unique():
        return True
    if _are_alike(given.columns, key.theirs, np.isin(key.theirs, key.ours)):
        return True
    is_paired = key.is_strong and np.array_equal(*key.counts())
    return is_paired and _are_alike(known.columns, key.ours, np.ones(len(known), bool))


def _are_alike(columns: Mapping[str, Sequence[Any]], groups: Integers, used: Any) -> bool:
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    tied = np.flatnonzero(used & (firsts[members] != np.arange(len(groups)))).tolist()
    return all(
        comparable(cells[row] for row in tied)
        == comparable(cells[r] for r in firsts[members[tied]])
        for cells in columns.values()
    )


def _lacking(given: Given, known: Known, key: Key) -> LatentiaError:
    n_documents, n_rows = key.counts()
    return LatentiaError(
        f"{given.name} has {len(given):,} rows for {len(known):,} documents, and by its "
        f"{key.names[0]!r}, {np.count_nonzero(n_rows < n_documents):,} of them have no row. Give "
        "a row for each, with empty cells where nothing is known."
    )


def _unmatched(given: Given, known: Known) -> LatentiaError:
    if len(given) != len(known):
        return LatentiaError(
            f"{given.name} has {len(given):,} rows for {len(known):,} documents. {_REMEDY}"
        )
    return LatentiaError(
        f"The rows of {given.name} may be in another order than the documents: its index starts "
        f"{listed(given.index[:3].tolist())}, and nothing else says which row is whose. {_REMEDY}"
    )
