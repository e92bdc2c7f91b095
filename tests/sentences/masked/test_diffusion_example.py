"""The example of masked diffusion, on a few made-up sentences."""

import itertools

import pytest
import torch
from scipy.special import logsumexp

import latentia
from examples import masked_diffusion


@pytest.mark.parametrize("is_causal", [False, True])
def test_both_networks_are_sound_and_of_one_size(is_causal):
    torch.manual_seed(0)
    model, other = (masked_diffusion.Transformer(5, 8, each) for each in (is_causal, not is_causal))
    assert [p.shape for p in model.parameters()] == [p.shape for p in other.parameters()]
    everything = latentia.log_likelihood(model, list(itertools.product(range(5), repeat=3)))
    assert logsumexp(everything.per_document) == pytest.approx(0, abs=1e-5)


def test_the_training_loss_is_the_elbo(monkeypatch):
    monkeypatch.setattr(masked_diffusion, "BLOCK", 3)
    torch.manual_seed(0)
    model, text = masked_diffusion.Transformer(9, 8, False), [0, 5, 8, 1, 1]
    with torch.no_grad():
        tokens = torch.tensor([text] * 100)
        losses = torch.stack([masked_diffusion.diffusion_loss(model, tokens) for _ in range(60)])
    whole = latentia.log_likelihood(model, [text], "elbo").total
    model.block_size = 3
    expected = -(whole + latentia.log_likelihood(model, [text], "elbo").total) / 2 / len(text)
    assert abs(losses.mean() - expected) < 3 * losses.std() / len(losses) ** 0.5


@pytest.mark.slow
def test_the_table_has_every_figure(write, sentences, tmp_path, capsys):
    files = (
        write("train.txt", "\n".join(sentences[9:])),
        write("test.txt", "\n".join(sentences[:9])),
    )
    arguments = [*map(str, files), "--minutes", "0.02", "--width", "16", "--keep", str(tmp_path)]
    table = masked_diffusion.main(arguments)
    torch.set_flush_denormal(False)
    assert "A random 9 of 9 test sentences" in capsys.readouterr().out
    rows = {name: float(cells[0].strip("= ").split()[0]) for (name, _), cells in table.items()}
    assert rows["Best order found"] <= rows["Likelihood"] + 0.05 <= rows["ELBO"] + 0.1
    assert rows["Left to right"] <= rows["Code, left to right"]
    assert (tmp_path / "masked.pt").exists()
