"""``latentia code``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import families, files, options, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.summary import Summary


@options.grouped("triple")
def code(
    file: options.ModelFile,
    input: options.Input,
    output: Annotated[
        Path,
        Option("--output", "-o", help="The sheet: .xlsx or .csv. Other files are named after it."),
    ],
    n: Annotated[int, Option("--documents", "--n", "-n", min=1, help="How many to draw.")] = 400,
    category: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=DESCRIPTION]",
            help="What coders look for. Repeat it.",
            show_default="the named topics",
        ),
    ] = None,
    coder: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Share the documents among these coders. Repeat it."),
    ] = None,
    overlap: Annotated[float, Option(min=0, max=1, help="The share that goes to two.")] = 0.2,
    after: Annotated[
        list[Path] | None,
        Option(
            metavar="SHEET", help="Add documents to this earlier sample. Repeat it for each sheet."
        ),
    ] = None,
    *,
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Draw a random sample for people to code, and write their sheets and a codebook."""
    from latentia.effects.coded.headings import NONE
    from latentia.effects.coded.inputs import with_topics
    from latentia.effects.coded.sample import draw_sample
    from latentia.effects.coded.sheets.writing import check_new

    check_new(output)
    model = with_topics(files.load(file, n_jobs=threads), file)
    corpus = families.of(model, file).read(input, layout)
    categories = dict(each.partition("=")[::2] for each in category) if category else None
    sample = draw_sample(model, corpus, n, seed, categories=categories, after=after)
    *sheets, codebook = map(str, sample.write(output, coder or (), overlap))
    record = {"n_documents": len(sample), "categories": list(sample.categories)}
    record |= {"sheets": sheets, "codebook": codebook}
    blocks = [
        *sample.to_blocks(),
        f"Wrote {', '.join(sheets)} and {codebook}. Correct the codebook before you hand it out: "
        "the model chose its examples.",
        f"Coders work from the top, and put x under each category that applies, or under {NONE!r}.",
    ]
    terminal.present(Summary(record, blocks), json)
