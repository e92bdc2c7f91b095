"""Score vectors on a file of analogies or of rated pairs, and say how much of it they cover."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError, warn
from latentia.io.files import TextFile
from latentia.vectors.space import Space
from latentia.views.results import Figures
from latentia.views.tables import Block, Right, Table

NO_LIKELIHOOD = (
    "GloVe has no likelihood, so it has no perplexity: it fits the logs of co-occurrence counts, "
    "and gives a text no probability. Score it on a file of analogies (four words a line) or of "
    "similarities (two words and a number)."
)
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_LINES_TO_JUDGE = 100  # so that a large file of plain text is refused quickly
_MOST = 0.8  # of the lines show the kind of file, and an error then names any other

Line = tuple[int, list[str]]


def _covered(counts: Mapping[str, Any]) -> str:
    return f"{counts['n_covered']:,} of {counts['n_items']:,}"


class Score(Figures):
    """The figures for one file. Those of analogies have each section's too."""

    @property
    def sections(self) -> dict[str, dict[str, Any]]:
        """The figures of each named section."""
        return dict(self.get("sections", {}))

    def to_table(self) -> Table:
        """Return a row for the whole file, and one for each section."""
        whole = {name: value for name, value in self.items() if name != "sections"}
        if not self.sections:
            return Table.of([whole])
        parts = [("all", whole), *self.sections.items()]
        return Table.of({"section": name} | figures for name, figures in parts)

    def to_blocks(self) -> Sequence[Block]:
        """Return the figure with its coverage, and any sections."""
        if self["task"] == "analogy":
            figure = f"Analogy accuracy {self['accuracy']:.1%}, on the {_covered(self)} questions"
        else:
            figure = f"Spearman correlation {self['spearman']:.3f}, on the {_covered(self)} pairs"
        line = f"{figure} whose words are all known (coverage {self['coverage']:.1%})."
        rows = [
            (name, f"{own['accuracy']:.1%}" if own["n_covered"] else "", _covered(own))
            for name, own in self.sections.items()
        ]
        table = Table(["Section", Right("Accuracy"), Right("Covered")], rows)
        return [line, "", table] if rows else [line]


def _fields(line: str) -> list[str]:
    delimiter = next((each for each in "\t;" if each in line), None)
    if delimiter is None and line.count(",") > 1:
        delimiter = ","
    fields = line.split(delimiter) if delimiter else re.split(" +", line)
    return [bare for field in fields if (bare := field.strip(' "'))]


def _is_pair(fields: list[str]) -> bool:
    return len(fields) == 3 and _DECIMAL.fullmatch(fields[2]) is not None


def evaluate(space: Space, path: Path) -> Score:
    """Tell the two kinds of file apart by their lines, and score the vectors."""
    file = TextFile(path)
    lines: list[Line] = []
    for number, line in enumerate(file.lines(), start=1):
        if not line.startswith("#") and (fields := _fields(line.strip(" \t\n"))):
            lines.append((number, fields))
            if len(lines) == _LINES_TO_JUDGE and not _kind(lines):
                break
    if not (kind := _kind(lines)):
        raise LatentiaError(f"{path}: holds neither analogies nor similarities. {NO_LIKELIHOOD}")
    result = (_similarity if kind == "similarity" else _analogies)(space, file, lines)
    if not result["n_covered"]:
        warn(f"{path}: the model lacks a word of every one of its {result['n_items']:,} items.")
    return Score({"task": kind, **result, "coverage": result["n_covered"] / result["n_items"]})


def _kind(lines: list[Line]) -> str | None:
    items = [fields for _, fields in lines if not fields[0].startswith(":")]
    if items and sum(map(_is_pair, items)) >= max(1, _MOST * (len(items) - 1)):
        return "similarity"
    return "analogy" if items and sum(len(f) == 4 for f in items) >= _MOST * len(items) else None


def _similarity(space: Space, file: TextFile, lines: list[Line]) -> dict[str, Any]:
    from scipy.stats import rankdata

    find = space.spellings.find
    if not _is_pair(lines[0][1]) and None in map(find, lines[0][1][:2]):
        lines = lines[1:]  # a header
    ratings, cosines = [], []
    for number, fields in lines:
        if not _is_pair(fields):
            raise file.error(number, "expected two words and a number. Correct the line.")
        first, second = map(find, fields[:2])
        if first is not None and second is not None:
            ratings.append(float(fields[2].replace(",", ".")))
            cosines.append(space.cosine(first, second))
    spearman = math.nan
    if len(set(ratings)) > 1 and len(set(cosines)) > 1:
        spearman = float(np.corrcoef(rankdata(ratings), rankdata(cosines))[0, 1])
    return {"spearman": spearman, "n_items": len(lines), "n_covered": len(ratings)}


def _analogies(space: Space, file: TextFile, lines: list[Line]) -> dict[str, Any]:
    section, sections, questions = "", [], []
    for number, fields in lines:
        if fields[0].startswith(":"):
            section = " ".join(fields).lstrip(": ")
        elif len(fields) == 4:
            sections.append(section)
            questions.append([-1 if n is None else n for n in map(space.spellings.find, fields)])
        else:
            raise file.error(number, "expected four words, or a section such as ': capitals'.")
    table, names = np.array(questions), np.array(sections)
    covered = table.min(axis=1) >= 0
    correct = np.zeros(len(table), bool)
    families = space.spellings.families  # Baked is as right as baked
    correct[covered] = families[space.answers(table[covered, :3])] == families[table[covered, 3]]

    def accuracy_of(chosen: Any) -> dict[str, Any]:
        n_covered, n_correct = int(covered[chosen].sum()), int(correct[chosen].sum())
        accuracy = n_correct / n_covered if n_covered else math.nan
        counts = {"n_items": len(table[chosen]), "n_covered": n_covered, "n_correct": n_correct}
        return {"accuracy": accuracy, **counts}

    by_section = {name: accuracy_of(names == name) for name in dict.fromkeys(sections) if name}
    return accuracy_of(slice(None)) | {"sections": by_section}
