"""What ``validate`` found, as a table and in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.methods import Methods
from latentia.effects.coded.agreement import TENTATIVE, n_coded_twice, overall_alpha
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.headings import MODEL_LABELLED
from latentia.effects.coded.methods import describe_codes
from latentia.effects.coded.validation.accuracy import Accuracy, Interval
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table

#: With fewer cases, even a perfect recall has a 95% interval that reaches below a half.
_FEWEST = 6
_VERDICTS = {
    "measures": "The topic measures it, since it is mostly right and finds most",
    "probably measures": "The topic probably measures it",
    "narrower": "The topic is narrower, since it is mostly right but misses most",
    "probably narrower": "The topic is probably narrower, and misses most",
    "broader": "The topic is broader, since it finds most but is mostly about other things",
    "probably broader": "The topic is probably broader, and mostly about other things",
    "fails": "The topic does not measure it",
    "probably fails": "The topic probably does not measure it",
    "no topic": "No topic finds it",
    "too few": "Too few cases to tell",
}


@dataclass(frozen=True)
class Check:
    """One category. Its ``topic`` ``is_named`` as it is, or else matches it best."""

    name: str
    topic: int | None
    is_named: bool
    n_cases: float
    alpha: Interval
    model: Accuracy
    keywords: list[str]
    search: Accuracy
    #: The model-labelled coders, against people.
    coders: Mapping[str, Accuracy]

    @property
    def verdict(self) -> str:
        """Which side of a half its precision and its recall are on, and whether surely."""
        precision, recall, _ = self.model
        if self.n_cases < _FEWEST and not (self.is_named and precision.upper < 0.5):
            return "too few"
        if self.topic is None:
            return "no topic"
        is_right = precision.estimate > 0.5
        finds_most = recall.estimate > 0.5 and self.n_cases >= _FEWEST
        kind = [["fails", "broader"], ["narrower", "measures"]][is_right][finds_most]
        if kind == "fails":
            is_sure = precision.upper < 0.5 or recall.upper < 0.5
        else:
            is_sure = not any(each.lower <= 0.5 <= each.upper for each in (precision, recall))
        return kind if is_sure else f"probably {kind}"


def _cells(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), interval, strict=True))


def _figures(prefix: str, accuracy: Accuracy) -> dict[str, float]:
    each = (_cells(prefix + name, interval) for name, interval in accuracy._asdict().items())
    return {name: value for cells in each for name, value in cells.items()}


def spelled(interval: Interval) -> str:
    """Return an estimate with its bounds."""
    if np.isnan(interval.estimate):
        return ""
    return "{:.2f} ({:.2f}–{:.2f})".format(*interval).replace("–-", " to -")


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """How well topics measure coded categories, as :func:`validate` returns it.

    ``to_frame()`` has a row for each category: its ``name``, ``topic``, ``verdict``, ``n_cases``,
    ``alpha``, ``precision``, ``recall`` and ``auc``, and those three for the ``keywords``. Each
    figure has columns that end in ``_lower`` and ``_upper``.

    Attributes
    ----------
    codes : Codes
    level : float
    notes : list of str
    """

    checks: Sequence[Check]
    codes: Codes
    #: Of every topic.
    titles: Sequence[str]
    level: float
    notes: Sequence[str]
    #: The sentences on how the model was made.
    about_model: str

    @property
    def alpha(self) -> float | None:
        """Krippendorff's α over all categories, or None if no document has two coders."""
        return overall_alpha(self.codes)

    def records(self) -> list[dict[str, Any]]:
        """Return a dict for each category."""
        records = []
        for check in self.checks:
            record: dict[str, Any] = {"name": check.name, "topic": check.topic}
            record |= {"topic_is_named": check.is_named, "verdict": check.verdict}
            record |= {"n_cases": check.n_cases} | _cells("alpha", check.alpha)
            record |= _figures("", check.model) | {"keywords": ", ".join(check.keywords)}
            record |= _figures("keyword_", check.search)
            for coder, accuracy in check.coders.items():
                record |= _figures(f"{coder} ", accuracy)
            records.append(record | {"model_labelled": self.codes.model_labelled})
        return records

    def to_table(self) -> Table:
        """Return a row for each category."""
        return Table.of(self.records())

    def _rows(self) -> Iterator[list[str]]:
        for check in self.checks:
            topic = "no topic" if check.topic is None else f"topic {check.topic}"
            if check.topic is not None and not check.is_named:
                topic += f", its best: {self.titles[check.topic]}"
            yield [check.name, f"{check.n_cases:g}", topic, *map(spelled, check.model)]
            if check.keywords:
                yield ["", "", f"search: {' '.join(check.keywords)}", *map(spelled, check.search)]
            for coder, accuracy in check.coders.items():
                yield ["", "", coder, *map(spelled, accuracy)]

    def _agreement(self) -> Iterator[str]:
        if (alpha := self.alpha) is None:
            yield "No document with a category has two coders, so their agreement is not known."
            return
        yield (
            f"Coders agree at Krippendorff's α = {alpha:.2f}, in {n_coded_twice(self.codes):,} "
            "documents that two of them read."
        )
        low = [check for check in self.checks if check.alpha.estimate < TENTATIVE]
        if low:
            each = [f"{check.name}, {spelled(check.alpha)}" for check in low]
            yield (
                f"α is below {TENTATIVE} for {'; '.join(each)}. No model can match codes that "
                "coders do not agree on: make the codebook clearer."
            )

    def _findings(self) -> Iterator[str]:
        names = defaultdict(list)
        for check in self.checks:
            names[check.verdict].append(check.name)
        for verdict, sentence in _VERDICTS.items():
            if verdict in names:
                yield f"{sentence}: {'; '.join(names[verdict])}."
        beaten = [
            check.name
            for check in self.checks
            if check.n_cases >= _FEWEST
            and check.search.precision.estimate >= check.model.precision.estimate
            and check.search.recall.estimate >= check.model.recall.estimate > 0
        ]
        if beaten:
            yield f"In this sample the search is as precise and finds as much: {'; '.join(beaten)}."

    def to_blocks(self) -> list[Block]:
        """Return the table for people, and what it means."""
        figures = map(Right, ("Precision", "Recall", "AUC"))
        table = Table(["Category", Right("Cases"), "Measure", *figures], list(self._rows()))
        start = f"{self.codes.description}. {100 * self.level:g}% intervals, for the whole corpus."
        notes = list(self.notes)
        if self.codes.model_labelled:
            notes.append(f"These codes are {MODEL_LABELLED}: no person has checked the topics.")
        return [start, "", table, "", *self._findings(), *self._agreement(), *notes]

    def methods(self) -> Methods:
        """Return a methods paragraph on the model, the coded sample and this check.

        Returns
        -------
        latentia.Methods

        Examples
        --------
        >>> from latentia import PLSA, validate
        >>> model = PLSA.from_parameters([[1, 0], [0, 1]], ["cat", "bond"])
        >>> codes = {"row": [0, 1, 2, 3], "pets": [1, 0, 1, 0]}
        >>> "4 of the 20" in validate(model, ["cat", "bond"] * 10, codes).methods().text
        True
        """
        sentences = [
            self.about_model,
            describe_codes(self.codes),
            "A document was taken to have a topic if that was its largest or had a third of its "
            "weight. Precision, recall and the area under the ROC curve were estimated for the "
            "whole corpus with inverse-probability weights (Horvitz and Thompson 1952).",
        ]
        if not all(check.is_named for check in self.checks):
            sentences.append(
                "A category that named no topic was given the one with the best F1 score, and "
                "that choice was judged on the documents that bootstrap samples left out."
            )
        return Methods(" ".join(sentences))
