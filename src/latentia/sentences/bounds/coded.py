"""Proposals for discrete latents, fitted by looking at each code's neighbours.

An encoder of codes is often a point mass, where the posterior is not. A Gibbs sweep tries every
value of every site, and the conditionals that it meets make a proposal. That is the posterior
itself where the sites are independent given the sentence.
"""

import math
from dataclasses import replace
from typing import Self

import torch
from torch import Tensor

from latentia.sentences.bounds.codes import Codes, Products
from latentia.sentences.bounds.proposals import PRIOR_SHARE, Encoded, Posterior

#: Shares of the draws, where there can be a fit: the prior's, and the encoder's among the rest.
_PRIOR, _ENCODER = 0.15, 0.3
_STEPS_A_SWEEP = 8  # the steps of a climb that one sweep stands for
_JUDGING_DRAWS = 8
#: A few sentences get one sweep whatever the budget, if it tries no more codes than this.
_MAX_SCOUTED = 1 << 15


class Coded(Encoded):
    """The encoder, the prior, and the marginals of Gibbs chains.

    One fit tries at most ``max_codes`` codes for a sentence.
    """

    def __init__(self, posterior: Posterior, tokens: Tensor, codes: Codes, max_codes: int) -> None:
        self._codes, self._sweep = codes, posterior.n_latents * codes.n_neighbours
        self._max_sweeps = max_codes // self._sweep
        super().__init__(posterior, tokens, _PRIOR if self._max_sweeps else PRIOR_SHARE)
        self._fits: list[Products] = []
        #: For each sentence: its latest fit, or −1, and its place in that.
        self._latest = torch.full([len(tokens)], -1, device=tokens.device)
        self._places = torch.zeros_like(self._latest)

    @property
    def can_search(self) -> bool:
        """Whether a sweep is within the budget."""
        return self._max_sweeps > 0

    def rival(self, rows: Tensor) -> Self:
        """Return a proposal for some of the sentences, which can be refined apart from this one."""
        other = super().rival(rows)
        kept = {"_fits": list(self._fits), "_latest": self._latest[rows]}
        sweeps = max(self._max_sweeps, int(self._sweep <= _MAX_SCOUTED))
        vars(other).update(kept, _places=self._places[rows], _max_sweeps=sweeps)
        return other

    def refine(self, rows: Tensor, n_starts: int, n_steps: int) -> None:
        """Run one chain from the encoder's code, and the others from random ones."""
        n_sweeps = min(n_starts * n_steps // _STEPS_A_SWEEP, self._max_sweeps)
        if not n_sweeps:
            return
        n_chains = max(1, min(n_starts, n_sweeps // 3))
        owners = rows.repeat_interleave(n_chains)
        starts = self._codes.uniform(self.posterior.n_latents, len(owners))
        starts[:, ::n_chains] = self._encoded(rows)
        marginals = self._codes.marginals(
            lambda chains, z: self.log_joint(owners[chains], z), starts, n_sweeps // n_chains
        )
        fit = Products.around(self._codes, marginals.unflatten(0, (len(rows), n_chains)))
        self._latest[rows] = len(self._fits)
        self._places[rows] = torch.arange(len(rows), device=rows.device)
        self._fits.append(replace(fit, log_shares=self._log_shares(rows, fit)))

    def _log_shares(self, rows: Tensor, fit: Products) -> Tensor:
        """Weigh the parts by their ELBOs, flattened, since those are rough guesses at the mass."""
        n_parts = fit.log_shares.shape[1]
        pairs = torch.arange(len(rows) * n_parts, device=rows.device)
        places, parts, elbos = pairs // n_parts, pairs % n_parts, []
        for _ in range(_JUDGING_DRAWS):
            z = fit.draw(places, parts)
            elbos.append(self.log_joint(rows[places], z) - fit.log_parts(places, z)[pairs, parts])
        typical = torch.stack(elbos).nan_to_num(-1e30, -1e30, -1e30).median(0).values
        return (typical.view(-1, n_parts) / 2).log_softmax(1)

    def _encoded(self, rows: Tensor) -> Tensor:
        return self._codes.snapped(super()._encoded(rows))

    def _draw_own(self, rows: Tensor, quantiles: Tensor) -> Tensor:
        z = self._encoded(rows)
        for number, fit in enumerate(self._fits):
            if (own := (self._latest[rows] == number) & (quantiles >= _ENCODER)).any():
                z[:, own] = fit.draw(self._places[rows[own]])
        return z

    def _log_own(self, rows: Tensor, z: Tensor) -> Tensor:
        logs = super()._log_own(rows, z)
        for number, fit in enumerate(self._fits):
            if (own := self._latest[rows] == number).any():
                fitted = fit.log_density(self._places[rows[own]], z[:, own]) + math.log1p(-_ENCODER)
                logs[own] = torch.logaddexp(logs[own] + math.log(_ENCODER), fitted)
        return logs
