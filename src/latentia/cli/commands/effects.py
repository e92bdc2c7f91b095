"""``latentia effects``."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latentia.cli import families, files, options, pictures, recording, terminal
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.io.writing.tables import write_table

if TYPE_CHECKING:
    from latentia.effects.result import Effects
    from latentia.effects.tables import Records

#: The attributes of a result that its JSON starts with.
_FACTS = ("formula", "design", "method", "level", "n_documents", "n_clusters", "left_out", "notes")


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
        Option(metavar="TOPIC", help="The words that the groups of --by use more, in this topic."),
    ] = None
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Allow a --contrast outside the range of its column.")
    ] = False

    def check(self, plot: Path | None) -> None:
        """Refuse what cannot be answered, before the work."""
        if self.words is not None and (len(self.by or ()) != 1 or self.contrast or plot):
            raise LatentiaError("--words needs one --by, and takes no --contrast and no --plot.")

    def table(self, found: Effects) -> tuple[str, Records]:
        """Return the table, and its key in the JSON."""
        from latentia.effects.tables import effect_rows

        if self.words is not None and self.by:
            return "words", found.words(self.words, self.by[0])
        if self.contrast:
            return "contrasts", found.contrast(
                *self.contrast, by=self.by, extrapolate=self.extrapolate
            )
        if self.by:
            return "predictions", found.predict(self.by)
        return "effects", effect_rows(found.fit)

    def figure(self, found: Effects) -> Any:
        """Draw that table."""
        if self.contrast:
            return found.plot_contrast(*self.contrast, by=self.by, extrapolate=self.extrapolate)
        return found.plot_predictions(self.by) if self.by else found.plot()


@options.grouped("triple")
def effects(
    file: options.ModelFile,
    input: options.Input,
    formula: Annotated[
        str, Option(help="INPUT's columns, as in 'treatment + party + bs(year, df=5)'.")
    ],
    cluster: options.ClusterBy = None,
    weights: options.Weights = None,
    design: Annotated[
        str,
        Option(
            help="refit includes the topics' uncertainty; split finds them anew in half of INPUT; "
            "fixed takes them as given. auto is refit if FILE was fitted to INPUT."
        ),
    ] = "auto",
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
    layout: options.Reading,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Estimate how a group, a treatment or time changes each topic's share, with intervals."""
    from latentia.effects import printout
    from latentia.effects.estimating import estimate_effects, topic_model
    from latentia.effects.formulas.parsing import Formula

    question.check(plot)
    if output:
        files.check_table_output(output)
    pictures.check(plot, output)
    Formula(formula)
    model = topic_model(files.load(file, n_jobs=threads), file)
    corpus = families.of(model, file).read(input, layout)
    try:
        found = estimate_effects(
            model, corpus, formula, None, cluster, seed, weights=weights, design=design, level=level
        )
        kind, table = question.table(found)
    except LatentiaError as error:
        raise LatentiaError(f"{input}: {error}") from error
    recording.keep(found, table)
    if plot:
        pictures.save(question.figure(found), plot)
    if output:
        rows = ([None if cell != cell else cell for cell in row.values()] for row in table)
        write_table(output, list(table.to_frame()), rows)
        terminal.note(f"Wrote {len(table):,} rows to {output}.")
    record = {name: getattr(found, name) for name in _FACTS}
    record |= {"topics": list(found.topics()), kind: list(table)}
    terminal.present(Summary(record, printout.blocks(found.fit, kind, table, found.notes)), json)
