"""The report on topics."""

from typing import Any

from latentia.core.interface import View
from latentia.report.request import Request
from latentia.topics.model import TopicModel
from latentia.views.page import Page


def page_of(model: TopicModel, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or new data to add to it."""
    return model.report(data, View(by=request.by, period=request.period, text=request.text))
