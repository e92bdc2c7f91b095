"""Function words, hyphens, and the patterns and phrases that users list."""

import fnmatch
import shlex

import numpy as np
import pytest
import scipy.sparse
import stopwordsiso
from hypothesis import given
from hypothesis import strategies as st

import latentia
from latentia import LDA, Corpus, GloVe, LatentiaError, Unigram, log_likelihood
from latentia.text.words import entries, phrases, spread, stop_words, streams
from latentia.text.words.standard import hyphens, words
from latentia.text.words.tokenizer import tokenizer_named
from latentia.text.words.tokens import Tokens
from tests.conftest import THEMES

split = tokenizer_named("standard")


def totals(corpus):
    statistics = corpus.term_statistics()
    return {corpus.terms[term]: statistics.totals[term] for term in corpus.kept}


@pytest.fixture(params=["memory", "shards"])
def read(request, tmp_path):
    """Make a corpus in either form."""

    def from_shards(texts, **options):
        if not (tmp_path / "shards").exists():
            latentia.shard_corpus(texts, tmp_path / "shards")
        return latentia.read_corpus(tmp_path / "shards", **options)

    return Corpus if request.param == "memory" else from_shards


@pytest.mark.parametrize(
    ("language", "text", "kept"),
    [
        (None, "Thanks, but we want a better, new home", "thanks want better new home"),
        (
            None,
            "It works well and is sorry about its great changes",
            "works well sorry great changes",
        ),
        ("de", "Die Menschen haben keine gute Zeit im Jahr", "menschen gute zeit jahr"),
        ("es", "El estado y el trabajo son un gran poder", "estado trabajo gran poder"),
        ("fr", "La valeur du droit est bonne, dit-il", "valeur droit bonne dit"),
        ("ru", "У него жизнь и любовь, а кто-то в Москве", "жизнь любовь москве"),
        ("fi", "Hän on hyvä ja uusi ihminen", "hyvä uusi ihminen"),
        ("el", "Αυτό είναι το νέο σπίτι", "νέο σπίτι"),
        ("zh", "我们的问题是时间", "问题 时间"),
        ("de,en", "Die Hilfe and the help", "hilfe help"),
        ("en-long", "Thanks, but we want a better home", "home"),
    ],
)
def test_only_function_words_are_dropped(language, text, kept):
    assert Corpus([text], language=language).vocabulary == sorted(kept.split())


def test_every_listed_function_word_is_one_token_of_its_language():
    for language, listed in stop_words._short_lists().items():
        corpus = Corpus(sorted(listed), language=language)
        whole = [tokens[0] for tokens in corpus if len(tokens) == 1]
        assert stopwordsiso.has_lang(language)
        assert len(whole) > 0.7 * len(listed), language  # a dictionary cuts some
        assert not set(whole) & set(corpus.vocabulary)


def themed(extra, length, n_documents=300):
    """Return documents of three themes, to which ``extra`` adds words, given the theme."""
    rng = np.random.default_rng(0)
    themes = list(THEMES.values())
    rows = ((n, n % 3) for n in range(n_documents))
    return [" ".join([*rng.choice(themes[k], length), *extra(n, k)]) for n, k in rows]


@pytest.mark.parametrize("length", [4, 60])
def test_without_a_short_list_only_frequent_and_even_words_go(read, length, tmp_path):
    even = "na"
    listed = sorted(stopwordsiso.stopwords("sw") - {even})
    of_a_theme, in_bursts, rare = [word for word in listed if word.isalpha()][:3]
    tried = {even, of_a_theme, in_bursts, rare}

    def extra(n, theme):
        return [even] + [of_a_theme] * (theme == 0) + [in_bursts] * 30 * (n < 6) + [rare] * (n < 2)

    corpus = read(themed(extra, length), language="sw")
    assert tried - set(corpus.vocabulary) == {even}
    Unigram().fit(corpus).save(tmp_path / "m")
    estimate = log_likelihood(latentia.load(tmp_path / "m"), [f"{even} {rare} cat"])
    assert (estimate.n_tokens, estimate.n_unknown) == (2, 0)
    assert not tried & set(read(themed(extra, length), language="sw-long").vocabulary)


def test_held_out_documents_have_no_say_in_which_words_are_even():
    corpus = Corpus(themed(lambda n, _: ["na"] * (n >= 2), 4), language="sw")
    train, test = corpus.split_at(np.arange(4), np.arange(4, 300))
    assert "na" not in corpus.vocabulary
    assert "na" in train.vocabulary
    assert test.vocabulary == train.vocabulary


def test_chance_gives_an_evenness_of_one_and_company_has_its_exact_chi_square():
    rng = np.random.default_rng(0)
    topics = np.array([[0.2, 0.3, 0.5, 0, 0], [0.2, 0, 0, 0.4, 0.4]])
    rows = [rng.multinomial(n, topics[n % 2]) for n in rng.integers(200, 400, 400)]
    counts = scipy.sparse.csr_array(np.array(rows, float))
    evenness = spread._evenness(counts, np.arange(2))
    assert evenness == pytest.approx([1, 0.55], abs=0.04)
    divergences, errors = spread._company(counts, np.arange(2), np.arange(2, 5))
    beside = np.sqrt(topics[:, 2:]).sum(axis=1)  # the second word has only the first one's company
    assert divergences[1] == pytest.approx(beside[1] / beside[0], rel=0.15)
    assert abs(divergences[0]) < 3 * errors[0] + 0.03


@pytest.mark.parametrize("length", [4, 60])
def test_a_fit_names_what_it_dropped_and_offers_what_tells_nothing(length, run, write, tmp_path):
    texts = themed(lambda n, _: ["the", "the", "of", "said", "report", "7"][: 5 + n % 2], length)
    fit = "fit", "unigram", write("a.txt", "\n".join(texts)), "-o", tmp_path / "m"
    said = run(*fit).err
    assert "The commonest words left out: the, of, 7." in said
    (offer,) = (line for line in said.splitlines() if "tell documents apart" in line)
    option = shlex.split(offer.partition("them: ")[2])
    assert option == ["--stop-words", "report,said"]
    again = run(*fit, *option)
    assert "tell documents apart" not in again.err
    assert len(latentia.load(tmp_path / "m").vocabulary_) == 18
    assert "no such file" in run(*fit, "--stop-words", "stoplist", status=2).err


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        (
            None,
            "Non-profit RE-ENTRY co\u2010author pre\u2011war",
            "nonprofit reentry coauthor prewar",
        ),
        (None, "anti-war UN-backed COVID-19 mother-in-law's", None),
        (None, "re-sign co-op pre-1990", None),
        (None, "1990-95 3-4 pp.7-9 -5", "1990 95 3 4 pp 7 9 5"),
        (None, "war--peace war—peace war–peace war - peace", "war peace " * 4),
        (None, "the end-the start", "the end the start"),
        (None, "short- and long-term", "short and long-term"),
        (
            None,
            "short-\nand long-term, first-\nor second-class",
            "short and long-term first or second-class",
        ),
        (None, "par-\nlia-\r\nment hon-\nor", "parliament honor"),
        (None, "par\xad\nlia\u2010 \r  ment PAR¬\nTY", "parliament party"),
        (None, "par-\n\n\fty Anglo-\nSaxon", "party anglo-saxon"),
        (None, "Regards-\n\nKim 1990-\n95 so --\nend", "regards kim 1990 95 so end"),
        (None, "- milk\n- eggs\n-bread", "milk eggs bread"),
        ("de", "Ein- und Aus-\ngang, Ein-\nund EU-Länder", "ein und ausgang ein und eu-länder"),
        ("fr", "A-t-elle vu l'arc-en-ciel? Donne-le-moi", "a t elle vu l arc-en-ciel donne le moi"),
        ("pt", "disse-lhe guarda-chuva", "disse lhe guarda-chuva"),
        ("ru", "Нью-Йорк прави-\nтельство теле-\nи радио", "нью-йорк правительство теле и радио"),
    ],
)
def test_hyphens(language, text, tokens):
    assert Corpus([text], language=language)[0] == (tokens or text.lower()).split()


_HYPHENATED = st.lists(st.sampled_from([*"abéZ1- \n\r\xad\u2010.'", "co", "and"]), max_size=14)


@given(st.lists(_HYPHENATED.map("".join), min_size=1, max_size=3))
def test_hyphens_lose_no_letter_and_both_ways_of_splitting_agree(texts):
    for text in texts:
        tokens = split(text)
        assert [*filter(str.isalnum, "".join(tokens))] == [*filter(str.isalnum, text.lower())]
        assert all(token and token.strip("-") == token for token in tokens)
    assert streams.split(texts, "standard").digest("") == Tokens.of(texts, "standard").digest("")


@given(st.lists(st.sampled_from([*"ab1-.'+", "co", "the", "com"]), max_size=9).map("".join))
def test_the_quick_ways_with_ascii_compounds_are_the_general_one(text):
    assert split(f"a{text}b") == hyphens.compounds(words._TOKEN.finditer(f"a{text}b"), False)


def test_hyphenations_count_as_their_commonest(read, tmp_path):
    texts = ["health-care health-\ncare", "health-care e-mail email email", "resign re-sign"]
    corpus = read(texts, min_count=1)
    assert totals(corpus) == {"health-care": 3, "email": 3, "resign": 1, "re-sign": 1}
    assert read(texts, max_share=0.5, min_count=3).vocabulary == ["email"]
    assert "health-care" not in read(texts, stop_words=["healthcare"]).vocabulary
    Unigram(smoothing=0).fit(corpus).save(tmp_path / "m")
    model, new = latentia.load(tmp_path / "m"), "Healthcare e-mail he-alth-care"
    assert log_likelihood(model, [new]).total == pytest.approx(3 * np.log(3 / 8))
    packed, ledger = latentia.compress(model, new.encode())
    assert (latentia.decompress(model, packed), ledger.n_tokens) == (new.encode(), 3)


def test_a_vocabulary_of_compounds_from_elsewhere_reads_text():
    model = LDA.from_parameters([[0.5, 0.25, 0.25]], [1], ["long-term", "x-ray", "cat"])
    estimate = log_likelihood(model, ["Long-term X-ray, longterm!"])
    assert estimate.total == pytest.approx(np.log(0.5 * 0.25 * 0.5))


def test_a_vector_is_found_by_any_hyphenation():
    glove = GloVe(2, n_epochs=1, random_state=0).fit(["cooperation long-term email new_york"] * 5)
    asked = {"Co-operation": 0, "longterm": 2, "LONG\u2011term": 2, "e-mail": 1, "New-York": 3}
    assert {query: glove.space.number(query) for query in asked} == asked


SCHOOL = ["Schools and pre-schooling in New York", "Kind regards, the kind school of New Haven"]


def test_stop_words_and_kept_words_take_patterns_and_phrases(read, tmp_path):
    options = {
        "stop_words": ["School*", "kind regards"],
        "keep_words": ["schools", "new york", "th*", "school of new*"],
    }
    expected = ["haven", "kind", "new_york", "preschooling", "school_of_new", "schools", "the"]
    corpus = read(SCHOOL, **options)
    assert corpus.vocabulary == expected
    Unigram().fit(corpus).save(tmp_path / "m")
    new = ["Schoolboys: kind regards from New York, and those new zebras"]
    estimate = log_likelihood(latentia.load(tmp_path / "m"), new)
    assert (estimate.n_tokens, estimate.n_unknown) == (1, 3)  # those, new and zebras


def test_patterns_and_phrases_match_token_lists_in_any_letter_case():
    tokens = [["Kind", "Regards", "HTTPS", "kind", "Cat"]]
    assert Corpus(tokens, stop_words=["kind regards", "http*"]).vocabulary == ["Cat", "kind"]


def test_a_pattern_never_fits_more_for_losing_its_hyphen():
    texts = ["president, pre-war, anti-war, antique"]
    with pytest.warns(latentia.LatentiaWarning, match=r"'pre-\*' fits few words.*Try 'pre\*'"):
        corpus = Corpus(texts, stop_words=["pre-*", "anti-*"])
    assert corpus.vocabulary == ["antique", "president", "prewar"]


def test_a_listed_phrase_has_the_forms_that_count_as_its_words():
    texts = ["public schools, public school, health-care plan, healthcare plan"]
    corpus = Corpus(texts, stem=True, keep_words="public school,healthcare plan")
    assert totals(corpus) == {"public_school": 2, "healthcare_plan": 2}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("said\r\nkind regards\r\nhttp* | a comment\r\n", ["said", "kind regards", "http*"]),
        (
            'said mr mrs\nalso "kind regards" too',
            ["said", "mr", "mrs", "also", "kind regards", "too"],
        ),
        ("\ufeffsaid, kind regards;1,000\n\n# a note\n", ["said", "kind regards", "1,000"]),
    ],
)
def test_a_file_of_entries(write, content, expected):
    assert list(entries.entries(write("list.txt", content))) == expected


@given(
    st.from_regex(r"\*?[ab]{1,2}(\*[ab]{1,2}){0,2}\*?", fullmatch=True), st.text("ab", max_size=8)
)
def test_a_pattern_matches_as_a_shells_does(pattern, word):
    assert bool(entries.matching(pattern, [word])) == fnmatch.fnmatchcase(word, pattern)


@given(
    st.lists(st.text("abc", max_size=9), min_size=1),
    st.sets(st.text("abc", min_size=3, max_size=3)),
)
def test_runs_are_joined_from_the_left_and_within_a_document(documents, runs):
    expected = []
    for rest in documents:
        while rest:
            size = 3 if rest[:3] in runs else 1
            expected.append("_".join(rest[:size]))
            rest = rest[size:]
    tokens = Tokens.of(list(map(list, documents)), "whitespace")
    joined = phrases.join(tokens, (tuple(map(tuple, sorted(runs))),))
    assert [joined.words[word] for word in joined.ids] == expected
    assert joined.starts[-1] == len(expected)


def test_a_name_that_is_no_file_is_no_stop_word():
    with pytest.raises(LatentiaError, match="english: there is no such file"):
        Corpus(SCHOOL, stop_words="english")
