"""What the sentence models share: reading, fitting, sampling and their stored state."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
import numpy as np

from latentia.core import progress
from latentia.core.arrays import Arrays, Floats, normalised
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.estimator import check_fitted
from latentia.core.interface import Code_co, CodeBuilder, ScoringOptions
from latentia.core.storage.checkpoint import Checkpoint, recalled, recording
from latentia.core.storage.records import check_record
from latentia.core.validation import Seed, check_float, check_int, check_random_state, draw_seed
from latentia.sentences.data import Sentences, Vocabulary, ordered_corpus
from latentia.sentences.extra import require_torch
from latentia.sentences.nn.architecture import MAX_DRAWS, Architecture
from latentia.sentences.record import FitRecord, LatentUse
from latentia.sentences.training.holding_out import divided
from latentia.sentences.training.settings import Hyperparameters, LatentConfig, Limits, Rules
from latentia.text.corpus import Corpus
from latentia.text.model import LanguageModel
from latentia.text.resuming import keeping_word_rules
from latentia.text.training_counts import TrainingCounts
from latentia.views.results import Rows
from latentia.views.tables import Block

if TYPE_CHECKING:
    from latentia.sentences.nn.network import Network

_LONG_SENTENCE = 1000  # tokens. A longer line is more likely a whole document
_MAX_HIDDEN = 8192  # the decoder then has half a billion weights


@dataclass(eq=False, repr=False, kw_only=True)
class SentenceModel(LanguageModel):
    """A model of word order. Sentences end with an end mark, which is scored like a word."""

    family = "sentences"
    _input_tags: ClassVar = {"two_d_array": False, "string": True}

    hidden_size: int = 256
    dropout: float = 0.3
    learning_rate: float = 0.005
    batch_size: int = 64
    max_epochs: int | None = None
    patience: int = 4
    max_minutes: float | None = None
    device: str | None = None
    random_state: Seed = None
    n_jobs: int | None = None

    def _latent(self) -> LatentConfig:
        return LatentConfig()

    def _diagnose(self, valid: Sentences, rng: np.random.Generator) -> LatentUse | None:
        """Return how the fitted model uses any latent on its validation sentences."""
        return None

    def _config(self) -> Hyperparameters:
        epochs, minutes = self.max_epochs, self.max_minutes
        return Hyperparameters(
            check_int("hidden_size", self.hidden_size, maximum=_MAX_HIDDEN),
            check_float("dropout", self.dropout, 0, 0.95),
            check_float("learning_rate", self.learning_rate, 1e-12),
            check_int("batch_size", self.batch_size),
            self._latent(),
            Limits(
                None if epochs is None else check_int("max_epochs", epochs),
                check_int("patience", self.patience),
                None if minutes is None else check_float("max_minutes", minutes, 1e-6),
            ),
        )

    @keeping_word_rules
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
            Neither that part nor the vocabulary depends on ``random_state``.
        checkpoint : path, optional
            A file to keep the fit in: every few seconds, at each validation, and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        distributed : bool
            Share each batch among the processes that ``torchrun`` started. All must call this
            with the same data, and all get the same model. The first writes the checkpoint.

        Returns
        -------
        self

        Examples
        --------
        >>> from latentia import LSTM
        >>> lstm = LSTM(8, max_epochs=2).fit(["a cat sat", "a dog sat"], valid=["a cat"])
        >>> lstm.history_[-1]["epoch"]
        2.0
        """
        started = time.monotonic()
        require_torch()
        from latentia.sentences.nn import devices
        from latentia.sentences.training.process_group import process_group
        from latentia.sentences.training.trainer import Trainer

        config = self._config()
        corpus = ordered_corpus(X)
        valid = None if valid is None else ordered_corpus(valid, corpus.tokenizer)
        identity = self._identity(config, corpus, valid)
        rules = Rules()
        if resume and checkpoint is not None:
            rules = recalled(checkpoint, self.kind, "training", Rules) or rules
        with process_group(distributed, self.device) as (group, device):
            group.check_same(identity, "their data or their settings")
            seed = group.broadcast(draw_seed(check_random_state(self.random_state)))
            with recording("training", msgspec.to_builtins(rules)):
                opened = Checkpoint(checkpoint, resume, identity, seed)
            opened.writes = not group.rank
            vocabulary, train, held_out = split = divided(corpus, valid, rules)
            _announce(train, held_out, device)
            shape = Architecture.of(len(vocabulary.words), config.hidden_size, config.latent.dim)
            shape = replace(shape, projected=rules.projected)
            _check_memory(shape, config, train, on_cpu=device.type == "cpu")
            with devices.using(device, self.n_jobs, opened.seed):
                trainer = Trainer(shape, config, split, opened.seed, device, group)
                stopped_by = trainer.run(opened, started)
        record = FitRecord(
            n_documents=len(train),
            n_tokens=len(train.ids),
            n_unknown=train.n_unknown,
            longest=int(train.lengths.max()) - 1,
            n_valid=len(held_out),
            word_options=corpus.word_options(),
            epochs=trainer.epochs,
            stopped_by=stopped_by,
            history=trainer.position.history,
        )
        self._adopt(vocabulary, shape, trainer.best, config.latent.n_latents, record)
        self._training_counts = vocabulary.counts_in(corpus)
        use = self._diagnose(held_out, np.random.default_rng(opened.seed))
        self._fit_record = msgspec.structs.replace(record, diagnostics=use)
        return self

    def _identity(
        self, config: Hyperparameters, corpus: Corpus, valid: Corpus | None
    ) -> dict[str, Any]:
        """Return what a checkpoint must share with this fit."""
        vocabulary = Vocabulary.of(corpus)
        settings = msgspec.to_builtins(config)
        del settings["limits"]
        return {
            "model": self.kind,
            **settings.pop("latent"),
            **settings,
            "random_state": self.settings()["random_state"],
            "data": vocabulary.read(corpus).event.digest[:16],
            "word_options": corpus.word_options(),
            "validation data": valid and vocabulary.read(valid).event.digest[:16],
        }

    def _adopt(
        self, known: Vocabulary, shape: Architecture, arrays: Arrays, n_latents: int, fit: FitRecord
    ) -> None:
        self._vocabulary, self._architecture, self._weights = known, shape, arrays
        self._n_latents, self._fit_record = n_latents, fit
        self.vocabulary_, self._lexicon = known.words, known.lexicon
        self.history_ = Rows[dict[str, Any]](msgspec.to_builtins(fit.history))
        vars(self).pop("network_", None)

    @property
    def fit_record(self) -> FitRecord:
        """How the fit went, for the commands and the report."""
        check_fitted(self)
        return self._fit_record

    def _overview(self) -> Sequence[Block]:
        return [self._fit_record.to_fields()]

    def _new_network(self) -> Network:
        check_fitted(self)
        require_torch()
        from latentia.sentences.nn.network import Network

        return Network.of(self._architecture, self._weights)

    @cached_property
    def network_(self) -> Network:
        """A copy of the fitted network, as a PyTorch module on the CPU."""
        return self._new_network().eval()

    @contextmanager
    def _running(
        self, rng: np.random.Generator, n_jobs: int | None = None, device: str | None = None
    ) -> Iterator[Network]:
        """Provide the network on its device, seeded and in full precision.

        It stays in training mode, which changes no value: cuDNN needs that to differentiate it.
        """
        network = self._new_network().requires_grad_(False)
        from latentia.sentences.nn import devices

        place = devices.choose(device or self.device)
        with devices.using(place, self.n_jobs if n_jobs is None else n_jobs, draw_seed(rng)):
            yield network.to(place)

    def numbered(self, X: Any) -> Sentences:
        """Return text as the numbers of the model's words."""
        check_fitted(self)
        return self._vocabulary.read(X)

    def _write(
        self, latents: Floats, length: int | None, rng: np.random.Generator, greedy: bool
    ) -> list[list[str]]:
        default = max(100, 4 * self._fit_record.longest)
        max_words = default if length is None else check_int("length", length, minimum=0)
        with self._running(rng) as network:
            from latentia.sentences.nn.generation import generate

            sentences = generate(network, latents, max_words, greedy)
        return [[self._vocabulary.words[number] for number in row] for row in sentences]

    def sample(
        self, n_documents: int = 1, length: int | None = None, random_state: Seed = None
    ) -> list[list[str]]:
        """Draw new sentences.

        Parameters
        ----------
        n_documents : int
        length : int, optional
            The most words in one. A longer sentence is cut, with a warning. By default this is four
            times the longest training sentence, and at least 100.
        random_state : int, Generator or None

        Returns
        -------
        list of list of str

        Examples
        --------
        >>> from latentia import LSTM
        >>> lstm = LSTM(8, max_epochs=2, random_state=0).fit(["a cat sat", "a dog sat"] * 10)
        >>> len(lstm.sample(3, random_state=0))
        3
        """
        check_fitted(self)
        rng = check_random_state(random_state)
        n_documents = check_int("n_documents", n_documents)
        latents = rng.standard_normal((self._n_latents, n_documents, self._architecture.latent_dim))
        return self._write(latents, length, rng, greedy=False)

    def scored_lengths(self, data: Any, method: str) -> Floats:
        """Return each sentence's tokens, with its end mark."""
        return np.asarray(self.numbered(data).lengths, float)

    def baseline(
        self, data: Any, like: Estimate, seen: TrainingCounts | None, options: ScoringOptions
    ) -> Estimate:
        """Return the figure of a unigram model that also has the end mark and <unk>."""
        fit = self.fit_record
        sentences = self.numbered(data)
        n_words = fit.n_tokens - fit.n_documents
        n_unknown = seen.escape_rate * n_words if seen else fit.n_unknown + 1
        known = max(1, n_words - n_unknown) * self.word_frequencies(seen)
        counts = np.r_[fit.n_documents, n_unknown, known]
        logs = np.add.reduceat(np.log(normalised(counts))[sentences.ids], sentences.starts[:-1])
        return Estimate(logs, "exact", "exact", like.event, like.n_unknown)

    def _guess_frequencies(self) -> Floats:
        return normalised(1 / np.arange(1.0, len(self.lexicon.words) + 1))  # Zipf's law, by rank

    def _min_count(self) -> int:
        return int(self._fit_record.word_options.get("min_count", 1))

    def symbols(self) -> tuple[list[str], str]:
        """Return the marks and the words, and the name of the tokenizer."""
        return self._vocabulary.words, self._vocabulary.tokenizer

    def build_code(self, builder: CodeBuilder[Code_co]) -> Code_co:
        """Code each sentence's latents, if it has any, and then its words."""
        return builder.recurrent(self._weights, self._architecture.cutoffs, self._n_latents)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state = {
            "lexicon": asdict(self._vocabulary),
            "shape": asdict(self._architecture),
            "n_latents": self._n_latents,
            "summary": msgspec.to_builtins(self._fit_record),
            "usage": self._training_counts and self._training_counts.to_record(),
        }
        return state, self._weights

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        record = check_record("summary", state["summary"], FitRecord)
        vocabulary = Vocabulary.from_record(state["lexicon"])
        shape = check_record("shape", state["shape"], Architecture)
        shape = replace(shape, vocabulary_size=len(vocabulary.words))
        found = {name: array.shape for name, array in arrays.items() if array.dtype == np.float32}
        if found != shape.arrays() or min(shape.group_sizes) < 1 or len(found) != len(arrays):
            raise LatentiaError("its weights do not fit its network")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise LatentiaError("its weights are not finite")
        n_latents = check_int("n_latents", state["n_latents"], maximum=MAX_DRAWS)
        self._adopt(vocabulary, shape, arrays, n_latents, record)
        n_known = len(vocabulary.known)
        self._training_counts = TrainingCounts.from_record(state.get("usage"), n_known)


def _check_memory(
    shape: Architecture, config: Hyperparameters, train: Sentences, on_cpu: bool
) -> None:
    n_weights = sum(map(math.prod, shape.arrays().values()))
    in_a_batch = min(len(train.ids), config.batch_size * train.lengths.mean())
    n_tokens = max(train.lengths.max(), in_a_batch)
    per_token = config.latent.n_draws * (20 * shape.hidden_size + 2 * shape.group_sizes[0])
    memory.require(  # weights, gradients, two moments, the best weights and a checkpoint's copy
        4 * (9 * n_weights + (n_tokens * per_token if on_cpu else 0)),
        f"Training {n_weights:,} weights on {n_tokens:,.0f} tokens per step",
        "Lower the hidden size, the batch size or the number of words, or split long sentences.",
    )


def _announce(train: Sentences, valid: Sentences, device: object) -> None:
    if len(train.words) == 2:
        raise LatentiaError(
            "The input has no words left to fit. Check the text column, or lower the minimum count."
        )
    if (longest := train.lengths.max()) > _LONG_SENTENCE:
        warn(
            f"The longest sentence has {longest:,} tokens. It is used whole, which takes time and "
            "memory. Put a sentence on each line."
        )
    progress.remark(
        f"Training on {len(train):,} sentences, validating on {len(valid):,} ({device}). "
        f"The vocabulary has {len(train.words):,} entries; {train.n_unknown:,} of "
        f"{len(train.ids):,} training tokens are outside it, and become <unk>."
    )
