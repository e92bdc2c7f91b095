"""The commands' dealings with their input and output files."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from latentia.cli.terminal import note
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable
from latentia.text.corpus import Corpus
from latentia.text.lexicon import as_input
from latentia.text.reading import Source, described
from latentia.text.shards.corpus import ShardedCorpus


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that would replace an input."""
    check_writable(output)
    if output.is_file() and any(
        path and path.exists() and output.samefile(path) for path in inputs
    ):
        raise LatentiaError(f"{output}: is also an input, and would be lost. Choose another name.")


def note_source(corpus: Corpus | ShardedCorpus) -> None:
    """Say what was read."""
    origin = corpus._origin
    name = "standard input" if origin["path"] == "-" else origin["path"]
    note(f"Read {len(corpus):,} documents from {name} ({described(origin)}).")


def sharded(
    source: Source, folder: Path, threads: int | None, client: Any, **options: Any
) -> ShardedCorpus:
    """Tokenise a source to a new folder, say what was read, and open it with some word options."""
    from latentia.core.compute.executor import executor_for
    from latentia.core.compute.threads import ThreadPool
    from latentia.text.shards.writing import write_shards

    with ThreadPool(threads) as workers, executor_for(client, workers) as pool:
        write_shards(source, folder, options["tokenizer"], options["language"], pool)
    corpus = ShardedCorpus(folder, **options)
    corpus._origin = source.origin
    note_source(corpus)
    return corpus


def note_words(corpus: Corpus | ShardedCorpus) -> None:
    """Say what a fit will use of a corpus, and what is left out."""
    from latentia.text.stop_words import missed_language
    from latentia.text.tokenizer import unsegmented

    statistics = corpus.term_statistics()
    frequencies = dict(zip(statistics.words, statistics.totals.tolist(), strict=True))
    stopped = sum(count for word, count in frequencies.items() if word in corpus._stop)
    kept = statistics.totals[corpus._chosen].sum()
    limited = max(0, statistics.totals.sum() - stopped - kept)
    note(
        f"Kept {kept:,.0f} tokens of {len(corpus.vocabulary):,} words. Left out "
        f"{stopped:,.0f} stop words and numbers, and {limited:,.0f} tokens by frequency."
    )
    empty = corpus.counts.sum(axis=1) == 0 if isinstance(corpus, Corpus) else statistics.lengths[:1]
    if n_empty := int(empty.sum()):
        note(f"Documents with no words: {n_empty:,}.")
    if corpus._word_options().get("phrases"):
        note(f"Phrases joined into single words: {sum(map(len, corpus._phrases)):,}.")
    if corpus._tokenizer == "unicode" and (advice := unsegmented(frequencies)):
        note(advice)
    elif corpus._stop.words and (language := missed_language(frequencies, corpus._stop)):
        note(f"Many of the words kept are stop words in {language!r}. Try --language {language}.")


def read_as(model: Any, source: Source) -> Corpus | ShardedCorpus:
    """Read new documents as the model's own were read."""
    source = replace(source, default_column=model._lexicon.text_column)
    corpus = source.read(tokenizer=model._lexicon.tokenizer, language="none")
    note_source(corpus)
    return corpus


def read_for(model: Any, source: Source) -> tuple[Any, dict[str, int]]:
    """Read new documents for a model, and count the words it knows."""
    corpus: Any = read_as(model, source)
    tally = Counter[str]()
    try:
        if model._family == "sentences":
            corpus = as_input(corpus)
            read = model._read(corpus)
            n_empty = int((read.lengths == 1).sum())
            tally.update(n_empty=n_empty, n_tokens=len(read.ids), n_unknown=read.n_unknown)
            line = "With their end marks they have {n_tokens:,} tokens, {n_unknown:,} unknown."
        else:
            for bag in model._lexicon.bags(corpus, type(model).__name__)():
                lengths = bag.counts.sum(axis=1)
                tally.update(n_empty=int((lengths == 0).sum()), n_tokens=round(lengths.sum()))
                tally.update(n_unknown=bag.n_unknown, n_stop_words=bag.n_stop_words)
            line = (
                "The model knows {n_tokens:,} tokens. Left out {n_unknown:,} unknown words, and "
                "{n_stop_words:,} stop words and numbers."
            )
    except LatentiaError as error:
        raise LatentiaError(f"{source.path}: {error}") from error
    note(line.format(**tally))
    return corpus, dict(tally)
