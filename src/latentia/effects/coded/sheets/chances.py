"""Each coded document's chance to be drawn and done."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.effects.coded.headings import NONE, is_model
from latentia.effects.coded.sheets.keys import SampleKey
from latentia.effects.coded.sheets.marks import number_in
from latentia.effects.coded.sheets.sheet import Sheet
from latentia.effects.notes import caution
from latentia.io.types.missing import is_gap

_ROUNDING = 0.05  # by which two spellings of one probability may differ
_TOO_MANY = 1.5  # times the corpus that a sample may stand for by chance


@dataclass(frozen=True)
class Record:
    """One row of a sheet, with its document and its coder."""

    sheet: Sheet
    place: int
    row: int
    coder: str
    key: SampleKey | None

    def error(self, message: str) -> LatentiaError:
        """Return an error that names it."""
        return self.sheet.error(self.place, message)

    def probability(self) -> float | None:
        """Return the probability that it states, if any."""
        if is_gap(cell := self.sheet.cells("probability")[self.place]):
            return None
        if (chance := number_in(cell)) is None or not 0 < chance <= 1:
            raise self.error(
                f"{cell!r} is no probability. Give the document's chance of being drawn: above 0, "
                "and at most 1."
            )
        return chance


def keys_by_row(records: Sequence[Record]) -> dict[int, SampleKey]:
    """Return the documents' keys, which must be of the same strata."""
    keys = {record.row: record.key for record in records if record.key}
    first = next((record for record in records if record.key), None)
    for record in records:
        if first and first.key and record.key and record.key.design != first.key.design:
            raise record.error(
                f"was drawn with another model than {first.sheet.name}, so the two make no one "
                "sample. Use them apart."
            )
    return keys


def stated_by_row(records: Sequence[Record]) -> dict[int, float]:
    """Return the probabilities that some records state."""
    stated: dict[int, float] = {}
    for record in records:
        if chance := record.probability():
            before = stated.setdefault(record.row, chance)
            if abs(before - chance) > _ROUNDING * before:
                raise record.error(
                    f"has the probability {chance:.3g}, and elsewhere {before:.3g}. Give each "
                    "document one."
                )
    return stated


def _as_drawn(records: Sequence[Record], rows: list[int]) -> list[float] | None:
    """Return the chances that keys or a column give. None means that the sample is uniform."""
    keys = keys_by_row(records)
    if keys.keys() >= set(rows):
        done = Counter(keys[row].stratum for row in rows)
        return [done[keys[row].stratum] / keys[row].stratum_size for row in rows]
    # A model may have coded more than the sample, so its chances count only where people have none.
    people = [record for record in records if not is_model(record.coder)]
    stated = stated_by_row(people) or stated_by_row(records)
    if stated.keys() >= set(rows):
        return [stated[row] for row in rows]
    unknown = set(rows).difference(keys or stated) if keys or stated else set()
    for record in records:
        if record.row in unknown:
            raise record.error(
                f"has no {'key' if keys else 'probability'}, as other rows have. A document that "
                "was not drawn is no part of the sample: delete it. Else restore the cell."
            )
    for sheet in {record.sheet.name: record.sheet for record in records}.values():
        if NONE in sheet.columns and {"row", "text", "notes"} <= sheet.columns.keys():
            raise LatentiaError(
                f"{sheet.name}: has lost its column 'key', which holds each document's chance of "
                "being drawn. Restore it. If the sample is uniform, add a column 'probability'."
            )
    return None


def chances_of(
    records: Sequence[Record], rows: Integers, n_documents: int, notes: list[str]
) -> Floats:
    """Return the chances of the ``rows`` that are done, scaled so that they stand for the corpus.

    That scaling (Hájek's) allows for rows that were left undone or deleted.
    """
    if (given := _as_drawn(records, rows.tolist())) is None:
        return np.full(len(rows), len(rows) / n_documents)
    chances = np.array(given)
    stands_for = float((1 / chances).sum())
    if stands_for > _TOO_MANY * n_documents:
        caution(
            notes,
            f"By their probabilities the coded documents stand for {stands_for:,.0f}, and the "
            f"corpus has {n_documents:,}. That is right for several samples put together. Else "
            "they were drawn from another corpus.",
        )
    return np.asarray(np.minimum(1, chances * stands_for / n_documents))
