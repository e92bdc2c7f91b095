"""The commands for matrix completion."""

from pathlib import Path
from typing import Any

from latentia.cli.families.base import Family
from latentia.cli.requests import Imputation, View
from latentia.cli.summary import Summary
from latentia.core.interface import Layout
from latentia.matrices.bayesian.model import BayesianLowRank
from latentia.matrices.estimator import Completion


class Commands(Family[Completion]):
    """The commands for matrix completion."""

    def describe(self, view: View) -> Summary:
        """Return what the fit found."""
        return self.model.describe(view)

    def read(self, path: Path, layout: Layout) -> Any:
        """Read entries."""
        return self.model.read_input(path, layout)

    def look_up_row(self, row: str, n_columns: int) -> Summary:
        """Return the best columns that a row has no entry in."""
        return self.model.look_up_row(row, n_columns)

    def evaluate(self, path: Path, layout: Layout) -> Summary:
        """Score the predictions of held-out entries."""
        return self.model.evaluate_input(path, layout)

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write predictions, or a completed table."""
        return self.model.infer(path, layout, output)

    def impute(self, path: Path, layout: Layout, output: Path, request: Imputation) -> Summary:
        """Write predictions with their intervals, or several completed tables."""
        if not isinstance(self.model, BayesianLowRank):
            return super().impute(path, layout, output, request)
        return self.model.infer_with_doubt(
            path, layout, output, request.level, request.n_tables, request.seed
        )
