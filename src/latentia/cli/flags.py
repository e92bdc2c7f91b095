"""Spell the library's arguments as flags, for its messages."""

import shlex

#: The flags that are not named after their arguments.
_RENAMED = {
    "client": "scheduler",
    "max_epochs": "epochs",
    "n_draws": "draws",
    "n_jobs": "threads",
    "n_samples": "samples",
    "random_state": "seed",
}


def flag(name: str, value: object) -> str:
    """Return an option as it is typed. A ``value`` of ``...`` stands for any.

    Examples
    --------
    >>> flag("date_order", "dmy"), flag("header", False), flag("n_jobs", ...)
    ('--date-order dmy', '--no-header', '--threads')
    """
    spelled = _RENAMED.get(name, name).replace("_", "-")
    if value is ... or value is True:
        return f"--{spelled}"
    if value is False:
        return f"--no-{spelled}"
    return f"--{spelled} {shlex.quote(str(value))}"
