"""Lay tables of effects out for people."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from latentia.core.display import Block, TextTable
from latentia.effects.averages import Estimand, Kind
from latentia.topics.measures.documents import shortened
from latentia.topics.measures.words import Topics
from latentia.views.tables import Table

_MANY = 12  # levels of a label, above which it would crowd the other terms out, and so goes last
_MAX_TERMS, _MAX_ROWS = 100, 5000  # that are printed: no one reads more, and a terminal is slow
_FIGURES = ("rate", "estimate", "standard_error", "lower", "upper", "p_value", "q_value")


def readable(estimands: Iterable[Estimand]) -> list[Estimand]:
    """Return what means something alone, averages first: not the intercept, nor a curve's parts."""
    chosen = [each for each in estimands if each.kind not in (Kind.INTERCEPT, Kind.CURVE)]
    return sorted(chosen, key=lambda each: (each.n_siblings > _MANY, each.kind))


def leading(estimands: Sequence[Estimand]) -> list[Estimand]:
    """Return the same, without the conditional effects that have an average."""
    averaged = {each.subject for each in estimands if each.kind is Kind.AVERAGE}
    return [
        each
        for each in readable(estimands)
        if each.kind is not Kind.CONDITIONAL or each.subject not in averaged
    ]


def heading(estimand: Estimand) -> str:
    """Return a term's name, with what it is unless it is simply an effect."""
    return estimand.term if estimand.kind is Kind.PLAIN else estimand.title


def by_term(rows: Iterable[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """Group the rows of a table of effects."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row["term"], []).append(row)
    return groups


def sample_size(record: dict[str, Any]) -> str:
    """Return the documents that effects rest on, and their clusters if those are fewer."""
    documents, clusters = int(record["n_documents"]), int(record["n_clusters"])
    return f"{documents:,} documents" + f" in {clusters:,} clusters" * (clusters != documents)


def _chance(value: float) -> str:
    return "" if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _table(
    rows: list[dict[str, Any]], keys: list[str], titles: list[str], level: float, sign: str
) -> Table:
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


def _rest(n_listed: int, n_all: int, things: str) -> list[Block]:
    if n_all <= n_listed:
        return []
    return ["", f"These are {n_listed:,} of {n_all:,} {things}. The table and the JSON have all."]


def blocks(
    record: dict[str, Any], kind: str, topics: Topics, estimands: Sequence[Estimand]
) -> list[Block]:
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
        groups = by_term(rows)
        listed = readable(estimands) or [e for e in estimands if e.kind is Kind.INTERCEPT]
        for each in listed[:_MAX_TERMS]:
            shown += ["", heading(each), _table(groups[each.term], [], titles, level, "+")]
        shown += _rest(_MAX_TERMS, len(listed), "terms")
        if any(each.kind is Kind.CURVE for each in estimands):
            shown += ["", "The terms of curves are not listed. Read those as predicted shares."]
    else:
        keys = [key for key in rows[0] if key not in ("topic", "name", *_FIGURES)]
        shown += ["", _table(rows[:_MAX_ROWS], keys, titles, level, "+" * (kind != "predictions"))]
        shown += _rest(_MAX_ROWS, len(rows), "rows")
    fixed = "The topics were taken as given, and no other covariate was allowed for."
    return [*shown, "", fixed if kind == "words" else record["method"], *record["notes"]]
