"""Each check fires on a planted fault, and on no sound fit."""

import numpy as np
import pytest

import latentia
from latentia import LDA, PLSA, LatentiaWarning, Mixture
from tests.oracles import match, plant

SHAPES = {"long": (40, 2000), "usual": (600, 60), "short": (3000, 8)}


def found(model, documents=None):
    return {finding["check"]: finding["topics"] for finding in model.health(documents)}


def beside(counts, more):
    """The counts, with further words that only ``more`` has."""
    return np.hstack([counts, more])


def topic_of_last_words(model, n_words):
    return [int(model.topic_word_[:, -n_words:].sum(axis=1).argmax())]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("kind", "alpha"), [(LDA, 0.2), (PLSA, 0.2), (Mixture, 1e-4)])
def test_a_sound_fit_has_no_fault(kind, alpha, shape):
    phi, counts = plant(4, 300, *SHAPES[shape], alpha, seed=1)
    model = kind(4, random_state=0).fit(counts)
    assert match(phi, model.topic_word_)[1] < 0.2
    assert model.health() == []
    assert LDA.from_parameters(phi, alpha).health(counts) == []


def test_starved_topics_are_announced_although_the_fit_converges(tmp_path):
    _, counts = plant(3, 300, 300, 60, 0.1, seed=0)
    with pytest.warns(LatentiaWarning, match="starved topics: 1 of 4"):
        model = LDA(4, doc_topic_prior=[0.1, 0.1, 0.1, 1e-5], random_state=0).fit(counts)
    assert model.converged_
    assert found(model) == {"starved": [3]}
    model.save(tmp_path / "model")
    assert latentia.load(tmp_path / "model").health() == model.health()


def test_a_small_theme_is_not_starved():
    phi, counts = plant(4, 300, 1500, 60, [0.1, 0.1, 0.1, 0.01], seed=0)
    model = LDA(4, random_state=0).fit(counts)
    assert match(phi, model.topic_word_)[1] < 0.2
    assert model.fitted_topics().shares.min() < 0.2 / 4
    assert model.health() == []


def test_two_topics_of_one_theme_are_duplicates():
    phi, counts = plant(4, 300, 600, 60, 0.1, seed=0)
    twin = np.random.default_rng(0).dirichlet(1000 * phi[1] + 1e-3)
    model = LDA.from_parameters([*phi, twin], 0.1)
    assert found(model) == found(model, counts) == {"duplicate": [1, 4]}


def test_words_that_every_document_has_alike_are_background():
    _, counts = plant(4, 300, 600, 60, 0.1, seed=0)
    common = np.random.default_rng(0).multinomial(40, np.full(30, 1 / 30), len(counts))
    model = LDA(5, doc_topic_prior=[5] + [0.1] * 4, random_state=0).fit(beside(counts, common))
    assert found(model) == {"background": topic_of_last_words(model, 30)}


def test_a_topic_of_words_from_many_themes_is_incoherent():
    phi, counts = plant(12, 2000, 800, 60, 0.02, seed=0)
    model = LDA.from_parameters([phi[:8].mean(axis=0), *phi[8:]], [0.16] + [0.02] * 4)
    assert found(model, counts) == {"incoherent": [0]}


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_a_stray_document_is_named_as_the_owner_of_its_topic(kind):
    _, counts = plant(3, 300, 300, 60, 1e-4, seed=0)
    stray = np.zeros((300, 40), int)
    counts[17], stray[17] = 0, 60
    model = kind(4, random_state=0).fit(beside(counts, stray))
    assert found(model) == {"single_document": topic_of_last_words(model, 40)}
    assert "'18'" in model.health()[0]["message"]


def test_a_footer_is_boilerplate_in_memory_and_streamed(run, write, tmp_path):
    _, counts = plant(3, 300, 600, 40, 0.1, seed=0)
    footer = " unsubscribe newsletter confidential recipient disclaimer mailbox privileged sender"
    lines = [
        " ".join(f"w{word}" for word in np.repeat(np.arange(300), row)) + footer * (n % 3 == 0)
        for n, row in enumerate(counts)
    ]
    path = write("mail.txt", "\n".join(lines))
    run("shard", path, "-o", tmp_path / "shards")
    for source in (path, tmp_path / "shards"):
        printed = run("fit", "lda", source, "--topics", 4, "-o", tmp_path / "model").out
        (finding,) = latentia.load(tmp_path / "model").health()
        assert finding["check"] == "boilerplate"
        assert sum(word in finding["message"] for word in footer.split()) == 6
        assert finding["message"] in printed
