"""The workbench's pages. Each extends the report's, and adds its own template and script."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

import jinja2

from latentia.core.errors import LatentiaError, collected_warnings
from latentia.report.request import Request
from latentia.report.topics.shares import add_shares
from latentia.report.writing import Extension, html_of
from latentia.views.page import Page
from latentia.workbench.desk import Desk
from latentia.workbench.study import FOREIGN_SAMPLE, Moment

#: Each page's heading, in the order of a study.
HEADINGS = {
    "topics": "Topics",
    "documents": "Documents",
    "coding": "Coding",
    "results": "Results",
    "save": "Save",
}
_SCRIPTS = {"topics": ("listing", "topics"), "documents": ("listing", "documents", "reader")}
_SUMS = (
    "A merged topic's share by group is the sum of its parts', since the merged model is still "
    "inferring its own. Load the page again for that."
)


def _asset(name: str) -> str:
    return resources.files("latentia.workbench").joinpath("assets", name).read_text("utf-8")


#: Its templates' names start with live/, as some are the report's too.
_LOADER = jinja2.PrefixLoader({"live": jinja2.FunctionLoader(_asset)})


@cache
def _extension(name: str) -> Extension:
    scripts = (_asset(f"{each}.js") for each in ("live", *_SCRIPTS.get(name, (name,))))
    return Extension(
        _LOADER,
        f"live/{name}.html",
        ("{", *scripts, "}"),  # in a block, so that no name can clash with one of the report's
        _asset("style.css"),
        skip=("finding",),
        uses=("search",) if name == "documents" else (),
    )


def _topics_page(desk: Desk, moment: Moment, by: Sequence[str]) -> Page:
    page = desk.overview.page(moment)
    if by:
        page.warnings += [_SUMS] * (not moment.edition.is_exact)
        with collected_warnings() as warnings:
            try:
                inferred = moment.named(moment.edition.at_hand())
                add_shares(page, inferred, Request(list(by), None, "none"))
            except LatentiaError as error:
                warnings.append(f"There are no shares to show: {error}")
        page.warnings += warnings
    return page


def _own_data(desk: Desk, moment: Moment, name: str) -> dict[str, Any]:
    """Return what a page needs beside the report's data. That for coding has no topic's words."""
    topics, coding = moment.topics, moment.state.coding
    if name == "coding":
        named = [k for k in topics.kept if topics.names[k]]
        return {"offered": [[topics.names[k], topics.descriptions[k]] for k in named]}
    keys = "numbers", "title", "aside"
    return {
        "listed": [{key: topic[key] for key in keys} for topic in desk.overview.topics(moment)],
        "has_texts": moment.documents.texts is not None,
        "filters": desk.browser.filters.names,
        "groupings": desk.browser.filters.groupings,
        "has_sample": bool(coding.draws),
        "has_codes": bool(coding.codes),
        "has_held_out": desk.held_out is not None,
    }


def page_named(desk: Desk, name: str, by: Sequence[str] = ()) -> str:
    """Return one of the pages. That on the topics has their shares ``by`` any columns."""
    moment = desk.study.now()
    page = _topics_page(desk, moment, by) if name == "topics" else Page(HEADINGS[name], [])
    page.warnings += [FOREIGN_SAMPLE] * moment.state.has_foreign_sample
    if name == "documents":
        page.data["tokenizer"] = desk.browser.index.tokenizer
    page.data["live"] = _own_data(desk, moment, name) | {
        "page": name,
        "pages": list(HEADINGS.items()),
        "title": desk.title,
        "journal": str(desk.study.journal.path),
        "n_documents": len(moment.documents),
        "by": list(by),
        "history": moment.state.history(),
        **moment.state.stamps(),
    }
    return html_of(page, desk.title, desk.study.model, "none", _extension(name))
