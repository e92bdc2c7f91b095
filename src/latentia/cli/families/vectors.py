"""The commands for word vectors."""

from pathlib import Path
from typing import Any

from latentia.cli.families.text import TextFamily
from latentia.cli.requests import Export, View, WordQuery
from latentia.cli.summary import Summary
from latentia.core.interface import Layout
from latentia.vectors.glove import GloVe


class Commands(TextFamily[GloVe]):
    """The commands for word vectors."""

    def describe(self, view: View) -> Summary:
        """Return what the fit found."""
        return self.model.describe(view)

    def read(self, path: Path, layout: Layout) -> Any:
        """Return the path of analogies or similarities, which the model reads itself."""
        return self.model.read_input(path, layout)

    def look_up_words(self, query: WordQuery, n_words: int) -> Summary:
        """Answer the questions that were asked."""
        return self.model.look_up_words(query, n_words)

    def evaluate(self, path: Path, layout: Layout) -> Summary:
        """Score the vectors on analogies or similarities."""
        return self.model.evaluate_input(path, layout)

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write each document's mean vector."""
        names = list(self.model.get_feature_names_out())
        return self._write_rows(path, layout, output, names, self.model.transform)

    def export(self, request: Export) -> Summary:
        """Write the vectors."""
        return self.model.export_as(request)
