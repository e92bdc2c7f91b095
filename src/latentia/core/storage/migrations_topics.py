"""Turn the state in a file of an earlier format version into today's."""

from dataclasses import replace
from typing import Any

from latentia.core.storage.records import Stored

#: A document with more than this share of a topic's tokens was named as its owner.
_OWNED = 0.5


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of a file of this version."""
    return replace(stored, state=_state(stored.state, version))


def _state(state: dict[str, Any], version: int) -> dict[str, Any]:
    """Return today's form of a state that was stored in this version."""
    if version >= 3:
        return state
    match state:
        case {"summary": {"best_documents": _} as summary}:
            return _topics_of_version_2(state, dict(summary))
        case {"job": {"passes": {"examples": _} as passes} as job}:  # a streamed fit's checkpoint
            return state | {"job": job | {"passes": _without(passes, "examples")}}
    return state


def _topics_of_version_2(state: dict[str, Any], summary: dict[str, Any]) -> dict[str, Any]:
    """Take the documents' ids and excerpts out of the summary, to where no file is written from.

    The size of the passages, which was a mere record, becomes a rule for reading new text.
    """
    best = summary.pop("best_documents")
    if evidence := summary.get("evidence"):
        owners = [seen["owner"] if seen and seen["owned"] > _OWNED else None for seen in evidence]
        summary["evidence"] = [seen and _without(seen, "owner") for seen in evidence]
    else:
        owners = list(map(_lone_document, best))
    if summary.pop("stale_weights", False):
        best = [[example | {"weight": None} for example in topic] for topic in best]
    lexicon = state["lexicon"]
    if passages := summary["word_options"].get("passages"):
        lexicon = lexicon | {"passages": passages}
    examples = {"best": best, "owners": owners}
    return state | {"summary": summary, "lexicon": lexicon, "examples": examples}


def _without(record: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name != key}


def _lone_document(best: list[dict[str, Any]]) -> Any:
    """Return the id of a topic's best document, if the topic all but vanishes after it."""
    if best and best[0]["weight"] > 10 * sum(other["weight"] for other in best[1:]):
        return best[0]["id"]
    return None
