"""A latent decoder's likelihood, by a sum, a particle filter or importance samples."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from latentia.core.brackets import sampling
from latentia.core.brackets.interface import Budget, Runs, Sampled
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, UnsupportedModelError
from latentia.core.estimate import Estimate
from latentia.sentences.bounds.target import Target
from latentia.sentences.brackets import enumeration, importance
from latentia.sentences.brackets.importance import ImportanceRuns
from latentia.sentences.latents.codes import Codes
from latentia.sentences.nn import external
from latentia.sentences.nn.network import Network
from latentia.sentences.particles.runs import FilterRuns

_SUMMING_COST = 16  # times the first round, or a sweep, which an exact figure is worth
_MAX_SUMMED = 1 << 22  # terms for a sentence, where nothing but the exact figure will do
#: A filter is checked on so many sentences, by so many samples, after a fit of so many calls.
_CHECKED, _CHECKING_SAMPLES, _CHECKING_CALLS = 32, 128, 1 << 14
_ERRORS, _FALSE_ALARM = 4, 1e-3  # by which their total must pass its bound, or else one of them
_ROUNDING = 1e-6  # nats a token, on each side: the model's own arithmetic is float32


@contextmanager
def _searchable(target: Target) -> Iterator[None]:
    with torch.inference_mode(False), torch.no_grad(), external.differentiable(target.model):
        yield


def _nothing_known(target: Target, is_filtered: bool = False) -> Estimate:
    data, details = target.sentences, {"n_draws": target.n_latents}
    method = "averaged_importance" if target.n_latents > 1 else "importance"
    method = "particle" if is_filtered else method
    return Estimate(np.zeros(len(data)), "exact", method, data.event, data.n_unknown, 0, details)


def _worth_summing(target: Target, budget: Budget) -> Callable[[Codes], int]:
    """Return the limit on a sum: within the budget, and not far dearer than sampling."""
    first, most = importance.default_samples(target)
    if budget.max_growth:
        most = budget.max_growth * (budget.first_samples or first)

    def limit(codes: Codes) -> int:
        worth = _SUMMING_COST * max(first, target.n_latents * codes.n_neighbours)
        # A sum cannot be cut short, so under a time limit it has to be as cheap as one round.
        return min(first if budget.max_seconds else worth, budget.max_samples or most)

    return limit


def _filter(target: Target, is_required: bool) -> FilterRuns | None:
    runs = None if isinstance(target.model, Network) else FilterRuns.of(target)
    if runs is None and is_required:
        raise UnsupportedModelError(
            "A particle filter needs a latent at each token, of codes or of real numbers, and a "
            "decoder that looks at most a few of them ahead. Use the method auto."
        )
    return runs


def _sampled(target: Target, runs: Runs, budget: Budget) -> Bracket:
    known = _nothing_known(target, isinstance(runs, FilterRuns))
    return sampling.bracket(Sampled(known, np.arange(len(runs.lengths)), runs), budget)


def _with_sums(
    target: Target, limit: Callable[[Codes], int], sample: Callable[[Target], Bracket]
) -> Bracket:
    """Sum the sentences that have few codes, and ``sample`` any others."""
    data = target.sentences
    logs, counts = enumeration.summed(target, limit)
    if not counts.any():
        return sample(target)
    if len(rest := np.flatnonzero(counts == 0)):
        both = sample(replace(target, sentences=data.taken(rest)))
    else:
        known, n_terms = _nothing_known(target), round(counts.mean())
        details = {"n_samples": n_terms, "effective_sample_size": n_terms}
        details = known.details | details | {"tail_index": 0.0, "n_unresolved": 0}
        none = replace(known, per_document=np.zeros(0), method="exact", details=details)
        both = Bracket.of_exact(none)

    def whole(part: Estimate, outwards: int) -> Estimate:
        all_logs = logs + outwards * _ROUNDING * data.lengths
        all_logs[rest] = part.per_document
        return replace(part, per_document=all_logs, event=data.event)

    sides = whole(both.lower, -1), both.upper and whole(both.upper, 1)
    return replace(both, lower=sides[0], upper=sides[1], estimate=whole(both.estimate, 0))


def _checked(both: Bracket, target: Target) -> Bracket:
    """Withhold a filter's upper bound if proposals that see the whole sentence find more.

    A filter can lose a path that only a much later token favours, and its runs then still agree.
    """
    if (upper := both.upper) is None:
        return both
    rows = torch.randperm(len(target.sentences))[:_CHECKED].numpy()
    some = replace(target, sentences=target.sentences.taken(rows))
    runs = ImportanceRuns(some, Budget(math.inf, max_samples=_CHECKING_CALLS))
    found = _sampled(some, runs, Budget(math.inf, None, _CHECKING_SAMPLES, _CHECKING_SAMPLES))
    excess = found.estimate.per_document - upper.per_document[rows]
    own_error = upper.standard_error * math.sqrt(len(rows) / len(target.sentences))
    is_more = excess.sum() > _ERRORS * math.hypot(found.estimate.standard_error, own_error)
    # By Markov's inequality, an unbiased estimate is c times too large at most once in c.
    if not (is_more or (excess > math.log(len(rows) / _FALSE_ALARM)).any()):
        return both
    reason = f"a search found latents that the particles miss, worth {np.nanmax(excess):.2g} nats"
    return replace(both, upper=None, withheld=reason, misses_mass=True)


def _better(first: Bracket, second: Bracket) -> Bracket:
    """Return the narrower bracket, unless the other has found probability that it lacks."""
    low, high = sorted((first, second), key=lambda each: each.lower.total)
    overlaps = low.upper is not None and low.upper.total > high.lower.total
    return low if overlaps and low.width < high.width else high


def bracket(target: Target, method: str, budget: Budget) -> Bracket:
    """Bound the likelihood by "auto", by the "particle" filter, or else by importance samples."""
    deadline = time.monotonic() + (budget.max_seconds or math.inf)

    def by_importance(rest: Target) -> Bracket:
        runs = ImportanceRuns(rest, budget)
        return importance.searched(runs, _nothing_known(rest), budget, deadline)

    def sample(rest: Target) -> Bracket:
        if (runs := _filter(rest, method == "particle")) is None:
            return by_importance(rest)
        both = _checked(_sampled(rest, runs, budget.within(deadline)), rest)
        if both.width <= budget.tolerance or method == "particle" or time.monotonic() > deadline:
            return both
        # Proposals for the whole sentence cost far less, and see what only later tokens favour.
        return _better(both, by_importance(rest))

    with _searchable(target):
        if method == "particle":
            return sample(target)
        limit = _worth_summing(target, budget)
        return _with_sums(target, limit, sample if method == "auto" else by_importance)


def estimate(target: Target, method: str, n_samples: int | None) -> Estimate:
    """Return the "exact" sum, the "particle" filter's bound, or by "auto" the best there is."""
    one_round = Budget(math.inf, first_samples=n_samples, max_growth=1)

    def sample(rest: Target) -> Bracket:
        if method == "exact":
            raise LatentiaError(
                f"An exact sum needs a discrete latent with at most {_MAX_SUMMED:,} codes for a "
                "sentence. Use the method auto, or a bracket."
            )
        runs = _filter(rest, method == "particle") or ImportanceRuns(rest, one_round)
        return _sampled(rest, runs, one_round)

    with _searchable(target):
        if method == "particle":
            return sample(target).estimate
        if method == "exact":
            return _with_sums(target, lambda _: _MAX_SUMMED, sample).estimate
        return _with_sums(target, _worth_summing(target, Budget(math.inf)), sample).estimate
