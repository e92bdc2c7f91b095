"""Judge a claim: that a model's perplexity on these texts is no more than some figure.

A true claim can be refuted in two ways, which share the rate of error: against the bracket, and by
its total mass. A lower bound beneath a claim refutes nothing, since the truth may lie above both.
"""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

from scipy.special import ndtri

from latentia.core.brackets.bounds import MOVED_ERRORS
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.compute.failures import is_machine_failure
from latentia.core.errors import option
from latentia.core.estimate import Estimate
from latentia.sentences.audit import mass
from latentia.sentences.audit.claims import ERRORS, Claim, perplexity_of
from latentia.sentences.audit.examinees import REFUSALS, Examinee, Rival
from latentia.sentences.audit.mass import Mass

Outcome = Literal["refuted", "upheld", "undecided"]

#: The most that a true claim is refuted, by the two tests together.
ERROR_RATE = 0.01
_SHARE = ERROR_RATE / 2
_PRECISION = 2e-5  # nats a token, by which two programs in single precision may differ
_MATCH = 5e-4  # nats a token, within which a claim is taken for a rival's figure
_FINE = 0.01  # nats a token. A claim that is rounded more coarsely is not upheld by its rounding
_UNSTATED_NOISE = 0.05  # nats a token. A figure that chance moves further has to state its error


@dataclass(frozen=True)
class Judgement:
    """The verdict on a claim, by how much, and why.

    Attributes
    ----------
    outcome : {"refuted", "upheld", "undecided"}
        Upheld means that on these texts the model is at least as good as the claim.
    reason : str
    perplexity : float
        What was claimed.
    overclaim : float or None
        Where the bracket refutes it: the share by which it is below the least perplexity that the
        model can have.
    log_mass : float or None
        The log of what its probabilities sum to at least, if that was tested. Above 0 refutes it.
    error_rate : float
        The most that a true claim is refuted.

    Examples
    --------
    >>> from latentia import Unigram, audit
    >>> coin = Unigram().fit(["heads tails"])
    >>> claim = audit(coin, ["heads tails tails"], claimed="1.50").claim
    >>> claim.outcome, round(claim.overclaim, 2)
    ('refuted', 0.25)
    """

    outcome: Outcome
    reason: str
    perplexity: float
    overclaim: float | None
    log_mass: float | None
    error_rate: float = ERROR_RATE


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%" if share >= 0.001 else f"{100 * share:.1g}%"


@dataclass
class Trial:
    """A model's figures, and the ``brackets`` that a claim has to pass to be refuted."""

    examinee: Examinee[Any]
    figures: Mapping[str, Estimate]
    brackets: Mapping[str, Bracket]
    budget: Budget

    @property
    def _main(self) -> Bracket:
        return self.brackets[self.examinee.main]

    @property
    def _others(self) -> list[Bracket]:
        return [both for name, both in self.brackets.items() if name != self.examinee.main]

    @property
    def _slack(self) -> float:
        return _PRECISION * self._main.lower.n_tokens

    @staticmethod
    def _floor(both: Bracket) -> float:
        """Return what the log probability is surely at least."""
        if both.lower.kind != "lower_bound":
            return -math.inf
        is_moved = both.lower is not both.estimate
        return both.lower.total - (0 if is_moved else MOVED_ERRORS * both.lower.standard_error)

    def _ceiling(self, noise: float = 0.0) -> float:
        """Return the highest figure that a true claim with so much noise can have."""

        def highest(both: Bracket) -> float:
            if both.upper is None:
                return math.inf
            # That bound has been moved outwards already.
            error = (ERRORS - MOVED_ERRORS) * both.lower.standard_error
            return both.upper.total + math.hypot(noise, error)

        return max(map(highest, self.brackets.values())) + self._slack

    def _reach_of_one_draw(self) -> float:
        """Return how high a valid bound may come out, from one draw of the latent for each text.

        A sum of log weights with deviation s lies about s² / 2 below the truth. So it passes the
        truth by at most z·s − s² / 2, and more draws only lower s.
        """
        ceiling, z = self._ceiling(), float(ndtri(1 - _SHARE))
        if (elbo := self.figures.get("elbo")) is None:
            return ceiling
        deviation = min(z, math.sqrt(2 * max(0, ceiling - elbo.total)))
        by_terms = elbo.total + z * self.examinee.noise_of_one_draw(elbo)
        reach = max(ceiling + z * deviation - deviation**2 / 2, by_terms)
        return min(reach, ceiling + _UNSTATED_NOISE * elbo.n_tokens)

    def _is_beyond(self, claim: Claim) -> bool:
        return claim.total - claim.rounding > self._ceiling(claim.noise or 0)

    def _mass(self, claim: Claim) -> tuple[Mass | None, str]:
        """Return the claim's total mass if it has one that can be tested, and a clause on it."""
        if (space := self.examinee.space) is None or claim.per_text is None:
            return None, ""
        found = mass.of_given(space, claim.per_text[1], claim.per_text[0])
        if found is None and claim.score:
            deadline = time.monotonic() + (self.budget.max_seconds or math.inf)
            try:
                found = mass.of_all(space, claim.score, _SHARE, deadline)
            except REFUSALS as error:
                if is_machine_failure(error):
                    raise
                return None, f"its total mass was not tested, as {str(error).rstrip('.')}"
        if found and found.log_total == -math.inf:
            return None, "its total mass was not tested, as it scored no text but those given"
        return found, found.clause(space.sentences.end_mark is None) if found else ""

    def _rival(self, claim: Claim, is_heavy: bool) -> Rival | None:
        """Return a true figure of another model or event that the claim is, to its digits."""
        if claim.flaw:
            return None
        models = () if is_heavy else self.examinee.other_models()  # whose masses are one
        for rival in chain(models, self.examinee.other_events(self.budget)):
            lower, upper = rival.bracket.lower, rival.bracket.upper
            reach = claim.rounding + (claim.noise or 0) + _MATCH * lower.n_tokens
            # A perplexity may have been divided by the rival's own count of tokens.
            counts = (claim.n_tokens, lower.n_tokens) if claim.rounding else (claim.n_tokens,)
            totals = [claim.total * count / claim.n_tokens for count in counts]
            if upper and any(lower.total - reach <= t <= upper.total + reach for t in totals):
                return rival
        return None

    def _overclaim(self, claim: Claim) -> tuple[float, str]:
        """Return the share by which the claim is below the bracket, and a clause on it."""
        best = max(both.upper.total for both in self.brackets.values() if both.upper)
        share = -math.expm1((best - claim.total) / claim.n_tokens)
        nats = (claim.total - best) / self._main.lower.event.n_documents
        whose = "either model" if len(self.brackets) > 1 else "the model"
        return share, (
            f"it is {_percent(share)} below the least perplexity that {whose} can have, or "
            f"{nats:.3f} nats a text"
        )

    def _excuse(self, claim: Claim, found: Mass | None) -> str | None:
        """Say how a claim that is beyond the bracket may still come from a sound method."""
        if claim.noise is None and claim.total - claim.rounding <= self._reach_of_one_draw():
            return (
                "on this much text, one noisy draw of a valid bound can come out that low. Use "
                f"more text or, if nothing was sampled, give {option('claimed_error', 0)}"
            )
        if self.examinee.has_siblings and not claim.flaw and found and not found.exceeds_one:
            return "it may be the true probability under another sampler or spelling"
        return None

    def _support(self, claim: Claim) -> str | None:
        """Say how the model is surely as good as a claim, if it is."""
        floor = self._floor(self._main)
        if claim.flaw:
            return None
        noise = claim.noise if claim.is_random else None  # a number is the claim, noisy or not
        if claim.total + (noise or 0) <= floor + self._slack:
            if floor - claim.total <= self._slack:
                return "it is the model's own figure"
            spare = perplexity_of(claim.total - floor, claim.n_tokens) - 1
            return f"it is valid, and at least {_percent(spare)} above the model's perplexity"
        if 0 < claim.rounding <= _FINE * claim.n_tokens and claim.total - claim.rounding <= floor:
            return "the model is that good, to the digits that were given"
        return None

    def _doubt(self, claim: Claim) -> str:
        """Say why a claim is neither refuted nor upheld."""
        both, floor = self._main, self._floor(self._main)
        if both.lower.kind == "not_a_bound":
            return "the model has faults, so there is no bracket to hold it against"
        if claim.flaw and claim.total - self._slack <= max(
            map(self._floor, self.brackets.values())
        ):
            return "here it is no better than a valid figure"
        if both.upper is None or self._ceiling() == math.inf:
            return "the valid figures do not refute it, since they bound one side only"
        if floor < claim.total <= both.upper.total:
            most = _percent(1 - perplexity_of(claim.total - floor, claim.n_tokens))
            return (
                f"it lies within the bracket, and is at most {most} too good. A lower "
                f"{option('tolerance')} may decide it"
            )
        if any(each.upper and claim.total <= each.upper.total for each in self._others):
            return "it may be true of the model with one latent, which is another model"
        if claim.rounding > _FINE * claim.n_tokens:
            return "it can be true only by its coarse rounding. Give more digits"
        return "it is too near the model's figure to tell, for the noise in either"

    def _reading(self, claim: Claim) -> str:
        """Say which event a number was taken for, and what another count of tokens would give."""
        lower, space = self._main.lower, self.examinee.space
        event = lower.event
        has_ends = space is not None and space.sentences.end_mark is not None
        ends = ", with the end marks scored" if has_ends else ""
        told = "given" if event.length_given else "not given"
        said = f"It is read as over {claim.n_tokens:,} tokens{ends}, and the lengths {told}."
        n_words = space and space.n_words
        if n_words and claim.n_tokens == event.n_tokens != n_words:
            said += (
                f" Per word ({option('claimed_tokens', n_words)}), the model's is at most "
                f"{perplexity_of(lower.total, n_words):,.1f}."
            )
        return said

    def judge(self, claim: Claim) -> Judgement:
        """Test a claim against the bracket and by its mass, and give the verdict."""
        if claim.confirmed and claim.total > self._ceiling():
            claim = claim.confirmed()
        found, of_mass = self._mass(claim)
        is_heavy = bool(found and found.exceeds_one)
        share, of_bracket = self._overclaim(claim) if self._is_beyond(claim) else (None, "")
        excuse = self._excuse(claim, found) if share else None
        outcome: Outcome = "undecided"
        if (share or is_heavy) and (rival := self._rival(claim, is_heavy)):
            share, why = None, f"it is the figure of {rival.whose}. {rival.remedy.rstrip('.')}"
        elif is_heavy or (share and not excuse):
            share, outcome = (None if excuse else share), "refuted"
            why = ", and ".join([of_mass] * is_heavy + [of_bracket] * bool(share))
        elif share:
            share, why = None, f"{of_bracket}, but {excuse}"
        elif support := self._support(claim):
            outcome, why = "upheld", support
        else:
            why = self._doubt(claim)
        start = f"{claim.title} is"
        if claim.flaw:
            start = f"{start} not a bound: {claim.flaw}. It is"
        sentences = [f"{start} {outcome}: {why}."]
        if of_mass and of_mass not in why:
            sentences.append(f"{of_mass[0].upper()}{of_mass[1:]}.")
        if claim.per_text and (claim.per_text[0] > 0).all():
            sentences.append("All its figures are above 0. If they are losses, negate them.")
        if claim.rounding:
            sentences.append(self._reading(claim))
        reason = " ".join(sentences)
        return Judgement(
            outcome, reason, claim.perplexity, share, found.log_total if found else None
        )
