"""What coders are handed, further draws, and coders that are functions."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from latentia import (
    Corpus,
    LatentiaError,
    LatentiaWarning,
    code_with,
    draw_sample,
    read_codes,
    validate,
)
from tests.effects.coded.study import CORPUS, MODEL, NAMES, TRUTH, filled, in_folder, opened


def reader(text):
    return [name for name in NAMES if TRUTH[name][int(text.split()[1].rstrip(":"))]]


def test_the_frame_names_each_document_and_its_chance():
    frame = draw_sample(MODEL, CORPUS, 100).to_frame()
    assert list(frame) == ["row", "id", "text", "probability"]
    assert frame.id.tolist() == [CORPUS.ids[row] for row in frame.row]
    assert frame.text.tolist() == [CORPUS.texts[row] for row in frame.row]
    assert (1 / frame.probability).sum() == pytest.approx(600)
    assert frame.equals(draw_sample(MODEL, CORPUS, 100).to_frame())
    assert not frame.equals(draw_sample(MODEL, CORPUS, 100, random_state=1).to_frame())
    with pytest.warns(LatentiaWarning, match="only 600"):
        assert set(draw_sample(MODEL, CORPUS, 601).probability) == {1}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_sheets_hide_the_guess_and_the_codebook_hides_the_sample(suffix, tmp_path):
    sample = draw_sample(MODEL, CORPUS, 200, categories={"pets": "", "Notes": "Of a bank."})
    first, second, codebook = map(opened, sample.write(tmp_path / f"sheet{suffix}"))
    answers = ["pets", "category: Notes", "none of these", "notes"]
    assert list(first) == ["key", "row", "id", "text", *answers]
    assert (first[answers] == "").all(axis=None)
    assert second.equals(first[:40])
    for guess in (sample.probability, *MODEL.transform(CORPUS)[sample.rows].T, sample.rows):
        assert abs(np.corrcoef(guess, np.arange(200))[0, 1]) < 3.5 / np.sqrt(200)
    assert len({key[start : start + 6] for key in first.key for start in range(1, 37, 6)}) == 1200
    assert codebook.category.tolist() == ["pets", "Notes"]
    assert "kitten" in codebook.description[0]
    assert codebook.description[1] == "Of a bank."
    for example in codebook.iloc[0, 2:]:
        assert reader(example) == ["pets"]
        assert example not in set(first.text)
    codes = read_codes(first.assign(**{"pets": "1", "category: Notes": ["1", "0"] * 100}), CORPUS)
    assert codes.categories == ("pets", "Notes")


def test_named_coders_share_the_sample_and_some_of_it_twice(tmp_path):
    *sheets, _ = draw_sample(MODEL, CORPUS, 90).write(tmp_path / "s.csv", ["ana", "ben", "cy"], 0.3)
    assert [path.name for path in sheets] == ["s-ana.csv", "s-ben.csv", "s-cy.csv"]
    assert [len(opened(path)) for path in sheets] == [39, 39, 39]
    codes = read_codes(pd.concat(filled(opened(path)) for path in sheets), CORPUS)
    assert codes.coders == ("ana", "ben", "cy")
    assert np.bincount((~np.isnan(codes.marks[:, :, 0])).sum(axis=0)).tolist() == [0, 63, 27]
    with pytest.raises(LatentiaError, match="part of a file's"):
        draw_sample(MODEL, CORPUS, 90).write(tmp_path / "t.csv", ["../ana"])


def test_no_file_is_replaced_and_none_is_written_beside_a_taken_name(tmp_path, write):
    work = write("sheet-second.csv", "a week of work")
    with pytest.raises(LatentiaError, match=r"sheet-second\.csv: exists already"):
        draw_sample(MODEL, CORPUS, 20).write(tmp_path / "sheet.csv")
    assert (work.read_text(), list(tmp_path.iterdir())) == ("a week of work", [work])


def test_texts_stay_text_and_whole(tmp_path):
    texts = ["=1+1 cat", "@SUM(A1) bond", "<r>cat</r>", "猫 cat\nbond", "cat 😀 " * 9000 + "end"]
    sample = draw_sample(MODEL, texts, 5, categories=["=cmd"])
    with pytest.warns(LatentiaWarning, match="1 texts are too long"):
        paths = [sample.write(tmp_path / name)[0] for name in ("a.xlsx", "b.csv")]
    cells = [cell for row in openpyxl.load_workbook(paths[0]).active for cell in row]
    assert "f" not in {cell.data_type for cell in cells}
    assert paths[1].read_bytes().startswith(b"\xef\xbb\xbfkey,")
    for path, guard in zip(paths, ("", "'"), strict=True):
        sheet = opened(path).sort_values("row")
        whole = sheet.filter(like="text").sum(axis=1).tolist()
        assert whole == [guard + text for text in texts[:2]] + texts[2:]
        codes = read_codes(sheet.assign(**{f"{guard}=cmd": list("10101")}), texts)
        assert (codes.categories, codes.values.sum()) == (("=cmd",), 3)


def test_a_further_draw_and_a_half_done_first_make_one_sample(tmp_path):
    sample = draw_sample(MODEL, CORPUS, 100, categories=NAMES[::-1])
    first = sample.write(tmp_path / "a.csv")[0]
    more = draw_sample(MODEL.edit(names={0: "cats"}), CORPUS, 150, after=first)
    assert list(more.categories) == NAMES[::-1]
    for after in (sample, sample.to_frame()):
        assert (draw_sample(MODEL, CORPUS, 150, after=after).rows == more.rows).all()
    second = more.write(tmp_path / "b.csv")[0]
    codes = read_codes([filled(opened(first))[:50], filled(opened(second))], CORPUS)
    assert len(codes.rows) == 200
    for stratum in set(more.strata.stratum):
        alike = more.strata.stratum == stratum
        own = alike[codes.rows]
        assert codes.probability[own] == pytest.approx(own.sum() / alike.sum())
    merged = MODEL.edit(merge=["pets", "space"])
    for after in (first, sample.to_frame()):
        with pytest.raises(LatentiaError, match="another model"):
            draw_sample(merged, CORPUS, 10, after=after)
    other = draw_sample(merged, CORPUS, 50, categories=NAMES).write(tmp_path / "c.csv")[0]
    with pytest.raises(LatentiaError, match="another model"):
        read_codes([filled(opened(first)), filled(opened(other))], CORPUS)


@pytest.mark.parametrize(
    "form",
    [
        lambda names: names,
        lambda names: ", ".join(names).title() + "." if names else "None",
        lambda names: {name: "yes" if name in names else "no" for name in NAMES},
        lambda names: np.isin(NAMES, names),
    ],
)
def test_a_function_codes_a_sample_in_any_form(form):
    sample = draw_sample(MODEL, CORPUS, 60)
    codes = code_with(lambda text: form(reader(text)), sample, name="oracle")
    assert (codes.values == TRUTH.to_numpy()[codes.rows]).all()
    assert codes.probability == pytest.approx(sample.probability[sample.rows.argsort()])
    assert (codes.coders, codes.model_labelled) == (("model-labelled: oracle",), True)


def test_a_functions_errors_and_odd_answers_are_not_noes():
    def flaky(text):
        row = CORPUS.texts.index(text)
        if row >= 50:
            raise TimeoutError
        return "I cannot say" if row == 3 else reader(text)

    with pytest.warns(LatentiaWarning) as caught:
        codes = code_with(flaky, CORPUS, NAMES)
    assert codes.rows.tolist() == [0, 1, 2, *range(4, 50)]
    said = " ".join(str(each.message) for each in caught)
    assert "failed 10 times" in said
    assert "'I cannot say'" in said
    with pytest.raises(ZeroDivisionError):
        code_with(lambda text: 1 / 0, CORPUS, NAMES)


def test_model_labelled_codes_stay_marked_and_never_outvote_people(tmp_path):
    sample = draw_sample(MODEL, CORPUS, 100)
    people = filled(sample.to_frame())
    guesses = code_with(lambda text: 0.9 if "cat" in text else 0.2, CORPUS, "pets", name="rule")
    guesses.write(path := tmp_path / "guesses.csv")
    alone = validate(MODEL, CORPUS, path)
    assert alone.to_frame().model_labelled.all()
    assert "model-labelled" in str(alone)
    assert "model-labelled" in alone.methods().text
    for given in ([people, path], [guesses, people], [read_codes([people, path], CORPUS)]):
        codes = read_codes(given, CORPUS)
        assert not codes.model_labelled
        assert (codes.values == TRUTH[list(codes.categories)].to_numpy()[codes.rows]).all()
        assert codes.probability == pytest.approx(sample.probability[sample.rows.argsort()])
        assert codes.predictions[:, 0].tolist() == guesses.values[:, 0].tolist()
        assert np.isnan(codes.predictions[:, 1:]).all()
    assert "model-labelled: rule" in str(validate(MODEL, CORPUS, [people, path]))
    assert read_codes([people, code_with(reader, sample)], CORPUS).predictions is None
    with pytest.raises(LatentiaError, match="another text"):
        read_codes([people.drop(columns="text"), path], Corpus(CORPUS.texts[::-1], ids=CORPUS.ids))


def test_the_commands_go_from_a_model_to_a_verdict(run, tmp_path, monkeypatch):
    run = in_folder(run, tmp_path, monkeypatch)
    drawn = json.loads(run("code model letters.csv -o a.xlsx -n 150 --json").out)
    assert (drawn["categories"], drawn["sheets"]) == (NAMES, ["a.xlsx", "a-second.xlsx"])
    for name in drawn["sheets"]:
        filled(opened(tmp_path / name), "x", "").to_excel(name, index=False)
    assert "exists already" in run("code model letters.csv -o a.xlsx", 2).err
    assert "Drew 50 " in run("code model letters.csv -o b.csv -n 50 --after a.xlsx").out
    line = "validate model letters.csv --codes a.xlsx --codes a-second.xlsx"
    assert "also an input" in run(f"{line} -o a.xlsx", 2).err
    more = "--keywords pets=cat,kit* -o table.csv --methods m.txt --record r.json --json"
    found = json.loads(run(f"{line} {more}").out)
    assert (found["alpha"], found["n_coded"]) == (1, 150)
    assert found["categories"][0]["keywords"] == "cat, kit*"
    assert pd.read_csv("table.csv").verdict[0] == "measures"
    assert "Krippendorff, K." in (tmp_path / "m.txt").read_text("utf-8")
    run("repeat r.json")
