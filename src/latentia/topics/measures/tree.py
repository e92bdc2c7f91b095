"""How topics are related: their correlations, and a tree that suggests merges.

Two topics may be parts of one theme because they have the same words, or because they occur in the
same documents. With e_k the excess of topic k's words over the corpus's, (φ_k − p)₊ normalised,

    overlap       w = Σ_words √(e_j e_k)
    correlation   r of the two topics' weights, over the documents or their passages
    similarity    1 − (1 − w)(1 − r₊)

Without the excess, a topic of common words would resemble every other. A negative r counts as none:
weights sum to one, so it is the rule, and in a mixture no two topics ever share a document.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.extras import draw
from latentia.topics.measures.documents import DocumentTopics, shortened
from latentia.topics.measures.words import Topics
from latentia.views.panels import Dendrogram
from latentia.views.results import Figures, Result
from latentia.views.tables import Block, Right, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The similarity from which a merge is suggested. Distinct planted topics stay well under it, and
#: the halves of one that a fit has split are far above.
_SUGGESTED = 0.25
_LEAST_DOCUMENTS = 3  # any two give a correlation of ±1
_CONSTANT = 1e-12  # a standard deviation that is only rounding
_MAX_LEAVES = 200  # more cannot be read in one figure


def _covariances(weights: Floats, lengths: Floats) -> Floats:
    weights = weights[lengths > 0]
    if len(weights) < _LEAST_DOCUMENTS:
        raise LatentiaError(
            f"A correlation needs at least {_LEAST_DOCUMENTS} documents with a known word, and "
            f"there are {len(weights)}. Give more."
        )
    weights -= weights.mean(axis=0)
    return np.asarray(weights.T @ weights / len(weights))


def passage_covariances(inferred: DocumentTopics) -> Floats:
    """Return those of the topics' weights that a tree goes by: over passages, if there are any.

    Whole long documents would tie together all the topics of one time or one author.
    """
    return _covariances(inferred.passage_weights, inferred.documents.passages.sum(axis=1))


def _correlations(covariance: Floats) -> Floats:
    spread = np.sqrt(covariance.diagonal().clip(min=0))
    spread[spread < _CONSTANT] = np.nan
    return np.asarray((covariance / spread / spread[:, None]).clip(-1, 1))


def correlations(inferred: DocumentTopics) -> Floats:
    """Return topics × topics, over the documents with a known word. A constant topic has NaN."""
    return _correlations(_covariances(inferred.weights, inferred.documents.lengths))


def correlation_figures(inferred: DocumentTopics) -> Figures:
    """Return the matrix of correlations, whose table has a row for each pair."""
    matrix = correlations(inferred)
    names = inferred.topics.names
    rows = [
        [j, names[j], k, names[k], float(matrix[j, k])]
        for j, k in combinations(range(len(names)), 2)
    ]
    table = Table(["topic", "name", "other", "other_name", "correlation"], rows)
    return Figures({"correlations": matrix, "names": names}, table)


def _overlaps(topics: Topics) -> Floats:
    # Smoothing lifts every rare word of a small topic above its frequency, so it is taken off.
    own = topics.topic_word - topics.topic_word.min(axis=1, keepdims=True)
    roots = np.sqrt((own - topics.shares @ topics.topic_word).clip(min=0))
    roots /= np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-300)
    return np.asarray((roots @ roots.T).clip(0, 1))


@dataclass(frozen=True)
class Merge:
    """Two branches that join. Each figure is the mean over the pairs with a topic from each."""

    left: list[int]
    right: list[int]
    similarity: float
    overlap: float
    #: NaN if no documents were given.
    correlation: float

    @property
    def suggested(self) -> bool:
        """Whether the branches are alike enough to be one theme."""
        return self.similarity >= _SUGGESTED


@dataclass(frozen=True, eq=False, repr=False)
class TopicTree(Result):
    """Topics joined by average linkage, the most alike first. Those set aside are left out.

    Attributes
    ----------
    suggested : list of lists of int
        The groups to consider merging, as ``edit(merge=...)`` takes them.
    """

    merges: Sequence[Merge]
    #: The title of each topic in the tree, by its number.
    titles: dict[int, str]
    #: The topics, in an order in which no branches cross.
    leaves: Sequence[int]
    suggested: list[list[int]]

    def to_table(self) -> Table:
        """Return a row for each join."""
        names = ("left", "right", "similarity", "overlap", "correlation", "suggested")
        return Table(names, [[getattr(merge, name) for name in names] for merge in self.merges])

    def to_dict(self) -> dict[str, Any]:
        """Return the tree as JSON values.

        Returns
        -------
        dict

        Examples
        --------
        >>> from latentia import PLSA
        >>> PLSA.from_parameters([[1, 0], [0, 1], [1, 0]]).topic_tree().to_dict()["suggested"]
        [[0, 2]]
        """
        merges = self.to_table()
        return {
            "merges": [dict(zip(merges.names, row, strict=True)) for row in merges.rows],
            "leaves": list(self.leaves),
            "suggested": self.suggested,
        }

    def _branch(self, topics: list[int]) -> str:
        if len(topics) == 1:
            return f"{topics[0]}: {self.titles[topics[0]]}"
        return shortened(", ".join(map(str, sorted(topics))), 40)

    def to_blocks(self) -> Sequence[Block]:
        """Return the joins, and what they suggest."""
        figures = ["similarity", "overlap"]
        if any(np.isfinite(merge.correlation) for merge in self.merges):
            figures.append("correlation")
        rows = [
            [f"{getattr(merge, name):.2f}" for name in figures]
            + [self._branch(merge.left), self._branch(merge.right)]
            for merge in self.merges
        ]
        table = Table([*(Right(name.capitalize()) for name in figures), "Joins", "With"], rows)
        basis = "words and documents" if "correlation" in figures else "words alone"
        if not self.suggested:
            return [table, "", f"By their {basis}, no topics are alike enough to suggest a merge."]
        groups = "; ".join(" + ".join(map(str, group)) for group in self.suggested)
        advice = f"By their {basis}, these may be one theme each: {groups}. Read them, then merge."
        return [table, "", advice]

    def plot(self) -> "Figure":
        """Draw the tree, with the suggested merges in colour.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from latentia import PLSA
        >>> len(PLSA.from_parameters([[1, 0], [0, 1], [1, 0]]).topic_tree().plot().axes)
        1
        """
        if len(self.leaves) > _MAX_LEAVES:
            raise LatentiaError(f"A figure holds a tree of {_MAX_LEAVES} topics. Use its table.")
        place = {topic: row for row, topic in enumerate(self.leaves)}
        joins = [
            (place[merge.left[0]], place[merge.right[0]], merge.similarity, merge.suggested)
            for merge in self.merges
        ]
        labels = [shortened(self._branch([topic]), 40) for topic in self.leaves]
        return draw(Dendrogram(labels, joins, "Similarity; suggested merges are in colour"))


def topic_tree(topics: Topics, covariance: Floats | None = None) -> TopicTree:
    """Join topics by their words, and by their weights' covariances if those are known."""
    titles = topics.titles()
    return replace(untitled_tree(topics, covariance), titles={k: titles[k] for k in topics.kept})


def untitled_tree(topics: Topics, covariance: Floats | None) -> TopicTree:
    """Return the tree without its topics' titles, which take longer than the tree."""
    from scipy.cluster.hierarchy import linkage

    kept = topics.kept
    overlap = _overlaps(topics)
    correlation = np.full_like(overlap, np.nan) if covariance is None else _correlations(covariance)
    distance = (1 - overlap) * (1 - np.nan_to_num(correlation).clip(min=0))
    pairs = distance[np.ix_(kept, kept)][np.triu_indices(len(kept), 1)]
    branches = [[topic] for topic in kept]
    merges = []
    groups: list[list[int]] = []
    for first, second, height, _ in linkage(pairs, "average") if len(pairs) else []:
        left = branches[int(first)]
        right = branches[int(second)]
        across = np.ix_(left, right)
        means = float(overlap[across].mean()), float(correlation[across].mean())
        merges.append(Merge(left, right, float(1 - height), *means))
        branches.append(left + right)
        if merges[-1].suggested:
            groups = [group for group in groups if group not in (left, right)] + [left + right]
    return TopicTree(merges, {}, branches[-1], list(map(sorted, groups)))
