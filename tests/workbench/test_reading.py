"""Searches mean what a report's do, filters and orders are right, and marks are the model's."""

import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import LDA, PLSA, Corpus, Unigram, write_report
from latentia.workbench.reading.index import Index
from latentia.workbench.reading.marks import marked
from tests.report.test_search import TEXTS
from tests.workbench import study
from tests.workbench.study import MARKUP, RefusedError

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")

SEARCHED = [
    *TEXTS[:2],
    *TEXTS[3:],
    "Self-determination costs $100. An x-ray, in C++.",
    "A determined self has 100 of $100,000, or 5 %, in New York's low-orbit.",
    "Climate changes, by 5%. Re-cover the e-mail of a co-op, and recover an email.",
    "Change the climate for $ 100 or 2.5%, #now @ana in 1990-95, at 20° and 3€.",
    "The govern-\nment of <b>new</b> york, see http://a.org/low/orbit 👍 low orbit new_york",
    "味道很好,送餐很快。东京タワー ภาษาไทยง่าย 한국어를 배운다",
    "İSTANBUL ve IŞIK. أحمد كِتاب. Don’t ﬁnd the soft\u00adware.",
]


def queries(n):
    """Return stretches of the texts, cut anywhere, starred, quoted and put together."""
    rng = random.Random(0)

    def term():
        text = rng.choice([text for text in SEARCHED if text])
        pieces = text.split(" ") if rng.random() < 0.8 else list(text)
        joint = " " if len(pieces) < len(text) else ""
        start = rng.randrange(len(pieces))
        own = pieces[start : start + rng.randint(1, 3)]
        own = [each[: rng.randint(1, 8)] + "*" if rng.random() < 0.2 else each for each in own]
        return rng.choice(["{}", '"{}"']).format(joint.join(own))

    return [" ".join(term() for _ in range(rng.choice([1, 1, 2]))) for _ in range(n)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        *(
            pytest.param(options, marks=pytest.mark.slow, id=str(*options.values()))
            for options in (
                {"language": "zh"},
                {"language": "ja,ko,tr"},
                {"tokenizer": "unicode"},
                {"tokenizer": "whitespace"},
            )
        ),
    ],
)
def test_a_search_finds_what_the_reports_does(analyst, options, tmp_path):
    corpus = Corpus(SEARCHED, **options)
    model = Unigram().fit(corpus)
    write_report(model, path := tmp_path / "report.html", corpus, text="all")
    asked = ["self-determ*", '"climate chang*"', "$100", "北京", "(", '"', "*", *queries(150)]
    analyst.load(path.as_uri())
    theirs = analyst.js(
        """(queries) => Promise.all(queries.map(async (query) => {
            const [terms, index] = [await termsFor(query), await openIndex()];
            const words = terms.map((term) => term.map((w) => [w.word, w.written, !!w.isStart]));
            return [words, terms.length ? await documentsWith(terms, index) : null];
        }))""",
        asked,
    )
    index = Index(model.read(corpus), model.lexicon)
    for query, (words, rows) in zip(asked, theirs, strict=True):
        terms = index.terms_of(query)
        found = np.flatnonzero(index.passing(terms, np.ones(len(corpus), bool))).tolist()
        assert ([list(map(list, term)) for term in terms], terms and found) == (words, rows or [])
    assert sum(bool(rows) for _, rows in theirs) > 40


def test_a_search_knows_starts_phrases_and_signs_and_mends_a_slip(start):
    _, tab = start(Unigram().fit(SEARCHED), SEARCHED)
    for query, rows in (
        ("self-determ*", [6]),
        ('"climate chang*"', [8]),
        ("$100", [6, 9]),
        ("100", [6, 7, 9]),
        ('"of government"', []),
        ('"government of"', [10]),
        ("北京", [4]),
    ):
        assert tab.rows(q=query) == rows, query
    assert tab.call("documents", q="the climtae")["missing"] == ["climtae", ["climate"]]
    assert tab.call("documents", q="cat")["alike"] == ["catalogue"]


def test_filters_and_orders_are_those_of_a_data_frame(start, posts):
    _, tab = start()
    table = pd.DataFrame(posts.columns).assign(weight=study.model().transform(posts)[:, 1])
    for where, query in (
        ([["side", "is", "left"]], "side == 'left'"),
        ([["side", "is", "left"], ["side", "is", MARKUP]], "side != 'right'"),
        ([["side", "is not", "LEFT"], ["side", "has", "IGH"]], "side == 'right'"),
        ([["pay", "from", "90.5"], ["pay", "to", "2e2"]], "90.5 <= pay <= 200"),
        ([["pay", "to", "100"]], "pay <= 100"),
        ([["pay", "is", ""]], "pay != pay"),
        ([["pay", "is", "20.50"]], "pay == 20.5"),
        ([["day", "from", "2024-11-15"], ["side", "is", "left"]], "day > '2024-11' & side < 'm'"),
        ([["id", "is", "post-7"]], "index == 7"),
    ):
        assert tab.rows(where=where) == table.query(query).index.tolist(), where
    assert tab.call("column", name="side")["labels"] == [[MARKUP, 1], ["left", 30], ["right", 29]]
    with pytest.raises(RefusedError, match="Give a date such as"):
        tab.rows(where=[["day", "from", "soon"]])
    most = tab.rows(topic=1)
    assert table.weight[most].tolist() == sorted(table.weight, reverse=True)
    assert table.weight[tab.rows(topic=1, order="least")].tolist() == sorted(table.weight)
    assert sorted(most) == list(range(60))
    assert tab.rows(topic=1, least=0.5, order="corpus") == list(range(1, 60, 3))
    assert tab.call("documents", page=99)["first"] == 40


def test_a_column_in_doubt_is_filtered_as_written_and_says_why(start, texts):
    ages = [*map(str, range(20, 79)), "old"]
    _, tab = start(corpus=Corpus(texts, columns={"age": ages}))
    assert "'old' among its numbers" in tab.call("column", name="age")["remarks"][0]
    assert tab.rows(where=[["age", "is", "old"]]) == [59]
    assert b"There are no shares to show" in tab.send("topics?by=height")[2]


def marks(model, document):
    inferred = model.infer([document])
    pieces, topics = marked(document, model.lexicon, inferred.passage_weights, model.topic_word_)
    assert "".join(pieces) == inferred.documents.text(0)
    assert len(topics) == inferred.documents.lengths[0]
    return list(zip(pieces[1::2], topics, strict=True))


def test_a_word_is_marked_where_it_stands_by_the_topic_of_its_passage():
    phi = [[0.4, 0.2, 0, 0.4], [0, 0.2, 0.8, 0]]
    model = PLSA.from_parameters(phi, ["river", "bank", "loan", "e-mail"])
    assert marks(model, "😀 Loan, (BANK) loan river") == [
        *[("Loan", 1), ("BANK", 1), ("loan", 1), ("river", 0)]
    ]
    assert marks(model, "<a title=bank>Ri-\nver</a> http://x.org/loan email/bank") == [
        *[("Ri-\nver", 0), ("email", 0), ("bank", 0)]
    ]
    texts = ["River bank rivers. River banks river.", "Loan bank loans. Loans bank loan."] * 20
    model = LDA(2, random_state=0).fit(Corpus(texts, passages=3, stem=True))
    found = marks(model, "Rivers river bank. Loan loans bank.")
    assert [topic == found[0][1] for _, topic in found] == [True] * 3 + [False] * 3


PIECES = [
    "New York",
    "new",
    "york",
    "ﬁne",
    "Café",
    "cafe\u0301",
    "x-ray",
    "北京",
    "İs",
    "😀",
    "<b>",
]
PIECES += [" ", " ", "\n", ". ", "-", "'", "_", "&amp;", "\u00a0"]


@pytest.mark.parametrize("language", ["en", pytest.param("zh", marks=pytest.mark.slow)])
def test_every_token_that_the_model_counts_is_marked_once(language):
    corpus = Corpus([" , ".join(PIECES)] * 3, language=language, keep_words=["new york"])
    model = Unigram().fit(corpus)
    assert marks(model, "In NEW\nYork.") == [("NEW\nYork", 0)]

    @settings(max_examples=100)
    @given(st.lists(st.sampled_from(PIECES), max_size=12))
    def check(pieces):
        marks(model, "x-ray " + "".join(pieces))

    check()
