"""Labels in the input are honoured, and an output never passes off a guess as a finding."""

import csv

import numpy as np
import pandas as pd
import pyarrow
import pytest

import latentia
from latentia import LDA, PLSA, GloVe, LatentiaError, Mixture

WORDS = ["hammer", "nail", "violin", "bow"]
COUNTS = pd.DataFrame([[6, 3, 0, 0], [0, 0, 3, 6]] * 15, columns=WORDS)
NEW = pd.DataFrame({"hammer": [4], "nail": [5], "violin": [0], "bow": [0]})


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
@pytest.mark.parametrize("table", [lambda frame: frame, pyarrow.table])
def test_a_frame_of_counts_is_read_by_its_words(kind, table):
    model = kind(2, random_state=0).fit(table(COUNTS))
    tools = [set(words) for words in model.top_words(2)].index({"hammer", "nail"})
    assert model.vocabulary_ == WORDS
    expected = model.transform(NEW.to_numpy())
    assert expected[0, tools] > 0.9
    for frame in (NEW, NEW[WORDS[::-1]], NEW[["nail", "hammer"]], NEW.assign(saw=2)):
        np.testing.assert_allclose(model.transform(table(frame)), expected)
    np.testing.assert_allclose(model.transform(["hammer " * 4 + "nail " * 5]), expected)
    assert model.score(table(NEW[WORDS[::-1]])) == model.score(NEW.to_numpy())


@pytest.mark.parametrize("name", [int, str, "x{}".format, "column_{}".format])
def test_columns_that_are_named_by_number_go_to_those_places(name):
    model = LDA(2, random_state=0).fit(COUNTS)
    numbered = NEW.set_axis(map(name, range(4)), axis=1).iloc[:, [2, 0, 3, 1]]
    np.testing.assert_array_equal(model.transform(numbered), model.transform(NEW))


def test_columns_that_cannot_be_matched_are_refused():
    model = LDA(2, random_state=0).fit(COUNTS)
    with pytest.raises(LatentiaError, match="such as 'words__hammer', is a word of the model"):
        model.transform(NEW.add_prefix("words__"))
    with pytest.raises(LatentiaError, match="several columns named 'nail'"):
        model.transform(NEW.set_axis(["nail", "nail", "violin", "bow"], axis=1))


def inferred(run, model, path):
    model.save(saved := path.with_name("model"))
    printed = run("infer", saved, path, "-o", output := path.with_name("out.csv"))
    return list(csv.DictReader(output.read_text().splitlines())), printed.err


def test_the_users_columns_keep_their_names(run, write):
    model = LDA.from_parameters(np.eye(2), 0.1, ["wage", "rent"]).edit(names=["income", "housing"])
    path = write("survey.csv", "text,income\nwage wage wage,1200\nrent rent rent,900\n")
    rows, said = inferred(run, model, path)
    assert [row["income"] for row in rows] == ["1200", "900"]
    assert float(rows[0]["income_2"]) == pytest.approx(3.1 / 3.2)
    assert "ours is named 'income_2'" in said
    table = model.document_topics(latentia.read_corpus(path)).to_frame()
    assert list(table) == list(rows[0]) == ["id", "income", "income_2", "housing"]


@pytest.mark.parametrize("kind", ["lda", "glove", "vae"])
def test_a_document_with_no_known_word_has_blank_cells(kind, run, write, request):
    model = {
        "lda": lambda: LDA.from_parameters(np.eye(2), [1, 3], ["cat", "moon"]),
        "glove": lambda: GloVe.from_parameters(np.eye(2), ["cat", "moon"]),
        "vae": lambda: request.getfixturevalue("vae"),
    }[kind]()
    path = write("new.csv", "text,group\ncat moon,a\nzebra quagga,b\n,c\nmoon,d\n")
    rows, said = inferred(run, model, path)
    own = [[*row.values()][2:] for row in rows]
    assert [row["group"] for row in rows] == list("abcd")
    assert [all(cells) for cells in own] == [any(cells) for cells in own] == [1, 0, 0, 1]
    assert "no known word: 2" in said
    if kind == "lda":
        table = model.document_topics(latentia.read_corpus(path)).to_frame()
        assert table["topic_0"].isna().tolist() == [False, True, True, False]


def test_a_series_of_labels_is_matched_by_its_index(texts, tmp_path):
    table = pd.DataFrame({"text": texts, "theme": ["pets", "money", "space"] * 20})
    model = LDA(3, random_state=0).fit(texts)
    expected = model.topic_shares(texts, list(table.theme))["shares"]
    assert expected.max(axis=1).min() > 0.9
    themes = table.theme.sort_values()
    for documents in (table.text, table[["text"]], latentia.read_corpus(table[["text"]])):
        np.testing.assert_array_equal(model.topic_shares(documents, themes)["shares"], expected)
    with pytest.raises(LatentiaError, match="may be in another order"):
        model.topic_shares(texts, themes)
    corpus = latentia.Corpus(table.text, columns={"theme": themes})
    assert corpus.columns["theme"] == list(table.theme)
    with pytest.raises(LatentiaError, match="index of theme does not match"):
        latentia.Corpus(table.text, columns={"theme": themes.set_axis(range(1, 61))})
