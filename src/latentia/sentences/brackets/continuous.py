"""Proposals for real latents, fitted to each sentence and guarded against what they miss.

A draw comes from one of three parts, and is weighed by the density of their mixture:

- normal distributions, each climbed to a mode of the sentence's posterior;
- Student's t distributions with the same centres, for tails that are heavier than normal;
- the prior.

The L latents are exchangeable, so they share a mean. One scale is for their average, which the
likelihood pins, and one for their deviations from it, which it hardly sees. Both lie
along the :class:`.covariance.PrincipalAxes`, if there are any.
"""

import math

import torch
from torch import Tensor

from latentia.sentences.bounds.target import Target
from latentia.sentences.brackets import covariance
from latentia.sentences.brackets.covariance import PrincipalAxes
from latentia.sentences.brackets.proposals import Proposal
from latentia.sentences.latents.spaces import Space
from latentia.sentences.nn.external import may_refuse

_NORMAL, _STUDENT, _PRIOR = 0.75, 0.15, 0.1  # shares of the draws
_FREEDOM = 4  # of Student's t: heavy tails, with a finite variance
_NARROWEST = 3  # the log of how much narrower than the prior a start is, if the encoder is a point
_RATE = 0.35  # a step of the mean is in standard deviations
_START_DRAWS, _AXES_DRAWS = 2, 4  # of the ELBOs that choose a start, and that judge shared axes
_LEAST_GAIN = 0.05  # nats, for which shared axes are worth taking


def _placed(modes: Tensor, noise: Tensor) -> Tensor:
    """Turn standard noise [L, N, Z] into latents. A mode is [3, Z]: a mean and two log scales."""
    mean, together, apart = modes.unbind(-2)
    average = noise.mean(0)
    return mean + together.exp() * average + apart.exp() * (noise - average)


def _log_volume(modes: Tensor, n_latents: int) -> Tensor:
    return (modes[..., 1, :] + (n_latents - 1) * modes[..., 2, :]).sum(-1)


class ModeProposal(Proposal):
    """The mixture above, for a latent that may take any real values."""

    _per_sentence = ("tokens", "_modes", "_log_shares")

    def __init__(
        self, target: Target, space: Space, tokens: Tensor, axes: PrincipalAxes | None = None
    ) -> None:
        super().__init__(target, space, tokens, _PRIOR)
        self._n_latents = n_latents = target.n_latents
        encoders = map(self.model.posterior, tokens.split(self.max_rows))
        draws = [q.sample(torch.Size([256])) for q in encoders]
        self._dtype = draws[0].dtype
        exact = torch.promote_types(self._dtype, torch.float32)
        plain = torch.eye(draws[0].shape[-1], dtype=exact, device=tokens.device)
        self._axes = axes.directions if axes else plain
        encoded = self._like(torch.cat(draws, dim=1))
        self._prior = self._like(space.draws) if space.has_sampler else torch.zeros_like(encoded[0])
        encoded = encoded.where(encoded.isfinite(), self._prior)
        # An encoder that was trained with one KL moves each latent as far as all L together should.
        shared = self._prior + (encoded - self._prior) / n_latents
        if axes:
            encoded[:, 1] = shared[:, 1] = axes.log_scales
            encoded[:, 2] = shared[:, 2] = self._prior[2]
        widened = encoded.clone()
        widened[:, 1:] = encoded[:, 1:].maximum(self._prior[1:] - _NARROWEST)
        starts = [encoded, widened, self._prior.expand_as(shared)]
        modes = torch.stack([*starts, shared] if n_latents > 1 else starts, dim=1)
        rows = torch.arange(len(tokens), device=tokens.device)
        self._modes = modes[rows, self._elbos(rows, modes, _START_DRAWS).argmax(1), None]
        self._log_shares = torch.zeros_like(self._modes[..., 0, 0])
        with may_refuse(RuntimeError):  # the only place where a lack of gradients is forgiven
            self._gradient(tokens[:1], self._modes[:1, 0])
            self.can_search = True

    def shared_axes(self) -> PrincipalAxes | None:
        """Fit axes to some of the sentences. None if their own scales serve them as well."""
        size = self._modes.shape[-1]
        if size == 1 or not self.can_search:
            return None
        n_rows = min(max(2 * size, covariance.MIN_ROWS), covariance.MAX_ROWS)
        rows = torch.arange(n_rows, device=self.tokens.device) % len(self.tokens)
        own = self._modes[rows, 0]
        own[:, 2] = self._prior[2]

        def gradient(averages: Tensor) -> Tensor:
            modes = own.repeat(2, 1, 1)
            modes[:, 0] = averages.flatten(0, 1)
            noise = self._noise(own).repeat(1, 2, 1)
            z = _placed(modes, noise - noise.mean(0)).to(self._dtype)
            found = []
            for tokens, part in self._calls(rows.repeat(2), z):
                with torch.enable_grad():
                    leaf = part.clone().requires_grad_()
                    total = self.target.log_joint(tokens, leaf).sum()
                    found.append(torch.autograd.grad(total, leaf)[0].sum(0))
            return torch.cat(found).view_as(averages).to(averages)

        def mean_elbo(modes: Tensor, z: Tensor) -> float:
            log_joint = self.log_joint(rows, z.to(self._dtype))
            return float((log_joint + _log_volume(modes, self._n_latents)).mean())

        axes, own[:, 0] = covariance.fitted(gradient, own[:, 0], own[:, 1], self._n_latents)
        turned = own.clone()
        turned[:, 0], turned[:, 1] = own[:, 0] @ axes.directions, axes.log_scales
        gain = 0.0
        for _ in range(_AXES_DRAWS):
            noise = self._noise(own)
            gain += mean_elbo(turned, _placed(turned, noise @ axes.directions) @ axes.directions.T)
            gain -= mean_elbo(own, _placed(own, noise))
        return axes if gain / _AXES_DRAWS > _LEAST_GAIN else None

    def _latents(self, modes: Tensor, noise: Tensor) -> Tensor:
        return (_placed(modes, noise) @ self._axes.T).to(self._dtype)

    def _like(self, draws: Tensor) -> Tensor:
        """Return the modes that have the mean and the scales of some draws."""
        draws = draws.to(self._axes) @ self._axes
        log_std = draws.std(0).log()
        return torch.stack([draws.mean(0), log_std, log_std], dim=-2)

    def _noise(self, modes: Tensor) -> Tensor:
        shape = self._n_latents, len(modes), modes.shape[-1]
        return torch.randn(shape, dtype=modes.dtype, device=modes.device)

    def _elbo(self, tokens: Tensor, modes: Tensor, noise: Tensor) -> Tensor:
        """Return an estimate of each ELBO, up to a constant."""
        z = self._latents(modes, noise)
        return self.target.log_joint(tokens, z) + _log_volume(modes, self._n_latents)

    def _elbos(self, rows: Tensor, modes: Tensor, n_draws: int) -> Tensor:
        """Judge modes [N, K, 3, Z], those of one sentence on the same noise."""
        n_modes = modes.shape[1]
        flat = modes.flatten(0, 1)
        owners = rows.repeat_interleave(n_modes)
        total = flat.new_zeros(len(flat))
        for _ in range(n_draws):
            noise = self._noise(modes[:, 0]).repeat_interleave(n_modes, dim=1)
            for part in torch.arange(len(flat), device=flat.device).split(self.max_rows):
                total[part] += self._elbo(self.tokens[owners[part]], flat[part], noise[:, part])
        return (total / n_draws).view(-1, n_modes).nan_to_num(-1e30, -1e30, -1e30)

    def _gradient(self, tokens: Tensor, modes: Tensor) -> Tensor:
        """Return the ELBO's gradient, from a mirrored pair of draws."""
        noise = self._noise(modes)
        pair = torch.cat([noise, -noise], dim=1)
        with torch.enable_grad():
            both = modes.repeat(2, 1, 1).requires_grad_()
            parts = torch.arange(len(both), device=both.device).split(self.max_rows)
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
            gradient = self._gradient(tokens, modes)
            scale = modes[:, 1].exp() / math.sqrt(n_latents)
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
        centre, spread = self._prior[0], self._prior[1].exp()
        starts[:, 1:2, 0] = 2 * centre - starts[:, :1, 0]
        starts[:, 2:, 0] = centre + spread * torch.randn_like(starts[:, 2:, 0])
        starts[:, 2:, 1:] = self._prior[1:] - 1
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
        """Return the density of the normal and the t parts together."""
        z = z.double() @ self._axes.double()
        modes = self._modes[rows].double()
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
        each = both - math.log(_NORMAL + _STUDENT) - _log_volume(modes, n_latents)
        return (each + self._log_shares[rows]).logsumexp(1)

    def _draw_own(self, rows: Tensor, quantiles: Tensor) -> Tensor:
        own = self._modes[rows, self._log_shares[rows].exp().multinomial(1)[:, 0]]
        heavy = quantiles >= _NORMAL / (_NORMAL + _STUDENT)
        squares = torch.randn(len(rows), _FREEDOM, device=rows.device).square().mean(1)
        return self._latents(own, self._noise(own) * squares.rsqrt().where(heavy, 1)[:, None])
