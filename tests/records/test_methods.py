"""A methods paragraph says what was done, and nothing else."""

import re
from pathlib import Path

import pytest

import latentia
from latentia import LDA, PLSA, Corpus, Mixture, Unigram, estimate_effects
from latentia.core.methods import REFERENCES

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")

SOURCE = Path(latentia.__file__).parent
QUICK = {"n_init": 1, "random_state": 7, "n_jobs": 1}


def test_each_cited_work_has_a_reference_that_the_bibliography_shares():
    bibliography = (Path(__file__).parents[2] / "docs/bibliography.md").read_text("utf-8")
    bibliography = " ".join(bibliography.replace("*", "").split())
    for label, work in REFERENCES.items():
        authors, year = label.rsplit(" ", 1)
        title = work.partition(f"({year}). ")[2]
        assert f"{authors} ({year}). {title[:25]}" in bibliography
    sources = (path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    paragraphs = " ".join(text for text in sources if "latentia.core.methods" in text)
    cited = re.findall(r"[(;] ?([A-Z]\w+(?: et al\.| and \w+)? \d{4})[);]", paragraphs)
    assert len(cited) > 15
    assert set(cited) - REFERENCES.keys() == set()


@pytest.mark.parametrize(
    ("words", "model", "phrase"),
    [
        ({"stem": True}, LDA(3, **QUICK), "Snowball's 'english' stemmer"),
        ({"min_count": 2}, LDA(3, **QUICK), "fewer than 2 times"),
        ({"passages": 6}, LDA(3, **QUICK), "passages of up to 6 words"),
        ({"stop_words": ["ham*"]}, LDA(3, **QUICK), "words that fit ham*"),
        ({}, LDA(3, doc_topic_prior=0.5, **QUICK), "topic weights was fixed at 0.5"),
        ({}, LDA(3, max_iter=2, **QUICK), "before it had converged"),
        ({}, LDA(3, seed_words=[["cat", "dog"]], **QUICK), "Seed words steered 1 "),
        ({}, LDA(3, n_init=1), "seed was not recorded"),
        ({}, PLSA(3, **QUICK), "Hofmann, T. (1999)"),
        ({}, Mixture(3, **QUICK), "Nigam, K."),
    ],
)
def test_a_step_is_told_only_if_it_was_taken(texts, words, model, phrase):
    assert phrase in str(model.fit(Corpus(texts, **words)).methods())
    assert phrase not in str(LDA(3, **QUICK).fit(texts).methods())


def test_a_fit_is_told_in_its_own_figures_also_after_loading(texts, tmp_path):
    model = latentia.choose_topics(LDA(**QUICK), texts, [2, 3]).edit(merge=[0, 1], set_aside=[2])
    model.save(tmp_path / "m")
    text = latentia.load(tmp_path / "m").methods().text
    assert text == model.methods().text
    for phrase in (
        "60 documents, with 720 tokens of 18 distinct words",
        "with 3 topics by collapsed Gibbs",
        "chosen among 2 and 3",
        "2 topics were merged into 1, which left 2",
        "set 1 of the topics aside",
        "The seed was 7",
    ):
        assert phrase in text
    counts = Corpus(texts).counts
    assert "tokenizer" in text
    assert "tokenizer" not in Unigram().fit(counts).methods().text
    assert "We fitted" not in LDA.from_parameters([[1, 0], [0, 1]], 1).methods().text


def test_effects_tell_their_design_and_their_sample(texts):
    columns = {"x": [None, *range(59)], "town": list(range(30)) * 2, "w": [1, 2] * 30}
    corpus = Corpus(texts, columns=columns)
    model = LDA(3, **QUICK).fit(corpus)
    cases = {
        "McCarthy": {},
        "taken as given": {"design": "fixed"},
        "Egami, N.": {"design": "split"},
        "(CR2)": {"design": "fixed", "cluster": "town"},
        "survey weights in “w”": {"design": "fixed", "weights": "w"},
        "90% intervals": {"design": "fixed", "level": 0.9},
    }
    told = [str(estimate_effects(model, corpus, "x", **each).methods()) for each in cases.values()]
    assert [[n for n, text in enumerate(told) if phrase in text] for phrase in cases] == [
        [0, 2],
        [1, 3, 4, 5],
        [2],
        [3],
        [4],
        [5],
    ]
    assert "in 59 documents. We left out 1 with a missing value." in told[0]
