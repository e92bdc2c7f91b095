"""The options that make words of a text, and what a fit says of them."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latentia.cli import files, options, terminal
from latentia.cli.options import of_words
from latentia.core.storage.atomic import draft_of

if TYPE_CHECKING:
    from latentia.text.corpus import AbstractCorpus
    from latentia.text.source import Source


@dataclass
class Words:
    """The options of :class:`latentia.Corpus`."""

    tokenizer: options.Tokenizer = None
    language: options.Language = None
    stop_words: Annotated[Path | None, of_words("A file of more words to drop.")] = None
    keep_numbers: Annotated[
        bool, Option("--keep-numbers", help="Count numbers as words.", rich_help_panel="Words")
    ] = False
    min_count: Annotated[int, of_words("Drop words that occur fewer times.", min=1)] = 1
    max_share: Annotated[
        float, of_words("Drop words found in more than this share of documents.", min=0, max=1)
    ] = 1.0
    max_words: options.MaxWords = None
    phrases: Annotated[
        bool, Option("--phrases", help="Join frequent phrases.", rich_help_panel="Words")
    ] = False


def corpus_of(
    source: Source, output: Path, threads: int | None, client: Any, stack: ExitStack, **words: Any
) -> AbstractCorpus:
    """Read the input. A cluster tokenises text, to shards that last as long as ``stack``."""
    from latentia.text.reading import announced, read_source
    from latentia.text.source import COUNT_READERS

    if client is None or words["phrases"] or source.origin["format"] in ("shards", *COUNT_READERS):
        return announced(read_source(source, **words))
    return files.sharded(source, stack.enter_context(draft_of(output)), threads, client, **words)


def note_words(corpus: AbstractCorpus) -> None:
    """Say what a fit will use of a corpus, and what is left out."""
    from latentia.text.corpus import Corpus
    from latentia.text.stop_words import missed_language
    from latentia.text.tokenizer import unsegmented

    statistics = corpus.term_statistics()
    frequencies = dict(zip(statistics.words, statistics.totals.tolist(), strict=True))
    stopped = sum(count for word, count in frequencies.items() if word in corpus.stop_list)
    kept = statistics.totals[corpus.kept].sum()
    limited = max(0, statistics.totals.sum() - stopped - kept)
    terminal.note(
        f"Kept {kept:,.0f} tokens of {len(corpus.vocabulary):,} words. Left out "
        f"{stopped:,.0f} stop words and numbers, and {limited:,.0f} tokens by frequency."
    )
    empty = corpus.counts.sum(axis=1) == 0 if isinstance(corpus, Corpus) else statistics.lengths[:1]
    if n_empty := int(empty.sum()):
        terminal.note(f"Documents with no words: {n_empty:,}.")
    if corpus.word_options().get("phrases"):
        terminal.note(f"Phrases joined into single words: {sum(map(len, corpus.phrases)):,}.")
    if corpus.tokenizer == "unicode" and (advice := unsegmented(frequencies)):
        terminal.note(advice)
    elif corpus.stop_list.words and (language := missed_language(frequencies, corpus.stop_list)):
        terminal.note(
            f"Many of the words kept are stop words in {language!r}. Try --language {language}."
        )
