"""``latentia fit``, for the topic models."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from latentia.cli import fitting, options, terminal
from latentia.cli.options import of_model, of_words

KINDS = {
    "lda": "Latent Dirichlet allocation: each document mixes topics. The usual choice.",
    "plsa": "pLSA: topics with no prior, scored by document completion.",
    "mixture": "A mixture of unigrams: one topic a document, with an exact likelihood.",
    "unigram": "The baseline: one distribution over words.",
}


def fit(
    context: typer.Context,
    input: options.Input,
    output: options.Output,
    topics: Annotated[int | None, of_model("How many topics.", min=1, show_default="20")] = None,
    max_iter: Annotated[int | None, of_model("The most passes over the corpus.", min=1)] = None,
    tol: Annotated[
        float | None, of_model("Stop when a pass gains less than this per token; 0 never.", min=0)
    ] = None,
    doc_topic_prior: Annotated[float | None, of_model("lda: fix α instead of learning it.")] = None,
    topic_word_prior: Annotated[
        float | None, of_model("lda: fix β instead of learning it.")
    ] = None,
    smoothing: Annotated[
        float | None, of_model("All but lda: added to each word's count in each topic.", min=0)
    ] = None,
    doc_smoothing: Annotated[
        float | None, of_model("plsa: added to each topic's count in each document.", min=0)
    ] = None,
    tokenizer: options.Tokenizer = None,
    language: Annotated[
        str | None, of_words("Whose stop words to drop: de, or de,en, or none.", show_default="en")
    ] = None,
    stop_words: Annotated[Path | None, of_words("A file of more words to drop.")] = None,
    keep_numbers: Annotated[
        bool, Option("--keep-numbers", help="Count numbers as words.", rich_help_panel="Words")
    ] = False,
    min_count: Annotated[int, of_words("Drop words that occur fewer times.", min=1)] = 1,
    max_share: Annotated[
        float, of_words("Drop words found in more than this share of documents.", min=0, max=1)
    ] = 1.0,
    max_words: options.MaxWords = None,
    format: options.Format = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Fit the topic model that the subcommand names."""
    from latentia.cli import files
    from latentia.text.reading import Source

    files.check_output(output, input, stop_words, vocabulary)
    settings = {
        "n_components": topics,
        "max_iter": max_iter,
        "tol": tol,
        "doc_topic_prior": doc_topic_prior,
        "topic_word_prior": topic_word_prior,
        "smoothing": smoothing,
        "doc_smoothing": doc_smoothing,
    }
    model = fitting.configured(context, settings, random_state=seed, n_jobs=threads)
    corpus = Source(input, format, column, encoding, vocabulary).read(
        tokenizer=tokenizer,
        language=language,
        stop_words=stop_words,
        keep_numbers=keep_numbers,
        min_count=min_count,
        max_share=max_share,
        max_words=max_words,
    )
    files.note_words(corpus)
    fitting.fit(model, corpus)
    if not getattr(model, "converged_", True) and model.tol:
        terminal.note(f"Warning: still improving after {model.n_iter_} passes. Raise --max-iter.")
    fitting.deliver(model, output, json)
