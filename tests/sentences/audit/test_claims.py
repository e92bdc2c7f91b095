"""Verdicts on claims whose truth is known by enumeration."""

import itertools
import json
import math

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, logsumexp

import latentia
from examples import pseudo_perplexity
from latentia import LDA, LSTM, LatentiaError, audit, log_likelihood
from latentia.sentences.known_case import TwoWords
from tests.sentences.audit.known import Agreeing, perplexity
from tests.sentences.audit.test_audit import SENTENCES, Sound
from tests.sentences.masked.zoo import Leaking

MODEL = Agreeing()
exact, best_order, pseudo = MODEL.exact, MODEL.best_order, MODEL.pseudo


@pytest.fixture(scope="module")
def texts():
    return MODEL.drawn(exact, 60)


@pytest.mark.parametrize(
    ("figure", "name"), [(best_order, "best_order"), (pseudo, "pseudo-likelihood")]
)
def test_a_figure_that_is_no_probability_is_refuted_with_its_exact_mass(figure, name):
    mass = logsumexp([figure(text) for text in itertools.product(range(3), repeat=4)])
    for claimed in (figure, name):
        result = audit(MODEL, [[0, 1, 2, 0]], claimed=claimed)
        assert result.refuted
        assert result.claim.log_mass == pytest.approx(mass, abs=1e-5)
        assert f"sum to {math.exp(mass):.3f} over all 81 texts" in result.verdict


def test_among_too_many_texts_to_list_the_bet_bounds_the_mass():
    model = Agreeing(5)
    every = np.array(list(itertools.product(range(5), repeat=5)))
    for name in ("best_order", "pseudo_likelihood"):
        mass = logsumexp(log_likelihood(model, every, name).per_document)
        claim = audit(model, every[[7, 500]], claimed=name).claim
        assert (claim.outcome, "by a bet" in claim.reason) == ("refuted", True)
        assert 0 < claim.log_mass < mass


def test_a_number_is_held_against_the_bracket(texts):
    truth, best = perplexity(exact, texts), perplexity(best_order, texts)
    result = audit(MODEL, texts, claimed=round(best, 2))
    assert result.refuted
    assert result.overclaim == pytest.approx(1 - round(best, 2) / truth, abs=1e-5)
    assert json.loads(json.dumps(result.to_dict()))["claim"]["outcome"] == "refuted"
    for claimed, extra, outcome in (
        (truth, {}, "upheld"),
        (1.2 * truth, {}, "upheld"),
        (0.995 * truth, {}, "undecided"),
        (0.995 * truth, {"claimed_error": 0}, "refuted"),
        (best, {"claimed_error": truth - best}, "undecided"),
        (truth**2, {"claimed_tokens": 120}, "upheld"),
        (1.2 * truth, {"claimed_tokens": 120}, "refuted"),
    ):
        assert audit(MODEL, texts, claimed=claimed, **extra).outcome == outcome


def test_a_number_is_trusted_to_its_digits():
    model = latentia.Mixture.from_parameters([[1 / 28.94, 1 - 1 / 28.94]], [1], ["a", "b"])
    found = {
        claimed: audit(model, ["a " * 500], claimed=claimed).outcome
        for claimed in (28.9, "28.90", 28.8, 29, np.float32(28.9))
    }
    assert list(found.values()) == ["upheld", "refuted", "refuted", "upheld", "upheld"]
    model = latentia.Mixture.from_parameters([[1 / 2.4, 1 - 1 / 2.4]], [1], ["a", "b"])
    assert "coarse rounding" in audit(model, ["a " * 500], claimed=2).verdict


@pytest.mark.parametrize("seed", range(3))
def test_a_random_bound_is_not_refuted_nor_bet_on(seed, texts):
    rng, tight = np.random.default_rng(seed), Agreeing(pull=0)
    for model, noisy in ((MODEL, MODEL.by_orders(rng, 8)), (tight, tight.by_time(rng))):
        claim = audit(model, texts[:3], claimed=noisy).claim
        assert (claim.outcome != "refuted", claim.log_mass) == (True, None)


def test_a_number_that_is_one_noisy_draw_is_not_refuted(texts):
    truth = perplexity(exact, texts[:20])
    figure = MODEL.by_orders(np.random.default_rng(0), 8)
    draws = sorted(perplexity(figure, texts[:20]) for _ in range(200))
    assert draws[2] < truth
    assert not audit(MODEL, texts[:20], claimed=draws[2]).refuted


def test_a_random_figure_that_is_too_good_is_refuted(texts):
    rng = np.random.default_rng(0)
    result = audit(MODEL, texts, claimed=lambda text: best_order(text) + rng.normal())
    assert (result.refuted, "is random" in result.verdict) == (True, True)


def test_a_function_that_is_random_only_on_other_texts_is_not_bet_on(texts):
    rng = np.random.default_rng(0)

    def figure(text):
        return exact(text) + (0 if text in texts[:2] else 3 * rng.normal())

    claim = audit(MODEL, texts[:2], claimed=figure).claim
    assert (claim.outcome, "random on some texts" in claim.reason) == ("upheld", True)


def test_latentias_own_sampled_figure_shows_as_random_in_spite_of_its_seed():
    model = Agreeing(5)

    def elbo(text):
        return log_likelihood(model, [text], "elbo", n_samples=1)

    assert "is random" in audit(model, [[0, 1, 2, 3, 4]] * 8, claimed=elbo).verdict
    assert elbo([0, 1, 2, 3, 4]).total == elbo([0, 1, 2, 3, 4]).total


def test_a_sampler_that_beats_the_random_order_is_another_model():
    backwards, other = MODEL.in_order(3, 2, 1, 0), MODEL.in_order(1, 3, 0, 2)
    texts = MODEL.drawn(backwards, 400)
    figure = perplexity(backwards, texts)
    assert audit(MODEL, texts, claimed=1.002 * figure).refuted
    for claimed in (backwards, round(figure, 3), "right_to_left"):
        result = audit(MODEL, texts, claimed=claimed)
        assert (result.outcome, "method='right_to_left'" in result.verdict) == ("undecided", True)
        assert audit(MODEL, texts, claimed=claimed, method="right_to_left").outcome == "upheld"
    result = audit(MODEL, MODEL.drawn(other, 400), claimed=other)
    assert (result.outcome, "another sampler" in result.verdict) == ("undecided", True)


def test_lengths_that_are_given_each_have_a_mass_of_one():
    texts = [[0], [1], [2], [0, 0], [1, 1], [2, 2, 2]]
    assert sum(math.exp(exact(text)) for text in texts) > 1
    assert audit(MODEL, texts, claimed=exact).outcome == "upheld"


def test_a_function_of_the_given_texts_alone_is_held_against_the_bracket():
    model, texts = Agreeing(5), [(0, 0, 1, 0, 0, 0), (1, 2, 3, 4, 0, 1)]
    table = dict(zip(texts, log_likelihood(model, texts).per_document + 3, strict=True))
    result = audit(model, texts, claimed=table.__getitem__)
    assert (result.refuted, result.overclaim > 0.3) == (True, True)


class Bigram:
    """Letters, each given the one before. The end mark is 0."""

    end_id, vocabulary_size, one_encoding = 0, 4, True
    table = log_softmax(np.random.default_rng(0).normal(size=(4, 4)), axis=1)

    def encode(self, text):
        return [" ab".index(letter) + 1 for letter in text]

    def decode(self, ids):
        return "".join(" ab"[each - 1] for each in ids)

    def logits(self, ids):
        return self.table[[0, *ids]]

    def steps(self, text):
        ids = self.encode(text)
        return self.table[[0, *ids], [*ids, 0]]


def test_an_autoregressive_model_is_judged_on_its_own_tokens():
    model, texts = Bigram(), ["ab ba", "a", "bb a ab", "b b"] * 5
    whole, unended = (lambda t: model.steps(t).sum()), (lambda t: model.steps(t)[:-1].sum())
    total = sum(map(whole, texts))
    result = audit(model, texts, claimed=math.exp(-total / 100))
    assert result.outcome == "upheld"
    assert (
        f"(claimed_tokens=40), the model's is at most {math.exp(-total / 40):.1f}" in result.verdict
    )
    for claimed in (whole, log_likelihood(model, texts)):
        assert audit(model, texts, claimed=claimed).outcome == "upheld"
    for claimed in (unended, math.exp(-sum(map(unended, texts)) / 100)):
        result = audit(model, texts, claimed=claimed)
        assert (result.outcome, "without their end marks" in result.verdict) == ("undecided", True)
    # It is below the truth on every given text, and far above it on others.
    sly = audit(model, texts, claimed=lambda text: whole(text) + (-1 if text in texts else 1))
    assert (sly.refuted, sly.overclaim, 0 < sly.claim.log_mass < 1) == (True, None, True)


def test_latentias_lstm_is_judged_on_text():
    texts = ["a cat sat", "a dog sat down", "a cat ran"] * 8
    lstm = LSTM(8, max_epochs=2, random_state=0).fit(texts)
    truth = log_likelihood(lstm, texts)
    assert f"Report a perplexity of {truth.perplexity:.3f} (exact)" in str(audit(lstm, texts))
    assert audit(lstm, texts, claimed=truth).outcome == "upheld"
    assert audit(lstm, texts, claimed=0.99 * truth.perplexity).refuted
    seen = []

    def tripled_elsewhere(text):
        seen.append(text)
        return log_likelihood(lstm, [text]).total + math.log(3) * (text not in texts)

    claim = audit(lstm, texts[:3], claimed=tripled_elsewhere).claim
    assert (claim.outcome, 0 < claim.log_mass < math.log(3)) == ("refuted", True)
    assert {type(text) for text in seen} == {str}


def test_a_latent_models_claim_is_held_against_its_bracket():
    texts = torch.tensor([[0], [1]] * 5)
    outcomes = [
        audit(TwoWords(), texts, claimed=c, tolerance=0.03).outcome for c in (1.443, "2.000", 2.2)
    ]
    assert outcomes == ["refuted", "undecided", "upheld"]
    assert audit(TwoWords(), texts[:1], claimed=lambda text: -0.3 - text.item()).refuted


@pytest.mark.slow
def test_a_latent_models_texts_are_drawn_for_the_bet():
    def geometric(text):
        """Each token is one of seven, so these probabilities sum to one."""
        return -len(text) * math.log(7)

    def judged(log_mass):
        def figure(text):
            return geometric(text) + (-9 if text in SENTENCES else log_mass)

        return audit(Sound(), SENTENCES[:2], claimed=figure, tolerance=None).claim

    fair, heavy = judged(0), judged(math.log(4))
    assert (fair.outcome, -2 < fair.log_mass < 0) == ("upheld", True)
    assert (heavy.outcome, 0 < heavy.log_mass < math.log(4)) == ("refuted", True)


def test_a_topic_models_folding_in_is_refuted():
    lda = LDA.from_parameters([[0.9, 0.1], [0.1, 0.9]], [1, 1], ["a", "b"])
    texts = ["a a a a", "b b b a"] * 10
    assert audit(lda, texts, claimed="fold_in").refuted
    assert audit(lda, texts, claimed="elbo").outcome == "upheld"
    assert audit(lda, iter(texts), claimed=lambda text: -9).outcome == "upheld"


def test_a_faulty_model_upholds_nothing():
    result = audit(Leaking(), [[0, 1, 2]], claimed=100)
    assert (result.outcome, result.advice) == (
        "undecided",
        "Report no figure until the faults are fixed.",
    )


def test_the_default_audit_shows_what_was_asked_about():
    result = audit(Sound(), SENTENCES[:2], tolerance=0.05)
    shown = " ".join(str(result).split())
    both = result.brackets["ordinary"]
    for words in ("elbo", both.span(), f"KL: {result.kl / 2:.3f}", *result.probes):
        assert words in shown
    assert shown.endswith(f"Report a perplexity of {both.span()} (a bracket), over 9 tokens.")
    assert (result.outcome, len(result.probes) > 5) == (None, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"claimed": 0.5}, "1 or more"),
        ({"claimed": math.nan}, "1 or more"),
        ({"claimed": [23.0]}, "not a list"),
        ({"claimed": "23,0"}, "no number, and no figure"),
        ({"claimed": lambda text: math.nan}, "nan for text 0"),
        ({"claimed": lambda text: np.zeros(3)}, "not one number"),
        ({"claimed": exact, "claimed_tokens": 3}, "a claim that is a number"),
        ({"claimed": 9.0, "max_sentences": 1}, "of all its texts"),
        ({"claimed_error": 0.1}, "no claim"),
        ({"method": "best_order"}, "claimed='best_order'"),
        ({"claimed": log_likelihood(MODEL, [[0, 1]])}, "another event"),
    ],
)
def test_a_claim_that_cannot_be_read_is_explained(options, message):
    with pytest.raises(LatentiaError, match=message):
        audit(MODEL, [[0, 1, 2]], **options)


def test_the_command_judges_a_number_a_name_and_a_function(run, write):
    ids = write("ids.txt", "0 0 0 0\n1 1 1 1\n" * 20)
    for claimed, outcome in (
        ("9.5", "upheld"),
        ("best-order", "refuted"),
        (f"{__name__}:pseudo", "refuted"),
    ):
        found = run("audit", f"{__name__}:Agreeing", ids, "--claimed", claimed, "--json").out
        assert json.loads(found)["outcome"] == outcome


def test_the_example_judges_a_sample_of_the_short_texts(write, monkeypatch, capsys):
    model = Agreeing()
    model.encode_text = lambda text: ["abc".index(word) for word in text.split()]
    monkeypatch.setattr(latentia, "from_hugging_face", lambda _: model)
    lines = write("lines.txt", "a a a a\nb b c b\nc c c c\na b\na a a a\n")
    result = pseudo_perplexity.main([str(lines), "--texts", "2"])
    assert (result.refuted, result.figures["elbo"].n_tokens) == (True, 8)
    assert "2 of the 3 texts with 4 to 6 tokens" in capsys.readouterr().out
