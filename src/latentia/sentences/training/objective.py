"""The training objective. With its dropout, annealing and free bits it is no ELBO.

    −E_q[log p(x|z)] + w · Σ_j max(free bits, KL_j)

KL annealing, by w, and word dropout are from Bowman et al. (2016), and free bits from Kingma et al.
(2016), "Improved variational inference with inverse autoregressive flow".
"""

import torch
from torch import Tensor
from torch.nn import functional

from latentia.sentences.data import END
from latentia.sentences.nn.network import Network, kl_by_dimension
from latentia.sentences.training.process_group import ProcessGroup
from latentia.sentences.training.settings import Hyperparameters


class Objective(torch.nn.Module):
    """The loss as a module's output, which is what DistributedDataParallel watches."""

    def __init__(self, network: Network, config: Hyperparameters, group: ProcessGroup) -> None:
        super().__init__()
        self.network, self._config, self._group = network, config, group

    def forward(self, tokens: Tensor, lengths: Tensor, kl_weight: float) -> Tensor:
        """Return the loss in nats, summed over a batch whose rows are padded beyond ``lengths``.

        Each process of a group returns its own rows' part. All draw the noise of the whole batch,
        so the parts add up to what one process gives.
        """
        network, dropout, latent = self.network, self._config.dropout, self._config.latent
        n_batch = len(tokens)
        own = self._group.rows(n_batch)
        share = (own.stop - own.start) / n_batch
        own = own if share else slice(1)  # an idle process must still take part in the sums
        tokens, lengths = tokens[own], lengths[own]
        n_sentences, n_steps = tokens.shape

        def dropped(values: Tensor, rate: float, shared_axis: int) -> Tensor:
            """Apply dropout with one mask all along an axis."""
            if not rate:
                return values
            shape = [n_batch, *values.shape[1:]]
            shape[shared_axis] = 1
            return values * (torch.rand(shape, device=values.device)[own] >= rate).div(1 - rate)

        vectors = dropped(network.embed(functional.pad(tokens, (1, 0), value=END)), dropout, 1)
        previous = dropped(vectors[:, :-1], latent.word_dropout, 2)
        z = vectors.new_zeros(n_sentences, 0)
        penalty = vectors.new_zeros(())
        if latent.dim:
            mean, log_std = network.encode(vectors[:, 1:], lengths)
            noise = torch.randn(latent.n_draws, n_batch, latent.dim, device=mean.device)[:, own]
            z = (mean + log_std.exp() * noise).flatten(0, 1)
            n_charged = 1 if latent.single_kl else latent.n_latents
            charged = kl_by_dimension(mean, log_std).mean(0) * (n_charged * share)
            # Free bits are the whole batch's.
            charged = charged + (self._group.all_reduce(charged) - charged.detach())
            penalty = kl_weight * charged.clamp(min=latent.free_bits).sum() * n_batch
            penalty = penalty - (1 - share) * penalty.detach()
        # The draws share their dropout masks, so that they differ by z alone.
        states = network.recur(previous.repeat(latent.n_draws, 1, 1), z)[0]
        states = states.reshape(latent.n_draws, n_sentences, n_steps, -1)
        z = z.reshape(latent.n_draws, n_sentences, latent.dim)
        if latent.n_latents > 1:  # the projection is linear, so it may come after the mean
            states, z = states.mean(0, keepdim=True), z.mean(0, keepdim=True)
        mask = dropped(states.new_ones(n_sentences, 1, states.shape[-1]), dropout, 1)
        is_token = torch.arange(n_steps, device=tokens.device) < lengths[:, None]
        inside = is_token.flatten().nonzero()[:, 0]
        states = (states * mask).flatten(1, 2).index_select(1, inside)
        states = network.project(states, z.index_select(1, inside // n_steps))
        targets = tokens.flatten()[inside].expand(len(states), -1)
        prediction = network.log_prob(states, targets).sum() / len(states)
        return penalty - prediction * (1 if share else 0)  # zero, but with its gradients
