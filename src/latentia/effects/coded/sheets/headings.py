"""The headings of a sheet that are not categories."""

import re

from latentia.io.tables import plain_name

PLACE = "place"
NONE = "none of these"
LABELS = "labels"
NOTES = "notes"
#: What starts the name of a coder that is no person.
MODEL_LABELLED = "model-labelled"

#: Each role of a column, and the headings that have it, in the form of ``plain_name``.
_ROLES = {
    "row": "row",
    "id": "id",
    "key": "key",
    "text": "text",
    "probability": "probability",
    "place": PLACE,
    "coder": "coder|annotator|rater",
    "none": f"none|{NONE}|none of the above|no category",
    "done": "done|coded|finished",
    "notes": r"(?:.* )?(?:notes?|comments?|remarks?|memos?)(?: \d+)?|column \d+|unnamed: \d+|index",
    "labels": r"labels?|codes?|category|categories|topics?|themes?",
}
_ESCAPE = " (category)"


def role_of(heading: str) -> str | None:
    """Return what a column with this heading is for, if it is not a category."""
    name = plain_name(heading)
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, name)), None)


def heading_of(category: str) -> str:
    """Return a category's heading, which no other role has."""
    return category + _ESCAPE if role_of(category) else category


def category_of(heading: str) -> str:
    """Undo :func:`heading_of`, and the apostrophe that keeps a heading from being a formula."""
    return re.sub(r"^'(?=[-=+@])", "", heading.removesuffix(_ESCAPE))


def is_model(coder: str) -> bool:
    """Return whether a coder's name marks its codes as model-labelled."""
    return re.match(r"model[- ]labell?ed", plain_name(coder)) is not None
