"""The training loop: schedules, early stopping on a valid bound, a time limit and checkpoints."""

import math
import time
from typing import Any

import msgspec
import numpy as np
import torch

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.core.storage.checkpoint import Checkpoint, uninterrupted
from latentia.core.storage.records import Amount, Count
from latentia.core.storage.snapshot import Schema, flatten, rebuild
from latentia.sentences.bounds import scoring
from latentia.sentences.nn import devices
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.record import Validation
from latentia.sentences.training.batches import Batches
from latentia.sentences.training.holding_out import Split
from latentia.sentences.training.optimizer import Optimizer
from latentia.sentences.training.process_group import ProcessGroup
from latentia.sentences.training.settings import Hyperparameters

_EPOCHS, _MIN_STEPS = 12, 1000  # of a fit whose length is not set
_CHECK_STEPS = (50, 2000)  # the fewest and the most between validations
_WARM_UP = 0.01  # share of the fit over which the learning rate rises
_MAX_OVERFLOWS = 50  # in a row: far more than float16's loss scale needs to settle
# The clock drives the schedules between these shares of a time limit. The head start keeps a
# generous limit from changing the result, and the rest is for the last validation.
_CLOCK = (0.02, 0.96)


class Position(Schema):
    """How far a fit has got."""

    step: Count = 0
    checked_step: Count = 0
    kl_weight: Amount = 0.0
    best_total: float | None = None
    n_worse: Count = 0
    loss: float = 0.0  # since the last validation, as are the tokens
    n_tokens: Count = 0
    history: list[Validation] = msgspec.field(default_factory=list)


class Trainer:
    """One fit. Run it inside :func:`..nn.devices.using`."""

    def __init__(
        self,
        shape: Architecture,
        config: Hyperparameters,
        split: Split,
        seed: int,
        device: torch.device,
        group: ProcessGroup,
    ) -> None:
        self._config, self._seed, self._device, self._group = config, seed, device, group
        self._batches = Batches(split.train, config.batch_size, seed)
        self._optimizer = Optimizer(shape, config, self._batches.word_counts, device, group)
        self._valid = split.valid
        per_epoch = self._batches.per_epoch
        epochs = config.limits.max_epochs or max(_EPOCHS, math.ceil(_MIN_STEPS / per_epoch))
        self._n_steps = epochs * per_epoch
        self._check_every = min(per_epoch * math.ceil(_CHECK_STEPS[0] / per_epoch), _CHECK_STEPS[1])
        self.position = Position()
        #: The weights with the best validation figure so far.
        self.best: dict[str, Floats] = {}

    @property
    def epochs(self) -> float:
        """The passes over the corpus so far."""
        return self.position.step / self._batches.per_epoch

    def run(self, checkpoint: Checkpoint, started: float) -> str:
        """Train, and return what ended it: "max_epochs", "patience" or "max_minutes"."""
        checkpoint.restore(self._restore)
        self._group.check_same(self.position.step, "their checkpoints")
        with checkpoint.saving(self._export), progress.task("Training", self._n_steps) as advance:
            at = self.position
            first_step = at.step
            n_overflows = 0
            advance(first_step)
            while True:
                done = self._share_done(first_step, started)
                if at.step > at.checked_step and (done >= 1 or at.step % self._check_every == 0):
                    self._check()
                    checkpoint.save()
                if at.n_worse >= self._config.limits.patience:
                    return "patience"
                if done >= 1 and at.step:
                    checkpoint.cut_short = at.step < self._n_steps
                    return "max_minutes" if checkpoint.cut_short else "max_epochs"
                n_overflows = 0 if self._step(min(done, 1)) else n_overflows + 1
                if n_overflows >= _MAX_OVERFLOWS:
                    raise self._diverged()
                checkpoint.save_if_due()
                advance(1)

    def _diverged(self) -> LatentiaError:
        return LatentiaError(
            f"Training diverged by step {self.position.step}. Lower the learning rate."
        )

    def _share_done(self, first_step: int, started: float) -> float:
        """Return the share of the fit that is over, by the steps or by the clock."""
        by_steps = self.position.step / self._n_steps
        if (minutes := self._config.limits.max_minutes) is None or by_steps >= 1:
            return by_steps
        spent = self._group.broadcast(time.monotonic() - started) / (60 * minutes)
        return max(by_steps, float(np.interp(spent, _CLOCK, [first_step / self._n_steps, 1])))

    def _step(self, done: float) -> bool:
        at = self.position
        anneal = self._config.latent.anneal
        tokens, lengths, seed = self._batches.at(at.step)
        kl_weight = 1.0 if done >= anneal else max(at.kl_weight, done / anneal)
        rate = self._config.learning_rate * min((done + 1 / self._n_steps) / _WARM_UP, 1 - done)
        devices.reseed(self._device, seed)
        scale = 1 / self._batches.mean_tokens
        loss = self._optimizer.differentiate(tokens, lengths, kl_weight, scale)
        with uninterrupted():
            taken = self._optimizer.update(rate)
            at.step += 1
            at.kl_weight = kl_weight
            if taken:
                at.loss += loss
                at.n_tokens += int(lengths.sum())
        return taken

    def _validate(self) -> Estimate:
        """Return the exact likelihood or the true ELBO, whatever the training objective is."""
        network, latent = self._optimizer.network, self._config.latent
        if not latent.dim:
            return scoring.exact(network, self._valid)
        devices.reseed(self._device, self._seed)  # the same noise each time, so changes are real
        name = "averaged_elbo" if latent.n_latents > 1 else "elbo"
        return scoring.bound(network, self._valid, name, latent.n_latents, n_samples=2, steps=0)

    def _check(self) -> None:
        at = self.position
        estimate = self._group.broadcast(self._validate())
        if not math.isfinite(estimate.perplexity):
            raise self._diverged()
        line = f"Epoch {self.epochs:.4g}: validation {estimate}"
        if (kl := estimate.details.get("kl")) is not None:
            kl = kl / len(self._valid) / estimate.details["n_draws"]
            line += f", KL {kl:.2f}"
        objective = at.loss / max(1, at.n_tokens)
        record = Validation(self.epochs, objective, estimate.perplexity, estimate.kind, kl)
        with uninterrupted():
            if at.best_total is None or estimate.total > at.best_total:
                self.best = self._optimizer.network.weights()
                at.best_total, at.n_worse = estimate.total, 0
            elif at.kl_weight >= 1:  # until then, the objective is not yet aimed at the bound
                at.n_worse += 1
            at.history.append(record)
            at.checked_step, at.loss, at.n_tokens = at.step, 0.0, 0
        progress.remark(line)

    def _export(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        scaler, arrays = self._optimizer.export()
        best = {f"best/{name}": array for name, array in self.best.items()}
        position = flatten(msgspec.to_builtins(self.position), {})
        return {"position": position, "scaler": scaler}, arrays | best

    def _restore(self, state: dict[str, Any], arrays: dict[str, Floats]) -> None:
        self._optimizer.restore(state["scaler"], arrays)
        self.position = msgspec.convert(rebuild(state["position"], {}), Position)
        if self.position.best_total is not None:
            names = self._optimizer.network.state_dict()
            self.best = {name: arrays[f"best/{name}"] for name in names}
        progress.remark(f"Resuming from epoch {self.epochs:.4g}.")
