"""Both bounds on a latent decoder's likelihood, from runs of importance samples."""

import math
import time
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.brackets import sampling
from latentia.core.brackets.interface import Budget, Sampled
from latentia.core.brackets.result import Bracket
from latentia.core.compute.threads import shards
from latentia.core.estimate import Estimate
from latentia.sentences.bounds import enumeration, proposals, scouting, shapes
from latentia.sentences.bounds.coded import Coded
from latentia.sentences.bounds.codes import Codes
from latentia.sentences.bounds.estimators import SamplingPlan
from latentia.sentences.bounds.proposals import Encoded, Posterior, Proposal
from latentia.sentences.bounds.refined import Refined
from latentia.sentences.bounds.spaces import Space
from latentia.sentences.data import Sentences
from latentia.sentences.nn.network import LatentDecoder

#: Samples for a sentence, and tokens for all together, which is more where there are few.
_FIRST, _MOST = (16, 1 << 17), (4096, 1 << 25)
_SAMPLES_AT_ONCE = 1 << 20
#: Each search of all the sentences: its starts and steps, and the level that it takes the place of.
_SEARCHES = ((8, 24, 2), (32, 32, 3), (128, 32, 3))
_SUMMING_COST = 16  # times the first round, or a sweep, which an exact figure is worth
_SAMPLES_A_START = 75  # of the budget, which a search must have
#: At first, and once a posterior is known to have several modes.
_FIRST_SCOUTING, _LATER_SCOUTING = scouting.Effort(128, 16), scouting.Effort(512, 128)
#: The nats that a sentence may lack after a search, for the next one to have a chance.
_HOPELESS = math.log(3)


def log_joint(model: LatentDecoder, tokens: Tensor, z: Tensor) -> Tensor:
    """Return log p(x, z_1…z_L) for z [L, N, Z], where the decoder averages its L states."""
    states = model.states(tokens, z[0])
    for draw in z[1:]:
        states = states + model.states(tokens, draw)
    prediction = model.log_prob(states / len(z) if len(z) > 1 else states, tokens).double().sum(1)
    return prediction + model.prior().log_prob(z).double().sum(0)


def work_of_a_sample(sentences: Sentences, plan: SamplingPlan) -> int:
    """Return the tokens decoded for one sample of each sentence. Tiny calls count extra."""
    longest = int(sentences.lengths.max())
    return len(sentences.ids) * plan.n_draws * max(1, 256 // (plan.rows(longest) * longest))


class _ImportanceRuns:
    """The runs of a bracket. Sentences of one length share a proposal and their calls."""

    least_size = 2

    def __init__(
        self, model: LatentDecoder, sentences: Sentences, plan: SamplingPlan, budget: Budget
    ) -> None:
        self._model, self._sentences, self._plan = model, sentences, plan
        self.lengths, work = np.asarray(sentences.lengths, float), work_of_a_sample(sentences, plan)
        self.first_samples, self.max_samples = (max(n, m // work) for n, m in (_FIRST, _MOST))
        self.allowed_samples = budget.most_samples(self)
        self._levels = np.zeros(len(sentences), np.int64)
        self.groups: list[tuple[Integers, Proposal]] = []
        with progress.task("Encoding", len(sentences)) as advance:
            middle = float(np.quantile(self.lengths, 0.5, method="higher"))
            typical = np.flatnonzero(self.lengths == middle)[: shapes.MAX_ROWS]
            self.space = Space.of(model, self._tokens(typical[: plan.rows(int(middle))]))
            first = self._proposal(typical, None)
            shape = first.shared_shape() if isinstance(first, Refined) else None
            for rows in sentences.by_length(lambda _: 4096):
                suits = 1 / shapes.REACH <= self.lengths[rows[0]] / middle <= shapes.REACH
                self.groups.append((rows, self._proposal(rows, shape if suits else None)))
                advance(len(rows))

    def _tokens(self, rows: Integers) -> Tensor:
        return torch.as_tensor(self._sentences.table(rows), device=self._plan.device)

    def _proposal(self, rows: Integers, shape: shapes.Shape | None) -> Proposal:
        """Return the proposal that suits the model's latent."""
        model, plan, space, tokens = self._model, self._plan, self.space, self._tokens(rows)
        max_rows = plan.rows(tokens.shape[1])
        posterior = Posterior(model, space, plan.n_draws, partial(log_joint, model), max_rows)
        if space.codes:
            return Coded(posterior, tokens, space.codes, self.allowed_samples)
        return Refined(posterior, tokens, shape) if space.is_real else Encoded(posterior, tokens)

    def adapt(self, samples: Floats) -> None:
        thresholds = [level[0] for level in proposals.LEVELS]
        # A sentence that misses a mode looks easy, so it is refined with those that found one.
        worth = np.maximum(samples, np.average(samples, weights=self.lengths) / 2)
        wanted = np.searchsorted(thresholds, worth, "right") - 1
        self._refine(wanted, {n: level[1:] for n, level in enumerate(proposals.LEVELS)})

    def search(self, n_starts: int, n_steps: int, level: int) -> None:
        """Search every sentence for modes, in place of a level of refining."""
        self._levels[self._levels == level] = 0
        self._refine(np.full_like(self._levels, level), {level: (n_starts, n_steps)})

    def _refine(self, wanted: Integers, efforts: Mapping[int, tuple[int, int]]) -> None:
        """Raise each sentence to a level, which takes so many starts and steps."""
        wanted[wanted <= self._levels] = 0
        with progress.task("Refining", int(np.count_nonzero(wanted))) as advance:
            for rows, proposal in self.groups:
                for level in np.unique(wanted[rows][wanted[rows] > 0]):
                    some = torch.as_tensor(np.flatnonzero(wanted[rows] == level))
                    proposal.refine(some.to(self._plan.device), *efforts[level])
                    advance(len(some))
        self._levels = np.maximum(self._levels, wanted)

    def _pooled(self, proposal: Proposal, owners: Integers, sizes: Integers) -> Floats:
        """Return the log mean weight and the effective size of runs, each of one sentence."""
        starts, device = np.cumsum(sizes) - sizes, self._plan.device
        run = np.repeat(np.arange(len(sizes)), sizes)
        # Evenly spaced from a random start, so that a run has its share of each part.
        offsets = torch.rand(len(sizes), dtype=torch.float64).numpy()
        quantiles = (np.arange(len(run)) - starts[run] + offsets[run]) / sizes[run]
        calls = (
            torch.as_tensor(each, device=device).split(proposal.posterior.max_rows)
            for each in (owners[run], quantiles)
        )
        parts = []
        for rows, some in zip(*calls, strict=True):
            z, density = proposal.draw(rows, some)
            parts.append(proposal.log_joint(rows, z) - density)
        logs = torch.cat(parts).cpu().numpy()
        with np.errstate(invalid="ignore"):
            total, squares = (np.logaddexp.reduceat(n * logs, starts) for n in (1, 2))
            return np.stack([total - np.log(sizes), np.exp(2 * total - squares)])

    def draw(self, sizes: Integers, n_runs: int) -> tuple[Floats, Floats]:
        results = np.empty((2, n_runs, len(sizes)))
        with progress.task("Bracketing", int(sizes @ self.lengths) * n_runs) as advance:
            for rows, proposal in self.groups:
                owners, parts = np.tile(np.arange(len(rows)), n_runs), []
                own_sizes, length = sizes[rows][owners], proposal.tokens.shape[1]
                for part in shards(own_sizes, _SAMPLES_AT_ONCE // length):
                    parts.append(self._pooled(proposal, owners[part], own_sizes[part]))
                    advance(int(own_sizes[part].sum()) * length)
                results[:, :, rows] = np.hstack(parts).reshape(2, n_runs, -1)
        return results[0], results[1]


def _is_worth_summing(codes: Codes, n_latents: int, runs: _ImportanceRuns, budget: Budget) -> bool:
    """Return whether a sum over every code is within the budget, and not far dearer than runs."""
    most = _SUMMING_COST * max(runs.first_samples, n_latents * codes.n_neighbours)
    if budget.max_seconds:  # a sum cannot be cut short
        most = runs.first_samples
    return bool(codes.count**n_latents <= min(most, runs.allowed_samples))


def _scouted(runs: _ImportanceRuns, known: Estimate, budget: Budget, deadline: float) -> Bracket:
    """Sample, and search ever more widely for as long as scouts would overturn the upper bound."""
    sampled, started = Sampled(known, np.arange(len(runs.lengths)), runs), time.monotonic()
    scouts = scouting.sent_out(runs.groups, _FIRST_SCOUTING)
    n_scouted = sum(len(scout.rows) * scout.n_starts for scout in scouts)
    seconds_a_start = (time.monotonic() - started) / max(1, n_scouted)

    # A few sentences may have likely neighbours where no scouted one has, so each gets a sweep.
    if runs.space.codes and seconds_a_start * len(runs.lengths) < deadline - time.monotonic():
        runs.search(*proposals.LEVELS[1][1:], level=1)
    both, missed = scouting.checked(sampling.bracket(sampled, budget.within(deadline)), scouts)
    if not all(proposal.can_search for _, proposal in runs.groups):
        return both
    for n_starts, n_steps, level in _SEARCHES:
        seconds = seconds_a_start * (n_starts * len(runs.lengths) + _LATER_SCOUTING.n_starts)
        has_samples = n_starts * _SAMPLES_A_START <= runs.allowed_samples
        if not missed or not has_samples or 2 * seconds > deadline - time.monotonic():
            break
        runs.search(n_starts, n_steps, level)
        scouts += scouting.sent_out(runs.groups, _LATER_SCOUTING)
        both, missed = scouting.checked(sampling.bracket(sampled, budget.within(deadline)), scouts)
        if missed > _HOPELESS:
            break
    return both


def bracket(
    model: LatentDecoder, sentences: Sentences, plan: SamplingPlan, budget: Budget
) -> Bracket:
    """Bracket the model with ``plan.n_draws`` latents, under the first of the plan's names."""
    zeros, details = np.zeros(len(sentences)), {"n_draws": plan.n_draws}
    known = Estimate(
        zeros, "exact", plan.names[0], sentences.event, sentences.n_unknown, 0, details
    )
    deadline = time.monotonic() + (budget.max_seconds or math.inf)
    with torch.inference_mode(False), torch.no_grad():
        runs = _ImportanceRuns(model, sentences, plan, budget)
        codes = runs.space.codes
        if codes and runs.space.is_listed and _is_worth_summing(codes, plan.n_draws, runs, budget):
            return enumeration.bracket(runs.groups, codes, known)
        return _scouted(runs, known, budget, deadline)
