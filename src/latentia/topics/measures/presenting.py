"""What the commands ask of a topic model: to describe, assess, report on and export its topics."""

import json
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from latentia.core import progress, validation
from latentia.core.arrays import Floats
from latentia.core.display import Summary
from latentia.core.errors import LatentiaError
from latentia.core.interface import Export, View
from latentia.io.tables import distinct_names
from latentia.io.writing.names import replacing_packed
from latentia.io.writing.tables import write_table
from latentia.text.lexicon import as_input
from latentia.text.shards.corpus import SAMPLE_TOKENS
from latentia.topics.codebook import number_of
from latentia.topics.measures import description, reporting
from latentia.topics.measures.analysis import TopicAnalysis
from latentia.topics.measures.groups import columns_in, crossed
from latentia.views.page import Basis, Page


class TopicPresentation(TopicAnalysis):
    """The part of a topic model that the commands print and write."""

    #: The fitted attributes that ``show`` lists.
    _learned: ClassVar[tuple[str, ...]] = ()

    def _record(self, view: View) -> dict[str, Any]:
        topics, entries = self.fitted_topics(), self._entries()
        record = description.record_of(topics, self.lexicon, self._summary, self._examples, view)
        shares = self._measured_shares()
        for k, topic in enumerate(record["topics"]):
            topic["share"] = None if shares is None else float(shares[k])
            topic["sources"] = entries[k]["sources"]
        present = (name for name in self._learned if name in vars(self))
        learned = {name: np.asarray(getattr(self, name)).tolist() for name in present}
        return {"model": self.kind, "settings": self.settings(), "learned": learned} | record

    def _chosen(self, view: View) -> int | None:
        return None if view.topic is None else number_of(view.topic, self.topic_names_)

    def describe(self, view: View) -> Summary:
        """Return the topics, or one of them, with any best documents and any faults."""
        if view.n_documents and self.was_fitted() and not self._examples:
            progress.remark("A model holds no documents. Give INPUT to read each topic's best.")
        record = self._record(view) | {"health": list(self.health())}
        return description.summary_of(record, self._chosen(view))

    def assess(self, data: Any, view: View, n_runs: int | None, seed: int) -> Summary:
        """Describe the topics in some documents: the best ones, coherence, shares and stability."""
        record, chosen, corpus = (
            self._record(view),
            self._chosen(view),
            data.in_memory(SAMPLE_TOKENS),
        )
        grouping = view.by and crossed(columns_in(corpus, None, view.by, view.period))
        documents = self._weighed(corpus)
        record["health"] = self._findings(documents)
        for k, topic in enumerate(record["topics"]):
            topic["share"] = float(documents.topics.shares[k])
            if chosen is None:
                topic["documents"] = documents.examples(k, view.n_documents)
            elif k == chosen:
                topic["documents"] = documents.top(k, view.n_documents, view.whole)
        measures = {"coherence": self.coherence(corpus)}
        if n_runs:
            measures["stability"] = self.stability(corpus, n_runs, seed)
        for name, values in measures.items():
            record["quality"][name] = float(values[documents.topics.kept].mean())
            for topic, value in zip(record["topics"], values.tolist(), strict=True):
                topic[name] = value
        shares = None if grouping is None else documents.shares(grouping)
        return description.summary_of(record, chosen, shares)

    def report(self, data: Any, view: View) -> Page:
        """Return the report. Documents add coherence, search and shares by label."""
        documents = None if data is None else self._weighed(data)
        topics = self.fitted_topics() if documents is None else documents.topics
        seen, lexicon = self._summary, self.lexicon
        health = self._findings(documents, with_ids=view.text != "none")
        page = reporting.page_of(topics, lexicon, seen, self._n_fitted(), health)
        if documents is None:
            reporting.add_examples(page, topics, self._examples, lexicon, view.text)
        else:
            basis = self._basis(documents.data, documents.counts) or Basis.UNKNOWN
            coherence = self.coherence(documents.data)
            reporting.add_documents(page, documents, lexicon, coherence, basis, view)
        return page

    def basis_of(self, data: Any) -> Basis | None:
        """Return how far some documents are those of the fit, or None if there is no sign of it."""
        data = as_input(data, self.lexicon)
        return self._basis(data, self._bag(data).counts)

    def _copied(self) -> list[int]:
        """Return the named topics whose columns are numbered, and so come again under the name."""
        names = self.topic_names_
        return [] if self._codebook else [k for k, name in enumerate(names) if name]

    def _row_names(self) -> list[str]:
        headings = self.fitted_topics().headings()
        return distinct_names(
            [*self.get_feature_names_out(), *(headings[k] for k in self._copied())]
        )

    def _with_copies(self, rows: Floats) -> Iterable[Floats]:
        return np.hstack([rows, rows[:, self._copied()]])

    def export_as(self, request: Export, read: Any) -> Summary:
        """Write the topics' words, their shares by some columns, or pyLDAvis's arrays."""
        output, view, format = request.output, request.view, request.format
        if request.dim or format in ("word2vec", "word2vec-binary", "glove"):
            raise LatentiaError(
                f"{request.file}: holds no word vectors. Use infer, or show --json."
            )
        format = validation.check_choice("The format", format or "csv", ("csv", "pyldavis"))
        needs = "pyldavis" if format == "pyldavis" else view.by and "--by"
        if needs and not request.input:
            raise LatentiaError(f"{needs} needs documents. Give INPUT after the model file.")
        if request.input and not needs:
            raise LatentiaError(
                "INPUT serves --by and pyldavis. For each document's topics, use infer."
            )
        corpus = request.input and read(request.input, request.layout)
        if format == "pyldavis":
            arrays = json.dumps(self.to_pyldavis(corpus), default=np.ndarray.tolist)
            with replacing_packed(output, ".json") as stream:
                stream.write(arrays.encode())
        else:
            write_table(
                output, *(self._share_rows(corpus, request) if view.by else self._word_rows(view))
            )
        progress.remark(f"Wrote {len(self.topic_word_):,} topics to {output} ({format}).")
        return Summary({"output": str(output), "format": format, "n_topics": len(self.topic_word_)})

    def _share_rows(self, corpus: Any, request: Export) -> tuple[list[str], Iterable[list[Any]]]:
        table, copied = self._shares(corpus, request.view.by, request.view.period), self._copied()
        names = [*table.grouping.names, "n_documents", "n_tokens", *self._row_names()]
        ends = ("lower", "upper") * request.intervals
        names += [f"{name}_{end}" for name in self.get_feature_names_out() for end in ends]
        rows = (
            [*row, *(row[k - len(self.topic_word_)] for k in copied), *bounds * bool(ends)]
            for row, bounds in zip(table.rows(), table.bounds(), strict=True)
        )
        return distinct_names(names), rows

    def _word_rows(self, view: View) -> tuple[list[str], Iterable[list[Any]]]:
        """List each topic's most relevant words, and beside each the FREX word of that rank."""
        topics = self.fitted_topics()
        rows = list(topics.word_rows(*topics.ranked(view.n_words, view.relevance), "relevance"))
        for row, word in zip(rows, topics.frex(view.n_words)[0].ravel(), strict=True):
            row |= {"name": row["name"] or "", "frex_word": topics.words[word]}
        return list(rows[0]), (list(row.values()) for row in rows)
