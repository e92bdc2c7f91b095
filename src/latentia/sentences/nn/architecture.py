"""The sizes of a network and of its weights, which need no PyTorch."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from latentia.core.storage.records import Count, Size

MAX_DRAWS = 1000  # of z for a sentence, so that no file can ask for endless work
#: The range of the posterior's log standard deviation.
LOG_STD_RANGE = (-7.0, 2.0)
#: The name of the weights between the decoder and the output layer.
PROJECTION = "projection"

_HEAD = 1024  # words that the output layer scores at every step


@dataclass(frozen=True)
class Architecture:
    """A network's sizes. A plain language model has a ``latent_dim`` of 0.

    ``cutoffs`` are the word numbers at which the output layer's clusters start. A network that is
    not ``projected`` hands the LSTM's state straight to the output layer.
    """

    vocabulary_size: Size
    hidden_size: Size
    latent_dim: Count
    cutoffs: tuple[Size, ...]
    projected: bool = True

    @classmethod
    def of(cls, vocabulary_size: int, hidden_size: int, latent_dim: int) -> Self:
        """Double the clusters' sizes, so that under Zipf's law each holds as many tokens."""
        doublings = range((vocabulary_size // (2 * _HEAD)).bit_length())
        return cls(vocabulary_size, hidden_size, latent_dim, tuple(_HEAD << n for n in doublings))

    @property
    def encoder_size(self) -> int:
        """The encoder's hidden size."""
        return -(-self.hidden_size // 2)

    @property
    def group_sizes(self) -> list[int]:
        """The words in the head, and in each cluster."""
        return [stop - start for start, stop in pairwise([0, *self.cutoffs, self.vocabulary_size])]

    def arrays(self) -> dict[str, tuple[int, ...]]:
        """Return the name and shape of every array of weights, as a model file holds them."""
        hidden, latent = self.hidden_size, self.latent_dim
        shapes = {
            "embedding": (self.vocabulary_size, hidden),
            "output.word_bias": (self.vocabulary_size,),
            **_lstm("decoder", hidden + latent, hidden),
        }
        if self.projected:
            shapes[PROJECTION] = (hidden, hidden + latent)
        if self.cutoffs:
            shapes["output.cluster_weight"] = (len(self.cutoffs), hidden)
            shapes["output.cluster_bias"] = (len(self.cutoffs),)
        if latent:
            shapes |= _lstm("encoder", hidden, self.encoder_size)
            shapes["to_posterior.weight"] = (2 * latent, 2 * self.encoder_size)
            shapes["to_posterior.bias"] = (2 * latent,)
        return shapes


def _lstm(name: str, n_inputs: int, size: int) -> dict[str, tuple[int, ...]]:
    return {
        f"{name}.weight_ih_l0": (4 * size, n_inputs),
        f"{name}.weight_hh_l0": (4 * size, size),
        f"{name}.bias_ih_l0": (4 * size,),
        f"{name}.bias_hh_l0": (4 * size,),
    }
