"""Sum a model's probabilities over its vocabulary, at one state.

``log_prob`` gives one word for each pass through the output layer, so the plain sum of a flat
softmax costs V². But such a layer forms all V logits on the way. They are traced in one call,
held against ``log_prob`` on a few hundred words, and then stand in for the other words.
"""

import torch
from torch import Tensor

from latentia.sentences.nn.network import LatentDecoder, Network
from latentia.sentences.probes.outputs import Trace, rounding

_CHECKED = 48  # words of each sort
_SAME = 1e-3  # nats, by which traced logits may be off for a code
_AGREEING = 0.95  # the share of the checked words at which traced logits must be right


def _log_probs(model: LatentDecoder, state: Tensor, words: Tensor, max_rows: int) -> Tensor:
    parts = []
    for some in words.split(max_rows):
        copies = state.expand(len(some), 1, *state.shape).contiguous()
        parts.append(model.log_prob(copies, some[:, None])[:, 0])
    return torch.cat(parts)


def in_full(model: LatentDecoder, state: Tensor, max_rows: int) -> float:
    """Return the log of the sum, from every word's ``log_prob``."""
    every_word = torch.arange(model.vocabulary_size, device=state.device)
    return float(_log_probs(model, state, every_word, max_rows).double().logsumexp(0))


def _candidates(model: LatentDecoder, state: Tensor, word: Tensor) -> list[Tensor]:
    """Return rows that may be the logits, the likeliest first."""
    if isinstance(model, Network):
        return [model.output.every_word(state[None], model.embedding)[0].double()]

    def logits(values: Tensor) -> Tensor | None:
        is_row = values.ndim and values.numel() == max(values.shape) >= model.vocabulary_size
        return values.flatten()[: model.vocabulary_size].double().clone() if is_row else None

    with Trace(logits, of_results=True) as trace:
        _log_probs(model, state, word, 1)
    return [each for row in trace.kept[::-1] for each in (row, row.log())]


def from_logits(
    model: LatentDecoder, state: Tensor, frequent: Tensor, max_rows: int
) -> float | None:
    """Return the log of the sum, or None if the model forms no row that fits its ``log_prob``.

    The words checked are random ones, the likeliest, the data's most ``frequent``, and those at
    either end of the vocabulary, where marks and padding get special treatment.
    """
    size = model.vocabulary_size
    if not (candidates := _candidates(model, state, frequent[:1])):
        return None
    ends = torch.arange(-_CHECKED // 2, _CHECKED // 2, device=state.device) % size
    drawn = torch.randint(size, [2 * _CHECKED], device=state.device)
    likeliest = candidates[0].nan_to_num(-torch.inf).topk(_CHECKED).indices
    words = torch.cat([ends, drawn, likeliest, frequent[:_CHECKED]]).unique()
    found = _log_probs(model, state, words, max_rows)
    for logits in candidates:
        guess = logits + (found - logits[words]).nanmedian()
        agrees = torch.isclose(guess[words], found.double(), 0, 3 * rounding(found))
        if agrees.double().mean() >= _AGREEING:
            return float(guess.index_copy(0, words, found.double()).logsumexp(0))
    return None


def every_word(model: LatentDecoder, states: Tensor, max_rows: int) -> Tensor:
    """Return every word's log probability [B, V] at states [B, H], up to a constant for each."""
    size, n_rows = model.vocabulary_size, len(states)

    def at(words: Tensor) -> Tensor:
        return model.log_prob(states[:, None], words[:, None])[:, 0].double()

    def logits(values: Tensor) -> Tensor | None:
        is_table = values.ndim > 1 and values.numel() == n_rows * values.shape[-1] >= n_rows * size
        return values.reshape(n_rows, -1)[:, :size].double().clone() if is_table else None

    first = torch.zeros(n_rows, dtype=torch.int64, device=states.device)
    with Trace(logits, of_results=True) as trace:
        at(first)
    traced = trace.kept[::-1] if n_rows * size > max_rows else []  # or one call gives them all
    table: Tensor
    for table in (each for kept in traced for each in (kept, kept.log())):
        words = torch.stack([table.argmax(1), table.median(1).indices, first + size - 1])
        offsets = torch.stack([at(each) - table.gather(1, each[:, None])[:, 0] for each in words])
        if ((offsets - offsets[0]).abs().nan_to_num(0) < _SAME).all() and not table.isnan().any():
            return table
    words = torch.arange(size, device=states.device)
    pairs = torch.arange(n_rows * size, device=states.device).split(max_rows)
    logs = [model.log_prob(states[some // size, None], words[some % size, None]) for some in pairs]
    return torch.cat(logs).view(n_rows, size).double()
