"""What the codes show so far: the topics' validity, and corrected estimates.

Both are what ``validate`` and ``estimate_effects`` give for the saved model and the saved sheet.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.effects.coded.validation.validating import validation_of
from latentia.effects.estimating import estimate_effects
from latentia.effects.result import Effects
from latentia.views.tables import Block, Table
from latentia.workbench.study import Moment

_LEVEL = 0.95


def _coded_sheet(moment: Moment) -> Table:
    sheet = moment.sheet()
    if not moment.state.coding.codes:
        raise LatentiaError("No document has been coded yet. Begin on the page Coding.")
    return sheet


def as_values(blocks: Sequence[Block]) -> list[Any]:
    """Return paragraphs and tables as JSON values."""
    return [
        {"names": block.names, "right": block.right_aligned, "rows": block.cells()}
        if isinstance(block, Table)
        else block
        for block in blocks
        if block
    ]


def validation_blocks(moment: Moment) -> list[Block]:
    """Check the topics against the codes. A topic goes by its first number in the workbench."""
    sheet = _coded_sheet(moment)
    inferred = moment.named(moment.edition.inferred())
    found = validation_of(inferred, sheet, None, _LEVEL, np.random.default_rng(0), "")
    book = moment.state.codebook
    checks = [
        check if check.topic is None else replace(check, topic=book.groups[check.topic][0])
        for check in found.checks
    ]
    titles = [found.titles[book.place_of(k)] for k in range(sum(map(len, book.groups)))]
    return replace(found, checks=checks, titles=titles).to_blocks()


def effect_blocks(effects: Effects) -> list[Block]:
    """Lay effects out, with each term said in words: "h[T.S]" is for those who know formulas."""
    titles = {each.heading: each.title for each in effects.fit.estimands}
    return [titles.get(b, b) if isinstance(b, str) else b for b in effects.to_blocks()]


def effects_of(moment: Moment, data: Any, formula: str, with_codes: bool) -> Effects:
    """Estimate a formula's effects on the coded categories, or else on the topics."""
    codes = _coded_sheet(moment) if with_codes else None
    return estimate_effects(moment.model(), data, formula.strip() or "1", codes=codes)
