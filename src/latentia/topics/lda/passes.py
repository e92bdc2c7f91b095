"""LDA's passes over shards, which follow the plan of :mod:`.gibbs`.

A warm-up holds both priors high, so that words can leave the topics that the pilot gave them. Then
the priors are learned, and the counts are averaged over the passes.
"""

import numpy as np

from latentia.core.arrays import Floats
from latentia.topics.fitting.e_step import BY_TOPIC, SPARE
from latentia.topics.fitting.streaming import N_FOLDS, IncrementalEM
from latentia.topics.lda import priors

_WARM_ALPHA = 2.0  # times the pilot's mean, for every topic, so that small ones can grow


class LdaPasses(IncrementalEM):
    """``prior`` is α and ``smoothing`` is β."""

    averages = True
    learn_alpha = learn_beta = True

    def _priors(self, warmed: float) -> tuple[float, Floats]:
        if warmed >= 1:
            return self.smoothing, self.prior
        mean_count = self._n_tokens / len(self.prior) / self._stream.width
        warm = max(self.smoothing, min(priors.WARM_MAX_BETA, priors.WARM_SHARE * mean_count))
        beta = warm * (self.smoothing / warm) ** (warmed * warmed)
        return beta, np.full_like(self.prior, _WARM_ALPHA * self.prior.mean())

    def _even_out(self, topics: list[int]) -> None:
        if self.learn_alpha:
            self.prior = self.prior.copy()  # which a cluster may hold
            self.prior[topics] = self.prior[topics].mean()

    def _learn(self, fold: int, total: Floats) -> None:
        """Step α after each round. After a pass, find the β that best predicts its last fold."""
        if self.learn_alpha:
            self.prior = priors.stepped(self.prior, total[BY_TOPIC], total[SPARE, 0])
        if self.learn_beta and fold == N_FOLDS - 1:
            others = self._sum(self._folds[:fold])[:-1]
            self.smoothing = priors.predictive(self.smoothing, others, total[:BY_TOPIC])
