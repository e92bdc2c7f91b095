"""Which documents enter a regression, with a count of those that do not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.core import errors
from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.effects.covariates import Covariates
from latentia.effects.formulas import Formula

_LEAST_CLUSTERS, _FEW_CLUSTERS = 3, 20


class Notes(list[str]):
    """What a reader of the result should know."""

    def add(self, message: str) -> None:
        """Keep a remark."""
        self.append(message)

    def warn(self, message: str) -> None:
        """Keep a remark, and issue it as a warning."""
        self.append(message)
        errors.warn(message)


@dataclass(frozen=True)
class Sample:
    """The ``rows`` of a corpus that are regressed, with their covariates, clusters and weights.

    Topics are learned from the rows of ``learning``, which need no covariates. ``every_cluster``
    has a number for every row of the corpus. ``parts`` has each passage's part of its document.
    """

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


def select(
    covariates: Covariates,
    formula: Formula,
    lengths: Floats,
    splitter: np.random.Generator | None,
    notes: Notes,
) -> Sample:
    """Leave out what cannot be used. A ``splitter`` sets half of the clusters aside, for topics."""
    table = {name: covariates.read(name, name in formula.labelled) for name in formula.columns}
    clusters, survey, documents = (
        covariates.clusters(),
        covariates.weights(),
        covariates.documents,
    )
    gaps = {repr(name): np.asarray(pd.isna(cells)) for name, cells in table.items()}
    gaps |= {"the cluster": clusters < 0, "the weight": np.isnan(survey)}
    missing = np.any(list(gaps.values()), axis=0)
    usable, left_out = np.ones(len(lengths), bool), {}

    def count(rows: Any) -> int:
        return len(np.unique(documents[rows]))

    every = np.where(clusters < 0, clusters.max() + 1 + documents, clusters)
    learning = np.ones(len(lengths), bool)
    reasons = {"empty": lengths == 0, "missing": missing, "zero_weight": survey == 0}
    if splitter is not None:
        reasons["split"] = learning = splitter.permutation(every.max() + 1)[every] % 2 == 0
    for reason, rows in reasons.items():
        left_out[reason], usable = count(usable) - count(usable & ~rows), usable & ~rows
    if left_out["empty"]:
        notes.warn(f"Documents with no word that the model knows, left out: {left_out['empty']:,}.")
    if missing[lengths > 0].any():
        each = (f"{name} in {count(gap):,}" for name, gap in gaps.items() if gap.any())
        notes.warn(
            f"Documents with a missing value, left out: {count(missing & (lengths > 0)):,}. "
            f"Missing are {', '.join(each)}."
        )
    if left_out["zero_weight"]:
        notes.add(f"Documents with a weight of 0, left out: {left_out['zero_weight']:,}.")
    if not len(rows := np.flatnonzero(usable)):
        raise LatentiaError(f"No document is left to estimate effects on. {' '.join(notes)}")

    parts = lengths[rows] / np.bincount(documents[rows], lengths[rows])[documents[rows]]
    sample = Sample(
        rows,
        {name: _present(cells[rows]) for name, cells in table.items()},
        np.unique(clusters[rows], return_inverse=True)[1],
        parts,
        survey[rows] / survey[rows].mean(),
        np.flatnonzero(learning & (lengths > 0)),
        every,
        count(rows),
        left_out,
    )
    units = "documents" if covariates.cluster is None else "clusters"
    _check_clusters(sample.n_clusters, units, notes)
    return sample


def _present(cells: Any) -> Any:
    """Drop the labels that no document has any longer, and the room for missing numbers."""
    if isinstance(cells, pd.Categorical):
        return cells.remove_unused_categories()
    return cells if isinstance(cells, np.ndarray) else cells.to_numpy(np.int64)


def _check_clusters(n_clusters: int, units: str, notes: Notes) -> None:
    remedy = " Cluster by a column with more labels." * (units == "clusters")
    if n_clusters < _LEAST_CLUSTERS:
        raise LatentiaError(
            f"An interval needs at least {_LEAST_CLUSTERS} {units}, and there are only "
            f"{n_clusters}.{remedy}"
        )
    if n_clusters < _FEW_CLUSTERS:
        notes.warn(
            f"There are only {n_clusters} {units}. The intervals allow for that, but rest on "
            "their means being roughly normal."
        )
