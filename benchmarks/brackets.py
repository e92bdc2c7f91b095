"""How narrow brackets get on real text and how soon, and how often they hold a known value."""

import warnings

import numpy as np
import torch
from scipy.special import logsumexp
from scipy.stats import norm

import latentia
from benchmarks.common import Results, cpu_timed, model_left_by, newsgroups, parser, ptb, timed
from tests.sentences.brackets import per_token, zoo
from tests.sentences.brackets.test_sentence_brackets import SENTENCE, TwoModes, two_modes, unprobed


def width(results, name, model, data, tolerance, threads):
    """Add a row for one bracket."""
    (both, seconds), cpu = cpu_timed(
        timed, latentia.bracket, model, data, tolerance, n_jobs=threads
    )
    figures = {"bracket": both.span(), "percent_wide": 100 * both.width}
    seen = {key: both.lower.details[key] for key in ("n_samples", "tail_index", "n_unresolved")}
    results.add(
        model=name, tolerance=tolerance, **figures, seconds=seconds, cpu_seconds=cpu, **seen
    )


def lda(options, results):
    """Bracket default fits on the newsgroups test counts."""
    train, test = newsgroups(options.data)
    for n_topics, tolerance in ((50, 0.001), (200, 0.003)):
        model = latentia.LDA(n_topics, n_init=1, random_state=0, n_jobs=options.threads).fit(train)
        latentia.bracket(model, test[:3], tolerance=0.1)  # loads the kernels
        width(results, f"LDA, {n_topics} topics", model, test, tolerance, options.threads)


def vae(options, results):
    """Bracket the VAE benchmark's model on the Penn Treebank."""
    model = model_left_by("vae", options.output / "vae.model")
    width(results, "VAE", model, ptb(options.data)[2], 0.005, options.threads)


def sparse_lda(data):
    """Return four topics of real posts under a sparse prior, and posts short enough to sum."""
    train, test = newsgroups(data)
    topics = latentia.LDA(4, n_init=1, random_state=0).fit(train[::10]).topic_word_
    model = latentia.LDA.from_parameters(topics, [0.003, 0.01, 0.03, 0.1])
    short = test[(test.sum(axis=1) >= 30) & (test.sum(axis=1) <= 60)][:100]
    return model, short, latentia.log_likelihood(model, short, "exact").total


def small_vae(data):
    """Return a VAE of real sentences with one latent dimension, and log p by quadrature."""
    train, _, test = ptb(data)
    corpus = latentia.Corpus(train.texts[:4000], tokenizer="whitespace", max_words=300)
    settings = {"hidden_size": 24, "max_epochs": 5, "free_bits": 1.5, "random_state": 0}
    model = latentia.SentenceVAE(1, device="cpu", **settings).fit(corpus)
    texts = [text for text in test.texts if len(text.split()) in (8, 16)][:100]
    network, numbers = model.network_, {word: n for n, word in enumerate(model.vocabulary_)}
    points, step = np.linspace(-7, 7, 701, retstep=True)
    exact, z = 0.0, torch.tensor(points).float()[:, None]
    for text in texts:
        tokens = torch.tensor([numbers.get(word, 1) for word in text.split()] + [0]).repeat(701, 1)
        with torch.no_grad():
            logs = network.log_prob(network.states(tokens, z), tokens).double().sum(1).numpy()
        exact += logsumexp(logs + norm.logpdf(points), b=step)
    return model, texts, exact


def coverage(options, results):
    """Bracket known values over many seeds. Figures are nats from the exact value."""
    cases = {
        "LDA, 100 posts": (*sparse_lda(options.data), 0.001),
        "VAE, 100 sentences": (*small_vae(options.data), 0.005),
        "Two modes": (TwoModes(), [SENTENCE], two_modes(), 0.001),
    }
    for name, (model, data, exact, tolerance) in cases.items():
        seeds = range(options.seeds)
        brackets = [latentia.bracket(model, data, tolerance, random_state=n) for n in seeds]
        sides = [(both.lower.total, both.upper.total) for both in brackets if both.upper]
        lower, upper = np.transpose(sides) - exact
        results.add(
            case=name,
            exact=exact,
            mean_lower=lower.mean(),
            mean_upper=upper.mean(),
            inside=int(np.sum((lower <= 0) & (upper >= 0))),
            withheld=options.seeds - len(sides),
            seeds=options.seeds,
        )


def hard_posteriors(options, results):
    """Bracket each model of the zoo over many seeds, on 4, 1 and 10 sentences in turn."""
    for name in zoo.ZOO:
        held = []
        for seed in range(options.seeds):
            model, data, exact = zoo.case(name, (4, 1, 10)[seed % 3], seed)
            with warnings.catch_warnings(action="ignore", category=latentia.LatentiaWarning):
                both = latentia.bracket(model, data, 0.01, random_state=seed, max_samples=4096)
            if both.upper:
                held.append(both.lower.total <= exact <= both.upper.total)
        withheld = options.seeds - len(held)
        results.add(case=name, inside=sum(held), withheld=withheld, seeds=options.seeds)


def latent_at_each_token(options, results):
    """Bracket fresh sentences of each model for each seed. Figures are nats from the truth."""
    for name in per_token.CASES:
        count, tolerance = (20, 0.001) if name == "point mass" else (6, 0.02)
        sides, widths = [], []
        for seed in range(options.seeds):
            model, data, exact = per_token.case(name, count, seed)
            both = unprobed(model, data, seed, method="auto", tolerance=tolerance)
            if both.upper:
                sides.append((both.lower.total - exact, both.upper.total - exact))
                widths.append(both.width)
        lower, upper = np.transpose(sides)
        results.add(
            case=name,
            mean_lower=lower.mean(),
            mean_upper=upper.mean(),
            percent_wide=100 * np.mean(widths),
            inside=int(np.sum((lower <= 0) & (upper >= 0))),
            withheld=options.seeds - len(sides),
            seeds=options.seeds,
        )


def main():
    """Run the parts that are asked for."""
    every = lda, vae, coverage, hard_posteriors, latent_at_each_token
    parts = {part.__name__: part for part in every}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--seeds", type=int, default=40)
    options = arguments.parse_args()
    results = Results("brackets", options, ["numba", "torch"])
    for name in options.parts:
        parts[name](options, results)


if __name__ == "__main__":
    main()
