"""Write sentences from latents."""

import torch

from latentia.core.arrays import Floats
from latentia.core.errors import warn
from latentia.sentences.data import END
from latentia.sentences.nn.network import Network

_BATCH_SIZE = 256  # sentences, each with a probability for every word at each step


@torch.no_grad()
def generate(network: Network, latents: Floats, max_words: int, greedy: bool) -> list[list[int]]:
    """Return a sentence for each column of latents [L, N, Z], without its end mark."""
    sentences: list[list[int]] = []
    n_cut = 0
    for z in torch.as_tensor(latents).to(network.embedding).split(_BATCH_SIZE, dim=1):
        n_latents, n_sentences, _ = z.shape
        words = torch.full([n_sentences], END, device=z.device)
        columns: list[torch.Tensor] = []
        ended = torch.zeros_like(words, dtype=torch.bool)
        memory = None
        while len(columns) <= max_words and not ended.all():
            previous = network.embed(words.repeat(n_latents)[:, None])
            states, memory = network.decode(previous, z.flatten(0, 1), memory)
            states = states.reshape(n_latents, n_sentences, -1).mean(0)
            log_probs = network.output.every_word(states, network.embedding)
            words = log_probs.argmax(1) if greedy else log_probs.exp().multinomial(1)[:, 0]
            ended |= words == END
            columns.append(words)
        for row in torch.stack(columns, dim=1).tolist():
            sentences.append(row[: row.index(END) if END in row else max_words])
        n_cut += int((~ended).sum())
    if n_cut:
        warn(f"{n_cut} sentences had not ended after {max_words} words, and were cut there.")
    return sentences
