"""``latentia compare``."""

import glob
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import latentia
from latentia.cli import options, recording, terminal
from latentia.cli.commands import own_model
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout, require
from latentia.core.storage.atomic import check_writable
from latentia.io.writing.names import promised_format


def _loaded(file: str) -> object:
    from latentia.text.model import LanguageModel

    if own_model.is_factory(file):
        return own_model.build(file)
    return require(latentia.load(file), LanguageModel, file)


def _group(option: str) -> tuple[str, dict[str, object]]:
    name, _, listed = option.partition("=")
    if not (name and listed):
        raise LatentiaError(
            f"--group takes a name and files, as in small=a.model,b.model, not {option!r}."
        )
    files = []
    for part in listed.split(","):
        is_pattern = glob.escape(part) != part and not Path(part).exists()
        if not (found := sorted(glob.glob(part)) if is_pattern else [part]):  # noqa: PTH207
            raise LatentiaError(f"--group {name}: no file matches {part!r}. Check the pattern.")
        files += found
    if len(set(files)) < len(files):
        raise LatentiaError(f"--group {name}: names a file twice. Give each seed's fit once.")
    return name, {file: _loaded(file) for file in files}


def _declared(option: str) -> tuple[str, Any]:
    kind, _, file = option.partition("=")
    if not file:
        raise LatentiaError(
            f"--declared takes a kind and a file, as in exact=scores.csv, not {option!r}."
        )
    return file, latentia.DeclaredScores(file, kind)


def _read_verbatim(path: Path, layout: Layout) -> Any:
    from latentia.text.loading import announced, read_source
    from latentia.text.reading.source import Source

    return announced(read_source(Source(path, layout), tokenizer="whitespace", language="none"))


@options.grouped("triple")
def compare(
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="Model files, module:factory for your own, or hf:NAME."),
    ] = None,
    *,
    on: Annotated[Path, Option("--on", metavar="INPUT", help="Documents that no model has seen.")],
    group: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=FILES",
            help="Seeds of one recipe, ranked as one: files with commas between, or a pattern "
            "such as 'small-*.model'. Repeatable.",
        ),
    ] = None,
    declared: Annotated[
        list[str] | None,
        Option(
            metavar="KIND=FILE",
            help="Each document's log probability: exact, lower_bound or upper_bound. Repeatable.",
        ),
    ] = None,
    scoring: options.Scoring,
    samples: Annotated[
        int | None, Option(min=2, show_default="512 or 16", help="The samples to start with.")
    ] = None,
    max_samples: Annotated[
        int | None, Option(min=2, show_default="64 times as many", help="The most to go up to.")
    ] = None,
    tolerance: Annotated[float, Option(help="The width of bracket to aim for first.")] = 0.01,
    max_seconds: Annotated[float | None, Option(help="A time limit for the brackets.")] = None,
    write_texts: Annotated[
        Path | None, Option(metavar="FILE.jsonl", help="Write the texts as they were scored.")
    ] = None,
    layout: options.Reading,
    json: options.Json = False,
) -> None:
    """Rank models by held-out likelihood, and say which differences are within noise."""
    from latentia.cli.families.text import read_documents
    from latentia.io.writing.tables import write_table
    from latentia.text.model import LanguageModel

    scores = dict(map(_declared, declared or ()))
    if write_texts:
        if promised_format(write_texts) != "jsonl":
            raise LatentiaError(f"{write_texts}: only JSON Lines keeps texts exactly. Use .jsonl.")
        check_writable(write_texts)
    lone = {file: _loaded(file) for file in files or ()} | scores
    groups = dict(map(_group, group or ()))
    if len(models := lone | groups) < len(lone) + len(group or ()):
        raise LatentiaError("--group: a name is used twice. Give each group its own.")
    if not models:
        raise LatentiaError("There are no models to compare. Name a model file, or --declared.")
    fits = [fit for each in (lone, *groups.values()) for fit in each.values()]
    own = [model for model in fits if isinstance(model, LanguageModel)]
    lead = next((model for model in own if model.lexicon.text_column), own[-1] if own else None)
    read = partial(read_documents, lead.lexicon) if lead else _read_verbatim
    numbered = [m for m in fits if not isinstance(m, LanguageModel | latentia.DeclaredScores)]
    needs_ids = next((model for model in numbered if not own_model.reads_text(model)), None)
    data: Any = (
        read(on, layout) if needs_ids is None else own_model.read_sentences(needs_ids, on, layout)
    )
    arguments = scoring.arguments(read, layout)
    arguments |= {"n_samples": samples, "max_samples": max_samples, "max_seconds": max_seconds}
    table = latentia.compare(models, data, tolerance=tolerance, **arguments)
    recording.keep(table)
    terminal.present(Summary(table.to_dict(), table.to_blocks()), json)
    if write_texts:
        if table.texts is None:
            raise LatentiaError(
                f"{write_texts}: was not written, since these models do not score whole texts. "
                "Add --open-vocabulary, and give text."
            )
        rows = zip(data.in_memory().ids, table.texts, strict=True)
        write_table(write_texts, ["id", "text"], rows)
