"""List what programs can rely on: names, arguments, options and JSON keys, a line for each."""

import contextlib
import inspect
import io
import json
import re
import warnings
from collections.abc import Mapping

import numpy as np

import latentia
from latentia.cli.app import main
from latentia.sentences import known_case
from tests.checkpoints import DOCUMENTS, NOISY

_FITS = {
    "unigram": "posts.csv",
    "mixture": "posts.csv --topics 3",
    "plsa": "posts.csv --topics 3",
    "lda": "posts.csv --topics 2,3 --max-iter 20",
    "lstm": "posts.csv --hidden-size 4 --epochs 2",
    "vae": "posts.csv --hidden-size 4 --epochs 2 --latent-dim 2 --draws 2",
    "glove": "posts.csv --dim 3 --min-count 1 --epochs 2",
    "svt": "ratings.csv --max-iter 5",
    "soft-impute": "ratings.csv",
}
_TEXT = ("unigram", "mixture", "plsa", "lda", "lstm", "vae")
_COMMANDS = [
    *(f"show {kind}" for kind in _FITS),
    *(f"score {kind} posts.csv" for kind in _TEXT),
    *(f"score lda posts.csv --method {method}" for method in ("particle", "elbo", "fold_in")),
    *(f"score {kind} posts.csv --open-vocabulary" for kind in ("lda", "lstm")),
    *(f"infer {kind} posts.csv -o out.csv" for kind in ("lda", "vae", "glove")),
    "show lda posts.csv --by label --stability 1",
    "show glove --word cat --senses --analogy cat dog bond --similarity cat dog",
    "show svt --row u1",
    "score glove analogies.txt",
    "score glove pairs.txt",
    "score svt ratings.csv",
    "infer svt ratings.csv -o out.csv",
    "compare lda mixture --on posts.csv",
    "report unigram -o out.html",
    "sample lda",
    "audit vae posts.csv --samples 2",
    "shard posts.csv -o shards",
    "export lda -o out.csv",
    "export glove -o vectors.txt --dim 2",
    "import vectors.txt -o imported",
    "compress vae pairs.txt -o packed",
    "decompress vae packed -o copy",
]


def printed(line):
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err := io.StringIO()):
        try:
            main(line.split())
        except SystemExit as ended:
            status = ended.code
    assert status == 0, err.getvalue()
    return out.getvalue()


def _arguments(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = f"{place}:" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({where}{each.replace(annotation=each.empty)})"


def _members(name, owner):
    for member in dir(owner):
        if not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.ismethod(value := getattr(owner, member)):
                yield from _arguments(f"{name}.{member}", value)


def _keys(name, value):
    for each in value if isinstance(value, list) else ():
        yield from _keys(f"{name}[]", each)
    for key, each in value.items() if isinstance(value, Mapping) else ():
        yield f"{name}.{key}"
        yield from _keys(f"{name}.{key}", each)


def _write_inputs(folder):
    rows = (f"{' '.join(words)},{n % 3}\n" for n, words in enumerate(DOCUMENTS))
    (folder / "posts.csv").write_text("text,label\n" + "".join(rows))
    cells = (f"u{i},m{j},{x}\n" for (i, j), x in np.ndenumerate(NOISY) if np.isfinite(x))
    (folder / "ratings.csv").write_text("user,item,rating\n" + "".join(cells))
    (folder / "analogies.txt").write_text(": pets\ncat dog bond bank\n")
    (folder / "pairs.txt").write_text("cat dog 9\ncat bond 1\nbond bank 8\n")


def _command_line():
    fits = [f"fit {kind} {options} -o {kind}" for kind, options in _FITS.items()]
    for line in (*fits, *_COMMANDS):
        yield from _keys(f"{line} --json: ", json.loads(printed(f"{line} --json")))
    commands = {line.split()[0] for line in _COMMANDS} | {"", "demo"}
    for command in commands | {f"fit {kind}" for kind in _FITS}:
        for option in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", printed(f"{command} --help")):
            yield f"latentia {command} {option}"


def _library():
    public = {name: getattr(latentia, name) for name in latentia.__all__}
    known = {name: getattr(known_case, name) for name in ("TwoWords", "by_quadrature")}
    for name, value in (public | known).items():
        yield name
        if not (inspect.isclass(value) and issubclass(value, Exception)):
            yield from _arguments(name, value)
    corpus, lda = latentia.read_corpus("posts.csv"), latentia.load("lda")
    table, estimate = latentia.compare([lda], corpus), latentia.log_likelihood(lda, corpus)
    results = {
        **{kind: latentia.load(kind) for kind in _FITS},
        "corpus": corpus,
        "shards": latentia.read_corpus("shards"),
        "estimate": estimate,
        "event": estimate.event,
        "comparison": table,
        "row": table[1],
        "difference": table[1].behind,
        "audit": latentia.audit(known_case.TwoWords(), [[0], [1]]),
        "TwoWords": known_case.TwoWords(),
        "ledger": latentia.compress(lda, b"cat dog")[1],
    }
    for name, value in results.items():
        yield from _members(name, value)
    yield from _keys("topic_shares()", lda.topic_shares(corpus, "label"))
    yield from _keys("to_pyldavis()", lda.to_pyldavis(corpus))


def listing(folder):
    """Return every line. The commands leave their files in ``folder``."""
    _write_inputs(folder)
    with contextlib.chdir(folder), warnings.catch_warnings():
        warnings.simplefilter("ignore", latentia.LatentiaWarning)
        return {*_command_line(), *_library()}
