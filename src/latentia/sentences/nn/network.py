"""The network of both sentence models. It has no dropout of its own: training adds that."""

from collections.abc import Mapping
from typing import Protocol, Self

import torch
from torch import Tensor, nn
from torch.distributions import Distribution, Independent, Normal
from torch.nn import functional

from latentia.core.arrays import Floats
from latentia.sentences.data import END
from latentia.sentences.nn.architecture import LOG_STD_RANGE, Architecture
from latentia.sentences.nn.output import ClusteredSoftmax, affine

Memory = tuple[Tensor, Tensor]


class LatentDecoder(Protocol):
    """What can be audited. A batch holds sentences of one length, so there is no padding."""

    vocabulary_size: int

    def prior(self) -> Distribution:
        """Return p(z), with event shape [Z]."""

    def posterior(self, tokens: Tensor) -> Distribution:
        """Return q(z|x) for tokens [B, T], with batch shape [B]."""

    def states(self, tokens: Tensor, z: Tensor) -> Tensor:
        """Return states [B, T, H] for z [B, Z]. Step t sees ``tokens[:, :t]`` only."""

    def log_prob(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return each token's log probability, [B, T], from its own state alone."""


def gaussian(mean: Tensor, log_std: Tensor) -> Distribution:
    """Return normal distributions over the last axis."""
    return Independent(Normal(mean, log_std.exp(), validate_args=False), 1, validate_args=False)


def kl_by_dimension(mean: Tensor, log_std: Tensor) -> Tensor:
    """Return KL(N(mean, std²) ‖ N(0, 1)) for each element."""
    return (mean.square() + (2 * log_std).expm1()) / 2 - log_std


class Network(nn.Module):
    """An LSTM decoder that reads z beside each word, and an LSTM encoder: a LatentDecoder.

    One table of word vectors serves the encoder, the decoder and the output layer. A projection of
    the LSTM's state and of z comes before that layer. It frees a word's meaning as an input from
    its meaning as an output, and lets z favour words directly. With a latent of no dimensions there
    is no encoder, and this is a plain language model.
    """

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.vocabulary_size, self.latent_dim = shape.vocabulary_size, shape.latent_dim
        size = shape.hidden_size
        self.embedding = nn.Parameter(torch.empty(self.vocabulary_size, size).uniform_(-0.1, 0.1))
        self.decoder = nn.LSTM(size + self.latent_dim, size, batch_first=True)
        start = torch.eye(size, size + self.latent_dim)
        self.projection = nn.Parameter(start) if shape.projected else None
        self.output = ClusteredSoftmax(shape)
        if self.latent_dim:
            self.encoder = nn.LSTM(size, shape.encoder_size, batch_first=True)
            self.to_posterior = nn.Linear(2 * shape.encoder_size, 2 * self.latent_dim)

    @classmethod
    def of(cls, shape: Architecture, weights: Mapping[str, Floats]) -> Self:
        """Make a network with a copy of these weights."""
        with torch.random.fork_rng([]):
            network = cls(shape).float()
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network

    def weights(self) -> dict[str, Floats]:
        """Return a copy of the weights."""
        return {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}

    def embed(self, tokens: Tensor) -> Tensor:
        """Return the tokens' vectors."""
        return functional.embedding(tokens, self.embedding)

    def encode(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return q's mean and log standard deviation, from the last state and the mean state."""
        states = self.encoder(vectors)[0]
        inside = torch.arange(states.shape[1], device=states.device) < lengths[:, None]
        average = (states * inside[:, :, None]).sum(1) / lengths[:, None]
        last = states[torch.arange(len(states), device=states.device), lengths - 1]
        mean, log_std = self.to_posterior(torch.cat([last, average], dim=1)).float().chunk(2, dim=1)
        return mean, log_std.clamp(*LOG_STD_RANGE)

    def recur(
        self, previous: Tensor, z: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Return the LSTM's states after these word vectors, and the memory to go on from."""
        if self.latent_dim:
            previous = torch.cat([previous, z[:, None].expand(-1, previous.shape[1], -1)], dim=2)
        states, after = self.decoder(previous, memory)
        return states, after

    def project(self, states: Tensor, z: Tensor) -> Tensor:
        """Return what the output layer reads, for states [..., H] and z that broadcasts to them."""
        if self.projection is None:
            return states
        both = torch.cat([states, z.expand(*states.shape[:-1], -1)], dim=-1)
        return affine(both.flatten(0, -2), self.projection).view(states.shape)

    def decode(
        self, previous: Tensor, z: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Return the states that predict the next words, and the memory to go on from."""
        states, after = self.recur(previous, z, memory)
        return self.project(states, z[:, None]), after

    def moments(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return q's mean and log standard deviation, for sentences of one length."""
        return self.encode(self.embed(tokens), tokens.new_full([len(tokens)], tokens.shape[1]))

    def prior(self) -> Distribution:
        """Return the standard normal distribution."""
        zeros = self.embedding.new_zeros(self.latent_dim)
        return gaussian(zeros, zeros)

    def posterior(self, tokens: Tensor) -> Distribution:
        """Return q(z|x)."""
        return gaussian(*self.moments(tokens))

    def states(self, tokens: Tensor, z: Tensor) -> Tensor:
        """Return the state that predicts each token."""
        return self.decode(self.embed(functional.pad(tokens[:, :-1], (1, 0), value=END)), z)[0]

    def log_prob(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return each token's log probability."""
        flat = self.output.forward(states.flatten(0, -2), tokens.flatten(), self.embedding)
        return flat.view(tokens.shape)
