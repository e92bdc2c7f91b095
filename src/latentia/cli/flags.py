"""Spell the library's arguments as flags, for its messages."""

import csv
import io
import shlex

#: The flags that are not named after their arguments.
_RENAMED = {
    "client": "scheduler",
    "max_epochs": "epochs",
    "n_draws": "draws",
    "n_jobs": "threads",
    "n_samples": "samples",
    "random_state": "seed",
    "types": "type",
}


def flag(name: str, value: object) -> str:
    """Return an option as it is typed. A ``value`` of ``...`` stands for any.

    Examples
    --------
    >>> flag("date_order", "dmy"), flag("header", False), flag("n_jobs", ...)
    ('--date-order dmy', '--no-header', '--threads')
    >>> flag("missing", {"age": [98, 99]})
    '--missing age=98,99'
    """
    spelled = _RENAMED.get(name, name).replace("_", "-")
    if value is ... or value is True:
        return f"--{spelled}"
    if value is False:
        return f"--no-{spelled}"
    if name in ("missing", "types"):
        value = _by_column(value)
    return f"--{spelled} {shlex.quote(str(value))}"


def _by_column(value: object) -> str:
    """Spell values as a row of CSV, after the column that they are for, if there is one."""
    if isinstance(value, dict):
        ((column, values),) = value.items()
        return f"{column}={_by_column(values)}"
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(value if isinstance(value, list) else [value])
    return row.getvalue()
