"""``latentia edit``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latentia.cli import families, options, terminal
from latentia.cli.requests import View
from latentia.cli.summary import Summary
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable

if TYPE_CHECKING:
    from latentia.core.estimator import Estimator


def _topics(listed: str) -> list[str]:
    return [topic.strip() for topic in listed.split(",")]


def _pairs(flag: str, what: str, given: list[str]) -> list[list[str]]:
    if odd := [each for each in given if "=" not in each]:
        raise LatentiaError(f"{flag} takes a topic and its {what}, as in 3=Space, not {odd[0]!r}.")
    return [each.split("=", 1) for each in given]


def _changes(names: list[str], merges: list[str]) -> dict[str, Any]:
    """Read ``--name TOPIC=NAME`` and ``--merge A,B[=NAME]``."""
    groups = [_topics(each.partition("=")[0]) for each in merges]
    pairs = _pairs("--name", "name", names)
    for group, each in zip(groups, merges, strict=True):
        if "=" in each:
            pairs.append([group[0], each.partition("=")[2]])
    named: dict[str, str] = {}
    for topic, name in pairs:
        if named.setdefault(topic.strip(), name) != name:
            raise LatentiaError(f"Topic {topic} is named twice. Give it one name.")
    return {"names": named, "merge": groups}


def _cost(before: Estimator, after: Estimator, data: Any, method: str, seed: int) -> Summary:
    """Compare the two models on the same documents."""
    from latentia.evaluation.merging import cost_in_words, merge_cost

    gap, table = merge_cost(before, after, data, method, random_state=seed)
    cost = {"bits": gap.bits, "low": gap.low, "high": gap.high, "within_noise": gap.within_noise}
    blocks = ["", *table.to_blocks(), cost_in_words(gap)]
    return Summary({"cost": cost, "comparison": table.to_dict()}, blocks)


@options.grouped("triple")
def edit(
    file: options.ModelFile,
    output: options.Output,
    input: options.OptionalInput = None,
    name: Annotated[
        list[str] | None, Option(metavar="TOPIC=NAME", help="Name a topic. May be repeated.")
    ] = None,
    describe: Annotated[
        list[str] | None, Option(metavar="TOPIC=TEXT", help="Describe a topic. May be repeated.")
    ] = None,
    merge: Annotated[
        list[str] | None,
        Option(metavar="A,B[=NAME]", help="Make one topic of these. May be repeated."),
    ] = None,
    set_aside: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Leave topics out of lists and plots. They keep their tokens."),
    ] = None,
    restore: Annotated[
        list[str] | None, Option(metavar="A,B", help="Bring back topics that were set aside.")
    ] = None,
    method: Annotated[str, Option(help="How to score INPUT, as for compare.")] = "auto",
    *,
    layout: options.Reading,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Name, describe, merge and set aside topics, and save the result as a new model.

    Topics go by their numbers or names in FILE. With INPUT, it says what merging costs there.
    """
    from latentia.topics.model import TopicModel

    check_writable(output)
    commands = families.load(file, n_jobs=threads)
    if not isinstance(model := commands.model, TopicModel):
        raise commands.refusal("has no topics to name or merge. Fit lda, plsa or mixture.")
    lists = {"set_aside": set_aside, "restore": restore}
    changes: dict[str, Any] = {
        key: [t for each in given or () for t in _topics(each)] for key, given in lists.items()
    }
    changes |= _changes(name or [], merge or [])
    changes["descriptions"] = dict(_pairs("--describe", "description", describe or []))
    edited = model.edit(**changes)
    shown = families.of(edited, output).describe(View())
    cost = Summary({})
    if merge and input:
        cost = _cost(model, edited, commands.read(input, layout), method.replace("-", "_"), seed)
    elif input:
        terminal.note("No topics were merged, so every likelihood is as it was.")
    edited.save(output)
    terminal.note(f"Saved {output}.")
    if merge:
        advice = "" if input else " To see what the merge costs, give INPUT after the model file."
        terminal.note(f"Merging numbers the topics anew.{advice}")
    record = shown.record | cost.record | {"output": str(output)}
    terminal.present(Summary(record, [*shown.blocks, *cost.blocks]), json)
