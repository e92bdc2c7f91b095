"""``latentia score``."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import latentia
from latentia.cli import families, options, recording, terminal
from latentia.cli.commands import own_model
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout, require
from latentia.views.tables import Fields

_MEANING = {
    "exact": "exact",
    "lower_bound": "a lower bound on the likelihood, so an upper bound on the perplexity",
    "upper_bound": "an upper bound on the likelihood, so a lower bound on the perplexity",
    "not_a_bound": "not a bound, and not a probability: do not compare models by it",
}


@options.grouped()
def score(
    file: own_model.AnyModel,
    input: options.Input,
    scoring: options.Scoring,
    samples: Annotated[
        int | None, Option(min=1, show_default="512 or 50", help="Particles or importance samples.")
    ] = None,
    refine_steps: Annotated[
        int, Option(min=0, help="vae: first fit q to each sentence, which tightens the bound.")
    ] = 0,
    bracket: Annotated[
        bool, Option("--bracket", help="Bound the likelihood from both sides.")
    ] = False,
    tolerance: Annotated[
        float | None, Option(show_default="0.001", help="--bracket: the width to reach.")
    ] = None,
    max_seconds: Annotated[float | None, Option(help="--bracket: a time limit.")] = None,
    max_samples: Annotated[
        int | None, Option(min=2, help="--bracket: the most for a document, on average.")
    ] = None,
    draws: own_model.Draws = None,
    *,
    layout: options.Reading,
    json: options.Json = False,
) -> None:
    """Give the perplexity of documents, and say whether it is exact, a bound or neither.

    Word vectors are scored on a file of analogies or similarities, and matrix completion by
    RMSE, MAE and its rankings; bayesian-low-rank also by its intervals and its likelihood.
    """
    from latentia.cli.families.text import read_documents
    from latentia.evaluation.subjects import scorable
    from latentia.text.model import LanguageModel

    given = {"tolerance": tolerance, "max_seconds": max_seconds, "max_samples": max_samples}
    limits: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if limits and not bracket:
        raise LatentiaError(f"--{min(limits).replace('_', '-')} is for --bracket. Add that.")
    if bracket and (samples or refine_steps):
        raise LatentiaError(
            "--bracket chooses its own samples and refining. Set --tolerance or --max-samples."
        )
    read: Callable[[Path, Layout], object]
    if own_model.is_factory(str(file)):
        model = own_model.build(str(file))
        scorable(model)  # one of no known kind is refused before its input is read
        read = partial(own_model.read_sentences, model)
        data: object = read(input, layout)
    else:
        commands = families.load(file)
        if not bracket and (figures := commands.evaluate(input, layout)):
            terminal.present(figures, json)
            return
        model = ours = require(commands.model, LanguageModel, file)
        read = partial(read_documents, ours.lexicon)
        data = read(input, layout) if scoring.open_vocabulary else commands.read(input, layout)
    arguments = scoring.arguments(read, layout)
    arguments["n_draws"] = draws
    if bracket:
        both = latentia.bracket(model, data, **limits, **arguments)
        recording.keep(both)
        terminal.present(Summary(both.to_dict(), both.to_blocks()), json)
        return
    arguments |= {"n_samples": samples, "refine_steps": refine_steps}
    estimate = latentia.log_likelihood(model, data, **arguments)
    recording.keep(estimate)
    rates = {"bits_per_byte": estimate.bits_per_byte, "bits_per_word": estimate.bits_per_word}
    error = f" ± {estimate.standard_error:,.2f}" if estimate.standard_error > 0 else ""
    fields = [
        ("kind", _MEANING[estimate.kind]),
        ("event", estimate.event),
        ("total", f"{estimate.total:,.2f}{error} nats"),
        ("n_tokens", f"{estimate.n_tokens:,}"),
        ("n_unknown", f"{estimate.n_unknown:,}"),
        *((name, f"{rate:.4f}") for name, rate in rates.items() if rate),
        *((name, f"{round(value, 2):,}") for name, value in estimate.details.items()),
    ]
    terminal.present(Summary(estimate.to_dict(), [str(estimate), "", Fields(fields)]), json)
