"""Texts exactly as they were given, for a model that does its own tokenizing."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.estimate import Event
from latentia.sentences.data import documents_of
from latentia.text.corpus import Corpus
from latentia.text.words.tokenizer import tokenizer_named

_split = tokenizer_named("whitespace")


@dataclass(frozen=True)
class Texts:
    """Whole texts. Their tokens are what white space parts, and their ends."""

    texts: list[str]
    ids: list[str] | None = None

    @classmethod
    def of(cls, data: Any) -> Texts | None:
        """Take texts, or lists of words with a space between those. None for anything else."""
        texts = []
        for each in documents_of(data):
            if not isinstance(each, str | list | tuple) or not all(
                isinstance(w, str) for w in each
            ):
                return None
            texts.append(each if isinstance(each, str) else " ".join(each))
        ids = list(map(str, data.ids)) if isinstance(data, Corpus) else None
        return cls(texts, ids) if texts else None

    @property
    def names(self) -> Sequence[object]:
        """How a message refers to each document."""
        return self.ids or range(len(self.texts))

    @cached_property
    def lengths(self) -> Floats:
        """The tokens in each text."""
        return np.array([len(_split(text)) + 1.0 for text in self.texts])

    @cached_property
    def event(self) -> Event:
        """Every character of every text, and each one's end."""
        digest = hashlib.sha256(json.dumps(["verbatim", self.texts]).encode()).hexdigest()
        n_bytes = sum(len(text.encode("utf-8", "surrogatepass")) + 1 for text in self.texts)
        n_texts, n_tokens = len(self.texts), int(self.lengths.sum())
        return Event(digest, n_texts, n_tokens, False, None, n_bytes, n_tokens - n_texts)
