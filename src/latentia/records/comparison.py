"""Set the record of a repeat beside that of the analysis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError, MissingFileError, listed, option
from latentia.io.writing.tables import finite
from latentia.records import digests
from latentia.records.record import Record
from latentia.views.results import Result
from latentia.views.tables import Block, Table

_ROUNDING = 1e-9  # of a figure, as from sums in another order


@dataclass(frozen=True, eq=False, repr=False)
class Repeat(Result):
    """Whether a repeated analysis had the inputs of its record, and gave its results.

    ``to_frame()`` has a row for each input, for each piece of software and for the results.

    Attributes
    ----------
    same_inputs, same_results : bool
        Figures count as the same if they agree to nine digits.
    largest_difference : float or None
        Between a figure and the recorded one; None if the tables differ in more than figures.
    result
        What the analysis returned this time.

    Examples
    --------
    >>> import tempfile, latentia
    >>> texts = ["cat dog", "stock bond"] * 10
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lda = latentia.record(f"{folder}/fit.json", latentia.LDA(2, random_state=0).fit, texts)
    ...     again = latentia.repeat(f"{folder}/fit.json", changed_inputs=True, X=[*texts, "cat"])
    >>> again.same_inputs, again.same_results
    (False, False)
    """

    same_inputs: bool
    same_results: bool
    largest_difference: float | None
    checks: list[dict[str, Any]]
    result: Any = field(compare=False)

    @property
    def changed(self) -> list[str]:
        """The names of the inputs that differ from the record's."""
        return [c["name"] for c in self.checks if c["kind"] == "input" and not c["same"]]

    def to_table(self) -> Table:
        """Return a row for each thing that was compared."""
        return Table.of(self.checks)

    def to_blocks(self) -> list[Block]:
        """Return the verdict, and what differs."""
        rows = [
            [each["name"], _change(each)]
            for each in self.checks
            if each["kind"] == "input" or (each["kind"] == "software" and not each["same"])
        ]
        inputs = "are the same as" if self.same_inputs else "DIFFER from"
        columns = listed(self.checks[-1]["columns"])
        if self.same_results:
            results = "are the same."
        elif self.largest_difference is None:
            results = f"DIFFER in {columns}."
        else:
            results = f"DIFFER in {columns}, by up to {self.largest_difference:.3g}."
        blocks: list[Block] = [Table(["Compared", "Found"], rows), ""]
        blocks.append(f"The inputs {inputs} the record's. The results {results}")
        if self.same_inputs and not self.same_results:
            blocks.append(
                "Other versions or another kind of processor can lead a sampler elsewhere. So can "
                "a change to the record's settings."
            )
        return blocks

    def __repr__(self) -> str:
        return f"<Repeat: same_inputs={self.same_inputs}, same_results={self.same_results}>"


def _change(check: dict[str, Any]) -> str:
    if check["same"]:
        return "the same"
    if check["kind"] == "software":
        return f"{check['found']}, where the record has {check['recorded']}"
    if check["recorded"] is None:
        return "read, but not in the record"
    return "not read" if check["found"] is None else "changed"


def changed_files(record: Record, folder: Path) -> list[str]:
    """Return the record's files that differ now. Which of a folder's are read shows only later."""
    changed = []
    for name, digest in record.files.items():
        if not (path := folder / name).exists():
            raise MissingFileError(
                f"{path}: no such file or folder, and the record names it as an input. Keep the "
                "record and its inputs where they were, or move them together."
            )
        if path.is_file() and digests.of_file(path) != digest:
            changed.append(name)
    return changed


def refuse_changed(path: Path, names: Sequence[str]) -> None:
    """Refuse to repeat the record at a path, if it has inputs that have changed."""
    if names:
        raise LatentiaError(
            f"{path}: these inputs are not what they were when it was written: {listed(names)}. "
            f"Restore them, or give {option('changed_inputs', True)} to see what they give now."
        )


def compared(old: Record, new: Record, result: Any) -> Repeat:
    """Return how the record of a repeat differs from the one that it followed."""
    inputs = _checks("input", old.files | old.arguments, new.files | new.arguments)
    # A later version may add columns, so only the record's are compared.
    gaps = {name: _gap(column, new.results.get(name)) for name, column in old.results.items()}
    different = [name for name, gap in gaps.items() if gap]
    largest = max(gaps.values(), default=0.0)
    verdict = {"kind": "results", "name": old.analysis, "same": not different, "columns": different}
    checks = [*inputs, *_checks("software", old.software, new.software), verdict]
    same_inputs = all(each["same"] for each in inputs)
    return Repeat(same_inputs, not different, finite(largest), checks, result)


def _gap(old: object, new: object) -> float:
    """Return how far two columns differ beyond rounding: infinitely, if in more than figures."""
    if not (isinstance(old, list) and isinstance(new, list) and len(old) == len(new)):
        return 0.0 if old == new else math.inf
    before, after = np.array([old, new], float)
    differs = ~np.isclose(before, after, _ROUNDING, _ROUNDING**2, equal_nan=True)
    return float(
        np.nan_to_num(abs(before - after)[differs], nan=math.inf, posinf=math.inf).max(initial=0)
    )


def _checks(kind: str, old: dict[str, str], new: dict[str, str]) -> list[dict[str, Any]]:
    return [
        {"kind": kind, "name": name, "same": old.get(name) == new.get(name)}
        | {"recorded": old.get(name), "found": new.get(name)}
        for name in old | new
    ]
