"""The merges to consider, and what each would cost.

A cost is measured by document completion, which is exact for every model and takes two inferences.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.evaluation.merging import cost_in_words, merge_cost
from latentia.text.documents import Documents
from latentia.topics.measures.tree import passage_covariances, untitled_tree
from latentia.views.page import Basis
from latentia.workbench.journal.actions import Numbers
from latentia.workbench.study import Moment, Study

_LEAST_LISTED = 3  # merges. If fewer are suggested, the nearest others fill the list.
#: A cost rests on a sample that takes a few seconds, and has enough documents for an interval.
_TOKENS, _LEAST_DOCUMENTS, _MOST_DOCUMENTS = 100_000, 40, 2500


def _sample(documents: Documents) -> tuple[Any, int]:
    """Return some documents in the form that they came in, and how many. They never vary."""
    rows = np.random.default_rng(0).permutation(len(documents))
    n_rows = np.searchsorted(documents.lengths[rows].cumsum(), _TOKENS, "right")
    rows = np.sort(rows[: np.clip(n_rows, _LEAST_DOCUMENTS, _MOST_DOCUMENTS)])
    source = documents.source
    return [source[row] for row in rows] if isinstance(source, list) else source[rows], len(rows)


class Merges:
    """Scores merges on any ``held_out`` documents, and else on the study's own."""

    def __init__(self, study: Study, held_out: Documents | None, basis: Basis) -> None:
        self._scored = study.documents if held_out is None else held_out
        self._basis = basis
        if held_out is not None:
            self._basis = study.model.fitted().basis_of(held_out) or Basis.HELD_OUT
        self._costs: dict[object, dict[str, Any]] = {}
        self._covariances: Floats | None = None
        with suppress(LatentiaError):  # with too few documents, the words decide alone
            self._covariances = passage_covariances(study.opened)

    def suggested(self, moment: Moment) -> list[dict[str, Any]]:
        """List groups of topics by their places, the most alike first."""
        members, own = moment.edition.members, self._covariances
        tree = untitled_tree(moment.topics, None if own is None else members @ own @ members.T)
        listed: list[dict[str, Any]] = []
        for merge in tree.merges:
            topics = sorted(merge.left + merge.right)
            if topics in tree.suggested or len(topics) == 2:
                about = {"similarity": merge.similarity, "is_suggested": merge.suggested}
                listed.append({"topics": topics} | about)
        n_suggested = sum(each["is_suggested"] for each in listed)
        return listed[: max(n_suggested, _LEAST_LISTED)]

    def cost(self, moment: Moment, topics: Sequence[Numbers]) -> dict[str, Any]:
        """Say what one more merge would cost, beside those that have been made."""
        edition = moment.edition
        places = sorted(moment.state.codebook.place_of(topic[0]) for topic in topics)
        if (key := (edition.groups, *places)) not in self._costs:
            data, n_documents = _sample(self._scored)
            merged = edition.model.edit(merge=[places], names=[None] * len(edition.groups))
            with edition.while_current():
                cost, _ = merge_cost(edition.model, merged, data, "document_completion")
            where = f"{n_documents:,} of the {len(self._scored):,}"
            if n_documents == len(self._scored):
                where = f"all {n_documents:,}"
            self._costs[key] = {
                "words": cost_in_words(cost),
                "basis": f"By document completion in {where} documents ({self._basis.lower()}).",
            }
        return self._costs[key]
