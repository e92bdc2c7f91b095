"""Where a compressed file's bits went, and what the model's figures had predicted."""

import copy
import lzma
import math
from collections.abc import Iterator, Sequence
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
from latentia.text.model import TextModel
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table

_TOKENS_TO_SAMPLE = 200_000  # over all passes: a short text takes more, to show its error
_MIN_PASSES, _MAX_PASSES = 2, 16  # a standard error needs two
_PREDICTIONS = ("predicted_bits", "predicted_standard_error", "promised_bits", "score_bits")
_COMPARISONS = (*_PREDICTIONS, "xz_bits", "model_file_bits")
_SINGLE_KL = (
    "The file pays for every latent, and the single-KL figure for one. That figure is not this "
    "code's length; a larger file does not show that no shorter code exists."
)


@dataclass(frozen=True)
class Job:
    """What was compressed, and how."""

    model: Codable
    scheme: Scheme
    data: bytes
    n_jobs: int | None


@dataclass(frozen=True)
class Ledger(Result):
    r"""The accounts of a compressed file, in bits.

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

    Examples
    --------
    >>> from latentia import Unigram, compress
    >>> ledger = compress(Unigram().fit(["cat dog"]), b"cat dog\n" * 50)[1]
    >>> ledger.n_tokens, round(ledger.model_bits)
    (100, 100)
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
        splitter = layout.TextSplitter(self._job.scheme)
        return [splitter.part(self._job.data[span]) for span in blocks.cut(self._job.data)]

    @cached_property
    def _ideal(self) -> tuple[Any, Any]:
        """Return L(x|q) and the KL for each of several fresh draws of every latent."""
        scheme, split = self._job.scheme, self._split_blocks
        wanted = _TOKENS_TO_SAMPLE // (self.n_tokens + 1)
        n_passes = 1 if scheme.exact else min(max(wanted, _MIN_PASSES), _MAX_PASSES)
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
        job = self._job
        words = np.array(job.scheme.words, object)
        documents = []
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

    def to_dict(self, comparisons: bool = True) -> dict[str, Any]:
        r"""Return the ledger as plain Python values.

        Parameters
        ----------
        comparisons : bool
            Whether to work out the figures to compare with, or give only what was measured.

        Returns
        -------
        dict

        Examples
        --------
        >>> from latentia import Unigram, compress
        >>> compress(Unigram().fit(["cat dog"]), b"cat\n")[1].to_dict(False)["text_bits"]
        32
        """
        names = [each.name for each in fields(self) if each.repr]
        names += ["model_bits", "without_bits_back", "header_bits"]
        if not comparisons:
            return {name: getattr(self, name) for name in names}
        figures = {name: getattr(self, name) for name in (*names, *_COMPARISONS)}
        return figures | {"score": self.score and self.score.to_dict()}

    def to_table(self) -> Table:
        """Return what was measured, as one row."""
        return Table.of([self.to_dict(comparisons=False)])

    def to_blocks(self, comparisons: bool = False) -> Sequence[Block]:
        """Return the accounts, and if asked the figures to compare them with."""
        rows = [self._row(name, bits) for name, bits in self._entries(comparisons)]
        units = map(Right, ("Bits", "Bytes", "Bits per token"))
        notes = ["", _SINGLE_KL] if comparisons and self.promised_bits is not None else []
        return [Table([f"{self.n_tokens:,} tokens", *units], rows), *notes]

    def _row(self, name: str, bits: float | None) -> list[str]:
        if bits is None:
            return [""] * 4
        per_token = f"{bits / self.n_tokens:,.3f}" if self.n_tokens else ""
        return [name, f"{bits:,.0f}", f"{bits / 8:,.0f}", per_token]

    def _entries(self, comparisons: bool) -> Iterator[tuple[str, float | None]]:
        yield "Tokens given latents, L(x|q)", self.prediction_bits
        yield "Latents under the prior, L(q)", self.latent_bits
        yield "Bits back, −H(q)", 0 - self.bits_back
        yield "= Model bits", self.model_bits
        yield "Side stream", self.side_bits
        yield "Initial bits", self.initial_bits
        yield "Header", self.header_bits
        yield "= File", self.file_bits
        yield "", None
        yield "Model bits without bits back", self.without_bits_back
        if comparisons:
            yield "Model bits predicted: negative ELBO", self.predicted_bits
            if self.score is not None:
                yield f"Model bits by score ({self.score.method})", self.score_bits
            if self.promised_bits is not None:
                yield "Model bits promised by the single KL", self.promised_bits
            yield "File under xz -9", self.xz_bits
            yield "Model file, not counted above", self.model_file_bits
        yield "Text", self.text_bits
