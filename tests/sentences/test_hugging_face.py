"""Models of transformers by name, on tiny ones in folders."""

import json
import sys

import numpy as np
import pytest
import torch

import latentia

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "sat", "##s", "[", "]", "mask"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("pretrained")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"max_position_embeddings": 24, "initializer_range": 0.4}
    bert = transformers.BertConfig(vocab_size=len(WORDS), intermediate_size=8, **sizes)
    pieces = transformers.BertTokenizer({word: number for number, word in enumerate(WORDS)})
    marks = {"bos_token_id": 256, "eos_token_id": 256}
    gpt = transformers.GPT2Config(vocab_size=257, **marks, **sizes)
    letters = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    by_byte = transformers.GPT2Tokenizer({each: n for n, each in enumerate(letters)}, [])
    for name, parts in {
        "masked": (transformers.BertForMaskedLM(bert), pieces),
        "headless": (transformers.BertModel(bert), pieces),
        "untokenized": (transformers.BertForMaskedLM(bert),),
        "causal": (transformers.GPT2LMHeadModel(gpt), by_byte),
    }.items():
        for part in parts:
            part.save_pretrained(folder / name)
    return folder


def test_a_masked_model_scores_its_subwords_between_its_marks(folders):
    model = latentia.from_hugging_face(folders / "masked")
    found = latentia.log_likelihood(model, ["The cats"], "left_to_right")
    expected = 0.0
    for place, word in enumerate([5, 6, 8]):
        ids = [2, *[5, 6, 8][:place], *[4] * (3 - place), 3]
        logits = model.network(torch.tensor([ids])).logits[0, place + 1]
        expected += (logits[word] - logits[np.arange(len(WORDS)) != 4].logsumexp(0)).item()
    assert (found.total, found.n_tokens) == (pytest.approx(expected, abs=1e-5), 3)
    assert latentia.bracket(model, ["the cat sat"]).width == 0


def test_a_masked_model_reads_a_mark_as_text_and_drops_nothing_silently(folders):
    model = latentia.from_hugging_face(folders / "masked")
    assert model.encode_text("[MASK]") == [9, 11, 10]
    with pytest.warns(latentia.LatentiaWarning, match=r"\[UNK\] is scored"):
        model.encode_text("the dog")
    with pytest.raises(latentia.LatentiaError, match=r"25 tokens.*24 at most"):
        latentia.log_likelihood(model, ["cat " * 23])


def test_a_causal_model_scores_a_text_and_its_line_end(folders):
    model = latentia.from_hugging_face(str(folders / "causal"))
    ids = torch.tensor([[256, *model.tokenizer.encode("Naïve cat\n")]])
    steps = model.network(ids[:, :-1]).logits.log_softmax(2).gather(2, ids[:, 1:, None])
    found = latentia.log_likelihood(model, ["Naïve cat"])
    assert (found.total, found.kind) == (pytest.approx(steps.sum().item()), "lower_bound")


def test_the_commands_take_a_model_by_name(folders, run, write):
    texts = write("texts.txt", "the cat sat\nthe cats\n")
    name = f"hf:{folders / 'masked'}"
    scored = json.loads(run("score", name, texts, "--method", "most_confident", "--json").out)
    assert (scored["kind"], scored["n_tokens"]) == ("exact", 6)
    assert "most confident" in scored["model"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("headless", "lacks weights that predict tokens"),
        ("untokenized", "tokenizer"),
        (".", "cannot be loaded as a language model"),
        ("absent", "no such folder"),
    ],
)
def test_what_is_no_language_model_is_refused(folders, name, words):
    with pytest.raises(latentia.LatentiaError, match=words):
        latentia.from_hugging_face(folders / name)


def test_transformers_is_optional(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"latentia\[pretrained\]"):
        latentia.from_hugging_face(tmp_path)
