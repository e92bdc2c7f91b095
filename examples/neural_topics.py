"""Audit a neural topic model, and see what averaging over documents does to its perplexity.

    python examples/neural_topics.py posts.csv

The model is ProdLDA (Srivastava and Sutton, 2017). Papers on such models often report
exp(mean of −ELBO / length) over the documents. That gives a document of five words the weight of
one of 5,000, so it is not the corpus's perplexity, and bounds it from neither side.
"""

import argparse

import numpy as np
import torch
from torch import nn
from torch.distributions import Independent, Normal, kl_divergence

import latentia


class ProdLDA(nn.Module):
    """A document's words are independent given z, so each step has the same state."""

    length_given = True  # like any topic model, it has no end mark

    def __init__(self, vocabulary_size, n_topics, size=100):
        super().__init__()
        self.vocabulary_size = vocabulary_size
        self.encoder = nn.Sequential(
            nn.Linear(vocabulary_size, size), nn.Softplus(), nn.Linear(size, 2 * n_topics)
        )
        self.normalise = nn.BatchNorm1d(2 * n_topics)
        self.topics = nn.Linear(n_topics, vocabulary_size)

    def prior(self):
        """Return p(z). The topics' weights are softmax(z)."""
        return Independent(Normal(torch.zeros_like(self.topics.weight[0]), 1), 1)

    def encode(self, counts):
        """Return q(z|x), for documents × words counts."""
        mean, log_std = self.normalise(self.encoder(counts.log1p())).chunk(2, dim=1)
        return Independent(Normal(mean, log_std.exp()), 1)

    def posterior(self, tokens):
        """Return q(z|x), for documents of one length."""
        zeros = self.topics.bias.new_zeros(len(tokens), self.vocabulary_size)
        return self.encode(zeros.scatter_add(1, tokens, zeros.new_ones(tokens.shape)))

    def states(self, tokens, z):
        """Return the topics' weights at every step."""
        return z.softmax(1)[:, None].expand(-1, tokens.shape[1], -1)

    def word_logs(self, weights):
        """Return every word's log probability. The topics are mixed before the softmax."""
        return self.topics(weights * weights.shape[-1] ** 0.5).log_softmax(-1)

    def log_prob(self, states, tokens):
        """Return each token's log probability. A run of equal states shares one softmax."""
        flat = states.flatten(0, 1)
        is_new = nn.functional.pad((flat[1:] != flat[:-1]).any(1), (1, 0), value=True)
        return self.word_logs(flat[is_new])[is_new.cumsum(0).view(tokens.shape) - 1, tokens]


def trained(counts, n_topics, n_steps):
    """Return a model trained on its ELBO."""
    torch.manual_seed(0)
    model = ProdLDA(counts.shape[1], n_topics)
    model.topics.bias.data = torch.tensor(np.log(counts.sum(axis=0) + 1)).float()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(n_steps):
        batch = torch.tensor(counts[torch.randint(counts.shape[0], [64]).numpy()].toarray()).float()
        q = model.encode(batch)
        prediction = (batch * model.word_logs(q.rsample().softmax(1))).sum(1)
        optimizer.zero_grad()
        (kl_divergence(q, model.prior()) - prediction).mean().backward()
        optimizer.step()
    return model.eval()


def documents_of(counts):
    """Return the word ids of each document that has any."""
    words = np.arange(counts.shape[1])
    return [np.repeat(words, row.astype(int)) for row in counts.toarray() if row.any()]


def main(arguments=None):
    """Train on most of a file, and audit on the rest."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("input", help="documents or counts, in any format that Latentia reads")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--words", type=int, default=2000)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--held-out", type=int, default=300, help="documents, at most")
    options = parser.parse_args(arguments)
    counts = latentia.read_corpus(options.input).counts
    counts = counts[:, np.argsort(-counts.sum(axis=0), kind="stable")[: options.words]]
    rows = np.random.default_rng(0).permutation(counts.shape[0])
    test, train = np.split(rows, [min(options.held_out, len(rows) // 5)])
    model = trained(counts[train], options.topics, options.steps)
    documents = documents_of(counts[test])

    audit = latentia.audit(model, documents, n_draws=1)
    print(*audit.faults or ["No faults found."], audit.verdict, sep="\n")
    elbo = audit.figures["elbo"]
    rates = -elbo.per_document / [len(document) for document in documents]
    print(f"\nThe corpus: {elbo}")
    for name, figure in (("Geometric", np.exp(rates.mean())), ("Plain", np.exp(rates).mean())):
        off = figure / elbo.perplexity - 1
        print(f"{name} mean of the documents' perplexities: {figure:,.1f} ({off:+.1%}, no bound)")
    return audit


if __name__ == "__main__":
    main()
