"""Use someone else's PyTorch model, and give it back as it was."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import torch
from torch import nn

from latentia.core.compute.failures import is_machine_failure
from latentia.sentences.nn import devices
from latentia.sentences.nn.network import LatentDecoder


def modules_of(model: object) -> list[nn.Module]:
    """Return the model, or the modules that a plain wrapper holds."""
    held = [model] if isinstance(model, nn.Module) else getattr(model, "__dict__", {}).values()
    return [each for each in held if isinstance(each, nn.Module)]


def on_device(
    model: LatentDecoder, name: str | torch.device | None
) -> tuple[LatentDecoder, torch.device]:
    """Return the model with its own device or, if another is named, a copy that is there."""
    tensors = (chain(root.parameters(), root.buffers()) for root in modules_of(model))
    own = next((tensor.device for tensor in chain.from_iterable(tensors)), None)
    device = devices.choose(name or own or "cpu")
    if own not in (None, device):
        model = copy.deepcopy(model)
        for root in modules_of(model):
            root.to(device)
    return model, device


@contextmanager
def may_refuse(kind: type[Exception]) -> Iterator[None]:
    """Suppress an error by which a model refuses a call, but no failure of the machine."""
    try:
        yield
    except kind as error:
        if is_machine_failure(error):
            raise


@contextmanager
def differentiable(model: object) -> Iterator[None]:
    """Run recurrent layers in training mode with no dropout: cuDNN differentiates them only so."""
    modules = (module for root in modules_of(model) for module in root.modules())
    layers = [(m, m.training, m.dropout) for m in modules if isinstance(m, nn.RNNBase)]
    try:
        for layer, *_ in layers:
            layer.training, layer.dropout = True, 0.0
        yield
    finally:
        for layer, training, dropout in layers:
            layer.training, layer.dropout = training, dropout


@contextmanager
def restored(model: object) -> Iterator[None]:
    """Put back each submodule's mode, and the buffers that a call in training mode updates."""
    modules = [module for root in modules_of(model) for module in root.modules()]
    modes = [module.training for module in modules]
    buffers = [
        (module, name, buffer, buffer.clone())
        for module in modules
        for name, buffer in module.named_buffers(recurse=False)
    ]
    try:
        yield
    finally:
        for module, mode in zip(modules, modes, strict=True):
            module.training = mode
        for module, name, buffer, before in buffers:
            if not torch.equal(buffer, before):
                buffer.detach().copy_(before)
            setattr(module, name, buffer)
