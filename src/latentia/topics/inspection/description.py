"""What ``fit`` and ``show`` say of topics, as JSON values and as text."""

import math
from collections.abc import Iterator
from typing import Any

from latentia.core.display import Block, Summary, TextTable
from latentia.core.interface import View
from latentia.text.lexicon import Lexicon
from latentia.topics.inspection.words import Topics

_TRAINING = ("n_documents", "n_tokens", "algorithm", "n_iter", "converged")
_MEASURES = {"coherence": ">NPMI", "stability": ">Stability"}


def record_of(topics: Topics, lexicon: Lexicon, seen: dict[str, Any], view: View) -> dict[str, Any]:
    """Describe topics, given the summary of their fit, which may be empty."""
    records = [
        {
            "topic": k,
            "name": topics.names[k],
            "share": seen["topic_shares"][k] if seen else None,
            "words": [topics.words[word] for word in best],
            "probabilities": topics.topic_word[k, best].tolist(),
            "documents": seen["best_documents"][k][: view.n_documents] if seen else [],
        }
        for k, best in enumerate(topics.ranked(view.n_words, view.relevance)[0])
    ]
    return {
        "topics": records,
        "topic_choice": list(seen.get("topic_choice", [])),
        "quality": {"diversity": topics.diversity()},
        "reading": {
            "tokenizer": lexicon.tokenizer,
            "text_column": lexicon.text_column,
            "n_stop_words": len(lexicon.stop.words),
            "keep_numbers": not lexicon.stop.numbers,
            **seen.get("word_options", {}),
        },
        "training": {"n_words": len(topics.words)} | {n: seen[n] for n in _TRAINING if n in seen},
    }


def summary_of(record: dict[str, Any]) -> Summary:
    """Lay out the choice of the number of topics, the topics, and their shares by group."""
    topics, curve = record["topics"], record["topic_choice"]
    measures = [name for name in _MEASURES if name in topics[0]]
    headings = [">Topic", ">Share", *map(_MEASURES.__getitem__, measures), "Words"]
    blocks: list[Block] = [_choice(curve, len(topics)), ""] if curve else []
    blocks.append(TextTable(headings, list(_rows(topics, measures))))
    if "groups" in record:
        rows = [
            (g["group"], f"{g['n_documents']:,}", _largest(g["shares"])) for g in record["groups"]
        ]
        blocks += ["", TextTable(["Group", ">Documents", "Largest topics"], rows)]
    return Summary(record, blocks)


def _rows(topics: list[dict[str, Any]], measures: list[str]) -> Iterator[list[str]]:
    for topic in topics:
        share = "" if topic["share"] is None else f"{topic['share']:.1%}"
        words = f"{topic['name']}: " * bool(topic["name"]) + " ".join(topic["words"])
        yield [str(topic["topic"]), share, *(f"{topic[name]:.3f}" for name in measures), words]
        for document in topic["documents"]:
            line = "  [{id}] {weight:.0%}  {excerpt}".format(**document)
            yield [*[""] * (2 + len(measures)), line]


def _choice(curve: list[dict[str, Any]], chosen: int) -> TextTable:
    figures = [row["perplexity"] or math.inf for row in curve]
    least, span = min(figures), max(filter(math.isfinite, figures), default=0) - min(figures)
    rows = []
    for row, figure in zip(curve, figures, strict=True):
        bar = "#" * (1 + round(24 * min(1, (figure - least) / span))) if span > 0 else "#"
        verdict = "chosen" if row["n_topics"] == chosen else "within noise" * row["within_noise"]
        sign = "=" if row["kind"] == "exact" else "≤"
        rows.append([str(row["n_topics"]), f"{sign} {figure:,.1f}", bar, verdict])
    return TextTable([">Topics", ">Validation perplexity", "", ""], rows)


def _largest(shares: list[float]) -> str:
    best = sorted(range(len(shares)), key=shares.__getitem__, reverse=True)[:5]
    return "  ".join(f"{topic}: {shares[topic]:.0%}" for topic in best if shares[topic] >= 0.005)
