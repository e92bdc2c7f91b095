"""``latentia validate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import families, files, options, recording, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.io.writing.tables import write_table


@options.grouped("triple")
def validate(
    file: options.ModelFile,
    input: options.Input,
    codes: Annotated[
        list[Path], Option(metavar="SHEET", help="A coder's filled sheet. Repeat it for each.")
    ],
    keywords: Annotated[
        list[str] | None,
        Option(
            metavar="CATEGORY=WORD,WORD",
            help="What to search for; * is any letters. Repeat it.",
            show_default="the words of its name",
        ),
    ] = None,
    level: Annotated[float, Option(min=0.5, max=0.9999, help="Of the intervals.")] = 0.95,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the table, such as .csv or .xlsx.")
    ] = None,
    *,
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Say which topics measure their names, by the codes of a sample, and whether coders agree."""
    from latentia.effects.coded.inputs import with_topics
    from latentia.effects.coded.validation import validating

    if odd := [each for each in keywords or () if "=" not in each]:
        raise LatentiaError(
            f"--keywords takes a category and words, as pets=cat,dog*, not {odd[0]!r}."
        )
    if output:
        files.check_table_output(output)
    model = with_topics(files.load(file, n_jobs=threads), file)
    corpus = families.of(model, file).read(input, layout)
    words = dict(each.rpartition("=")[::2] for each in keywords or ())
    found = validating.validate(
        model, corpus, codes, keywords=words, level=level, random_state=seed
    )
    recording.keep(found)
    if output:
        table = found.to_table()
        write_table(output, table.names, table.rows)
        terminal.note(f"Wrote {len(table.rows):,} rows to {output}.")
    record = {
        "n_documents": found.codes.n_documents,
        "n_coded": len(found.codes.rows),
        "coders": list(found.codes.coders),
        "model_labelled": found.codes.model_labelled,
        "alpha": found.alpha,
        "level": level,
        "notes": list(found.notes),
        "categories": found.records(),
    }
    terminal.present(Summary(record, found.to_blocks()), json)
