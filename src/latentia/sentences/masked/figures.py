"""Each figure of a masked model, with its kind and the model that it is of.

Blocks are summed exactly where that is cheap. The others are sampled, each apart, since the errors
of their logs then add, where those of a whole text's weights would multiply.
"""

import math
from dataclasses import replace

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.brackets import sampling
from latentia.core.brackets.bounds import Bounds
from latentia.core.brackets.interface import Budget, Sampled
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, option
from latentia.core.estimate import Estimate
from latentia.sentences.data import Sentences
from latentia.sentences.masked import blocks, samplers, search, subsets
from latentia.sentences.masked.blocks import Blocks
from latentia.sentences.masked.network import Network
from latentia.sentences.masked.runs import OrderRuns

#: The orders for a block, unless the caller says.
_ELBO_ORDERS, _PARTICLES = 10, 64
_N_RUNS = 4  # that the particles are shared among, to show their error
_CHEAP_LOGITS = 1 << 27  # a few seconds of a small model, which an exact figure is worth
_BLOCKS_AT_ONCE = 32  # between two steps of the progress bar
_ORDERS_A_TURN = 4  # of a search's budget, for each turn by which it may move a token


def model_of(network: Network, method: str) -> str:
    """Say which of a network's models a method's figure is of."""
    size = network.block_size
    within = f" within blocks of {size:,}" if size else ""
    told = ", with the share that is hidden as its time" if network.takes_time else ""
    if method == "pseudo_likelihood":
        return "no model, since each token is predicted from all the others"
    if size == 1:
        return f"the model that goes left to right{told}"
    if method == "best_order":
        return f"no model, since the order{within} is chosen by looking at the text"
    if method in samplers.SAMPLERS:
        return f"the sampler that {samplers.SAMPLERS[method]}{within}{told}"
    return f"the model whose order is uniformly random{within}{told}"


class Scorer:
    """Sentences under a running network, and their figures. Nothing here probes for faults."""

    def __init__(self, network: Network, sentences: Sentences, rng: np.random.Generator) -> None:
        self._network, self._sentences, self._rng = network, sentences, rng
        self._groups = blocks.of_sentences(network, sentences, network.block_size)

    def _exact(self, logs: Floats, method: str) -> Estimate:
        data, model = self._sentences, model_of(self._network, method)
        return Estimate(logs, "exact", method, data.event, data.n_unknown, model=model)

    def _by_sentence(self, groups: list[Blocks], logs: Floats) -> Floats:
        """Add up values that follow the groups' blocks."""
        rows = np.concatenate([np.empty(0, np.int64), *(each.sentences for each in groups)])
        return np.bincount(rows, logs, len(self._sentences)).astype(np.float64)

    def _largest_summed(self, n_orders: int, is_generous: bool) -> int:
        """Return the size up to which a sum costs no more than so many orders, or little anyway."""
        sizes = range(1, subsets.MAX_SIZE + 1)
        costs = np.zeros(subsets.MAX_SIZE + 1)
        for each in self._groups:
            if each.size in sizes:
                costs[each.size] += len(each) * 2.0**each.size * each.tokens.shape[1]
        is_cheap = is_generous & (costs.cumsum() * self._network.vocabulary_size <= _CHEAP_LOGITS)
        return max(size for size in sizes if 2**size - 1 <= n_orders * size or is_cheap[size])

    def _summed(self, largest: int) -> tuple[subsets.Sums, list[Blocks]]:
        """Return each sentence's sums over its blocks up to a size, and the larger blocks."""
        small = [each for each in self._groups if each.size <= largest]
        n_passes = sum(len(each) * (2**each.size - 1) for each in small)
        with progress.task("Summing", n_passes) as advance:
            found = np.hstack([np.empty((4, 0)), *(subsets.sums(each, advance) for each in small)])
        sums = subsets.Sums(*(self._by_sentence(small, each) for each in found))
        return sums, [each for each in self._groups if each.size > largest]

    def exact(self) -> Estimate:
        """Sum over every order."""
        if too_large := [each for each in self._groups if each.size > subsets.MAX_SIZE]:
            size, row = too_large[0].size, too_large[0].sentences[0]
            raise LatentiaError(
                f"Sentence {row} has {size:,} tokens in one block, and its exact sum would take "
                f"2^{size} passes of the model. The limit is {subsets.MAX_SIZE} tokens. Take a "
                f"bracket, or use {option('method', 'auto')}."
            )
        return self._exact(self._summed(subsets.MAX_SIZE)[0].likelihood, "exact")

    def likelihood(self, n_samples: int | None, may_sum: bool) -> Estimate:
        """Return the log of an unbiased estimate, or the exact figure if every block is summed."""
        n_orders = n_samples or _PARTICLES
        largest = self._largest_summed(n_orders, n_samples is None) if may_sum else 1
        sums, large = self._summed(largest)
        if not large:
            return self._exact(sums.likelihood, "exact")
        runs, n_runs = OrderRuns(large, self._rng, may_sum=False), min(_N_RUNS, n_orders)
        runs.adapt(np.full(len(runs.lengths), float(n_orders)))
        logs, effective = runs.draw(np.full(len(runs.lengths), n_orders // n_runs), n_runs)
        found, error = logs[0], math.nan
        if n_runs > 1:
            bounds = Bounds.of(logs, effective)
            found, error = bounds.lower, math.sqrt(bounds.variances.sum())
        estimate = self._exact(sums.likelihood + self._by_sentence(large, found), "particle")
        details = {"n_samples": n_orders // n_runs * n_runs}
        return replace(estimate, kind="lower_bound", standard_error=error, details=details)

    def bracket(self, budget: Budget, may_sum: bool) -> Bracket:
        """Bound the likelihood from both sides."""
        first = min(budget.first_samples or OrderRuns.first_samples, budget.max_samples or math.inf)
        is_generous = not (budget.max_seconds or budget.max_samples)  # a sum cannot be cut short
        sums, large = self._summed(self._largest_summed(int(first), is_generous) if may_sum else 1)
        if not large:
            return Bracket.of_exact(self._exact(sums.likelihood, "exact"))
        runs = OrderRuns(large, self._rng, may_sum)
        rows = np.arange(len(runs.lengths))
        each = sampling.bracket(Sampled(self._exact(0.0 * rows, "particle"), rows, runs), budget)

        def whole(logs: Floats) -> Floats:
            return sums.likelihood + self._by_sentence(large, logs)

        if not np.isnan(runs.summed).any():
            return Bracket.of_exact(self._exact(whole(runs.summed), "exact"))
        return each.map(lambda side: replace(side, per_document=whole(side.per_document)))

    def _mirrored(self, group: Blocks, n_pairs: int) -> Floats:
        """Return log p(x | σ) for random orders and their reverses, [blocks, pairs, 2]."""
        ranks = self._rng.random((len(group), n_pairs, group.size)).argsort(axis=2)
        both = np.stack([ranks, group.size - 1 - ranks], axis=2).reshape(len(group), -1, group.size)
        return group.in_orders(both).reshape(len(group), n_pairs, 2)

    def elbo(self, n_samples: int | None) -> Estimate:
        """Return the mean over orders of log p(x | σ), which masked diffusion is trained on.

        An order and its reverse put each pair of places both ways round, so much of their noise
        cancels. ``order_error`` is the standard error that one order for each block would have.
        """
        n_pairs = -(-(n_samples or _ELBO_ORDERS) // 2)
        sums, large = self._summed(self._largest_summed(2 * n_pairs, n_samples is None))
        found: list[Floats] = [np.empty((0, n_pairs, 2))]
        with progress.task("Scoring", sum(len(each) * each.size for each in large)) as advance:
            for group in large:
                for part in group.parts(_BLOCKS_AT_ONCE):
                    found.append(self._mirrored(group[part], n_pairs))
                    advance(len(group[part]) * group.size)
        draws = np.concatenate(found)
        error = math.nan if large else 0.0
        with np.errstate(invalid="ignore"):  # the log of an impossible order has no variance
            variance = sums.variance.sum() + draws.var(axis=(1, 2), ddof=1).sum()
            if n_pairs > 1:
                error = math.sqrt(draws.mean(axis=2).var(axis=1, ddof=1).sum() / n_pairs)
        logs = sums.elbo + self._by_sentence(large, draws.mean(axis=(1, 2)))
        details = {"n_samples": 2 * n_pairs if large else 0, "order_error": math.sqrt(variance)}
        estimate = self._exact(logs, "elbo")
        return replace(estimate, kind="lower_bound", standard_error=error, details=details)

    def best_order(self, n_samples: int | None) -> Estimate:
        """Return the probability under each text's best order, or under the best one found."""
        n_orders = n_samples or _PARTICLES
        sums, large = self._summed(self._largest_summed(n_orders, n_samples is None))
        logs, details = sums.best_order, {}
        if large:
            each = [group[part] for group in large for part in group.parts(1)]
            reach, found = -(-n_orders // _ORDERS_A_TURN), np.zeros(len(each))
            with progress.task("Searching", len(each)) as advance:
                for number, block in enumerate(each):
                    found[number] = search.best_order(block, reach, self._rng)
                    advance(1)
            logs, details = logs + self._by_sentence(large, found), {"n_searched": len(each)}
        return replace(self._exact(logs, "best_order"), kind="not_a_bound", details=details)

    def _tables(self) -> list[tuple[Integers, Integers]]:
        groups = self._sentences.by_length(self._network.max_rows)
        return [(rows, self._sentences.table(rows)) for rows in groups]

    def pseudo_likelihood(self) -> Estimate:
        """Return Π p(x_i | all the rest of the text), whatever the blocks."""
        logs = np.zeros(len(self._sentences))
        with progress.task("Scoring", len(self._sentences.ids)) as advance:
            for rows, tokens in self._tables():
                (whole,) = blocks.of_table(self._network, tokens, rows, None)
                owners, places = np.divmod(np.arange(tokens.size), whole.size)
                found = whole.conditionals(owners, places[:, None] != np.arange(whole.size))
                logs[rows] = found.reshape(len(rows), -1).sum(axis=1)
                advance(tokens.size)
        return replace(self._exact(logs, "pseudo_likelihood"), kind="not_a_bound")

    def sampler(self, name: str) -> Estimate:
        """Return the exact likelihood of a sampler."""
        logs = np.zeros(len(self._sentences))
        with progress.task("Scoring", len(self._sentences.ids)) as advance:
            for rows, tokens in self._tables():
                logs[rows] = samplers.log_probabilities(self._network, tokens, name)
                advance(tokens.size)
        return self._exact(logs, name)
