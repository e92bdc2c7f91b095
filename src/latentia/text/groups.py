"""Sort documents into groups by a column of labels or dates."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError
from latentia.core.validation import check_choice
from latentia.io.dates import PERIODS, periods_of
from latentia.io.frames import as_text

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
