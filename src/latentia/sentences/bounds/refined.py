"""Proposals for real latents, fitted to each sentence and guarded against what they miss.

A draw comes from one of three parts, and is weighed by the density of their mixture:

- normal distributions, each climbed to a mode of the sentence's posterior;
- Student's t distributions with the same centres, for tails that are heavier than normal;
- the prior.

The L latents are exchangeable, so they share a mean. One scale is for their average, which the
likelihood pins, and one for their deviations from it, which it hardly sees. Both lie
along the axes of a :class:`.shapes.Shape`, if there is one.
"""

import math
from typing import Self

import torch
from torch import Tensor

from latentia.core.compute.failures import is_machine_failure
from latentia.sentences.bounds import shapes
from latentia.sentences.bounds.proposals import Posterior, Proposal

_NORMAL, _STUDENT, _PRIOR = 0.75, 0.15, 0.1  # shares of the draws
_FREEDOM = 4
_NARROWEST = 3  # the log of how much narrower than the prior a start is, if the encoder is a point
_RATE, _JUDGING_DRAWS = 0.35, 2  # a step of the mean is in standard deviations
_SHAPE_DRAWS, _WORTH_TURNING = 4, 0.05  # to judge a shape, and the nats that it must gain


def _placed(modes: Tensor, noise: Tensor) -> Tensor:
    """Turn standard noise [L, N, Z] into latents. A mode is [3, Z]: a mean and two log scales."""
    mean, together, apart = modes.unbind(-2)
    average = noise.mean(0)
    return mean + together.exp() * average + apart.exp() * (noise - average)


def _log_volume(modes: Tensor, n_latents: int) -> Tensor:
    return (modes[..., 1, :] + (n_latents - 1) * modes[..., 2, :]).sum(-1)


class Refined(Proposal):
    """The mixture above, for a latent that may take any real values."""

    def __init__(
        self, posterior: Posterior, tokens: Tensor, shape: shapes.Shape | None = None
    ) -> None:
        super().__init__(posterior, tokens, _PRIOR)
        self._n_latents = n_latents = posterior.n_latents
        self._log_joint, self._size = posterior.log_joint, posterior.max_rows
        encoders = map(posterior.model.posterior, tokens.split(self._size))
        draws = [q.sample(torch.Size([256])) for q in encoders]
        self._dtype = draws[0].dtype
        exact = torch.promote_types(self._dtype, torch.float32)
        plain = torch.eye(draws[0].shape[-1], dtype=exact, device=tokens.device)
        self._axes = shape.axes if shape else plain
        encoded = self._like(torch.cat(draws, dim=1))
        self._wide = torch.zeros_like(encoded[0])
        if self._share:
            self._wide = self._like(posterior.space.draws)
        encoded = encoded.where(encoded.isfinite(), self._wide)
        # An encoder that was trained with one KL moves each latent as far as all L together should.
        shared = self._wide + (encoded - self._wide) / n_latents
        if shape:
            encoded[:, 1] = shared[:, 1] = shape.log_scales
            encoded[:, 2] = shared[:, 2] = self._wide[2]
        widened = encoded.clone()
        widened[:, 1:] = encoded[:, 1:].maximum(self._wide[1:] - _NARROWEST)
        starts = [encoded, widened, self._wide.expand_as(shared), *[shared] * (n_latents > 1)]
        rows, modes = torch.arange(len(tokens), device=tokens.device), torch.stack(starts, dim=1)
        self._modes = modes[rows, self._elbos(rows, modes, _JUDGING_DRAWS).argmax(1), None]
        self._log_shares = torch.zeros_like(self._modes[..., 0, 0])
        self._has_gradient = self._is_differentiable()

    def _is_differentiable(self) -> bool:
        """Try one gradient. This is the only place where a failure to take one is forgiven."""
        try:
            self._gradient(self.tokens[:1], self._modes[:1, 0])
        except RuntimeError as error:
            if is_machine_failure(error):
                raise
            return False
        return True

    @property
    def can_search(self) -> bool:
        """Whether the model can be differentiated, as climbing needs."""
        return self._has_gradient

    def rival(self, rows: Tensor) -> Self:
        """Return a proposal for some of the sentences, which can be refined apart from this one."""
        other = super().rival(rows)
        vars(other).update(_modes=self._modes[rows], _log_shares=self._log_shares[rows])
        return other

    def shared_shape(self) -> shapes.Shape | None:
        """Fit one shape to some of the sentences. None if their own scales serve them as well."""
        n_latents, size = self._n_latents, self._modes.shape[-1]
        if size == 1 or not self.can_search:
            return None
        rows = torch.arange(shapes.n_rows(size), device=self.tokens.device) % len(self.tokens)
        own = self._modes[rows, 0]
        own[:, 2] = self._wide[2]

        def gradient(averages: Tensor) -> Tensor:
            modes, found = own.repeat(2, 1, 1), []
            modes[:, 0] = averages.flatten(0, 1)
            noise = self._noise(own).repeat(1, 2, 1)
            z = _placed(modes, noise - noise.mean(0)).to(self._dtype)
            for some, part in zip(
                rows.repeat(2).split(self._size), z.split(self._size, 1), strict=True
            ):
                with torch.enable_grad():
                    leaf = part.clone().requires_grad_()
                    total = self._log_joint(self.tokens[some], leaf).sum()
                    found.append(torch.autograd.grad(total, leaf)[0].sum(0))
            return torch.cat(found).view_as(averages).to(averages)

        shape, own[:, 0] = shapes.fitted(gradient, own[:, 0], own[:, 1], n_latents)
        turned, gain = own.clone(), 0.0
        turned[:, 0], turned[:, 1] = own[:, 0] @ shape.axes, shape.log_scales
        for _ in range(_SHAPE_DRAWS):
            noise = self._noise(own)
            new = _placed(turned, noise @ shape.axes) @ shape.axes.T
            for sign, modes, z in ((1, turned, new), (-1, own, _placed(own, noise))):
                elbos = self.log_joint(rows, z.to(self._dtype)) + _log_volume(modes, n_latents)
                gain += sign * float(elbos.mean())
        return shape if gain / _SHAPE_DRAWS > _WORTH_TURNING else None

    def _latents(self, modes: Tensor, noise: Tensor) -> Tensor:
        return (_placed(modes, noise) @ self._axes.T).to(self._dtype)

    def _like(self, draws: Tensor) -> Tensor:
        draws = draws.to(self._axes) @ self._axes
        log_std = draws.std(0).log()
        return torch.stack([draws.mean(0), log_std, log_std], dim=-2)

    def _noise(self, modes: Tensor) -> Tensor:
        shape = self._n_latents, len(modes), modes.shape[-1]
        return torch.randn(shape, dtype=modes.dtype, device=modes.device)

    def _elbo(self, tokens: Tensor, modes: Tensor, noise: Tensor) -> Tensor:
        """Return an estimate of each ELBO, up to a constant."""
        z = self._latents(modes, noise)
        return self._log_joint(tokens, z) + _log_volume(modes, self._n_latents)

    def _elbos(self, rows: Tensor, modes: Tensor, n_draws: int) -> Tensor:
        """Judge modes [N, K, 3, Z], those of one sentence on the same noise."""
        flat, n_modes = modes.flatten(0, 1), modes.shape[1]
        owners, total = rows.repeat_interleave(n_modes), flat.new_zeros(len(flat))
        for _ in range(n_draws):
            noise = self._noise(modes[:, 0]).repeat_interleave(n_modes, dim=1)
            for part in torch.arange(len(flat), device=flat.device).split(self._size):
                total[part] += self._elbo(self.tokens[owners[part]], flat[part], noise[:, part])
        return (total / n_draws).view(-1, n_modes).nan_to_num(-1e30, -1e30, -1e30)

    def _gradient(self, tokens: Tensor, modes: Tensor) -> Tensor:
        """Return the ELBO's gradient, from a mirrored pair of draws."""
        noise = self._noise(modes)
        pair = torch.cat([noise, -noise], dim=1)
        with torch.enable_grad():
            both = modes.repeat(2, 1, 1).requires_grad_()
            parts = torch.arange(len(both), device=both.device).split(self._size)
            gradient = torch.zeros_like(both)
            for part in parts:
                elbo = self._elbo(tokens[part % len(modes)], both[part], pair[:, part])
                gradient += torch.autograd.grad(elbo.sum(), both)[0]
        gradient = gradient.view(2, *modes.shape).mean(0)
        # Taking off what a normal posterior would give leaves no noise once it is matched.
        average = noise.mean(0)
        gradient[:, 1] += self._n_latents * average**2 - 1
        gradient[:, 2] += ((noise - average) ** 2).sum(0) - (self._n_latents - 1)
        return gradient.nan_to_num(0, 0, 0)

    def _climb(self, tokens: Tensor, modes: Tensor, n_steps: int) -> Tensor:
        """Take natural gradient steps, each kept within a trust region."""
        n_latents = self._n_latents
        for step in range(n_steps):
            gradient, scale = (
                self._gradient(tokens, modes),
                modes[:, 1].exp() / math.sqrt(n_latents),
            )
            rate = min(_RATE, 1.5 / max(1, step - n_steps // 3))
            shift = 2 * rate * scale * gradient[:, 0]
            shift /= (shift.square().mean(-1, keepdim=True).sqrt()).clamp(min=1)
            widening = gradient[:, 1:] / modes.new_tensor([[2], [2 * max(1, n_latents - 1)]])
            widening = (2 * rate * widening).clamp(-rate, rate)
            modes = modes + torch.cat([(scale * shift)[:, None], widening], dim=1)
        return modes

    def refine(self, rows: Tensor, n_starts: int, n_steps: int) -> None:
        """Climb from the best mode so far, from its mirror image, and from the prior's draws."""
        if not self.can_search:
            return
        best = self._modes[rows, self._log_shares[rows].argmax(1)]
        starts = best[:, None].repeat(1, n_starts, 1, 1)
        centre, spread = self._wide[0], self._wide[1].exp()
        starts[:, 1:2, 0] = 2 * centre - starts[:, :1, 0]
        starts[:, 2:, 0] = centre + spread * torch.randn_like(starts[:, 2:, 0])
        starts[:, 2:, 1:] = self._wide[1:] - 1
        tokens = self.tokens[rows].repeat_interleave(n_starts, dim=0)
        modes = self._climb(tokens, starts.flatten(0, 1), n_steps).view_as(starts)
        n_more = max(0, n_starts - self._modes.shape[1])
        self._modes = torch.cat([self._modes, self._modes[:, :1].expand(-1, n_more, -1, -1)], dim=1)
        self._log_shares = torch.nn.functional.pad(self._log_shares, (0, n_more), value=-torch.inf)
        self._modes[rows, :n_starts] = modes
        if n_starts > 1:
            # Flattened, since an ELBO is a rough guess at a mode's mass.
            shares = (self._elbos(rows, modes, n_steps // 3) / 2).log_softmax(1)
            self._log_shares[rows, :n_starts] = shares

    def _log_own(self, rows: Tensor, z: Tensor) -> Tensor:
        along = z.double() @ self._axes.double()
        return self._log_fitted(along, self._modes[rows].double(), self._log_shares[rows])

    def _log_fitted(self, z: Tensor, modes: Tensor, log_shares: Tensor) -> Tensor:
        """Return the density of the normal and the t parts together."""
        n_latents, size = len(z), len(z) * z.shape[2]
        mean, together, apart = modes.unbind(-2)
        average = z.mean(0)
        squares = n_latents * ((average[:, None] - mean) / together.exp()).square().sum(-1)
        squares += ((z - average).square().sum(0)[:, None] / (2 * apart).exp()).sum(-1)
        normal = -squares / 2 - size / 2 * math.log(2 * math.pi)
        student = math.lgamma((_FREEDOM + size) / 2) - math.lgamma(_FREEDOM / 2)
        student -= size / 2 * math.log(_FREEDOM * math.pi)
        tails = student - (_FREEDOM + size) / 2 * (squares / _FREEDOM).log1p()
        both = torch.logaddexp(normal + math.log(_NORMAL), tails + math.log(_STUDENT))
        each = both - math.log(_NORMAL + _STUDENT) - _log_volume(modes, n_latents) + log_shares
        return each.logsumexp(1)

    def _draw_own(self, rows: Tensor, quantiles: Tensor) -> Tensor:
        modes, log_shares = self._modes[rows], self._log_shares[rows]
        chosen = log_shares.exp().multinomial(1)[:, 0]
        own = modes[torch.arange(len(rows), device=rows.device), chosen]
        heavy = quantiles >= _NORMAL / (_NORMAL + _STUDENT)
        squares = torch.randn(len(rows), _FREEDOM, device=rows.device).square().mean(1)
        return self._latents(own, self._noise(own) * squares.rsqrt().where(heavy, 1)[:, None])
