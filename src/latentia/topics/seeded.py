"""What a topic model keeps of its seed words: which topics hold theirs, and so have their names."""

from collections.abc import Sequence
from typing import NamedTuple

from latentia.core.arrays import Floats
from latentia.text.lexicon import Lexicon
from latentia.topics.fitting import seeds
from latentia.topics.fitting.seed_checks import Fault, Placing, fault_in_words
from latentia.topics.measures.health import N_QUOTED, Finding
from latentia.topics.measures.words import Topics

_WHY: dict[Fault, str] = {
    "rare": "they are in too few documents to make a topic. Add commoner words of the theme, if "
    "the corpus has it.",
    "scattered": "they are scattered over the topics, or belong to another seeded one. Choose "
    "words that only this theme uses.",
    "apart": "much of the topic is in other documents than they are. Fit more topics, or add "
    "words for the rest of the theme.",
    "minor": "they are minor words in it. Add commoner words of the theme, or cut long documents "
    "into passages.",
}


class Seeded(NamedTuple):
    """A topic that was given seed words. With a ``fault``, it does not get their name."""

    name: str | None
    words: list[str]
    fault: Fault | None = None


def judged(seed_words: seeds.SeedWords, placings: list[Placing]) -> tuple[Seeded, ...]:
    """Return which topics of a new fit hold their seed words."""
    lists = zip(seeds.named_lists(seed_words), placings, strict=True)
    return tuple(
        Seeded(name, words, placing.fault(topic))
        for topic, ((name, words), placing) in enumerate(lists)
    )


def rechecked(
    seeded: Sequence[Seeded], topic_word: Floats, shares: Floats, lexicon: Lexicon
) -> tuple[Seeded, ...]:
    """Add the faults that the topics' words show, where their documents are not at hand."""
    columns = seeds.columns([each.words for each in seeded], lexicon)
    return tuple(
        each._replace(fault=each.fault or fault_in_words(topic_word, shares, own, topic))
        for topic, (each, own) in enumerate(zip(seeded, columns, strict=True))
    )


def names(seeded: Sequence[Seeded], n_topics: int) -> list[str | None]:
    """Return each topic's name, or None."""
    held = [None if each.fault else each.name for each in seeded]
    return held + [None] * (n_topics - len(held))


def seed_findings(seeded: Sequence[Seeded], topics: Topics) -> list[Finding]:
    """Return the seeded topics with a fault, unless an edit has dealt with them."""
    faulty = {source: each for source, each in enumerate(seeded) if each.fault}
    return [
        Finding("seed_words", [k], _message(k, faulty[source]))
        for k, (source, *others) in enumerate(topics.sources)
        if source in faulty and not (others or topics.names[k] or k in topics.set_aside)
    ]


def _message(topic: int, seeded: Seeded) -> str:
    quoted = ", ".join(seeded.words[:N_QUOTED]) + (", …" if seeded.words[N_QUOTED:] else "")
    unnamed = f", so it is not named {seeded.name!r}" if seeded.name else ""
    why = _WHY[seeded.fault] if seeded.fault else ""
    return f"Topic {topic} is not about its seed words ({quoted}){unnamed}: {why}"
