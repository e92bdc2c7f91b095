"""What ``fit`` and ``show`` say of topics, as JSON values and as text."""

import math
from collections.abc import Iterator
from typing import Any

from latentia.core.display import Block, Summary, TextTable
from latentia.core.interface import View
from latentia.text.lexicon import Lexicon
from latentia.topics.measures.documents import shortened
from latentia.topics.measures.examples import Examples
from latentia.topics.measures.shares import Shares
from latentia.topics.measures.words import Topics
from latentia.views.tables import Table

_TRAINING = ("n_documents", "n_tokens", "algorithm", "n_iter", "converged")
_MEASURES = {"coherence": ">NPMI", "stability": ">Stability"}


def record_of(
    topics: Topics, lexicon: Lexicon, seen: dict[str, Any], examples: Examples, view: View
) -> dict[str, Any]:
    """Describe topics, given the summary of their fit, which may be empty."""
    frex = topics.spelled(topics.frex(view.n_words)[0])
    records = [
        {
            "topic": k,
            "name": topics.names[k],
            "set_aside": k in topics.set_aside,
            "words": [topics.words[word] for word in best],
            "probabilities": topics.topic_word[k, best].tolist(),
            "frex_words": frex[k],
            "documents": examples.best[k][: view.n_documents],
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


def summary_of(record: dict[str, Any], chosen: int | None, shares: Shares | None = None) -> Summary:
    """Lay out the topics or the ``chosen`` one, with their shares by group and their faults."""
    every, curve = record["topics"], record["topic_choice"]
    blocks: list[Block] = []
    if chosen is not None:
        health = [finding for finding in record["health"] if chosen in finding["topics"]]
        record = record | {"topics": [every[chosen]], "health": health}
    elif curve:
        blocks += [_choice(curve, sum(len(topic["sources"]) for topic in every)), ""]
    topics = sorted(record["topics"], key=lambda topic: topic["set_aside"])
    measures = [name for name in _MEASURES if name in topics[0]]
    headings = [">Topic", ">Share", *map(_MEASURES.__getitem__, measures), "Words"]
    blocks.append(TextTable(headings, list(_rows(topics, measures, len(every) > 1))))
    blocks += _set_aside(topics)
    for document in (each for topic in topics for each in topic["documents"] if "text" in each):
        blocks += _in_full(document)
    if shares is not None:
        kept = [topic["topic"] for topic in topics if not topic["set_aside"] or chosen is not None]
        record |= shares.to_record()
        blocks += ["", shares.table([topic["name"] for topic in every], kept)]
    for finding in record["health"]:
        blocks += ["", finding["message"]]
    return Summary(record, blocks)


def _rows(topics: list[dict[str, Any]], measures: list[str], frex: bool) -> Iterator[list[str]]:
    blank = [""] * (2 + len(measures))
    for topic in topics:
        share = "" if topic["share"] is None else f"{topic['share']:.1%}"
        words = f"{topic['name']}: " * bool(topic["name"]) + " ".join(topic["words"])
        figures = (f"{topic[name]:.3f}" for name in measures)
        yield [str(topic["topic"]), share, *figures, "(set aside) " * topic["set_aside"] + words]
        if topic["set_aside"] and len(topics) > 1:
            continue
        if frex:
            yield [*blank, f"  FREX: {' '.join(topic['frex_words'])}"]
        for document in (each for each in topic["documents"] if "text" not in each):
            weight = "" if document["weight"] is None else f" {document['weight']:.0%}"
            yield [*blank, f"  [{document['id']}]{weight}  {document['excerpt']}"]


def _set_aside(topics: list[dict[str, Any]]) -> list[Block]:
    if not (shares := [topic["share"] for topic in topics if topic["set_aside"]]):
        return []
    held = "its tokens" if None in shares else f"its {sum(shares):.1%} of the tokens"
    return ["", f"What is set aside keeps {held}. The other topics' shares are not scaled up."]


def _in_full(document: dict[str, Any]) -> list[Block]:
    cells = document["columns"].items()
    about = (
        f"{name}: {shortened(str(cell), 60)}" for name, cell in cells if cell not in ("", None)
    )
    text, passage = document["text"], document["passage"]
    if text != passage:
        kind = "Its commonest words" if text is None else f"From {len(text):,} characters"
        passage = f"({kind}) {passage}"
    heading = "  ".join([f"[{document['id']}] {document['weight']:.1%}", *about])
    return ["", heading, *(" ".join(line.split()) for line in passage.splitlines() if line.strip())]


def _choice(curve: list[dict[str, Any]], chosen: int) -> Table:
    figures = [row["perplexity"] or math.inf for row in curve]
    least, span = min(figures), max(filter(math.isfinite, figures), default=0) - min(figures)
    rows = []
    for row, figure in zip(curve, figures, strict=True):
        bar = "#" * (1 + round(24 * min(1, (figure - least) / span))) if span > 0 else "#"
        verdict = "chosen" if row["n_topics"] == chosen else "within noise" * row["within_noise"]
        sign = "=" if row["kind"] == "exact" else "≤"
        rows.append([str(row["n_topics"]), f"{sign} {figure:,.1f}", bar, verdict])
    return TextTable([">Topics", ">Validation perplexity", "", ""], rows)
