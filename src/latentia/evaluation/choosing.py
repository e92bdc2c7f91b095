"""Search for the number of topics, by fits to some documents and scores on the rest."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np
from scipy.special import xlogy

from latentia.core import progress
from latentia.core.arrays import Floats, csr
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import clone
from latentia.core.interface import ScoringOptions
from latentia.core.resuming import open_checkpoint, resumable
from latentia.core.storage.checkpoint import Checkpoint, recalled, recording
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import check_int, check_random_state, draw_seed
from latentia.evaluation.differences import Difference
from latentia.io.writing.tables import finite
from latentia.text import duplicates
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.embeddings.attaching import embedded
from latentia.text.lexicon import as_training_data
from latentia.text.resuming import keeping_word_rules
from latentia.text.shards.corpus import SAMPLE_TOKENS
from latentia.text.splitting import MIN_GROUPS, split_rows
from latentia.topics import choice
from latentia.topics.choice import Trial
from latentia.topics.measures.health import unannounced
from latentia.topics.model import TopicModel

Model = TypeVar("Model", bound=TopicModel)

MAX_TOPICS = 256  # that the search goes up to
#: Bits per token, 0.2% of a perplexity. Fits from two seeds differ by this much, which an interval
#: over documents does not show.
FIT_NOISE = 0.003
_HELD_OUT = 0.2  # of the documents
_MAX_HELD_OUT = 2000  # documents; more cost time, and the fits' own noise is then the larger
_MIN_DOCUMENTS = 10  # of which two are held out, the fewest that give an interval
_DOCUMENTS_PER_TOPIC = 5  # at the most topics that the search tries
_FINEST_STEP = 1.15  # between two numbers of topics; closer ones differ by less than the noise


def _n_in_use(shares: Floats) -> int:
    """Count the topics that have at least a quarter of the usual topic's share."""
    return int((shares >= np.exp(xlogy(shares, shares).sum()) / 4).sum())


def _measures(model: TopicModel, train: Any) -> dict[str, Any]:
    """Return the means over a model's topics, and how many are in use and how many faulty."""
    fitted = model.fitted()
    coherence = model.coherence(train).array
    return {
        "n_used": _n_in_use(fitted.topics.shares),
        "reliability": finite(float(fitted.reliability.mean())),
        "coherence": float(coherence.mean()),
        "coherence_error": float(coherence.std() / math.sqrt(max(1, len(coherence) - 1))),
        "exclusivity": min(1.0, float(fitted.topics.exclusivity().mean())),
        "n_faulty": len({topic for found in fitted.findings() for topic in found.topics}),
    }


class _State(Schema):
    tried: list[tuple[int, Floats, dict[str, Any]]]
    lengths: Floats


@dataclass
class _Search(Generic[Model]):
    """The numbers of topics tried so far. A step fits and scores one more."""

    model: Model
    train: Any
    valid: Any
    counts: list[int] | None
    seed: int
    path: Path | None
    resume: bool

    def __post_init__(self) -> None:
        self._min_topics = max(1, self.model.n_seeded)
        limit = min(MAX_TOPICS, self.train.shape[0] // _DOCUMENTS_PER_TOPIC)
        self._max_topics = max(self._min_topics, limit)
        self._logs: dict[int, Floats] = {}
        self._figures: dict[int, dict[str, Any]] = {}
        self._lengths: Floats = np.zeros(0)

    def _best(self, counts: Iterable[int]) -> int:
        return max(counts, key=lambda count: self._logs[count].sum())

    def _behind(self, count: int, best: int) -> Difference:
        return Difference.of(self._logs[best], self._logs[count], self._lengths)

    def _is_worse(self, count: int, other: int) -> bool:
        gap = self._behind(count, other)
        return gap.bits >= FIT_NOISE and not gap.within_noise

    def _close(self, counts: list[int]) -> list[int]:
        """Return those of some numbers that are within noise of the best of them."""
        best = self._best(counts)
        return [count for count in counts if not self._is_worse(count, best)]

    def _overfits(self, count: int) -> bool:
        own = self._figures[count]
        better = [
            figures["coherence"]
            for fewer, figures in self._figures.items()
            if fewer < count and self._is_worse(count, fewer)
        ]
        if better and own["reliability"] is not None and not own["n_faulty"]:
            return bool(own["coherence"] <= max(better))
        return bool(better)

    def trials(self) -> list[Trial]:
        tried = sorted(self._logs)
        best, close = self._best(tried), self._close(tried)
        rows = [
            {"n_topics": count, **self._figures[count], **vars(self._behind(count, best))}
            | {"within_noise": count in close, "overfits": self._overfits(count)}
            for count in tried
        ]
        return cast(list[Trial], finite(rows))

    @property
    def chosen(self) -> int:
        trials = self.trials()
        close = self._close(choice.candidates(trials))
        return choice.preferred([trial for trial in trials if trial["n_topics"] in close])

    def _next(self) -> int | None:
        """Double until two counts in a row gain nothing, then close in on the chosen one."""
        tried = sorted(self._logs)
        if self.counts is not None or not tried:
            return next((n for n in self.counts or [self._min_topics] if n not in tried), None)
        enough = self._close(tried)[0]
        chosen = self.chosen
        if tried[-1] < min(self._max_topics, 3 * max(enough, chosen) + 2):
            return min(self._max_topics, 2 * tried[-1])
        # LDA leaves surplus topics empty, and more fully the more it has. So the curve can fall
        # again beyond the true number, and hide it.
        for count in (self._best(tried), enough):
            used = max(self._min_topics, self._figures[count]["n_used"])
            for fewer in (used, math.ceil(_FINEST_STEP * used)):  # a tight fit may miss a topic
                if fewer not in tried and fewer < enough and _FINEST_STEP * fewer < count:
                    return int(fewer)
        trials = self.trials()
        # Until some topics hold, the true number may be hiding beside the likeliest.
        centres = [chosen] if choice.holding(trials) else [chosen, enough]
        close = self._close(choice.candidates(trials))
        for centre in centres:
            place = tried.index(centre)
            gaps = [tried[max(0, place - 1) : place + 1]]
            if close[-1] <= centre:
                gaps.append(tried[place : place + 2])  # a peak may lie on either side
            for gap in gaps:
                low, high = gap[0], gap[-1]
                if high > max(low + 1, _FINEST_STEP * low):
                    return max(low + 1, round(math.sqrt(low * high)))
        return None

    def run(self, checkpoint: Checkpoint) -> None:
        """Try numbers until none is left to try."""
        with checkpoint.steps(self, lambda: self._next() is None, "choosing", long=True) as steps:
            for _ in steps:
                self._try(self._next() or 0)

    def fitted(self, count: int, data: Any, part: str, **options: Any) -> Model:
        """Fit with a checkpoint of its own, beside the search's."""
        path = self.path and Path(f"{self.path}.{part}")
        resume = bool(self.resume and path and path.exists())
        model = clone(self.model, n_components=count)
        model.fit(data, checkpoint=path, resume=resume, **options)
        if path:
            path.unlink(missing_ok=True)
        return model

    def _try(self, count: int) -> None:
        with unannounced():
            model = self.fitted(count, self.train, str(count))
        estimate = model.estimate(self.valid, "auto", ScoringOptions(check_random_state(self.seed)))
        self._lengths = model.scored_lengths(self.valid, estimate.method)
        figures = {name: getattr(estimate, name) for name in ("perplexity", "kind", "method")}
        self._figures[count] = figures | _measures(model, self.train)
        self._logs[count] = estimate.per_document
        progress.remark(f"{count} topics: validation {estimate}")

    def state(self) -> _State:
        tried = [(count, logs, self._figures[count]) for count, logs in self._logs.items()]
        return _State(tried, self._lengths)

    def restore(self, state: _State) -> None:
        self._lengths = state.lengths
        for count, logs, figures in state.tried:
            self._logs[count] = logs.reshape(self._lengths.shape)
            self._figures[count] = figures


def _counts(topics: str | Iterable[int]) -> list[int] | None:
    if isinstance(topics, str) and topics == "auto":
        return None
    listed = list(topics) if isinstance(topics, Iterable) and not isinstance(topics, str) else []
    if not listed:
        raise LatentiaError(f'topics must be "auto" or a list of numbers, not {topics!r}.')
    return sorted({check_int("A number of topics", count) for count in listed})


def _parts(data: Any, seed: int, keeps_groups: bool) -> tuple[Any, Any]:
    """Split the documents. A group is of duplicates, or of one document's passages."""
    if (n_documents := data.shape[0]) < _MIN_DOCUMENTS:
        raise LatentiaError(
            f"{n_documents} documents are too few to choose a number of topics on. Name one number."
        )
    n_valid = min(_MAX_HELD_OUT, math.ceil(_HELD_OUT * n_documents))
    groups = data.groups() if isinstance(data, Corpus) else duplicates.of_counts(data).groups
    is_grouped = MIN_GROUPS <= len(np.unique(groups)) < n_documents
    if is_grouped and not keeps_groups:
        rows = split_rows(n_documents, n_valid, seed)
    elif isinstance(data, Corpus):
        return data.split(n_valid, seed)
    else:
        rows = split_rows(n_documents, n_valid, seed, groups)
    if isinstance(data, Corpus):
        return data.split_at(*rows)
    train, valid = (data[part] for part in rows)
    seen = np.flatnonzero(train.sum(axis=0))
    return train[:, seen], valid[:, seen]


@resumable
@keeping_word_rules
def choose_topics(
    model: Model,
    data: Any,
    topics: str | Iterable[int] = "auto",
    *,
    embeddings: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    client: Any = None,
) -> Model:
    """Choose the number of topics on a validation split, and fit that many to all the documents.

    Among the numbers whose topics come back, are healthy and lose no coherence, it takes the best
    held-out likelihood. Within noise of that, the more reliable wins, and then the more coherent.
    With ``n_init=1`` it takes the smallest number within noise of the best likelihood.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
        It gives every other setting and the seed, and is left as it is.
    data : documents in any form that ``fit`` takes
        Of a corpus in shards, the choice is made on a sample of 5 million tokens.
    topics : "auto" or list of int
        The numbers to try. "auto" doubles up to 256, and then narrows down.
    embeddings, checkpoint, resume, client
        As for ``fit``. The cluster runs the last fit.

    Returns
    -------
    A fitted model. Its ``topic_choice_`` has the figures of each number that was tried.

    Examples
    --------
    >>> from latentia import Mixture
    >>> texts = ["cat dog hamster", "stock bond yield", "moon orbit comet"] * 30
    >>> choose_topics(Mixture(random_state=0), texts).n_components
    3
    """
    if not isinstance(model, TopicModel) or not hasattr(model, "n_components"):
        raise LatentiaError(
            f"{type(model).__name__} has no number of topics. Give LDA, PLSA or Mixture."
        )
    counts = _counts(topics)
    whole = as_training_data(embedded(data, embeddings))
    data = whole.in_memory(SAMPLE_TOKENS) if isinstance(whole, AbstractCorpus) else whole
    table = data.counts if isinstance(data, Corpus) else data
    path = None if checkpoint is None else Path(checkpoint)
    keeps_groups = not (resume and path and recalled(path, model.kind, "grouped", bool) is False)
    with recording("grouped", keeps_groups):
        opened, rng = open_checkpoint(model, checkpoint, resume, *csr(table))
    opened.require("topics", counts)
    seed = draw_seed(rng)
    given = getattr(model, "random_state", None)
    seeded = clone(model, random_state=given if isinstance(given, Integral) else seed)
    search = _Search(seeded, *_parts(data, seed, keeps_groups), counts, seed, path, resume)
    search.run(opened)
    chosen = search.chosen
    trials = search.trials()
    if len(trials) > 1 and chosen == trials[-1]["n_topics"]:
        warn(f"{chosen} topics is the most that was tried, and more may be better. List more.")
    fitted = search.fitted(chosen, whole, "all", client=client)
    fitted.topic_choice_ = trials
    return fitted
