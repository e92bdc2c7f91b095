"""Every kind of model, a row for each. A model's module is imported only when it is needed."""

from __future__ import annotations

import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from latentia.core.errors import LatentiaError

if TYPE_CHECKING:
    from latentia.core.estimator import Estimator


class Entry(NamedTuple):
    """A model's class as "module:name", its family, and its help."""

    location: str
    family: str
    help: str


MODELS = {
    kind: Entry(f"latentia.{module}", module.partition(".")[0], help)
    for kind, module, help in (
        ("lda", "topics.lda.model:LDA", "Latent Dirichlet allocation. The usual choice."),
        (
            "plsa",
            "topics.plsa.model:PLSA",
            "pLSA: topics with no prior, scored by document completion.",
        ),
        (
            "mixture",
            "topics.mixture.model:Mixture",
            "One topic per document, with an exact likelihood.",
        ),
        ("unigram", "topics.unigram:Unigram", "The baseline: one distribution over words."),
        ("vae", "sentences.vae:SentenceVAE", "An LSTM encoder and decoder with a Gaussian latent."),
        ("lstm", "sentences.lstm:LSTM", "An LSTM language model, with an exact likelihood."),
        ("glove", "vectors.glove:GloVe", "Word vectors, from text or from co-occurrence counts."),
        (
            "soft-impute",
            "matrices.soft_impute.model:SoftImpute",
            "Fill in noisy values, like ratings.",
        ),
        (
            "bayesian-low-rank",
            "matrices.bayesian.model:BayesianLowRank",
            "Fill in noisy values, with intervals and a likelihood.",
        ),
        ("svt", "matrices.svt.model:SVT", "Fill in a table that has low rank exactly."),
    )
}
_NOT_MODELS = {
    "checkpoint": "is the checkpoint of a fit, not a model. Resume the fit.",
    "shards": "is the index of a corpus, not a model. Give its folder as input.",
}


def model_class(kind: str) -> type[Estimator]:
    """Return the class of a kind of model."""
    found: type[Estimator] = pkgutil.resolve_name(MODELS[kind].location)
    return found


def load(path: str | os.PathLike[str]) -> Estimator:
    """Read a model that ``save`` or ``latentia fit`` wrote. No code in the file is ever run.

    Parameters
    ----------
    path : path
        A model file of this or any earlier release.

    Returns
    -------
    A fitted model, of the class that was saved.

    Examples
    --------
    >>> import tempfile
    >>> from latentia import Unigram
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Unigram().fit(["cat dog"]).save(f"{folder}/pets.model")
    ...     load(f"{folder}/pets.model").vocabulary_
    ['cat', 'dog']
    """
    from latentia.core.storage import inputs, model_file

    inputs.note_read(path := Path(path))
    stored = model_file.read(path)
    if (kind := str(stored.kind)) not in MODELS:
        unknown = f"holds a model of the unknown kind {stored.kind!r}. Upgrade Latentia."
        raise LatentiaError(f"{path}: {_NOT_MODELS.get(kind, unknown)}")
    try:
        return model_class(kind).from_stored(stored)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise model_file.damaged(path, error) from error
