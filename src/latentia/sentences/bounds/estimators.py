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
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution, kl_divergence

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.estimate import Estimate
from latentia.sentences.bounds.monte_carlo import LogMeanExp, Mean
from latentia.sentences.data import Sentences
from latentia.sentences.nn.network import LatentDecoder

ORDINARY = ("elbo", "importance")
AVERAGED = ("averaged_single_kl", "averaged_elbo", "averaged_importance")
TOKENS_PER_CALL = {"cpu": 4096, "cuda": 65536}


@dataclass(frozen=True)
class SamplingPlan:
    """Which figures to measure, with how many samples, and in how large calls to the model."""

    names: tuple[str, ...]
    n_draws: int
    n_samples: int
    device: torch.device
    max_rows: int | None = None
    max_tokens: int | None = None

    def rows(self, length: int) -> int:
        """Return how many sentences of this length go into one call."""
        tokens = self.max_tokens or TOKENS_PER_CALL[self.device.type]
        return self.max_rows or max(1, tokens // length)


def _numpy(values: Tensor) -> Floats:
    return values.double().cpu().numpy()


def _closed_kl(q: Distribution, prior: Distribution) -> Floats | None:
    try:
        return _numpy(kl_divergence(q, prior))
    except NotImplementedError:  # no closed form
        return None


def _sample_terms(
    model: LatentDecoder, tokens: Tensor, q: Distribution, n_samples: int, plan: SamplingPlan
) -> dict[str, Floats]:
    """Return samples × sentences values of each figure, and of its terms."""
    ordinary, averaged = (bool(set(names) & set(plan.names)) for names in (ORDINARY, AVERAGED))
    repeated, prior = tokens.repeat(n_samples, 1), model.prior()

    def log_probs(states: Tensor) -> Floats:
        return _numpy(model.log_prob(states, repeated)).reshape(n_samples, *tokens.shape)

    ratios, steps, summed = [], [], None
    for _ in range(plan.n_draws):
        z = q.sample(torch.Size([n_samples]))
        ratios.append(_numpy(prior.log_prob(z)) - _numpy(q.log_prob(z)))
        states = model.states(repeated, z.flatten(0, 1))
        steps += [log_probs(states)] if ordinary else []
        summed = states if summed is None or not averaged else summed + states
    closed = _closed_kl(q, prior)
    kl = -np.mean(ratios, axis=0) if closed is None else np.broadcast_to(closed, ratios[0].shape)
    values = {"kl": kl}
    if ordinary:
        values["prediction"] = np.mean(steps, axis=0).sum(axis=-1)
        values["elbo"] = values["prediction"] - kl
        values["importance"] = steps[0].sum(axis=-1) + ratios[0]
    if averaged and summed is not None:
        joint = log_probs(summed / plan.n_draws)
        prediction = values["averaged_prediction"] = joint.sum(axis=-1)
        values["averaged_single_kl"] = prediction - kl
        values["averaged_elbo"] = prediction - plan.n_draws * kl
        values["averaged_importance"] = prediction + np.sum(ratios, axis=0)
    return values


class Measurement:
    """Each sentence's value of each figure and term, with its variance."""

    def __init__(self, sentences: Sentences, plan: SamplingPlan) -> None:
        self._sentences, self._plan = sentences, plan
        self.values: dict[str, Floats] = defaultdict(lambda: np.zeros(len(sentences)))
        self.variances: dict[str, Floats] = defaultdict(lambda: np.zeros(len(sentences)))
        self.effective_sizes: dict[str, Floats] = defaultdict(lambda: np.zeros(len(sentences)))

    def estimate(self, name: str) -> Estimate:
        """Return one figure, of the kind that it has for a sound model."""
        plan, averaged = self._plan, name in AVERAGED
        n_charged = plan.n_draws if averaged and name != "averaged_single_kl" else 1
        details: dict[str, Any] = {
            "n_samples": plan.n_samples,
            "n_draws": plan.n_draws if name != "importance" else 1,
            "prediction": float(self.values["averaged_" * averaged + "prediction"].sum()),
            "kl": float(n_charged * self.values["kl"].sum()),
        }
        if name in self.effective_sizes:
            details["effective_sample_size"] = float(self.effective_sizes[name].mean())
        valid, sentences = name != "averaged_single_kl" or plan.n_draws == 1, self._sentences
        error = float(np.sqrt(self.variances[name].sum()))
        rest = name, sentences.event, sentences.n_unknown, error, details
        return Estimate(self.values[name], "lower_bound" if valid else "not_a_bound", *rest)


@torch.no_grad()
def measure(
    model: LatentDecoder,
    sentences: Sentences,
    plan: SamplingPlan,
    proposal: Callable[[Tensor], Distribution] | None = None,
) -> Measurement:
    """Measure the plan's figures, all on the same draws from ``proposal`` or the model's own q."""
    result = Measurement(sentences, plan)
    with progress.task("Scoring", len(sentences) * plan.n_samples) as advance:
        for rows in sentences.by_length(plan.rows):
            tokens = torch.as_tensor(sentences.table(rows), device=plan.device)
            q = (proposal or model.posterior)(tokens)
            at_once = plan.rows(tokens.shape[1]) // len(rows)
            running: dict[str, Mean | LogMeanExp] = {}
            for done in range(0, plan.n_samples, at_once):
                n_samples = min(at_once, plan.n_samples - done)
                with np.errstate(invalid="ignore"):  # a faulty model's NaN is reported later
                    drawn = _sample_terms(model, tokens, q, n_samples, plan)
                for name, samples in drawn.items():
                    if not done:
                        running[name] = (LogMeanExp if "importance" in name else Mean)(len(rows))
                    running[name].add(samples)
                advance(n_samples * len(rows))
            for name, estimate in running.items():
                result.values[name][rows], result.variances[name][rows] = estimate.result()
                if isinstance(estimate, LogMeanExp):
                    result.effective_sizes[name][rows] = estimate.effective_size()
    return result
