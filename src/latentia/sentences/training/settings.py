"""The checked settings of a network's training."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class LatentConfig:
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


@dataclass(frozen=True)
class Hyperparameters:
    """What a fit does. A checkpoint can be resumed only with the same ones."""

    hidden_size: int
    dropout: float
    learning_rate: float
    batch_size: int
    latent: LatentConfig

    def to_record(self) -> dict[str, Any]:
        """Return them under the keys that a checkpoint has."""
        latent = self.latent
        return {
            "dim": latent.dim,
            "n_draws": latent.n_draws,
            "average_states": latent.average_states,
            "single_kl": latent.single_kl,
            "free_bits": latent.free_bits,
            "anneal": latent.anneal,
            "word_dropout": latent.word_dropout,
            "hidden_size": self.hidden_size,
            "dropout": self.dropout,
            "learning_rate": self.learning_rate,
            "batch_size": self.batch_size,
        }


@dataclass(frozen=True)
class TrainingLimits:
    """When a fit ends."""

    max_epochs: int | None
    patience: int
    max_minutes: float | None
