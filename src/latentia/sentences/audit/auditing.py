"""Bracket a model's likelihood, probe it for faults, and judge a claim about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from latentia.core.brackets.interface import Budget
from latentia.core.errors import LatentiaError, option
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import ScoringOptions, require
from latentia.core.validation import Seed, check_float, check_int, check_random_state
from latentia.sentences.audit.claims import as_number, claim_of
from latentia.sentences.audit.examinees import Examinee, OfCounts, OfSentences
from latentia.sentences.audit.judging import Trial
from latentia.sentences.audit.latent import AVERAGED, SINGLE_KL, OfLatents
from latentia.sentences.audit.result import Audit
from latentia.sentences.audit.texts import TextSpace
from latentia.sentences.data import Sentences, documents_of, ordered_corpus
from latentia.sentences.extra import require_torch
from latentia.sentences.kinds import adapted
from latentia.sentences.model import SentenceModel
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.own.latent import Latent
from latentia.sentences.probes.findings import Fault
from latentia.sentences.vae import SentenceVAE
from latentia.text.lexicon import as_input
from latentia.text.model import LanguageModel

_NOT_FINITE = Fault("The model gives NaN or infinite log probabilities.")
_FAULTY, _UNASKED = "the model has faults", "no bracket was asked for"
_RIVALS_TOLERANCE = 0.01  # for their brackets, where the audit takes none of its own


def _adapter_of(
    model: SentenceModel, n_draws: int | None, batch_size: int | None, device: Any
) -> OwnModel[object]:
    """Put one of Latentia's networks behind the interface of a user's."""
    require_torch()
    from latentia.sentences.audit.recurrent import Recurrent
    from latentia.sentences.nn import external

    network: Any = external.on_device(model.network_, device or model.device or "auto")[0]
    if isinstance(model, SentenceVAE):
        own = model._n_latents  # noqa: SLF001
        return adapted(network, own if n_draws is None else n_draws, batch_size)
    _refuse_draws(model, n_draws)
    return Recurrent(network)


def _refuse_draws(model: object, n_draws: int | None) -> None:
    if n_draws is not None:
        raise LatentiaError(f"{type(model).__name__} averages no states. Leave n_draws out.")


def _spelling(model: object) -> Callable[[list[int]], str] | None:
    """Return the way from ids to a text, if the model has one."""
    words = getattr(model, "vocabulary_", None) or getattr(model, "vocabulary", None)
    if callable(decode := getattr(model, "decode", None)):
        return lambda ids: str(decode(ids))
    if isinstance(words, list | tuple):
        return lambda ids: " ".join(str(words[each]) for each in ids)
    return None


def _examinee(
    model: object,
    data: Any,
    limit: int | None,
    method: str,
    n_draws: int | None,
    batch_size: int | None,
    options: ScoringOptions,
) -> Examinee[Any]:
    """Return a model of any kind with its first documents, up to a ``limit``."""
    read: Callable[[Any], Sentences]
    data = list(islice(data, limit)) if isinstance(data, Iterator) else data
    if isinstance(model, SentenceModel):
        check_fitted(model)
        adapter, read = _adapter_of(model, n_draws, batch_size, options.device), model.numbered
        documents = documents_of(ordered_corpus(data, model.lexicon.tokenizer)[:limit])
        options = replace(options, device=None)
    elif isinstance(model, Estimator):
        check_fitted(model)
        ours = require(model, LanguageModel)
        _refuse_draws(model, n_draws)
        _check_method(method, ())
        data = data if limit is None else as_input(data, ours.lexicon)[:limit]
        return OfCounts(ours, data, method, options)
    else:
        adapter = adapted(model, n_draws, batch_size)
        documents, read = documents_of(data)[:limit], adapter.read
    _check_method(method, adapter.variants)
    space = TextSpace(adapter, method, options, documents, read(documents), read, _spelling(model))
    if isinstance(adapter, Latent):
        averages = n_draws is not None or adapter.n_draws > 1
        return OfLatents(adapter, documents, method, options, space, averages)
    return OfSentences(adapter, documents, method, options, space)


def _check_method(method: str, variants: tuple[str, ...]) -> None:
    if method not in ("auto", *variants):
        choices = f"Choose from {', '.join(variants)}" if variants else "This model has none"
        raise LatentiaError(
            f"An audit's method names a masked model's sampler, not {method!r}. {choices}. To "
            f"judge a figure, give {option('claimed', method)}."
        )


def audit(
    model: object,
    sentences: Any,
    *,
    claimed: float | str | Estimate | Callable[[Any], Any] | None = None,
    claimed_error: float | None = None,
    claimed_tokens: int | None = None,
    method: str = "auto",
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
    """Bracket a model's likelihood, probe it for faults, and judge any claim about it.

    A true claim is refuted at most 1% of the time. The model's weights, buffers, device and
    training mode are left as they were.

    Parameters
    ----------
    model : a fitted Latentia model that has a likelihood, or one of your own
        A masked model has ``vocabulary_size`` and ``masked_logits(tokens, hidden)``. An
        autoregressive one is as for :func:`compare`. A latent-variable model has
        ``vocabulary_size``; ``prior()``, a torch Distribution with event shape [Z];
        ``posterior(tokens)``, one with batch shape [B] for tokens [B, T]; ``states(tokens, z)``,
        [B, T, H], where step t sees ``tokens[:, :t]`` only; and ``log_prob(states, tokens)``,
        [B, T], which acts on each step alone. A batch has one length, so there is no padding.
        A model that is meant to be told that length has ``length_given = True``.
    sentences
        Text for a model that reads it. Otherwise lists of token ids, with any end mark and no
        start mark.
    claimed : float, str, function or Estimate, optional
        A perplexity on these texts, which is trusted to the digits that it is written with. Or a
        function from one text, in the form of those given, to its natural-log figure; it is also
        called on drawn texts, to test whether its probabilities can sum to one. Or the name of one
        of the model's figures, such as "best_order" or "pseudo_likelihood".
    claimed_error : float, optional
        The standard error of a claimed perplexity; 0 if nothing was sampled. By default it may be
        as noisy as one draw of the latent for each text.
    claimed_tokens : int, optional
        What a claimed perplexity was divided by, such as the number of words. By default the
        model's own tokens, with any end marks.
    method : str
        For a masked model: a sampler, to audit in place of the uniformly random order.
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
        A time limit for the brackets together, and another for the test of total mass.

    Returns
    -------
    Audit

    Examples
    --------
    >>> from latentia.sentences.known_case import TwoWords
    >>> result = audit(TwoWords(), [[0], [1]], n_draws=5, n_samples=2000)
    >>> result.figures["averaged_single_kl"].kind, result.refuted, result.faults
    ('not_a_bound', True, [])
    >>> audit(TwoWords(), [[0], [1]], claimed=2.5).outcome
    'upheld'
    >>> audit(TwoWords(), [[0], [1]], claimed=lambda text: -0.5).outcome
    'refuted'
    """
    limit = None if max_sentences is None else check_int("max_sentences", max_sentences)
    error = None if claimed_error is None else check_float("claimed_error", claimed_error)
    count = None if claimed_tokens is None else check_int("claimed_tokens", claimed_tokens)
    if claimed is None and (error, count) != (None, None):
        raise LatentiaError(f"There is no claim to describe. Give {option('claimed')}.")
    if as_number(claimed) is not None and limit is not None:
        raise LatentiaError(
            "A claimed perplexity is of all its texts, and that of a few may differ from it. Give "
            f"just those texts, and leave {option('max_sentences')} out."
        )
    budget = Budget.checked(
        _RIVALS_TOLERANCE if tolerance is None else tolerance, max_seconds, None
    )
    rng, n_samples = check_random_state(random_state), check_int("n_samples", n_samples)
    options = ScoringOptions(rng, n_samples, n_jobs, device=device)
    examinee = _examinee(model, sentences, limit, method, n_draws, batch_size, options)

    findings = examinee.probe()
    figures = examinee.figures()
    if any(math.isnan(each.total) or each.total == math.inf for each in figures.values()):
        findings.add(_NOT_FINITE)
    event = next(iter(figures.values())).event
    asked = examinee.default_claim if claimed is None else claimed
    claim = None if asked is None else claim_of(examinee, asked, event, error, count)
    if is_faulty := any(fault.spoils for fault in findings.faults):
        figures = {name: replace(each, kind="not_a_bound") for name, each in figures.items()}
    is_known = all(each.kind == "exact" for each in figures.values())
    if is_faulty or is_known or tolerance is None:
        brackets = examinee.unbracketed(figures, _FAULTY if is_faulty else _UNASKED)
    else:
        brackets = examinee.brackets(budget)

    averages = examinee.main == AVERAGED or asked == SINGLE_KL
    held_against = {name: both for name, both in brackets.items() if averages or name != AVERAGED}
    if is_faulty and claimed is None:
        claim = None
    judgement = Trial(examinee, figures, held_against, budget).judge(claim) if claim else None
    return Audit.of(
        figures,
        brackets if is_faulty or is_known or tolerance is not None else {},
        held_against,
        findings,
        examinee.probes,
        judgement,
    )
