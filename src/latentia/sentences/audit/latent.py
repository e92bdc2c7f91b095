"""A latent-variable model under audit. Its weights make a second model, which averages states."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate
from latentia.core.validation import draw_seed
from latentia.sentences.audit.examinees import BRACKET_GROWTH, ORDINARY, Figure, OfSentences
from latentia.sentences.data import Sentences
from latentia.sentences.own.latent import Latent

AVERAGED, SINGLE_KL = "averaged", "averaged_single_kl"
_DEFAULT_DRAWS = 5  # of the averaged figures, for a model that is not known to average
_BRACKET_TOKENS = 1 << 20  # that a bracket may decode, however few the samples
_TIGHTEST = {ORDINARY: "importance", AVERAGED: "averaged_importance"}
_NOT_AVERAGED = "the model is not known to average its states, and n_draws was not given"


@dataclass
class OfLatents(OfSentences[Latent]):
    """``averages`` is whether the model is known to average its states, or is asked to."""

    averages: bool

    @property
    def methods(self) -> tuple[str, ...]:
        """The five figures."""
        return tuple(self._measured)

    @property
    def main(self) -> str:
        """The averaged model, if it has several latents."""
        return AVERAGED if self.model.n_draws > 1 else ORDINARY

    @property
    def default_claim(self) -> str | None:
        """The single-KL figure, which is published for models that average."""
        return SINGLE_KL if self.model.n_draws > 1 else None

    @cached_property
    def _measured(self) -> dict[str, Figure]:
        from latentia.sentences.bounds import estimators

        target = self.model.target(self.texts.sentences, self.options.device)
        target = target if self.averages else replace(target, n_latents=_DEFAULT_DRAWS)
        names = estimators.ORDINARY + estimators.AVERAGED
        with target.running(self.options.n_jobs, draw_seed(self.options.rng)):
            measured = estimators.measure(target, names, self.options.n_samples or 1)
        return {name: Figure(*each) for name, each in measured.items()}

    def figure(self, method: str) -> Figure:
        """Return one of the five figures, which share their draws."""
        return self._measured[method]

    def figures(self) -> dict[str, Estimate]:
        """Return the five figures."""
        return {name: each.estimate for name, each in self._measured.items()}

    def _limited(self, model: Latent, sentences: Sentences, budget: Budget) -> Bracket:
        """Bracket a model, in no more than a few times the work of the figures."""
        cost = model.target(sentences, self.options.device).sample_cost
        samples = max(BRACKET_GROWTH * (self.options.n_samples or 1), _BRACKET_TOKENS // cost)
        return model.bracket(sentences, "auto", self.options, replace(budget, max_samples=samples))

    def _bracket(self, sentences: Sentences, budget: Budget) -> Bracket:
        return self._limited(self.model, sentences, budget)

    def brackets(self, budget: Budget) -> dict[str, Bracket]:
        """Bound the model with one latent, and the one that averages."""
        models = [replace(self.model, n_draws=n) for n in sorted({1, self.model.n_draws})]
        each = replace(budget, max_seconds=budget.max_seconds and budget.max_seconds / len(models))
        found = [self._limited(model, self.texts.sentences, each) for model in models]
        unasked = self.unbracketed(self.figures(), _NOT_AVERAGED)[AVERAGED]
        return {ORDINARY: found[0], AVERAGED: found[-1] if self.averages else unasked}

    def unbracketed(self, figures: Mapping[str, Estimate], why: str) -> dict[str, Bracket]:
        """Return each model's tightest lower bound."""
        tightest = {side: figures[name] for side, name in _TIGHTEST.items()}
        return {side: Bracket(each, None, each, why) for side, each in tightest.items()}

    def flaw(self, method: str) -> str | None:
        """Say why the single-KL figure is no bound."""
        n_draws = self._measured[SINGLE_KL].estimate.details["n_draws"]
        is_flawed = method == SINGLE_KL and n_draws > 1
        return f"it pays for one of {n_draws} latents" if is_flawed else None

    def noise_of_one_draw(self, elbo: Estimate) -> float:
        """With its KL in closed form, an ELBO varies more than a log weight does."""
        noise = elbo.standard_error * math.sqrt(elbo.details["n_samples"] * elbo.details["n_draws"])
        return noise if math.isfinite(noise) else 0.0
