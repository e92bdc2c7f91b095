"""``latentia infer``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import options, terminal


def infer(
    file: options.ModelFile,
    input: options.Input,
    output: Annotated[
        Path, Option("--output", "-o", help="The table to write: CSV, or .tsv or .jsonl.")
    ],
    format: options.Format = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Write each document's topic weights, beside its id and its other columns."""
    from latentia.cli.files import check_output, read_for
    from latentia.cli.tables import write_table
    from latentia.loading import load
    from latentia.text.documents import distinct_names
    from latentia.text.reading import Source

    check_output(output, file, input, vocabulary)
    model = load(file)
    corpus, bag = read_for(model, Source(input, format, column, encoding, vocabulary))
    weights = model._weights(bag.counts, threads)
    topics = list(model.get_feature_names_out())
    # Where an input column is named like one of ours, it is the one that gets a number.
    carried = distinct_names([*topics, "id", *corpus.columns])[len(topics) :]
    labels = zip(corpus.ids, *corpus.columns.values(), strict=True)
    rows = ([*label, *row.tolist()] for label, row in zip(labels, weights, strict=True))
    write_table(output, [*carried, *topics], rows)

    if n_empty := int((bag.counts.sum(axis=1) == 0).sum()):
        terminal.note(f"Documents with no known word: {n_empty:,}. Their rows hold the prior.")
    terminal.note(f"Wrote {len(corpus):,} rows to {output}.")
    if json:
        terminal.say_json(
            {
                "output": str(output),
                "n_documents": len(corpus),
                "n_empty": n_empty,
                "n_tokens": round(bag.counts.sum()),
                "n_unknown": bag.n_unknown,
                "n_stop_words": bag.n_stop_words,
            }
        )
