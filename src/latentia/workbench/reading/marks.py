"""Give each word of a document its likeliest topic, argmax_k θ_dk φ_kw, where it stands."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

import numpy as np
import regex

from latentia.core.arrays import Floats, Integers
from latentia.text.lexicon import Lexicon
from latentia.text.passages import cut
from latentia.text.words import markup
from latentia.text.words.tokenizer import tokenizer_named
from latentia.text.words.tokens import Tokens

#: A token, with its start and its end in a text.
Span: TypeAlias = tuple[str, int, int]

#: A stretch between spaces, which goes on where a word is broken at a line's end. No tokenizer
#: looks further than that.
_CHUNK = re.compile(r"\S+(?:(?<=[-\u2010\xad¬⸗])[ \t]*[\r\n\f]\s*\S+)*", re.ASCII)
_LETTER = regex.compile(r"\X")
_CORE = regex.compile(r"(?s)\w(?:.*\w)?")


def _words(tokens: Tokens | None) -> Iterator[list[str]]:
    if tokens:
        words = [tokens.words[number] for number in tokens.ids.tolist()]
        yield from (words[a:b] for a, b in zip(tokens.starts, tokens.starts[1:], strict=False))


def _located(chunk: str, tokens: list[str], fold: Callable[[str], str]) -> list[Span]:
    """Find a chunk's tokens in it. One of several that is spelled otherwise gets no width."""
    plain = chunk.lower()
    origins: Sequence[int] = range(len(chunk) + 1)
    if not chunk.isascii():  # folding may move letters, so remember where each came from
        letters = [(fold(each[0]), each.start()) for each in _LETTER.finditer(chunk)]
        plain = "".join(letter for letter, _ in letters)
        origins = [*(start for letter, start in letters for _ in letter), len(chunk)]
    spans, done = [], 0
    for token in tokens:
        if (start := plain.find(sought := token.lower(), done)) >= 0:
            done = start + len(sought)
            spans.append((token, origins[start], origins[done]))
        elif len(tokens) == 1 and (core := _CORE.search(chunk)):
            spans.append((token, *core.span()))
        else:
            spans.append((token, origins[done], origins[done]))
    return spans


def _spans(document: str | list[str], lexicon: Lexicon) -> list[Span]:
    """Return the tokens as the model finds them, before any are joined into phrases."""
    if not isinstance(document, str):
        ends = np.cumsum([len(token) + 1 for token in document]).tolist()
        return [(t, end - len(t) - 1, end - 1) for t, end in zip(document, ends, strict=True)]
    tokenizer = tokenizer_named(lexicon.tokenizer)
    letters = list(document)
    for start, stop in markup.tags(document) if tokenizer.skips_tags else ():
        letters[start:stop] = " " * (stop - start)
    chunks = list(_CHUNK.finditer("".join(letters)))
    distinct = list(dict.fromkeys(chunk[0] for chunk in chunks))
    split = _words(replace(lexicon, phrases=()).tokens([*distinct]))
    fold = cache(lambda letter: tokenizer.fold(letter).lower())
    own = {
        chunk: _located(chunk, words, fold) for chunk, words in zip(distinct, split, strict=True)
    }
    return [
        (token, chunk.start() + start, chunk.start() + stop)
        for chunk in chunks
        for token, start, stop in own[chunk[0]]
    ]


def _with_phrases(spans: list[Span], lexicon: Lexicon) -> Iterator[Span]:
    """Yield a phrase such as new_york as one span."""
    parts = iter(spans)
    for word in next(_words(lexicon.tokens([[token for token, *_ in spans]]))):
        token, start, stop = next(parts)
        n_joints = token.count("_")
        while n_joints < word.count("_"):
            token, _, stop = next(parts)
            n_joints += 1 + token.count("_")
        yield word, start, stop


def _passage_starts(document: str | list[str], text: str, size: int) -> Integers:
    starts, done = [], 0
    for passage in cut(document, size):
        spelled = passage if isinstance(passage, str) else " ".join(passage)
        starts.append(text.index(spelled, done))
        done = starts[-1] + len(spelled)
    return np.array(starts)


def can_mark(lexicon: Lexicon) -> bool:
    """Return whether a model can read text at all. One fitted on bare counts cannot."""
    return lexicon.named and not (lexicon.analysis and lexicon.analysis.refusal)


def marked(
    document: str | list[str], lexicon: Lexicon, weights: Floats, topic_word: Floats
) -> tuple[list[str], list[int]]:
    """Cut a document, whose passages have these weights, into pieces. Return them and topics.

    Every second piece is a word that the model knows, and has the next of the topics.
    """
    text = document if isinstance(document, str) else " ".join(document)
    spans = _spans(document, lexicon) if can_mark(lexicon) else []
    if lexicon.phrases and spans:
        spans = list(_with_phrases(spans, lexicon))
    distinct = list({token for token, *_ in spans})
    columns = dict(zip(distinct, lexicon.columns_of(distinct).tolist(), strict=True))
    known = [(columns[token], a, b) for token, a, b in spans if columns[token] >= 0 and a < b]
    starts: Integers = np.zeros(1, np.int64)
    if lexicon.passages and len(weights) > 1:
        starts = _passage_starts(document, text, lexicon.passages)
    words, firsts, _ = np.array(known, np.int64).reshape(-1, 3).T
    passages = np.searchsorted(starts[1:], firsts, "right")
    pairs, places = np.unique(passages * topic_word.shape[1] + words, return_inverse=True)
    passages, words = np.divmod(pairs, topic_word.shape[1])
    joint = weights[passages] * topic_word[:, words].T
    likeliest = np.where(joint.max(axis=1) > 0, joint.argmax(axis=1), -1)[places]
    pieces, topics, done = [], [], 0
    for (_, start, stop), topic in zip(known, likeliest.tolist(), strict=True):
        if topic >= 0 and start >= done:  # an imported model's pairs of words overlap its words
            pieces += [text[done:start], text[start:stop]]
            topics.append(topic)
            done = stop
    return [*pieces, text[done:]], topics
