"""What a command can ask of a model. A family overrides what it offers, and the rest is refused."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from latentia.cli.requests import Export, Imputation, View, WordQuery
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.core.estimator import Estimator
from latentia.core.interface import Layout

Model = TypeVar("Model", bound=Estimator)


@dataclass(frozen=True)
class Family(ABC, Generic[Model]):
    """A model, with the name of its file."""

    model: Model
    file: Path

    def refusal(self, reason: str) -> LatentiaError:
        """Return the error for what this model does not offer."""
        return LatentiaError(f"{self.file}: {type(self.model).__name__} {reason}")

    @abstractmethod
    def read(self, path: Path, layout: Layout) -> Any:
        """Read new data as the model's own was read, and remark on what it holds."""

    @abstractmethod
    def describe(self, view: View) -> Summary:
        """Return what the fit found. The record has "model", "settings" and "training" too."""

    def assess(self, path: Path | None, layout: Layout, view: View) -> Summary:
        """Describe one topic, or measure the topics in some documents."""
        raise self.refusal("has no topics to measure in documents. Use score or report.")

    def look_up_words(self, query: WordQuery, n_words: int) -> Summary:
        """Answer questions about word vectors."""
        raise self.refusal("holds no word vectors to look a word up in. Fit glove.")

    def look_up_row(self, row: str, n_columns: int) -> Summary:
        """Return the best columns that a row has no entry in."""
        raise self.refusal("has no rows to look up. Fit soft-impute, bayesian-low-rank or svt.")

    def evaluate(self, path: Path, layout: Layout) -> Summary | None:
        """Return the figures that ``score`` gives in place of a perplexity, if it gives any."""
        return None

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write a row of results for each row of the input."""
        raise self.refusal("has no latent to infer. Fit a vae or a topic model.")

    def impute(self, path: Path, layout: Layout, output: Path, request: Imputation) -> Summary:
        """Write predictions with their intervals, or several completed tables."""
        raise self.refusal("has no intervals, and draws no tables. Fit bayesian-low-rank.")

    def export(self, request: Export) -> Summary:
        """Write a file for other tools."""
        raise self.refusal("holds no word vectors and no topics. Use infer, or show --json.")

    def interpolate(
        self, first: str, last: str, n_points: int, length: int | None
    ) -> list[list[str]]:
        """Return sentences from the line between two others."""
        raise self.refusal("cannot interpolate: only a vae can. Leave --between out.")
