"""What the loaders of Hugging Face's models share."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from latentia.core.errors import LatentiaError, MissingFileError


def folder_or_name(name: str | os.PathLike[str]) -> str:
    """Return a folder in full, or else a name at the hub. What is written as a path must exist."""
    given = os.fspath(name)
    folder = Path(given).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    if not isinstance(name, str) or folder.is_absolute() or given.startswith((".", "~")):
        raise MissingFileError(f"{given}: no such folder. Check the path.")
    return given


@contextmanager
def loading(name: str, is_local: bool, what: str, remedy: str) -> Iterator[None]:
    """Show a bar only for a download, and turn any failure into an error that names the model."""
    from transformers.utils import logging

    with ExitStack() as stack:
        if is_local and logging.is_progress_bar_enabled():
            stack.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        try:
            yield
        except Exception as error:  # the loaders raise their own kinds, and those of the network
            cause = str(error).strip().partition("\n")[0]
            raise LatentiaError(
                f"{name}: cannot be loaded as {what} ({cause}). Give the name or the folder of "
                f"{remedy} that needs no code of its own."
            ) from error
