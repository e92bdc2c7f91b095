"""The unigram model, the mixture and LDA as codecs. Each document's length is given."""

import math
from dataclasses import dataclass

import numpy as np

from latentia.coding import topic_kernels as kernels
from latentia.coding.codecs import BitsBack, Categorical, Codec, Grouped, repeated
from latentia.coding.scheme import Batch, Scheme, growing, step_order, steps
from latentia.coding.stack import Stack
from latentia.core.arrays import Floats, Integers
from latentia.core.interface import Codable

_FLOOR = 1e-30  # under a probability, so that no row of weights is all zeros
_MAX_DOCUMENTS = 1024  # in a batch; part of the format


@dataclass(frozen=True)
class _Words:
    """A batch's words, each from its own topic."""

    codec: Codec[Integers]
    owners: Integers

    def push(self, stack: Stack, value: Batch) -> None:
        self.codec.push(stack, value.words)

    def pop(self, stack: Stack) -> Batch:
        return Batch(self.codec.pop(stack), self.owners)


class _TopicScheme(Scheme):
    def __init__(self, model: Codable, topic_word: Floats, prior: Floats) -> None:
        self.words, self.tokenizer = model.symbols()
        possible = np.flatnonzero(topic_word.any(axis=0)).tolist()
        self.numbers = {self.words[number]: number for number in possible}
        self._identity = [model.kind], [topic_word, prior]
        self._prior = np.maximum(prior, _FLOOR)
        self._word_topic = np.ascontiguousarray(np.maximum(topic_word, _FLOOR).T)
        width = math.isqrt(len(self.words) - 1) + 1
        self._starts = np.arange(0, len(self.words), width)
        table = np.zeros((len(topic_word), len(self._starts) * width))
        table[:, : len(self.words)] = self._word_topic.T
        self._within = table.reshape(len(table), -1, width)
        self._between = np.array([topic.cumsum(axis=1)[:, -1] for topic in self._within])

    def batches(self, lengths: Integers) -> list[Integers]:
        """Take the shortest documents first, and skip the empty ones."""
        order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
        return [order[run] for run in growing(lengths[order], 2, _MAX_DOCUMENTS)]

    def _likelihood(self, topics: Integers, owners: Integers) -> _Words:
        def places(groups: Integers) -> Categorical:
            return Categorical(len(topics), lambda part: self._within[topics[part], groups[part]])

        groups = Categorical(len(topics), lambda part: self._between[topics[part]])
        return _Words(Grouped(groups, places, self._starts), owners)

    def _checked(self, batch: Batch) -> Integers:
        if batch.words.max() >= len(self.words):
            raise ValueError("a word is outside the vocabulary")
        return batch.words.astype(np.int64)


class MixtureScheme(_TopicScheme):
    """The latent is a document's topic, and q is its exact posterior. One topic is a unigram."""

    exact = True

    def codec(self, lengths: Integers, key: int, max_tokens: int) -> Codec[Batch]:
        """Return the codec of one batch."""
        owners, _ = step_order(lengths)

        def posterior(batch: Batch) -> Categorical:
            tokens = self._checked(batch), owners, len(lengths)
            weights = kernels.mixture_posterior(*tokens, self._word_topic, self._prior)
            return Categorical(len(lengths), weights.__getitem__)

        prior = repeated(self._prior, len(lengths))
        return BitsBack(prior, lambda z: self._likelihood(z[owners], owners), posterior, key)


@dataclass(frozen=True)
class _Assignments:
    """LDA's topic assignments, with θ integrated out.

    Under the prior, topic k has weight α_k + its count so far. Under q it has φ_k(w) times that
    plus its expected count still to come, which starts as ``expected``. The counts are integers,
    so a push can run through the tokens backwards.
    """

    urn: kernels.Urn
    expected: Integers

    def push(self, stack: Stack, value: Integers) -> None:
        counts = np.zeros_like(self.expected)
        np.add.at(counts, (self.urn[0], value), kernels.WHOLE)
        # A push asks for its parts from the last to the first.
        Categorical(
            len(value), lambda p: kernels.urn_backwards(p.start, p.stop, value, counts, self.urn)
        ).push(stack, value)

    def pop(self, stack: Stack) -> Integers:
        counts = self.expected.copy()
        topics = np.empty(len(self.urn[0]), np.int32)
        done = 0
        for step in steps(self.urn[0]):
            weights = kernels.urn_forwards(done, step.start, step.stop, topics, counts, self.urn)
            topics[step] = stack.pop(weights)
            done = step.start
        return topics


class LdaScheme(_TopicScheme):
    """The latents are the tokens' topics."""

    exact = False

    def codec(self, lengths: Integers, key: int, max_tokens: int) -> Codec[Batch]:
        """Return the codec of one batch."""
        owners, _ = step_order(lengths)
        alpha, phi = self._prior, self._word_topic

        def posterior(batch: Batch) -> _Assignments:
            words = self._checked(batch)
            guide, expected = kernels.fit_guide(words, owners, len(lengths), phi, alpha)
            return _Assignments((owners, alpha, words, phi, guide), expected)

        nothing = np.zeros((len(lengths), len(alpha)), np.int64)
        prior = _Assignments((owners, alpha, owners[:0], phi, phi[:0]), nothing)
        return BitsBack(prior, lambda z: self._likelihood(z, owners), posterior, key)
