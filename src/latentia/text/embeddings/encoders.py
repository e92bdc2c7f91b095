"""Turn texts into embeddings with a sentence encoder, which is an optional extra.

An encoder reads only so many tokens, and would drop the rest of a text without a word. So a long
text is cut into windows, and gets the mean of their vectors.
"""

import hashlib
import os
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, unit_rows
from latentia.core.errors import LatentiaError, MissingExtraError, MissingFileError, option
from latentia.text.inputs import as_texts, is_blank

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

Name: TypeAlias = str | os.PathLike[str]

_BATCH_TOKENS = 2048  # few enough for a layer's activations to stay in the processor's cache
_TEXTS_AT_ONCE = 500  # that are tokenized together, as their tokens' places take much memory
_SPARE_TOKENS = 4  # of a window, since a word that is cut in two may take more of them
_MAX_WINDOW = 512  # tokens: attention costs their square, and a mean of windows does as well
_REMEMBERED = 100_000  # vectors, or those of the last call if it had more: 150 MB at 384 numbers


class Recorded(str):
    """An encoder's name as a model file has it. The user has not asked for its download."""


@dataclass
class _Encoder:
    """A loaded encoder, with the vectors of the texts that it has seen last."""

    #: Its name, or its folder with the time of the last change there.
    key: tuple[str, int]
    model: "SentenceTransformer"
    known: OrderedDict[bytes, Floats] = field(default_factory=OrderedDict)


_in_use: list[_Encoder] = []  # only the last, as one may take gigabytes


def encode(documents: Any, encoder: Name) -> Floats:
    """Return each document's embedding, to keep and to give as ``embeddings``.

    A text that is too long for the encoder gets the mean of its parts' vectors.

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
    loaded = _load(encoder)
    known = loaded.known
    keys = [
        hashlib.blake2b(each.encode(errors="replace"), digest_size=16).digest() for each in texts
    ]
    new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    if new:
        known.update(zip(new, _encoded(list(new.values()), loaded.model), strict=True))
    for key in keys:
        known.move_to_end(key)
    while len(known) > max(_REMEMBERED, len(keys)):
        known.popitem(last=False)
    return np.array([known[key] for key in keys])


def _load(encoder: Name) -> _Encoder:
    if not isinstance(encoder, str | os.PathLike) or not (name := os.fspath(encoder)):
        raise LatentiaError(
            f"The encoder must be a name or a folder, not {encoder!r:.60}. To use an object of "
            f"your own, give its vectors as {option('embeddings')}."
        )
    folder = Path(name).expanduser()
    is_path = folder.is_absolute() or name.startswith((".", "~"))
    if folder.is_dir():
        key = str(folder.resolve()), max(f.stat().st_mtime_ns for f in (folder, *folder.iterdir()))
    elif isinstance(encoder, Recorded) or (isinstance(encoder, str) and not is_path):
        key = name, 0
    else:
        raise MissingFileError(f"{name}: no such folder. Check the path.")
    if not (_in_use and _in_use[0].key == key):
        _in_use[:] = [_Encoder(key, _model(key[0], isinstance(encoder, Recorded)))]
    return _in_use[0]


def _model(name: str, is_recorded: bool) -> "SentenceTransformer":
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging
    except ImportError as error:
        raise MissingExtraError(
            'An encoder needs sentence-transformers. Install it: pip install "latentia[encoder]"'
        ) from error

    place = _downloaded(name) if is_recorded and not Path(name).is_dir() else name
    is_local = Path(place).is_dir()
    had_bars = logging.is_progress_bar_enabled()
    if is_local:
        logging.disable_progress_bar()  # the library is silent, but a download should show
    try:
        return SentenceTransformer(place, trust_remote_code=False, local_files_only=is_local)
    except Exception as error:  # its loaders raise their own kinds, and those of the network
        cause = str(error).strip().partition("\n")[0]
        raise LatentiaError(
            f"{name}: cannot be loaded as a sentence encoder ({cause}). Give the name or the "
            "folder of a sentence-transformers model that needs no code of its own."
        ) from error
    finally:
        if had_bars:
            logging.enable_progress_bar()


def _downloaded(name: str) -> str:
    """Return the folder of an earlier download. The hub's loaders go online even to find that."""
    from huggingface_hub import try_to_load_from_cache

    in_full = name if "/" in name else f"sentence-transformers/{name}"
    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    for repository, file in product((in_full, name), ("modules.json", "config.json")):
        with suppress(ValueError):  # a path is no name there
            if isinstance(found := try_to_load_from_cache(repository, file, cache), str):
                return str(Path(found).parent)
    raise LatentiaError(
        f"The model was fitted with the encoder {name!r}, which is not on this machine. Give "
        f"{option('encoder')} with its folder, or with that name to download it. Or give "
        f"{option('embeddings')}."
    )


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


def _encoded(texts: list[str], model: "SentenceTransformer") -> Floats:
    """Return the mean of each text's windows, by their tokens. Like lengths share a batch."""
    windows = _windows([text.encode(errors="replace").decode() for text in texts], model)
    owners = np.repeat(np.arange(len(windows)), list(map(len, windows)))
    pieces = [piece for each in windows for piece, _ in each]
    sizes = np.array([size for each in windows for _, size in each], int)
    sums = np.zeros((len(texts), model.get_embedding_dimension()), np.float32)
    waiting = np.argsort(-sizes, kind="stable")
    with progress.task("Encoding", int(sizes.sum())) as advance:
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
