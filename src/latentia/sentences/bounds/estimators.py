"""The five figures of a latent decoder.

With z_1…z_L drawn from q, h_l the states under z_l, and r_l = log p(z_l) - log q(z_l|x):

    elbo                 mean of log p(x|h_l), minus KL
    importance           log mean over samples of exp(log p(x|h_1) + r_1)
    averaged_single_kl   log p(x | mean of h_l), minus KL
    averaged_elbo        log p(x | mean of h_l), minus L·KL
    averaged_importance  log mean over samples of exp(log p(x | mean of h_l) + Σ r_l)

The ELBO is from Kingma and Welling (2014), the importance bound from Burda, Grosse and
Salakhutdinov (2016), and the single-KL figure, which is no bound, from Kruengkrai (2019).
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution, kl_divergence

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.estimate import Estimate
from latentia.sentences.bounds.monte_carlo import LogMeanExp, Mean
from latentia.sentences.bounds.target import Target

ORDINARY = ("elbo", "importance")
AVERAGED = ("averaged_single_kl", "averaged_elbo", "averaged_importance")


class Measured(NamedTuple):
    """A figure, with the variance of each sentence's value."""

    estimate: Estimate
    variances: Floats


def _numpy(values: Tensor) -> Floats:
    return values.double().cpu().numpy()


def _sample_terms(
    target: Target, names: Sequence[str], tokens: Tensor, q: Distribution, n_samples: int
) -> dict[str, Floats]:
    """Return samples × sentences values of each figure, and of its terms."""
    ordinary, averaged = (bool(set(names) & set(each)) for each in (ORDINARY, AVERAGED))
    repeated = tokens.repeat(n_samples, 1)
    model = target.at(tokens)
    prior = model.prior()

    def log_probs(states: Tensor) -> Floats:
        return _numpy(model.log_prob(states, repeated)).reshape(n_samples, *tokens.shape)

    ratios, steps, summed = [], [], None
    for _ in range(target.n_latents):
        z = q.sample(torch.Size([n_samples]))
        ratios.append(_numpy(prior.log_prob(z)) - _numpy(q.log_prob(z)))
        states = model.states(repeated, z.flatten(0, 1))
        if ordinary:
            steps.append(log_probs(states))
        summed = states if summed is None or not averaged else summed + states
    try:
        kl = np.broadcast_to(_numpy(kl_divergence(q, prior)), ratios[0].shape)
    except (NotImplementedError, IndexError):  # no closed form, or Bernoulli's, for certain bits
        kl = -np.mean(ratios, axis=0)
    values = {"kl": kl}
    if ordinary:
        values["prediction"] = np.mean(steps, axis=0).sum(axis=-1)
        values["elbo"] = values["prediction"] - kl
        values["importance"] = steps[0].sum(axis=-1) + ratios[0]
    if averaged and summed is not None:
        # States that are indices have no mean, so the last draw's stand for it.
        mean = summed / target.n_latents if summed.is_floating_point() else states
        prediction = log_probs(mean).sum(axis=-1)
        values["averaged_prediction"] = prediction
        values["averaged_single_kl"] = prediction - kl
        values["averaged_elbo"] = prediction - target.n_latents * kl
        values["averaged_importance"] = prediction + np.sum(ratios, axis=0)
    return values


def _figure(name: str, target: Target, n_samples: int, terms: dict[str, Floats]) -> Measured:
    """Return one figure, of the kind that it has for a sound model."""
    values, variances, effective_sizes = terms[name]
    prediction = terms["averaged_prediction" if name in AVERAGED else "prediction"][0]
    n_charged = target.n_latents if name in ("averaged_elbo", "averaged_importance") else 1
    details: dict[str, Any] = {
        "n_samples": n_samples,
        "n_draws": 1 if name == "importance" else target.n_latents,
        "prediction": float(prediction.sum()),
        "kl": float(n_charged * terms["kl"][0].sum()),
    }
    if "importance" in name:
        details["effective_sample_size"] = float(effective_sizes.mean())
    is_bound = name != "averaged_single_kl" or target.n_latents == 1
    error = float(np.sqrt(variances.sum()))
    rest = name, target.sentences.event, target.sentences.n_unknown, error, details
    return Measured(
        Estimate(values, "lower_bound" if is_bound else "not_a_bound", *rest), variances
    )


@torch.no_grad()
def measure(
    target: Target,
    names: Sequence[str],
    n_samples: int,
    proposal: Callable[[Tensor], Distribution] | None = None,
) -> dict[str, Measured]:
    """Measure some figures, all on the same draws from ``proposal`` or the model's own q."""
    # For each figure and term: the sentences' values, variances and effective sample sizes.
    terms: dict[str, Floats] = defaultdict(lambda: np.zeros((3, len(target.sentences))))
    with progress.task("Scoring", len(target.sentences) * n_samples) as advance:
        for rows in target.sentences.by_length(target.max_rows):
            tokens = target.tokens(rows)
            q = (proposal or target.at(tokens).posterior)(tokens)
            at_once = target.max_rows(tokens.shape[1]) // len(rows)
            running: dict[str, Mean | LogMeanExp] = {}
            for done in range(0, n_samples, at_once):
                count = min(at_once, n_samples - done)
                with np.errstate(invalid="ignore"):  # a faulty model's NaN is reported later
                    drawn = _sample_terms(target, names, tokens, q, count)
                for name, samples in drawn.items():
                    if not done:
                        running[name] = (LogMeanExp if "importance" in name else Mean)(len(rows))
                    running[name].add(samples)
                advance(count * len(rows))
            for name, estimate in running.items():
                terms[name][:2, rows] = estimate.result()
                if isinstance(estimate, LogMeanExp):
                    terms[name][2, rows] = estimate.effective_size()
    return {name: _figure(name, target, n_samples, terms) for name in names}
