"""``latentia demo``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentia.cli import audit, options, terminal
from latentia.core.errors import LatentiaError


def demo(
    what: Annotated[
        str, Argument(metavar="[topics|bounds]", help="bounds audits a VAE with known answers.")
    ] = "topics",
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder to keep the corpus and the model in.")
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
    from latentia import LDA, Corpus, Unigram, log_likelihood
    from latentia.cli import descriptions
    from latentia.cli.tables import write_table
    from latentia.text.docstrings import standard_library_docstrings

    if output is not None:
        try:
            output.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LatentiaError(
                f"{output}: cannot be made a folder ({error.strerror}). Choose another path."
            ) from error
    docstrings = standard_library_docstrings()
    corpus = Corpus(docstrings.values(), ids=list(docstrings), min_count=3)
    train, test = corpus.split(test_size=0.1, random_state=seed)
    terminal.note(
        f"Read {len(corpus):,} docstrings. Fitting LDA to {len(train):,} and holding out "
        f"{len(test):,}. The first run also compiles the kernels."
    )
    lda = LDA(n_components=20, random_state=seed, n_jobs=threads).fit(train)
    estimates = {
        name: log_likelihood(model, test, random_state=seed)
        for name, model in (("lda", lda), ("unigram", Unigram().fit(train)))
    }
    if output is not None:
        write_table(output / "docstrings.jsonl", ["id", "text"], docstrings.items())
        lda.save(output / "docstrings.model")
        terminal.note(f"Saved docstrings.jsonl and docstrings.model in {output}.")

    description = descriptions.of_topics(lda, n_words=8, n_documents=0)
    if json:
        figures = {name: estimate.to_dict() for name, estimate in estimates.items()}
        terminal.say_json({"n_documents": len(corpus), "topics": description["topics"]} | figures)
        return
    descriptions.say_topics(description)
    scored = estimates["lda"]
    terminal.say()
    terminal.say(
        f"Held out: {scored.n_tokens:,} tokens, and {scored.n_unknown:,} unknown words left out. "
        "Lower is better."
    )
    terminal.say_fields([("LDA", scored), ("Unigram baseline", estimates["unigram"])])
