"""The report on matrices."""

from typing import Any

from latentia.core.interface import View
from latentia.matrices.estimator import Completion
from latentia.report.request import Request
from latentia.views.page import Page


def page_of(model: Completion, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or new data to add to it."""
    return model.report(data, View(by=request.by, period=request.period, text=request.text))
