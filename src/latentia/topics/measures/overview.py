"""The list of a model's topics, as a notebook and the commands show it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.topics import choice
from latentia.topics.measures.examples import Example
from latentia.topics.measures.health import reliability_text
from latentia.topics.measures.words import Topics
from latentia.views.tables import Block, Right, Table

_HEADINGS = {"coherence": "NPMI", "stability": "Stability"}


@dataclass(frozen=True)
class Overview:
    """All the topics or the ``chosen`` one, each with its words and any measures and examples."""

    topics: Topics
    #: None if they were never measured.
    shares: Floats | None
    trials: Sequence[choice.Trial]
    #: NaN where it was not measured.
    reliability: Floats
    n_words: int = 10
    relevance: float = 1.0
    chosen: int | None = None
    examples: Mapping[int, list[Example]] = field(default_factory=dict)
    measures: Mapping[str, Floats] = field(default_factory=dict)

    @property
    def shown(self) -> list[int]:
        """The topics that it lists."""
        return list(range(len(self.topics.names))) if self.chosen is None else [self.chosen]

    @cached_property
    def _columns(self) -> Integers:
        return self.topics.ranked(self.n_words, self.relevance)[0]

    @cached_property
    def _frex(self) -> list[list[str]]:
        return self.topics.spelled(self.topics.frex(self.n_words)[0])

    @cached_property
    def _figures(self) -> dict[str, list[str]]:
        """The cells of each column of measures, by its heading."""
        figures = {}
        if not np.isnan(self.reliability).all():
            figures["Reliability"] = list(map(reliability_text, self.reliability))
        for name, values in self.measures.items():
            figures[_HEADINGS[name]] = [f"{value:.3f}" for value in values]
        return figures

    def _words(self, topic: int) -> list[str]:
        return [self.topics.words[word] for word in self._columns[topic]]

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return each topic as JSON values."""
        return [
            {
                "topic": k,
                "name": self.topics.names[k],
                "set_aside": k in self.topics.set_aside,
                "words": self._words(k),
                "probabilities": self.topics.topic_word[k, self._columns[k]].tolist(),
                "frex_words": self._frex[k],
                "documents": self.examples.get(k, []),
                "share": None if self.shares is None else float(self.shares[k]),
                "reliability": None if np.isnan(value := self.reliability[k]) else float(value),
                "sources": self.topics.sources[k],
                **{name: float(values[k]) for name, values in self.measures.items()},
            }
            for k in self.shown
        ]

    def to_blocks(self) -> list[Block]:
        """Return any choice of their number, then the topics, with those set aside last."""
        blocks: list[Block] = []
        if self.trials and self.chosen is None:
            blocks += [*choice.blocks(self.trials, self.topics.n_fitted), ""]
        ordered = sorted(self.shown, key=self.topics.set_aside.__contains__)
        figures = map(Right, ["Topic", "Share", *self._figures])
        blocks.append(Table([*figures, "Words"], [row for k in ordered for row in self._rows(k)]))
        if aside := [k for k in ordered if k in self.topics.set_aside]:
            held = "its tokens"
            if self.shares is not None:
                held = f"its {self.shares[aside].sum():.1%} of the tokens"
            note = f"What is set aside keeps {held}. The other topics' shares are not scaled up."
            blocks += ["", note]
        return blocks

    def _rows(self, topic: int) -> Iterator[list[str]]:
        words = " ".join(self._words(topic))
        if name := self.topics.names[topic]:
            words = f"{name}: {words}"
        if is_aside := topic in self.topics.set_aside:
            words = f"(set aside) {words}"
        share = "" if self.shares is None else f"{self.shares[topic]:.1%}"
        figures = [cells[topic] for cells in self._figures.values()]
        yield [str(topic), share, *figures, words]
        if is_aside and self.chosen is None:
            return
        blank = [""] * (2 + len(figures))
        if len(self.topics.names) > 1:
            yield [*blank, f"  FREX: {' '.join(self._frex[topic])}"]
        for example in self.examples.get(topic, []):
            weight = "" if example["weight"] is None else f" {example['weight']:.0%}"
            yield [*blank, f"  [{example['id']}]{weight}  {example['excerpt']}"]
