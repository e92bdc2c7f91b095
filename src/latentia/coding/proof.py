"""Prove the code length of a user's own model: encode, decode at once, and keep only the size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from latentia.coding.codecs import BitsBack, Codec
from latentia.coding.stack import AnsStack, require_coder
from latentia.coding.walked import Walked
from latentia.core import progress
from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Event
from latentia.core.interface import ScoringOptions, Storable
from latentia.core.validation import Seed, check_random_state
from latentia.sentences.kinds import adapted
from latentia.sentences.own.walks import EMPTY, Batch
from latentia.views.results import Result
from latentia.views.tables import Block, Fields, Table

_FIGURES = (
    "bits",
    "initial_bits",
    "net_bits",
    "prediction_bits",
    "latent_bits",
    "bits_back",
    "n_tokens",
    "bits_per_token",
    "perplexity",
    "method",
    "model",
)


@dataclass(frozen=True)
class CodeLength(Result):
    r"""The size of a code that was decoded, and gave the documents back.

    Attributes
    ----------
    bits : int
        The whole code, with its initial bits.
    initial_bits : int
        What the first latents were drawn from. They come back in decoding, and could hold data.
    prediction_bits, latent_bits, bits_back : float
        The cost of the tokens and of the latents, and what drawing the latents gave back.
    event : Event
        What was coded, and whether the receiver was told the lengths.
    method : str
        The figure that the net length comes to, such as "exact" or "elbo".
    model : str or None
        Which model the code is of, if that is not simply the one that was given.

    Examples
    --------
    >>> from latentia.sentences.known_case import TwoWords
    >>> code = code_length(TwoWords(), [[0], [1]] * 200)
    >>> code.method, code.bits == code.net_bits + code.initial_bits
    ('elbo', True)
    """

    bits: int
    initial_bits: int
    prediction_bits: float
    latent_bits: float
    bits_back: float
    event: Event
    method: str
    model: str | None = None

    @property
    def net_bits(self) -> int:
        """The code without its initial bits."""
        return self.bits - self.initial_bits

    @property
    def n_tokens(self) -> int:
        """Tokens coded."""
        return self.event.n_tokens

    @property
    def bits_per_token(self) -> float:
        """The whole code, with its initial bits, over the tokens."""
        return self.bits / self.n_tokens

    @property
    def perplexity(self) -> float:
        """``2 ** bits_per_token``."""
        with np.errstate(over="ignore"):
            return float(np.exp2(self.bits_per_token))

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the event, as plain Python values.

        Returns
        -------
        dict

        Examples
        --------
        >>> from latentia.sentences.known_case import TwoWords
        >>> code_length(TwoWords(), [[0], [1]]).to_dict()["n_tokens"]
        2
        """
        return self._figures() | {"event": asdict(self.event)}

    def _figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FIGURES}

    def to_table(self) -> Table:
        """Return the figures as one row."""
        return Table.of([self._figures()])

    def to_blocks(self) -> Sequence[Block]:
        """Return the size, and where the bits went."""
        parts = {
            "tokens": self.prediction_bits,
            "latents": self.latent_bits,
            "bits back": -self.bits_back,
            "initial bits": self.initial_bits,
        }
        parts["the coder's state"] = self.bits - math.fsum(parts.values())
        fields: list[tuple[str, object]] = [
            (name, f"{bits:,.0f} bits") for name, bits in parts.items() if round(bits)
        ]
        fields += [("method", self.method), ("event", self.event)]
        whose = f", of {self.model}" if self.model else ""
        return [
            f"{self.bits:,} bits: {self.bits_per_token:.4f} a token, or a perplexity of "
            f"{self.perplexity:,.3f}{whose}",
            "",
            Fields(fields),
            "",
            "The code was decoded, and gave every document back. It was not kept: on another "
            "machine the network may round differently, and it would then not decode.",
        ]


def _codec(batch: Batch, key: int) -> Codec[Integers]:
    n_rows = len(batch.tokens)
    if (latents := batch.latents) is None:
        return Walked(n_rows, batch.likelihood(np.zeros((n_rows, 0), np.int64)))
    return BitsBack(
        Walked(n_rows, latents.prior),
        lambda z: Walked(n_rows, batch.likelihood(z)),
        lambda tokens: Walked(n_rows, latents.posterior(tokens)),
        key,
    )


def _decodes(stack: AnsStack, batches: Sequence[Batch]) -> Iterator[int]:
    """Take the batches off, and yield the size of each. Raise at the first that is not as sent."""
    for key, batch in reversed(list(enumerate(batches))):
        if not np.array_equal(_codec(batch, key).pop(stack), batch.tokens):
            raise ValueError("other tokens came back")
        yield int((batch.tokens != EMPTY).sum())
    stack.payload(0)


def code_length(
    model: object,
    data: Any,
    method: str = "auto",
    *,
    n_draws: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    device: str | None = None,
) -> CodeLength:
    """Compress documents with a model of your own, decompress them, and return the code's size.

    No fault in a model can make a code that decodes too short. The code itself is never returned,
    since a network may not repeat its arithmetic elsewhere. For a file, :func:`compress` with one
    of Latentia's models.

    Parameters
    ----------
    model : a model of your own
    data, n_draws, random_state, n_jobs, device
        As for :func:`log_likelihood`. Sentences that have no end mark are coded given their
        lengths, as are those of a model whose prior takes the length.
    method : str
        For a masked model, the sampler to code by, or "elbo" for bits back over the order. A latent
        model is coded by bits back, at its ELBO, and an autoregressive one at its likelihood.

    Returns
    -------
    CodeLength

    Examples
    --------
    >>> import numpy as np
    >>> class Coin:
    ...     vocabulary_size = 2
    ...
    ...     def logits(self, ids):
    ...         return np.zeros((len(ids) + 1, 2))
    >>> round(code_length(Coin(), [[0, 1, 1, 0] * 25] * 20).bits_per_token, 1)
    1.0
    """
    require_coder()
    if isinstance(model, Storable):
        raise LatentiaError(
            f"{type(model).__name__} is one of Latentia's models. Use compress, whose code can be "
            "kept as a file."
        )
    own = adapted(model, n_draws)
    own.scoring.check(method, own.name)
    options = ScoringOptions(check_random_state(random_state), n_jobs=n_jobs, device=device)
    data = list(data) if isinstance(data, Iterator) else data
    own.check(data, method, options)
    code = own.code(data, method, options)
    sizes = [int((batch.tokens != EMPTY).sum()) for batch in code.batches]
    sent = AnsStack.holding(b"")
    with code.context():
        with progress.task("Encoding", sum(sizes)) as advance:
            for key, batch in enumerate(code.batches):
                with sent.booked_to("likelihood" if batch.latents is None else "all"):
                    _codec(batch, key).push(sent, batch.tokens)
                advance(sizes[key])
        words = sent.words()
        try:
            with progress.task("Decoding", sum(sizes)) as advance:
                for size in _decodes(AnsStack(words, sent.n_initial), code.batches):
                    advance(size)
        except (ValueError, IndexError) as error:
            raise LatentiaError(
                f"The code of {own.name} did not decode ({error}), so it proves nothing. The model "
                "has to give the same numbers whenever it gets the same input."
            ) from error
    booked = sent.accounts
    spent = booked["likelihood"], booked["prior"], 0.0 - booked["posterior"]
    return CodeLength(
        32 * len(words), 32 * sent.n_initial, *spent, code.event, code.method, code.model
    )
