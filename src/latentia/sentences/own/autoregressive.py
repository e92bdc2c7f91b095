"""Score text under any model that predicts one token at a time.

    p(text)  ≥  p(t_1…t_n, end)  =  Π_i softmax(logits after t_1…t_(i−1))[t_i]

The two are equal where no other tokens spell the same text. Subwords can spell most texts in many
ways, and the model gives each some probability, so the one that is scored is a lower bound. Token
ids are scored exactly, as they are given.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy.special import softmax

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.compute.failures import is_out_of_memory
from latentia.core.errors import LatentiaError, UnsupportedModelError
from latentia.core.estimate import Estimate, Event
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.sentences.data import Sentences
from latentia.sentences.own import walks
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.own.texts import Texts
from latentia.sentences.probes.findings import Fault, Findings

_READING = ("end_id", "encode", "decode")  # what it takes to score text as text
_PROBED_TEXTS, _PROBED_TOKENS = 4, 64
_SAME = 1e-3  # in total variation, between two predictions that differ only by rounding
_ROWS_AT_ONCE = 64

_RANDOM = Fault("Two calls gave different logits. Turn dropout off, as eval() does.")
_LATER = Fault(
    "A prediction changes when later tokens are cut off, so its figure is no probability. "
    "Row t of the logits may see ids[:t] only. If rounding is the cause, use float32."
)
_REPEATING, _LOOKING = "the same logits twice", "current and later tokens"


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
    except (AttributeError, TypeError) as error:
        raise UnsupportedModelError(
            f"logits failed on a list of ids ({error}). Only logits(ids) is supported, which "
            "takes one text's ids as a Python list."
        ) from error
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
    if not 0 <= min(both := [*ids, getattr(model, "end_id", 0)]) <= max(both) < rows.shape[1]:
        raise LatentiaError(f"A token id lies outside the {rows.shape[1]:,} columns of the logits.")
    if not np.isfinite(rows.max(axis=1)).all():
        raise LatentiaError("logits gave NaN or infinity. Only −inf may stand in some of a row.")
    return rows if rows.dtype == np.float32 else rows.astype(np.float64)


def _faults(model: Autoregressive, ids: list[int]) -> Iterator[Fault]:
    """See whether the predictions are random, or change when later tokens are cut off."""
    whole = softmax(_logits(model, ids), axis=1)

    def differs(n_kept: int) -> bool:
        part = softmax(_logits(model, ids[:n_kept]), axis=1)
        return bool(np.abs(part - whole[: n_kept + 1]).sum(axis=1).max() / 2 > _SAME)

    if differs(len(ids)):
        yield _RANDOM
    elif any(map(differs, {0, len(ids) // 2, max(0, len(ids) - 1)})):
        yield _LATER


def _log_probability(model: Autoregressive, ids: list[int]) -> float:
    rows, total = _logits(model, ids[:-1]), 0.0
    if ids[-1] >= rows.shape[1]:
        raise LatentiaError(f"A token id lies outside the {rows.shape[1]:,} columns of the logits.")
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some, chosen = rows[start : start + _ROWS_AT_ONCE], ids[start : start + _ROWS_AT_ONCE]
        some = some - some.max(axis=1, keepdims=True)
        sums = np.exp(some).sum(axis=1, dtype=np.float64)
        total += float((some[np.arange(len(some)), chosen] - np.log(sums)).sum())
    return total


@contextmanager
def _in_document(name: object) -> Iterator[None]:
    try:
        yield
    except LatentiaError as error:
        raise type(error)(f"document {name}: {error}") from error


@dataclass(frozen=True)
class _Encoded:
    """Each document's name and ids. ``end`` is the mark that ends them all, if there is one."""

    documents: Sequence[tuple[object, list[int]]]
    lengths: Floats
    event: Event
    end: int | None
    is_exact: bool
    #: The ids, where they and not a text are what is scored.
    given: Sentences | None = None


class LeftToRight(OwnModel[Autoregressive]):
    """Scores each text and its end. Nothing is cut, and nothing is skipped."""

    description = "an autoregressive model"
    members = ("logits",)
    scoring = ScoringSpec(("exact",))
    probes = (_REPEATING, _LOOKING)

    def _read(self, data: Any) -> _Encoded:
        model = self.model
        missing = [name for name in _READING if not hasattr(model, name)]
        if not isinstance(data, Texts | Sentences):
            data = Texts.of(data) or data
        if not isinstance(data, Texts):
            return self._read_ids(data)
        if missing and hasattr(model, "encode_text"):
            return self._read_ids(data.texts)
        if missing:
            raise LatentiaError(f"To read text, {self.name} needs {', '.join(missing)}.")
        documents: list[tuple[object, list[int]]] = []
        for name, text in zip(data.names, data.texts, strict=True):
            with _in_document(name):
                documents.append((name, [*_encoded(model, text), model.end_id]))
        is_exact = bool(getattr(model, "one_encoding", False))
        return _Encoded(documents, data.lengths, data.event, model.end_id, is_exact)

    def _read_ids(self, data: Any) -> _Encoded:
        given = Sentences.of_model(self.model, data)
        documents = [ids.tolist() for ids in np.split(given.ids, given.starts[1:-1])]
        named, lengths = list(enumerate(documents)), given.lengths.astype(float)
        return _Encoded(named, lengths, given.event, given.end_mark, True, given)

    def read(self, data: Any) -> Sentences:
        """Return the model's own ids for the documents, with the end mark of a text."""
        read = self._read(data)
        if read.given is not None:
            return read.given
        size = _logits(self.model, []).shape[1]
        return Sentences.of_numbers([ids for _, ids in read.documents], size)

    def lengths(self, data: Any) -> Floats:
        """Return the tokens in each document: for a text, its words and its end."""
        return self._read(data).lengths

    def probe(self, data: Any, options: ScoringOptions) -> Findings:
        """Probe the starts of the longest documents."""
        findings = Findings()
        longest = sorted(self._read(data).documents, key=lambda each: -len(each[1]))
        for name, ids in longest[:_PROBED_TEXTS]:
            with _in_document(name):
                findings.add(*_faults(self.model, ids[:-1][:_PROBED_TOKENS]))
        if _RANDOM in findings.faults:
            findings.skip("the output is random", _LOOKING)
        return findings

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the probability of each document's tokens."""
        read = self._read(data)
        logs = np.zeros(len(read.documents))
        with progress.task("Scoring", len(logs)) as advance:
            for row, (name, ids) in enumerate(read.documents):
                with _in_document(name):
                    logs[row] = _log_probability(self.model, ids)
                advance(1)
        details = {"n_own_tokens": sum(len(ids) for _, ids in read.documents)}
        if read.is_exact:
            return Estimate(logs, "exact", "exact", read.event, details=details)
        return Estimate(logs, "lower_bound", "one_segmentation", read.event, details=details)

    def code(self, data: Any, method: str, options: ScoringOptions) -> walks.Code:
        """Send each token under the prediction from those before it, a call for each."""
        read = self._read(data)

        def predict(tokens: Integers) -> Floats:
            last = _logits(self.model, tokens[0].tolist())[-1:]
            return np.asarray(softmax(last.astype(np.float64), axis=1))

        def walk(length: int, _: Integers) -> walks.Walk:
            return walks.left_to_right(predict, 1, length if read.end is None else None, read.end)

        batches = [
            walks.Batch(np.array([ids]), partial(walk, len(ids))) for _, ids in read.documents
        ]
        event = replace(read.event, length_given=read.end is None)
        return walks.Code(event, "exact" if read.is_exact else "one_segmentation", batches)
