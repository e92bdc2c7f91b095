"""Both bounds on a latent decoder's likelihood, from runs of importance samples."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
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
from latentia.sentences.bounds import proposals, scouting, shapes
from latentia.sentences.bounds.estimators import SamplingPlan
from latentia.sentences.data import Sentences
from latentia.sentences.nn.network import LatentDecoder

#: Samples for a sentence, and tokens for all together, which is more where there are few.
_FIRST, _MOST = (16, 1 << 17), (4096, 1 << 25)
_SAMPLES_AT_ONCE = 1 << 20
_SEARCHED = 2  # the level of refining that a search takes the place of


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

    def __init__(self, model: LatentDecoder, sentences: Sentences, plan: SamplingPlan) -> None:
        self._model, self._plan, self.lengths = model, plan, np.asarray(sentences.lengths, float)
        work = work_of_a_sample(sentences, plan)
        self.first_samples, self.max_samples = (max(n, m // work) for n, m in (_FIRST, _MOST))
        self._levels = np.zeros(len(sentences), np.int64)
        self._groups: list[tuple[Integers, Tensor, proposals.Proposal]] = []
        with progress.task("Encoding", len(sentences)) as advance:
            middle = float(np.quantile(self.lengths, 0.5, method="higher"))
            shape = self._shape(sentences, middle)
            for rows in sentences.by_length(lambda _: 4096):
                suits = 1 / shapes.REACH <= self.lengths[rows[0]] / middle <= shapes.REACH
                own = self._proposal(sentences, rows, shape if suits else None)
                self._groups.append((rows, *own))
                advance(len(rows))

    def _proposal(
        self, sentences: Sentences, rows: Integers, shape: shapes.Shape | None
    ) -> tuple[Tensor, proposals.Proposal]:
        model, plan = self._model, self._plan
        tokens = torch.as_tensor(sentences.table(rows), device=plan.device)
        how = plan.n_draws, partial(log_joint, model), plan.rows(tokens.shape[1]), shape
        return tokens, proposals.for_sentences(model, tokens, *how)

    def _shape(self, sentences: Sentences, length: float) -> shapes.Shape | None:
        """Find the posteriors' axes, from sentences of one length."""
        rows = np.flatnonzero(self.lengths == length)[: shapes.MAX_ROWS]
        if isinstance(proposal := self._proposal(sentences, rows, None)[1], proposals.Refined):
            with suppress(RuntimeError):  # the decoder cannot be differentiated
                return proposal.shared_shape()
        return None

    def adapt(self, samples: Floats) -> None:
        thresholds = [level[0] for level in proposals.LEVELS]
        # A sentence that misses a mode looks easy, so it is refined with those that found one.
        worth = np.maximum(samples, np.average(samples, weights=self.lengths) / 2)
        wanted = np.searchsorted(thresholds, worth, "right") - 1
        self._refine(wanted, {n: level[1:] for n, level in enumerate(proposals.LEVELS)})

    def scouts(self) -> list[scouting.Scout]:
        """Search a few sentences for modes, if the proposals are of the kind that climbs."""
        groups = [(rows, q) for rows, _, q in self._groups if isinstance(q, proposals.Refined)]
        return scouting.sent_out(groups) if groups else []

    def search(self) -> None:
        """Search every sentence as the scouts did theirs."""
        self._levels[self._levels == _SEARCHED] = 0
        self._refine(np.full_like(self._levels, _SEARCHED), {_SEARCHED: scouting.SEARCH})

    def _refine(self, wanted: Integers, efforts: Mapping[int, tuple[int, int]]) -> None:
        """Raise each sentence to a level, which takes so many starts and steps."""
        wanted[wanted <= self._levels] = 0
        with progress.task("Refining", int(np.count_nonzero(wanted))) as advance:
            for rows, _, proposal in self._groups:
                for level in np.unique(wanted[rows][wanted[rows] > 0]):
                    some = torch.as_tensor(np.flatnonzero(wanted[rows] == level))
                    # A decoder that cannot be differentiated keeps its proposal, and its bounds.
                    with suppress(RuntimeError):
                        proposal.refine(some.to(self._plan.device), *efforts[level])
                    advance(len(some))
        self._levels = np.maximum(self._levels, wanted)

    def _pooled(
        self, tokens: Tensor, proposal: proposals.Proposal, owners: Integers, sizes: Integers
    ) -> Floats:
        """Return the log mean weight and the effective size of runs, each of one sentence."""
        starts, device = np.cumsum(sizes) - sizes, self._plan.device
        run = np.repeat(np.arange(len(sizes)), sizes)
        # Evenly spaced from a random start, so that a run has its share of each part.
        offsets = torch.rand(len(sizes), dtype=torch.float64).numpy()
        quantiles = (np.arange(len(run)) - starts[run] + offsets[run]) / sizes[run]
        calls = (
            torch.as_tensor(each, device=device).split(self._plan.rows(tokens.shape[1]))
            for each in (owners[run], quantiles)
        )
        parts = []
        for rows, some in zip(*calls, strict=True):
            z, density = proposal.draw(rows, some)
            parts.append(log_joint(self._model, tokens[rows], z) - density)
        logs = torch.cat(parts).cpu().numpy()
        with np.errstate(invalid="ignore"):
            total, squares = (np.logaddexp.reduceat(n * logs, starts) for n in (1, 2))
            return np.stack([total - np.log(sizes), np.exp(2 * total - squares)])

    def draw(self, sizes: Integers, n_runs: int) -> tuple[Floats, Floats]:
        results = np.empty((2, n_runs, len(sizes)))
        with progress.task("Bracketing", int(sizes @ self.lengths) * n_runs) as advance:
            for rows, tokens, proposal in self._groups:
                owners, parts = np.tile(np.arange(len(rows)), n_runs), []
                own_sizes = sizes[rows][owners]
                for part in shards(own_sizes, _SAMPLES_AT_ONCE // tokens.shape[1]):
                    parts.append(self._pooled(tokens, proposal, owners[part], own_sizes[part]))
                    advance(int(own_sizes[part].sum()) * tokens.shape[1])
                results[:, :, rows] = np.hstack(parts).reshape(2, n_runs, -1)
        return results[0], results[1]


def _checked(both: Bracket, scouts: list[scouting.Scout]) -> Bracket:
    """Withhold an upper bound that what the scouts found would overturn."""
    if both.upper is None:
        return both
    nats, n_sentences = scouting.missed(scouts, both.estimate), len(both.upper.per_document)
    if not nats * n_sentences > both.upper.total - both.estimate.total:
        return both
    reason = f"a search found modes that the samples miss, worth {nats:.2g} nats a sentence"
    return replace(both, upper=None, withheld=reason)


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
        runs = _ImportanceRuns(model, sentences, plan)
        sampled, started = Sampled(known, np.arange(len(sentences)), runs), time.monotonic()
        scouts = runs.scouts()
        seconds = time.monotonic() - started
        first = sampling.bracket(sampled, budget.within(deadline))
        if (both := _checked(first, scouts)) is first:
            return both
        seconds *= len(sentences) / sum(len(scout.rows) for scout in scouts)
        has_samples = budget.most_samples(runs) >= proposals.LEVELS[_SEARCHED][0]
        if not has_samples or 2 * seconds > deadline - time.monotonic():
            return both
        runs.search()
        return _checked(sampling.bracket(sampled, budget.within(deadline)), scouts)
