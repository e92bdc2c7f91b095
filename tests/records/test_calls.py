"""Records that are made from Python, of data in memory."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import latentia
from latentia import LDA, Corpus, LatentiaError, estimate_effects
from latentia.records.digests import of_value

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")


@pytest.fixture(scope="module")
def lda(texts):
    return LDA(3, random_state=0, n_jobs=1).fit(texts)


def test_an_analysis_of_frames_repeats_from_the_same_frames(lda, texts, tmp_path, run):
    frame = pd.DataFrame({"text": texts, "side": ["secret", "open", "open"] * 20})
    path = tmp_path / "r.json"
    effects = latentia.record(path, estimate_effects, lda, frame, "side", level=0.9)
    assert "hamster" not in path.read_text("utf-8")
    lda.save(tmp_path / "m")
    again = latentia.repeat(path, model=latentia.load(tmp_path / "m"), corpus=frame.copy())
    assert (again.same_inputs, again.same_results) == (True, True)
    assert again.result.to_frame().equals(effects.to_frame())
    frame.loc[0, "side"] = "open"
    with pytest.raises(LatentiaError, match=r"was written: 'corpus'\. Restore"):
        latentia.repeat(path, model=lda, corpus=frame)
    changed = latentia.repeat(path, changed_inputs=True, model=lda, corpus=frame)
    assert changed.to_frame().query("~same")["name"].tolist() == ["corpus", "estimate_effects"]
    gaps = (changed.result.to_frame().select_dtypes(float) - effects.to_frame()).abs()
    assert changed.largest_difference == pytest.approx(gaps.max().max())
    with pytest.raises(LatentiaError, match="only digests of 'model', 'corpus'"):
        latentia.repeat(path, model=lda)
    assert "model=..., corpus=...)" in run("repeat", path, status=2).err


def test_seed_texts_stay_out_of_the_record_and_are_given_again(texts, tmp_path):
    seeds = {"Pets": texts[0]}
    model = LDA(3, seed_texts=seeds, n_init=1, random_state=0, n_jobs=1)
    latentia.record(path := tmp_path / "r.json", model.fit, texts)
    assert set(re.findall("[a-z]+", path.read_text("utf-8"))).isdisjoint(texts[0].split())
    again = latentia.repeat(path, X=texts, seed_texts=seeds)
    assert (again.same_results, again.result.topic_names_[0]) == (True, "Pets")


def test_only_a_seeded_analysis_is_recorded(lda, texts, tmp_path):
    path = tmp_path / "r.json"
    for call, cause in (
        ((LDA(2).fit, texts), "only from a seed"),
        ((latentia.choose_topics, LDA(), texts), "only from a seed"),
        ((estimate_effects, lda, texts, "1", None, None, np.random.default_rng(0)), "from a seed"),
        ((LDA(2, random_state=0).fit, iter(texts)), "cannot tell what"),
        ((lda.transform, texts), "A record is of"),
    ):
        with pytest.raises(LatentiaError, match=cause):
            latentia.record(path, *call)
    assert not path.exists()


@pytest.mark.parametrize(
    "changes",
    [
        {"analysis": "write_report"},
        {"analysis": "fit glove"},
        {"settings": {"checkpoint": "x"}},
        {"settings": {"model": {"encoder": "."}}},
        {"settings": {"model": 3}},
        {"settings": {"unknown": 1}},
    ],
)
def test_a_record_runs_only_what_is_listed(texts, tmp_path, changes):
    latentia.record(path := tmp_path / "r.json", latentia.Unigram().fit, texts)
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes))
    with pytest.raises(LatentiaError, match=r"r\.json: (cannot be repeated|sets)"):
        latentia.repeat(path, X=texts)


def test_a_digest_follows_all_that_can_change_a_result():
    frame = pd.DataFrame({"a": [1.5, 2], "b": ["x", "y"]})
    counts = np.arange(4000.0).reshape(2, -1)
    other = counts.copy()
    other[1, 1000] += 1  # which no printed form would show
    values = [
        frame,
        frame.set_axis([1, 0]),
        frame.assign(b=pd.Categorical(["x", "y"], ["y", "x"])),
        frame["a"],
        frame["a"].set_axis([1, 0]),
        counts,
        other,
        counts.reshape(4, -1),
        scipy.sparse.csr_array(counts),
        scipy.sparse.csr_array(other),
        Corpus(["cat cat dog"]),
        Corpus(["cat cat dog"], min_count=2),
        Corpus(["cat cat dog"], columns={"a": [1]}),
        Corpus(["cat cat dog"], ids=["first"]),
        LDA(2),
        LDA(3),
    ]
    assert len(set(map(of_value, values))) == len(values)
    assert of_value(frame.copy()) == of_value(frame)
    assert of_value(scipy.sparse.coo_matrix(counts)) == of_value(scipy.sparse.csr_array(counts))
