"""Each topic's share of the tokens in groups of documents."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.core.validation import check_choice
from latentia.io.dates import PERIODS, periods_of
from latentia.io.frames import as_text, from_arrow
from latentia.io.tables import column_named
from latentia.text.corpus import Corpus

NO_LABEL = "(none)"


def _order(label: str) -> tuple[bool, float, str]:
    number = re.fullmatch(r"-?\d+\.?\d*", label)
    return label == NO_LABEL, float(label) if number else np.inf, label


def grouped(values: Sequence[Any], period: str | None) -> tuple[list[str], Integers, bool]:
    """Return the groups in order, each value's group, and whether they are periods of time."""
    period = period and check_choice("period", period, PERIODS)
    labels = [unicodedata.normalize("NFC", as_text(value)).strip() for value in values]
    distinct = list(dict.fromkeys(filter(None, labels)))
    periods = periods_of(distinct, period)
    if period and periods is None:
        raise LatentiaError("A period needs a column of dates, written like 2024-01-31.")
    names = dict(zip(distinct, periods or distinct, strict=True)) | {"": NO_LABEL}
    groups = sorted({names[label] for label in labels}, key=_order)
    numbers = {group: number for number, group in enumerate(groups)}
    return groups, np.array([numbers[names[label]] for label in labels]), periods is not None


def labels_of(data: Any, by: Any) -> list[Any]:
    """Return a value for each document: a column of the corpus, or ``by`` itself."""
    if isinstance(by, str):
        columns = data.columns if isinstance(data, Corpus) else {}
        if (name := column_named(columns, by)) is None:
            known = (
                f"Choose from {', '.join(map(repr, columns))}." if columns else "It has only text."
            )
            raise LatentiaError(f"The corpus has no column {by!r} to group by. {known}")
        return list(columns[name])
    labels = list(from_arrow(by))
    n_documents = len(data) if isinstance(data, list) else data.shape[0]
    if len(labels) != n_documents:
        raise LatentiaError(f"by has {len(labels)} values for {n_documents} documents.")
    return labels


def shares_by(
    groups: tuple[list[str], Integers, bool], weights: Floats, lengths: Floats
) -> dict[str, Any]:
    """Average documents' weights within their groups. See ``topic_shares``."""
    names, members, dated = groups
    tokens = np.zeros((len(names), weights.shape[1]))
    np.add.at(tokens, members, weights * lengths[:, None])
    n_tokens = np.bincount(members, lengths)
    return {
        "groups": names,
        "n_documents": np.bincount(members),
        "n_tokens": n_tokens,
        "shares": tokens / np.where(n_tokens > 0, n_tokens, 1)[:, None],
        "dated": dated,
    }


def share_records(table: dict[str, Any]) -> list[dict[str, Any]]:
    """Return what :func:`shares_by` gives as a record for each group."""
    names = ("n_documents", "n_tokens", "shares")
    rows = zip(table["groups"], *(table[name].tolist() for name in names), strict=True)
    return [dict(zip(("group", *names), row, strict=True)) for row in rows]
