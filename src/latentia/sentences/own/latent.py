"""A user's own latent-variable model: a prior, a posterior and a decoder."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.core.validation import check_int, draw_seed
from latentia.sentences.extra import require_torch
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.own.walks import Code
from latentia.sentences.probes.findings import Findings, Probe

if TYPE_CHECKING:
    from latentia.sentences.bounds.target import Target
    from latentia.sentences.nn.network import LatentDecoder  # noqa: F401

_MAX_LOGITS, _MAX_TOKENS = 1 << 25, 4096  # in a call to a model that may have a flat softmax
#: The methods that draw from the model's own encoder, and their samples by default.
_ENCODERS = {"elbo": 10, "importance": 50, "averaged_elbo": 10, "averaged_importance": 50}


@dataclass
class Latent(OwnModel["LatentDecoder"]):
    """``n_draws`` is the number of latents whose states the model averages."""

    n_draws: int = 1

    description = "a latent-variable model"
    members = ("vocabulary_size", "prior", "posterior", "states", "log_prob")
    scoring = ScoringSpec(
        ("exact", "particle", *_ENCODERS),
        options=("device",),
        first_samples=16,
        refused={
            "averaged_single_kl": "averaged_single_kl is not a bound, so it is never a score. "
            "The audit shows it beside the valid figures."
        },
    )
    probes = tuple(map(str, Probe))

    def target(self, data: Any, device: Any = None) -> Target:
        """Return the network on its device, with the sentences."""
        require_torch()
        from latentia.sentences.bounds.target import Target
        from latentia.sentences.nn import external

        sentences = self.read(data)
        network, place = external.on_device(self.model, device)
        max_tokens = max(1, min(_MAX_LOGITS // self.model.vocabulary_size, _MAX_TOKENS))
        return Target(network, sentences, self.n_draws, place, self.batch_size, max_tokens)

    @contextmanager
    def _running(self, data: Any, options: ScoringOptions) -> Iterator[Target]:
        target = self.target(data, options.device)
        with target.running(options.n_jobs, draw_seed(options.rng)):
            yield target

    def _probed(self, data: Any, options: ScoringOptions) -> tuple[Findings, bool]:
        """Return the findings, and whether the latent may take any real values."""
        target = self.target(data, options.device)
        from latentia.sentences.probes import faults

        with faults.probed(target, options.rng, options.n_jobs) as (findings, space):
            return findings, space.is_real

    def probe(self, data: Any, options: ScoringOptions) -> Findings:
        """Probe the decoder, the encoder and the prior."""
        return self._probed(data, options)[0]

    def check(self, data: Any, method: str, options: ScoringOptions) -> None:
        """Refuse a faulty model, unless the method has no use for the part that is at fault."""
        findings, is_real = self._probed(data, options)
        # Proposals for a real latent take only their start from the encoder, not its density.
        forgives = is_real and method not in _ENCODERS
        self._refuse(
            [replace(f, spoils=False) if f.is_encoders and forgives else f for f in findings.faults]
        )
        if reason := findings.skipped.get(Probe.PRIOR_MASS):
            warn(f"The bounds hold if the prior integrates to one, which is unchecked: {reason}.")

    def _named(self, method: str) -> str:
        """Return a method's name for this model, which may average its states."""
        plain = method.removeprefix("averaged_")
        return f"averaged_{plain}" if self.n_draws > 1 and plain in _ENCODERS else plain

    def _checked(self, estimate: Estimate) -> Estimate:
        if math.isnan(estimate.total):
            raise LatentiaError(f"{self.name} gives NaN log probabilities. Audit it.")
        return estimate

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return a bound by the model's own encoder, or else by the best way that there is."""
        asked = None if options.n_samples is None else check_int("n_samples", options.n_samples)
        with self._running(data, options) as target:
            from latentia.sentences.bounds import estimators
            from latentia.sentences.brackets import bracketing

            if (name := self._named(method)) not in _ENCODERS:
                return self._checked(bracketing.estimate(target, method, asked))
            measured = estimators.measure(target, [name], asked or _ENCODERS[name])
        return self._checked(measured[name].estimate)

    def bracket(self, data: Any, method: str, options: ScoringOptions, budget: Budget) -> Bracket:
        """Sum over the codes, or bound the likelihood by particles or importance samples."""
        with self._running(data, options) as target:
            from latentia.sentences.brackets import bracketing

            both = bracketing.bracket(target, method, budget)
        self._checked(both.lower)
        return both

    def code(self, data: Any, method: str, options: ScoringOptions) -> Code:
        """Send a latent by bits back, and then the sentence given that latent."""
        if method not in ("auto", "elbo", "averaged_elbo"):
            raise LatentiaError(f"{self.name} is coded by bits back, at its ELBO. Use that method.")
        target = self.target(data, options.device)
        from latentia.sentences.own import latent_code

        return latent_code.code(target, self._named("elbo"), options.n_jobs, draw_seed(options.rng))
