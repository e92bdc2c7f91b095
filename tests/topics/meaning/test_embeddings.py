import json
import pickle
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import latentia
from latentia import LDA, PLSA, Corpus, LatentiaError, LatentiaWarning, Mixture, Unigram
from latentia.core.arrays import unit_rows
from latentia.core.storage import model_file
from latentia.topics.meaning.anchors import MIN_MEMBERS, Anchors
from latentia.topics.meaning.layout import laid_out
from tests.topics.meaning.planted import N_THEMES, agreement, planted

TEXTS, VECTORS, THEMES = planted()
NEW_TEXTS, NEW_VECTORS, NEW_THEMES = planted(60, seed=1)


def quick(kind=LDA, n_topics=N_THEMES, **settings):
    return kind(n_topics, **{"n_init": 1, "random_state": 0, "n_jobs": 1} | settings)


@pytest.fixture(scope="module")
def model():
    return quick().fit(TEXTS, embeddings=VECTORS)


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_topics_follow_the_embeddings_where_words_only_hint(kind, tmp_path):
    fitted = quick(kind, **({"background": 0.5} if kind is Mixture else {}))
    assert agreement(fitted.fit_transform(TEXTS, embeddings=VECTORS), THEMES) > 0.95
    assert agreement(quick(kind).fit_transform(TEXTS), THEMES) < 0.85
    assert fitted.topic_word_.shape == (N_THEMES, len(fitted.vocabulary_))
    assert fitted.fit_record.n_tokens == 6 * len(TEXTS)
    assert {words[0][:3] for words in fitted.top_words(1, relevance=0)} == {"cat", "bon", "moo"}
    weights = fitted.transform(NEW_TEXTS, embeddings=NEW_VECTORS)
    assert agreement(weights, NEW_THEMES) > 0.9
    fitted.save(tmp_path / "model")
    for twin in latentia.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert np.array_equal(twin.transform(NEW_TEXTS, embeddings=NEW_VECTORS), weights)


@pytest.mark.consensus
def test_a_consensus_measures_its_topics_with_the_anchors():
    fitted = LDA(N_THEMES, random_state=0).fit(TEXTS, embeddings=VECTORS)
    assert agreement(fitted.transform(TEXTS, embeddings=VECTORS), THEMES) > 0.95
    assert fitted.reliability_.array.min() > 0.9
    assert (fitted.n_init, fitted.doc_topic_prior) == ("auto", None)
    assert {table.shape for table in fitted.fitted().replicates} == {fitted.topic_word_.shape}


def test_a_documents_weights_depend_on_no_other_and_on_no_scale(model):
    together = model.transform(NEW_TEXTS, embeddings=NEW_VECTORS)
    assert np.allclose(
        model.transform(NEW_TEXTS[7:8], embeddings=9 * NEW_VECTORS[7:8]), together[7]
    )


def test_the_anchors_do_not_depend_on_the_seed_the_order_or_the_threads(model):
    again = quick(random_state=5, n_jobs=2).fit(TEXTS[::-1], embeddings=VECTORS[::-1])
    assert np.array_equal(again.anchors.centres, model.anchors.centres)


def test_tokens_are_shares_of_the_anchors_around_the_nearest(model):
    anchors, vectors = model.anchors, unit_rows(NEW_VECTORS)
    lengths = np.arange(len(vectors)) * 50
    tokens = anchors.tokens(vectors, lengths, reach=4).toarray()
    assert tokens.sum(axis=1).tolist() == lengths.tolist()
    ranks = cdist(anchors.places, anchors.places).argsort(axis=1).argsort(axis=1)
    around = (4 - ranks).clip(min=0) / 10
    own = np.argsort(-((vectors - anchors.mean) @ anchors.axes) @ anchors.centres.T, axis=1)[:, :3]
    shares = np.array([36, 9, 4]) / 49 @ around[own]
    assert np.abs(tokens - shares * lengths[:, None]).max() < 1.01


def test_a_layout_parts_two_rings_that_no_plane_does():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
    rings = np.arange(400) % 2
    flat = (0.2 + 0.3 * rings[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)])
    places = laid_out(unit_rows(np.column_stack([flat, np.ones(400)])).astype(np.float32))
    distances = cdist(places, places)
    assert distances[np.ix_(rings == 0, rings == 1)].min() > 3 * np.sort(distances)[:, 1].max()


@pytest.mark.parametrize("method", ["exact", "document_completion"])
def test_a_likelihood_is_that_of_the_words_alone(model, method):
    plain = LDA.from_parameters(model.topic_word_, model.doc_topic_prior_, model.vocabulary_)
    wanted = latentia.log_likelihood(plain, NEW_TEXTS, method=method, random_state=0).total
    for data in NEW_TEXTS, latentia.embedded(NEW_TEXTS, NEW_VECTORS):
        assert latentia.log_likelihood(model, data, method=method, random_state=0).total == wanted
    one_word = latentia.log_likelihood(model, model.vocabulary_).per_document
    assert np.exp(one_word).sum() == pytest.approx(1)


def test_a_document_without_a_known_word_goes_by_its_embedding(model):
    texts = ["zebra", "", NEW_TEXTS[0]]
    unknown, empty, known = model.document_topics(latentia.embedded(texts, NEW_VECTORS[[0, 0, 0]]))
    assert np.argmax(unknown[1:]) == np.argmax(known[1:])
    assert max(unknown[1:]) > 0.8
    assert empty[1:] == (None,) * N_THEMES


def test_a_merged_topic_has_its_parts_anchors(model):
    before = model.transform(NEW_TEXTS, embeddings=NEW_VECTORS)
    after = model.edit(merge=[[0, 2]]).transform(NEW_TEXTS, embeddings=NEW_VECTORS)
    assert np.abs(after[:, 0] - before[:, 0] - before[:, 2]).mean() < 0.02


def test_weights_without_the_embeddings_come_with_a_warning(model):
    with pytest.warns(LatentiaWarning, match="rest on their words alone"):
        weights = model.transform(NEW_TEXTS)
    plain = LDA.from_parameters(model.topic_word_, model.doc_topic_prior_, model.vocabulary_)
    assert np.allclose(weights, plain.transform(NEW_TEXTS))
    with pytest.raises(LatentiaError, match="would be of another model"):
        model.stability(TEXTS, 1)
    assert model.stability(latentia.embedded(TEXTS, VECTORS), 1).min() > 0.9


def test_what_cannot_use_embeddings_says_so(model, tmp_path):
    shards = latentia.shard_corpus(write_lines(tmp_path / "texts.txt"), tmp_path / "shards")
    for call, cause in (
        (lambda: quick().fit(TEXTS).transform(TEXTS, embeddings=VECTORS), "words alone"),
        (lambda: Unigram().fit(TEXTS, embeddings=VECTORS), "no use for"),
        (lambda: quick().fit(shards, embeddings=VECTORS), "in shards"),
        (lambda: quick(encoder="any").fit(shards), "in shards"),
        (lambda: quick(encoder="any").fit(np.eye(3)), "these documents are counts"),
        (lambda: model.partial_fit(TEXTS), "batch by batch"),
        (lambda: model.transform(TEXTS, embeddings=VECTORS[:, :9]), "9 dimensions"),
    ):
        with pytest.raises(LatentiaError, match=cause):
            call()


def write_lines(path):
    path.write_text("\n".join(TEXTS))
    return path


def test_counts_take_embeddings_too(model):
    counts = Corpus(TEXTS).counts
    fitted = quick().fit(counts, embeddings=VECTORS)
    assert np.array_equal(fitted.topic_word_, model.topic_word_)
    assert agreement(fitted.transform(counts, embeddings=VECTORS), THEMES) > 0.95


def test_passages_share_their_documents_embedding():
    corpus = Corpus(TEXTS, passages=3)
    fitted = quick().fit(corpus, embeddings=VECTORS)
    assert len(corpus) == 2 * len(TEXTS)
    assert agreement(fitted.transform(NEW_TEXTS, embeddings=NEW_VECTORS), NEW_THEMES) > 0.9


@pytest.mark.parametrize(
    ("rows", "place"),
    [
        (np.random.default_rng(0).permutation(800), "documents: those"),
        (np.r_[:500, 501:800, 0], "in rows 501 to 600"),  # as if one row had been lost
    ],
)
def test_embeddings_in_another_order_are_left_out(rows, place):
    texts, vectors, _ = planted(800, hint=0.9, length=12)
    with pytest.warns(LatentiaWarning, match=place):
        fitted = quick(Mixture).fit(texts, embeddings=vectors[rows])
    assert fitted.anchors is None
    assert np.allclose(fitted.topic_word_, quick(Mixture).fit(texts).topic_word_)
    sound = quick(Mixture).fit(texts, embeddings=vectors)
    with pytest.warns(LatentiaWarning, match=place):
        weights = sound.transform(texts, embeddings=vectors[rows])
    assert agreement(weights, sound.transform(texts, embeddings=vectors).argmax(axis=1)) > 0.95


@pytest.mark.parametrize("noise", [1.5, 2.5])
def test_embeddings_that_know_less_than_the_words_weigh_less(noise):
    texts, vectors, themes = planted(600, hint=0.6, length=20, noise=noise)
    assert agreement(quick().fit_transform(texts, embeddings=vectors), themes) > 0.95


def test_embeddings_are_trusted_where_the_words_cannot_judge():
    texts, vectors, themes = planted(hint=0)
    assert agreement(quick().fit_transform(texts, embeddings=vectors), themes) > 0.95


def test_another_encoders_vectors_get_a_warning():
    texts, vectors, _ = planted(n_dimensions=200, noise=1)
    fitted = quick(Mixture).fit(texts[20:], embeddings=vectors[20:])
    fitted.transform(texts[:20], embeddings=vectors[:20])  # new documents are no cause for one
    with pytest.warns(LatentiaWarning, match="another encoder"):
        fitted.transform(texts[:20], embeddings=vectors[:20, ::-1])


def test_no_anchor_is_one_documents_embedding():
    """Copies, near copies and passages of three far documents would each make an anchor."""
    rng = np.random.default_rng(0)
    texts, vectors, _ = planted(n_dimensions=64)
    odd = rng.normal(size=(3, 64))
    texts += ["secret plan"] * 40 + ["hidden letter"] * 40 + ["private note " * 15]
    more = [odd[[0] * 40], odd[1] + 0.02 * rng.normal(size=(40, 64)), odd[2:]]
    corpus = Corpus(texts, passages=6)
    every = np.vstack([vectors, *more])[corpus.places]
    every[-5:] += 0.5 * rng.normal(size=(5, 64))  # the last document's passages
    anchors = quick(Mixture).fit(corpus, embeddings=every).anchors
    private = unit_rows(np.vstack([vectors, odd, every[-5:].mean(axis=0)]))
    assert anchors.nearness(private).max() < 0.9  # an anchor of copies would have about 1
    assert np.abs(unit_rows(private - anchors.mean) @ unit_rows(anchors.axes.T).T)[-4:].max() < 0.7


@pytest.mark.parametrize("n_documents", [1, 2, MIN_MEMBERS, 9])
def test_a_few_documents_leave_nothing_of_their_embeddings(n_documents, tmp_path):
    texts, vectors = TEXTS[:n_documents] * 20, np.tile(VECTORS[:n_documents], (20, 1))
    with pytest.warns(LatentiaWarning, match="too few"):
        fitted = quick(Mixture, 2).fit(texts, embeddings=vectors)
    assert not any(array.any() for array in vars(fitted._meaning.anchors).values())
    fitted.save(tmp_path / "model")
    again = latentia.load(tmp_path / "model").edit(merge=[[0, 1]])
    assert again.transform(texts, embeddings=vectors).shape == (len(texts), 1)


@pytest.mark.parametrize("name", [*Anchors.none(2).to_arrays(), "topic_anchor"])
def test_a_file_whose_arrays_do_not_fit_is_refused(model, name, tmp_path):
    stored = model.to_stored()
    stored.arrays[name] = stored.arrays[name][:-1]
    model_file.write(tmp_path / "model", stored)
    with pytest.raises(LatentiaError, match="do not fit together"):
        latentia.load(tmp_path / "model")


def test_a_checkpoint_resumes_only_with_its_embeddings(model, tmp_path):
    path = tmp_path / "checkpoint"
    quick().fit(TEXTS, embeddings=VECTORS, checkpoint=path)
    resumed = quick().fit(TEXTS, embeddings=VECTORS, checkpoint=path, resume=True)
    assert np.array_equal(resumed.topic_word_, model.topic_word_)
    for others in None, VECTORS[:, :8]:
        with pytest.raises(LatentiaError, match="data"):
            quick().fit(TEXTS, embeddings=others, checkpoint=path, resume=True)


def test_the_number_of_topics_is_chosen_with_the_embeddings():
    chosen = latentia.choose_topics(quick(Mixture), latentia.embedded(TEXTS, VECTORS), [1, 3, 9])
    assert chosen.n_components == N_THEMES
    assert agreement(chosen.transform(TEXTS, embeddings=VECTORS), THEMES) > 0.95


def test_the_commands_take_a_file_of_embeddings(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"text": [*TEXTS[:-1], "zebra"], "side": np.where(THEMES, "a", "b")})
    table.to_csv("texts.csv", index=False)
    np.save("vectors.npy", VECTORS)
    given = "texts.csv --embeddings vectors.npy"
    run(*shlex.split(f"fit lda {given} -o model --topics 3 --runs 1 --min-count 2"))
    assert (
        json.loads(run(*shlex.split(f"infer model {given} -o out.csv --json")).out)["n_empty"] == 0
    )
    assert agreement(pd.read_csv("out.csv").filter(like="topic"), THEMES) > 0.95
    for line in (
        f"show model {given} --by side",
        f"report model {given} -o report.html",
        f"effects model {given} --formula side",
        f"export model {given} --by side -o shares.csv",
    ):
        assert "words alone" not in run(*line.split()).err
    assert "--embeddings" in run(*shlex.split("infer model texts.csv -o out.csv")).err
    run(*shlex.split("fit mixture texts.csv -o plain --topics 3 --runs 1"))
    assert "words alone" in run(*shlex.split(f"infer plain {given} -o out.csv"), status=2).err
    before = Path("vectors.npy").read_bytes()
    run(*shlex.split(f"fit lda {given} -o vectors.npy"), status=2)
    assert Path("vectors.npy").read_bytes() == before
