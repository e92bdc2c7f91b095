"""Put one question to many models, about the topics of the first or about coded categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed, option
from latentia.effects.averages import leading
from latentia.effects.coded.sheets.reading import codes_of
from latentia.effects.covariates import Covariates
from latentia.effects.estimating import estimate_effects
from latentia.effects.fit import Fit
from latentia.effects.formulas.parsing import Formula
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import q_values
from latentia.effects.result import Effects
from latentia.effects.robustness.findings import Analysis, Study
from latentia.effects.robustness.following import Fate, Followed, follow
from latentia.effects.robustness.specifications import Specification
from latentia.text.corpus import Corpus
from latentia.text.documents import Documents
from latentia.topics.model import TopicModel

#: The documents, or passages, that topics are compared in. A similarity then errs by about 0.01.
_COMPARED = 5000


@dataclass(frozen=True)
class Question:
    """The arguments of ``estimate_effects`` but for the model, and any contrast to estimate."""

    source: Any
    formula: str
    options: dict[str, Any]
    contrast: Any

    def __post_init__(self) -> None:
        """Refuse what can be seen to be wrong before any fit."""
        columns = Formula(self.formula).columns
        if not columns:
            raise LatentiaError("The formula has no covariate, and so no effect. Name a column.")
        is_triple = isinstance(self.contrast, list | tuple) and len(self.contrast) == 3
        if self.contrast is not None and not (is_triple and self.contrast[0] in columns):
            raise LatentiaError(
                f"A contrast is a column of the formula and two of its values, not "
                f"{self.contrast!r}. Choose from {listed(list(columns))}."
            )
        source = self.source
        counts = source.counts if isinstance(source, Corpus) else source
        tables = (self.options[name] for name in ("data", "cluster", "weights"))
        rules = {name: self.options[name] for name in ("missing", "types")}
        documents = Documents(counts, []).with_source(source)
        covariates = Covariates.of(documents, None, *tables, **rules)
        named = (self.options[name] for name in ("cluster", "weights"))
        for name in (*columns, *(each for each in named if isinstance(each, str))):
            covariates.cells(name)
        if self.is_coded:
            codes_of(self.options["codes"], documents)

    @property
    def is_coded(self) -> bool:
        """Whether the effects are on coded categories, which the models only help to predict."""
        return self.options["codes"] is not None

    def effects(self, model: TopicModel) -> Effects:
        """Return the effects under one model. The other models show how runs vary."""
        return estimate_effects(
            model, self.source, self.formula, between_runs=False, **self.options
        )

    def terms(self, fit: Fit) -> tuple[list[str], Floats]:
        """Return the names of what is estimated, and each one's combination of coefficients."""
        if self.contrast is not None:
            column, *pair = self.contrast
            values = fit.scenarios.values(column, pair, extrapolate=False)
            first, second = (fit.scenarios.rows({column: [value]}) for value in values)
            return [f"{column}: {pair[0]} − {pair[1]}"], first - second
        if not (places := leading(fit.estimands)):
            raise LatentiaError(
                "The formula has only curves, which have no one effect. Compare two values with "
                f"{option('contrast')}."
            )
        return [fit.estimands[place].term for place in places], fit.combinations[places]


class Repeating:
    """The first analysis, ready to be repeated. Coded categories are the same under any model."""

    def __init__(self, question: Question, model: TopicModel, effects: Effects) -> None:
        self._question = question
        self._model = model
        self._fit = effects.fit
        self._every_term, combinations = question.terms(self._fit)
        estimates = self._fit.figures(combinations)["estimate"]
        self._places = np.flatnonzero(~np.isnan(estimates).all(axis=1))
        if not len(self._places):
            raise LatentiaError(f"No effect can be estimated. {' '.join(effects.notes)}")
        self._shown = [k for k in self._fit.outcomes.kept if not np.isnan(estimates[:, k]).all()]

    def first(self, specification: Specification) -> Analysis:
        """Return the first model's own analysis."""
        return self._analysis(specification, self._fit, self._same())

    def into(self, model: TopicModel, specification: Specification) -> Analysis:
        """Return the analysis of another model."""
        fit = self._question.effects(model).fit
        return self._analysis(specification, fit, self._followed(model, fit))

    def study(self, analyses: list[Analysis]) -> Study:
        """Return the analyses, with what they are of."""
        fit, terms = self._fit, [self._every_term[place] for place in self._places]
        return Study(analyses, fit.outcomes, self._titles(), self._shown, terms, fit.level)

    def _titles(self) -> Sequence[str]:
        return self._fit.outcomes.titles

    def _same(self) -> list[Followed]:
        return [Followed(Fate.SAME, 1.0, (k,)) for k in range(len(self._fit.outcomes.names))]

    def _followed(self, model: TopicModel, fit: Fit) -> list[Followed]:
        return self._same()

    def _figures(self, fit: Fit, terms: Floats, followed: list[Followed]) -> dict[str, Floats]:
        return fit.figures(terms)

    def _analysis(
        self, specification: Specification, fit: Fit, followed: list[Followed]
    ) -> Analysis:
        terms, combinations = self._question.terms(fit)
        if terms != self._every_term:
            raise LatentiaError("its words leave no document with some label. Merge rare labels.")
        figures = self._figures(fit, combinations[self._places], followed)
        # A topic that is not found counts as a test that failed, or losing topics would help.
        tests = figures["p_value"][:, self._shown]
        rates = figures["q_value"] = np.full(figures["p_value"].shape, np.nan)
        rates[:, self._shown] = np.where(
            np.isnan(tests), np.nan, q_values(np.nan_to_num(tests, nan=1))
        )
        return Analysis(specification, followed, figures)


class Following(Repeating):
    """Topics differ between models, so the first model's are sought in each of the others."""

    @cached_property
    def _sample(self) -> Any:
        passages, _ = self._model.lexicon.cut(self._question.source)
        rows = self._fit.sample.rows
        return passages[np.sort(np.random.default_rng(0).permutation(rows)[:_COMPARED])]

    @cached_property
    def _weights(self) -> Floats:
        return np.asarray(self._model.transform(self._sample))

    def _titles(self) -> Sequence[str]:
        return cast(TopicFit, self._fit).measurement.topics.titles()

    def _followed(self, model: TopicModel, fit: Fit) -> list[Followed]:
        # The others have too few tokens for an effect.
        measured = np.flatnonzero(~np.isnan(fit.effects["estimate"][0])).tolist()
        followed = follow(self._weights, np.asarray(model.transform(self._sample))[:, measured])
        return [replace(f, parts=tuple(measured[part] for part in f.parts)) for f in followed]

    def _figures(self, fit: Fit, terms: Floats, followed: list[Followed]) -> dict[str, Floats]:
        sums = np.zeros((len(fit.outcomes.names), len(followed)))
        for topic in self._shown:
            sums[list(followed[topic].parts), topic] = 1
        figures = cast(TopicFit, fit).estimate(terms, sums).columns(fit.level)
        for figure in figures.values():
            figure[:, ~sums.any(axis=0)] = np.nan
        return figures
