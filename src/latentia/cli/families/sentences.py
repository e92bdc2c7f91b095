"""The commands for sentence models."""

from pathlib import Path

import msgspec

from latentia.cli.families.text import TextFamily
from latentia.cli.requests import View
from latentia.cli.summary import Summary
from latentia.core import progress
from latentia.core.interface import Layout
from latentia.sentences.model import SentenceModel
from latentia.sentences.vae import SentenceVAE
from latentia.text.corpus import AbstractCorpus


class Commands(TextFamily[SentenceModel]):
    """The commands for sentence models."""

    def describe(self, view: View) -> Summary:
        """Return the best validation figure, and how any latent is used."""
        lexicon = self.model.lexicon
        training = msgspec.to_builtins(self.model.fit_record, order="sorted")
        reading = {"tokenizer": lexicon.tokenizer, "text_column": lexicon.text_column}
        record = {
            "model": self.model.kind,
            "history": training.pop("history"),
            "settings": self.model.settings(),
            "reading": reading | training.pop("word_options"),
            "learned": training.pop("diagnostics", {}),
            "training": {"n_words": len(self.model.vocabulary_), **training},
        }
        return Summary(record, [self.model.fit_record.to_fields()])

    def _coverage(self, corpus: AbstractCorpus) -> tuple[AbstractCorpus, dict[str, int]]:
        read = self.model.numbered(corpus := corpus.in_memory())
        n_tokens = len(read.ids)
        progress.remark(
            f"With their end marks they have {n_tokens:,} tokens, {read.n_unknown:,} unknown."
        )
        return corpus, {"n_tokens": n_tokens, "n_unknown": read.n_unknown}

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write the mean of each sentence's latent."""
        if not isinstance(self.model, SentenceVAE):
            return super().infer(path, layout, output)
        names = list(self.model.get_feature_names_out())
        return self._write_rows(path, layout, output, names, self.model.transform)

    def interpolate(
        self, first: str, last: str, n_points: int, length: int | None
    ) -> list[list[str]]:
        """Return sentences from the line between two others."""
        if not isinstance(self.model, SentenceVAE):
            return super().interpolate(first, last, n_points, length)
        return self.model.interpolate(first, last, n_points, length)
