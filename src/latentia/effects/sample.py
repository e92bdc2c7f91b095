"""Which documents enter a regression, with a count of those that do not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.effects.covariates import Covariates
from latentia.effects.formulas.parsing import Formula
from latentia.effects.notes import caution

_LEAST_CLUSTERS = 3  # with fewer, a variance has hardly a degree of freedom
_FEW_CLUSTERS = 20  # with fewer, their means need not average to a normal law


@dataclass(frozen=True)
class Sample:
    """The ``rows`` of a corpus that are regressed, with their covariates, clusters and weights.

    Topics are learned from the rows of ``learning``, which need no covariates. ``every_cluster``
    has a number for every row of the corpus. ``parts`` has each passage's part of its document.
    """

    covariates: Covariates
    rows: Integers
    table: dict[str, Any]
    clusters: Integers
    parts: Floats
    survey_weights: Floats
    learning: Integers
    every_cluster: Integers
    n_documents: int
    left_out: dict[str, int]

    @property
    def weights(self) -> Floats:
        """How much each row counts."""
        return self.survey_weights * self.parts

    @property
    def n_clusters(self) -> int:
        """The number of independent units."""
        return int(self.clusters.max()) + 1

    @property
    def size(self) -> str:
        """The documents in words, and their clusters if those are fewer."""
        clusters = (
            f" in {self.n_clusters:,} clusters" if self.n_clusters != self.n_documents else ""
        )
        return f"{self.n_documents:,} documents{clusters}"


def select(
    covariates: Covariates,
    formula: Formula,
    lengths: Floats,
    splitter: np.random.Generator | None,
    notes: list[str],
) -> Sample:
    """Leave out what cannot be used. A ``splitter`` sets half of the clusters aside, for topics."""
    table = {name: covariates.read(name, name in formula.labelled) for name in formula.columns}
    clusters = covariates.clusters()
    survey = covariates.weights()
    documents = covariates.documents
    gaps = {repr(name): np.asarray(pd.isna(cells)) for name, cells in table.items()}
    gaps |= {"the cluster": clusters < 0, "the weight": np.isnan(survey)}
    missing = np.any(list(gaps.values()), axis=0)
    reasons = {"empty": lengths == 0, "missing": missing, "zero_weight": survey == 0}
    every_cluster = np.where(clusters < 0, clusters.max() + 1 + documents, clusters)
    learning = lengths > 0
    if splitter is not None:
        reasons["split"] = splitter.permutation(every_cluster.max() + 1)[every_cluster] % 2 == 0
        learning &= reasons["split"]

    def count(rows: Any) -> int:
        return len(np.unique(documents[rows]))

    usable = np.ones(len(lengths), bool)
    left_out = {}
    for reason, dropped in reasons.items():
        left_out[reason] = count(usable) - count(usable & ~dropped)
        usable &= ~dropped
    if n_empty := left_out["empty"]:
        caution(notes, f"Documents with no word that the model knows, left out: {n_empty:,}.")
    if n_missing := count(missing & (lengths > 0)):
        each = ", ".join(f"{name} in {count(gap):,}" for name, gap in gaps.items() if gap.any())
        caution(
            notes, f"Documents with a missing value, left out: {n_missing:,}. Missing are {each}."
        )
    if left_out["zero_weight"]:
        notes.append(f"Documents with a weight of 0, left out: {left_out['zero_weight']:,}.")
    if not len(rows := np.flatnonzero(usable)):
        raise LatentiaError(f"No document is left to estimate effects on. {' '.join(notes)}")

    sample = Sample(
        covariates,
        rows,
        table={name: _present(cells[rows]) for name, cells in table.items()},
        clusters=np.unique(clusters[rows], return_inverse=True)[1],
        parts=lengths[rows] / np.bincount(documents[rows], lengths[rows])[documents[rows]],
        survey_weights=survey[rows] / survey[rows].mean(),
        learning=np.flatnonzero(learning),
        every_cluster=every_cluster,
        n_documents=count(rows),
        left_out=left_out,
    )
    _check_clusters(
        sample.n_clusters, "documents" if covariates.cluster is None else "clusters", notes
    )
    return sample


def _present(cells: Any) -> Any:
    """Drop the labels that no document has any longer, and make nullable integers plain."""
    if isinstance(cells, pd.Categorical):
        return cells.remove_unused_categories()
    return cells if isinstance(cells, np.ndarray) else cells.to_numpy(np.int64)


def _check_clusters(n_clusters: int, units: str, notes: list[str]) -> None:
    remedy = " Cluster by a column with more labels." if units == "clusters" else ""
    if n_clusters < _LEAST_CLUSTERS:
        raise LatentiaError(
            f"An interval needs at least {_LEAST_CLUSTERS} {units}, and there are only "
            f"{n_clusters}.{remedy}"
        )
    if n_clusters < _FEW_CLUSTERS:
        caution(
            notes,
            f"There are only {n_clusters} {units}. The intervals allow for that, but rest on "
            "their means being roughly normal.",
        )
