"""Samplers that choose the next place from what is revealed so far.

Such a sampler reaches each text by one order only, so that order's probability is its exact
likelihood. It is another model than the one whose order is random, and may be better or worse.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import entr

from latentia.core.arrays import Floats, Integers
from latentia.sentences.masked import blocks
from latentia.sentences.masked.network import Network

_TIE = 1e-6  # merits that are this near differ by rounding, and the leftmost place wins


def _margin(chances: Floats) -> Floats:
    two = np.partition(chances, max(0, chances.shape[1] - 2), axis=1)[:, -2:]
    return np.asarray(two[:, -1] - two[:, 0])


#: The samplers with one order in a block, as the direction that they go in.
_DIRECTIONS = {"left_to_right": 1, "right_to_left": -1}
#: The others, as the merit of a place, from its predicted probabilities.
_MERITS: dict[str, Callable[[Floats], Floats]] = {
    "most_confident": lambda chances: chances.max(axis=1),
    "largest_margin": _margin,
    "least_entropy": lambda chances: -entr(chances).sum(axis=1),
}
#: What each one does, the cheapest first.
SAMPLERS = {
    "left_to_right": "goes left to right",
    "right_to_left": "goes right to left",
    "most_confident": "reveals the most confident place first",
    "largest_margin": "reveals first the place whose best word leads by most",
    "least_entropy": "reveals the place of least entropy first",
}


def spans(network: Network, length: int) -> list[range]:
    """Return the places of each block of a text."""
    size = network.block_size or length
    return [range(start, min(start + size, length)) for start in range(0, length, size)]


def steps(network: Network, tokens: Integers, sampler: str) -> Iterator[tuple[Integers, Floats]]:
    """Yield each text's next place, and its log probabilities there, [texts, columns].

    Only the places already yielded are read, so a caller may fill ``tokens`` in as it goes.
    """
    hidden = np.ones(tokens.shape, bool)
    texts = np.arange(len(tokens))
    for span in spans(network, tokens.shape[1]):
        for fixed in span[:: _DIRECTIONS.get(sampler, 1)]:
            offered = np.zeros_like(hidden)
            offered[:, span if sampler in _MERITS else fixed] = True
            offered &= hidden
            logs = network.predictions(tokens, hidden, offered)
            merits = _MERITS[sampler](np.exp(logs)) if sampler in _MERITS else np.zeros(len(logs))
            merits = merits.reshape(len(tokens), -1)
            chosen = (merits >= merits.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
            chosen += texts * merits.shape[1]
            places = np.nonzero(offered)[1][chosen]
            yield places, logs[chosen].astype(np.float64)
            hidden[texts, places] = False


def _in_one_order(network: Network, tokens: Integers, direction: int) -> Floats:
    """Score a known order, whose steps need not wait for each other."""
    logs = np.zeros(len(tokens))
    for group in blocks.of_table(network, tokens, np.arange(len(tokens)), network.block_size):
        ranks = np.tile(np.arange(group.size)[::direction], (len(group), 1, 1))
        np.add.at(logs, group.sentences, group.in_orders(ranks)[:, 0])
    return logs


def log_probabilities(network: Network, tokens: Integers, sampler: str) -> Floats:
    """Return the chance that a sampler gives each of some texts, which one call can take."""
    if sampler in _DIRECTIONS:
        return _in_one_order(network, tokens, _DIRECTIONS[sampler])
    logs, texts = np.zeros(len(tokens)), np.arange(len(tokens))
    for places, predicted in steps(network, tokens, sampler):
        logs += predicted[texts, tokens[texts, places]]
    return logs
