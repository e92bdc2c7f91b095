"""Models that turn their input into rows of numbers, as arrays or as data frames."""

import sys
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import wraps
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Floats
from latentia.core.errors import MissingExtraError
from latentia.core.estimator import Estimator
from latentia.core.validation import check_choice

_CONTAINERS = ("default", "pandas", "polars")


class Transformer(Estimator):
    """A model with ``transform``, which it decorates with :func:`configurable_output`."""

    @abstractmethod
    def fit(self, X: Any, y: object = None) -> Self:
        """Fit the model."""

    @abstractmethod
    def transform(self, X: Any) -> Floats:
        """Return a row for each of the input's."""

    @abstractmethod
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives."""

    def fit_transform(self, X: Any, y: object = None, **options: Any) -> Floats:
        """Fit the model, and transform the same data.

        Parameters
        ----------
        X : data in any form that ``fit`` takes
        y : ignored
        **options
            Any other arguments of ``fit``.

        Returns
        -------
        What ``transform`` returns.

        Examples
        --------
        >>> from latentia import Mixture
        >>> Mixture(2, random_state=0).fit_transform(["cat dog", "stock bond"] * 5).shape
        (10, 2)
        """
        data = list(X) if isinstance(X, Iterator) else X
        return self.fit(data, **options).transform(data)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what ``transform`` and ``fit_transform`` return.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            An array, or a data frame of that library. None changes nothing.

        Returns
        -------
        The model itself.

        Examples
        --------
        >>> from latentia import Unigram
        >>> list(Unigram().set_output(transform="pandas").fit_transform(["cat dog"]))
        ['topic_0']
        """
        if transform is not None:  # scikit-learn's clone copies the attribute of this name
            container = check_choice("transform", transform, _CONTAINERS)
            self._sklearn_output_config = {"transform": container}
        return self

    def _in_container(self, rows: Floats, X: Any) -> Any:
        get_config: Any = getattr(sys.modules.get("sklearn"), "get_config", dict)
        own = vars(self).get("_sklearn_output_config", {}).get("transform")
        if (container := own or get_config().get("transform_output", "default")) == "default":
            return rows
        try:
            library = import_module(container)
        except ImportError as error:
            raise MissingExtraError(f"This output needs {container}. Install it.") from error
        names = list(self.get_feature_names_out())
        if container == "polars":
            return library.DataFrame(rows, schema=names, orient="row")
        index = X.index if isinstance(X, library.DataFrame | library.Series) else None
        return library.DataFrame(rows, index=index, columns=names)


def configurable_output(method: Callable[..., Floats]) -> Callable[..., Floats]:
    """Have ``transform`` follow ``set_output``, or else scikit-learn's ``set_config``."""

    @wraps(method)
    def transform(self: Transformer, X: Any, **options: Any) -> Any:
        return self._in_container(method(self, X, **options), X)

    return transform
