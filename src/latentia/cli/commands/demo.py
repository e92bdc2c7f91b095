"""``latentia demo``."""

import os
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentia.cli import families, options, terminal
from latentia.cli.commands import audit
from latentia.cli.requests import View
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable
from latentia.views.tables import Fields

_TOPICS = (5, 10, 20)
_LABELLED = 15  # packages


def demo(
    what: Annotated[
        str, Argument(metavar="[topics|bounds]", help="bounds audits a VAE with known answers.")
    ] = "topics",
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A folder for the corpus, the model and the report."),
    ] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Find topics in the docstrings of Python's standard library. Needs no download."""
    if what == "topics":
        _topics(output, seed, threads, json)
    elif what != "bounds":
        raise LatentiaError(f"There is no demo {what!r}. Choose topics or bounds.")
    elif output is not None:
        raise LatentiaError("demo bounds writes no files. Leave --output out.")
    else:
        audit.known_case(seed, threads, json)


def _topics(output: Path | None, seed: int, threads: int | None, json: bool) -> None:
    from latentia import LDA, Corpus, Unigram, choose_topics, log_likelihood, write_report
    from latentia.cli.commands.docstrings import standard_library_docstrings
    from latentia.io.writing.tables import write_table

    if output is not None:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LatentiaError(
                f"{output}: cannot be made a folder ({error.strerror}). Choose another path."
            ) from error
        for name in ("docstrings.jsonl", "docstrings.model", "docstrings.html"):
            check_writable(output / name)
    docstrings = standard_library_docstrings()
    packages = [name.partition(".")[0] for name in docstrings]
    largest = dict(Counter(packages).most_common(_LABELLED))
    labels = [package if package in largest else "(others)" for package in packages]
    corpus = Corpus(
        docstrings.values(), ids=list(docstrings), columns={"package": labels}, min_count=3
    )
    train, test = corpus.split(test_size=0.1, random_state=seed)
    terminal.note(
        f"Read {len(corpus):,} docstrings. Fitting LDA to {len(train):,} and holding out "
        f"{len(test):,}. To be quick, it tries only {max(_TOPICS)} topics or fewer. The first run "
        "also compiles the kernels."
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*more may be better")  # the note above says so
        lda = choose_topics(LDA(random_state=seed, n_jobs=threads), train, _TOPICS)
    estimates = {
        name: log_likelihood(model, test, random_state=seed)
        for name, model in (("lda", lda), ("unigram", Unigram().fit(train)))
    }
    if output is not None:
        rows = zip(docstrings, docstrings.values(), labels, strict=True)
        write_table(output / "docstrings.jsonl", ["id", "text", "package"], rows)
        lda.save(output / "docstrings.model")
        terminal.note(f"Saved docstrings.jsonl and docstrings.model in {output}.")
    here = Path() if os.access(".", os.W_OK) else Path(tempfile.mkdtemp())
    report = here / "latentia-demo.html" if output is None else output / "docstrings.html"
    write_report(lda, report, corpus, title="Python's docstrings", by="package", text="all")

    described = families.of(lda, report).describe(View(n_words=8))
    scored = estimates["lda"]
    record = {"n_documents": len(corpus), "report": str(report)}
    record |= {name: described.record[name] for name in ("topics", "topic_choice")}
    record |= {name: estimate.to_dict() for name, estimate in estimates.items()}
    held_out = (
        f"Held out: {scored.n_tokens:,} tokens, and {scored.n_unknown:,} unknown words left out. "
        "Lower is better."
    )
    figures = Fields([("LDA", scored), ("Unigram baseline", estimates["unigram"])])
    advice = f"Open {report} in a browser to explore the topics."
    terminal.present(Summary(record, [*described.blocks, "", held_out, figures, "", advice]), json)
