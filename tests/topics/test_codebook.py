"""Naming, merging and setting aside topics, and reading their documents."""

import csv
import itertools
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln
from scipy.stats import rankdata

import latentia
from latentia import LDA, PLSA, Corpus, LatentiaError, Mixture, Unigram, log_likelihood
from latentia.cli import families
from latentia.cli.requests import View
from latentia.core.interface import Layout
from latentia.core.storage import model_file
from tests.conftest import THEMES

PHI = np.array([[0.6, 0.3, 0.1, 0], [0.1, 0.1, 0.3, 0.5], [0.2, 0.5, 0.1, 0.2]])
ALPHA = np.array([0.3, 1.1, 0.9])
DOCUMENTS = [list("abad"), list("dcd"), list("bbbca")]


def enumerated(phi, alpha, document):
    """Sum over every assignment of topics to the tokens."""
    total, words = 0.0, ["abcd".index(word) for word in document]
    for topics in itertools.product(range(len(alpha)), repeat=len(words)):
        counts = np.bincount(topics, minlength=len(alpha))
        prior = gammaln(alpha.sum()) - gammaln(alpha.sum() + len(words))
        prior += (gammaln(alpha + counts) - gammaln(alpha)).sum()
        total += math.exp(prior) * phi[topics, words].prod()
    return math.log(total)


def test_a_merged_lda_is_the_old_one_with_two_topics_given_the_same_words():
    merged = LDA.from_parameters(PHI, ALPHA, "abcd").edit(merge=[[2, 0]])
    tied = PHI.copy()
    tied[[0, 2]] = 0.25 * PHI[0] + 0.75 * PHI[2]
    expected = [enumerated(tied, ALPHA, document) for document in DOCUMENTS]
    np.testing.assert_allclose(log_likelihood(merged, DOCUMENTS, "exact").per_document, expected)
    weights = LDA.from_parameters(tied, ALPHA, "abcd").transform(DOCUMENTS)
    np.testing.assert_allclose(merged.transform(DOCUMENTS), weights @ [[1, 0], [0, 1], [1, 0]])


def test_a_merged_mixture_adds_its_weights():
    merged = Mixture.from_parameters(PHI, [0.1, 0.6, 0.3], "abcd").edit(merge=[0, 2])
    assert log_likelihood(merged, [list("ad")]).total == pytest.approx(
        math.log(0.4 * 0.3 * 0.15 + 0.6 * 0.1 * 0.5)
    )


@pytest.fixture(scope="module")
def table(texts):
    themes = [list(THEMES)[n % 3] for n in range(60)]
    ids, years = [f"p{n}" for n in range(60)], [(2001, 2002, 2005, 2006)[n % 4] for n in range(60)]
    return pd.DataFrame({"id": ids, "text": texts, "theme": themes, "year": years})


@pytest.fixture(scope="module")
def corpus(table):
    return latentia.read_corpus(table)


@pytest.fixture(scope="module", params=[LDA, PLSA, Mixture])
def model(request, corpus):
    return request.param(3, random_state=0).fit(corpus)


def topic_of(model, word):
    return int(model.topic_word_[:, model.vocabulary_.index(word)].argmax())


def test_an_edited_model_is_a_whole_model_and_leaves_the_first_alone(model, corpus, tmp_path):
    before = model_file.serialise(model.to_stored())
    edited = model.edit(merge=[[0, 2]], names={2: "Both", 1: "One"})
    assert model_file.serialise(model.to_stored()) == before
    frequencies = [each.fitted_topics().shares @ each.topic_word_ for each in (model, edited)]
    np.testing.assert_allclose(*frequencies)
    edited.save(tmp_path / "model")
    for again in (latentia.load(tmp_path / "model"), pickle.loads(pickle.dumps(edited))):
        assert (again.topic_names_, again.n_components) == (["Both", "One"], 2)
        assert list(again.set_output(transform="pandas").transform(corpus)) == ["Both", "One"]
        assert again.score(corpus) == edited.score(corpus) < model.score(corpus)
    with pytest.raises(LatentiaError, match="before merging"):
        edited.stability(corpus)
    assert edited.fit(corpus).topic_names_ == [None, None]


def test_a_merged_lda_goes_on_learning_and_compresses(corpus, texts):
    edited = (
        LDA(3, doc_topic_prior=0.1, random_state=0)
        .fit(corpus)
        .edit(merge=[[0, 1]], names=["a", "a", "b"])
    )
    assert latentia.decompress(edited, latentia.compress(edited, b"cat moon")[0]) == b"cat moon"
    edited.partial_fit(texts)
    assert (edited.topic_names_, edited.doc_topic_prior_.tolist()) == (["a", "b"], [0.2, 0.1])


def test_setting_a_topic_aside_changes_no_figure(model, corpus):
    edited = model.edit(set_aside=[1], names={1: "Junk"})
    assert edited.score(corpus) == model.score(corpus)
    np.testing.assert_array_equal(edited.transform(corpus), model.transform(corpus))
    assert edited.get_feature_names_out().tolist() == ["topic_0", "Junk (set aside)", "topic_2"]
    assert "keeps its 33.3% of the tokens" in edited._repr_html_()
    assert [axes.get_title()[0] for axes in edited.plot_words().axes] == ["0", "2"]
    assert edited.edit(restore="junk").get_feature_names_out()[1] == "Junk"


def test_a_fault_is_shown_until_its_topic_is_merged_or_set_aside(run, tmp_path):
    twins = LDA.from_parameters([*np.eye(4)[:2], np.eye(4)[0]], 1, "abcd")
    (finding,) = twins.health()
    assert (finding["check"], finding["topics"]) == ("duplicate", [0, 2])
    twins.save(path := tmp_path / "model")
    assert finding["message"] in run("show", path).out
    assert json.loads(run("show", path, "--json").out)["health"] == [finding]
    assert twins.edit(merge=[0, 2]).health() == twins.edit(set_aside=2).health() == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"names": {3: "x"}}, "no topic 3. Give a number from 0 to 2, or one of the names 'Sky'"),
        ({"set_aside": [-1]}, "no topic -1"),
        ({"names": {1: "Sky"}}, "2 topics are named 'Sky'"),
        ({"names": {1: "2"}}, "reads as a topic's number"),
        ({"names": {1: 7}}, "must be a string"),
        ({"names": ["a"]}, "list all 3 names"),
        ({"names": {1: "a", 2: "b"}, "merge": [[1, 2]]}, "named both"),
        ({"merge": [[0, 1], [1, 2]]}, "in two merges"),
        ({"merge": [[0, "Sky"]]}, "two or more"),
        ({"set_aside": [0, 1, 2]}, "Keep at least one"),
        ({"set_aside": [1], "restore": [1]}, "both set aside and restored"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(changes, message):
    with pytest.raises(LatentiaError, match=message):
        PLSA.from_parameters(PHI).edit(names={0: "Sky"}).edit(**changes)


@pytest.mark.parametrize(
    "forged",
    [
        {"codebook": [{"name": None, "set_aside": False, "sources": [0]}]},
        {"codebook": [{"name": None, "set_aside": True, "sources": [0]}] * 3},
        {"codebook": [{"name": 1, "set_aside": False, "sources": []}] * 3},
        {"imported_shares": [1.0]},
    ],
)
def test_a_forged_codebook_is_refused(forged, tmp_path):
    stored = PLSA.from_parameters(PHI).to_stored()
    stored.state.update(forged)
    model_file.write(tmp_path / "model", stored)
    with pytest.raises(LatentiaError, match="damaged"):
        latentia.load(tmp_path / "model")


@pytest.mark.parametrize("exclusivity", [0, 0.3, 0.5, 0.99, 1])
def test_frex_is_the_harmonic_mean_of_two_ranks(exclusivity):
    phi = np.random.default_rng(0).dirichlet(np.full(4000, 0.3), 5)
    ranks = [rankdata(each, "max", axis=1) / 4000 for each in (phi / phi.sum(axis=0), phi)]
    scores = 1 / (exclusivity / ranks[0] + (1 - exclusivity) / ranks[1])
    found = PLSA.from_parameters(phi).frex_words(12, exclusivity).to_frame()
    np.testing.assert_allclose(found.frex, -np.sort(-scores)[:, :12].ravel())
    np.testing.assert_allclose(found.frex, scores[found.topic, found.word.astype(int)])


def test_top_documents_are_whole_and_carry_their_columns(model, corpus, table):
    k = topic_of(model, "moon")
    best = model.edit(names={k: "Space"}).top_documents(corpus, "Space", n=7).to_frame()
    np.testing.assert_array_equal(best.weight, -np.sort(-model.transform(corpus)[:, k])[:7])
    columns = ["id", "text", "theme", "year"]
    assert best[columns].to_numpy().tolist() == table.iloc[best.row][columns].to_numpy().tolist()
    assert (set(best.theme), set(best.name)) == ({"space"}, {"Space"})
    assert model.top_documents(corpus.counts, k, 1)[0]["text"] is None


def test_a_word_or_two_does_not_make_a_best_document():
    plsa = PLSA.from_parameters(np.eye(2), "ab")
    documents = [["a"], [], ["a"] * 27 + ["b"] * 3, ["a"] * 24 + ["b"] * 6, ["b"] * 30]
    assert [each["id"] for each in plsa.top_documents(documents, 0, 3)] == ["3", "4", "1"]


@pytest.mark.parametrize("form", [str, str.split])
def test_a_long_document_is_shown_by_its_best_passage(corpus, texts, form):
    model = LDA(3, random_state=0).fit(corpus)
    text = " ".join([*texts[0::3], *texts[2::3], *texts[1::3]] * 2).replace(".", " .")
    for words in THEMES.values():
        (found,) = model.top_documents([form(text)], topic_of(model, words[0]))
        assert found["text"] == text
        assert found["passage"] in text
        assert set(found["passage"].split()) <= {*words, "The", "."}
        assert 30 < len(found["passage"].split()) <= 120


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture, Unigram])
@pytest.mark.parametrize("streamed", [False, True])
def test_show_and_transform_give_a_document_the_same_weights(kind, streamed, write, tmp_path):
    rng, words = np.random.default_rng(0), list(itertools.chain(*THEMES.values()))
    lines = [" ".join(rng.choice(words[n % 3 * 3 :][:12], 9)) for n in range(60)]
    path = write("posts.txt", "\n".join(lines))
    data = latentia.shard_corpus(path, tmp_path / "shards") if streamed else Corpus(lines)
    model = (kind() if kind is Unigram else kind(3, random_state=0)).fit(data)
    weights, view = model.transform(lines), View(n_documents=5)
    commands = families.of(model, "model")
    for summary in (commands.describe(view), commands.assess(path, Layout(), view)):
        for k, topic in enumerate(summary.record["topics"]):
            assert len(topic["documents"]) == 5 or kind is Unigram
            for each in topic["documents"]:
                assert each["weight"] == pytest.approx(weights[int(each["id"]) - 1, k], abs=1e-4)


def test_shares_of_a_model_from_elsewhere_are_kept_or_measured(write, tmp_path):
    plsa = PLSA.from_parameters(np.eye(3), ["ant", "bee", "cat"])

    def shares(summary):
        return [topic["share"] for topic in summary.record["topics"]]

    commands = families.of(plsa, "model")
    assert shares(commands.describe(View())) == [None] * 3
    measured = commands.assess(write("a.txt", "ant ant bee cat\nant ant ant bee"), Layout(), View())
    assert shares(measured) == pytest.approx([5 / 8, 2 / 8, 1 / 8], abs=1e-4)
    plsa.set_topic_tokens([1, 2, 5])
    plsa.edit(merge=[0, 1]).save(tmp_path / "model")
    assert shares(families.load(tmp_path / "model").describe(View())) == [3 / 8, 5 / 8]


def test_show_prints_a_long_document_by_its_passage_or_whole(run, write, texts, tmp_path):
    PLSA.from_parameters(np.eye(2), ["cat", "moon"]).save(model := tmp_path / "model")
    text = " ".join(texts)
    show = "show", model, write("posts.csv", f"id,text\nlong,{text}\n"), "--topic", 1
    assert f"(From {len(text):,} characters) " in run(*show).out
    assert text in run(*show, "--whole").out
    assert "Give --topic and INPUT" in run("show", model, "--whole", status=2).err


def header(path):
    return next(csv.reader(path.read_text().splitlines()))


def test_the_commands_make_a_codebook_and_show_its_names(run, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("posts.csv", index=False)
    (tmp_path / "seeds").write_text("Sky: moon orbit\nPets: cat dog\n")

    def out(line, *more, **options):
        printed = run(*line.split(), *more, **options)
        return printed.err if options else printed.out

    out("fit lda posts.csv -o first --topics 3 --seed-words seeds")
    for line in ("infer first posts.csv", "export first posts.csv --by theme"):
        out(f"{line} -o out.csv")
        written = pd.read_csv("out.csv")
        assert list(written)[-3:] == ["Sky", "Pets", "topic_2"]
        assert "topic_0" not in written
        assert (written.Pets > 0.5).equals(written.theme == "pets")
    assert latentia.load("first").get_feature_names_out().tolist() == ["Sky", "Pets", "topic_2"]

    result = json.loads(out("edit first posts.csv -o second --merge Sky,2=Work --json"))
    assert [(t["name"], t["sources"]) for t in result["topics"]] == [
        ("Work", [0, 2]),
        ("Pets", [1]),
    ]
    totals = {row["name"]: row["bits_per_token"] for row in result["comparison"]["models"]}
    assert result["cost"]["bits"] == pytest.approx(totals["after"] - totals["before"])
    assert 0.4 < result["cost"]["low"] < result["cost"]["high"] < 0.8  # a bit, in 2 posts of 3
    assert "(set aside) Pets:" in out(
        "edit second -o third --set-aside pets --name", "0==Hard work"
    )

    out("infer third posts.csv -o out.csv")
    assert header(tmp_path / "out.csv")[-2:] == ["'=Hard work", "Pets (set aside)"]
    out("export second -o out.csv")
    assert set(pd.read_csv("out.csv").name) == {"Work", "Pets"}
    assert "Work: 100%" in out("show second posts.csv --by theme").replace("99%", "100%")
    shown = json.loads(out("show second posts.csv --topic Pets --documents 8 --json"))
    (topic,) = shown["topics"]
    assert [each["columns"]["theme"] for each in topic["documents"]] == ["pets"] * 8
    assert topic["documents"][7]["text"] in out("show second posts.csv --topic 1 --documents 8")
    assert "no topic 'Sky'" in out("show second --topic Sky", status=2)
    assert "3=Space" in out("edit first -o x --name Space", status=2)
    assert "named twice" in out("edit first -o x --name 2=a --name 2=b", status=2)


def test_from_a_data_frame_to_a_codebook_that_a_new_process_reads(table, tmp_path):
    lda = LDA(3, random_state=0).fit(table)
    pets, money, space = (topic_of(lda, words[0]) for words in THEMES.values())
    book = lda.edit(merge=[[money, space]], names={pets: "Home", space: "News"})
    assert set(book.top_documents(table, "Home", 20).to_frame().theme) == {"pets"}
    assert set(book.top_documents(table, "News", 40).to_frame().theme) == {"money", "space"}
    book.plot_shares(table, "year").savefig(tmp_path / "shares.svg")
    assert "Home" in (tmp_path / "shares.svg").read_text()
    book.save(tmp_path / "model")
    program = "import latentia, sys; print(*latentia.load(sys.argv[1]).topic_names_)"
    names = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"], text=True)
    assert names.split() == (["Home", "News"] if pets == 0 else ["News", "Home"])


def test_descriptions_are_saved_joined_by_a_merge_and_handed_to_coders(tmp_path, run):
    model = LDA.from_parameters(PHI, ALPHA, list("abcd"))
    model.save(draft := tmp_path / "draft")
    edits = ["--describe", "0=Mostly  a.", "--describe", "2=Mostly b.", "--name", "0=Early"]
    run("edit", draft, "-o", tmp_path / "described", *edits)
    described = latentia.load(tmp_path / "described")
    assert described.fitted_topics().descriptions == ["Mostly a.", None, "Mostly b."]
    assert described.edit(merge=[0, 2]).to_frame()["description"][0] == "Mostly a. Mostly b."
    assert "description" not in described.edit(descriptions=[None, "", None]).to_frame()
    *_, book = latentia.draw_sample(described, DOCUMENTS, 3).write(tmp_path / "sheet.csv")
    assert "Early,Mostly a." in book.read_text(encoding="utf-8-sig")
    with pytest.raises(LatentiaError, match="description must be a string"):
        model.edit(descriptions={0: 1})


def test_a_tree_does_not_join_topics_that_only_share_long_documents():
    themes = [*THEMES.values(), ["rain", "snow", "wind", "fog", "hail", "frost"]]
    passages = [" ".join(theme) + "." for theme in themes]
    texts = ["\n\n".join(passages[:2]), "\n\n".join(passages[2:])] * 20
    model = Mixture(4, random_state=0).fit(Corpus(texts, passages=6))
    assert model.topic_correlations(texts).to_frame()["correlation"].max() > 0.99
    assert model.topic_tree(texts).suggested == []
