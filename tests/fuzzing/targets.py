"""What is fuzzed. A target takes bytes, and may raise only a LatentiaError."""

import contextlib
import io
import re
import shutil
import struct
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

import latentia
from latentia.cli import families, terminal
from latentia.cli.commands import show
from latentia.cli.requests import View
from latentia.core.storage import model_file
from latentia.io.files import TextFile
from latentia.matrices.files.reading import read_sheet
from latentia.topics.fitting import seeds
from latentia.topics.interop import mallet
from latentia.topics.measures.groups import column_of, crossed
from tests.io.test_saved_files import FORMS
from tests.text.test_reading import COUNTS, FILES, PACKINGS

from .forging import forged, reworded, with_checksum, with_part

FROZEN = Path(__file__).parent.parent / "frozen"
TEXTS = ["The cat and the dog", "", "Stock and bond yield 5", "new york purr banks"]
TARGETS = {}


def target(samples):
    """Register a function of a sample's name and some bytes, which start as that sample."""

    def register(function):
        TARGETS[function.__name__] = function, samples
        return function

    return register


def written(name, content):
    (path := Path(name)).write_bytes(content)
    return path


def as_bytes(samples):
    return {
        name: text.encode() if isinstance(text, str) else text for name, text in samples.items()
    }


def saved_by(save, *arguments):
    save(stream := io.BytesIO(), *arguments)
    return stream.getvalue()


@cache
def frozen(name):
    model = latentia.load(FROZEN / name)
    return model.set_params(n_jobs=1) if hasattr(model, "n_jobs") else model


@target(
    as_bytes(FILES | COUNTS | {name: form for name, form in FORMS.items() if len(form) < 10_000})
    | {f"a.csv{suffix}": pack(FILES["a.csv"].encode()) for suffix, pack in PACKINGS.items()}
    | {"dated.csv": b"sep=;\nTitle;\ntext;date\nA cat;31.01.2024\nA dog;2024-02-01 10:00\n"}
)
def documents(name, content):
    written("vocab.txt", b"a\nb\nc\nd\n")
    corpus = latentia.read_corpus(written(name, content), language="none")
    assert corpus.counts.shape == (len(corpus.ids), len(corpus.vocabulary))
    for column in corpus.columns.values():
        assert len(crossed([column_of(column, None, None)]).members) == len(corpus)


_READ = re.compile(r"xl/(?!theme)")
with zipfile.ZipFile(io.BytesIO(FORMS["a.xlsx"])) as _book:
    _PARTS = {name: _book.read(name) for name in _book.namelist() if _READ.match(name)}


@target(dict.fromkeys(_PARTS, b""))
def workbooks(name, steps):
    documents("a.xlsx", with_part(FORMS["a.xlsx"], name, reworded(_PARTS[name], steps)))


_COUNTS = scipy.sparse.coo_array(np.array([[0, 2.0], [1, 3]]))
_SHEETS = {
    "a.csv": "user;item;rating\n007;a;1,5\n7;b;2\n7;a;NA\n",
    "a.dat": "1::2::3.5::99\n2::1::4::98\n",
    "wide.tsv": "id\tx\ty\nr1\t1e3\t\nr2\t?\t-2\n",
    "money.csv": "shop;a;b;Total\ns1;1.200,50 €;(3,00 €);1.197,50 €\ns2;;4,00 €;\n"
    "s3;5,00 €;6,00 €;11,00 €\nSumme;1.205,50 €;7,00 €;\n",
    "indexed.csv": ",who,what,when,y\n0,1,7,1700000000,4\n1,1,8,1700000001,3\n"
    "2,2,7,1700000002,4\n3,2,8,1700000003,1\n",
    "a.mtx": saved_by(scipy.io.mmwrite, _COUNTS),
}


@target(as_bytes(_SHEETS))
def matrices(name, content):
    entries = read_sheet(written(name, content)).entries()
    assert np.isfinite(entries.values).all()


_OTHERS = {
    "glove": "cat 1 2\nnew york 3 -4e-2\n",
    "word2vec": "2 2\ncat 1 2\ndog 3 4\n",
    "word2vec-binary": b"2 1\ncat \0\0\x80?\ndog \0\0\0@\n",
    "cut-word": b"2 2\ncaf\xc3 1 2\nb 3 4\n<unk> 0 0\n",
    "analogies": ": pets\npurr banks purr banks\n",
    "similarities": "# rated\npurr\tbanks\t1.5\nbanks\tbanks\t9\npurr\tpurr\t8\n",
    "mallet": "#doc source pos typeindex type topic\n#alpha : 0.5 0.1\n#beta : 0.01\n"
    "0 NA 0 0 cat 0\n0 NA 1 1 bond 1\n",
    "seeds": "pets: cat dog\nplaces: new york, boston\n",
    "counts.npz": saved_by(scipy.sparse.save_npz, _COUNTS.tocsr(), False),
    "counts.mtx": _SHEETS["a.mtx"],
    "counts.bin": struct.pack("<iidiid", 1, 2, 1.5, 2, 1, 1.5),
}


@target(as_bytes(_OTHERS))
def other_files(name, content):
    path = written(name, content)
    if name == "mallet":
        mallet.read_state(TextFile(path))
    elif name == "seeds":
        seeds.read_seed_words(path)
    elif name in ("analogies", "similarities"):
        frozen("glove.format1.model").evaluate(path)
    elif name.startswith("counts"):
        words = written("vocab.txt", b"a 2\nb 1\n" if name == "counts.bin" else b"a\nb\n")
        latentia.GloVe(2, n_epochs=1, n_jobs=1).fit(path, vocabulary=words)
    else:
        assert np.isfinite(latentia.GloVe.from_file(path).vectors_).all()


def uses(model):
    """Return all that the commands do with a model."""
    view, ratings = View(5, 3), np.where(np.eye(7), np.nan, 1.0)
    commands = families.of(model, "model")
    data = TEXTS if model.family == "topics" else None
    common = [
        lambda: terminal.present(show.with_settings(commands.describe(view)), json=False),
        lambda: terminal.present(commands.describe(view), json=True),
        lambda: latentia.write_report(model, "report", data, text="all" if data else None),
        lambda: model.save("copy"),
    ]
    if isinstance(model, latentia.BayesianLowRank):
        common += [lambda: model.impute(ratings, 1), lambda: model.predict_interval("r1", "c1")]
    if model.family == "matrices":
        return [*common, lambda: model.transform(ratings), lambda: model.top_columns("r1", 2)]
    if model.family == "vectors":
        return [*common, lambda: model.transform(TEXTS), lambda: model.neighbours("purr")]
    return [
        *common,
        lambda: latentia.compare([model], TEXTS, n_samples=2, max_samples=2),
        lambda: latentia.log_likelihood(model, TEXTS, n_samples=2, open_vocabulary=True),
        lambda: latentia.compress(model, "\n".join(TEXTS).encode(), n_jobs=1),
        lambda: model.sample(random_state=0),
        lambda: model.partial_fit(TEXTS) if model.kind == "lda" else None,
    ]


def try_model(content):
    model = latentia.load(written("model", content))
    if hasattr(model, "n_jobs"):
        model.set_params(n_jobs=1)
    for use in uses(model):
        with contextlib.suppress(latentia.LatentiaError), contextlib.redirect_stdout(io.StringIO()):
            use()


_MODELS = {path.name: path.read_bytes() for path in sorted(FROZEN.glob("*.model"))}


@target(_MODELS)
def model_bytes(name, content):
    latentia.load(written("model", content))


@target(dict.fromkeys(_MODELS, b""))
def forged_models(name, steps):
    try_model(forged(model_file.read(FROZEN / name), steps))


@target({"shards.format1": b""})
def forged_shards(name, steps):
    index = Path(shutil.copytree(FROZEN / name, "shards", dirs_exist_ok=True), "index.latentia")
    written(index, forged(model_file.read(index), steps))
    corpus = latentia.read_corpus("shards")
    latentia.LDA(2, max_iter=1, random_state=0, n_jobs=1).fit(corpus).transform(corpus)
    corpus.in_memory()


@target({path.name: path.read_bytes()[:-8] for path in sorted(FROZEN.glob("*.ltz"))})
def compressed(name, body):
    model = frozen(min(FROZEN.glob(f"{name.split('.')[0]}.format?.model")).name)
    text = latentia.decompress(model, with_checksum(body), n_jobs=1)
    assert text in (b"", (FROZEN / "compressed.txt").read_bytes())


def run(name, data):
    """Run a target. The first byte picks the sample."""
    function, samples = TARGETS[name]
    function(list(samples)[data[0] % len(samples)], data[1:])


def starts(name):
    """Return the inputs that leave each sample as it is."""
    return [bytes([n]) + sample for n, sample in enumerate(TARGETS[name][1].values())]
