"""Score sentences with Latentia's own network, and measure how it uses its latent."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.estimate import Estimate
from latentia.sentences.bounds import estimators, information
from latentia.sentences.bounds.target import Target
from latentia.sentences.data import Sentences
from latentia.sentences.nn.network import Network, gaussian, kl_by_dimension
from latentia.sentences.record import LatentUse

_REFINING_RATE = 0.1  # Adam's first step, a tenth of the prior's standard deviation


def target_of(network: Network, sentences: Sentences, n_latents: int = 1) -> Target:
    """Return sentences to score on the network's own device."""
    return Target(network, sentences, n_latents, network.embedding.device)


@torch.no_grad()
def _for_each(
    network: Network, sentences: Sentences, function: Callable[[Tensor, Integers], Tensor]
) -> Floats:
    """Gather ``function(tokens, rows)`` over batches of one length, in the sentences' order."""
    target = target_of(network, sentences)
    batches, results = [], []
    with progress.task("Scoring", len(sentences)) as advance:
        for rows in sentences.by_length(target.max_rows):
            results.append(function(target.tokens(rows), rows).double().cpu().numpy())
            batches.append(rows)
            advance(len(rows))
    return np.concatenate(results)[np.argsort(np.concatenate(batches))]


def _prediction(network: Network, tokens: Tensor, z: Tensor) -> Tensor:
    """Return log p(x | z_1…z_L) for z of shape [L, B, Z]."""
    states = torch.stack([network.states(tokens, draw) for draw in z]).mean(0)
    return network.log_prob(states, tokens).double().sum(1)


def _predictions(network: Network, sentences: Sentences, latents: Floats) -> Floats:
    z = torch.as_tensor(latents).to(network.embedding)
    return _for_each(network, sentences, lambda x, rows: _prediction(network, x, z[:, rows]))


def exact(network: Network, sentences: Sentences) -> Estimate:
    """Return the likelihood under a network that has no latent."""
    values = _predictions(network, sentences, np.zeros((1, len(sentences), 0)))
    return Estimate(values, "exact", "exact", sentences.event, sentences.n_unknown)


def moments(network: Network, sentences: Sentences) -> tuple[Floats, Floats]:
    """Return every sentence's posterior means and log standard deviations."""
    both = _for_each(network, sentences, lambda x, _: torch.stack(network.moments(x), dim=1))
    return both[:, 0], both[:, 1]


@torch.enable_grad()
def _refined(network: Network, n_latents: int, n_steps: int, tokens: Tensor) -> Distribution:
    """Climb each sentence's own ELBO, from the encoder's q.

    The result is scored on fresh draws, so a bound stays a bound whatever happens here.
    """
    mean, log_std = (each.detach().clone().requires_grad_() for each in network.moments(tokens))
    optimizer = torch.optim.Adam([mean, log_std])
    for step in range(n_steps):
        optimizer.param_groups[0]["lr"] = _REFINING_RATE * (1 - step / n_steps)
        noise = torch.randn(n_latents, *mean.shape, device=mean.device)
        gradients = []
        for sign in (1, -1):  # a mirrored pair cancels most of the noise in the mean's gradient
            prediction = _prediction(network, tokens, mean + sign * log_std.exp() * noise)
            loss = n_latents * kl_by_dimension(mean, log_std).sum() - prediction.sum()
            gradients.append(torch.autograd.grad(loss, [mean, log_std]))
        mean.grad, log_std.grad = (first + second for first, second in zip(*gradients, strict=True))
        optimizer.step()
    return gaussian(mean.detach(), log_std.detach())


def bound(
    network: Network, sentences: Sentences, name: str, n_latents: int, n_samples: int, steps: int
) -> Estimate:
    """Return one of the valid figures, after refining each sentence's q for so many ``steps``."""
    target = target_of(network, sentences, n_latents)
    proposal = partial(_refined, network, n_latents, steps) if steps else None
    return estimators.measure(target, [name], n_samples, proposal)[name].estimate


def latent_use(
    network: Network, sentences: Sentences, n_latents: int, rng: np.random.Generator
) -> LatentUse:
    """Return the signs of collapse, in nats per sentence, for the encoder's q."""
    means, log_stds = moments(network, sentences)
    z = rng.normal(means, np.exp(log_stds), (n_latents, *means.shape))
    ring = rng.permutation(len(sentences))
    neighbour = np.roll(ring, 1)[np.argsort(ring)]
    own, swapped = (_predictions(network, sentences, each) for each in (z, z[:, neighbour]))
    kl = kl_by_dimension(torch.as_tensor(means), torch.as_tensor(log_stds)).mean(0)
    return LatentUse(
        kl_per_sentence=float(kl.sum()),
        active_units=information.active_units(means),
        mutual_information=information.mutual_information(means, log_stds, rng),
        swap_cost=float((own - swapped).mean()),
        kl_by_dimension=kl.tolist(),
    )
