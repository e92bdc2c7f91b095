"""How long whole commands take, and what their first runs spend on compiling."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import Results, parser, timed

#: Each may use what an earlier one wrote. Compiling takes as long for small inputs as for large.
COMMANDS = (
    "--help",
    "fit lda {data}/newsgroups/posts.jsonl.xz -o posts.model",
    "score posts.model {data}/newsgroups/docword.test.txt.xz",
    "demo -o .",
    "fit lda {ap} -o lda.model",
    "fit lda {answers} -o many.model --topics 250",
    "fit plsa {answers} -o plsa.model",
    "fit mixture {answers} -o mixture.model",
    "fit lda {answers} -o answers.model --topics 5",
    "infer answers.model {answers} -o weights.csv",
    "effects answers.model {answers} --formula treatment",
    "report answers.model {answers} -o report.html",
    "compress answers.model {answers} -o answers.ltz",
    "shard {ap} -o shards",
    "fit lda shards -o streamed.model",
    "fit glove {answers} -o glove.model",
    "fit soft-impute {data}/movielens/ratings.csv -o ratings.model",
)


def run(arguments, folder, cache):
    """Time a whole command, with its compiled kernels kept in ``cache``."""
    command, environment = [sys.executable, "-m", "latentia", *arguments], os.environ.copy()
    environment["NUMBA_CACHE_DIR"] = cache
    settings = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
    done, seconds = timed(subprocess.run, command, check=True, **settings)
    return seconds, done.stderr


def main():
    """Run each command with an empty kernel cache, then again."""
    options = parser(__doc__)
    options.add_argument("--only", default="", help="the starts of some commands, with commas")
    options = options.parse_args()
    results, data = Results("startup", options, ["numba"]), options.data.resolve()
    files = {"data": data, "ap": data / "ap/ap.dat", "answers": data / "gadarian/answers.csv"}
    with tempfile.TemporaryDirectory() as name:
        folders = Path(name, "first"), Path(name, "later")
        for folder in folders:
            folder.mkdir()
        for command in (c for c in COMMANDS if c.startswith(tuple(options.only.split(",")))):
            arguments = [word.format(**files) for word in shlex.split(command)]
            with tempfile.TemporaryDirectory() as cache:
                (first, _), (later, notes) = (run(arguments, each, cache) for each in folders)
            fit = re.search(r"Fitted in ([\d.]+) s", notes)
            fit_seconds = fit and float(fit[1])
            results.add(
                command=command,
                first_run_seconds=first,
                later_seconds=later,
                difference=first - later,
                of_which_fitting=fit_seconds,
            )


if __name__ == "__main__":
    main()
