"""Look for probability that a bracket's proposals miss.

Importance weights say nothing of a region where no sample falls, and the fewer the places that a
proposal q goes to, the better its runs agree. With the estimate Ẑ from its samples, call z
*unvisited* if p(x, z) / q(z) is so far above Ẑ that q cannot be expected to have been there. A few
sentences are searched for such places, in two ways.

- A rival proposal r is fitted from many starts. E_r[p(x, z) / r(z) · 1{unvisited}] / Ẑ is the
  probability that it finds there, as a multiple of Ẑ.
- Walkers start from q's own weighted draws, and move as :mod:`.walking` has it. If q covers the
  posterior they are draws of it from the start, and next to none is ever unvisited.

Where the latent is discrete and its neighbours cannot be tried, the distinct draws are counted.
"""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from latentia.core.arrays import Integers
from latentia.core.brackets.bounds import MIN_EFFECTIVE
from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate
from latentia.sentences.bounds import walking
from latentia.sentences.bounds.codes import distinct
from latentia.sentences.bounds.proposals import Proposal

_MIN_STARTS, _STEPS = 8, 24  # of a rival, for a sentence
_LENGTHS = 3  # that are scouted
_DRAWS, _WALKERS = 16, 2  # for each start
#: Walkers go on for another lap while any is unvisited, unless so many are that the case is clear.
_LAP, _MAX_LAPS, _CLEAR = 32, 8, 0.25
_FEW_CODES = 64  # the prior's draws alone visit so many, again and again


class Effort(NamedTuple):
    """The scouts' starts in all, and the most for one sentence."""

    n_starts: int
    max_each: int


def _log_limit(estimate: Estimate) -> float:
    """Return the log of the weight, over Ẑ, above which a place is unvisited.

    A place of weight w is drawn at most once in w samples. Rarer ones than a sentence's own samples
    reach still show in the runs' tail if there are many sentences, up to a point.
    """
    n_sentences = min(len(estimate.per_document), 100)
    return math.log(max(10, estimate.details["n_samples"] * n_sentences / 10))


@dataclass(frozen=True)
class _Draws:
    """As many draws [L, N, Z] for each of some sentences, with log p(x, z) and their density."""

    z: Tensor
    log_joint: Tensor
    log_density: Tensor

    @classmethod
    def of(cls, proposal: Proposal, rows: Tensor, n_draws: int) -> "_Draws":
        owners = rows.repeat_interleave(n_draws)
        z, density = proposal.draw(owners, torch.rand(len(owners), device=rows.device))
        return cls(z, proposal.log_joint(owners, z), density)

    def shares(self, n_sentences: int) -> Tensor:
        """Return each draw's share of its sentence's weight."""
        logs = (self.log_joint - self.log_density).nan_to_num(-1e30, -1e30, -1e30)
        return logs.view(n_sentences, -1).softmax(1)


@dataclass(frozen=True)
class Scout:
    """Some sentences of one length, the proposal that is tested on them, and a rival's draws."""

    proposal: Proposal
    #: The sentences' places among all of them, and among the proposal's.
    rows: Integers
    places: Tensor
    n_starts: int
    rival: _Draws | None

    @classmethod
    def of(cls, proposal: Proposal, rows: Integers, n_sentences: int, n_starts: int) -> "Scout":
        """Search so many of the sentences, chosen at random."""
        chosen = torch.randperm(len(rows))[:n_sentences]
        places = chosen.to(proposal.tokens.device)
        rival, each = proposal.rival(places), torch.arange(len(places), device=places.device)
        rival.refine(each, n_starts, _STEPS)
        draws = _Draws.of(rival, each, _DRAWS * n_starts) if rival.can_search else None
        return cls(proposal, rows[chosen.numpy()], places, n_starts, draws)

    def missed(self, estimate: Estimate) -> float:
        """Return the nats that the estimate lacks for these sentences."""
        found = torch.as_tensor(estimate.per_document[self.rows], device=self.places.device)

        def is_unvisited(z: Tensor, log_joint: Tensor) -> Tensor:
            owners = self.places.repeat_interleave(len(log_joint) // len(self.rows))
            weights = (log_joint - self.proposal.log_density(owners, z)).view(len(self.rows), -1)
            return weights - found[:, None] > _log_limit(estimate)

        own, n_walkers = self._own_draws(), _WALKERS * self.n_starts
        picks = own.shares(len(self.rows)).multinomial(n_walkers, replacement=True)
        picks += _DRAWS * self.n_starts * torch.arange(len(picks), device=picks.device)[:, None]
        owners = self.places.repeat_interleave(n_walkers)
        steps = walking.walk(self.proposal, owners, own.z[:, picks.flatten()])
        for _ in range(_MAX_LAPS):
            *_, last = islice(steps, _LAP)
            strayed = is_unvisited(*last).sum(1).double() / (n_walkers + 1)
            if not 0 < strayed.mean() < _CLEAR:
                break
        nats = -(-strayed).log1p()
        if rival := self.rival:
            weights = (rival.log_joint - rival.log_density).view(len(found), -1) - found[:, None]
            weights = weights.exp().where(is_unvisited(rival.z, rival.log_joint), 0)
            nats = nats.maximum(weights.mean(1).log1p())
        return float(nats.sum())

    def _own_draws(self) -> _Draws:
        return _Draws.of(self.proposal, self.places, _DRAWS * self.n_starts)

    def n_codes(self) -> float:
        """Count the effective distinct codes of the median sentence, if nothing else is known."""
        space = self.proposal.posterior.space
        if self.rival or not space.atoms.any():
            return math.inf
        if space.has_sampler and len(distinct(space.draws[:, space.atoms])[0]) <= _FEW_CODES:
            return math.inf
        own, counts = self._own_draws(), []
        codes = own.z[..., space.atoms].transpose(0, 1).flatten(1).chunk(len(self.rows))
        for some, shares in zip(codes, own.shares(len(self.rows)), strict=True):
            places = some.unique(dim=0, return_inverse=True)[1]
            counts.append(1 / float(places.bincount(shares).square().sum()))
        return float(np.median(counts))


def sent_out(groups: list[tuple[Integers, Proposal]], effort: Effort) -> list[Scout]:
    """Share starts out among a few groups, so that short, middling and long sentences have some."""
    reached = np.cumsum([len(rows) for rows, _ in groups])
    chosen = np.searchsorted(reached, reached[-1] * (np.arange(_LENGTHS) + 0.5) / _LENGTHS)
    scouts = []
    for group, n_turns in zip(*np.unique(chosen, return_counts=True), strict=True):
        rows, proposal = groups[group]
        share = effort.n_starts * int(n_turns) // _LENGTHS
        n_sentences = min(len(rows), share // _MIN_STARTS)
        n_starts = min(share // n_sentences, effort.max_each)
        scouts.append(Scout.of(proposal, rows, n_sentences, n_starts))
    return scouts


def checked(both: Bracket, scouts: list[Scout]) -> tuple[Bracket, float]:
    """Return the bracket as the scouts leave it, and the nats a sentence that withhold its bound.

    What they find is added to the upper bound. If it would overturn that, there may be much more.
    """
    if both.upper is None or not scouts:
        return both, 0
    if (n_codes := min(scout.n_codes() for scout in scouts)) < MIN_EFFECTIVE:
        reason = (
            f"a sentence's samples come to {n_codes:.1f} distinct codes, in effect, and the codes "
            "next to those cannot all be tried"
        )
        return replace(both, upper=None, withheld=reason), math.inf
    n_scouted, upper = sum(len(scout.rows) for scout in scouts), both.upper
    nats = sum(scout.missed(both.estimate) for scout in scouts) / n_scouted
    if nats * len(upper.per_document) <= upper.total - both.estimate.total:
        return replace(both, upper=replace(upper, per_document=upper.per_document + nats)), 0
    reason = f"a search found modes that the samples miss, worth {nats:.2g} nats a sentence"
    return replace(both, upper=None, withheld=reason), nats
