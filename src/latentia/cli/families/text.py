"""What the commands do with any model of text: read documents, and write a row for each."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from latentia.cli.embeddings import Inferring
from latentia.cli.families.base import Family
from latentia.cli.summary import Summary
from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout
from latentia.io.writing.tables import write_table
from latentia.text.corpus import AbstractCorpus
from latentia.text.lexicon import Lexicon
from latentia.text.loading import announced, read_source
from latentia.text.model import Embedding, TextModel, headings_beside
from latentia.text.reading.source import Source
from latentia.text.shards.corpus import ShardedCorpus

Model = TypeVar("Model", bound=TextModel)


def read_documents(lexicon: Lexicon, path: Path, layout: Layout) -> AbstractCorpus:
    """Read a file with a model's tokenizer and, if the file has it, its text column."""
    source = Source(path, layout, lexicon.text_column)
    is_split = source.origin["format"] == "shards"
    corpus = read_source(source, tokenizer=None if is_split else lexicon.tokenizer, language="none")
    if isinstance(corpus, ShardedCorpus):
        corpus.check_reader(lexicon.tokenizer, lexicon.analysis)
    return announced(corpus)


class TextFamily(Family[Model]):
    """The commands for a model that reads documents."""

    def read(self, path: Path, layout: Layout) -> Any:
        """Read documents, and remark on how many of their tokens the model knows."""
        return self._read_and_count(path, layout)[0]

    def _read_and_count(self, path: Path, layout: Layout) -> tuple[AbstractCorpus, dict[str, int]]:
        corpus = read_documents(self.model.lexicon, path, layout)
        try:
            corpus, coverage = self._coverage(corpus)
        except LatentiaError as error:
            raise LatentiaError(f"{path}: {error}") from error
        return self._embedded(corpus, layout), coverage

    def _embedded(self, corpus: AbstractCorpus, layout: Layout) -> Any:
        """Attach the embeddings that the options name, or give the model their encoder."""
        if not (isinstance(layout, Inferring) and (layout.embeddings or layout.encoder)):
            return corpus
        if not (isinstance(self.model, Embedding) and self.model.takes_embeddings):
            raise self.refusal("was fitted to words alone. Leave out --embeddings and --encoder.")
        if layout.encoder:
            self.model.set_params(encoder=layout.encoder)
        return self.model.embedded(corpus, layout.embeddings)

    def _coverage(self, corpus: AbstractCorpus) -> tuple[AbstractCorpus, dict[str, int]]:
        """Return the corpus as the model works on it, and count its known and unknown tokens."""
        totals = Counter[str]()
        for bag in self.model.lexicon.bags(corpus, type(self.model).__name__)():
            totals.update(n_tokens=round(bag.passages.sum()))
            totals.update(n_unknown=bag.n_unknown, n_stop_words=bag.n_stop_words)
        progress.remark(
            "The model knows {n_tokens:,} tokens. Left out {n_unknown:,} unknown words, and "
            "{n_stop_words:,} stop words and numbers.".format(**totals)
        )
        return corpus, dict(totals)

    def _write_rows(
        self,
        path: Path,
        layout: Layout,
        output: Path,
        names: Sequence[str],
        transform: Callable[[AbstractCorpus], Iterable[Floats]],
    ) -> Summary:
        """Write each document's row under these names, beside its id and its other columns.

        Nothing can be inferred without a known word or an embedding, so such cells are left blank.
        """
        corpus, coverage = self._read_and_count(path, layout)
        others, labels = corpus.labels()
        bags = self.model.lexicon.bags(corpus, type(self.model).__name__)()
        if isinstance(self.model, Embedding):
            bags = map(self.model.read, bags)
        has_words = np.concatenate([bag.is_known for bag in bags])
        blank = [None] * len(names)
        rows = (
            [*label, *(row.tolist() if is_known else blank)]
            for label, row, is_known in zip(labels, transform(corpus), has_words, strict=True)
        )
        write_table(output, headings_beside(others, names), rows)
        if n_empty := int((~has_words).sum()):
            progress.remark(f"Documents with no known word: {n_empty:,}. Their cells are blank.")
        progress.remark(f"Wrote {len(corpus):,} rows to {output}.")
        sizes = {"n_documents": len(corpus), "n_empty": n_empty}
        return Summary({"output": str(output)} | sizes | coverage)
