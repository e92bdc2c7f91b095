"""Probe a latent decoder for the faults that spoil published figures.

A probe changes one thing and compares the outputs, on a few of the caller's sentences. It can show
that a fault is there, never that none is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from latentia.core import progress
from latentia.core.errors import LatentiaError, UnsupportedModelError
from latentia.core.validation import Seed, check_random_state, draw_seed
from latentia.sentences.bounds.target import Target
from latentia.sentences.data import Sentences
from latentia.sentences.latents.shapes import WRAP, AtLength
from latentia.sentences.latents.spaces import Space
from latentia.sentences.nn import devices, external
from latentia.sentences.probes import distributions, normalisation
from latentia.sentences.probes.findings import Fault, Findings, Probe
from latentia.sentences.probes.outputs import differ, moved, rounding
from latentia.sentences.probes.sight import Sight, other_kind

_LENGTHS, _ROWS, _STEPS = 4, 8, 24  # probed: lengths, sentences of each, and steps of each
_SUMMING_WORK = 2e7  # for each length. A flat softmax costs V² to sum one state in full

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
_OTHER_LATENTS = Fault(
    "The decoder mixes z between the rows of a batch: changing the other rows' z changes a "
    "sentence's states. Check how z is reshaped, as into an LSTM's [layers, B, H] state."
)
_SHARED_POSTERIOR = Fault(
    "A sentence's posterior depends on the others in its batch. Check the encoder's batch_first, "
    "reshapes and normalisation layers. Any q gives a bound, but this one changes with the batch.",
    spoils=False,
)
_LENGTH = Fault(
    "The decoder knows the sentence's length: cutting the sentence short changes its earlier "
    "predictions, so the end costs it too little. Check for uses of tokens.shape[1]. If the "
    "figures are meant to be given the length, set length_given = True on the model."
)
_PRIOR_LENGTH = Fault(
    "The prior knows the sentence's length: a shorter sentence's latents are not distributed as "
    "the first of a longer one's, so the end costs too little. If the figures are meant to be "
    "given the length, set length_given = True on the model."
)


class _Outputs(NamedTuple):
    density: Tensor  # log q(z|x)
    states: Tensor
    log_probs: Tensor

    def differs(self, other: "_Outputs", place: Any) -> bool:
        """Return whether the decoder's states or predictions differ at some rows or steps."""
        return any(differ(a[place], b[place]) for a, b in zip(self[1:], other[1:], strict=True))


def _expect(name: str, found: object, wanted: object, meaning: str, remedy: str = "") -> None:
    if found != wanted:
        message = f"{name} must be {meaning}, here {wanted}, but is {found}. {remedy}"
        raise LatentiaError(message.rstrip())


def _first_draw(model: AtLength, tokens: Tensor) -> Tensor:
    """Draw z, and hold the model to the protocol's shapes."""
    q = model.posterior(tokens)
    _expect("The posterior's batch shape", list(q.batch_shape), [len(tokens)], "[B]", WRAP)
    shapes = list(model.own_prior(model.length).event_shape), list(model.shape)
    remedy = "" if model.takes_length else "For a latent at each token, write prior(length)."
    _expect("The prior's event shape", *shapes, "the posterior's", remedy)
    z = q.sample()
    states = model.states(tokens, z)
    found = list(states.shape[:2]) if isinstance(states, Tensor) else type(states).__name__
    _expect("The start of the states' shape", found, list(tokens.shape), "[B, T]")
    found = list(model.log_prob(states, tokens).shape)
    _expect("The shape of log_prob", found, list(tokens.shape), "[B, T]")
    return z


class _Batch:
    """One batch of sentences, with z held fixed."""

    def __init__(self, model: AtLength, tokens: Tensor, words: Tensor) -> None:
        self._model, self.tokens = model, tokens
        self._z = _first_draw(model, tokens)
        # Stand-ins are words of the data, since an unused id may be padding to the model.
        shift = torch.randint(1, max(2, len(words)), tokens.shape, device=tokens.device)
        self._others = words[(torch.searchsorted(words, tokens) + shift) % len(words)]

    def run(self, tokens: Tensor | None = None, z: Tensor | None = None, seed: int = 0) -> _Outputs:
        """Call the model. Equal seeds give equal dropout masks, so one fault hides no other."""
        tokens, z = self.tokens if tokens is None else tokens, self._z if z is None else z
        devices.reseed(tokens.device, seed)
        density = self._model.posterior(tokens).log_prob(z)
        states = self._model.states(tokens, z)
        return _Outputs(density, states, self._model.log_prob(states, tokens))

    def leaks(self) -> Iterator[Fault]:
        """Change one step's tokens, or other rows of the batch, and see what else moves."""
        base = self.run()
        last = self.tokens.shape[1] - 1
        for step in np.unique(np.linspace(0, last, _STEPS).round().astype(int)).tolist():
            after = self._changed_at(step)
            if differ(base.states[:, step], after.states[:, step]):
                yield _CURRENT
            if base.differs(after, np.s_[:, :step]):
                yield _LATER
        yield from self._across_rows(base)

    def _changed_at(self, step: int) -> _Outputs:
        changed = self.tokens.clone()
        changed[:, step] = self._others[:, step]
        return self.run(changed)

    def sight(self) -> Sight:
        """Change every step's tokens in turn, and see which predictions move."""
        base, seen = self.run(), []
        for step in range(self.tokens.shape[1]):
            after = self._changed_at(step)
            sees = moved(base.log_probs, after.log_probs, n_axes=2)
            sees[:, step] = False  # its probability is that of another token now
            seen.append(sees | moved(base.states, after.states, n_axes=2))
        return Sight(torch.stack(seen, dim=2), base.log_probs != 0)

    def _across_rows(self, base: _Outputs) -> Iterator[Fault]:
        """Change half of the rows, in such halves that any row is changed while any other stays."""
        rows = torch.arange(len(self.tokens), device=self.tokens.device)
        other_z = self._model.posterior(self._others).sample()
        for bit, side in product(range((len(rows) - 1).bit_length()), (0, 1)):
            kept = (rows >> bit) % 2 == side
            after = self.run(self.tokens.where(kept[:, None], self._others))
            if differ(base.density[kept], after.density[kept]):
                yield _SHARED_POSTERIOR
            if base.differs(after, kept):
                yield _OTHER_ROWS
            after = self.run(z=self._z.where(kept[:, None], other_z))
            if differ(base.states[kept], after.states[kept]):
                yield _OTHER_LATENTS
            elif differ(base.log_probs[kept], after.log_probs[kept]):
                yield _OTHER_ROWS

    def cuts(self) -> Iterator[AtLength]:
        """Yield the model for some shorter sentences, unless it refuses those."""
        n_steps = self.tokens.shape[1]
        for length in sorted({1, n_steps // 2, n_steps - 1} - {0, n_steps}):
            with external.may_refuse(Exception):  # as a model of one fixed length does
                yield AtLength.of(self._model.model, self.tokens[:, :length].contiguous())

    def knows_length(self) -> bool | None:
        """Cut the sentences short, and see whether their first predictions move. None if uncut."""
        base = self.run().log_probs
        answers = []
        for model in self.cuts():
            tokens = self.tokens[:, : model.length].contiguous()
            with external.may_refuse(Exception):
                states = model.states(tokens, self._z[:, : model.shape.numel()].contiguous())
                # Other shapes take other kernels, which round differently.
                after = model.log_prob(states, tokens)
                answers.append(differ(base[:, : model.length], after, share=1))
        return any(answers) if answers else None

    def prior_knows_length(self) -> bool:
        """Return whether the prior of a shorter sentence is not the start of this one's."""
        for model in self.cuts() if self._model.takes_length else ():
            with external.may_refuse(Exception):
                if distributions.is_no_marginal(model.prior(), self._model.prior(), self._z):
                    return True
        return False

    def states(self, count: int) -> list[Tensor]:
        """Return single states, from different sentences and steps."""
        states = self.run().states
        steps = np.linspace(states.shape[1] - 1, 0, count).astype(int)
        return [states[turn % len(states), step] for turn, step in enumerate(steps)]


def _batches(target: Target) -> Iterator[_Batch]:
    words = np.unique(target.sentences.ids).astype(np.int64)
    words = words if len(words) > 1 else np.arange(target.model.vocabulary_size)
    lengths = np.unique(target.sentences.lengths)
    for length in np.unique(lengths[np.linspace(len(lengths) - 1, 0, _LENGTHS).astype(int)]):
        rows = np.flatnonzero(target.sentences.lengths == length)
        tokens = target.tokens(np.resize(rows, min(_ROWS, target.max_rows(int(length)))))
        yield _Batch(target.at(tokens), tokens, torch.as_tensor(words, device=target.device))


def _log_sums(target: Target, batches: list[_Batch]) -> list[float]:
    """Return the log of some steps' total probability."""
    model = target.model
    max_rows = target.max_rows(1)
    n_in_full = min(int(_SUMMING_WORK / model.vocabulary_size**2), _STEPS)
    states = [state for batch in batches for state in batch.states(n_in_full or 2)]
    if n_in_full:
        return [normalisation.in_full(model, state, max_rows) for state in states]
    frequent = torch.as_tensor(np.argsort(-np.bincount(target.sentences.ids)), device=target.device)
    sums = [normalisation.from_logits(model, state, frequent, max_rows) for state in states]
    found = [each for each in sums if each is not None]
    return found or [normalisation.in_full(model, states[0], max_rows)]


def _normalisation(target: Target, batches: list[_Batch], allowed: float) -> Iterator[Fault]:
    if wrong := [log_sum for log_sum in _log_sums(target, batches) if abs(log_sum) > allowed]:
        size = target.model.vocabulary_size
        with np.errstate(over="ignore"):
            worst = np.exp(max(wrong, key=abs))
        yield Fault(
            f"The output does not sum to one over the vocabulary: at one step it sums to "
            f"{worst:.4g}. log_prob must be normalised over all {size:,} words.",
            spoils=max(wrong) > 0,  # missing probability only lowers a bound
        )


def _probe_leaks(batch: _Batch, findings: Findings) -> None:
    if any(map(differ, batch.run(), batch.run())):  # that would look like every fault
        reason = "the output is random in a way that no seed controls"
        findings.skip(reason, Probe.TOKENS, Probe.BATCH)
        return
    findings.add(*batch.leaks())
    if len(batch.tokens) == 1:
        findings.skip("a call has room for only one sentence", Probe.BATCH)


def _probe_length(batches: list[_Batch], sentences: Sentences, findings: Findings) -> None:
    if sentences.length_given:
        findings.skip("the model is meant to be told it (length_given)", Probe.LENGTH)
    elif _LATER in findings.faults:
        findings.skip("a cut would also take away the later tokens that it sees", Probe.LENGTH)
    elif any(answers := [batch.knows_length() for batch in batches]):
        findings.add(_LENGTH)
    elif any(batch.prior_knows_length() for batch in batches):
        findings.add(_PRIOR_LENGTH)
    elif sentences.lengths.max() == 1:
        findings.skip("no sentence is long enough to be cut", Probe.LENGTH)
    elif all(answer is None for answer in answers):
        findings.skip("the model fails on sentences that are cut short", Probe.LENGTH)


def _probe_distributions(target: Target, batches: list[_Batch], findings: Findings) -> Space:
    """Probe the prior, at each length if it varies. Return the space of the longest sentences."""
    varies = target.at(batches[-1].tokens).varies
    for some in [[batch] for batch in batches] if varies else [batches]:
        space = target.space(some[-1].tokens)
        posteriors = [target.at(each.tokens).posterior(each.tokens) for each in some]
        distributions.probe(space, posteriors, findings)
        if any(fault.spoils and not fault.is_encoders for fault in findings.faults):
            break
    return space


@torch.no_grad()
def _find(target: Target) -> tuple[Findings, Space]:
    """Return what the probes find, and the latent's space. The model is left in evaluation mode."""
    model = target.model
    with external.restored(model):
        batches = list(_batches(target))
        as_found = [batch.run() for batch in batches]
    if target.n_latents > 1 and not as_found[0].states.is_floating_point():
        raise LatentiaError("The states are integers, which cannot be averaged. Leave n_draws out.")
    for module in external.modules_of(model):
        module.eval()
    findings = Findings()
    with progress.task("Looking for faults", len(batches) + 1) as advance:
        for batch, before in zip(batches, as_found, strict=True):
            after = batch.run()
            if any(map(differ, after, batch.run(seed=1))):
                findings.add(_RANDOM)
            elif any(map(differ, after, before)):
                findings.add(_TRAINING_MODE)
            _probe_leaks(batch, findings)
            advance(1)
        leaks = {_CURRENT, _LATER} & set(findings.faults)
        if leaks and (kind := other_kind([batch.sight() for batch in batches])):
            raise UnsupportedModelError(f"{type(model).__name__} {kind}")
        space = _probe_distributions(target, batches, findings)
        if _RANDOM in findings.faults:  # a call of another shape would get other masks
            findings.skip("the output is random", Probe.LENGTH, Probe.VOCABULARY)
        else:
            _probe_length(batches, target.sentences, findings)
            findings.add(*_normalisation(target, batches, 10 * rounding(as_found[0].log_probs)))
    # Whatever mixes the rows' tokens mixes their latents too, and is one fault.
    if {_OTHER_ROWS, _OTHER_LATENTS} <= set(findings.faults):
        findings.faults.remove(_OTHER_LATENTS)
    return findings, space


@contextmanager
def probed(
    target: Target, random_state: Seed, n_jobs: int | None
) -> Iterator[tuple[Findings, Space]]:
    """Provide what the probes find, with the model seeded and in evaluation mode meanwhile."""
    seed = draw_seed(check_random_state(random_state))
    with devices.using(target.device, n_jobs, seed), external.restored(target.model):
        found = _find(target)
        devices.reseed(target.device, seed)
        yield found
