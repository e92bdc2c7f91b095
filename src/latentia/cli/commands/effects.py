"""``latentia effects``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import latentia
from latentia.cli import families, files, options, pictures, recording, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.io.writing.tables import write_table

if TYPE_CHECKING:
    from latentia.effects.result import Effects
    from latentia.effects.tables import Records
    from latentia.topics.model import TopicModel

#: The attributes of a result that its JSON starts with.
_FACTS = (
    *("formula", "measure", "design", "scope", "method", "level", "n_documents", "n_clusters"),
    *("left_out", "n_coded", "worth", "more_to_halve", "notes"),
)


@dataclass(frozen=True)
class Answer:
    """A table, with its key in the JSON, and how it was found if not as the effects were."""

    kind: str
    table: Records
    method: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Question:
    """The options that ask for another table than that of the effects."""

    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Predict shares along this column. Repeat it to cross them."),
    ] = None
    contrast: Annotated[
        tuple[str, str, str] | None,
        Option(metavar="COLUMN A B", help="The shares at A less those at B, along any --by."),
    ] = None
    words: Annotated[
        str | None,
        Option(
            metavar="TOPIC",
            help="The words of this topic that the groups of --by use more, or that rise or fall "
            "along it.",
        ),
    ] = None
    adjust: Annotated[bool, Option(help="Allow for the formula's other terms in --words.")] = True
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Allow a --contrast outside the range of its column.")
    ] = False

    def check(self) -> None:
        """Refuse what cannot be answered, before the work."""
        if self.words is not None and (len(self.by or ()) != 1 or self.contrast):
            raise LatentiaError("--words needs one --by, and takes no --contrast.")

    def answer(self, found: Effects) -> Answer:
        """Return the table that is asked for."""
        from latentia.effects import tables
        from latentia.effects.words.comparing import N_LISTED, distinctive

        fit = found.fit
        if self.words is not None and self.by:
            fit, topic, setting = found.within(self.words, self.by[0], self.adjust)
            notes: list[str] = []
            table = distinctive(fit, topic, setting, N_LISTED, notes)
            return Answer("words", table, setting.method, notes)
        if self.contrast:
            column, first, second = self.contrast
            kind = "contrasts"
            grid = tables.contrasts(fit, column, (first, second), self.by, self.extrapolate)
        elif self.by:
            kind = "predictions"
            grid = tables.predictions(fit, self.by)
        else:
            return Answer("effects", tables.effect_rows(fit))
        return Answer(kind, tables.rows(fit, grid), notes=tables.remarks(fit, grid))

    def figure(self, found: Effects) -> Any:
        """Draw that table."""
        if self.words is not None and self.by:
            return found.plot_words(self.words, self.by[0], adjust=self.adjust)
        if self.contrast:
            return found.plot_contrast(*self.contrast, by=self.by, extrapolate=self.extrapolate)
        return found.plot_predictions(self.by) if self.by else found.plot()


def _read(
    model: TopicModel, file: Path, input: Path, layout: Inferring, has_codes: bool
) -> tuple[Any, Any]:
    """Return the corpus, and any embeddings that only a correction by codes can use."""
    commands = families.of(model, file)
    if model.takes_embeddings or not has_codes:
        return commands.read(input, layout), None
    corpus = commands.read(input, replace(layout, embeddings=None, encoder=None))
    if layout.encoder and not layout.embeddings:
        return corpus, latentia.encode(corpus, layout.encoder)
    return corpus, layout.embeddings


@options.grouped("triple")
def effects(
    file: options.ModelFile,
    input: options.Input,
    formula: Annotated[
        str,
        Option(help="INPUT's columns, as in 'treatment + bs(year, df=5)'. 1 gives the prevalence."),
    ],
    codes: options.Codes = None,
    scope: options.Scope = "population",
    cluster: options.ClusterBy = None,
    weights: options.Weights = None,
    design: Annotated[
        str,
        Option(
            help="refit includes the topics' uncertainty; split finds them anew in half of INPUT; "
            "fixed takes them as given. auto is refit if FILE was fitted to INPUT."
        ),
    ] = "auto",
    between_runs: Annotated[
        bool, Option(help="Whether a refit's intervals allow for other seeds' topics.")
    ] = True,
    level: Annotated[float, Option(min=0.5, max=0.9999, help="Of the intervals.")] = 0.95,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="Write the table: .csv, .tsv, .jsonl, .json, .xlsx or .parquet."
        ),
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw the table: .png, .pdf or .svg.")] = None,
    *,
    question: Question,
    layout: Inferring,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Estimate how a group, a treatment or time changes each topic's or coded category's share."""
    from latentia.effects import printout
    from latentia.effects.coded.inputs import with_topics
    from latentia.effects.estimating import estimate_effects
    from latentia.effects.formulas.parsing import Formula

    question.check()
    if output:
        files.check_table_output(output)
    pictures.check(plot, output)
    Formula(formula)
    model = with_topics(files.load(file, n_jobs=threads), file)
    corpus, vectors = _read(model, file, input, layout, bool(codes))
    try:
        found = estimate_effects(
            model,
            corpus,
            formula,
            cluster=cluster,
            random_state=seed,
            weights=weights,
            design=design,
            between_runs=between_runs,
            level=level,
            codes=codes or None,
            scope=scope,
            embeddings=vectors,
            client=scheduler,
        )
        answer = question.answer(found)
    except LatentiaError as error:
        raise LatentiaError(f"{input}: {error}") from error
    table = answer.table
    recording.keep(found, table)
    if plot:
        pictures.save(question.figure(found), plot)
    if output:
        rows = ([None if cell != cell else cell for cell in row.values()] for row in table)
        write_table(output, list(table.to_frame()), rows)
        terminal.note(f"Wrote {len(table):,} rows to {output}.")
    notes = [*found.notes, *answer.notes]
    record = {name: getattr(found, name) for name in _FACTS}
    record |= {"notes": notes, "topics": list(found.topics()), answer.kind: list(table)}
    blocks = printout.blocks(found.fit, answer.kind, table, notes, answer.method)
    terminal.present(Summary(record, blocks), json)
