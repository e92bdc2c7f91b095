"""``latentia robustness``."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from json import loads
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latentia.cli import families, files, options, pictures, recording, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.fit.words import Words, note_words
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.io.writing.tables import finite, write_table

if TYPE_CHECKING:
    from latentia.topics.model import TopicModel


def _varied(help: str, *flags: str, **more: Any) -> Any:
    return Option(*flags, help=help, rich_help_panel="What is varied", **more)


@dataclass(frozen=True)
class Choices:
    """The options that say which analyses to run."""

    topics: Annotated[
        str | None,
        _varied(
            "Such as 10,20,30. One number is tried with a smaller and a larger one.",
            show_default="around the model's, or chosen",
        ),
    ] = None
    word_rules: Annotated[
        list[str] | None,
        _varied(
            "Changes to try, such as 'stem min-count=5'; or none. May be repeated.",
            "--word-rule",
            show_default="two usual ones",
        ),
    ] = None
    seeds: Annotated[str, _varied("How many, or a list such as 1,2,3.")] = "2"

    def arguments(self) -> dict[str, Any]:
        """Return them as the library takes them."""
        return {
            "topics": _numbers("--topics", self.topics) if self.topics else "auto",
            "word_rules": list(map(_rule, self.word_rules)) if self.word_rules else None,
            "seeds": _numbers("--seeds", self.seeds),
        }


def _numbers(flag: str, text: str) -> int | list[int]:
    """Read a number, or a list. A list of one ends in a comma."""
    try:
        return [int(each) for each in text.split(",") if each] if "," in text else int(text)
    except ValueError:
        raise LatentiaError(f"{flag} takes a number or a list like 3,5,8, not {text!r}.") from None


def _rule(text: str) -> dict[str, Any]:
    """Read options as NAME=VALUE, where NAME alone turns one on and no-NAME turns it off."""
    try:
        parts = [] if text == "none" else shlex.split(text.replace("\\", "\\\\"))
    except ValueError as error:
        raise LatentiaError(f"--word-rule cannot read {text!r}: {error}.") from None
    rule = {}
    for part in parts:
        name, equals, value = part.lstrip("-").partition("=")
        name = name.replace("-", "_")
        try:
            rule[name.removeprefix("no_")] = loads(value) if equals else not name.startswith("no_")
        except (ValueError, RecursionError):
            rule[name] = value
    return rule


def _read(
    input: Path, file: Path | None, words: Words, layout: Inferring, threads: int | None
) -> tuple[TopicModel, Any]:
    """Return a fitted model and the documents as it reads them, or a new one and a corpus."""
    from latentia.effects.coded.inputs import with_topics
    from latentia.text.embeddings.attaching import embedded
    from latentia.text.loading import announced, read_source
    from latentia.text.reading.source import Source
    from latentia.topics.lda.model import LDA

    if file is None:
        corpus = announced(read_source(Source(input, layout), **vars(words)))
        note_words(corpus)
        return LDA(encoder=layout.encoder), embedded(corpus, layout.embeddings)
    if words != Words():
        raise LatentiaError(
            f"{file}: has its own word options, so give none with --model. To try others, use "
            "--word-rule."
        )
    model = with_topics(files.load(file, n_jobs=threads), file)
    return model, families.of(model, file).read(input, layout)


@options.grouped("triple")
def robustness(
    input: options.Input,
    formula: Annotated[str, Option(help="INPUT's columns, as in 'treatment + party'.")],
    model: Annotated[
        Path | None,
        Option(metavar="FILE", help="The model whose topics to follow.", show_default="a new LDA"),
    ] = None,
    contrast: Annotated[
        tuple[str, str, str] | None,
        Option(metavar="COLUMN A B", help="Check the shares at A less those at B, not the terms."),
    ] = None,
    codes: options.Codes = None,
    scope: options.Scope = "population",
    cluster: options.ClusterBy = None,
    weights: options.Weights = None,
    level: Annotated[float, Option(min=0.5, max=0.9999, help="Of the intervals.")] = 0.95,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write every analysis's estimates, as a table.")
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw the curves: .png, .pdf or .svg.")] = None,
    *,
    choices: Choices,
    words: Words,
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Repeat effects over numbers of topics, word rules and seeds, and say which hold."""
    from latentia.effects.formulas.parsing import Formula
    from latentia.effects.robustness import running

    arguments = choices.arguments()
    if output:
        files.check_table_output(output)
    pictures.check(plot, output)
    Formula(formula)
    arguments["model"], corpus = _read(input, model, words, layout, threads)
    arguments |= {"contrast": contrast, "weights": weights, "level": level, "n_jobs": threads}
    arguments |= {"codes": codes or None, "scope": scope, "client": scheduler}
    try:
        found = running.robustness(corpus, formula, None, cluster, seed, **arguments)
    except LatentiaError as error:
        raise LatentiaError(f"{input}: {error}") from error
    recording.keep(found)
    if plot:
        pictures.save(found.plot(), plot)
    if output:
        table = found.to_table()
        write_table(output, table.names, map(finite, table.rows))
        terminal.note(f"Wrote {len(table.rows):,} rows to {output}.")
    terminal.present(Summary(found.to_dict(), found.to_blocks()), json)
