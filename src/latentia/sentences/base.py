"""What the sentence models share: reading, fitting, sampling and their stored state."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from latentia.core import memory, progress
from latentia.core.arrays import Floats
from latentia.core.checkpoint import Checkpoint
from latentia.core.checks import Seed, generator, real_number, stream_key, whole_number
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import Estimator
from latentia.sentences.data import Sentences, Vocabulary, ordered_corpus
from latentia.sentences.extra import require_torch
from latentia.sentences.settings import MOST_DRAWS, Budget, Latent, Recipe, Shape
from latentia.text.corpus import Corpus
from latentia.text.usage import Usage

if TYPE_CHECKING:
    from latentia.sentences.network import Network
    from latentia.sentences.team import Team

_VALID_SHARE, _MOST_VALID = 0.1, 3000  # of the sentences, when no validation data is given
_LONG_SENTENCE = 1000  # tokens
_MOST_HIDDEN = 8192


def _held_out(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    if len(corpus) < 2:
        raise LatentiaError(
            "There is only one sentence, so none can be held out to validate on. "
            "Put a sentence on each line."
        )
    return corpus.split(int(np.clip(_VALID_SHARE * len(corpus), 1, _MOST_VALID)), seed)


class SentenceModel(Estimator):
    """A model of word order. Sentences end with an end mark, which is scored like a word."""

    _family = "sentences"

    hidden_size: int
    dropout: float
    learning_rate: float
    batch_size: int
    max_epochs: int | None
    patience: int
    max_minutes: float | None
    device: str | None
    random_state: Seed
    n_jobs: int | None

    _lexicon: Vocabulary
    _shape: Shape
    _weights: dict[str, Floats]
    #: The latent vectors behind one sentence, as fitted.
    _n_latents: int
    #: JSON values about the training data and the run.
    _summary: dict[str, Any]
    _usage: Usage | None = None

    def _latent(self) -> Latent:
        return Latent()

    def _assess(self, valid: Sentences, rng: np.random.Generator) -> dict[str, Any]:
        """Return more of the summary, from the fitted model and its validation sentences."""
        return {}

    def _recipe(self) -> Recipe:
        return Recipe(
            whole_number("hidden_size", self.hidden_size, most=_MOST_HIDDEN),
            real_number("dropout", self.dropout, 0, 0.95),
            real_number("learning_rate", self.learning_rate, 1e-12),
            whole_number("batch_size", self.batch_size),
            self._latent(),
        )

    def _budget(self) -> Budget:
        epochs, minutes = self.max_epochs, self.max_minutes
        return Budget(
            None if epochs is None else whole_number("max_epochs", epochs),
            whole_number("patience", self.patience),
            None if minutes is None else real_number("max_minutes", minutes, 1e-6),
        )

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        valid: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
        distributed: bool = False,
    ) -> Self:
        """Train, and keep the weights that had the best validation figure.

        Parameters
        ----------
        X : Corpus, list of str, or list of token lists
            Words outside a corpus's ``min_count`` and ``max_words`` become <unk>.
        y : ignored
        valid : as X, optional
            Sentences for early stopping. By default a tenth of X is held out, up to 3,000.
        checkpoint : path, optional
            A file to keep the fit in: every few seconds, at each validation, and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        distributed : bool
            Share each batch among the processes that ``torchrun`` started. All must call this
            with the same data, and all get the same model. The first writes the checkpoint.
        """
        started = time.monotonic()
        require_torch()
        from latentia.sentences.team import joined

        recipe, budget, corpus = self._recipe(), self._budget(), ordered_corpus(X)
        valid = None if valid is None else ordered_corpus(valid, corpus._tokenizer)
        identity = self._identity(recipe, corpus, valid)
        with joined(distributed, self.device) as (team, device):
            team.check_same(identity, "their data or their settings")
            seed = team.agreed(stream_key(generator(self.random_state)))
            keeper = Checkpoint(checkpoint, resume, identity, seed)
            if team.rank:
                keeper.only_read()
            return self._train((corpus, valid), (recipe, budget), keeper, started, team, device)

    def _train(
        self,
        data: tuple[Corpus, Corpus | None],
        plan: tuple[Recipe, Budget],
        keeper: Checkpoint,
        started: float,
        team: Team,
        device: Any,
    ) -> Self:
        from latentia.sentences import devices
        from latentia.sentences.training import Training

        (corpus, valid), (recipe, budget) = data, plan
        corpus, valid = _held_out(corpus, keeper.seed) if valid is None else (corpus, valid)
        lexicon = Vocabulary.of(corpus)
        train, held_out = lexicon.read(corpus), lexicon.read(valid)
        _check_sentences(train)
        progress.remark(
            f"Training on {len(train):,} sentences, validating on {len(held_out):,} ({device}). "
            f"The vocabulary has {len(lexicon.words):,} entries; {train.n_unknown:,} of "
            f"{len(train.ids):,} training tokens are outside it, and become <unk>."
        )
        shape = Shape.of(len(lexicon.words), recipe.hidden_size, recipe.latent.dim)
        _check_memory(shape, recipe, train, on_cpu=device.type == "cpu")
        with devices.using(device, self.n_jobs, keeper.seed):
            training = Training(shape, recipe, budget, (train, held_out), keeper.seed, device, team)
            stopped_by = training.run(keeper, started)
        summary = {
            "n_documents": len(train),
            "n_tokens": len(train.ids),
            "n_unknown": train.n_unknown,
            "longest": int(train.lengths.max()) - 1,
            "n_valid": len(held_out),
            "word_options": corpus._word_options(),
            "epochs": training.epochs,
            "stopped_by": stopped_by,
            "history": training.position.history,
        }
        self._adopt(lexicon, shape, training.best, recipe.latent.n_latents, summary)
        self._usage = lexicon.usage_in(corpus)
        self._summary |= self._assess(held_out, np.random.default_rng(keeper.seed))
        return self

    def _identity(self, recipe: Recipe, corpus: Corpus, valid: Corpus | None) -> dict[str, Any]:
        """Return what a checkpoint must share with this fit."""
        lexicon, settings = Vocabulary.of(corpus), asdict(recipe)
        return {
            "model": self._kind,
            **settings.pop("latent"),
            **settings,
            "random_state": self._settings()["random_state"],
            "data": lexicon.read(corpus).event.digest[:16],
            "word_options": corpus._word_options(),
            "validation data": valid and lexicon.read(valid).event.digest[:16],
        }

    def _adopt(
        self,
        lexicon: Vocabulary,
        shape: Shape,
        weights: dict[str, Floats],
        n_latents: int,
        summary: dict[str, Any],
    ) -> None:
        self._lexicon, self._shape, self._weights = lexicon, shape, weights
        self._n_latents, self._summary = n_latents, summary
        self.vocabulary_, self.history_ = lexicon.words, list(summary["history"])
        vars(self).pop("network_", None)

    @cached_property
    def network_(self) -> Network:
        """A copy of the fitted network, as a PyTorch module on the CPU."""
        self._check_fitted()
        require_torch()
        from latentia.sentences.network import Network

        return Network.of(self._shape, self._weights).eval()

    @contextmanager
    def _running(
        self, rng: np.random.Generator, n_jobs: int | None = None, device: str | None = None
    ) -> Iterator[Network]:
        """Provide the network on its device, seeded and in full precision."""
        self._check_fitted()
        require_torch()
        from latentia.sentences import devices
        from latentia.sentences.network import Network

        place = devices.choose(device or self.device)
        n_jobs = self.n_jobs if n_jobs is None else n_jobs
        with devices.using(place, n_jobs, stream_key(rng)):
            # It stays in training mode, which changes no value, because cuDNN needs that to
            # differentiate an LSTM.
            yield Network.of(self._shape, self._weights).requires_grad_(False).to(place)

    def _read(self, X: Any) -> Sentences:
        self._check_fitted()
        return self._lexicon.read(X)

    def _write(
        self, latents: Floats, length: int | None, rng: np.random.Generator, greedy: bool
    ) -> list[list[str]]:
        usual = max(100, 4 * self._summary["longest"])
        most_words = usual if length is None else whole_number("length", length, least=0)
        with self._running(rng) as network:
            from latentia.sentences.generation import generate

            return list(map(self._lexicon.spell, generate(network, latents, most_words, greedy)))

    def sample(
        self, n_documents: int = 1, length: int | None = None, random_state: Seed = None
    ) -> list[list[str]]:
        """Draw new sentences as lists of words. One that passes ``length`` is cut, with a warning.

        By default that is four times the longest training sentence, and at least 100.
        """
        self._check_fitted()
        rng, n_documents = generator(random_state), whole_number("n_documents", n_documents)
        latents = rng.standard_normal((self._n_latents, n_documents, self._shape.latent_dim))
        return self._write(latents, length, rng, greedy=False)

    def _export(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        state = {
            "lexicon": asdict(self._lexicon),
            "shape": asdict(self._shape),
            "n_latents": self._n_latents,
            "summary": self._summary,
            "usage": self._usage and self._usage.to_record(),
        }
        return state, self._weights

    def _restore(self, state: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        lexicon, sizes = Vocabulary.from_record(state["lexicon"]), state["shape"]
        cutoffs = tuple(whole_number("a cutoff", cutoff) for cutoff in sizes["cutoffs"])
        shape = Shape(len(lexicon.words), sizes["hidden_size"], sizes["latent_dim"], cutoffs)
        found = {name: array.shape for name, array in arrays.items() if array.dtype == np.float32}
        if found != shape.arrays() or min(shape.group_sizes) < 1 or len(found) != len(arrays):
            raise LatentiaError("its weights do not fit its network")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise LatentiaError("its weights are not finite")
        n_latents = whole_number("n_latents", state["n_latents"], most=MOST_DRAWS)
        self._adopt(lexicon, shape, arrays, n_latents, dict(state["summary"]))
        self._usage = Usage.from_record(state.get("usage"), len(lexicon.known))

    def __sklearn_tags__(self) -> Any:
        return self._tags(two_d_array=False, string=True)


def _check_memory(shape: Shape, recipe: Recipe, train: Sentences, on_cpu: bool) -> None:
    n_weights = sum(map(math.prod, shape.arrays().values()))
    n_tokens = max(
        train.lengths.max(), min(len(train.ids), recipe.batch_size * train.lengths.mean())
    )
    n_values = (
        n_tokens * recipe.latent.n_draws * (20 * shape.hidden_size + 2 * shape.group_sizes[0])
    )
    memory.require(  # weights, gradients, two moments, the best weights and a checkpoint's copy
        4 * (9 * n_weights + n_values * on_cpu),
        f"Training {n_weights:,} weights on {n_tokens:,.0f} tokens a step",
        "Lower the hidden size, the batch size or the number of words, or split long sentences.",
    )


def _check_sentences(train: Sentences) -> None:
    if len(train.words) == 2:
        raise LatentiaError(
            "The input has no words left to fit. Check the text column, or lower the minimum count."
        )
    if (longest := train.lengths.max()) > _LONG_SENTENCE:
        warn(
            f"The longest sentence has {longest:,} tokens. It is used whole, which takes time and "
            "memory. Put a sentence on each line."
        )
