"""The result of ``estimate_effects``: its tables, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.display import Block, Summary, as_text
from latentia.core.errors import LatentiaError, listed
from latentia.core.extras import draw
from latentia.core.tabular import Tabular, TabularList
from latentia.core.validation import check_int
from latentia.effects import charts, presenting, report_page, wording
from latentia.effects.averages import Kind, estimands
from latentia.effects.covariates import Covariates
from latentia.effects.measuring import DESIGNS, Measurement
from latentia.effects.regression import Estimates, Regression, q_values
from latentia.effects.sample import Sample
from latentia.effects.scenarios import Scenarios
from latentia.effects.terms import Terms
from latentia.io.tables import distinct_names
from latentia.text.counts import canonical
from latentia.topics.codebook import Topic, number_of, numbers_of
from latentia.topics.model import TopicModel
from latentia.views.page import Basis, Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_GROUPS = 50


class Effects(Tabular):
    """The effects of covariates on topics, in shares of a document.

    Attributes
    ----------
    formula : str
    terms : list of str
        The columns of the regression. The table has any average effects before them.
    design : {"refit", "split", "fixed"}
    method : str
        What the design did, and what its intervals leave out.
    level : float
    n_documents, n_clusters : int
        Those that the effects were estimated on.
    left_out : dict of str to int
        The other documents: ``empty``, ``missing``, ``zero_weight``, and any ``split`` off.
    notes : list of str
        The warnings, and other remarks on the result.
    """

    def __init__(
        self,
        terms: Terms,
        design: str,
        level: float,
        regression: Regression,
        sample: Sample,
        measurement: Measurement,
        covariates: Covariates,
        counts: Counts,
        notes: list[str],
    ) -> None:
        self.formula, self.terms, self.design, self.level = (
            terms.formula.text,
            terms.names,
            design,
            level,
        )
        self.method = "{} The intervals leave out {}.".format(*DESIGNS[design])
        self.n_documents, self.n_clusters = sample.n_documents, sample.n_clusters
        self.left_out, self.notes = sample.left_out, notes
        self._regression, self._sample, self._measurement = regression, sample, measurement
        self._covariates, self._counts, self._topics = covariates, counts, measurement.topics
        self._scenarios = Scenarios(terms, sample)
        self._fit = regression.solve(measurement.unmixed.weights[sample.rows])
        self._estimands, combinations = estimands(terms, self._scenarios, sample.table)
        self._estimates = self._estimate(combinations)
        self.coefficients = self._estimates.last(len(self.terms))

    def _estimate(self, combinations: Floats) -> Estimates:
        found = self._regression.estimate(combinations, *self._fit)
        if not len(shifts := self._measurement.unmixed.shifts):
            return found
        variance = (np.nan_to_num(found.estimate) @ shifts).var(axis=0, ddof=1)
        return found.plus(variance, min(len(shifts), self.n_clusters) - 1)

    def _table(
        self, names: list[str], keys: Sequence[Any], figures: dict[str, Floats]
    ) -> TabularList:
        """Return a row for each topic and key, given figures as keys × topics."""
        own = ["topic", *figures, "name"]
        headings = ["topic", *distinct_names([*own, *names])[len(own) :], *own[1:]]
        values = np.stack(list(figures.values()), axis=-1).transpose(1, 0, 2).tolist()
        return TabularList(
            dict(zip(headings, [k, *key, *row, name], strict=True))
            for k, name in enumerate(self._topics.names)
            for key, row in zip(keys, values[k], strict=True)
        )

    def table(self) -> TabularList:
        """Return the rows of :meth:`to_frame` as dicts."""
        figures = self._estimates.columns(self.level)
        kinds = np.array([each.kind for each in self._estimands])
        is_average, is_intercept = kinds == Kind.AVERAGE, kinds == Kind.INTERCEPT
        rates = np.empty_like(figures["p_value"])
        for family in (is_average, is_intercept, ~is_average & ~is_intercept):
            rates[family] = q_values(figures["p_value"][family])
        terms = [[each.term] for each in self._estimands]
        table = self._table(["term"], terms, figures | {"q_value": rates})
        for row, estimand in zip(table, cycle(self._estimands)):
            row["conditional_on"] = estimand.condition
        return table

    def to_frame(self) -> Any:
        """Return a row for each topic and term.

        Where terms interact, the average effects come first, as ``"treatment (average)"``, and
        ``conditional_on`` says where a term's own estimate holds. ``q_value`` is the false
        discovery rate over all topics and terms. The averages are tested apart, and so are the
        intercepts.
        """
        return self.table().to_frame()

    def topics(self) -> TabularList:
        """Return each topic's name, likeliest words and share, which a split design finds anew.

        ``agreement`` is the correlation of its words' weights with those of the refitted topic.
        """
        topics, agreement = self._topics, self._measurement.unmixed.agreement.tolist()
        return TabularList(
            label | {"words": " ".join(words), "share": share, "agreement": agreed}
            for label, words, share, agreed in zip(
                topics.labels(),
                topics.top_words(10, relevance=1.0),
                topics.shares.tolist(),
                agreement,
                strict=True,
            )
        )

    def _predicted(
        self, by: Any, extrapolate: bool = False
    ) -> tuple[dict[str, list[Any]], dict[str, Floats]]:
        axes = self._scenarios.axes(by, extrapolate)
        figures = self._estimate(self._scenarios.rows(axes)).columns(self.level)
        del figures["p_value"]
        return axes, figures

    def predict(self, by: Any = None, *, extrapolate: bool = False) -> TabularList:
        """Return each topic's mean share, were all documents to have some values of the covariates.

        Parameters
        ----------
        by : str, list of str, or dict, optional
            Columns of the formula, which take each of their labels or 50 steps over their range. A
            dict gives each column a value, a list of values, or None for the usual ones. The other
            covariates stay as they are in each document.
        extrapolate : bool
            Whether to allow a number outside the range that the documents have.
        """
        axes, figures = self._predicted(by, extrapolate)
        return self._table(list(axes), list(product(*axes.values())), figures)

    def _contrasted(
        self, column: str, first: Any, second: Any, by: Any, extrapolate: bool
    ) -> tuple[dict[str, list[Any]], dict[str, Floats]]:
        scenarios = self._scenarios
        if column in (axes := scenarios.axes(by, extrapolate)):
            raise LatentiaError(f"{column!r} is what is compared, so leave it out of by.")
        values = scenarios.values(column, [first, second], extrapolate)
        a, b = (scenarios.rows(axes | {column: [value]}) for value in values)
        figures = self._estimate(a - b).columns(self.level)
        return axes, figures | {"q_value": q_values(figures["p_value"])}

    def contrast(
        self, column: str, first: Any, second: Any, by: Any = None, *, extrapolate: bool = False
    ) -> TabularList:
        """Return each topic's predicted share at the ``first`` value, less that at the ``second``.

        ``by`` repeats the contrast along other columns. It and ``extrapolate`` are as for
        :meth:`predict`.
        """
        axes, figures = self._contrasted(column, first, second, by, extrapolate)
        return self._table(list(axes), list(product(*axes.values())), figures)

    def words(self, topic: Topic, by: str, n: int = 10) -> TabularList:
        """Return the ``n`` words that each group most clearly uses more than the rest, in a topic.

        ``rate`` is the word's share of the group's tokens in the topic, and ``estimate`` is how far
        that is above the other groups'. The topics are taken as given, and no other covariate is
        allowed for. ``q_value`` is over all the words tested.
        """
        k, n, sample = number_of(topic, self._topics.names), check_int("n", n), self._sample
        labels = pd.Categorical(self._covariates.read(by, as_labels=True)[sample.rows])
        labels = labels.remove_unused_categories()
        if not 2 <= len(labels.categories) <= _MAX_GROUPS:
            raise LatentiaError(
                f"Words are compared between 2 to {_MAX_GROUPS} groups, and {by!r} has "
                f"{len(labels.categories):,}. Use a column of labels."
            )
        known = labels.codes >= 0
        members, rows, weights = labels.codes[known], sample.rows[known], sample.weights[known]
        given = np.nan_to_num(self._measurement.as_given[rows]) * weights[:, None]
        means = np.array([given[members == g].sum(axis=0) for g in range(members.max() + 1)])
        priors = self._measurement.concentration * normalised(normalised(means).clip(min=1e-3))
        counts = canonical(self._counts[rows])
        tokens = wording.topic_tokens(counts, self._measurement.topic_word, priors[members], k)
        tokens = tokens.multiply(sample.survey_weights[known, None]).tocsr()
        found = []
        for group, label in enumerate(labels.categories.tolist()):
            inside = (members == group).astype(float)
            words, rates, each = wording.differences(tokens, inside, sample.clusters[known])
            found.append(
                pd.DataFrame(
                    {"group": label, "word": words, "rate": rates} | each.columns(self.level)
                )
            )
        table = pd.concat(found, ignore_index=True)
        table["q_value"] = q_values(table["p_value"].to_numpy())
        table["word"] = [self._topics.words[word] for word in table["word"]]
        ranked = table[table["estimate"] > 0].sort_values("p_value", kind="stable")
        best = pd.concat(ranked[ranked["group"] == label].head(n) for label in labels.categories)
        records = ({"topic": k} | row for row in best.to_dict("records"))
        return TabularList(records, ["topic", *table.columns])

    def _plotted(self, topics: Any) -> list[int]:
        return self._topics.kept if topics is None else numbers_of(topics, self._topics.names)

    def plot(self, terms: Any = None, *, topics: Any = None) -> Figure:
        """Draw each topic's effect with its interval, in a panel for each of some ``terms``.

        By default those are all but the intercept and the parts of curves, with average effects in
        place of conditional ones. ``topics`` lists numbers or names, and by default is all that are
        not set aside.
        """
        places = {each.term: place for place, each in enumerate(self._estimands)}
        usual = [each.term for each in presenting.leading(self._estimands)]
        chosen = [terms] if isinstance(terms, str) else terms or usual
        if not chosen:
            raise LatentiaError("The formula has only curves. Draw them with plot_predictions.")
        if odd := [term for term in chosen if term not in places]:
            raise LatentiaError(f"There is no term {odd[0]!r}. Choose from {listed(list(places))}.")
        rows = [places[term] for term in chosen]
        figures = {name: each[rows] for name, each in self._estimates.columns(self.level).items()}
        titles = [presenting.heading(self._estimands[row]) for row in rows]
        return draw(charts.forest(self._topics, self._plotted(topics), titles, figures, self.level))

    def plot_predictions(self, by: Any, *, topics: Any = None, extrapolate: bool = False) -> Figure:
        """Draw :meth:`predict`: curves with bands along a number, or else points by label."""
        axes, figures = self._predicted(by, extrapolate)
        return draw(
            charts.along(self._topics, self._plotted(topics), axes, figures, "Share", self.level)
        )

    def plot_contrast(
        self,
        column: str,
        first: Any,
        second: Any,
        by: Any = None,
        *,
        topics: Any = None,
        extrapolate: bool = False,
    ) -> Figure:
        """Draw :meth:`contrast`."""
        axes, figures = self._contrasted(column, first, second, by, extrapolate)
        label, chosen = f"{column}: {first} − {second}", self._plotted(topics)
        if not axes:
            return draw(charts.forest(self._topics, chosen, [label], figures, self.level))
        return draw(charts.along(self._topics, chosen, axes, figures, label, self.level))

    def summary(self, kind: str = "effects", table: TabularList | None = None) -> Summary:
        """Return the effects, or another of this result's tables, for printing and for JSON."""
        table = self.table() if table is None else table
        facts = ("formula", "design", "method", "level", "n_documents", "n_clusters", "left_out")
        record = {name: getattr(self, name) for name in facts}
        record |= {"notes": list(self.notes), "topics": self.topics(), kind: table}
        return Summary(record, presenting.blocks(record, kind, self._topics, self._estimands))

    def add_to(self, page: Page, model: object) -> None:
        """Draw the effects in the report of the model that they were estimated for."""
        topic_word = self._measurement.topic_word
        if not (isinstance(model, TopicModel) and np.array_equal(model.topic_word_, topic_word)):
            raise LatentiaError(
                "These effects are of other topics than the model's. Estimate them from this "
                "model, with a design other than 'split', which finds its own topics."
            )
        basis = Basis.TRAINING if self.design == "refit" else Basis.UNKNOWN
        record = self.summary().record
        report_page.add_terms(page, record, self._estimands, model.fitted_topics(), basis)
        for name in self._scenarios.numbers():
            axes, figures = self._predicted(name)
            report_page.add_trend(page, name, axes[name], figures, self.level, basis)

    def _blocks(self) -> Sequence[Block]:
        return self.summary().blocks

    def __str__(self) -> str:
        return as_text(self._blocks())

    def __repr__(self) -> str:
        return f"<Effects of {self.formula!r} on {len(self._topics.names)} topics: {self.design}>"
