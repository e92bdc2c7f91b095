"""The report on a topic model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.interface import View
from latentia.core.page import Chart, Page, Series, curve, principal_axes, rounded
from latentia.text.corpus import Corpus
from latentia.topics.inspection.documents import WeighedDocuments
from latentia.topics.inspection.examples import kept_examples
from latentia.topics.inspection.groups import Column, column_of, columns_in, crossed
from latentia.topics.inspection.shares import Shares
from latentia.topics.inspection.words import Topics

_BARS, _FREX, _RELEVANCES = 20, 10, np.linspace(0, 1, 11)
_BEST, _MAX_SEARCHED, _MAX_LOOKED_UP = 8, 5000, 20_000
_MAX_GROUPS, _MAX_COLUMNS, _MAX_TICKS = 60, 5, 8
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
                "documents": kept_examples(seen, k),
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


def _likely_columns(data: Any, period: str | None, page: Page) -> list[Column]:
    """Return the columns that look like labels or dates."""
    found = []
    for name, values in (data.columns if isinstance(data, Corpus) else {}).items():
        order = data.origin.get("date_order")
        try:
            column = column_of(values, name, None, order)
            column = column_of(values, name, period, order) if column.periods and period else column
        except LatentiaError as error:
            page.notes.append(f"The column {name!r} is not shown. {error}")
            continue
        n_groups = len(set(column.labels))
        if n_groups > 1 and (column.periods or n_groups <= min(_MAX_GROUPS, len(values) / 2)):
            found.append(column)
    if rest := [column.name for column in found[_MAX_COLUMNS:]]:
        page.notes.append(f"Shares can also be shown by {', '.join(rest)}. Name one with --by.")
    return found[:_MAX_COLUMNS]


def _shares(table: Shares, page: Page) -> dict[str, Any]:
    """List the groups. A gap in time is one of them, with no shares and a span of many periods."""
    grouping, runs = table.grouping, list(table.runs())
    name, dated = " × ".join(grouping.names), grouping.time is not None and len(grouping.names) == 1
    if dated and (n_undated := table.n_documents[len(grouping.periods) :].sum()):
        page.notes.append(f"Documents with no {name!r} are left out of its chart: {n_undated:,}.")
        runs.pop()
    if not dated:
        runs = [run for run in runs if table.n_tokens[run[1]]]
    if len(runs) > _MAX_GROUPS and not dated:
        page.notes.append(
            f"Of the {len(runs):,} groups of {name!r}, the {_MAX_GROUPS} largest are shown."
        )
        largest = sorted(runs, key=lambda run: -table.n_tokens[run[1]])[:_MAX_GROUPS]
        runs = sorted(largest, key=lambda run: run[1])
    places = [place for _, place, _ in runs]
    step = max(1, -(-len(grouping.periods) // _MAX_TICKS))
    return {
        "name": name,
        "dated": dated,
        "groups": [group for group, _, _ in runs],
        "spans": [span for _, _, span in runs],
        "ticks": list(enumerate(grouping.periods))[::step] if dated else [],
        "sizes": table.n_documents[places].tolist(),
        "shares": rounded(table.shares[places], 3),
    }


def add_documents(page: Page, documents: WeighedDocuments, coherence: Floats, view: View) -> None:
    """Add coherence, search and shares by label to a report."""
    if view.by is None:
        groupings = [[column] for column in _likely_columns(documents.data, view.period, page)]
    else:
        columns = columns_in(documents.data, view.by, view.period)
        groupings = [[column] for column in columns] + [columns] * (len(columns) > 1)
    page.data["columns"] = [_shares(documents.shares(crossed(each)), page) for each in groupings]
    for k, value in enumerate(rounded(coherence, 3)):
        page.data["topics"][k] |= {"documents": documents.examples(k, _BEST), "coherence": value}
    page.facts.append(("Mean NPMI", f"{coherence[documents.topics.kept].mean():.3f}"))
    weights, lengths, describe = documents.weights, documents.lengths, documents.describe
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
    return Chart("choice", "How many topics", caption, "Topics", "Perplexity", series, "x")


def page_of(
    topics: Topics, seen: dict[str, Any], n_fitted: int, health: list[dict[str, Any]]
) -> Page:
    """Return the report, given the summary of the fit, which may be empty."""
    n_topics, n_words = topics.topic_word.shape
    facts = [("Topics", f"{n_topics:,}"), ("Words", f"{n_words:,}")]
    if seen:
        facts += [("Documents", f"{seen['n_documents']:,}"), ("Tokens", f"{seen['n_tokens']:,.0f}")]
    facts.append(("Diversity", f"{topics.diversity():.2f}"))
    if aside := sorted(topics.set_aside):
        facts.append(("Tokens set aside", f"{topics.shares[aside].sum():.1%}"))
    caption = "The training objective per token. It shows convergence, and is no held-out figure."
    charts = [choice_chart(tried, n_fitted)] if (tried := seen.get("topic_choice")) else []
    points = seen.get("objective", [])
    charts += curve("objective", "Fitting", caption, ("Pass", "Objective"), points)
    shown = {"topics": _topics(topics, seen), "lookup": list(_lookup(topics))}
    shown |= {"columns": [], "documents": [], "health": health}
    return Page("Topics", facts, charts, view="topics", data=shown)
