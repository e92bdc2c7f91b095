"""The report on a topic model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.interface import View
from latentia.text.lexicon import Lexicon
from latentia.topics.measures import report_documents, report_shares
from latentia.topics.measures.documents import WeighedDocuments
from latentia.topics.measures.examples import Examples
from latentia.topics.measures.words import Topics
from latentia.views.page import (
    Basis,
    Chart,
    Fact,
    Page,
    Series,
    as_json,
    curve,
    principal_axes,
    rounded,
)

_BARS, _FREX, _RELEVANCES = 20, 10, np.linspace(0, 1, 11)
_MAX_LOOKED_UP = 100_000  # words
_MAX_RELAXED = 500  # topics


def _places(topic_word: Floats) -> Floats:
    """Place topics so that their distances on the map are near their Hellinger distances."""
    roots = np.sqrt(topic_word)
    products = roots @ roots.T
    points, distances = principal_axes(products), np.sqrt((2 - 2 * products).clip(min=0))
    if not 3 <= len(points) <= _MAX_RELAXED or distances.max() < 1e-4:
        return points
    from sklearn.manifold import smacof

    np.fill_diagonal(distances, 0)
    start = points + np.random.default_rng(0).normal(0, 1e-3, points.shape)
    return np.asarray(smacof(distances, init=start, n_init=1, eps=1e-6)[0])


def _topics(fitted: Topics) -> list[dict[str, Any]]:
    """Give each topic the words that lead it at any step of the relevance slider."""
    words, shares, phi = fitted.words, fitted.shares, fitted.topic_word
    leaders = np.hstack([fitted.ranked(_BARS, relevance)[0] for relevance in _RELEVANCES])
    overall, titles, frex = shares @ phi, fitted.titles(), fitted.spelled(fitted.frex(_FREX)[0])
    topics = []
    for k, place in enumerate(_places(phi)):
        columns = np.unique(leaders[k][phi[k, leaders[k]] > 0])
        topics.append(
            {
                "title": titles[k],
                "aside": k in fitted.set_aside,
                "share": rounded(shares[k]),
                "place": rounded(place),
                "words": [words[column] for column in columns],
                "within": rounded(phi[k, columns]),
                "overall": rounded(overall[columns]),
                "frex": frex[k],
                "documents": [],
            }
        )
    return topics


def _lookup(fitted: Topics, lexicon: Lexicon) -> Iterator[list[Any]]:
    """List the frequent words, each with the topics that hold a fifth or more of its tokens."""
    joint = fitted.topic_word * fitted.shares[:, None]
    totals = joint.sum(axis=0)
    holds = joint >= np.minimum(totals / 5, joint.max(axis=0))
    spellings = sorted(lexicon.spellings.items(), key=lambda each: -totals[each[1]])
    for spelling, column in spellings[:_MAX_LOOKED_UP]:
        if totals[column]:
            yield [spelling, *np.flatnonzero(holds[:, column]).tolist()]


def _contents(documents: str | None, columns: list[str], more: list[str]) -> str:
    """Say what a report holds of the corpus, and how to add to that."""
    sentences = [
        "This file holds the model's words and figures.",
        f"It holds {documents}." if documents else "It holds no document's text or id.",
    ]
    if columns:
        sentences.append(f"It holds the groups of {', '.join(map(repr, columns))}.")
    if more:
        sentences.append(f"To add {'; to add '.join(more)}.")
    return " ".join(sentences)


def add_examples(
    page: Page, topics: Topics, examples: Examples, lexicon: Lexicon, text: str
) -> None:
    """Finish a report that has no documents. If text is asked for, it gets the fit's examples."""
    more = ["coherence, shares by group or documents, make the report with the corpus"]
    if text == "none":
        page.contents = _contents(None, [], more)
        return
    if not examples:
        raise LatentiaError(
            "A saved model holds no text to put in a report. Give the documents too."
        )
    telling = report_documents.TellingWords(topics, lexicon)
    for k, topic in enumerate(page.data["topics"]):
        topic["documents"] = [
            {**example, "marks": telling(example["excerpt"], k)} for example in examples.best[k]
        ]
    page.contents = _contents("the id and the start of each topic's best documents", [], more)


def add_documents(
    page: Page,
    documents: WeighedDocuments,
    lexicon: Lexicon,
    coherence: Floats,
    basis: Basis,
    view: View,
) -> None:
    """Add coherence to a report, and the documents and the shares by group that were asked for."""
    for topic, value in zip(page.data["topics"], rounded(coherence, 3), strict=True):
        topic["coherence"] = value
    mean = coherence[documents.topics.kept].mean()
    page.facts.append(Fact("Coherence (mean NPMI)", f"{mean:.3f}", basis))
    page.data["basis"] = basis
    columns = report_shares.add(page, documents, view)
    held, more = None, []
    if view.text == "none":
        more.append("documents, make it with --text best or --text all")
    else:
        n_held = report_documents.add(page, documents, lexicon, columns, view.text)
        held = f"{n_held:,} of the {len(documents.lengths):,} documents in full, with their ids"
        if columns:
            held += " and their groups"
    if not columns:
        more.append("shares by a column, name it with --by")
    page.contents = _contents(held, [column.name for column in columns], more)


def choice_chart(rows: list[dict[str, Any]], n_topics: int) -> Chart:
    """Return the numbers of topics tried, those within noise of the best, and the one chosen."""
    counts, figures = (
        np.array([row[name] for row in rows], float) for name in ("n_topics", "perplexity")
    )
    reach = np.array([[row["high"], row["bits"]] for row in rows], float) @ [np.log(2), -np.log(2)]
    close = np.array([row["within_noise"] for row in rows])
    chosen = counts == n_topics
    exact = all(row["kind"] == "exact" for row in rows)
    series = [
        Series("tried", counts, figures, error=figures * reach),
        Series("within noise of the best", counts[close], figures[close], "point"),
        Series("chosen", counts[chosen], figures[chosen], "chosen"),
    ]
    caption = (
        f"Perplexity on validation documents ({'exact' if exact else 'upper bounds'}); lower is "
        "better. A bar is the 95% interval of the difference from the best. The smallest number "
        "within noise of the best was fitted again, to all the documents."
    )
    labels = "Topics", "Perplexity"
    return Chart("choice", "How many topics", caption, *labels, series, "x", Basis.HELD_OUT)


def page_of(
    topics: Topics,
    lexicon: Lexicon,
    seen: dict[str, Any],
    n_fitted: int,
    health: list[dict[str, Any]],
) -> Page:
    """Return the report, given the summary of the fit, which may be empty."""
    n_topics, n_words = topics.topic_word.shape
    facts = [Fact("Topics", f"{n_topics:,}"), Fact("Words", f"{n_words:,}")]
    if seen:
        facts.append(Fact("Documents in the fit", f"{seen['n_documents']:,}"))
        facts.append(Fact("Tokens in the fit", f"{seen['n_tokens']:,.0f}"))
    if aside := sorted(topics.set_aside):
        facts.append(Fact("Tokens set aside", f"{topics.shares[aside].sum():.1%}"))
    facts.append(Fact("Diversity", f"{topics.diversity():.2f}", Basis.TRAINING))
    caption = (
        "The training objective per token. It shows how far the fit settled, and says nothing of "
        "how well the model predicts."
    )
    charts = [choice_chart(tried, n_fitted)] if (tried := seen.get("topic_choice")) else []
    points = seen.get("objective", [])
    charts += curve("objective", "Fitting", caption, ("Pass", "Objective"), points)
    shown: dict[str, Any] = {"topics": _topics(topics), "health": health, "columns": []}
    shown |= {"tokenizer": lexicon.tokenizer, "search": None, "basis": None, "effects": None}
    files = {"lookup": as_json(list(_lookup(topics, lexicon)))}
    return Page("Topics", facts, charts, view="topics", data=shown, files=files)
