"""Seeds that are patterns or phrases."""

from contextlib import nullcontext

import numpy as np
import pytest

import latentia
from latentia import LDA, Corpus, LatentiaError, LatentiaWarning, Mixture
from latentia.core import progress
from latentia.text.lexicon import Lexicon
from latentia.topics.fitting import seeds

_THEMES = [
    ["farm", "farms", "farmer", "farming", "wheat", "re-planting"],
    ["Bank of England", "interest rate", "interest rates", "loan", "debt"],
    ["river bank", "England", "interest", "walk", "e-mails", "emailed"],
]
_rng = np.random.default_rng(0)
TEXTS = [", ".join(_rng.choice(_THEMES[n % 3], 8)) for n in range(90)]


def stands_for(seed, **options):
    lexicon = Lexicon.of_corpus(seeds.with_their_phrases(Corpus(TEXTS, **options), [[seed]]))
    (columns,) = seeds.columns([[seed]], lexicon)
    return [lexicon.words[column] for column in columns]


@pytest.mark.parametrize(
    ("seed", "words"),
    [
        ("Farm*", "farm farmer farming farms"),
        ("*ing", "farming replanting"),
        ("f*r", "farmer"),
        ("re-plant*", "replanting"),
        ("email*", "e-mails emailed"),
        ("e-mailed", "emailed"),
        ("bank of England", "bank_of_england"),
        ("interest rate*", "interest_rate interest_rates"),
        ("zebra*", ""),
        ("wheat zebra", ""),
    ],
)
def test_what_a_seed_stands_for(seed, words):
    assert stands_for(seed) == words.split()


def test_a_pattern_finds_a_stem_by_any_of_its_spellings():
    assert stands_for("farmi*", stem=True) == stands_for("farms", stem=True) != []


@pytest.mark.parametrize("kind", [LDA, Mixture])
@pytest.mark.parametrize("sharded", [False, True])
def test_a_fit_is_steered_by_them_and_its_model_reads_the_phrases(kind, sharded, tmp_path):
    data = latentia.shard_corpus(TEXTS, tmp_path / "s") if sharded else TEXTS
    listed = {"money": ["bank of england", "interest rate*"], "land": ["farm*"]}
    remarks = []
    with progress.reported_to(lambda *_: nullcontext(lambda _: None), remarks.append):
        kind(3, seed_words=listed, random_state=0).fit(data).save(tmp_path / "m")
    model = latentia.load(tmp_path / "m")
    assert model.topic_names_[:2] == ["money", "land"]
    new = ["The Bank of England", "Farmer", "A bank in England"]
    assert model.transform(new).argmax(axis=1).tolist() == [0, 1, 2]
    assert sum(remark.startswith("The seed farm* stands for farm") for remark in remarks) == 1


def test_a_pattern_that_fits_nothing_is_named():
    with pytest.warns(LatentiaWarning, match=r"lacks: 'zebra\*'"):
        Mixture(3, seed_words=[["farm*", "zebra*"]], random_state=0).fit(TEXTS)
    with pytest.raises(LatentiaError, match="No seed word of topic 'zoo'"):
        Mixture(3, seed_words={"zoo": ["zebra*"]}).fit(TEXTS)


def test_a_file_of_seeds(write):
    path = write("seeds.txt", 'land:\tfarm* wheat\nmoney: loan "interest rate*"\nx: a b, c\n')
    assert seeds.read_seed_words(path) == {
        "land": ["farm*", "wheat"],
        "money": ["loan", "interest rate*"],
        "x": ["a b", "c"],
    }
