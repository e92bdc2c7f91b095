"""The tree of topics, and their correlations."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from latentia import LDA, PLSA, LatentiaError, Mixture, Unigram
from tests.oracles import plant

WORDS = ["cat", "dog", "bond", "moon"]
PURE = PLSA.from_parameters(np.eye(4), WORDS)
#: Cats and dogs share their documents, and no word.
TEXTS = ["cat dog", "cat dog dog", "cat cat dog", "bond", "bond moon", "moon", "bond bond"]


def test_correlations_are_those_of_the_weights_of_documents_with_a_word():
    found = PURE.topic_correlations([*TEXTS, "", "zebra"])
    expected = np.corrcoef(PURE.transform(TEXTS).T)
    np.testing.assert_allclose(found["correlations"], expected, atol=1e-12)
    pairs = found.to_frame().set_index(["topic", "other"]).correlation
    assert (len(pairs), pairs[1, 3]) == (6, pytest.approx(expected[1, 3]))


def test_too_few_documents_give_no_correlation_and_a_constant_topic_has_none():
    with pytest.raises(LatentiaError, match="at least 3 documents"):
        PURE.topic_correlations(["cat", "dog", ""])
    alone = Unigram().fit(TEXTS)
    assert np.isnan(alone.topic_correlations(TEXTS)["correlations"]).all()
    assert (alone.topic_tree(TEXTS).suggested, len(alone.topic_tree().to_frame())) == ([], 0)


def test_shared_documents_join_topics_that_have_no_word_in_common():
    assert PURE.topic_tree().suggested == []
    tree = PURE.topic_tree(TEXTS)
    assert tree.suggested == [[0, 1]]
    first = tree.to_frame().iloc[0]
    correlation = np.corrcoef(PURE.transform(TEXTS).T)[0, 1]
    assert [first.overlap, first.similarity] == pytest.approx([0, correlation], abs=1e-6)
    assert PURE.edit(merge=tree.suggested).topic_tree(TEXTS).suggested == []


def test_words_that_every_topic_has_make_no_two_alike():
    topics = np.hstack([np.full((4, 1), 0.9), 0.1 * np.eye(4)])
    assert PLSA.from_parameters(topics).topic_tree().to_frame().similarity.max() < 1e-6


@pytest.mark.parametrize(("kind", "alpha"), [(PLSA, 0.1), (Mixture, 0.001)])
def test_the_suggested_merges_undo_the_splitting_of_planted_topics(kind, alpha):
    truth, counts = plant(5, 400, 600, 60, alpha, seed=0)
    assert kind(5, random_state=0).fit(counts).topic_tree(counts).suggested == []
    split = kind(7, random_state=0).fit(counts)
    planted = (np.sqrt(split.topic_word_) @ np.sqrt(truth).T).argmax(axis=1)
    suggested = split.topic_tree(counts).suggested
    assert suggested
    assert all(len(set(planted[group])) == 1 for group in suggested)


def test_a_topic_that_is_set_aside_is_left_out_and_the_rest_keep_their_numbers():
    model = PLSA.from_parameters([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]])
    assert model.topic_tree().suggested == [[0, 1, 4]]
    tree = model.edit(set_aside=[1], names={4: r"$\bad$"}).topic_tree()
    assert (tree.suggested, sorted(tree.leaves)) == ([[0, 4]], [0, 2, 3, 4])
    figure = tree.plot()
    figure.savefig(io.BytesIO(), format="pdf")
    assert r"4: $\bad$" in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    joins = [line.get_xdata()[1] for line in figure.axes[0].lines]
    assert joins == tree.to_frame().similarity.tolist()


def test_the_command_suggests_merges_and_writes_the_correlations(run, write, tmp_path):
    posts = write("posts.txt", "\n".join(TEXTS))
    model, table, picture = (tmp_path / name for name in ("model", "pairs.csv", "tree.svg"))
    LDA.from_parameters(np.eye(4), 0.01, WORDS).save(model)
    assert "words alone, no topics" in run("tree", model).out
    printed = run("tree", model, posts, "--correlations", table, "--plot", picture).out
    assert "one theme each: 0 + 1." in printed
    shown = json.loads(run("tree", model, posts, "--json").out)
    assert shown["suggested"] == [[0, 1]]
    assert pd.read_csv(table).correlation[0] == pytest.approx(shown["correlations"][0][1])
    assert "<svg" in picture.read_text()
    assert "needs documents" in run("tree", model, "--correlations", table, status=2).err
