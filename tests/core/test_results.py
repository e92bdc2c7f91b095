"""Frozen results, used as programs use lists, dicts and arrays."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from latentia import PLSA, Figures

MODEL = PLSA.from_parameters([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]], ["cat", "dog", "bond"])
TEXTS = ["cat dog", "cat cat dog", "bond dog", "bond bond", "cat bond"]


def test_rows_join_as_lists_do():
    words = MODEL.top_words(1)
    assert words + words == [["cat"], ["bond"], ["cat"], ["bond"]]
    more = [["dog"]]
    assert words + more == [["cat"], ["bond"], ["dog"]]
    assert more + words == [["dog"], ["cat"], ["bond"]]
    with pytest.raises(TypeError):
        words + "dog"


def test_augmented_arithmetic_leaves_a_vector_as_it_was():
    kept = centred = MODEL.coherence(TEXTS)
    before = np.array(kept)
    centred -= centred.mean()
    np.testing.assert_allclose(centred, before - before.mean())
    np.testing.assert_array_equal(kept, before)
    with pytest.raises(ValueError, match="read-only"):
        np.add(before, 1, out=kept)


def test_pandas_reads_the_values_of_figures():
    first = Figures({"rmse": 1.0, "mae": 0.5})
    second = Figures({"mae": 2.0, "rmse": 3.0})
    assert pd.Series(first).to_dict() == {"rmse": 1.0, "mae": 0.5}
    assert pd.DataFrame([first, second])["rmse"].tolist() == [1.0, 3.0]
    with pytest.raises(TypeError, match="to_frame"):  # rather than a frame of the names
        pd.DataFrame(first)


def test_figures_can_be_copied_and_not_changed():
    shares = MODEL.topic_shares(TEXTS, list("aabbb"))
    for each in (shares, copy.deepcopy(shares), pickle.loads(pickle.dumps(shares))):
        assert each["groups"] == ["a", "b"]
        pd.testing.assert_frame_equal(each.to_frame(), shares.to_frame())
        with pytest.raises(TypeError, match="item assignment"):
            each["groups"] = []
