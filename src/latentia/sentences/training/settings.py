"""The checked settings of a network's training."""

from dataclasses import dataclass

from latentia.core.storage.snapshot import Schema


class LatentConfig(Schema):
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


class Hyperparameters(Schema):
    """What a fit does. A checkpoint can be resumed only with the same ones."""

    hidden_size: int
    dropout: float
    learning_rate: float
    batch_size: int
    latent: LatentConfig


@dataclass(frozen=True)
class TrainingLimits:
    """When a fit ends."""

    max_epochs: int | None
    patience: int
    max_minutes: float | None
