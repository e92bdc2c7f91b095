"""Write strict JSON, and tables that a spreadsheet cannot mistake for a program."""

import codecs
import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from latentia.core.storage.atomic import replacing

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def write_table(path: Path, names: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    """Write JSON Lines, TSV or CSV, as the path's extension asks. No names means no header."""
    suffix = path.suffix.lower()
    with replacing(path) as stream:
        text = codecs.getwriter("utf-8")(stream, "backslashreplace")
        if suffix in (".jsonl", ".ndjson"):
            for row in rows:
                text.write(
                    as_json(dict(zip(names, row, strict=True)) if names else list(row)) + "\n"
                )
        else:
            writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows(map(_cell, row) for row in chain([names] if names else [], rows))


def finite(value: Any) -> Any:
    """Return JSON values with None for each number that is not finite."""
    if isinstance(value, dict):
        return {key: finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any, indent: int | None = None) -> str:
    """Return strict JSON in ASCII. It has no infinity, so that becomes null."""
    return json.dumps(finite(value), indent=indent)
