"""The training batches: sentences of nearly one length, in an order fixed by the seed."""

from itertools import pairwise

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.validation import draw_seed
from latentia.sentences.data import END, UNKNOWN, Sentences

_MAX_ABSENT_SHARE = 0.25  # of the rarest words' tokens, which leaves as many to stand in for <unk>


def _cuts(sorted_lengths: Integers, max_tokens: float) -> list[int]:
    """Cut rising lengths into runs that each fill at most ``max_tokens`` once padded."""
    cuts = [0]
    for place, length in enumerate(sorted_lengths.tolist()):
        if place > cuts[-1] and (place - cuts[-1] + 1) * length > max_tokens:
            cuts.append(place)
    return [*cuts, len(sorted_lengths)]


class Batches:
    """Batch ``step`` depends on the seed and the step alone, so a fit can resume anywhere."""

    def __init__(self, sentences: Sentences, batch_size: int, seed: int) -> None:
        self._sentences, self._seed = sentences, seed
        self._cuts = _cuts(np.sort(sentences.lengths), batch_size * sentences.lengths.mean())
        self.per_epoch = len(self._cuts) - 1
        self.mean_tokens = len(sentences.ids) / self.per_epoch
        self.word_counts = np.bincount(sentences.ids, minlength=len(sentences.words))
        # If the text has no <unk> to learn from, the words seen once stand in for it half the time.
        self._stand_ins = (self.word_counts == 1) & (self.word_counts[UNKNOWN] == 0)
        self._stand_ins[END] = False
        # Words that only the validation sentences have take the place of the rarest ones, each in
        # every second epoch. They would else become less likely with every step.
        is_word = np.arange(len(self.word_counts)) > UNKNOWN
        self._absent = np.flatnonzero(is_word & (self.word_counts == 0))
        least = self.word_counts.min(where=is_word & (self.word_counts > 0), initial=2**62)
        self._rarest = is_word & (self.word_counts == least)
        n_rarest = max(1, self.word_counts[self._rarest].sum())
        self._absent_share = min(_MAX_ABSENT_SHARE, 0.5 * len(self._absent) / n_rarest)
        self._epoch = -1
        self._rows: list[Integers] = []

    def at(self, step: int) -> tuple[Integers, Integers, int]:
        """Return a step's padded tokens, their lengths, and a seed for its noise."""
        epoch, place = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            rng = np.random.default_rng([self._seed, 0, epoch])
            order = np.argsort(self._sentences.lengths + rng.random(len(self._sentences)))
            runs = [order[start:stop] for start, stop in pairwise(self._cuts)]
            self._epoch, self._rows = epoch, [runs[n] for n in rng.permutation(len(runs))]
        rng = np.random.default_rng([self._seed, 1, step])
        tokens = self._sentences.table(self._rows[place])
        draws = rng.random(tokens.shape)
        replaced = self._rarest[tokens] & (draws < self._absent_share)
        tokens[self._stand_ins[tokens] & (draws < 0.5)] = UNKNOWN
        if replaced.any():
            tokens[replaced] = rng.choice(self._absent, replaced.sum())
        return tokens, self._sentences.lengths[self._rows[place]], draw_seed(rng)
