"""``latentia score``."""

from typing import Annotated, Any

from typer import Option

import latentia
from latentia.cli import files, options, terminal
from latentia.core.display import Fields, Summary
from latentia.core.interface import Evaluable, require

_MEANING = {
    "exact": "exact",
    "lower_bound": "a lower bound on the likelihood, so an upper bound on the perplexity",
    "upper_bound": "an upper bound on the likelihood, so a lower bound on the perplexity",
    "not_a_bound": "not a bound, and not a probability: do not compare models by it",
}


@options.grouped()
def score(
    file: options.ModelFile,
    input: options.Input,
    scoring: options.Scoring,
    samples: Annotated[
        int | None, Option(min=1, show_default="512 or 50", help="Particles or importance samples.")
    ] = None,
    refine_steps: Annotated[
        int, Option(min=0, help="vae: first fit q to each sentence, which tightens the bound.")
    ] = 0,
    *,
    layout: options.Reading,
    json: options.Json = False,
) -> None:
    """Give the perplexity of documents, and say whether it is exact, a bound or neither.

    Word vectors are scored on a file of analogies or similarities, and matrix completion by
    RMSE and MAE.
    """
    from latentia.text.model import LanguageModel

    model = files.load(file)
    if isinstance(model, Evaluable):
        terminal.present(model.evaluate_input(input, layout), json)
        return
    read = require(model, LanguageModel, file).read_documents
    data = (read if scoring.open_vocabulary else model.read_input)(input, layout)
    arguments: dict[str, Any] = scoring.arguments(read, layout) | {"n_samples": samples}
    estimate = latentia.log_likelihood(model, data, refine_steps=refine_steps, **arguments)
    error = f" ± {estimate.standard_error:,.2f}" if estimate.standard_error > 0 else ""
    fields = [
        ("kind", _MEANING[estimate.kind]),
        ("event", estimate.event),
        ("total", f"{estimate.total:,.2f}{error} nats"),
        ("n_tokens", f"{estimate.n_tokens:,}"),
        ("n_unknown", f"{estimate.n_unknown:,}"),
        *((name, f"{round(value, 2):,}") for name, value in estimate.details.items()),
    ]
    terminal.present(Summary(estimate.to_dict(), [str(estimate), "", Fields(fields)]), json)
