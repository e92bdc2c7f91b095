"""Tell a sentence VAE's valid figures from its invalid one, and find its faults."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate, Event
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.validation import Seed, check_int, check_random_state, draw_seed
from latentia.sentences.audit.verdict import proven_excess, verdict
from latentia.sentences.data import Sentences
from latentia.sentences.extra import require_torch
from latentia.sentences.nn.architecture import MAX_DRAWS

if TYPE_CHECKING:
    from latentia.sentences.nn.network import LatentDecoder

_PROTOCOL = ("vocabulary_size", "prior", "posterior", "states", "log_prob")
_DEFAULT_DRAWS = 5
_MAX_LOGITS = 1 << 25  # in one call to a model whose output layer may be a flat softmax


@dataclass(frozen=True)
class Audit:
    """What :func:`latentia.audit` found.

    Attributes
    ----------
    figures : dict of str to Estimate
        "elbo" and "importance" for the model with one latent, and "averaged_single_kl",
        "averaged_elbo" and "averaged_importance" for the model that averages its states.
    faults : list of str
        Empty for a sound model.
    jensen_gap : float
        What averaging states adds to the prediction term, in nats over all the sentences: the
        total of "averaged_single_kl" minus that of "elbo", on the same draws.
    verdict : str
    """

    figures: dict[str, Estimate]
    faults: list[str]
    jensen_gap: float
    verdict: str

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as plain Python values."""
        return vars(self) | {"figures": {name: e.to_dict() for name, e in self.figures.items()}}

    def __str__(self) -> str:
        faults = (f"Fault: {fault}" for fault in self.faults)
        return "\n".join([*map(str, self.figures.values()), *faults, self.verdict])


@dataclass(frozen=True)
class Subject:
    """A network with numbered sentences, the latents that it averages, and its device."""

    network: LatentDecoder
    sentences: Sentences
    n_latents: int = 1
    device: str | None = None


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
    elif missing := [name for name in _PROTOCOL if not hasattr(model, name)]:
        raise LatentiaError(
            f"{type(model).__name__} cannot be audited: it has no {', '.join(missing)}. "
            f"Give a SentenceVAE, or an object with {', '.join(_PROTOCOL)}."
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
) -> Audit:
    """Measure the five figures of a sentence VAE, and probe it for faults.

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
        L, the latents whose states are averaged: 5, or an averaged SentenceVAE's own number.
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

    Examples
    --------
    >>> from latentia.sentences.known_case import TwoWords
    >>> result = audit(TwoWords(), [[0], [1]], n_samples=2000)
    >>> result.figures["averaged_single_kl"].kind, result.faults
    ('not_a_bound', [])
    """
    require_torch()
    from latentia.sentences.audit import external, faults
    from latentia.sentences.bounds import estimators
    from latentia.sentences.nn import devices

    check_auditable(model)
    cap = None if max_sentences is None else check_int("max_sentences", max_sentences)
    if isinstance(model, Auditable):
        subject, max_tokens = model.audit_subject(sentences, cap), None
    else:
        own = cast("LatentDecoder", model)
        size = check_int("vocabulary_size", own.vocabulary_size)
        kind = _OfGivenLength if getattr(own, "length_given", False) else Sentences
        subject = Subject(own, kind.of_numbers(islice(sentences, cap), size))
        max_tokens = max(1, min(_MAX_LOGITS // size, estimators.TOKENS_PER_CALL["cpu"]))
    data = subject.sentences
    default_draws = subject.n_latents if subject.n_latents > 1 else _DEFAULT_DRAWS
    network, place = external.on_device(subject.network, device or subject.device)
    plan = estimators.SamplingPlan(
        estimators.ORDINARY + estimators.AVERAGED,
        check_int("n_draws", default_draws if n_draws is None else n_draws, maximum=MAX_DRAWS),
        check_int("n_samples", n_samples),
        place,
        None if batch_size is None else check_int("batch_size", batch_size),
        max_tokens,
    )
    seed = draw_seed(check_random_state(random_state))
    with devices.using(place, n_jobs, seed), external.restored(network):
        found = faults.find(network, data, plan)
        devices.reseed(place, seed)
        measured = estimators.measure(network, data, plan)

    estimates = {name: measured.estimate(name) for name in plan.names}
    if not all(math.isfinite(estimate.total) for estimate in estimates.values()):
        found.append(faults.NOT_FINITE)
    if any(fault.spoils for fault in found):
        estimates = {name: replace(each, kind="not_a_bound") for name, each in estimates.items()}
    claimed = "averaged_single_kl"
    excess = proven_excess(data, measured.values[claimed], measured.variances[claimed])
    gap, words = estimates[claimed].total - estimates["elbo"].total, [f.sentence for f in found]
    return Audit(estimates, words, gap, verdict(estimates, plan.n_draws, excess))
