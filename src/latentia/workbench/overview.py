"""The report's page on the topics, kept up with each edit.

The report is made once, which takes seconds for a large corpus. An edit changes only its own
topics, so the others keep their numbers, their places on the map and their figures.
"""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.report.request import Request
from latentia.report.topics.page import topic_entries
from latentia.report.writing import page_for
from latentia.views.page import Basis, Fact, Page, rounded
from latentia.workbench.journal.actions import Numbers
from latentia.workbench.study import Moment, Study


class Overview:
    """Holds the report on the model as it was opened, but with no name and nothing set aside."""

    def __init__(self, study: Study) -> None:
        n_topics = len(study.opened.topics.names)
        bare = study.model.edit(names=[None] * n_topics, restore=range(n_topics))
        topics = replace(study.opened.topics, names=[None] * n_topics, set_aside=frozenset())
        inferred = replace(study.opened, topics=topics)
        self._page = page_for(bare, inferred, Request(None, None, "none"))
        self._page.files.clear()  # they serve a search within the page
        self._page.charts.clear()  # they are about the fit, which no edit changes
        self._entries: dict[Numbers, dict[str, Any]] = {
            (k,): entry for k, entry in enumerate(self._page.data["topics"])
        }

    @property
    def basis(self) -> Basis:
        """Whether the documents are those of the fit."""
        return Basis(self._page.data["basis"])

    def _entry(self, moment: Moment, place: int) -> dict[str, Any]:
        """Return a topic as it is without a name. A merged one lies between its parts."""
        if (group := moment.state.codebook.groups[place]) not in self._entries:
            parts = [self._entries[k,] for k in group]
            shares = [part["share"] + 1e-12 for part in parts]
            middle = np.average([part["place"] for part in parts], axis=0, weights=shares)
            topics = moment.edition.topics
            (entry,) = topic_entries(topics, np.full(len(topics.names), np.nan), [place])
            self._entries[group] = entry | {"place": rounded(middle)}
        return self._entries[group]

    def topics(self, moment: Moment) -> list[dict[str, Any]]:
        """Return what the report's scripts take of each topic."""
        listed = []
        shares = rounded(moment.edition.shares)
        for place, own in enumerate(moment.state.codebook.entries):
            entry = self._entry(moment, place)
            edited = {
                "numbers": own["sources"],
                "name": own["name"] or "",
                "title": own["name"] or entry["title"],
                "description": own.get("description"),
                "aside": own["set_aside"],
                "measured": shares[place],
            }
            listed.append(entry | edited)
        return listed

    def page(self, moment: Moment) -> Page:
        """Return the page. A fault stays on it until its topics are merged or set aside."""
        topics = self.topics(moment)
        untouched = {
            topic["numbers"][0]: place
            for place, topic in enumerate(topics)
            if len(topic["numbers"]) == 1 and not topic["aside"]
        }
        health = []
        for finding in self._page.data["health"]:
            if places := [untouched[k] for k in finding["topics"] if k in untouched]:
                health.append(finding | {"topics": places})
        page = copy.copy(self._page)
        page.data = page.data | {"topics": topics, "health": health}
        page.warnings = list(page.warnings)
        page.facts = [
            Fact("Documents", f"{len(moment.documents):,}"),
            Fact("Topics", f"{len(topics):,}"),
            Fact("Named", f"{sum(bool(topic['name']) for topic in topics):,}"),
            Fact("Set aside", f"{sum(topic['aside'] for topic in topics):,}"),
        ]
        return page
