"""A stack of bits that symbols are pushed on and popped from, and its stand-in without a coder."""

from __future__ import annotations

import hashlib
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import MissingExtraError

_EMPTY_STATE = np.array([0, 1], np.uint32)  # the smallest that the coder keeps in two words


def require_coder() -> Any:
    """Return constriction's stream codes. It is installed only where it has a wheel."""
    try:
        import constriction
    except ImportError as error:
        raise MissingExtraError(
            "Compression needs constriction, which has no wheel for some systems and is then built "
            'with Rust. Install it: pip install "latentia[compression]"'
        ) from error
    return constriction.stream


@cache
def _categorical() -> Any:
    return require_coder().model.Categorical(perfect=False)


class Stack(ABC):
    """Symbols go on and come off under rows of weights, which need not sum to one."""

    def __init__(self) -> None:
        #: How many bits each kind of step has added.
        self.accounts: defaultdict[str, float] = defaultdict(float)

    @abstractmethod
    def push(self, symbols: Integers, weights: Floats) -> None:
        """Add symbols [N] under weights [N, K]."""

    @abstractmethod
    def pop(self, weights: Floats) -> Integers:
        """Undo :meth:`push`. Where other symbols lie on top, this samples from the weights."""

    @abstractmethod
    def scramble(self, key: int) -> None:
        """Make the bits look random. A second call with the same key restores them."""

    @abstractmethod
    def bits(self) -> float:
        """Return the present size."""

    @contextmanager
    def booked_to(self, account: str) -> Iterator[None]:
        """Add the change in size to an account."""
        before = self.bits()
        yield
        self.accounts[account] += self.bits() - before


def _noise(name: str, n_words: int) -> Integers:
    return np.frombuffer(hashlib.shake_128(name.encode()).digest(4 * n_words), "<u4")


def _initial_words(n_words: int) -> Integers:
    return _noise("initial", n_words)[::-1]


class AnsStack(Stack):
    """constriction's ANS coder, on 32-bit words.

    Below its floor lie as many pseudo-random initial words as pops ask for. Those that were read
    become part of the result.
    """

    def __init__(self, words: Integers, n_initial: int = 0) -> None:
        super().__init__()
        self._load(words)
        self._floor = self.n_initial = n_initial

    @classmethod
    def holding(cls, payload: bytes) -> AnsStack:
        """Start with some bytes that have to be sent anyway, for the first pops to use."""
        words = np.frombuffer(payload + bytes(-len(payload) % 4), "<u4")
        return cls(np.concatenate([words, _EMPTY_STATE]))

    def payload(self, size: int) -> bytes:
        """Return what :meth:`holding` was given, once everything else has been undone."""
        words = self._coder.get_compressed()
        ends = np.concatenate([words[: self._floor], words[self._floor + -(-size // 4) :]])
        if not np.array_equal(ends, np.concatenate([_initial_words(self._floor), _EMPTY_STATE])):
            raise ValueError("the coder did not return to its first state")
        return bytes(words[self._floor :].astype("<u4").tobytes()[:size])

    def words(self) -> Integers:
        """Return the stack from the bottom up. It starts with ``n_initial`` initial words."""
        return np.asarray(self._coder.get_compressed()[self._floor - self.n_initial :])

    def _load(self, words: Integers) -> None:
        self._coder = require_coder().stack.AnsCoder(words.astype(np.uint32))

    def push(self, symbols: Integers, weights: Floats) -> None:
        """Add symbols [N] under weights [N, K]."""
        if weights.shape[1] > 1 and len(weights):  # the coder refuses a certain outcome
            self._coder.encode_reverse(symbols.astype(np.int32), _categorical(), weights)

    def pop(self, weights: Floats) -> Integers:
        """Undo :meth:`push`."""
        if weights.shape[1] == 1 or not len(weights):
            return np.zeros(len(weights), np.int32)
        if self._coder.pos()[0] < len(weights):  # a symbol takes less than a word
            deeper = _initial_words(2 * self._floor + len(weights))[: self._floor + len(weights)]
            self._load(np.concatenate([deeper, self._coder.get_compressed()]))
            self._floor += len(deeper)
        symbols: Integers = self._coder.decode(_categorical(), weights)
        self.n_initial = max(self.n_initial, self._floor - self._coder.pos()[0])
        return symbols

    def scramble(self, key: int) -> None:
        """XOR the words above the floor with noise, but for the top one, which cannot be zero."""
        words = self._coder.get_compressed()
        above = words[min(self._floor, len(words) - 2) : -1]
        above ^= _noise(f"scramble {key}", len(above))
        self._load(words)

    def bits(self) -> float:
        """Return the size above the floor, with the fraction that the coder's state holds."""
        position, state = self._coder.pos()
        return float(32 * (position - self._floor - 1) + math.log2(state))


class IdealStack(Stack):
    """No coder: a pop is a random draw, and a symbol costs exactly -log₂ of its probability."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self._rng, self._bits = rng, 0.0

    @staticmethod
    def _cost(symbols: Integers, weights: Floats) -> float:
        return float(np.log2(weights.sum(axis=1) / weights[np.arange(len(weights)), symbols]).sum())

    def push(self, symbols: Integers, weights: Floats) -> None:
        """Add the symbols' cost."""
        self._bits += self._cost(symbols, weights)

    def pop(self, weights: Floats) -> Integers:
        """Draw symbols, and take their cost off."""
        ends = weights.cumsum(axis=1)
        symbols: Integers = (ends <= ends[:, -1:] * self._rng.random((len(ends), 1))).sum(axis=1)
        self._bits -= self._cost(symbols, weights)
        return symbols

    def scramble(self, key: int) -> None:
        """Do nothing: the draws are random already."""

    def bits(self) -> float:
        """Return the net cost so far."""
        return self._bits
