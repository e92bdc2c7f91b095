"""``latentia audit`` and ``latentia demo bounds``."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import latentia
from latentia.cli import families, options, terminal
from latentia.cli.commands import own_model
from latentia.cli.summary import Summary
from latentia.sentences.extra import require_torch
from latentia.views.tables import Right, Table

_KNOWN_DRAWS, _KNOWN_SAMPLES = 5, 200_000  # enough samples to agree with the quadrature


@options.grouped("triple", "vocabulary")
def audit(
    file: Annotated[
        str, Argument(metavar="FILE", help="A model file, module:factory for your own, or hf:NAME.")
    ],
    input: Annotated[
        Path, Argument(metavar="INPUT", help="Sentences; for your own model, their token ids.")
    ],
    claimed: Annotated[
        str | None,
        Option(
            metavar="CLAIM",
            help="A perplexity; a figure, such as pseudo_likelihood; or module:function, which "
            "gives a text's log figure.",
        ),
    ] = None,
    claimed_error: Annotated[
        float | None,
        Option(min=0, help="The claim's standard error.", show_default="one draw's"),
    ] = None,
    claimed_tokens: Annotated[
        int | None,
        Option(min=1, help="What the claim was divided by.", show_default="the model's tokens"),
    ] = None,
    method: Annotated[str, Option(help="A masked model's sampler, to audit that.")] = "auto",
    draws: Annotated[
        int | None,
        Option(
            min=1,
            help="Judge the single-KL figure of so many averaged latents.",
            show_default="the model's own",
        ),
    ] = None,
    samples: Annotated[int, Option(min=1, help="Samples for each figure.")] = 50,
    max_sentences: Annotated[
        int | None, Option(min=1, help="Audit only the first so many.")
    ] = None,
    batch_size: Annotated[int | None, Option(min=1, help="The most rows in one call.")] = None,
    tolerance: Annotated[float, Option(help="The width of bracket to aim for.")] = 0.01,
    max_seconds: Annotated[float | None, Option(help="A time limit for the brackets.")] = None,
    brackets: Annotated[bool, Option(help="Bound the likelihood from above too.")] = True,
    *,
    layout: options.Reading,
    device: options.Device = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Bracket a model's likelihood, look for faults, and judge a claimed perplexity."""
    from latentia.core.estimator import Estimator
    from latentia.evaluation.subjects import scorable

    model = own_model.build(file) if own_model.is_factory(file) else latentia.load(file)
    scorable(model)  # a model that has no likelihood is refused before its input is read
    claim = own_model.function(claimed) if claimed and own_model.is_factory(claimed) else claimed
    if isinstance(model, Estimator):
        sentences = families.of(model, Path(file)).read(input, layout)
    else:
        sentences = own_model.read_sentences(model, input, layout)
    if max_sentences is not None and max_sentences < len(sentences):
        terminal.note(f"Auditing the first {max_sentences:,} of {len(sentences):,} sentences.")
    how: dict[str, Any] = {"n_samples": samples, "random_state": seed, "device": device}
    how |= {"n_draws": draws, "batch_size": batch_size, "max_sentences": max_sentences}
    how |= {"tolerance": tolerance if brackets else None, "max_seconds": max_seconds}
    how |= {"claimed": claim, "claimed_error": claimed_error, "claimed_tokens": claimed_tokens}
    result = latentia.audit(model, sentences, method=method, n_jobs=threads, **how)
    terminal.present(Summary(result.to_dict(), result.to_blocks()), json)


def known_case(seed: int, threads: int | None, json: bool) -> None:
    """Audit a VAE of two sentences, and print the exact value beside each figure."""
    require_torch()
    from latentia.sentences.known_case import TwoWords, by_quadrature

    settings: dict[str, Any] = {"n_draws": _KNOWN_DRAWS, "n_samples": _KNOWN_SAMPLES}
    result = latentia.audit(TwoWords(), [[0], [1]], random_state=seed, n_jobs=threads, **settings)
    limits, exact = by_quadrature(_KNOWN_DRAWS)
    sums = {name: sum(map(math.exp, each.per_document)) for name, each in result.figures.items()}
    known = {"by_quadrature": limits, "exact": exact, "sum_over_sentences": sums}
    setting = (
        "There are two sentences, a and b. z is N(0, 1), the logits are (4z, −4z), q(z|a) is "
        f"N(0.5, 0.8²) and q(z|b) its mirror image. L = {_KNOWN_DRAWS}. Figures are nats per "
        "sentence; the last column sums their probabilities over all sentences."
    )
    rows = []
    for name, each in result.figures.items():
        sampled = f"{each.total / 2:.4f} ± {each.standard_error / 2:.4f}"
        figures = sampled, f"{limits[name]:.4f}", f"{exact[name]:.4f}", f"{sums[name]:.3f}"
        rows.append((name, each.kind.replace("_", " "), *figures))
    headings = map(Right, ("Sampled", "Quadrature", "Exact log p", "Sum"))
    table = Table(["Figure", "Kind", *headings], rows)
    terminal.present(
        Summary(result.to_dict() | known, [setting, "", table, "", result.verdict]), json
    )
