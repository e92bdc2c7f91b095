"""A model with its documents: one figure for them, or both bounds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.brackets.interface import UNBIASED, Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.core.interface import Bracketable, Scorable, ScoringOptions, require
from latentia.evaluation.open_vocabulary import OpenVocabularyText
from latentia.text.model import LanguageModel


@dataclass(frozen=True)
class Subject:
    """What is to be scored, and by which method. ``text`` is there for an open vocabulary."""

    model: Scorable
    data: Any
    method: str
    text: OpenVocabularyText | None

    @classmethod
    def of(
        cls,
        model: Scorable,
        data: Any,
        method: str,
        open_vocabulary: bool,
        training: Any,
        rng: np.random.Generator,
    ) -> Subject:
        """Read the documents in full, if the vocabulary is to be open."""
        if training is not None and not open_vocabulary:
            raise LatentiaError("The training text serves only an open vocabulary. Ask for one.")
        if not open_vocabulary:
            return cls(model, data, method, None)
        text = OpenVocabularyText.of(require(model, LanguageModel), data, method, training, rng)
        return cls(model, data, method, text)

    def estimate(self, options: ScoringOptions) -> Estimate:
        """Return the method's figure."""
        if self.text:
            return self.text.estimate(self.method, options)
        return self.model.estimate(self.data, self.method, options)

    def bracket(self, options: ScoringOptions, budget: Budget) -> Bracket:
        """Return both bounds, which are equal where the method is exact."""
        data = self.text.own_data if self.text else self.data
        is_sampled = data is not None and self.method in ("auto", *UNBIASED)
        if is_sampled and isinstance(self.model, Bracketable):
            both = self.model.bracket(data, self.method, options, budget)
            return both.map(self.text.whole) if self.text else both
        if (estimate := self.estimate(options)).kind != "exact":
            raise LatentiaError(
                f"{estimate.method} is neither exact nor an unbiased estimate, so it gives no "
                "bracket. Use the method auto."
            )
        return Bracket.of_exact(estimate)
