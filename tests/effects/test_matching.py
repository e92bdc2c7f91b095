"""Covariates, clusters and weights reach their own documents in any order, or are refused."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from latentia import PLSA, Corpus, LatentiaError, estimate_effects, read_corpus

MODEL = PLSA.from_parameters(np.eye(2), ["cat", "moon"])
RNG = np.random.default_rng(0)
POSTS = pd.DataFrame(
    {
        "id": [f"p{n}" for n in RNG.permutation(80)],
        "treated": RNG.integers(2, size=80),
        "party": RNG.choice(["red", "blue"], 80),
        "income": RNG.uniform(10, 90, 80).round(3),
        "school": RNG.integers(25, size=80),
        "w": RNG.uniform(0.5, 4, 80),
    }
)
CATS = RNG.binomial(12, 0.3 + 0.4 * POSTS.treated)
POSTS["text"] = [" ".join(RNG.permutation(["cat"] * n + ["moon"] * (12 - n))) for n in CATS]
COUNTS = np.column_stack([CATS, 12 - CATS])
SORTED = POSTS.sort_values("income")
RESET = SORTED.reset_index(drop=True)

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")


def effect(corpus, data, **options):
    table = estimate_effects(MODEL, corpus, "treated", data, **options).to_frame()
    return table.query("term == 'treated'").iloc[0]


def assert_right(corpus, data, rows=POSTS.index):
    means = pd.Series(CATS / 12)[rows].groupby(POSTS.treated).mean()
    assert effect(corpus, data).estimate == pytest.approx(means[1] - means[0])


def assert_refused(corpus, data, message="another order", **options):
    with pytest.raises(LatentiaError, match=message):
        effect(corpus, data, **options)


@pytest.mark.parametrize("shared", ["text", "id", "income"])
@pytest.mark.parametrize("form", [pd.DataFrame, pa.table])
def test_a_sorted_table_is_matched_by_a_column_that_it_shares(shared, form, tmp_path):
    POSTS.drop(columns="treated").to_csv(tmp_path / "posts.csv", index=False)
    data = form(RESET[[shared, "treated"]].to_dict("list"))
    assert_right(read_corpus(tmp_path / "posts.csv"), data)


def test_texts_and_ids_are_found_under_any_name():
    assert_right(POSTS.text.tolist(), RESET.rename(columns={"text": "answer"}))
    assert_right(POSTS.text.str.split().tolist(), RESET.to_dict("list"))
    assert_right(POSTS.set_index("id").text, RESET[["id", "treated"]])
    corpus = Corpus(POSTS.text.tolist(), ids=POSTS.id)
    assert_right(corpus, RESET[["id", "treated"]].rename(columns={"id": "post"}))
    assert_right(corpus, SORTED.set_index("id", drop=False)[["id", "treated"]])
    assert_right(corpus, {"treated": SORTED.set_index("id").treated})
    assert_right(corpus, {"treated": dict(zip(SORTED.id, SORTED.treated, strict=True))})


@pytest.mark.parametrize("documents", [POSTS.text, POSTS[["text"]], pd.DataFrame(COUNTS)])
def test_a_frame_or_series_is_matched_by_its_index(documents):
    if "text" not in getattr(documents, "columns", ["text"]):
        documents = documents.set_axis(["cat", "moon"], axis=1)
    assert_right(documents, SORTED[["treated"]])
    assert_right(documents, {"treated": SORTED.treated, "other": POSTS.income})
    assert_right(documents.loc[SORTED.index], SORTED[["treated"]])
    assert_right(documents.loc[SORTED.index[:50]], POSTS[["treated"]], SORTED.index[:50])
    assert_refused(documents, SORTED[["treated"]][:50], "50 rows for 80")
    assert_refused(documents[10:], SORTED[["treated"]][10:])


def test_a_corpus_from_a_sorted_or_filtered_frame_takes_that_frame_or_the_whole():
    for frame in (SORTED, POSTS[POSTS.party == "red"], SORTED[SORTED.party == "red"]):
        for data in (frame, frame.reset_index(drop=True), POSTS, RESET):
            assert_right(read_corpus(frame), data, frame.index)
        assert_right(frame.text.tolist(), frame, frame.index)
    red = POSTS[POSTS.party == "red"]
    assert_right(COUNTS[red.index], red, red.index)


def test_passages_parts_and_dropped_duplicates_find_their_rows():
    for shared in ("text", "id"):
        data = RESET[[shared, "treated"]]
        assert_right(read_corpus(POSTS[["id", "text"]], passages=5), data)
        assert_right(read_corpus(POSTS[["id", "text"]])[np.arange(79, 9, -1)], data, range(10, 80))
    copies = POSTS[:9].assign(id=lambda own: own.id + "b", treated=1 - POSTS.treated)
    every = pd.concat([POSTS, copies], ignore_index=True)
    corpus = read_corpus(every[["id", "text"]], drop_duplicates=True, passages=5)
    assert_right(corpus, every[::-1], POSTS.index[POSTS.id.isin(corpus.ids)])
    assert_refused(corpus, every[::-1].reset_index()[["text", "treated"]])
    cut = read_corpus(POSTS[["id", "text"]], passages=5)
    assert_right(cut, {"treated": POSTS.treated.to_numpy()[cut.owners]})


def test_documents_with_one_text_are_told_apart_by_other_columns_or_need_not_be():
    posts = POSTS.assign(text=[" ".join(sorted(text.split())) for text in POSTS.text])
    moved = posts.sort_values("income", ignore_index=True)
    assert_right(read_corpus(posts[["text", "income"]]), moved)
    assert_right(posts.text.tolist(), moved)
    assert_refused(read_corpus(posts[["text", "party"]]), moved[["text", "treated"]])


def test_what_could_be_in_either_order_is_refused():
    assert_refused(COUNTS, SORTED)
    assert_refused(COUNTS[POSTS.party == "red"], SORTED[SORTED.party == "red"])
    assert_refused(SORTED.text, POSTS[["treated"]])
    assert_refused(read_corpus(POSTS), RESET[["party", "treated"]].assign(new=range(80)))
    assert_refused(read_corpus(POSTS), RESET[["treated"]])
    assert_refused(POSTS, RESET, weights=RESET.w.to_numpy())
    assert_refused(POSTS[["id", "text"]], {"id": SORTED.id, "treated": SORTED.treated.to_numpy()})
    assert_refused(POSTS[:60], RESET[:60][["id", "treated"]], r"by its 'id', \d+ of them have no")
    edited = RESET[["text", "treated"]].replace(POSTS.text[0], "edited")
    assert_refused(POSTS.text.tolist(), edited, "by its 'text', 1 of them")


def test_a_column_that_was_changed_on_purpose_replaces_the_corpuss():
    corpus, placebo = read_corpus(POSTS), RNG.permutation(POSTS.treated)
    exact = (CATS[placebo == 1].mean() - CATS[placebo == 0].mean()) / 12
    changed = POSTS.assign(treated=placebo, income=POSTS.income / 10)
    for data in (changed, changed[::-1], {"treated": placebo}):
        assert effect(corpus, data).estimate == pytest.approx(exact)
    assert_right(corpus, POSTS.assign(text=POSTS.text.str[:9]).drop(columns="id"))


def test_clusters_and_weights_are_matched_as_covariates_are():
    exact = effect(POSTS, None, cluster="school", weights="w")
    bare = POSTS[["text", "treated"]]
    for corpus, data, cluster, weights in (
        (bare, None, SORTED.school, SORTED.w),
        (bare, SORTED, POSTS.school, 2 * SORTED.w),
        (bare.text.tolist(), SORTED, SORTED.school.astype(str), 2 * SORTED.w),
        (bare.text.tolist(), RESET, RESET.school, RESET.w),
        (read_corpus(POSTS), None, SORTED.school, SORTED.set_index("id").w),
    ):
        found = effect(corpus, data, cluster=cluster, weights=weights)
        assert (found.estimate, found.upper) == pytest.approx((exact.estimate, exact.upper))
    assert_refused(COUNTS, POSTS, weights=SORTED.w)


def test_a_corpus_remembers_the_index_of_its_frame_through_every_cut():
    red = SORTED[SORTED.party == "red"]
    for frame in (POSTS, SORTED, red):
        for corpus in (read_corpus(frame[["text"]]), Corpus(frame.text, passages=5)):
            assert_right(corpus, frame[["treated"]], frame.index)
            assert_right(corpus, POSTS[["treated"]][::-1], frame.index)
    assert_right(read_corpus(POSTS[["text"]])[30:], POSTS[["treated"]], range(30, 80))
    numbered = {"id": range(79), "treated": POSTS.treated[1:].tolist()}
    assert_right(Corpus(POSTS.text.tolist())[1:], numbered, range(1, 80))
    assert_refused(read_corpus(SORTED[["text"]]), POSTS[["treated"]])
    assert_refused(read_corpus(red[["text"]].reset_index(drop=True)), POSTS[["treated"]], "80 rows")
    exact = effect(POSTS, None, weights="w")
    found = effect(read_corpus(POSTS[["text", "treated"]]), None, weights=SORTED.w)
    assert found.upper == pytest.approx(exact.upper)


def test_a_part_of_a_file_takes_the_whole_table_whose_shared_column_has_a_few_ties(tmp_path):
    posts = POSTS.assign(income=POSTS.income.round())
    posts[["text", "income"]].to_csv(tmp_path / "posts.csv", index=False)
    part = read_corpus(tmp_path / "posts.csv")[20:]
    assert_right(part, posts[["income", "treated"]], POSTS.index[20:])
    # If the file is sorted by that column, any order of its ties would agree with it.
    posts = posts.sort_values("income", ignore_index=True)
    posts[["text", "income"]].to_csv(tmp_path / "posts.csv", index=False)
    assert_refused(read_corpus(tmp_path / "posts.csv")[20:], posts[["income", "treated"]])
