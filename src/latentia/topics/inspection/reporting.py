"""The report on a topic model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.interface import View
from latentia.core.page import Chart, Page, Series, curve, principal_axes, rounded
from latentia.text.corpus import Corpus, by_position
from latentia.topics.inspection.examples import best_documents
from latentia.topics.inspection.shares import grouped, labels_of, shares_by
from latentia.topics.inspection.words import Topics

_BARS, _RELEVANCES = 20, np.linspace(0, 1, 11)
_BEST, _MAX_SEARCHED, _MAX_LOOKED_UP = 8, 5000, 20_000
_MAX_GROUPS, _MAX_COLUMNS = 60, 5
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


def _topics(fitted: Topics, seen: dict[str, Any]) -> list[dict[str, Any]]:
    """Give each topic the words that lead it at any step of the relevance slider."""
    words, shares, phi = fitted.words, fitted.shares, fitted.topic_word
    leaders = np.hstack([fitted.ranked(_BARS, relevance)[0] for relevance in _RELEVANCES])
    overall, titles = shares @ phi, fitted.top_words(3, relevance=0.6)
    topics = []
    for k, (name, place) in enumerate(zip(fitted.names, _places(phi), strict=True)):
        columns = np.unique(leaders[k][phi[k, leaders[k]] > 0])
        topics.append(
            {
                "title": name or " ".join(titles[k]),
                "share": rounded(shares[k]),
                "place": rounded(place),
                "words": [words[column] for column in columns],
                "within": rounded(phi[k, columns]),
                "overall": rounded(overall[columns]),
                "documents": seen["best_documents"][k] if seen else [],
            }
        )
    return topics


def _lookup(fitted: Topics) -> Iterator[list[Any]]:
    """List the frequent words, each with the topics that hold a fifth or more of its tokens."""
    joint = fitted.topic_word * fitted.shares[:, None]
    totals = joint.sum(axis=0)
    for word in np.argsort(-totals, kind="stable")[: min(_MAX_LOOKED_UP, np.count_nonzero(totals))]:
        holders = joint[:, word] >= min(totals[word] / 5, joint[:, word].max())
        yield [fitted.words[word], *np.flatnonzero(holders).tolist()]


def _groupings(data: Any, by: Any, period: str | None, page: Page) -> dict[str, Any]:
    """Group by the column that was named, or else by each that looks like labels or dates."""
    if by is not None:
        return {by if isinstance(by, str) else "label": grouped(labels_of(data, by), period)}
    found = {}
    for name, values in (data.columns if isinstance(data, Corpus) else {}).items():
        try:
            groups = grouped(values, None)
            groups = grouped(values, period) if groups[2] and period else groups
        except LatentiaError as error:
            page.notes.append(f"The column {name!r} is not shown. {error}")
            continue
        if len(groups[0]) > 1 and (
            groups[2] or len(groups[0]) <= min(_MAX_GROUPS, len(values) / 2)
        ):
            found[name] = groups
    if rest := list(found)[_MAX_COLUMNS:]:
        page.notes.append(f"Shares can also be shown by {', '.join(rest)}. Name one with --by.")
    return dict(list(found.items())[:_MAX_COLUMNS])


def _shares(name: str, groups: Any, weights: Floats, lengths: Floats, page: Page) -> dict[str, Any]:
    table = shares_by(groups, weights, lengths)
    kept = np.flatnonzero(table["n_tokens"])
    if len(kept) > _MAX_GROUPS and not table["dated"]:
        page.notes.append(
            f"Of the {len(kept):,} groups of {name!r}, the {_MAX_GROUPS} largest are shown."
        )
        kept = np.sort(np.argsort(-table["n_tokens"], kind="stable")[:_MAX_GROUPS])
    return {
        "name": name,
        "dated": table["dated"],
        "groups": [table["groups"][group] for group in kept],
        "sizes": table["n_documents"][kept].tolist(),
        "shares": rounded(table["shares"][kept], 3),
    }


def add_documents(
    page: Page, data: Any, weights: Floats, lengths: Floats, coherence: Floats, view: View
) -> None:
    """Add coherence, search and shares by label to a report."""
    groupings = _groupings(data, view.by, view.period, page)
    describe = data.describer() if isinstance(data, Corpus) else by_position
    best = best_documents(weights * lengths[:, None], lengths, describe, _BEST)
    for topic, documents, value in zip(
        page.data["topics"], best, rounded(coherence, 3), strict=True
    ):
        topic |= {"documents": documents, "coherence": value}
    page.facts.append(("Mean NPMI", f"{coherence.mean():.3f}"))
    page.data["columns"] = [_shares(*each, weights, lengths, page) for each in groupings.items()]
    rows = np.flatnonzero(lengths)
    if len(rows) > _MAX_SEARCHED:
        page.notes.append(
            f"Search covers {_MAX_SEARCHED:,} of {len(lengths):,} documents, and the best ones."
        )
        rows = rows[np.linspace(0, len(rows) - 1, _MAX_SEARCHED).astype(int)]
    page.data["documents"] = [
        [*describe(row), int(weights[row].argmax()), rounded(weights[row].max(), 2)]
        for row in rows.tolist()
    ]


def _choice(rows: list[dict[str, Any]], n_topics: int) -> list[Chart]:
    if not rows:
        return []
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
    return [Chart("choice", "How many topics", caption, "Topics", "Perplexity", series, "x")]


def page_of(topics: Topics, seen: dict[str, Any]) -> Page:
    """Return the report, given the summary of the fit, which may be empty."""
    n_topics, n_words = topics.topic_word.shape
    facts = [("Topics", f"{n_topics:,}"), ("Words", f"{n_words:,}")]
    if seen:
        facts += [("Documents", f"{seen['n_documents']:,}"), ("Tokens", f"{seen['n_tokens']:,.0f}")]
    facts.append(("Diversity", f"{topics.diversity():.2f}"))
    caption = "The training objective per token. It shows convergence, and is no held-out figure."
    charts = _choice(seen.get("topic_choice", []), n_topics)
    points = seen.get("objective", [])
    charts += curve("objective", "Fitting", caption, ("Pass", "Objective"), points)
    shown = {"topics": _topics(topics, seen), "lookup": list(_lookup(topics))}
    shown |= {"columns": [], "documents": []}
    return Page("Topics", facts, charts, view="topics", data=shown)
