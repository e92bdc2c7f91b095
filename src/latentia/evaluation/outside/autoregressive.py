"""An autoregressive model in a ranking, where it scores the texts that the others score."""

from dataclasses import replace

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate
from latentia.core.interface import ScoringOptions
from latentia.evaluation.outside.target import Target
from latentia.sentences.own.autoregressive import Autoregressive, LeftToRight
from latentia.sentences.own.texts import Texts

__all__ = ["MEMBERS", "Autoregressive", "estimate"]

MEMBERS = ("end_id", "encode", "decode", "logits")


def estimate(model: Autoregressive, target: Target) -> Estimate:
    """Return the probability of each text and its end."""
    if target.texts is None:
        raise LatentiaError(
            "It scores whole texts. Give text, not counts, with no space inside a token, and use "
            "neither pLSA nor document completion."
        )
    adapter, texts = LeftToRight(model), Texts(target.texts, target.ids)
    options = ScoringOptions(np.random.default_rng(0))
    adapter.check(texts, "auto", options)
    return replace(adapter.estimate(texts, "auto", options), event=target.event)
