"""Codecs: pairs of a push and the pop that undoes it. Bits-back is built from three of them.

Its net cost is E_q[−log p(x|z) − log p(z) + log q(z|x)], the negative ELBO (Hinton and van Camp
1993). On a stack it is the BB-ANS of Townsend, Bird and Barber (2019).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from latentia.coding.stack import Stack
from latentia.core.arrays import Floats, Integers

Value = TypeVar("Value")
Latent = TypeVar("Latent")

_SYMBOLS_PER_BATCH = 1024  # whose rows of weights are in memory at once


class Codec(Protocol[Value]):
    """A distribution, as a way to put a value on a stack and to take it off again."""

    def push(self, stack: Stack, value: Value) -> None:
        """Add the value, at a cost of -log₂ of its probability."""

    def pop(self, stack: Stack) -> Value:
        """Undo :meth:`push`."""


@dataclass(frozen=True)
class Categorical:
    """Independent symbols. ``weights`` gives the rows for a slice of them, a few at a time."""

    n_symbols: int
    weights: Callable[[slice], Floats]

    def _parts(self) -> list[slice]:
        starts = range(0, max(1, self.n_symbols), _SYMBOLS_PER_BATCH)
        return [slice(start, min(start + _SYMBOLS_PER_BATCH, self.n_symbols)) for start in starts]

    def push(self, stack: Stack, value: Integers) -> None:
        """Add the symbols."""
        for part in reversed(self._parts()):
            stack.push(value[part], self.weights(part))

    def pop(self, stack: Stack) -> Integers:
        """Take the symbols off."""
        return np.concatenate([stack.pop(self.weights(part)) for part in self._parts()])


def repeated(weights: Floats, n_symbols: int) -> Categorical:
    """Return the codec of symbols that share one distribution."""
    return Categorical(n_symbols, lambda part: np.tile(weights, (part.stop - part.start, 1)))


@dataclass(frozen=True)
class Grouped:
    """Symbols of a large alphabet, as a group and then a place in it.

    Each step has its own 24 bits of precision, which a large alphabet would use up.
    """

    groups: Codec[Integers]
    places: Callable[[Integers], Codec[Integers]]
    starts: Integers  # the first symbol of each group

    def push(self, stack: Stack, value: Integers) -> None:
        """Add the symbols."""
        groups = np.searchsorted(self.starts, value, side="right") - 1
        self.places(groups).push(stack, value - self.starts[groups])
        self.groups.push(stack, groups)

    def pop(self, stack: Stack) -> Integers:
        """Take the symbols off."""
        groups = self.groups.pop(stack)
        return np.asarray(self.starts[groups] + self.places(groups).pop(stack))


@dataclass(frozen=True)
class Interleaved:
    """An array whose elements are shared out among several codecs."""

    n_symbols: int
    shares: list[tuple[Integers, Codec[Integers]]]

    def push(self, stack: Stack, value: Integers) -> None:
        """Add the symbols."""
        for places, codec in reversed(self.shares):
            codec.push(stack, value[places])

    def pop(self, stack: Stack) -> Integers:
        """Take the symbols off. An element in no share is 0."""
        value = np.zeros(self.n_symbols, np.int64)
        for places, codec in self.shares:
            value[places] = codec.pop(stack)
        return value


@dataclass(frozen=True)
class BitsBack(Generic[Value, Latent]):
    """Code x under a latent-variable model, at the cost of its negative ELBO.

    The sender picks z by *popping* it under q(z|x), from bits that were on the stack anyway. The
    receiver, once it has x, works out the same q and pushes z, which returns those bits.
    """

    prior: Codec[Latent]
    likelihood: Callable[[Latent], Codec[Value]]
    posterior: Callable[[Value], Codec[Latent]]
    key: int  # another one for each use on a stack

    def push(self, stack: Stack, value: Value) -> None:
        """Add x."""
        # The top of the stack is the last latent under the prior, which is no fair coin.
        stack.scramble(self.key)
        with stack.booked_to("posterior"):
            latent = self.posterior(value).pop(stack)
        with stack.booked_to("likelihood"):
            self.likelihood(latent).push(stack, value)
        with stack.booked_to("prior"):
            self.prior.push(stack, latent)

    def pop(self, stack: Stack) -> Value:
        """Take x off, and give the bits back."""
        latent = self.prior.pop(stack)
        value = self.likelihood(latent).pop(stack)
        self.posterior(value).push(stack, latent)
        stack.scramble(self.key)
        return value
