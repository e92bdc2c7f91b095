"""The commands for topic models."""

from pathlib import Path

from latentia.cli.families.text import TextFamily
from latentia.cli.requests import Export, View
from latentia.cli.summary import Summary
from latentia.core.interface import Layout
from latentia.topics.model import TopicModel


class Commands(TextFamily[TopicModel]):
    """The commands for topic models."""

    def describe(self, view: View) -> Summary:
        """Return what the fit found."""
        return self.model.describe(view)

    def assess(self, path: Path | None, layout: Layout, view: View) -> Summary:
        """Describe one topic, or measure the topics in some documents."""
        if path is None:
            return self.describe(view)
        return self.model.assess(self.read(path, layout), view, view.n_runs, view.seed)

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write each document's topic weights."""
        return self._write_rows(path, layout, output, self.model._row_names(), self.model._rows)  # noqa: SLF001

    def export(self, request: Export) -> Summary:
        """Write the topics' words, their shares by some columns, or pyLDAvis's arrays."""
        return self.model.export_as(request, self.read)
