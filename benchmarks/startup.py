"""How long commands take to start, and what the first run spends on compiling."""

import os
import subprocess
import sys
import tempfile
from statistics import median

from benchmarks.common import Results, parser, timed


def seconds_of(*arguments, cache):
    """Time a whole command, with its compiled kernels kept in ``cache``."""
    command = [sys.executable, "-m", "latentia", *map(str, arguments)]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return timed(subprocess.run, command, env=environment, check=True, capture_output=True)[1]


def main():
    """Run each command with an empty kernel cache, then again."""
    options = parser(__doc__).parse_args()
    results = Results("startup", options, ["numba"])
    posts, threads = options.data / "newsgroups", ("--threads", options.threads)
    with tempfile.TemporaryDirectory() as folder:
        model = f"{folder}/posts.model"
        commands = {
            "--help": ["--help"],
            "fit lda": ["fit", "lda", posts / "posts.jsonl.xz", "-o", model, *threads],
            "score": ["score", model, posts / "docword.test.txt.xz", *threads],
            "demo": ["demo", "-o", folder, *threads],
        }
        for name, arguments in commands.items():
            with tempfile.TemporaryDirectory() as cache:
                first, *later = (seconds_of(*arguments, cache=cache) for _ in range(3))
            results.add(command=name, first_run_seconds=first, later_seconds=median(later))


if __name__ == "__main__":
    main()
