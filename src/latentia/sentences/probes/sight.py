"""Tell a decoder that cheats from one that is sound, and does not go from left to right.

A product of conditionals is a probability if the tokens can be put in some order in which each
prediction sees only earlier ones. That is so exactly if no chain of seeing comes back to its start.
"""

from typing import NamedTuple

from torch import Tensor

_REMEDY = (
    "That is no fault, but it is not supported as a latent-variable model, whose step t sees "
    "tokens[:, :t] only. Give a masked or any-order model as masked_logits(tokens, hidden), and "
    "reverse the sentences of one that goes from right to left."
)


class Sight(NamedTuple):
    """What the steps of a batch see, with z held fixed."""

    #: Whether the prediction at step t moves with the token at step u, as [B, t, u].
    sees: Tensor
    #: Whether a step's token costs anything [B, t]. One that z shows to the decoder does not.
    is_scored: Tensor

    @property
    def has_order(self) -> bool:
        """Whether no prediction sees itself, even by way of others."""
        reached = self.sees.float()
        for _ in range(self.sees.shape[1].bit_length()):
            reached = (reached + reached @ reached).clamp(max=1)
        return not reached.diagonal(dim1=1, dim2=2).any()

    @property
    def hides_what_it_scores(self) -> bool:
        """Whether no scored prediction sees any token that is scored."""
        return not (self.sees & self.is_scored[:, :, None] & self.is_scored[:, None]).any()


def other_kind(sights: list[Sight]) -> str | None:
    """Say what a decoder that sees later tokens is, unless it is at fault."""
    if all(each.has_order for each in sights):
        return f"predicts its tokens in another order than from left to right. {_REMEDY}"
    scored = [each.is_scored for each in sights]
    is_partial = any(each.any() for each in scored) and not all(each.all() for each in scored)
    if is_partial and all(each.hides_what_it_scores for each in sights):
        return f"scores only the tokens that its latent hides, as masked diffusion does. {_REMEDY}"
    return None
