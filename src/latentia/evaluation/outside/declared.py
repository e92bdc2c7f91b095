"""Log probabilities that were computed elsewhere, and are of the kind that the user says."""

import math
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.estimate import Estimate, Kind
from latentia.core.interface import Layout
from latentia.evaluation.outside.target import Target
from latentia.io.files import TextFile
from latentia.io.formats import catalog
from latentia.io.tables import Columns, column_named, stacked
from latentia.text.reading.count_files import COUNT_READERS

KINDS = ("exact", "lower_bound", "upper_bound")
#: The headings that the values may have, and the nats in one unit of each.
_UNITS = {"log_prob": 1.0, "log2_prob": math.log(2), "log10_prob": math.log(10)}
_FORM = f"Give a number on each line, or a table with a column {' or '.join(_UNITS)}."


def _number(cell: object) -> float:
    try:
        return math.nan if isinstance(cell, bool) else float(str(cell).replace("−", "-"))
    except ValueError:
        return math.nan


def _read(path: Path) -> Columns:
    file = TextFile(path, None)
    if (format := catalog.format_of(file, Layout())) is None:
        raise LatentiaError(f"is empty. {_FORM}")
    if format in ("lines", "csv", "tsv", *COUNT_READERS):
        with closing(file.lines()) as lines:
            first = next(filter(str.strip, lines)).strip()
        if not math.isnan(_number(first)):
            return {"log_prob": "\n".join(map(str.strip, file.lines())).rstrip().split("\n")}
        format = "tsv" if format == "tsv" else "csv"
    layout = Layout(header=True, skip_rows="0") if format in catalog.SHEETS else Layout()
    return stacked(list(catalog.tables_of(file, format, layout, math.inf, {})))


def _values(table: Columns) -> Floats:
    found = {name: unit for each, unit in _UNITS.items() if (name := column_named(table, each))}
    if not found:
        raise LatentiaError(f"has no column of log probabilities. {_FORM}")
    name, unit = next(iter(found.items()))
    logs = np.array(list(map(_number, table[name])), float)
    for row in np.flatnonzero(~(logs <= 0))[:1]:
        cause = "is not a number. Give each document its log probability"
        if logs[row] > 0:
            cause = "is above 0, which no log probability is. If these are losses, negate them"
        raise LatentiaError(f"row {row + 1}: {table[name][row]!r} {cause}.")
    return np.asarray(logs * unit)


def _order(ids: Sequence[Any], wanted: list[str]) -> list[int]:
    """Return the row that has each document's id."""
    if (given := [str(each).strip() for each in ids]) == wanted:
        return list(range(len(wanted)))
    rows = {name: row for row, name in enumerate(given)}
    if len(rows) < len(given) or len(set(wanted)) < len(wanted):
        raise LatentiaError("its ids repeat, and are not in the documents' order. Sort it.")
    if missing := [name for name in wanted if name not in rows]:
        raise LatentiaError(
            f"has no row with the id {missing[0]!r}. Use the documents' ids, or leave the column "
            "out and keep the rows in the documents' order."
        )
    return [rows[name] for name in wanted]


class DeclaredScores:
    """Each document's log probability under a model that ran elsewhere, for :func:`compare`.

    The values must be of the event that the other models score. That and their kind are taken on
    trust, so the ranking marks them as declared.

    Parameters
    ----------
    source : path, or array of natural logs
        A file has a number on each line, or is a table with a column ``log_prob``, ``log2_prob``
        or ``log10_prob``. Rows are in the documents' order, or are matched by a column ``id``.
        A column ``text`` or ``n_tokens`` is checked against what the other models score.
    kind : {"exact", "lower_bound", "upper_bound"}
        How the values relate to the true log probabilities.

    Examples
    --------
    >>> from latentia import compare
    >>> table = compare({"theirs": DeclaredScores([-9.0, -4.0], "exact")}, ["a b", "c"])
    >>> table[0].declared, round(table[0].estimate.bits_per_byte, 3)
    (True, 3.126)
    """

    def __init__(self, source: str | os.PathLike[str] | ArrayLike, kind: str) -> None:
        if (named := str(kind).replace("-", "_")) not in KINDS:
            raise LatentiaError(
                f"The kind must be {' or '.join(KINDS)}, not {kind!r}. Any other ranks nothing."
            )
        self.kind = cast("Kind", named)
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        try:
            if self.path:
                self._table = _read(self.path)
            elif (values := np.asarray(source, object)).ndim == 1:
                self._table = {"log_prob": values.tolist()}
            else:
                raise LatentiaError("Expected a path, or one number for each document.")
            self._logs = _values(self._table)
        except LatentiaError as error:
            if self.path is None or str(error).startswith(str(self.path)):
                raise
            raise type(error)(f"{self.path}: {error}") from error

    def __repr__(self) -> str:
        return f"<DeclaredScores: {len(self._logs):,} documents, {self.kind}>"

    def _column(self, name: str, order: list[int]) -> list[Any] | None:
        found = column_named(self._table, name)
        return None if found is None else [self._table[found][row] for row in order]

    def _check_texts(self, texts: list[str], logs: Floats, own: list[Any], target: Target) -> None:
        for row, (ours, theirs) in enumerate(zip(texts, own, strict=False)):
            if ours != str("" if theirs is None else theirs):
                raise LatentiaError(
                    f"{target.name(row)}: it scores {str(theirs)[:60]!r}, and the others "
                    f"{ours[:60]!r}. Score the comparison's texts, which the command can write."
                )
        total = logsumexp(list(dict(zip(texts, logs, strict=True)).values()))
        if self.kind != "upper_bound" and total > 1e-3:
            raise LatentiaError(
                f"Its probabilities of these texts sum to {math.exp(total):.4g}, which is above 1. "
                "Give each document's total, not its mean for a token."
            )

    def estimate(self, target: Target) -> Estimate:
        """Return the values as a figure for the event, after the checks that are possible."""
        if len(self._logs) != target.event.n_documents:
            raise LatentiaError(
                f"It has {len(self._logs):,} values for {target.event.n_documents:,} documents. "
                "Give one for each, the empty ones too."
            )
        order = list(range(len(self._logs)))
        if target.ids and (ids := self._column("id", order)):
            order = _order(ids, target.ids)
        logs = self._logs[order]
        if target.texts is not None:
            self._check_texts(target.texts, logs, self._column("text", order) or [], target)
        elif counts := self._column("n_tokens", order):
            for row in np.flatnonzero(np.array(list(map(_number, counts))) != target.lengths)[:1]:
                raise LatentiaError(
                    f"{target.name(row)}: it scores {counts[row]} tokens, and the others "
                    f"{target.lengths[row]:,.0f}. Score the same ones, or use an open vocabulary."
                )
        elif target.event.length_given or target.n_unknown:
            warn(
                "Declared scores are ranked beside models that are told the lengths, or do not "
                "spell the words that they lack. If the scores are of whole texts, use an open "
                f"vocabulary ({option('open_vocabulary', True)}). If not, add a column n_tokens to "
                "have it checked."
            )
        return Estimate(logs, self.kind, "declared", target.event)
