"""Metropolis moves that leave any posterior as it is, and need no gradient.

They try the places where a posterior that has one mode most often has others: next to it, a
coordinate or a code away, in its mirror image, and with two coordinates or two labels exchanged.
A move takes latents [L, N, Z], and returns others with the log of its Hastings factor.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import torch
from torch import Tensor

from latentia.sentences.brackets.proposals import Proposal
from latentia.sentences.latents.codes import Codes
from latentia.sentences.latents.spaces import Space

Move = Callable[[Tensor], tuple[Tensor, Tensor | float]]

_EDGE = 30  # for a log or a logit of a draw that was rounded onto the edge of its support
_OFF_CENTRE = 0.1  # standard deviations, within which the mean of a prior's draws is taken for 0


def _places(like: Tensor) -> Tensor:
    """Choose one of the last axis's places for each chain, the same in all its latents."""
    places = torch.randint(like.shape[-1], [like.shape[1], 1], device=like.device)
    return places.expand(len(like), -1, -1)


def _uniform(like: Tensor) -> Tensor:
    return torch.rand(like.shape[1], 1, device=like.device)


def _exchanged(values: Tensor) -> Tensor:
    first, second = _places(values), _places(values)
    half_done = values.scatter(2, first, values.gather(2, second))
    return half_done.scatter(2, second, values.gather(2, first))


def _moves_among(codes: Codes) -> list[Move]:
    def recoded(indices: Tensor) -> Tensor:
        site = _places(indices)
        return indices.scatter(2, site, codes.random_indices(*indices.shape[:2]).gather(2, site))

    def relabelled(indices: Tensor) -> Tensor:
        site = _places(indices)
        old = indices[:1].gather(2, site[:1])
        new = codes.random_indices(1, indices.shape[1]).gather(2, site[:1])
        return torch.where(indices == old, new, torch.where(indices == new, old, indices))

    def move(change: Callable[[Tensor], Tensor], z: Tensor) -> tuple[Tensor, float]:
        old = codes.indices(z)[0]
        new = change(old)
        return codes.latents(new.where((new < codes.sizes).all(2, keepdim=True), old)), 0.0

    changes = recoded, relabelled, recoded, _exchanged, lambda each: recoded(recoded(each))
    return [partial(move, change) for change in changes]


class _RealMoves:
    """Moves of the coordinates that are not discrete, made where they are free of any bounds."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._free = partial(space.unconstrained, limit=_EDGE)
        self._radius = space.draws[0].double().norm() if space.is_sphere else None
        free = self._free(space.draws)
        self._centre, self._spread = torch.zeros_like(free[0]), torch.ones_like(free[0])
        if space.has_sampler:
            low, middle, high = free.quantile(free.new_tensor([0.16, 0.5, 0.84]), dim=0)
            self._spread = (high - low) / 2
            self._centre = middle.where(middle.abs() > _OFF_CENTRE * self._spread, 0)

    def _to(self, z: Tensor, old: Tensor, new: Tensor) -> tuple[Tensor, Tensor]:
        moved, jacobian = self._space.constrained(new)
        change = (jacobian - self._space.constrained(old)[1]).reshape(*z.shape[:2], -1)
        if self._radius is not None:
            moved = self._radius * torch.nn.functional.normalize(moved, dim=-1)
        return z.where(self._space.atoms, moved.to(z)), change.sum((0, 2))

    def nudge(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Move every coordinate, by a thousandth of the prior's spread or up to all of it."""
        old = self._free(z)
        return self._to(z, old, old + self._spread * 1e-3 ** _uniform(z) * torch.randn_like(old))

    def jump(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Move one coordinate, by a tenth of the prior's spread or up to three times it."""
        old = self._free(z)
        place = _places(old)
        step = self._spread * 0.1 * 30 ** _uniform(z) * torch.randn_like(old[0])
        return self._to(z, old, old.scatter(2, place, (old + step).gather(2, place)))

    def mirror(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Reflect one coordinate in the prior's centre, or one time in four all of them."""
        old = self._free(z)
        image = 2 * self._centre - old
        place = _places(old)
        one = old.scatter(2, place, image.gather(2, place))
        return self._to(z, old, image.where(_uniform(z) < 0.25, one))

    def redraw(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Trade the discrete coordinates with a draw of the prior."""
        prior, atoms = self._space.prior, self._space.atoms
        other = self._space.draw_like(z)
        change = prior.log_prob(z.where(atoms, other)) - prior.log_prob(other)
        return other.where(atoms, z), change.sum(0)


def _moves(space: Space) -> list[Move]:
    if space.codes:
        return _moves_among(space.codes)
    real = _RealMoves(space)
    moves: list[Move] = []
    if not space.atoms.all():
        moves += [real.nudge, real.mirror, real.jump]
    if not space.atoms.any():
        moves.append(lambda z: (_exchanged(z), 0.0))
    elif space.has_sampler:
        moves.append(real.redraw)
    return moves or [lambda z: (z, 0.0)]


def chains(proposal: Proposal, owners: Tensor, z: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the latents [L, N, Z] of these sentences' chains, and log p(x, z), after each step."""
    logs = proposal.log_joint(owners, z)
    for move in cycle(_moves(proposal.space)):
        moved, factor = move(z)
        moved = moved.where(proposal.space.allows(moved).all(0)[:, None], z)
        proposed = proposal.log_joint(owners, moved)
        accepted = proposed.isfinite() & (torch.rand_like(logs).log() < proposed - logs + factor)
        z, logs = moved.where(accepted[:, None], z), proposed.where(accepted, logs)
        yield z, logs
