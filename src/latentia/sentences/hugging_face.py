"""Load a masked or a causal language model of ``transformers``, which is an optional extra."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.core.errors import LatentiaError, MissingExtraError, listed, warn
from latentia.text.embeddings.pretrained import folder_or_name, loading

if TYPE_CHECKING:
    from torch import Tensor


class _Pretrained:
    """A network in float32 with dropout off, and its tokenizer."""

    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network, self.tokenizer = network.float().eval(), tokenizer
        self.vocabulary_size: int = network.config.get_text_config().vocab_size
        places = getattr(network.config, "max_position_embeddings", None)
        self._max_places = min(tokenizer.model_max_length, places or tokenizer.model_max_length)

    def _ids(self, text: str) -> list[int]:
        """Return a text's ids, without marks. One that spells a mark stays plain text."""
        plain = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return list(self.tokenizer.encode(text, **plain))

    def decode(self, ids: list[int]) -> str:
        """Return the text of some ids."""
        return str(self.tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def _logits(self, ids: Tensor) -> Tensor:
        import torch

        if ids.shape[1] > self._max_places:
            raise LatentiaError(
                f"A text has {ids.shape[1]:,} tokens with its marks, and the model reads "
                f"{self._max_places:,} at most. Cut the texts into shorter ones."
            )
        with torch.no_grad():
            ids = ids.to(self.network.device)
            logits: Tensor = self.network(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        return logits


class PretrainedMasked(_Pretrained):
    """A masked model. It puts its own marks around each text, and they are not scored."""

    block_size: int | None = None

    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__(network, tokenizer)
        self.mask_id: int = tokenizer.mask_token_id
        marked = tokenizer.encode(tokenizer.mask_token)
        place = marked.index(self.mask_id)
        self._before, self._after = marked[:place], marked[place + 1 :]

    def encode_text(self, text: str) -> list[int]:
        """Return the ids that are scored, of which an uncased model's do not tell the case."""
        ids = self._ids(text)
        if self.tokenizer.unk_token_id in ids:
            warn(
                f"The tokenizer cannot spell some of the text, and {self.tokenizer.unk_token} is "
                "scored in its place."
            )
        return ids

    def masked_logits(self, tokens: Any, hidden: Any) -> Tensor:
        """Return [batch, length, vocabulary], with no probability on the mask."""
        import torch

        shown = torch.as_tensor(tokens).masked_fill(torch.as_tensor(hidden), self.mask_id)
        before, after = (
            shown.new_tensor(marks).expand(len(shown), -1) for marks in (self._before, self._after)
        )
        logits = self._logits(torch.cat([before, shown, after], dim=1))
        logits[..., self.mask_id] = -torch.inf
        return logits[:, len(self._before) :][:, : shown.shape[1]]


class PretrainedCausal(_Pretrained):
    """An autoregressive model.

    A text ends with a line end, which such a model has seen after sentences far more often than its
    own end-of-text mark. That mark serves where a line end is not one token.
    """

    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__(network, tokenizer)
        start, end = tokenizer.bos_token_id, tokenizer.eos_token_id
        if end is None:
            raise LatentiaError("its tokenizer has no end-of-text mark")
        self._start: int = end if start is None else start
        line = self.encode("\n")
        self.end_id: int = line[0] if len(line) == 1 and self.decode(line) == "\n" else end

    def encode(self, text: str) -> list[int]:
        """Return a text's ids, with no start mark and no end mark."""
        return self._ids(text)

    def logits(self, ids: list[int]) -> Tensor:
        """Return the prediction after the start mark, and after each token."""
        import torch

        return self._logits(torch.tensor([[self._start, *ids]]))[0]


def _loaded(transformers: Any, name: str) -> PretrainedMasked | PretrainedCausal:
    safely = {"trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **safely)
    if config.is_encoder_decoder:
        raise LatentiaError("it has an encoder and a decoder")
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    is_masked &= not getattr(config, "is_decoder", False)
    loader = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    network, report = loader.from_pretrained(name, output_loading_info=True, **safely)
    if missing := sorted(report["missing_keys"]):  # which transformers fills with random numbers
        raise LatentiaError(f"it lacks weights that predict tokens: {listed(missing)}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safely)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # as made up, where its files are missing
        raise LatentiaError("it has no tokenizer")
    return (PretrainedMasked if is_masked else PretrainedCausal)(network, tokenizer)


def from_hugging_face(name: str | os.PathLike[str]) -> PretrainedMasked | PretrainedCausal:
    """Load a masked or a causal language model, to be scored, bracketed, compared or audited.

    Parameters
    ----------
    name : str or path
        A ``transformers`` model: its folder, or its name at Hugging Face, which is downloaded once.
        No code that comes with it is run.

    Returns
    -------
    a masked or an autoregressive model
        It reads text. A masked one scores its own subwords, given their number, and you may set its
        ``block_size``. A causal one scores a text and its line end. For texts of several lines, set
        ``model.end_id = model.tokenizer.eos_token_id``.

    Examples
    --------
    >>> from_hugging_face("./no-such-model")
    Traceback (most recent call last):
    latentia.core.errors.MissingFileError: ./no-such-model: no such folder. Check the path.
    """
    if not isinstance(name, str | os.PathLike) or not (given := os.fspath(name)):
        raise LatentiaError(f"Give a model's name or its folder, not {name!r:.60}.")
    place = folder_or_name(name)
    try:
        import torch  # noqa: F401
        import transformers
        from transformers.utils import logging
    except ImportError as error:
        raise MissingExtraError(
            'This needs transformers and PyTorch. Install them: pip install "latentia[pretrained]"'
        ) from error
    with ExitStack() as stack:
        stack.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()  # what it would warn of is refused here
        with loading(given, Path(place).is_dir(), "a language model", "a masked or a causal one"):
            return _loaded(transformers, place)
