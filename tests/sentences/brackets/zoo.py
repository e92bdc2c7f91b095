"""Small models whose posteriors are discrete, a point mass or many-moded, with exact answers.

No answer uses the library: each is a forward algorithm, a plain sum or a quadrature.
"""

import math
from functools import partial

import numpy as np
import torch
from scipy import stats
from scipy.special import expit, log_expit, logsumexp
from torch import distributions as d
from torch.nn.functional import logsigmoid, one_hot


def seeded(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


class Handmade(d.Distribution):
    """A distribution as people write one: a density, perhaps a sampler, perhaps a support."""

    arg_constraints = {}  # noqa: RUF012

    def __init__(self, size, log_prob, sample=None, support=None, batch=()):
        self._log_prob, self._sample, self._support = log_prob, sample, support
        super().__init__(torch.Size(batch), torch.Size([size]), validate_args=False)

    @property
    def support(self):
        if self._support is None:
            raise NotImplementedError
        return self._support

    def log_prob(self, z):
        return self._log_prob(z)

    def sample(self, shape=()):
        if self._sample is None:
            raise NotImplementedError
        return self._sample(torch.Size(shape))


def undeclared(inner, sampler=True):
    sample = inner.sample if sampler else None
    return Handmade(inner.event_shape[0], inner.log_prob, sample, batch=inner.batch_shape)


def as_vectors(inner, book, support=None):
    """Turn a distribution of codes [S] into one of their rows in a codebook, end to end."""

    def log_prob(z):
        return inner.log_prob(nearest(z, book))

    def sample(shape):
        return book[inner.sample(shape)].flatten(-2)

    size = inner.event_shape[0] * book.shape[1]
    return Handmade(size, log_prob, sample, support, inner.batch_shape)


def nearest(z, book):
    return (2 * z.unflatten(-1, (-1, book.shape[1])) @ book.T - book.square().sum(1)).argmax(-1)


def peaked(best, n_codes, doubt):
    return one_hot(best, n_codes) * (1 - doubt) + doubt / n_codes


class Words:
    """The states are log probabilities of words."""

    length_given = True

    def log_prob(self, states, tokens):
        return states.gather(-1, tokens[..., None])[..., 0]


class CodeForEachToken(Words):
    """A hidden Markov model. A word hears its own code, and by ``echo`` the one before."""

    vocabulary_size = 12

    def __init__(
        self, n_codes=6, length=12, doubt=0.0, stay=0.0, echo=0.0, sharpness=2.0, form="index"
    ):
        self.n_codes, self.length, self.doubt, self.form = n_codes, length, doubt, form
        own, before = (seeded(n_codes, 12, seed=n) for n in (0, 1))
        if sharpness > 10:
            own = torch.eye(12)[:n_codes]
        self.words = (sharpness * own + echo * before[:, None]).log_softmax(-1)
        self.moves = (stay * torch.eye(n_codes) + (1 - stay) / n_codes).log()
        self.book = {"one-hot": torch.eye(n_codes), "vectors": seeded(n_codes, 3)}.get(form)
        self.is_markov = stay > 0

    def _formed(self, codes):
        if self.book is None:
            return codes if self.form == "index" else undeclared(codes)
        support = d.constraints.real_vector if self.form == "vectors" else None
        return as_vectors(codes, self.book, support)

    def prior(self):
        def markov(z):
            return self.moves[z[..., :-1], z[..., 1:]].sum(-1) - math.log(self.n_codes)

        if self.is_markov:
            return Handmade(self.length, markov)
        even = d.Categorical(logits=torch.zeros(self.length, self.n_codes))
        return self._formed(d.Independent(even, 1))

    def posterior(self, tokens):
        padded = torch.nn.functional.pad(tokens, (0, self.length - tokens.shape[1]))
        if self.doubt is None:
            codes = d.Categorical(logits=self.words[0].T[padded])
        else:
            codes = d.Categorical(peaked(self.words[0].argmax(0)[padded], self.n_codes, self.doubt))
        return self._formed(d.Independent(codes, 1))

    def states(self, tokens, z):
        codes = (z if self.book is None else nearest(z, self.book))[:, : tokens.shape[1]]
        return self.words[torch.nn.functional.pad(codes[:, :-1], (1, 0)), codes]

    def sentences(self, rng, count):
        codes = rng.integers(self.n_codes, size=(count, self.length))
        words = self.words[0].double().softmax(-1).numpy()
        return rng.multinomial(1, words[codes]).argmax(-1).tolist()

    def exact(self, sentence):
        words, moves = self.words.double().numpy(), self.moves.double().numpy()
        forward = words[0, :, sentence[0]] - math.log(self.n_codes)
        for word in sentence[1:]:
            forward = logsumexp(forward[:, None] + moves + words[:, :, word], axis=0)
        return logsumexp(forward)


class ShortOfItsCodes(CodeForEachToken):
    """The last codes have no token, so their posterior is the prior."""

    def sentences(self, rng, count):
        return [each[: 8 + n % 2] for n, each in enumerate(super().sentences(rng, count))]


class OneCode(Words):
    """A mixture of unigrams."""

    vocabulary_size = 12

    def __init__(self, n_codes, family, doubt=0.0):
        self.n_codes, self.family, self.doubt = n_codes, family, doubt
        self.words = seeded(n_codes, 12).log_softmax(-1)

    def _of(self, probs):
        if self.family is d.Categorical:
            return d.Independent(d.Categorical(probs[..., None, :]), 1)
        return self.family(probs)

    def prior(self):
        return self._of(torch.ones(self.n_codes) / self.n_codes)

    def posterior(self, tokens):
        counts = one_hot(tokens, 12).sum(1).float()
        return self._of(peaked((counts @ self.words.T).argmax(1), self.n_codes, self.doubt))

    def states(self, tokens, z):
        words = self.words[z[:, 0]] if self.family is d.Categorical else z @ self.words
        return words[:, None].expand(-1, tokens.shape[1], -1)

    def sentences(self, rng, count):
        words = self.words.double().softmax(-1).numpy()[rng.integers(self.n_codes, size=count)]
        return [rng.choice(12, 16, p=each).tolist() for each in words]

    def exact(self, sentence):
        return logsumexp(self.words.double().numpy()[:, sentence].sum(1)) - math.log(self.n_codes)


class Coins:
    """Step t tosses coin t mod ``n_coins``, whose log odds depend on a part of z of its own.

    ``points`` and ``log_weights`` are a sum or a quadrature over one such part.
    """

    vocabulary_size, length_given = 2, True

    def __init__(self, n_coins, prior, posterior, odds, points, log_weights, n_tosses=10):
        self.n_coins, self.n_tosses, self._odds = n_coins, n_tosses, odds
        self.prior, self._posterior = lambda: prior, posterior
        self._points, self._log_weights = torch.as_tensor(points).double(), log_weights

    def posterior(self, tokens):
        return self._posterior(len(tokens))

    def states(self, tokens, z):
        odds = self._odds(z.reshape(len(z), self.n_coins, -1))
        return odds[:, torch.arange(tokens.shape[1]) % self.n_coins, None]

    def log_prob(self, states, tokens):
        return logsigmoid((2 * tokens - 1) * states[..., 0])

    def sentences(self, rng, count):
        """Each coin comes up 1 four times in five."""
        tosses = np.arange(self.n_tosses) < 0.8 * self.n_tosses
        return [np.repeat(rng.permutation(tosses), self.n_coins).astype(int) for _ in range(count)]

    def exact(self, sentence):
        odds = self._odds(self._points.reshape(len(self._points), -1)).numpy()
        ones = np.reshape(sentence, (-1, self.n_coins)).sum(0)[:, None]
        logs = ones * log_expit(odds) + (self.n_tosses - ones) * log_expit(-odds)
        return logsumexp(logs + self._log_weights, axis=1).sum()


def grid(size, values):
    return np.stack(np.meshgrid(*[values] * size), -1).reshape(-1, size)


def bits(n_coins, width, odds, doubt=0.0):
    """A coin hears only how many of its bits are set."""
    size = n_coins * width
    prior = d.Independent(d.Bernoulli(torch.full([size], 0.5)), 1)

    def posterior(n):
        return d.Independent(d.Bernoulli(torch.full([n, size], 1 - doubt)), 1)

    log_weights = stats.binom(width, 0.5).logpmf(np.arange(width + 1))
    return Coins(n_coins, prior, posterior, odds, np.tri(width + 1, width, -1), log_weights, 5)


def counts():
    prior, points = d.Independent(d.Poisson(torch.full([4], 6.0)), 1), np.arange(200)

    def posterior(n):
        return d.Independent(d.Binomial(8, torch.ones(n, 4), validate_args=False), 1)

    return Coins(
        4, prior, posterior, lambda z: z[..., 0] - 7, points, stats.poisson(6).logpmf(points)
    )


def normal(n_coins, odds, centre, scale, n_tosses=10, form=lambda prior: prior):
    width = np.size(centre)
    size, means = n_coins * width, torch.tensor(centre).float().repeat(n_coins)
    values, step = np.linspace(-6, 6, {1: 48_000, 2: 1200, 3: 100}[width], retstep=True)
    points = grid(width, values)
    log_weights = (stats.norm.logpdf(points) + math.log(step)).sum(1)

    def posterior(n):
        return d.Independent(d.Normal(means.expand(n, size), scale), 1)

    prior = form(d.Independent(d.Normal(torch.zeros(size), 1), 1))
    return Coins(n_coins, prior, posterior, odds, points, log_weights, n_tosses)


def boxed(n_coins, odds, low, high):
    prior = d.Independent(d.Uniform(torch.full([n_coins], -2.0), 2), 1)

    def posterior(n):
        return d.Independent(d.Uniform(torch.full([n, n_coins], low), high), 1)

    points = (np.arange(40_000) + 0.5) / 10_000 - 2
    return Coins(n_coins, prior, posterior, odds, points, -math.log(40_000), 30)


def relaxed(n_coins, logit, temperature, prior_temperature=0.5):
    """Concrete bits. The prior's logit is logistic, over its temperature."""

    def concrete(temperature, logits):
        return d.Independent(d.RelaxedBernoulli(torch.tensor(temperature), logits=logits), 1)

    def posterior(n):
        return concrete(temperature, torch.full([n, n_coins], logit))

    points = expit(stats.logistic.ppf((np.arange(40_000) + 0.5) / 40_000) / prior_temperature)
    prior, even = concrete(prior_temperature, torch.zeros(n_coins)), -math.log(40_000)
    return Coins(n_coins, prior, posterior, lambda z: 3 * z[..., 0] - 1, points, even)


def simplex(concentration):
    """The coin hears the largest of three shares, whichever it is."""
    pairs = (grid(2, np.arange(1500)) + 1 / 3) / 1500
    pairs = pairs[pairs.sum(1) < 1]
    points = np.c_[pairs, 1 - pairs.sum(1)]

    def posterior(n):
        return d.Dirichlet(concentration * torch.tensor([0.8, 0.1, 0.1]).expand(n, 3))

    def odds(z):
        return 7 * (z.amax(-1) - 0.6)

    return Coins(1, d.Dirichlet(torch.ones(3)), posterior, odds, points, -math.log(len(points)))


def plain(z):
    return 8 * (z[..., 0] - 1)


def mirrored(z, n_mirrored=99):
    """The first so many coins cannot tell z from −z."""
    is_mirrored = torch.arange(z.shape[1])[:, None] < n_mirrored if z.ndim == 3 else True
    return plain(torch.where(torch.as_tensor(is_mirrored), z.abs(), z))


class PartlyMirrored(Coins):
    def __init__(self, n_coins, n_mirrored, opaque=False, form=lambda prior: prior):
        def odds(z):
            return mirrored(torch.from_numpy(z.numpy()) if opaque else z, n_mirrored)

        vars(self).update(vars(normal(n_coins, odds, [1.17], 0.07, 30, form)))
        self._n_plain = n_coins - n_mirrored

    def exact(self, sentence):
        return super().exact(sentence) - self._n_plain * math.log(2)  # the halves are equal


def rounded(z, straight_through=False):
    codes = (2 * z[..., 0]).round() / 2
    return z[..., 0] + (codes - z[..., 0]).detach() if straight_through else codes


def agreeing(z):
    """Only all ones and all zeros give the coin its odds, and no single flip comes near."""
    return 1.4 - 16 * (z.mean(-1) * (1 - z.mean(-1))).sqrt()


def wavy(z):
    return 6 * torch.cos(4 * z[..., 0] - 1) - 4.6


def ordered(z):
    gaps = z.sort(-1).values - torch.tensor([-1.0, 0.2, 1.1]).to(z)
    return 1.4 - 12 * gaps.square().sum(-1)


ZOO = {
    "a code a token, point mass": CodeForEachToken,
    "a code a token, nearly a point mass": partial(CodeForEachToken, doubt=1e-4),
    "a code a token, exact encoder": partial(CodeForEachToken, doubt=None),
    "a code a token, blind encoder": partial(CodeForEachToken, doubt=1.0),
    "a code a token, truly certain": partial(CodeForEachToken, 12, sharpness=30.0),
    "a code a token, many codes": partial(CodeForEachToken, 100, 6),
    "a code a token, few in all": partial(CodeForEachToken, 3, 5),
    "a code a token, heard twice": partial(CodeForEachToken, echo=1.0),
    "a code a token, Markov prior with no sampler": partial(CodeForEachToken, stay=0.5),
    "a code a token, no support declared": partial(CodeForEachToken, form="undeclared"),
    "a code a token, one-hot": partial(CodeForEachToken, form="one-hot"),
    "a code a token, codebook vectors": partial(CodeForEachToken, form="vectors"),
    "more codes than tokens": ShortOfItsCodes,
    "one code of 8, one-hot": partial(OneCode, 8, d.OneHotCategorical),
    "one code of 200, straight-through": partial(OneCode, 200, d.OneHotCategoricalStraightThrough),
    "one code of 3,000": partial(OneCode, 3000, d.Categorical, 1e-3),
    "8 bits": partial(bits, 8, 1, lambda z: 1.5 * z[..., 0]),
    "30 bits": partial(bits, 30, 1, lambda z: 2 * z[..., 0] - 0.6),
    "30 bits, nearly certain": partial(bits, 10, 3, lambda z: z.sum(-1) - 1.5, 1e-5),
    "bits in two far modes": partial(bits, 1, 16, agreeing),
    "bits in four far modes": partial(bits, 2, 8, agreeing),
    "bits in 4,096 far modes": partial(bits, 12, 2, agreeing),
    "counts": counts,
    "normal, good encoder": partial(normal, 6, plain, [1.17], 0.1),
    "normal, scale 1e-3": partial(normal, 6, plain, [1.17], 1e-3),
    "normal, scale 1e-6": partial(normal, 6, plain, [1.17], 1e-6),
    "normal, scale 1e-12": partial(normal, 6, plain, [1.17], 1e-12),
    "normal, scale 1e-4, no support declared": partial(
        normal, 6, plain, [1.17], 1e-4, 10, undeclared
    ),
    "rounded": partial(normal, 8, rounded, [1.5], 0.05),
    "rounded, straight-through": partial(
        normal, 8, partial(rounded, straight_through=True), [1.5], 0.05
    ),
    "2 modes": partial(PartlyMirrored, 6, 1),
    "4 modes": partial(PartlyMirrored, 6, 2),
    "8 modes": partial(PartlyMirrored, 6, 3),
    "4 modes in 2 dimensions": partial(PartlyMirrored, 2, 2),
    "1,024 modes": partial(PartlyMirrored, 10, 10),
    "2 modes, no gradient": partial(PartlyMirrored, 6, 1, opaque=True),
    "2 modes, no support declared": partial(PartlyMirrored, 6, 1, form=undeclared),
    "2 modes, prior with no sampler": partial(
        PartlyMirrored, 3, 1, form=partial(undeclared, sampler=False)
    ),
    "periodic modes": partial(normal, 2, wavy, [0.25], 0.06),
    "a ring": partial(normal, 1, lambda z: 8 * (z.norm(dim=-1) - 1), [1.17, 0.0], 0.1),
    "permuted modes": partial(normal, 1, ordered, [-1.0, 0.2, 1.1], 0.1),
    "a box, one mode": partial(boxed, 3, plain, 0.9, 1.5),
    "a box, 32 modes": partial(boxed, 5, mirrored, 1.0, 1.4),
    "relaxed bits": partial(relaxed, 4, 1.0, 0.7),
    "relaxed bits, nearly certain": partial(relaxed, 12, 12.0, 8.0),
    "relaxed bits, cold encoder": partial(relaxed, 4, 1.0, 0.1),
    "a simplex, three modes": partial(simplex, 300.0),
}


def case(name, count, seed=0):
    """Return a model, some sentences and their exact log probability."""
    model = ZOO[name]()
    sentences = model.sentences(np.random.default_rng(seed), count)
    return model, sentences, float(sum(map(model.exact, sentences)))
