"""The result of ``robustness``."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

from latentia.core.extras import draw
from latentia.core.methods import Methods
from latentia.effects.result import Effects
from latentia.effects.robustness import charts, printout
from latentia.effects.robustness.findings import Study, finding
from latentia.effects.robustness.following import FOUND
from latentia.effects.robustness.specifications import Specification
from latentia.io.writing.tables import finite
from latentia.topics.model import TopicModel
from latentia.views.results import Result, Rows
from latentia.views.tables import Block, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(Result):
    """The same effects under other numbers of topics, word rules and seeds.

    ``to_frame()`` has a row for each ``topic``, ``term`` and ``analysis``, with its choices and the
    columns of :class:`Effects`. ``fate`` is "same", "split", "merged" or "lost". ``parts`` are the
    topics of that analysis that were summed, and ``merged_with`` those of the first. With codes, a
    category takes a topic's place, and is the "same" in every analysis.

    Attributes
    ----------
    findings : sequence of dict, with ``to_frame()``
        For each ``topic`` and ``term``, its ``verdict`` and ``remarks``, the first ``estimate``,
        the ``median``, ``least`` and ``most`` of all, and counts of analyses such as ``n_found``.
    specifications : sequence of dict, with ``to_frame()``
        The ``n_topics``, ``word_rules`` and ``seed`` of each ``analysis``. One that could not be
        run has an ``error`` in place of a number.
    model : LDA, PLSA or Mixture
        The first model, whose topics these are.
    effects : Effects
        Its own analysis, with ``between_runs=False`` like all the others.
    notes : list of str

    Examples
    --------
    >>> from latentia import robustness
    >>> texts = ["cat dog vet"] * 30 + ["bond loan bank"] * 40 + ["cat dog vet"] * 10
    >>> found = robustness(texts, "banker", {"banker": [0] * 40 + [1] * 40}, topics=[2])
    >>> found.specifications[1]
    {'analysis': 1, 'n_topics': 2, 'word_rules': 'as given', 'seed': 1, 'error': None}
    """

    findings: Rows[dict[str, Any]]
    specifications: Rows[dict[str, Any]]
    model: TopicModel
    effects: Effects
    notes: list[str]
    study: Study

    @classmethod
    def of(
        cls,
        study: Study,
        model: TopicModel,
        effects: Effects,
        failures: dict[Specification, str],
        notes: list[str],
    ) -> Robustness:
        """Judge the effects of a study."""
        pairs = product(study.shown, range(len(study.terms)))
        findings = [finding(study, term, topic) for topic, term in pairs]
        tried: list[tuple[int | None, Specification, str | None]] = [
            *((number, each.specification, None) for number, each in enumerate(study.analyses)),
            *((None, each, error) for each, error in failures.items()),
        ]
        rows = [{"analysis": n, **asdict(each), "error": error} for n, each, error in tried]
        return cls(Rows(findings), Rows(rows), model, effects, notes, study)

    def _estimates(self) -> list[dict[str, Any]]:
        study = self.study
        names = study.outcomes.names
        return [
            {"topic": topic, "name": names[topic], "term": term, "analysis": number}
            | asdict(analysis.specification)
            | analysis.followed[topic].to_dict()
            | {name: float(figure[place, topic]) for name, figure in analysis.figures.items()}
            | {"measure": self.effects.measure}
            for topic in study.shown
            for place, term in enumerate(study.terms)
            for number, analysis in enumerate(study.analyses)
        ]

    def to_table(self) -> Table:
        """Return a row for each topic, term and analysis."""
        return Table.of(self._estimates())

    def to_blocks(self) -> list[Block]:
        """Return the verdicts, with the notes."""
        title = f"Robustness of effects: {self.effects.formula}; {self.effects.fit.sample.size}."
        return [*printout.blocks(self.study, self.findings, title), *self.notes]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON values.

        Returns
        -------
        dict
            The ``findings``, ``specifications`` and ``notes``, the rows of ``to_frame()`` as
            ``estimates``, and the first analysis's ``formula``, ``level``, size and ``topics``.

        Examples
        --------
        >>> from latentia import robustness
        >>> texts = ["cat dog vet"] * 30 + ["bond loan bank"] * 40 + ["cat dog vet"] * 10
        >>> found = robustness(texts, "banker", {"banker": [0] * 40 + [1] * 40}, topics=[2])
        >>> found.to_dict()["findings"][0]["n_lost"]
        0
        """
        facts = ("formula", "measure", "level", "n_documents", "n_clusters")
        record = {name: getattr(self.effects, name) for name in facts}
        record |= {"notes": self.notes, "topics": list(self.effects.topics())}
        record |= {"specifications": list(self.specifications), "findings": list(self.findings)}
        return dict(finite(record | {"estimates": self._estimates()}))

    def plot(self, term: str | None = None, *, topics: Any = None) -> Figure:
        """Draw each analysis's estimate in order, above the choices that gave it.

        Parameters
        ----------
        term : str, optional
            By default, the first.
        topics : list of int or str, optional
            By default, the six with the firmest and largest effects.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from latentia import robustness
        >>> texts = ["cat dog vet"] * 30 + ["bond loan bank"] * 40 + ["cat dog vet"] * 10
        >>> found = robustness(texts, "banker", {"banker": [0] * 40 + [1] * 40}, topics=[2])
        >>> found.plot(topics=[0]).axes[0].get_title().splitlines()[1]
        'holds throughout'
        """
        return draw(charts.curves(self.study, self.findings, term, topics))

    def methods(self) -> Methods:
        """Return a paragraph on the first analysis and its repeats, with its references.

        Returns
        -------
        latentia.Methods

        Examples
        --------
        >>> from latentia import robustness
        >>> texts = ["cat dog vet"] * 30 + ["bond loan bank"] * 40 + ["cat dog vet"] * 10
        >>> found = robustness(texts, "banker", {"banker": [0] * 40 + [1] * 40}, topics=[2])
        >>> "(Simonsohn et al. 2020)" in found.methods().text
        True
        """
        study = self.study
        n_failed = len(self.specifications) - len(study.analyses)
        following = (
            "A topic of the first model was found in another if one topic there, or a sum of "
            f"several, had document weights with a similarity of at least {FOUND} to its own "
            "(twice their covariance over the sum of their variances), and it had not been merged "
            "with another. "
            "An effect was said to hold throughout if every analysis found its topic, and"
        )
        coded = (
            "All had the same coded sample. An effect was said to hold throughout if every analysis"
        )
        sentences = [
            self.effects.methods().text,
            f"In all we ran {len(study.analyses)} such analyses, with {printout.choices(study)} "
            "(Simonsohn et al. 2020).",
            f"A further {n_failed} could not be run." if n_failed else "",
            coded if study.is_coded else following,
            f"gave it the same sign at a false discovery rate of {100 * (1 - study.level):.3g}%.",
        ]
        return Methods(" ".join(filter(None, sentences)))

    def __repr__(self) -> str:
        return f"<Robustness of {self.effects.formula!r}: {len(self.study.analyses)} analyses>"
