"""Both bounds on a latent decoder's likelihood, from runs of importance samples."""

import math
import time
from collections.abc import Mapping

import numpy as np
import torch

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.brackets import sampling
from latentia.core.brackets.interface import Budget, Sampled
from latentia.core.brackets.result import Bracket
from latentia.core.compute.threads import shards
from latentia.core.estimate import Estimate
from latentia.sentences.bounds.target import Target
from latentia.sentences.brackets import covariance, mode_search
from latentia.sentences.brackets.continuous import ModeProposal
from latentia.sentences.brackets.discrete import GibbsProposal
from latentia.sentences.brackets.proposals import EncoderProposal, Proposal

#: Samples for a sentence, and tokens for all together, which is more where there are few.
_FIRST, _MOST = (16, 1 << 17), (4096, 1 << 25)
_TOKENS_AT_ONCE = 1 << 20  # between two steps of the progress bar
#: Each level of refining: the samples that make it worth while, and its starts and steps.
_LEVEL_SAMPLES, _LEVELS = (48, 600, 4000), {1: (1, 8), 2: (2, 24), 3: (8, 48)}
#: Each search of all the sentences: its starts and steps, and the level that it takes the place of.
_SEARCHES = ((8, 24, 2), (32, 32, 3), (128, 32, 3))
_SAMPLES_A_START = 75  # of the budget, which a search must have
#: The starts in a search of a few sentences, in all and for one: at first, and after a find.
_FIRST_STARTS, _LATER_STARTS = (128, 16), (512, 128)
_HOPELESS = math.log(3)  # nats that a sentence may lack, for the next search to have a chance


def default_samples(target: Target) -> tuple[int, int]:
    """Return the samples that a sentence starts with, and the most that it gets."""
    first, most = (max(n, tokens // target.sample_cost) for n, tokens in (_FIRST, _MOST))
    return first, most


class ImportanceRuns:
    """The runs of a bracket. Sentences of one length share a proposal and their calls."""

    least_size = 2

    def __init__(self, target: Target, budget: Budget) -> None:
        self._target = target
        self.lengths = np.asarray(target.sentences.lengths, float)
        self.first_samples, self.max_samples = default_samples(target)
        self.allowed_samples = budget.most_samples(self)
        self._levels = np.zeros(len(self.lengths), np.int64)
        self.groups: list[tuple[Integers, Proposal]] = []
        with progress.task("Encoding", len(self.lengths)) as advance:
            middle = int(np.quantile(self.lengths, 0.5, method="higher"))
            typical = np.flatnonzero(self.lengths == middle)[: covariance.MAX_ROWS]
            first = self._proposal(typical, None)
            axes = first.shared_axes() if isinstance(first, ModeProposal) else None
            for rows in target.sentences.by_length(lambda _: 4096):
                suits = 1 / covariance.REACH <= self.lengths[rows[0]] / middle <= covariance.REACH
                suits &= first.space is target.space(target.tokens(rows[:64]))
                self.groups.append((rows, self._proposal(rows, axes if suits else None)))
                advance(len(rows))

    def _proposal(self, rows: Integers, axes: covariance.PrincipalAxes | None) -> Proposal:
        """Return the proposal that suits the model's latent."""
        tokens = self._target.tokens(rows)
        given = self._target, (space := self._target.space(tokens)), tokens
        if space.codes:
            return GibbsProposal(*given, space.codes, self.allowed_samples)
        return ModeProposal(*given, axes) if space.is_real else EncoderProposal(*given)

    def adapt(self, samples: Floats) -> None:
        """Refine each proposal as far as its samples make worth while."""
        # A sentence that misses a mode looks easy, so it is refined with those that found one.
        worth = np.maximum(samples, np.average(samples, weights=self.lengths) / 2)
        self._refine(np.searchsorted(_LEVEL_SAMPLES, worth, "right"), _LEVELS)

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
                    proposal.refine(some.to(self._target.device), *efforts[level])
                    advance(len(some))
        self._levels = np.maximum(self._levels, wanted)

    def _pooled(self, proposal: Proposal, owners: Integers, sizes: Integers) -> Floats:
        """Return the log mean weight and the effective size of runs, each of one sentence."""
        starts = np.cumsum(sizes) - sizes
        run = np.repeat(np.arange(len(sizes)), sizes)
        # Evenly spaced from a random start, so that a run has its share of each part.
        offsets = torch.rand(len(sizes), dtype=torch.float64).numpy()
        quantiles = (np.arange(len(run)) - starts[run] + offsets[run]) / sizes[run]
        calls = (
            torch.as_tensor(each, device=self._target.device).split(proposal.max_rows)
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
        """Return runs × sentences log estimates, and the effective size of each."""
        results = np.empty((2, n_runs, len(sizes)))
        with progress.task("Bracketing", int(sizes @ self.lengths) * n_runs) as advance:
            for rows, proposal in self.groups:
                owners = np.tile(np.arange(len(rows)), n_runs)
                own_sizes = sizes[rows][owners]
                length = proposal.tokens.shape[1]
                parts = []
                for part in shards(own_sizes, _TOKENS_AT_ONCE // length):
                    parts.append(self._pooled(proposal, owners[part], own_sizes[part]))
                    advance(int(own_sizes[part].sum()) * length)
                results[:, :, rows] = np.hstack(parts).reshape(2, n_runs, -1)
        return results[0], results[1]


def searched(runs: ImportanceRuns, known: Estimate, budget: Budget, deadline: float) -> Bracket:
    """Sample, and search ever more widely for as long as missed modes overturn the upper bound."""
    sampled = Sampled(known, np.arange(len(runs.lengths)), runs)
    started = time.monotonic()
    checks = mode_search.started(runs.groups, *_FIRST_STARTS)
    n_started = sum(len(check.rows) * check.n_starts for check in checks)
    seconds_a_start = (time.monotonic() - started) / max(1, n_started)

    # A few sentences may have likely neighbours where no searched one has, so each gets a sweep.
    has_codes = any(proposal.space.codes for _, proposal in runs.groups)
    if has_codes and seconds_a_start * len(runs.lengths) < deadline - time.monotonic():
        runs.search(*_LEVELS[1], level=1)
    both, missed = mode_search.checked(sampling.bracket(sampled, budget.within(deadline)), checks)
    if not all(proposal.can_search for _, proposal in runs.groups):
        return both
    for n_starts, n_steps, level in _SEARCHES:
        seconds = seconds_a_start * (n_starts * len(runs.lengths) + _LATER_STARTS[0])
        has_samples = n_starts * _SAMPLES_A_START <= runs.allowed_samples
        if not missed or not has_samples or 2 * seconds > deadline - time.monotonic():
            break
        runs.search(n_starts, n_steps, level)
        checks += mode_search.started(runs.groups, *_LATER_STARTS)
        both = sampling.bracket(sampled, budget.within(deadline))
        both, missed = mode_search.checked(both, checks)
        if missed > _HOPELESS:
            break
    return both
