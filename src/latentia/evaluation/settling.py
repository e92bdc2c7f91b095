"""Narrow the models' brackets until no value within them would change the order."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.brackets.bounds import MOVED_ERRORS
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import option, warn
from latentia.core.estimate import Estimate
from latentia.evaluation.differences import Difference, reach_of_seeds

#: The most samples, as a multiple of the first: for every model, and where the order needs more.
_FIRST_GROWTH, _LATER_GROWTH = 8, 64
_ROUNDS = 3  # of narrowing: each may move a figure past another, and so blur a new pair
_TIE = 0.001  # nats a token: two brackets this narrow together are left as they are


def _supersedes(new: Bracket, old: Bracket) -> bool:
    """Prefer the better evidence, not the nicer result: more samples may have found a mode."""
    if new.width <= old.width or (old.upper and new.lower.total > old.upper.total):
        return True
    if new.misses_mass:
        return True
    return bool(new.lower.details.get("n_samples", 0) >= old.lower.details.get("n_samples", 0))


def _moved(estimate: Estimate, n_errors: float) -> Estimate:
    """Move a one-sided figure outwards by its Monte Carlo error, as a bracket's sides are."""
    shift = n_errors * estimate.standard_error / len(estimate.per_document)
    return replace(estimate, per_document=estimate.per_document + shift)


@dataclass
class Entry:
    """A model's figure, with a way to bracket it if it is sampled."""

    name: str
    estimate: Estimate
    bracketing: Callable[[Budget], Bracket] | None = None
    bracket: Bracket | None = None
    is_spent: bool = False
    #: Whether another seed would give another fit, and the fits if this is the mean of several.
    is_seeded: bool = False
    fits: Sequence["Entry"] = ()

    def __post_init__(self) -> None:
        if self.estimate.kind == "exact":
            self.bracket = Bracket.of_exact(self.estimate)

    @property
    def lower(self) -> Estimate | None:
        """What the likelihood is at least."""
        if self.bracket:
            return self.bracket.lower
        return _moved(self.estimate, -MOVED_ERRORS) if self.estimate.kind == "lower_bound" else None

    @property
    def upper(self) -> Estimate | None:
        """What the likelihood is at most."""
        if self.bracket:
            return self.bracket.upper
        return _moved(self.estimate, MOVED_ERRORS) if self.estimate.kind == "upper_bound" else None

    @property
    def bits_by_seed(self) -> list[float]:
        """The bits per token of each fit that a seed made."""
        return [fit.estimate.bits_per_token for fit in self.fits or [self] if self.is_seeded]

    @property
    def slack(self) -> float:
        """The nats between the two bounds."""
        if not (self.lower and self.upper):
            return math.inf
        return self.upper.total - self.lower.total if self.upper.total > -math.inf else 0.0

    def narrow(self, budget: Budget) -> None:
        """Bracket afresh. The first figure's details stay, such as a VAE's KL."""
        if self.bracketing is None:
            return
        both = self.bracketing(budget)
        if self.bracket is None or _supersedes(both, self.bracket):
            details = self.estimate.details | both.estimate.details
            self.bracket = both
            self.estimate = replace(both.estimate, details=details)


def ranked_pairs(entries: Sequence[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Yield every pair, the better of the two first."""
    return combinations(sorted(entries, key=lambda entry: -entry.estimate.total), 2)


def _is_settled(better: Entry, worse: Entry) -> bool:
    if worse.upper and worse.upper.total == -math.inf:
        return True
    return bool(better.lower and worse.upper and better.lower.total >= worse.upper.total)


def _pairing(
    better: Entry, worse: Entry, lengths: Floats
) -> Callable[[Estimate | None, Estimate | None], Difference]:
    """Return the difference for a bound of each entry, or for its own figure where it has none."""
    seeds = reach_of_seeds(better.bits_by_seed, worse.bits_by_seed)

    def paired(first: Estimate | None, second: Estimate | None) -> Difference:
        first, second = first or better.estimate, second or worse.estimate
        return Difference.of(first.per_document, second.per_document, lengths, seeds)

    return paired


def difference(better: Entry, worse: Entry, lengths: Floats) -> Difference:
    """Return the difference, with an interval that allows for any value within the brackets."""
    paired = _pairing(better, worse, lengths)
    own = paired(better.estimate, worse.estimate)
    least, most = paired(better.lower, worse.upper), paired(better.upper, worse.lower)
    low, high = min(own.low, least.low), max(own.high, most.high)
    return Difference(own.bits, low, high, _is_settled(better, worse))


def _gap_and_noise(better: Entry, worse: Entry, lengths: Floats) -> tuple[float, float]:
    """Return the nats between two figures, and how far other documents or seeds might move that."""
    gap = _pairing(better, worse, lengths)(better.estimate, worse.estimate)
    nats = math.log(2) * float(lengths.sum())
    return gap.bits * nats, (gap.high - gap.bits) * nats


def _goals(entries: Sequence[Entry], lengths: Floats) -> dict[str, float]:
    """Return the slack to reach, for each entry whose bracket blurs an order or an interval."""
    goals: dict[str, float] = {}
    tie = _TIE * float(lengths.sum())
    for better, worse in ranked_pairs(entries):
        gap, noise = _gap_and_noise(better, worse, lengths)
        sampled = [entry for entry in (better, worse) if entry.bracketing]
        allowed = max(noise, gap / 10, tie)
        if _is_settled(better, worse) or not (worse.upper or worse.bracketing):
            sampled = [entry for entry in sampled if entry.upper]
        else:
            allowed = min(allowed, max(gap / 2, tie))
        if math.isfinite(gap) and sum(entry.slack for entry in sampled) > allowed:
            for entry in sampled:
                goals[entry.name] = min(goals.get(entry.name, math.inf), allowed / len(sampled))
    return goals


def _doubt(better: Entry, worse: Entry, lengths: Floats) -> str | None:
    """Say why an order is not settled, unless the documents could not tell the two apart anyway."""
    if _is_settled(better, worse):
        return None
    for entry, side in ((worse, worse.upper), (better, better.lower)):
        if side is None and entry.bracketing is None:
            method = entry.estimate.method
            remedy = "" if method in ("declared", "one_segmentation") else " Use the method auto."
            return (
                f"{entry.name} has a bound on one side only ({method}), which more samples do not "
                f"tighten, so its place in the order may not be the true one.{remedy}"
            )
    noise = max(_gap_and_noise(better, worse, lengths)[1], _TIE * float(lengths.sum()))
    if better.slack + worse.slack < noise:
        return None
    names = " and ".join(entry.name for entry in (better, worse) if entry.bracketing)
    return (
        f"The bounds of {names} have not settled, so the order of {better.name} and {worse.name} "
        f"may not be the true one. Raise {option('max_samples')}, and any time limit."
    )


def settle(entries: Sequence[Entry], lengths: Floats, budget: Budget) -> None:
    """Bracket every sampled entry, and then more narrowly those that need it. Warn of any doubt."""
    deadline = time.monotonic() + (budget.max_seconds or math.inf)
    sampled = [entry for entry in entries if entry.bracketing]
    for n_done, entry in enumerate(sampled):
        entry.narrow(
            replace(budget, max_growth=_FIRST_GROWTH).within(deadline, len(sampled) - n_done)
        )
    for _ in range(_ROUNDS):
        goals = _goals(entries, lengths)
        able = [e for e in sampled if e.slack > goals.get(e.name, math.inf) and not e.is_spent]
        for n_done, entry in enumerate(able if time.monotonic() < deadline else ()):
            tolerance = math.expm1(min(1, 0.8 * goals[entry.name] / float(lengths.sum())))
            progress.remark(f"Narrowing the bracket of {entry.name} to {100 * tolerance:.2g}%.")
            own = replace(budget, tolerance=tolerance, max_growth=_LATER_GROWTH)
            entry.narrow(own.within(deadline, len(able) - n_done))
            entry.is_spent = entry.slack > goals[entry.name]
    doubts = (_doubt(better, worse, lengths) for better, worse in ranked_pairs(entries))
    if doubt := next(filter(None, doubts), None):
        warn(doubt)
