"""An unbiased estimate of p(x), by a particle filter that draws one site at a time.

Weights over a whole sentence of latents degenerate with its length. A filter resamples on the way,
towards targets γ_1…γ_S over ever more sites. Its estimate is unbiased for any targets that are
positive where the posterior is, so long as the last is p(x, z) itself. Here

    γ_s = chain(z_1…z_s) · Π p(x_t | z) over the tokens that hear no later site · a correction

The correction is for a prior that is not the chain. So a decoder that looks ahead, or a prior that
is not Markov, costs variance and no bias.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from latentia.core.arrays import Floats, Integers
from latentia.sentences.latents.chains import Chain, chain_of
from latentia.sentences.particles.corrections import Correction
from latentia.sentences.particles.guides import Guide
from latentia.sentences.particles.reach import Decoder, Reach

_RESAMPLED = 0.5  # a run is resampled once its effective size is under this share


class _Weights:
    """The log weights of particles, in runs that lie end to end."""

    def __init__(self, sizes: Integers) -> None:
        self._sizes, self._starts = sizes, np.cumsum(sizes) - sizes
        self.runs = np.repeat(np.arange(len(sizes)), sizes)
        self._logs = np.zeros(len(self.runs))
        #: For each run: the log of its estimate so far, and its smallest effective size.
        self.totals, self.effective_sizes = np.zeros(len(sizes)), sizes.astype(float)
        self._is_poor = np.zeros(len(sizes), bool)

    def add(self, logs: Tensor) -> None:
        """Multiply the weights, and move each run's mean weight into its estimate."""
        with np.errstate(invalid="ignore"):  # the last step may find no probability at all
            self._logs += logs.cpu().numpy()
            means = np.logaddexp.reduceat(self._logs, self._starts) - np.log(self._sizes)
            self._logs -= means[self.runs]
        self.totals += means
        effective = self._sizes**2 / np.add.reduceat(np.exp(2 * self._logs), self._starts)
        self.effective_sizes = np.fmin(self.effective_sizes, effective)
        self._is_poor = effective < _RESAMPLED * self._sizes

    def resampled(self) -> Integers | None:
        """Return each particle's parent, by systematic resampling of the runs that need it."""
        if not self._is_poor.any():
            return None
        own = np.arange(len(self.runs))
        offsets = torch.rand(len(self._sizes), dtype=torch.float64).numpy()
        # A run's weights add up to its size, so its particles and its points share one stretch.
        parents = np.searchsorted(np.exp(self._logs).cumsum(), own + offsets[self.runs])
        first = self._starts[self.runs]
        parents = parents.clip(first, first + self._sizes[self.runs] - 1)
        is_poor = self._is_poor[self.runs]
        self._logs[is_poor] = 0
        return np.where(is_poor, parents, own)


@dataclass
class _Particles:
    """Each particle's values, and the logs that make up its target."""

    values: Tensor
    chained: Tensor
    heard: Tensor
    correction: Tensor
    #: What the weights have had of ``heard`` and ``correction``.
    counted: Tensor
    #: log chain − log proposal, by the step at which the site's tokens can answer for it.
    owed: Tensor

    def taken(self, parents: Tensor) -> _Particles:
        return _Particles(*(each[parents] for each in vars(self).values()))


@dataclass(frozen=True)
class Filter:
    """The filter of some sentences of one length."""

    decoder: Decoder
    reach: Reach
    chain: Chain
    correction: Correction

    @classmethod
    def of(cls, decoder: Decoder) -> Filter:
        """Find what the tokens hear, and a chain like the prior."""
        chain = chain_of(decoder.sites)
        correction = Correction(decoder.target.at(decoder.tokens), decoder.sites, chain)
        return cls(decoder, Reach.of(decoder), chain, correction)

    def subset(self, rows: slice) -> Filter:
        """Return the filter of some of the sentences."""
        return replace(self, decoder=replace(self.decoder, tokens=self.decoder.tokens[rows]))

    def _heard(self, rows: Tensor, now: _Particles, site: int) -> Tensor:
        """Return the log probability of the tokens that hear no later site."""
        last = self.reach.last
        if not (last == site).any():
            return now.heard
        if not self.reach.is_strict:  # earlier ones hear this site faintly, so they move too
            return self.decoder.floored(rows, now.values, (last <= site).nonzero()[:, 0]).sum(1)
        places = (last == site).nonzero()[:, 0]
        return now.heard + self.decoder.floored(rows, now.values, places).sum(1)

    def run(self, guide: Guide, owners: Integers, sizes: Integers) -> Floats:
        """Return the log estimate and the effective size of runs, each of one sentence."""
        sites, device = self.decoder.sites, self.decoder.tokens.device
        weights = _Weights(sizes)
        rows = torch.as_tensor(owners[weights.runs], device=device)
        zeros = torch.zeros(4 + sites.count, len(rows), dtype=torch.float64, device=device)
        now = _Particles(guide.likely[rows], zeros[0], zeros[1], zeros[2], zeros[3], zeros[4:].T)
        for site, due in enumerate(self.reach.due(sites.count)):
            previous = now.values[:, site - 1]
            value, log_proposal = guide.draw(site, rows, previous)
            log_step = self.chain.log_step(site, previous, value)
            now.values[:, site] = value
            now.chained = now.chained + log_step
            now.owed[:, due] += log_step - log_proposal
            if is_last := site == sites.count - 1:
                log_joint = self.decoder.logs(rows, now.values).sum(1) + sites.log_prior(now.values)
                target = log_joint - now.chained
            else:
                now.heard = self._heard(rows, now, site)
                now.correction = self.correction(now.values, site + 1, now.chained, now.correction)
                target = now.heard + now.correction
            weights.add(now.owed[:, site] + target - now.counted)
            now.counted = target
            if not is_last and (parents := weights.resampled()) is not None:
                now = now.taken(torch.as_tensor(parents, device=device))
        return np.stack([weights.totals, weights.effective_sizes])
