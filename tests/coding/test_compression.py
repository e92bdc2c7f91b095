"""Compressed files: nothing is lost, the accounts are true, and damage is noticed."""

import bz2
import dataclasses
import json
import math
import os
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia
from latentia import LDA, PLSA, LatentiaError, Mixture, Unigram, compress, decompress
from latentia.coding import blocks, container, layout
from latentia.coding.compression import scheme_of
from tests.checkpoints import FROZEN

MODELS = ["unigram", "mixture", "lda", "lstm", "vae", "averaged"]
AWKWARD = [
    b"",
    b"\n",
    b"\n\n\r\n\r",
    b"zebra okapi\nquagga",
    b"cat dog\r\nmoon\r\n",
    b"no final newline cat",
    b"\xef\xbb\xbf",
    b"\xef\xbb\xbfcat \xff\xfe dog\xc3\n\x00\x01\x02\x03\x04\x05\x06\x07A cat\x07",
    "CAT Dog hAmStEr, ｃａｔ ca\u00adt \x1b[1mcat\x1b[0m </s> <unk> ﷺ İ".encode(),
    "cat dog moon".encode("utf-16"),
]
PIECES = [b"cat", b"Dog", b"MOON", b"bAnk", b" ", b" ", b"\n", b"\r", b"\t", b".", b"\x06", b"\x07"]
TEXTS = st.lists(
    st.sampled_from(PIECES) | st.binary(max_size=3) | st.text(max_size=2).map(str.encode)
)


@pytest.fixture(scope="module")
def unigram(texts):
    return Unigram().fit(texts)


@pytest.fixture(scope="module")
def mixture(texts):
    return Mixture(3, random_state=0).fit(texts)


@pytest.fixture(scope="module")
def lda(texts):
    return LDA(3, doc_topic_prior=0.3, topic_word_prior=1, random_state=0).fit(texts)


@pytest.fixture(params=MODELS)
def model(request):
    return request.getfixturevalue(request.param)


def drawn(model, n_documents, length=None):
    documents = model.sample(n_documents, length, random_state=0)
    return "".join(" ".join(words) + "\n" for words in documents).encode()


def assert_round_trip(model, data):
    packed, ledger = compress(model, data)
    assert decompress(model, packed) == data
    assert ledger.file_bits == 8 * len(packed)
    # The header is what is left over, so it must be no more than the format's fixed fields.
    n_blocks = len(container.unpack(packed).blocks)
    assert 8 * (49 + 20 * n_blocks) <= ledger.header_bits <= 8 * (49 + 36 * n_blocks)
    return ledger


def test_awkward_texts_come_back(model):
    for data in [*AWKWARD, b"cat dog " * 2000]:
        assert_round_trip(model, data)


@settings(max_examples=60)
@given(TEXTS)
def test_any_bytes_come_back(model, pieces):
    assert_round_trip(model, b"".join(pieces))


WORDS = [
    "straße",
    "fin",
    "οδος",
    "istanbul",
    "don't",
    "café",
    "東",
    "a",
    "1",
    "صلى",
    "ǆ",
    "ß",
    "ɤa",
]
SPELLINGS = [
    *WORDS,
    "STRASSE",
    "ﬁn",
    "ΟΔΟΣ",
    "İstanbul",
    "Don’T",
    "Cafe\u0301",
    "ﷺ",
    "½",
    "ẞ",
    "ɤA",
]


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*SPELLINGS, *" \n\r,'\u00ad\u00a0\x01=!+"]) | st.characters(codec="utf-8")
    )
)
def test_the_coded_tokens_are_those_that_are_scored(pieces):
    scheme = scheme_of(
        Unigram().fit(latentia.Corpus([" ".join(WORDS)], language="none", keep_numbers=True))
    )
    data = "".join(pieces).encode()
    split = layout.TextSplitter(scheme).part(data)
    assert layout.join(split, scheme.words) == data
    lines = [line.decode() for line in data.splitlines()]
    expected = [[w for w in line if w in scheme.numbers] for line in latentia.Corpus([*lines, ""])]
    assert split.lengths.tolist() == list(map(len, expected[:-1]))
    assert [scheme.words[n] for n in split.ids] == [word for line in expected for word in line]


def test_the_layout_holds_nothing_about_the_modelled_tokens(model):
    first = layout.TextSplitter(scheme_of(model)).part(
        b"The cAt, Dog: MOON orbit comet loan.\nbank\n"
    )
    second = layout.TextSplitter(scheme_of(model)).part(
        b"The hAmster, Stock: YIELD cat.\npuppy dog dog\n"
    )
    assert first.layout == second.layout


def test_blocks_are_independent_and_threads_change_nothing(model, monkeypatch):
    monkeypatch.setattr(blocks, "_DEFAULT_BLOCK_BYTES", 300)
    monkeypatch.setattr(blocks, "MAX_BLOCK_BYTES", 500)
    data = drawn(model, 60) + "é".encode() * 700 + b" cat" * 300
    packed, _ = compress(model, data, n_jobs=2)
    assert compress(model, data, n_jobs=1)[0] == packed
    pieces = [
        blocks.decode(block, scheme_of(model)) for block in container.unpack(packed).blocks[::-1]
    ]
    assert b"".join(pieces[::-1]) == data == decompress(model, packed, n_jobs=3)
    assert max(map(len, pieces)) == 500


@pytest.mark.parametrize("name", ["unigram", "mixture", "lstm"])
def test_an_exact_likelihood_is_the_size(name, request):
    model = request.getfixturevalue(name)
    data = drawn(model, 2000, 3 if name == "mixture" else None).replace(b"<unk>", b"unk")
    ledger = assert_round_trip(model, data)
    assert ledger.score.total == model.score(data.decode().splitlines())
    assert ledger.predicted_bits == pytest.approx(ledger.score_bits, rel=1e-6)
    assert ledger.model_bits == pytest.approx(ledger.score_bits, rel=1e-4)


def test_a_mixture_gets_bits_back_when_its_topic_is_in_doubt():
    model = Mixture.from_parameters([[0.6, 0.4], [0.4, 0.6]], [0.5, 0.5], ["a", "b"])
    ledger = assert_round_trip(model, b"a b\n" * 1000 + b"a " * 3000 + b"b " * 3000)
    assert ledger.bits_back == pytest.approx(1001, abs=0.1)
    assert ledger.model_bits == pytest.approx(-4000 * math.log2(0.24), abs=0.1)


def test_lda_costs_its_elbo_which_is_close_to_its_exact_likelihood(lda):
    ledger = assert_round_trip(lda, drawn(lda, 3000, 8))
    assert ledger.score.kind == "exact"
    assert ledger.score_bits < ledger.predicted_bits < 1.02 * ledger.score_bits
    assert ledger.model_bits == pytest.approx(
        ledger.predicted_bits, abs=20 * ledger.predicted_standard_error
    )
    assert ledger.bits_back > 0.05 * ledger.model_bits
    assert ledger.initial_bits == 0


@pytest.mark.parametrize("name", [pytest.param("vae", marks=pytest.mark.slow), "averaged"])
def test_a_vae_costs_the_elbo_of_its_audit_with_every_latent_paid_for(name, request, sentences):
    model, lines = request.getfixturevalue(name), sentences * 20
    ledger = assert_round_trip(model, "\n".join(lines).encode())
    figures = latentia.audit(model, lines, n_draws=model.n_draws, n_samples=20).figures
    elbo, single = (-figures[f"averaged_{x}"].total / math.log(2) for x in ("elbo", "single_kl"))
    one_draw = figures["averaged_elbo"].standard_error * math.sqrt(20) / math.log(2)
    # The audit has the KL in closed form. A coder pays for its own draw of z, which varies more.
    one_draw = max(one_draw, np.add(*ledger._ideal).std(ddof=1))
    turned = ("\n".join(lines[n:] + lines[:n]).encode() for n in range(1, 8))
    sizes = [ledger.model_bits, *(latentia.compress(model, text)[1].model_bits for text in turned)]
    assert np.mean(sizes) == pytest.approx(elbo, abs=4 * one_draw)
    assert ledger.predicted_bits == pytest.approx(elbo, abs=2 * one_draw)
    assert ledger.promised_bits == (
        None if name == "vae" else pytest.approx(single, abs=2 * one_draw)
    )
    assert ledger.n_tokens == figures["elbo"].n_tokens
    assert ledger.side_bits < 1000


def test_initial_bits_are_added_only_as_needed():
    model = LDA.from_parameters(np.full((4, 2), 0.5), 1000, ["a", "b"])
    ledger = assert_round_trip(model, b"a b " * 1000)
    assert ledger.bits_back == pytest.approx(4000, rel=0.01)
    assert ledger.bits_back - ledger.side_bits < ledger.initial_bits < ledger.bits_back


def test_words_that_a_model_rules_out_are_still_kept():
    topics = [[1, 0, 0], [0, 1, 0]]
    for model in (
        Mixture.from_parameters(topics, [1, 0], "abc"),
        LDA.from_parameters(topics, 1e-9, "abc"),
    ):
        assert assert_round_trip(model, b"a b c\nb\nc").n_tokens == 3


def test_what_cannot_be_coded_is_refused(lda, texts):
    with pytest.raises(LatentiaError, match="PLSA gives a new document no probability"):
        compress(PLSA(2).fit(texts), b"cat")
    with pytest.raises(LatentiaError, match="Expected bytes"):
        compress(lda, "cat")
    with pytest.raises(LatentiaError, match="not fitted"):
        compress(LDA(), b"cat")


def test_a_wrong_model_a_cut_and_every_flipped_bit_are_noticed(lda):
    packed, _ = compress(lda, b"cat dog\nmoon")
    other = LDA.from_parameters(
        lda.topic_word_, np.nextafter(lda.doc_topic_prior_, 1), lda.vocabulary_
    )
    with pytest.raises(LatentiaError, match="another model"):
        decompress(other, packed)
    number = int.from_bytes(packed)
    flips = ((number ^ 1 << bit).to_bytes(len(packed)) for bit in range(8 * len(packed)))
    for damaged in [*flips, *(packed[:n] for n in range(len(packed))), packed + b"\0"]:
        with pytest.raises(LatentiaError, match="damaged"):
            decompress(lda, damaged)


def test_a_true_checksum_does_not_excuse_wrong_contents(model):
    data, rng = b"The cat, dog\nmoon orbit\n" * 3, random.Random(0)
    stored = container.unpack(compress(model, data)[0])
    (block,) = stored.blocks
    changes = [
        {"text_size": 2**32 - 1},
        {"text_size": 5},
        {"layout_size": 2**32 - 1},
        {"n_initial": 2**32 - 1},
        {"lengths": bz2.compress(bytes(10**7))},
        {"lengths": bz2.compress(b"\xff" * 8)},
        {"stack": np.zeros(9, np.uint32)},
        {"stack": block.stack[-2:]},
        *({"stack": np.frombuffer(rng.randbytes(80), "<u4")} for _ in range(30)),
    ]
    forged = [
        dataclasses.replace(stored, blocks=[dataclasses.replace(block, **c)]) for c in changes
    ]
    for each in [*forged, dataclasses.replace(stored, blocks=[block, block])]:
        with pytest.raises(LatentiaError, match="damaged"):
            decompress(model, container.pack(each))


def test_a_later_format_asks_for_an_upgrade(lda, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(container, "FORMAT_VERSION", 2)
        packed, _ = compress(lda, b"cat")
    with pytest.raises(LatentiaError, match=r"format version 2.*Upgrade"):
        decompress(lda, packed)


FROZEN_KINDS = {"projected-vae": 2} | dict.fromkeys(["unigram", "mixture", "lda", "lstm", "vae"], 1)


@pytest.mark.parametrize("kind", FROZEN_KINDS)
def test_files_of_format_1_still_decode(kind):
    model = latentia.load(FROZEN / f"{kind}.format{FROZEN_KINDS[kind]}.model")
    packed = FROZEN / f"{kind}.format1.ltz"
    assert decompress(model, packed.read_bytes()) == (FROZEN / "compressed.txt").read_bytes()


def test_another_cpu_with_one_thread_and_no_torch_decodes_the_same_bytes(tmp_path):
    script = f"""
import sys, pathlib, latentia
sys.modules["torch"] = None
frozen = pathlib.Path({str(FROZEN)!r})
for kind, version in {FROZEN_KINDS}.items():
    model = latentia.load(frozen / f"{{kind}}.format{{version}}.model")
    packed = (frozen / f"{{kind}}.format1.ltz").read_bytes()
    sys.stdout.buffer.write(latentia.decompress(model, packed, n_jobs=1))
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    decoded = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert decoded == (FROZEN / "compressed.txt").read_bytes() * len(FROZEN_KINDS)


def test_the_commands(run, write, averaged, lda, sentences, tmp_path):
    model, other, packed, copy = (tmp_path / name for name in ("model", "other", "packed", "copy"))
    averaged.save(model)
    lda.save(other)
    text = write("text", "\r\n".join(sentences))
    assert "promised by the single KL" in run("compress", model, text, "-o", packed).out
    assert "xz" not in run("compress", model, text, "-o", packed, "--brief").out
    ledger = json.loads(run("compress", model, text, "-o", packed, "--json").out)
    parts = sum(ledger[f"{name}_bits"] for name in ("model", "side", "initial", "header"))
    assert parts == pytest.approx(ledger["file_bits"]) == 8 * packed.stat().st_size
    assert ledger["model_file_bits"] == 8 * model.stat().st_size
    assert ledger["score"]["total"] == json.loads(run("score", model, text, "--json").out)["total"]
    assert "another model" in run("decompress", other, packed, "-o", copy, status=2).err
    assert "not Latentia's" in run("decompress", model, text, "-o", copy, status=2).err
    assert "also an input" in run("compress", model, text, "-o", text, status=2).err
    assert not copy.exists()
    run("decompress", model, packed, "-o", copy)
    assert copy.read_bytes() == text.read_bytes()
    run("compress", other, write("empty", ""), "-o", packed)
    noise = write("noise", random.Random(0).randbytes(5000))
    assert "covers little" in run("compress", other, noise, "-o", packed).err
