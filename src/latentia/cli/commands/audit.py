"""``latentia audit`` and ``latentia demo bounds``."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentia.cli import options, terminal

_KNOWN_DRAWS, _KNOWN_SAMPLES = 5, 200_000


def audit(
    file: Annotated[
        str, Argument(metavar="FILE", help="A vae's file, or module:factory for your own model.")
    ],
    input: Annotated[
        Path, Argument(metavar="INPUT", help="Sentences; for your own model, their token ids.")
    ],
    draws: Annotated[
        int | None, Option(min=1, help="L, the latents averaged.", show_default="the model's, or 5")
    ] = None,
    samples: Annotated[int, Option(min=1, help="Samples for each figure.")] = 50,
    max_sentences: Annotated[
        int | None, Option(min=1, help="Audit only the first so many.")
    ] = None,
    batch_size: Annotated[int | None, Option(min=1, help="The most rows in one call.")] = None,
    format: options.Format = None,
    column: options.Column = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Set a sentence VAE's valid and invalid figures side by side, and look for its faults."""
    from latentia.sentences.extra import require_torch

    require_torch()
    import latentia
    from latentia.cli import files
    from latentia.cli.commands import own_model
    from latentia.core.estimator import Estimator
    from latentia.sentences.audit.auditing import check_auditable
    from latentia.text.reading import Source

    source = Source(input, format, column, encoding, sheet=sheet)
    model = own_model.build(file) if own_model.is_factory(file) else latentia.load(file)
    check_auditable(model)
    sentences = (
        files.read_for(model, source)[0]
        if isinstance(model, Estimator)
        else own_model.read_sentences(model, source)
    )
    if max_sentences is not None and max_sentences < len(sentences):
        terminal.note(f"Auditing the first {max_sentences:,} of {len(sentences):,} sentences.")
    result = latentia.audit(
        model,
        sentences,
        n_draws=draws,
        n_samples=samples,
        random_state=seed,
        device=device,
        batch_size=batch_size,
        max_sentences=max_sentences,
        n_jobs=threads,
    )
    if json:
        terminal.print_json(result.to_dict())
        return
    event = result.figures["elbo"].event
    rows = (
        (
            name,
            each.kind.replace("_", " "),
            f"{each.total / event.n_documents:,.3f}",
            each._figure(),
        )
        for name, each in result.figures.items()
    )
    terminal.print_table(["Figure", "Kind", ">Nats a sentence", "Perplexity"], rows)
    terminal.print_line()
    gap = result.jensen_gap / event.n_documents
    terminal.print_line(f"Jensen gap: averaging the states adds {gap:.3f} nats a sentence.")
    for line in [f"Fault: {fault}" for fault in result.faults] or ["No faults found."]:
        terminal.print_paragraph(line)
    terminal.print_line()
    terminal.print_paragraph(result.verdict)


def known_case(seed: int, threads: int | None, json: bool) -> None:
    """Audit a VAE of two sentences, and print the exact value beside each figure."""
    from latentia.sentences.extra import require_torch

    require_torch()
    from latentia.sentences.audit import auditing
    from latentia.sentences.known_case import TwoWords, by_quadrature

    settings = {"n_draws": _KNOWN_DRAWS, "n_samples": _KNOWN_SAMPLES}
    result = auditing.audit(TwoWords(), [[0], [1]], random_state=seed, n_jobs=threads, **settings)
    limits, exact = by_quadrature(_KNOWN_DRAWS)
    sums = {name: sum(map(math.exp, each.per_document)) for name, each in result.figures.items()}
    if json:
        known = {"by_quadrature": limits, "exact": exact, "sum_over_sentences": sums}
        terminal.print_json(result.to_dict() | known)
        return
    terminal.print_paragraph(
        "There are two sentences, a and b. z is N(0, 1), the logits are (4z, −4z), q(z|a) is "
        f"N(0.5, 0.8²) and q(z|b) its mirror image. L = {_KNOWN_DRAWS}. Figures are nats a "
        "sentence; the last column sums their probabilities over all sentences."
    )
    terminal.print_line()
    rows = (
        (
            name,
            each.kind.replace("_", " "),
            f"{each.total / 2:.4f} ± {each.standard_error / 2:.4f}",
            f"{limits[name]:.4f}",
            f"{exact[name]:.4f}",
            f"{sums[name]:.3f}",
        )
        for name, each in result.figures.items()
    )
    terminal.print_table(
        ["Figure", "Kind", ">Sampled", ">Quadrature", ">Exact log p", ">Sum"], rows
    )
    terminal.print_line()
    terminal.print_paragraph(result.verdict)
