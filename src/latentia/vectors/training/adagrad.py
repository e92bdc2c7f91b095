"""AdaGrad on GloVe's objective, Σ f(n_ij) (⟨x_i, y_j⟩ + b_i + c_j - log n_ij)².

A word's row is (x, b, 1) and a context's is (y, 1, c), so one dot product includes the biases. Each
row is followed by its AdaGrad sums. A round trains B tiles that share no row, in any order.

The objective is from Pennington, Socher and Manning (2014), AdaGrad from Duchi, Hazan and Singer
(2011), and the rounds from the stratified SGD of Gemulla, Nijkamp, Haas and Sismanis (2011).
"""

import math
from typing import Any

import msgspec
import numpy as np

from latentia.core import progress
from latentia.core.arrays import WIDTH, Floats, padded, padded_width, padded_zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, inverse_root, load, prefetch, store, total
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError, warn
from latentia.core.storage.checkpoint import Checkpoint, uninterrupted
from latentia.core.storage.snapshot import Schema, flatten
from latentia.vectors.training.tiles import Tiles

_PREFETCH_DISTANCE = 4  # records
_LARGEST_VALUE = 1e4  # far beyond any that fits the log of a count
_MIN_RATE = 1e-4  # where even this diverges, the counts are the cause


class _Progress(Schema):
    costs: list[float]
    rate: float


class AdaGrad:
    """Both tables of rows, block after block, and a copy of them from the last whole epoch."""

    def __init__(self, tiles: Tiles, n_words: int, dim: int, rate: float, seed: int) -> None:
        self._tiles, self._dim, self._seed, self.rate = tiles, dim, seed, rate
        self._width = padded_width(dim + 2)
        block_size = -(-n_words // tiles.n_blocks)
        self._places = np.arange(n_words) % tiles.n_blocks * block_size
        self._places += np.arange(n_words) // tiles.n_blocks
        self._rows = padded_zeros(2 * tiles.n_blocks * block_size, 2 * self._width, np.float32)
        self._blocks = self._rows.reshape(2, tiles.n_blocks, block_size, -1)
        self._sides = self._rows.reshape(2, -1, 2 * self._width)
        start = np.random.default_rng([seed, 0]).random((2, n_words, dim + 2), np.float32)
        self._sides[:, self._places, : dim + 2] = (start - 0.5) / dim
        self._sides[0, :, dim + 1] = self._sides[1, :, dim] = self._rows[:, self._width :] = 1
        self._last_epoch = self._rows.copy()
        #: Each epoch's cost: half the objective over the non-zeros, summed while the rows move.
        self.costs: list[float] = []

    def parameters(self) -> dict[str, Floats]:
        """Return x, y, b and c, in the vocabulary's order."""
        dim = self._dim
        words, contexts = self._sides[:, self._places, : dim + 2]
        return {
            "word_vectors": words[:, :dim].copy(),
            "context_vectors": contexts[:, :dim].copy(),
            "word_bias": words[:, dim].copy(),
            "context_bias": contexts[:, dim + 1].copy(),
        }

    def _pass(
        self, rounds: Any, learn: bool, workers: ThreadPool, advance: progress.Advance
    ) -> float:
        n_blocks = self._tiles.n_blocks
        rates = np.full((2, self._dim + 2), self.rate)
        rates[:, -2:] = np.eye(2)  # a bias steps at rate 1, and the constant beside it not at all
        lanes = padded(rates)
        sums = np.zeros(n_blocks)
        for offset in rounds:

            def visit(block: int, offset: int = offset) -> None:
                rows = self._blocks[0, block], self._blocks[1, block ^ offset]
                sums[block] += _update(self._tiles.at(block, block ^ offset), *rows, lanes, learn)

            workers.each(visit, range(n_blocks))
            advance(1)
        return float(sums.sum())

    def objective(self, workers: ThreadPool) -> float:
        """Return the objective at the present parameters."""
        return self._pass(range(self._tiles.n_blocks), False, workers, lambda _: None)

    def run(self, n_epochs: int, checkpoint: Checkpoint, workers: ThreadPool) -> None:
        """Train until ``n_epochs`` are done. An epoch that diverges is taken again, more gently."""
        checkpoint.restore(self._restore)
        n_blocks = self._tiles.n_blocks
        with (
            checkpoint.saving(self._export),
            progress.task("Training", n_epochs * n_blocks) as bar,
        ):
            bar(len(self.costs) * n_blocks)
            while len(self.costs) < n_epochs:
                rng = np.random.default_rng([self._seed, 1, len(self.costs)])
                rounds = rng.permutation(n_blocks)
                cost = self._pass(rounds.tolist(), True, workers, bar) / 2 / self._tiles.n_records
                if self._has_diverged(cost):
                    self._undo_epoch()
                    bar(-n_blocks)
                    continue
                with uninterrupted():
                    self._last_epoch[:] = self._rows
                    self.costs.append(cost)
                progress.remark(f"Epoch {len(self.costs)}: cost {cost:.5f}")
                (checkpoint.save if len(self.costs) == 1 else checkpoint.save_if_due)()

    def _has_diverged(self, cost: float) -> bool:
        values, sums = self._rows[:, : self._width], self._rows[:, self._width :]
        bounded = values.min() > -_LARGEST_VALUE and values.max() < _LARGEST_VALUE
        max_cost = 2 * self.costs[-1] + 1 if self.costs else math.inf
        return not (bounded and math.isfinite(sums.max()) and cost < max_cost)

    def _undo_epoch(self) -> None:
        if self.rate < _MIN_RATE:
            raise LatentiaError(
                f"Training diverges in epoch {len(self.costs) + 1}, even at a learning rate of "
                f"{self.rate:g}. Scale the counts to ordinary sizes."
            )
        self.rate = min(self.rate / 4, math.sqrt(self.rate))
        self._rows[:] = self._last_epoch
        warn(f"Epoch {len(self.costs) + 1} diverged. Taking it again at a rate of {self.rate:g}.")

    def _export(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        return flatten(_Progress(self.costs, self.rate), {}), {"rows": self._last_epoch}

    def _restore(self, state: dict[str, Any], arrays: dict[str, Floats]) -> None:
        self._rows[:] = self._last_epoch[:] = arrays["rows"].reshape(self._rows.shape)
        saved = msgspec.convert(state, _Progress)
        self.costs, self.rate = saved.costs, saved.rate
        progress.remark(f"Resuming after epoch {len(self.costs)}.")


@kernel
def _update(records: Any, words: Floats, contexts: Floats, rates: Floats, learn: bool) -> float:
    """Return the records' share of the objective and, if ``learn``, take a step for each."""
    width, objective = rates.shape[1], 0.0
    for number in range(len(records)):
        record, later = records[number], records[min(number + _PREFETCH_DISTANCE, len(records) - 1)]
        i, j = 2 * width * record.row, 2 * width * record.column
        product = fill(0)
        for k in range(0, width, WIDTH):
            for half in (k, width + k):
                prefetch(words, 2 * width * later.row + half)
                prefetch(contexts, 2 * width * later.column + half)
            product = product + load(words, i + k) * load(contexts, j + k)
        error = total(product) - record.log
        objective += record.weight * error * error
        slope = fill(-record.weight * error)
        for k in range(0, width if learn else 0, WIDTH):
            x, y = load(words, i + k), load(contexts, j + k)
            x_sum, y_sum = load(words, i + width + k), load(contexts, j + width + k)
            x_step, y_step = slope * (y * load(rates, k)), slope * (x * load(rates, width + k))
            store(words, i + k, x + x_step * inverse_root(x_sum))
            store(contexts, j + k, y + y_step * inverse_root(y_sum))
            store(words, i + width + k, x_sum + x_step * x_step)
            store(contexts, j + width + k, y_sum + y_step * y_step)
    return objective
