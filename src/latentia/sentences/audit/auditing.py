"""Tell a sentence VAE's valid figures from its invalid one, and find its faults."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.validation import Seed, check_int
from latentia.sentences.audit.result import Audit
from latentia.sentences.data import Sentences, ordered_corpus
from latentia.sentences.extra import require_torch
from latentia.sentences.nn.architecture import MAX_DRAWS
from latentia.sentences.probes.findings import Probe
from latentia.sentences.vae import SentenceVAE

if TYPE_CHECKING:
    from latentia.sentences.bounds.target import Target
    from latentia.sentences.nn.network import LatentDecoder

_PROTOCOL = ("vocabulary_size", "prior", "posterior", "states", "log_prob")
_DEFAULT_DRAWS = 5  # of the averaged figures, for a model that is not known to average
_MAX_LOGITS, _MAX_TOKENS = 1 << 25, 4096  # in a call to a model that may have a flat softmax
_BRACKETED = {"ordinary": "importance", "averaged": "averaged_importance"}
#: A bracket may take so many times the figures' samples, or decode so many tokens.
_BRACKET_SAMPLES, _BRACKET_TOKENS = 16, 1 << 20
_FAULTY = "the model has faults"
_NOT_AVERAGED = "the model is not known to average its states, and n_draws was not given"


def check_auditable(model: object) -> Estimator | LatentDecoder:
    """Return a model that is a fitted SentenceVAE or meets the protocol, and refuse any other."""
    if isinstance(model, SentenceVAE):
        check_fitted(model)
    elif isinstance(model, Estimator):
        raise LatentiaError(
            f"An audit is for sentence VAEs, and this is {type(model).__name__}. Score it instead."
        )
    else:
        _check_protocol(model, "audited", "a SentenceVAE")
    return cast("Estimator | LatentDecoder", model)


def _check_protocol(model: object, verb: str, other: str) -> None:
    if missing := [name for name in _PROTOCOL if not hasattr(model, name)]:
        raise LatentiaError(
            f"{type(model).__name__} cannot be {verb}: it has no {', '.join(missing)}. "
            f"Give {other}, or an object with {', '.join(_PROTOCOL)}."
        )


def audit(
    model: Estimator | LatentDecoder,
    sentences: Any,
    *,
    n_draws: int | None = None,
    n_samples: int = 50,
    random_state: Seed = 0,
    device: Any = None,
    batch_size: int | None = None,
    max_sentences: int | None = None,
    n_jobs: int | None = None,
    tolerance: float | None = 0.01,
    max_seconds: float | None = None,
) -> Audit:
    """Measure the five figures of a sentence VAE, bracket its likelihood, and probe it for faults.

    The model's weights, buffers, device and training mode are left as they were.

    Parameters
    ----------
    model : SentenceVAE, or any object with these members
        ``vocabulary_size``; ``prior()``, a torch Distribution with event shape [Z];
        ``posterior(tokens)``, one with batch shape [B] for tokens [B, T]; ``states(tokens, z)``,
        [B, T, H], where step t sees ``tokens[:, :t]`` only; and ``log_prob(states, tokens)``,
        [B, T], which acts on each step alone. A batch has one length, so there is no padding.
        A model that is meant to be told that length has ``length_given = True``.
    sentences
        Text for a SentenceVAE. Otherwise lists of token ids, with any end mark and no start mark.
    n_draws : int, optional
        L, the latents whose states are averaged. The averaged model is bracketed, and the single-KL
        figure judged, only if this is given or a SentenceVAE has its own. Otherwise the averaged
        figures are of 5 draws, and are left out of the verdict and of what is printed.
    n_samples : int
        Samples for each figure. A sample of an averaged figure is L draws.
    random_state : int, Generator or None
    device : str, optional
        By default the model's own. For another, a copy of the model is moved there.
    batch_size : int, optional
        The most rows in one call to the model. By default it follows the sentences' length.
    max_sentences : int, optional
        Audit only the first so many.
    n_jobs : int, optional
        Threads; by default PyTorch's own setting.
    tolerance : float or None
        The width of bracket to aim for, with up to 16 times ``n_samples``. None takes no brackets.
    max_seconds : float, optional
        A time limit for the two brackets together.

    Returns
    -------
    Audit

    Examples
    --------
    >>> from latentia.sentences.known_case import TwoWords
    >>> result = audit(TwoWords(), [[0], [1]], n_draws=5, n_samples=2000)
    >>> result.figures["averaged_single_kl"].kind, result.refuted, result.faults
    ('not_a_bound', True, [])
    """
    require_torch()
    from latentia.sentences.audit.verdict import overclaim, verdict
    from latentia.sentences.bounds import estimators
    from latentia.sentences.probes import faults

    check_auditable(model)
    target = _target_of(model, sentences, max_sentences, n_draws, device, batch_size)
    averages = n_draws is not None or target.n_latents > 1
    n_samples = check_int("n_samples", n_samples)
    budget = None if tolerance is None else Budget.checked(tolerance, max_seconds, None)
    brackets: dict[str, Bracket] = {}
    with faults.probed(target, random_state, n_jobs) as (findings, _):
        drawn = target if averages else replace(target, n_latents=_DEFAULT_DRAWS)
        measured = estimators.measure(drawn, estimators.ORDINARY + estimators.AVERAGED, n_samples)
        figures = {name: each.estimate for name, each in measured.items()}
        if not all(math.isfinite(each.total) for each in figures.values()):
            findings.add(faults.NOT_FINITE)
        if any(fault.spoils for fault in findings.faults):
            figures = {name: replace(each, kind="not_a_bound") for name, each in figures.items()}
            for side, name in _BRACKETED.items():
                brackets[side] = Bracket(figures[name], None, figures[name], _FAULTY)
        elif budget:
            brackets = _brackets(target, n_samples, budget)
            if not averages:
                lower = figures[_BRACKETED["averaged"]]
                brackets["averaged"] = Bracket(lower, None, lower, _NOT_AVERAGED)
    claim = measured["averaged_single_kl"] if target.n_latents > 1 else None
    refuted, words = verdict(figures, claim, brackets, target.sentences)
    return Audit(
        figures=figures,
        faults=[fault.sentence for fault in findings.faults],
        jensen_gap=figures["averaged_single_kl"].total - figures["elbo"].total,
        verdict=words,
        brackets=brackets,
        refuted=refuted,
        overclaim=overclaim(claim, brackets) if claim else None,
        judged=claim is not None,
        skipped={str(probe): reason for probe, reason in findings.skipped.items()},
    )


def bracket_own(
    model: object,
    sentences: Any,
    n_draws: int,
    budget: Budget,
    random_state: Seed,
    device: Any,
    n_jobs: int | None,
) -> Bracket:
    """Bracket a model that meets the protocol, if no probe finds a fault that spoils a bound."""
    _check_protocol(model, "bracketed", "a Latentia model")
    require_torch()
    from latentia.sentences.probes import faults

    target = _target_of(model, sentences, None, n_draws, device, None)
    with faults.probed(target, random_state, n_jobs) as (findings, space):
        # Proposals for a real latent take only their start from the encoder, not its density.
        harmful = [each for each in findings.faults if not (each.is_encoders and space.is_real)]
        if spoiling := [fault.sentence for fault in harmful if fault.spoils]:
            raise LatentiaError(f"{type(model).__name__} has no valid bound. {' '.join(spoiling)}")
        for fault in findings.faults:
            warn(fault.sentence)
        if reason := findings.skipped.get(Probe.PRIOR_MASS):
            warn(f"The bounds hold if the prior integrates to one, which is unchecked: {reason}.")
        both = _bracket(target, budget)
    if math.isnan(both.lower.total):
        raise LatentiaError(f"{type(model).__name__} gives NaN log probabilities. Audit it.")
    return both


def _target_of(
    model: object,
    data: Any,
    limit: int | None,
    n_draws: int | None,
    device: Any,
    batch_size: int | None,
) -> Target:
    """Return the network on its device, with the first sentences up to a ``limit``."""
    from latentia.sentences.bounds.target import Target
    from latentia.sentences.nn import external

    limit = None if limit is None else check_int("max_sentences", limit)
    batch_size = None if batch_size is None else check_int("batch_size", batch_size)
    n_draws = None if n_draws is None else check_int("n_draws", n_draws, maximum=MAX_DRAWS)
    if isinstance(model, SentenceVAE):
        sentences = model.numbered(ordered_corpus(data, model.lexicon.tokenizer)[:limit])
        network, place = external.on_device(model.network_, device or model.device or "auto")
        return Target(network, sentences, n_draws or model._n_latents, place, batch_size)  # noqa: SLF001
    theirs: Any = model  # it was checked against the protocol
    size = check_int("vocabulary_size", theirs.vocabulary_size)
    sentences = Sentences.of_numbers(islice(data, limit), size)
    sentences = replace(sentences, length_given=bool(getattr(model, "length_given", False)))
    network, place = external.on_device(theirs, device)
    max_tokens = max(1, min(_MAX_LOGITS // size, _MAX_TOKENS))
    return Target(network, sentences, n_draws or 1, place, batch_size, max_tokens)


def _bracket(target: Target, budget: Budget) -> Bracket:
    from latentia.sentences.brackets.bracketing import bracket

    return bracket(target, _BRACKETED["averaged" if target.n_latents > 1 else "ordinary"], budget)


def _brackets(target: Target, n_samples: int, budget: Budget) -> dict[str, Bracket]:
    """Bracket both models, in no more than a few times the work of the figures."""
    models = [replace(target, n_latents=n) for n in sorted({1, target.n_latents})]
    seconds = budget.max_seconds and budget.max_seconds / len(models)
    brackets = []
    for each in models:
        samples = max(_BRACKET_SAMPLES * n_samples, _BRACKET_TOKENS // each.sample_cost)
        brackets.append(_bracket(each, Budget(budget.tolerance, seconds, samples)))
    return {"ordinary": brackets[0], "averaged": brackets[-1]}
