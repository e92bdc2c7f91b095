"""``latentia intrusion``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import families, files, options, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError


@options.grouped("triple")
def intrusion(
    file: options.ModelFile,
    input: options.OptionalInput = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write a task: .xlsx or .csv, one for each coder."),
    ] = None,
    answers: Annotated[
        list[Path] | None, Option(metavar="SHEET", help="Score a filled sheet. Repeat it for each.")
    ] = None,
    coders: Annotated[int, Option(min=1, help="How many will do the task.")] = 3,
    n: Annotated[
        int, Option("--documents", "--n", "-n", min=1, help="Of INPUT, for each coder.")
    ] = 30,
    *,
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Write or score a task in which people pick the word, or with INPUT the topic, that is odd."""
    from latentia.effects.coded.inputs import with_topics
    from latentia.effects.coded.intrusion.scoring import score_intrusion
    from latentia.effects.coded.intrusion.tasks import topic_intrusion, word_intrusion

    if bool(output) == bool(answers):
        raise LatentiaError("Give either -o to write a task, or --answers to score one.")
    model = with_topics(files.load(file, n_jobs=threads), file)
    if output is None:
        scores = score_intrusion(model, answers)
        record = {"level": scores.level, "n_undone": scores.n_undone, "scores": [*scores.records]}
        terminal.present(Summary(record, scores.to_blocks()), json)
        return
    if input:
        task = topic_intrusion(model, families.of(model, file).read(input, layout), n, coders, seed)
    else:
        task = word_intrusion(model, coders, seed)
    sheets = list(map(str, task.write(output)))
    blocks = [f"Wrote {', '.join(sheets)}.", *task.to_blocks()]
    terminal.present(Summary({"sheets": sheets, "n_items": len(task.sheets[0])}, blocks), json)
