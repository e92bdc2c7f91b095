"""``latentia report``."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import latentia
from latentia.cli import families, options, terminal
from latentia.cli.commands import own_model
from latentia.cli.embeddings import Inferring
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable


@options.grouped()
def report(
    file: options.ModelFile,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")],
    input: options.OptionalInput = None,
    by: options.By = None,
    period: options.Period = None,
    title: Annotated[str | None, Option(help="The heading.", show_default="FILE's name")] = None,
    text: Annotated[
        str,
        Option(
            metavar="none|best|all",
            help="The documents that a topic report holds, in full and with their ids.",
        ),
    ] = "none",
    held_out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Documents that the fit never saw, for their perplexity."),
    ] = None,
    formula: Annotated[
        str | None,
        Option(help="Add the effects of INPUT's columns, as in 'party + bs(year, df=5)'."),
    ] = None,
    codes: options.Codes = None,
    cluster: options.ClusterBy = None,
    weights: options.Weights = None,
    *,
    layout: Inferring,
    threads: options.Threads = None,
    device: options.Device = None,
    json: options.Json = False,
) -> None:
    """Write one HTML file about a model, which works offline.

    With INPUT it adds coherence for topics, the audit for a VAE, and the score for vectors and
    matrices. It holds no document unless --text asks, and no column that is not named.
    FILE may be module:factory or hf:NAME, for the audit of your own model.
    """
    from latentia.core.estimator import Estimator
    from latentia.report.writing import check_report_name

    check_writable(output)
    if codes and not formula:
        formula = "1"
    if (formula and input is None) or (not formula and (cluster or weights)):
        raise LatentiaError(
            "--formula and --codes need INPUT, and --cluster and --weights need --formula."
        )
    read: Callable[[Path, Inferring], Any]
    if own_model.is_factory(str(file)):
        model = own_model.build(str(file))
        read = partial(own_model.read_sentences, model)
    else:
        commands = families.load(file, n_jobs=threads, device=device)
        model, read = commands.model, commands.read
    data = None if input is None else read(input, layout)
    words_alone = replace(layout, parts=(), embeddings=None, encoder=None)
    unseen = None if held_out is None else read(held_out, words_alone)
    check_report_name(output)  # after reading, so that an input is refused as an input
    effects = None
    if formula:
        if not isinstance(model, Estimator):
            raise LatentiaError("--formula and --codes need a topic model's file.")
        effects = latentia.estimate_effects(
            model, data, formula, cluster=cluster, weights=weights, codes=codes or None
        )
    latentia.write_report(
        model,
        output,
        data,
        by=by,
        period=period,
        title=title or file.name,
        text=text,
        held_out=unseen,
        effects=effects,
    )
    terminal.note(f"Wrote {output}.")
    terminal.present(Summary({"output": str(output)}), json)
