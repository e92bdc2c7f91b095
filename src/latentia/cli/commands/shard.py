"""``latentia shard``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import options, terminal


def shard(
    input: options.Input,
    output: Annotated[Path, Option("--output", "-o", help="The folder to make.")],
    tokenizer: options.Tokenizer = None,
    language: options.Language = None,
    format: options.Format = None,
    column: options.Column = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Tokenise a corpus of any size to a folder, which other commands then take as INPUT."""
    from latentia.cli.files import sharded
    from latentia.text.reading import Source

    source = Source(input, format, column, encoding, vocabulary, sheet)
    corpus = sharded(source, output, threads, scheduler, tokenizer=tokenizer, language=language)
    n_tokens, n_shards = round(corpus.term_statistics().totals.sum()), len(corpus._shards)
    terminal.note(f"Wrote {n_tokens:,} tokens to {output}, in {n_shards:,} shards.")
    if json:
        sizes = {"n_documents": len(corpus), "n_tokens": n_tokens, "n_shards": n_shards}
        terminal.print_json({"output": str(output)} | sizes)
