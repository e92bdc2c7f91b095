"""What every model shares: scikit-learn's conventions, without importing it, and saving."""

from __future__ import annotations

import inspect
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from latentia.core import model_file
from latentia.core.checks import Seed
from latentia.core.errors import LatentiaError, NotFittedError
from latentia.core.estimate import Estimate


class Estimator(ABC):
    """A model whose constructor only stores its settings."""

    #: The model's name in files and on the command line.
    _kind: ClassVar[str]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's settings, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change settings. They take effect at the next fit."""
        known = self._defaults()
        for name, value in params.items():
            if name not in known:
                raise LatentiaError(
                    f"Invalid parameter {name!r} for {type(self).__name__}. "
                    f"Choose from {', '.join(known)}."
                )
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which :func:`latentia.load` reads."""
        self._check_fitted()
        stored = model_file.Stored(self._kind, self._settings(), *self._export())
        model_file.write(Path(path), stored)

    def _settings(self) -> dict[str, Any]:
        """Return the settings as JSON values. ``n_jobs`` belongs to a machine, not to a model."""
        return {
            name: None
            if isinstance(value, np.random.Generator | np.random.RandomState)
            else np.asarray(value).tolist()
            for name, value in self.get_params().items()
            if name != "n_jobs"
        }

    @abstractmethod
    def _export(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the fitted state, as JSON values and arrays."""

    @abstractmethod
    def _restore(self, state: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        """Check and take on what :meth:`_export` returned."""

    @abstractmethod
    def _log_likelihood(
        self, data: Any, method: str, n_samples: int | None, random_state: Seed, n_jobs: int | None
    ) -> Estimate:
        """Do the work of :func:`latentia.log_likelihood`."""
