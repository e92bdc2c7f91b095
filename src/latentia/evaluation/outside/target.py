"""What a model from outside has to give a probability to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Event
from latentia.sentences.own.texts import Texts
from latentia.text.corpus import Corpus
from latentia.text.lexicon import Lexicon, as_input
from latentia.text.words.tokenizer import tokenizer_named

_split = tokenizer_named("whitespace")


def given_texts(data: Any) -> list[str] | None:
    """Return the documents as they were given, with a space between the tokens of a list."""
    documents = data.texts if isinstance(data, Corpus) else data if isinstance(data, list) else None
    if documents is None:
        return None
    return [each if isinstance(each, str) else " ".join(each) for each in documents]


def spelled_texts(lexicon: Lexicon, data: Any) -> list[str] | None:
    """Return each document's words with a space between them, if that tells the words apart."""
    tokens = lexicon.spelled_out(data)[2]
    if tokens is None or any(_split(tokens.words[n]) != [tokens.words[n]] for n in {*tokens.ids}):
        return None
    spelled = np.array(tokens.words, object)[tokens.ids]
    return [" ".join(words) for words in np.split(spelled, tokens.starts[1:-1])]


@dataclass(frozen=True)
class Target:
    """An event, with each document's tokens. ``texts`` is there if the event is all of them."""

    event: Event
    lengths: Floats
    texts: list[str] | None
    ids: list[str] | None
    n_unknown: int = 0

    @classmethod
    def verbatim(cls, data: Any, ids: list[str] | None) -> Target:
        """Take the texts as they are. Their tokens are what white space parts, and their ends."""
        if (texts := given_texts(as_input(data))) is None:
            raise LatentiaError(
                "With no Latentia model to read them, the documents have to be text, not counts."
            )
        whole = Texts(texts, ids)
        return cls(whole.event, whole.lengths, texts, ids)

    def first_change(self, data: Any) -> int | None:
        """Return the first document whose text is not the given one, white space aside."""
        pairs = zip(given_texts(data) or (), self.texts or (), strict=False)
        return next((n for n, (a, b) in enumerate(pairs) if _split(a) != _split(b)), None)

    def name(self, row: int) -> str:
        """Return how a message refers to a document."""
        return f"document {self.ids[row] if self.ids else row}"
