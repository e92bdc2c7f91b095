"""``latentia infer``."""

from __future__ import annotations

from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import options, terminal
from latentia.cli.fit import common
from latentia.matrices import tables


def infer(
    file: options.ModelFile,
    input: options.Input,
    output: Annotated[
        Path, Option("--output", "-o", help="The table to write: CSV, or .tsv or .jsonl.")
    ],
    format: options.Format = None,
    column: options.Column = None,
    triple: options.Triple = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    threads: options.Threads = None,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Write topic weights, latent means, mean vectors or predictions beside the input's columns."""
    from latentia.cli.files import check_output, read_for
    from latentia.core.errors import LatentiaError
    from latentia.io.writing import write_table
    from latentia.loading import load
    from latentia.text.documents import distinct_names
    from latentia.text.reading import Source

    check_output(output, file, input, vocabulary)
    model = load(file)
    if model._family == "matrices":
        tables.infer(
            model, tables.read(input, format, encoding, triple, sheet, model), output, json
        )
        return
    if not hasattr(model, "transform"):
        raise LatentiaError(
            f"{file}: this model has no latent to infer. Fit a vae or a topic model."
        )
    common.set_known(model, n_jobs=threads, device=device)
    corpus, tally = read_for(model, Source(input, format, column, encoding, vocabulary, sheet))
    names, topics = list(model.get_feature_names_out()), model._family == "topics"
    values = (
        chain.from_iterable(model._weights_by_shard(corpus)) if topics else model.transform(corpus)
    )
    # Where an input column is named like one of ours, it is the one that gets a number.
    carried = distinct_names([*names, "id", *corpus._column_names])[len(names) :]
    rows = ([*label, *row.tolist()] for label, row in zip(corpus._labels(), values, strict=True))
    write_table(output, [*carried, *names], rows)

    if tally["n_empty"]:
        terminal.note(f"Documents with no known word: {tally['n_empty']:,}. They keep their rows.")
    terminal.note(f"Wrote {len(corpus):,} rows to {output}.")
    if json:
        terminal.print_json({"output": str(output), "n_documents": len(corpus)} | tally)
