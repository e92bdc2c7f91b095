"""Topics are followed through splits and merges, and effects are judged, on made-up figures."""

import numpy as np
import pytest

from latentia.effects.outcomes import Outcomes
from latentia.effects.robustness.findings import Analysis, Study, finding
from latentia.effects.robustness.following import Fate, Followed, follow
from latentia.effects.robustness.specifications import Specification


@pytest.fixture
def weights():
    return np.random.default_rng(0).dirichlet(np.full(12, 0.1), 4000)


def test_each_fate_is_told_from_the_others(weights):
    w = weights.T
    first = np.column_stack([w[0], w[1] + w[2] + w[3], w[4], w[5], w[6], w[7]])
    other = np.column_stack([w[3], w[4] + w[5], w[1], w[0], w[2], w[7] / 2, w[8], w[7] / 2])
    found = follow(first, other)
    assert [(each.fate, each.parts, each.partners) for each in found] == [
        ("same", (3,), ()),
        ("split", (0, 2, 4), ()),
        ("merged", (), (3,)),
        ("merged", (), (2,)),
        ("lost", (), ()),
        ("split", (5, 7), ()),  # either half has a correlation of 1, and half of any effect
    ]
    a, b = w[4], w[4] + w[5]
    assert found[2].similarity == pytest.approx(2 * np.cov(a, b)[0, 1] / np.cov(a, b).trace())
    assert [found[k].similarity for k in (0, 1, 5)] == pytest.approx([1, 1, 1])


def test_a_topic_that_takes_in_a_small_one_stays_itself(weights):
    first = weights[:, :3] * [1, 0.3, 1]
    found = follow(first, np.column_stack([first[:, 0] + first[:, 1], first[:, 2]]))
    assert [each.fate for each in found] == ["same", "merged", "same"]


def test_a_topic_that_never_varies_is_lost(weights):
    first = np.column_stack([np.zeros(len(weights)), weights[:, 0]])
    assert [each.fate for each in follow(first, first)] == ["lost", "same"]


@pytest.mark.parametrize(
    ("estimates", "verdict", "remarks"),
    [
        ([3, 3, 4, 5], "holds throughout", ""),
        ([-3, -3, -4, None], "holds where found", "lost in 1 (9 topics, words: b)"),
        ([3, 3, 1, 1], "same sign, not always clear", "not clear in 2 (9 topics)"),
        ([3, 1, -1, 1], "depends on the analysis", "clear only in 1 (5 topics, words: a)"),
        (
            [3, -3, 3, -3],
            "depends on the analysis",
            "clearly higher in 2 (words: a); clearly lower in 2 (words: b)",
        ),
        ([1, 1, -1, 1], "never clear", ""),
        ([3, None, None, 3], "topic not found again", "lost in 2"),
    ],
)
def test_the_verdict_and_what_it_turns_on(estimates, verdict, remarks):
    choices = [Specification(n, rule, 0) for n in (5, 9) for rule in "ab"]
    analyses = []
    for choice, estimate in zip(choices, np.array(estimates, float), strict=True):
        followed = Followed(Fate.LOST if np.isnan(estimate) else Fate.SAME, 1)
        rate = np.nan if np.isnan(estimate) else 0.01 if abs(estimate) > 2 else 0.3
        figures = {"estimate": np.array([[estimate]]), "q_value": np.array([[rate]])}
        analyses.append(Analysis(choice, [followed], figures))
    topics = Outcomes("topic", "topic's share of words", [None], ["0: cat"], [0])
    row = finding(Study(analyses, topics, ["cat"], [0], ["x"], 0.95), 0, 0)
    assert (row["verdict"], row["remarks"]) == (verdict, remarks)
