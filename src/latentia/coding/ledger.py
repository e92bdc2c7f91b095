"""Where a compressed file's bits went, and what the model's figures had predicted."""

import copy
import lzma
import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from latentia.coding import blocks, layout
from latentia.coding.scheme import Scheme
from latentia.coding.stack import IdealStack
from latentia.core import progress
from latentia.core.arrays import offsets
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import MissingExtraError
from latentia.core.estimate import Estimate
from latentia.core.interface import Codable, ScoringOptions
from latentia.core.storage import model_file
from latentia.core.tabular import Tabular, frame
from latentia.text.model import TextModel

_TOKENS_TO_SAMPLE, _PASSES = 200_000, (2, 16)
_PREDICTIONS = ("predicted_bits", "predicted_standard_error", "promised_bits", "score_bits")
_COMPARISONS = (*_PREDICTIONS, "xz_bits", "model_file_bits")


@dataclass(frozen=True)
class Job:
    """What was compressed, and how."""

    model: Codable
    scheme: Scheme
    data: bytes
    n_jobs: int | None


@dataclass(frozen=True)
class Ledger(Tabular):
    """The accounts of a compressed file, in bits.

    ``model_bits + side_bits + initial_bits + header_bits == file_bits``. The fields are measured on
    the coder. The figures to compare them with are properties, worked out when first asked for,
    because some take longer than compressing does.

    Attributes
    ----------
    n_tokens : int
        Tokens that the model coded, with any end marks.
    prediction_bits : float
        L(x|q): the tokens, given their latents.
    latent_bits : float
        L(q): the latents, under the prior.
    bits_back : float
        H(q): what choosing the latents took off the stack.
    side_bits : int
        What the model does not cover, under bzip2.
    initial_bits : int
        Filler for the first latents, where the side stream was too short.
    file_bits, text_bits : int
        The sizes of the compressed file and of the text.
    """

    n_tokens: int
    prediction_bits: float
    latent_bits: float
    bits_back: float
    side_bits: int
    initial_bits: int
    file_bits: int
    text_bits: int
    _job: Job = field(repr=False, compare=False)

    @property
    def model_bits(self) -> float:
        """L(x|q) + L(q) − H(q): the net cost of the tokens."""
        return self.without_bits_back - self.bits_back

    @property
    def without_bits_back(self) -> float:
        """L(x|q) + L(q): what the tokens would cost if no bits came back."""
        return self.prediction_bits + self.latent_bits

    @property
    def header_bits(self) -> float:
        """Sizes, digests and checksum, and the coder's rounding to whole words."""
        return self.file_bits - self.model_bits - self.side_bits - self.initial_bits

    @cached_property
    def _split_blocks(self) -> list[layout.SplitText]:
        data, splitter = self._job.data, layout.TextSplitter(self._job.scheme)
        return [splitter.part(data[span]) for span in blocks.cut(data)]

    @cached_property
    def _ideal(self) -> tuple[Any, Any]:
        """Return L(x|q) and the KL for each of several fresh draws of every latent."""
        scheme, split = self._job.scheme, self._split_blocks
        n_passes = (
            1 if scheme.exact else int(np.clip(_TOKENS_TO_SAMPLE / (self.n_tokens + 1), *_PASSES))
        )
        tasks = [(turn, block) for turn in range(n_passes) for block in range(len(split))]

        def simulate(task: tuple[int, int]) -> tuple[float, float]:
            stack = IdealStack(np.random.default_rng(task))
            blocks.push_tokens(stack, scheme, split[task[1]])
            accounts = stack.accounts
            return accounts["likelihood"], accounts["prior"] + accounts["posterior"]

        totals = np.zeros((n_passes, 2))
        with (
            ThreadPool(self._job.n_jobs) as workers,
            progress.task("Predicting", len(tasks)) as advance,
        ):
            for (turn, _), terms in zip(tasks, workers.map(simulate, tasks), strict=True):
                totals[turn] += terms
                advance(1)
        return totals[:, 0], totals[:, 1]

    @property
    def predicted_bits(self) -> float:
        """The negative ELBO for the coder's own q, from random draws and logarithms."""
        return float(np.add(*self._ideal).mean())

    @property
    def predicted_standard_error(self) -> float:
        """The Monte Carlo error of ``predicted_bits``."""
        totals = np.add(*self._ideal)
        return float(totals.std(ddof=1) / math.sqrt(len(totals))) if len(totals) > 1 else 0.0

    @property
    def promised_bits(self) -> float | None:
        """For an averaged VAE, the single-KL figure: it pays for one of the L latents."""
        if (n_latents := self._job.scheme.n_latents) == 1:
            return None
        prediction, kl = self._ideal
        return float((prediction + kl / n_latents).mean())

    @cached_property
    def score(self) -> Estimate | None:
        """The default estimate for the same tokens; None if there are none, or without PyTorch."""
        if not self.n_tokens:
            return None
        job, documents = self._job, []
        words = np.array(job.scheme.words, object)
        for split in self._split_blocks:
            rows = np.split(words[split.ids], offsets(split.lengths)[1:-1])
            documents += [row.tolist() for row in rows]
        options = ScoringOptions(np.random.default_rng(0), n_jobs=job.n_jobs)
        model = copy.copy(job.model)
        if isinstance(model, TextModel):  # the file codes each line whole
            model.lexicon = replace(model.lexicon, passages=None)
        try:
            return model.estimate(documents, "auto", options)
        except MissingExtraError:
            return None

    @property
    def score_bits(self) -> float | None:
        """``score`` as a code length."""
        return None if self.score is None else -self.score.total / math.log(2)

    @cached_property
    def xz_bits(self) -> int:
        """The same text under ``xz -9``."""
        with progress.task("Running xz"):
            return 8 * len(lzma.compress(self._job.data, preset=9))

    @cached_property
    def model_file_bits(self) -> int:
        """The size of the model's file, which the decoder needs and ``file_bits`` leaves out."""
        return 8 * len(model_file.serialise(self._job.model.to_stored()))

    def to_frame(self) -> Any:
        """Return what was measured, as a data frame of one row."""
        return frame([self.to_dict(comparisons=False)])

    def to_dict(self, comparisons: bool = True) -> dict[str, Any]:
        """Return the ledger as plain Python values, or only what was measured."""
        names = [each.name for each in fields(self) if each.repr]
        names += ["model_bits", "without_bits_back", "header_bits", *_COMPARISONS * comparisons]
        figures = {name: getattr(self, name) for name in names}
        return figures | ({"score": self.score and self.score.to_dict()} if comparisons else {})
