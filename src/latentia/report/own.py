"""The report on a user's own model: its audit, since nothing is known of its training."""

from typing import Any

from latentia.core.errors import LatentiaError
from latentia.report import auditing
from latentia.report.likelihood import PERPLEXITY
from latentia.sentences.data import documents_of
from latentia.sentences.kinds import adapted
from latentia.views.page import Basis, Fact, Page


def page_of(model: object, data: Any, held_out: Any) -> Page:
    """Return the report on the texts that are held out, or on any others."""
    adapter = adapted(model)
    if (data is None) == (held_out is None):
        raise LatentiaError(
            f"The report on {adapter.name} is its audit, which takes one set of texts. Give them "
            "as the data, or as held out."
        )
    texts = documents_of(held_out if data is None else data)
    adapter.read(texts)  # so that an error names a text by its place among them all
    page = Page(adapter.description.partition(" ")[2].capitalize(), [])
    basis = Basis.UNKNOWN if held_out is None else Basis.HELD_OUT
    result = auditing.add(page, model, texts, basis)
    for both in result.relevant_brackets.values():
        page.facts.append(Fact("Perplexity", both.span(), basis, PERPLEXITY))
    event = next(iter(result.figures.values())).event
    if result.kl is not None:
        page.facts.append(Fact("KL, nats", f"{result.kl / event.n_documents:.2f}", basis))
    page.facts.append(Fact("Faults found", str(len(result.faults))))
    page.notes.append(str(event))
    page.contents = (
        "This file holds the model's figures. It holds no text, id or column of the data."
    )
    return page
