"""What the commands do with tables of values."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.cli import terminal
from latentia.core.errors import LatentiaError

if TYPE_CHECKING:
    from latentia.matrices.completion import Completion
    from latentia.matrices.reading import Triples, Wide

_UNSEEN = ["", "row", "column", "both"]


def read(
    path: Path,
    format: str | None,
    encoding: str | None,
    triple: str | None,
    sheet: str | None,
    model: Any = None,
) -> Triples | Wide:
    """Read a file and say what it was taken for."""
    from latentia.matrices.reading import read_sheet

    names: list[str | None] = [name.strip() or None for name in (triple or "").split(",")]
    if len(names) > 3:
        raise LatentiaError("--triple takes up to three columns, such as user,film,stars.")
    usual = model._summary.get("source", {}) if model else {}
    table = read_sheet(path, format, encoding, [*names, None, None][:3], usual, sheet)
    found = vars(table.cells.file).get("encoding")  # a workbook or Parquet has none
    form = f"{found}, {table}" if found else table
    terminal.note(f"Read {len(table.cells.rows):,} lines from {path} ({form}).")
    return table


def _known_as(model: Completion, ids: list[str], path: Path) -> Any:
    """Return a file's ids as the model knows them."""
    if model.row_ids_ is not None:
        return ids
    if not all(each.isascii() and each.isdecimal() and len(each) < 19 for each in ids):
        raise LatentiaError(
            f"{path}: has ids, but the model was fitted on a bare matrix. Give positions from 0."
        )
    return list(map(int, ids))


def held_out(model: Completion, sheet: Triples | Wide) -> Any:
    """Return a file's entries, with their ids as the model knows them."""
    entries, path = sheet.entries(), sheet.cells.file.path
    ids: Any = entries.ids and [_known_as(model, each, path) for each in entries.ids]
    by_position = model.row_ids_ is None and sheet.layout()["format"] == "wide"
    return replace(entries, ids=None if by_position else ids)


def score(model: Completion, sheet: Triples | Wide, json: bool) -> None:
    """Print the errors on held-out entries."""
    result = model.evaluate(held_out(model, sheet))
    if json:
        terminal.print_json(result)
        return
    rows = [
        (name, f"{result[prefix + 'rmse']:.4g}", f"{result[prefix + 'mae']:.4g}")
        for name, prefix in ((model._kind, ""), ("Offsets only", "baseline_"))
    ]
    terminal.print_table(["Model", ">RMSE", ">MAE"], rows)
    terminal.print_line()
    terminal.print_line(
        f"{result['n_entries']:,} entries. {result['n_unseen']:,} have a row or column that the "
        "model never saw, and get the offsets' prediction."
    )


def _predictions(model: Completion, sheet: Triples) -> tuple[list[str], list[Any], int]:
    from latentia.text.documents import distinct_names

    ids = [_known_as(model, each, sheet.cells.file.path) for each in sheet.pairs()]
    rows, columns = (model._positions(each, side) for side, each in enumerate(ids))
    flags = (rows < 0) + 2 * (columns < 0)
    roles = dict(zip(sheet.places, ("row", "column", "value"), strict=True))
    names = sheet.cells.names or [roles.get(at, "") for at in range(len(sheet.cells.rows[0]))]
    ours = ["prediction", "unseen"]
    lines = zip(sheet.cells.rows, model._at(rows, columns).tolist(), flags, strict=True)
    table = [[*cells, value, _UNSEEN[flag]] for cells, value, flag in lines]
    return [*distinct_names([*ours, *names])[2:], *ours], table, int((flags > 0).sum())


def _filled(model: Completion, sheet: Wide) -> tuple[list[str] | None, list[Any], int]:
    import numpy as np

    entries = sheet.entries()
    columns = model._positions(sheet.column_ids() if model.row_ids_ else range(entries.shape[1]), 1)
    if columns.max() < 0:
        raise LatentiaError(
            f"{sheet.cells.file.path}: has none of the model's columns. Give the same header, or "
            "--format triples if it lists pairs."
        )
    shape = entries.shape[0], model.n_features_in_
    filled, unseen = model._fold_in(replace(entries, columns=columns[entries.columns], shape=shape))
    blank, table = np.ones(entries.shape, bool), list[Any](map(list, sheet.cells.rows))
    blank[entries.rows, entries.columns] = False
    for row, column in zip(*np.nonzero(blank), strict=True):
        table[row][sheet.places[column]] = float(filled[row, columns[column]])
    return sheet.cells.names, table, int(unseen[:, columns][blank].sum())


def infer(model: Completion, sheet: Any, output: Path, json: bool) -> None:
    """Write pairs with their predictions, or a wide table with its blanks filled in."""
    from latentia.io.writing import write_table

    fill: Any = _filled if sheet.layout()["format"] == "wide" else _predictions
    names, table, n_unseen = fill(model, sheet)
    write_table(output, names, table)
    if n_unseen:
        terminal.note(
            f"Warning: {n_unseen:,} entries have a row or column with no known values, so offsets "
            "predict them."
        )
    terminal.note(f"Wrote {len(table):,} rows to {output}.")
    if json:
        terminal.print_json({"output": str(output), "n_rows": len(table), "n_unseen": n_unseen})


def say_top(model: Completion, row: str, n_columns: int, json: bool) -> None:
    """Print the best columns that a row has no entry in."""
    best = model.top_columns(_known_as(model, [row], Path("--row"))[0], n_columns)
    if json:
        terminal.print_json({"row": row, "top": [{"column": c, "prediction": x} for c, x in best]})
    else:
        terminal.print_table([">Prediction", "Column"], ((f"{x:.4g}", str(c)) for c, x in best))
