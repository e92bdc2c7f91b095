"""The result of ``estimate_effects``, and the questions that it answers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from latentia.core.extras import draw
from latentia.core.methods import Methods
from latentia.effects import charts, printout, tables, words
from latentia.effects.methods import describe_topic_effects
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.tables import Records
from latentia.views.results import Result
from latentia.views.tables import Block, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Result):
    """The effects of covariates on topics, in shares of a document.

    ``to_frame()`` has a row for each topic and term. Where terms interact, the average effects come
    first, as ``"treatment (average)"``, and ``conditional_on`` says where a term's own estimate
    holds. ``q_value`` is the false discovery rate over all topics and terms. The averages are
    tested apart, and so are the intercepts.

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

    Examples
    --------
    >>> from latentia import PLSA, estimate_effects
    >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
    >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
    >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
    >>> effects.terms, effects.design, effects.n_documents
    (['Intercept', 'banker'], 'fixed', 40)
    """

    formula: str
    terms: list[str]
    design: str
    method: str
    level: float
    n_documents: int
    n_clusters: int
    left_out: dict[str, int]
    notes: list[str]
    fit: TopicFit
    #: How the model was made.
    of_model: Methods

    def to_table(self) -> Table:
        """Return a row for each topic and term."""
        return tables.effect_rows(self.fit).to_table()

    def to_blocks(self) -> list[Block]:
        """Return a table for each term, with the method and the notes."""
        return printout.blocks(self.fit, "effects", tables.effect_rows(self.fit), self.notes)

    def topics(self) -> Records:
        """Return the topics that the effects are on, which a split design finds anew.

        Returns
        -------
        sequence of dict, with ``to_frame()``
            Each ``topic``, with its ``name``, likeliest ``words`` and ``share``.
            ``refit_similarity`` is the correlation of its words' weights with those of the refitted
            topic.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> effects.topics()[1]["words"].split()[0]
        'bond'
        """
        return tables.topic_rows(self.fit)

    def predict(self, by: Any = None, *, extrapolate: bool = False) -> Records:
        """Return each topic's mean share, were all documents to have some values of the covariates.

        Parameters
        ----------
        by : str, list of str, or dict, optional
            Columns of the formula, which take each of their labels or 50 steps over their range. A
            dict gives each column a value, a list of values, or None for the usual ones. The other
            covariates stay as they are in each document.
        extrapolate : bool
            Whether to allow a number outside the range that the documents have.

        Returns
        -------
        sequence of dict, with ``to_frame()``
            For each topic and combination of values, the ``estimate``, its ``standard_error``, and
            the interval from ``lower`` to ``upper``.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> effects.predict("banker").to_frame()["estimate"].round(3).tolist()
        [0.625, 0.125, 0.375, 0.875]
        """
        return tables.rows(self.fit, tables.predictions(self.fit, by, extrapolate))

    def contrast(
        self, column: str, first: Any, second: Any, by: Any = None, *, extrapolate: bool = False
    ) -> Records:
        """Return each topic's predicted share at one value of a column, less that at another.

        Parameters
        ----------
        column : str
            A column of the formula.
        first, second : label, number or date
            The values that are compared.
        by : str, list of str, or dict, optional
            Other columns to repeat the contrast along, as for :meth:`predict`.
        extrapolate : bool
            Whether to allow a number outside the range that the documents have.

        Returns
        -------
        sequence of dict, with ``to_frame()``
            The columns of :meth:`predict`, with a ``p_value`` and a ``q_value``.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> effects.contrast("banker", 1, 0).to_frame()["estimate"].round(3).tolist()
        [-0.5, 0.5]
        """
        grid = tables.contrasts(self.fit, column, (first, second), by, extrapolate)
        return tables.rows(self.fit, grid)

    def words(self, topic: int | str, by: str, n: int = 10) -> Records:
        """Return the words that each group most clearly uses more than the rest, within a topic.

        The topics are taken as given, and no other covariate is allowed for.

        Parameters
        ----------
        topic : int or str
            Its number or its name.
        by : str
            A column of labels, which need not be in the formula.
        n : int
            The most words for each group.

        Returns
        -------
        sequence of dict, with ``to_frame()``
            For each ``group`` and ``word``, its ``rate`` among the group's tokens in the topic.
            ``estimate`` is how far that is above the other groups'. ``q_value`` is over all the
            words tested.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[0.5, 0.5, 0], [0, 0, 1]], ["cat", "dog", "bond"])
        >>> texts = ["cat cat dog", "cat bond", "dog dog cat", "dog bond"] * 10
        >>> effects = estimate_effects(model, texts, "home", {"home": list("aabb") * 10})
        >>> [(row["group"], row["word"]) for row in effects.words(0, "home", n=1)]
        [('a', 'cat'), ('b', 'dog')]
        """
        return words.distinctive(self.fit, topic, by, n)

    def plot(self, terms: Any = None, *, topics: Any = None) -> Figure:
        """Draw each topic's effect with its interval, in a panel for each term.

        Parameters
        ----------
        terms : str or list of str, optional
            By default, all but the intercept and the parts of curves, with average effects in place
            of conditional ones.
        topics : list of int or str, optional
            By default, all that are not set aside.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> [axes.get_title() for axes in effects.plot().axes]
        ['banker']
        """
        return draw(charts.effects(self.fit, terms, topics))

    def plot_predictions(self, by: Any, *, topics: Any = None, extrapolate: bool = False) -> Figure:
        """Draw :meth:`predict`: curves with bands along a number, or else points by label.

        Parameters
        ----------
        by, extrapolate
            As for :meth:`predict`.
        topics : list of int or str, optional
            By default, all that are not set aside.

        Returns
        -------
        matplotlib.figure.Figure
            With a panel for each topic.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> len(effects.plot_predictions("banker", topics=[1]).axes)
        1
        """
        grid = tables.predictions(self.fit, by, extrapolate)
        return draw(charts.along(self.fit, grid, self.fit.outcomes.measure.capitalize(), topics))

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
        """Draw :meth:`contrast`.

        Parameters
        ----------
        column, first, second, by, extrapolate
            As for :meth:`contrast`.
        topics : list of int or str, optional
            By default, all that are not set aside.

        Returns
        -------
        matplotlib.figure.Figure
            With one panel, or with ``by`` a panel for each topic.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> effects.plot_contrast("banker", 1, 0).axes[0].get_title()
        'banker: 1 − 0'
        """
        grid = tables.contrasts(self.fit, column, (first, second), by, extrapolate)
        return draw(charts.contrasts(self.fit, grid, f"{column}: {first} − {second}", topics))

    def methods(self) -> Methods:
        """Return a paragraph on the model and the estimates, with its references.

        Returns
        -------
        latentia.Methods

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> "by least squares, in 40 documents" in effects.methods().text
        True
        """
        return Methods(f"{self.of_model.text} {describe_topic_effects(self.fit)}")

    def __repr__(self) -> str:
        n_topics = len(self.fit.measurement.topics.names)
        return f"<Effects of {self.formula!r} on {n_topics} topics: {self.design}>"
