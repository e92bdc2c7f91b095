"""Tell the rows that a coder has not done from those in which the coder found nothing."""

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.effects.coded.headings import NONE
from latentia.effects.coded.sheets.keys import SampleKey
from latentia.effects.coded.sheets.marks import Marks, answered
from latentia.effects.coded.sheets.sheet import Sheet
from latentia.effects.notes import caution

#: A run of rows without a category that is less likely than this was filled down, not read.
_UNLIKELY = 1e-7
#: The share of rows that may be skipped without a warning. It moves a prevalence by no more.
_FEW_SKIPPED = 0.02


def check_progress(
    sheet: Sheet, marks: Marks, keys: list[SampleKey | None], places: list[int], notes: list[str]
) -> None:
    """Refuse one coder's ``places`` where blanks may be noes, or noes blanks.

    Keys give back the order in which the sheet was written, and so where the coder stopped.
    """
    positions = {place: key.position for place in places if (key := keys[place])}
    is_ordered = len(positions) == len(places)
    order = sorted(places, key=positions.__getitem__) if is_ordered else places
    values = marks.values[order]
    is_done = answered(values)
    if not is_done.any():
        return
    has_yes = (values > 0).any(axis=1)
    is_declared = any(sheet.cells("done"))
    writes_noes = sheet.coders()[places[0]] in marks.writing_noes
    says_none = is_declared or writes_noes or (is_done & ~has_yes).any()
    end = np.flatnonzero(is_done)[-1] if is_ordered else len(order)
    skipped = np.flatnonzero(~is_done[:end])
    if len(skipped) and not (says_none or marks.are_labels):
        raise sheet.error(
            order[skipped[0]],
            f"has no mark, nor have {len(skipped) - 1:,} more, which may mean no category or not "
            f"done. In a column {NONE!r}, put x in those that were read. Delete the others.",
        )
    is_plain = is_declared or writes_noes or (marks.are_labels and says_none)
    if len(skipped) > _FEW_SKIPPED * is_done.sum() and (is_ordered or not is_plain):
        none = "'none'" if marks.are_labels else repr(NONE)
        caution(
            notes,
            f"{sheet.name}: {len(skipped):,} blank rows count as not done. If they were read and "
            f"have no category, mark them {none}. If they were skipped for what they say, the "
            "rest is no random sample.",
        )
    if is_ordered and has_yes.any() and not is_declared:
        last = np.flatnonzero(has_yes)[-1]
        has_none = np.array(sheet.cells("none"), object)[order] != ""
        n_noes = int((is_done & ~has_none)[last + 1 :].sum())
        # If all rows were read, this is the chance that every yes lies before the run.
        if (1 - n_noes / is_done.sum()) ** has_yes.sum() < _UNLIKELY:
            raise LatentiaError(
                f"{sheet.name}: the last {n_noes:,} rows of the sheet as it was written are all "
                "no, unlike those before. If they were filled down and not read, clear them. If "
                f"they were read, put x under {NONE!r}."
            )
