"""The walks of a latent decoder: its latent by bits back, and then its tokens from left to right.

The prior is sent as a chain over the latent's sites, and the posterior as independent sites. Real
numbers go in bins, whose width cancels between the two. Any such stand-in gives a code that
decodes, and the model's own distributions give its ELBO.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor
from torch.distributions import Distribution, Independent, MultivariateNormal, Normal

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import UnsupportedModelError
from latentia.sentences.bounds.target import Target
from latentia.sentences.latents.chains import code_chain
from latentia.sentences.latents.shapes import AtLength
from latentia.sentences.latents.sites import CodeSites, RealSites, sites_of
from latentia.sentences.latents.spaces import Space
from latentia.sentences.nn import devices
from latentia.sentences.nn.external import may_refuse
from latentia.sentences.own import walks
from latentia.sentences.probes.normalisation import every_word

_BINS = 4096  # of a real coordinate, each as likely as any other under the prior
_EDGES = ndtri(np.arange(_BINS + 1) / _BINS)
_CENTRES = ndtri((np.arange(_BINS) + 0.5) / _BINS)
_POSTERIOR_DRAWS = 512  # whose moments stand for those of a posterior that is not normal
_MAX_BATCH, _GROWTH = 64, 8  # a batch has at most an eighth of the sentences before it


def _numpy(values: Tensor) -> Floats:
    return values.double().cpu().numpy()


def _normal(distribution: Distribution) -> Normal | None:
    base = distribution.base_dist if type(distribution) is Independent else None
    return base if type(base) is Normal else None


class _Symbols(ABC):
    """A latent as a row of symbols."""

    count: int
    #: What takes the prior's place, if it is not sent as it is.
    stand_in: str | None

    @abstractmethod
    def prior(self, symbols: Integers, place: int) -> Floats:
        """Weigh the symbol at a place, given rows [B, count] that are filled before it."""

    @abstractmethod
    def posterior(self, q: Distribution) -> Iterator[Floats]:
        """Yield the weights [B, K] at each place."""

    @abstractmethod
    def latents(self, symbols: Integers) -> Tensor:
        """Return the latents [B, Z]."""


class _Codes(_Symbols):
    def __init__(self, sites: CodeSites) -> None:
        self._sites, self._chain, self.count = sites, code_chain(sites), sites.count
        self.stand_in = None if self._chain.is_exact else "a Markov chain"

    def _tensor(self, symbols: Integers) -> Tensor:
        return torch.as_tensor(symbols, device=self._sites.allowed.device)

    def prior(self, symbols: Integers, place: int) -> Floats:
        weights = self._chain.probabilities(place, self._tensor(symbols[:, place - 1]))
        return _numpy(weights[:, self._sites.allowed[place]])

    def posterior(self, q: Distribution) -> Iterator[Floats]:
        drawn = self._sites.values(q.sample())
        for place, size in enumerate(self._sites.codes.sizes.tolist()):
            changed = drawn.repeat(size, 1, 1)
            changed[..., place] = torch.arange(size, device=drawn.device)[:, None]
            yield _numpy(q.log_prob(self._sites.latents(changed)).T.double().softmax(1))

    def latents(self, symbols: Integers) -> Tensor:
        return self._sites.latents(self._tensor(symbols))


def _binned(means: Floats, stds: Floats) -> Floats:
    """Return the probabilities [B, bins] of normal distributions, in the prior's own units."""
    below: Floats = ndtr((_EDGES - means[:, None]) / np.maximum(stds, 1e-12)[:, None])
    return np.diff(below, axis=1)


class _Bins(_Symbols):
    """Bins of each coordinate, which are equally likely under a normal prior."""

    def __init__(self, sites: RealSites) -> None:
        self._sites, prior = sites, sites.space.prior
        self.stand_in = None
        if normal := _normal(prior):
            mean, factor = normal.loc.flatten(), normal.scale.flatten().diag()
        elif type(prior) is MultivariateNormal:
            mean, factor = prior.loc.flatten(), prior.scale_tril.flatten(0, -2)
        else:
            drawn = self._points(sites.space.draws)
            ridge = (1e-6 * drawn.var(0) + 1e-12).diag()
            mean, factor = drawn.mean(0), torch.linalg.cholesky(drawn.T.cov() + ridge)
            self.stand_in = "a normal distribution"
        self._mean, self._std, self.count = _numpy(mean), _numpy(factor.norm(dim=1)), len(mean)
        # Each row turns standard coordinates into the noise that is new at its own.
        self._whitening = _numpy(factor.double().inverse()) * self._std

    def _points(self, z: Tensor) -> Tensor:
        return self._sites.values(z).flatten(-2)

    def prior(self, symbols: Integers, place: int) -> Floats:
        row = self._whitening[place]
        means = -(_CENTRES[symbols[:, :place]] @ row[:place]) / row[place]
        return _binned(means, np.full_like(means, 1 / row[place]))

    def posterior(self, q: Distribution) -> Iterator[Floats]:
        if self._sites.is_plain and (normal := _normal(q)):
            means, stds = normal.loc, normal.scale
        else:
            drawn = self._points(q.sample(torch.Size([_POSTERIOR_DRAWS])))
            means, stds = drawn.mean(0), drawn.std(0)
        standard = (_numpy(means) - self._mean) / self._std, _numpy(stds) / self._std
        return map(_binned, *(each.T for each in standard))

    def latents(self, symbols: Integers) -> Tensor:
        points = self._mean + self._std * _CENTRES[symbols]
        return self._sites.latents(torch.as_tensor(points, device=self._sites.space.draws.device))


@dataclass(frozen=True)
class _Coder:
    """The walks of sentences that share a prior. They have the model's length, or else an end."""

    target: Target
    model: AtLength
    symbols: _Symbols
    end: int | None

    @classmethod
    def of(cls, target: Target, rows: Integers, end: int | None) -> _Coder:
        """Get ready for sentences as long as these, with nothing that a receiver would lack."""
        model = target.at(target.tokens(rows[:2]))
        shape = min(_MAX_BATCH, target.max_rows(model.length)), model.length
        space = Space.of(model, torch.randint(model.vocabulary_size, shape, device=target.device))
        sites = sites_of(space, space.draws.shape[1])
        if isinstance(sites, CodeSites):
            return cls(target, model, _Codes(sites), end)
        if isinstance(sites, RealSites):
            return cls(target, model, _Bins(sites), end)
        raise UnsupportedModelError(
            "Only a latent of codes, or of real numbers with a declared support, can be coded. "
            "One on a sphere or a simplex, or of both kinds, can still be scored and bracketed."
        )

    def _prior(self, n_rows: int, reveal: walks.Reveal) -> None:
        rows, count = np.arange(n_rows), self.symbols.count
        for first in range(0, count * self.target.n_latents, count):
            known = np.zeros((n_rows, count), np.int64)
            for place in range(count):
                weights = self.symbols.prior(known, place)
                known[:, place] = reveal(rows, np.full(n_rows, first + place), weights)

    def _posterior(self, table: Integers, reveal: walks.Reveal) -> None:
        lengths = (table != walks.EMPTY).sum(axis=1)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            devices.reseed(self.target.device, 0)  # the receiver has to make the same draws
            tokens = torch.as_tensor(table[rows, :length], device=self.target.device)
            each = list(self.symbols.posterior(self.model.posterior(tokens)))
            for place, weights in enumerate(each * self.target.n_latents):
                reveal(rows, np.full(len(rows), place), weights)

    def _likelihood(self, table: Integers) -> walks.Walk:
        draws = list(map(self.symbols.latents, np.hsplit(table, self.target.n_latents)))
        length = self.model.length if self.end is None else None

        def predict(known: Integers) -> Floats:
            step = known.shape[1]
            padded = np.pad(known, [(0, 0), (0, (length or step + 1) - step)])
            tokens = torch.as_tensor(padded, device=self.target.device)
            states = torch.stack([self.model.states(tokens, z)[:, step] for z in draws])
            state = states.mean(0) if len(draws) > 1 else states[0]
            return _numpy(every_word(self.model, state, self.target.max_rows(1)).softmax(1))

        return walks.left_to_right(predict, len(table), length, self.end)

    def batch(self, rows: Integers) -> walks.Batch:
        """Return the walks of these sentences."""
        data = self.target.sentences
        tokens = data.table(rows)
        tokens[np.arange(tokens.shape[1]) >= data.lengths[rows, None]] = walks.EMPTY
        latents = walks.Latents(
            partial(self._prior, len(rows)), lambda table: partial(self._posterior, table)
        )
        return walks.Batch(tokens, self._likelihood, latents)


def _end_mark(target: Target, longest: Integers) -> int | None:
    """Return the mark by which the receiver finds the ends, or None if it is told the lengths."""
    tokens = target.tokens(longest[:1])
    model = target.at(tokens)
    if target.sentences.end_mark is not None and not model.varies:
        with may_refuse(Exception):  # as a model of one fixed length does
            model.states(tokens[:, :1], model.posterior(tokens).sample())
            return target.sentences.end_mark
    return None


def code(target: Target, method: str, n_jobs: int | None, seed: int) -> walks.Code:
    """Return the code of the target's sentences, under the name of a ``method``."""

    @contextmanager
    def running() -> Iterator[None]:
        with target.running(n_jobs, seed), torch.no_grad():
            yield

    data = target.sentences
    batches, stand_in, n_sent = [], None, 0
    with running():
        groups = list(data.by_length(lambda _: len(data)))
        end = _end_mark(target, groups[-1])
        # A receiver who is not told the lengths cannot be sent the sentences sorted by them.
        for rows in groups if end is None else [np.arange(len(data))]:
            coder = _Coder.of(target, rows if end is None else groups[-1], end)
            stand_in = stand_in or coder.symbols.stand_in
            most = min(_MAX_BATCH, target.max_rows(coder.model.length))
            while len(rows):
                size = min(1 + n_sent // _GROWTH, most, len(rows))
                batches.append(coder.batch(rows[:size]))
                rows, n_sent = rows[size:], n_sent + size
    event = replace(data.event, length_given=end is None)
    whose = stand_in and f"the model with {stand_in} in its prior's place"
    return walks.Code(event, method, batches, running, whose)
