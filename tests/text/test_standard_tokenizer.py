import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentia
from latentia import LDA, Corpus, LatentiaError, LatentiaWarning, Unigram
from latentia.text.words import streams
from latentia.text.words.standard import words as standard_words
from latentia.text.words.tokenizer import tokenizer_named
from latentia.text.words.tokens import Tokens
from tests.checkpoints import counting_steps

split = tokenizer_named("standard")
PIECES = ["<", ">", "<p>", "</p>", "<a x='", "'", "<b>", "&amp;", "&lt;", "http://", "a.com/", "@"]
PIECES += [
    "cat",
    "Dog",
    "c++",
    "#",
    " ",
    " ",
    "\n",
    ".",
    "학교가",
    "IŞ",
    "👍🏽",
    "\u200d",
    "\x01",
    "東",
]
messy = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
NAMES = st.sampled_from(["standard", "standard+ko+tr", "standard+jieba"])


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (None, "At HTTP://a.example/x?y=1&z=2, www.b.example or <me@c.example>.", "at or"),
        (None, "[map](https://a.example/b_(c))here bit.ly/x pic.twitter.com/y", "map here"),
        (None, "RT @kim: #Vote https://t.co/… Amazon.com", "rt kim vote amazon.com"),
        (
            None,
            "and/or node.js/react 9@5 the end.Community",
            "and or node js react 9 5 the end community",
        ),
        (None, '<div\nclass="a > b" hidden>One<br/>two</div><!-- no --><o:p>', "one two"),
        (
            None,
            "<style>p {color: red}</style><script>x('<b>')</script><B>W</B> <b>W</b>ord",
            "w word",
        ),
        (None, "&lt;p&gt;it&amp;#39;s caf&eacute;&nbsp;R&D&lt;/p&gt;", "it's café r d"),
        (None, '<input required title="a<b" x=1><td nowrap width=5>cell<hr noshade>', "cell"),
        (None, "<item>x</item> <unk> N List<Object>", "x unk n list object"),
        (None, "a < b and c > d, a<b and c>d, 0<i<n", "a b and c d a b and c d 0 i n"),
        (None, "C++, (C#), F#. C/C++11 i++ c+d", "c++ c# f# c c++ 11 i c d"),
        (None, "Acme™ Acme® Ac\u00adme A\u200dc\u2060me\ufeff", "acme acme acme acme"),
        (None, "👋🏿👋 ❤️❤ 👩🏽‍💻 🇫🇷🇩🇪 1️⃣", "👋 👋 ❤ ❤ 👩‍💻 🇫🇷 🇩🇪 1"),
        ("tr", "IRMAK ırmak İzmir'de i\u0307zmir", "ırmak ırmak izmir izmir"),
        ("en", "IRMAK İzmir", "irmak izmir"),
        ("ar", "أَحْمَد احمد مدرســـة مدرسه ﻻ ١٢", "احمد احمد مدرسه مدرسه لا 12"),
        ("fa", "يك یک می\u200cروم میروم ۱۲", "یک یک میروم میروم 12"),
        ("he", 'סֵפֶר ספר צה"ל צה״ל בית־ספר', "ספר ספר צה״ל צה״ל בית ספר"),
        ("hi", "हिन्दी किताब। क्\u200dष", "हिन्दी किताब क्ष"),
        (
            "ko",
            "정부가 정부는 정부에서는 학생들이 책을 서울로 AI가",
            "정부 정부 정부 학생 책 서울 ai",
        ),
        ("ko", "국가 전문가 고양이 민주주의 제주도 고속도로 사과 마을", None),
        ("ko", "국가가 고양이랑 속도로", "국가 고양이 속도"),
        ("zh", "味道http://t.cn/a1很好<br>", "味道 很 好"),
    ],
)
def test_tokens(language, text, expected):
    assert Corpus([text], language=language)[0] == (expected or text).split()


@given(st.text("abl'-/,. é1sd", max_size=20))
def test_plain_text_is_split_as_by_unicode_but_for_hyphens(text):
    split = tokenizer_named("standard+split-hyphens")
    assert split(text) == tokenizer_named("unicode")(text)
    assert split(text) == [match[0] for match in standard_words._TOKEN.finditer(text)]


@given(st.lists(messy, min_size=1, max_size=4), NAMES, st.integers(1, 9))
def test_shards_and_streams_have_a_corpus_tokens(texts, name, size):
    fast, plain = streams.split(texts, name), Tokens.of(texts, name)
    assert fast.digest("") == plain.digest("")
    text, numbers = "\n".join(texts), {}
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    ids = np.concatenate(list(streams.numbered(pieces, name, numbers)))
    lines = map(tokenizer_named(name), text.split("\n"))
    assert [[*numbers, "\n"][n] for n in ids] == [w for line in lines for w in [*line, "\n"]][:-1]


@given(messy, NAMES)
def test_compression_is_lossless_and_codes_the_scored_tokens(text, name):
    corpus = Corpus(["cat dog c++ p b amp http 학교가 IŞ 👍 東"], tokenizer=name, language="none")
    packed, ledger = latentia.compress(model := Unigram().fit(corpus), text.encode())
    assert latentia.decompress(model, packed) == text.encode()
    tokens = [token for line in text.split("\n") for token in tokenizer_named(name)(line)]
    assert ledger.n_tokens == sum(token in model.vocabulary_ for token in tokens)


@pytest.mark.parametrize("tokenizer", [None, "unicode"])
def test_a_stop_lists_comments_are_no_words(write, tokenizer):
    path = write("stop.txt", " | about pear\nFig  | unlike pear\nkiwi|lime\n#date\nyam # or pear\n")
    corpus = Corpus(["fig kiwi lime date yam pear plum"], stop_words=path, tokenizer=tokenizer)
    assert corpus.vocabulary == ["pear", "plum"]


def test_stop_lists_are_spelled_as_the_text_is():
    assert Corpus(["إلى الى البيت"], language="ar").vocabulary == ["البيت"]
    assert Corpus(["IŞIK ırmak"], language="tr", stop_words=["IRMAK"]).vocabulary == ["ışık"]


def test_an_empty_list_does_not_decide_how_texts_are_split(tmp_path):
    documents = ["The Bus, late", [], "A Tram"]
    assert Corpus(documents).vocabulary == ["bus", "late", "tram"]
    assert latentia.shard_corpus(documents, tmp_path / "s").vocabulary == ["bus", "late", "tram"]
    with pytest.warns(LatentiaWarning, match="2 documents are texts and 1 are lists"):
        assert Corpus([*documents, ["As Is"]]).vocabulary == ["As Is", "bus", "late", "tram"]
    assert Corpus([["The", "Bus"], "", None]).vocabulary == ["Bus", "The"]


@pytest.fixture(scope="module")
def posts(texts):
    return [f"<p>{text} &amp; https://site.example/page{n % 4}</p>" for n, text in enumerate(texts)]


def test_a_unicode_model_reads_a_default_corpus_by_its_own_tokenizer(posts):
    model = Unigram().fit(old := Corpus(posts, tokenizer="unicode"))
    assert "amp" in model.vocabulary_
    ours, theirs = (latentia.log_likelihood(model, each) for each in (Corpus(posts), old))
    assert (ours.event, ours.total) == (theirs.event, theirs.total)


@pytest.mark.parametrize("ending", ["", " amp"])
def test_models_of_both_tokenizers_compare_on_one_event(posts, ending):
    models = {"old": Unigram().fit(Corpus(posts, tokenizer="unicode")), "new": Unigram().fit(posts)}
    new = [post + ending for post in posts[:9]]
    with pytest.warns(LatentiaWarning, match="tokens of 'standard'" + ".*open voc" * bool(ending)):
        table = latentia.compare(models, new)
    assert len({row.estimate.event for row in table}) == 1
    tokens = list(map(split, new))
    for row in table:
        alone = latentia.log_likelihood(models[row.name], tokens, open_vocabulary=bool(ending))
        assert row.estimate.total == alone.total


def test_shards_of_the_other_tokenizer_are_read_with_a_warning(posts, tmp_path):
    shards = latentia.shard_corpus(posts, tmp_path / "s", tokenizer="unicode")
    assert latentia.read_corpus(tmp_path / "s").tokenizer == "unicode"
    with pytest.warns(LatentiaWarning, match="tokenizer='standard'"):
        assert latentia.log_likelihood(Unigram().fit(posts), shards).n_tokens == 12 * len(posts)


def test_a_fit_that_began_with_unicode_resumes_with_it(posts, tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.core.storage.checkpoint._MIN_INTERVAL", 0)
    old, path = Corpus(posts, tokenizer="unicode", min_count=2), tmp_path / "checkpoint"
    with counting_steps(kill_after=3), pytest.raises(SystemExit):
        LDA(3, random_state=0).fit(old, checkpoint=path)
    with pytest.raises(LatentiaError, match="same data"):
        LDA(3, random_state=0).fit(
            Corpus(posts, tokenizer="standard"), checkpoint=path, resume=True
        )
    resumed = LDA(3, random_state=0).fit(Corpus(posts, min_count=2), checkpoint=path, resume=True)
    assert np.array_equal(resumed.topic_word_, LDA(3, random_state=0).fit(old).topic_word_)
    assert resumed.lexicon.tokenizer == "unicode"


def test_glove_resumes_with_unicode_too(posts, tmp_path):
    old, path = Corpus(posts, tokenizer="unicode"), tmp_path / "checkpoint"
    glove = latentia.GloVe(2, n_epochs=2, random_state=0).fit(old, checkpoint=path)
    resumed = glove.set_params(n_epochs=4).fit(posts, checkpoint=path, resume=True).vectors_
    assert np.array_equal(resumed, glove.fit(old).vectors_)


def test_the_ascii_pattern_finds_what_the_general_one_finds():
    parts = [*"acfglsy019_'.,-+#/X", *"qu co ac uk com gov org edu ++ dell notepad".split()]  # noqa: SIM905
    rng = np.random.default_rng(0)
    for length in rng.integers(1, 9, 30_000):
        text = "".join(parts[n] for n in rng.integers(len(parts), size=length))
        general = [match[0] for match in standard_words._TOKEN.finditer(text)]
        assert standard_words._ASCII_TOKEN.findall(text) == general


def test_a_long_corpus_has_the_tokens_of_a_short_one(monkeypatch):
    texts = [f"<b>Don't</b> {n}\nw{n % 7}-x café" * (n % 3) for n in range(300)]
    short = streams.tokens_of(texts, "standard")
    monkeypatch.setattr(streams, "_CHARACTERS_PER_PIECE", 500)
    long = streams.tokens_of(texts, "standard")
    assert (long.words, long.digest("")) == (short.words, short.digest(""))
