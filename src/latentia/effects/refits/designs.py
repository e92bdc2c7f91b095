"""Choose a design, and measure each document's topic weights under it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.errors import LatentiaError, listed, option
from latentia.core.methods import in_words
from latentia.core.validation import draw_seed
from latentia.effects.notes import caution
from latentia.effects.refits.chains import AdmixtureChain, MixtureChain
from latentia.effects.refits.runs import Runs, runs_of
from latentia.effects.refits.unmixing import LEAST_TOKENS, Unmixed, refit
from latentia.effects.sample import Sample
from latentia.text.counts import canonical
from latentia.text.documents import Documents
from latentia.topics.fitting.seeds import named_lists
from latentia.topics.measures.unmixing import unbiased_weights, word_shares
from latentia.topics.measures.words import Topics
from latentia.topics.model import TopicModel

DESIGNS = ("refit", "split", "fixed")
#: The sampler that carries on from a model's topics, by its ``topic_scope``.
_CHAINS = {"token": AdmixtureChain, "document": MixtureChain}
_TOO_FEW = "Effects need two or more topics with tokens. Fit more topics."
_SLACK = 0.001  # of the training tokens, by which two counts of the same documents may differ
_MOST_ABSENT = 0.3  # of the training tokens, for documents to pass as the training ones
_ALIKE = 0.93  # Σ √(p q) of near-duplicates
_SAME_TOPIC = 0.5  # the least cosine of a topic that is found anew with the one it is numbered as
_DEPENDENT = 1e-7  # the least singular value of a confusion matrix that can be inverted
_FIRM = 0.9  # the similarity of a refitted topic to the model's, below which it gets a note
_LOOSE = 0.75  # and below which it gets a warning
_MAX_TOKENS = 3e6  # that a refit works on, which bounds its time
_MAX_CELLS = 1e8  # tokens × topics, which bounds its memory


@dataclass(frozen=True)
class Measurement:
    """Topics, and unbiased weights for every row of ``counts``.

    ``as_given`` are the weights that take the topics as known. ``topic_word`` includes any
    background, which ``topics`` leaves out.
    """

    design: str
    counts: Counts
    topics: Topics
    topic_word: Floats
    unmixed: Unmixed
    as_given: Floats
    concentration: float
    #: The documents that the topics were refitted to.
    n_refitted: int
    runs: Runs

    @property
    def method(self) -> str:
        """What the design did, and what its intervals leave out."""
        if self.design == "fixed":
            return (
                "The topics were taken as given, which suits topics that were not fitted to these "
                "documents. The intervals leave out all uncertainty in the topics."
            )
        done = "The topics were refitted to these documents."
        if self.design == "split":
            done = (
                "The topics were found anew in half of the documents, and the effects were "
                "estimated on the other half."
            )
        runs = ", and the variation between runs" if self.runs else ""
        return (
            f"{done} Intervals include the topics' uncertainty, from refits to random halves"
            f"{runs}. The intervals leave out {self.left_out}."
        )

    @property
    def left_out(self) -> str:
        """The choices that the intervals of a refit do not allow for."""
        choices = ["the choice of the number of topics"]
        choices += ["the choice of split"] * (self.design == "split")
        return in_words(choices + ["other topics that another run could find"] * (not self.runs))


def design_for(model: TopicModel, counts: Counts, notes: list[str]) -> str:
    """Refit topics that were fitted to these documents, or that may have been."""
    if not model.fitted().has_shares:
        return "fixed"
    if (seen := model.training_counts()) is None:
        return "refit"
    excess = counts.sum(axis=0) - seen.counts
    more = excess.clip(min=0).sum() / seen.counts.sum()
    fewer = (-excess).clip(min=0).sum() / seen.counts.sum()
    if fewer <= _SLACK or (more <= _SLACK and fewer <= _MOST_ABSENT):
        return "refit"
    notes.append(
        "These do not seem to be the documents that the model was fitted to, so its topics are "
        "taken as given. If they are some of those, give them all, with a weight of 0 for the rest."
    )
    return "fixed"


def measure(
    model: TopicModel,
    documents: Documents,
    sample: Sample,
    design: str,
    between_runs: bool,
    rng: np.random.Generator,
    notes: list[str],
    client: Any = None,
) -> Measurement:
    """Measure the weights. A refit learns from the rows of ``sample.learning``."""
    counts = documents.counts
    topics = model.fitted_topics()
    topic_word = model.topic_word_
    sampler = None if design == "fixed" else _sampler(model, design)
    fitted = model
    if design == "split":
        fitted, topics, topic_word = _found_anew(model, documents.take(sample.learning), rng, notes)
    n_topics = len(topic_word)
    live = np.arange(n_topics)
    if design != "fixed":
        live = np.flatnonzero(topics.shares * counts[sample.learning].sum() >= LEAST_TOKENS)
    elif model.fitted().has_shares:
        live = np.flatnonzero(topics.shares > 1e-6)
    if len(live) < 2:
        raise LatentiaError(_TOO_FEW)
    phi = topic_word[live]
    shares = normalised(topics.shares[live])
    _check_distinct(phi, shares, live, notes)

    # A topic that is not live has no weights, and no half moves it.
    as_given = np.full((counts.shape[0], n_topics), np.nan)
    as_given[:, live] = unbiased_weights(counts, phi, shares)
    weights = as_given.copy()
    shifts = np.zeros((0, n_topics, n_topics))
    refit_similarity = np.full(n_topics, np.nan)
    rows: Integers = np.arange(0)
    runs = Runs()
    if sampler is not None:
        rows = _affordable(counts, sample.learning, len(live), rng, notes)
        rest = np.setdiff1d(np.arange(counts.shape[0]), rows)
        own = canonical(counts[rows])
        chain = sampler(own, phi, shares, rng)
        clusters = np.unique(sample.every_cluster[rows], return_inverse=True)[1]
        n_jobs = getattr(model, "n_jobs", 1)
        found = refit(chain, own, counts[rest], phi, clusters, rng, n_jobs, client)
        weights[np.ix_(np.r_[rows, rest], live)] = found.weights
        shifts = np.zeros((len(found.shifts), n_topics, n_topics))
        shifts[:, live[:, None], live] = np.nan_to_num(found.shifts)
        refit_similarity[live] = found.refit_similarity
        if between_runs:
            runs = runs_of(fitted, documents.take(rows), rng, notes, client)
    unmixed = Unmixed(weights, shifts, refit_similarity)
    _remark_on(unmixed, topics, notes)
    topics = _without_seed_names(topics, model, refit_similarity < _LOOSE, notes)
    prior = getattr(model, "doc_topic_prior_", 0.01 if model.topic_scope == "document" else 1.0)
    n_refitted = len(np.unique(sample.covariates.documents[rows]))
    return Measurement(
        design,
        counts,
        topics,
        topic_word,
        unmixed,
        as_given,
        float(np.sum(prior)),
        n_refitted,
        runs,
    )


def _sampler(model: TopicModel, design: str) -> type[AdmixtureChain]:
    """Return the sampler that refits a model. Another model's would give wrong intervals."""
    if len(model.topic_word_) < 2:
        raise LatentiaError(_TOO_FEW)
    if model.topic_scope is None:
        raise LatentiaError(
            f"The {design} design refits the topics, and {type(model).__name__} does not say "
            "whether each token or each document draws a topic (its topic_scope). Fit it to other "
            f"documents than these, and give {option('design', 'fixed')}."
        )
    return _CHAINS[model.topic_scope]


def _affordable(
    counts: Counts, rows: Integers, n_topics: int, rng: np.random.Generator, notes: list[str]
) -> Integers:
    """Return the rows, or a random choice of them if they are too many to refit."""
    lengths = counts.sum(axis=1)
    most = min(_MAX_TOKENS, _MAX_CELLS / n_topics)
    if lengths[rows].sum() <= most:
        return rows
    order = rng.permutation(rows)
    chosen = np.sort(order[: max(2, np.searchsorted(np.cumsum(lengths[order]), most))])
    notes.append(f"The topics were refitted to a random {len(chosen):,} of the documents.")
    return chosen


def _found_anew(
    model: TopicModel, documents: Documents, rng: np.random.Generator, notes: list[str]
) -> tuple[TopicModel, Topics, Floats]:
    """Fit from scratch, and number each new topic as the model's that it is most like."""
    topics = model.fitted_topics()
    if model.fitted_topics().is_merged:
        raise LatentiaError(
            "A new fit would not repeat this model's merges. To split by hand, fit and edit a "
            "model on some documents, and estimate the effects on the others."
        )
    again = model.refitted(documents, draw_seed(rng))
    new = again.fitted_topics()
    frequencies = np.sqrt(documents.counts.sum(axis=0))[:, None]
    before, after = (
        (word_shares(each.topic_word, each.shares) - each.shares) * frequencies
        for each in (topics, new)
    )
    likeness = np.nan_to_num(_unit(before).T @ _unit(after))
    order = linear_sum_assignment(likeness, maximize=True)[1]
    unlike = np.flatnonzero(likeness[np.arange(len(order)), order] < _SAME_TOPIC).tolist()
    if unlike:
        caution(
            notes,
            f"Topics unlike the model's of the same number, in this half: {listed(unlike)}. Read "
            "their words before their effects.",
        )
    names = [None if k in unlike else name for k, name in enumerate(topics.names)]
    found = replace(topics, topic_word=new.topic_word[order], shares=new.shares[order], names=names)
    is_lost = [new.names[k] != name for k, name in zip(order, names, strict=True)]
    return again, _without_seed_names(found, model, is_lost, notes), again.topic_word_[order]


def _without_seed_names(
    topics: Topics, model: TopicModel, has_drifted: Iterable[bool], notes: list[str]
) -> Topics:
    """Take its name from each seeded topic that a refit has moved away from its seed words."""
    seeded = {name for name, _ in named_lists(model.all_seed_words) if name}
    pairs = zip(topics.names, has_drifted, strict=True)
    if lost := [name for name, drifted in pairs if drifted and name in seeded]:
        caution(
            notes,
            "When refitted, some topics did not keep to their seed words, and so have no name "
            f"here: {listed(lost)}. Add more words of those themes.",
        )
    return replace(topics, names=[None if name in lost else name for name in topics.names])


def _unit(columns: Floats) -> Any:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)


def _check_distinct(phi: Floats, shares: Floats, numbers: Integers, notes: list[str]) -> None:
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
        caution(
            notes,
            f"Pairs of near-duplicate topics: {listed(pairs)}. Only the sum of a pair's effects is "
            f"well determined. {remedy}",
        )


def _remark_on(unmixed: Unmixed, topics: Topics, notes: list[str]) -> None:
    if dead := np.flatnonzero(np.isnan(unmixed.weights[0])).tolist():
        caution(
            notes, f"There are too few tokens for an effect on {_named(dead)}. Fit fewer topics."
        )
    if loose := [k for k in topics.kept if unmixed.refit_similarity[k] < _FIRM]:
        message = (
            f"The documents do not pin down {_named(loose)}, which changed when refitted. The "
            "intervals there may be too narrow. Fit fewer topics, or leave rare words out."
        )
        if unmixed.refit_similarity[loose].min() < _LOOSE:
            caution(notes, message)
        else:
            notes.append(message)


def _named(numbers: list[int]) -> str:
    return f"{'topics' if len(numbers) > 1 else 'topic'} {listed(numbers)}"
