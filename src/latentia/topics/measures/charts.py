"""State topics as charts: their words and their shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.topics.codebook import numbers_of
from latentia.topics.measures.documents import shortened
from latentia.topics.measures.groups import NO_LABEL
from latentia.topics.measures.shares import Shares
from latentia.topics.measures.words import Topics
from latentia.views.panels import Bars, Rankings, Timelines

# More than these cannot be read in one figure.
_MAX_PANELS = 100
_MAX_BARS = 100
MAX_LINES = 12


def panel_titles(topics: Topics, chosen: Sequence[int]) -> list[str]:
    """Return the title of each chosen topic's panel."""
    if not 0 < len(chosen) <= _MAX_PANELS:
        raise LatentiaError(f"A figure holds 1 to {_MAX_PANELS} topics. List some with topics=.")
    titles = topics.titles()
    return [f"{k}: {topics.marked(k, titles[k])}" for k in chosen]


def _chosen(topics: Topics, listed: Any) -> list[int]:
    return topics.kept if listed is None else numbers_of(listed, topics.names)


def words(topics: Topics, listed: Any, n_words: int, relevance: float, frex: bool) -> Rankings:
    """Return the probabilities of the words of the ``listed`` topics, or of all that are kept."""
    columns, _ = topics.frex(n_words) if frex else topics.ranked(n_words, relevance)
    chosen = _chosen(topics, listed)
    best = [columns[k][topics.topic_word[k, columns[k]] > 0] for k in chosen]
    return Rankings(
        panel_titles(topics, chosen),
        labels=[[shortened(topics.words[word], 18) for word in row] for row in best],
        values=[topics.topic_word[k, row] for k, row in zip(chosen, best, strict=True)],
        n_rows=columns.shape[1],
        value_label="Probability within the topic",
    )


def shares(topics: Topics, listed: Any, table: Shares) -> Bars | Timelines:
    """Return each topic's share: as lines over time, or else as bars by group."""
    chosen = _chosen(topics, listed)
    titles = panel_titles(topics, chosen)
    # topics × (share, lower, upper) × groups
    values = np.stack([table.shares.T, table.lower.T, table.upper.T], axis=1)[chosen]
    if (time := table.grouping.time) is not None:
        return _over_time(titles, values, table, time)
    if len(groups := table.grouping.groups) > _MAX_BARS:
        raise LatentiaError(
            f"{len(groups):,} groups are too many to draw. Use {_MAX_BARS} or fewer."
        )
    return Bars(
        titles,
        [f"{shortened(g, 30)} ({n:,})" for g, n in zip(groups, table.n_documents, strict=True)],
        values[:, None],
        value_label="Share of the group's tokens, with 95% intervals",
        step_label=f"{', '.join(table.grouping.names)} (documents)",
    )


def _over_time(titles: list[str], values: Floats, table: Shares, time: int) -> Timelines:
    """Make a line for each label of the columns other than ``time``."""
    grouping = table.grouping
    steps = {period: step for step, period in enumerate(grouping.periods)}
    lines: dict[str, Floats] = {}
    places: dict[str, list[int]] = {}
    for group, key in enumerate(grouping.keys):
        if key[time] not in steps:
            continue
        if (name := ", ".join(key[:time] + key[time + 1 :])) not in lines:
            if len(lines) == MAX_LINES:
                raise LatentiaError(f"A panel holds {MAX_LINES} lines. Use fewer groups.")
            lines[name] = np.full((len(titles), 3, len(steps)), np.nan)
        lines[name][..., steps[key[time]]] = values[..., group]
        places.setdefault(name, []).append(steps[key[time]])
    step_label = grouping.names[time]
    if undated := table.n_documents[[key[time] == NO_LABEL for key in grouping.keys]].sum():
        step_label += f" (documents without one: {undated:,})"
    return Timelines(
        titles,
        grouping.periods,
        np.stack(list(lines.values()), axis=1),
        value_label="Share of the tokens, with 95% bands",
        step_label=step_label,
        key=[shortened(name, 24) for name in lines] if len(grouping.names) > 1 else [],
        places=list(places.values()),
    )
