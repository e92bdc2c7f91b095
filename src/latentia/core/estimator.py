"""What every model shares: scikit-learn's conventions, saving and pickling.

scikit-learn's own base classes would add most of a second to the start of every command.
"""

import copy
import inspect
import json
import os
import pkgutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from latentia.core import interface
from latentia.core.arrays import Arrays
from latentia.core.errors import LatentiaError, NotFittedError
from latentia.core.resuming import resumable
from latentia.core.storage import model_file
from latentia.core.storage.records import Stored
from latentia.views.html import as_html
from latentia.views.tables import Block

Model = TypeVar("Model", bound="Estimator")

_OF_A_MACHINE = ("n_jobs", "device", "memory", "temp_dir")


def _defaults(cls: type) -> dict[str, Any]:
    """Return a constructor's arguments. With ``**kwargs`` it takes its parent's as well."""
    found: dict[str, Any] = {}
    for owner in (each for each in cls.__mro__[:-1] if "__init__" in vars(each)):
        _, *given = inspect.signature(vars(owner)["__init__"]).parameters.values()
        named = [each for each in given if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        found |= {each.name: each.default for each in named if each.name not in found}
        if len(named) == len(given):
            break
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, dict):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value if isinstance(value, list | tuple) else sorted(value)))
    return np.asarray(value).tolist()


@dataclass(frozen=True)
class _PublicClass:
    """Unpickles as ``latentia.NAME``, wherever that is then defined."""

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"latentia:{self.name}",)


class Estimator(ABC):
    """A model whose constructor only stores its settings.

    A fit adds the parameters, and in ``_fit_record`` a frozen record of how it went.
    """

    #: Its name in files, in the registry and on the command line.
    kind: ClassVar[str]
    #: "topics", "sentences", "vectors" or "matrices".
    family: ClassVar[str]
    #: The arguments of scikit-learn's ``InputTags``.
    _input_tags: ClassVar[dict[str, bool]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if (fit := vars(cls).get("fit")) and "resume" in inspect.signature(fit).parameters:
            cls.fit = resumable(fit)  # type: ignore[attr-defined]

    @abstractmethod
    def _export(self) -> tuple[dict[str, Any], Arrays]:
        """Return the fitted state, as JSON values and arrays."""

    @abstractmethod
    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        """Check and take on what :meth:`_export` returned."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's settings.

        Parameters
        ----------
        deep : bool
            Ignored, since no setting is itself a model.

        Returns
        -------
        dict
            Each setting, by its name.

        Examples
        --------
        >>> from latentia import Unigram
        >>> Unigram(smoothing=1).get_params()
        {'smoothing': 1}
        """
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change settings. They take effect at the next fit.

        Parameters
        ----------
        **params
            Any of the constructor's arguments.

        Returns
        -------
        self

        Examples
        --------
        >>> from latentia import LDA
        >>> LDA().set_params(n_components=5)
        LDA(n_components=5)
        """
        known = _defaults(type(self))
        for name, value in params.items():
            if name not in known:
                raise LatentiaError(
                    f"Invalid parameter {name!r} for {type(self).__name__}. "
                    f"Choose from {', '.join(known)}."
                )
            setattr(self, name, value)
        return self

    def _changed_params(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults."""
        defaults = _defaults(type(self))
        params = self.get_params().items()
        return {name: value for name, value in params if repr(value) != repr(defaults[name])}

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in self._changed_params().items())
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str | None:
        """Show a fitted model in a notebook as ``latentia show`` would."""
        if not self.__sklearn_is_fitted__():
            return None
        return as_html([repr(self), *self._overview()])

    @abstractmethod
    def _overview(self) -> Sequence[Block]:
        """Return what a notebook shows of the fitted model."""

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit_record" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        transformer = TransformerTags() if hasattr(self, "transform") else None
        return Tags(None, TargetTags(False), transformer, input_tags=InputTags(**self._input_tags))

    def score(self, X: Any, y: object = None) -> float:
        """Return the total of :func:`latentia.log_likelihood`, for scikit-learn's searches.

        Parameters
        ----------
        X : held-out data, in any form that ``fit`` takes
        y : ignored

        Returns
        -------
        float
            In nats, and higher is better. It does not say whether it is exact or a bound.

        Examples
        --------
        >>> from latentia import Unigram
        >>> round(Unigram().fit(["cat dog"]).score(["cat"]), 3)  # log(1/2)
        -0.693
        """
        options = interface.ScoringOptions(np.random.default_rng(0))
        return interface.require(self, interface.Scorable).estimate(X, "auto", options).total

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which :func:`latentia.load` reads.

        Parameters
        ----------
        path : path
            The file appears whole or not at all. It holds no document's text or id.

        Examples
        --------
        >>> import tempfile
        >>> from latentia import Unigram
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Unigram().fit(["cat dog"]).save(f"{folder}/pets.model")
        """
        model_file.write(Path(path), self.to_stored())

    def settings(self) -> dict[str, Any]:
        """Return the settings of the class that has this ``kind``, which its file opens as."""
        names = _defaults(next(each for each in type(self).__mro__ if "kind" in vars(each)))
        return {name: _plain(getattr(self, name)) for name in names if name not in _OF_A_MACHINE}

    def to_stored(self) -> Stored:
        """Return what the fitted model's file holds. A subclass's own settings go in its state."""
        check_fitted(self)
        settings = self.settings()
        state, arrays = self._export()
        added = self.get_params().keys() - {*settings, *_OF_A_MACHINE}
        own = {name: _recorded(getattr(self, name)) for name in added}
        if extra := vars(self).get("_extra_settings", {}) | own:
            state["extra_settings"] = extra
        return Stored(self.kind, settings, state, arrays)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        """Undo :meth:`to_stored`."""
        model = cls(**stored.settings)
        model._adopt_stored(stored)
        return model

    def _adopt_stored(self, stored: Stored) -> None:
        vars(self).update(stored.settings)
        self._restore(stored.state, stored.arrays)
        if "extra_settings" in stored.state:
            self._extra_settings = dict(stored.state["extra_settings"])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the fit as a model file, beside the settings and what a caller has added."""
        cls = type(self)
        file = None
        derived = {n for n in vars(self) if isinstance(getattr(cls, n, None), cached_property)}
        if self.__sklearn_is_fitted__():
            twin: Estimator = object.__new__(cls)
            file = model_file.serialise(self.to_stored())
            twin._adopt_stored(stored := model_file.deserialise(file))
            derived |= vars(twin).keys() - stored.settings.keys()
        is_public = getattr(sys.modules["latentia"], cls.__name__, None) is cls
        attributes = {name: value for name, value in vars(self).items() if name not in derived}
        name = _PublicClass(cls.__name__) if is_public else cls
        return object.__new__, (name,), (file, attributes)

    def __setstate__(self, state: tuple[bytes | None, dict[str, Any]]) -> None:
        file, attributes = state
        if file is not None:
            self._adopt_stored(model_file.deserialise(file))
        vars(self).update(attributes)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def _recorded(setting: Any) -> Any:
    """Return a subclass's setting as a JSON value, or else as its text."""
    try:
        return json.loads(json.dumps(_plain(setting), allow_nan=False))
    except (TypeError, ValueError):
        return repr(setting)


def check_fitted(model: object) -> None:
    """Refuse anything but a fitted Latentia model."""
    if not interface.require(model, Estimator).__sklearn_is_fitted__():
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.")


def clone(model: Model, **changes: Any) -> Model:
    """Return an unfitted model with the same settings, but for some changes."""
    twin = type(model)(**model.get_params())
    vars(twin).update(changes)
    return twin
