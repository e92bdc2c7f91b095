"""Score vectors on a file of analogies or of rated pairs, and say how much of it they cover."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError, warn
from latentia.io.files import TextFile
from latentia.vectors.space import Space

NO_LIKELIHOOD = (
    "GloVe has no likelihood, so it has no perplexity: it fits the logs of co-occurrence counts, "
    "and gives a text no probability. Score it on a file of analogies (four words a line) or of "
    "similarities (two words and a number)."
)
_DECIMAL = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")

Line = tuple[int, list[str]]


def _fields(line: str) -> list[str]:
    delimiter = next((each for each in "\t;" if each in line), None)
    if delimiter is None and line.count(",") > 1:
        delimiter = ","
    fields = line.split(delimiter) if delimiter else re.split(" +", line)
    return [bare for field in fields if (bare := field.strip(' "'))]


def _is_pair(fields: list[str]) -> bool:
    return len(fields) == 3 and _DECIMAL.fullmatch(fields[2]) is not None


def evaluate(space: Space, path: Path) -> dict[str, Any]:
    """Tell the two kinds of file apart by their lines, and score the vectors."""
    file, lines = TextFile(path), list[Line]()
    for number, line in enumerate(file.lines(), start=1):
        if not line.startswith("#") and (fields := _fields(line.strip(" \t\n"))):
            lines.append((number, fields))
            if len(lines) == 100 and not _kind(lines):
                break
    if not (kind := _kind(lines)):
        raise LatentiaError(f"{path}: holds neither analogies nor similarities. {NO_LIKELIHOOD}")
    result = (_similarity if kind == "similarity" else _analogies)(space, file, lines)
    if not result["n_covered"]:
        warn(f"{path}: the model lacks a word of every one of its {result['n_items']:,} items.")
    return {"task": kind, **result, "coverage": result["n_covered"] / result["n_items"]}


def _kind(lines: list[Line]) -> str | None:
    items = [fields for _, fields in lines if not fields[0].startswith(":")]
    if items and sum(map(_is_pair, items)) >= max(1, 0.8 * (len(items) - 1)):
        return "similarity"
    return "analogy" if items and sum(len(f) == 4 for f in items) >= 0.8 * len(items) else None


def _similarity(space: Space, file: TextFile, lines: list[Line]) -> dict[str, Any]:
    from scipy.stats import rankdata

    if not _is_pair(lines[0][1]) and None in map(space.find, lines[0][1][:2]):
        lines = lines[1:]  # a header
    ratings, cosines = [], []
    for number, fields in lines:
        if not _is_pair(fields):
            raise file.error(number, "expected two words and a number. Correct the line.")
        first, second = map(space.find, fields[:2])
        if first is not None and second is not None:
            ratings.append(float(fields[2].replace(",", ".")))
            cosines.append(float(space.directions[first] @ space.directions[second]))
    varied = min(len(set(ratings)), len(set(cosines))) > 1
    spearman = (
        float(np.corrcoef(rankdata(ratings), rankdata(cosines))[0, 1]) if varied else math.nan
    )
    return {"spearman": spearman, "n_items": len(lines), "n_covered": len(ratings)}


def _analogies(space: Space, file: TextFile, lines: list[Line]) -> dict[str, Any]:
    section, sections, questions = "", [], []
    for number, fields in lines:
        if fields[0].startswith(":"):
            section = " ".join(fields).lstrip(": ")
        elif len(fields) == 4:
            sections.append(section)
            questions.append([-1 if word is None else word for word in map(space.find, fields)])
        else:
            raise file.error(number, "expected four words, or a section such as ': capitals'.")
    table, names = np.array(questions), np.array(sections)
    covered, correct = table.min(axis=1) >= 0, np.zeros(len(table), bool)
    families = space.spellings.families  # Baked is as right as baked
    correct[covered] = families[space.answers(table[covered, :3])] == families[table[covered, 3]]

    def accuracy_of(chosen: Any) -> dict[str, Any]:
        n_covered, n_correct = int(covered[chosen].sum()), int(correct[chosen].sum())
        accuracy = n_correct / n_covered if n_covered else math.nan
        counts = {"n_items": len(table[chosen]), "n_covered": n_covered, "n_correct": n_correct}
        return {"accuracy": accuracy, **counts}

    by_section = {name: accuracy_of(names == name) for name in dict.fromkeys(sections) if name}
    return accuracy_of(slice(None)) | {"sections": by_section}
