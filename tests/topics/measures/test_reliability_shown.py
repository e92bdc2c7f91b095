"""Reliability is shown wherever topics are listed, and a topic that lacks it is a finding."""

import json

import msgspec
import numpy as np
import pytest

from latentia import LDA, write_report
from tests.report.visitor import Chromium


@pytest.fixture
def model(texts):
    fitted = LDA(3, random_state=0).fit(texts)
    record = msgspec.structs.replace(fitted._fit_record, reliability=[0.97, 0.899, 0.9], n_runs=8)
    fitted._fit_record = record
    return fitted


def flagged(model):
    return [found["topics"] for found in model.health() if found["check"] == "unreliable"]


def test_only_a_kept_topic_that_is_under_the_limit_is_a_finding(model):
    assert flagged(model) == [[1]]
    assert flagged(model.edit(set_aside=[1])) == flagged(model.edit(merge=[[0, 1]])) == []
    np.testing.assert_array_equal(model.to_frame().reliability, [0.97, 0.899, 0.9])


def test_show_gives_it_with_and_without_documents(model, texts, run, write, tmp_path):
    model.save(path := tmp_path / "model")
    for given in ([], [write("posts.txt", "\n".join(texts))]):
        lines = [line.split() for line in run("show", path, *given).out.splitlines()]
        column = next(line for line in lines if "Reliability" in line).index("Reliability")
        rows = [line for line in lines if line and line[0].isdigit()]
        assert [row[column] for row in rows] == ["0.97", "0.89", "0.90"]
        shown = json.loads(run("show", path, *given, "--json").out)
        assert [topic["reliability"] for topic in shown["topics"]] == [0.97, 0.899, 0.9]
        assert [finding["check"] for finding in shown["health"]] == ["unreliable"]


def test_what_was_not_measured_is_blank(model, run, tmp_path):
    model.edit(merge=[[0, 1]]).save(merged := tmp_path / "merged")
    shown = json.loads(run("show", merged, "--json").out)
    assert [topic["reliability"] for topic in shown["topics"]] == [None, 0.9]
    assert "nan" not in run("show", merged).out.split()
    LDA.from_parameters(np.eye(2), 0.1).save(given := tmp_path / "given")
    assert "Reliability" not in run("show", given).out


def test_the_report_gives_it(model, tmp_path):
    write_report(model, page := tmp_path / "report.html")
    with Chromium.started(tmp_path) as visitor:
        visitor.load(f"{page.as_uri()}#topic=1")
        visitor.reads("#topic-facts", "Its reliability is 0.89")
        visitor.reads("#faults", "may not come back")
