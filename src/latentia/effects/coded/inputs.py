"""The model and the documents, as effects and the functions on coded samples take them."""

from typing import Any

import scipy.sparse

from latentia.core.errors import LatentiaError
from latentia.core.interface import Storable, require
from latentia.text.documents import Documents
from latentia.text.lexicon import as_input
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.model import TopicModel


def with_topics(model: object, file: object = None) -> TopicModel:
    """Return a model that has topics, or say that it has none. ``file`` is where it came from."""
    if isinstance(model, TopicModel):
        return model
    require(model, Storable)
    reason = f"{type(model).__name__} has no topics. Give a fitted LDA, PLSA or Mixture."
    raise LatentiaError(reason if file is None else f"{file}: {reason}")


def infer(model: object, corpus: Any, embeddings: Any) -> DocumentTopics:
    """Return the documents with their topics."""
    model = with_topics(model)
    return model.infer(model.read(corpus, embeddings))


def without_words(corpus: Any) -> Documents:
    """Return documents' ids and texts, where there is no model to count their words."""
    source = as_input(corpus)
    n_documents = len(source) if isinstance(source, list) else source.shape[0]
    return Documents(scipy.sparse.csr_array((n_documents, 0)), []).with_source(source)
