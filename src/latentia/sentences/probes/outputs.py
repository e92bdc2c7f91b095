"""Compare a model's outputs up to rounding, and trace what it computes on the way."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


def rounding(values: Tensor) -> float:
    """Return a generous relative error for a network's output of this type."""
    return 1e-4 if values.element_size() >= 4 else 3e-2


def moved(first: Tensor, second: Tensor, share: float = 0.1, n_axes: int = 0) -> Tensor:
    """Return where two outputs differ by more than this share of :func:`rounding`.

    The result has their first ``n_axes``.
    """
    scale = float(first.double().nan_to_num(0, 0, 0).abs().max())
    allowed = share * rounding(first) * scale
    is_close = torch.isclose(first.double(), second.double(), 0, allowed, equal_nan=True)
    return ~is_close.reshape(*first.shape[:n_axes], -1).all(-1)


def differ(first: Tensor, second: Tensor, share: float = 0.1) -> bool:
    """Return whether two outputs have :func:`moved` anywhere."""
    return bool(first.numel() and moved(first, second, share))


class Trace(TorchFunctionMode):
    """Keeps what ``keep`` makes of each real tensor that PyTorch is given, or else returns."""

    def __init__(self, keep: Callable[[Tensor], Tensor | None], of_results: bool) -> None:
        self._keep, self._of_results = keep, of_results
        self.kept: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Iterable[Any] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        for each in [result] if self._of_results else args:
            is_real = isinstance(each, Tensor) and each.is_floating_point()
            if is_real and (kept := self._keep(each)) is not None:
                self.kept.append(kept)
        return result
