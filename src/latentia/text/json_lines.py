"""Read JSON Lines as a table."""

from __future__ import annotations

import json
from typing import Any

from latentia.text.files import TextFile


def looks_like_json_lines(head: list[str]) -> bool:
    """Return whether the first line is a JSON object."""
    try:
        return isinstance(json.loads(head[0]), dict)
    except (ValueError, RecursionError):
        return False


def read_json_lines(file: TextFile) -> dict[str, list[Any]]:
    """Return the columns of a file with an object on each line. A missing key gives None."""
    records = []
    for number, line in enumerate(file.lines(), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large or too deeply nested")
            raise file.error(
                number, f"not valid JSON ({cause}). Each line must hold one whole object."
            ) from None
        if isinstance(record, str):
            record = {"text": record}
        if not isinstance(record, dict):
            raise file.error(number, 'not a JSON object. Write each line like {"text": "…"}.')
        records.append(record)
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}
