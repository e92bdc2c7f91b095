from .coding.compression import compress as compress
from .coding.compression import decompress as decompress
from .core.errors import LatentiaError as LatentiaError
from .core.errors import LatentiaWarning as LatentiaWarning
from .core.estimate import Estimate as Estimate
from .evaluation.bracketing import bracket as bracket
from .evaluation.choosing import choose_topics as choose_topics
from .evaluation.comparing import compare as compare
from .evaluation.likelihood import log_likelihood as log_likelihood
from .evaluation.outside.declared import DeclaredScores as DeclaredScores
from .matrices.soft_impute import SoftImpute as SoftImpute
from .matrices.svt import SVT as SVT
from .registry import load as load
from .report.writing import write_report as write_report
from .sentences.audit.auditing import audit as audit
from .sentences.lstm import LSTM as LSTM
from .sentences.vae import SentenceVAE as SentenceVAE
from .text.corpus import Corpus as Corpus
from .text.reading import read_corpus as read_corpus
from .text.shards.writing import shard_corpus as shard_corpus
from .topics.interop.importing import import_model as import_model
from .topics.lda.model import LDA as LDA
from .topics.mixture import Mixture as Mixture
from .topics.plsa import PLSA as PLSA
from .topics.unigram import Unigram as Unigram
from .vectors.glove import GloVe as GloVe

__version__: str
