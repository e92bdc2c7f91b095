"""Search for modes of the posterior that a bracket's proposals miss.

Importance weights say nothing of a region where no sample falls, and the fewer the places that a
proposal q goes to, the better its runs agree. With the estimate Ẑ from its samples, call z
*unvisited* if p(x, z) / q(z) is so far above Ẑ that q cannot be expected to have been there. A few
sentences are searched for such places, in two ways.

- A second proposal r is fitted from many starts. E_r[p(x, z) / r(z) · 1{unvisited}] / Ẑ is the
  probability that it finds there, as a multiple of Ẑ.
- Metropolis chains start from q's own weighted draws. If q covers the posterior they are draws of
  it from the start, and next to none is ever unvisited.

Where the latent is discrete and its neighbours cannot be tried, the distinct draws are counted.
"""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from latentia.core.arrays import Integers
from latentia.core.brackets.bounds import MIN_EFFECTIVE
from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate
from latentia.sentences.brackets import metropolis
from latentia.sentences.brackets.proposals import Proposal
from latentia.sentences.latents.codes import distinct

_MIN_STARTS, _STEPS = 8, 24  # of the second proposal, for a sentence
_LENGTHS = 3  # that are searched: short, middling and long
_DRAWS, _CHAINS = 16, 2  # for each start
#: Chains go on for another round while any is unvisited, unless so many are that the case is clear.
_ROUND, _MAX_ROUNDS, _CLEAR = 32, 8, 0.25
_FEW_CODES = 64  # the prior's draws alone visit so many, again and again


def _log_limit(estimate: Estimate) -> float:
    """Return the log of the weight, over Ẑ, above which a place is unvisited.

    A place of weight w is drawn at most once in w samples. Rarer ones than a sentence's own samples
    reach still show in the runs' tail if there are many sentences, up to a point.
    """
    n_sentences = min(len(estimate.per_document), 100)
    return math.log(max(10, estimate.details["n_samples"] * n_sentences / 10))


class _Draws:
    """As many draws [L, N, Z] for each of some sentences, with log p(x, z) and the log weights."""

    def __init__(self, proposal: Proposal, rows: Tensor, n_draws: int) -> None:
        owners = rows.repeat_interleave(n_draws)
        self.z, density = proposal.draw(owners, torch.rand(len(owners), device=rows.device))
        self.log_joint = proposal.log_joint(owners, self.z)
        self.log_weights = (self.log_joint - density).view(len(rows), -1)

    def shares(self) -> Tensor:
        """Return each draw's share of its sentence's weight."""
        return self.log_weights.nan_to_num(-1e30, -1e30, -1e30).softmax(1)


class ModeSearch:
    """A test of a proposal on so many of its sentences, chosen at random."""

    def __init__(self, proposal: Proposal, rows: Integers, n_sentences: int, n_starts: int) -> None:
        self._proposal, self.n_starts = proposal, n_starts
        chosen = torch.randperm(len(rows))[:n_sentences]
        self.rows = rows[chosen.numpy()]  # among all the sentences
        self._places = chosen.to(proposal.tokens.device)  # among the proposal's
        second = proposal.subset(self._places)
        each = torch.arange(len(chosen), device=self._places.device)
        second.refine(each, n_starts, _STEPS)
        self._second = _Draws(second, each, _DRAWS * n_starts) if second.can_search else None

    def missed(self, estimate: Estimate) -> float:
        """Return the nats that the estimate lacks for these sentences."""
        found = torch.as_tensor(estimate.per_document[self.rows, None], device=self._places.device)

        def is_unvisited(z: Tensor, log_joint: Tensor) -> Tensor:
            owners = self._places.repeat_interleave(len(log_joint) // len(found))
            weights = (log_joint - self._proposal.log_density(owners, z)).view(len(found), -1)
            return weights - found > _log_limit(estimate)

        own = _Draws(self._proposal, self._places, _DRAWS * self.n_starts)
        n_chains = _CHAINS * self.n_starts
        picks = own.shares().multinomial(n_chains, replacement=True)
        picks += _DRAWS * self.n_starts * torch.arange(len(picks), device=picks.device)[:, None]
        owners = self._places.repeat_interleave(n_chains)
        steps = metropolis.chains(self._proposal, owners, own.z[:, picks.flatten()])
        for _ in range(_MAX_ROUNDS):
            *_, last = islice(steps, _ROUND)
            strayed = is_unvisited(*last).sum(1).double() / (n_chains + 1)
            if not 0 < strayed.mean() < _CLEAR:
                break
        nats = -(-strayed).log1p()
        if second := self._second:
            weights = (second.log_weights - found).exp()
            weights = weights.where(is_unvisited(second.z, second.log_joint), 0)
            nats = nats.maximum(weights.mean(1).log1p())
        return float(nats.sum())

    def n_codes(self) -> float:
        """Count the effective distinct codes of the median sentence, if nothing else is known."""
        space = self._proposal.space
        if self._second or not space.atoms.any():
            return math.inf
        if space.has_sampler and len(distinct(space.draws[:, space.atoms])[0]) <= _FEW_CODES:
            return math.inf
        own = _Draws(self._proposal, self._places, _DRAWS * self.n_starts)
        codes = own.z[..., space.atoms].transpose(0, 1).flatten(1).chunk(len(self.rows))
        counts = []
        for some, shares in zip(codes, own.shares(), strict=True):
            places = some.unique(dim=0, return_inverse=True)[1]
            counts.append(1 / float(places.bincount(shares).square().sum()))
        return float(np.median(counts))


def started(groups: list[tuple[Integers, Proposal]], total: int, most: int) -> list[ModeSearch]:
    """Share a ``total`` of starts among sentences of a few lengths, at ``most`` so many each."""
    reached = np.cumsum([len(rows) for rows, _ in groups])
    chosen = np.searchsorted(reached, reached[-1] * (np.arange(_LENGTHS) + 0.5) / _LENGTHS)
    searches = []
    for group, n_turns in zip(*np.unique(chosen, return_counts=True), strict=True):
        rows, proposal = groups[group]
        share = total * int(n_turns) // _LENGTHS
        n_sentences = min(len(rows), share // _MIN_STARTS)
        searches.append(ModeSearch(proposal, rows, n_sentences, min(share // n_sentences, most)))
    return searches


def checked(both: Bracket, searches: list[ModeSearch]) -> tuple[Bracket, float]:
    """Return the bracket after the searches, and any nats a sentence that withhold its upper bound.

    What they find is added to the upper bound. If it would overturn that, there may be much more.
    """
    if (upper := both.upper) is None or not searches:
        return both, 0
    if (n_codes := min(search.n_codes() for search in searches)) < MIN_EFFECTIVE:
        reason = (
            f"a sentence's samples come to {n_codes:.1f} distinct codes, in effect, and the codes "
            "next to those cannot all be tried"
        )
        return replace(both, upper=None, withheld=reason, misses_mass=True), math.inf
    n_searched = sum(len(search.rows) for search in searches)
    nats = sum(search.missed(both.estimate) for search in searches) / n_searched
    if nats * len(upper.per_document) <= upper.total - both.estimate.total:
        return replace(both, upper=replace(upper, per_document=upper.per_document + nats)), 0
    reason = f"a search found modes that the samples miss, worth {nats:.2g} nats a sentence"
    return replace(both, upper=None, withheld=reason, misses_mass=True), nats
