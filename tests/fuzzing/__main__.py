"""Fuzz with atheris: python -m tests.fuzzing TARGET FOLDER [libFuzzer's options].

One input for each kind of failure goes to FOLDER/failures, beside its traceback, and the run goes
on. A crash or a hang ends it.
"""

import gc
import os
import resource
import sys
import traceback
import types
import warnings
from pathlib import Path

import atheris
from numba.core.dispatcher import Dispatcher

from latentia import LatentiaError

from . import checkpoints, readers, targets  # noqa: F401 (each registers its targets)

MAX_BYTES = 4 << 30


def instrument():
    """Let atheris see the branches of Latentia's functions, but for those that Numba compiles."""
    objects = gc.get_objects()
    gc.freeze()  # walking the libraries again and again would take half of the time
    kernels = {each.py_func for each in objects if issubclass(type(each), Dispatcher)}
    for each in objects:
        if type(each) is types.FunctionType and each not in kernels:
            module = each.__globals__.get("__name__", "")
            if module.startswith("latentia.") and module != "latentia.core.compute.simd":
                atheris.instrument_func(each)


def main():
    name, folder, *options = sys.argv[1:]
    for part in ("corpus", "failures"):
        Path(folder, part).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    gc.set_threshold(100_000)
    warnings.simplefilter("ignore")
    for number, data in enumerate(targets.starts(name)):
        targets.run(name, data)  # loads the modules and the kernels
        Path("corpus", f"start-{number}").write_bytes(data)
    instrument()
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))

    def attempt(data):
        try:
            targets.run(name, data or b"\0")
        except LatentiaError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = next((f for f in frames[::-1] if f"latentia{os.sep}" in f.filename), frames[-1])
            kind = f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
            if not (path := Path("failures", kind)).exists():
                path.write_bytes(data)
                path.with_suffix(".txt").write_text(ascii(data) + "\n" + traceback.format_exc())

    limits = ["-timeout=60", "-rss_limit_mb=0", "-max_len=12000", "-len_control=0"]
    atheris.Setup([sys.argv[0], "corpus", *limits, *options], attempt)
    atheris.Fuzz()


main()
