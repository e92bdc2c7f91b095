"""The commands for word vectors."""

from pathlib import Path
from typing import Any

import msgspec

from latentia.cli.families.text import TextFamily
from latentia.cli.requests import Export, View, WordQuery
from latentia.cli.summary import Summary
from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout
from latentia.core.validation import check_choice
from latentia.io.writing.names import unpacked_name
from latentia.io.writing.tables import write_table
from latentia.vectors.formats import FORMATS
from latentia.vectors.glove import GloVe
from latentia.views.results import Rows
from latentia.views.tables import Block, Right, Table

_BY_SUFFIX = {".bin": "word2vec-binary", ".model": "model"}


def _ranked(nearest: Rows[tuple[str, float]], heading: str) -> tuple[list[Any], Table]:
    """Return words with their cosines, as JSON values and as a table."""
    table = Table([Right("Cosine"), heading], [(f"{cosine:.3f}", word) for word, cosine in nearest])
    return [{"word": word, "cosine": cosine} for word, cosine in nearest], table


def _senses(senses: Rows[dict[str, Any]]) -> tuple[list[Any], Table]:
    """Return a word's senses likewise."""
    if not senses:
        progress.remark("The word is far from every direction that frequent words share.")
    rows = [(f"{each['weight']:.2f}", " ".join(each["words"])) for each in senses]
    return list(senses), Table([Right("Weight"), "Sense"], rows)


class Commands(TextFamily[GloVe]):
    """The commands for word vectors."""

    def describe(self, view: View) -> Summary:
        """Return the vectors' sizes, and how their fit ended."""
        fit = self.model.fit_record
        n_words, dim = self.model.vectors_.shape
        training = msgspec.to_builtins(fit, order="sorted")
        record = {
            "model": self.model.kind,
            "costs": training.pop("costs", []),
            "settings": self.model.settings() if fit.costs else {},
            "reading": {"tokenizer": self.model.lexicon.tokenizer},
            "training": {"n_words": n_words, "dim": dim} | training,
            "learned": {},
        }
        return Summary(record, [fit.to_fields(n_words, dim)])

    def read(self, path: Path, layout: Layout) -> Path:
        """Return the path of analogies or similarities, which ``evaluate`` takes as it is."""
        return path

    def look_up_words(self, query: WordQuery, n_words: int) -> Summary:
        """Give a word's neighbours or senses, an analogy's answers and a similarity, as asked."""
        model, space = self.model, self.model.space
        for asked in (query.word, *(query.analogy or ()), *(query.similarity or ())):
            if asked is not None and (found := space.words[space.number(asked)]) != asked:
                progress.remark(f"Took {asked!r} as the model's word {found!r}.")
        record: dict[str, Any] = {}
        blocks: list[Block] = []
        if query.word is not None:
            record["word"] = query.word
            nearest = model.neighbours(query.word, n_words)
            record["neighbours"], table = _ranked(nearest, "Neighbour")
            if query.senses:
                record["senses"], table = _senses(model.senses(query.word, n_words=n_words))
            blocks.append(table)
        if query.analogy is not None:
            record["analogy"], table = _ranked(model.analogy(*query.analogy, n_words), "Answer")
            blocks.append(table)
        if query.similarity is not None:
            record["similarity"] = model.similarity(*query.similarity)
            blocks.append(f"Cosine {record['similarity']:.3f}")
        return Summary(record, blocks)

    def evaluate(self, path: Path, layout: Layout) -> Summary:
        """Score the vectors on analogies or similarities."""
        score = self.model.evaluate(path)
        return Summary(dict(score), score.to_blocks())

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write each document's mean vector."""
        names = list(self.model.get_feature_names_out())
        return self._write_rows(path, layout, output, names, self.model.transform)

    def export(self, request: Export) -> Summary:
        """Write the vectors, or their principal components."""
        if request.input or request.view.by:
            raise LatentiaError(f"{self.file}: holds no topics. Use infer, or show --json.")
        model, output = self.model, request.output
        format = request.format or _BY_SUFFIX.get(unpacked_name(output).suffix.lower(), "word2vec")
        format = check_choice("The format", format, (*FORMATS, "csv", "model"))
        record: dict[str, Any] = {"output": str(output), "format": format}
        blocks = []
        if request.dim is not None:
            model, kept = model.shrink(request.dim)
            record["variance_kept"] = kept
            blocks.append(f"{request.dim} dimensions keep {kept:.1%} of the variance.")
        if format == "csv":
            rows = zip(model.vocabulary_, model.vectors_, strict=True)
            names = ["word", *model.get_feature_names_out()]
            write_table(output, names, ([word, *vector.tolist()] for word, vector in rows))
        elif format == "model":
            model.save(output)
        else:
            model.export(output, format)
        n_words, dim = model.vectors_.shape
        progress.remark(f"Wrote {n_words:,} vectors of {dim} dimensions to {output} ({format}).")
        return Summary(record | {"n_words": n_words, "dim": dim}, blocks)
