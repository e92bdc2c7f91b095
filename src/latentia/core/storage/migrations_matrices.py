"""Turn an earlier completion model, or the checkpoint of its fit, into today's."""

from dataclasses import replace
from typing import Any

from latentia.core.storage.records import Stored

_KINDS = ("svt", "soft-impute", "bayesian-low-rank")
#: The other keys of the solvers' states only lost their leading underscore.
_RENAMED = {"_step": "step_size", "_strikes": "n_overshoots"}


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of a file of this version."""
    if version >= 3:
        return stored
    if stored.kind == "checkpoint" and stored.settings.get("model") in _KINDS:
        return replace(stored, state=_renamed(stored.state))
    if stored.kind in _KINDS and (source := stored.state["summary"].get("source")):
        summary = stored.state["summary"] | {"source": {"decimal": None} | source}
        return replace(stored, state=stored.state | {"summary": summary})
    return stored


def _renamed(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {_RENAMED.get(key, key.removeprefix("_")): _renamed(tree[key]) for key in tree}
    return list(map(_renamed, tree)) if isinstance(tree, list) else tree
