"""How much documents' weights, and so effects, differ between runs of the same fit.

Each run settles on topics of its own, and a refit that carries on from them does not leave them. So
other runs are needed. A consensus keeps replicates of itself, and for any other model a few more
runs are fitted. Their topics are paired one to one with the model's, and taken as given to weigh
the documents. The refit changes the model's weights almost linearly, so the same map carries each
run's differences over, and no run needs a refit of its own.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers, normalised, unit_rows
from latentia.core.compute.executor import executor_for
from latentia.core.compute.threads import Item, Result, ThreadPool
from latentia.core.errors import LatentiaError, collected_warnings
from latentia.core.validation import draw_seed
from latentia.effects.notes import caution
from latentia.effects.refits.unmixing import LEAST_TOKENS
from latentia.text.documents import Documents
from latentia.topics.measures.unmixing import unbiased_weights
from latentia.topics.model import TopicModel

#: With fewer, a topic's variance is often far too small. More would cost what a consensus does.
_FRESH_RUNS = 4
#: Of the squared difference between two fits, the share that is each one's variance.
_FRESH_SHARE = 1 / 2
#: Replicates come from the model's own runs, and so lie nearer to it than fresh fits do.
_REPLICATE_SHARE = 2 / 3


@dataclass(frozen=True)
class Runs:
    """Other runs' topics, each as topics × words tokens."""

    tokens: Sequence[Counts] = ()
    #: Whether they are fits like the model's own, and not replicates of a consensus.
    are_fresh: bool = False

    def __len__(self) -> int:
        return len(self.tokens)

    def variance(self, moves: Floats) -> tuple[Floats, int]:
        """Return some estimates' variance between fits, and its degrees of freedom.

        ``moves`` has how far each run is from the model. Their mean square is larger than the runs'
        own spread where the model's run was an odd one, as it should be.
        """
        share = _FRESH_SHARE if self.are_fresh else _REPLICATE_SHARE
        return share * np.square(moves).mean(axis=0), len(self)

    def differences(
        self, counts: Counts, as_given: Floats, refitted: Floats, n_parts: Integers
    ) -> Iterator[Floats]:
        """Yield how each run would change the ``refitted`` weights of some documents.

        ``n_parts`` has the number of fitted topics that each of the model's is a merger of.
        """
        live = np.flatnonzero(~np.isnan(as_given[0]))
        own = as_given[:, live]
        carried = np.linalg.lstsq(own, np.nan_to_num(refitted))[0]
        words = np.unique(np.concatenate([tokens.indices for tokens in self.tokens]))
        counts = counts[:, words]  # replicates know only the words of a sample
        for tokens in self.tokens:
            used = tokens[:, words].toarray()[tokens.sum(axis=1) >= LEAST_TOKENS]
            theirs = unbiased_weights(counts, normalised(used), normalised(used.sum(axis=1)))
            places = n_parts[live] if tokens.shape[0] > len(n_parts) else np.ones_like(live)
            difference = theirs @ _pairing(theirs, own, places) - own
            difference[~theirs.any(axis=1)] = 0  # a run on a sample may know none of the words
            yield difference @ carried


def _pairing(theirs: Floats, own: Floats, n_parts: Integers) -> Floats:
    """Return their topics × ours, with a 1 for each pair. A merger takes one for each part."""
    first, second = (unit_rows((each - each.mean(axis=0)).T) for each in (theirs, own))
    correlations = first @ second.T
    places = np.repeat(np.arange(len(n_parts)), n_parts)
    rows, columns = linear_sum_assignment(correlations[:, places], maximize=True)
    owners = correlations.argmax(axis=1)  # of any topic that is left over
    owners[rows] = places[columns]
    return np.asarray(np.eye(len(n_parts))[owners])


def with_n_topics(model: TopicModel, n_topics: int) -> dict[str, Any]:
    """Return the settings to change for a number of topics. A prior for each is spread evenly."""
    settings: dict[str, Any] = {"n_components": n_topics}
    prior = np.asarray(model.get_params().get("doc_topic_prior"))
    if prior.ndim and len(prior) != n_topics:
        settings["doc_topic_prior"] = float(prior.sum()) / n_topics
    return settings


def with_threads(model: TopicModel, n_jobs: int | None) -> dict[str, Any]:
    """Return the settings to change for any number of threads."""
    return {"n_jobs": n_jobs} if n_jobs and "n_jobs" in model.get_params() else {}


def runs_of(
    model: TopicModel,
    documents: Documents,
    rng: np.random.Generator,
    notes: list[str],
    client: Any = None,
) -> Runs:
    """Return other runs of a model. Topics that were made from parameters came from none."""
    fitted = model.fitted()
    if fitted.replicates:
        return Runs(fitted.replicates)
    if not (fitted.has_shares and "n_init" in model.get_params()):
        return Runs()
    seeds = [draw_seed(rng) for _ in range(_FRESH_RUNS)]
    tokens = []
    try:
        with progress.task("Fitting other runs", _FRESH_RUNS) as advance:
            for run in whole_tasks(_fresh_run, (model, documents), seeds, client):
                tokens.append(run)
                advance(1)
    except LatentiaError as error:
        caution(notes, f"The intervals may be far too narrow, as no other run was fitted. {error}")
        return Runs()
    return Runs(tokens, are_fresh=True)


def _fresh_run(shared: tuple[TopicModel, Documents], seed: int, n_jobs: int | None) -> Counts:
    model, documents = shared
    settings = with_n_topics(model, model.fitted_topics().n_fitted) | with_threads(model, n_jobs)
    with quietly():
        run = model.refitted(documents, seed, n_init=1, **settings)
    sizes = run.fitted_topics().shares * documents.counts.sum()
    return csr_array(run.topic_word_ * sizes[:, None])


def whole_tasks(
    task: Callable[[Any, Item, int | None], Result], shared: Any, items: Iterable[Item], client: Any
) -> Iterator[Result]:
    """Yield ``task(shared, item, n_jobs)`` in order: in turn, or each on one thread of a cluster.

    Here ``n_jobs`` is None, as such a task has threads of its own.
    """
    if client is None:
        yield from (task(shared, item, None) for item in items)
        return
    with ThreadPool(1) as alone, executor_for(client, alone) as cluster:
        yield from cluster.map_shared(partial(_on_one_thread, task), shared, items)


def _on_one_thread(task: Callable[[Any, Item, int], Result], shared: Any, item: Item) -> Result:
    return task(shared, item, 1)


@contextmanager
def quietly() -> Iterator[None]:
    """Keep back the progress and the warnings of fits whose topics nobody will read."""
    with collected_warnings(), progress.silenced():
        yield
