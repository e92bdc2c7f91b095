"""Lay tables of effects out for people."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from latentia.analysis.formulas import INTERCEPT
from latentia.core.display import Block, TextTable
from latentia.topics.inspection.documents import shortened
from latentia.topics.inspection.words import Topics

_CURVE = re.compile(r"(?:^|:)(?:bs|cr|cc|poly)\(")
_FIGURES = ("rate", "estimate", "standard_error", "lower", "upper", "p_value", "q_value")


def readable(terms: Iterable[str]) -> list[str]:
    """Return the terms that mean something alone: not the intercept, nor a part of a curve."""
    return [term for term in terms if term != INTERCEPT and not _CURVE.search(term)]


def sample_size(record: dict[str, Any]) -> str:
    """Return the documents that effects rest on, and their clusters if those are fewer."""
    documents, clusters = int(record["n_documents"]), int(record["n_clusters"])
    return f"{documents:,} documents" + f" in {clusters:,} clusters" * (clusters != documents)


def _chance(value: float) -> str:
    return "" if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _table(
    rows: list[dict[str, Any]], keys: list[str], titles: list[str], level: float, sign: str
) -> TextTable:
    errors = sorted(row["standard_error"] for row in rows if row["standard_error"] > 1e-12)
    places = max(3, 1 - math.floor(math.log10(errors[len(errors) // 2]))) if errors else 3

    def number(value: float, sign: str = sign) -> str:
        return "" if math.isnan(value) else f"{value:{sign}z.{places}f}"

    rates, tests = ([n for n in names if n in rows[0]] for names in (["rate"], _FIGURES[-2:]))
    cells = [
        [
            f"{row['topic']}: {shortened(titles[row['topic']], 40)}",
            *(f"{row[key]:.6g}" if isinstance(row[key], float) else str(row[key]) for key in keys),
            *(number(row[name], "") for name in rates),
            number(row["estimate"]),
            number(row["standard_error"], ""),
            "" if math.isnan(row["lower"]) else f"{number(row['lower'])} to {number(row['upper'])}",
            *(_chance(row[name]) for name in tests),
        ]
        for row in rows
    ]
    figures = [">Rate"] * len(rates) + [">Estimate", ">Error", f">{100 * level:g}% interval"]
    headings = ["Topic", *(f" {key}" for key in keys), *figures, *(f">{n[0]}" for n in tests)]
    return TextTable(headings, cells)


def blocks(record: dict[str, Any], kind: str, topics: Topics) -> list[Block]:
    """Lay out the table ``record[kind]``, with what its reader needs to know."""
    rows = [row for row in record[kind] if kind == "words" or row["topic"] not in topics.set_aside]
    titles, level = topics.titles(), record["level"]
    scale = "the topic's tokens" if kind == "words" else "a document"
    shown: list[Block] = [
        f"{kind.capitalize()}, in shares of {scale}: {record['formula']}; {sample_size(record)}."
    ]
    if not rows:
        shown += ["", "There is nothing to list: too few tokens, or every topic is set aside."]
    elif kind == "effects":
        terms = list(dict.fromkeys(row["term"] for row in rows))
        for term in readable(terms) or [term for term in terms if term == INTERCEPT]:
            own = [row for row in rows if row["term"] == term]
            shown += ["", term, _table(own, [], titles, level, "+")]
        if any(map(_CURVE.search, terms)):
            shown += ["", "The terms of curves are not listed. Read those as predicted shares."]
    else:
        keys = [key for key in rows[0] if key not in ("topic", "name", *_FIGURES)]
        shown += ["", _table(rows, keys, titles, level, "+" * (kind != "predictions"))]
    fixed = "The topics were taken as given, and no other covariate was allowed for."
    return [*shown, "", fixed if kind == "words" else record["method"], *record["notes"]]


def as_text(blocks: Sequence[Block]) -> str:
    """Return paragraphs and tables as plain text."""
    lines = []
    for block in blocks:
        if isinstance(block, TextTable):
            rows = [[name.lstrip("> ") for name in block.headings], *block.rows]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            sides = [">" if name.startswith(">") else "<" for name in block.headings]
            formats = [f"{side}{width}" for side, width in zip(sides, widths, strict=True)]
            lines += ["  ".join(map(format, row, formats)).rstrip() for row in rows]
        else:
            lines.append(textwrap.fill(str(block), 100))
    return "\n".join(lines)
