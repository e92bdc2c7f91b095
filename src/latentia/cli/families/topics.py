"""The commands for topic models."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from latentia.cli.families.text import TextFamily
from latentia.cli.requests import Export, View
from latentia.cli.summary import Summary
from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout
from latentia.core.validation import check_choice
from latentia.io.writing.names import replacing_packed
from latentia.io.writing.tables import write_table
from latentia.text.shards.corpus import SAMPLE_TOKENS
from latentia.topics import choice
from latentia.topics.codebook import number_of
from latentia.topics.measures.documents import MAX_CELL, best_examples, shortened, top_documents
from latentia.topics.measures.groups import columns_in, crossed
from latentia.topics.measures.health import Finding, paragraphs
from latentia.topics.measures.overview import Overview
from latentia.topics.measures.shares import Shares, shares_by
from latentia.topics.measures.words import Topics, frex_words, top_words
from latentia.topics.model import TopicModel
from latentia.views.tables import Block, Table

_TRAINING = ("n_documents", "n_tokens", "algorithm", "n_runs", "n_iter", "converged")


class Commands(TextFamily[TopicModel]):
    """The commands for topic models."""

    def describe(self, view: View) -> Summary:
        """Return the topics, or one of them, with any best documents and any faults."""
        fitted = self.model.fitted()
        if view.n_documents and fitted.has_shares and not fitted.examples:
            progress.remark("A model holds no documents. Give INPUT to read each topic's best.")
        examples = {k: best[: view.n_documents] for k, best in enumerate(fitted.examples.best)}
        return self._present(replace(self._overview(view), examples=examples), fitted.findings())

    def assess(self, path: Path | None, layout: Layout, view: View) -> Summary:
        """Describe one topic, or measure the topics in some documents."""
        if path is None:
            return self.describe(view)
        model = self.model
        corpus = self.read(path, layout).in_memory(SAMPLE_TOKENS)
        overview = self._overview(view)
        documents = model.lexicon.read(corpus, type(model).__name__)
        grouping = crossed(columns_in(documents, view.by, view.period)) if view.by else None
        inferred = model.infer(documents)
        measures = {"coherence": model.coherence(documents).array}
        if view.n_runs:
            measures["stability"] = model.stability(documents, view.n_runs, view.seed).array
        overview = replace(overview, shares=inferred.topics.shares, measures=measures)
        best: Sequence[dict[str, Any]] = []
        if overview.chosen is None:
            examples = {k: best_examples(inferred, k, view.n_documents) for k in overview.shown}
            overview = replace(overview, examples=examples)
        else:
            best = top_documents(inferred, overview.chosen, view.n_documents, view.whole)
        shares = shares_by(inferred, grouping) if grouping else None
        return self._present(overview, model.fitted().findings(inferred), best, shares)

    def _overview(self, view: View) -> Overview:
        chosen = None if view.topic is None else number_of(view.topic, self.model.topic_names_)
        overview = self.model.fitted().overview()
        return replace(overview, n_words=view.n_words, relevance=view.relevance, chosen=chosen)

    def _present(
        self,
        overview: Overview,
        findings: list[Finding],
        best: Sequence[dict[str, Any]] = (),
        shares: Shares | None = None,
    ) -> Summary:
        """Lay out topics, the ``best`` documents of a chosen one, shares by group, and faults."""
        record = _record(self.model, overview)
        blocks = overview.to_blocks()
        if overview.chosen is not None:
            findings = [finding for finding in findings if overview.chosen in finding.topics]
        record["health"] = list(map(asdict, findings))
        if best:
            record["topics"][0]["documents"] = list(best)
            blocks += chain.from_iterable(map(_in_full, best))
        if shares is not None:
            listed = overview.topics.kept if overview.chosen is None else [overview.chosen]
            record |= shares.to_dict()
            blocks += ["", shares.table(overview.topics.names, listed)]
            blocks += shares.beside(overview.shares, listed)
        return Summary(record, [*blocks, *paragraphs(findings)])

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write each document's topic weights."""
        model = self.model
        headings = model.fitted_topics().headings()
        return self._write_rows(
            path,
            layout,
            output,
            headings,
            lambda data: chain.from_iterable(model.infer_shards(data)),
        )

    def export(self, request: Export) -> Summary:
        """Write the topics' words, their shares by some columns, or pyLDAvis's arrays."""
        format = self._format_of(request)
        topics = self.model.fitted_topics()
        corpus = request.input and self.read(request.input, request.layout)
        if format == "pyldavis":
            arrays = json.dumps(self.model.to_pyldavis(corpus), default=np.ndarray.tolist)
            with replacing_packed(request.output, ".json") as stream:
                stream.write(arrays.encode())
        else:
            if request.view.by:
                shares = self.model.topic_shares(corpus, request.view.by, request.view.period)
                table = shares.to_wide_table(request.intervals)
            else:
                table = _word_table(topics, request.view)
            write_table(request.output, table.names, table.rows)
        n_topics = len(topics.names)
        progress.remark(f"Wrote {n_topics:,} topics to {request.output} ({format}).")
        return Summary({"output": str(request.output), "format": format, "n_topics": n_topics})

    def _format_of(self, request: Export) -> str:
        """Return the format to export, if the other arguments suit it."""
        if request.dim or request.format in ("word2vec", "word2vec-binary", "glove"):
            raise LatentiaError(f"{self.file}: holds no word vectors. Use infer, or show --json.")
        format = check_choice("The format", request.format or "csv", ("csv", "pyldavis"))
        needs = "pyldavis" if format == "pyldavis" else request.view.by and "--by"
        if needs and not request.input:
            raise LatentiaError(f"{needs} needs documents. Give INPUT after the model file.")
        if request.input and not needs:
            raise LatentiaError(
                "INPUT serves --by and pyldavis. For each document's topics, use infer."
            )
        return format


def _record(model: TopicModel, overview: Overview) -> dict[str, Any]:
    fitted = model.fitted()
    topics, lexicon, fit = fitted.topics, fitted.lexicon, fitted.record
    means = {name: float(each[topics.kept].mean()) for name, each in overview.measures.items()}
    training = {name: getattr(fit, name, None) for name in _TRAINING}
    return {
        "model": model.kind,
        "settings": model.settings(),
        "learned": {name: np.asarray(value).tolist() for name, value in fitted.learned.items()},
        "topics": overview.to_dicts(),
        "topic_choice": list(overview.trials),
        "topic_choice_grounds": choice.grounds(overview.trials, topics.n_fitted)
        if overview.trials
        else None,
        "quality": {"diversity": topics.diversity(), **means},
        "reading": {
            "tokenizer": lexicon.tokenizer,
            "text_column": lexicon.text_column,
            "n_stop_words": len(lexicon.stop.words),
            "keep_numbers": not lexicon.stop.numbers,
            **(fit.word_options if fit else {}),
        },
        "training": {"n_words": len(topics.words)}
        | {name: value for name, value in training.items() if value is not None},
    }


def _in_full(document: dict[str, Any]) -> list[Block]:
    cells = {name: cell for name, cell in document["columns"].items() if cell not in ("", None)}
    about = (f"{name}: {shortened(str(cell), MAX_CELL)}" for name, cell in cells.items())
    text, passage = document["text"], document["passage"]
    if text != passage:
        kind = "Its commonest words" if text is None else f"From {len(text):,} characters"
        passage = f"({kind}) {passage}"
    heading = "  ".join([f"[{document['id']}] {document['weight']:.1%}", *about])
    return ["", heading, *(" ".join(line.split()) for line in passage.splitlines() if line.strip())]


def _word_table(topics: Topics, view: View) -> Table:
    """List each topic's most relevant words, and beside each the FREX word of that rank."""
    rows = top_words(topics, view.n_words, view.relevance).records
    frex = chain.from_iterable(frex_words(topics, view.n_words))
    return Table.of(
        row | {"name": row["name"] or "", "frex_word": word}
        for row, word in zip(rows, frex, strict=True)
    )
