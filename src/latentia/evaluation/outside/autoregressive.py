"""Score text under any model that predicts one token at a time.

    p(text)  ≥  p(t_1…t_n, end)  =  Π_i softmax(logits after t_1…t_(i−1))[t_i]

The two are equal where no other tokens spell the same text. Subwords can spell most texts in many
ways, and the model gives each some probability, so the one that is scored is a lower bound.
"""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy.special import softmax

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.compute.failures import is_out_of_memory
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.evaluation.outside.target import Target

MEMBERS = ("end_id", "encode", "decode", "logits")
_PROBED_TEXTS, _PROBED_TOKENS = 4, 64
_SAME = 1e-3  # in total variation, between two predictions that differ only by rounding
_ROWS_AT_ONCE = 64


@runtime_checkable
class Autoregressive(Protocol):
    """A language model. One with a single way to spell each text sets ``one_encoding = True``."""

    end_id: int

    def encode(self, text: str) -> Sequence[int]:
        """Return a text's token ids, with no start mark and no end mark."""

    def decode(self, ids: list[int]) -> str:
        """Undo :meth:`encode`."""

    def logits(self, ids: list[int]) -> Any:
        """Return an array or a tensor [len(ids) + 1, V]. Row t has seen ``ids[:t]`` only."""


def _encoded(model: Autoregressive, text: str) -> list[int]:
    ids = [int(each) for each in model.encode(text)]
    if model.end_id in ids:
        raise LatentiaError(
            "encode gives the end mark among its ids. Leave the marks out, and encode a text that "
            "spells one as plain text."
        )
    if (back := model.decode(ids)) != text:
        pairs = enumerate(zip(text, back, strict=False))
        same = next((n for n, (a, b) in pairs if a != b), min(len(text), len(back)))
        near = slice(max(0, same - 20), same + 20)
        raise LatentiaError(
            f"{text[near]!r} is encoded as {back[near]!r}, so the model would score another text. "
            "Give it an encoding that loses nothing, or change the text for every model."
        )
    return ids


def _logits(model: Autoregressive, ids: list[int]) -> Floats:
    try:
        found = model.logits(list(ids))
    except (IndexError, RuntimeError, ValueError) as error:
        if is_out_of_memory(error):
            raise LatentiaError(
                f"The model ran out of memory on {len(ids):,} tokens. Use shorter documents, or a "
                "device with more."
            ) from error
        raise LatentiaError(
            f"logits failed on {len(ids):,} tokens ({error}). If that is more than the model can "
            "read, use shorter documents."
        ) from error
    rows = np.asarray(found.detach().cpu().float() if hasattr(found, "detach") else found)
    if rows.ndim != 2 or len(rows) != len(ids) + 1:
        raise LatentiaError(
            f"logits gave the shape {list(rows.shape)} for {len(ids):,} tokens. Give a row for the "
            "first token, and one after each token."
        )
    if not 0 <= min(both := [*ids, model.end_id]) <= max(both) < rows.shape[1]:
        raise LatentiaError(f"A token id lies outside the {rows.shape[1]:,} columns of the logits.")
    if not np.isfinite(rows.max(axis=1)).all():
        raise LatentiaError("logits gave NaN or infinity. Only −inf may stand in some of a row.")
    return rows if rows.dtype == np.float32 else rows.astype(np.float64)


def _probe(model: Autoregressive, ids: list[int]) -> None:
    """Refuse a model whose predictions are random, or change when later tokens are cut off."""
    whole = softmax(_logits(model, ids), axis=1)

    def differs(n_kept: int) -> bool:
        part = softmax(_logits(model, ids[:n_kept]), axis=1)
        return bool(np.abs(part - whole[: n_kept + 1]).sum(axis=1).max() / 2 > _SAME)

    if differs(len(ids)):
        raise LatentiaError("Two calls gave different logits. Turn dropout off, as eval() does.")
    if any(map(differs, {0, len(ids) // 2, max(0, len(ids) - 1)})):
        raise LatentiaError(
            "A prediction changes when later tokens are cut off, so its figure is no probability. "
            "Row t of the logits may see ids[:t] only. If rounding is the cause, use float32."
        )


def _log_probability(model: Autoregressive, ids: list[int]) -> float:
    rows, total = _logits(model, ids), 0.0
    wanted = np.array([*ids, model.end_id])
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some, chosen = rows[start : start + _ROWS_AT_ONCE], wanted[start : start + _ROWS_AT_ONCE]
        some = some - some.max(axis=1, keepdims=True)
        sums = np.exp(some).sum(axis=1, dtype=np.float64)
        total += float((some[np.arange(len(some)), chosen] - np.log(sums)).sum())
    return total


def estimate(model: Autoregressive, target: Target) -> Estimate:
    """Return the probability of each text and its end. Nothing is cut, and nothing is skipped."""
    if target.texts is None:
        raise LatentiaError(
            "It scores whole texts. Give text, not counts, with no space inside a token, and use "
            "neither pLSA nor document completion."
        )
    encoded, logs = list[list[int]](), np.zeros(len(target.texts))
    try:
        for row, text in enumerate(target.texts):  # noqa: B007 (an error names the row)
            encoded.append(_encoded(model, text))
        for row in sorted(range(len(logs)), key=lambda n: -len(encoded[n]))[:_PROBED_TEXTS]:
            _probe(model, encoded[row][:_PROBED_TOKENS])
        with progress.task("Scoring", len(logs)) as advance:
            for row, ids in enumerate(encoded):
                logs[row] = _log_probability(model, ids)
                advance(1)
    except LatentiaError as error:
        raise LatentiaError(f"{target.name(row)}: {error}") from error
    details = {"n_own_tokens": sum(map(len, encoded)) + len(encoded)}
    if getattr(model, "one_encoding", False):
        return Estimate(logs, "exact", "exact", target.event, details=details)
    return Estimate(logs, "lower_bound", "one_segmentation", target.event, details=details)
