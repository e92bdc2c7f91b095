"""Right seed words do no harm, a rare theme keeps its topic, and no name outlives its theme."""

import numpy as np
import pytest

import latentia
from latentia import LDA, PLSA, Corpus, Mixture
from latentia.core.storage import checkpoint, migrations, model_file
from latentia.topics.fitting import pilot, steering
from latentia.topics.lda import gibbs
from tests.checkpoints import counting_steps
from tests.topics.seeded_corpora import Shape, distances, error, mass, with_rare_theme, with_strays

SHAPES = {
    "mixed": Shape(4, 400, 100, alpha=2.0),  # every document has much of every theme
    "short": Shape(6, 2000, 8),
    "long": Shape(5, 60, 600),
    "many": Shape(20, 600, 40, alpha=0.05),
    "skewed": Shape(6, 600, skew=0.6),
    "overlapping": Shape(6, overlap=0.6),
    "rare-words": Shape(ranks=(30, 31)),
    "some-seeded": Shape(8, 600, skew=0.75, overlap=0.3, ranks=(0, 1, 2, 3, 4), n_seeded=3),
}
IN_MEMORY = ["lda", "sparse", "plsa", "mixture"]
STREAMED = ["streamed-lda", "streamed-plsa", "streamed-mixture"]
RARE = {"rare": ["rare0", "rare1"]}


class Way:
    """One of the algorithms, made to run on a small corpus."""

    def __init__(self, name, folder):
        self.kind = {"plsa": PLSA, "mixture": Mixture}.get(name.removeprefix("streamed-"), LDA)
        self.streams, self._folder = name in STREAMED, folder

    def draw(self, shape, seed):
        return shape.draw(seed, one_theme=self.kind is Mixture)

    def corpus(self, documents):
        if not self.streams:
            return Corpus(documents)
        path = self._folder / f"shards{len(list(self._folder.iterdir()))}"
        latentia.shard_corpus(documents, path)
        return latentia.read_corpus(path)

    def fit(self, corpus, n_topics, seeds, seed=0, **how):
        return self.kind(n_topics, seed_words=seeds, random_state=seed, n_jobs=1).fit(corpus, **how)


@pytest.fixture
def way(request, tmp_path, monkeypatch):
    monkeypatch.setattr(pilot, "_MIN_PILOT", 10_000)
    if request.param == "sparse":
        monkeypatch.setattr(gibbs, "_SPARSE_FROM", 1)
    return Way(request.param, tmp_path)


def each_way(names=IN_MEMORY + STREAMED):
    return pytest.mark.parametrize("way", names, indirect=True)


def check_no_worse(way, shape, n_runs):
    errors = []
    for seed in range(n_runs):
        phi, words, documents = way.draw(shape, seed)
        corpus = way.corpus(documents)
        free, seeded = (way.fit(corpus, shape.n_themes, s, seed) for s in (None, shape.seeds()))
        errors.append([error(free, phi, words), error(seeded, phi, words)])
        nearest = distances(seeded, phi, words).argmin(axis=0)
        for topic, name in enumerate(shape.seeds()):
            assert seeded.topic_names_[topic] == name == f"t{nearest[topic]}"
    without, with_seeds = np.transpose(errors)
    # Three standard errors of the unseeded mean, and the 0.01 by which one chain's means differ.
    assert with_seeds.mean() < without.mean() + 3 * without.std(ddof=1) / n_runs**0.5 + 0.01


@each_way()
def test_frequent_seed_words_leave_equal_topics_as_they_are(way):
    check_no_worse(way, SHAPES["mixed"], n_runs=2)


@pytest.mark.slow
@each_way()
@pytest.mark.parametrize("shape", [name for name in SHAPES if name != "mixed"])
def test_right_seeds_recover_topics_no_worse_than_none(way, shape):
    check_no_worse(way, SHAPES[shape], n_runs=3)


@each_way()
@pytest.mark.parametrize("n_topics", [4, 5])
def test_a_rare_theme_keeps_a_small_topic_with_or_without_one_to_spare(way, n_topics):
    phi, words, documents = way.draw(Shape(4, 800, 40), 0)
    model = way.fit(way.corpus(with_rare_theme(documents, 16, 0.8, 0)), n_topics, RARE)
    assert model.topic_names_[0] == "rare"
    assert model.fitted_topics().shares[0] == pytest.approx(0.02 * 0.8, abs=0.008)
    assert mass(model, 0, "rare") > 0.5
    if n_topics == 5:
        assert error(model, phi, words) < 0.08


@each_way()
@pytest.mark.parametrize(("n_tokens", "why"), [(4, "too few documents"), (60, "not named 'rare'")])
def test_words_of_no_theme_name_nothing_and_cost_no_topic(way, n_tokens, why):
    phi, words, documents = way.draw(Shape(4, 600, 40), 0)
    model = way.fit(way.corpus(with_strays(documents, RARE["rare"], n_tokens, 0)), 4, RARE)
    assert model.topic_names_ == [None] * 4
    (finding,) = model.health()
    assert (finding["check"], finding["topics"]) == ("seed_words", [0])
    assert why in finding["message"]
    assert error(model, phi, words) < 0.08


@pytest.mark.slow
@each_way()
@pytest.mark.parametrize("shape", ["short", "long", "overlapping"])
def test_a_rare_or_absent_theme_never_names_a_large_topic(way, shape):
    shape = SHAPES[shape]
    documents, n_rare = way.draw(shape, 1)[2], max(3, shape.n_documents // 40)
    for texts in (
        with_rare_theme(documents, n_rare, 0.7, 1),
        with_rare_theme(documents, n_rare, 0.15, 1),
        with_strays(documents, RARE["rare"], 30, 1),
    ):
        model = way.fit(way.corpus(texts), shape.n_themes, RARE)
        if model.topic_names_[0]:
            assert model.fitted_topics().shares[0] < 0.5 / shape.n_themes
            assert {*RARE["rare"]} & {*model.top_words(10)[0]}
        else:
            assert model.health()[0]["check"] == "seed_words"


def test_two_lists_for_one_theme_name_one_topic():
    phi, words, documents = Shape(4).draw(0)
    seeds = {"one": ["t0w0", "t0w1"], "other": ["t0w2", "t0w3"]}
    model = LDA(4, seed_words=seeds, random_state=0).fit(documents)
    assert sum(map(bool, model.topic_names_)) == 1
    assert error(model, phi, words) < 0.08


@pytest.fixture
def _always_confined(monkeypatch):
    """Plant every seeded topic at the first look, and confine it at once."""
    monkeypatch.setattr(steering, "_CONFINED", 1)
    monkeypatch.setattr(steering.Placing, "could_be_closer", lambda self, topic: True)
    monkeypatch.setattr(steering.Placing, "has_own_theme", lambda self: True)


@each_way()
@pytest.mark.usefixtures("_always_confined")
def test_a_confined_topic_has_no_token_outside_its_seeds_documents(way):
    documents = way.draw(Shape(3, 600, 30), 0)[2]
    inside = np.mean(["t0w9" in tokens for tokens in documents])
    model = way.fit(way.corpus(documents), 3, {"part": ["t0w9"]})
    assert inside < 0.2  # where the whole theme has a third
    assert inside / 4 < model.fitted_topics().shares[0] <= inside + 1e-6


@each_way()
@pytest.mark.usefixtures("_always_confined")
def test_a_fit_resumes_with_its_confined_topic(way, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    task = way.corpus(way.draw(Shape(3, 600, 20), 0)[2]), 3, {"part": ["t0w9"]}
    with counting_steps() as steps:
        unbroken = way.fit(*task)
    with counting_steps(kill_after=len(steps) - 1), pytest.raises(SystemExit):
        way.fit(*task, checkpoint=tmp_path / "checkpoint")
    resumed = way.fit(*task, checkpoint=tmp_path / "checkpoint", resume=True)
    np.testing.assert_array_equal(resumed.topic_word_, unbroken.topic_word_)


@pytest.fixture(scope="module")
def documents():
    return with_strays(Shape(3, 300, 40).draw(0)[2], RARE["rare"], 4, 0)


@pytest.fixture
def half_named(documents):
    return LDA(3, seed_words={**RARE, "kept": ["t1w0"]}, random_state=0).fit(documents)


def test_a_lost_name_is_in_no_output(half_named, documents, write, run, tmp_path):
    half_named.save(path := tmp_path / "model")
    assert latentia.load(path).topic_names_ == [None, "kept", None]
    shown = " ".join(run("show", path).out.split())
    assert "kept: " in shown
    assert "rare: " not in shown
    assert "so it is not named 'rare'" in shown
    run("edit", path, "-o", edited := tmp_path / "edited", "--name", "2=other")
    texts = write("texts.txt", "\n".join(map(" ".join, documents)))
    run("infer", edited, texts, "-o", table := tmp_path / "weights.csv")
    assert "topic_0,kept,other" in table.read_text().splitlines()[0]


def test_an_edit_that_deals_with_the_topic_ends_the_finding(half_named):
    assert [f["topics"] for f in half_named.edit(merge=[1, 2]).health()] == [[0]]
    for change in {"names": {0: "mine"}}, {"set_aside": [0]}, {"merge": [0, 2]}:
        assert "seed_words" not in [f["check"] for f in half_named.edit(**change).health()]


def test_names_are_those_of_the_fit_whatever_the_setting_becomes(half_named, tmp_path):
    half_named.set_params(seed_words={"new": ["t2w0"]}).save(tmp_path / "model")
    assert latentia.load(tmp_path / "model").topic_names_ == [None, "kept", None]


def test_a_file_without_a_verdict_loses_only_the_names_that_its_words_refute(half_named, tmp_path):
    half_named.save(path := tmp_path / "model")
    stored = model_file.read(path)
    del stored.state["seeded"]
    stored.state.update(migrations._unchecked_seeds(stored))
    model_file.write(path, stored)
    assert latentia.load(path).topic_names_ == [None, "kept", None]


def test_a_seeded_topic_that_a_refit_moves_has_no_name_in_the_effects():
    texts = with_rare_theme(Shape(5, 400, 40).draw(0, one_theme=True)[2], 4, 0.5, 0)
    corpus = Corpus(texts, columns={"side": ["a", "b"] * 200})
    model = Mixture(5, seed_words={**RARE, "kept": ["t1w0"]}, n_init=1, random_state=0).fit(corpus)
    assert model.topic_names_[:2] == ["rare", "kept"]
    with pytest.warns(latentia.LatentiaWarning) as caught:
        effects = latentia.estimate_effects(model, corpus, "side", random_state=0)
    assert any("seed words" in str(warning.message) for warning in caught)
    assert set(effects.to_frame()["name"].dropna()) == {"kept"}


@pytest.mark.filterwarnings("ignore:Left out the seed words")
@pytest.mark.parametrize("length", [8, 12])
def test_a_theme_of_five_short_documents_never_names_a_topic_of_mostly_others(length):
    words = np.array([[f"t{theme}w{rank}" for rank in range(30)] for theme in range(5)])
    zipf = 1 / np.arange(1, 31) / np.sum(1 / np.arange(1, 31))
    shares = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        weights = np.c_[rng.dirichlet([0.1] * 4, 400), np.zeros(400)]
        weights[:5] = 0.2 * weights[:5] + [0, 0, 0, 0, 0.8]
        texts = [
            words[rng.choice(5, length, p=row), rng.choice(30, length, p=zipf)].tolist()
            for row in weights
        ]
        model = Mixture(4, seed_words={"rare": words[4, :3].tolist()}, random_state=0).fit(texts)
        if model.topic_names_[0]:
            shares.append(model.to_frame().share[0])
    assert len(shares) >= 3
    assert max(shares) <= 2 * 5 / 400  # its own documents make up half of it, or more
