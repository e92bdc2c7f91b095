"""The figures of ``validate`` agree with other programs', and their intervals cover."""

import json
from dataclasses import replace

import krippendorff
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from latentia import (
    LatentiaError,
    LatentiaWarning,
    Mixture,
    draw_sample,
    score_intrusion,
    topic_intrusion,
    validate,
    word_intrusion,
)
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.design import Strata
from latentia.effects.coded.validation.accuracy import mean_interval
from latentia.effects.coded.validation.validating import Checker
from tests.conftest import THEMES
from tests.effects.coded.study import CORPUS, MODEL, NAMES, TRUTH, in_folder, made_up, opened
from tests.topics.meaning.planted import planted


def figures(truth, weights, found, counted=None):
    return [
        precision_score(truth, found, sample_weight=counted),
        recall_score(truth, found, sample_weight=counted),
        roc_auc_score(truth, weights, sample_weight=counted),
    ]


def has_topic(weights):
    return (weights >= 1 / 3) | (weights == weights.max(axis=1, keepdims=True))


def test_the_estimates_are_scikit_learns_under_the_samples_weights():
    frame = draw_sample(MODEL, CORPUS, 150).to_frame()
    frame[NAMES] = TRUTH.to_numpy()[frame.row]
    keywords = {"pets": ["cat", "kit*"], "Money": "bank loan", "space": ["MOON"]}
    table = validate(MODEL, CORPUS, frame, keywords=keywords).to_frame()
    weights = MODEL.transform(CORPUS)[frame.row]
    count = frame.text.str.count
    hits = [count("cat|kitten"), np.minimum(count("bank"), count("loan")), count("moon")]
    for k, name in enumerate(NAMES):
        own = table.iloc[k]
        counted = 1 / frame.probability
        expected = figures(frame[name], weights[:, k], has_topic(weights)[:, k], counted)
        assert [own.precision, own.recall, own.auc] == pytest.approx(expected)
        expected = figures(frame[name], hits[k], hits[k] > 0, counted)
        assert [own.keyword_precision, own.keyword_recall, own.keyword_auc] == pytest.approx(
            expected
        )


def test_a_corpus_that_is_all_coded_leaves_no_doubt():
    table = validate(MODEL, CORPUS, TRUTH.assign(row=range(600))).to_frame()
    for name in ("precision", "recall", "auc"):
        assert table[f"{name}_lower"].tolist() == pytest.approx(table[f"{name}_upper"].tolist())


@pytest.mark.parametrize(("n_found", "n"), [(0, 4), (3, 4), (4, 4), (20, 90)])
def test_equal_weights_give_clopper_and_pearsons_interval(n_found, n):
    found = mean_interval(1.0 * (np.arange(n) < n_found), np.ones(n), np.full(n, 1e9), 0.95)
    assert found[1:] == pytest.approx(tuple(binomtest(n_found, n).proportion_ci()), abs=1e-6)


def test_alpha_is_that_of_the_krippendorff_package():
    rng = np.random.default_rng(0)
    labels = np.where(
        rng.random((3, 80)) < 0.7, rng.integers(3, size=80), rng.integers(3, size=(3, 80))
    )
    labels = np.where(rng.random((3, 80)) < 0.3, np.nan, labels)
    rows = rng.choice(600, 80, replace=False)
    records = [
        (rows[place], coder, NAMES[int(labels[coder, place])])
        for coder, place in np.argwhere(~np.isnan(labels))
    ]
    found = validate(MODEL, CORPUS, pd.DataFrame(records, columns=["row", "coder", "label"]))
    assert found.alpha == pytest.approx(krippendorff.alpha(labels, level_of_measurement="nominal"))
    for own in found.to_frame().itertuples():
        marks = np.where(np.isnan(labels), np.nan, labels == NAMES.index(own.name))
        assert own.alpha == pytest.approx(krippendorff.alpha(marks, level_of_measurement="nominal"))
        assert own.alpha_lower < own.alpha < own.alpha_upper
    assert "α is below 0.667 for" in str(found)


def test_intervals_cover_for_a_rare_category_whose_missed_cases_weigh_most():
    corpus, truth = made_up(4000)
    rng = np.random.default_rng(0)
    rare = truth.space.to_numpy() * (rng.random(4000) < 0.3) | (rng.random(4000) < 0.005)
    inferred = MODEL.infer(corpus)
    weights = inferred.weights
    true = figures(rare, weights[:, 2], has_topic(weights)[:, 2])
    checker = Checker(inferred, 0.95, rng)
    strata = Strata.of(weights)
    covered = []
    for _ in range(200):
        rows, chances = strata.draw(300, rng)
        codes = Codes(("space",), rows, chances, ("a",), 1.0 * rare[None, rows, None], 4000)
        pairs = zip(checker.check(codes, 0, []).model, true, strict=True)
        covered.append([not (value < each.lower or value > each.upper) for each, value in pairs])
    assert len(set(chances)) > 1
    assert np.mean(covered, axis=0).min() > 0.95 - 2 * np.sqrt(0.05 * 0.95 / 200)


def test_choosing_the_best_of_many_useless_topics_does_not_flatter():
    rng = np.random.default_rng(0)
    inferred = MODEL.infer(CORPUS)
    topics = replace(inferred.topics, topic_word=rng.dirichlet(np.ones(18), 30))
    topics = replace(topics, names=[None] * 30, shares=np.full(30, 1 / 30))
    noise = rng.dirichlet(np.full(30, 0.1), 600)
    checker = Checker(replace(inferred, topics=topics, passage_weights=noise), 0.95, rng)
    honest = []
    flattered = []
    for _ in range(30):
        marks = 1.0 * (rng.random((1, 600, 1)) < 0.05)
        codes = Codes(("a",), np.arange(600), np.full(600, 0.1), ("x",), marks, 6000)
        check = checker.check(codes, 0, ["cat"])
        honest.append(check.model.auc.estimate)
        flattered.append(roc_auc_score(marks[0, :, 0], noise[:, check.topic]))
    error = 3 * np.std(honest) / np.sqrt(30)
    assert np.mean(honest) < 0.5 + error < np.mean(flattered)


def test_the_verdicts_say_how_a_topic_differs_from_its_name():
    rng = np.random.default_rng(0)
    codes = pd.DataFrame({"row": range(600), "pets": TRUTH.pets, "animals": TRUTH.pets})
    codes["money"] = TRUTH.money * (rng.random(600) < 0.3)
    codes["space"] = MODEL.transform(CORPUS)[:, 2] > 0.1
    codes["rare"] = codes.row < 3
    found = validate(MODEL, CORPUS, codes)
    table = found.to_frame()
    assert table.verdict.tolist() == ["measures", "measures", "broader", "narrower", "too few"]
    assert (table.topic[1], table.topic_is_named[1]) == (0, False)
    assert "finds most: pets; animals." in str(found)
    swapped = validate(MODEL, CORPUS, codes[["row"]].assign(space=TRUTH.pets))
    assert "The topic does not measure it: space." in str(swapped)
    few = codes.groupby("pets").head(6)[["row", "pets"]].assign(probability=0.02)
    few.loc[few.index[few.pets == 0][0], "pets"] = 1
    assert validate(MODEL, CORPUS, few).to_frame().verdict[0] == "probably measures"
    with pytest.raises(LatentiaError, match="no category"):
        validate(MODEL, CORPUS, codes, keywords={"cats": ["cat"]})
    with pytest.warns(LatentiaWarning, match="no document has: 'zebra'"):
        validate(MODEL, CORPUS, codes, keywords={"pets": ["cat", "zebra"]})


def test_a_model_that_follows_embeddings_is_judged_with_them():
    texts, vectors, themes = planted(hint=0.15)
    model = Mixture(3, n_init=1, random_state=0).fit(texts, embeddings=vectors)
    codes = draw_sample(model, texts, 100, embeddings=vectors).to_frame()
    codes["label"] = themes[codes.row]
    found = validate(model, texts, codes, embeddings=vectors).to_frame()
    with pytest.warns(LatentiaWarning, match="embeddings"):
        by_words = validate(model, texts, codes).to_frame()
    assert found.recall.mean() > 0.9 > by_words.recall.mean()
    assert len(topic_intrusion(model, texts, 5, embeddings=vectors).to_frame()) == 15


def theme_of(word):
    return next(name for name, words in THEMES.items() if word in words)


def odd_word(item):
    words = [item[f"word {n + 1}"] for n in range(6)]
    themes = list(map(theme_of, words))
    (odd,) = (word for word in words if themes.count(theme_of(word)) == 1)
    return odd


def test_word_intrusion_scores_a_reader_and_a_guesser():
    sheet = word_intrusion(MODEL, 60).to_frame()
    read = sheet.assign(intruder=sheet.apply(odd_word, axis=1).str.upper())
    read.loc[:5, "intruder"] = None
    guessed = sheet.assign(intruder=1, coder="model-labelled: first")
    scores = score_intrusion(MODEL.edit(names={0: "cats"}), [read[::-1], guessed])
    people, model = scores.to_frame().query("name == 'all'").itertuples()
    assert (people.n_answers, people.found, scores.n_undone) == (174, 1, 6)
    assert model.lower < model.chance == pytest.approx(1 / 6)
    assert model.upper > model.chance
    assert "Word intrusion, model-labelled" in str(scores)
    with pytest.raises(LatentiaError, match="record 1: 'seven' does not name"):
        score_intrusion(MODEL, sheet.assign(intruder="seven"))
    with pytest.raises(LatentiaError, match="other topics"):
        score_intrusion(MODEL.edit(merge=[0, 1]), read)


def test_the_topic_that_intrudes_is_a_documents_least(run, tmp_path, monkeypatch):
    run = in_folder(run, tmp_path, monkeypatch)
    run("intrusion model letters.csv -o task.csv --coders 1 -n 40")
    sheet = opened(tmp_path / "task.csv")
    for place, item in sheet.iterrows():
        options = filter(None, item.filter(like="topic"))
        themes = [THEMES[theme_of(option.split(",")[0])] for option in options]
        counts = [sum(item.text.count(word) for word in theme) for theme in themes]
        if counts.count(min(counts)) == 1:
            sheet.loc[place, "intruder"] = str(np.argmin(counts) + 1)
    sheet.to_csv("task.csv", sep=";", index=False)
    overall = json.loads(run("intrusion model --answers task.csv --json").out)["scores"][0]
    assert overall["n_answers"] > 25
    assert overall["lower"] > overall["chance"]
    assert overall["found"] > 0.9
    with pytest.warns(LatentiaWarning, match="enough for 2 to each"):
        assert len(topic_intrusion(MODEL, CORPUS.texts[:7]).to_frame()) == 6
