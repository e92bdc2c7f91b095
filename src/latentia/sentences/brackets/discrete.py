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

from latentia.sentences.bounds.target import Target
from latentia.sentences.brackets.proposals import PRIOR_SHARE, EncoderProposal
from latentia.sentences.latents.codes import Codes, MeanFieldMixture
from latentia.sentences.latents.spaces import Space

#: Shares of the draws, where there can be a fit: the prior's, and the encoder's among the rest.
_PRIOR, _ENCODER = 0.15, 0.3
_STEPS_A_SWEEP = 8  # the steps of a climb that one sweep stands for
_ELBO_DRAWS = 8  # whose median weighs a part of the mixture
#: A few sentences get one sweep whatever the budget, if it tries no more codes than this.
_MAX_SEARCHED = 1 << 15


class GibbsProposal(EncoderProposal):
    """The encoder, the prior, and the marginals of Gibbs chains.

    One fit tries at most ``max_codes`` codes for a sentence.
    """

    _per_sentence = ("tokens", "_latest", "_places")

    def __init__(
        self, target: Target, space: Space, tokens: Tensor, codes: Codes, max_codes: int
    ) -> None:
        self._codes = codes
        self._sweep = target.n_latents * codes.n_neighbours
        self._max_sweeps = max_codes // self._sweep
        self.can_search = self._max_sweeps > 0
        super().__init__(target, space, tokens, _PRIOR if self.can_search else PRIOR_SHARE)
        self._fits: tuple[MeanFieldMixture, ...] = ()
        #: For each sentence: its latest fit, or −1, and its place in that.
        self._latest = torch.full([len(tokens)], -1, device=tokens.device)
        self._places = torch.zeros_like(self._latest)

    def subset(self, rows: Tensor) -> Self:
        """Return a proposal for some of the sentences, which can be refined apart from this one."""
        other = super().subset(rows)
        if not self.can_search and self._sweep <= _MAX_SEARCHED:
            vars(other).update(_max_sweeps=1, can_search=True)
        return other

    def refine(self, rows: Tensor, n_starts: int, n_steps: int) -> None:
        """Run one chain from the encoder's code, and the others from random ones."""
        n_sweeps = min(n_starts * n_steps // _STEPS_A_SWEEP, self._max_sweeps)
        if not n_sweeps:
            return
        n_chains = max(1, min(n_starts, n_sweeps // 3))
        owners = rows.repeat_interleave(n_chains)
        starts = self._codes.uniform(self.target.n_latents, len(owners))
        starts[:, ::n_chains] = self._encoded(rows)
        marginals = self._codes.marginals(
            lambda chains, z: self.log_joint(owners[chains], z), starts, n_sweeps // n_chains
        )
        fit = MeanFieldMixture.around(self._codes, marginals.unflatten(0, (len(rows), n_chains)))
        self._latest[rows] = len(self._fits)
        self._places[rows] = torch.arange(len(rows), device=rows.device)
        self._fits += (replace(fit, log_shares=self._log_shares(rows, fit)),)

    def _log_shares(self, rows: Tensor, fit: MeanFieldMixture) -> Tensor:
        """Weigh the parts by their ELBOs, flattened, since those are rough guesses at the mass."""
        n_parts = fit.log_shares.shape[1]
        pairs = torch.arange(len(rows) * n_parts, device=rows.device)
        places, parts = pairs // n_parts, pairs % n_parts
        elbos = []
        for _ in range(_ELBO_DRAWS):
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
