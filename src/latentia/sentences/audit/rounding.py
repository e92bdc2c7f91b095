"""How far two calls to a model may differ by rounding alone."""

import torch
from torch import Tensor


def rounding(values: Tensor) -> float:
    """Return a generous relative error for a network's output of this type."""
    return 1e-4 if values.element_size() >= 4 else 3e-2


def differ(first: Tensor, second: Tensor, share: float = 0.1) -> bool:
    """Return whether two outputs differ by more than this share of :func:`rounding`."""
    if not first.numel():
        return False
    scale = float(first.double().nan_to_num(0, 0, 0).abs().max())
    allowed = share * rounding(first) * scale
    return not torch.allclose(first.double(), second.double(), 0, allowed, equal_nan=True)
