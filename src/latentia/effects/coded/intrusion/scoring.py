"""Score the sheets of intrusion tasks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

from latentia.core.errors import LatentiaError
from latentia.core.validation import check_float
from latentia.effects.coded.headings import MODEL_LABELLED, is_model
from latentia.effects.coded.inputs import with_topics
from latentia.effects.coded.intrusion.tasks import ANSWER, ItemKey, digest_of
from latentia.effects.coded.sheets.sheet import Sheet, names_of, sheets_of
from latentia.io.tables import column_named, plain_name
from latentia.io.types.missing import is_gap
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table


@dataclass(frozen=True, eq=False, repr=False)
class IntrusionScores(Result):
    """How often intruders were found, as :func:`score_intrusion` returns it.

    ``to_frame()`` has a row for all topics and then one for each: the ``task``, ``topic``,
    ``name``, ``n_answers``, the share ``found`` with its ``lower`` and ``upper`` bounds, and that
    of guessing, ``chance``. Model-labelled answers have rows of their own.
    """

    records: Sequence[dict[str, Any]]
    level: float
    n_undone: int

    def to_table(self) -> Table:
        """Return the rows."""
        return Table.of(self.records)

    def to_blocks(self) -> list[Block]:
        """Return each task's score, and then each topic's."""
        blocks: list[Block] = []
        rows: list[list[Any]] = []
        for each in self.records:
            found = "{found:.0%} ({lower:.0%}–{upper:.0%})".format(**each)
            if each["topic"] is not None:
                rows.append([f"{each['topic']}", each["name"], each["n_answers"], found])
                continue
            by = f", {MODEL_LABELLED}" * each["model_labelled"]
            is_better = each["lower"] > each["chance"]
            rows = []
            blocks += [
                f"{each['task'].capitalize()} intrusion{by}: the intruder was found in {found} of "
                f"{each['n_answers']:,} items, which is {'' if is_better else 'not surely '}better "
                f"than the {each['chance']:.0%} of guessing.",
                Table([Right("Topic"), "Name", Right("Answers"), Right("Found")], rows),
            ]
        undone = f" Items not done: {self.n_undone:,}." * bool(self.n_undone)
        return [*blocks, f"Intervals are {100 * self.level:g}%.{undone}"]


def _choice(sheet: Sheet, place: int, key: ItemKey, cell: str) -> int | None:
    """Return the option that an answer names, by its number or by its words."""
    kind = "topic" if key.shows_topics else "word"
    headings = (column_named(sheet.columns, f"{kind} {n + 1}") for n in range(key.n_options))
    options = [plain_name(sheet.columns[h][place].lstrip("'")) if h else None for h in headings]
    answer = plain_name(cell.lstrip("'"))
    named = {n for n, option in enumerate(options) if answer and option == answer}
    if number := re.fullmatch(rf"(?:{kind} ?)?([1-{key.n_options}])(?:[.,]0*)?", answer):
        named.add(int(number[1]) - 1)
    if len(named) == 1:
        return named.pop()
    if is_gap(cell):
        return None
    raise sheet.error(
        place,
        f"{cell!r} does not name one of its options. Write a number from 1 to {key.n_options}, as "
        f"in '{kind} 1', or leave it blank.",
    )


def _answers(sheet: Sheet, digest: int) -> Iterator[tuple[tuple[str, ItemKey], int | None]]:
    if not (sheet.has("key") and (heading := column_named(sheet.columns, ANSWER))):
        raise LatentiaError(
            f"{sheet.name}: lacks the column 'key' or {ANSWER!r}. Give a task's sheet, filled."
        )
    cells = zip(sheet.cells("key"), sheet.coders(), sheet.columns[heading], strict=True)
    for place, (spelled, coder, cell) in enumerate(cells):
        if (key := ItemKey.read(spelled)) is None:
            raise sheet.error(
                place, "its key is missing or damaged. Restore it, or delete the row."
            )
        if key.topics != digest:
            raise LatentiaError(f"{sheet.name}: was made for other topics. Give their model.")
        yield (coder, key), _choice(sheet, place, key, cell)


def _score(answers: list[tuple[ItemKey, int]], level: float) -> dict[str, Any]:
    n_found = sum(key.answer == choice for key, choice in answers)
    bounds = binomtest(n_found, len(answers)).proportion_ci(level)
    return {
        "n_answers": len(answers),
        "found": n_found / len(answers),
        "lower": float(bounds.low),
        "upper": float(bounds.high),
        "chance": float(np.mean([1 / key.n_options for key, _ in answers])),
    }


def score_intrusion(model: object, answers: Any, level: float = 0.95) -> IntrusionScores:
    """Count how often coders found the intruders, over all topics and for each.

    Parameters
    ----------
    model : LDA, PLSA or Mixture
        The one that the tasks were made from.
    answers : path or data frame, or a list of them
        Sheets whose column ``intruder`` has the number of an option, or its word. A blank is not
        done. A ``coder`` that starts with "model-labelled" is scored apart from people.
    level : float
        Of the intervals, which are Clopper and Pearson's and take answers as independent.

    Returns
    -------
    IntrusionScores

    Examples
    --------
    >>> from latentia import Mixture, word_intrusion
    >>> texts = ["cat dog pup kit paw fur", "bond stock bank loan debt cash"] * 10
    >>> model = Mixture(2, random_state=0).fit(texts)
    >>> sheet = word_intrusion(model).to_frame().assign(intruder=1)
    >>> score_intrusion(model, sheet).to_frame()["n_answers"].tolist()
    [6, 3, 3]
    """
    level = check_float("level", level, 0.5, 0.9999)
    topics = with_topics(model).fitted_topics()
    sheets = sheets_of(answers)
    choices = dict(pair for sheet in sheets for pair in _answers(sheet, digest_of(topics)))
    groups: dict[tuple[bool, bool], list[tuple[ItemKey, int]]] = {}
    for (coder, key), choice in choices.items():
        if choice is not None:
            groups.setdefault((key.shows_topics, is_model(coder)), []).append((key, choice))
    if not groups:
        raise LatentiaError(f"{names_of(sheets)}: no item is done. Fill the column {ANSWER!r}.")
    titles = topics.titles()
    records = []
    for (shows_topics, by_model), group in sorted(groups.items()):
        for topic in (None, *sorted({key.topic for key, _ in group})):
            own = [(key, choice) for key, choice in group if topic in (None, key.topic)]
            about = {"task": "topic" if shows_topics else "word", "topic": topic}
            about["name"] = "all" if topic is None else titles[topic]
            records.append(about | _score(own, level) | {"model_labelled": by_model})
    return IntrusionScores(records, level, sum(choice is None for choice in choices.values()))
