"""Look for the faults that make a masked model's figures mean something else."""

import inspect
from collections.abc import Container
from contextlib import suppress

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.sentences.data import Sentences
from latentia.sentences.masked.network import Flags, Network, mask_of
from latentia.sentences.probes.findings import Fault, Findings

_TIME = "dependence on time"
_OTHERS = ("hidden tokens", "other rows of a batch", "probability on the mask symbol")
PROBES = (*_OTHERS, _TIME)

_N_LENGTHS, _N_ROWS = 3, 8
#: Total variation between predictions that differ by rounding: in calls of one shape, and of two.
_SAME, _NEARLY_SAME = 2e-5, 1e-3
_HARMLESS_MASS = 1e-4  # on the mask, which moves a perplexity by a tenth of the default tolerance
_TIME_NAMES = ("t", "time", "times", "timestep", "timesteps", "step", "sigma", "noise_level")
_N_OUTERMOST = 5  # ids at each end of a vocabulary, which is where marks are kept

_UNSTEADY = Fault(
    "Two equal calls gave different predictions, so the model depends on time, on earlier calls "
    "or on chance. Make masked_logits a function of its arguments. If it needs the time, take "
    "that as a third argument and set takes_time = True."
)
_LEAK = Fault(
    "A prediction sees a hidden token: it changed when only hidden tokens did, so the figures are "
    "no probabilities. Replace the tokens where hidden is true, before any layer reads them."
)
_MIXING = Fault(
    "Rows mix: a text's predictions changed with the other rows of its batch. Look for a "
    "statistic or attention along the batch axis. If rounding is the cause, use float32."
)
_DISAGREEMENT = Fault(
    "masked_log_prob disagrees with masked_logits. Return the log softmax of the logits at "
    "tokens[wanted], or delete it."
)


def _differ(first: Floats, second: Floats, rounding: float = _SAME) -> bool:
    return bool(np.abs(np.exp(first) - np.exp(second)).sum(axis=1).max() / 2 > rounding)


class _Trial:
    """Texts of one length, hidden as they are in scoring.

    The rows go from the first block to the last, and from one hidden token there to all of them.
    """

    def __init__(self, network: Network, texts: Integers, rng: np.random.Generator) -> None:
        self.network, self.rng, length = network, rng, texts.shape[1]
        n_rows = min(_N_ROWS, max(2, network.max_rows(length)))
        size = min(length, network.block_size or length)
        self.tokens = texts[rng.integers(len(texts), size=n_rows)]
        blocks = np.arange(length) // size
        ahead = blocks - np.linspace(0, blocks[-1], n_rows).round()[:, None]
        ranks = (rng.random(ahead.shape) + (ahead != 0)).argsort(axis=1).argsort(axis=1)
        self.wanted: Flags = (ahead == 0) & (ranks < np.geomspace(1, size, n_rows).round()[:, None])
        self.hidden: Flags = self.wanted | (ahead > 0)
        self.first = self.call()

    def call(self, **named: Floats) -> Floats:
        return self.network.as_given(self.tokens, self.hidden, self.wanted, **named)

    def _others(self) -> Integers:
        size = self.network.vocabulary_size
        return (self.tokens + self.rng.integers(1, max(2, size), self.tokens.shape)) % size

    def is_unsteady(self) -> bool:
        return _differ(self.first, self.call())

    def depends_on(self, name: str) -> bool:
        """Try an argument for the time, early and late."""
        times = (np.full(len(self.tokens), each, np.float32) for each in (0.1, 0.9))
        late, early = (self.call(**{name: each}) for each in times)
        return _differ(late, early)

    def _first_wanted(self) -> Flags:
        return np.asarray(self.wanted & (self.wanted.cumsum(axis=1) == 1))

    def sees_hidden(self) -> bool:
        changed = np.where(self.hidden, self._others(), self.tokens)
        return _differ(self.first, self.network.as_given(changed, self.hidden, self.wanted))

    def mixes_rows(self) -> bool:
        """Change half the rows, then the other half, and then call with one row alone."""
        owners = np.nonzero(self.wanted)[0]
        for parity in (0, 1):
            kept = (np.arange(len(self.tokens)) % 2 == parity)[:, None]
            tokens = np.where(kept, self.tokens, self._others())
            hidden = np.where(kept, self.hidden, self.hidden[0])
            found = self.network.as_given(tokens, hidden, self.wanted & kept)
            if _differ(self.first[owners % 2 == parity], found):
                return True
        row = slice(middle := len(self.tokens) // 2, middle + 1)
        alone = self.network.as_given(self.tokens[row], self.hidden[row], self.wanted[row])
        return _differ(self.first[owners == middle], alone, _NEARLY_SAME)

    def shortcut_differs(self) -> bool:
        wanted = self._first_wanted() | self.wanted & (self.rng.random(self.wanted.shape) < 0.7)
        logs = self.network.predictions(self.tokens, self.hidden, wanted)
        expected = logs[np.arange(len(logs)), self.tokens[wanted]]
        found = self.network.log_probabilities(self.tokens, self.hidden, wanted)
        return not np.allclose(found, expected, rtol=0, atol=_NEARLY_SAME)

    def hides(self, symbol: int) -> bool:
        """Return whether to show a symbol at hidden places is the same as to hide them."""
        wanted = self._first_wanted()
        shown = self.wanted & ~wanted
        tokens = np.where(shown, symbol, self.tokens)
        found = self.network.as_given(tokens, self.hidden & ~shown, wanted)
        return not _differ(self.first[wanted[self.wanted]], found)


def _probe_time(network: Network, trials: list[_Trial], findings: Findings) -> None:
    """Find an argument for the time that matters, and that the model has not declared."""
    names: Container[str] = ()
    with suppress(ValueError):  # compiled code has no signature
        names = inspect.signature(network.model.masked_logits).parameters
    for name in (each for each in _TIME_NAMES if each in names and not network.takes_time):
        try:
            matters = any(trial.depends_on(name) for trial in trials)
        except LatentiaError:
            findings.skip(f"its argument {name!r} does not take a time for each row", _TIME)
            continue
        if matters:
            sentence = (
                f"The predictions depend on time, by the argument {name!r}, and none is declared, "
                "so the figures would be of its default alone. Set takes_time = True, to be given "
                "the share of the block that is hidden."
            )
            findings.add(Fault(sentence))


def _mask_symbols(network: Network, trial: _Trial, sentences: Sentences) -> list[int]:
    """Return the columns beyond the vocabulary, and a mask inside it: named, or found by trial."""
    size, n_columns = network.vocabulary_size, trial.first.shape[1]
    beyond = list(range(size, n_columns))
    if (named := mask_of(network.model)) is not None:
        return [*beyond, named] if 0 <= named < size else beyond
    outermost = np.array([*range(_N_OUTERMOST), *range(-_N_OUTERMOST, 0)]) % size
    unused = np.setdiff1d(outermost, sentences.ids).tolist()
    # A model that ignores its context takes any word for a mask.
    if not unused or trial.hides(int(trial.tokens[0, 0])):
        return beyond
    return beyond + [symbol for symbol in unused if trial.hides(symbol)]


def _mask_fault(network: Network, trials: list[_Trial], sentences: Sentences) -> Fault | None:
    symbols = _mask_symbols(network, trials[-1], sentences)
    each = np.concatenate([np.exp(trial.first[:, symbols]) for trial in trials]).mean(axis=0)
    if not (mass := float(each.sum())) > _HARMLESS_MASS:
        return None
    return Fault(
        f"The model leaves {100 * mass:.2g}% of its probability on the mask symbol (id "
        f"{symbols[int(each.argmax())]}), which no text holds. The figures count that as lost, so "
        "a sampler that never draws the mask does better than they say. Set its logit to −inf.",
        spoils=False,
    )


def probe(network: Network, sentences: Sentences, rng: np.random.Generator) -> Findings:
    """Try the model on a few texts: short ones, typical ones and the longest."""
    shares = np.linspace(0, 1, _N_LENGTHS)
    lengths = np.unique(np.quantile(sentences.lengths, shares, method="higher"))
    tables = (sentences.table(np.flatnonzero(sentences.lengths == each)) for each in lengths)
    trials = [_Trial(network, table, rng) for table in tables]
    findings = Findings()
    _probe_time(network, trials, findings)
    if any(each.sees_hidden() for each in trials):
        findings.add(_LEAK)
    if any(each.mixes_rows() for each in trials):
        findings.add(_MIXING)
    # The shortcut is handed the hidden tokens, so it is held to the logits that never see them.
    if network.has_shortcut and not findings.faults and any(map(_Trial.shortcut_differs, trials)):
        findings.add(_DISAGREEMENT)
    if fault := _mask_fault(network, trials, sentences):
        findings.add(fault)
    # This comes last, so that a slow drift has had the most calls to show in.
    if any(each.is_unsteady() for each in trials):
        findings = Findings([_UNSTEADY])
        findings.skip("equal calls give different predictions", *_OTHERS)
    return findings
