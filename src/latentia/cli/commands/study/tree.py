"""``latentia tree``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from latentia.cli import families, files, options, pictures, terminal
from latentia.cli.embeddings import Inferring
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.io.writing.tables import write_table


@options.grouped("triple")
def tree(
    file: options.ModelFile,
    input: options.OptionalInput = None,
    correlations: Annotated[
        Path | None, Option(help="Write each pair of topics' correlation in INPUT to this table.")
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw the tree: .png, .pdf or .svg.")] = None,
    *,
    layout: Inferring,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Join topics into a tree, and suggest merges.

    Topics are joined by their words and, with INPUT, by the documents that they share.
    """
    from latentia.topics.measures.tree import correlation_figures, passage_covariances, topic_tree
    from latentia.topics.model import TopicModel

    if correlations and not input:
        raise LatentiaError("--correlations needs documents. Give INPUT after the model file.")
    if correlations:
        files.check_table_output(correlations)
    pictures.check(plot, correlations)
    commands = families.load(file, n_jobs=threads)
    if not isinstance(model := commands.model, TopicModel):
        raise commands.refusal("has no topics to join. Fit lda, plsa or mixture.")
    topics = model.fitted_topics()
    matrix = covariance = None
    if input:
        inferred = model.infer(commands.read(input, layout))
        topics = inferred.topics
        pairs = correlation_figures(inferred)
        matrix, covariance = pairs["correlations"], passage_covariances(inferred)
        if correlations:
            table = pairs.to_table()
            write_table(correlations, table.names, table.rows)
            terminal.note(f"Wrote {len(table.rows):,} pairs to {correlations}.")
    found = topic_tree(topics, covariance)
    if plot:
        pictures.save(found.plot(), plot)
    record = found.to_dict() | {"correlations": None if matrix is None else matrix.tolist()}
    terminal.present(Summary(record, found.to_blocks()), json)
