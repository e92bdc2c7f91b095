"""The report on sentences."""

from typing import Any

from latentia.core.interface import View
from latentia.report.request import Request
from latentia.sentences.model import SentenceModel
from latentia.views.page import Page


def page_of(model: SentenceModel, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or new data to add to it."""
    return model.report(data, View(by=request.by, period=request.period, text=request.text))
