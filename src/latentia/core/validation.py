"""Checks on settings, each with a message that names the setting."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from latentia.core.errors import LatentiaError

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

_variation: ContextVar[np.random.Generator | None] = ContextVar("variation", default=None)


def check_int(name: str, value: object, minimum: int = 1, maximum: float = math.inf) -> int:
    """Return ``value`` if it is an integer from ``minimum`` to ``maximum``."""
    if (
        isinstance(value, Integral)
        and not isinstance(value, bool)
        and minimum <= int(value) <= maximum
    ):
        return int(value)
    span = f"of {minimum} or more" if maximum == math.inf else f"from {minimum} to {maximum:,}"
    raise LatentiaError(f"{name} must be a whole number {span}, not {value!r}.")


def check_float(name: str, value: object, minimum: float = 0.0, maximum: float = math.inf) -> float:
    """Return ``value`` if it is a finite number from ``minimum`` to ``maximum``."""
    with suppress(OverflowError):  # an integer too large for a float
        if isinstance(value, Real) and math.isfinite(value) and minimum <= float(value) <= maximum:
            return float(value)
    span = f"of {minimum:g} or more" if maximum == math.inf else f"from {minimum:g} to {maximum:g}"
    raise LatentiaError(f"{name} must be a number {span}, not {value!r}.")


def check_bytes(name: str, value: object, minimum: int) -> int:
    """Return the bytes that a number or a text such as "500MB" or "1.5 GiB" stands for."""
    found = re.fullmatch(r"(\d+\.?\d*) ?(?:([kmgt])(i?))?b?", str(value).strip().lower())
    if found:
        unit = (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
        if minimum <= (size := float(found[1]) * unit) < 2**62:
            return int(size)
    raise LatentiaError(
        f"{name} must be a size such as 500MB, of {minimum:,} bytes or more, not {value!r}."
    )


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    """Return the choice that ``value`` spells, with hyphens or with underscores."""
    for choice in choices:
        if isinstance(value, str) and value.replace("_", "-") == choice:
            return choice
    raise LatentiaError(f"{name} must be {' or '.join(choices)}, not {value!r}.")


def check_random_state(random_state: Seed) -> np.random.Generator:
    """Return the random generator that a ``random_state`` setting stands for."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    seed = check_int("random_state", random_state, minimum=0)
    return np.random.default_rng([seed, draw_seed(rng)] if (rng := _variation.get()) else seed)


@contextmanager
def varied_seeds(rng: np.random.Generator) -> Iterator[None]:
    """Have a fixed seed give a new stream at each use, so that what is sampled shows as random."""
    token = _variation.set(rng)
    try:
        yield
    finally:
        _variation.reset(token)


def draw_seed(rng: np.random.Generator) -> int:
    """Draw the seed of another random stream, such as a kernel's or PyTorch's."""
    return int(rng.integers(2**63))
