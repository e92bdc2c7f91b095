"""Audit your own PyTorch VAE, before and after a one-line bug.

Run it as a script, or from the command line on a file of text:

    latentia audit examples/own_vae.py:trained sentences.txt

``latentia score`` and ``latentia compress`` take it in the same way.
"""

import itertools

import torch
from torch import nn
from torch.distributions import Independent, Normal

import latentia

WORDS = ["</s>", "<unk>", "cats", "dogs", "eat", "chase", "banks", "funds", "buy", "sell"]
TEXTS = [
    " ".join(words)
    for nouns, verbs in ((WORDS[2:4], WORDS[4:6]), (WORDS[6:8], WORDS[8:10]))
    for words in itertools.product(nouns, verbs, nouns)
]


class GruVAE(nn.Module):
    """The audit needs ``vocabulary_size`` and the four methods after the constructor."""

    vocabulary_size = len(WORDS)

    def __init__(self, size=16, latent_dim=2):
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), size)
        self.encoder = nn.Linear(size, 2 * latent_dim)
        self.start = nn.Linear(latent_dim, size)
        self.decoder = nn.GRU(size, size, batch_first=True)
        self.head = nn.Linear(size, len(WORDS))

    def prior(self):
        """Return p(z)."""
        return Independent(Normal(torch.zeros_like(self.start.weight[0]), 1), 1)

    def posterior(self, tokens):
        """Return q(z|x), for a batch of sentences of one length."""
        mean, log_std = self.encoder(self.embedding(tokens).mean(1)).chunk(2, dim=1)
        return Independent(Normal(mean, log_std.exp()), 1)

    def states(self, tokens, z):
        """Return the state that predicts each token."""
        return self.decoder(self.embedding(self.inputs(tokens)), self.start(z)[None])[0]

    def log_prob(self, states, tokens):
        """Return each token's log probability."""
        return self.head(states).log_softmax(-1).gather(-1, tokens[..., None])[..., 0]

    def inputs(self, tokens):
        """Shift the tokens by one step. The end mark doubles as the start mark."""
        return nn.functional.pad(tokens[:, :-1], (1, 0))

    def encode_text(self, text):
        """Return a sentence's ids, with its end mark. With this, the model takes text."""
        return [WORDS.index(word) if word in WORDS else 1 for word in text.split()] + [0]


class Unshifted(GruVAE):
    """The same model with a common bug."""

    def inputs(self, tokens):
        """Forget the shift."""
        return tokens


def trained(kind=GruVAE):
    """Return a model trained on its ELBO, with the KL phased in."""
    torch.manual_seed(0)
    model = kind()
    tokens = torch.tensor([model.encode_text(text) for text in TEXTS])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(300):
        q = model.posterior(tokens)
        prediction = model.log_prob(model.states(tokens, q.rsample()), tokens).sum(1)
        kl = torch.distributions.kl_divergence(q, model.prior())
        optimizer.zero_grad()
        (step / 300 * kl - prediction).mean().backward()
        optimizer.step()
    return model.eval()


if __name__ == "__main__":
    for kind in (GruVAE, Unshifted):
        model = trained(kind)
        sentences = [model.encode_text(text) for text in TEXTS]
        print(kind.__name__, latentia.audit(model, sentences, n_samples=1000), "", sep="\n")
