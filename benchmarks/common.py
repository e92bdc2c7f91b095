"""What the benchmarks share: options, data, clocks and the way results are written."""

import argparse
import json
import platform
import re
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import latentia


def parser(description, data_required=True):
    """Return a parser with the options that every benchmark takes."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--data", type=Path, required=data_required, help="see docs/development.md"
    )
    options.add_argument("--threads", type=int, default=2)
    options.add_argument("--output", type=Path, default=Path("benchmarks/results"))
    return options


def newsgroups(data):
    """Return the training and test counts of 20 Newsgroups."""
    files = (data / "newsgroups" / f"docword.{part}.txt.xz" for part in ("train", "test"))
    return tuple(latentia.read_corpus(file).counts for file in files)


def ptb(data):
    """Return the training, validation and test sentences of the Penn Treebank."""
    files = (next((data / "ptb").glob(f"ptb.{part}.txt*")) for part in ("train", "valid", "test"))
    return tuple(latentia.read_corpus(file, tokenizer="whitespace") for file in files)


def timed(function, *args, **kwargs):
    """Return a call's result and its seconds on the wall clock."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def cpu_timed(function, *args, **kwargs):
    """Return a call's result and its CPU seconds, summed over the threads."""
    start = time.process_time()
    result = function(*args, **kwargs)
    return result, time.process_time() - start


def model_left_by(benchmark, path):
    """Return a model that another benchmark saved, since its fit is long."""
    if not path.exists():
        raise SystemExit(f"There is no {path}. Run benchmarks.{benchmark} first.")
    return latentia.load(path)


def run_r(script, *arguments):
    """Run one of this folder's R scripts by the ``Rscript`` on the path, and return its output."""
    command = ["Rscript", Path(__file__).with_name(script), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _with_peak(function, args):
    result = function(*args)
    status = Path("/proc/self/status")  # unlike ru_maxrss, it does not inherit the parent's peak
    if status.exists():
        return result, int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) * 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak * (1 if sys.platform == "darwin" else 1024)


def in_new_process(function, *args):
    """Return a call's result and the peak resident bytes of a process that did nothing else."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as executor:
        return executor.submit(_with_peak, function, args).result()


def _processor():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.machine()


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)


class Results:
    """Rows that are printed as Markdown and saved as JSON as soon as each is known."""

    def __init__(self, name, options, packages=()):
        options.output.mkdir(parents=True, exist_ok=True)
        self._path = options.output / f"{name}.json"
        self.rows = []
        self._setting = {
            "processor": _processor(),
            "threads": options.threads,
            "python": platform.python_version(),
            **{package: version(package) for package in ("latentia", *packages)},
        }
        print(", ".join(f"{name} {value}" for name, value in self._setting.items()))

    def add(self, **row):
        """Record a row. One with other columns than the last starts a new table."""
        if not self.rows or list(row) != list(self.rows[-1]):
            print(f"\n| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(_cell, row.values()))} |", flush=True)
        self.rows.append(row)
        self._path.write_text(json.dumps(self._setting | {"rows": self.rows}, indent=1))
