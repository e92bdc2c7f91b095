"""Probe a latent decoder for the faults that spoil published figures.

A probe changes one thing and compares the outputs, on a few of the caller's sentences. It can show
that a fault is there, never that none is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution

from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.sentences.audit import external
from latentia.sentences.bounds.estimators import SamplingPlan
from latentia.sentences.data import Sentences
from latentia.sentences.nn import devices
from latentia.sentences.nn.network import LatentDecoder

_LENGTHS, _ROWS, _STEPS = 4, 8, 24  # probed: lengths, sentences of each, and steps of each
_SUMMING_WORK = 6e8  # a flat softmax costs V² to sum one state, which limits how many are summed


@dataclass(frozen=True)
class Fault:
    """What is wrong, and whether it keeps the audit's own figures from being bounds."""

    sentence: str
    spoils: bool = True


_TRAINING_MODE = Fault(
    "Dropout, or another layer that acts only in training, is left on: the outputs change after "
    "eval(). Call eval() before scoring. The audit did so for its own figures.",
    spoils=False,
)
_RANDOM = Fault(
    "The same input gives different outputs even after eval(), as when dropout is left on with "
    "training=True. The figures do not describe one fixed model."
)
_CURRENT = Fault(
    "The decoder sees the current token: changing it changes the state that predicts it. "
    "Shift the decoder's input by one step."
)
_LATER = Fault(
    "The decoder sees a later token: changing it changes an earlier prediction. "
    "Check masks, padding, pooling and bidirectional layers."
)
_OTHER_ROWS = Fault(
    "A sentence's result depends on the others in its batch. "
    "Check batch_first, reshapes and normalisation layers."
)
NOT_FINITE = Fault("The model gives NaN or infinite log probabilities.")


class _Outputs(NamedTuple):
    density: Tensor  # log q(z|x)
    states: Tensor
    log_probs: Tensor


def _expect(name: str, found: object, wanted: object, meaning: str) -> None:
    if found != wanted:
        raise LatentiaError(f"{name} must be {meaning}, here {wanted}, but is {found}.")


def _first_draw(model: LatentDecoder, tokens: Tensor) -> Tensor:
    """Draw z, and hold the model to the protocol's shapes."""
    prior, q = model.prior(), model.posterior(tokens)
    for name, each in (("prior", prior), ("posterior", q)):
        if not isinstance(each, Distribution) or len(each.event_shape) != 1:
            raise LatentiaError(
                f"{name}() must return a torch Distribution with event shape [Z]. "
                "Wrap a Normal as Independent(Normal(mean, std), 1)."
            )
    _expect("The posterior's batch shape", list(q.batch_shape), [len(tokens)], "[B]")
    _expect("The prior's event shape", list(prior.event_shape), list(q.event_shape), "[Z]")
    z = q.sample()
    states = model.states(tokens, z)
    found = list(states.shape[:2]) if isinstance(states, Tensor) else type(states).__name__
    _expect("The start of the states' shape", found, list(tokens.shape), "[B, T]")
    found = list(model.log_prob(states, tokens).shape)
    _expect("The shape of log_prob", found, list(tokens.shape), "[B, T]")
    return z


def _rounding(values: Tensor) -> float:
    return 1e-4 if values.element_size() >= 4 else 3e-2


def _differ(first: Tensor, second: Tensor) -> bool:
    """Return whether two outputs differ by more than rounding."""
    if not first.numel():
        return False
    scale = float(first.double().nan_to_num(0, 0, 0).abs().max())
    allowed = _rounding(first) * scale / 10
    return not torch.allclose(first.double(), second.double(), 0, allowed, equal_nan=True)


class _Probe:
    """One batch of sentences, with z held fixed."""

    def __init__(self, model: LatentDecoder, tokens: Tensor, words: Tensor) -> None:
        self._model, self._tokens, self._z = model, tokens, _first_draw(model, tokens)
        # Stand-ins are words of the data, since an unused id may be padding to the model.
        shift = torch.randint(1, max(2, len(words)), tokens.shape, device=tokens.device)
        self._others = words[(torch.searchsorted(words, tokens) + shift) % len(words)]

    def run(self, tokens: Tensor | None = None, seed: int = 0) -> _Outputs:
        """Call the model. Equal seeds give equal dropout masks, so one fault hides no other."""
        tokens = self._tokens if tokens is None else tokens
        devices.reseed(tokens.device, seed)
        density = self._model.posterior(tokens).log_prob(self._z)
        states = self._model.states(tokens, self._z)
        return _Outputs(density, states, self._model.log_prob(states, tokens))

    def leaks(self) -> Iterator[Fault]:
        """Change one step's tokens, or all the other sentences, and see what else moves."""
        base, n_steps = self.run(), self._tokens.shape[1]
        if any(map(_differ, base, self.run())):
            return  # randomness that no seed controls would look like every fault
        for step in np.unique(np.linspace(0, n_steps - 1, _STEPS).round().astype(int)).tolist():
            changed = self._tokens.clone()
            changed[:, step] = self._others[:, step]
            after = self.run(changed)
            if _differ(base.states[:, step], after.states[:, step]):
                yield _CURRENT
            if any(
                _differ(a[:, :step], b[:, :step]) for a, b in zip(base[1:], after[1:], strict=True)
            ):
                yield _LATER
        for kept in {0, len(self._tokens) - 1}:
            changed = self._others.clone()
            changed[kept] = self._tokens[kept]
            if _differ(base.states[kept], self.run(changed).states[kept]):
                yield _OTHER_ROWS

    def log_sums(self, n_states: int, max_rows: int) -> Iterator[tuple[float, float]]:
        """Yield the log of some steps' total probability, with the error that rounding allows."""
        states = self.run().states
        every_word = torch.arange(self._model.vocabulary_size, device=states.device)
        for turn, step in enumerate(np.linspace(states.shape[1] - 1, 0, n_states).astype(int)):
            state = states[turn % len(states), step]
            parts = []
            for words in every_word.split(max_rows):
                copies = state.expand(len(words), 1, *state.shape).contiguous()
                parts.append(self._model.log_prob(copies, words[:, None]))
            yield float(torch.cat(parts).double().logsumexp((0, 1))), 10 * _rounding(parts[0])


def _probes(model: LatentDecoder, sentences: Sentences, plan: SamplingPlan) -> list[_Probe]:
    words = np.unique(sentences.ids).astype(np.int64)
    words = words if len(words) > 1 else np.arange(model.vocabulary_size)
    lengths, probes = np.unique(sentences.lengths), []
    for length in np.unique(lengths[np.linspace(len(lengths) - 1, 0, _LENGTHS).astype(int)]):
        rows = np.flatnonzero(sentences.lengths == length)
        rows = np.resize(rows, min(_ROWS, plan.rows(int(length))))
        batch = (
            torch.as_tensor(each, device=plan.device) for each in (sentences.table(rows), words)
        )
        probes.append(_Probe(model, *batch))
    return probes


def _normalisation(probes: list[_Probe], size: int, plan: SamplingPlan) -> Iterator[Fault]:
    n_states = int(np.clip(_SUMMING_WORK / size**2 / len(probes), 1, _STEPS))
    sums = [each for probe in probes for each in probe.log_sums(n_states, plan.rows(1))]
    if wrong := [log_sum for log_sum, allowed in sums if abs(log_sum) > allowed]:
        with np.errstate(over="ignore"):
            worst = np.exp(max(wrong, key=abs))
        yield Fault(
            f"The output does not sum to one over the vocabulary: at one step it sums to "
            f"{worst:.4g}. log_prob must be normalised over all {size:,} words.",
            spoils=max(wrong) > 0,  # missing probability only lowers a bound
        )


@torch.no_grad()
def find(model: LatentDecoder, sentences: Sentences, plan: SamplingPlan) -> list[Fault]:
    """Return the model's faults, and leave it in evaluation mode."""
    with external.restored(model):
        probes = _probes(model, sentences, plan)
        as_found = [probe.run() for probe in probes]
    external.evaluate(model)
    faults = []
    with progress.task("Looking for faults", len(probes) + 1) as advance:
        for probe, before in zip(probes, as_found, strict=True):
            after = probe.run()
            if any(map(_differ, after, probe.run(seed=1))):
                faults.append(_RANDOM)
            elif any(map(_differ, after, before)):
                faults.append(_TRAINING_MODE)
            faults += probe.leaks()
            advance(1)
        if _RANDOM not in faults:  # each word would be scored under a mask of its own
            faults += _normalisation(probes, model.vocabulary_size, plan)
    return list(dict.fromkeys(faults))
