"""The checked settings of a network's training."""

from typing import Annotated

from msgspec import Meta, Struct

from latentia.core.validation import check_random_state, draw_seed


class LatentConfig(Struct, frozen=True):
    """How the latent is trained. The defaults are those of a model without one."""

    dim: int = 0
    n_draws: int = 1
    average_states: bool = False
    single_kl: bool = False
    free_bits: float = 0.0
    anneal: float = 0.0
    word_dropout: float = 0.0

    @property
    def n_latents(self) -> int:
        """The latent vectors behind one sentence. Averaging log probabilities leaves it at one."""
        return self.n_draws if self.average_states else 1


class Limits(Struct, frozen=True):
    """When a fit ends."""

    max_epochs: int | None = None
    patience: int = 4
    max_minutes: float | None = None


class Hyperparameters(Struct, frozen=True):
    """What a fit does. A checkpoint can be resumed only with the same ones, but for the limits."""

    hidden_size: int
    dropout: float
    learning_rate: float
    batch_size: int
    latent: LatentConfig
    limits: Limits = Limits()


class Rules(Struct, frozen=True):
    """Choices that no setting makes. A checkpoint keeps those that its fit began with.

    Every fit holds out the same sentences, so that the validation figures of two fits compare.
    """

    projected: bool = True
    split_seed: Annotated[int, Meta(ge=0)] = draw_seed(check_random_state(0))
    keeps_held_out_words: bool = True
