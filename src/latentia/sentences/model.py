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

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import Estimator
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.validation import Seed, check_float, check_int, check_random_state, draw_seed
from latentia.sentences.data import Sentences, Vocabulary, ordered_corpus
from latentia.sentences.extra import require_torch
from latentia.sentences.training.settings import (
    MAX_DRAWS,
    Architecture,
    Hyperparameters,
    LatentConfig,
    TrainingLimits,
)
from latentia.text.corpus import Corpus
from latentia.text.training_counts import TrainingCounts

if TYPE_CHECKING:
    from latentia.sentences.nn.network import Network
    from latentia.sentences.training.process_group import ProcessGroup

_VALID_SHARE, _MAX_VALID = 0.1, 3000  # of the sentences, when no validation data is given
_LONG_SENTENCE = 1000  # tokens
_MAX_HIDDEN = 8192


def _held_out(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    if len(corpus) < 2:
        raise LatentiaError(
            "There is only one sentence, so none can be held out to validate on. "
            "Put a sentence on each line."
        )
    return corpus.split(int(np.clip(_VALID_SHARE * len(corpus), 1, _MAX_VALID)), seed)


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
    _shape: Architecture
    _weights: dict[str, Floats]
    #: The latent vectors behind one sentence, as fitted.
    _n_latents: int
    #: JSON values about the training data and the run.
    _summary: dict[str, Any]
    _usage: TrainingCounts | None = None

    def _latent(self) -> LatentConfig:
        return LatentConfig()

    def _assess(self, valid: Sentences, rng: np.random.Generator) -> dict[str, Any]:
        """Return more of the summary, from the fitted model and its validation sentences."""
        return {}

    def _config(self) -> Hyperparameters:
        return Hyperparameters(
            check_int("hidden_size", self.hidden_size, maximum=_MAX_HIDDEN),
            check_float("dropout", self.dropout, 0, 0.95),
            check_float("learning_rate", self.learning_rate, 1e-12),
            check_int("batch_size", self.batch_size),
            self._latent(),
        )

    def _budget(self) -> TrainingLimits:
        epochs, minutes = self.max_epochs, self.max_minutes
        return TrainingLimits(
            None if epochs is None else check_int("max_epochs", epochs),
            check_int("patience", self.patience),
            None if minutes is None else check_float("max_minutes", minutes, 1e-6),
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
        from latentia.sentences.training.process_group import joined

        config, budget, corpus = self._config(), self._budget(), ordered_corpus(X)
        valid = None if valid is None else ordered_corpus(valid, corpus._tokenizer)
        identity = self._identity(config, corpus, valid)
        with joined(distributed, self.device) as (group, device):
            group.check_same(identity, "their data or their settings")
            seed = group.broadcast(draw_seed(check_random_state(self.random_state)))
            keeper = Checkpoint(checkpoint, resume, identity, seed)
            if group.rank:
                keeper.only_read()
            return self._train((corpus, valid), (config, budget), keeper, started, group, device)

    def _train(
        self,
        data: tuple[Corpus, Corpus | None],
        plan: tuple[Hyperparameters, TrainingLimits],
        keeper: Checkpoint,
        started: float,
        group: ProcessGroup,
        device: Any,
    ) -> Self:
        from latentia.sentences.nn import devices
        from latentia.sentences.training.trainer import Trainer

        (corpus, valid), (config, budget) = data, plan
        corpus, valid = _held_out(corpus, keeper.seed) if valid is None else (corpus, valid)
        lexicon = Vocabulary.of(corpus)
        train, held_out = lexicon.read(corpus), lexicon.read(valid)
        _check_sentences(train)
        progress.remark(
            f"Training on {len(train):,} sentences, validating on {len(held_out):,} ({device}). "
            f"The vocabulary has {len(lexicon.words):,} entries; {train.n_unknown:,} of "
            f"{len(train.ids):,} training tokens are outside it, and become <unk>."
        )
        shape = Architecture.of(len(lexicon.words), config.hidden_size, config.latent.dim)
        _check_memory(shape, config, train, on_cpu=device.type == "cpu")
        with devices.using(device, self.n_jobs, keeper.seed):
            trainer = Trainer(shape, config, budget, (train, held_out), keeper.seed, device, group)
            stopped_by = trainer.run(keeper, started)
        summary = {
            "n_documents": len(train),
            "n_tokens": len(train.ids),
            "n_unknown": train.n_unknown,
            "longest": int(train.lengths.max()) - 1,
            "n_valid": len(held_out),
            "word_options": corpus._word_options(),
            "epochs": trainer.epochs,
            "stopped_by": stopped_by,
            "history": trainer.position.history,
        }
        self._adopt(lexicon, shape, trainer.best, config.latent.n_latents, summary)
        self._usage = lexicon.usage_in(corpus)
        self._summary |= self._assess(held_out, np.random.default_rng(keeper.seed))
        return self

    def _identity(
        self, config: Hyperparameters, corpus: Corpus, valid: Corpus | None
    ) -> dict[str, Any]:
        """Return what a checkpoint must share with this fit."""
        lexicon, settings = Vocabulary.of(corpus), asdict(config)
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
        shape: Architecture,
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
        from latentia.sentences.nn.network import Network

        return Network.of(self._shape, self._weights).eval()

    @contextmanager
    def _running(
        self, rng: np.random.Generator, n_jobs: int | None = None, device: str | None = None
    ) -> Iterator[Network]:
        """Provide the network on its device, seeded and in full precision."""
        self._check_fitted()
        require_torch()
        from latentia.sentences.nn import devices
        from latentia.sentences.nn.network import Network

        place = devices.choose(device or self.device)
        n_jobs = self.n_jobs if n_jobs is None else n_jobs
        with devices.using(place, n_jobs, draw_seed(rng)):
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
        max_words = usual if length is None else check_int("length", length, minimum=0)
        with self._running(rng) as network:
            from latentia.sentences.nn.generation import generate

            return list(map(self._lexicon.spell, generate(network, latents, max_words, greedy)))

    def sample(
        self, n_documents: int = 1, length: int | None = None, random_state: Seed = None
    ) -> list[list[str]]:
        """Draw new sentences as lists of words. One that passes ``length`` is cut, with a warning.

        By default that is four times the longest training sentence, and at least 100.
        """
        self._check_fitted()
        rng, n_documents = check_random_state(random_state), check_int("n_documents", n_documents)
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
        cutoffs = tuple(check_int("a cutoff", cutoff) for cutoff in sizes["cutoffs"])
        shape = Architecture(len(lexicon.words), sizes["hidden_size"], sizes["latent_dim"], cutoffs)
        found = {name: array.shape for name, array in arrays.items() if array.dtype == np.float32}
        if found != shape.arrays() or min(shape.group_sizes) < 1 or len(found) != len(arrays):
            raise LatentiaError("its weights do not fit its network")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise LatentiaError("its weights are not finite")
        n_latents = check_int("n_latents", state["n_latents"], maximum=MAX_DRAWS)
        self._adopt(lexicon, shape, arrays, n_latents, dict(state["summary"]))
        self._usage = TrainingCounts.from_record(state.get("usage"), len(lexicon.known))

    def __sklearn_tags__(self) -> Any:
        return self._tags(two_d_array=False, string=True)


def _check_memory(
    shape: Architecture, config: Hyperparameters, train: Sentences, on_cpu: bool
) -> None:
    n_weights = sum(map(math.prod, shape.arrays().values()))
    n_tokens = max(
        train.lengths.max(), min(len(train.ids), config.batch_size * train.lengths.mean())
    )
    n_values = (
        n_tokens * config.latent.n_draws * (20 * shape.hidden_size + 2 * shape.group_sizes[0])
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
