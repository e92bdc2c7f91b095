"""A planted study: pets rise with a treatment, money falls, and space has nothing to do with it.

Pets are cats and dogs, which keep to different documents, and so come apart with more topics.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import latentia
from latentia import LDA, Corpus, LatentiaError, LatentiaWarning, Mixture, robustness
from latentia.effects.robustness import word_rules
from latentia.effects.robustness.specifications import around
from tests.topics.meaning.planted import planted

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")

WORDS = {
    "cat": "cat cats kitten purr vet fur",
    "dog": "dog dogs puppy leash vet fur",
    "bank": "bank banks loan bond yield stock",
    "moon": "moon moons orbit comet rocket planet",
}


@pytest.fixture(scope="module")
def study():
    rng, n = np.random.default_rng(0), 300
    table = pd.DataFrame({"treated": np.arange(n) % 2, "placebo": rng.normal(size=n)})
    table["town"], table["weight"] = np.arange(n) // 6, rng.uniform(0.5, 2, n)
    mean = np.where(table.treated.to_numpy()[:, None], [0.5, 0.2, 0.3], [0.2, 0.5, 0.3])
    theta = np.array([rng.dirichlet(0.6 * row) for row in mean])
    pools = [[WORDS[name].split() for name in (pet, "bank", "moon")] for pet in ("cat", "dog")]
    table["text"] = [
        " ".join(rng.choice(pools[row // 2 % 2][k]) for k in rng.choice(3, 20, p=theta[row]))
        for row in range(n)
    ]
    return table


def topic_of(model, word):
    return int(model.topic_word_[:, model.vocabulary_.index(word)].argmax())


@pytest.fixture(scope="module")
def named(study):
    model = LDA(3, n_init=1, random_state=0, n_jobs=1).fit(study)
    names = {"Pets": "vet", "Money": "bank", "Space": "moon"}
    return model.edit(names={topic_of(model, word): name for name, word in names.items()})


@pytest.fixture(scope="module")
def found(study, named):
    return robustness(
        study, "treated + placebo", model=named, topics=[3, 4], word_rules=[{"stem": True}], seeds=1
    )


def test_a_true_finding_holds_and_a_null_does_not(found):
    verdicts = found.findings.to_frame().set_index(["term", "name"]).verdict
    assert verdicts["treated"].to_dict() == {
        "Pets": "holds throughout",
        "Money": "holds throughout",
        "Space": "never clear",
    }
    assert set(verdicts["placebo"]) == {"never clear"}
    text = " ".join(str(found).split())
    assert "In all 4 analyses, it goes with more of “Pets”, and with less of “Money”." in text
    assert "Effect of placebo No effect holds in all 4 analyses." in text


@pytest.mark.consensus
def test_the_first_analysis_is_the_users_own(study, named):
    found = robustness(study, "treated + placebo", model=named, topics=[3], word_rules=[])
    own = latentia.estimate_effects(named, study, "treated + placebo", between_runs=False)
    own = own.to_frame()
    columns = ["topic", "name", "term", "estimate", "lower", "upper", "q_value"]
    pd.testing.assert_frame_equal(
        found.to_frame().query("analysis == 0")[columns].reset_index(drop=True),
        own.query("term != 'Intercept'")[columns].reset_index(drop=True),
    )


def test_with_codes_the_effects_are_on_their_categories(study, named, run, tmp_path):
    sample = study.sample(120, random_state=0)
    codes = pd.DataFrame({"row": sample.index})
    codes["vets"] = sample.text.str.contains("vet").to_numpy(int)
    codes["even"] = sample.index // 4 % 2
    table = study.assign(site="main")
    table.loc[study.index.drop(sample.index)[:9], "site"] = "uncoded"
    choices = {"model": named, "topics": [3, 4], "word_rules": [], "seeds": 1, "codes": codes}
    found = robustness(table, "treated + site", **choices)
    verdicts = {(row["name"], row["term"]): row["verdict"] for row in found.findings}
    assert verdicts == {("vets", "treated"): "holds throughout", ("even", "treated"): "never clear"}
    assert "too few coded documents" in " ".join(found.notes)
    columns = ["name", "term", "estimate", "lower", "upper", "measure"]
    for number, model in enumerate([named, LDA(4, random_state=0, n_jobs=1).fit(study)]):
        own = latentia.estimate_effects(model, table, "treated + site", codes=codes).to_frame()
        pd.testing.assert_frame_equal(
            found.to_frame().query(f"analysis == {number}")[columns].reset_index(drop=True),
            own.query("term == 'treated'")[columns].reset_index(drop=True),
        )
    assert "category's share of documents" in " ".join(str(found).split())
    assert "same coded sample" in found.methods().text
    assert "vets" in found.plot(topics=["vets"]).axes[0].get_title()
    with pytest.raises(LatentiaError, match="No effect can be estimated"):
        robustness(table, "site", **choices)

    study.to_csv(survey := tmp_path / "survey.csv", index=False)
    codes.to_csv(sheet := tmp_path / "codes.csv", index=False)
    line = "--formula treated --topics 3,4 --word-rule none --seeds 1 --scope corpus --json"
    record = json.loads(run("robustness", survey, "--codes", sheet, *line.split()).out)
    assert [row["verdict"] for row in record["findings"]] == ["holds throughout", "never clear"]


def test_a_split_topic_is_the_sum_of_its_parts(found, study):
    rows = found.to_frame().query("name == 'Pets' and term == 'treated'")
    assert rows.fate.tolist() == ["same", "same", "split", "split"]
    assert ((rows.lower < 0.3) & (rows.upper > 0.3)).all()
    whole, row = rows.iloc[0], rows.iloc[2]
    model = LDA(4, random_state=0, n_jobs=1).fit(study)
    assert row.parts == sorted(topic_of(model, word) for word in ("cat", "dog"))
    effects = latentia.estimate_effects(model, study, "treated + placebo")
    parts = effects.to_frame().query(f"term == 'treated' and topic in {row.parts}")
    assert row.estimate == pytest.approx(parts.estimate.sum())
    # The parts shun each other, so their errors do not add as independent ones would.
    assert row.standard_error < 0.95 * np.hypot(*parts.standard_error)
    assert row.standard_error == pytest.approx(whole.standard_error, rel=0.1)


def test_the_error_of_a_sum_is_that_of_the_summed_weights(study, named):
    fit = latentia.estimate_effects(named, study, "treated", design="fixed").fit
    found = fit.estimate(np.eye(2), np.array([[1], [0], [1]]))
    theirs = sm.OLS(fit.responses[:, [0, 2]].sum(axis=1), sm.add_constant(study.treated))
    assert found.variance[:, 0] == pytest.approx(theirs.fit(cov_type="HC2").bse.to_numpy() ** 2)
    refitted = latentia.estimate_effects(named, study, "treated").fit
    rest = refitted.estimate(np.eye(2), np.array([[1, 0], [0, 1], [1, 0]]))  # they sum to one
    assert rest.variance[1, 0] == pytest.approx(rest.variance[1, 1], rel=1e-3)


def test_a_merged_topic_has_no_estimate_and_says_with_what(study):
    model = LDA(4, random_state=0, n_jobs=1)
    found = robustness(study, "treated", model=model, topics=[3, 4, 4, 4], word_rules=[], seeds=1)
    assert found.model.n_components == 3
    found = robustness(study, "treated", model=model.fit(study), topics=[3], word_rules=[], seeds=1)
    cat, dog = (topic_of(model, word) for word in ("cat", "dog"))
    row = found.to_frame().query(f"topic == {cat}").iloc[1]
    assert (row.fate, row.merged_with, np.isnan(row.estimate)) == ("merged", [dog], True)
    assert found.findings[cat]["verdict"] == "topic not found again"
    assert found.findings[cat]["remarks"] == f"merged with {dog} in 1 (3 topics)"
    edited = model.edit(merge=[cat, dog], set_aside=[topic_of(model, "moon")])
    found = robustness(study, "treated", model=edited, topics=[4], word_rules=[], seeds=2)
    assert [row["verdict"] for row in found.findings] == ["holds throughout"] * 2


def test_a_curve_needs_a_contrast_and_takes_clusters_and_weights(study, named):
    given = {"cluster": "town", "weights": "weight", "level": 0.9}
    options = {"model": named, "topics": [3], "word_rules": [], **given}
    with pytest.raises(LatentiaError, match="only curves"):
        robustness(study, "bs(placebo, df=4)", **options)
    found = robustness(study, "bs(placebo, df=4)", contrast=("placebo", 1, -1), **options)
    own = latentia.estimate_effects(named, study, "bs(placebo, df=4)", **given)
    first = found.to_frame().query("analysis == 0")
    assert first.lower.tolist() == pytest.approx(own.contrast("placebo", 1, -1).to_frame().lower)
    assert "by “town” into 50 clusters" in found.methods().text


def test_rows_of_data_are_matched_by_the_index_of_the_texts(study, named):
    shuffled = study[["treated"]].sample(frac=1, random_state=0)
    found = robustness(study.text, "treated", shuffled, model=named, topics=[3], word_rules=[])
    assert sorted(row["n_clear"] for row in found.findings) == [0, 2, 2]


def test_a_bare_matrix_and_a_mixture(study):
    counts = Corpus(study.text).counts
    data = {"treated": study.treated.tolist()}
    found = robustness(counts, "treated", data, model=Mixture(3, n_jobs=1), topics=[3])
    assert [row["word_rules"] for row in found.specifications] == ["as given"] * 2
    assert isinstance(found.model, Mixture)
    with pytest.raises(LatentiaError, match="only for a corpus"):
        robustness(counts, "treated", data, model=found.model, word_rules=[{"min_count": 2}])


def test_every_fit_follows_the_embeddings(monkeypatch):
    texts, vectors, themes = planted(n=200)
    data = {"first": (themes == 0).tolist()}
    fit_to, fitted = LDA._fit_to, []
    monkeypatch.setattr(LDA, "_fit_to", lambda m, *a: fitted.append(m) or fit_to(m, *a))
    options = {"topics": [3], "word_rules": [{"max_words": 70}], "seeds": 1}
    found = robustness(texts, "first", data, embeddings=vectors, **options)
    assert [model.anchors is not None for model in fitted] == [True, True]
    assert "embeddings, of 16 dimensions" in found.methods().text
    with pytest.raises(LatentiaError, match="fitted with embeddings"):
        robustness(texts, "first", data, model=found.model, **options)


def test_what_cannot_be_run_or_changes_nothing_is_said(study, named):
    rules = {"few": {"min_count": 10**6}, "idle": {"min_count": 2}}
    with pytest.warns(LatentiaWarning) as warned:
        found = robustness(study, "treated", model=named, topics=[3], word_rules=rules)
    assert [str(each.message) for each in warned] == found.notes
    assert "change no word here, and so are left out: 'idle'" in found.notes[0]
    assert "2 of the 4 analyses could not be run" in found.notes[1]
    assert [row["analysis"] for row in found.specifications] == [0, 1, None, None]
    assert "A further 2 could not be run" in found.methods().text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"formula": "1"}, "no covariate"),
        ({"formula": "treatd"}, "no column 'treatd'"),
        ({"contrast": ("town", 1, 2)}, "A contrast is a column of the formula"),
        ({"topics": [1, 3]}, "Each of topics must be a whole number of 2 or more"),
        ({"topics": []}, "topics is empty"),
        ({"seeds": 0}, "seeds must be"),
        ({"word_rules": "stem"}, "Word rules are a list"),
        ({"word_rules": [{"passages": 5}]}, "cannot set 'passages'"),
        ({"word_rules": [{"min_count": "few"}]}, "min_count must be"),
        ({"model": latentia.Unigram()}, "no number of topics"),
    ],
)
def test_a_mistake_is_refused_before_any_fit(study, monkeypatch, options, cause):
    monkeypatch.delattr(LDA, "_fit_steered")
    with pytest.raises(LatentiaError, match=cause):
        robustness(study, **{"formula": "treated"} | options)


def test_a_models_own_word_options_are_recovered():
    texts = ["Die Katzen und der Hund fressen 12 Mäuse", "Die Katze ist nicht ein Hund, Müller"] * 3
    given = {"language": "de", "stop_words": ["müll*", "fressen"], "keep_words": ["nicht"]}
    corpus = Corpus([*texts, "selten"], min_count=2, **given)
    fitted = latentia.Unigram().fit(corpus).fitted()
    plain = Corpus([*texts, "selten"], tokenizer=corpus.tokenizer, language="none")
    again = plain.read_with(word_rules.options_of(fitted, plain))
    assert again.vocabulary == corpus.vocabulary
    assert word_rules.usual(again)["stem"].stemmer == "german"
    fewer = word_rules.applied({"stop_words": ("hund",)}, again)
    assert set(fewer.vocabulary) == set(corpus.vocabulary) - {"hund"}


def test_the_curve_is_in_order_over_its_choices(found):
    above, below = found.plot("treated", topics=["Pets"]).axes
    lines = {line.get_label(): line for line in above.lines}
    rows = found.to_frame().query("name == 'Pets' and term == 'treated'").sort_values("estimate")
    assert lines["clear"].get_ydata().tolist() == rows.estimate.tolist()
    assert lines["sum of parts"].get_xdata().tolist() == np.flatnonzero(rows.n_topics == 4).tolist()
    labels = [label.get_text() for label in below.get_yticklabels()]
    marked = {(int(x), labels[int(y)]) for x, y in below.collections[0].get_offsets()}
    taken = zip(rows.n_topics, rows.word_rules, strict=True)
    assert marked == {
        (x, name) for x, (n, rule) in enumerate(taken) for name in (f"{n} topics", f"words: {rule}")
    }
    with pytest.raises(LatentiaError, match="no term 'x'"):
        found.plot("x")


def test_the_command_gives_the_same_and_repeats(found, study, named, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study.to_csv("s.csv", index=False)
    named.save("m")
    line = "robustness s.csv --formula treated+placebo --model m --topics 3,4 --seeds 1 --threads 1"
    more = "--word-rule stem -o e.csv --plot e.svg --record r.json --methods m.txt --json"
    printed = json.loads(run(*line.split(), *more.split()).out)
    assert printed["estimates"] == found.to_dict()["estimates"]
    assert len(pd.read_csv("e.csv")) == 3 * 2 * 4
    assert "3 and 4 topics, 2 word rules (as given; stem)" in Path("m.txt").read_text("utf-8")
    assert "results are the same" in run("repeat", "r.json").out
    for options, cause in (("--stem", "its own word options"), ("--seeds a", "takes a number")):
        assert cause in run(*line.split(), *options.split(), status=2).err


@pytest.mark.slow
@pytest.mark.consensus
def test_the_defaults_need_only_a_corpus_and_a_formula(study):
    found = robustness(study, "treated")
    tried = found.specifications.to_frame()
    assert sorted(set(tried.n_topics)) == around(found.model.n_components)
    assert tried[["word_rules", "seed"]].nunique().tolist() == [3, 2]
    money = found.findings[topic_of(found.model, "bank")]
    assert money["verdict"].startswith("holds")
    assert money["most"] < -0.15


def test_a_model_of_passages_is_repeated_on_passages(study):
    model = LDA(3, random_state=0, n_jobs=1).fit(Corpus(study.text, passages=10))
    rules = [{"stem": True}]
    found = robustness(study, "treated", model=model, topics=[3], word_rules=rules, seeds=1)
    first, second = (rows for _, rows in found.to_frame().groupby("analysis"))
    assert second.estimate.tolist() == pytest.approx(first.estimate.tolist(), abs=0.01)
    assert "600 passages were weighted" in found.methods().text
