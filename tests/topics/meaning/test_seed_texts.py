import json

import numpy as np
import pytest

import latentia
from latentia import LDA, PLSA, LatentiaError, Mixture
from tests.topics.meaning.planted import planted

TEXTS, VECTORS, THEMES = planted(hint=0.7, length=10)
EXAMPLES = {
    name: [TEXTS[n] for n in np.flatnonzero(k == THEMES)[:3]]
    for name, k in {"sky": 2, "pets": 0}.items()
}


def quick(kind=LDA, **settings):
    return kind(3, n_init=1, random_state=0, **settings)


@pytest.mark.parametrize("vectors", [None, VECTORS], ids=["words", "embeddings"])
@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_examples_steer_and_name_their_topics(kind, vectors):
    model = quick(kind, seed_texts=EXAMPLES)
    found = model.fit_transform(TEXTS, embeddings=vectors).argmax(axis=1)
    assert model.topic_names_ == ["sky", "pets", None]
    assert np.mean(found == np.array([1, 2, 0])[THEMES]) > 0.95


def test_a_file_keeps_the_words_and_no_example(tmp_path):
    model = quick(seed_words={"money": ["bondba"]}, seed_texts=EXAMPLES).fit(TEXTS)
    model.save(tmp_path / "model")
    assert EXAMPLES["sky"][0].encode() not in (tmp_path / "model").read_bytes()
    loaded = latentia.load(tmp_path / "model")
    assert (model.seed_texts, loaded.seed_texts) == (EXAMPLES, None)
    assert list(loaded.seed_words) == loaded.topic_names_ == ["money", "sky", "pets"]
    assert {word[:4] for word in loaded.seed_words["sky"]} == {"moon"}
    assert np.array_equal(loaded.fit(TEXTS).topic_word_, model.topic_word_)


def test_a_choice_of_topics_starts_from_the_seeded_ones():
    chosen = latentia.choose_topics(quick(Mixture, seed_texts=EXAMPLES), TEXTS)
    assert chosen.topic_choice_[0]["n_topics"] == 2
    assert chosen.topic_names_[:2] == ["sky", "pets"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"seed_texts": "a sentence"}, "must give each topic's name"),
        ({"seed_texts": {"sky": [3]}}, "must give each topic's name"),
        ({"seed_texts": {"sky": []}}, "must give each topic's name"),
        ({"seed_texts": {"sky": "Astronomy"}}, "'sky' lead to no documents"),
        ({"seed_texts": EXAMPLES, "seed_words": [["bondba"]]}, "each list a name"),
    ],
)
def test_seeds_that_cannot_be_used_are_refused(settings, cause):
    with pytest.raises(LatentiaError, match=cause):
        quick(**settings).fit(TEXTS)


def test_the_command_reads_a_file_of_seed_texts(run, write, tmp_path):
    fit = "fit", "mixture", write("texts.txt", "\n".join(TEXTS)), "-o", tmp_path / "model"
    seeds = write("seeds.txt", "# Themes\r\nsky: About moonba: or moonce\r\n\r\nsky: moondi\r\n")
    printed = run(*fit, "--topics", 3, "--runs", 1, "--seed-texts", seeds, "--json")
    assert "The seed texts of 'sky' stand for moon" in printed.err
    assert json.loads(printed.out)["topics"][0]["name"] == "sky"
    assert "line 1" in run(*fit, "--seed-texts", write("bad.txt", "no name"), status=2).err
