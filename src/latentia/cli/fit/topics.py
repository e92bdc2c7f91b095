"""``latentia fit``, for the topic models."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from latentia.cli import files, options, terminal
from latentia.cli.fit import common
from latentia.cli.options import of_model, of_words
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import draft_of

if TYPE_CHECKING:
    from latentia.text.corpus import AbstractCorpus
    from latentia.text.source import Source


def _counts(topics: str | None) -> tuple[int | None, str | list[int] | None]:
    """Return the number of topics, or else what to choose it from."""
    if topics is None or topics.lower() == "auto":
        return None, topics and "auto"
    try:
        counts = [int(count) for count in topics.split(",")]
    except ValueError:
        counts = [0]
    if min(counts) < 1:
        raise LatentiaError(
            f"--topics takes a number from 1, a list like 10,20,50 or auto, not {topics!r}."
        )
    return counts[0], counts if len(counts) > 1 else None


def _corpus(
    source: Source, output: Path, threads: int | None, client: Any, stack: ExitStack, **words: Any
) -> AbstractCorpus:
    """Read the input. A cluster tokenises text, to shards that last as long as ``stack``."""
    from latentia.text.reading import announced, read_source
    from latentia.text.source import COUNT_READERS

    if client is None or words["phrases"] or source.origin["format"] in ("shards", *COUNT_READERS):
        return announced(read_source(source, **words))
    return files.sharded(source, stack.enter_context(draft_of(output)), threads, client, **words)


def _note_words(corpus: AbstractCorpus) -> None:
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


@dataclass
class _Settings:
    """The model's settings, by their own names."""

    n_components: Annotated[
        str | None,
        of_model(
            "How many; 10,20,50 or auto chooses on held-out documents.",
            flag="--topics",
            show_default="20",
        ),
    ] = None
    seed_words: Annotated[
        Path | None, of_model("lda: a file with a line 'name: words' for each topic to steer.")
    ] = None
    max_iter: Annotated[int | None, of_model("The most passes over the corpus.", min=1)] = None
    tol: Annotated[
        float | None, of_model("Stop when a pass gains less than this per token; 0 never.", min=0)
    ] = None
    doc_topic_prior: Annotated[float | None, of_model("lda: fix α instead of learning it.")] = None
    topic_word_prior: Annotated[float | None, of_model("lda: fix β instead of learning it.")] = None
    smoothing: Annotated[
        float | None, of_model("All but lda: added to each word's count in each topic.", min=0)
    ] = None
    doc_smoothing: Annotated[
        float | None, of_model("plsa: added to each topic's count in each document.", min=0)
    ] = None


@dataclass
class _Words:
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


@options.grouped("triple")
def fit(
    context: typer.Context,
    input: options.Input,
    output: options.Output,
    resume: options.Resume = False,
    *,
    settings: _Settings,
    words: _Words,
    layout: options.Reading,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Fit the topic model that the subcommand names."""
    from latentia.evaluation.choosing import choose_topics
    from latentia.text.source import Source
    from latentia.topics.lda.seeds import read_seed_words
    from latentia.topics.model import TopicModel

    seeds = settings.seed_words
    checkpoint = common.checkpoint_for(output, input, words.stop_words, layout.vocabulary, seeds)
    n_topics, choices = _counts(settings.n_components)
    parsed = {"n_components": n_topics, "seed_words": seeds and read_seed_words(seeds)}
    model = common.configured(context, TopicModel, vars(settings) | parsed, seed, threads)
    with ExitStack() as stack:
        corpus = _corpus(Source(input, layout), output, threads, scheduler, stack, **vars(words))
        _note_words(corpus)
        run = partial(choose_topics, model, topics=choices) if choices else model.fit
        with common.timed():
            model = run(corpus, checkpoint=checkpoint, resume=resume, client=scheduler)
    if not getattr(model, "converged_", True) and settings.tol != 0:
        terminal.note(f"Warning: not converged after {model.n_iter_} iterations. Raise --max-iter.")
    common.deliver(model, output, json, checkpoint)
