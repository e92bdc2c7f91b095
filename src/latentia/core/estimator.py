"""What every model shares: scikit-learn's conventions, without importing it, and saving."""

from __future__ import annotations

import inspect
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from latentia.core.errors import LatentiaError, NotFittedError
from latentia.core.estimate import Estimate
from latentia.core.storage import model_file
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.validation import check_random_state, draw_seed


@dataclass(frozen=True)
class ScoringOptions:
    """What a scoring method may spend. See :func:`latentia.log_likelihood`."""

    rng: np.random.Generator
    n_samples: int | None = None
    n_jobs: int | None = None
    refine_steps: int = 0
    device: str | None = None
    client: Any = None
    #: Where the documents being scored lie in a larger corpus.
    first_row: int = 0


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, dict):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value if isinstance(value, list | tuple) else sorted(value)))
    return np.asarray(value).tolist()


class Transformer:
    """A model that turns its input into rows of numbers."""

    def fit_transform(self: Any, X: Any, y: object = None, **options: Any) -> NDArray[Any]:
        """Fit the model with any options of ``fit``, and transform the same data."""
        data = list(X) if isinstance(X, Iterator) else X
        result: NDArray[Any] = self.fit(data, **options).transform(data)
        return result


class Estimator(ABC):
    """A model whose constructor only stores its settings."""

    #: The model's name in files and on the command line.
    _kind: ClassVar[str]
    #: The package that it belongs to, such as "topics".
    _family: ClassVar[str]
    #: Its scoring methods, besides "auto".
    _methods: ClassVar[tuple[str, ...]]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments, given its ``locals()``."""
        vars(self).update((name, arguments[name]) for name in self._defaults())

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

    def _check_method(self, method: str) -> None:
        if method not in (offered := ("auto", *self._methods)):
            raise LatentiaError(
                f"{type(self).__name__} has no method {method!r}. Choose from {', '.join(offered)}."
            )

    def score(self, X: Any, y: object = None) -> float:
        """Return the total of the default estimate of :func:`latentia.log_likelihood`."""
        return self._log_likelihood(X, "auto", ScoringOptions(np.random.default_rng(0))).total

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which :func:`latentia.load` reads."""
        model_file.write(Path(path), self._stored())

    def _stored(self) -> model_file.Stored:
        self._check_fitted()
        return model_file.Stored(self._kind, self._settings(), *self._export())

    def _settings(self) -> dict[str, Any]:
        """Return the settings as JSON values, without those that belong to a machine."""
        return {
            name: _plain(value)
            for name, value in self.get_params().items()
            if name not in ("n_jobs", "device", "memory", "temp_dir")
        }

    def _like(self, **changes: Any) -> Self:
        """Return an unfitted model with the same settings, but for some changes."""
        return type(self)(**self.get_params() | changes)

    def _keeper(
        self, path: str | os.PathLike[str] | None, resume: bool, data: Iterable[NDArray[Any]]
    ) -> tuple[Checkpoint, np.random.Generator]:
        """Return the checkpoint of a fit to some arrays, and its generator."""
        given = getattr(self, "random_state", 0)
        rng = check_random_state(given)
        if path is None:
            return Checkpoint(None, resume, {}, 0), rng
        digest = 0
        for array in data:
            digest = zlib.crc32(np.ascontiguousarray(array).data, digest)
        identity = {"model": self._kind, **self._settings(), "data": f"{digest:08x}"}
        seed = int(given) if isinstance(given, Integral) else draw_seed(rng)
        keeper = Checkpoint(path, resume, identity, seed, set_aside=True)
        return keeper, check_random_state(keeper.seed)

    def _tags(self, **inputs: bool) -> Any:
        """Return scikit-learn's tags for a model that takes these kinds of input."""
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags() if hasattr(self, "transform") else None,
            input_tags=InputTags(**inputs),
        )

    @abstractmethod
    def _export(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the fitted state, as JSON values and arrays."""

    @abstractmethod
    def _restore(self, state: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        """Check and take on what :meth:`_export` returned."""

    @abstractmethod
    def _log_likelihood(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Do the work of :func:`latentia.log_likelihood`."""
