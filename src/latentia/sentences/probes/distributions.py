"""Probe a model's prior and posterior: that each is a distribution, and that they share a space."""

import math

import torch
from torch import Tensor
from torch.distributions import Distribution

from latentia.core.errors import LatentiaError
from latentia.sentences.latents.shapes import declared_support
from latentia.sentences.latents.spaces import N_DRAWS, Space
from latentia.sentences.probes import prior_mass, samplers
from latentia.sentences.probes.findings import Fault, Findings, Probe
from latentia.sentences.probes.outputs import differ

_OTHER_SPACE = Fault(
    "One of the prior and the posterior is discrete and the other is not, so their ratio is no "
    "weight and their KL is no KL. Score a relaxed model with hard codes in both, or soft in both.",
    is_encoders=True,
)
_ROUNDED = Fault(
    "The prior's draws are rounded onto the edge of its support, where log_prob is not their "
    "density, as at a low temperature or concentration. Use float64, or logits as the latent."
)
_ERRORS = 6  # standard errors, by which two priors' draws have to differ
_COMPARED = 256  # of the encoder's draws, with the prior's codes


def _wrong_sampler(name: str, spoils: bool = True) -> Fault:
    return Fault(
        f"The posterior's {name} disagrees with its log_prob: the draws do not have that density. "
        "Check for a variance used as a standard deviation, a temperature, or a missing constant "
        "or Jacobian.",
        spoils,
        is_encoders=True,
    )


def _wrong_mass(mass: prior_mass.Mass) -> Fault:
    remedy = "Check its log_prob for a missing constant or Jacobian, and that a mixture's weights"
    if mass.is_sampled:
        return Fault(
            "The prior does not integrate to one, or the prior's sample() disagrees with its "
            f"log_prob: by its own draws, its mass is about {mass}. {remedy} sum to one."
        )
    return Fault(
        f"The prior does not integrate to one: the mass that was found is about {mass}, which "
        f"moves each sentence's figure by {mass.log:+.3g} nats. {remedy} sum to one."
    )


def _why_unknown(space: Space, mass: prior_mass.Mass) -> str:
    if space.has_sampler:
        return "no distribution of known mass could be fitted closely enough to the prior's draws"
    if math.isnan(mass.log):
        return "the prior has no sample(), and no support that can be searched"
    return f"the prior has no sample(), and a search that may have missed some of it found {mass}"


def _share_a_space(space: Space, q: Distribution) -> bool:
    encoded = space.encoded[:: max(1, len(space.encoded) // _COMPARED)]
    try:
        space.prior.log_prob(encoded)
    except ValueError as error:
        raise LatentiaError(
            "The prior's log_prob refuses the posterior's draws. Give both one support: relaxed "
            "codes need a relaxed prior, and a discrete prior needs hard codes."
        ) from error
    if space.codes and not encoded.equal(encoded.round()):
        return bool(space.codes.indices(space.codes.snapped(encoded))[1].double().mean() > 0.5)
    support = declared_support(q)
    return bool(space.atoms.any()) or support is None or not support.is_discrete


def _probe_sampler(q: Distribution, space: Space, other: Distribution | None, to: Findings) -> None:
    may_fit = not (space.atoms.any() or space.is_rounded)
    is_wrong = samplers.disagrees(q, q.sample, other, may_fit)
    if space.is_rounded and other is not None and is_wrong is not False:
        to.add(_ROUNDED)  # unless both samplers are shown to agree with their densities
    elif is_wrong is None:
        reason = "its draws are rounded, or overlap no distribution that they can be held against"
        to.skip(reason, Probe.POSTERIOR_SAMPLER)
    elif is_wrong:
        to.add(_wrong_sampler("sample()"))
    elif q.has_rsample and samplers.disagrees(q, q.rsample, other, may_fit):
        to.add(_wrong_sampler("rsample()", spoils=False))  # no figure uses it


def probe(space: Space, posteriors: list[Distribution], findings: Findings) -> None:
    """Add what is wrong with the prior, and with the posteriors of some batches."""
    mass = prior_mass.measure(space)
    if _share_a_space(space, posteriors[0]):
        other = space.prior if space.has_sampler and mass.verdict != "wrong" else None
        for q in posteriors:
            _probe_sampler(q, space, other, findings)
    else:
        findings.add(_OTHER_SPACE)
        findings.skip("it does not draw from the prior's space", Probe.POSTERIOR_SAMPLER)
    if mass.verdict == "unknown" and not any(fault.is_encoders for fault in findings.faults):
        seen = prior_mass.by_encoder(space, posteriors[0])
        mass = seen if seen.verdict == "wrong" else mass
    if mass.verdict == "wrong":
        findings.add(_wrong_mass(mass))
    elif mass.verdict == "unknown":
        findings.skip(_why_unknown(space, mass), Probe.PRIOR_MASS)
    if not space.has_sampler:
        findings.skip("the prior has no sample()", Probe.PRIOR_SAMPLER)
    elif not mass.is_sampled:
        why = "the prior's mass is wrong" if mass.verdict == "wrong" else _why_unknown(space, mass)
        findings.skip(why, Probe.PRIOR_SAMPLER)


def is_no_marginal(shorter: Distribution, longer: Distribution, z: Tensor) -> bool:
    """Return whether a prior surely differs from the start of another, whose latents z are."""
    if (size := shorter.event_shape[0]) == longer.event_shape[0]:
        return differ(shorter.log_prob(z), longer.log_prob(z), share=1)

    def statistics(prior: Distribution) -> Tensor:
        draws = prior.sample(torch.Size([N_DRAWS])).reshape(N_DRAWS, -1)[:, :size]
        return torch.column_stack([draws.double(), shorter.log_prob(draws).double()])

    # Each statistic is cut at its quartiles, so that no heavy tail raises a false alarm.
    both = torch.stack([statistics(shorter), statistics(longer)])
    cuts = both.flatten(0, 1).sort(0).values[[N_DRAWS // 2, N_DRAWS, 3 * N_DRAWS // 2]]
    sides = torch.cat([both[:, :, None] < cuts, both[:, :, None] > cuts], dim=2)
    own, cut = sides.double().mean(1)
    return bool((own - cut).abs().max() > _ERRORS * math.sqrt(0.5 / N_DRAWS))
