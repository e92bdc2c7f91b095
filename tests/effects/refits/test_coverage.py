"""Planted effects: quick versions of benchmarks/coverage.py, and the samplers behind a refit."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array
from scipy.special import gammaln, softmax
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks import coverage
from latentia import LDA, PLSA, Corpus, Mixture, estimate_effects, import_model
from latentia.core.compute.threads import ThreadPool
from latentia.effects.refits import designs
from latentia.effects.refits.chains import AdmixtureChain, MixtureChain
from latentia.text.counts import canonical

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")


def runs_of(method, n_documents, length, n_runs):
    problems = ((*coverage.planted(n_documents, length, seed), seed) for seed in range(n_runs))
    return np.array([next(method(*problem, False))[1] for problem in problems])


def covered(runs):
    return (runs[..., 1] <= coverage.TRUTH) & (runs[..., 2] >= coverage.TRUTH)


def assert_unbiased(estimates, truth):
    assert abs(np.mean(estimates) - truth) < 3.5 * stats.sem(estimates)


@pytest.mark.parametrize("length", [8, 100])
def test_intervals_cover_with_the_true_topics(length):
    runs = runs_of(coverage.true_topics, 300, length, 60)
    least, most = stats.binom.interval(0.999, 120, 0.95)  # the two terms are independent
    assert all(least <= n <= most for n in covered(runs).sum(axis=(0, 2)))
    assert_unbiased(runs[:, 0, 0, 0], 0.2)
    ratio = (runs[..., 2] - runs[..., 1]).mean() / (2 * 1.96 * runs[..., 0].std(axis=0).mean())
    assert ratio == pytest.approx(1, abs=3 / np.sqrt(2 * 120))


def test_intervals_cover_with_topics_fitted_to_short_documents():
    runs = runs_of(coverage.fitted_topics, 300, 8, 12)
    assert covered(runs)[:, :2].sum() >= stats.binom.ppf(0.001, 48, 0.95)
    assert_unbiased(runs[:, 0, 0, 0], 0.2)
    assert (runs[:, 0, 0, 1] > 0).sum() >= 10


@pytest.fixture(scope="module")
def survey():
    """Short documents with many rare words, where topics that have seen them overstate effects."""
    rng, treated = np.random.default_rng(0), np.arange(1500) % 2
    phi = rng.dirichlet(np.full(900, 0.1), 3)
    theta = rng.gamma(2 * (1 / 3 + np.outer(treated - 0.5, [0.4, -0.4, 0])))
    theta /= theta.sum(axis=1, keepdims=True)
    counts = rng.multinomial(10, theta @ phi)
    seen, sampled = counts.any(axis=0), theta[1::2, 0].mean() - theta[::2, 0].mean()
    return counts[:, seen], {"treated": treated}, phi[:, seen], sampled


def first_effect(effects, phi, topic_word):
    topic = (np.sqrt(topic_word) @ np.sqrt(phi[0])).argmax()
    return effects.to_frame().query(f"term == 'treated' and topic == {topic}").iloc[0]


@pytest.mark.parametrize("kind", ["lda", "plsa", "imported", "split", "sampled"])
def test_every_model_and_design_recovers_the_effect(survey, kind, monkeypatch):
    counts, data, phi, truth = survey
    model = (PLSA if kind == "plsa" else LDA)(3, random_state=0, n_jobs=1).fit(counts)
    if kind == "imported":
        theirs = LatentDirichletAllocation(3, max_iter=1, random_state=0).fit(counts[:20])
        theirs.components_ = 5000 * model.topic_word_ + theirs.topic_word_prior_
        model = import_model(theirs)
    if kind == "sampled":
        monkeypatch.setattr(designs, "_MAX_TOKENS", 10_000)
    design = "split" if kind == "split" else "auto"
    effects = estimate_effects(model, counts, "treated", data, design=design)
    found = first_effect(effects, phi, model.topic_word_)
    assert abs(found.estimate - truth) < 2 * found.standard_error < 0.1
    assert effects.design == design.replace("auto", "refit")
    assert (effects.n_documents, "leave out" in effects.method) == (
        750 * (2 - (kind == "split")),
        True,
    )
    assert any("random 999" in note for note in effects.notes) == (kind == "sampled")


def test_a_refit_mends_smoothed_topics_adds_their_error_and_ignores_the_threads(survey):
    counts, data, phi, truth = survey
    blurred = LDA.from_parameters((phi + phi.mean()) / (phi + phi.mean()).sum(1)[:, None], 0.5)
    fixed = estimate_effects(blurred, counts, "treated", data)
    assert fixed.design == "fixed"
    assert first_effect(fixed, phi, phi).lower > truth
    one, two = (
        estimate_effects(blurred.set_params(n_jobs=n), counts, "treated", data, design="refit")
        for n in (1, 2)
    )
    assert one.to_frame().equals(two.to_frame())
    assert (found := first_effect(one, phi, phi)).lower < truth < found.upper
    sampling = one.fit.regression.estimate(np.eye(2), *one.fit.solution).variance
    assert (one.fit.coefficients.variance > sampling).all()


def test_a_mixtures_effect_is_on_the_share_of_documents():
    rng, treated = np.random.default_rng(0), np.arange(1200) % 2
    phi = rng.dirichlet(np.full(300, 0.3), 2)
    first = rng.random(1200) < 0.3 + 0.4 * treated
    counts = rng.multinomial(6, phi[1 - first])
    model = Mixture(2, random_state=0, n_jobs=1).fit(counts)
    effects = estimate_effects(model, counts, "treated", {"treated": treated})
    found = first_effect(effects, phi, model.topic_word_)
    assert abs(found.estimate - (first[1::2].mean() - first[::2].mean())) < 2 * found.standard_error
    assert found.standard_error < 0.05


def test_the_design_follows_what_the_model_has_seen(texts):
    corpus = Corpus(texts, columns={"n": range(60)})
    model = LDA(3, random_state=0, n_jobs=1).fit(corpus[:40])
    for rows, design in ((slice(60), "refit"), (slice(30), "refit"), (slice(40, 60), "fixed")):
        effects = estimate_effects(model, corpus[rows], "n")
        assert effects.design == design
    assert "do not seem to be" in effects.notes[0]


@pytest.mark.parametrize("sampler", [AdmixtureChain, MixtureChain])
def test_the_chains_sample_the_enumerated_posterior(sampler):
    counts = canonical(csr_array(np.array([[2.0, 0, 1], [1, 1, 0], [0, 1, 0]])))
    even, shares = np.full((2, 3), 1 / 3), np.array([0.75, 0.25])
    chain = sampler(counts, even, shares, np.random.default_rng(0))
    chain._a, chain._b = 1.0, 0.5
    chain._set_prior()
    chain.restart()
    documents, words = chain.tiles.documents, counts.indices[chain.entries]
    prior = np.outer(1 + 0.5 * counts.sum(axis=0), chain.shares)
    is_mixture, states, logs = sampler is MixtureChain, [], []
    for state in map(np.array, product((0, 1), repeat=3 if is_mixture else 6)):
        topics, table, by_document = (
            state[documents] if is_mixture else state,
            prior.copy(),
            np.zeros((3, 2)),
        )
        np.add.at(table, (words, topics), 1)
        np.add.at(by_document, (documents, topics), 1)
        own = np.bincount(state, minlength=2) + 1 if is_mixture else by_document + chain.shares
        sizes = by_document.sum(axis=0) + np.ceil(prior.sum(axis=0))
        logs.append(gammaln(own).sum() + gammaln(table).sum() - gammaln(sizes).sum())
        states.append(topics)

    def features(topics):
        return np.column_stack([topics, topics[:, 1:] == topics[:, :1]])

    with ThreadPool(1) as workers:
        draws = np.array([chain.step(workers) or chain.topics.copy() for _ in range(6000)])
    batches = features(draws).reshape(30, 200, -1).mean(axis=1)
    gaps = np.abs(batches.mean(axis=0) - softmax(logs) @ features(np.array(states)))
    assert (gaps <= 4 * stats.sem(batches) + 1e-9).all()


def test_words_differ_only_where_they_were_planted():
    rng, side = np.random.default_rng(0), np.arange(6000) % 2
    phi = rng.dirichlet(np.full(60, 0.5), 2)
    other, word = phi.copy(), phi[0].argmax()
    other[0, word] *= 2
    other /= other.sum(axis=1, keepdims=True)
    theta = rng.gamma(np.where(side[:, None], [1.2, 0.4], [0.4, 1.2]))
    theta /= theta.sum(axis=1, keepdims=True)
    model = LDA.from_parameters(phi, 0.8)
    for second, expected in ((phi, []), (other, [str(word)])):
        counts = rng.multinomial(10, np.where(side[:, None], theta @ second, theta @ phi))
        table = estimate_effects(model, counts, "side", {"side": side}).words(0, "side").to_frame()
        assert table.query("group == 1 and q_value < 0.01").word.tolist() == expected
    best = table.query("group == 1").iloc[0]
    assert best.estimate == pytest.approx(other[0, word] - phi[0, word], rel=0.35)
