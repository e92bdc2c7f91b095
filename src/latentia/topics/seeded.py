"""What a topic model keeps of its seed words: which topics hold theirs, and so have their names."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from latentia.core.arrays import Arrays
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import check_record
from latentia.topics.fitting import seeds
from latentia.topics.fitting.seed_checks import Fault, Placing, fault_in_words
from latentia.topics.measures.documents import WeighedDocuments
from latentia.topics.model import TopicModel

_N_QUOTED = 6  # seed words, in a message about a list with no name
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


class SeededModel(TopicModel):
    """A model whose first topics can be given seed words."""

    seed_words: seeds.SeedWords
    _seeded: tuple[Seeded, ...] = ()

    def _judge_seeds(self, placings: list[Placing]) -> None:
        """Record which of the new topics hold their seed words."""
        lists = zip(seeds.named_lists(self.seed_words), placings, strict=True)
        self._seeded = tuple(
            Seeded(name, words, placing.fault(topic))
            for topic, ((name, words), placing) in enumerate(lists)
        )

    def _recheck_seeds(self) -> None:
        """Find the faults that the topics' words show, where their documents are not at hand."""
        if not self._seeded or self._codebook:
            return
        shares = self.fitted_topics().shares
        columns = seeds.columns([each.words for each in self._seeded], self.lexicon)
        self._seeded = tuple(
            each._replace(fault=each.fault or fault_in_words(self.topic_word_, shares, own, topic))
            for topic, (each, own) in enumerate(zip(self._seeded, columns, strict=True))
        )

    def _topic_names(self) -> list[str | None]:
        names = [None if each.fault else each.name for each in self._seeded]
        return names + [None] * (len(self.topic_word_) - len(names))

    def _findings(
        self, documents: WeighedDocuments | None, with_ids: bool = True
    ) -> list[dict[str, Any]]:
        """Add the seeded topics with a fault, unless an edit has dealt with them."""
        faulty = {source: each for source, each in enumerate(self._seeded) if each.fault}
        found = []
        for topic, entry in enumerate(self._entries()):
            source, *others = entry["sources"]
            if source in faulty and not (others or entry["name"] or entry["set_aside"]):
                message = _message(topic, faulty[source])
                found.append({"check": "seed_words", "topics": [topic], "message": message})
        return found + super()._findings(documents, with_ids)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = super()._export()
        if isinstance(self.seed_words, Mapping):  # a file has its keys in sorted order
            state["seed_names"] = list(map(str, self.seed_words))
        if self._seeded or self.seed_words:
            state["seeded"] = [list(each) for each in self._seeded]
        return state, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        super()._restore(state, arrays)
        if "seed_names" in state:
            named = msgspec.convert(self.seed_words, dict[str, Any])
            self.seed_words = {name: named[name] for name in state["seed_names"]}
        lists = seeds.named_lists(self.seed_words)
        if "seeded" in state:
            records = check_record("seeded", state["seeded"], list[Seeded])
            self._seeded = tuple(Seeded(*each) for each in records)
            if len(self._seeded) > self._n_fitted():
                raise LatentiaError("it has more seeded topics than topics")
        else:
            self._seeded = tuple(Seeded(*each) for each in lists[: self._n_fitted()])
            self._recheck_seeds()


def _message(topic: int, seeded: Seeded) -> str:
    quoted = ", ".join(seeded.words[:_N_QUOTED]) + (", …" if seeded.words[_N_QUOTED:] else "")
    unnamed = f", so it is not named {seeded.name!r}" if seeded.name else ""
    why = _WHY[seeded.fault] if seeded.fault else ""
    return f"Topic {topic} is not about its seed words ({quoted}){unnamed}: {why}"
