"""From a model file to a model, importing only the family that it needs."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from latentia.core.errors import LatentiaError
from latentia.core.storage import checkpoint, model_file, records

_CLASSES = {
    "unigram": ("latentia.topics.unigram", "Unigram"),
    "mixture": ("latentia.topics.mixture", "Mixture"),
    "plsa": ("latentia.topics.plsa", "PLSA"),
    "lda": ("latentia.topics.lda.model", "LDA"),
    "glove": ("latentia.vectors.glove", "GloVe"),
    "svt": ("latentia.matrices.svt", "SVT"),
    "soft-impute": ("latentia.matrices.soft_impute", "SoftImpute"),
    "lstm": ("latentia.sentences.lstm", "LSTM"),
    "vae": ("latentia.sentences.vae", "SentenceVAE"),
}


def model_class(kind: str) -> Any:
    """Return the class of a kind of model."""
    module, name = _CLASSES[kind]
    return getattr(import_module(module), name)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that ``save`` or ``latentia fit`` wrote. No code in the file is ever run."""
    path = Path(path)
    stored = model_file.read(path)
    if stored.kind == checkpoint.KIND:
        raise LatentiaError(f"{path}: is the checkpoint of a fit, not a model. Resume the fit.")
    if stored.kind == "shards":
        raise LatentiaError(
            f"{path}: is the index of a corpus, not a model. Give its folder as input."
        )
    if str(stored.kind) not in _CLASSES:
        raise LatentiaError(
            f"{path}: holds a model of the unknown kind {stored.kind!r}. Upgrade Latentia."
        )
    try:
        records.check(stored.kind, stored.state)
        model = model_class(stored.kind)(**stored.settings)
        model._restore(stored.state, stored.arrays)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise model_file.damaged(path, error) from error
    return model
