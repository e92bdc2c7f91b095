"""What is claimed, as a log probability and the ways in which it may be off."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.brackets.bounds import margin
from latentia.core.compute.failures import is_machine_failure
from latentia.core.errors import LatentiaError, option
from latentia.core.estimate import Estimate, Event, format_perplexity
from latentia.core.validation import varied_seeds
from latentia.sentences.audit.examinees import Examinee, Figure
from latentia.sentences.audit.mass import Score
from latentia.sentences.audit.texts import TextSpace
from latentia.sentences.data import documents_of
from latentia.sentences.own.texts import Texts

#: Standard errors that are taken off an estimate before it counts as evidence. A normal figure is
#: that far out once in 30,000 times, which leaves room for a skewed one.
ERRORS = 4
#: Passes over the texts, and calls in all: to see whether a function is random, to measure one that
#: is, and to measure it afresh before it is refuted.
_CHECKING, _MEASURING, _CONFIRMING = (2, 32), (4, 256), (16, 4096)
_CHECKED_DRAWS = 64  # texts that are scored twice
_SAME = 1e-5  # relative and absolute, between two calls that differ only by rounding
_TITLES = {
    "averaged_single_kl": "The single-KL figure",
    "best_order": "The best-order figure",
    "pseudo_likelihood": "The pseudo-perplexity",
}


@dataclass(frozen=True)
class Claim:
    """A total log probability, and the ``n_tokens`` that make it a perplexity."""

    #: The start of a sentence, such as "The claimed perplexity, 23.0,".
    title: str
    total: float
    n_tokens: int
    #: The nats by which its last digit, and its noise, may have raised it. None is unknown noise.
    rounding: float = 0.0
    noise: float | None = None
    #: Each text's figure, and the least that it surely is.
    per_text: tuple[Floats, Floats] | None = None
    #: The figure of any text, where that is deterministic.
    score: Score | None = None
    #: Whether it is the mean of a random function, and the same from many more, fresh calls.
    is_random: bool = False
    confirmed: Callable[[], Claim] | None = None
    #: Why its derivation gives no bound, if it does not.
    flaw: str | None = None

    @property
    def perplexity(self) -> float:
        """``exp(-total / n_tokens)``."""
        return perplexity_of(self.total, self.n_tokens)


def perplexity_of(total: float, n_tokens: int) -> float:
    """Return ``exp(-total / n_tokens)``, which may be infinite."""
    with np.errstate(over="ignore"):
        return float(np.exp(-total / n_tokens))


def as_number(claimed: object) -> Decimal | None:
    """Return a number with the digits that it was written with. None for anything else."""
    if isinstance(claimed, bool) or not isinstance(claimed, Real | Decimal | str):
        return None
    try:
        written = Decimal(str(claimed).strip())
    except InvalidOperation:
        return None
    if not (written.is_finite() and 1 <= float(written) < math.inf):
        raise LatentiaError(
            f"A claimed perplexity is a number of 1 or more, not {claimed}. From a loss in nats "
            "for each token, take exp(loss)."
        )
    return written


def _of_number(written: Decimal, error: float | None, n_tokens: int) -> Claim:
    value, half_unit = float(written), 10.0 ** int(written.as_tuple().exponent) / 2
    total, rounding = -n_tokens * math.log(value), n_tokens * math.log1p(half_unit / value)
    noise = None if error is None else ERRORS * n_tokens * error / value
    return Claim(f"The claimed perplexity, {written},", total, n_tokens, rounding, noise)


def _of_figure(figure: Figure, title: str, flaw: str | None) -> Claim:
    estimate, logs = figure.estimate, figure.estimate.per_document
    noise, per_text = ERRORS * estimate.standard_error, None
    if figure.variances is not None:
        noise = margin(figure.variances, estimate.details["n_samples"], ERRORS)
        per_text = logs, logs - ERRORS * np.sqrt(figure.variances)
    elif not noise:
        per_text = logs, logs
    title = f"{title}, {format_perplexity(estimate).partition(' ')[2]},"
    noise = math.inf if math.isnan(noise) else noise  # one sample shows no error
    total, n_tokens = estimate.total, estimate.n_tokens
    return Claim(title, total, n_tokens, 0, noise, per_text, flaw=flaw)


def _of_method(examinee: Examinee[Any], name: str) -> Claim:
    method = name.replace("-", "_")
    if method not in examinee.methods:
        raise LatentiaError(
            f"{name!r} is no number, and no figure of this model. Claim a perplexity, a function, "
            f"or one of {', '.join(examinee.methods)}."
        )
    figure = examinee.figure(method)
    claim = _of_figure(figure, _TITLES.get(method, f"The figure {method}"), examinee.flaw(method))
    if (space := examinee.space) is None or figure.variances is not None or claim.noise:
        return claim

    def score(rows: Sequence[Integers]) -> Floats:
        estimate = space.model.estimate(space.like(rows), method, space.options)
        return estimate.per_document - (math.inf if estimate.standard_error else 0)

    return replace(claim, score=score)


def _of_estimate(examinee: Examinee[Any], estimate: Estimate, event: Event) -> Claim:
    space = examinee.space
    texts = Texts.of(space.documents) if space else None
    if texts and estimate.event == texts.event:  # the same texts, counted in words
        estimate = replace(estimate, event=event)
    if estimate.event != event:
        raise LatentiaError(
            f"The claimed estimate is of another event, so it cannot be judged here. It is: "
            f"{estimate.event} The audit's is: {event} Give both the same texts."
        )
    return _of_figure(Figure(estimate), "The claimed estimate", examinee.flaw(estimate.method))


def _agree(first: Floats | float, second: Floats | float) -> bool:
    return bool(np.allclose(first, second, _SAME, _SAME))


class _Function:
    """A user's function, which is called on one document at a time."""

    def __init__(self, function: Callable[[Any], Any], examinee: Examinee[Any]) -> None:
        self._function, self._rng = function, examinee.options.rng
        self._documents = documents_of(examinee.documents)

    def _value(self, document: Any) -> float:
        # A sampled figure of Latentia's has a fixed seed by default, and would pass for exact.
        with varied_seeds(self._rng), progress.silenced():
            found = self._function(document)
        found = found.total if isinstance(found, Estimate) else found
        try:
            return float(found.item() if hasattr(found, "item") else found)
        except (TypeError, ValueError, RuntimeError) as error:
            raise LatentiaError(
                f"The claimed function gave a {type(found).__name__}, not one number. Return the "
                "natural log of the figure for the whole text."
            ) from error

    def passes(self, effort: tuple[int, int]) -> Floats:
        """Return passes × documents values."""
        n_passes = max(effort[0], math.ceil(effort[1] / len(self._documents)))
        values = np.empty((n_passes, len(self._documents)))
        with progress.task("Calling the claimed function", values.size) as advance:
            for turn, row in np.ndindex(values.shape):
                values[turn, row] = value = self._value(self._documents[row])
                if not value < math.inf:
                    raise LatentiaError(
                        f"The claimed function gave {value} for text {row}. Return its log figure."
                    )
                advance(1)
        return values

    def _drawn_value(self, document: Any | None) -> float:
        """Count as nothing a text that the function cannot score, which only lowers the mass."""
        try:
            values = [] if document is None else [self._value(document)]
        except Exception as error:  # it is the user's code, on a text that it never saw
            if is_machine_failure(error):
                raise
            values = []
        return next((value for value in values if value < math.inf), -math.inf)

    def score(self, space: TextSpace) -> Score:
        """Return the function on rows of ids. Each distinct row is scored once."""
        known: dict[bytes, float] = {}

        def value(row: Integers) -> float:
            if (key := row.astype(np.int64).tobytes()) not in known:
                known[key] = self._drawn_value(document := space.document(row))
                # It may be exact on the given texts, and sampled on longer ones.
                is_checked = len(known) <= _CHECKED_DRAWS
                if is_checked and not _agree(known[key], self._drawn_value(document)):
                    raise LatentiaError("the function is random on some texts")
            return known[key]

        return lambda rows: np.array(list(map(value, rows)))


def _of_random(function: _Function, n_tokens: int, effort: tuple[int, int]) -> Claim:
    """Return the mean of a random function.

    A loss such as masked diffusion's is now and then huge, and calls that have missed those agree
    too well. So the margin also allows for two more calls as low as the lowest.
    """
    values = function.passes(effort)
    means = values.mean(axis=0)
    total, noise = float(means.sum()), 0.0
    if math.isfinite(total):
        noise = margin(values.var(axis=0, ddof=1) / len(values), len(values), ERRORS)
        noise += 2 * float((means - values).max()) / len(values)
    title = f"The function is random. Its mean perplexity, {perplexity_of(total, n_tokens):,.3f},"
    again = partial(_of_random, function, n_tokens, _CONFIRMING) if effort < _CONFIRMING else None
    return Claim(title, total, n_tokens, 0, noise, is_random=True, confirmed=again)


def _of_function(
    examinee: Examinee[Any], given: Callable[[Any], Any], error: float | None, n_tokens: int
) -> Claim:
    function = _Function(given, examinee)
    values = function.passes(_CHECKING)
    if not _agree(values, logs := values[0]):
        return _of_random(function, n_tokens, _MEASURING)
    perplexity = perplexity_of(total := float(logs.sum()), n_tokens)
    noise = None if error is None else ERRORS * n_tokens * error / perplexity
    score = function.score(examinee.space) if examinee.space else None
    title = f"The function's perplexity, {perplexity:,.3f},"
    return Claim(title, total, n_tokens, 0, noise, (logs, logs), score)


def claim_of(
    examinee: Examinee[Any], claimed: object, event: Event, error: float | None, count: int | None
) -> Claim:
    """Read a number, the name of a figure, an estimate or a function.

    ``error`` is a number's standard error, and ``count`` the tokens that it was divided by.
    """
    if (number := as_number(claimed)) is not None:
        return _of_number(number, error, count or event.n_tokens)
    if count is not None or (error is not None and not callable(claimed)):
        name = "claimed_error" if count is None else "claimed_tokens"
        raise LatentiaError(f"{option(name)} is for a claim that is a number. Leave it out.")
    if isinstance(claimed, str):
        return _of_method(examinee, claimed)
    if isinstance(claimed, Estimate):
        return _of_estimate(examinee, claimed, event)
    if callable(claimed):
        return _of_function(examinee, claimed, error, event.n_tokens)
    raise LatentiaError(
        f"A claim is a perplexity, a function from a text to its log figure, an Estimate or the "
        f"name of a figure, not a {type(claimed).__name__}."
    )
