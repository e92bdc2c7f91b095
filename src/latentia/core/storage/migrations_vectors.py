"""Turn a GloVe checkpoint of an earlier format version into today's."""

from dataclasses import replace

from latentia.core.storage.records import Stored


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of a file of this version."""
    if version >= 3 or stored.kind != "checkpoint" or stored.settings.get("model") != "glove":
        return stored
    return replace(stored, settings={"phrases": False} | stored.settings)
