"""A user's own latent, masked and autoregressive models, in a ranking and in a report."""

import json
import math

import numpy as np
import pytest
from scipy.special import log_softmax

import latentia
from latentia import LSTM, DeclaredScores, LatentiaError, Mixture, compare, log_likelihood
from latentia.sentences.known_case import TwoWords
from tests.sentences.masked.zoo import Leaking, Table

IDS = np.random.default_rng(0).integers(3, size=(12, 4)).tolist()


class Frequencies:
    """Each token by itself."""

    def __init__(self, weights=(1, 1, 1), length_given=True):
        self.logs, self.length_given = log_softmax(np.log(weights)), length_given
        self.vocabulary_size = len(weights)

    def logits(self, ids):
        return np.tile(self.logs, (len(ids) + 1, 1))


def test_masked_and_autoregressive_models_are_ranked_on_the_same_ids():
    models = {"masked": Table(), "uniform": Frequencies()}
    for method in ("auto", "left_to_right"):
        rows = {row.name: row for row in compare(models, IDS, method)}
        assert rows["masked"].estimate.total == log_likelihood(Table(), IDS, method).total
        assert rows["uniform"].estimate.perplexity == pytest.approx(3)
    assert "masked is the sampler that goes left to right" in str(compare(models, IDS, method))


def test_seeds_of_a_users_model_are_a_group():
    table = compare({"tables": [Table(seed=n) for n in range(3)], "uniform": Frequencies()}, IDS)
    totals = [log_likelihood(Table(seed=n), IDS).total for n in range(3)]
    (group,) = (row for row in table if row.fits)
    assert group.estimate.total == pytest.approx(np.mean(totals))


def test_a_latent_model_is_bracketed():
    coin, ids = Frequencies((9, 1), length_given=False), [[0], [1]] * 4
    table = compare({"latent": TwoWords(), "coin": coin}, ids)
    assert (table[0].name, table.settled) == ("latent", True)
    best = table[0].bracket.estimate
    assert best.total == pytest.approx(-8 * math.log(2), abs=4 * best.standard_error)
    assert table[0].bracket.width < 0.01


def spelling(model, words, end=()):
    model.vocabulary = words
    model.encode_text = lambda text: [*map(words.index, text.split()), *end]
    return model


def test_a_model_that_lists_its_words_joins_latentias():
    texts = ["cat dog dog", "dog cat", "cat cat dog cat"]
    mixture = Mixture.from_parameters([[0.5, 0.5]], [1], ["cat", "dog"])
    table = compare([mixture, spelling(Table(2), ["dog", "cat"])], texts)
    assert {row.estimate.event for row in table} == {log_likelihood(mixture, texts).event}
    with pytest.raises(LatentiaError, match="tokens differ"):
        compare([mixture, unlisted()], texts)
    lstm = LSTM(8, max_epochs=1, random_state=0).fit(texts * 4)
    uniform = spelling(Frequencies([1] * 4, False), list(lstm.vocabulary_), end=[0])
    rows = {row.name: row for row in compare([lstm, uniform], texts)}
    assert rows["Frequencies"].estimate.total == pytest.approx(-12 * math.log(4))


def unlisted():
    model = spelling(Table(2), ["dog", "cat"])
    del model.vocabulary
    return model


@pytest.mark.parametrize(
    ("models", "method", "message"),
    [
        ([Table(), Frequencies(length_given=False)], "auto", "only Table is told each text's"),
        ([Table(), Leaking()], "auto", "Leaking has no valid bound"),
        ([Table()], "best_order", "ranks nothing"),
        ([Table(), object()], "auto", "no kind that Latentia supports.*DeclaredScores"),
        ([Table(), DeclaredScores([-1], "exact")], "auto", "1 values for 12 documents"),
    ],
)
def test_what_cannot_be_ranked_is_explained(models, method, message):
    with pytest.raises(LatentiaError, match=message):
        compare(models, IDS, method)


def test_the_command_takes_a_users_models(run, write):
    ids = write("ids.txt", "\n".join(" ".join(map(str, row)) for row in IDS))
    found = run("compare", f"{__name__}:Table", f"{__name__}:Frequencies", "--on", ids, "--json")
    assert {row["n_tokens"] for row in json.loads(found.out)["models"]} == {48}


@pytest.mark.parametrize("kind", [Table, Frequencies, Leaking])
def test_the_report_on_a_users_model_is_its_audit(kind, run, write, tmp_path):
    ids = write("ids.txt", "\n".join(" ".join(map(str, row)) for row in IDS))
    run("report", f"{__name__}:{kind.__name__}", ids, "-o", tmp_path / "own.html")
    page = (tmp_path / "own.html").read_text(encoding="utf-8")
    if kind is Leaking:
        assert ("Fault: " in page, "Report a perplexity" in page) == (True, False)
    else:
        assert f"Report a perplexity of {log_likelihood(kind(), IDS).perplexity:.3f}" in page
    with pytest.raises(LatentiaError, match="one set of texts"):
        latentia.write_report(kind(), tmp_path / "none.html")
