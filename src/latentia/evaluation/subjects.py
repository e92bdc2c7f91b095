"""A model with its documents: one figure for them, or both bounds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from latentia.core.arrays import Floats
from latentia.core.brackets.interface import UNBIASED, Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.core.interface import Bracketable, Scorable, ScoringOptions, Storable, require
from latentia.evaluation.open_vocabulary import OpenVocabularyText
from latentia.sentences.kinds import adapted
from latentia.sentences.own.interface import OwnModel
from latentia.text.model import LanguageModel


def scorable(model: object, n_draws: int | None = None) -> Scorable:
    """Return one of Latentia's models as it is, and a user's own in its adapter."""
    if not isinstance(model, Storable):
        return adapted(model, n_draws)
    if n_draws is not None:
        raise LatentiaError(f"{type(model).__name__} knows its latents. Leave n_draws out.")
    return require(model, Scorable)


def name_of(model: Scorable) -> str:
    """Return the name of a model's class, or of the one that it adapts."""
    return model.name if isinstance(model, OwnModel) else type(model).__name__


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
        options: ScoringOptions,
    ) -> Subject:
        """Probe a user's own model. Read the documents in full, if the vocabulary is to be open."""
        if training is not None and not open_vocabulary:
            raise LatentiaError("The training text serves only an open vocabulary. Ask for one.")
        if isinstance(model, OwnModel):
            if open_vocabulary:
                raise LatentiaError(
                    f"{model.name} is scored on its own tokens. Leave the open vocabulary out."
                )
            data = list(data) if isinstance(data, Iterator) else data
            model.check(data, method, options)
        if not open_vocabulary:
            return cls(model, data, method, None)
        ours = require(model, LanguageModel)
        text = OpenVocabularyText.of(ours, data, method, training, options.rng)
        return cls(model, data, method, text)

    def lengths(self, method: str) -> Floats:
        """Return the tokens of each document that are scored by the method of an estimate."""
        if self.text:
            return self.text.lengths
        if isinstance(self.model, OwnModel):
            return self.model.lengths(self.data)
        return require(self.model, LanguageModel).scored_lengths(self.data, method)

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
