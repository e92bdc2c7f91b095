"""A network with its optimiser: one gradient step, and the state that a checkpoint needs."""

import math
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from latentia.core.arrays import Floats, Integers
from latentia.sentences.nn import devices
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.nn.network import Network
from latentia.sentences.training.objective import Objective
from latentia.sentences.training.process_group import ProcessGroup
from latentia.sentences.training.settings import Hyperparameters

_WEIGHT_DECAY = 0.1  # of matrices, and not of biases
_MAX_GRADIENT = 1.0  # norm, of the loss per token
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class Optimizer:
    """AdamW on the training objective, in mixed precision on a GPU that gains from it."""

    def __init__(
        self,
        shape: Architecture,
        config: Hyperparameters,
        word_counts: Integers,
        device: torch.device,
        group: ProcessGroup,
    ) -> None:
        self._group, self._device = group, device
        # Gradients are summed while they are scaled, so all processes must use one precision.
        self._mixed = all(group.gather(devices.gains_from_float16(device)))
        self.network = Network(shape).float()
        self.network.output.start_from(torch.as_tensor(word_counts) + 1.0)
        self._loss: torch.nn.Module = Objective(self.network.to(device), config, group)
        if group.world_size > 1:
            self._loss = DistributedDataParallel(
                self._loss, broadcast_buffers=False, process_group=group.for_tensors
            )
        named = list(self.network.named_parameters())
        groups = [
            {"params": [pair for pair in named if pair[1].ndim > 1], "weight_decay": _WEIGHT_DECAY},
            {"params": [pair for pair in named if pair[1].ndim == 1], "weight_decay": 0.0},
        ]
        self._adamw = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._mixed)

    def differentiate(
        self, tokens: Integers, lengths: Integers, kl_weight: float, scale: float
    ) -> float:
        """Return a batch's loss, and keep the gradient of ``scale`` times it. No state changes."""
        self._adamw.zero_grad()
        words, sizes = (torch.as_tensor(each, device=self._device) for each in (tokens, lengths))
        # Inside another autocast block, a cached float16 copy of a weight would outlive its step.
        with torch.autocast(self._device.type, torch.float16, self._mixed, cache_enabled=False):
            loss = self._loss(words, sizes, kl_weight)
        # The processes' gradients get averaged, but their parts may be unequal: the sum is wanted.
        self._scaler.scale(loss * (scale * self._group.world_size)).backward()
        return self._group.all_reduce(loss).item()

    def update(self, rate: float) -> bool:
        """Step along the kept gradient, unless it has overflowed. Return whether it was taken."""
        for parameters in self._adamw.param_groups:
            parameters["lr"] = rate
        self._scaler.unscale_(self._adamw)
        norm = torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT)
        if finite := math.isfinite(norm):
            self._scaler.step(self._adamw)
        self._scaler.update()
        return finite

    def export(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """Return the loss scaler's state, and the weights with their moments."""
        arrays = {f"weights/{name}": array for name, array in self.network.weights().items()}
        for name, parameter in self.network.named_parameters():
            for moment, values in self._adamw.state.get(parameter, {}).items():
                arrays[f"{moment}/{name}"] = values.cpu().numpy()
        return self._scaler.state_dict(), arrays

    @torch.no_grad()
    def restore(self, scaler: dict[str, Any], arrays: dict[str, Floats]) -> None:
        """Undo :meth:`export`."""
        if scaler:
            self._scaler.load_state_dict(scaler)
        for name, parameter in self.network.named_parameters():
            parameter.copy_(torch.tensor(arrays[f"weights/{name}"]).view_as(parameter))
            if f"step/{name}" in arrays:
                self._adamw.state[parameter] = {
                    moment: torch.tensor(arrays[f"{moment}/{name}"], device=self._device).view(
                        () if moment == "step" else parameter.shape
                    )
                    for moment in _MOMENTS
                }
