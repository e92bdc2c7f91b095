"""What effects are on: a model's topics, or the categories that coders found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from latentia.core.errors import LatentiaError, listed
from latentia.topics.codebook import numbers_of
from latentia.topics.measures.words import Topics


@dataclass(frozen=True)
class Outcomes:
    """The responses of a regression, as results name them.

    ``noun`` says what each is, and ``measure`` what its figures are a share of. ``titles`` are for
    people to read, and ``kept`` lists those that are shown unless others are asked for.
    """

    noun: str
    measure: str
    names: Sequence[str | None]
    titles: Sequence[str]
    kept: Sequence[int]

    @classmethod
    def of_topics(cls, topics: Topics) -> "Outcomes":
        """Describe topics, whose shares need not be those of what their names say."""
        titles = [f"{k}: {topics.marked(k, title)}" for k, title in enumerate(topics.titles())]
        return cls("topic", "topic's share of words", topics.names, titles, topics.kept)

    @classmethod
    def of_categories(cls, names: Sequence[str], model_labelled: bool) -> "Outcomes":
        """Describe categories."""
        measure = "model-labelled " * model_labelled + "category's share of documents"
        return cls("category", measure, names, names, range(len(names)))

    def chosen(self, given: Any) -> list[int]:
        """Return those that some names or numbers stand for, or by default those that are kept."""
        if given is None:
            return list(self.kept)
        try:
            return numbers_of(given, self.names)
        except LatentiaError:
            if self.noun == "topic":
                raise
            raise LatentiaError(
                f"The coded categories are {listed(list(self.names))}. Choose from those, not "
                f"{given!r}."
            ) from None
