"""Every kind of model that a user may bring, a row for each."""

from latentia.core.errors import LatentiaError, UnsupportedModelError
from latentia.core.validation import check_int
from latentia.sentences.masked.adapter import Masked
from latentia.sentences.nn.architecture import MAX_DRAWS
from latentia.sentences.own.autoregressive import LeftToRight
from latentia.sentences.own.interface import OwnModel
from latentia.sentences.own.latent import Latent

#: A model is of the first kind whose members it has.
KINDS: tuple[type[OwnModel[object]], ...] = (Masked, Latent, LeftToRight)


def _unsupported(model: object) -> UnsupportedModelError:
    """Say what the model lacks for the kind that it comes nearest to, or else list the kinds."""

    def lacking(kind: type[OwnModel[object]]) -> list[str]:
        return [name for name in kind.members if not hasattr(model, name)]

    start = f"{type(model).__name__} is of no kind that Latentia supports."
    nearest = min(KINDS, key=lambda kind: len(lacking(kind)) / len(kind.members))
    if 2 * len(missing := lacking(nearest)) < len(nearest.members):
        return UnsupportedModelError(
            f"{start} If it is {nearest.description}, it has no {', '.join(missing)}. Add that."
        )
    kinds = "; ".join(f"{kind.description}, with {', '.join(kind.members)}" for kind in KINDS)
    return UnsupportedModelError(
        f"{start} Give a Latentia model; another tool's topic model, through import_model; {kinds}."
    )


def adapted(
    model: object, n_draws: int | None = None, batch_size: int | None = None
) -> OwnModel[object]:
    """Return a user's model in the adapter of its kind."""
    if isinstance(model, OwnModel):
        return model
    kind = next((each for each in KINDS if all(hasattr(model, n) for n in each.members)), None)
    if kind is None:
        raise _unsupported(model)
    batch_size = None if batch_size is None else check_int("batch_size", batch_size)
    adapter = kind(model, batch_size=batch_size)
    if n_draws is not None:
        if not isinstance(adapter, Latent):
            raise LatentiaError(
                f"{adapter.name} is {kind.description}, which averages no states. "
                "Leave n_draws out."
            )
        adapter.n_draws = check_int("n_draws", n_draws, maximum=MAX_DRAWS)
    return adapter
