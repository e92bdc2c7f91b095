"""Tables as pandas data frames."""

from typing import Any

from latentia.views.tables import Table


def as_frame(table: Table) -> Any:
    """Return a table as a data frame."""
    import pandas as pd

    rows = [list(map(_encodable, row)) for row in table.rows]
    return pd.DataFrame(rows, columns=list(map(_encodable, table.names)))


def _encodable(cell: Any) -> Any:
    """Spell out halves of surrogate pairs, which Arrow cannot hold."""
    return cell.encode("utf-8", "backslashreplace").decode() if isinstance(cell, str) else cell
