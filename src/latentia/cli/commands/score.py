"""``latentia score``."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from latentia.cli import options, queries, terminal
from latentia.matrices import tables

_MEANING = {
    "exact": "exact",
    "lower_bound": "a lower bound on the likelihood, so an upper bound on the perplexity",
    "upper_bound": "an upper bound on the likelihood, so a lower bound on the perplexity",
    "not_a_bound": "not a bound, and not a probability: do not compare models by it",
}


def score(
    file: options.ModelFile,
    input: options.Input,
    method: options.Method = "auto",
    open_vocabulary: options.OpenVocabulary = False,
    training: options.Training = None,
    samples: Annotated[
        int | None, Option(min=1, show_default="512 or 50", help="Particles or importance samples.")
    ] = None,
    refine_steps: Annotated[
        int, Option(min=0, help="vae: first fit q to each sentence, which tightens the bound.")
    ] = 0,
    format: options.Format = None,
    column: options.Column = None,
    triple: options.Triple = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    vocabulary: options.Vocabulary = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Give the perplexity of documents, and say whether it is exact, a bound or neither.

    Word vectors are scored on a file of analogies or similarities, and matrix completion by
    RMSE and MAE.
    """
    from latentia.cli.files import read_as, read_for
    from latentia.evaluation.likelihood import log_likelihood
    from latentia.loading import load
    from latentia.text.reading import Source

    model = load(file)
    if model._family == "vectors":
        queries.score(model, input, json)
        return
    if model._family == "matrices":
        tables.score(model, tables.read(input, format, encoding, triple, sheet, model), json)
        return
    source = Source(input, format, column, encoding, vocabulary, sheet)
    corpus = read_as(model, source) if open_vocabulary else read_for(model, source)[0]
    estimate = log_likelihood(
        model,
        corpus,
        method.replace("-", "_"),
        n_samples=samples,
        random_state=seed,
        n_jobs=threads,
        refine_steps=refine_steps,
        device=device,
        open_vocabulary=open_vocabulary,
        training=training
        and read_as(model, Source(training, format, column, encoding, vocabulary)),
        client=scheduler,
    )
    if json:
        terminal.print_json(estimate.to_dict())
        return
    error = f" ± {estimate.standard_error:,.2f}" if estimate.standard_error > 0 else ""
    terminal.print_line(str(estimate))
    terminal.print_line()
    terminal.print_fields(
        [
            ("kind", _MEANING[estimate.kind]),
            ("event", estimate.event),
            ("total", f"{estimate.total:,.2f}{error} nats"),
            ("n_tokens", f"{estimate.n_tokens:,}"),
            ("n_unknown", f"{estimate.n_unknown:,}"),
            *((name, f"{round(value, 2):,}") for name, value in estimate.details.items()),
        ]
    )
