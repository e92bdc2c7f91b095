"""Lay tables of effects out for people."""

import math
from collections.abc import Sequence
from typing import Any

from latentia.effects.averages import Kind, readable
from latentia.effects.fit import Fit
from latentia.topics.measures.documents import shortened
from latentia.views.tables import Block, Right, Table

# No one reads more than these, and a terminal is slow to show them.
_MAX_TERMS = 100
_MAX_ROWS = 5000

_NOT_THE_MODELS = (
    "These shares count each document once, and undo the prior's pull on its weights. So they "
    "differ from the model's own shares by group, which do neither."
)
_TESTS = ("p_value", "q_value")
_FIGURES = ("rate", "estimate", "standard_error", "lower", "upper", *_TESTS, "worth")


def blocks(
    fit: Fit, kind: str, table: Sequence[dict[str, Any]], notes: list[str], method: str = ""
) -> list[Block]:
    """Lay out "effects", "predictions", "contrasts" or "words", with what a reader must know."""
    rows = [row for row in table if kind == "words" or row["topic"] in fit.outcomes.kept]
    scale = rows[0]["measure"] if rows else fit.outcomes.measure
    if kind == "effects" and not fit.scenarios.terms.factors:
        kind = "prevalence"
        shares = ("topic", "estimate", "standard_error", "lower", "upper", "worth")
        rows = [{key: row[key] for key in shares if key in row} for row in rows]
    shown: list[Block]
    if not rows:
        shown = ["", "There is nothing to list: too few tokens, or every topic is set aside."]
    elif kind == "effects":
        shown = _by_term(fit, rows)
    else:
        keys = [key for key in rows[0] if key not in ("topic", "name", "measure", *_FIGURES)]
        sign = "" if kind in ("predictions", "prevalence") else "+"
        shown = ["", _table(fit, rows[:_MAX_ROWS], keys, sign)]
        shown += _rest(_MAX_ROWS, len(rows), "rows")
    formula = fit.scenarios.terms.formula.text
    title = f"{kind.capitalize()}, in each {scale}: {formula}; {fit.sample.size}."
    if kind == "prevalence":
        title = f"Prevalence, as each {scale}; {fit.sample.size}."
    basis = [_NOT_THE_MODELS] if fit.outcomes.noun == "topic" and kind != "words" else []
    return [title, *shown, "", method or fit.method, *basis, *notes]


def _by_term(fit: Fit, rows: list[dict[str, Any]]) -> list[Block]:
    """Return a table for each term. ``rows`` go through the estimands once for each topic."""
    estimands = fit.estimands
    places = readable(estimands) or [n for n, e in enumerate(estimands) if e.kind is Kind.INTERCEPT]
    shown: list[Block] = []
    for place in places[:_MAX_TERMS]:
        table = _table(fit, rows[place :: len(estimands)], [], "+")
        shown += ["", estimands[place].heading, table]
    shown += _rest(_MAX_TERMS, len(places), "terms")
    if any(each.kind is Kind.CURVE for each in estimands):
        shown += ["", "The terms of curves are not listed. Read those as predicted shares."]
    return shown


def _table(fit: Fit, rows: list[dict[str, Any]], keys: list[str], sign: str) -> Table:
    """Show figures to three decimals, or to two digits of the median error if that takes more."""
    errors = sorted(row["standard_error"] for row in rows if row["standard_error"] > 1e-12)
    places = max(3, 1 - math.floor(math.log10(errors[len(errors) // 2]))) if errors else 3

    def number(value: float, sign: str = sign) -> str:
        return "" if math.isnan(value) else f"{value:{sign}z.{places}f}"

    def figures(row: dict[str, Any]) -> dict[str, str]:
        cells = {"Rate": number(row["rate"], "")} if "rate" in row else {}
        cells["Estimate"] = number(row["estimate"])
        cells["Error"] = number(row["standard_error"], "")
        interval = f"{number(row['lower'])} to {number(row['upper'])}"
        cells[f"{100 * fit.level:g}% interval"] = "" if math.isnan(row["lower"]) else interval
        cells |= {name[0]: _probability(row[name]) for name in _TESTS if name in row}
        if "worth" in row:
            cells["Worth"] = "" if math.isnan(row["worth"]) else f"{row['worth']:,.0f}"
        return cells

    cells = [
        [
            shortened(fit.outcomes.titles[row["topic"]], 44),
            *(spelled(row[key]) for key in keys),
            *figures(row).values(),
        ]
        for row in rows
    ]
    return Table([fit.outcomes.noun.capitalize(), *keys, *map(Right, figures(rows[0]))], cells)


def spelled(value: Any) -> str:
    """Return a covariate's value as people read it."""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _probability(value: float) -> str:
    if math.isnan(value):
        return ""
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _rest(n_listed: int, n_all: int, things: str) -> list[Block]:
    if n_all <= n_listed:
        return []
    return ["", f"These are {n_listed:,} of {n_all:,} {things}. The table and the JSON have all."]
