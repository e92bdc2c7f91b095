"""Fill in the settings and the word rules that earlier checkpoints began with."""

from dataclasses import replace
from typing import Any

from latentia.core.storage.records import Stored

#: What the word options that a user left out stood for, in each version.
_WORD_DEFAULTS = {
    1: {"tokenizer": "unicode", "stop_lists": "long"},
    2: {"tokenizer": "standard", "stop_lists": "long"},
}
#: For each kind of model, the settings that came later, with the values that do as it did then.
_LATER_SETTINGS: dict[str, dict[str, Any]] = {"glove": {"phrases": False}}


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of a file of this version."""
    if stored.kind != "checkpoint" or version >= 3:
        return stored
    identity = _LATER_SETTINGS.get(str(stored.settings.get("model")), {}) | stored.settings
    began_with = {
        "settings": _settings_in(identity),
        "words": {"defaults": _WORD_DEFAULTS[version]},
    }
    return replace(stored, settings=identity | {"began_with": began_with})


def _settings_in(identity: dict[str, Any]) -> dict[str, Any]:
    """Return the single values that identified a fit, under the names of the model's settings."""
    settings = {name: each for name, each in identity.items() if not isinstance(each, list | dict)}
    if identity.get("model") == "vae":
        settings["latent_dim"] = identity.get("dim")
        settings["average"] = "hidden" if identity.get("average_states") else "log-probs"
        settings["kl"] = "single" if identity.get("single_kl") else "per-draw"
    return settings
