"""Models from outside in a ranking: autoregressive ones, and declared scores."""

import itertools
import json
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp

import latentia
from latentia import Corpus, DeclaredScores, LatentiaError, LatentiaWarning, Unigram, compare

TEXTS = ["cat dog", "", "naïve moon", "bond"]


class Bytes:
    """Every byte, and the end, is as likely as any other."""

    end_id, one_encoding = 256, True

    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode()

    def logits(self, ids):
        return np.full((len(ids) + 1, 257), 7.0)


class Recurrent(Bytes):
    def __init__(self, dropout=0.0):
        torch.manual_seed(0)
        self.embedding, self.head = torch.nn.Embedding(257, 8), torch.nn.Linear(8, 257)
        self.cell, self.dropout = torch.nn.GRU(8, 8), torch.nn.Dropout(dropout)

    def logits(self, ids):
        return self.head(self.dropout(self.cell(self.embedding(torch.tensor([256, *ids])))[0]))


class Pieces:
    """A bigram model of subwords, which can spell "abab" in four ways."""

    end_id, pieces = 3, ("a", "b", "ab")
    table = log_softmax(np.random.default_rng(0).normal(size=(4, 4)), axis=1)

    def encode(self, text):
        return ["abc".index(piece) for piece in text.replace("ab", "c")]

    def decode(self, ids):
        return "".join(self.pieces[each] for each in ids)

    def logits(self, ids):
        return self.table[[3, *ids]]


@pytest.fixture(scope="module")
def unigram(sentences):
    return Unigram().fit(Corpus(sentences, tokenizer="whitespace"))


def rows_of(table):
    return {row.name: row for row in table}


def test_even_odds_cost_the_same_bits_for_each_byte_with_or_without_our_models(unigram, lstm):
    for table in compare([Bytes()], TEXTS), compare([Bytes(), unigram], TEXTS):
        found = rows_of(table)["Bytes"].estimate
        assert (found.kind, found.n_tokens, table.texts) == ("exact", 9, TEXTS)
        assert found.bits_per_byte == pytest.approx(math.log2(257))
        assert found.bits_per_word == pytest.approx(math.log2(257) * 26 / 5)
        assert "Per byte" in str(table)
    assert {row.estimate.event for row in table} == {found.event}
    alone = latentia.log_likelihood(lstm, TEXTS, open_vocabulary=True)
    assert rows_of(compare([Bytes(), lstm], TEXTS))["LSTM"].estimate.total == alone.total


def test_a_pytorch_model_gets_the_sum_of_its_steps():
    model, ids = Recurrent(), [*TEXTS[2].encode(), 256]
    steps = [model.logits(ids[:t])[-1].log_softmax(0)[ids[t]].item() for t in range(len(ids))]
    assert compare([model], TEXTS)[0].estimate.per_document[2] == pytest.approx(sum(steps))


def test_one_segmentation_is_a_lower_bound_and_settles_only_what_is_beneath_it():
    model = Pieces()
    spellings = [
        ids
        for n in (2, 3, 4)
        for ids in itertools.product(range(3), repeat=n)
        if model.decode(ids) == "abab"
    ]
    each = [model.table[[3, *ids], [*ids, 3]].sum() for ids in spellings]
    found = compare([model], ["abab"])[0].estimate
    assert (found.kind, found.details["n_own_tokens"]) == ("lower_bound", 3)
    assert found.total == pytest.approx(each[0])
    assert compare([model, DeclaredScores([each[0] - 0.1], "exact")], ["abab"]).settled
    between = DeclaredScores([(each[0] + logsumexp(each)) / 2], "exact")
    with pytest.warns(LatentiaWarning, match="Pieces has a bound on one side only"):
        assert not compare([model, between], ["abab"]).settled


def changed(**members):
    return type("Changed", (Recurrent,), members)()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Recurrent(dropout=0.5), "Turn dropout off"),
        (changed(logits=lambda _, ids: 9 * np.eye(257)[[*ids, 256]]), "later tokens"),
        (changed(logits=lambda _, ids: np.eye(257)[[len(ids)] * (len(ids) + 1)]), "later tokens"),
        (changed(logits=lambda _, ids: np.zeros((len(ids), 257))), "a row for the first token"),
        (changed(logits=lambda _, ids: np.zeros((len(ids) + 1, 200))), "outside the 200 columns"),
        (changed(logits=lambda _, ids: np.full((len(ids) + 1, 257), np.nan)), "NaN"),
        (changed(logits=lambda _, ids: np.zeros((5, 257))[np.arange(len(ids))]), "shorter"),
        (changed(encode=lambda _, text: text.encode("ascii", "replace")), "document 2.*na.ve"),
        (changed(encode=lambda _, text: [*text.encode(), 256]), "Leave the marks out"),
        (object(), "no kind that Latentia supports"),
    ],
)
def test_a_model_whose_figure_would_be_no_probability_is_refused(model, message):
    with pytest.raises(LatentiaError, match=message):
        compare([model], TEXTS)


def test_running_out_of_memory_is_not_blamed_on_what_the_model_can_read():
    class Hungry(Bytes):
        def logits(self, ids):
            raise torch.OutOfMemoryError("Tried to allocate 2.00 GiB")

    with pytest.raises(LatentiaError, match="ran out of memory on 3 tokens"):
        compare([Hungry()], ["abc"])


def test_text_that_a_tokenizer_changes_is_changed_for_all_with_a_warning(sentences):
    standard = Unigram().fit(sentences)
    with pytest.warns(LatentiaWarning, match="'cat dog'.*capitals"):
        table = compare([standard, Bytes()], ["Cat, dog!"])
    assert rows_of(table)["Bytes"].estimate.total == pytest.approx(-8 * math.log(257))
    for data, method in ([["new york"]], "auto"), (TEXTS, "document_completion"):
        with pytest.raises(LatentiaError, match="Bytes: It scores whole texts"):
            compare([standard, Bytes()], data, method)


def test_declared_scores_are_ranked_and_marked(unigram):
    own = latentia.log_likelihood(unigram, TEXTS, open_vocabulary=True).per_document
    models = {"ours": unigram, "theirs": DeclaredScores(own - 1, "upper_bound")}
    table = compare(models, TEXTS, open_vocabulary=True)
    assert [(row.name, row.declared) for row in table] == [("ours", False), ("theirs", True)]
    assert table[1].behind.bits == pytest.approx(4 / 9 / math.log(2))
    assert (table.settled, table.to_dict()["models"][1]["declared"]) == (True, True)
    assert "upper bound (declared)" in str(table)
    with pytest.warns(LatentiaWarning, match="told the lengths"):
        compare(models, TEXTS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", "-9\r\n-2.5\r\n-1e1\r\n−4\r\n\r\n"),
        ("plain.csv", "-9\n-2.5\n-10\n-4"),
        ("headed.txt", "log_prob\n-9\n-2.5\n-10\n-4\n"),
        ("ids.csv", "id;Log prob\n4;-4\n1;-9\n3;-10\n2;-2.5\n"),
        ("texts.tsv", "text\tlog_prob\ncat dog\t-9\n\t-2.5\nnaïve moon\t-10\nbond\t-4\n"),
        (
            "tens.jsonl",
            "".join(f'{{"log10_prob": {-x / math.log(10)}}}\n' for x in (9, 2.5, 10, 4)),
        ),
    ],
)
def test_a_file_of_scores_has_many_forms(write, name, content):
    table = compare([DeclaredScores(write(name, content), "exact")], Corpus(TEXTS))
    assert table[0].name == name
    np.testing.assert_allclose(table[0].estimate.per_document, [-9, -2.5, -10, -4])


@given(st.lists(st.floats(max_value=-1, allow_nan=False), min_size=1, max_size=5))
def test_scores_survive_their_file(tmp_path_factory, logs):
    file = tmp_path_factory.getbasetemp() / "scores.txt"
    file.write_text("\n".join(map(repr, logs)))
    with np.errstate(over="ignore"):
        found = compare([DeclaredScores(file, "lower_bound")], ["a"] * len(logs))[0]
    assert found.estimate.per_document.tolist() == logs


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "scores.csv: is empty"),
        ("-9\n-2\n-9\n", "3 values for 4 documents"),
        ("-9\n\n-9\n-9\n", "scores.csv: row 2: '' is not a number"),
        ("log_prob\n-9\n-9\n7.5\n-9\n", "row 3: '7.5' is above 0.*negate"),
        ("loss\n-9\n-9\n-9\n-9\n", "no column of log probabilities"),
        ("-1\n-1\n-1\n-1\n", "sum to 1.472.*not its mean"),
        ("id,log_prob\n0,-9\n1,-9\n2,-9\n3,-9\n", "no row with the id '4'"),
        ("text,log_prob\nCat dog,-9\n,-9\nx,-9\ny,-9\n", "document 1: it scores 'Cat dog'"),
    ],
)
def test_scores_that_cannot_be_right_are_refused(write, content, message):
    with pytest.raises(LatentiaError, match=message):
        compare([DeclaredScores(write("scores.csv", content), "exact")], Corpus(TEXTS))


def test_declared_lengths_are_checked_against_a_closed_vocabulary(write, unigram):
    def scores(*lengths):
        rows = "".join(f"{n},-9\n" for n in lengths)
        return DeclaredScores(write("scores.csv", f"n_tokens,log_prob\n{rows}"), "exact")

    assert len(compare([unigram, scores(2, 0, 1, 1)], TEXTS)) == 2
    with pytest.raises(LatentiaError, match="document 2: it scores 2 tokens, and the others 1"):
        compare([unigram, scores(2, 0, 2, 1)], TEXTS)


def test_the_command_takes_a_factory_and_a_file_of_scores(run, write, unigram, tmp_path):
    unigram.save(model := tmp_path / "model")
    command = "compare", model, "--on", write("new.txt", "cat  dog\n-moon\n")
    texts, factory = tmp_path / "texts.jsonl", f"{__name__}:Bytes"
    assert "--open-vocabulary" in run(*command, "--write-texts", texts, status=2).err
    run(*command, "--open-vocabulary", "--write-texts", texts)
    records = [json.loads(line) | {"log_prob": -99} for line in texts.read_text().splitlines()]
    assert [record["text"] for record in records] == ["cat dog", "-moon"]
    scores = write("scores.jsonl", "\n".join(map(json.dumps, reversed(records))))
    found = json.loads(run(*command, factory, "--declared", f"exact={scores}", "--json").out)
    assert [each["declared"] for each in found["models"]] == [False, False, True]
    rates = {each["name"]: each["bits_per_byte"] for each in found["models"]}
    assert rates[factory] == pytest.approx(math.log2(257))
    assert "exact=scores.csv" in run(*command, "--declared", scores, status=2).err
    plain = write("plain.txt", "-5\n-6")
    assert "(declared)" in run("compare", *command[2:], "--declared", f"exact={plain}").out
