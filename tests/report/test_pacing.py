"""A report scores only as many documents as it has time for, by a clock that the test keeps."""

from types import SimpleNamespace

import numpy as np
import pytest

from latentia import Unigram
from latentia.report import pacing


@pytest.mark.parametrize(("cost", "n_expected"), [(0.001, 10_000), (0.02, 1000), (5, 16)])
def test_the_documents_fit_the_time_and_the_trials_take_little(monkeypatch, cost, n_expected):
    spent = [60.0]  # the first call compiles

    def work(some):
        spent.append(cost * len(some))

    monkeypatch.setattr(pacing, "time", SimpleNamespace(monotonic=lambda: sum(spent)))
    chosen = pacing.affordable(work, list(range(10_000)), 20)
    assert len(chosen) == pytest.approx(n_expected, abs=1)
    assert (chosen[0], chosen[-1], np.ptp(np.diff(chosen)) <= 1) == (0, 9999, True)
    assert sum(spent[1:]) <= max(20 * 2 / 3, 20 * cost)


def test_a_figure_of_a_sample_says_so_beside_itself(reader, report, texts, monkeypatch):
    monkeypatch.setattr("latentia.report.likelihood._FIRST_SECONDS", 0)
    reader.open(report(Unigram().fit(texts[:20]), held_out=texts[20:]))
    reader.reads(".facts dt", "Perplexity of 16 of the 40")
    reader.reads("#warnings", "an even sample of 16 of the 40 held-out documents")
    reader.reads("#chart-bracket figcaption", "in 16 documents")


def test_a_vae_too_slow_to_bracket_gets_its_bounds_and_no_search(
    reader, report, averaged, sentences, monkeypatch
):
    for module in ("likelihood", "auditing"):
        monkeypatch.setattr(f"latentia.report.{module}.MAX_SEARCH_SECONDS", 0)
    monkeypatch.delattr("latentia.sentences.brackets.mode_search.started")
    monkeypatch.setattr("latentia.report.auditing._MAX_AUDITED", 3)
    reader.open(report(averaged, held_out=sentences[:4]))
    reader.reads("#chart-audit .advice", "of 3 of the 4 sentences, so they differ from those of")
    reader.reads("#chart-bracket .finding", "at most this. The other bound is withheld: it would")
    reader.reads("#chart-audit .advice", "(a bound)")
    reader.reads("#chart-audit .advice", "Brackets would take longer than a report allows")
