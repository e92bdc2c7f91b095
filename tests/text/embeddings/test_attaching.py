import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import Corpus, LatentiaError, LatentiaWarning, embedded
from latentia.core.arrays import unit_rows

TEXTS = ["the cat sat", "a bond fell", "the moon rose", "a dog ran"]
IDS = ["007", "b", "c", "a"]
VECTORS = np.random.default_rng(0).normal(size=(4, 3))
UNIT = unit_rows(VECTORS)
FRAME = pd.DataFrame(VECTORS)
LABELLED = FRAME.add_prefix("d").assign(id=IDS)[["id", "d0", "d1", "d2"]][::-1]
PACKED = pd.DataFrame({"id": IDS, "text": TEXTS, "vector": VECTORS.tolist()})[::-1]


def zipped(path):
    with gzip.open(path, "wb") as stream:
        np.save(stream, VECTORS.astype(np.float16))


SAVERS = {
    "plain.npy": lambda path: np.save(path, VECTORS),
    "half.npy.gz": zipped,
    "spaces.txt": lambda path: np.savetxt(path, VECTORS),
    "bare.csv": lambda path: FRAME.to_csv(path, index=False, header=False),
    "header.csv": lambda path: FRAME.to_csv(path, index=False),
    "numbered.csv": FRAME.to_csv,
    "numbered.tsv": lambda path: FRAME.to_csv(path, sep="\t", header=False),
    "excel.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "commas.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", index=False, header=False),
    "trailing.csv": lambda path: FRAME.to_csv(
        path, index=False, header=False, lineterminator=",\n"
    ),
    "r.txt": lambda path: FRAME.add_prefix("V").to_csv(path, sep=" ", index_label=False),
    "ids.csv": lambda path: LABELLED.to_csv(path, index=False, lineterminator="\r\n"),
    "ids.parquet": lambda path: LABELLED.to_parquet(path, index=False),
    "ids.xlsx": lambda path: LABELLED.to_excel(path, index=False),
    "lists.csv": lambda path: PACKED.to_csv(path, index=False),
    "lists.parquet": lambda path: PACKED.to_parquet(path, index=False),
    "lists.jsonl": lambda path: PACKED.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_as_people_save_it_gives_the_same_vectors(name, tmp_path):
    SAVERS[name](tmp_path / name)
    found = embedded(Corpus(TEXTS, ids=IDS), tmp_path / name).embeddings
    assert np.allclose(found, UNIT, atol=1e-3)


@given(
    st.binary(max_size=40) | st.text('01.,;-e"[]\t\n x', max_size=40).map(str.encode), st.booleans()
)
@pytest.mark.filterwarnings("ignore")
def test_any_file_gives_vectors_or_a_clear_error(tmp_path, content, is_numpy):
    np.save(stream := io.BytesIO(), VECTORS[:2])
    (tmp_path / "file").write_bytes(stream.getvalue()[: 4 * len(content)] * is_numpy + content)
    try:
        vectors = embedded(TEXTS[:2], tmp_path / "file").embeddings
    except LatentiaError:
        return
    assert set(np.linalg.norm(vectors, axis=1).round(4)) <= {0, 1}


def test_vectors_stay_with_their_documents():
    original = Corpus(TEXTS)
    corpus = embedded(original, VECTORS)
    assert original.embeddings is None
    for part in *corpus.split(2, random_state=0), corpus[::-1], corpus.in_passages(2)[0]:
        assert np.allclose(part.embeddings, UNIT[[int(each) - 1 for each in part.ids]])


def test_rows_may_be_of_the_documents_before_any_were_dropped_or_cut():
    corpus = Corpus([TEXTS[0], *TEXTS], drop_duplicates=True)
    assert np.allclose(embedded(corpus, VECTORS[[0, 0, 1, 2, 3]]).embeddings, UNIT)
    assert np.allclose(embedded(corpus, VECTORS).embeddings, UNIT)
    assert np.allclose(embedded(Corpus(TEXTS, passages=2), VECTORS).embeddings, UNIT.repeat(2, 0))


def test_a_data_frame_goes_by_its_index():
    texts = pd.Series(TEXTS)[::-1]
    assert np.allclose(embedded(texts, FRAME).embeddings, UNIT[::-1])
    assert np.allclose(embedded(texts, FRAME[::-1]).embeddings, UNIT[::-1])
    assert np.allclose(embedded(texts, pd.Series(list(VECTORS))).embeddings, UNIT[::-1])
    by_id = pd.DataFrame(VECTORS, index=IDS)[::-1]
    assert np.allclose(embedded(Corpus(TEXTS, ids=IDS), by_id).embeddings, UNIT)


def test_a_row_of_zeros_stands_for_no_embedding():
    with pytest.warns(LatentiaWarning, match="words alone: 1"):
        corpus = embedded([" ", *TEXTS[1:]], VECTORS * [[1], [0], [1], [1]])
    assert corpus.embeddings.any(axis=1).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (VECTORS[:3], "3 rows for 4 documents"),
        (VECTORS.T, "3 rows for 4 documents"),
        (VECTORS[:, 0], r"shape \(4,\)"),
        (VECTORS * [[1], [1], [np.nan], [np.inf]], "2 of its rows, first in row 3"),
        (VECTORS * 1j, "not a table of numbers"),
        ([[1, 2], [1], [3, 4], [5, 6]], "not a table of numbers"),
        (TEXTS, "not a table of numbers"),
        (LABELLED[1:], "no row for the documents 'a'"),
        (LABELLED.replace("a", "b"), "more than one row for 'b'"),
        (LABELLED.assign(year=[1, 2, 1, 2]), "no part of the vectors: 'id', 'year'"),
        ("absent.npy", "no such file"),
        ("vectors.pkl", "numpy.save"),
    ],
)
def test_vectors_that_do_not_line_up_are_refused(vectors, cause):
    with pytest.raises(LatentiaError, match=cause):
        embedded(Corpus(TEXTS, ids=IDS), vectors)
