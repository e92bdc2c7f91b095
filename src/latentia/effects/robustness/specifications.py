"""The choices that an analysis is repeated over."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from latentia.core.errors import LatentiaError
from latentia.core.validation import check_int

#: Between a number of topics and its neighbours: enough for some topics to split or merge.
_STEP = 1.5


@dataclass(frozen=True)
class Specification:
    """The choices of one analysis. A model that was given may have no known seed."""

    n_topics: int
    word_rules: str
    seed: int | None

    def choices(self) -> tuple[str, str, str]:
        """Return each in words."""
        seed = "seed unknown" if self.seed is None else f"seed {self.seed}"
        return f"{self.n_topics} topics", f"words: {self.word_rules}", seed

    def __str__(self) -> str:
        return ", ".join(self.choices())


def whole_numbers(name: str, given: Any, least: int) -> int | list[int]:
    """Check one number, or a list of them."""
    if isinstance(given, str | Integral) or not isinstance(given, Iterable):
        return check_int(name, given, minimum=max(1, least))
    if not (numbers := [check_int(f"Each of {name}", each, minimum=least) for each in given]):
        raise LatentiaError(f"{name} is empty. List at least one, or leave it out.")
    return list(dict.fromkeys(numbers))


def around(n_topics: int) -> list[int]:
    """Return a number of topics between a smaller and a larger one.

    Examples
    --------
    >>> around(20), around(2)
    ([13, 20, 30], [2, 3])
    """
    return sorted({max(2, round(n_topics / _STEP)), n_topics, round(n_topics * _STEP)})
