"""A latent of any shape, and a prior that depends on the length, as the plain case of neither.

At one length every such model has one prior over vectors, which is all that the rest needs.
"""

import inspect
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.distributions import Distribution, Independent, Normal, constraints, kl
from torch.distributions.constraints import Constraint

from latentia.core.errors import LatentiaError, UnsupportedModelError
from latentia.sentences.nn.network import LatentDecoder

WRAP = "Wrap a Normal as Independent(Normal(mean, std), 1), or with 2 for a vector at each token."
_NO_SHAPE = torch.Size()


def declared_support(distribution: Distribution) -> Constraint | None:
    """Return the support, if the distribution states one."""
    try:
        support: Constraint | None = distribution.support
    except NotImplementedError:
        return None
    return support


def base_of(support: Constraint | None) -> Constraint | None:
    """Return the constraint on each of the independent parts of a latent."""
    while hasattr(support, "base_constraint"):
        support = support.base_constraint  # type: ignore[union-attr]
    return support


class Reshaped(Constraint):
    """The vectors that meet a constraint once they are given its shape."""

    event_dim = 1

    def __init__(self, base_constraint: Constraint, shape: torch.Size) -> None:
        self.base_constraint, self.shape = base_constraint, shape
        self.is_discrete = base_constraint.is_discrete

    def check(self, value: Tensor) -> Tensor:
        """Return whether each vector meets it."""
        inside: Tensor = self.base_constraint.check(value.reshape(value.shape[:-1] + self.shape))
        return inside.reshape(*value.shape[:-1], -1).all(-1)


class Flat(Distribution):
    """A distribution of scalars or of tables, as one of vectors."""

    def __init__(self, inner: Distribution) -> None:
        self.inner, self.has_rsample = inner, inner.has_rsample
        size = torch.Size([inner.event_shape.numel()])
        super().__init__(inner.batch_shape, size, validate_args=False)

    @property
    def support(self) -> Constraint | None:
        """The inner one's, in the plainest form that it has."""
        if (own := declared_support(self.inner)) is None or (base := base_of(own)) is None:
            return None
        if base.event_dim or any(isinstance(each, Tensor) for each in vars(base).values()):
            return Reshaped(own, self.inner.event_shape)
        return constraints.independent(base, 1)

    def sample(self, sample_shape: torch.Size = _NO_SHAPE) -> Tensor:  # type: ignore[override]
        """Draw vectors."""
        return self.inner.sample(sample_shape).reshape(self._extended_shape(sample_shape))

    def rsample(self, sample_shape: torch.Size = _NO_SHAPE) -> Tensor:  # type: ignore[override]
        """Draw vectors that have gradients."""
        return self.inner.rsample(sample_shape).reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the log density of vectors."""
        return self.inner.log_prob(value.reshape(value.shape[:-1] + self.inner.event_shape))


@kl.register_kl(Flat, Flat)  # type: ignore[untyped-decorator]
def _kl_of_flat(first: Flat, second: Flat) -> Tensor:
    return kl.kl_divergence(first.inner, second.inner)


def flat(distribution: Distribution) -> Distribution:
    """Return a distribution whose events are vectors."""
    if (n_axes := len(distribution.event_shape)) == 1:
        return distribution
    if type(distribution) is Independent and type(base := distribution.base_dist) is Normal:
        mean, std = base.loc.flatten(-n_axes), base.scale.flatten(-n_axes)
        return Independent(Normal(mean, std, validate_args=False), 1, validate_args=False)
    return Flat(distribution)


def takes_length(model: LatentDecoder) -> bool:
    """Return whether the model's ``prior`` needs an argument, or has one named ``length``."""
    prior = model.prior.forward if isinstance(model.prior, nn.Module) else model.prior
    if not callable(prior):
        raise LatentiaError(f"prior must be a method, but is {type(prior).__name__}. Make it one.")
    return any(
        name == "length" or (each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD)
        for name, each in inspect.signature(prior).parameters.items()
    )


def _distribution(name: str, found: object) -> Distribution:
    if isinstance(found, Distribution):
        return found
    raise UnsupportedModelError(
        f"{name}() returns {type(found).__name__}, and only a torch Distribution is supported. "
        "Give one over all the latents, with log_prob and sample."
    )


def _prior_at(model: LatentDecoder, length: int) -> Distribution:
    try:
        return _distribution("prior", model.prior(length))  # type: ignore[call-arg]
    except (TypeError, AttributeError) as error:
        raise UnsupportedModelError(
            f"prior({length}) failed: {error}. A prior may take the length, as an int. One that "
            "depends on anything else, such as the tokens or a label, is not supported."
        ) from error


@dataclass
class AtLength:
    """A model for sentences of one length, with its latent as a vector: a LatentDecoder."""

    model: LatentDecoder
    vocabulary_size: int
    length: int
    #: The shape of the model's own latent.
    shape: torch.Size
    takes_length: bool
    #: Whether the model's prior is that of one token's latent, and the same for them all.
    is_repeated: bool

    @classmethod
    def of(cls, model: LatentDecoder, tokens: Tensor) -> "AtLength":
        """Look at the shapes that the model has for these sentences."""
        length, takes = tokens.shape[1], takes_length(model)
        prior = _prior_at(model, length) if takes else _distribution("prior", model.prior())
        shape = _distribution("posterior", model.posterior(tokens)).event_shape
        if math.prod(prior.batch_shape) != 1:
            raise LatentiaError(
                f"prior() must be one distribution, with an event shape such as [Z], but has the "
                f"batch shape {list(prior.batch_shape)}. {WRAP}"
            )
        is_repeated = not prior.batch_shape and shape == (length, *prior.event_shape)
        return cls(model, model.vocabulary_size, length, shape, takes, is_repeated)

    @property
    def varies(self) -> bool:
        """Whether the prior may be another at another length."""
        return self.takes_length or self.is_repeated

    def own_prior(self, length: int) -> Distribution:
        """Return the prior of the whole latent at any length, in the model's own shape."""
        prior = _prior_at(self.model, length) if self.takes_length else self.model.prior()
        return Independent(prior.expand(torch.Size([length])), 1) if self.is_repeated else prior

    def prior(self) -> Distribution:
        """Return p(z)."""
        return flat(self.own_prior(self.length))

    def posterior(self, tokens: Tensor) -> Distribution:
        """Return q(z|x)."""
        return flat(self.model.posterior(tokens))

    def states(self, tokens: Tensor, z: Tensor) -> Tensor:
        """Return the states."""
        return self.model.states(tokens, z.reshape(z.shape[:1] + self.shape))

    def log_prob(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return each token's log probability."""
        return self.model.log_prob(states, tokens)
