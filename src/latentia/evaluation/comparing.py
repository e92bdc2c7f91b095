"""Rank models on one event, with bounds that are tight enough for the ranking to mean something."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import ScoringOptions, require
from latentia.core.validation import Seed, check_int, check_random_state, draw_seed
from latentia.evaluation.common_reading import common_reading
from latentia.evaluation.differences import Difference
from latentia.evaluation.open_vocabulary import OpenVocabularyText
from latentia.evaluation.ranking import Comparison, Row
from latentia.text.lexicon import as_input
from latentia.text.model import Exchangeable, LanguageModel
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.tokenizer import forerunner

BASELINE = "unigram baseline"
_TIGHTENING = ("particle", "importance", "averaged_importance")  # what more samples improve
_GROWTH, _DEFAULT_ROUNDS = 4, 3
_OPEN = "Use an open vocabulary (open_vocabulary=True, or --open-vocabulary)"


@dataclass
class _Entry:
    """A model with its latest estimate, and the one before that."""

    name: str
    model: LanguageModel
    score: Callable[[ScoringOptions], Estimate]
    estimate: Estimate
    earlier: Estimate | None = None

    @property
    def n_samples(self) -> int | None:
        return self.estimate.details["n_samples"] if self.estimate.method in _TIGHTENING else None

    def move(self) -> tuple[float, float]:
        """Return the bits per token that the last rise in samples gained, and their variance."""
        if self.n_samples is None:
            return 0.0, 0.0
        if self.earlier is None:
            return math.nan, 0.0
        errors = np.nan_to_num([self.earlier.standard_error, self.estimate.standard_error])
        variance = np.square(errors / self.estimate.n_tokens / math.log(2)).sum()
        return self.earlier.bits_per_token - self.estimate.bits_per_token, float(variance)


def _named(models: object) -> dict[str, LanguageModel]:
    if not isinstance(models, Iterable):
        raise LatentiaError("Expected a list of models, or a mapping from names to models.")
    pairs = list(models.items()) if isinstance(models, Mapping) else [(None, m) for m in models]
    named, seen = {}, Counter[str]()
    for given, model in pairs:
        check_fitted(model)
        comparable = require(model, LanguageModel, given)
        seen[name := comparable.title() if given is None else str(given)] += 1
        named[name + f" ({seen[name]})" * (seen[name] > 1)] = comparable
    if not named:
        raise LatentiaError("There are no models to compare. Give at least one.")
    return named


def _check_comparable(first: _Entry, other: _Entry, is_open: bool) -> None:
    if other.estimate.kind == "not_a_bound":
        raise LatentiaError(
            f"{other.name}: {other.estimate.method} gives no probability and no bound, so it ranks "
            "nothing. Use the method document_completion."
        )
    ours, theirs = first.estimate.event, other.estimate.event
    if ours == theirs:
        return
    entries, lexicons = (first, other), (first.model.lexicon, other.model.lexicon)
    mixed = isinstance(first.model, Exchangeable) != isinstance(other.model, Exchangeable)
    splits = {forerunner(each.tokenizer) for each in lexicons}
    if bool(ours.part_given) != bool(theirs.part_given):
        cause = "pLSA gives no probability to a new document, only to half of it given the rest"
        remedy = "Leave it out" if mixed else "Use the method document_completion for all of them"
    elif not is_open and len({each.stems and each.stems.algorithm for each in lexicons}) > 1:
        cause, remedy = "they differ in stemming, and a stem is not a word", _OPEN
    elif len(splits) > 1 and (is_open or not mixed):
        names = " and ".join(sorted(each.tokenizer for each in lexicons))
        cause = f"they split text by different tokenizers, {names}"
        remedy = "Give the documents as lists of tokens, or fit the models with one tokenizer"
    elif len({each.phrases for each in lexicons}) > 1:
        cause, remedy = "they join different phrases", "Fit them to one corpus, or without phrases"
    elif is_open and len({each.analysis for each in lexicons}) > 1:
        cause, remedy = "one reads capitals or n-grams", "Give the documents as lists of tokens"
    elif mixed:
        cause = "a topic model is told the lengths, and skips the words that it lacks"
        remedy = _OPEN
    else:
        sizes = (f"{e.estimate.n_tokens:,} ({e.estimate.n_unknown:,} unknown)" for e in entries)
        cause = f"their vocabularies differ, so they score {' and '.join(sizes)} tokens"
        remedy = f"{_OPEN}, or fit them with one vocabulary"
    raise LatentiaError(
        f"{first.name} and {other.name} give probabilities to different events, so they cannot be "
        f"ranked: {cause}. {remedy}."
    )


def _unsettled(entries: list[_Entry], lengths: Floats) -> list[_Entry]:
    """Return the sampled entries whose last rise in samples moved a difference enough to matter."""
    moving: dict[str, _Entry] = {}
    for pair in combinations(entries, 2):
        gap = Difference.of(pair[0].estimate.per_document, pair[1].estimate.per_document, lengths)
        (first, first_variance), (second, second_variance) = (entry.move() for entry in pair)
        allowed = max((gap.high - gap.low) / 4, abs(gap.bits) / 10)
        allowed += 2 * math.sqrt(first_variance + second_variance)
        if math.isfinite(gap.bits) and not abs(first - second) <= allowed:
            moving |= {entry.name: entry for entry in pair if entry.n_samples is not None}
    return list(moving.values())


def _settle(
    entries: list[_Entry],
    lengths: Floats,
    max_samples: int | None,
    options: Callable[[int], ScoringOptions],
) -> bool:
    """Raise the sample counts until the differences settle. Return whether they did."""
    limits = {e.name: max_samples or (e.n_samples or 0) * _GROWTH**_DEFAULT_ROUNDS for e in entries}
    while moving := _unsettled(entries, lengths):
        raised = {e.name: min(limits[e.name], _GROWTH * (e.n_samples or 0)) for e in moving}
        # A small rise would move a bound little, however loose it is.
        if not (able := [e for e in moving if raised[e.name] >= 2 * (e.n_samples or 0)]):
            warn(
                f"The bounds of {', '.join(e.name for e in moving)} have not settled, so their "
                "order may not be the true one. Raise max_samples (--max-samples)."
            )
            return False
        for entry in able:
            progress.remark(f"Scoring {entry.name} again, with {raised[entry.name]:,} samples.")
            entry.earlier, entry.estimate = entry.estimate, entry.score(options(raised[entry.name]))
    if loose := [e for e in entries if e.estimate.kind != "exact" and e.n_samples is None]:
        warn(
            f"{loose[0].estimate.method} is a bound that more samples do not tighten, so this "
            "order may not be the true one. Use the method auto."
        )
    return not loose


def compare(
    models: Iterable[Estimator] | Mapping[str, Estimator],
    data: Any,
    method: str = "auto",
    *,
    open_vocabulary: bool = False,
    training: Any = None,
    n_samples: int | None = None,
    max_samples: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    device: str | None = None,
    client: Any = None,
) -> Comparison:
    """Rank models by held-out likelihood, beside the unigram baseline.

    Each difference gets a paired 95% interval over the documents. Sampled bounds are taken again
    with four times the samples until the differences settle. Different events are refused.

    Parameters
    ----------
    models : list of fitted models, or mapping from names to them
    data, method, open_vocabulary, training, random_state, n_jobs, device, client
        As for :func:`log_likelihood`. ``training`` also gives the baseline its counts.
    n_samples : int, optional
        The samples to start with; by default 128 particles, or 16 importance samples.
    max_samples : int, optional
        The most to go up to; by default 64 times as many. Beyond it there is a warning.

    Examples
    --------
    >>> from latentia import Mixture
    >>> sharp = Mixture.from_parameters([[0.9, 0.1], [0.1, 0.9]], [0.5, 0.5], ["a", "b"])
    >>> table = compare({"sharp": sharp}, ["a a a", "b b b b", "a a a a", "b b b"])
    >>> [row.name for row in table], table[1].behind.within_noise
    (['sharp', 'unigram baseline'], False)
    """
    named, seed = _named(models), draw_seed(check_random_state(random_state))
    seed = random_state if isinstance(random_state, int) else seed
    limit = None if max_samples is None else check_int("max_samples", max_samples, minimum=2)
    data, training = (
        each if each is None or isinstance(each, ShardedCorpus) else as_input(each)
        for each in (data, training)
    )
    data, training, open_vocabulary = common_reading(
        named.values(), data, training, open_vocabulary
    )

    def options(n_samples: int | None = None) -> ScoringOptions:
        # One seed serves all, so that document completion has one split.
        rng = check_random_state(seed)
        return ScoringOptions(rng, n_samples, n_jobs, device=device, client=client)

    entries, texts = list[_Entry](), list[OpenVocabularyText]()
    for name, model in named.items():
        try:
            model.scoring.check(method, type(model).__name__)
            estimate = partial(model.estimate, data, method)
            if open_vocabulary:
                texts.append(OpenVocabularyText.of(model, data, method, training, options().rng))
                estimate = partial(texts[-1].estimate, method)
            first = min(model.scoring.first_samples, max(2, (limit or 2**62) // _GROWTH))
            own = options(first if n_samples is None else n_samples)
            entries.append(_Entry(name, model, estimate, estimate(own)))
        except LatentiaError as error:
            raise type(error)(f"{name}: {error}") from error
        _check_comparable(entries[0], entries[-1], open_vocabulary)
    lead = entries[0]
    lengths = texts[0].lengths if texts else lead.model.scored_lengths(data, lead.estimate.method)
    if not any(model.scoring.is_baseline for model in named.values()):
        model = next((each for each in named.values() if each.training_counts()), lead.model)
        if texts:
            plain = max((text.baseline() for text in texts), key=lambda each: each.total)
        else:
            plain = model.baseline(data, lead.estimate, model.training_counts(training), options())
        name = BASELINE + " (2)" * (BASELINE in named)
        entries.append(_Entry(name, model, lambda _: plain, plain))
    settled = _settle(entries, lengths, limit, options)
    entries.sort(key=lambda entry: -entry.estimate.total)
    differences = {
        (a.name, b.name): Difference.of(a.estimate.per_document, b.estimate.per_document, lengths)
        for a, b in combinations(entries, 2)
    }
    rows = [Row(e.name, e.estimate, differences.get((entries[0].name, e.name))) for e in entries]
    return Comparison(rows, differences, settled)
