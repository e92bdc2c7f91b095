"""Sheets come back as coders save them, and give the true codes or a message."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import Corpus, LatentiaError, LatentiaWarning, draw_sample, read_codes
from latentia.effects.coded.sheets.keys import SampleKey
from latentia.views.frames import as_frame
from tests.effects.coded.study import CORPUS, MODEL, NAMES, TRUTH, filled, labelled

SAMPLE = draw_sample(MODEL, CORPUS, 120)
BLANK = as_frame(SAMPLE.sheet(range(120))).astype(object).fillna("")
assert len(set(SAMPLE.probability)) > 1
FRAME = filled(SAMPLE.to_frame())


def check(given, n_done=120):
    """The first rows of the sample are read with their true codes, and stand for the corpus."""
    codes = read_codes(given, CORPUS)
    assert codes.rows.tolist() == sorted(SAMPLE.rows[:n_done])
    found = pd.DataFrame(codes.values, columns=[name.lower() for name in codes.categories])
    assert (found[NAMES].to_numpy() == TRUTH.to_numpy()[codes.rows]).all()
    assert (1 / codes.probability).sum() == pytest.approx(len(CORPUS))
    if n_done == 120:
        assert codes.probability == pytest.approx(SAMPLE.probability[SAMPLE.rows.argsort()], 1e-3)
    return codes


def stopped(sheet, n_done):
    sheet = sheet.copy()
    sheet.loc[n_done:, sheet.columns.intersection([*NAMES, "label", "none of these"])] = ""
    return sheet


STYLES = {
    "numbers": filled(BLANK),
    "floats": filled(BLANK, "1,0", "0,0"),
    "words": filled(BLANK, " Yes", "no "),
    "booleans": filled(BLANK, "TRUE", "FALSE"),
    "german": filled(BLANK, "WAHR", "FALSCH"),
    "crosses": filled(BLANK, "x", ""),
    "ones": filled(BLANK, "1", ""),
    "ticks": filled(BLANK, "✔️", ""),
    "dashes": filled(BLANK, "X", "-"),
    "labels": labelled(BLANK),
    "commas": labelled(BLANK.drop(columns=NAMES), ", "),
    "lists": labelled(BLANK, "', '").pipe(lambda s: s.assign(label="['" + s.label + "']")),
    "sentences": labelled(BLANK, ", ").pipe(lambda s: s.assign(label=s.label + ".")),
    "capitals": labelled(BLANK, "|").pipe(lambda s: s.assign(label=s.label.str.upper())),
    "two styles": filled(BLANK).assign(space=filled(BLANK, "x", "").space),
    "tired": pd.concat([filled(BLANK)[:30], filled(BLANK, "1", "")[30:]]),
}


@pytest.mark.parametrize("style", STYLES)
def test_each_way_of_marking_gives_the_same_codes_however_far_it_got(style):
    check(STYLES[style])
    half = stopped(STYLES[style], 70)
    assert "50 of the 120 documents" in check(half.sort_values("text"), 70).notes[0]
    check(half[:70], 70)


@pytest.mark.parametrize(
    "save",
    [
        lambda sheet, path: sheet.to_csv(path := path / "a.csv", sep=";", decimal=",") or path,
        lambda sheet, path: (
            sheet.to_csv(path := path / "a.txt", sep="\t", encoding="utf-16") or path
        ),
        lambda sheet, path: sheet.to_excel(path := path / "a.xlsx", index=False) or path,
        lambda sheet, path: sheet.rename(columns=str.upper).to_csv(path := path / "a.csv") or path,
        lambda sheet, path: sheet.to_parquet(path := path / "a.parquet") or path,
    ],
)
def test_a_file_gives_what_its_frame_does(save, tmp_path):
    check(save(FRAME, tmp_path))
    check(save(STYLES["crosses"], tmp_path))


def test_a_half_done_sheet_has_the_share_that_is_done_in_each_stratum():
    codes = check(stopped(STYLES["numbers"], 50), 50)
    strata = SAMPLE.strata.stratum
    for row, chance in zip(codes.rows, codes.probability, strict=True):
        alike = strata == strata[row]
        assert chance == pytest.approx(alike[codes.rows].sum() / alike.sum())


def test_blanks_that_may_be_noes_are_refused_unless_the_sheet_settles_it():
    crosses = STYLES["crosses"].assign(**{"none of these": ""})
    for sheet in (crosses, crosses[["row", *NAMES]]):
        with pytest.raises(LatentiaError, match=r"record \d+ \(row \d+\).*no category or not done"):
            read_codes(sheet, CORPUS)
    check(stopped(crosses, 70).assign(done=["x"] * 70 + [""] * 50), 70)


def test_a_blank_row_among_written_noes_is_not_done_though_every_other_has_a_category():
    sheet = {"row": range(5), "a": [1, None, 0, 1, None], "b": [0, None, 1, 0, None]}
    assert read_codes(sheet, CORPUS).rows.tolist() == [0, 2, 3]


def test_the_row_at_which_a_coder_stopped_is_not_done():
    sheet = {"row": range(4), "a": [1, 0, 1, None], "b": [0, 1, None, None]}
    with pytest.warns(LatentiaWarning, match="1 documents with no answer for 'b'"):
        assert read_codes(sheet, CORPUS).rows.tolist() == [0, 1]


def test_noes_that_were_filled_down_are_not_taken_for_reading():
    sheet = STYLES["numbers"].copy()
    sheet.loc[70:, NAMES] = "0"
    with pytest.raises(LatentiaError, match="filled down"):
        read_codes(sheet.sort_values("row"), CORPUS)
    check(sheet.assign(done=[True] * 70 + [False] * 50), 70)


def test_a_column_that_is_not_finished_is_no_no():
    sheet = STYLES["numbers"].copy()
    sheet.loc[80:, "space"] = ""
    with pytest.warns(LatentiaWarning, match="40 documents with no answer for 'space'"):
        check(sheet, 80)
    with pytest.warns(LatentiaWarning, match="most rows do not answer: 'space'"):
        assert read_codes(sheet.assign(space=""), CORPUS).categories == ("pets", "money")


def test_columns_that_nobody_looked_at_are_no_noes():
    assert read_codes(BLANK.assign(label=["good", "bad"] * 60), CORPUS).categories == (
        "bad",
        "good",
    )
    with pytest.warns(LatentiaWarning, match="most rows do not answer: 'money', 'space'"):
        read_codes(BLANK.assign(pets=STYLES["numbers"].pets), CORPUS)
    never_found = STYLES["crosses"].query("space == ''")
    assert "No coder found 'space'" in read_codes(never_found, CORPUS).notes[0]


def test_rows_skipped_on_the_way_are_warned_of():
    sheet = STYLES["numbers"].copy()
    sheet.loc[sheet.pets == "0", NAMES] = ""
    with pytest.warns(LatentiaWarning, match="skipped for what they say"):
        read_codes(sheet, CORPUS)


def test_ids_that_a_spreadsheet_changed_still_find_their_documents():
    by_id = FRAME.drop(columns="row")
    check(by_id.drop(columns="text").assign(id=by_id.id.astype(int)))
    for sheet in (by_id, FRAME, STYLES["numbers"]):
        check(sheet.assign(id="1.23E+17"))
    check(FRAME.assign(row=[f"{row}.00" for row in FRAME.row]))
    with pytest.raises(LatentiaError, match=r"no document has the id '1\.23E"):
        read_codes(by_id.drop(columns="text").assign(id="1.23E+17"), CORPUS)


@pytest.mark.parametrize(
    "sheet",
    [STYLES["numbers"], STYLES["numbers"][["key", *NAMES]], FRAME, read_codes(FRAME, CORPUS)],
    ids=["sheet", "keys", "frame", "codes"],
)
def test_codes_of_another_corpus_or_order_are_refused(sheet):
    others = [text.replace("Letter", "Memo") for text in CORPUS.texts]
    for corpus in (CORPUS.texts[::-1], CORPUS.texts[:300], Corpus(others, ids=CORPUS.ids)):
        with pytest.raises(LatentiaError, match="Give the corpus that the sample was drawn from"):
            read_codes(sheet, corpus)


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (BLANK, "no row is done"),
        (STYLES["numbers"].drop(columns="key"), "lost its column 'key'"),
        (STYLES["numbers"].assign(key=[*BLANK.key[:-1], BLANK.key[0][:-3]]), "is damaged"),
        (STYLES["numbers"].assign(key=[*BLANK.key[:-1], ""]), "has no key"),
        (STYLES["numbers"].assign(key=sorted(BLANK.key)), "only some of the sheet's columns"),
        (STYLES["numbers"].assign(**{"none of these": "x"}), "both a category and"),
        (FRAME.assign(pets=[*FRAME.pets[:-1], "maybe"]), "record 120 .* 'maybe' under 'pets'"),
        (FRAME.assign(pets=[*FRAME.pets[:-1], 2]), "neither yes nor no"),
        (FRAME.assign(probability=1 / FRAME.probability), "is no probability"),
        (FRAME.assign(probability=[*FRAME.probability[:-1], None]), "has no probability"),
        (FRAME.assign(row=FRAME.row + 1), "not of row|is no row"),
        (FRAME.assign(Pets=FRAME.money), "two columns for one category"),
        (pd.concat([FRAME, FRAME.assign(pets="1")]), "other codes"),
        (filled(FRAME, "✓", "x"), "both ✓ and x"),
        (FRAME[NAMES], "no column 'row' or 'id'"),
        (FRAME.drop(columns=NAMES), "has no codes"),
        (FRAME.drop(columns=NAMES).assign(a="red", b="blue"), "Name that one 'label'"),
        (len, "code_with"),
    ],
)
def test_a_faulty_sheet_is_refused_with_its_cause(sheet, cause):
    with pytest.raises(LatentiaError, match=cause):
        read_codes(sheet, CORPUS)


def test_coders_in_any_style_are_averaged_where_they_disagree():
    second = STYLES["crosses"][:30].copy()
    place = int(np.argmax((second.pets == "x") & (second.money == "x")))
    second.loc[place, "pets"] = ""
    third = labelled(BLANK[["id"]].assign(row=BLANK.row)[40:45])
    together = pd.concat([STYLES["numbers"].assign(coder="Ana"), second.assign(coder="Ben")])
    for sheets in ([STYLES["numbers"], second, third], [together, third]):
        codes = read_codes(sheets, CORPUS)
        expected = np.array(TRUTH, float)
        expected[SAMPLE.rows[place], 0] = 0.5
        assert (codes.values == expected[codes.rows]).all()
        assert codes.description == "120 of 600 documents, coded by 3 coders"


def test_the_first_rows_of_a_corpus_are_said_to_be_no_sample():
    assert "lie in rows 0 to 99" in read_codes(TRUTH.assign(row=range(600))[:100], CORPUS).notes[0]
    assert read_codes(FRAME, CORPUS).notes == ()


def test_a_category_with_the_name_of_another_column_is_not_lost_in_silence():
    with pytest.warns(LatentiaWarning, match="name it 'category: comments'"):
        check(FRAME.assign(comments=FRAME.pets))


def test_codes_outlive_a_change_of_ids():
    check(read_codes(FRAME, Corpus(CORPUS.texts, ids=CORPUS.ids)).to_frame().assign(id="7"))


def test_labels_keep_their_commas_and_a_slip_is_pointed_out():
    labels = ["Law, crime"] * 3 + ["health"] * 3 + ["Health, trade", "trade", "helth", "none"]
    with pytest.warns(LatentiaWarning, match="'helth' .* slip for 'health'"):
        codes = read_codes({"row": range(10), "code": labels}, CORPUS)
    counts = dict(zip(codes.categories, codes.values.sum(axis=0), strict=True))
    assert counts == {"health": 4, "helth": 1, "Law, crime": 3, "trade": 2}
    numbered = read_codes({"row": range(4), "major": [10, 2, 3, 1]}, CORPUS)
    assert numbered.categories == ("1", "2", "3", "10")


@given(st.tuples(*[st.integers(0, 255)] * 7), st.integers(1, 40), st.sampled_from("abc27"))
def test_a_key_is_read_back_or_not_at_all(fields, place, letter):
    spelled = str(key := SampleKey(*fields))
    assert SampleKey.read(spelled) == SampleKey.read(spelled.upper()) == key
    assert SampleKey.read(spelled[:place] + letter + spelled[place + 1 :]) in (key, None)


def test_a_key_that_is_out_with_coders_stays_readable():
    key = SampleKey.read("ktzqfbga23k2imd4yalswhlblvmi55vam2e5dowoua4")
    assert (key.row, key.position, key.n_documents, key.stratum_size) == (3731, 0, 4449, 4449)


CELLS = st.sampled_from(["", "x", "1", "0", "no", "?", "-", "none", "a, b", "0.5", "7", "=1", "²"])
HEADINGS = st.sampled_from(["a", "b", "label", "done", "none", "probability", "coder", "id", "key"])


@settings(max_examples=150)
@given(st.dictionaries(HEADINGS, st.lists(CELLS, min_size=4, max_size=4), max_size=4))
@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
def test_any_table_gives_whole_codes_or_a_message(columns):
    try:
        codes = read_codes({"row": [0, 1, 2, 2], **columns}, ["a", "b", "c", "d"])
    except LatentiaError:
        return
    assert codes.values.size
    assert ((codes.values >= 0) & (codes.values <= 1)).all()
    assert ((codes.probability > 0) & (codes.probability <= 1)).all()
