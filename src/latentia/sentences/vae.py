"""A variational autoencoder of sentences, p(x) = ∫ N(z; 0, I) Π_t p(x_t | x_<t, z) dz.

It is from Bowman et al. (2016), "Generating sentences from a continuous space", and is trained as
in Kingma and Welling (2014), "Auto-encoding variational Bayes".
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Arrays, Floats
from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import check_fitted
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.core.transformer import Transformer, configurable_output
from latentia.core.validation import check_choice, check_float, check_int, check_random_state
from latentia.sentences.data import Sentences
from latentia.sentences.model import SentenceModel
from latentia.sentences.nn.architecture import MAX_DRAWS
from latentia.sentences.record import LatentUse
from latentia.sentences.training.settings import LatentConfig
from latentia.views.results import Figures

_SAMPLES = {"elbo": 10, "importance": 50, "averaged_elbo": 10, "averaged_importance": 50}
_COLLAPSED = 0.1  # nats per sentence, which tell next to nothing of it


@dataclass(eq=False, repr=False)
class SentenceVAE(SentenceModel, Transformer):
    """A sentence VAE: an LSTM encoder, a Gaussian latent and an LSTM decoder.

    :meth:`transform` gives each sentence's posterior mean.

    Parameters
    ----------
    latent_dim : int
        The dimensions of z.
    n_draws : int
        L, the draws of z for each sentence in training.
    average : {"hidden", "log-probs"}
        What is averaged over the draws. With "log-probs" this is the ordinary VAE. With "hidden"
        and L above 1 it is another model, which has L latents.
    kl : {"per-draw", "single"}
        "single" charges the KL once for L averaged states. It reproduces a published method whose
        objective is not a bound, and gives a warning. Validation and scoring never use it.
    free_bits : float
        Nats of the training objective's KL term, in each dimension, that cost nothing.
    anneal : float
        The share of the fit over which the KL's weight rises from 0 to 1.
    word_dropout : float
        The share of earlier words that are hidden from the decoder in training.
    hidden_size, dropout, learning_rate, batch_size, max_epochs, patience, max_minutes, device, \
random_state, n_jobs
        As for :class:`LSTM`. The encoder has half the hidden size.

    Attributes
    ----------
    vocabulary_, history_
        As for :class:`LSTM`.
    diagnostics_ : Figures
        KL, active units, mutual information and the cost of swapping latents, on validation data.
    network_ : torch.nn.Module
        It meets the protocol of :func:`latentia.audit`.

    Examples
    --------
    >>> texts = ["a cat sat on a mat", "prices fell"] * 10
    >>> vae = SentenceVAE(2, hidden_size=16, max_epochs=150, random_state=0).fit(texts)
    >>> vae.diagnostics_["active_units"] > 0
    True
    """

    kind = "vae"
    scoring = ScoringSpec(
        tuple(_SAMPLES),
        options=("device", "refine_steps"),
        first_samples=16,
        refused={
            "averaged_single_kl": "averaged_single_kl is not a bound, so it is never a score. "
            "The audit shows it beside the valid figures."
        },
    )

    latent_dim: int = 16
    _: KW_ONLY
    n_draws: int = 1
    average: str = "hidden"
    kl: str = "per-draw"
    free_bits: float = 0.2
    anneal: float = 0.1
    word_dropout: float = 0.05

    def _latent(self) -> LatentConfig:
        latent = LatentConfig(
            check_int("latent_dim", self.latent_dim, maximum=4096),
            check_int("n_draws", self.n_draws, maximum=MAX_DRAWS),
            check_choice("average", self.average, ("hidden", "log-probs")) == "hidden",
            check_choice("kl", self.kl, ("per-draw", "single")) == "single",
            check_float("free_bits", self.free_bits),
            check_float("anneal", self.anneal, 0, 1),
            check_float("word_dropout", self.word_dropout, 0, 0.95),
        )
        if latent.single_kl and latent.n_latents > 1:
            warn(
                f"Charging the KL once for {latent.n_draws} averaged draws is not a bound on any "
                "likelihood. It only shapes the training: validation and scoring charge each draw."
            )
        elif latent.single_kl:
            warn("A single KL changes nothing unless the states of several draws are averaged.")
        return latent

    @property
    def diagnostics_(self) -> Figures:
        """How the latent is used, on the validation sentences."""
        return Figures(msgspec.to_builtins(self.fit_record.diagnostics))

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        super()._restore(state, arrays)
        if self._fit_record.diagnostics is None:
            raise LatentiaError("it lacks the diagnostics of its latent")

    def _diagnose(self, valid: Sentences, rng: np.random.Generator) -> LatentUse:
        with self._running(rng) as network:
            from latentia.sentences.bounds import scoring

            use = scoring.latent_use(network, valid, self._n_latents, rng)
        information = min(use.kl_per_sentence, use.mutual_information) * self._n_latents
        if len(valid) > 1 and (information < _COLLAPSED or not use.active_units):
            warn(
                f"The posterior has collapsed: KL {use.kl_per_sentence:.2f} nats, mutual "
                f"information {use.mutual_information:.2f}, {use.active_units} active units. "
                "Train for longer, or raise the free bits or the word dropout."
            )
        return use

    def _resolved(self, method: str) -> tuple[str, int]:
        """Return the method that "auto" stands for, and the latents of the model that it bounds."""
        n_latents = self._n_latents
        if method == "auto":
            method = "averaged_importance" if n_latents > 1 else "importance"
        if n_latents > 1 and not method.startswith("averaged"):
            warn(
                f"This model averages {n_latents} latents. {method} is a bound for another model, "
                f"with the same weights and one latent. For this one, use averaged_{method}."
            )
            n_latents = 1
        return method, n_latents

    def bracket(self, data: Any, method: str, options: ScoringOptions, budget: Budget) -> Bracket:
        """Return both bounds, from proposals that are fitted to each sentence."""
        sentences = self.numbered(data)
        method, n_latents = self._resolved(method)
        with self._running(options.rng, options.n_jobs, options.device) as network:
            from latentia.sentences.bounds.scoring import target_of
            from latentia.sentences.brackets.bracketing import bracket

            return bracket(target_of(network, sentences, n_latents), method, budget)

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return a lower bound on the likelihood, with the diagnostics of the latent."""
        sentences = self.numbered(data)
        method, n_latents = self._resolved(method)
        asked = _SAMPLES[method] if options.n_samples is None else options.n_samples
        n_samples = check_int("n_samples", asked)
        steps = options.refine_steps
        with self._running(options.rng, options.n_jobs, options.device) as network:
            from latentia.sentences.bounds import scoring

            estimate = scoring.bound(network, sentences, method, n_latents, n_samples, steps)
            use = scoring.latent_use(network, sentences, n_latents, options.rng)
        details = estimate.details | {"refine_steps": steps} | msgspec.to_builtins(use)
        del details["kl_by_dimension"]
        return replace(estimate, details=details)

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Return each sentence's posterior mean. An empty one keeps its row.

        Parameters
        ----------
        X : Corpus, list of str, or list of token lists

        Returns
        -------
        array of shape (sentences, latent_dim)

        Examples
        --------
        >>> texts = ["a cat sat on a mat", "prices fell"] * 10
        >>> vae = SentenceVAE(2, hidden_size=16, max_epochs=150, random_state=0).fit(texts)
        >>> vae.transform(["a cat sat", "", "prices fell"]).shape
        (3, 2)
        """
        sentences = self.numbered(X)
        with self._running(check_random_state(0)) as network:
            from latentia.sentences.bounds import scoring

            return scoring.moments(network, sentences)[0]

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        array of str

        Examples
        --------
        >>> texts = ["a cat sat on a mat", "prices fell"] * 10
        >>> vae = SentenceVAE(2, hidden_size=16, max_epochs=150, random_state=0).fit(texts)
        >>> vae.get_feature_names_out().tolist()
        ['z_0', 'z_1']
        """
        check_fitted(self)
        return np.array([f"z_{n}" for n in range(self._architecture.latent_dim)], dtype=object)

    def interpolate(
        self,
        first: str | Sequence[str],
        last: str | Sequence[str],
        n_points: int = 5,
        length: int | None = None,
    ) -> list[list[str]]:
        """Decode evenly spaced points from one sentence's posterior mean to another's.

        Each step takes the likeliest word.

        Parameters
        ----------
        first, last : str or list of str
        n_points : int
            The sentences to decode, with those at both ends.
        length : int, optional
            As for :meth:`sample`.

        Returns
        -------
        list of list of str

        Examples
        --------
        >>> texts = ["a cat sat on a mat", "prices fell"] * 10
        >>> vae = SentenceVAE(2, hidden_size=16, max_epochs=150, random_state=0).fit(texts)
        >>> len(vae.interpolate("a cat sat on a mat", "prices fell", n_points=3))
        3
        """
        if n_unknown := self.numbered([first, last]).n_unknown:
            warn(f"{n_unknown} words are outside the model's vocabulary, and were read as <unk>.")
        start, stop = np.asarray(self.transform([first, last]))
        line = np.linspace(start, stop, check_int("n_points", n_points, minimum=2))
        return self._write(line[None], length, check_random_state(0), greedy=True)
