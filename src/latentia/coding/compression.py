"""Compress any bytes with a model, and get them back."""

import copy
import hashlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from latentia.coding import blocks, container
from latentia.coding.container import DIGEST_BYTES, Block, Container
from latentia.coding.layout import TextSplitter
from latentia.coding.ledger import Job, Ledger
from latentia.coding.scheme import Scheme
from latentia.coding.sentence_scheme import SentenceScheme
from latentia.coding.stack import require_coder
from latentia.coding.topic_schemes import LdaScheme, MixtureScheme
from latentia.core import progress
from latentia.core.arrays import Arrays, Floats
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import Codable, Storable, require
from latentia.text.model import TextModel


@dataclass(frozen=True)
class _Schemes:
    """The :class:`CodeBuilder` that makes codecs."""

    model: Codable

    def mixture(self, phi: Floats, weights: Floats) -> Scheme:
        return MixtureScheme(self.model, phi, weights)

    def admixture(self, phi: Floats, alpha: Floats) -> Scheme:
        return LdaScheme(self.model, phi, alpha)

    def recurrent(self, weights: Arrays, cutoffs: tuple[int, ...], n_latents: int) -> Scheme:
        return SentenceScheme(self.model, weights, cutoffs, n_latents)


def scheme_of(model: Estimator) -> Scheme:
    """Return a fitted model's codec, or say why it has none."""
    require_coder()
    if not isinstance(model, Storable):
        raise LatentiaError(
            f"Expected a Latentia model, not {type(model).__name__}: only their codes can be kept "
            "as files. For a model of your own, code_length decodes its code at once."
        )
    check_fitted(model)
    codable = require(model, Codable)
    scheme = codable.build_code(_Schemes(codable))
    if isinstance(model, TextModel) and model.lexicon.merges_spellings:
        scheme.merging = model.lexicon
    return scheme


def _as_bytes(data: object) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise LatentiaError(
            f"Expected bytes, not {type(data).__name__}. Encode a text, or read a file's bytes."
        )
    return bytes(data)


def compress(model: Estimator, data: bytes, *, n_jobs: int | None = None) -> tuple[bytes, Ledger]:
    r"""Compress a text with a document on each line, by bits-back coding. Nothing is lost.

    Parameters
    ----------
    model : Unigram, Mixture, LDA, LSTM or SentenceVAE
        Decompressing needs the same model.
    data : bytes
        Any bytes. The model helps where they are UTF-8 text in its own words.
    n_jobs : int, optional
        Threads; by default every core. They do not change the result.

    Returns
    -------
    packed : bytes
    ledger : Ledger
        Where the bits went, beside the negative ELBO, the model's score and xz.

    Examples
    --------
    >>> from latentia import Mixture
    >>> mixture = Mixture.from_parameters([[0.9, 0.1], [0.1, 0.9]], [0.5, 0.5], ["a", "b"])
    >>> packed, ledger = compress(mixture, b"A a, b?\n" * 100)
    >>> round(ledger.model_bits), round(ledger.score_bits)
    (447, 447)
    >>> decompress(mixture, packed)[:8]
    b'A a, b?\n'
    """
    scheme = scheme_of(model)
    data = _as_bytes(data)
    splitter = TextSplitter(scheme)
    coded = []
    accounts = Counter[str]()
    with ThreadPool(n_jobs) as workers, progress.task("Compressing", len(data)) as advance:
        spans = blocks.cut(data)
        # Splitting holds the GIL and would starve the coding threads, so the two take turns.
        while turn := [data[span] for span in islice(spans, 8 * workers.count)]:
            tasks = [(blocks.prepare(text, splitter), len(text)) for text in turn]
            for block, own in workers.map(lambda task: blocks.encode(*task, scheme), tasks):
                coded.append(block)
                accounts.update(own)
                advance(block.text_size)
    packed = container.pack(Container(scheme.digest, hashlib.sha256(data).digest(), coded))
    return packed, Ledger(
        n_tokens=accounts["n_tokens"],
        prediction_bits=float(accounts["likelihood"]),
        latent_bits=float(accounts["prior"]),
        bits_back=0.0 - accounts["posterior"],
        side_bits=8 * sum(block.layout_size + len(block.lengths) for block in coded),
        initial_bits=32 * sum(block.n_initial for block in coded),
        file_bits=8 * len(packed),
        text_bits=8 * len(data),
        _job=Job(copy.copy(require(model, Codable)), scheme, data, n_jobs),
    )


def decompress(model: Estimator, packed: bytes, *, n_jobs: int | None = None) -> bytes:
    """Undo :func:`compress`, on any machine. A wrong model or damaged data raises an error.

    Parameters
    ----------
    model : the model that compressed the data
    packed : bytes
    n_jobs : int, optional
        Threads; by default every core.

    Returns
    -------
    bytes

    Examples
    --------
    >>> from latentia import Unigram
    >>> unigram = Unigram().fit(["cat dog"])
    >>> decompress(unigram, compress(unigram, b"A cat, a dog.")[0])
    b'A cat, a dog.'
    """
    scheme = scheme_of(model)
    stored = container.unpack(_as_bytes(packed))
    if stored.model_digest != scheme.digest[:DIGEST_BYTES]:
        raise LatentiaError(
            f"The data was compressed with another model (digest {stored.model_digest[:6].hex()}, "
            f"not {scheme.digest[:6].hex()}). Give the model that compressed it."
        )

    def decode(block: Block) -> bytes:
        try:
            return blocks.decode(block, scheme)
        except (ValueError, IndexError, OSError) as error:
            raise container.damaged(error) from error

    pieces = []
    size = sum(block.text_size for block in stored.blocks)
    with ThreadPool(n_jobs) as workers, progress.task("Decompressing", size) as advance:
        for piece in workers.map(decode, stored.blocks):
            pieces.append(piece)
            advance(len(piece))
    data = b"".join(pieces)
    if hashlib.sha256(data).digest()[:DIGEST_BYTES] != stored.text_digest:
        raise container.damaged("the decoded text does not match its checksum")
    return data
