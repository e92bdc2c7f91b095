"""Turn texts into embeddings with a sentence encoder, which is an optional extra.

An encoder reads only so many tokens, and would drop the rest of a text without a word. So a long
text is cut into windows, and gets the mean of their vectors.
"""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import islice, pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, unit_rows
from latentia.core.compute.threads import shards
from latentia.core.errors import LatentiaError, MissingExtraError, option
from latentia.text.embeddings.pretrained import folder_or_name, loading
from latentia.text.embeddings.store import Store, secret_of
from latentia.text.inputs import as_texts, is_blank

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

Name: TypeAlias = str | os.PathLike[str]

_BATCH_TOKENS = 8192  # enough to keep every thread busy
_TEXTS_AT_ONCE = 500  # that are tokenized together, as their tokens' places take much memory
_SPARE_TOKENS = 4  # of a window, since a word that is cut in two may take more of them
_MAX_WINDOW = 512  # tokens: attention costs their square, and a mean of windows does as well
_TOKENS_AT_ONCE = 200_000  # whose vectors are kept together: under a minute's work
_RECIPE = 1  # of vectors. Whatever changes them takes the next number, so that none is used again
_NEEDED = "sentence_transformers", "onnx", "onnxruntime", "platformdirs"
_SAME = 0.99  # the least cosine with the vectors before rounding, of these texts:
_TRIAL = [
    "Why was my card declined?",
    "A bill to amend the Act of 1974, and for other purposes.",
    "The probe reached Saturn after seven years, and sent back pictures of its moons. " * 4,
    "Morgen regnet es im Süden. 明天下雨。",
]

_in_use: dict[bytes, "SentenceTransformer"] = {}  # only the last, as one may take gigabytes


class Recorded(str):
    """An encoder's name as a model file has it. The user has not asked for its download."""


def encode(documents: Any, encoder: Name) -> Floats:
    """Return each document's embedding, to give as ``embeddings``.

    A text that is too long for the encoder gets the mean of its parts' vectors. Vectors are kept,
    enciphered, in the user's cache folder, so no text is encoded twice. The environment variable
    ``LATENTIA_CACHE`` names another folder, or ``none``.

    Parameters
    ----------
    documents : Corpus, or iterable of str
    encoder : str or path
        A sentence-transformers model: its folder, or its name at Hugging Face, which is downloaded
        once. No code that comes with it is run.

    Returns
    -------
    ndarray of shape (n_documents, n_dimensions)
        Rows of unit length, and zeros for an empty document.

    Examples
    --------
    >>> encode(["A cat."], "./no-such-encoder")
    Traceback (most recent call last):
    latentia.core.errors.MissingFileError: ./no-such-encoder: no such folder. Check the path.
    """
    given = getattr(documents, "texts", documents)
    if given is None:
        raise LatentiaError(
            f"An encoder reads text, and these documents are counts. Give {option('embeddings')}."
        )
    texts = [each if isinstance(each, str) else " ".join(each) for each in as_texts(given)]
    name, is_recorded = _located(encoder), isinstance(encoder, Recorded)
    store, digest = Store(), _digest(name)
    secrets = [secret_of(digest, text) for text in texts]
    known = store.find(set(secrets))
    if new := {key: text for key, text in zip(secrets, texts, strict=True) if key not in known}:
        model = _loaded(name, is_recorded, digest)
        if not Path(name).is_dir() and _digest(name) != digest:  # it has just been downloaded
            return encode(texts, encoder)
        waiting = iter(new)
        for vectors in _encoded(list(new.values()), model):
            store.keep(done := dict(zip(islice(waiting, len(vectors)), vectors, strict=True)))
            known |= done
    return np.array([known[key] for key in secrets], np.float32)


def _located(encoder: Name) -> str:
    """Return an encoder's folder in full, or else its name."""
    if not isinstance(encoder, str | os.PathLike) or not (name := os.fspath(encoder)):
        raise LatentiaError(
            f"The encoder must be a name or a folder, not {encoder!r:.60}. To use an object of "
            f"your own, give its vectors as {option('embeddings')}."
        )
    folder = Path(name).expanduser()
    place = (
        name if isinstance(encoder, Recorded) and not folder.is_dir() else folder_or_name(encoder)
    )
    if not all(map(find_spec, _NEEDED)):
        raise MissingExtraError(
            'An encoder needs more packages. Install them: pip install "latentia[encoder]"'
        )
    return place


def _folder(name: str) -> Path | None:
    """Return where an encoder is on this machine. The hub's loaders go online even to find that."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    in_full = name if "/" in name else f"sentence-transformers/{name}"
    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    for repository, file in product((in_full, name), ("modules.json", "config.json")):
        with suppress(ValueError):  # a path is no name there
            if isinstance(found := try_to_load_from_cache(repository, file, cache), str):
                return Path(found).parent
    return None


def _digest(name: str) -> bytes:
    """Fingerprint an encoder by its files' sizes and times, without the wait for PyTorch."""
    folder = _folder(name)
    files = sorted([*folder.glob("*"), *folder.glob("*/*")]) if folder else []
    stamps = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    return hashlib.blake2b(ascii((_RECIPE, str(folder or name), stamps)).encode()).digest()


def _loaded(name: str, is_recorded: bool, digest: bytes) -> "SentenceTransformer":
    if digest not in _in_use:
        _in_use.clear()
        model = _quantised(_model(name, is_recorded))
        _in_use[digest := _digest(name)] = model
    return _in_use[digest]


def _quantised(model: "SentenceTransformer") -> "SentenceTransformer":
    """Have the model work in whole numbers, if that leaves some texts' vectors as they were."""
    import torch

    from latentia.text.embeddings import quantised

    network: Any = getattr(model[0], "auto_model", None)
    if quantised.suits(network):
        trial = partial(model.encode, _TRIAL, normalize_embeddings=True, show_progress_bar=False)
        before = trial()
        network.forward = quantised.Layers(network, torch.get_num_threads()).forward
        if not (before * trial()).sum(axis=1).min() >= _SAME:
            del network.forward
    return model


def _model(name: str, is_recorded: bool) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer

    if is_recorded and not _folder(name):
        raise LatentiaError(
            f"The model was fitted with the encoder {name!r}, which is not on this machine. Give "
            f"{option('encoder')} with its folder, or with that name to download it. Or give "
            f"{option('embeddings')}."
        )
    place = str(_folder(name)) if is_recorded else name
    is_local = Path(place).is_dir()
    with loading(name, is_local, "a sentence encoder", "a sentence-transformers model"):
        return SentenceTransformer(place, trust_remote_code=False, local_files_only=is_local)


def _cut(text: str, places: Sequence[tuple[int, int]], size: int) -> list[tuple[str, int]]:
    """Cut a text into even windows of up to ``size`` tokens. Return each with its tokens."""
    n_windows = -(-len(places) // size)
    if n_windows <= 1:
        return [] if is_blank(text) else [(text, max(len(places), 1))]
    firsts = np.linspace(0, len(places), n_windows + 1).astype(int)
    starts = [0, *(places[first][0] for first in firsts[1:-1]), len(text)]
    pieces = (text[start:stop] for start, stop in pairwise(starts))
    return list(zip(pieces, np.diff(firsts).tolist(), strict=True))


def _windows(texts: list[str], model: "SentenceTransformer") -> list[list[tuple[str, int]]]:
    tokenizer = model.tokenizer
    if not getattr(tokenizer, "is_fast", False):
        if model.max_seq_length == float("inf"):  # a table of static vectors reads any length
            return [[] if is_blank(text) else [(text, len(text.split()))] for text in texts]
        raise LatentiaError(
            "This encoder's tokenizer does not say where its tokens are, so long texts would be "
            f"cut short. Choose another encoder, or give {option('embeddings')}."
        )
    prompt = model.prompts.get(model.default_prompt_name) or ""
    taken = len(tokenizer(prompt)["input_ids"]) + _SPARE_TOKENS
    size = max(1, min(model.max_seq_length, _MAX_WINDOW) - taken)
    windows: list[list[tuple[str, int]]] = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts[start : start + _TEXTS_AT_ONCE]
        tokens = tokenizer(
            some, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        windows += map(_cut, some, tokens["offset_mapping"], [size] * len(some))
    return windows


def _encoded(texts: list[str], model: "SentenceTransformer") -> Iterator[Floats]:
    """Yield the texts' vectors some at a time, so that Ctrl-C loses little."""
    windows = _windows([text.encode(errors="replace").decode() for text in texts], model)
    lengths = np.array([sum(size for _, size in each) for each in windows])
    with progress.task("Encoding", int(lengths.sum())) as advance:
        for rows in shards(lengths, _TOKENS_AT_ONCE):
            yield _means(windows[rows], model, advance)


def _means(
    windows: list[list[tuple[str, int]]], model: "SentenceTransformer", advance: progress.Advance
) -> Floats:
    """Return the mean of each text's windows, by their tokens. Like lengths share a batch."""
    owners = np.repeat(np.arange(len(windows)), list(map(len, windows)))
    pieces = [piece for each in windows for piece, _ in each]
    sizes = np.array([size for each in windows for _, size in each], int)
    sums = np.zeros((len(windows), model.get_embedding_dimension()), np.float32)
    waiting = np.argsort(-sizes, kind="stable")
    while len(waiting):
        batch, waiting = np.split(waiting, [max(1, _BATCH_TOKENS // sizes[waiting[0]])])
        vectors = model.encode(
            [pieces[window] for window in batch],
            batch_size=len(batch),
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        np.add.at(sums, owners[batch], vectors * sizes[batch, None])
        advance(int(sizes[batch].sum()))
    return unit_rows(sums)
