"""Latent-variable models of text, fast, with likelihoods you can check."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from latentia.coding.compression import compress, decompress
    from latentia.core.errors import LatentiaError, LatentiaWarning
    from latentia.core.estimate import Estimate
    from latentia.evaluation.choosing import choose_topics
    from latentia.evaluation.comparing import compare
    from latentia.evaluation.likelihood import log_likelihood
    from latentia.loading import load
    from latentia.matrices.soft_impute import SoftImpute
    from latentia.matrices.svt import SVT
    from latentia.report.writing import write_report
    from latentia.sentences.audit.auditing import audit
    from latentia.sentences.lstm import LSTM
    from latentia.sentences.vae import SentenceVAE
    from latentia.text.corpus import Corpus
    from latentia.text.reading import read_corpus
    from latentia.text.shards.writing import shard_corpus
    from latentia.topics.interop.importing import import_model
    from latentia.topics.lda.model import LDA
    from latentia.topics.mixture import Mixture
    from latentia.topics.plsa import PLSA
    from latentia.topics.unigram import Unigram
    from latentia.vectors.glove import GloVe

__version__ = "0.1.0"
__all__ = [
    "LDA",
    "LSTM",
    "PLSA",
    "SVT",
    "Corpus",
    "Estimate",
    "GloVe",
    "LatentiaError",
    "LatentiaWarning",
    "Mixture",
    "SentenceVAE",
    "SoftImpute",
    "Unigram",
    "audit",
    "choose_topics",
    "compare",
    "compress",
    "decompress",
    "import_model",
    "load",
    "log_likelihood",
    "read_corpus",
    "shard_corpus",
    "write_report",
]

# Each name is imported when first used, so that the command line starts at once.
_MODULES = {
    "LDA": "topics.lda.model",
    "LSTM": "sentences.lstm",
    "PLSA": "topics.plsa",
    "SVT": "matrices.svt",
    "Corpus": "text.corpus",
    "Estimate": "core.estimate",
    "GloVe": "vectors.glove",
    "LatentiaError": "core.errors",
    "LatentiaWarning": "core.errors",
    "Mixture": "topics.mixture",
    "SentenceVAE": "sentences.vae",
    "SoftImpute": "matrices.soft_impute",
    "Unigram": "topics.unigram",
    "audit": "sentences.audit.auditing",
    "choose_topics": "evaluation.choosing",
    "compare": "evaluation.comparing",
    "compress": "coding.compression",
    "decompress": "coding.compression",
    "import_model": "topics.interop.importing",
    "load": "loading",
    "log_likelihood": "evaluation.likelihood",
    "read_corpus": "text.reading",
    "shard_corpus": "text.shards.writing",
    "write_report": "report.writing",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'latentia' has no attribute {name!r}")
    return getattr(import_module(f"latentia.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
