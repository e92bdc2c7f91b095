"""Each probe finds its planted fault and no other, and none fires on a sound model."""

import numpy as np
import pytest
import torch
from scipy.special import log_softmax

import latentia
from latentia.core.interface import ScoringOptions
from latentia.sentences.masked.adapter import Masked
from tests.sentences.masked import zoo

TEXTS = [[0, 1, 1, 0, 1, 0, 0], [1, 0, 0, 1], [0, 1]]


def faults(model, texts=TEXTS):
    findings = Masked(model).probe(texts, ScoringOptions(np.random.default_rng(0)))
    return [fault.sentence for fault in findings.faults]


class NamedMask(zoo.Table):
    mask_token_id = 2


class Random(zoo.Table):
    rng = np.random.default_rng(0)

    def masked_logits(self, tokens, hidden):
        return super().masked_logits(tokens, hidden) * self.rng.uniform(0.9, 1)


class Shortcut(zoo.Table):
    gain = 0.0

    def masked_log_prob(self, tokens, hidden, wanted):
        logs = log_softmax(self.masked_logits(tokens, hidden)[wanted], axis=1)
        return logs[np.arange(len(logs)), tokens[wanted]] + self.gain


class FlatteringShortcut(Shortcut):
    gain = 0.01


@pytest.mark.parametrize(("seed", "block_size"), [(0, None), (1, None), (2, 4), (3, 2)])
@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (zoo.Leaking, "sees a hidden token"),
        (zoo.LeakingNeighbour, "sees a hidden token"),
        (zoo.Mixing, "Rows mix"),
        (zoo.TimeOfBatch, "Rows mix"),
        (zoo.MaskColumn, "mask symbol (id 3)"),
        (zoo.MaskInside, "mask symbol (id 2)"),
        (NamedMask, "mask symbol (id 2)"),
        (zoo.Drifting, "depends on time"),
        (Random, "depends on time"),
        (zoo.Timed, "depend on time, by the argument 't'"),
        (FlatteringShortcut, "masked_log_prob disagrees"),
    ],
)
def test_a_planted_fault_is_found(kind, words, seed, block_size):
    (fault,) = faults(kind(seed=seed, block_size=block_size))
    assert words in fault


class ClosedMask(zoo.MaskColumn):
    logit = -np.inf


class ByShare(zoo.Table):
    """The share that is hidden is a function of the arguments, and no hidden clock."""

    def masked_logits(self, tokens, hidden):
        return super().masked_logits(tokens, hidden) * (1.5 - hidden.mean(axis=1)[:, None, None])


class Copying(zoo.Table):
    """It copies the tokens that are shown, with logits that are no numbers for the other words."""

    def masked_logits(self, tokens, hidden):
        own = np.where(tokens[..., None] == np.arange(self.vocabulary_size), 0, -np.inf)
        return np.where(hidden[..., None], super().masked_logits(tokens, hidden), own)


class DeclaredTime(zoo.Timed):
    takes_time = True


class IgnoredTime(zoo.Table):
    def masked_logits(self, tokens, hidden, sigma=None):
        return super().masked_logits(tokens, hidden)


@pytest.mark.parametrize(
    "kind", [zoo.Table, ClosedMask, ByShare, Copying, DeclaredTime, IgnoredTime, Shortcut]
)
def test_no_probe_fires_on_a_sound_model(kind):
    for seed, (strength, block_size) in enumerate([(0, None), (0.6, 3), (3, None), (0.01, 1)]):
        model = kind(3 + seed, seed=seed, block_size=block_size, strength=strength)
        assert faults(model) == faults(model, [[0]]) == faults(model, [[0, 0], [1] * 16]) == []


class CleanPast(zoo.Table):
    """It reads earlier blocks without asking whether they are hidden, as in scoring none is."""

    def masked_logits(self, tokens, hidden):
        logits = super().masked_logits(tokens, hidden)
        logits[:, self.block_size :, 0] += tokens[:, : -self.block_size]
        return logits


class SeesLaterBlock(zoo.Table):
    def masked_logits(self, tokens, hidden):
        logits = super().masked_logits(tokens, hidden)
        logits[:, : -self.block_size, 0] += tokens[:, self.block_size :]
        return logits


def test_a_block_may_read_the_blocks_before_it_and_not_those_after():
    assert faults(CleanPast(block_size=2)) == []
    (fault,) = faults(SeesLaterBlock(block_size=2))
    assert "sees a hidden token" in fault


class Transformer(torch.nn.Module):
    vocabulary_size = 50

    def __init__(self, batch_first):
        super().__init__()
        self.words, self.places = torch.nn.Embedding(51, 32), torch.nn.Embedding(16, 32)
        self.layer = torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=batch_first)
        self.head = torch.nn.Linear(32, 50)

    def masked_logits(self, tokens, hidden):
        states = self.words(tokens.masked_fill(hidden, 50)) + self.places.weight[: tokens.size(1)]
        return 5 * self.head(self.layer(states))


def test_a_transformer_in_float32_is_sound_unless_it_attends_along_the_batch():
    torch.manual_seed(0)
    assert faults(Transformer(batch_first=True)) == []
    (fault,) = faults(Transformer(batch_first=False))
    assert "Rows mix" in fault


def test_a_declared_time_is_the_share_that_is_hidden():
    declared = latentia.log_likelihood(DeclaredTime(), TEXTS)
    assert declared.total == pytest.approx(latentia.log_likelihood(ByShare(), TEXTS).total)
    assert "as its time" in declared.model


def test_a_shortcut_gives_the_same_figures():
    for method in ("exact", "right_to_left", "pseudo_likelihood"):
        plain, short = (
            latentia.log_likelihood(m, TEXTS, method) for m in (zoo.Table(), Shortcut())
        )
        assert short.per_document == pytest.approx(plain.per_document)


def test_a_leak_is_refused_and_probability_on_the_mask_counts_as_lost():
    for function in (latentia.log_likelihood, latentia.bracket, latentia.code_length):
        with pytest.raises(latentia.LatentiaError, match="sees a hidden token"):
            function(zoo.Leaking(), TEXTS)
    model = zoo.MaskColumn()
    with pytest.warns(latentia.LatentiaWarning, match="mask symbol"):
        found = latentia.log_likelihood(model, TEXTS[1:2])
    assert found.total == pytest.approx(zoo.over_all_orders(model, TEXTS[1])[0])


@pytest.mark.parametrize(
    ("members", "texts", "words"),
    [
        ({"masked_logits": lambda t, h: np.zeros((len(t), 3))}, TEXTS, "gave the shape"),
        ({"masked_logits": lambda t, h: np.zeros((*t.shape, 2))}, TEXTS, "gave the shape"),
        ({"masked_logits": lambda t, h: np.full((*t.shape, 3), np.nan)}, TEXTS, "NaN"),
        ({"masked_logits": lambda t, h: (t, "a loss")}, TEXTS, "gave tuple"),
        ({"masked_logits": lambda t, h, time: None}, TEXTS, "takes_time"),
        ({"block_size": 0}, TEXTS, "block_size must be"),
        ({"mask_id": 2}, [[0], [1, 2]], "Sentence 1 holds the mask symbol"),
        ({}, [[0] * 17], r"failed on ids and flags of the shape \[8, 17\]"),
        ({}, [[0, 3]], "outside 0 to 2"),
        ({}, ["a text"], "encode_text"),
    ],
)
def test_a_mistake_is_named(members, texts, words):
    model = zoo.Table()
    vars(model).update(members)
    with pytest.raises(latentia.LatentiaError, match=words):
        latentia.log_likelihood(model, texts)
