"""Defaults that follow the corpus's shape: priors, revival, the background and seed words."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

import latentia
from latentia import LDA, PLSA, LatentiaError, Mixture, log_likelihood
from latentia.text.counts import as_counts
from latentia.topics.fitting import background, revival
from tests.conftest import THEMES
from tests.oracles import match, plant


def zipfian(n_topics, n_words, n_documents, length, alpha, seed, spread=1.5):
    """Like real text: the topics share their common words, and most words are rare."""
    rng = np.random.default_rng(seed)
    phi = softmax(spread * rng.normal(size=(n_topics, n_words)) - np.log1p(range(n_words)), axis=1)
    theta = rng.dirichlet(np.full(n_topics, alpha), n_documents)
    return phi, theta, rng.multinomial(length, theta @ phi)


@pytest.mark.parametrize(("n_documents", "length"), [(30, 2000), (300, 10), (3000, 6)])
@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_no_shape_of_corpus_starves_topics(kind, n_documents, length):
    _, _, counts = zipfian(12, 4000, n_documents, length, 0.3, seed=0)
    shares = kind(10, random_state=0).fit(counts[:, counts.any(axis=0)]).fitted_topics().shares
    assert (shares < 0.02).sum() <= 1


def test_a_topic_of_two_themes_is_split_between_them_and_one_of_a_single_theme_is_not():
    rng = np.random.default_rng(0)
    phi, theme = rng.dirichlet(np.full(200, 0.1), 2), np.arange(200) % 2
    moved = revival.bisect(as_counts(rng.multinomial(30, phi[theme])), rng)
    assert abs(np.mean(moved == theme) - 0.5) > 0.48
    assert not revival.bisect(as_counts(rng.multinomial(30, phi[0], 200)), rng).any()


@pytest.mark.parametrize(("size", "early", "at_end"), [(0.19, 1, 1), (0.23, 1, 0), (0.27, 0, 0)])
def test_a_fit_that_is_ending_is_prolonged_only_for_a_starved_topic(size, early, at_end):
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(np.full(200, 0.1), 2)
    counts, doc_topic = as_counts(rng.multinomial(30, phi[np.arange(200) % 2])), np.zeros((200, 2))
    doc_topic[0, 0], doc_topic[1:, 1] = 100 * size, 100 * (2 - size) / 199
    task = counts, doc_topic, lambda topics: phi[topics], lambda _: counts, 0
    assert [len(revival.splits(*task, is_ending)) for is_ending in (False, True)] == [early, at_end]


@pytest.mark.consensus
@pytest.mark.parametrize(("kind", "n_init"), [(LDA, 1), (LDA, "auto"), (PLSA, 1), (Mixture, 1)])
def test_a_topic_emptied_during_the_fit_is_revived(kind, n_init, monkeypatch):
    phi, counts = plant(4, 300, 800, 40, 1e-4, seed=0)
    module = latentia.topics.lda.gibbs if kind is LDA else latentia.topics.fitting.steering
    merge = module.merge

    def one_merge_too_many(doc_topic, word_topic, n_kept, *rest):
        return merge(doc_topic, word_topic, n_kept - 1, *rest)

    monkeypatch.setattr(module, "merge", one_merge_too_many)
    assert match(phi, kind(4, n_init=n_init, random_state=0).fit(counts).topic_word_)[1] < 0.15


def test_the_m_step_beside_a_background_is_the_maximum_that_an_optimiser_finds():
    rng = np.random.default_rng(0)
    counts, shared = rng.poisson(3, (6, 2)) * [1.0, 10.0], 0.6 * rng.dirichlet(np.ones(6))
    for column, row in zip(counts.T, background.maximise(counts, 0.3, shared), strict=True):

        def loss(x, column=column):
            own = 0.4 * softmax(x)
            return -column @ np.log(shared + own) - 0.3 * np.log(own).sum()

        best = minimize(loss, np.zeros(6), method="BFGS", tol=1e-10).x
        np.testing.assert_allclose(row, shared + 0.4 * softmax(best), atol=1e-5)


def test_a_background_takes_the_common_words_and_leaves_an_exact_likelihood(tmp_path):
    rng = np.random.default_rng(0)
    own, common = np.kron(np.eye(3), np.ones(10)) / 10, np.ones(3) / 3
    phi = np.hstack([0.4 * own, np.tile(0.6 * common, (3, 1))])
    counts = rng.multinomial(8, phi[np.arange(900) % 3])
    plain, model = (Mixture(3, background=b, random_state=0).fit(counts) for b in (None, 0.8))
    assert {words[0] for words in plain.top_words(1)} <= {"30", "31", "32"}
    assert not {words[0] for words in model.top_words(1)} & {"30", "31", "32"}
    assert model.background_.sum() == pytest.approx(0.8)
    pairs = (np.eye(33)[:, None] + np.eye(33)).reshape(-1, 33)
    assert np.exp(log_likelihood(model, pairs).per_document).sum() == pytest.approx(1)
    model.save(tmp_path / "model")
    assert latentia.load(tmp_path / "model").top_words() == model.top_words()
    with pytest.raises(LatentiaError, match="background"):
        Mixture(3, background=1).fit(counts)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("kind", [PLSA, Mixture])
def test_seed_words_place_and_name_topics(kind, streamed, texts, write, run, tmp_path):
    source = write("texts.txt", "\n".join(texts))
    if streamed:
        run("shard", source, "-o", source := tmp_path / "shards")
    seeds = write("seeds.txt", "space: orbit\nmoney: bank loan\n")
    run("fit", kind.kind, source, "--topics", 3, "--seed-words", seeds, "-o", tmp_path / "model")
    model = latentia.load(tmp_path / "model")
    assert model.topic_names_ == ["space", "money", None]
    assert list(map(set, model.top_words(6))) == [{*THEMES[k]} for k in ("space", "money", "pets")]
    seeded = model.topic_word_[0, list(model.vocabulary_).index("orbit")]
    assert seeded == pytest.approx(" ".join(texts).count("orbit") / 240, abs=0.005)


@pytest.mark.parametrize(
    ("kind", "repeats", "advised"),
    [("lda", 1, "fit mixture"), ("lda", 8, None), ("mixture", 8, "fit lda"), ("mixture", 1, None)],
)
def test_fit_says_when_another_model_suits_the_documents(kind, repeats, advised, texts, write, run):
    path = write("texts.txt", "\n".join(text * repeats for text in texts))
    notes = run("fit", kind, path, "--topics", 3, "-o", path.with_name("model")).err
    assert advised in notes if advised else "suit" not in notes


@pytest.mark.parametrize("as_matrix", [False, True])
def test_copies_do_not_leak_into_the_choice_of_topics(as_matrix):
    _, counts = plant(2, 400, 40, 30, 1e-4, seed=0)
    copies = np.repeat(counts, 8, axis=0)
    data = copies if as_matrix else [[f"w{w}" for w in np.repeat(range(400), r)] for r in copies]
    model = Mixture(smoothing=0.01, random_state=0)
    assert latentia.choose_topics(model, data, [2, 40]).n_components == 2
