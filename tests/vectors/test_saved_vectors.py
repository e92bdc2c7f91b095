"""Files of vectors as other programs leave them."""

import zipfile

import numpy as np
import pytest

import latentia
from latentia import GloVe, LatentiaError, LatentiaWarning


def stored(words, binary=False, n_promised=None):
    vectors = np.arange(2 * len(words), dtype="<f4").reshape(-1, 2)
    tails = (b" " + v.tobytes() if binary else b" %g %g" % tuple(v) for v in vectors)
    lines = (word + tail + b"\n" for word, tail in zip(words, tails, strict=True))
    return b"%d 2\n" % (n_promised or len(words)) + b"".join(lines)


def test_stanfords_header_does_not_count_its_last_vector(write):
    model = GloVe.from_file(write("a.txt", stored([b"a", b"b", b"<unk>"], n_promised=2)))
    assert model.vocabulary_ == ["a", "b", "<unk>"]
    with pytest.warns(LatentiaWarning, match="first vector of 1 repeated words, like '<unk>'"):
        model = GloVe.from_file(write("a.txt", stored([b"<unk>", b"b", b"<unk>"], n_promised=2)))
    assert model.vectors_.tolist() == [[0, 1], [2, 3]]
    with pytest.raises(LatentiaError, match="promises 2 words"):
        GloVe.from_file(write("a.txt", stored([b"a", b"b", b"c"], n_promised=2)))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("whole", "cut", "spelled"),
    [
        ("tea", b"tr\xc3", r"tr\xc3"),
        ("чай", "мир".encode()[:-1], r"ми\xd1"),
        ("tea", "東京".encode()[:-1], r"東\xe4\xba"),
        ("thé", b"a\xffb", r"a\xffb"),
    ],
)
def test_a_word_cut_in_mid_character_spoils_no_other(write, binary, whole, cut, spelled):
    with pytest.warns(LatentiaWarning, match="UTF-8, but 1 of its words") as caught:
        model = GloVe.from_file(write("a.vec", stored([whole.encode(), cut, b"z"], binary)))
    assert model.vocabulary_ == [whole, spelled, "z"]
    assert spelled in str(caught[0].message)


def test_a_file_in_another_encoding_is_still_read_in_it(write):
    words = [
        "привет",
        "хорошо",
        "большой",
        "человек",
        "время",
        "работа",
        "который",
        "говорить",
        "сегодня",
        "вопрос",
    ]
    with pytest.warns(LatentiaWarning, match="not UTF-8"):
        model = GloVe.from_file(write("a.vec", stored([word.encode("cp1251") for word in words])))
    assert model.vocabulary_ == words


@pytest.mark.parametrize("binary", [False, True])
def test_a_stated_encoding_is_obeyed(run, write, tmp_path, binary):
    path = write("a.vec", stored([b"irm\xc3", b"b"], binary))
    run("import", path, "-o", tmp_path / "model", "--encoding", "cp1252")
    assert latentia.load(tmp_path / "model").vocabulary_ == ["irmÃ", "b"]


def test_one_file_of_a_zip_is_chosen_by_its_path(run, tmp_path):
    path, model = tmp_path / "glove.zip", tmp_path / "model"
    for name, words in (("small.txt", [b"a"]), ("large.txt", [b"a", b"b"])):
        with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, stored(words))
        run("import", path, "-o", model, status=2 * (len(words) > 1))
    assert latentia.load(model).vocabulary_ == ["a"]
    assert "glove.zip/large.txt" in run("import", path, "-o", model, status=2).err
    run("import", path / "large.txt", "-o", model)
    assert latentia.load(model).vocabulary_ == ["a", "b"]
