"""Lay the verdicts out for people."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from latentia.core.methods import in_words
from latentia.effects.robustness.findings import Study, Verdict
from latentia.views.tables import Block, Right, Table

_MAX_TERMS = 20  # no one reads more tables than these
_MAX_NAMED = 10  # topics in a sentence


def choices(study: Study) -> str:
    """Say what was varied, and what was not."""
    specifications = [each.specification for each in study.analyses]
    counts = sorted({each.n_topics for each in specifications})
    rules = list(dict.fromkeys(each.word_rules for each in specifications))
    seeds = sorted({each.seed for each in specifications if each.seed is not None})
    words = f"{len(rules)} word rules ({'; '.join(rules)})" if len(rules) > 1 else "one word rule"
    seed = f"the seed{'s' * (len(seeds) > 1)} {in_words(seeds)}"
    return f"{in_words(counts)} topics, {words}, and {seed}"


def blocks(study: Study, findings: Sequence[dict[str, Any]], title: str) -> Iterator[Block]:
    """Yield for each term what holds, and then a table of its topics."""
    n_analyses = len(study.analyses)
    yield title
    yield f"There are {n_analyses} analyses, with {choices(study)}."
    for term in study.terms[:_MAX_TERMS]:
        rows = sorted((row for row in findings if row["term"] == term), key=firmest_first)
        yield from ["", f"Effect of {term}", *_sentences(study, rows), ""]
        yield _table(study, rows)
    if len(study.terms) > _MAX_TERMS:
        yield from ["", f"These are {_MAX_TERMS} of {len(study.terms):,} terms. The JSON has all."]
    yield ""
    yield _how_to_read(study)


def _how_to_read(study: Study) -> str:
    opening = f"Estimates are in each {study.outcomes.measure}"
    first = study.analyses[0].specification
    clear = (
        "An effect is clear where its false discovery rate is at most "
        f"{100 * (1 - study.level):.3g}%."
    )
    if study.is_coded:
        return (
            f"{opening}. The first analysis has {first}. {clear} The models only help to predict "
            "the codes, so the range shows how much an estimate rests on them. All the analyses "
            "have the same coded sample, so they share any chance in that, and any bias of its "
            "codes."
        )
    return (
        f"{opening}, for the topics of the first analysis ({first}). {clear} A split topic is the "
        "sum of its parts, and a merged or lost one has no estimate. Each interval is for its own "
        "analysis's topics, and the range shows how those vary. All the analyses have the same "
        "documents, so they share any chance in those, and any bias."
    )


def firmest_first(row: dict[str, Any]) -> tuple[int, float]:
    """Order findings by their verdicts, and then from the largest."""
    return list(Verdict).index(row["verdict"]), -abs(row["median"])


def _sentences(study: Study, rows: list[dict[str, Any]]) -> Iterator[str]:
    n_analyses = len(study.analyses)
    openings = {
        Verdict.HOLDS: f"In all {n_analyses} analyses",
        Verdict.WHERE_FOUND: "In every analysis that finds the topic, as most do",
    }
    for verdict, opening in openings.items():
        held = [row for row in rows if row["verdict"] == verdict]
        clauses = [
            f"{change} {_named(study, topics)}"
            for change, sign in (("more of", 1), ("less of", -1))
            if (topics := [row["topic"] for row in held if sign * row["median"] > 0])
        ]
        if clauses:
            yield f"{opening}, it goes with {', and with '.join(clauses)}."
        elif verdict is Verdict.HOLDS:
            yield f"No effect holds in all {n_analyses} analyses."


def _named(study: Study, topics: list[int]) -> str:
    names = [f"“{study.titles[topic]}”" for topic in topics[:_MAX_NAMED]]
    rest = [f"{len(topics) - _MAX_NAMED} more"] if len(topics) > _MAX_NAMED else []
    return in_words([*names, *rest])


def _table(study: Study, rows: list[dict[str, Any]]) -> Table:
    """Show figures to three decimals, or to two digits of the largest if that takes more."""
    largest = max((max(-row["least"], row["most"]) for row in rows), default=0)
    places = max(3, 1 - math.floor(math.log10(largest))) if largest > 1e-12 else 3
    cells = [
        [
            study.title(row["topic"]),
            row["verdict"],
            f"{row['estimate']:+z.{places}f}",
            f"{row['least']:+z.{places}f} to {row['most']:+z.{places}f}",
            f"{row['n_clear']}/{row['n_found']}",
            row["remarks"],
        ]
        for row in rows
    ]
    figures = map(Right, ("First", "Range", "Clear/found"))
    return Table([study.outcomes.noun.capitalize(), "Verdict", *figures, "Remarks"], cells)
