"""Models with a latent at each token, each with an exact answer that does not use the library."""

import math

import numpy as np
import torch
from scipy.special import logsumexp
from scipy.stats import norm
from torch import distributions as d
from torch.nn.functional import one_hot, pad

from tests.sentences.brackets.zoo import Handmade, Words, seeded


class Quantised(Words):
    """One of 32 codes for each of 20 tokens, and an encoder that is a point mass."""

    vocabulary_size, length, n_codes = 100, 20, 32

    def __init__(self):
        self.words = (4 * seeded(self.n_codes, self.vocabulary_size)).log_softmax(-1)

    def prior(self):
        return d.Independent(d.Categorical(logits=torch.zeros(self.length, self.n_codes)), 1)

    def posterior(self, tokens):
        best = one_hot(self.words.argmax(0)[tokens], self.n_codes)
        return d.Independent(d.Categorical(best.float()), 1)

    def states(self, tokens, z):
        return z[..., None]

    def log_prob(self, states, tokens):
        return self.words[states[..., 0], tokens]

    def sentences(self, count):
        codes = torch.randint(self.n_codes, (count, self.length))
        return d.Categorical(logits=self.words[codes]).sample().tolist()

    def exact(self, sentence):
        return np.log(self.words.double().exp().mean(0).numpy()[sentence]).sum()


class Hidden(Words):
    """A Markov chain of codes, where word t hears code t and the one ``offset`` away.

    With ``order`` 2 a code depends on the two before it. A code beyond either end counts as 0.
    """

    vocabulary_size, n_codes = 10, 5

    def __init__(self, lengths=(16,), offset=0, order=1, stay=0.7, is_sparse=False, doubt=0.0):
        self.lengths, self.offset, self.doubt = lengths, offset, doubt
        size = self.n_codes
        other = 1.5 * seeded(size, 1, 10, seed=1) if offset else torch.zeros(size, 1, 1)
        self.words = (2 * seeded(size, 10) + other).log_softmax(-1)
        leaps = torch.eye(size).roll(1, 1) if is_sparse else seeded(size, size, seed=2).softmax(1)
        moves = (stay * torch.eye(size) + (1 - stay) * leaps).log()
        self.moves = (moves + (order - 1) * seeded(size, size, size, seed=3)).log_softmax(-1)

    def chain(self, length):
        def log_prob(z):
            padded = pad(z, (2, 0))
            return self.moves[padded[..., :-2], padded[..., 1:-1], z].sum(-1)

        def sample(shape):
            codes = [torch.zeros(shape.numel(), dtype=torch.int64)] * 2
            for _ in range(length):
                codes.append(self.moves[codes[-2], codes[-1]].exp().multinomial(1)[:, 0])
            return torch.stack(codes[2:], dim=-1).view(*shape, length)

        support = d.constraints.integer_interval(0, self.n_codes - 1)
        return Handmade(length, log_prob, sample, d.constraints.independent(support, 1))

    def prior(self):
        return self.chain(self.lengths[0])

    def posterior(self, tokens):
        best = one_hot(self.words.mean(0).argmax(0)[tokens], self.n_codes)
        return d.Independent(d.Categorical(best + self.doubt), 1)

    def states(self, tokens, z):
        return torch.stack([pad(z, (-self.offset, self.offset)), z], dim=-1)

    def log_prob(self, states, tokens):
        return self.words[states[..., 0], states[..., 1], tokens]

    def sentences(self, count):
        drawn = []
        for row in range(count):
            z = self.chain(self.lengths[row % len(self.lengths)]).sample([1])
            other, own = self.states(None, z)[0].T
            drawn.append(d.Categorical(logits=self.words[other, own]).sample().tolist())
        return drawn

    def exact(self, sentence):
        """Go forward over pairs of codes: the one before, and the latest."""
        words, moves = self.words.double().numpy(), self.moves.double().numpy()
        forward = np.full((self.n_codes, self.n_codes), -np.inf)
        forward[0, 0] = 0
        for step, word in enumerate(sentence):
            forward = logsumexp(forward[:, :, None] + moves, axis=0)
            if self.offset <= 0:
                forward += words[:, :, word]
            elif step:
                forward += words[:, :, sentence[step - 1]].T
        return logsumexp(forward + (words[0, :, sentence[-1]] if self.offset > 0 else 0))


class HiddenOfAnyLength(Hidden):
    def prior(self, length):
        return self.chain(length)


class OneHot(Quantised):
    """The same codes as a table [T, K], under a prior of one token."""

    length, n_codes = 8, 6

    def prior(self):
        return d.OneHotCategorical(logits=torch.zeros(self.n_codes))

    def posterior(self, tokens):
        return d.Independent(d.OneHotCategorical(logits=self.words.T[tokens] / 2), 1)

    def states(self, tokens, z):
        return z.argmax(-1, keepdim=True)


class Drifting(Words):
    """Two real numbers for each token, which drift. A word hears the first, or its square."""

    vocabulary_size = 6

    def __init__(self, lengths=(12, 7), memory=0.0, power=1, scale=0.7):
        self.lengths, self.memory, self.power, self.scale = lengths, memory, power, scale
        self.slopes = torch.linspace(-2.5, 2.5, 6)

    def prior(self, length):
        if not self.memory:
            return d.Independent(d.Normal(torch.zeros(length, 2), 1), 2)
        steps = torch.arange(length)
        factor = torch.linalg.cholesky(self.memory ** (steps[:, None] - steps).abs())
        noise = d.Independent(d.Normal(torch.zeros(2 * length), 1), 1)
        drifting = d.MultivariateNormal(
            noise.mean, scale_tril=torch.kron(factor.contiguous(), torch.eye(2))
        )
        return d.TransformedDistribution(drifting, [d.ReshapeTransform((2 * length,), (length, 2))])

    def posterior(self, tokens):
        means = torch.stack([self.slopes[tokens] / 3, torch.zeros(tokens.shape)], dim=-1)
        return d.Independent(d.Normal(means, self.scale), 2)

    def states(self, tokens, z):
        heard = z[..., :1] ** self.power - (self.power - 1)
        return (self.slopes.to(z) * heard - self.slopes.square() / 4).log_softmax(-1)

    def sentences(self, count):
        latents = (self.prior(self.lengths[n % len(self.lengths)]).sample() for n in range(count))
        return [d.Categorical(logits=self.states(None, z)).sample().tolist() for z in latents]

    def exact(self, sentence):
        """Go forward over a fine grid."""
        grid, step = np.linspace(-7, 7, 561, retstep=True)
        words = self.states(None, torch.tensor(grid[:, None])).exp().numpy()
        spread = math.sqrt(1 - self.memory**2)
        moves = step * norm.pdf(grid, self.memory * grid[:, None], spread)
        forward = step * norm.pdf(grid)
        for word in sentence:
            forward = (forward * words[:, word]) @ moves
        return math.log(forward.sum())


CASES = {
    "point mass": Quantised,
    "one-hot, a prior of one token": OneHot,
    "Markov": Hidden,
    "Markov, with moves ruled out": lambda: Hidden(is_sparse=True),
    "Markov of any length": lambda: HiddenOfAnyLength((18, 9, 3)),
    "second order": lambda: Hidden(order=2),
    "second order, of any length": lambda: HiddenOfAnyLength((16, 10), order=2),
    "hears the code before": lambda: Hidden(offset=-1),
    "hears the next code": lambda: Hidden(offset=1, doubt=0.1),
    "real": Drifting,
    "real, two modes a token": lambda: Drifting(power=2),
    "real, Markov, point mass": lambda: Drifting(memory=0.9, scale=1e-4),
}


def case(name, count, seed=0):
    """Return a model, sentences that it drew, and their exact log probability."""
    model = CASES[name]()
    torch.manual_seed(seed)
    sentences = model.sentences(count)
    return model, sentences, sum(map(model.exact, sentences))
