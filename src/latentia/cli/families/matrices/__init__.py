"""The commands for matrix completion."""

from pathlib import Path

from latentia.cli.families.base import Family
from latentia.cli.families.matrices import summaries, tables
from latentia.cli.requests import Imputation, View
from latentia.cli.summary import Summary
from latentia.core import progress
from latentia.core.errors import LatentiaError, listed
from latentia.core.interface import Layout
from latentia.matrices import matching
from latentia.matrices.bayesian import predictive
from latentia.matrices.bayesian.model import BayesianLowRank
from latentia.matrices.entries import Entries
from latentia.matrices.estimator import Completion, fit_of
from latentia.matrices.files.reading import read_sheet
from latentia.matrices.files.sheets import Earlier, Sheet, Wide
from latentia.matrices.overview import only_ranks
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.ranking.relevance import uses_propensity
from latentia.matrices.record import ChainRecord
from latentia.views.tables import Block, Right, Table


def read_values(path: Path, layout: Layout, earlier: Earlier | None = None) -> Sheet:
    """Read a file, and say what it and its columns were taken for."""
    sheet = read_sheet(path, layout, earlier)
    form = f"{sheet.cells.encoding}, {sheet}" if sheet.cells.encoding else sheet
    progress.remark(f"Read {len(sheet.cells.rows):,} lines from {path} ({form}).")
    progress.remark(f"Took {sheet.types()}.")
    return sheet


def _remark_on_labels(sheet: Wide) -> None:
    if names := sheet.unfilled():
        progress.remark(f"The gaps in {listed(names)} stay, as only values are filled in.")


class Commands(Family[Completion]):
    """The commands for matrix completion."""

    def describe(self, view: View) -> Summary:
        """Return what the fit found."""
        return summaries.of_fit(self.model)

    def _sheet(self, path: Path, layout: Layout) -> Sheet:
        return read_values(path, layout, matching.earlier_of(*fit_of(self.model)))

    def read(self, path: Path, layout: Layout) -> Entries:
        """Read entries, at the model's positions."""
        matrix, record = fit_of(self.model)
        return matching.located(matrix, record, self._sheet(path, layout), Layout())

    def look_up_row(self, row: str, n_columns: int) -> Summary:
        """Return the best columns that a row has no entry in."""
        matrix, _ = fit_of(self.model)
        best = self.model.top_columns(matching.known_as(matrix, [row], 0, "--row")[0], n_columns)
        rows = [(f"{value:.4g}", str(column)) for column, value in best]
        blocks: list[Block] = [Table([Right("Prediction"), "Column"], rows)]
        if isinstance(matrix, PresenceMatrix):
            blocks += ["", only_ranks(matrix)]
        elif uses_propensity(matrix):
            order = "In order of how likely the row is to choose each, and to rate it highly."
            blocks += ["", order]
        top = [{"column": column, "prediction": value} for column, value in best]
        return Summary({"row": row, "top": top}, blocks)

    def evaluate(self, path: Path, layout: Layout) -> Summary:
        """Score the predictions of held-out entries."""
        return summaries.of_errors(self.model.kind, self.model.evaluate(self.read(path, layout)))

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write pairs with their predictions, or a wide table with its blanks filled in."""
        matrix, record = fit_of(self.model)
        sheet = self._sheet(path, layout)
        if isinstance(sheet, Wide):
            _remark_on_labels(sheet)
            return self._write(output, tables.filled_in(matrix, record, sheet))
        level = predictive.LEVEL if isinstance(record, ChainRecord) else None
        return self._write(output, tables.predicted(matrix, sheet, level))

    def impute(self, path: Path, layout: Layout, output: Path, request: Imputation) -> Summary:
        """Write predictions with their intervals, or several completed tables."""
        if not isinstance(self.model, BayesianLowRank):
            return super().impute(path, layout, output, request)
        matrix, record = fit_of(self.model)
        predictive.posterior_of(matrix)  # which refuses a model that only ranks
        sheet = self._sheet(path, layout)
        if not isinstance(sheet, Wide):
            if request.n_tables:
                raise LatentiaError(f"{path}: lists pairs, and --imputations is for a wide table.")
            return self._write(output, tables.predicted(matrix, sheet, request.level))
        if request.level is not None:
            raise LatentiaError(
                f"{path}: is a wide table, and --level is for pairs. Give "
                "--imputations to see how much its gaps are in doubt."
            )
        _remark_on_labels(sheet)
        progress.remark(f"Drawing {request.n_tables:,} tables.")
        imputers = predictive.imputers(matrix, request.n_tables, request.seed)
        parts = [tables.filled_in(matrix, record, sheet, each) for each in imputers]
        return self._write(output, tables.stacked(parts))

    def _write(self, output: Path, table: tables.Output) -> Summary:
        names, rows, n_unseen = table
        tables.write(output, names, rows)
        matching.warn_of_unseen(n_unseen)
        if isinstance(matrix := fit_of(self.model)[0], PresenceMatrix):
            progress.remark(only_ranks(matrix))
        progress.remark(f"Wrote {len(rows):,} rows to {output}.")
        return Summary({"output": str(output), "n_rows": len(rows), "n_unseen": n_unseen})
