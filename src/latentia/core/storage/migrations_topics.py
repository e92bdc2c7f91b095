"""Turn the state in a file of an earlier format version into today's."""

from dataclasses import replace
from typing import Any

from latentia.core.storage.records import Stored

#: A document with more than this share of a topic's tokens was named as its owner.
_OWNED = 0.5


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of a file of this version."""
    if version >= 3:
        return stored
    match stored.state:
        case {"job": {"passes": {"examples": _} as passes} as job}:  # a streamed fit's checkpoint
            job = job | {"passes": _without(passes, "examples")}
            return replace(stored, state=stored.state | {"job": job})
        case {"stage": "choosing"}:  # the earliest let duplicates fall on both sides of the split
            began_with = stored.settings.get("began_with", {})
            began_with = began_with | {"grouped": bool(stored.settings.get("grouped"))}
            settings = _without(stored.settings, "grouped") | {"began_with": began_with}
            return replace(stored, settings=settings)
        case {"lexicon": _, "summary": dict(summary)} if "topic_word" in stored.arrays:
            state = {"usage": None} | _seed_verdicts(stored) | stored.state
            if "best_documents" in summary:
                state = _topics_of_version_2(state, dict(summary))
            return replace(stored, state=state)
    return stored


def _seed_verdicts(stored: Stored) -> dict[str, Any]:
    """List the seeded topics of a file that has no verdict on them, for their words to decide."""
    if "seeded" in stored.state or not (seed_words := stored.settings.get("seed_words")):
        return {}
    if isinstance(seed_words, dict):
        names = stored.state.get("seed_names", seed_words)
        seeded = [[name, list(map(str, seed_words[name])), None] for name in names]
    else:
        seeded = [[None, list(map(str, words)), None] for words in seed_words]
    n_fitted = sum(len(entry["sources"]) for entry in stored.state.get("codebook", []))
    n_fitted = n_fitted or len(stored.arrays["topic_word"])
    return {"seeded": seeded[:n_fitted], "seeds_unchecked": True}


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
        summary["evidence"] = [None] * len(summary["topic_shares"])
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
