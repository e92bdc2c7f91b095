"""Which tokens hear which of a latent's sites.

The model does not say, so each site is changed in turn to see whose probabilities move. What is
found only steers the filter: a mistake costs it samples, and does not bias it.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from latentia.sentences.bounds.target import Target
from latentia.sentences.latents.sites import Sites

#: No log probability counts as lower until the last step, so that only that one rules a path out.
_LOWEST = -50.0
_TRIALS = 16  # changes of each site
_HEARD, _ROUNDING = 0.1, 1e-4  # of a token's largest change, and in nats
#: The most sites in a row before a token says how good they are, and tokens that a site answers
#: for. Beyond it a step can have modes that no particle meets, and that have to be searched for.
_FEW = 4


@dataclass(frozen=True)
class Decoder:
    """The model's decoder, on the sites of some sentences of one length."""

    target: Target
    sites: Sites
    tokens: Tensor

    def logs(self, rows: Tensor, values: Tensor, places: Tensor | slice = slice(None)) -> Tensor:
        """Return the log probabilities [N, places] of these sentences' tokens."""
        model = self.target.at(self.tokens)
        max_rows = self.target.max_rows(self.tokens.shape[1])
        parts = []
        for some, own in zip(rows.split(max_rows), values.split(max_rows), strict=True):
            tokens = self.tokens[some]
            states = model.states(tokens, self.sites.latents(own))
            parts.append(model.log_prob(states[:, places], tokens[:, places]))
        return torch.cat(parts).double()

    def encoded(self, rows: Tensor, n_draws: int) -> Tensor:
        """Return the encoder's draws for these sentences, as values [N, draws, S, …]."""
        calls = self.tokens[rows].split(self.target.max_rows(self.tokens.shape[1]))
        encoders = map(self.target.at(self.tokens).posterior, calls)
        z = torch.cat([q.sample(torch.Size([n_draws])).transpose(0, 1) for q in encoders])
        return torch.unflatten(self.sites.values(z.flatten(0, 1)), 0, z.shape[:2])

    def floored(self, rows: Tensor, values: Tensor, places: Tensor | slice = slice(None)) -> Tensor:
        """Return the same, with none below ``_LOWEST``."""
        return self.logs(rows, values, places).nan_to_num(_LOWEST, 0, _LOWEST).clamp(min=_LOWEST)


@dataclass(frozen=True)
class Reach:
    """For each token [T]: the site that it hears most, and the last one that it hears."""

    main: Tensor
    last: Tensor
    #: Whether it hears any at all.
    hears: Tensor
    #: Whether no token hears a site after its last, however faintly.
    is_strict: bool

    @classmethod
    def of(cls, decoder: Decoder) -> Reach:
        """Change each site in turn."""
        n_sites, device = decoder.sites.count, decoder.tokens.device
        rows = torch.randint(len(decoder.tokens), [_TRIALS], device=device)
        first, second = decoder.sites.pairs(_TRIALS)
        # A token may tell the right code from the others, and none of those from each other.
        first[::2] = decoder.encoded(rows[::2], 1)[:, 0]
        sites = torch.arange(n_sites, device=device)
        changed = first.repeat(n_sites + 1, *[1] * first.ndim)
        changed[sites, :, sites] = second.transpose(0, 1)
        logs = decoder.floored(rows.repeat(n_sites + 1), changed.flatten(0, 1))
        logs = logs.view(n_sites + 1, _TRIALS, -1)
        moves = (logs[:-1] - logs[-1]).abs().mean(1)
        is_heard = moves > (_HEARD * moves.amax(0)).clamp(min=_ROUNDING)
        last = (is_heard * sites[:, None]).amax(0)
        is_strict = not ((moves > _ROUNDING) & (sites[:, None] > last)).any()
        return cls(moves.argmax(0).minimum(last), last, is_heard.any(0), is_strict)

    @property
    def is_sequential(self) -> bool:
        """Whether the tokens come within reach a few at a time, as a filter needs them to."""
        ends, counts = self.last[self.hears].unique(return_counts=True)
        if len(ends) < 3 or 2 * counts.max() > counts.sum() or counts.sum() > _FEW * len(ends):
            return False
        return bool(ends.diff(prepend=ends.new_tensor([-1])).max() <= _FEW)

    def by_site(self, logs: Tensor, n_sites: int) -> Tensor:
        """Add up tokens' logs [N, T] by the site that they hear most."""
        return logs.new_zeros(len(logs), n_sites).index_add_(1, self.main, logs * self.hears)

    def due(self, n_sites: int) -> list[int]:
        """Return for each site the step at which all its tokens are within reach."""
        sites = torch.arange(n_sites, device=self.main.device)
        steps: list[int] = sites.scatter_reduce(0, self.main, self.last, "amax").tolist()
        return steps
