"""The result of ``estimate_effects``, and the questions that it answers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from latentia.core.errors import LatentiaError, option
from latentia.core.extras import draw
from latentia.core.methods import Methods
from latentia.effects import charts, printout, tables
from latentia.effects.coded.correction.coded_fit import CodedFit
from latentia.effects.fit import Fit
from latentia.effects.methods import describe_coded_effects, describe_topic_effects
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.tables import Records
from latentia.effects.words import comparing, following
from latentia.effects.words.setting import Setting
from latentia.topics.codebook import number_of
from latentia.views.results import Result
from latentia.views.tables import Block, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Result):
    """The effects of covariates on topics' shares of words, or categories' of documents.

    ``to_frame()`` has a row for each topic and term. Where terms interact, the average effects come
    first, as ``"treatment (average)"``, and ``conditional_on`` says where a term's own estimate
    holds. ``q_value`` is the false discovery rate over all topics and terms. The averages are
    tested apart, and so are the intercepts. With codes, a category takes a topic's place here and
    in every method: ``topic`` numbers it, and ``name`` names it.

    Attributes
    ----------
    formula : str
    terms : list of str
        The columns of the regression. The table has any average effects before them.
    measure : str
        What the figures are shares of. Every table has it too.
    design : {"refit", "split", "fixed", "coded"}
    scope : {"population", "corpus"}
        What the intervals are for.
    method : str
        What the design did, and what its intervals leave out.
    level : float
    n_documents, n_clusters : int
        Those that the effects were estimated on.
    left_out : dict of str to int
        The other documents: ``empty``, ``missing``, ``zero_weight``, and any ``split`` off.
    n_coded, worth, more_to_halve : int or None
        With codes: the documents that were coded, the number that would be as precise without the
        model, and how many more would halve the interval, if any number would. The last two are for
        the median estimate, and the table has them for each.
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
    measure: str
    design: str
    scope: str
    method: str
    level: float
    n_documents: int
    n_clusters: int
    left_out: dict[str, int]
    n_coded: int | None
    worth: int | None
    more_to_halve: int | None
    notes: list[str]
    fit: Fit
    #: How the model was made.
    of_model: Methods

    @classmethod
    def of(cls, fit: Fit, notes: list[str], of_model: Methods) -> Effects:
        """State the facts of a fit."""
        coded = fit if isinstance(fit, CodedFit) else None
        return cls(
            formula=fit.scenarios.terms.formula.text,
            terms=fit.scenarios.terms.names,
            measure=fit.outcomes.measure,
            design=fit.measurement.design if isinstance(fit, TopicFit) else "coded",
            scope=coded.scope if coded else "population",
            method=fit.method,
            level=fit.level,
            n_documents=fit.sample.n_documents,
            n_clusters=fit.sample.n_clusters,
            left_out=fit.sample.left_out,
            n_coded=len(coded.used) if coded else None,
            worth=coded.typical("worth") if coded else None,
            more_to_halve=coded.typical("more_to_halve") if coded else None,
            notes=notes,
            fit=fit,
            of_model=of_model,
        )

    @property
    def topic_fit(self) -> TopicFit:
        """The fit, for a question that only effects on topics can answer."""
        if not isinstance(self.fit, TopicFit):
            raise LatentiaError(
                f"Words are counted within a topic, and these effects are on coded categories. "
                f"Leave out {option('codes')}."
            )
        return self.fit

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
            topic. With codes: each category, with its coded ``cases`` and its ``share``.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> texts = ["cat cat cat bond", "cat bond", "cat bond bond bond", "bond"] * 10
        >>> effects = estimate_effects(model, texts, "banker", {"banker": [0, 0, 1, 1] * 10})
        >>> effects.topics()[1]["words"].split()[0]
        'bond'
        """
        if isinstance(self.fit, CodedFit):
            return tables.category_rows(self.fit)
        return tables.topic_rows(self.topic_fit)

    def predict(self, by: Any = None, *, extrapolate: bool = False) -> Records:
        """Return each topic's mean share, were all documents to have some values of the covariates.

        Shares and their intervals lie between 0 and 1. A curve that would leave that range is
        refitted within it, and keeps its mean.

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

    def words(self, topic: int | str, by: str, n: int = 10, *, adjust: bool = True) -> Records:
        """Return a topic's words that each group uses more, or that rise or fall along a number.

        The topics are taken as given.

        Parameters
        ----------
        topic : int or str
            Its number or its name.
        by : str
            A column of labels, a date or a number, which need not be in the formula.
        n : int
            The most words for each group.
        adjust : bool
            Whether to allow for the formula's terms that do not involve ``by``.

        Returns
        -------
        sequence of dict, with ``to_frame()``
            For each ``group`` and ``word``, its ``rate`` among the group's tokens in the topic.
            ``estimate`` is how far that is above the other groups'. Along a number, the groups are
            "rising" and "falling", and ``estimate`` is the change in the rate for each unit, or for
            each year of a date. ``q_value`` is over all the words tested.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[0.5, 0.5, 0], [0, 0, 1]], ["cat", "dog", "bond"])
        >>> texts = ["cat cat dog", "cat bond", "dog dog cat", "dog bond"] * 10
        >>> effects = estimate_effects(model, texts, "home", {"home": list("aabb") * 10})
        >>> [(row["group"], row["word"]) for row in effects.words(0, "home", n=1)]
        [('a', 'cat'), ('b', 'dog')]
        """
        return comparing.distinctive(*self.within(topic, by, adjust), n, [])

    def word_rates(
        self, topic: int | str, by: str, words: Any = None, *, adjust: bool = True
    ) -> Records:
        """Follow some words of a topic along a date or a number, or through groups.

        Parameters
        ----------
        topic, by, adjust
            As for :meth:`words`. A number is cut into at most ten periods of about equal size.
        words : str or list of str, optional
            By default, the six or so that differ most clearly.

        Returns
        -------
        sequence of dict, with ``to_frame()``
            For each ``word`` and period, the ``estimate`` of its rate among the topic's tokens, and
            the interval from ``lower`` to ``upper``. A period goes by its mean value.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[0.5, 0.5, 0], [0, 0, 1]], ["cat", "dog", "bond"])
        >>> texts = ["cat cat bond", "cat dog", "dog dog bond"] * 10
        >>> effects = estimate_effects(model, texts, "year", {"year": [2001, 2002, 2003] * 10})
        >>> effects.word_rates(0, "year", "dog").to_frame()["estimate"].round(2).abs().tolist()
        [0.0, 0.5, 1.0]
        """
        fit, number, setting = self.within(topic, by, adjust)
        words = following.chosen_words(fit, number, setting, words)
        return following.rows_of(number, words, following.rates(fit, number, setting, words))

    def plot_words(
        self, topic: int | str, by: str, words: Any = None, *, adjust: bool = True
    ) -> Figure:
        """Draw :meth:`word_rates`.

        Parameters
        ----------
        topic, by, words, adjust
            As for :meth:`word_rates`.

        Returns
        -------
        matplotlib.figure.Figure
            With a panel for each word.

        Examples
        --------
        >>> from latentia import PLSA, estimate_effects
        >>> model = PLSA.from_parameters([[0.5, 0.5, 0], [0, 0, 1]], ["cat", "dog", "bond"])
        >>> texts = ["cat cat bond", "cat dog", "dog dog bond"] * 10
        >>> effects = estimate_effects(model, texts, "year", {"year": [2001, 2002, 2003] * 10})
        >>> [axes.get_title() for axes in effects.plot_words(0, "year").axes]
        ['dog', 'cat']
        """
        fit, number, setting = self.within(topic, by, adjust)
        words = following.chosen_words(fit, number, setting, words)
        grid = following.rates(fit, number, setting, words)
        return draw(charts.word_rates(fit, number, words, grid))

    def within(self, topic: int | str, by: str, adjust: bool) -> tuple[TopicFit, int, Setting]:
        """Return what a comparison of a topic's words starts from."""
        fit = self.topic_fit
        return fit, number_of(topic, fit.outcomes.names), Setting.of(fit, by, adjust)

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
        """Draw :meth:`predict`: curves over the observed means along a number, or points by label.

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
        return draw(charts.predictions(self.fit, grid, topics))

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
        if isinstance(self.fit, CodedFit):
            return Methods(f"{self.of_model.text} {describe_coded_effects(self.fit)}")
        return Methods(f"{self.of_model.text} {describe_topic_effects(self.topic_fit)}")

    def __repr__(self) -> str:
        nouns = "topics" if self.n_coded is None else "categories"
        count = len(self.fit.outcomes.names)
        return f"<Effects of {self.formula!r} on {count} {nouns}: {self.design}>"
