"""A study with all that its pages draw on. Whatever is slow to prepare is prepared here, once."""

from typing import Any

from latentia.workbench.merges import Merges
from latentia.workbench.overview import Overview
from latentia.workbench.reading.browsing import Browser
from latentia.workbench.study import Study


class Desk:
    """``data`` and ``held_out`` are documents in the form that they were given in."""

    def __init__(self, study: Study, title: str, data: Any, held_out: Any) -> None:
        self.study = study
        self.title = title
        self.data = data
        self.held_out = held_out
        self.overview = Overview(study)
        self.browser = Browser(study.opened)
        unseen = None if held_out is None else study.model.lexicon.read(held_out, "The model")
        self.merges = Merges(study, unseen, self.overview.basis)
