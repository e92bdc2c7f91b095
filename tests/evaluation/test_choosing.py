"""The number of topics is chosen by reliability first, and the choice says so."""

import io
import json

import numpy as np
import pytest

from latentia import LDA, PLSA, Mixture, choose_topics, load
from latentia.topics import choice
from tests.oracles import plant
from tests.topics.meaning.planted import N_THEMES, planted

pytestmark = pytest.mark.consensus

THEMES = [
    "invoice charged refund payment card bill price subscription fee receipt money bank",
    "password login account reset locked email code verification access username link expired",
    "delivery parcel package courier late tracking arrived shipping address driver box damaged",
    "app crash update screen freezes slow bug phone version install button error",
]
COMMON = "please help thanks today need problem time week hello service customer issue"


def messages(n, seed):
    rng = np.random.default_rng(seed)
    zipf = 1 / np.arange(1, 13)

    def drawn(words, size):
        return rng.choice(words.split(), size, p=zipf / zipf.sum()).tolist()

    return [" ".join(drawn(THEMES[row % 4], 3) + drawn(COMMON, 2)) for row in range(n)]


def trial(n_topics, perplexity, reliability, n_faulty=0, coherence=0.1, **flags):
    means = {"perplexity": perplexity, "reliability": reliability, "coherence": coherence}
    return {"n_topics": n_topics, "n_faulty": n_faulty, "within_noise": False} | means | flags


@pytest.mark.parametrize("kind", [LDA, Mixture])
def test_a_few_short_messages_get_their_four_themes(kind):
    model = choose_topics(kind(random_state=0), messages(150, seed=0))
    assert model.n_components == 4
    themes = model.transform(THEMES).argmax(axis=1)
    assert sorted(themes) == [0, 1, 2, 3]


@pytest.mark.slow
def test_surplus_topics_that_stay_empty_do_not_hide_the_true_number():
    counts = plant(6, 300, 300, 40, 0.1, seed=1)[1]
    assert choose_topics(LDA(random_state=0), counts).n_components == 6


@pytest.mark.parametrize("kind", [LDA, PLSA])
def test_documents_that_are_all_alike_get_a_choice_that_is_called_weak(kind):
    counts = np.random.default_rng(0).multinomial(20, np.full(40, 1 / 40), 100)
    model = choose_topics(kind(random_state=0), counts, [1, 2, 4])
    assert model.n_components == 1
    assert "weak. More topics predict no better" in choice.grounds(model.topic_choice_, 1)


def test_a_better_likelihood_does_not_buy_topics_that_do_not_come_back():
    trials = [
        trial(10, 900, 0.95),
        trial(20, 800, 0.85, 5),
        trial(40, 750, 0.85, 11),
        trial(80, 700, 0.79, within_noise=True),
    ]
    assert choice.candidates(trials) == [10, 20]
    assert choice.grounds(trials, 20).endswith("Likelihood alone would favour 80.")
    assert choice.candidates([trial(2, 9, 0.5), trial(4, 9, 0.75), trial(8, 8, 0.6)]) == [4]


def test_topics_that_come_back_because_they_have_memorised_the_documents_are_not_chosen():
    model = choose_topics(PLSA(random_state=0), messages(200, seed=0), [2, 4, 12])
    assert model.n_components == 4
    assert [row["overfits"] for row in model.topic_choice_] == [False, False, True]
    assert choice.candidates([trial(2, 9, 0.7), trial(8, 20, 0.9, overfits=True)]) == [2]


def test_a_better_likelihood_does_not_buy_topics_that_read_worse():
    coherences = {5: 0.0, 10: 0.03, 20: 0.015, 40: 0.005}
    trials = [trial(k, 900 - k, 0.9, 0, x, coherence_error=0.01) for k, x in coherences.items()]
    assert choice.candidates(trials) == [5, 10, 20]


def test_a_tie_in_likelihood_goes_to_reliability_and_then_to_coherence():
    assert choice.preferred([trial(2, 9, 0.85, 0, 0.3), trial(4, 9, 0.95, 0, 0.1)]) == 4
    assert choice.preferred([trial(2, 9, 1.0, 0, 0.1), trial(4, 9, 0.99, 0, 0.3)]) == 4
    near = trial(5, 9, 1.0, 0, 0.12, coherence_error=0.03)
    assert choice.preferred([trial(4, 9, 1.0, 0, 0.1), near]) == 4
    assert choice.preferred([trial(2, 9, None, 0, 0.1), trial(4, 9, None, 0, 0.3)]) == 2


def test_exclusivity_is_a_topics_share_of_its_likeliest_words():
    topics = PLSA.from_parameters([[0.6, 0.3, 0.1], [0.2, 0.1, 0.7]]).fitted_topics()
    np.testing.assert_allclose(topics.exclusivity(2), [3 / 4, (7 / 8 + 1 / 4) / 2])


@pytest.mark.parametrize("runs", ["auto", "1"])
def test_the_table_and_the_plot_have_every_measure_and_the_grounds(run, write, tmp_path, runs):
    posts, path = write("posts.txt", "\n".join(messages(200, seed=1))), tmp_path / "model"
    out = run("fit", "mixture", posts, "-o", path, "--topics", "2,4,8", "--runs", runs).out
    measures = ["Reliability"] * (runs == "auto") + ["Coherence (NPMI)", "Exclusivity"]
    assert all(name in out for name in measures)
    grounds = "first on topics that come back" if runs == "auto" else "on likelihood alone"
    assert f"The choice of 4 rests {grounds}" in " ".join(out.split())
    shown = json.loads(run("show", path, "--json").out)
    assert grounds in shown["topic_choice_grounds"]
    figure = load(path).plot_topic_choice()
    figure.savefig(io.BytesIO(), format="pdf")
    assert [axes.get_ylabel() for axes in figure.axes[1:]] == measures
    drawn = figure.axes[-1].lines[0].get_ydata()
    assert drawn == pytest.approx([row["exclusivity"] for row in shown["topic_choice"]])


def test_the_choice_takes_embeddings():
    texts, vectors, _ = planted(hint=0.6)
    model = choose_topics(LDA(random_state=0), texts, [2, N_THEMES, 8], embeddings=vectors)
    assert (model.n_components, model.takes_embeddings) == (N_THEMES, True)
