"""Sum a sentence's probability over every code, where the codes are few."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.sentences.bounds.target import Target
from latentia.sentences.latents.codes import Codes

_PAIRS_AT_ONCE = 1 << 22  # of a sentence and a code


def _log_sums(target: Target, tokens: Tensor, codes: Codes) -> Tensor:
    n_tuples = codes.count**target.n_latents
    sums = []
    places = codes.count ** torch.arange(target.n_latents, device=target.device)[:, None]
    for own in tokens.split(max(1, _PAIRS_AT_ONCE // n_tuples)):
        pairs = torch.arange(len(own) * n_tuples, device=target.device)
        logs = [
            target.log_joint(own[some // n_tuples], codes.numbered(some // places % codes.count))
            for some in pairs.split(target.max_rows(tokens.shape[1]))
        ]
        sums.append(torch.cat(logs).view(len(own), -1).logsumexp(1))
    return torch.cat(sums)


def summed(target: Target, limit: Callable[[Codes], int]) -> tuple[Floats, Floats]:
    """Return each sentence's log probability, and the terms in its sum.

    Both are 0 where the codes cannot be listed, or would take more terms than their ``limit``.
    """
    logs, counts = np.zeros((2, len(target.sentences)))
    groups = []
    for rows in target.sentences.by_length(lambda _: 4096):
        space = target.space(tokens := target.tokens(rows))
        codes = space.codes
        if codes and space.is_listed and codes.count**target.n_latents <= limit(codes):
            groups.append((rows, tokens, codes))
    if not groups:
        return logs, counts
    with progress.task("Summing", sum(len(rows) for rows, *_ in groups)) as advance:
        for rows, tokens, codes in groups:
            logs[rows] = _log_sums(target, tokens, codes).cpu().numpy()
            counts[rows] = codes.count**target.n_latents
            advance(len(rows))
    return logs, counts
