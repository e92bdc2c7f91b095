"""A resumed fit goes on under the settings that it began with, whatever the defaults now are."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from numbers import Integral
from typing import Any, ClassVar, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from latentia.core import progress
from latentia.core.errors import LatentiaError, warn
from latentia.core.storage.checkpoint import Checkpoint, recalled, recording, suspecting
from latentia.core.storage.records import Stored
from latentia.core.validation import check_random_state, draw_seed

Fit = TypeVar("Fit", bound=Callable[..., Any])

#: These say how long a fit runs and what is made of its end, and so may change when it resumes.
#: A matrix fit records its own ``scale``, which it may have chosen by the data.
_NOT_KEPT = ("max_epochs", "patience", "max_minutes", "n_epochs", "refine", "clip", "scale")
#: Lists, such as seed words, are like data: the user gives them again.
_Setting = bool | int | float | str | None


class _Model(Protocol):
    """What is needed here of an estimator, whose module imports this one."""

    kind: ClassVar[str]

    def settings(self) -> dict[str, Any]: ...
    def to_stored(self) -> Stored: ...
    def _changed_params(self) -> dict[str, Any]: ...
    def _adopt_stored(self, stored: Stored) -> None: ...


_given: ContextVar[Mapping[str, bool]] = ContextVar("given")


@contextmanager
def knowing_given(given: Mapping[str, bool]) -> Iterator[None]:
    """Say which options the user gave, by name. A command line knows, where values cannot tell."""
    token = _given.set(given)
    try:
        yield
    finally:
        _given.reset(token)


def is_given(name: str, differs_from_default: bool) -> bool:
    """Return whether the user gave an option, rather than leaving it to its default."""
    return _given.get({}).get(name, differs_from_default)


def _settings_to_take(model: _Model, path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the checkpoint's value of each setting that the user left to another default."""
    stored = recalled(path, model.kind, "settings", dict[str, _Setting]) or {}
    changed = model._changed_params()  # noqa: SLF001
    return {
        name: stored[name]
        for name, value in model.settings().items()
        if name not in _NOT_KEPT
        and stored.get(name, value) != value
        and not is_given(name, name in changed)
    }


def _check_storable(model: _Model) -> None:
    stored = model.to_stored()
    state = json.loads(json.dumps(stored.state, allow_nan=False))
    try:
        object.__new__(type(model))._adopt_stored(replace(stored, state=state))  # noqa: SLF001
    except LatentiaError as error:
        raise ValueError(error) from error


def resumable(fit: Fit) -> Fit:
    """Have ``fit(model, ..., checkpoint=path)`` record the model's settings, and resume under them.

    A setting that the user gave is left for the :class:`Checkpoint` to refuse, if it differs. A
    resumed fit must give a model that a file can hold, or else its checkpoint is blamed.
    """

    @wraps(fit)
    def resuming(model: _Model, *arguments: Any, **options: Any) -> Any:
        path = options.get("checkpoint")
        if path is None or not hasattr(model, "settings"):
            return fit(model, *arguments, **options)
        taken = _settings_to_take(model, path) if options.get("resume") else {}
        before = {name: getattr(model, name) for name in taken}
        for name, value in taken.items():
            setattr(model, name, value)
            # In Python the default may have been written out, and meant.
            say = progress.remark if name in _given.get({}) else warn
            say(f"{path}: began with {name}={value!r}, so the fit goes on with that.")
        settings = {n: each for n, each in model.settings().items() if isinstance(each, _Setting)}
        fitted = None
        try:
            with recording("settings", settings), suspecting() as opened:
                fitted = fit(model, *arguments, **options)
                if opened:
                    _check_storable(fitted)
        finally:
            if fitted is not model:  # the fit failed, or was of a copy
                vars(model).update(before)
        return fitted

    return cast(Fit, resuming)


def open_checkpoint(
    model: _Model, path: str | os.PathLike[str] | None, resume: bool, *data: NDArray[Any]
) -> tuple[Checkpoint, np.random.Generator]:
    """Return the checkpoint of an estimator's fit to some arrays, and its random generator."""
    given = getattr(model, "random_state", 0)
    rng = check_random_state(given)
    if path is None:
        return Checkpoint(None, resume, {}, 0), rng
    digest = 0
    for array in data:
        digest = zlib.crc32(np.ascontiguousarray(array).data, digest)
    identity = {"model": model.kind, **model.settings(), "data": f"{digest:08x}"}
    seed = int(given) if isinstance(given, Integral) else draw_seed(rng)
    checkpoint = Checkpoint(path, resume, identity, seed, set_aside=True)
    return checkpoint, check_random_state(checkpoint.seed)
