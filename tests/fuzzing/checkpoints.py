"""The target for checkpoints: a fit of every kind resumes from a forged one. See targets.py."""

import contextlib
import io
import shutil
import tempfile
from pathlib import Path

import latentia
from latentia.cli import families, terminal
from latentia.cli.requests import View
from latentia.core.storage import model_file
from tests.checkpoints import FROZEN, KILLED_AFTER, fit

from .forging import forged
from .targets import target

FOLDER = FROZEN / "checkpoints.format1"
NAMES = [f"{name}.{step}.checkpoint" for name, steps in KILLED_AFTER.items() for step in steps]


def resume(name, content):
    """Resume a fit. One that ends must give a model that can be saved, opened and shown."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for beside in FOLDER.glob(f"{name}.*"):
            shutil.copy(beside, folder)
        (path := Path(folder, name)).write_bytes(content)
        model = fit(name.partition(".")[0], Path(), checkpoint=path, resume=True)
        try:
            model.save(path)
            with contextlib.redirect_stdout(io.StringIO()):
                terminal.present(families.load(path).describe(View()), json=True)
        except latentia.LatentiaError as error:
            raise AssertionError("the fit gave a model that cannot be used") from error


@target(dict.fromkeys(NAMES, b""))
def forged_checkpoints(name, steps):
    resume(name, forged(model_file.read(FOLDER / name), steps))
