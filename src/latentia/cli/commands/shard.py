"""``latentia shard``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import options, terminal
from latentia.cli.fit.words import DropDuplicates, Passages, sharded
from latentia.cli.summary import Summary


@options.grouped("triple")
def shard(
    input: options.Input,
    output: Annotated[Path, Option("--output", "-o", help="The folder to make.")],
    tokenizer: options.Tokenizer = None,
    language: options.Language = None,
    passages: Passages = None,
    drop_duplicates: DropDuplicates = False,
    *,
    layout: options.Reading,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Tokenise a corpus of any size to a folder, which other commands then take as INPUT."""
    from latentia.text.reading.source import Source

    words = {"tokenizer": tokenizer, "language": language}
    shape = {"passages": passages, "drop_duplicates": drop_duplicates}
    corpus = sharded(Source(input, layout), output, threads, scheduler, shape, **words)
    n_tokens, n_shards = round(corpus.term_statistics().totals.sum()), len(corpus.shards)
    terminal.note(f"Wrote {n_tokens:,} tokens to {output}, in {n_shards:,} shards.")
    sizes = {"n_documents": len(corpus), "n_tokens": n_tokens, "n_shards": n_shards}
    terminal.present(Summary({"output": str(output)} | sizes), json)
