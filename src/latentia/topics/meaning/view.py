"""A model's second view of a document: the tokens that its embedding gives it.

One θ draws both words and anchors, from a table of each for every topic. The word tables alone are
an ordinary topic model, so a likelihood never needs an embedding, which has seen its text.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, TypedDict

import numpy as np
from msgspec import Meta
from scipy.sparse import hstack

from latentia.core.arrays import Arrays, Counts, Floats, normalised
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.storage.records import Count, check_record
from latentia.text.counts import canonical
from latentia.text.documents import Documents
from latentia.text.embeddings.encoders import Name, encode
from latentia.text.lexicon import Lexicon
from latentia.topics.meaning import checks, languages
from latentia.topics.meaning.anchors import Anchors

_REACH = 1.0  # of a mean topic's anchors, so that a document's tokens tie much of one together
_REACHES = 2, 100
_LEAST_TOKENS = 16  # of anchors in a document: they rule a short text, and sample a usual reach
_TOKENS_PER_WORD = 1.0  # in a longer one, so that neither view outvotes the other
_PROBE = "Any two encoders give this sentence different vectors."
_SAME_ENCODER = 0.98  # the least cosine of two such vectors; half precision leaves far more
_FAR = 0.55  # of the training documents' nearness to the anchors
_JUDGED = 2000  # documents, whose median nearness is then known well enough


class _Record(TypedDict):
    weight: Annotated[float, Meta(ge=0, le=1)]
    reach: Count
    nearness: float


def vectors_of(documents: Documents, lexicon: Lexicon, encoder: Name | None) -> Floats | None:
    """Return each passage's embedding: the one that its document was given, or an encoder's."""
    if documents.embeddings is not None:
        return documents.embeddings[documents.passage_rows]
    if encoder is None:
        return None
    if documents.texts is None:
        raise LatentiaError(
            f"An encoder reads text, and these documents are counts. Give {option('embeddings')}."
        )
    is_cut = documents.pooling.starts is not None
    return encode(lexicon.cut(documents.source)[0] if is_cut else documents.texts, encoder)


@dataclass(frozen=True, eq=False, repr=False)
class Meaning:
    """Anchors, with how much they weigh and each topic's distribution over them."""

    anchors: Anchors
    #: The share of the usual number of anchor tokens that a document gets.
    weight: float
    #: How many anchors around its nearest a document has tokens of.
    reach: int
    #: The median cosine of a training document with its second anchor, as it is part of the first.
    nearness: float
    #: The encoder's vector for a fixed sentence, if an encoder made the embeddings.
    probe: Floats | None
    #: Topics × anchors. It has no rows until the topics are fitted.
    topic_anchor: Floats

    @classmethod
    def of(cls, documents: Documents, vectors: Floats, encoder: Name | None, n_topics: int) -> Self:
        """Find the anchors of a fit's passages. ``encoder`` made their vectors, if it is given."""
        rows = checks.distinct_rows(documents, vectors)
        distinct = vectors[rows]
        anchors = Anchors.of(distinct, languages.listed(languages.of_passages(documents)[rows]))
        weight = nearness = 0.0
        if len(anchors):
            weight = checks.trust(documents.passages, vectors, n_topics)
            nearness = float(np.median(anchors.nearness(distinct[:_JUDGED])[:, 1]))
        else:
            warn(
                f"Only {len(distinct):,} documents have distinct embeddings, which is too few to "
                "learn from. The topics follow the words alone."
            )
        anchors = anchors if weight else Anchors.none(anchors.n_dimensions)
        probe = None if encoder is None else encode([_PROBE], encoder)[0]
        reach = min(len(anchors), int(np.clip(_REACH * len(anchors) / n_topics, *_REACHES)))
        return cls(anchors, weight, reach, nearness, probe, np.zeros((0, len(anchors))))

    def beside(self, counts: Counts, vectors: Floats) -> Counts:
        """Return documents' counts of words, followed by those of anchors."""
        usual = np.maximum(_LEAST_TOKENS, _TOKENS_PER_WORD * counts.sum(axis=1))
        lengths = np.ceil(self.weight * usual).astype(np.int64)
        tokens = self.anchors.tokens(vectors, lengths, self.reach)
        return canonical(hstack([counts, tokens], "csr"))

    def columns(self, words: list[str]) -> list[str]:
        """Name those columns. No word has a null character."""
        return [*words, *(f"\0{number}" for number in range(len(self.anchors)))]

    def with_topics(self, topic_anchor: Floats) -> Self:
        """Take each topic's weights on the anchors."""
        return replace(self, topic_anchor=normalised(topic_anchor, plus=1e-300))

    def joined(self, topic_word: Floats) -> Floats:
        """Return both tables as one. Halving them changes no document's weights."""
        return np.hstack([topic_word, self.topic_anchor]) / 2

    def trusted_vectors(
        self, documents: Documents, lexicon: Lexicon, encoder: Name | None
    ) -> Floats | None:
        """Return the embeddings of new passages, or say why their words must do."""
        if documents.embeddings is None:
            if not self.weight:
                return None
            if encoder is not None:
                self.check_encoder(encoder)
        if (vectors := vectors_of(documents, lexicon, encoder)) is None:
            warn(
                "The model was fitted with embeddings, and these documents have none, so their "
                f"weights rest on their words alone. Give {option('embeddings')}, or in Python "
                "latentia.embedded(corpus, embeddings) in place of the corpus."
            )
            return None
        self._check_vectors(vectors)
        is_sound = self.weight and checks.trust(documents.passages, vectors, len(self.topic_anchor))
        return vectors if is_sound else None

    def check_encoder(self, encoder: Name) -> None:
        """Refuse another encoder than the fit's."""
        if self.probe is None:
            return
        (probe,) = encode([_PROBE], encoder)
        if probe.shape != self.probe.shape or probe @ self.probe < _SAME_ENCODER:
            raise LatentiaError(
                f"{encoder}: is not the encoder that the model was fitted with, so its vectors "
                "would mean something else. Give that encoder, or fit again."
            )

    def _check_vectors(self, vectors: Floats) -> None:
        """Refuse vectors of another length, and warn of those that are far from all the anchors."""
        if vectors.shape[1] != self.anchors.n_dimensions:
            raise LatentiaError(
                f"The embeddings have {vectors.shape[1]:,} dimensions, and the model was fitted to "
                f"{self.anchors.n_dimensions:,}. Make them with the same encoder."
            )
        some = vectors[vectors.any(axis=1)]
        some = some[:: 1 + len(some) // _JUDGED]
        if not (len(some) and self.weight):
            return
        if np.median(self.anchors.nearness(some)[:, 0]) < _FAR * self.nearness:
            warn(
                "The embeddings are far from all that the model was fitted to, so the weights "
                "may mean little. They come from another encoder, or from other subjects."
            )

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        """Return what a model file holds."""
        arrays = self.anchors.to_arrays() | {"topic_anchor": self.topic_anchor}
        if self.probe is not None:
            arrays["encoder_probe"] = self.probe
        return {"weight": self.weight, "reach": self.reach, "nearness": self.nearness}, arrays

    @classmethod
    def from_stored(cls, state: Any, arrays: Arrays, n_topics: int) -> Self:
        """Check and undo :meth:`to_stored`."""
        record = check_record("anchors", state, _Record)
        anchors = Anchors.from_arrays(arrays)
        table = arrays["topic_anchor"]
        if table.shape != (n_topics, len(anchors)) or not ((table > 0) & (table <= 1)).all():
            raise LatentiaError("its topics and its anchors do not fit together")
        if (
            not bool(record["weight"])
            == bool(len(anchors))
            == (0 < record["reach"] <= len(anchors))
        ):
            raise LatentiaError("its anchors and their weight do not fit together")
        figures = record["weight"], record["reach"], record["nearness"]
        return cls(anchors, *figures, arrays.get("encoder_probe"), table)
