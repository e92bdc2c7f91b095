"""The columns of a table of codes that are not categories, and the mark of a model's codes."""

import re

from latentia.io.tables import plain_name

#: Where coders say that they read a document and found no category.
NONE = "none of these"
#: What a coder's name starts with, if it is not a person.
MODEL_LABELLED = "model-labelled"

_CATEGORY = "category: "
_ROLES = {
    "key": "key",
    "row": "row",
    "id": "id",
    "digest": "digest",
    "text": "text",
    "probability": "probability",
    "coder": "coder|rater|annotator",
    "none": f"{NONE}|none|none of the above",
    "done": "done|coded",
    "other": r"notes?|comments?|remarks?|text \d+|column \d+|unnamed: \d+|index",
}
_LABELS = re.compile(r"(labels?|category|categories|codes?|topics?|class) ?\d*")


def role_of(heading: str) -> str | None:
    """Return what a column is for, unless it may hold codes."""
    name = plain_name(heading)
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, name)), None)


def names_labels(heading: str) -> bool:
    """Return whether a heading is a usual one for a column of labels."""
    return bool(_LABELS.fullmatch(plain_name(heading)))


def heading_of(category: str) -> str:
    """Return a category's heading, which is its name unless that is taken, as "notes" is."""
    is_taken = role_of(category) or category.startswith((_CATEGORY, "'"))
    return _CATEGORY + category if is_taken else category


def category_of(heading: str) -> str:
    """Undo :func:`heading_of`, and the apostrophe that keeps a name from being a formula."""
    return " ".join(re.sub(r"^'(?=[-=+@])", "", heading).removeprefix(_CATEGORY).split())


def is_model(coder: str) -> bool:
    """Return whether a coder's name marks its codes as model-labelled."""
    return bool(re.match(r"(?i)model[-_ ]?labell?ed", coder))
