"""The fast way through many texts gives the tokens and the counts of the plain one."""

import gzip
import random
import string
from collections import Counter

import numpy as np
import pytest

from latentia import read_corpus
from latentia.io import packing
from latentia.text.words import streams, tokens
from latentia.text.words.standard import hyphens
from latentia.text.words.stop_words import StopList
from latentia.text.words.tokenizer import tokenizer_named

# Every mark, and each run of letters that a rule of the tokenizer looks for.
RUNS = """
    a b c f g i l x I C W 0 1 42 qu dell vc clang www www2 WWW http HTTPS ftp doi com COM org edu
    gov co ac uk io de amp nbsp quot lt gt eacute x41 em wbr re non the sign il :// ++ .com .co. 10.
    doi:10. mailto: \x1b[1m &# é … ’ ß
"""
PARTS = [*string.punctuation, *"..--''__//::@&;<>++#", *RUNS.split(), *" \t\n\x00\x1c\x7f\xa0"]


def messy_texts(n_texts, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(PARTS, k=rng.randint(0, 9))) for _ in range(n_texts)]


@pytest.mark.parametrize(
    "name", ["standard", "standard+clitics", "standard+split-hyphens", "standard+fa", "standard+tr"]
)
def test_cuts_change_no_token(name, monkeypatch):
    monkeypatch.setattr(streams, "_CHARACTERS_PER_PIECE", 20_000)
    texts = messy_texts(12_000, seed=len(name))
    found = streams.split(texts, name)
    words = np.array(found.words, object)[found.ids]
    for text, own in zip(texts, np.split(words, found.starts[1:-1]), strict=True):
        assert own.tolist() == tokenizer_named(name)(text), text


@pytest.mark.parametrize("name", ["standard", "whitespace"])
@pytest.mark.parametrize(("n_slots", "most"), [(4, 10**6), (1 << 12, 300), (2, 1)])
def test_a_table_of_chunks_that_fills_up_changes_no_token(name, n_slots, most, monkeypatch):
    monkeypatch.setattr(streams, "_CHARACTERS_PER_PIECE", 2000)
    monkeypatch.setattr(streams, "_FIRST_SLOTS", n_slots)
    monkeypatch.setattr(streams, "_MAX_CHUNKS", most)
    texts = messy_texts(2000)
    found, plain = streams.split(texts, name).sorted(), tokens.Tokens.of(texts, name)
    assert found.words == plain.words
    assert (found.ids.tolist(), found.starts.tolist()) == (
        plain.ids.tolist(),
        plain.starts.tolist(),
    )


def test_counts_in_shards_are_each_document_s_own(monkeypatch):
    monkeypatch.setattr(tokens, "_TOKENS_PER_SHARD", 50)
    texts = ["", *messy_texts(300), ""]
    found = tokens.Tokens.of(texts, "standard")
    for text, row in zip(texts, found.counts().toarray(), strict=True):
        counted = {found.words[column]: row[column] for column in np.flatnonzero(row)}
        assert counted == Counter(tokenizer_named("standard")(text))


@pytest.mark.parametrize("patterns", [frozenset(), frozenset(["b*"])])
def test_a_stop_list_judges_many_words_as_it_does_each(patterns):
    words = ["", "the", "a", "be", "1", "3.5", "1a", "a1", "٣", "é", "2020"]
    stop = StopList(frozenset(["the", "a"]), True, frozenset(["a", "2020"]), patterns)
    assert stop.among(words).tolist() == [word in stop for word in words]


def test_a_packed_file_is_unpacked_once(tmp_path, monkeypatch):
    text = b'{"text": "cat", "more": "%s"}\n' % (b"-" * 30_000) * 100
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(text))
    sizes, unpacked = [], packing.unpacked

    def counted(raw, _report):
        sizes.append(0)
        return unpacked(raw, lambda n_bytes: sizes.__setitem__(-1, n_bytes))

    monkeypatch.setattr(packing, "unpacked", counted)
    assert len(read_corpus(tmp_path / "a.jsonl.gz")) == 100
    assert len(text) <= sum(sizes) < 1.5 * len(text)


def test_words_are_mended_as_one_pattern_over_the_whole_text_would_mend_them():
    rng, n_changed = random.Random(0), 0
    parts = [*"-\xad\u2010¬\n\n\r\f \taBé1", "-\n", "re", "and ", "to ", "x-y", "\u0301"]
    for _ in range(5000):
        text = "".join(rng.choices(parts, k=12))
        assert hyphens.mended(text) == hyphens._BROKEN.sub(hyphens._joint, text)
        n_changed += hyphens.mended(text) != text
    assert n_changed > 200
