"""The examples of a neural topic model and of a pretrained one, on tiny stand-ins."""

import re

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import norm

import latentia
from examples import neural_topics, pretrained


def test_prodlda_is_sound_and_its_bracket_encloses_the_integral():
    torch.manual_seed(0)
    model, documents = neural_topics.ProdLDA(6, 2).eval(), [[0, 0, 1, 5], [2, 3, 3, 3, 3, 4, 2]]
    model.requires_grad_(False).topics.weight.mul_(3)
    gaps, step = np.linspace(-9, 9, 2001, retstep=True)  # the weights depend on z₁ − z₂ alone
    logs = model.word_logs(torch.tensor(np.c_[gaps, 0 * gaps]).float().softmax(1)).numpy()
    prior = norm.logpdf(gaps, scale=2**0.5) + np.log(step)
    exact = sum(logsumexp(logs[:, words].sum(axis=1) + prior) for words in documents)
    audit = latentia.audit(model, documents, n_draws=1)
    both = audit.brackets["ordinary"]
    reach = 2 * both.lower.standard_error
    assert (audit.faults, both.lower.event.length_given) == ([], True)
    assert both.lower.total - reach < exact < both.upper.total + reach


@pytest.mark.slow
def test_the_topic_example_prints_the_corpus_figure_and_the_averages(write, texts, capsys):
    posts = write("posts.txt", "\n".join(texts))
    audit = neural_topics.main([str(posts), "--topics", "3", "--steps", "200"])
    printed = capsys.readouterr().out
    assert "No faults found" in printed
    assert f"The corpus: {audit.figures['elbo']}" in printed
    geometric, plain = map(float, re.findall(r"perplexities: ([\d.]+)", printed))
    assert 1 < geometric <= plain


class Transformer(torch.nn.Module):
    """An autoregressive model of bytes."""

    end_id = ord("\n")

    def __init__(self):
        super().__init__()
        self.embedding, self.head = torch.nn.Embedding(257, 8), torch.nn.Linear(8, 257)
        self.layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)

    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids).decode()

    def logits(self, ids):
        mask = torch.nn.Transformer.generate_square_subsequent_mask(len(ids) + 1)
        return self.head(self.layer(self.embedding(torch.tensor([[256, *ids]])), mask))[0]


def test_a_transformer_is_ranked_beside_three_families(write, sentences, monkeypatch):
    torch.manual_seed(0)
    network = Transformer().eval()
    monkeypatch.setattr(latentia, "from_hugging_face", lambda name: network)
    parts = {
        "train": sentences[20:],
        "valid": sentences[:20],
        "test": ["Naïve cat", *sentences[:3]],
    }
    files = [str(write(f"{name}.txt", "\n".join(lines))) for name, lines in parts.items()]
    with pytest.warns(latentia.LatentiaWarning) as caught:
        table = pretrained.main([*files, "--hidden-size", "8", "--epochs", "2", "--topics", "2"])
    assert any("distilgpt2 has a bound on one side only" in str(each.message) for each in caught)
    rows = {row.name: row.estimate for row in table}
    assert set(rows) == {"distilgpt2", "LSTM", "VAE", "LDA", "unigram baseline"}
    assert len({each.event for each in rows.values()}) == 1
    ids = list("Naïve cat\n".encode())
    steps = network.logits(ids[:-1]).log_softmax(1)[range(len(ids)), ids]
    assert rows["distilgpt2"].per_document[0] == pytest.approx(steps.sum().item(), rel=1e-5)
    assert table.event.n_bytes == len("\n".join(parts["test"]).encode()) + 1
