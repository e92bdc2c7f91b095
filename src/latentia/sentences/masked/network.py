"""Call someone's masked model, in NumPy or in PyTorch, and check what comes back."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.failures import is_out_of_memory
from latentia.core.errors import LatentiaError
from latentia.core.validation import check_int

Flags: TypeAlias = NDArray[np.bool_]

_MAX_LOGITS, _MAX_TOKENS = 1 << 24, 1 << 12  # in one call: 64 MB, and states that stay in cache
_MASK_NAMES = ("mask_id", "mask_token_id", "mask_index")


class MaskedModel(Protocol):
    """What a masked model needs. ``docs/masked-models.md`` has the members that it may add."""

    vocabulary_size: int

    def masked_logits(self, tokens: Any, hidden: Any) -> Any:
        """Return [batch, length, vocabulary], without looking at the tokens that are hidden."""


def mask_of(model: MaskedModel) -> int | None:
    """Return the id of the mask symbol, if the model names one."""
    named = (getattr(model, name, None) for name in _MASK_NAMES)
    return next((int(each) for each in named if isinstance(each, Integral)), None)


def _as_array(values: Any, source: str) -> Floats:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values if values.element_size() == 8 else values.float()
    elif not hasattr(values, "__array__"):
        raise LatentiaError(f"{source} gave {type(values).__name__}. Return an array or a tensor.")
    array = np.asarray(values)
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


class Network:
    """A masked model as a function of NumPy arrays. Call it inside :meth:`running`."""

    def __init__(
        self, model: MaskedModel, device: str | None = None, batch_size: int | None = None
    ) -> None:
        self.name = type(model).__name__
        self.vocabulary_size = check_int("vocabulary_size", model.vocabulary_size)
        block_size = getattr(model, "block_size", None)
        self.block_size = None if block_size is None else check_int("block_size", block_size)
        self.takes_time = bool(getattr(model, "takes_time", False))
        self.has_shortcut = hasattr(model, "masked_log_prob")
        self.model = model
        self._batch_size = None if batch_size is None else check_int("batch_size", batch_size)
        self._device: Any = None
        #: The ways to pass an array, of which the first call keeps the one that the model takes.
        self._forms: list[Callable[[Any], Any]] = [np.array]
        if "torch" in sys.modules:  # no model of PyTorch's exists without it
            self._use_torch(device)

    def _use_torch(self, device: str | None) -> None:
        import torch

        from latentia.sentences.nn import external

        theirs: Any = self.model
        theirs, self._device = external.on_device(theirs, device)
        self.model = theirs
        place = 0 if external.modules_of(theirs) else 1
        self._forms.insert(place, lambda array: torch.tensor(array, device=self._device))

    @contextmanager
    def running(self, n_jobs: int | None = None) -> Iterator[None]:
        """Turn dropout and gradients off, and afterwards leave the model as it was."""
        with ExitStack() as stack:
            if self._device is not None:
                import torch

                from latentia.sentences.nn import devices, external

                stack.enter_context(devices.using(self._device, n_jobs, 0))
                stack.enter_context(external.restored(self.model))
                stack.enter_context(torch.no_grad())
                for module in external.modules_of(self.model):
                    module.eval()
            yield

    def max_rows(self, length: int, by_shortcut: bool = False) -> int:
        """Return the most texts of a length in one call."""
        n_tokens = min(_MAX_TOKENS, _MAX_LOGITS // (1 if by_shortcut else self.vocabulary_size))
        return self._batch_size or max(1, n_tokens // length)

    def _time(self, hidden: Flags) -> Floats:
        """Return the share that is hidden of the first block in which any is."""
        blocks = np.arange(hidden.shape[1]) // (self.block_size or hidden.shape[1])
        inside = blocks == blocks[hidden.argmax(axis=1), None]
        return np.asarray((hidden & inside).sum(axis=1) / inside.sum(axis=1), np.float32)

    def _call(self, member: str, tokens: Integers, *flags: Flags, **named: Floats) -> Floats:
        """Give the model copies, which it is free to write on."""
        time = [self._time(flags[0])] if self.takes_time else []
        arrays = [tokens.astype(np.int64), *flags, *time]
        errors = []
        for form in self._forms:
            try:
                others = {name: form(value) for name, value in named.items()}
                found = getattr(self.model, member)(*map(form, arrays), **others)
            except LatentiaError:
                raise
            except Exception as error:
                errors.append(error)
            else:
                self._forms = [form]
                return _as_array(found, f"{self.name}.{member}")
        if any(map(is_out_of_memory, errors)):
            raise LatentiaError(
                f"{self.name} ran out of memory on {len(tokens):,} texts of {tokens.shape[1]:,} "
                "tokens. Use shorter texts, or a device with more."
            ) from errors[0]
        causes = "; then ".join(dict.fromkeys(f"{type(e).__name__}: {e}" for e in errors))
        raise LatentiaError(
            f"{self.name}.{member} failed on ids and flags of the shape {list(tokens.shape)} "
            f"({causes}). It has to take NumPy arrays or tensors, in any number of rows, as long "
            "as the texts are. If it needs the time too, set takes_time = True."
        ) from errors[0]

    def _shifted_logits(
        self, tokens: Integers, hidden: Flags, wanted: Flags, **named: Floats
    ) -> tuple[Floats, Floats]:
        """Return the wanted places' logits less their largest, and the log of each one's sum."""
        logits = self._call("masked_logits", tokens, hidden, **named)
        if logits.shape[:-1] != tokens.shape or logits.shape[-1] < self.vocabulary_size:
            raise LatentiaError(
                f"{self.name}.masked_logits gave the shape {list(logits.shape)}, not "
                f"{[*tokens.shape, self.vocabulary_size]}. Give [batch, length, vocabulary]."
            )
        rows = logits[wanted]
        if not np.isfinite(largest := rows.max(axis=1, keepdims=True)).all():
            raise LatentiaError(
                f"{self.name}.masked_logits gave NaN or infinity at a hidden place. Only −inf may "
                "stand in some of a row. Check what it does when every token is hidden."
            )
        rows -= largest
        return rows, np.log(np.exp(rows).sum(axis=1, dtype=np.float64))

    def as_given(self, tokens: Integers, hidden: Flags, wanted: Flags, **named: Floats) -> Floats:
        """Return [wanted, columns] log probabilities, with the hidden tokens left in: a probe."""
        rows, totals = self._shifted_logits(tokens, hidden, wanted, **named)
        return rows - totals[:, None].astype(rows.dtype)

    def predictions(self, tokens: Integers, hidden: Flags, wanted: Flags) -> Floats:
        """Return [wanted, columns] log probabilities from one call, which gets no hidden token."""
        return self.as_given(np.where(hidden, 0, tokens), hidden, wanted)

    def log_probabilities(self, tokens: Integers, hidden: Flags, wanted: Flags) -> Floats:
        """Return the log probability of each wanted token, from one call."""
        if not self.has_shortcut:
            rows, totals = self._shifted_logits(np.where(hidden, 0, tokens), hidden, wanted)
            return np.asarray(rows[np.arange(len(rows)), tokens[wanted]] - totals)
        logs = self._call("masked_log_prob", tokens, hidden, wanted)
        if logs.shape != (wanted.sum(),) or np.isnan(logs).any():
            raise LatentiaError(
                f"{self.name}.masked_log_prob gave NaN, or the wrong shape ({list(logs.shape)}). "
                "Give a log probability for each of tokens[wanted]."
            )
        return logs.astype(np.float64)
