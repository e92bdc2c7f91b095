"""Fill in the rules that earlier sentence models were made by."""

from dataclasses import replace

from latentia.core.storage.records import Stored

_KINDS = ("lstm", "vae")


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of a file of this version.

    The first networks had no projection. Each fit also held out sentences by its own seed, and
    left their words out of its vocabulary.
    """
    if version < 3 and stored.kind in _KINDS:
        shape = {"projected": False} | stored.state["shape"]
        return replace(stored, state=stored.state | {"shape": shape})
    if version < 3 and stored.kind == "checkpoint" and stored.settings.get("model") in _KINDS:
        rules = {"projected": "weights/projection" in stored.arrays}
        if not stored.settings.get("one split"):
            rules |= {"split_seed": stored.state["seed"], "keeps_held_out_words": False}
        began_with = stored.settings.get("began_with", {}) | {"training": rules}
        return replace(stored, settings=stored.settings | {"began_with": began_with})
    return stored
