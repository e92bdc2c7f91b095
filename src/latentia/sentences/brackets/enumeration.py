"""Sum a sentence's probability over every code, where the codes are few."""

from dataclasses import replace

import numpy as np
import torch

from latentia.core import progress
from latentia.core.arrays import Integers
from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate
from latentia.sentences.brackets.proposals import Proposal
from latentia.sentences.latents.codes import Codes

_ROUNDING = 1e-6  # nats a token, on each side: the model's own arithmetic is float32
_PAIRS_AT_ONCE = 1 << 22  # of a sentence and a code


def _log_sums(proposal: Proposal, codes: Codes) -> torch.Tensor:
    n_latents, device = proposal.target.n_latents, proposal.target.device
    n_tuples = codes.count**n_latents
    sums = []
    places = codes.count ** torch.arange(n_latents, device=device)[:, None]
    every_row = torch.arange(len(proposal.tokens), device=device)
    for rows in every_row.split(max(1, _PAIRS_AT_ONCE // n_tuples)):
        pairs = torch.arange(len(rows) * n_tuples, device=device)
        logs = [
            proposal.log_joint(rows[some // n_tuples], codes.numbered(some // places % codes.count))
            for some in pairs.split(proposal.max_rows)
        ]
        sums.append(torch.cat(logs).view(len(rows), -1).logsumexp(1))
    return torch.cat(sums)


def bracket(groups: list[tuple[Integers, Proposal]], codes: Codes, known: Estimate) -> Bracket:
    """Return the exact figure, between bounds that allow for rounding alone."""
    logs, margins = np.zeros((2, len(known.per_document)))
    with progress.task("Summing", len(logs)) as advance:
        for rows, proposal in groups:
            logs[rows] = _log_sums(proposal, codes).cpu().numpy()
            margins[rows] = _ROUNDING * proposal.tokens.shape[1]
            advance(len(rows))
    count = codes.count ** groups[0][1].target.n_latents
    seen = known.details | {"n_samples": count, "effective_sample_size": count}
    seen |= {"tail_index": 0.0, "n_unresolved": 0}
    exact = replace(known, per_document=logs, method="exact", details=seen)
    lower = replace(exact, per_document=logs - margins, kind="lower_bound")
    return Bracket(lower, replace(exact, per_document=logs + margins, kind="upper_bound"), exact)
