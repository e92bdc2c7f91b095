"""However a covariate is written, its effect is that of the plain column."""

import json

import numpy as np
import pandas as pd
import pytest

from latentia import PLSA, LatentiaError, LatentiaWarning, estimate_effects, read_corpus

MODEL = PLSA.from_parameters(np.eye(2), ["cat", "bond"])
RNG = np.random.default_rng(0)
N_BONDS = RNG.integers(0, 9, 80)
PAY = 500 + 200 * N_BONDS + RNG.integers(0, 400, 80)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(PAY // 2, unit="D")
TEXTS = ["bond " * n + "cat " * (8 - n) for n in N_BONDS]


def effects(corpus, formula, **options):
    frame = estimate_effects(MODEL, corpus, formula, design="fixed", **options).to_frame()
    return frame.query("topic == 1 and term != 'Intercept'").set_index("term").estimate


def slope(values, kept=slice(None)):
    return np.polyfit(np.asarray(values, float)[kept], N_BONDS[kept] / 8, 1)[0]


def saved(tmp_path, **columns):
    pd.DataFrame({"text": TEXTS, **columns}).to_csv(tmp_path / "a.csv", sep=";", index=False)
    return tmp_path / "a.csv"


def test_numbers_as_people_write_them(tmp_path):
    path = saved(
        tmp_path,
        pay=[f"{each:,}".replace(",", ".") for each in PAY],
        share=[f"{each / 4000:.5f}".replace(".", ",") for each in PAY],
        rate=[f"{each}%" for each in PAY],
    )
    for name, scale in (("pay", 1), ("share", 4000), ("rate", 1)):
        assert effects(read_corpus(path), name)[name] == pytest.approx(scale * slope(PAY))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d", "%Y年%m月%d日", "%d/%m/%Y", "%b %d, %Y"])
def test_a_date_counts_in_years(tmp_path, form):
    years = DAYS.year + (DAYS.day_of_year - 1) / (365 + DAYS.is_leap_year)
    found = effects(read_corpus(saved(tmp_path, x=DAYS.strftime(form))), "x")
    assert found["x"] == pytest.approx(slope(years))


def test_a_frame_gives_durations_hours_and_the_order_of_categories():
    sizes = pd.Categorical(np.array(["low", "mid", "high"])[N_BONDS // 3], ["low", "mid", "high"])
    hours = pd.Timestamp("2021-01-01") + pd.to_timedelta(N_BONDS, unit="h")
    frame = pd.DataFrame({"text": TEXTS, "took": DAYS - DAYS.min(), "at": hours, "size": sizes})
    corpus = read_corpus(frame.rename_axis("at").set_index("at", drop=False))
    assert effects(corpus, "took")["took"] == pytest.approx(slope(PAY // 2))
    assert effects(corpus, "center(at)").item() == pytest.approx(365 * 24 / 8)
    assert list(effects(corpus, "size").index) == ["size[T.mid]", "size[T.high]"]


def test_labels_in_formulas():
    frame = pd.DataFrame(
        {
            "text": TEXTS,
            "build": ["1.1", "1.10", "1.2", "1.2"] * 20,
            "wave": ["01", "02"] * 40,
            "side": ["Left", "Left", "left", "Right"] * 20,
        }
    )
    corpus = read_corpus(frame)
    assert list(effects(corpus, "C(build)").index) == ["C(build)[T.1.10]", "C(build)[T.1.2]"]
    assert effects(corpus, "C(wave, contr.treatment(base=2))").index[0].endswith("[T.01]")
    with pytest.warns(LatentiaWarning, match="letter case"):
        (term,) = effects(corpus, "C(side, contr.treatment(base='right'))").index
    assert term.endswith("[T.Left]")


def test_the_command_stops_at_a_code_and_takes_the_option_that_it_names(run, tmp_path):
    coded = np.arange(80) % 10 == 0
    regions = np.array(["EU", "NA", "APAC"])[N_BONDS // 3]
    path = saved(tmp_path, pay=np.where(coded, -99, PAY), region=regions, wave=[1, 2, 3, 4] * 20)
    MODEL.save(tmp_path / "m")

    def command(formula, *options, status=0):
        return run("effects", tmp_path / "m", path, "--formula", formula, *options, status=status)

    assert "--missing pay=-99" in command("pay", status=2).err
    assert "--missing region=none" in command("region", status=2).err
    assert (
        "--missing region=none" in run("show", tmp_path / "m", path, "--by", "region", status=2).err
    )
    for option in ("-99", "pay=-99", "98,-99"):
        done = command("pay", "--missing", option, "--json")
        assert "Took 'pay' as whole numbers, 8 missing." in done.err
        assert json.loads(done.out)["effects"][-1]["estimate"] == pytest.approx(slope(PAY, ~coded))
    assert "region[T.NA]" in command("region", "--missing", "none").out
    done = command("wave", "--type", "wave=label")
    assert "wave[T.4]" in done.out
    assert "Took 'wave' as 4 labels." in done.err
    assert "zip=label" in command("wave", "--type", "label", status=2).err
    run("shard", path, "-o", tmp_path / "shards")
    path = tmp_path / "shards"
    assert "8 missing" in command("pay", "--missing", "-99").err


@pytest.mark.filterwarnings("ignore:Documents with")
def test_the_rules_follow_a_corpus_and_reach_other_tables():
    pay = np.where(np.arange(80) < 8, -99, PAY)
    frame = pd.DataFrame({"text": TEXTS, "pay": pay})
    part = read_corpus(frame, missing={"pay": -99})[4:]
    assert effects(part, "pay").item() == pytest.approx(slope(PAY, slice(8, None)))
    with pytest.raises(LatentiaError, match="missing="):
        effects(TEXTS, "pay", data={"pay": pay})
    found = effects(TEXTS, "pay", data={"pay": pay}, missing=-99)
    assert found.item() == pytest.approx(slope(PAY, slice(8, None)))


def test_a_text_can_be_declared_missing():
    corpus = read_corpus(pd.DataFrame({"text": ["cat", "No comment"]}), missing=["no comment"])
    assert list(corpus) == [["cat"], []]
