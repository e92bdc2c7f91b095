"""What compression needs from a model."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from latentia.coding.codecs import Codec
from latentia.core.arrays import Floats, Integers, offsets
from latentia.text.lexicon import Lexicon


@dataclass(frozen=True)
class Batch:
    """Documents that are coded side by side, a token of each at a time.

    ``words`` holds every document's first token, then every second one, and so on. ``owners``
    says which document each belongs to.
    """

    words: Integers
    owners: Integers


def step_order(lengths: Integers) -> tuple[Integers, Integers]:
    """Return each token's document and its place in that document, in the order of a batch."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(owners)) - offsets(lengths)[owners]
    order = np.argsort(places, kind="stable")
    return owners[order], places[order]


def steps(owners: Integers) -> list[slice]:
    """Cut a batch's tokens into its steps. Within a step the owners rise."""
    starts = np.flatnonzero(np.diff(owners, prepend=owners[:1]) <= 0).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(owners)])]


def growing(costs: Integers, share: float, max_size: int) -> Iterator[slice]:
    """Cut documents into runs that each cost at most ``share`` of all before, or are one long.

    A batch pops all its latents before it pushes anything, so it has to live off earlier batches.
    """
    spent = offsets(costs)
    start = 0
    while start < len(costs):
        reach = int(np.searchsorted(spent, spent[start] + int(spent[start] * share), side="right"))
        stop = max(start + 1, min(reach - 1, start + max_size))
        yield slice(start, stop)
        start = stop


class Scheme(ABC):
    """A fitted model, as a codec of documents."""

    words: list[str]
    tokenizer: str
    #: The number of each spelling that the model gives a probability.
    numbers: dict[str, int]
    #: For a model that counts several spellings as one word, what finds that word.
    merging: Lexicon | None = None
    #: The word that stands for all others, and the one that ends a document, if there are such.
    unknown: int | None = None
    end: int | None = None
    #: The latents behind a document whose states are averaged.
    n_latents = 1
    #: Whether the code length is the same for every draw from q.
    exact: bool
    _identity: tuple[list[Any], list[Floats]]

    def numbers_of(self, tokens: list[str]) -> list[int | None]:
        """Return the number of each token that the model gives a probability."""
        numbers = list(map(self.numbers.get, tokens))
        if self.merging and None in numbers:
            columns = self.merging.columns_of(tokens).tolist()
            return [self.numbers.get(self.words[c]) if c >= 0 else None for c in columns]
        return numbers

    @cached_property
    def digest(self) -> bytes:
        """SHA-256 of all that decoding depends on."""
        record, arrays = self._identity
        digest = hashlib.sha256(json.dumps([self.words, record]).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        return digest.digest()

    @abstractmethod
    def batches(self, lengths: Integers) -> list[Integers]:
        """Return each batch's documents. ``lengths`` are all 0 if the model has an end mark."""

    @abstractmethod
    def codec(self, lengths: Integers, key: int, max_tokens: int) -> Codec[Batch]:
        """Return the codec of one batch."""
