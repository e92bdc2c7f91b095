"""A user's masked model, as one that Latentia can score, bracket, probe and code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from latentia.core.brackets.interface import Budget
from latentia.core.brackets.result import Bracket
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.core.validation import check_int
from latentia.sentences.data import Sentences
from latentia.sentences.masked import codes, probes
from latentia.sentences.masked.figures import Scorer, model_of
from latentia.sentences.masked.network import MaskedModel, Network, mask_of
from latentia.sentences.masked.samplers import SAMPLERS
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.own.walks import Code
from latentia.sentences.probes.findings import Findings


class Masked(OwnModel[MaskedModel]):
    """Scores each text given its length, which the model sees. A sampler is a method."""

    description = "a masked model"
    members = ("vocabulary_size", "masked_logits")
    variants = tuple(SAMPLERS)
    unsound = ("best_order", "pseudo_likelihood")
    scoring = ScoringSpec(
        ("exact", "particle", "elbo", *variants, *unsound),
        default="particle",
        options=("device",),
        first_samples=16,
    )
    probes = probes.PROBES

    def read(self, data: Any) -> Sentences:
        """Return the ids that are scored."""
        sentences = Sentences.of_model(self.model, data, length_given=True)
        mask = mask_of(self.model)
        if sentences is not data and mask is not None and mask in sentences.ids:
            row = np.searchsorted(sentences.starts, np.argmax(sentences.ids == mask), "right") - 1
            raise LatentiaError(
                f"Sentence {row} holds the mask symbol (id {mask}). Give whole texts, with nothing "
                "masked and no padding."
            )
        return sentences

    @contextmanager
    def _running(self, data: Any, options: ScoringOptions) -> Iterator[Scorer]:
        network = Network(self.model, options.device, self.batch_size)
        with network.running(options.n_jobs):
            yield Scorer(network, self.read(data), options.rng)

    def probe(self, data: Any, options: ScoringOptions) -> Findings:
        """Probe a few texts, in the same way whatever the seed."""
        network = Network(self.model, options.device, self.batch_size)
        with network.running(options.n_jobs):
            return probes.probe(network, self.read(data), np.random.default_rng(0))

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return one figure. ``n_samples`` counts the orders for a block that is not summed."""
        self.scoring.check(method, self.name)
        n_samples = None if options.n_samples is None else check_int("n_samples", options.n_samples)
        with self._running(data, options) as scorer:
            figures: dict[str, Callable[[], Estimate]] = {
                "auto": partial(scorer.likelihood, n_samples, may_sum=True),
                "particle": partial(scorer.likelihood, n_samples, may_sum=False),
                "exact": scorer.exact,
                "elbo": partial(scorer.elbo, n_samples),
                "best_order": partial(scorer.best_order, n_samples),
                "pseudo_likelihood": scorer.pseudo_likelihood,
            }
            return scorer.sampler(method) if method in SAMPLERS else figures[method]()

    def bracket(self, data: Any, method: str, options: ScoringOptions, budget: Budget) -> Bracket:
        """Bound the likelihood of the random order. A sampler's is exact."""
        if method in ("auto", "particle"):
            with self._running(data, options) as scorer:
                return scorer.bracket(budget, may_sum=method == "auto")
        return super().bracket(data, method, options, budget)

    def code(self, data: Any, method: str, options: ScoringOptions) -> Code:
        """Return a sampler's code, or else that by bits back over the order."""
        if method not in ("auto", "elbo", *SAMPLERS):
            raise LatentiaError(
                f"A masked model has no code by {method!r}. Choose elbo, which is bits back over "
                f"the order, or a sampler: {', '.join(SAMPLERS)}."
            )
        network, sentences = Network(self.model, options.device, self.batch_size), self.read(data)
        sampler = method if method in SAMPLERS else None
        batches = codes.batches(network, sentences, sampler)
        running = partial(network.running, options.n_jobs)
        return Code(sentences.event, sampler or "elbo", batches, running, model_of(network, method))
