"""Turn a topic model's checkpoint of format 1 or 2 into today's."""

from dataclasses import replace
from typing import Any

from latentia.core.storage.records import Stored

_MODELS = "lda", "plsa", "mixture"


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of a file of this version."""
    job = stored.state.get("job", {})
    if version >= 3 or stored.settings.get("model") not in _MODELS or "passes" not in job:
        return stored
    state = job["passes"]
    # Warm-ups were once shorter. One that is over ended before the objective was first measured.
    measured = job["run"]["objective"]
    warm_up = measured[0][0] - 1 if measured else stored.settings["max_iter"] // 2
    if "_folds" in state:  # passes over shards
        state = _renamed(state, _folds="folds", _key="seed")
        state = {"warm_up": warm_up, "mean": None, "confined": []} | state
    elif "chain" in state:  # LDA
        chain = {"word_by_word": False} | _renamed(state["chain"], width="n_topics")
        state = _renamed(state, _mean="total") | {"chain": chain}
        state = {"warm_up": warm_up, "weight": 1.0, "planted": []} | state
        state["has_seed_counts"] = bool(stored.settings.get("seed_words"))
    else:  # pLSA or the mixture
        state = _renamed(state, theta="doc_topic", phi="word_topic", width="n_topics")
        state = {"planted": []} | state
    return replace(stored, state=stored.state | {"job": job | {"passes": state}})


def _renamed(record: dict[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in record.items()}
