"""GloVe from a text file to saved vectors, beside text2vec, the Stanford programs and word2vec."""

import contextlib
import io
import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import latentia
from benchmarks.common import Results, in_new_process, parser, run_r, timed
from latentia.cli.app import main as command

DIM, WINDOW, MIN_COUNT, X_MAX, EPOCHS = 50, 15, 5, 10, 15


def fit_latentia(text, output, threads, *flags):
    """Run the command with its default settings, which are the ones above."""
    arguments = ["fit", "glove", text, "-o", output, "--tokenizer", "whitespace"]
    arguments += ["--threads", threads, *flags]
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
        command(list(map(str, arguments)))


def fit_stanford(programs, folder, threads):
    """Run the four programs. Return their seconds, the non-zeros and the last cost."""
    steps = {
        "vocab_count": (f"-min-count {MIN_COUNT}", "text.txt", "vocab.txt"),
        "cooccur": (f"-vocab-file vocab.txt -window-size {WINDOW}", "text.txt", "counts.bin"),
        "shuffle": ("-seed 1", "counts.bin", "shuffled.bin"),
        "glove": (
            f"-input-file shuffled.bin -vocab-file vocab.txt -save-file stanford -seed 1 "
            f"-threads {threads} -x-max {X_MAX} -iter {EPOCHS} -vector-size {DIM}",
            "vocab.txt",
            "log.txt",
        ),
    }
    seconds = {}
    for name, (options, source, target) in steps.items():
        with (folder / source).open("rb") as stdin, (folder / target).open("wb") as stdout:
            streams = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
            call = [programs.resolve() / name, *options.split()]
            done, seconds[name] = timed(subprocess.run, call, cwd=folder, check=True, **streams)
    cost = float(re.findall(rb"cost: ([\d.]+)", done.stderr)[-1])
    return seconds, (folder / "counts.bin").stat().st_size // 16, cost


def fit_text2vec(text, threads):
    """Count with R's text2vec and train with rsparse. Return the vectors and the steps' seconds."""
    saved, settings = text.with_name("text2vec.txt"), (DIM, WINDOW, MIN_COUNT, X_MAX, EPOCHS)
    steps = map(str.split, run_r("glove.R", text, saved, threads, *settings).splitlines())
    return latentia.GloVe.from_file(saved), {name: float(seconds) for name, seconds in steps}


def fit_word2vec(text, threads):
    """Fit gensim's defaults, CBOW for 5 epochs, with the same size, window and words."""
    from gensim.models import Word2Vec

    settings = {"vector_size": DIM, "window": WINDOW, "min_count": MIN_COUNT, "workers": threads}
    vectors = Word2Vec(corpus_file=str(text), **settings).wv
    return latentia.GloVe.from_parameters(vectors.vectors, vectors.index_to_key)


def main():
    """Time Latentia as a whole new process, with its kernels cached."""
    arguments = parser(__doc__)
    arguments.add_argument("--stanford", type=Path, help="a folder with the four programs, built")
    options = arguments.parse_args()
    results, data = Results("glove", options, ["numba", "gensim"]), options.data / "wikipedia"
    latentia.GloVe().fit(data / "questions-words.txt")  # compiles the kernels

    def report(tool, model, seconds, nonzeros=None, cost=None, peak=None):
        analogies = model.evaluate(data / "questions-words.txt")
        results.add(
            tool=tool,
            seconds=seconds,
            times_latentia=seconds / (results.rows[0]["seconds"] if results.rows else seconds),
            peak_gb=peak and peak / 1e9,
            words=len(model.vocabulary_),
            nonzeros=nonzeros,
            counts_digest=(model.fit_record.counts_digest or "")[:12],
            cost=cost,
            analogies=analogies["accuracy"],
            coverage=analogies["coverage"],
            wordsim=model.evaluate(data / "wordsim353.tsv")["spearman"],
        )

    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name), options.output / "glove.model"
        text = folder / "text.txt"
        with lzma.open(data / "wiki17m.txt.xz") as packed, text.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        for flags in ("", "--refine", "--memory 500MB"):
            job = fit_latentia, text, output, options.threads, *flags.split()
            output.unlink(missing_ok=True)
            (_, peak), seconds = timed(in_new_process, *job)
            model = latentia.load(output)
            report(f"Latentia {flags}", model, seconds, model.n_nonzeros_, model.costs_[-1], peak)
        model, steps = fit_text2vec(text, options.threads)
        report("text2vec with rsparse", model, sum(steps.values()))
        results.add(**steps)
        report("gensim word2vec", *timed(fit_word2vec, text, options.threads))
        if options.stanford:
            seconds, nonzeros, cost = fit_stanford(options.stanford, folder, options.threads)
            model = latentia.GloVe.from_file(folder / "stanford.txt")
            # The programs append a mean vector named <unk>, which is not one of the text's words.
            model = latentia.GloVe.from_parameters(model.vectors_[:-1], model.vocabulary_[:-1])
            report("Stanford", model, sum(seconds.values()), nonzeros, cost)
            results.add(**seconds)


if __name__ == "__main__":
    main()
