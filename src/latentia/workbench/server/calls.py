"""What the pages' scripts ask for. Each call takes one JSON object, and gives one or a file."""

import secrets
import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from latentia.core.errors import LatentiaError, collected_warnings
from latentia.core.storage.records import Count, Size
from latentia.effects.coded.codebook import described
from latentia.workbench import findings, saving
from latentia.workbench.desk import Desk
from latentia.workbench.journal.actions import Code, Edit, End, Numbers, Undo
from latentia.workbench.reading.browsing import Selection
from latentia.workbench.study import Moment

_KEPT_REPORTS = 3  # for as many tabs. One with every document is as large as the corpus.


class _Nothing(Struct):
    pass


class _One(Struct):
    number: Count


class _Name(Struct):
    name: str


class _Change(Struct):
    action: Edit | Code | End | Undo
    #: The revision that the page showed.
    seen: Count


class _Draw(Struct):
    n: Size
    seed: Count
    seen: Count
    categories: tuple[tuple[str, str], ...] = ()


class _Coder(Struct):
    coder: str
    #: By default, the first document that the coder has not done.
    place: Count | None = None


class _Merge(Struct):
    topics: Annotated[tuple[Numbers, ...], Meta(min_length=2)]


class _Formula(Struct):
    formula: str


class _Format(Struct):
    extension: Literal["csv", "xlsx"]


class Calls:
    """The calls on one desk, ``by_name``. The type of each one's argument checks its request."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._study = desk.study
        self._reports: dict[str, bytes] = {}
        #: Long work takes turns, which bounds its memory and leaves a core for what is quick.
        self._turn = threading.Lock()
        calls: list[Callable[[Any], Any]] = [
            *(self.stamps, self.change, self.topic, self.merges, self.cost),
            *(self.column, self.documents, self.document, self.draw, self.coding),
            *(self.validation, self.estimates, self.model, self.sheet, self.prepare, self.report),
        ]
        self.by_name = {call.__name__: call for call in calls}

    def _reading(self) -> Moment:
        """Return the present, for a call that shows documents' weights."""
        moment = self._study.now()
        moment.edition.start_inferring()
        return moment

    def stamps(self, _: _Nothing) -> dict[str, Any]:
        """Return what tells a page that it is out of date."""
        moment = self._study.now()
        return moment.state.stamps() | {"is_exact": moment.edition.is_exact}

    def change(self, asked: _Change) -> dict[str, Any]:
        """Put a change on disk."""
        return self._study.do(asked.action, asked.seen).state.stamps()

    def topic(self, asked: _One) -> dict[str, Any]:
        """Return a topic's best documents, and its words by FREX."""
        moment = self._reading()
        place = moment.state.codebook.place_of(asked.number)
        return moment.state.stamps() | {
            "is_exact": moment.edition.is_exact,
            "documents": self._desk.browser.best(moment, place),
            "frex": moment.edition.frex_words(place),
        }

    def merges(self, _: _Nothing) -> dict[str, Any]:
        """Return the merges to consider."""
        moment = self._study.now()
        return moment.state.stamps() | {"merges": self._desk.merges.suggested(moment)}

    def cost(self, asked: _Merge) -> dict[str, Any]:
        """Return what a merge would cost."""
        moment = self._study.now()
        with self._turn:
            return self._desk.merges.cost(moment, asked.topics)

    def column(self, asked: _Name) -> dict[str, Any]:
        """Return how a column can be filtered."""
        return self._desk.browser.filters.column(asked.name).to_dict()

    def documents(self, asked: Selection) -> dict[str, Any]:
        """Return a page of documents."""
        moment = self._reading()
        return moment.state.stamps() | self._desk.browser.listing(moment, asked)

    def document(self, asked: _One) -> dict[str, Any]:
        """Return one document."""
        moment = self._reading()
        return moment.state.stamps() | self._desk.browser.whole(moment, asked.number)

    def draw(self, asked: _Draw) -> dict[str, Any]:
        """Draw documents to code."""
        if asked.categories:
            described([name for name, _ in asked.categories])  # a dict would hide a name's repeat
        moment = self._study.draw(asked.n, dict(asked.categories), asked.seed, asked.seen)
        return moment.state.stamps()

    def coding(self, asked: _Coder) -> dict[str, Any]:
        """Return a coder's document: its text, and nothing that the model or another has said."""
        moment = self._study.now()
        coding = moment.state.coding
        rows, n_done = coding.rows, coding.next_for(asked.coder)
        place = n_done if asked.place is None else min(asked.place, n_done)
        document = None
        if place < len(rows):
            row = rows[place]
            code = coding.codes_by(asked.coder).get(row)
            text = moment.documents.text(row)
            document = {"row": row, "id": moment.documents.id_of(row), "text": text}
            document |= {"found": code and code.found, "note": code.note if code else ""}
        return moment.state.stamps() | {
            "sample": coding.draws[0] if coding.draws else None,
            "end": coding.end,
            "categories": coding.categories,
            "coders": [[coder, len(codes)] for coder, codes in coding.codes.items()],
            "n_drawn": len(rows),
            "n_done": n_done,
            "place": place,
            "document": document,
        }

    def validation(self, _: _Nothing) -> dict[str, Any]:
        """Return how well the topics measure the categories."""
        with self._turn:
            return {"blocks": findings.as_values(findings.validation_blocks(self._study.now()))}

    def estimates(self, asked: _Formula) -> dict[str, Any]:
        """Return the categories' prevalence, or a formula's effects on them."""
        with self._turn:
            effects = findings.effects_of(self._study.now(), self._desk.data, asked.formula, True)
        return {"blocks": findings.as_values(findings.effect_blocks(effects))}

    def model(self, _: _Nothing) -> bytes:
        """Return the model file."""
        return saving.model_file(self._study.now())

    def sheet(self, asked: _Format) -> bytes:
        """Return the sheet of codes."""
        return saving.sheet_file(self._study.now(), asked.extension)

    def prepare(self, asked: saving.Choices) -> dict[str, Any]:
        """Make a report, and say what it holds. Those very bytes are then shown and saved."""
        with self._turn, collected_warnings() as warnings:
            moment = self._study.now()
            report = saving.report_of(moment, asked, self._desk.data, self._desk.held_out)
            name = secrets.token_hex(8)
            self._reports = dict([*self._reports.items(), (name, report.content)][-_KEPT_REPORTS:])
        others = [each for each in warnings if not any(each in own for own in report.warnings)]
        return moment.state.stamps() | {
            "name": name,
            "n_bytes": len(report.content),
            "contents": report.contents,
            "warnings": list(dict.fromkeys(report.warnings + others)),
        }

    def report(self, asked: _Name) -> bytes:
        """Return a report that was prepared."""
        if (content := self._reports.get(asked.name)) is None:
            raise LatentiaError("That report is no longer at hand. Prepare it again.")
        return content

    def preview(self, name: str) -> bytes:
        """Return such a report for a tab of its own."""
        return self.report(_Name(name))
