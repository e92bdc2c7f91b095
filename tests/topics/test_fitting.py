import math
from collections import Counter

import numpy as np
import pytest

import latentia
from latentia import LDA, PLSA, LatentiaError, LatentiaWarning, Mixture, Unigram, log_likelihood
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import as_counts
from latentia.topics.fitting.loop import FitContext
from latentia.topics.fitting.steering import Steering
from latentia.topics.plsa.em import PlsaEM
from tests.oracles import best_weights, match, plant


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.consensus), 1, 2])
@pytest.mark.parametrize(("kind", "alpha"), [(LDA, 0.1), (PLSA, 0.1), (Mixture, 1e-4)])
def test_planted_topics_are_recovered(kind, alpha, seed):
    phi, counts = plant(10, 500, 2000, 80, alpha, seed)
    assert match(phi, kind(10, random_state=seed).fit(counts).topic_word_)[1] < 0.1


@pytest.mark.consensus
def test_lda_recovers_overlapping_bars():
    bars = np.vstack([np.kron(np.eye(5), np.ones(5)), np.kron(np.ones(5), np.eye(5))]) / 5
    rng = np.random.default_rng(0)
    counts = rng.multinomial(100, rng.dirichlet(np.ones(10), 2000) @ bars)
    assert match(bars, LDA(10, random_state=0).fit(counts).topic_word_)[1] < 0.1


def test_lda_learns_both_priors():
    alpha = np.array([0.05, 0.1, 0.2, 0.4])
    phi, counts = plant(4, 1000, 3000, 60, alpha, seed=0)
    model = LDA(4, random_state=0).fit(counts)
    partners, _ = match(phi, model.topic_word_)
    np.testing.assert_allclose(model.doc_topic_prior_[partners], alpha, rtol=0.15)
    assert model.topic_word_prior_ == pytest.approx(0.05, rel=0.15)


def test_fixed_priors_stay_fixed(texts):
    model = LDA(2, doc_topic_prior=[0.1, 0.7], topic_word_prior=0.3).fit(texts).partial_fit(texts)
    assert (model.doc_topic_prior_.tolist(), model.topic_word_prior_) == ([0.1, 0.7], 0.3)
    for prior in (0, -1, [1, 2, 3], np.nan, "auto"):
        with pytest.raises(LatentiaError, match="doc_topic_prior"):
            LDA(2, doc_topic_prior=prior).fit(texts)


def test_one_topic_is_the_smoothed_word_frequencies():
    counts = [[3, 0, 1], [2, 0, 2]]
    for model in (
        Unigram(smoothing=0.5),
        Mixture(1, smoothing=0.5),
        PLSA(1, smoothing=0.5),
        LDA(1, topic_word_prior=0.5),
    ):
        np.testing.assert_allclose(
            model.fit(counts).topic_word_, [[5.5 / 9.5, 0.5 / 9.5, 3.5 / 9.5]], rtol=1e-5
        )


def test_lda_completes_short_documents_better_than_unsmoothed_folding_in():
    _, counts = plant(10, 300, 4000, 8, 0.2, seed=0)
    lda = LDA(10, random_state=0).fit(counts[:3000])
    smoothed, folded = (
        log_likelihood(model, counts[3000:], "document_completion")
        for model in (lda, PLSA.from_parameters(lda.topic_word_))
    )
    assert smoothed.event == folded.event
    gains = smoothed.per_document - folded.per_document
    assert gains.mean() > 4 * gains.std() / math.sqrt(len(gains))


def test_partial_fit_comes_close_to_one_fit_of_everything(tmp_path):
    _, counts = plant(5, 800, 2300, 40, 0.2, seed=0)
    batches, test = np.split(counts[:2000], 10), counts[2000:]
    model = LDA(5, random_state=0).partial_fit(batches[0])
    first = model.score(test)
    for batch in batches[1:]:
        model.save(tmp_path / "before")
        model.partial_fit(batch)
    whole = LDA(5, random_state=0).fit(counts[:2000]).score(test)
    assert model.score(test) - first > 0.75 * (whole - first) > 0
    resumed = latentia.load(tmp_path / "before").partial_fit(batches[-1])
    np.testing.assert_array_equal(resumed.topic_word_, model.topic_word_)


def test_partial_fit_says_what_it_cannot_use(texts):
    model = LDA(3).partial_fit(texts)
    before = model.topic_word_.copy()
    with pytest.warns(LatentiaWarning, match="Left out 2 tokens"):
        model.partial_fit(["zebra yak"])
    np.testing.assert_array_equal(model.topic_word_, before)
    with pytest.raises(LatentiaError, match="n_components has changed"):
        model.set_params(n_components=4).partial_fit(texts)
    with pytest.raises(LatentiaError, match="made from parameters"):
        LDA.from_parameters([[0.5, 0.5]], 1).partial_fit([[1, 1]])


def test_a_plsa_step_matches_its_numpy_twin():
    counts = np.random.default_rng(0).poisson(1.0, (30, 25)).astype(float)
    rng = np.random.default_rng(0)
    context = FitContext(None, rng, workers := ThreadPool(2), None)
    steering = Steering(as_counts(counts), [], workers)
    training = PlsaEM(as_counts(counts), 15, (0.3, 0.2), context, steering)
    width = training.n_topics
    theta, phi = (
        training.doc_topic[:, :width].astype(float),
        training.word_topic[:, :width].T.astype(float),
    )
    theta = theta * (counts / (theta @ phi) @ phi.T) + 0.2
    theta /= theta.sum(axis=1, keepdims=True)
    phi = phi * (theta.T @ (counts / (theta @ phi))) + 0.3
    phi /= phi.sum(axis=1, keepdims=True)
    total = (
        (counts * np.log(theta @ phi)).sum() + 0.3 * np.log(phi).sum() + 0.2 * np.log(theta).sum()
    )
    with workers:
        training.step()
        assert training.objective() == pytest.approx(total / counts.sum(), rel=1e-5)
    np.testing.assert_allclose(training.doc_topic[:, :width], theta, rtol=1e-4)
    np.testing.assert_allclose(training.word_topic[:, :width].T, phi, rtol=1e-4)


@pytest.mark.parametrize("kind", [PLSA, Mixture])
@pytest.mark.parametrize("smoothing", [0, 0.5])
def test_em_never_lowers_its_objective(kind, smoothing):
    _, counts = plant(8, 100, 300, 10, 0.5, seed=0)
    model = kind(5, smoothing=smoothing, max_iter=120, tol=0, random_state=0).fit(counts)
    rises = np.diff([value for _, value in model.fit_record.objective])
    assert rises.min() > -1e-6
    assert rises.sum() > 1e-4


@pytest.mark.parametrize("kind", [PLSA, Mixture])
def test_smoothing_curbs_overfitting(kind):
    _, counts = plant(5, 500, 300, 30, 0.2, seed=0)
    smoothed, plain = (kind(10, smoothing=s, random_state=0).fit(counts[:100]) for s in (0.05, 0))
    assert smoothed.score(counts[100:]) > plain.score(counts[100:])


def test_folding_in_finds_the_most_probable_weights():
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(np.ones(12), 3)
    counts = rng.multinomial(200, rng.dirichlet(np.ones(3), 5) @ phi)
    expected = [best_weights(row, phi)[0] for row in counts]
    np.testing.assert_allclose(PLSA.from_parameters(phi).transform(counts), expected, atol=1e-3)


PHI = [[0.9, 0.1, 0.0], [0.1, 0.3, 0.6]]


@pytest.mark.parametrize(
    "model",
    [
        LDA.from_parameters(PHI, [0.3, 0.8], "abc"),
        Mixture.from_parameters(PHI, [0.3, 0.7]),
        Unigram().fit([["a", "a", "b"]]),
    ],
)
def test_samples_come_as_often_as_their_exact_probability(model):
    drawn = Counter(map(tuple, model.sample(20_000, length=2, random_state=0)))
    expected = 20_000 * np.exp(log_likelihood(model, list(drawn), "exact").per_document)
    assert expected.sum() == pytest.approx(20_000)
    assert np.abs((list(drawn.values()) - expected) / np.sqrt(expected)).max() < 4


def test_samples_are_as_long_as_the_training_documents_and_plsa_has_none(texts):
    assert list(map(len, LDA(3).fit(texts).sample(2))) == [12, 12]
    with pytest.raises(LatentiaError, match="cannot draw a new document"):
        PLSA(3).fit(texts).sample()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0.5, 0.6]], [1]), "sum to 1"),
        (([[1.5, -0.5]], [1]), "not negative"),
        (([0.5, 0.5], [1]), "2D"),
        ((PHI, [0.2, 0.3, 0.5]), "2 topics"),
        ((PHI, [0.5, 0.5], "aab"), "distinct"),
    ],
)
@pytest.mark.parametrize("kind", [LDA, Mixture])
def test_bad_parameters_are_refused(kind, arguments, message):
    with pytest.raises(LatentiaError, match=message):
        kind.from_parameters(*arguments)
