"""The options that make words of a text, and what a fit says of them."""

from __future__ import annotations

import shlex
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latentia.cli import options, terminal
from latentia.cli.options import of_words
from latentia.core.storage.atomic import draft_of

if TYPE_CHECKING:
    from latentia.text.corpus import AbstractCorpus
    from latentia.text.reading.source import Source
    from latentia.text.shards.corpus import ShardedCorpus
    from latentia.text.words.statistics import TermStatistics

_N_NAMED = 12  # words, which about fill a line


def _switch(flag: str, help: str) -> Any:
    return Option(flag, help=help, rich_help_panel="Words")


Phrases = Annotated[bool, _switch("--phrases", "Join frequent phrases.")]
Passages = Annotated[
    int | None, of_words("Cut documents at sentence ends, to about N words.", min=1, metavar="N")
]
DropDuplicates = Annotated[bool, _switch("--drop-duplicates", "Keep one of repeated documents.")]


@dataclass
class Words:
    """The options of :class:`latentia.Corpus`."""

    tokenizer: options.Tokenizer = None
    language: options.Language = None
    stop_words: Annotated[
        str | None, of_words("More to drop: a file, or such as 'said,http*,kind regards'.")
    ] = None
    keep_words: Annotated[
        str | None, of_words("Words and phrases that count: a file, or such as 'not,no,new york'.")
    ] = None
    keep_numbers: Annotated[bool, _switch("--keep-numbers", "Count numbers as words.")] = False
    min_count: Annotated[int, of_words("Drop words that occur fewer times.", min=1)] = 1
    max_share: Annotated[
        float, of_words("Drop words found in more than this share of documents.", min=0, max=1)
    ] = 1.0
    max_words: options.MaxWords = None
    phrases: Phrases = False
    stem: Annotated[bool, _switch("--stem", "Count a word's forms as one.")] = False
    passages: Passages = None
    drop_duplicates: DropDuplicates = False


def corpus_of(
    source: Source,
    output: Path,
    threads: int | None,
    client: Any,
    stack: ExitStack,
    resumed: Path | None = None,
    **words: Any,
) -> AbstractCorpus:
    """Read the input, by the rules of the checkpoint that is ``resumed`` if there is one.

    A cluster tokenises text, to shards that last as long as ``stack``.
    """
    from latentia.text.loading import announced, read_source
    from latentia.text.reading.source import COUNT_READERS
    from latentia.text.resuming import resumed_options
    from latentia.text.words.options import WordOptions

    is_text = source.origin["format"] not in ("shards", *COUNT_READERS)
    with resumed_options(resumed, WordOptions.of(**words)) as chosen:
        if client is None or not is_text or chosen.drop_duplicates or chosen.passages:
            return announced(read_source(source, **vars(chosen)))
        folder = stack.enter_context(draft_of(output))
        return sharded(source, folder, threads, client, {}, **vars(chosen))


def sharded(
    source: Source,
    folder: Path,
    threads: int | None,
    client: Any,
    shape: dict[str, Any],
    **words: Any,
) -> ShardedCorpus:
    """Tokenise a source to a new folder, say what was read, and open it with some word options."""
    from latentia.core.compute.executor import executor_for
    from latentia.core.compute.threads import ThreadPool
    from latentia.io.types.rules import CellRules
    from latentia.text.loading import announced
    from latentia.text.shards.corpus import ShardedCorpus
    from latentia.text.shards.writing import write_shards

    rules = CellRules.of(source.layout)
    tokenizer, language = words["tokenizer"], words["language"]
    with ThreadPool(threads) as workers, executor_for(client, workers) as executor:
        write_shards(source, folder, tokenizer, language, executor, rules, **shape)
    corpus = ShardedCorpus(folder, **words)
    corpus.origin = source.origin | rules.stored()
    return announced(corpus)


def _note_duplicates(corpus: AbstractCorpus) -> None:
    from latentia.text.shards.corpus import ShardedCorpus

    if isinstance(corpus, ShardedCorpus):
        found, n_seen = corpus.first_duplicates()
        where = f" among the first {n_seen:,}" if n_seen < len(corpus) else ""
    else:
        found = corpus.in_memory().duplicates()
        where = ""
    if found.n_exact or found.n_near:
        rows = "Passages" if "passages" in corpus.extras else "Documents"
        remedy = "" if "drop_duplicates" in corpus.extras else " See --drop-duplicates."
        terminal.note(
            f"{rows} that repeat an earlier one{where}: {found.n_exact:,} exactly and "
            f"{found.n_near:,} nearly.{remedy}"
        )


def _note_dropped(corpus: AbstractCorpus, statistics: TermStatistics) -> None:
    """Name the commonest words that were left out, and those that might be."""
    is_dropped = (corpus.term_columns() < 0) & (statistics.totals > 0)
    commonest = (-statistics.totals * is_dropped).argsort(kind="stable")[:_N_NAMED]
    if dropped := [corpus.terms[term] for term in commonest if is_dropped[term]]:
        terminal.note(f"The commonest words left out: {', '.join(dropped)}. See --keep-words.")
    # A comma inside a word would divide the list, and a slash would make it a path.
    general = [word for word in corpus.general_words() if not {*word} & {*',;/\\*"'}][:_N_NAMED]
    if general:
        listed = shlex.quote(",".join(general) + "," * (len(general) == 1))
        terminal.note(
            f"Some frequent words hardly tell documents apart. To drop them: --stop-words {listed}"
        )


def note_words(corpus: AbstractCorpus) -> None:
    """Say what a fit will use of a corpus, and what is left out."""
    from latentia.text.corpus import Corpus
    from latentia.text.words.standard.korean import is_korean
    from latentia.text.words.stop_words import missed_language
    from latentia.text.words.tokenizer import STANDARD, forerunner, unsegmented

    statistics = corpus.term_statistics()
    frequencies = dict(zip(statistics.words, statistics.totals.tolist(), strict=True))
    stopped = statistics.totals[corpus.stop_list.among(statistics.words)].sum()
    kept = statistics.totals[corpus.kept].sum()
    limited = max(0, statistics.totals.sum() - stopped - kept)
    terminal.note(
        f"Kept {kept:,.0f} tokens of {len(corpus.vocabulary):,} words. Left out "
        f"{stopped:,.0f} stop words and numbers, and {limited:,.0f} tokens by frequency."
    )
    if corpus.named:
        _note_dropped(corpus, statistics)
    empty = corpus.counts.sum(axis=1) == 0 if isinstance(corpus, Corpus) else statistics.lengths[:1]
    if n_empty := int(empty.sum()):
        terminal.note(f"Documents with no words: {n_empty:,}.")
    if isinstance(corpus, Corpus) and corpus.owners is not None:
        n_documents = len(set(corpus.owners.tolist()))
        terminal.note(f"Cut {n_documents:,} documents into {len(corpus):,} passages.")
    _note_duplicates(corpus)
    if corpus.stemmer:
        n_spellings = (corpus.term_columns() >= 0).sum()
        terminal.note(f"Stemming made {len(corpus.kept):,} words of {n_spellings:,} spellings.")
    if corpus.word_options().get("phrases"):
        terminal.note(f"Phrases joined into single words: {sum(map(len, corpus.phrases)):,}.")
    if forerunner(corpus.tokenizer) == "unicode" and (advice := unsegmented(frequencies)):
        terminal.note(advice)
    elif corpus.tokenizer == STANDARD and is_korean(frequencies):
        terminal.note("Much of the text is Korean, whose nouns carry particles. Try --language ko.")
    elif corpus.stop_list.words and (language := missed_language(frequencies, corpus.stop_list)):
        terminal.note(
            f"Many of the words kept are stop words in {language!r}. Try --language {language}."
        )
