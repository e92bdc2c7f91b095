"""Turn a file of format version 1, 2 or 3 into today's. Nothing past this module knows of those.

Keys get today's names. A rule or a default that differed is filled in as data, so that a model
reads, and a checkpoint resumes, as it did.
"""

from dataclasses import replace
from typing import Any

from latentia.core.storage.records import Stored

Record = dict[str, Any]

_ITERATIVE = ("mixture", "plsa", "lda")
_TOPICS = ("unigram", *_ITERATIVE)
_SENTENCES = ("lstm", "vae")
_MATRICES = ("svt", "soft-impute", "bayesian-low-rank")
#: What the word options that a user left out stood for, in each version.
_WORD_DEFAULTS = {
    1: {"tokenizer": "unicode", "stop_lists": "long"},
    2: {"tokenizer": "standard", "stop_lists": "long"},
}
#: For each kind of model, the settings that came later, with the values that do as it did then.
_LATER_SETTINGS: dict[str, Record] = {"glove": {"phrases": False}}
#: The other keys of the matrix solvers' states only lost their leading underscore.
_SOLVER_KEYS = {"_step": "step_size", "_strikes": "n_overshoots"}
#: A document with more than this share of a topic's tokens was named as its owner.
_OWNED = 0.5


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of what was stored in this version."""
    if version < 3:
        stored = _to_version_3(stored, version)
    if version < 4:
        stored = _to_version_4(_unmeasured_trials(_single_run(stored)))
    return stored


def _to_version_4(stored: Stored) -> Stored:
    """Name the word rules that were the only ones: words split at hyphens, and long stop lists."""
    settings = stored.settings
    state = stored.state
    if stored.kind == "shards":
        state = _splitting(state) | {"language": _with_long_lists(state)}
    elif "lexicon" in state:
        state = state | {"lexicon": _splitting(state["lexicon"])}
    elif words := settings.get("began_with", {}).get("words"):
        words = {part: record and _splitting(record) for part, record in words.items()}
        words["defaults"] = words["defaults"] | {"joins_seeds": False}
        settings = settings | {"began_with": settings["began_with"] | {"words": words}}
    return replace(stored, settings=settings, state=state)


def _single_run(stored: Stored) -> Stored:
    """Say that a fit of topics was one run, as every fit was."""
    settings = stored.settings
    if stored.kind in _ITERATIVE:
        settings = settings | {"n_init": 1}
    elif stored.kind == "checkpoint" and settings.get("model") in _ITERATIVE:
        began_with = settings.get("began_with", {})
        began_with = began_with | {"settings": began_with.get("settings", {}) | {"n_init": 1}}
        settings = settings | {"n_init": 1, "began_with": began_with}
    return replace(stored, settings=settings)


def _unmeasured_trials(stored: Stored) -> Stored:
    """Say that a choice of the number of topics had measured only the likelihood."""
    if stored.kind != "checkpoint" or stored.state.get("stage") != "choosing":
        return stored
    unknown = dict.fromkeys(
        ("reliability", "coherence", "coherence_error", "exclusivity", "n_faulty")
    )
    job = stored.state["job"]
    tried = [[count, logs, unknown | figures] for count, logs, figures in job["tried"]]
    return replace(stored, state=stored.state | {"job": job | {"tried": tried}})


def _with_long_lists(index: Record) -> str | None:
    """Name the stop lists that shards were opened with, where the user named none."""
    has_default = index["in_order"] and index["tokenizer"] != "whitespace"
    if (language := index["language"]) is None and not has_default:
        return None
    codes = str("en" if language is None else language).replace(",", " ").split()
    return ",".join(code if code.lower() == "none" else f"{code}-long" for code in codes)


def _splitting(record: Record) -> Record:
    if str(record.get("tokenizer")).startswith("standard"):
        return record | {"tokenizer": f"{record['tokenizer']}+split-hyphens"}
    return record


def _to_version_3(stored: Stored, version: int) -> Stored:
    if stored.kind == "checkpoint":
        return _checkpoint(stored, version)
    state = stored.state
    if stored.kind in _TOPICS:
        state = _topic_model(stored)
    elif stored.kind in _SENTENCES:  # the first networks had no projection
        state = state | {"shape": {"projected": False} | state["shape"]}
    elif stored.kind in _MATRICES and (source := state["summary"].get("source")):
        state = state | {"summary": state["summary"] | {"source": {"decimal": None} | source}}
    return replace(stored, state=state)


def _without(record: Record, key: str) -> Record:
    return {name: value for name, value in record.items() if name != key}


def _renamed(record: Record, **names: str) -> Record:
    return {names.get(key, key): value for key, value in record.items()}


def _topic_model(stored: Stored) -> Record:
    """Take the documents' ids and excerpts out of the summary, to where no file is written from.

    The size of the passages, which was a mere record, becomes a rule for reading new text.
    """
    state: Record = {"usage": None} | _unchecked_seeds(stored) | stored.state
    if not (summary := dict(state["summary"])):  # it was made from parameters
        return state
    best = summary.pop("best_documents")
    if evidence := summary.get("evidence"):
        owners = [seen["owner"] if seen and seen["owned"] > _OWNED else None for seen in evidence]
        summary["evidence"] = [seen and _without(seen, "owner") for seen in evidence]
    else:
        owners = list(map(_lone_document, best))
        summary["evidence"] = [None] * len(summary["topic_shares"])
    if summary.pop("stale_weights", False):
        best = [[example | {"weight": None} for example in topic] for topic in best]
    if passages := summary["word_options"].get("passages"):
        state["lexicon"] = state["lexicon"] | {"passages": passages}
    return state | {"summary": summary, "examples": {"best": best, "owners": owners}}


def _lone_document(best: list[Record]) -> Any:
    """Return the id of a topic's best document, if the topic all but vanishes after it."""
    if best and best[0]["weight"] > 10 * sum(other["weight"] for other in best[1:]):
        return best[0]["id"]
    return None


def _unchecked_seeds(stored: Stored) -> Record:
    """List the seeded topics, on which there was no verdict, for their words to decide."""
    if not (seed_words := stored.settings.get("seed_words")):
        return {}
    if isinstance(seed_words, dict):
        names = stored.state.get("seed_names", seed_words)
        seeded = [[name, list(map(str, seed_words[name])), None] for name in names]
    else:
        seeded = [[None, list(map(str, words)), None] for words in seed_words]
    n_fitted = sum(len(entry["sources"]) for entry in stored.state.get("codebook", []))
    n_fitted = n_fitted or len(stored.arrays["topic_word"])
    return {"seeded": seeded[:n_fitted], "seeds_unchecked": True}


def _checkpoint(stored: Stored, version: int) -> Stored:
    """Fill in the settings and the rules that a fit began with, and rename its state's keys."""
    kind = str(stored.settings.get("model"))
    identity = _LATER_SETTINGS.get(kind, {}) | stored.settings
    began_with: Record = {
        "settings": _settings_in(identity),
        "words": {"defaults": _WORD_DEFAULTS[version]},
    }
    state = stored.state
    if kind in _SENTENCES:
        # Each fit held out sentences by its own seed, and left their words out of its vocabulary.
        began_with["training"] = {
            "projected": "weights/projection" in stored.arrays,
            "split_seed": state["seed"],
            "keeps_held_out_words": False,
        }
    elif kind in _MATRICES:
        state = _solver_state(state)
    elif state.get("stage") == "choosing":  # the first let duplicates fall on both sides of a split
        began_with["grouped"] = bool(identity.pop("grouped", False))
    elif kind in _TOPICS and "passes" in state["job"]:
        state = state | {"job": state["job"] | {"passes": _topic_passes(state["job"], identity)}}
    return replace(stored, settings=identity | {"began_with": began_with}, state=state)


def _settings_in(identity: Record) -> Record:
    """Return the single values that identified a fit, under the names of the model's settings."""
    settings = {name: each for name, each in identity.items() if not isinstance(each, list | dict)}
    if identity.get("model") == "vae":
        settings["latent_dim"] = identity.get("dim")
        settings["average"] = "hidden" if identity.get("average_states") else "log-probs"
        settings["kl"] = "single" if identity.get("single_kl") else "per-draw"
    return settings


def _solver_state(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {_SOLVER_KEYS.get(k, k.removeprefix("_")): _solver_state(tree[k]) for k in tree}
    return list(map(_solver_state, tree)) if isinstance(tree, list) else tree


def _topic_passes(job: Record, settings: Record) -> Record:
    state = job["passes"]
    # Warm-ups were shorter in version 1. One that is over ended before the first objective.
    measured = job["run"]["objective"]
    warm_up = measured[0][0] - 1 if measured else settings["max_iter"] // 2
    if "_folds" in state:  # passes over shards, which kept the ids and excerpts of documents
        state = _renamed(_without(state, "examples"), _folds="folds", _key="seed")
        return {"warm_up": warm_up, "mean": None, "confined": []} | state
    if "chain" in state:  # LDA, to whose counts the seed words were added
        chain = {"word_by_word": False} | _renamed(state["chain"], width="n_topics")
        state = _renamed(state, _mean="total") | {"chain": chain}
        state["has_seed_counts"] = bool(settings.get("seed_words"))
        return {"warm_up": warm_up, "weight": 1.0, "planted": []} | state
    return {"planted": []} | _renamed(state, theta="doc_topic", phi="word_topic", width="n_topics")
