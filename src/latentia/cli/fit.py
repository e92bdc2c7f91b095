"""``latentia fit``."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from latentia.cli import options, terminal

app = typer.Typer(no_args_is_help=True, help="Fit a model to documents, and save it.")

_WORDS, _MODEL = "Words", "Model"
_TOPIC_MODELS = {
    "lda": "Latent Dirichlet allocation: each document mixes topics. The usual choice.",
    "plsa": "pLSA: topics with no prior, scored by document completion.",
    "mixture": "A mixture of unigrams: one topic a document, with an exact likelihood.",
    "unigram": "The baseline: one distribution over words.",
}


def _words(help: str, **more: Any) -> Any:
    return Option(help=help, rich_help_panel=_WORDS, **more)


def _model(help: str, **more: Any) -> Any:
    return Option(help=help, rich_help_panel=_MODEL, **more)


def fit_topics(
    context: typer.Context,
    input: options.Input,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    topics: Annotated[int | None, _model("How many topics.", min=1, show_default="20")] = None,
    max_iter: Annotated[int | None, _model("The most passes over the corpus.", min=1)] = None,
    tol: Annotated[
        float | None, _model("Stop when a pass gains less than this per token; 0 never.", min=0)
    ] = None,
    doc_topic_prior: Annotated[float | None, _model("lda: fix α instead of learning it.")] = None,
    topic_word_prior: Annotated[float | None, _model("lda: fix β instead of learning it.")] = None,
    smoothing: Annotated[
        float | None, _model("All but lda: added to each word's count in each topic.", min=0)
    ] = None,
    doc_smoothing: Annotated[
        float | None, _model("plsa: added to each topic's count in each document.", min=0)
    ] = None,
    tokenizer: Annotated[
        str | None,
        _words("unicode, or whitespace to change and drop nothing.", show_default="unicode"),
    ] = None,
    language: Annotated[
        str | None, _words("Whose stop words to drop: de, or de,en, or none.", show_default="en")
    ] = None,
    stop_words: Annotated[Path | None, _words("A file of more words to drop.")] = None,
    keep_numbers: Annotated[
        bool, Option("--keep-numbers", help="Count numbers as words.", rich_help_panel=_WORDS)
    ] = False,
    min_count: Annotated[int, _words("Drop words that occur fewer times.", min=1)] = 1,
    max_share: Annotated[
        float, _words("Drop words found in more than this share of documents.", min=0, max=1)
    ] = 1.0,
    max_words: Annotated[int | None, _words("Keep only the most frequent words.", min=1)] = None,
    format: options.Format = None,
    column: options.Column = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Fit the topic model that the subcommand names."""
    from latentia.cli import files, show
    from latentia.loading import model_class
    from latentia.text.reading import Source

    files.check_output(output, input, stop_words, vocabulary)
    kind = str(context.info_name)
    model = model_class(kind)()
    settings = {
        "n_components": topics,
        "max_iter": max_iter,
        "tol": tol,
        "doc_topic_prior": doc_topic_prior,
        "topic_word_prior": topic_word_prior,
        "smoothing": smoothing,
        "doc_smoothing": doc_smoothing,
    }
    for name, value in (settings | {"random_state": seed, "n_jobs": threads}).items():
        if value is not None and name in model.get_params():
            model.set_params(**{name: value})
        elif value is not None and name in settings:
            flag = "topics" if name == "n_components" else name.replace("_", "-")
            terminal.note(f"Warning: {kind} has no use for --{flag}, so it is ignored.")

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
    start = time.perf_counter()
    model.fit(corpus)
    terminal.note(f"Fitted in {time.perf_counter() - start:.1f} s.")
    if not getattr(model, "converged_", True) and model.tol:
        terminal.note(f"Warning: still improving after {model.n_iter_} passes. Raise --max-iter.")
    model.save(output)
    terminal.note(f"Saved {output}.")
    description = show.describe(model, n_words=10, n_documents=3 if json else 0)
    (terminal.say_json if json else show.say_topics)(description)


for _name, _help in _TOPIC_MODELS.items():
    app.command(_name, help=_help)(fit_topics)
