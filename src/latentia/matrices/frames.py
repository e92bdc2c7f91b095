"""Match a data frame's columns to those of a fit, by name."""

from typing import Any

from latentia.core.errors import LatentiaError, warn
from latentia.io.frames import is_table
from latentia.matrices.entries import as_id


def labels_of(data: Any) -> list[str]:
    """Return a data frame's column labels as text. Anything else has none."""
    return list(map(as_id, _labels(data)))


def feature_names(data: Any) -> list[str]:
    """Return a data frame's column names, if they are all text."""
    names = _labels(data)
    return names if all(isinstance(name, str) for name in names) else []


def _labels(data: Any) -> list[Any]:
    if not is_table(data):
        return []
    return list(data.column_names if hasattr(type(data), "column_names") else data.columns)


def matched(given: list[str], fitted: list[str]) -> list[int] | None:
    """Return the place in a fit of each given column, or None to go by position."""
    if not given or not fitted or given == fitted:
        return None
    places = {name: at for at, name in enumerate(fitted)}
    if len(given) == len(fitted) and all(places.get(n, at) == at for at, n in enumerate(given)):
        if _positions(len(given)) not in (given, fitted):
            warn("The columns' names differ from those in the fit. They are matched by position.")
        return None
    if len(places) < len(fitted) or len(set(given)) < len(given):
        raise LatentiaError(
            "The columns cannot be matched by name, as a name is repeated. Give them in the order "
            "of the fit."
        )
    if unknown := [name for name in given if name not in places]:
        raise LatentiaError(
            f"X has columns that the fit had not: {_listed(unknown)}. Leave them out, or rename "
            f"them. The fit had {_listed(fitted)}."
        )
    if absent := sorted(places.keys() - given, key=places.__getitem__):
        warn(f"X lacks the columns {_listed(absent)}, so all their cells count as gaps.")
    return [places[name] for name in given]


def _positions(width: int) -> list[str]:
    return list(map(str, range(width)))


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + ", …" * (len(names) > 8)
