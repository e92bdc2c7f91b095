"""The large-corpus algorithm: its quality, and its memory on 100 million tokens."""

import contextlib
import io
import json
import lzma
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

import numpy as np
from threadpoolctl import threadpool_limits

import latentia
from benchmarks.common import Results, cpu_timed, in_new_process, parser, timed
from latentia.cli.app import main as latentia_command


def write_copies(data, path, copies):
    """Write copies of Wikipedia's text that bring new words and pairs, as more text would.

    In each copy but the first, the words that occur once are respelled, and lines are shuffled
    within themselves.
    """
    with lzma.open(data / "wikipedia" / "wiki17m.txt.xz", "rt", encoding="utf-8") as stream:
        lines = stream.readlines()
    counts, rng = Counter(word for line in lines for word in line.split()), np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(lines)
        for copy in range(1, copies):
            for line in lines:
                words = [word if counts[word] > 1 else f"{word}x{copy}" for word in line.split()]
                rng.shuffle(words)
                stream.write(" ".join(words) + "\n")


def command(*arguments):
    """Run a command, and return its JSON and its seconds."""

    def run():
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            latentia_command([*map(str, arguments), "--json"])

    printed = io.StringIO()
    seconds = timed(run)[1]
    return json.loads(printed.getvalue()), seconds


def quality(options, results, folder):
    """Fit the newsgroups counts in memory and from shards, on one thread, from three seeds."""
    files = [options.data / "newsgroups" / f"docword.{part}.txt.xz" for part in ("train", "test")]
    (train, test), shards = (
        map(latentia.read_corpus, files),
        latentia.shard_corpus(files[0], folder / "news"),
    )
    for kind in (latentia.LDA, latentia.PLSA, latentia.Mixture):
        row = {"model": kind.__name__}
        for name, data in (("memory", train), ("shards", shards)):
            kind(50, n_init=1, max_iter=2).fit(data)  # loads the kernels
            with threadpool_limits(1):
                fits = [
                    cpu_timed(kind(50, n_init=1, random_state=n, n_jobs=1).fit, data)
                    for n in range(3)
                ]
            scores = (latentia.log_likelihood(fit, test, n_jobs=options.threads) for fit, _ in fits)
            row[f"{name}_seconds"] = mean(seconds for _, seconds in fits)
            row[name] = mean(score.perplexity for score in scores)
        results.add(**row)


def main():
    """Run each command in a process of its own."""
    arguments = parser(__doc__)
    arguments.add_argument("--copies", type=int, default=6)
    options = arguments.parse_args()
    results = Results("large", options, ["numba"])
    with tempfile.TemporaryDirectory() as name:
        folder, threads = Path(name), ("--threads", options.threads)
        quality(options, results, folder)
        if not options.copies:
            return
        write_copies(options.data, folder / "text", options.copies)
        shard = ("shard", folder / "text", "-o", folder / "shards", "--tokenizer", "whitespace")
        (made, seconds), peak = in_new_process(command, *shard, *threads)
        results.add(
            command="shard",
            tokens=made["n_tokens"],
            words=None,
            passes=None,
            seconds=seconds,
            peak_gb=peak / 1e9,
        )
        for limit in (1, 10):
            fit = (
                "fit",
                "lda",
                folder / "shards",
                "-o",
                folder / "model",
                "--topics",
                50,
                "--runs",
                1,
            )
            (found, seconds), peak = in_new_process(command, *fit, "--min-count", limit, *threads)
            tokens, words, passes = (
                found["training"][n] for n in ("n_tokens", "n_words", "n_iter")
            )
            results.add(
                command=f"fit lda --runs 1 --min-count {limit}",
                tokens=tokens,
                words=words,
                passes=passes,
                seconds=seconds,
                peak_gb=peak / 1e9,
            )


if __name__ == "__main__":
    main()
