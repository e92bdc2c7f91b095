"""A made-up corpus with known categories, and coders who fill its sheets."""

from functools import partial

import numpy as np
import pandas as pd

from latentia import PLSA, Corpus
from tests.conftest import THEMES

NAMES = list(THEMES)
WORDS = [word for words in THEMES.values() for word in words]
MODEL = PLSA.from_parameters(np.kron(np.eye(3), np.full(6, 1 / 6)), WORDS).edit(names=NAMES)


def made_up(n_documents=600, seed=0):
    """Return a corpus and its true codes. Space is rare, and some have two themes or none."""
    rng = np.random.default_rng(seed)
    truth = rng.random((n_documents, 3)) < [0.5, 0.4, 0.04]
    texts = []
    for row, own in enumerate(truth):
        chances = np.repeat(own + np.array([0.06, 0.06, 0.015]), 6)
        texts.append(f"Letter {row}: {' '.join(rng.choice(WORDS, 8, p=chances / chances.sum()))}.")
    ids = [f"{row + 1:05}" for row in range(n_documents)]
    return Corpus(texts, ids=ids), pd.DataFrame(truth.astype(int), columns=NAMES)


CORPUS, TRUTH = made_up()


def in_folder(run, folder, monkeypatch):
    """Save the model and the corpus, and return a way to run a line beside them."""
    monkeypatch.chdir(folder)
    MODEL.save("model")
    pd.DataFrame({"id": CORPUS.ids, "text": CORPUS.texts}).to_csv("letters.csv", index=False)
    return lambda line, status=0: run(*line.split(), status=status)


def opened(path):
    read = partial(pd.read_excel, engine="openpyxl") if path.suffix == ".xlsx" else pd.read_csv
    return read(path, dtype=str, keep_default_na=False)


def filled(sheet, yes="1", no="0"):
    """Return a sheet with the true codes. One who writes no noes marks 'none of these'."""
    truth = TRUTH.iloc[sheet["row"].astype(int)].to_numpy()
    sheet = sheet.assign(**dict(zip(NAMES, np.where(truth, yes, no).T, strict=True)))
    return sheet if no else sheet.assign(**{"none of these": np.where(truth.any(axis=1), "", yes)})


def labelled(sheet, joiner="; "):
    truth = TRUTH.iloc[sheet["row"].astype(int)].to_numpy(bool)
    return sheet.assign(label=[joiner.join(np.array(NAMES)[own]) or "none" for own in truth])
