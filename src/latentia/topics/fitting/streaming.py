"""The large-corpus algorithm: incremental EM over shards, from a pilot fit to a sample.

The documents fall into four folds, and all that is kept of a fold is its expected words × topics
counts. A round replaces one fold's counts, and four rounds are a pass. Nothing is kept for a token
or a document, so memory does not grow with the corpus and a lost worker costs one round.

Under LDA and the mixture, a fold is weighed against the other folds' counts alone. As in collapsed
Gibbs sampling, no token then votes for its own earlier topic, which would freeze rare words where
they first fell.

The M step runs wherever the shards are. So a cluster's workers need only the one fold that has
changed, and only its non-zero counts.

The passes are those of Neal and Hinton (1998), "A view of the EM algorithm that justifies
incremental, sparse, and other variants": φ_kw ∝ smoothing + Σ_folds E[n_kw].
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from latentia.core.arrays import Floats, Integers, normalised
from latentia.core.compute.executor import Executor
from latentia.core.compute.sums import Packed
from latentia.core.storage.records import Count
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import draw_seed
from latentia.text.shards.shard import Stream
from latentia.topics.fitting.background import maximise
from latentia.topics.fitting.e_step import BY_TOPIC, OBJECTIVE, EStep
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.pilot import Pilot
from latentia.topics.fitting.revival import Schedule, at_risk, splits
from latentia.topics.fitting.seed_checks import Fit, Placing
from latentia.topics.inference.mixing import token_divider

N_FOLDS = 4  # each costs a table of words × topics, and with fewer φ would rest on too little
WINDOW = 2  # passes that the stopping rule looks back over, since one pass's objective is noisy
_SCHEDULE = Schedule(at=(1,), until=20, settling=WINDOW + 1)
_FLOOR = 1e-12  # of a token, which keeps every word possible


@dataclass(frozen=True, eq=False)
class Setting:
    """What holds for a whole fit. ``seeds`` are the columns of the first topics' seed words."""

    e_step: type[EStep]
    targets: Integers
    n_words: int
    seeds: Sequence[Integers] = ()
    background: Floats | None = None


@dataclass(frozen=True)
class _Round:
    fold: int
    seed: int
    warmed: float
    smoothing: float
    prior: Floats
    n_documents: Floats
    confined: Sequence[int] = ()

    def __call__(self, setting: Setting, *folds: Packed) -> EStep:
        """Take the M step from the folds' counts, and return this fold's E step."""
        table = setting.e_step.new_table(setting.n_words, len(self.prior))
        phi = table[:, : len(self.prior)]
        for counts in folds[: self.fold] + folds[self.fold + 1 :]:
            counts.add_to(table)
        if (keeps_own := setting.e_step.keeps_own(self.n_documents, phi)).any():
            folds[self.fold].add_to(table, keeps_own)
        if setting.background is not None and setting.background.any():
            phi[:] = maximise(phi, self.smoothing + _FLOOR, setting.background).T
        else:
            phi += self.smoothing + _FLOOR
        phi /= phi.sum(axis=0, dtype=np.float64).astype(phi.dtype)
        hashes = self.fold / N_FOLDS, (self.fold + 1) / N_FOLDS
        words = {topic: setting.seeds[topic] for topic in self.confined}
        step = setting.e_step(table, self.prior, setting.targets, hashes, self.seed, words)
        return step.prepared(self.smoothing, self.n_documents, self.warmed)


class _State(Schema):
    folds: Floats
    seed: int
    smoothing: float
    prior: Floats
    mean: Floats | None
    confined: list[Count]
    warm_up: Count


class IncrementalEM:
    """The folds' counts, and the priors. A subclass may learn those in :meth:`_learn`."""

    #: Whether the result is a mean over the passes, as suits an E step that samples.
    averages = False

    def __init__(
        self, setting: Setting, stream: Stream, n_tokens: float, executor: Executor
    ) -> None:
        self._setting = setting
        self._stream = stream
        self._n_tokens = n_tokens
        self._executor = executor
        self._mean: Floats | None = None
        self._warm_up = 0

    def start(self, pilot: Pilot, rng: np.random.Generator) -> None:
        """Let the pilot's counts stand in for each fold, until that has been visited."""
        counts = np.zeros((self._stream.width + 1, len(pilot.prior)), np.float32)
        counts[np.append(pilot.words, -1)] = pilot.counts / N_FOLDS
        self._folds = [Packed.of(counts)] * N_FOLDS
        self._by_topic = counts[[-1] * N_FOLDS]
        self.smoothing, self.prior = pilot.smoothing, pilot.prior
        self._confined = pilot.confined
        self._seed = draw_seed(rng)

    def run(
        self,
        stopping: Stopping,
        context: FitContext,
        placings: Callable[[], list[Placing]],
        examined: Callable[[], Fit],
    ) -> History:
        """Take passes until the fit stops.

        ``placings`` finds the seed words in the topics, and ``examined`` divides a sample of the
        documents among them.
        """
        e_step = self._setting.e_step
        self._warm_up = min(e_step.warm_up, stopping.max_iter // 2)
        stopping = replace(stopping, tol=stopping.tol * e_step.steps_per_pass)
        with context.iterations(self, stopping) as loop:
            for number in loop:
                objective = self.take_pass(number)
                if number < self._warm_up:
                    continue
                loop.record(objective)
                if self.averages:
                    self._average_in(len(loop.history.objective))
                revive = partial(self._revive, examined, loop.history.converged)
                _SCHEDULE.make_move(loop, self._warm_up, revive, lambda: False)
                may_go_on = loop.history.converged and loop.passes_left() > stopping.window
                if may_go_on and self._confine_drifted(placings()):
                    loop.restart()
        return loop.history

    def _revive(self, examined: Callable[[], Fit], is_ending: bool) -> bool:
        """Give each starved topic half of a large one. Return whether there was any."""
        n_seeded = len(self._setting.seeds)
        if not at_risk(self.counts()[:-1].sum(axis=0), n_seeded):
            return False
        fit = examined()
        phi = np.ascontiguousarray(fit.topic_word.T)
        tokens_of = token_divider(fit.counts, normalised(1.0 * fit.doc_topic, plus=_FLOOR), phi)
        task = fit.counts, fit.doc_topic, lambda topics: fit.topic_word[topics], tokens_of
        found = splits(*task, n_seeded, is_ending)
        for starved, donor, moved in found:
            tokens = tokens_of(donor)
            # The last row counts documents. It is halved, as is a word that the sample lacks.
            shares = np.append((moved @ tokens + _FLOOR) / (tokens.sum(axis=0) + 2 * _FLOOR), 0.5)
            self._give(starved, donor, shares)
        return bool(found)

    def _give(self, starved: int, donor: int, shares: Floats) -> None:
        """Move a share of each row of a topic's counts to another, and even their priors out."""
        for fold, counts in enumerate(self._folds):
            table = self._sum([counts])
            taken = table[:, donor] * shares.astype(np.float32)
            table[:, starved] += taken
            table[:, donor] -= taken
            self._folds[fold], self._by_topic[fold] = Packed.of(table), table[-1]
        self._even_out([starved, donor])
        self._mean = None

    def _even_out(self, topics: list[int]) -> None:
        """Give two topics the same prior, if it is learned."""

    def _confine_drifted(self, placings: list[Placing]) -> bool:
        """Confine the seeded topics that have drifted since the pilot. Return whether any had."""
        drifted = [
            topic
            for topic, placing in enumerate(placings)
            if topic not in self._confined and placing.has_drifted(topic)
        ]
        del drifted[len(self.prior) - len(self._confined) - 1 :]  # one topic must stay open to all
        self._confined = self._confined + drifted
        return bool(drifted)

    def take_pass(self, number: int) -> float:
        """Visit every fold. Return the objective per token, summed as each fold is visited."""
        seed = draw_seed(np.random.default_rng([self._seed, number]))
        objective = 0.0
        for fold in range(N_FOLDS):
            warmed = (number + fold / N_FOLDS) / self._warm_up if number < self._warm_up else 1.0
            n_documents = self._by_topic.sum(axis=0)
            plan = _Round(fold, seed, warmed, *self._priors(warmed), n_documents, self._confined)
            parts = self._setting, *self._folds
            self._folds[fold] = self._executor.total(plan, parts, self._stream.loaders)
            table = self._folds[fold].unpacked()
            self._by_topic[fold] = table[BY_TOPIC]
            objective += table[OBJECTIVE, 0]
            if number >= self._warm_up:
                self._learn(fold, table)
        return float(objective / self._n_tokens)

    def _priors(self, warmed: float) -> tuple[float, Floats]:
        """Return the smoothing and the prior for a round, with this share of the warm-up over."""
        return self.smoothing, self.prior

    def _learn(self, fold: int, total: Floats) -> None:
        """Update the priors from a round's sum."""

    def _sum(self, folds: list[Packed]) -> Floats:
        table = np.zeros((self._stream.width + 1, len(self.prior)), np.float32)
        for fold in folds:
            fold.add_to(table)
        return table

    def _average_in(self, number: int) -> None:
        """Give pass i after the warm-up a weight of i in the mean."""
        counts = self._sum(self._folds)
        if self._mean is not None:
            counts += (self._mean - counts) * np.float32((number - 1) / (number + 1))
        self._mean = counts

    def counts(self) -> Floats:
        """Return the expected counts: a row for each word, then the sums' row ``BY_TOPIC``."""
        return self._sum(self._folds) if self._mean is None else self._mean

    def state(self) -> _State:
        """Return all that the pilot and the passes have found."""
        tables = np.zeros((N_FOLDS, self._stream.width + 1, len(self.prior)), np.float32)
        for fold, table in zip(self._folds, tables, strict=True):
            fold.add_to(table)
        priors = self.smoothing, self.prior
        return _State(tables, self._seed, *priors, self._mean, self._confined, self._warm_up)

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        tables = state.folds.reshape(N_FOLDS, self._stream.width + 1, len(state.prior))
        self._folds = list(map(Packed.of, tables))
        self._by_topic = tables[:, -1].astype(np.float32)
        self.smoothing, self.prior = state.smoothing, state.prior
        self._seed, self._confined = state.seed, state.confined
        self._warm_up = min(self._warm_up, state.warm_up)
        if any(topic >= len(self._setting.seeds) for topic in self._confined):
            raise ValueError("it confines a topic that has no seed words")
        self._mean = None if state.mean is None else state.mean.reshape(tables.shape[1:])
