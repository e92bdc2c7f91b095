"""Choose a design, and measure each document's topic weights under it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from latentia.analysis.chains import AdmixtureChain, MixtureChain
from latentia.analysis.refitting import LEAST_TOKENS, Unmixed, refit
from latentia.analysis.sample import Notes, Sample
from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.errors import LatentiaError, listed
from latentia.core.estimator import clone
from latentia.core.validation import draw_seed
from latentia.text.corpus import Corpus
from latentia.text.counts import canonical
from latentia.text.statistics import FrequencyLimits
from latentia.text.stop_words import StopList
from latentia.topics.fitting.seeds import named_lists
from latentia.topics.inference.folding import fold_in
from latentia.topics.inspection.health import unannounced
from latentia.topics.inspection.unmixing import unbiased_weights, word_shares
from latentia.topics.inspection.words import Topics
from latentia.topics.mixture import Mixture
from latentia.topics.model import TopicModel

#: What each design does, and what its intervals leave out.
DESIGNS = {
    "refit": (
        "The topics were refitted to these documents. Intervals include their uncertainty, from "
        "refits to random halves.",
        "the choice of the number of topics, and other topics that another seed could find",
    ),
    "split": (
        "The topics were found anew in half of the documents, and the effects were estimated on "
        "the other half. Intervals include the topics' uncertainty.",
        "the choice of the number of topics, and other topics that another split could find",
    ),
    "fixed": (
        "The topics were taken as given, which suits topics that were not fitted to these "
        "documents.",
        "all uncertainty in the topics",
    ),
}
_MOST_ABSENT = 0.3  # of the training tokens, for documents to pass as the training ones
_ALIKE = 0.93  # Σ √(p q) of near-duplicates
_DEPENDENT = 1e-7  # the least singular value of a confusion matrix that can be inverted
_FIRM, _LOOSE = 0.9, 0.75  # agreement of a refitted topic with the model's
_MAX_TOKENS, _MAX_CELLS = 3e6, 1e8  # that a refit works on: tokens, and tokens × topics
_FIRST_SMOOTHING, _FIRST_CYCLES = 0.1, 3


@dataclass(frozen=True)
class Measurement:
    """Topics, and unbiased weights for every row of a corpus.

    ``as_given`` are the weights that take the topics as known. ``topic_word`` includes any
    background, which ``topics`` leaves out.
    """

    topics: Topics
    topic_word: Floats
    unmixed: Unmixed
    as_given: Floats
    concentration: float


def design_for(model: TopicModel, counts: Counts, notes: Notes) -> str:
    """Refit topics that were fitted to these documents, or that may have been."""
    if not model.was_fitted():
        return "fixed"
    if (seen := model.training_counts()) is None:
        return "refit"
    totals, slack = counts.sum(axis=0), 0.001 * seen.counts.sum()
    n_more, n_fewer = (
        np.maximum(gap, 0).sum() for gap in (totals - seen.counts, seen.counts - totals)
    )
    if n_fewer <= slack or (n_more <= slack and n_fewer <= _MOST_ABSENT * seen.counts.sum()):
        return "refit"
    notes.add(
        "These do not seem to be the documents that the model was fitted to, so its topics are "
        "taken as given. If they are some of those, give them all, with a weight of 0 for the rest."
    )
    return "fixed"


def measure(
    model: TopicModel,
    counts: Counts,
    sample: Sample,
    design: str,
    rng: np.random.Generator,
    notes: Notes,
) -> Measurement:
    """Measure the weights. A refit learns from the rows of ``sample.learning``."""
    topics, topic_word = model.fitted_topics(), model.topic_word_
    n_topics, n_jobs = len(topic_word), getattr(model, "n_jobs", 1)
    if design == "split":
        topics, topic_word = _found_anew(model, counts[sample.learning], rng, notes)
    live = np.arange(n_topics)
    if design != "fixed":
        live = np.flatnonzero(topics.shares * counts[sample.learning].sum() >= LEAST_TOKENS)
    elif model.was_fitted():
        live = np.flatnonzero(topics.shares > 1e-6)
    if len(live) < 2:
        raise LatentiaError("Effects need two or more topics with tokens. Fit more topics.")
    phi, shares = topic_word[live], normalised(topics.shares[live])
    _check_distinct(phi, shares, live, notes)
    as_given = unbiased_weights(counts, phi, shares)
    unmixed = Unmixed(as_given, np.zeros((0, len(live), len(live))), np.full(len(live), np.nan))
    if design != "fixed":
        rows = _affordable(counts, sample.learning, len(live), rng, notes)
        rest = np.setdiff1d(np.arange(counts.shape[0]), rows)
        own = canonical(counts[rows])
        chain = _chain(isinstance(model, Mixture), own, phi, shares, rng)
        clusters = np.unique(sample.every_cluster[rows], return_inverse=True)[1]
        unmixed = refit(chain, own, counts[rest], phi, clusters, rng, n_jobs)
        unmixed = replace(unmixed, weights=unmixed.weights[np.argsort(np.r_[rows, rest])])
    unmixed = Unmixed(
        _widened(unmixed.weights, live, n_topics),
        np.nan_to_num(_widened(_widened(unmixed.shifts.mT, live, n_topics).mT, live, n_topics)),
        _widened(unmixed.agreement, live, n_topics),
    )
    _remark_on(unmixed, topics, notes)
    topics = _without_seed_names(topics, model, unmixed.agreement < _LOOSE, notes)
    prior = getattr(model, "doc_topic_prior_", 0.01 if isinstance(model, Mixture) else 1.0)
    as_given = _widened(as_given, live, n_topics)
    return Measurement(topics, topic_word, unmixed, as_given, float(np.sum(prior)))


def _widened(values: Floats, live: Integers, n_topics: int) -> Floats:
    wide = np.full((*values.shape[:-1], n_topics), np.nan)
    wide[..., live] = values
    return wide


def _chain(
    is_mixture: bool, counts: Counts, phi: Floats, shares: Floats, rng: np.random.Generator
) -> AdmixtureChain:
    if is_mixture:
        logs = counts @ np.log(phi.T + 1e-300) + np.log(shares)
        weights = normalised(np.exp(logs - logs.max(axis=1, keepdims=True)))
        return MixtureChain(counts, phi, shares, weights, rng)
    weights = fold_in(counts, np.ascontiguousarray(phi.T) + 1e-30, _FIRST_SMOOTHING, _FIRST_CYCLES)
    return AdmixtureChain(counts, phi, shares, weights, rng)


def _affordable(
    counts: Counts, rows: Integers, n_topics: int, rng: np.random.Generator, notes: Notes
) -> Integers:
    lengths, most = counts.sum(axis=1), min(_MAX_TOKENS, _MAX_CELLS / n_topics)
    if lengths[rows].sum() <= most:
        return rows
    order = rng.permutation(rows)
    chosen = np.sort(order[: max(2, np.searchsorted(np.cumsum(lengths[order]), most))])
    notes.add(f"The topics were refitted to a random {len(chosen):,} of the documents.")
    return chosen


def _found_anew(
    model: TopicModel, counts: Counts, rng: np.random.Generator, notes: Notes
) -> tuple[Topics, Floats]:
    """Fit from scratch, and number each new topic as the model's that it is most like."""
    topics = model.fitted_topics()
    if model.is_merged():
        raise LatentiaError(
            "A new fit would not repeat this model's merges. To split by hand, fit and edit a "
            "model on some documents, and estimate the effects on the others."
        )
    corpus = Corpus.of_counts(counts, topics.words, StopList(), FrequencyLimits(min_count=0))
    with unannounced():
        again = clone(model, random_state=draw_seed(rng)).fit(corpus)
    new = again.fitted_topics()
    frequencies = np.sqrt(counts.sum(axis=0))[:, None]
    before, after = (
        (word_shares(each.topic_word, each.shares) - each.shares) * frequencies
        for each in (topics, new)
    )
    likeness = np.nan_to_num(_unit(before).T @ _unit(after))
    order = linear_sum_assignment(likeness, maximize=True)[1]
    unlike = np.flatnonzero(likeness[np.arange(len(order)), order] < 0.5).tolist()
    if unlike:
        notes.warn(
            f"Topics unlike the model's of the same number, in this half: {listed(unlike)}. Read "
            "their words before their effects."
        )
    names = [None if k in unlike else name for k, name in enumerate(topics.names)]
    found = replace(topics, topic_word=new.topic_word[order], shares=new.shares[order], names=names)
    is_lost = [new.names[k] != name for k, name in zip(order, names, strict=True)]
    return _without_seed_names(found, model, is_lost, notes), again.topic_word_[order]


def _without_seed_names(
    topics: Topics, model: TopicModel, has_drifted: Iterable[bool], notes: Notes
) -> Topics:
    """Take its name from each seeded topic that a refit has moved away from its seed words."""
    seeded = {name for name, _ in named_lists(getattr(model, "seed_words", None)) if name}
    pairs = zip(topics.names, has_drifted, strict=True)
    lost = [name for name, drifted in pairs if drifted and name in seeded]
    if lost:
        notes.warn(
            "When refitted, some topics did not keep to their seed words, and so have no name "
            f"here: {listed(lost)}. Add more words of those themes."
        )
    return replace(topics, names=[None if name in lost else name for name in topics.names])


def _unit(columns: Floats) -> Any:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)


def _check_distinct(phi: Floats, shares: Floats, numbers: Integers, notes: Notes) -> None:
    remedy = "Merge them with edit, or fit fewer topics."
    left, singular, _ = np.linalg.svd(phi @ word_shares(phi, shares))
    if singular[-1] < _DEPENDENT:
        involved = numbers[np.abs(left[:, -1]) > 0.1 * np.abs(left[:, -1]).max()].tolist()
        raise LatentiaError(
            f"Topics {listed(involved)} are duplicates, or one is a mix of the others, so their "
            f"effects cannot be told apart. {remedy}"
        )
    roots = np.sqrt(phi)
    if pairs := [*map(tuple, numbers[np.argwhere(np.triu(roots @ roots.T, 1) > _ALIKE)].tolist())]:
        notes.warn(
            f"Pairs of near-duplicate topics: {listed(pairs)}. Only the sum of a pair's effects is "
            f"well determined. {remedy}"
        )


def _remark_on(unmixed: Unmixed, topics: Topics, notes: Notes) -> None:
    if dead := np.flatnonzero(np.isnan(unmixed.weights[0])).tolist():
        notes.warn(f"There are too few tokens for an effect on {_named(dead)}. Fit fewer topics.")
    if loose := [k for k in topics.kept if unmixed.agreement[k] < _FIRM]:
        tell = notes.warn if unmixed.agreement[loose].min() < _LOOSE else notes.add
        tell(
            f"The documents do not pin down {_named(loose)}, which changed when refitted. The "
            "intervals there may be too narrow. Fit fewer topics, or leave rare words out."
        )


def _named(numbers: list[int]) -> str:
    return f"topic{'s' * (len(numbers) > 1)} {listed(numbers)}"
