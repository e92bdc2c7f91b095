"""The part of a report that shows effects: its findings, each term, and curves for each topic."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.effects import tables, trends
from latentia.effects.averages import Kind, leading, readable
from latentia.effects.coded.correction.coded_fit import CodedFit
from latentia.effects.result import Effects
from latentia.report.topics import comparisons
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.groups import NO_LABEL, Column
from latentia.topics.model import TopicModel
from latentia.views.page import Basis, Page, rounded

_INTERVAL = ("estimate", "lower", "upper")
_EXPLAINED = {
    Kind.AVERAGE: "The effect depends on other columns, and this is its mean over the documents.",
    Kind.CONDITIONAL: "This holds under that condition only, and is not the overall effect.",
}


def checked(model: object, effects: object) -> Effects:
    """Return effects that were estimated for this model, and refuse any others."""
    if not isinstance(model, TopicModel):
        raise LatentiaError("Effects need a topic model. Leave them out.")
    if not isinstance(effects, Effects):
        raise LatentiaError("effects must be what estimate_effects returned for this model.")
    if isinstance(fit := effects.fit, CodedFit):
        topic_word = fit.predictions.topic_word
    else:
        topic_word = effects.topic_fit.measurement.topic_word
    if not np.array_equal(model.topic_word_, topic_word):
        raise LatentiaError(
            "These effects are of other topics than the model's. Estimate them from this "
            "model, with a design other than 'split', which finds its own topics."
        )
    return effects


class EffectsPart:
    """The effects in a report, with the documents that it may show for them."""

    def __init__(self, effects: Effects, kept: list[int], inferred: DocumentTopics | None) -> None:
        self._effects = effects
        self._fit = fit = effects.fit
        self._is_coded = isinstance(fit, CodedFit)
        self._kept = list(fit.outcomes.kept) if self._is_coded else kept
        self._figures = tables.effects(fit).figures
        self._is_change = bool(fit.scenarios.terms.factors)
        self._places = readable(fit.estimands) if self._is_change else [0]
        self._compared = comparisons.comparisons(fit, self._places)
        pairs = ((each.first, each.second) for each in self._compared.values())
        self._groups = list(dict.fromkeys(group for pair in pairs for group in pair))
        self._rows = None if inferred is None else comparisons.rows_in(fit, inferred.documents)
        self._examples: dict[comparisons.Group, comparisons.Examples] = {}
        if inferred is not None and self._rows is not None:
            for group in self._groups:
                self._examples[group] = comparisons.examples(fit, group, inferred, self._rows)
        self._findings = list(self._found())

    def _found(self) -> Iterator[dict[str, Any]]:
        """Yield for each column how many of its effects are clear, and the largest each way."""
        families: dict[str, list[int]] = {}
        for place in leading(self._fit.estimands) if self._is_change else self._places:
            compared = self._compared.get(place)
            name = compared.column if compared else "the other terms"
            families.setdefault(name, []).append(place)
        for name, places in families.items():
            cells = np.ix_(places, self._kept)
            estimates = self._figures["estimate"][cells]
            is_clear = self._figures["q_value"][cells] <= 1 - self._effects.level
            clear = np.where(is_clear | (not self._is_change), np.nan_to_num(estimates), 0)
            ways = [clear, -clear] if self._is_change else [clear]
            ways = sorted((each for each in ways if (each > 0).any()), key=lambda each: -each.max())
            largest = (np.unravel_index(each.argmax(), each.shape) for each in ways)
            yield {
                "column": name,
                "n_clear": int(is_clear.sum()),
                "n_tested": int(np.isfinite(estimates).sum()),
                "largest": [[self._places.index(places[n]), self._kept[k]] for n, k in largest],
            }

    def columns(self) -> list[Column]:
        """Return each document's values of the formula's columns, if it is one of the fit's."""
        if self._rows is None:
            return []
        firsts = np.unique(self._rows, return_index=True)[1]
        cells = ((name, self._fit.sample.covariates.cells(name)) for name in self._fit.sample.table)
        return [Column(name, [each[row] or NO_LABEL for row in firsts]) for name, each in cells]

    def documents(self) -> set[int]:
        """Return the documents that the findings lead to."""
        return {
            row
            for finding in self._findings
            for term, outcome in finding["largest"]
            if self._examples and (compared := self._compared.get(self._places[term]))
            for group in (compared.first, compared.second)
            for row in self._examples[group][outcome]
        }

    def add_to(self, page: Page, held: list[int]) -> None:
        """Add the effects to a page that holds these documents."""
        effects, fit = self._effects, self._fit
        bases = {"refit": Basis.TRAINING, "coded": Basis.HELD_OUT}
        otherwise = Basis.UNKNOWN if self._rows is None else page.data["basis"]
        page.warnings += [f"Effects: {note}" for note in effects.notes]
        page.contents += " The effects name the formula's columns and their labels."
        places = {row: place for place, row in enumerate(held)}
        page.data["effects"] = {
            "formula": effects.formula,
            "level": f"{100 * effects.level:g}%",
            "rate": round(1 - effects.level, 10),
            "basis": bases.get(effects.design, otherwise),
            "measure": effects.measure,
            "size": fit.sample.size,
            "method": effects.method,
            "is_change": self._is_change,
            "is_adjusted": len(fit.sample.table) > 1,
            "is_refitted": effects.design == "refit",
            "is_weighted": fit.sample.covariates.weight is not None,
            "has_documents": self._rows is not None,
            "categories": list(fit.outcomes.names) if self._is_coded else None,
            "terms": list(map(self._term, self._places)),
            "groups": [self._group(group, places) for group in self._groups],
            "findings": self._findings,
            "trends": list(map(self._trend, fit.scenarios.numbers())),
        }

    def _term(self, place: int) -> dict[str, Any]:
        estimand = self._fit.estimands[place]
        term = {name: rounded(self._figures[name][place], 6) for name in _INTERVAL}
        term |= {name[0]: rounded(self._figures[name][place], 6) for name in ("p_value", "q_value")}
        term["title"] = estimand.title if self._is_change else "Prevalence"
        term["note"] = _EXPLAINED.get(estimand.kind, "")
        if compared := self._compared.get(place):
            groups = [self._groups.index(each) for each in (compared.first, compared.second)]
            term |= {"column": compared.column, "is_slope": compared.is_slope, "groups": groups}
        return term

    def _group(self, group: comparisons.Group, places: dict[int, int]) -> dict[str, Any]:
        sample = self._fit.sample
        examples = self._examples.get(group, [])
        return {
            "label": group.label,
            "size": len(np.unique(sample.covariates.documents[sample.rows[group.places]])),
            "examples": [
                [[places[row], round(weight, 2)] for row, weight in each.items() if row in places]
                for each in examples
            ],
        } | {name: rounded(each) for name, each in comparisons.means(self._fit, group).items()}

    def _trend(self, name: str) -> dict[str, Any]:
        grid = tables.predictions(self._fit, name)
        ((places, means),) = trends.observed(self._fit, grid.axes, name)
        return {
            "name": name,
            "x": rounded(grid.axes[name], 7),
            "observed": {"x": rounded(places, 7), "y": rounded(means, 4)},
        } | {key: rounded(grid.figures[key], 4) for key in _INTERVAL}
