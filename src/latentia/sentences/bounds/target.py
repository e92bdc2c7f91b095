"""What is scored: a model, the latents that it averages, and some sentences."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from torch import Tensor

from latentia.core.arrays import Integers
from latentia.sentences.data import Sentences
from latentia.sentences.latents.shapes import AtLength
from latentia.sentences.latents.spaces import Space
from latentia.sentences.nn import devices, external
from latentia.sentences.nn.network import LatentDecoder

_TOKENS_PER_CALL = {"cpu": 4096, "cuda": 65536}  # a GPU needs far more to be kept busy


@dataclass(frozen=True)
class Target:
    """A model on its device. One call to it takes ``batch_size`` rows, or else ``max_tokens``."""

    model: LatentDecoder
    sentences: Sentences
    n_latents: int
    device: torch.device
    batch_size: int | None = None
    max_tokens: int | None = None
    _models: dict[int, AtLength] = field(default_factory=dict, init=False, compare=False)
    _spaces: dict[int | None, Space] = field(default_factory=dict, init=False, compare=False)

    def at(self, tokens: Tensor) -> AtLength:
        """Return the model for sentences as long as these, with its latent as a vector."""
        if (length := tokens.shape[1]) not in self._models:
            self._models[length] = AtLength.of(self.model, tokens[: min(2, self.max_rows(length))])
        return self._models[length]

    def space(self, tokens: Tensor) -> Space:
        """Return where the latent lies, for sentences as long as these."""
        model = self.at(tokens)
        if (key := model.length if model.varies else None) not in self._spaces:
            self._spaces[key] = Space.of(model, tokens[: self.max_rows(model.length)])
        return self._spaces[key]

    @contextmanager
    def running(self, n_jobs: int | None, seed: int) -> Iterator[None]:
        """Have the model seeded and in evaluation mode, and then give it back as it was."""
        with devices.using(self.device, n_jobs, seed), external.restored(self.model):
            for module in external.modules_of(self.model):
                module.eval()
            yield

    def max_rows(self, length: int) -> int:
        """Return how many sentences of this length go into one call."""
        tokens = self.max_tokens or _TOKENS_PER_CALL[self.device.type]
        return self.batch_size or max(1, tokens // length)

    def tokens(self, rows: Integers) -> Tensor:
        """Return some sentences of one length."""
        return torch.as_tensor(self.sentences.table(rows), device=self.device)

    def log_joint(self, tokens: Tensor, z: Tensor) -> Tensor:
        """Return log p(x, z_1…z_L) for z [L, N, Z], where the decoder averages its L states."""
        model = self.at(tokens)
        states = model.states(tokens, z[0])
        for draw in z[1:]:
            states = states + model.states(tokens, draw)
        logs = model.log_prob(states / len(z) if len(z) > 1 else states, tokens)
        return logs.double().sum(1) + model.prior().log_prob(z).double().sum(0)

    @property
    def sample_cost(self) -> int:
        """The tokens decoded for one sample of each sentence. Tiny calls count extra."""
        longest = int(self.sentences.lengths.max())
        overhead = max(1, 256 // (self.max_rows(longest) * longest))
        return len(self.sentences.ids) * self.n_latents * overhead
