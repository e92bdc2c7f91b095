"""Look for modes of the posterior that a bracket's proposals miss.

Importance weights say nothing of a region where no sample falls. So for a few sentences, a rival
proposal r is climbed from many starts. With n samples of q and the estimate Ẑ that they gave,

    E_r[ p(x, z) / r(z) · 1{p(x, z) / q(z) > 10 n Ẑ} ] / Ẑ

is the probability, as a multiple of Ẑ, in places where q cannot be expected to have been.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from latentia.core.arrays import Integers
from latentia.core.estimate import Estimate
from latentia.sentences.bounds.proposals import Refined

#: The starts and the steps of a search.
SEARCH = 8, 24
_LENGTHS, _SENTENCES, _DRAWS = 3, 4, 128  # scouted: lengths, sentences of each, and draws of each
_UNVISITED = 10


@dataclass(frozen=True)
class Scout:
    """A rival's draws for some sentences of one length, and the proposal that they test."""

    proposal: Refined
    #: The sentences' places among all of them, and each draw's among the proposal's.
    rows: Integers
    owners: Tensor
    z: Tensor
    log_joint: Tensor
    log_rival: Tensor

    @classmethod
    def of(cls, proposal: Refined, rows: Integers) -> "Scout":
        """Search a few of the sentences, chosen at random."""
        places = torch.randperm(len(rows))[:_SENTENCES]
        own = places.to(proposal.tokens.device)
        rival, each = proposal.copy_for(own), torch.arange(len(own), device=own.device)
        with suppress(RuntimeError):  # the decoder cannot be differentiated
            rival.refine(each, *SEARCH)
        drawn = each.repeat_interleave(_DRAWS)
        z, density = rival.draw(drawn, torch.rand(len(drawn), device=own.device))
        return cls(
            proposal, rows[places.numpy()], own[drawn], z, rival.log_joint(drawn, z), density
        )

    def missed(self, estimate: Estimate) -> float:
        """Return the nats that the estimate lacks for these sentences."""
        found = torch.as_tensor(estimate.per_document[self.rows], device=self.z.device)
        posterior = self.log_joint - found.repeat_interleave(_DRAWS)
        ratios = posterior - self.proposal.log_density(self.owners, self.z)
        unvisited = ratios > math.log(_UNVISITED * estimate.details["n_samples"])
        weights = (posterior - self.log_rival).exp().where(unvisited, 0)
        return float(weights.view(-1, _DRAWS).mean(1).log1p().sum())


def sent_out(groups: list[tuple[Integers, Refined]]) -> list[Scout]:
    """Scout a few groups, so that short, middling and long sentences each have a turn."""
    reached = np.cumsum([len(rows) for rows, _ in groups])
    chosen = np.searchsorted(reached, reached[-1] * (np.arange(_LENGTHS) + 0.5) / _LENGTHS)
    return [Scout.of(groups[n][1], groups[n][0]) for n in np.unique(chosen)]


def missed(scouts: list[Scout], estimate: Estimate) -> float:
    """Return the nats that the estimate lacks for a scouted sentence, on average."""
    n_scouted = sum(len(scout.rows) for scout in scouts)
    return sum(scout.missed(estimate) for scout in scouts) / max(1, n_scouted)
