"""Tell a sentence VAE's valid figures from its invalid one, and find its faults."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Event
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.validation import Seed, check_int, check_random_state, draw_seed
from latentia.sentences.audit.findings import Findings, Probe
from latentia.sentences.audit.result import Audit
from latentia.sentences.audit.verdict import Claim, overclaim, verdict
from latentia.sentences.data import Sentences
from latentia.sentences.extra import require_torch
from latentia.sentences.nn.architecture import MAX_DRAWS

if TYPE_CHECKING:
    from latentia.sentences.bounds.estimators import SamplingPlan
    from latentia.sentences.bounds.spaces import Space
    from latentia.sentences.nn.network import LatentDecoder

_PROTOCOL = ("vocabulary_size", "prior", "posterior", "states", "log_prob")
_DEFAULT_DRAWS = 5
#: In one call to a model whose output layer may be a flat softmax.
_MAX_LOGITS, _MAX_TOKENS = 1 << 25, 4096
_BRACKETED = {"ordinary": "importance", "averaged": "averaged_importance"}
#: A bracket may take so many times the figures' samples, or decode so many tokens.
_BRACKET_SAMPLES, _BRACKET_TOKENS = 16, 1 << 20
_FAULTY = "the model has faults"
_NOT_AVERAGED = "the model is not known to average its states, and n_draws was not given"


@dataclass(frozen=True)
class Subject:
    """A network with numbered sentences, the latents that it averages, and its device."""

    network: LatentDecoder
    sentences: Sentences
    n_latents: int = 1
    device: str | None = None
    max_tokens: int | None = None


class _OfGivenLength(Sentences):
    """Sentences for a model that is told their lengths, as a topic model is."""

    @cached_property
    def event(self) -> Event:
        return replace(super().event, length_given=True)


@runtime_checkable
class Auditable(Protocol):
    """A Latentia model that has a :class:`LatentDecoder` inside."""

    def audit_subject(self, sentences: Any, max_sentences: int | None) -> Subject:
        """Return the network, and some sentences as its numbers."""


def check_auditable(model: object) -> None:
    """Refuse a model that is neither a fitted SentenceVAE nor meets the protocol."""
    if isinstance(model, Auditable):
        check_fitted(model)
    elif isinstance(model, Estimator):
        raise LatentiaError(
            f"An audit is for sentence VAEs, and this is {type(model).__name__}. Score it instead."
        )
    else:
        _check_protocol(model, "audited", "a SentenceVAE")


def _check_protocol(model: object, verb: str, other: str) -> None:
    if missing := [name for name in _PROTOCOL if not hasattr(model, name)]:
        raise LatentiaError(
            f"{type(model).__name__} cannot be {verb}: it has no {', '.join(missing)}. "
            f"Give {other}, or an object with {', '.join(_PROTOCOL)}."
        )


def audit(
    model: Estimator | LatentDecoder,
    sentences: Any,
    *,
    n_draws: int | None = None,
    n_samples: int = 50,
    random_state: Seed = 0,
    device: Any = None,
    batch_size: int | None = None,
    max_sentences: int | None = None,
    n_jobs: int | None = None,
    tolerance: float | None = 0.01,
    max_seconds: float | None = None,
) -> Audit:
    """Measure the five figures of a sentence VAE, bracket its likelihood, and probe it for faults.

    The model's weights, buffers, device and training mode are left as they were.

    Parameters
    ----------
    model : SentenceVAE, or any object with these members
        ``vocabulary_size``; ``prior()``, a torch Distribution with event shape [Z];
        ``posterior(tokens)``, one with batch shape [B] for tokens [B, T]; ``states(tokens, z)``,
        [B, T, H], where step t sees ``tokens[:, :t]`` only; and ``log_prob(states, tokens)``,
        [B, T], which acts on each step alone. A batch has one length, so there is no padding.
        A model that is meant to be told that length has ``length_given = True``.
    sentences
        Text for a SentenceVAE. Otherwise lists of token ids, with any end mark and no start mark.
    n_draws : int, optional
        L, the latents whose states are averaged. The averaged model is bracketed, and the single-KL
        figure judged, only if this is given or a SentenceVAE has its own. Otherwise the averaged
        figures are of 5 draws, and are left out of the verdict and of what is printed.
    n_samples : int
        Samples for each figure. A sample of an averaged figure is L draws.
    random_state : int, Generator or None
    device : str, optional
        By default the model's own. For another, a copy of the model is moved there.
    batch_size : int, optional
        The most rows in one call to the model. By default it follows the sentences' length.
    max_sentences : int, optional
        Audit only the first so many.
    n_jobs : int, optional
        Threads; by default PyTorch's own setting.
    tolerance : float or None
        The width of bracket to aim for, with up to 16 times ``n_samples``. None takes no brackets.
    max_seconds : float, optional
        A time limit for the two brackets together.

    Examples
    --------
    >>> from latentia.sentences.known_case import TwoWords
    >>> result = audit(TwoWords(), [[0], [1]], n_draws=5, n_samples=2000)
    >>> result.figures["averaged_single_kl"].kind, result.refuted, result.faults
    ('not_a_bound', True, [])
    """
    require_torch()
    from latentia.sentences.audit import faults
    from latentia.sentences.bounds import estimators

    subject = _subject(model, sentences, max_sentences)
    if n_draws is None and subject.n_latents > 1:
        n_draws = subject.n_latents
    n_measured = _DEFAULT_DRAWS if n_draws is None else n_draws
    budget = None if tolerance is None else Budget.checked(tolerance, max_seconds, None)
    data, brackets = subject.sentences, dict[str, Bracket]()
    how = n_samples, random_state, device, batch_size, n_jobs
    with _probed(subject, n_measured, *how) as (network, plan, findings, _):
        measured = estimators.measure(network, data, plan)
        estimates = {name: measured.estimate(name) for name in plan.names}
        if not all(math.isfinite(estimate.total) for estimate in estimates.values()):
            findings.add(faults.NOT_FINITE)
        if any(fault.spoils for fault in findings.faults):
            estimates = {name: replace(e, kind="not_a_bound") for name, e in estimates.items()}
            for side, name in _BRACKETED.items():
                brackets[side] = Bracket(estimates[name], None, estimates[name], _FAULTY)
        elif budget:
            brackets = _brackets(network, data, replace(plan, n_draws=n_draws or 1), budget)
            if n_draws is None:
                lower = estimates[_BRACKETED["averaged"]]
                brackets["averaged"] = Bracket(lower, None, lower, _NOT_AVERAGED)
    claimed, claim = estimates["averaged_single_kl"], None
    if n_draws is not None and n_draws > 1:
        claim = Claim(claimed, measured.variances[claimed.method], plan.n_samples, n_draws)
    refuted, words = verdict(estimates, claim, brackets, data)
    return Audit(
        figures=estimates,
        faults=[fault.sentence for fault in findings.faults],
        jensen_gap=claimed.total - estimates["elbo"].total,
        verdict=words,
        brackets=brackets,
        refuted=refuted,
        overclaim=overclaim(claim, brackets) if claim else None,
        judged=claim is not None,
        skipped={probe.value: reason for probe, reason in findings.skipped.items()},
    )


def bracket_own(
    model: object,
    sentences: Any,
    n_draws: int,
    budget: Budget,
    random_state: Seed,
    device: Any,
    n_jobs: int | None,
) -> Bracket:
    """Bracket a model that meets the protocol, if no probe finds a fault that spoils a bound."""
    _check_protocol(model, "bracketed", "a Latentia model")
    require_torch()
    subject = _subject(model, sentences, None)
    with _probed(subject, n_draws, 1, random_state, device, None, n_jobs) as probed:
        network, plan, findings, space = probed
        # Proposals for a real latent take only their start from the encoder, not its density.
        harmful = [each for each in findings.faults if not (each.is_encoders and space.is_real)]
        if spoiling := [fault.sentence for fault in harmful if fault.spoils]:
            raise LatentiaError(f"{type(model).__name__} has no valid bound. {' '.join(spoiling)}")
        for fault in findings.faults:
            warn(fault.sentence)
        if reason := findings.skipped.get(Probe.PRIOR_MASS):
            warn(f"The bounds hold if the prior integrates to one, which is unchecked: {reason}.")
        both = _bracket(network, subject.sentences, plan, budget)
    if math.isnan(both.lower.total):
        raise LatentiaError(f"{type(model).__name__} gives NaN log probabilities. Audit it.")
    return both


def _subject(model: object, sentences: Any, max_sentences: int | None) -> Subject:
    check_auditable(model)
    cap = None if max_sentences is None else check_int("max_sentences", max_sentences)
    if isinstance(model, Auditable):
        return model.audit_subject(sentences, cap)
    own = cast("LatentDecoder", model)
    size = check_int("vocabulary_size", own.vocabulary_size)
    kind = _OfGivenLength if getattr(own, "length_given", False) else Sentences
    max_tokens = max(1, min(_MAX_LOGITS // size, _MAX_TOKENS))
    return Subject(own, kind.of_numbers(islice(sentences, cap), size), max_tokens=max_tokens)


@contextmanager
def _probed(
    subject: Subject,
    n_draws: int,
    n_samples: int,
    random_state: Seed,
    device: Any,
    batch_size: int | None,
    n_jobs: int | None,
) -> Iterator[tuple[LatentDecoder, SamplingPlan, Findings, Space]]:
    """Provide the network on its device, seeded and in evaluation mode, and what probes find."""
    from latentia.sentences.audit import external, faults
    from latentia.sentences.bounds import estimators
    from latentia.sentences.nn import devices

    network, place = external.on_device(subject.network, device or subject.device)
    plan = estimators.SamplingPlan(
        estimators.ORDINARY + estimators.AVERAGED,
        check_int("n_draws", n_draws, maximum=MAX_DRAWS),
        check_int("n_samples", n_samples),
        place,
        None if batch_size is None else check_int("batch_size", batch_size),
        subject.max_tokens,
    )
    seed = draw_seed(check_random_state(random_state))
    with devices.using(place, n_jobs, seed), external.restored(network):
        findings, space = faults.find(network, subject.sentences, plan)
        devices.reseed(place, seed)
        yield network, plan, findings, space


def _bracket(
    network: LatentDecoder, data: Sentences, plan: SamplingPlan, budget: Budget
) -> Bracket:
    from latentia.sentences.audit import external
    from latentia.sentences.bounds import bracketing

    name = _BRACKETED["averaged" if plan.n_draws > 1 else "ordinary"]
    with external.differentiable(network):
        return bracketing.bracket(network, data, replace(plan, names=(name,)), budget)


def _brackets(
    network: LatentDecoder, data: Sentences, plan: SamplingPlan, budget: Budget
) -> dict[str, Bracket]:
    """Bracket both models, in no more than a few times the work of the figures."""
    from latentia.sentences.bounds.bracketing import work_of_a_sample

    most = _BRACKET_SAMPLES * plan.n_samples
    seconds = budget.max_seconds and budget.max_seconds / (1 + (plan.n_draws > 1))
    brackets = {}
    for n_draws in {1: None, plan.n_draws: None}:
        own = replace(plan, n_draws=n_draws)
        samples = max(most, _BRACKET_TOKENS // work_of_a_sample(data, own))
        brackets[n_draws] = _bracket(network, data, own, Budget(budget.tolerance, seconds, samples))
    return {"ordinary": brackets[1], "averaged": brackets[plan.n_draws]}
