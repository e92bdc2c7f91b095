"""Held-out likelihood, for any model."""

from typing import Any

from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import Estimator
from latentia.core.interface import Scorable, ScoringOptions
from latentia.core.validation import Seed, check_int, check_random_state
from latentia.evaluation.subjects import Subject, name_of, scorable


def log_likelihood(
    model: Estimator | object,
    data: Any,
    method: str = "auto",
    *,
    n_samples: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    refine_steps: int = 0,
    n_draws: int | None = None,
    device: str | None = None,
    open_vocabulary: bool = False,
    training: Any = None,
    client: Any = None,
) -> Estimate:
    """Return the log probability of documents under a fitted model, with the kind of figure it is.

    Parameters
    ----------
    model : a fitted Latentia model, or one of your own
        Yours has a protocol of :func:`audit` or :func:`compare`. It is first probed for faults, and
        refused if they would spoil a bound.
    data : Corpus, list of str, list of token lists, or documents × words matrix
        Text is read as the model's training text was. Words are matched by their spelling. A model
        of your own takes lists of token ids, or text if it can encode that.
    method : str
        "auto" is the tightest valid one. LDA has "exact", "particle" and "elbo" (lower bounds) and
        "fold_in" (an upper bound). Unigram and Mixture have "exact". PLSA has "fold_in", which is
        not a bound. These all have "document_completion", which scores half of each document's
        tokens given the other half.

        LSTM has "exact". SentenceVAE has the lower bounds "importance" and "elbo" and, for a model
        that averages its states, "averaged_importance" and "averaged_elbo". A latent model of
        your own has those too, "exact" for few codes, and "particle" for a latent at each token.

        A masked model has "exact", "particle", "elbo", its samplers, such as "left_to_right" and
        "most_confident", and "best_order" and "pseudo_likelihood", which are no probabilities. Its
        samples are orders: by default 64, or 10 for the ELBO.
    n_samples : int, optional
        By default 512 particles, 50 importance samples, or 10 samples for a VAE's ELBO.
    random_state : int, Generator or None
        Seeds the samples, and the choice of halves for document completion.
    n_jobs : int, optional
        Threads; by default the model's own setting.
    refine_steps : int
        For a VAE: gradient steps that first fit q to each sentence, which tightens the bound.
    n_draws : int, optional
        For a latent model of your own: L, the latents whose states it averages. By default 1.
    device : str, optional
        For a sentence model; by default its own setting.
    open_vocabulary : bool
        Score whole documents: every token, spelled out if the model lacks it, and the length.
        Models of any family and vocabulary then give a probability to the same event.
    training : documents, optional
        For an open vocabulary: the text that the model was fitted to, if that was done elsewhere.
    client : dask.distributed.Client or address, optional
        For a topic model: score on this cluster.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> from latentia import LDA
    >>> lda = LDA.from_parameters([[0.9, 0.1], [0.1, 0.9]], [1, 1], ["a", "b"])
    >>> print(log_likelihood(lda, ["a b"]))
    perplexity = 2.255 (exact)
    """
    scored = scorable(model, n_draws)
    rng = check_random_state(random_state)
    options = ScoringOptions(rng, n_samples, n_jobs, refine_steps, device, client)
    check_options(scored, method, options)
    return Subject.of(scored, data, method, open_vocabulary, training, options).estimate(options)


def check_options(model: Scorable, method: str, options: ScoringOptions) -> None:
    """Refuse a method that the model lacks, and say which options it has no use for."""
    name = name_of(model)
    uses = model.scoring.options
    model.scoring.check(method, name)
    if check_int("refine_steps", options.refine_steps, minimum=0) and "refine_steps" not in uses:
        raise LatentiaError(f"{name} has no encoder to refine. Leave that out.")
    if options.device not in (None, "auto", "cpu") and "device" not in uses:
        warn(f"{name} runs on the CPU, so the device {options.device!r} is ignored.")
    if options.client is not None and "client" not in uses:
        warn(f"{name} is scored on this machine, so the cluster is ignored.")
