"""Run the tutorials. As a program, write what they print and draw back into their pages.

A block of code that prints is followed by a ``text`` block. The picture ``NAME.png`` is the file of
that name that the code saves, or else a screenshot of its ``NAME.html``. A page whose data is in no
package is run only with ``--data``, the benchmarks' folder.
"""

import argparse
import contextlib
import io
import re
import shlex
import shutil
import tempfile
import textwrap
import warnings
from pathlib import Path

from latentia import LatentiaWarning
from latentia.cli.app import main
from tests.report.visitor import Chromium

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "docs" / "tutorials"
STEP = re.compile(
    r"^(```(python|sh)\n(.*?)^```\n)(\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE
)
#: For such a page, the name that it reads, and that file's place in the folder.
DATA = {"coding.md": ("USCongress.csv.gz", "bills/bills.csv.gz")}
PICTURE = re.compile(r"!\[[^]]*\]\(([\w-]+)\.png\)")


def _command(line):
    program, *arguments = shlex.split(line, comments=True)
    if program != "pip":  # the tests' own install has what it names
        assert program == "latentia"
        try:
            with contextlib.redirect_stderr(notes := io.StringIO()):
                main(arguments)
        except SystemExit as ended:
            if ended.code:
                raise RuntimeError(notes.getvalue()) from ended


def _wrapped(line):
    """Break a long line of prose, as a terminal would, and leave a table's row alone."""
    return (line.rstrip() if "  " in line else textwrap.fill(line, 100)) + "\n"


def run(page, folder):
    """Run a page in a folder. Return what each step printed, and the names that its code set."""
    names, outputs = {}, []
    with contextlib.chdir(folder), warnings.catch_warnings():
        warnings.simplefilter("always", LatentiaWarning)
        warnings.showwarning = lambda message, kind, *_: print(f"{kind.__name__}: {message}")
        for step in STEP.finditer(page.read_text(encoding="utf-8")):
            with contextlib.redirect_stdout(printed := io.StringIO()):
                if step[2] == "python":
                    exec(compile(step[3], str(page), "exec"), names)
                else:
                    for line in step[3].splitlines():
                        _command(line)
            outputs.append("".join(map(_wrapped, printed.getvalue().rstrip().splitlines())))
    return outputs, names


def _screenshot(report, picture):
    with Chromium.started(report.parent) as visitor:
        visitor.resize(1100)
        visitor.open(report).page.screenshot(
            path=picture, full_page=True, clip={"x": 0, "y": 0, "width": 1100, "height": 1100}
        )


def rewrite(page, folder):
    text, outputs = page.read_text(encoding="utf-8"), iter(run(page, folder)[0])

    def with_output(step):
        return step[1] + (f"\n```text\n{printed}```\n" if (printed := next(outputs)) else "")

    page.write_text(STEP.sub(with_output, text), encoding="utf-8")
    for name in PICTURE.findall(text):
        if (drawn := folder / f"{name}.png").exists():
            shutil.copy(drawn, page.parent)
        else:
            _screenshot(drawn.with_suffix(".html"), page.with_name(drawn.name))


def rewrite_all():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("pages", nargs="*", type=Path, default=sorted(FOLDER.glob("*.md")))
    options.add_argument("--data", type=Path)
    options = options.parse_args()
    for page in options.pages:
        if page.name in DATA and not options.data:
            print(f"Left {page.name} as it is. It needs the data folder.")
            continue
        with tempfile.TemporaryDirectory() as folder:
            if page.name in DATA:
                name, source = DATA[page.name]
                shutil.copy(options.data / source, Path(folder, name))
            rewrite(page.resolve(), Path(folder))


if __name__ == "__main__":
    rewrite_all()
