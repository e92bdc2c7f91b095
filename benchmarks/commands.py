"""The time to read the posts, beside scikit-learn's vectorizer, and that of whole commands on them.

The vectorizer is given texts that are in memory, while ``read_corpus`` also unpacks and parses the
file. With --release, the same commands are run from the source tree of an earlier version. Each
is run once before it is timed, so that its kernels are compiled.
"""

import os
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from sklearn.feature_extraction.text import CountVectorizer

import latentia
from benchmarks.common import Results, parser, timed

#: Each may use what an earlier one wrote.
COMMANDS = {
    "fit": "fit lda {posts} -o posts.model --topics 50",
    "infer": "infer posts.model {posts} -o weights.csv",
    "effects": "effects posts.model {posts} --formula label",
    "report": "report posts.model {posts} -o report.html --text all",
}


def reading(posts, repeats):
    """Return the median seconds of both readers, which take turns."""
    texts = latentia.read_corpus(posts).texts
    calls = (
        lambda: latentia.read_corpus(posts).counts,
        lambda: CountVectorizer().fit_transform(texts),
    )
    turns = [[timed(call)[1] for call in calls] for _ in range(repeats)]
    ours, theirs = map(median, zip(*turns, strict=True))
    return {"read_corpus": ours, "CountVectorizer": theirs, "ratio": ours / theirs}


def run(arguments, folder, source):
    """Return a command's seconds on the wall clock, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    settings = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(source)}}
    command = [sys.executable, "-m", "latentia", *arguments]
    _, seconds = timed(subprocess.run, command, check=True, capture_output=True, **settings)
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def commands(posts, sources, options, results):
    """Time each command in each tree, and then their sum."""
    totals = [0.0] * len(sources)

    def add(name, seconds, cpu):
        ratio = {"release": seconds[1], "ratio": seconds[0] / seconds[1]} if seconds[1:] else {}
        results.add(command=name, seconds=seconds[0], cpu=cpu, **ratio)

    with tempfile.TemporaryDirectory() as temporary:
        folders = [(options.keep or Path(temporary)) / name for name in ("now", "release")]
        for name in options.commands.split(","):
            arguments = [word.format(posts=posts) for word in shlex.split(COMMANDS[name])]
            arguments += ["--threads", str(options.threads)]
            times = []
            for folder, source in zip(folders, sources, strict=False):
                folder.mkdir(parents=True, exist_ok=True)
                times.append([run(arguments, folder, source) for _ in range(2 - options.warm)][-1])
            add(name, [seconds for seconds, _ in times], times[0][1])
            totals = [total + seconds for total, (seconds, _) in zip(totals, times, strict=True)]
    add("all", totals, None)


def main():
    """Time the parts that are asked for."""
    options = parser(__doc__)
    options.add_argument("--release", type=Path, help="the src folder of an earlier version")
    options.add_argument("--parts", default="reading,commands")
    options.add_argument("--commands", default=",".join(COMMANDS))
    options.add_argument("--repeats", type=int, default=5, help="of the reading")
    options.add_argument("--keep", type=Path, help="a folder that has or gets the models")
    options.add_argument("--warm", action="store_true", help="the kernels are compiled already")
    options = options.parse_args()
    results = Results("commands", options, ["scikit-learn"])
    posts = options.data.resolve() / "newsgroups" / "posts.jsonl.xz"
    if "reading" in options.parts:
        results.add(**reading(posts, options.repeats))
    if "commands" in options.parts:
        trees = filter(None, (Path(latentia.__file__).parents[1], options.release))
        commands(posts, [tree.resolve() for tree in trees], options, results)


if __name__ == "__main__":
    main()
